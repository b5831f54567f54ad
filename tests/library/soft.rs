//! Gradients, blurred shapes and skies, along which regions must not leak.

use std::collections::HashSet;

use image::{ImageBuffer, Luma};
use modeseek::{Labels, MergeBy, Options, Raster};

use crate::common::*;

/// Whether a shape covers this offset from its centre.
type Shape = fn(f64, f64) -> bool;

const DISC: Shape = |x, y| x.hypot(y) < 12.0;
const ELLIPSE: Shape = |x, y| ((x + y) / 24.0).hypot((x - y) / 14.0) < 1.0;
const SQUARE: Shape = |x, y| x.abs().max(y.abs()) < 10.0;

/// Sixteen shapes, 50 pixels apart, from 0 to 1.
fn blurred(shape: Shape, blur: f32) -> ImageBuffer<Luma<f32>, Vec<f32>> {
    let offset = |index: u32| f64::from(index % 50) - 25.0;
    let sharp = ImageBuffer::from_fn(200, 200, |x, y| {
        Luma([f32::from(shape(offset(x), offset(y)))])
    });
    image::imageops::blur(&sharp, blur)
}

fn areas(labels: &Labels) -> Vec<usize> {
    let mut areas = vec![0; labels.count()];
    labels
        .as_slice()
        .iter()
        .for_each(|&label| areas[label as usize - 1] += 1);
    areas
}

#[test]
fn soft_shapes_are_one_region_each_with_or_without_noise() {
    let rng = &mut seeded(7);
    for (index, (shape, blur)) in [(DISC, 1.5), (ELLIPSE, 1.0), (SQUARE, 2.0)]
        .into_iter()
        .enumerate()
    {
        let shapes = blurred(shape, blur);
        for contrast in [40.0, -40.0] {
            for noise in [0.0, 1.0, 4.0, 9.0, 13.3] {
                let image = draw(200, 200, |x, y| {
                    let share = f64::from(shapes[(x as u32, y as u32)][0]);
                    [(120.0 + contrast * share + noise * gauss(rng)) as u16]
                });
                let labels = labels(image, &Options::new());
                let centre =
                    |shape: usize| labels.as_slice()[(shape / 4 * 200 + shape % 4) * 50 + 25 * 201];
                let found: HashSet<u32> = (0..16).map(centre).filter(|&label| label != 1).collect();
                let case = format!("shape {index}, contrast {contrast}, noise {noise}");
                assert_eq!((labels.count(), found.len()), (17, 16), "{case}");
            }
        }
    }
}

#[test]
fn a_gradient_falls_into_even_bands() {
    let ramp = draw(400, 400, |_, y| [(y * 255 / 399) as u8]);
    let result = modeseek::segment(ramp, &Options::new()).unwrap();
    let cut = result
        .tree(MergeBy::Color)
        .unwrap()
        .cut_at_count(8)
        .unwrap();
    assert_eq!(cut.count(), 8);
    for labels in [result.labels(), &cut] {
        // Within a few radii of the frame, the filter's window is cut, and a border may step aside.
        let mut middles = labels.as_slice().chunks(400).map(|row| &row[30..370]);
        assert!(middles.all(|row| row.iter().all(|&label| label == row[0])));
        assert!(
            areas(labels)
                .iter()
                .all(|area| area * labels.count() < 2 * 400 * 400)
        );
    }
}

#[test]
fn a_steep_gradient_is_not_taken_for_a_halo() {
    let count = labels(
        draw(48, 100, |x, _| [(x * 255 / 47) as u8]),
        &Options::new(),
    )
    .count();
    assert!(count >= 8, "{count}");
}

#[test]
fn a_thin_line_is_not_taken_for_a_halo() {
    let image = draw(100, 100, |x, y| {
        [if x == 50 && (10..90).contains(&y) {
            90u8
        } else {
            160
        }]
    });
    assert_eq!(areas(&labels(image, &Options::new())), [9920, 80]);
}

#[test]
fn the_least_minimum_size_keeps_every_pixel_of_a_checkerboard() {
    let board = draw(30, 30, |x, y| [[40u8, 200][(x + y) % 2]]);
    let options = Options::new().range(20.0).unwrap().min_size(1).unwrap();
    assert_eq!(labels(board, &options).count(), 900);
}

#[test]
fn a_photo_with_a_sky_stays_close_to_itself() {
    let sunset = sunset().thumbnail(1200, 800);
    let result = modeseek::segment(Raster::from(&sunset), &Options::new()).unwrap();
    let painted = result.painted();
    let pairs = sunset
        .as_bytes()
        .iter()
        .zip(painted.samples::<u8>().unwrap());
    let squares: f64 = pairs.map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
    let psnr = 10.0 * (255f64.powi(2) * sunset.as_bytes().len() as f64 / squares).log10();
    // One region for the sky, the sun and the far hills gives 17 dB.
    assert!(psnr > 30.0, "{psnr} dB");
    assert!(result.labels().count() < 2000);
}
