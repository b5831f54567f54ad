//! The flat kernel on pairs of 16-bit coordinates, one point at a time. One multiply-add squares a pair.

use std::hint::black_box;

use fearless_simd::prelude::*;

use super::group::Scratch;
use super::pairs::{Inside, MOST_SLOTS, TERMS_PER_SUM, add_differences, dot, fold, slots};
use super::strips::{Strip, Strips};
use crate::filter::climb::{Start, Sums, Wave};
use crate::filter::lattice::{Lattice, Planes};

pub(super) struct Packed<'a, S, const PAIRS: usize> {
    pub simd: S,
    pub lattice: &'a Lattice,
    pub planes: &'a Planes<i32>,
    /// The pixels that climb, which are the samples too unless those are a coarse grid.
    pub own: &'a Planes<i32>,
    pub own_width: usize,
    pub scratch: Scratch,
}

/// Some rows of a strip that is `VECTORS` wide.
pub(super) struct Block<'a, const PAIRS: usize, const VECTORS: usize> {
    values: &'a [i32],
    stride: usize,
    width: usize,
    pub rows: usize,
}

impl<const PAIRS: usize, const VECTORS: usize> Block<'_, PAIRS, VECTORS> {
    /// # Safety
    ///
    /// `row` is below `self.rows`, and `S` is the level that the block was made for.
    #[inline(always)]
    pub unsafe fn load<S: Simd>(&self, simd: S, row: usize, pair: usize, vector: usize) -> S::i32s {
        let start = row * self.stride
            + pair.min(PAIRS - 1) * self.width
            + vector.min(VECTORS - 1) * S::i32s::LEN;
        // SAFETY: `values` ends where the last pair of the last row does.
        S::i32s::from_slice(simd, unsafe {
            self.values.get_unchecked(start..start + S::i32s::LEN)
        })
    }
}

impl<'a, S: Simd, const PAIRS: usize> Packed<'a, S, PAIRS> {
    /// The pair of coordinates of `start` moved by `shift`.
    #[inline(always)]
    pub fn point(&self, start: &Start, shift: &[i32], pair: usize) -> i32 {
        let ([x, y], (low, high)) = (
            start.pixel.map(|index| index as usize),
            slots::<PAIRS>(pair),
        );
        self.own.values[y * self.own.stride + pair * self.own_width + x]
            .wrapping_add(shift[low].wrapping_add(shift[high] << 16))
    }

    /// The rows of `strip` from `row` on, as many as one sum holds.
    #[inline(always)]
    pub fn block<const VECTORS: usize>(
        &self,
        strip: &Strip,
        row: usize,
    ) -> Block<'a, PAIRS, VECTORS> {
        let (stride, width, rows) = (
            self.planes.stride,
            self.lattice.width,
            (strip.rows.1 - row).min(TERMS_PER_SUM / VECTORS),
        );
        let len = (rows - 1) * stride + (PAIRS - 1) * width + VECTORS * S::i32s::LEN;
        Block {
            values: &self.planes.values[row * stride + strip.column..][..len],
            stride,
            width,
            rows,
        }
    }

    /// For each `lane` of the strip, the squared distance that is just too far once `across` is paid for.
    #[inline(always)]
    pub fn room(&self, strip: &Strip, lane: S::i32s, across: S::i32s) -> S::i32s {
        let room = S::i32s::splat(self.simd, self.lattice.ball.limit + 1) - across * across;
        // Hidden from the compiler, which would redo the lane test in every row.
        black_box(
            lane.simd_lt(strip.columns as i32)
                .select(room, S::i32s::splat(self.simd, i32::MIN)),
        )
    }
}

impl<S: Simd, const PAIRS: usize> Sums for Packed<'_, S, PAIRS> {
    #[inline(always)]
    fn record(&self) -> usize {
        (2 * PAIRS + 2).next_multiple_of(4)
    }

    #[inline(always)]
    fn wave(&mut self, wave: Wave) {
        if self.lattice.has_wide_window() {
            self.wave_in_groups(wave)
        } else {
            self.wave_by_points(wave)
        }
    }
}

impl<S: Simd, const PAIRS: usize> Packed<'_, S, PAIRS> {
    /// Summing across lanes is a long chain of waits for one point, so several points do it together.
    #[inline(always)]
    pub fn wave_by_points(&self, wave: Wave) {
        const TOGETHER: usize = 8;
        let (record, used, lanes) = (self.record(), 2 * PAIRS + 2, S::i32s::LEN);
        let mut halves = [S::i32s::splat(self.simd, 0); TOGETHER * MOST_SLOTS / 2];
        let mut sums = [0.0; TOGETHER * MOST_SLOTS + 16];
        for (points, out) in wave
            .active
            .chunks(TOGETHER)
            .zip(wave.out.chunks_mut(TOGETHER * record))
        {
            for (&point, halves) in points.iter().zip(halves.chunks_exact_mut(used / 2)) {
                let mut totals = self.totals(
                    &wave.starts[point as usize],
                    &wave.shifts[point as usize * record..][..record],
                );
                fold::<S>(&mut totals, used, 1);
                halves.copy_from_slice(&totals[..used / 2]);
            }
            fold::<S>(&mut halves, TOGETHER * used / 2, lanes.ilog2() - 1);
            for (sums, total) in sums
                .chunks_exact_mut(lanes)
                .zip(&halves)
                .take((TOGETHER * used).div_ceil(lanes))
            {
                total.to_float::<S::f32s>().store_slice(sums);
            }
            for (out, sums) in out
                .chunks_exact_mut(record)
                .zip(sums.chunks_exact(used))
                .take(points.len())
            {
                out[..used].copy_from_slice(sums);
            }
        }
    }

    /// One point's record, with each sum still spread over the lanes.
    #[inline(always)]
    fn totals(&self, start: &Start, shift: &[i32]) -> [S::i32s; MOST_SLOTS] {
        let (lanes, zero) = (S::i32s::LEN, S::i32s::splat(self.simd, 0));
        let mut point = [zero; PAIRS];
        for (pair, point) in point.iter_mut().enumerate() {
            *point = S::i32s::splat(self.simd, self.point(start, shift, pair));
        }
        // Hidden from the compiler, which would widen the mask to count it.
        let one = S::i32s::splat(self.simd, black_box(1));
        let mut totals = [zero; MOST_SLOTS];
        // Setting up a strip costs as much as several rows, so narrow vectors go two abreast.
        let is_narrow = lanes < 16;
        for strip in Strips::around(
            self.lattice,
            if is_narrow { 2 * lanes } else { lanes },
            start,
            shift,
        ) {
            if is_narrow && strip.columns > lanes {
                self.add_strip::<2>(&strip, &point, one, &mut totals);
            } else {
                self.add_strip::<1>(&strip, &point, one, &mut totals);
            }
        }
        totals
    }

    #[inline(always)]
    fn add_strip<const VECTORS: usize>(
        &self,
        strip: &Strip,
        point: &[S::i32s; PAIRS],
        one: S::i32s,
        totals: &mut [S::i32s; MOST_SLOTS],
    ) {
        let (simd, zero) = (self.simd, S::i32s::splat(self.simd, 0));
        let (mut across, mut room, mut top) = ([zero; VECTORS], [zero; VECTORS], strip.rows.0);
        for vector in 0..VECTORS {
            let lane = S::i32s::from_fn(simd, |lane| (vector * S::i32s::LEN + lane) as i32);
            across[vector] = lane * self.lattice.ball.pitch + strip.across;
            room[vector] = self.room(strip, lane, across[vector]);
        }
        while top < strip.rows.1 {
            let (block, mut counts, mut sums) = (
                self.block::<VECTORS>(strip, top),
                [zero; VECTORS],
                [zero; PAIRS],
            );
            for row in 0..block.rows {
                for vector in 0..VECTORS {
                    let (mut samples, mut distance) = ([zero; PAIRS], zero);
                    for pair in 0..PAIRS {
                        // SAFETY: the row is one of the block's.
                        samples[pair] = unsafe { block.load(simd, row, pair, vector) };
                        let difference =
                            samples[pair].bitcast::<S::i16s>() - point[pair].bitcast::<S::i16s>();
                        distance = if pair == 0 {
                            difference.pairwise_dot_product(difference)
                        } else {
                            dot::<S>(distance, difference, difference)
                        };
                    }
                    let inside = Inside::<S>(distance.simd_lt(room[vector]));
                    counts[vector] = inside.count(counts[vector], one);
                    for pair in 0..PAIRS {
                        sums[pair] = inside.add(sums[pair], samples[pair]);
                    }
                }
            }
            let mut count = zero;
            for vector in 0..VECTORS {
                totals[1] += counts[vector] * across[vector];
                count += counts[vector];
            }
            add_differences::<S, PAIRS>(totals, count, &sums, point);
            top += block.rows;
        }
    }
}
