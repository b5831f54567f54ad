use modeseek::shift::profile::{Gaussian, PiecewiseConstant};
use modeseek::shift::{Bandwidth, Ending, MeanShift, Points};

use crate::common::*;

const CENTRES: [[f64; 2]; 3] = [[0.0, 0.0], [12.0, 1.0], [3.0, -11.0]];

/// Unit normal clusters of 300, 200 and 100 points, and the cluster of each point.
fn blobs() -> (Points, Vec<usize>) {
    let (rng, truth) = (
        &mut seeded(10),
        [vec![0; 300], vec![1; 200], vec![2; 100]].concat(),
    );
    let coordinates: Vec<f64> = truth
        .iter()
        .flat_map(|&cluster: &usize| CENTRES[cluster].map(|x| x + gauss(rng)))
        .collect();
    (Points::new(2, coordinates).unwrap(), truth)
}

fn with_width(width: f64) -> MeanShift {
    MeanShift::new().bandwidth(Bandwidth::uniform(width).unwrap())
}

#[test]
fn every_way_of_clustering_finds_the_blobs() {
    let (points, truth) = blobs();
    let gaussian = with_width(1.2).profile(Gaussian);
    for clusters in [
        MeanShift::new().fit(&points),
        with_width(2.5).fit(&points),
        with_width(2.5).grid_seeds(2.0).fit(&points),
        with_width(2.5).blur(&points),
        gaussian.fit(&points),
        gaussian.blur(&points),
        gaussian.clone().accelerated(true).fit(&points),
    ] {
        let clusters = clusters.unwrap();
        assert_eq!(clusters.labels(), truth);
        for ((mode, centre), size) in clusters
            .modes()
            .iter()
            .zip(CENTRES)
            .zip([300.0, 200.0, 100.0])
        {
            assert!(
                mode.position()
                    .iter()
                    .zip(centre)
                    .all(|(found, centre)| (found - centre).abs() < 0.4)
            );
            assert_eq!(mode.support(), size);
        }
        assert_eq!(
            clusters
                .assign(&Points::new(2, [2.0, -20.0, 30.0, 0.0]).unwrap())
                .unwrap(),
            [2, 1]
        );
    }
}

#[test]
fn blurring_stops_before_close_clusters_fall_together() {
    let rng = &mut seeded(11);
    let points = Points::new(
        1,
        (0..400)
            .map(|index| f64::from(index % 2) * 4.5 + 0.7 * gauss(rng))
            .collect::<Vec<_>>(),
    )
    .unwrap();
    let clusters = with_width(1.0)
        .profile(Gaussian)
        .max_steps(1_000_000)
        .blur(&points)
        .unwrap();
    assert_eq!(clusters.modes().len(), 2);
    assert!(clusters.most_steps() < 20);
}

#[test]
fn the_thread_count_changes_nothing() {
    let [one, four] =
        [1, 4].map(|threads| in_pool(threads, || with_width(0.6).fit(&blobs().0).unwrap()));
    assert_eq!((one.labels(), one.modes()), (four.labels(), four.modes()));
}

#[test]
fn the_estimate_is_the_mean_distance_to_the_kth_nearest_point() {
    // With itself counted, each point's second nearest is 1, 1, 2 and 4 away.
    assert_eq!(
        Bandwidth::estimate(&Points::new(1, [0.0, 1.0, 3.0, 7.0]).unwrap(), 0.5).unwrap(),
        2.0
    );
}

#[test]
fn equal_points_are_one_cluster() {
    for count in [1, 1_000_000] {
        let clusters = MeanShift::new()
            .fit(&Points::new(3, [4.0, -2.0, 0.5].repeat(count)).unwrap())
            .unwrap();
        assert_eq!(clusters.modes().len(), 1);
        assert_eq!(
            (
                clusters.modes()[0].position(),
                clusters.modes()[0].support()
            ),
            (&[4.0, -2.0, 0.5][..], count as f64)
        );
    }
}

#[test]
fn a_climb_says_when_it_has_no_samples_or_no_steps_left() {
    let density = with_width(1.0).max_steps(1).density(&blobs().0).unwrap();
    assert_eq!(density.step(&[50.0, 50.0]).unwrap(), None);
    assert_eq!(
        density.climb(&[50.0, 50.0]).unwrap().finish().ending(),
        Ending::NoSamples
    );
    assert_eq!(
        density.climb(&[1.5, 1.0]).unwrap().finish().ending(),
        Ending::OutOfSteps
    );
}

#[test]
fn bad_input_is_an_error() {
    for (dimensions, coordinates) in [
        (2, &[][..]),
        (0, &[1.0]),
        (2, &[1.0]),
        (1, &[f64::NAN]),
        (1, &[f64::INFINITY]),
    ] {
        assert!(Points::new(dimensions, coordinates).is_err());
    }
    let pair = Points::new(1, [0.0, 1.0]).unwrap();
    for weights in [&[1.0][..], &[-1.0, 2.0], &[0.0, 0.0], &[f64::NAN, 1.0]] {
        assert!(pair.clone().with_weights(weights).is_err());
    }
    for width in [0.0, -1.0, f64::NAN] {
        assert!(Bandwidth::uniform(width).is_err() && Bandwidth::per_axis(&[1.0, width]).is_err());
    }
    assert!(Bandwidth::covariance(&[1.0, 2.0, 2.0, 1.0]).is_err());
    assert!(PiecewiseConstant::new(&[(1.0, 1.0), (2.0, 3.0)]).is_err());
    assert!(
        MeanShift::new()
            .bandwidth(Bandwidth::per_axis(&[1.0, 1.0]).unwrap())
            .fit(&pair)
            .is_err()
    );
    assert!(
        with_width(1.0)
            .density(&pair)
            .unwrap()
            .value(&[0.0, 0.0])
            .is_err()
    );
    assert!(
        with_width(1.0)
            .seeds(Points::new(1, [99.0]).unwrap())
            .fit(&pair)
            .is_err()
    );
}
