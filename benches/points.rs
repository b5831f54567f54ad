//! Benchmarks mean shift on point sets: `cargo bench --bench points`.
//!
//! It prints two tables: a k-d tree's time against a linear scan's, and the work that accelerated
//! steps save.

use std::time::Instant;

use modeseek::shift::profile::Gaussian;
use modeseek::shift::{Bandwidth, Lookup, MeanShift, Points};
use rand::prelude::*;

/// Draws `count` points from a mixture of ten Gaussians with unit variance. Each coordinate of
/// their centres is uniform within `±spread`.
fn mixture(dimensions: usize, count: usize, spread: f64) -> modeseek::Result<Points> {
    let mut rng = StdRng::seed_from_u64(1);
    let centres: Vec<f64> = (0..10 * dimensions)
        .map(|_| rng.random_range(-spread..spread))
        .collect();
    let jitter = |centre: &f64| centre + rng.sample::<f64, _>(rand_distr::StandardNormal);
    Points::new(
        dimensions,
        centres
            .iter()
            .cycle()
            .take(count * dimensions)
            .map(jitter)
            .collect::<Vec<_>>(),
    )
}

/// Prints the time to cluster with a k-d tree and with a linear scan, for several numbers of points
/// and dimensions.
fn tree_against_scan() -> modeseek::Result<()> {
    println!("| dimensions | points | clusters | tree, ms | scan, ms |\n|---|---|---|---|---|");
    let (apart, overlapping) = (("apart", 10.0), ("overlapping", 1.0));
    let small = [
        (3, 100, apart),
        (3, 300, apart),
        (3, 1000, apart),
        (32, 4000, apart),
    ];
    for (dimensions, count, (name, spread)) in small
        .into_iter()
        .chain([3, 8, 12, 16, 32].map(|axes| (axes, 4000, overlapping)))
    {
        let points = mixture(dimensions, count, spread)?;
        let method =
            MeanShift::new().bandwidth(Bandwidth::uniform(1.2 * (dimensions as f64).sqrt())?);
        let [tree, scan] = [Lookup::Tree, Lookup::Scan].map(|lookup| {
            let time = |_| {
                let start = Instant::now();
                std::hint::black_box(method.clone().lookup(lookup).fit(&points)).ok();
                start.elapsed().as_secs_f64() * 1e3
            };
            (0..2).map(time).fold(f64::MAX, f64::min)
        });
        println!("| {dimensions} | {count} | {name} | {tree:.1} | {scan:.1} |");
    }
    Ok(())
}

/// Prints the mean number of passes over the points that plain and accelerated mean shift need to
/// converge, and how often both reach the same mode.
fn acceleration() -> modeseek::Result<()> {
    println!(
        "\n| dimensions | σ | plain passes | accelerated | ratio | same mode |\n|---|---|---|---|---|---|"
    );
    for (dimensions, sigma) in [(2, 0.5), (2, 1.0), (3, 1.0), (3, 2.0), (5, 1.0)] {
        let points = mixture(dimensions, 10_000, 10.0)?;
        let method = MeanShift::new()
            .profile(Gaussian)
            .bandwidth(Bandwidth::uniform(sigma)?)
            .tolerance(1e-4)?
            .max_steps(10_000);
        let (plain, fast) = (
            method.density(&points)?,
            method.accelerated(true).density(&points)?,
        );
        let (mut passes, mut same, starts) = ([0.0; 2], 0.0, 500);
        for start in points.iter().take(starts) {
            let ends = [plain.climb(start)?.finish(), fast.climb(start)?.finish()];
            passes =
                [0, 1].map(|index| passes[index] + ends[index].passes() as f64 / starts as f64);
            let is_same = ends[0]
                .position()
                .iter()
                .zip(ends[1].position())
                .all(|(a, b)| (a - b).abs() < 0.05 * sigma);
            same += 100.0 * f64::from(is_same) / starts as f64;
        }
        println!(
            "| {dimensions} | {sigma} | {:.1} | {:.1} | {:.1}× | {same:.1}% |",
            passes[0],
            passes[1],
            passes[0] / passes[1]
        );
    }
    Ok(())
}

fn main() -> modeseek::Result<()> {
    tree_against_scan()?;
    acceleration()
}
