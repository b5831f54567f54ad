//! Sorting a tile's points into groups that lie close together, in position and in colour.
//!
//! The points are split in two along the axis where they differ most, again and again, as for a k-d
//! tree.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{self, Ints, MOST_LANES};
use super::points::{TileTable, X};
use crate::filter::engine::climbs::TILE_PIXELS;

/// Number of nearby points that form a group, and share one scan of the samples. Larger groups
/// share more of the scan, but leave more samples that only some members reach, which are tested
/// point by point. This size was timed on photos.
pub(super) const GROUP: usize = 32;
/// Number of a sort key's low bits that hold the point's index, so that no two keys are equal.
const INDEX_BITS: u32 = TILE_PIXELS.next_power_of_two().ilog2();

/// Reusable buffers for sorting points into groups.
pub(super) struct Sorter {
    keys: Vec<i32>,
    /// Scratch space for one coordinate of the points below the pivot, and of those above it, while
    /// a range of points is partitioned.
    halves: [Vec<i32>; 2],
    unsplit: Vec<Range<usize>>,
}

impl Sorter {
    pub fn new() -> Self {
        let field = || vec![0; TILE_PIXELS + MOST_LANES];
        Self {
            keys: field(),
            halves: [field(), field()],
            unsplit: Vec::new(),
        }
    }

    /// Reorders `points` so that each run of [`GROUP`] consecutive points lies close together.
    #[inline(always)]
    pub fn sort<S: Simd>(&mut self, simd: S, points: &mut TileTable) {
        self.unsplit.push(0..points.len());
        while let Some(part) = self.unsplit.pop() {
            if part.len() > GROUP {
                let lower = part.len().div_ceil(GROUP) / 2 * GROUP;
                let pivot = self.pivot(simd, points, part.clone(), lower);
                self.split(simd, points, part.clone(), pivot);
                self.unsplit.push(part.start..part.start + lower);
                self.unsplit.push(part.start + lower..part.end);
            }
        }
    }

    /// Gives the `points` in the index range `part` distinct sort keys, along the axis on which
    /// they spread most. Returns a key that exactly `lower` of them are under.
    #[inline(always)]
    fn pivot<S: Simd>(
        &mut self,
        simd: S,
        points: &TileTable,
        part: Range<usize>,
        lower: usize,
    ) -> i32 {
        let mut widest = (X, 0..0);
        for (field, values) in points.fields().iter().enumerate().skip(X) {
            let span = span(simd, values, part.clone());
            if span.len() > widest.1.len() {
                widest = (field, span);
            }
        }
        let (field, span) = widest;
        // Only far-flung points are clamped, and their order matters little.
        let most = (i32::MAX >> INDEX_BITS) - 1;
        let keys = &mut self.keys[..part.len().next_multiple_of(Ints::<S>::LEN)];
        keys.fill(i32::MAX);
        for (index, (key, value)) in keys
            .iter_mut()
            .zip(&points.fields()[field][part])
            .enumerate()
        {
            *key = (value - span.start).min(most) << INDEX_BITS | index as i32;
        }

        let mut candidates = 0..(span.len() as i32).min(most + 1) << INDEX_BITS;
        loop {
            let pivot = candidates.start.midpoint(candidates.end);
            let mut under = 0;
            for first in (0..keys.len()).step_by(Ints::<S>::LEN) {
                under += lanes::load(simd, keys, first)
                    .simd_lt(pivot)
                    .to_bitmask()
                    .count_ones() as usize;
            }
            match under.cmp(&lower) {
                std::cmp::Ordering::Less => candidates.start = pivot + 1,
                std::cmp::Ordering::Equal => return pivot,
                std::cmp::Ordering::Greater => candidates.end = pivot,
            }
        }
    }

    /// Partitions the `points` in the index range `part`, so that those whose sort keys are under
    /// `pivot` come first.
    #[inline(always)]
    fn split<S: Simd>(&mut self, simd: S, points: &mut TileTable, part: Range<usize>, pivot: i32) {
        let [lower, upper] = &mut self.halves;
        for values in points.fields_mut() {
            let mut under = 0;
            for first in (0..part.len()).step_by(Ints::<S>::LEN) {
                let is_under = lanes::load(simd, &self.keys, first).simd_lt(pivot);
                let batch = lanes::load(simd, values, part.start + first);
                batch
                    .compress(is_under)
                    .store_slice(&mut lower[under..][..Ints::<S>::LEN]);
                batch
                    .compress(!is_under)
                    .store_slice(&mut upper[first - under..][..Ints::<S>::LEN]);
                under += is_under.to_bitmask().count_ones() as usize;
            }
            values[part.start..][..under].copy_from_slice(&lower[..under]);
            values[part.start + under..part.end].copy_from_slice(&upper[..part.len() - under]);
        }
    }
}

/// Returns the range from the least of the `chosen` values to just past the greatest. At least one
/// must be chosen.
#[inline(always)]
pub(super) fn span<S: Simd>(simd: S, values: &[i32], chosen: Range<usize>) -> Range<i32> {
    let any = Ints::<S>::splat(simd, values[chosen.start]);
    let mut least = any;
    let mut greatest = any;
    for first in chosen.clone().step_by(Ints::<S>::LEN) {
        let is_chosen = lanes::numbers(simd).simd_lt((chosen.end - first) as i32);
        let batch = is_chosen.select(lanes::load(simd, values, first), any);
        least = least.min(batch);
        greatest = greatest.max(batch);
    }
    least.reduce_min()..greatest.reduce_max() + 1
}
