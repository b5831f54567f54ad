//! The polygon rules, on random labels.

use std::collections::HashMap;

use modeseek::{Options, Polygon, Regions};
use rand::Rng;

use crate::common::*;

type Point = [i64; 2];

/// Blobs with speckles and holes, which touch themselves at many corners.
fn random_regions(seed: u64) -> Regions {
    let rng = &mut seeded(seed);
    let (width, height, speckle) = (
        rng.random_range(1..22),
        rng.random_range(1..22),
        [0.0, 0.03, 0.2, 0.9][seed as usize % 4],
    );
    let [a, b, c] = [0; 3].map(|_| rng.random_range(0.1..0.7));
    let wave = |x: f64, y: f64| (1.9 + (a * x + b * y).sin() + (c * x - a * y).cos() * 0.8) as u16;
    let image = draw(width, height, |x, y| {
        [100 * if rng.random_bool(speckle) {
            rng.random_range(0..3)
        } else {
            wave(x as f64, y as f64)
        }]
    });
    let image = if seed.is_multiple_of(3) {
        image.with_nodata(0.0)
    } else {
        image
    };
    modeseek::segment(
        image,
        &Options::new()
            .range(1.0)
            .unwrap()
            .min_size(1)
            .unwrap()
            .max_steps(0),
    )
    .unwrap()
    .regions()
    .clone()
}

fn rings(polygon: &Polygon) -> Vec<Vec<Point>> {
    let all = [polygon.exterior()]
        .into_iter()
        .chain(polygon.holes().iter().map(|hole| &hole[..]));
    all.map(|ring| {
        ring.iter()
            .map(|point| point.map(|value| value as i64))
            .collect()
    })
    .collect()
}

fn segments(polygon: &Polygon) -> Vec<[Point; 2]> {
    rings(polygon)
        .iter()
        .flat_map(|ring| ring.windows(2).map(|pair| [pair[0], pair[1]]))
        .collect()
}

fn turn(a: Point, b: Point, c: Point) -> i64 {
    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
}

fn winding(segments: &[[Point; 2]], x: f64, y: f64) -> i64 {
    let crossing = |&[a, b]: &[Point; 2]| {
        let at = a[0] as f64 + (y - a[1] as f64) * (b[0] - a[0]) as f64 / (b[1] - a[1]) as f64;
        if (a[1] as f64 > y) != (b[1] as f64 > y) && at > x {
            (b[1] - a[1]).signum()
        } else {
            0
        }
    };
    segments.iter().map(crossing).sum()
}

#[test]
fn exact_polygons_give_the_labels_back() {
    for regions in (0..200).map(random_regions) {
        let labels = regions.labels();
        for (polygon, label) in regions.polygons(0.0).unwrap().iter().zip(1..) {
            let segments = segments(polygon);
            for (pixel, &own) in labels.as_slice().iter().enumerate() {
                let (x, y) = (
                    (pixel % labels.width()) as f64 + 0.5,
                    (pixel / labels.width()) as f64 + 0.5,
                );
                assert_eq!(winding(&segments, x, y), i64::from(own == label));
            }
        }
    }
}

#[test]
fn simplified_polygons_are_valid_and_fit_together() {
    let mut corners = [0; 4];
    for (seed, (index, tolerance)) in (0..200).flat_map(|seed| {
        [0.0, 1.0, 2.5, 100.0]
            .into_iter()
            .enumerate()
            .map(move |entry| (seed, entry))
    }) {
        let regions = random_regions(seed);
        let (polygons, labels, mut owners) = (
            regions.polygons(tolerance).unwrap(),
            regions.labels(),
            HashMap::new(),
        );
        for ((polygon, exact), label) in
            polygons.iter().zip(regions.polygons(0.0).unwrap()).zip(1..)
        {
            for (number, ring) in rings(polygon).iter().enumerate() {
                let area: i64 = ring
                    .windows(2)
                    .map(|pair| turn([0, 0], pair[0], pair[1]))
                    .sum();
                assert_eq!(
                    area.signum(),
                    if number == 0 { 1 } else { -1 },
                    "seed {seed}"
                );
                assert!(
                    ring[0] == ring[ring.len() - 1]
                        && (1..ring.len()).all(|i| !ring[1..i].contains(&ring[i])),
                    "seed {seed}"
                );
            }
            let own = segments(polygon);
            assert!(
                own.iter()
                    .all(|&segment| owners.insert(segment, label).is_none()),
                "seed {seed}"
            );
            for point in rings(&exact).concat() {
                let distance = |&[a, b]: &[Point; 2]| {
                    let [x, y, dx, dy] =
                        [point[0] - a[0], point[1] - a[1], b[0] - a[0], b[1] - a[1]]
                            .map(|value| value as f64);
                    let along = ((x * dx + y * dy) / (dx * dx + dy * dy)).clamp(0.0, 1.0);
                    (x - along * dx).hypot(y - along * dy)
                };
                assert!(
                    own.iter()
                        .any(|segment| distance(segment) <= tolerance + 1e-9)
                );
            }
        }
        corners[index] += owners.len();
        for (&[a, b], &[c, d]) in owners
            .keys()
            .flat_map(|first| owners.keys().map(move |second| (first, second)))
        {
            let crosses = turn(a, b, c) * turn(a, b, d) < 0 && turn(c, d, a) * turn(c, d, b) < 0;
            assert!(
                !(crosses || (turn(a, b, c) == 0 && a.min(b) < c && c < a.max(b))),
                "seed {seed}"
            );
        }
        let (outlines, has_gaps) = (
            polygons.iter().map(segments).collect::<Vec<_>>(),
            labels.as_slice().contains(&0),
        );
        for pixel in 0..labels.as_slice().len() {
            let (x, y) = (
                (pixel % labels.width()) as f64 + 0.4142,
                (pixel / labels.width()) as f64 + 0.5773,
            );
            let cover: i64 = outlines
                .iter()
                .map(|outline| winding(outline, x, y).abs())
                .sum();
            assert!(cover == 1 || (cover == 0 && has_gaps), "seed {seed}");
        }
    }
    assert!(corners.is_sorted_by(|a, b| a > b), "{corners:?}");
}
