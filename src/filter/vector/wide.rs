//! The general kernel, one point at a time.

use fearless_simd::prelude::*;

use super::strips::Strips;
use crate::filter::climb::{Start, Sums, Wave};
use crate::filter::lattice::{Lattice, Planes};
use crate::filter::weights::Weights;

/// Any kernel on whole numbers held in `f64`. `CHANNELS` is 0 for a count known only at run time.
pub(super) struct Wide<'a, S: Simd, const CHANNELS: usize> {
    pub simd: S,
    pub lattice: &'a Lattice,
    pub planes: &'a Planes<f64>,
    pub own: &'a Planes<f64>,
    pub own_width: usize,
    pub weights: &'a Weights,
    /// Each channel's coordinate and sum, when there are too many for registers.
    pub spill: Vec<[S::f64s; 2]>,
}

impl<S: Simd, const CHANNELS: usize> Sums for Wide<'_, S, CHANNELS> {
    #[inline(always)]
    fn record(&self) -> usize {
        (3 + if CHANNELS == 0 {
            self.planes.count
        } else {
            CHANNELS
        })
        .next_multiple_of(4)
    }

    #[inline(always)]
    fn wave(&mut self, mut wave: Wave) {
        for (start, shift, out) in wave.points(self.record()) {
            self.sums(start, shift, out);
        }
    }
}

impl<S: Simd, const CHANNELS: usize> Wide<'_, S, CHANNELS> {
    #[inline(always)]
    fn sums(&mut self, start: &Start, shift: &[i32], out: &mut [f32]) {
        let own =
            &self.own.values[start.pixel[1] as usize * self.own.stride + start.pixel[0] as usize..];
        let (simd, lanes, ball) = (self.simd, S::f64s::LEN, &self.lattice.ball);
        let (values, stride, width) = (
            &self.planes.values[..],
            self.planes.stride,
            self.lattice.width,
        );
        let (zero, lane) = (
            S::f64s::splat(simd, 0.0),
            S::f64s::from_fn(simd, |lane| lane as f64),
        );
        let mut registers = [[zero; 2]; CHANNELS];
        if CHANNELS == 0 {
            self.spill.resize(self.planes.count, [zero; 2]);
        }
        let channels = if CHANNELS == 0 {
            &mut self.spill[..]
        } else {
            &mut registers[..]
        };
        for (index, channel) in channels.iter_mut().enumerate() {
            *channel = [
                zero + (own[index * self.own_width] + f64::from(shift[3 + index])),
                zero,
            ];
        }
        let mut totals = [zero; 3];
        for strip in Strips::around(self.lattice, lanes, start, shift) {
            let across = lane * f64::from(ball.pitch) + f64::from(strip.across);
            let square = lane
                .simd_lt(strip.columns as f64)
                .select(across * across, zero + f64::INFINITY);
            let mut weight_sum = zero;
            for row in strip.rows.0..strip.rows.1 {
                let down = f64::from(
                    (row as i32 - start.sample[1] as i32) * ball.pitch - start.offset[1] - shift[2],
                );
                let samples = &values[row * stride + strip.column..];
                let mut distance = square + down * down;
                for (index, [point, _]) in channels.iter().enumerate() {
                    let difference =
                        S::f64s::from_slice(simd, &samples[index * width..][..lanes]) - *point;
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
                    *sum += weight
                        * (S::f64s::from_slice(simd, &samples[index * width..][..lanes]) - *point);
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
