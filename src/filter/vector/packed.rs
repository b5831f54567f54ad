//! The flat kernel on pairs of 16-bit coordinates, one point at a time. One multiply-add squares a pair.

use std::hint::black_box;

use fearless_simd::prelude::*;

use super::group::Scratch;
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

/// A lane's sum of this many differences, each under 512, fits in 16 bits.
pub(super) const TERMS_PER_SUM: usize = 64;
/// A point's record, for the most pairs: a weight, x, and both halves of each pair.
pub(super) const MOST_SLOTS: usize = 10;

/// Where the two halves of a pair sit in a record.
#[inline(always)]
pub(super) fn slots<const PAIRS: usize>(pair: usize) -> (usize, usize) {
    (2 * pair + 3, if pair == PAIRS - 1 { 2 } else { 2 * pair + 4 })
}

/// `sum` plus the products of the halves of `a` and `b`.
#[inline(always)]
pub(super) fn dot<S: Simd>(sum: S::i32s, a: S::i16s, b: S::i16s) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = sum.token().level().as_avx512().filter(|_| S::i32s::LEN == 16) {
        use std::arch::x86_64::__m512i;
        // The compiler splits this instruction in two to shorten a chain, which costs throughput.
        fearless_simd::kernel!(
            #[inline(always)]
            fn fused(token: Avx512, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
                let mut sum = sum;
                // SAFETY: this level includes VNNI, and the instruction touches only these registers.
                unsafe {
                    std::arch::asm!("vpdpwssd {0}, {1}, {2}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b, options(pure, nomem, nostack, preserves_flags));
                }
                sum
            }
        );
        let native =
            |lanes: S::i32s| bytemuck::pod_read_unaligned::<__m512i>(bytemuck::cast_slice(lanes.as_slice()));
        let lanes: [i32; 16] =
            bytemuck::cast(fused(token, native(sum), native(a.bitcast()), native(b.bitcast())));
        return S::i32s::from_slice(sum.token(), &lanes);
    }
    sum + a.pairwise_dot_product(b)
}

/// Adds to `totals` the differences from `point` of `count` samples whose pairs add up to `sums`.
#[inline(always)]
pub(super) fn add_differences<S: Simd, const PAIRS: usize>(
    totals: &mut [S::i32s; MOST_SLOTS],
    count: S::i32s,
    sums: &[S::i32s; PAIRS],
    point: &[S::i32s; PAIRS],
) {
    totals[0] += count;
    for pair in 0..PAIRS {
        // The sums wrapped, but what is left after taking off the point is small and exact.
        let (differences, (low, high)) = (sums[pair] - count * point[pair], slots::<PAIRS>(pair));
        totals[low] += (differences << 16) >> 16;
        totals[high] += (differences + 0x8000) >> 16;
    }
}

/// Adds neighbouring lanes of the first `len` vectors, packing two vectors into one, `rounds` times.
/// Once each vector is down to one lane, their sums stand in order from the first lane on.
#[inline(always)]
pub(super) fn fold<S: Simd>(vectors: &mut [S::i32s], mut len: usize, rounds: u32) {
    for _ in 0..rounds {
        for index in 0..len.div_ceil(2) {
            let (a, b) = (vectors[2 * index], vectors[(2 * index + 1).min(len - 1)]);
            vectors[index] = a.unzip_low(b) + a.unzip_high(b);
        }
        len = len.div_ceil(2);
    }
}

/// Some rows of a strip.
pub(super) struct Block<'a, const PAIRS: usize> {
    values: &'a [i32],
    stride: usize,
    width: usize,
    pub rows: usize,
}

impl<const PAIRS: usize> Block<'_, PAIRS> {
    /// # Safety
    ///
    /// `row` is below `self.rows`, and `S` is the level that the block was made for.
    #[inline(always)]
    pub unsafe fn load<S: Simd>(&self, simd: S, row: usize, pair: usize) -> S::i32s {
        let start = row * self.stride + pair.min(PAIRS - 1) * self.width;
        // SAFETY: `values` ends where the last pair of the last row does.
        S::i32s::from_slice(simd, unsafe { self.values.get_unchecked(start..start + S::i32s::LEN) })
    }
}

impl<'a, S: Simd, const PAIRS: usize> Packed<'a, S, PAIRS> {
    /// The pair of coordinates of `start` moved by `shift`.
    #[inline(always)]
    pub fn point(&self, start: &Start, shift: &[i32], pair: usize) -> i32 {
        let ([x, y], (low, high)) = (start.pixel.map(|index| index as usize), slots::<PAIRS>(pair));
        self.own.values[y * self.own.stride + pair * self.own_width + x]
            .wrapping_add(shift[low].wrapping_add(shift[high] << 16))
    }

    /// The rows of `strip` from `row` on, as many as one sum holds.
    #[inline(always)]
    pub fn block(&self, strip: &Strip, row: usize) -> Block<'a, PAIRS> {
        let (stride, width, rows) =
            (self.planes.stride, self.lattice.width, (strip.rows.1 - row).min(TERMS_PER_SUM));
        let len = (rows - 1) * stride + (PAIRS - 1) * width + S::i32s::LEN;
        Block { values: &self.planes.values[row * stride + strip.column..][..len], stride, width, rows }
    }

    /// For each lane, the squared distance that is just too far once `across` is paid for.
    #[inline(always)]
    pub fn room(&self, strip: &Strip, across: S::i32s) -> S::i32s {
        let lane = S::i32s::from_fn(self.simd, |lane| lane as i32);
        let room = S::i32s::splat(self.simd, self.lattice.ball.limit + 1) - across * across;
        // Hidden from the compiler, which would redo the lane test in every row.
        black_box(lane.simd_lt(strip.columns as i32).select(room, S::i32s::splat(self.simd, i32::MIN)))
    }
}

impl<S: Simd, const PAIRS: usize> Sums for Packed<'_, S, PAIRS> {
    #[inline(always)]
    fn record(&self) -> usize {
        (2 * PAIRS + 2).next_multiple_of(4)
    }

    #[inline(always)]
    fn wave(&mut self, wave: Wave) {
        if self.lattice.has_wide_window() { self.wave_in_groups(wave) } else { self.wave_by_points(wave) }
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
        for (points, out) in wave.active.chunks(TOGETHER).zip(wave.out.chunks_mut(TOGETHER * record)) {
            for (&point, halves) in points.iter().zip(halves.chunks_exact_mut(used / 2)) {
                let mut totals = self
                    .totals(&wave.starts[point as usize], &wave.shifts[point as usize * record..][..record]);
                fold::<S>(&mut totals, used, 1);
                halves.copy_from_slice(&totals[..used / 2]);
            }
            fold::<S>(&mut halves, TOGETHER * used / 2, lanes.ilog2() - 1);
            for (sums, total) in
                sums.chunks_exact_mut(lanes).zip(&halves).take((TOGETHER * used).div_ceil(lanes))
            {
                total.to_float::<S::f32s>().store_slice(sums);
            }
            for (out, sums) in out.chunks_exact_mut(record).zip(sums.chunks_exact(used)).take(points.len()) {
                out[..used].copy_from_slice(sums);
            }
        }
    }

    /// One point's record, with each sum still spread over the lanes.
    #[inline(always)]
    fn totals(&self, start: &Start, shift: &[i32]) -> [S::i32s; MOST_SLOTS] {
        let (simd, lanes) = (self.simd, S::i32s::LEN);
        let (zero, lane) = (S::i32s::splat(simd, 0), S::i32s::from_fn(simd, |lane| lane as i32));
        // Hidden from the compiler, which would widen the mask to count it.
        let one = S::i32s::splat(simd, black_box(1));
        let mut point = [zero; PAIRS];
        for (pair, point) in point.iter_mut().enumerate() {
            *point = S::i32s::splat(simd, self.point(start, shift, pair));
        }
        let mut totals = [zero; MOST_SLOTS];
        for strip in Strips::around(self.lattice, lanes, start, shift) {
            let across = lane * self.lattice.ball.pitch + strip.across;
            let (room, mut top) = (self.room(&strip, across), strip.rows.0);
            while top < strip.rows.1 {
                let (block, mut count, mut sums) = (self.block(&strip, top), zero, [zero; PAIRS]);
                for row in 0..block.rows {
                    let (mut samples, mut distance) = ([zero; PAIRS], zero);
                    for pair in 0..PAIRS {
                        // SAFETY: the row is one of the block's.
                        samples[pair] = unsafe { block.load(simd, row, pair) };
                        let difference =
                            samples[pair].bitcast::<S::i16s>() - point[pair].bitcast::<S::i16s>();
                        distance = if pair == 0 {
                            difference.pairwise_dot_product(difference)
                        } else {
                            dot::<S>(distance, difference, difference)
                        };
                    }
                    let inside = distance.simd_lt(room);
                    count += inside.select(one, zero);
                    for pair in 0..PAIRS {
                        sums[pair] += inside.select(samples[pair], zero);
                    }
                }
                totals[1] += count * across;
                add_differences::<S, PAIRS>(&mut totals, count, &sums, &point);
                top += block.rows;
            }
        }
        totals
    }
}
