//! The window search. All explicit vector code is here, written once for every width.
//!
//! A window is scanned in strips one vector wide, each clipped to the disc. Within a strip a lane
//! keeps its column, so the column's share of the distance is paid once per strip.

use fearless_simd::{dispatch, prelude::*};

use super::climb::{Climbs, Sums};
use super::lattice::{Lattice, Layout, Planes};
use super::weights::Weights;
use crate::error::Result;
use crate::simd::Level;

pub(super) fn climb(level: Level, lattice: &Lattice, weights: &Weights, climbs: Climbs) -> Result<u64> {
    macro_rules! run {
        ($search:ident::<$n:literal> { $($field:tt)+ }) => {
            dispatch!(level, simd => climbs.run($search::<_, $n> { simd, lattice, $($field)+ }))
        };
    }
    match &lattice.layout {
        Layout::Packed { planes, .. } => match planes.count {
            1 => run!(Packed::<1> { planes }),
            2 => run!(Packed::<2> { planes }),
            3 => run!(Packed::<3> { planes }),
            _ => run!(Packed::<4> { planes }),
        },
        Layout::Wide(planes) => match planes.count {
            1 => run!(Wide::<1> { planes, weights, spill: Vec::new() }),
            3 => run!(Wide::<3> { planes, weights, spill: Vec::new() }),
            _ => run!(Wide::<0> { planes, weights, spill: Vec::new() }),
        },
    }
}

/// One vector's width of a window.
struct Strip {
    column: usize,
    /// The distance along the row from the point to the first column.
    across: i32,
    columns: usize,
    rows: (usize, usize),
}

/// The strips that cover the disc around a point.
struct Strips<'a> {
    lattice: &'a Lattice,
    lanes: usize,
    y: usize,
    shift_y: i32,
    column: usize,
    end: usize,
    across: i32,
}

impl<'a> Strips<'a> {
    #[inline(always)]
    fn new(lattice: &'a Lattice, lanes: usize, x: usize, y: usize, shift: &[i32]) -> Self {
        let ball = &lattice.ball;
        let (column, end) = ball.span(x, shift[1], ball.half_chord.len() as i32 - 1, lattice.width);
        let across = (column as i32 - x as i32) * ball.pitch - shift[1];
        Self { lattice, lanes, y, shift_y: shift[2], column, end, across }
    }
}

impl Iterator for Strips<'_> {
    type Item = Strip;

    #[inline(always)]
    fn next(&mut self) -> Option<Strip> {
        if self.column >= self.end {
            return None;
        }
        let (ball, column, across) = (&self.lattice.ball, self.column, self.across);
        let span = self.lanes as i32 * ball.pitch;
        let nearest = across.max(ball.pitch - span - across).max(0);
        let rows = ball.span(self.y, self.shift_y, ball.half_chord[nearest as usize], self.lattice.height);
        self.column += self.lanes;
        self.across += span;
        Some(Strip { column, across, columns: self.end - column, rows })
    }
}

/// The flat kernel on `PAIRS` pairs of 16-bit coordinates. One multiply-add squares a whole pair.
struct Packed<'a, S, const PAIRS: usize> {
    simd: S,
    lattice: &'a Lattice,
    planes: &'a Planes<i32>,
}

/// A lane's sum of this many differences, each under 512, fits in 16 bits.
const ROWS_PER_SUM: usize = 64;

impl<S: Simd, const PAIRS: usize> Sums for Packed<'_, S, PAIRS> {
    #[inline(always)]
    fn record(&self) -> usize {
        (2 * PAIRS + 2).next_multiple_of(4)
    }

    #[inline(always)]
    fn sums(&mut self, x: usize, y: usize, shift: &[i32], out: &mut [f32]) {
        let (simd, lanes, ball) = (self.simd, S::i32s::LEN, &self.lattice.ball);
        let (values, stride, width) = (&self.planes.values[..], self.planes.stride, self.lattice.width);
        // Where each half of a pair sits in the record.
        let slots = |pair: usize| (2 * pair + 3, if pair == PAIRS - 1 { 2 } else { 2 * pair + 4 });
        let (zero, lane) = (S::i32s::splat(simd, 0), S::i32s::from_fn(simd, |lane| lane as i32));
        let mut point = [zero; PAIRS];
        for (pair, point) in point.iter_mut().enumerate() {
            let moved = shift[slots(pair).0].wrapping_add(shift[slots(pair).1] << 16);
            *point = S::i32s::splat(simd, values[y * stride + pair * width + x].wrapping_add(moved));
        }
        let mut totals = [zero; 10];
        for strip in Strips::new(self.lattice, lanes, x, y, shift) {
            let across = lane * ball.pitch + strip.across;
            let room = S::i32s::splat(simd, ball.limit + 1) - across * across;
            let room = lane.simd_lt(strip.columns as i32).select(room, S::i32s::splat(simd, i32::MIN));
            let (mut row, end) = strip.rows;
            while row < end {
                let rows = (end - row).min(ROWS_PER_SUM);
                let block = &values[row * stride + strip.column..]
                    [..(rows - 1) * stride + (PAIRS - 1) * width + lanes];
                let (mut count, mut sums) = (zero, [zero; PAIRS]);
                for start in (0..rows).map(|row| row * stride) {
                    let (mut samples, mut distance) = ([zero; PAIRS], zero);
                    for pair in 0..PAIRS {
                        let start = start + pair * width;
                        // SAFETY: `block` ends where the last pair of its last row does.
                        samples[pair] =
                            S::i32s::from_slice(simd, unsafe { block.get_unchecked(start..start + lanes) });
                        let difference =
                            samples[pair].bitcast::<S::i16s>() - point[pair].bitcast::<S::i16s>();
                        distance += difference.pairwise_dot_product(difference);
                    }
                    let inside = distance.simd_lt(room);
                    count -= inside.to_vector();
                    for pair in 0..PAIRS {
                        sums[pair] += inside.select(samples[pair], zero);
                    }
                }
                totals[0] += count;
                totals[1] += count * across;
                for pair in 0..PAIRS {
                    // The sums wrapped, but what is left after taking off the point is small and exact.
                    let differences = sums[pair] - count * point[pair];
                    totals[slots(pair).0] += (differences << 16) >> 16;
                    totals[slots(pair).1] += (differences + 0x8000) >> 16;
                }
                row += rows;
            }
        }
        // Each round halves the lanes that a total takes up, and packs two vectors into one.
        let mut vectors = 2 * PAIRS + 2;
        for _ in 0..lanes.ilog2() {
            for index in 0..vectors.div_ceil(2) {
                let (a, b) =
                    (totals[2 * index], if 2 * index + 1 < vectors { totals[2 * index + 1] } else { zero });
                totals[index] = a.unzip_low(b) + a.unzip_high(b);
            }
            vectors = vectors.div_ceil(2);
        }
        for (out, total) in out.chunks_mut(lanes).zip(totals) {
            out.copy_from_slice(&total.to_float::<S::f32s>().as_slice()[..out.len()]);
        }
    }
}

/// Any kernel on whole numbers held in `f64`. `CHANNELS` is 0 for a count known only at run time.
struct Wide<'a, S: Simd, const CHANNELS: usize> {
    simd: S,
    lattice: &'a Lattice,
    planes: &'a Planes<f64>,
    weights: &'a Weights,
    /// Each channel's coordinate and sum, when there are too many for registers.
    spill: Vec<[S::f64s; 2]>,
}

impl<S: Simd, const CHANNELS: usize> Sums for Wide<'_, S, CHANNELS> {
    #[inline(always)]
    fn record(&self) -> usize {
        (3 + if CHANNELS == 0 { self.planes.count } else { CHANNELS }).next_multiple_of(4)
    }

    #[inline(always)]
    fn sums(&mut self, x: usize, y: usize, shift: &[i32], out: &mut [f32]) {
        let (simd, lanes, ball) = (self.simd, S::f64s::LEN, &self.lattice.ball);
        let (values, stride, width) = (&self.planes.values[..], self.planes.stride, self.lattice.width);
        let (zero, lane) = (S::f64s::splat(simd, 0.0), S::f64s::from_fn(simd, |lane| lane as f64));
        let mut registers = [[zero; 2]; CHANNELS];
        if CHANNELS == 0 {
            self.spill.resize(self.planes.count, [zero; 2]);
        }
        let channels = if CHANNELS == 0 { &mut self.spill[..] } else { &mut registers[..] };
        for (index, channel) in channels.iter_mut().enumerate() {
            *channel = [zero + (values[y * stride + index * width + x] + f64::from(shift[3 + index])), zero];
        }
        let mut totals = [zero; 3];
        for strip in Strips::new(self.lattice, lanes, x, y, shift) {
            let across = lane * f64::from(ball.pitch) + f64::from(strip.across);
            let square = lane.simd_lt(strip.columns as f64).select(across * across, zero + f64::INFINITY);
            let mut weight_sum = zero;
            for row in strip.rows.0..strip.rows.1 {
                let down = f64::from((row as i32 - y as i32) * ball.pitch - shift[2]);
                let samples = &values[row * stride + strip.column..];
                let mut distance = square + down * down;
                for (index, [point, _]) in channels.iter().enumerate() {
                    let difference = S::f64s::from_slice(simd, &samples[index * width..][..lanes]) - *point;
                    distance += difference * difference;
                }
                let weight = self.weights.at(
                    distance,
                    #[inline(always)]
                    |value| S::f64s::splat(simd, value),
                );
                let weight = distance.simd_le(f64::from(ball.limit)).select(weight, zero);
                weight_sum += weight;
                totals[2] += weight * down;
                for (index, [point, sum]) in channels.iter_mut().enumerate() {
                    *sum += weight * (S::f64s::from_slice(simd, &samples[index * width..][..lanes]) - *point);
                }
            }
            totals[0] += weight_sum;
            totals[1] += weight_sum * across;
        }
        for (index, total) in totals.into_iter().enumerate() {
            out[index] = total.reduce_sum() as f32;
        }
        for (index, [_, sum]) in channels.iter().enumerate() {
            out[3 + index] = sum.reduce_sum() as f32;
        }
    }
}
