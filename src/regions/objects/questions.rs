//! Asking SAM about a picture's regions.
//!
//! It is asked about the deepest point of each of the 32 largest regions at strength 0.15, and then about 16 that no
//! good answer holds. How the answers' masks hold and part a pair of regions gives 20 more features, for a second
//! set of nets.

use std::cmp::Reverse;

use image::{GrayImage, Luma};
use imageproc::distance_transform::euclidean_squared_distance_transform;

use crate::error::Result;
use crate::parallel;
use crate::progress::Progress;
use crate::sam::{Encoded, Hint, MASK_SIDE, Mask};

/// The questions are about the regions of the embedded model's cut at this strength.
pub(super) const ASKED_STRENGTH: f32 = 0.15;
/// The first round asks about the largest regions, and the second about what no good mask holds.
const QUESTIONS: [usize; 2] = [32, 16];
/// Each answer is three masks.
pub const MASKS: usize = 3 * (QUESTIONS[0] + QUESTIONS[1]);
const CELLS: usize = MASK_SIDE * MASK_SIDE;
/// A good mask has this much trust.
const GOOD_TRUST: f32 = 0.8;

/// The masks that SAM gave. With fewer questions, the rest are empty and have no trust.
#[derive(Clone)]
pub struct Answers {
    /// For each cell, its chance in 255ths of lying in each mask.
    pub chances: Vec<[u8; MASKS]>,
    /// The model's own.
    pub trusts: [f32; MASKS],
    /// How little each mask's area hangs on the threshold, from 0 to 1.
    pub stabilities: [f32; MASKS],
}

impl Answers {
    /// `regions` has a label for each cell, or 0.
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
            // No place is asked about twice.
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

/// The deepest cell of each of the `count` largest regions.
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
