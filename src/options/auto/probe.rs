//! Probes: measurements at a few thousand places, which stand in for the whole picture.

use rayon::prelude::*;

use super::{EMPTY, widen};
use crate::raster::Colors;

/// Number of places that are probed. More change the estimates by less than their rounding.
pub(super) const PROBES: usize = 2048;
/// Side of the square on which roughness is measured, in pixels. Set by hand: a larger square
/// averages more noise, and meets more detail.
const SIDE: usize = 5;
/// Number of pixels from which on the square takes every second pixel, since cameras and JPEG
/// correlate the noise of neighbours. Smaller pictures were mostly scaled down, and have detail at
/// that distance.
const PIXELS_FOR_SPARSE_SQUARES: usize = 100_000;

/// The measurements at one place, for each channel.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Probe {
    pub readings: Vec<ProbeValue>,
}

/// The measurements of one channel at one place.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ProbeValue {
    pub value: f64,
    /// The value, clamped to the span of the eight neighbouring pixels. A hot pixel is far from it.
    pub calm_value: f64,
    /// The mean absolute mixed difference nearby, to which gradients and vertical or horizontal
    /// edges add nothing. It is `None` unless the whole square has data.
    pub roughness: Option<f64>,
}

/// Returns probes that are spread evenly over `colors`, which is the fraction `share` of the whole
/// image.
pub(super) fn spread_over(colors: &Colors, share: f64) -> Vec<Probe> {
    let valid_pixels = colors.valid_count();
    let gap = if (valid_pixels as f64) < share * PIXELS_FOR_SPARSE_SQUARES as f64 {
        1
    } else {
        2
    };
    let places = places(
        colors,
        valid_pixels,
        (share * PROBES as f64).ceil() as usize,
    );
    places
        .into_par_iter()
        .map(|pixel| Probe::at(colors, pixel, gap))
        .collect()
}

/// Returns the indices of about `probes` pixels, spread evenly over the valid ones. They go by
/// rank, so that pixels with no data change nothing, and are jittered, so that they cannot fall in
/// step with a pattern.
pub(super) fn places(colors: &Colors, valid_pixels: usize, probes: usize) -> Vec<usize> {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    let gap = valid_pixels.div_ceil(probes.max(1)).max(1);
    let jitter = |index: usize| ((index as u64).wrapping_mul(GOLDEN_RATIO) >> 32) as usize % gap;
    let ranks = (0..valid_pixels / gap).map(|index| index * gap + jitter(index));
    let Some(valid) = &colors.valid else {
        return ranks.collect();
    };
    let mut pixels = (0..valid.len()).filter(|&pixel| valid[pixel]);
    let mut passed = 0;
    ranks
        .filter_map(|rank| pixels.nth(rank - std::mem::replace(&mut passed, rank + 1)))
        .collect()
}

impl Probe {
    /// Probes the pixel with the index `pixel`. It is the top left corner of the square for
    /// roughness, whose pixels lie `gap` apart.
    fn at(colors: &Colors, pixel: usize, gap: usize) -> Self {
        let width = colors.width();
        let at_offset = |dx: isize, dy: isize| {
            let x = (pixel % width)
                .checked_add_signed(dx)
                .filter(|&x| x < width)?;
            let y = (pixel / width)
                .checked_add_signed(dy)
                .filter(|&y| y < colors.height())?;
            Some(y * width + x).filter(|&pixel| colors.is_valid(pixel))
        };
        let around = (0..9)
            .filter(|&index| index != 4)
            .filter_map(|at| at_offset(at % 3 - 1, at / 3 - 1));
        let in_square =
            |index: usize| at_offset((index % SIDE * gap) as isize, (index / SIDE * gap) as isize);
        let square: Option<Vec<usize>> = (0..SIDE * SIDE).map(in_square).collect();

        let color = read(colors, &[pixel]);
        let around = read(colors, &around.collect::<Vec<_>>());
        let square = square.map(|pixels| read(colors, &pixels));
        let channels = colors.channels();
        let reading = |channel: usize| {
            let value = color[channel];
            let [low, high] = around
                .iter()
                .copied()
                .skip(channel)
                .step_by(channels)
                .fold(EMPTY, widen);
            ProbeValue {
                value,
                calm_value: if low <= high {
                    value.clamp(low, high)
                } else {
                    value
                },
                roughness: square
                    .as_ref()
                    .map(|square| roughness(&square[channel..], channels)),
            }
        };
        Self {
            readings: (0..channels).map(reading).collect(),
        }
    }
}

/// Returns the colours of `pixels`, with their channels interleaved.
pub(super) fn read(colors: &Colors, pixels: &[usize]) -> Vec<f64> {
    let mut values = vec![0.0; pixels.len() * colors.channels()];
    for (color, &pixel) in values.chunks_exact_mut(colors.channels()).zip(pixels) {
        colors.read(pixel % colors.width(), pixel / colors.width(), color);
    }
    values
}

/// Returns the mean absolute mixed difference in a square whose values lie `stride` apart.
fn roughness(square: &[f64], stride: usize) -> f64 {
    let at = |x: usize, y: usize| square[(y * SIDE + x) * stride];
    let mut total = 0.0;
    for y in 1..SIDE {
        for x in 1..SIDE {
            total += ((at(x, y) - at(x - 1, y)) - (at(x, y - 1) - at(x - 1, y - 1))).abs();
        }
    }
    total / (SIDE - 1).pow(2) as f64
}
