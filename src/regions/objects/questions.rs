//! Prompting SAM with points in a picture's regions.
//!
//! The prompts are the deepest point of each of the 32 largest regions at strength 0.15, and then
//! 16 points that no good mask covers. How the masks cover and separate a pair of regions gives 20
//! more features, for a second set of nets.

use std::cmp::Reverse;

use image::{GrayImage, Luma};
use imageproc::distance_transform::euclidean_squared_distance_transform;

use crate::error::Result;
use crate::parallel;
use crate::progress::Progress;
use crate::sam::{Encoded, Hint, MASK_SIDE, Mask};

/// Border probability up to which the built-in nets merge regions, before points in them are chosen
/// as prompts for the Segment Anything model. Set by hand: a larger value prompts in fewer and
/// larger regions. The weights were fitted with it.
pub(super) const ASKED_STRENGTH: f32 = 0.15;
/// Number of point prompts given to the Segment Anything model in each of two rounds. The first
/// covers the largest regions, and the second what no good mask covers. Set by hand: each prompt
/// costs a run of the model's decoder.
const QUESTIONS: [usize; 2] = [32, 16];
/// Largest number of masks that the Segment Anything model gives for one picture: three per prompt.
pub const MASKS: usize = 3 * (QUESTIONS[0] + QUESTIONS[1]);
const CELLS: usize = MASK_SIDE * MASK_SIDE;
/// The predicted quality from which on a mask of the Segment Anything model counts as good, so that
/// the second round of prompts skips its area. Set by hand: a larger value prompts again in more
/// places.
const GOOD_TRUST: f32 = 0.8;

/// The masks that SAM gave. If there were fewer prompts than allowed, the remaining masks are empty
/// and have a quality of 0.
#[derive(Clone)]
pub struct Answers {
    /// Probability of lying in each mask, scaled to 255, for each cell of SAM's mask grid.
    pub chances: Vec<[u8; MASKS]>,
    /// SAM's own prediction of each mask's quality.
    pub trusts: [f32; MASKS],
    /// How little each mask's area depends on the threshold, from 0 to 1.
    pub stabilities: [f32; MASKS],
}

impl Answers {
    /// Prompts the Segment Anything model with a point in each of the largest regions, and then
    /// with points that no good mask covers, and returns the masks. `regions` has a label, or 0,
    /// for each pixel at the resolution of those masks.
    pub(super) fn new(mut regions: Vec<u32>, sam: &Encoded, progress: &Progress) -> Result<Self> {
        let mut masks = Vec::new();
        for count in QUESTIONS {
            let cells = inner_cells(&regions, count);
            let ask = |nth: usize| {
                let place = [cells[nth] % MASK_SIDE, cells[nth] / MASK_SIDE];
                let hint = Hint::Inside(place.map(|at| (at as f32 + 0.5) / MASK_SIDE as f32));
                progress.check().map(|()| sam.ask(&[hint], None).readings)
            };
            for readings in parallel::map(cells.len(), &ask) {
                masks.extend(readings?);
            }
            for mask in masks.iter().filter(|mask| mask.trust >= GOOD_TRUST) {
                for (region, &logit) in regions.iter_mut().zip(&mask.logits) {
                    *region *= u32::from(logit <= 0.0);
                }
            }
            // No cell is used as a prompt twice.
            cells.into_iter().for_each(|cell| regions[cell] = 0);
        }
        Ok(Self::of_masks(&masks))
    }

    fn of_masks(masks: &[Mask]) -> Self {
        let mut chances = vec![[0; MASKS]; CELLS];
        parallel::for_chunks(chances.as_flattened_mut(), MASKS, |cell, chances| {
            for (chance, mask) in chances.iter_mut().zip(masks) {
                // A line through the steep part of the logistic function.
                *chance = (128.0 + 48.0 * mask.logits[cell]) as u8;
            }
        });
        let each =
            |value: fn(&Mask) -> f32| std::array::from_fn(|nth| masks.get(nth).map_or(0.0, value));
        Self {
            chances,
            trusts: each(|mask| mask.trust),
            stabilities: each(|mask| mask.stability(1.0)),
        }
    }
}

/// Returns the index of the pixel furthest from the border in each of the `count` largest regions.
/// `regions` is a square label image with the side `MASK_SIDE`.
fn inner_cells(regions: &[u32], count: usize) -> Vec<usize> {
    let side = MASK_SIDE as u32;
    let label = |x: u32, y: u32| (x < side && y < side).then(|| regions[(y * side + x) as usize]);
    let borders = GrayImage::from_fn(side, side, |x, y| {
        let beside = [
            [x + 1, y],
            [x.wrapping_sub(1), y],
            [x, y + 1],
            [x, y.wrapping_sub(1)],
        ];
        Luma([beside
            .iter()
            .any(|&[a, b]| label(a, b) != label(x, y))
            .into()])
    });
    let depths = euclidean_squared_distance_transform(&borders).into_raw();
    let mut cells = Vec::from_iter((0..CELLS).filter(|&cell| regions[cell] != 0));
    cells.sort_by_key(|&cell| (regions[cell], Reverse(depths[cell] as u32)));
    let mut by_region = Vec::from_iter(cells.chunk_by(|&a, &b| regions[a] == regions[b]));
    by_region.sort_by_key(|cells| Reverse(cells.len()));
    by_region.iter().take(count).map(|cells| cells[0]).collect()
}
