//! What SAM's masks say about two regions. Changing this needs new weights.

use std::array::from_fn;

use super::questions::{Answers, MASKS};
use crate::regions::Labels;
use crate::sam::MASK_SIDE;

/// The number of features that they add to those of a pair.
pub(super) const FEATURES: usize = 20;
const LANES: usize = 8;
/// Keeps a divisor from being zero.
const TINY: f32 = 1e-9;

/// A value for each mask.
type PerMask = [f32; MASKS];

/// Areas are shares of the picture.
#[derive(Clone)]
pub(super) struct Things {
    /// For each label, its area and how much of that lies in each mask.
    regions: Vec<(f32, PerMask)>,
    sizes: PerMask,
    trusts: PerMask,
    /// High only for a mask that is both trusted and stable.
    qualities: PerMask,
    /// The trusts of the masks over two sizes and under two, and else 0.
    of_large: [PerMask; 2],
    of_small: [PerMask; 2],
}

impl Things {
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

    pub fn join(&mut self, into: u32, from: u32) {
        let [own, other] = [into, from].map(|label| self.regions[label as usize]);
        self.regions[into as usize] = (own.0 + other.0, zip(&own.1, &other.1, |a, b| a + b));
    }

    pub fn push_features(&self, pair: [u32; 2], out: &mut Vec<f32>) {
        let [a, b] = pair.map(|label| &self.regions[label as usize]);
        let [small, large] = if a.0 <= b.0 { [a, b] } else { [b, a] };
        let (trusts, qualities) = (&self.trusts, &self.qualities);
        let [x, y] = [small, large].map(|(area, inside)| inside.map(|own| own / (area + TINY)));
        let apart = zip(&x, &y, |x, y| (x - y).abs());
        let together = zip(&x, &y, lesser);

        // The masks vote on parting the two.
        for votes in [trusts, qualities] {
            let [against, for_it] = [&apart, &together].map(|shares| total(shares, votes));
            out.push(against / (against + for_it + 1e-3));
        }
        out.extend([&apart, &together].map(|shares| total(shares, qualities).sqrt()));
        // How surely some mask holds one and not the other, holds both, or holds each.
        out.push(most(&zip(&x, &y, |x, y| x - y), trusts));
        out.push(most(&zip(&y, &x, |y, x| y - x), trusts));
        out.extend([qualities, &self.of_large[0], &self.of_large[1]].map(|own| most(&apart, own)));
        out.extend(
            [trusts, qualities, &self.of_small[0], &self.of_small[1]]
                .map(|own| most(&together, own)),
        );
        out.push(most(&x, trusts));
        // How surely each is a whole mask, and how surely both together are.
        let both = (a.0 + b.0, zip(&a.1, &b.1, |a, b| a + b));
        for (area, inside) in [small, large, &both] {
            let overlaps = zip(inside, &self.sizes, |own, size| {
                own / (area + size - own + TINY)
            });
            out.extend([trusts, qualities].map(|own| most(&overlaps, own)));
        }
    }
}

/// Unlike `min` and `max`, these are one vector instruction.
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

/// Folds the products of the two, in lanes that the compiler makes a vector of.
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

fn total(values: &PerMask, weights: &PerMask) -> f32 {
    fold(values, weights, |a, b| a + b)
}

fn most(values: &PerMask, weights: &PerMask) -> f32 {
    fold(values, weights, greater)
}
