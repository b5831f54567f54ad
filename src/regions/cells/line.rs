//! The modes along a row or a column, and the strengths of the pixel edges between two such lines.

use std::hint::select_unpredictable;

use super::{Rule, SAME_BIN, WALL};
use crate::filter::{Coordinate, ModeRows};

/// Number of pixels that are compared at a time, so that their sums stay in the first-level cache.
const BATCH: usize = 128;
/// Exclusive upper bound on an edge's strength, a logarithmic code for the squared colour distance
/// between two adjacent pixels. There are 64 codes for each doubling of that distance, which is
/// under 2²⁷. Only [`WALL`], the code for an edge that is never crossed, lies above.
pub(super) const STRENGTHS: usize = 64 * 29;

/// The colours of the modes in a row or a column of pixels, one channel after another, in the
/// filter's fixed-point colour units. A pixel with no data is NaN.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Line<T = f64> {
    len: usize,
    colors: Vec<T>,
}

impl<T: Coordinate> Line<T> {
    pub fn new(len: usize, channels: usize) -> Self {
        Self {
            len,
            colors: vec![T::default(); len * channels],
        }
    }

    /// Replaces the contents by the modes of row `y`.
    #[inline(always)]
    pub fn read(&mut self, rows: &mut ModeRows, y: usize) {
        T::read_row(rows, y, &mut self.colors);
    }

    /// Copies the modes of `columns` to `other`, starting at its pixel `index`.
    pub fn copy_to(&self, columns: std::ops::Range<usize>, other: &mut Line, index: usize) {
        let planes = other.colors.chunks_exact_mut(other.len);
        for (theirs, ours) in planes.zip(self.colors.chunks_exact(self.len)) {
            for (theirs, &ours) in theirs[index..].iter_mut().zip(&ours[columns.clone()]) {
                *theirs = ours.into();
            }
        }
    }

    #[inline(always)]
    pub fn channel(&self, channel: usize) -> &[T] {
        &self.colors[channel * self.len..][..self.len]
    }

    /// Fills `out` with the strength of the edge between each pixel `i` and pixel `i + skip` of
    /// `other`. A strength is a code that grows with the colour distance. It is `SAME_BIN` if both
    /// pixels fall in one colour bin, and `WALL` if they are too far apart to join or either has no
    /// data.
    #[inline(always)]
    pub fn strengths(&self, other: &Self, skip: usize, rule: &Rule, out: &mut [u16]) {
        let bins_per_unit = T::of(rule.bins_per_unit());
        let limit = T::of(rule.highest_step().powi(2));
        let zero = T::default();
        for (start, out) in (0..).step_by(BATCH).zip(out.chunks_mut(BATCH)) {
            let len = out.len().min(BATCH);
            let mut squares = [zero; BATCH];
            let mut bins_apart = [T::Whole::default(); BATCH];
            for channel in 0..rule.channels {
                let ours = &self.channel(channel)[start..][..len];
                let theirs = &other.channel(channel)[start + skip..][..len];
                for index in 0..len {
                    let difference = ours[index] - theirs[index];
                    squares[index] += difference * difference;
                    // Rounding, not flooring, puts neutral grey in the middle of a bin.
                    bins_apart[index] |= (ours[index] * bins_per_unit).wrapped()
                        ^ (theirs[index] * bins_per_unit).wrapped();
                }
            }
            for index in 0..len {
                // A pixel with no data makes it NaN, which fails both tests.
                let square = squares[index];
                let strength =
                    select_unpredictable(square <= limit, seven_bits(square.single()), WALL);
                let is_same_bin = (bins_apart[index] == T::Whole::default()) & (square >= zero);
                out[index] = select_unpredictable(is_same_bin, SAME_BIN, strength);
            }
        }
    }
}

/// Converts a squared distance to a small float of 7 significant bits, from 64 up, which preserves
/// its order. Edges can then be sorted by counting.
#[inline(always)]
fn seven_bits(square: f32) -> u16 {
    const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 7;
    let level = |value: f32| value.to_bits() >> DROPPED_BITS;
    level(square + 1.0).wrapping_sub(level(0.5)) as u16
}
