//! The data term of the energy: the colours of the pixels, prepared one tile at a time.

use std::ops::Range;

use super::TILE_SIDE;
use crate::raster::{Colors, Map, Rect, SampleType, Space};
use crate::simd;

/// Contrast that separates texture from detail: a pixel that differs from its blurred surround by
/// this many times the filter's range is moved halfway towards it. A larger value gives smoother
/// borders, and loses faint lines. Chosen on camera photos.
const TEXTURE_CONTRAST: f32 = 3.0;

/// The factor that converts an 8-bit sample to a 16-bit one: 65535 / 255.
const STEPS_PER_LEVEL: f32 = 257.0;

/// An image's colours as three planes of floats. A grey image has its one channel in all three.
pub(super) struct PlaneReader<'a> {
    pub colors: &'a Colors<'a>,
    /// The factor by which each plane is multiplied. It applies to ΔE, or for raw samples to
    /// fractions of white.
    pub scales: [f32; 3],
}

impl PlaneReader<'_> {
    /// Writes `columns` of row `y` to the start of each of `planes`. A pixel with no data is NaN in
    /// the first.
    ///
    /// The values are rounded to about 16 bits, so that a photo reads the same in any sample type.
    #[inline(always)]
    pub fn read(
        &self,
        columns: &Range<usize>,
        y: usize,
        planes: [&mut [f32]; 3],
        scratch: &mut Vec<f64>,
    ) {
        let (colors, len) = (self.colors, columns.len());
        let (unit, steps) = match colors.space {
            Space::Raw => (colors.white, f32::from(u16::MAX)),
            _ => (1.0, 256.0),
        };
        let from_steps = self.scales.map(|scale| scale / steps);
        let [first, second, third] = planes.map(|plane| &mut plane[..len]);
        if let Some(bytes) = rgb_bytes(colors, y) {
            for (x, pixel) in bytes[3 * columns.start..].as_chunks::<3>().0[..len]
                .iter()
                .enumerate()
            {
                first[x] = STEPS_PER_LEVEL * f32::from(pixel[0]) * from_steps[0];
                second[x] = STEPS_PER_LEVEL * f32::from(pixel[1]) * from_steps[1];
                third[x] = STEPS_PER_LEVEL * f32::from(pixel[2]) * from_steps[2];
            }
        } else {
            scratch.resize(len * colors.channels(), 0.0);
            colors.read(columns.start, y, scratch);
            let to_steps = f64::from(steps) / unit;
            for ((plane, values), from_steps) in [&mut *first, second, third]
                .into_iter()
                .zip(scratch.chunks_exact(len).cycle())
                .zip(from_steps)
            {
                for (out, value) in plane.iter_mut().zip(values) {
                    *out = ((value * to_steps) as f32).round_ties_even() * from_steps;
                }
            }
        }
        if let Some(valid) = &colors.valid {
            for (out, &is_valid) in first
                .iter_mut()
                .zip(&valid[y * colors.width()..][columns.clone()])
            {
                *out = if is_valid { *out } else { f32::NAN };
            }
        }
    }
}

/// Returns the samples of row `y`, if `colors` reads them as they are and they are plain 8-bit RGB.
fn rgb_bytes<'a>(colors: &'a Colors, y: usize) -> Option<&'a [u8]> {
    let layout = (
        colors.space,
        colors.sample_type(),
        colors.frame.shape.channels,
    );
    let is_plain = layout == (Space::Raw, SampleType::U8, 3)
        && colors.white == 255.0
        && colors.bands == [0, 1, 2];
    is_plain.then(|| colors.frame.row(y))
}

/// The colours of one tile in multiples of the filter's range, with faint texture smoothed away. A
/// tile at the image's edge is padded to its full size.
pub(super) struct TileColors {
    planes: [Vec<f32>; 3],
    /// Width of the margin that is stored around the tile so that it can be blurred, in pixels.
    margin: usize,
    stride: usize,
}

impl TileColors {
    /// Reads the colours in the rectangle `pixels`, and smooths faint texture away. The tile's full
    /// side is `zoom` times [`TILE_SIDE`]. If `zoom` is 1, `importance` may give a weight for each
    /// pixel of the tile and a margin of one, and texture is smoothed less where that is high.
    pub fn new(reader: &PlaneReader, pixels: &Rect, zoom: usize, importance: Option<&Map>) -> Self {
        // Each round of the blur reaches one pixel further. Finer pixels take more rounds.
        let margin = (zoom - 1).clamp(1, 3);
        let stride = zoom * TILE_SIDE + 2 * margin;
        let mut planes = [0; 3].map(|_| vec![0.0; stride * stride]);
        let size = [reader.colors.width(), reader.colors.height()];
        let columns = pixels.widened(margin, size).columns;
        let start = columns.start + margin - pixels.columns.start;
        let end = start + columns.len();
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                let mut scratch = Vec::new();
                for row in 0..stride {
                    let y = (pixels.rows.start + row)
                        .saturating_sub(margin)
                        .min(size[1] - 1);
                    let mut rows = planes
                        .each_mut()
                        .map(|plane| &mut plane[row * stride..][..stride]);
                    reader.read(
                        &columns,
                        y,
                        rows.each_mut().map(|row| &mut row[start..]),
                        &mut scratch,
                    );
                    for row in rows {
                        let (first, last) = (row[start], row[end - 1]);
                        row[..start].fill(first);
                        row[end..].fill(last);
                    }
                }
                remove_texture(&mut planes, stride, margin, importance);
            },
        );
        Self {
            planes,
            margin,
            stride,
        }
    }

    /// Returns `columns` of row `y` in each plane. Both count from the tile's corner.
    #[inline(always)]
    pub fn row(&self, y: usize, columns: &Range<usize>) -> [&[f32]; 3] {
        let start = (y + self.margin) * self.stride + self.margin + columns.start;
        let [first, second, third] = &self.planes;
        [
            &first[start..][..columns.len()],
            &second[start..][..columns.len()],
            &third[start..][..columns.len()],
        ]
    }
}

/// Moves each pixel towards its blurred colour, unless it stands out from that.
///
/// Texture would fray a border, and a plain blur would erase thin lines and eyes.
#[inline(always)]
fn remove_texture(
    planes: &mut [Vec<f32>; 3],
    stride: usize,
    rounds: usize,
    importance: Option<&Map>,
) {
    let len = planes[0].len();
    let (mut blurred, mut weights) = ([0; 3].map(|_| vec![0.0; len]), vec![0.0; len]);
    for (blurred, plane) in blurred.iter_mut().zip(&*planes) {
        for round in 0..rounds {
            binomial(if round == 0 { plane } else { blurred }, 1, &mut weights);
            binomial(&weights, stride, blurred);
        }
    }
    weights.fill(1.0);
    let weights = &importance.map_or(&weights, |importance| &importance.values)[..len];
    let half_texture = TEXTURE_CONTRAST * TEXTURE_CONTRAST;
    let [first, second, third] = planes.each_mut().map(|plane| &mut plane[..len]);
    let blurred = blurred.each_ref().map(|plane| &plane[..len]);
    // Beside a pixel with no data the blur is NaN, and the pixel keeps its colour.
    let or_zero = |change: f32| if change.is_nan() { 0.0 } else { change };
    for at in 0..len {
        let step = [
            blurred[0][at] - first[at],
            blurred[1][at] - second[at],
            blurred[2][at] - third[at],
        ];
        let squared = step[0] * step[0] + step[1] * step[1] + step[2] * step[2];
        let share = half_texture / (half_texture + weights[at] * squared);
        first[at] += or_zero(share * step[0]);
        second[at] += or_zero(share * step[1]);
        third[at] += or_zero(share * step[2]);
    }
}

/// Filters `values` by the weights 1, 2, 1 on neighbours that lie `stride` apart. The first and last
/// `stride` values of `out` stay as they are.
#[inline(always)]
fn binomial(values: &[f32], stride: usize, out: &mut [f32]) {
    let taps = values
        .iter()
        .zip(&values[stride..])
        .zip(&values[2 * stride..]);
    for (out, ((before, centre), after)) in out[stride..].iter_mut().zip(taps) {
        *out = 0.25 * (before + after) + 0.5 * centre;
    }
}
