//! Features from how SAM's masks overlap two regions. Changing them needs new weights.

use std::array::from_fn;

use super::questions::{Answers, MASKS};
use crate::regions::Labels;
use crate::sam::MASK_SIDE;

/// Number of inputs to the merging model that come from how a pair of regions overlaps the Segment
/// Anything model's masks.
pub(super) const FEATURES: usize = 20;
const LANES: usize = 8;
/// A small value that keeps a divisor from being zero.
const TINY: f32 = 1e-9;

/// One value for each of the masks that the Segment Anything model gave.
type PerMask = [f32; MASKS];

/// The overlap of each region with each of SAM's masks. Areas are fractions of the picture.
#[derive(Clone)]
pub(super) struct MaskOverlaps {
    /// Each label's area, and how much of that lies in each mask.
    regions: Vec<(f32, PerMask)>,
    sizes: PerMask,
    trusts: PerMask,
    /// A score for each of the Segment Anything model's masks: the square of its predicted quality
    /// times its stability. It is high only if both are.
    qualities: PerMask,
    /// The predicted quality of each mask that covers over 3% of the picture, and 0 for the other
    /// masks. The second array does the same for 15%.
    of_large: [PerMask; 2],
    /// The predicted quality of each mask that covers under 10% of the picture, and 0 for the other
    /// masks. The second array does the same for 40%.
    of_small: [PerMask; 2],
}

impl MaskOverlaps {
    pub fn new(answers: &Answers, labels: &Labels) -> Self {
        let [width, height] = [labels.width(), labels.height()];
        let cell_of = |at: usize, len: usize| (2 * at + 1) * MASK_SIDE / (2 * len);
        let columns = Vec::from_iter((0..width).map(|x| cell_of(x, width)));
        let mut regions = vec![(0.0, [0.0; MASKS]); labels.count() + 1];
        for y in 0..height {
            let row = &answers.chances[cell_of(y, height) * MASK_SIDE..];
            for (label, run) in labels.runs(y).filter(|&(label, _)| label != 0) {
                let (area, inside) = &mut regions[label];
                for stretch in columns[run].chunk_by(usize::eq) {
                    let share = stretch.len() as f32 / (width * height) as f32;
                    *area += share;
                    for (sum, &chance) in inside.iter_mut().zip(&row[stretch[0]]) {
                        *sum += share / 255.0 * f32::from(chance);
                    }
                }
            }
        }
        let sizes: PerMask = from_fn(|mask| regions.iter().map(|(_, inside)| inside[mask]).sum());
        let trusts = answers.trusts;
        let only = |suits: &dyn Fn(f32) -> bool| {
            zip(&trusts, &sizes, |trust, size| {
                trust * f32::from(suits(size))
            })
        };
        Self {
            qualities: zip(&trusts, &answers.stabilities, |a, b| a * a * b * b),
            of_large: [0.03, 0.15].map(|least| only(&|size| size > least)),
            of_small: [0.1, 0.4].map(|most| only(&|size| size < most)),
            regions,
            sizes,
            trusts,
        }
    }

    /// Adds the area of region `from`, and its overlap with each mask, to those of region `into`.
    pub fn join(&mut self, into: u32, from: u32) {
        let [kept, other] = [into, from].map(|label| self.regions[label as usize]);
        self.regions[into as usize] = (kept.0 + other.0, zip(&kept.1, &other.1, |a, b| a + b));
    }

    /// Appends to `out` the [`FEATURES`] inputs of the merging model that say how far the Segment
    /// Anything model's masks separate a `pair` of regions, or hold both.
    pub fn push_features(&self, pair: [u32; 2], out: &mut Vec<f32>) {
        let [a, b] = pair.map(|label| &self.regions[label as usize]);
        let [small, large] = if a.0 <= b.0 { [a, b] } else { [b, a] };
        let (trusts, qualities) = (&self.trusts, &self.qualities);
        let [x, y] = [small, large].map(|(area, inside)| inside.map(|part| part / (area + TINY)));
        let apart = zip(&x, &y, |x, y| (x - y).abs());
        let together = zip(&x, &y, lesser);

        // The masks vote on separating the two regions.
        for votes in [trusts, qualities] {
            let [against, for_it] = [&apart, &together].map(|shares| total(shares, votes));
            out.push(against / (against + for_it + 1e-3));
        }
        out.extend([&apart, &together].map(|shares| total(shares, qualities).sqrt()));
        // How surely some mask holds one and not the other, holds both, or holds each.
        out.push(most(&zip(&x, &y, |x, y| x - y), trusts));
        out.push(most(&zip(&y, &x, |y, x| y - x), trusts));
        out.extend([qualities, &self.of_large[0], &self.of_large[1]].map(|by| most(&apart, by)));
        out.extend(
            [trusts, qualities, &self.of_small[0], &self.of_small[1]].map(|by| most(&together, by)),
        );
        out.push(most(&x, trusts));
        // How surely each is a whole mask, and how surely both together are.
        let both = (a.0 + b.0, zip(&a.1, &b.1, |a, b| a + b));
        for (area, inside) in [small, large, &both] {
            let overlaps = zip(inside, &self.sizes, |common, size| {
                common / (area + size - common + TINY)
            });
            out.extend([trusts, qualities].map(|by| most(&overlaps, by)));
        }
    }
}

/// Returns the lesser value. Unlike `f32::min`, this and [`greater`] are one vector instruction
/// each.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn zip(a: &PerMask, b: &PerMask, value: impl Fn(f32, f32) -> f32) -> PerMask {
    from_fn(|mask| value(a[mask], b[mask]))
}

/// Folds the products of `values` and `weights` with `step`, in lanes that the compiler vectorises.
#[inline(always)]
fn fold(values: &PerMask, weights: &PerMask, step: impl Fn(f32, f32) -> f32) -> f32 {
    let mut lanes = [0.0; LANES];
    for (values, weights) in values
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(weights.as_chunks::<LANES>().0)
    {
        lanes = from_fn(|lane| step(lanes[lane], values[lane] * weights[lane]));
    }
    lanes.into_iter().fold(0.0, step)
}

/// Returns the sum of the weighted values.
fn total(values: &PerMask, weights: &PerMask) -> f32 {
    fold(values, weights, |a, b| a + b)
}

/// Returns the greatest of the weighted values, or 0 if none is positive.
fn most(values: &PerMask, weights: &PerMask) -> f32 {
    fold(values, weights, greater)
}
