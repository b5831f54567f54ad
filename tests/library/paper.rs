//! The results of Fashing and Tomasi, as properties of random densities.

use modeseek::shift::profile::*;
use modeseek::shift::{Bandwidth, Density, Ending, Lookup, MeanShift, Norm, Points};
use rand::prelude::*;

use crate::common::*;

fn staircase() -> PiecewiseConstant {
    PiecewiseConstant::new(&[(0.3, 3.0), (0.9, 1.5), (2.0, 0.2)]).unwrap()
}

struct Case {
    method: MeanShift,
    is_piecewise_constant: bool,
    samples: Points,
    start: Vec<f64>,
    rng: StdRng,
}

impl Case {
    fn density(&self) -> Density {
        self.method.density(&self.samples).unwrap()
    }

    fn near(&mut self, point: &[f64], spread: f64) -> Vec<f64> {
        point
            .iter()
            .map(|x| x + spread * gauss(&mut self.rng))
            .collect()
    }
}

/// Every profile, with every shape of bandwidth, in 1 to 10 dimensions.
fn cases(norm: Norm) -> impl Iterator<Item = Case> {
    (0..126).map(move |index| {
        let (mut rng, dimensions) = (seeded(index), [1, 2, 3, 4, 5, 7, 10][index as usize % 7]);
        let method = match index % 6 {
            0 => MeanShift::new().profile(Flat),
            1 => MeanShift::new().profile(staircase()),
            2 => MeanShift::new().profile(Epanechnikov),
            3 => MeanShift::new().profile(Biweight),
            4 => MeanShift::new().profile(Gaussian),
            _ => MeanShift::new().profile(TruncatedGaussian),
        };
        let scale = if norm == Norm::L1 {
            dimensions as f64
        } else {
            (dimensions as f64).sqrt()
        };
        let widths: Vec<f64> = (0..dimensions)
            .map(|_| scale * rng.random_range(0.9..1.6))
            .collect();
        let entry = |i: usize, j: usize| widths[i] * widths[j] * 0.5f64.powi(i.abs_diff(j) as i32);
        let bandwidth = match index / 42 {
            0 => Bandwidth::uniform(widths[0]),
            1 => Bandwidth::per_axis(&widths),
            _ => Bandwidth::covariance(
                &(0..dimensions * dimensions)
                    .map(|i| entry(i / dimensions, i % dimensions))
                    .collect::<Vec<_>>(),
            ),
        };
        let coordinates: Vec<f64> = (0..70 * dimensions).map(|_| gauss(&mut rng)).collect();
        let weights: Vec<f64> = (0..70)
            .map(|sample| {
                if sample % 9 == 8 {
                    0.0
                } else {
                    rng.random_range(0.1..3.0)
                }
            })
            .collect();
        let start = coordinates[..dimensions]
            .iter()
            .map(|x| x + 0.1 * gauss(&mut rng))
            .collect();
        let samples = Points::new(dimensions, coordinates)
            .unwrap()
            .with_weights(weights)
            .unwrap();
        let method = method.bandwidth(bandwidth.unwrap()).norm(norm);
        Case {
            method,
            is_piecewise_constant: index % 6 < 2,
            samples,
            start,
            rng,
        }
    })
}

fn both_norms() -> impl Iterator<Item = Case> {
    cases(Norm::L2).chain(cases(Norm::L1))
}

#[track_caller]
fn assert_close(a: &[f64], b: &[f64], tolerance: f64) {
    assert!(
        a.len() == b.len()
            && a.iter()
                .zip(b)
                .all(|(a, b)| (a - b).abs() <= tolerance * (1.0 + b.abs())),
        "{a:?} {b:?}"
    );
}

#[test]
fn gradient_and_hessian_agree_with_finite_differences() {
    for case in cases(Norm::L2) {
        let (density, x) = (case.density(), &case.start);
        let (gradient, hessian) = (density.gradient(x).unwrap(), density.hessian(x).unwrap());
        for axis in 0..x.len() {
            let [low, high] = [-1e-6, 1e-6].map(|step| {
                (0..x.len())
                    .map(|i| x[i] + step * f64::from(i == axis))
                    .collect::<Vec<_>>()
            });
            assert_close(
                &[(density.value(&high).unwrap() - density.value(&low).unwrap()) / 2e-6],
                &[gradient[axis]],
                1e-6,
            );
            let [low, high] = [low, high].map(|point| density.gradient(&point).unwrap());
            let row: Vec<f64> = high
                .iter()
                .zip(low)
                .map(|(high, low)| (high - low) / 2e-6)
                .collect();
            assert_close(&row, &hessian[axis * x.len()..][..x.len()], 1e-6);
        }
    }
}

#[test]
fn lemma_1_each_shadow_is_convex_and_falls_by_its_profile() {
    let profiles: [&dyn Profile; 6] = [
        &Flat,
        &staircase(),
        &Epanechnikov,
        &Biweight,
        &Gaussian,
        &TruncatedGaussian,
    ];
    let rng = &mut seeded(9);
    for (profile, _) in profiles.iter().cycle().zip(0..1200) {
        let [a, b] = [0; 2].map(|_| rng.random_range(0.01..2.5));
        let slope = |f: &dyn Fn(f64) -> f64| (f(a + 1e-7) - f(a - 1e-7)) / 2e-7;
        assert!(profile.shadow(b) >= profile.shadow(a) - profile.value(a) * (b - a) - 1e-12);
        assert_close(
            &[slope(&|r| profile.shadow(r)), slope(&|r| profile.value(r))],
            &[-profile.value(a), profile.derivative(a)],
            1e-6,
        );
        assert!(profile.shadow(profile.reach().min(100.0)) < 1e-20);
    }
}

#[test]
fn theorem_1_steps_end_at_a_mode_of_the_shadows_density() {
    for mut case in cases(Norm::L2) {
        case.method = case.method.tolerance(1e-10).unwrap().max_steps(100_000);
        let density = case.density();
        let end = density.climb(&case.start).unwrap().finish();
        assert_eq!(end.ending(), Ending::Maximum);
        assert_close(
            &density.gradient(end.position()).unwrap(),
            &vec![0.0; case.start.len()],
            1e-6,
        );
        assert!(density.value(&case.near(end.position(), 1e-4)).unwrap() < end.density());
    }
}

#[test]
fn theorem_2_on_a_piecewise_constant_profile_the_step_is_newtons() {
    for case in cases(Norm::L2).filter(|case| case.is_piecewise_constant) {
        let density = case.density();
        assert_close(
            &density.step(&case.start).unwrap().unwrap(),
            &density.newton_step(&case.start).unwrap().unwrap(),
            1e-10,
        );
    }
}

#[test]
fn theorems_3_and_4_the_step_maximises_a_bound_that_touches_from_below() {
    for mut case in both_norms() {
        let density = case.density();
        let (bound, next) = (
            density.bound(&case.start).unwrap(),
            density.step(&case.start).unwrap().unwrap(),
        );
        assert_close(
            &[bound.value(&case.start).unwrap()],
            &[density.value(&case.start).unwrap()],
            1e-12,
        );
        for spread in [0.001, 0.03, 0.3, 1.0, 3.0] {
            let x = case.near(&next, spread);
            assert!(bound.value(&x).unwrap() <= bound.value(&next).unwrap() + 1e-9);
            assert!(bound.value(&x).unwrap() <= density.value(&x).unwrap() + 1e-9);
        }
    }
}

#[test]
fn no_step_lowers_the_density() {
    for case in both_norms() {
        for accelerated in [false, true] {
            let density = case
                .method
                .clone()
                .accelerated(accelerated)
                .density(&case.samples)
                .unwrap();
            let path =
                std::iter::once(case.start.clone()).chain(density.climb(&case.start).unwrap());
            let heights: Vec<f64> = path.map(|x| density.value(&x).unwrap()).collect();
            assert!(
                heights.len() > 1 && heights.windows(2).all(|pair| pair[1] >= pair[0] - 1e-10),
                "{heights:?}"
            );
        }
    }
}

#[test]
fn corollary_1_moving_all_the_samples_never_lowers_their_total_density() {
    for case in cases(Norm::L2) {
        let (mut samples, mut previous) = (case.samples, 0.0);
        for _ in 0..4 {
            let density = case.method.density(&samples).unwrap();
            let total: f64 = samples
                .iter()
                .zip(samples.weights())
                .map(|(x, weight)| weight * density.value(x).unwrap())
                .sum();
            assert!(total >= previous - 1e-8);
            previous = total;
            let moved: Vec<f64> = samples
                .iter()
                .flat_map(|x| density.step(x).unwrap().unwrap_or(x.to_vec()))
                .collect();
            samples = Points::new(samples.dimensions(), moved)
                .unwrap()
                .with_weights(samples.weights())
                .unwrap();
        }
    }
}

#[test]
fn the_tree_and_the_scan_agree() {
    for case in both_norms() {
        let methods = [Lookup::Tree, Lookup::Scan].map(|lookup| case.method.clone().lookup(lookup));
        let [tree, scan] = methods
            .each_ref()
            .map(|method| method.density(&case.samples).unwrap());
        assert_close(
            &[tree.value(&case.start).unwrap()],
            &[scan.value(&case.start).unwrap()],
            1e-12,
        );
        assert_close(
            &tree.step(&case.start).unwrap().unwrap(),
            &scan.step(&case.start).unwrap().unwrap(),
            1e-12,
        );
        let [tree, scan] =
            methods.map(|method| method.fit(&case.samples).unwrap().modes()[0].density());
        assert_close(&[tree], &[scan], 1e-6);
    }
}

fn with_width(width: f64) -> MeanShift {
    MeanShift::new().bandwidth(Bandwidth::uniform(width).unwrap())
}

#[test]
fn a_start_midway_between_two_samples_is_no_maximum() {
    for (method, half) in [
        (with_width(1.0).profile(Gaussian), 2.0),
        (with_width(0.3), 0.3),
        (with_width(1.0).norm(Norm::L1).profile(Gaussian), 2.0),
    ] {
        for (dimensions, expected) in [(1, Ending::Minimum), (2, Ending::Saddle)] {
            let point = |x: f64| [x, 0.0][..dimensions].to_vec();
            let samples = Points::new(dimensions, [point(-half), point(half)].concat()).unwrap();
            assert_eq!(
                method
                    .density(&samples)
                    .unwrap()
                    .climb(&point(0.0))
                    .unwrap()
                    .finish()
                    .ending(),
                expected
            );
            let clusters = method
                .clone()
                .seeds(Points::new(dimensions, point(0.0)).unwrap())
                .fit(&samples)
                .unwrap();
            assert_close(&[clusters.modes()[0].position()[0].abs()], &[half], 0.01);
        }
    }
    let on_the_edge = with_width(0.5)
        .density(&Points::new(1, [-0.5, 0.5]).unwrap())
        .unwrap();
    assert_close(&on_the_edge.hessian(&[0.0]).unwrap(), &[-16.0], 1e-12);
}

#[test]
fn the_l1_step_is_the_weighted_median() {
    let samples = Points::new(2, [0.0, 9.0, 1.0, 2.0, 7.0, 4.0])
        .unwrap()
        .with_weights([1.0, 1.0, 3.0])
        .unwrap();
    let density = with_width(128.0).norm(Norm::L1).density(&samples).unwrap();
    assert_eq!(density.step(&[0.0, 0.0]).unwrap().unwrap(), [7.0, 4.0]);
}

#[test]
fn on_the_galaxies_newtons_step_goes_down_where_mean_shift_goes_up() {
    let velocities: Vec<f64> = include_str!("../../samples/galaxies.txt")
        .lines()
        .map(|line| line.trim().parse().unwrap())
        .collect();
    let density = with_width(1000.0)
        .profile(Gaussian)
        .density(&Points::new(1, velocities).unwrap())
        .unwrap();
    for (start, is_concave) in [(18_800.0, true), (17_800.0, false)] {
        let height = |x: Option<Vec<f64>>| {
            density.value(&x.unwrap()).unwrap() - density.value(&[start]).unwrap()
        };
        assert_eq!(density.hessian(&[start]).unwrap()[0] < 0.0, is_concave);
        assert!(
            height(density.newton_step(&[start]).unwrap()) < 0.0
                && height(density.step(&[start]).unwrap()) > 0.0
        );
    }
}
