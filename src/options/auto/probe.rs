//! Probes: measurements at a few thousand places, which stand in for the whole picture.

use rayon::prelude::*;

use super::{EMPTY, widen};
use crate::raster::Colors;

/// Number of pixels that are sampled to estimate an image's contrast and noise. More change the
/// estimates by less than their rounding.
pub(super) const PROBES: usize = 2048;
/// Side, in pixels, of the square patch in which noise is measured at each sampled pixel. Set by
/// hand: a larger patch averages more noise, and meets more detail.
const SIDE: usize = 5;
/// Image size, in pixels, from which on noise is measured between every second pixel and not
/// between adjacent ones, since cameras and JPEG correlate the noise of neighbours. Smaller
/// pictures were mostly scaled down, and have detail at that distance.
const PIXELS_FOR_SPARSE_SQUARES: usize = 100_000;

/// One sampled pixel of the image, with its value and the noise around it in each channel.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Probe {
    pub readings: Vec<ProbeValue>,
}

/// One channel's value at a sampled pixel, with the measures of its neighbourhood that reveal noise
/// and hot pixels.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ProbeValue {
    pub value: f64,
    /// The pixel's value, clamped between the least and the greatest of its eight neighbours. A hot
    /// pixel's real value is far from it.
    pub calm_value: f64,
    /// A measure of local noise: the mean absolute mixed difference (∂²/∂x∂y) in a small square at
    /// the pixel. Gradients and vertical or horizontal edges add nothing to it. It is `None` unless
    /// the whole square has data.
    pub roughness: Option<f64>,
}

/// Samples pixels evenly over `colors`, and measures the value and the local noise at each. `share`
/// is the fraction of the whole image that `colors` covers, and scales the number of samples.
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

/// Returns the indices of about `probes` pixels, spread evenly over those that have data. Only such
/// pixels are counted in the spacing, so that the others change nothing. The places are jittered,
/// so that they cannot fall in step with a pattern.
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
    /// Measures the value and the local noise at the pixel with the index `pixel`. The noise is
    /// measured in a small square that has this pixel at its top left, and whose samples lie `gap`
    /// pixels apart.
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

/// Returns a measure of noise in a square patch: the mean absolute mixed difference (∂²/∂x∂y) over
/// its 2×2 neighbourhoods. Consecutive pixels lie `stride` values apart in `square`.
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
