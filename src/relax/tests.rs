//! Compares a round of threshold dynamics with a scalar reference that takes one pixel at a time.

use rand::prelude::*;

use super::dynamics::{Round, RoundTarget, rebates};
use super::patch::{PlaneReader, TileColors};
use super::shares::{MAX_RADIUS, Tent};
use super::*;
use crate::raster::Raster;

/// Returns the cells of `count` random points, some of which have no data.
fn random_labels(rng: &mut StdRng, [width, height]: [usize; 2], count: usize) -> Labels {
    let points =
        Vec::from_iter((0..=count).map(|_| [width, height].map(|len| rng.random_range(0..len))));
    let nearest = |pixel: usize| {
        let distance = |&label: &usize| {
            points[label][0].abs_diff(pixel % width).pow(2)
                + points[label][1].abs_diff(pixel / width).pow(2)
        };
        (0..=count).min_by_key(distance).unwrap() as u32
    };
    Labels::from_parts(
        width,
        height,
        count,
        (0..width * height).map(nearest).collect(),
    )
}

/// Returns the share of `label` at a pixel, which may lie outside the image, by summing the tent.
fn share(labels: &Labels, label: u32, [x, y]: [isize; 2], radius: usize) -> f32 {
    let (reach, mut sum) = (radius as isize, 0);
    for down in -reach..=reach {
        let row = labels.row((y + down).clamp(0, labels.height() as isize - 1) as usize);
        for right in -reach..=reach {
            let is_inside = row[(x + right).clamp(0, row.len() as isize - 1) as usize] == label;
            sum += isize::from(is_inside) * (reach + 1 - down.abs()) * (reach + 1 - right.abs());
        }
    }
    sum as f32 / (radius + 1).pow(4) as f32
}

#[test]
fn each_pixel_takes_the_label_that_the_reference_finds_cheapest() {
    let rng = &mut StdRng::seed_from_u64(1);
    for radius in [1, 2, 3, 4, 6, MAX_RADIUS] {
        let (zoom, count, stiffness) = (1 + radius % 3, rng.random_range(2..7), 6.0);
        let size = [rng.random_range(33..70), rng.random_range(1..40)];
        let labels = random_labels(rng, size, count);
        let [width, height] = size.map(|len| zoom * len - rng.random_range(0..zoom));
        let cell = |pixel: usize| labels.row(pixel / width / zoom)[pixel % width / zoom];
        let samples = Vec::from_iter((0..3 * width * height).map(|_| rng.random::<u8>()));
        let valid = Vec::from_iter((0..width * height).map(|pixel| cell(pixel) != 0));
        let image = Raster::new(width, height, 3, samples)
            .unwrap()
            .with_mask(valid)
            .unwrap();
        let image = Colors::new(&image, Some(Space::Raw), None).unwrap();
        let reader = PlaneReader {
            colors: &image,
            scales: [4.0; 3],
        };
        let colors =
            Vec::from_iter((0..=count).map(|_| [0; 3].map(|_| rng.random_range(0.0..4.0))));
        let rebates = Vec::from_iter((0..=count).map(|_| rng.random_range(0.0..0.5)));
        let round = Round {
            labels: &labels.to_runs(),
            tiles: &labels.whole().squares(TILE_SIDE),
            colors: &colors,
            rebates: &rebates,
            tent: &Tent::new(radius),
            stiffness,
            importance: None,
        };
        let patch = |pixels: &Rect| TileColors::new(&reader, pixels, zoom, None);
        let with_patch = |_, pixels: &Rect, read: &mut dyn FnMut(&TileColors)| read(&patch(pixels));
        let next = round.next(&RoundTarget::new(&image, zoom, &with_patch));
        let next = Labels::from_runs(next, count);

        // The patch of one pixel has that pixel's colour, wherever the tiles' corners lie.
        for pixel in (0..300).map(|_| rng.random_range(0..width * height)) {
            let ([x, y], chosen) = ([pixel % width, pixel / width], next.as_slice()[pixel]);
            assert_eq!(chosen == 0, cell(pixel) == 0);
            let color = patch(&Rect::of_pixel([x, y]))
                .row(0, &(0..1))
                .map(|plane| plane[0]);
            let cost = |label: u32| {
                let [(left, across), (top, down)] = [x, y].map(|at| {
                    let position = (at as f32 + 0.5) / zoom as f32 - 0.5;
                    (position.floor() as isize, position - position.floor())
                });
                let mut pull = 0.0;
                for (dx, dy) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
                    let weight = [1.0 - across, across][dx] * [1.0 - down, down][dy];
                    let share = share(
                        &labels,
                        label,
                        [left + dx as isize, top + dy as isize],
                        radius,
                    );
                    if weight > 1e-4 && share < dynamics::MIN_SHARE_OF_LINE / (radius + 1) as f32 {
                        return f32::INFINITY;
                    }
                    pull += weight * stiffness * (share + rebates[label as usize]);
                }
                let errors = color
                    .iter()
                    .zip(colors[label as usize])
                    .map(|(&a, b)| (a - b as f32).powi(2));
                errors.sum::<f32>() - pull
            };
            let least = (1..=count as u32).map(cost).fold(f32::INFINITY, f32::min);
            assert!(
                chosen == 0 || cost(chosen) <= least + 1e-3,
                "radius {radius}, pixel {x}, {y}"
            );
        }
    }
}

#[test]
fn a_rebate_makes_up_the_mean_shortfall_along_the_rim() {
    let rng = &mut StdRng::seed_from_u64(2);
    for radius in [1, 4, 9] {
        let labels = random_labels(rng, [70, 45], 12);
        let found = rebates(
            &labels.to_runs(),
            12,
            &labels.whole().squares(TILE_SIDE),
            &Tent::new(radius),
        );
        for label in 1..=12 {
            let mut shares = Vec::new();
            for pixel @ [x, y] in labels.whole().each_pixel() {
                for next in [[(x + 1).min(69), y], [x, (y + 1).min(44)]] {
                    if (labels.row(y)[x] == label) != (labels.row(next[1])[next[0]] == label) {
                        shares.extend(
                            [pixel, next]
                                .map(|at| share(&labels, label, at.map(|at| at as isize), radius)),
                        );
                    }
                }
            }
            let mean = shares.iter().sum::<f32>() / shares.len() as f32;
            let expected = (1.0 - 2.0 * mean).max(0.0);
            assert!(
                (found[label as usize] - expected).abs() < 1e-3,
                "radius {radius}, label {label}"
            );
        }
    }
}
