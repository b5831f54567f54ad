//! A floor on the fitted model's score. Weights that are out of step with the features fall below
//! it.

use image::RgbImage;
use modeseek::{Labels, MergeBy, Options};
use rand::Rng;

use crate::common::*;

const SIZE: [usize; 2] = [240, 180];
const PATCHES: usize = 5;

/// Parts of the samples that each show one thing: fur, wood, grass, rock, sky, cloth and hair.
fn textures() -> Vec<RgbImage> {
    let sunset = sunset().thumbnail(2136, 1424);
    let crops = [
        photo("chelsea").crop_imm(330, 150, 110, 140),
        photo("coffee").crop_imm(490, 60, 110, 300),
        sunset.crop_imm(400, 950, 300, 200),
        sunset.crop_imm(1900, 880, 200, 150),
        sunset.crop_imm(100, 50, 300, 400),
        photo("astronaut").crop_imm(40, 280, 80, 110),
        photo("astronaut").crop_imm(190, 25, 75, 40),
    ];
    crops.iter().map(|crop| crop.to_rgb8()).collect()
}

/// The texture at any place, mirrored at its edges.
fn mirrored(texture: &RgbImage, x: usize, y: usize) -> [u8; 3] {
    let fold = |index: usize, len: u32| (index as u32 % (2 * len - 2)).abs_diff(len - 1);
    texture[(fold(x, texture.width()), fold(y, texture.height()))].0
}

/// For each true patch, its best overlap with a region, weighted by area.
fn covering(labels: &Labels, truth: &[usize]) -> f64 {
    let mut joint = vec![[0.0; PATCHES]; labels.count() + 1];
    for (&label, &patch) in labels.as_slice().iter().zip(truth) {
        joint[label as usize][patch] += 1.0 / truth.len() as f64;
    }
    let of_patch = |patch: usize| {
        let area: f64 = joint.iter().map(|row| row[patch]).sum();
        let overlap =
            |row: &[f64; PATCHES]| row[patch] / (area + row.iter().sum::<f64>() - row[patch]);
        area * joint.iter().map(overlap).fold(0.0, f64::max)
    };
    (0..PATCHES).map(of_patch).sum()
}

#[test]
fn the_model_finds_the_patches_of_collages() {
    const COLLAGES: usize = 12;
    let textures = textures();
    let rng = &mut seeded(1);
    let mut total = 0.0;
    let mut strengths = 0.0;
    for collage in 0..COLLAGES {
        let centres = [0; PATCHES].map(|_| SIZE.map(|side| rng.random_range(0..side)));
        let patch_at = |x: usize, y: usize| {
            let distance = |patch: &usize| {
                x.abs_diff(centres[*patch][0]).pow(2) + y.abs_diff(centres[*patch][1]).pow(2)
            };
            (0..PATCHES).min_by_key(distance).unwrap()
        };
        let texture_at =
            |x: usize, y: usize| &textures[(patch_at(x, y) + collage) % textures.len()];
        let image = draw(SIZE[0], SIZE[1], |x, y| mirrored(texture_at(x, y), x, y));
        let truth: Vec<usize> = (0..SIZE[0] * SIZE[1])
            .map(|at| patch_at(at % SIZE[0], at / SIZE[0]))
            .collect();
        let tree = modeseek::segment(image, &Options::new())
            .unwrap()
            .tree(MergeBy::Objects)
            .unwrap();
        strengths += tree
            .merges()
            .iter()
            .map(|merge| merge.strength())
            .sum::<f64>();
        total += covering(&tree.cut_at_strength(0.5).unwrap(), &truth);
    }
    let mean = total / COLLAGES as f64;
    assert!(mean > 0.87, "the covering is {mean}");
    // A lesser feature can be wrong without changing a cut, but it moves the strengths. Record
    // their sum again after each fit.
    assert!(
        (strengths - 224.638).abs() < 0.01,
        "the strengths add up to {strengths}"
    );
}
