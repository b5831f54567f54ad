//! The modes along a row or a column, and the strengths of the pixel edges between two such lines.

use std::ops::Range;

use super::{BIN_WIDTH, Rule, SAME_BIN, WALL};
use crate::filter::ModeField;
use crate::raster::round;

/// Pixels compared at a time, so that their sums stay in the first-level cache.
const BATCH: usize = 128;

/// The modes' colours in lattice units, one channel after another. A pixel with no data is NaN.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Line {
    len: usize,
    colors: Vec<f64>,
}

impl Line {
    /// Becomes the given columns of row `y`.
    #[inline(always)]
    pub fn read_row(&mut self, modes: &ModeField, y: usize, columns: &Range<usize>) {
        self.len = columns.len();
        self.colors.resize(self.len * modes.channels(), 0.0);
        modes.read_colors(columns.start, y, &mut self.colors);
    }

    /// The modes of any pixels, each given as its column and row.
    pub fn of_pixels(modes: &ModeField, pixels: &[[usize; 2]]) -> Self {
        let len = pixels.len();
        let mut color = vec![0.0; modes.channels()];
        let mut colors = vec![0.0; len * color.len()];
        for (index, &[x, y]) in pixels.iter().enumerate() {
            modes.read_colors(x, y, &mut color);
            for (channel, &value) in color.iter().enumerate() {
                colors[channel * len + index] = value;
            }
        }
        Self { len, colors }
    }

    #[inline(always)]
    pub fn channel(&self, channel: usize) -> &[f64] {
        &self.colors[channel * self.len..][..self.len]
    }

    /// Fills `out` with the strength of the edge between each pixel `i` and pixel `i + skip` of
    /// `other`.
    #[inline(always)]
    pub fn strengths(&self, other: &Self, skip: usize, rule: &Rule, out: &mut [u16]) {
        let bins_per_unit = (BIN_WIDTH * rule.range).recip();
        let limit = rule.highest_step().powi(2);
        for (start, out) in (0..).step_by(BATCH).zip(out.chunks_mut(BATCH)) {
            let len = out.len();
            let mut squares = [0.0; BATCH];
            let mut bins_apart = [0.0; BATCH];
            for channel in 0..rule.channels {
                let ours = &self.channel(channel)[start..][..len];
                let theirs = &other.channel(channel)[start + skip..][..len];
                for index in 0..len.min(BATCH) {
                    let difference = ours[index] - theirs[index];
                    squares[index] += difference * difference;
                    // Rounding, not flooring, puts neutral grey in the middle of a bin.
                    let our_bin = round(ours[index] * bins_per_unit);
                    let their_bin = round(theirs[index] * bins_per_unit);
                    bins_apart[index] += (our_bin - their_bin).abs();
                }
            }
            for ((out, square), bins_apart) in out.iter_mut().zip(squares).zip(bins_apart) {
                let strength = if square <= limit {
                    seven_bits(square)
                } else {
                    WALL
                };
                // NaN, from a pixel with no data, fails both tests.
                *out = if bins_apart == 0.0 {
                    SAME_BIN
                } else {
                    strength
                };
            }
        }
    }
}

/// A squared distance as a small float of 7 significant bits, from 64 up, which keeps its order.
/// Edges can then be sorted by counting.
#[inline(always)]
fn seven_bits(square: f64) -> u16 {
    const DROPPED_BITS: u32 = f32::MANTISSA_DIGITS - 7;
    let level = |value: f32| value.to_bits() >> DROPPED_BITS;
    level(square as f32 + 1.0).wrapping_sub(level(0.5)) as u16
}
