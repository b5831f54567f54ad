//! The data term of the energy: the colours of the pixels, prepared one tile at a time.

use std::ops::Range;

use super::{TILE_SIDE, VECTOR};
use crate::raster::{Colors, Map, Precision, Rect, SampleType, Space};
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
    /// Writes `columns` of row `y` to three planes in `out`, which start `stride` values apart. A
    /// pixel with no data is NaN in the first.
    ///
    /// The samples are rounded to 16 bits, so that a photo reads the same in any sample type. This
    /// is never inlined, so that all its callers share one copy for each instruction set.
    #[inline(never)]
    pub fn read(&self, columns: &Range<usize>, y: usize, out: &mut [f32], stride: usize) {
        let (colors, len) = (self.colors, columns.len());
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                let steps = f32::from(u16::MAX);
                if let Some(bytes) = rgb_bytes(colors, y) {
                    let pixels = &bytes[3 * columns.start..].as_chunks::<3>().0[..len];
                    let [first, second, third] = planes_mut(out, stride, len);
                    let scales = self.scales.map(|scale| scale / steps);
                    for x in 0..len {
                        first[x] = STEPS_PER_LEVEL * f32::from(pixels[x][0]) * scales[0];
                        second[x] = STEPS_PER_LEVEL * f32::from(pixels[x][1]) * scales[1];
                        third[x] = STEPS_PER_LEVEL * f32::from(pixels[x][2]) * scales[2];
                    }
                } else if colors.space == Space::Raw {
                    let mut samples = vec![0.0; len * colors.channels()];
                    colors.read(columns.start, y, &mut samples);
                    let to_steps = f64::from(steps) / colors.white;
                    let planes = planes_mut(out, stride, len).into_iter().zip(self.scales);
                    for ((plane, scale), samples) in planes.zip(samples.chunks_exact(len).cycle()) {
                        for (out, sample) in plane.iter_mut().zip(samples) {
                            *out = ((sample * to_steps) as f32).round_ties_even() * (scale / steps);
                        }
                    }
                } else {
                    let start = [columns.start, y];
                    colors.read_photo(start, (1, len), (out, stride), Precision::Rough, |value| {
                        value
                    });
                    for (plane, scale) in planes_mut(out, stride, len).into_iter().zip(self.scales)
                    {
                        for value in plane {
                            *value *= scale;
                        }
                    }
                }
            },
        );
        if let Some(valid) = &colors.valid {
            let flags = &valid[y * colors.width()..][columns.clone()];
            for (out, &is_valid) in out.iter_mut().zip(flags) {
                *out = if is_valid { *out } else { f32::NAN };
            }
        }
    }
}

/// Returns the first `len` values of each of three planes that start `stride` apart in `values`.
#[inline(always)]
pub(super) fn planes(values: &[f32], stride: usize, len: usize) -> [&[f32]; 3] {
    [
        &values[..len],
        &values[stride..][..len],
        &values[2 * stride..][..len],
    ]
}

/// Returns the first `len` values of each of three planes that start `stride` apart in `values`,
/// for writing.
#[inline(always)]
fn planes_mut(values: &mut [f32], stride: usize, len: usize) -> [&mut [f32]; 3] {
    let (first, rest) = values.split_at_mut(stride);
    let (second, third) = rest.split_at_mut(stride);
    [&mut first[..len], &mut second[..len], &mut third[..len]]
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
    /// The tile's rows, each as three planes of `side` values.
    values: Vec<f32>,
    side: usize,
}

impl TileColors {
    /// Reads the colours in the rectangle `pixels`, and smooths faint texture away. The tile's full
    /// side is `zoom` times [`TILE_SIDE`]. If `zoom` is 1, `importance` may give a weight for each
    /// pixel of the tile and a margin of one, and texture is smoothed less where that is high.
    pub fn new(reader: &PlaneReader, pixels: &Rect, zoom: usize, importance: Option<&Map>) -> Self {
        let side = zoom * TILE_SIDE;
        let mut tile = Self {
            values: vec![0.0; 3 * side * side],
            side,
        };
        // Finer pixels take a wider binomial blur.
        simd::widened(
            simd::level(),
            #[inline(always)]
            || match zoom {
                ..=3 => tile.fill(reader, pixels, importance, [1.0, 2.0, 1.0]),
                _ => tile.fill(reader, pixels, importance, [1.0, 4.0, 6.0, 4.0, 1.0]),
            },
        );
        tile
    }

    /// Reads the rectangle `pixels` into this tile, with its texture removed by a separable blur
    /// of these `taps`. Only the few rows under the blur are held, so that they stay in the cache.
    #[inline(always)]
    fn fill<const TAPS: usize>(
        &mut self,
        reader: &PlaneReader,
        pixels: &Rect,
        importance: Option<&Map>,
        taps: [f32; TAPS],
    ) {
        let total: f32 = taps.iter().sum();
        let (taps, margin, side) = (taps.map(|tap| tap / total), TAPS / 2, self.side);
        let stride = side + VECTOR;
        let size = [reader.colors.width(), reader.colors.height()];
        let columns = pixels.widened(margin, size).columns;
        let start = columns.start + margin - pixels.columns.start;
        let end = start + columns.len();

        // A row has three planes, and room for the last taps.
        let row_len = 3 * stride + VECTOR;
        let mut sharp = vec![0.0; TAPS * row_len];
        let mut blurred_across = vec![0.0; TAPS * row_len];
        let (mut blurred, ones) = (vec![0.0; 3 * stride], vec![1.0; side]);
        let slot = |row: usize| row % TAPS * row_len;
        for row in 0..pixels.rows.len() + 2 * margin {
            let y = (pixels.rows.start + row).saturating_sub(margin);
            let line = &mut sharp[slot(row)..][..row_len];
            reader.read(&columns, y.min(size[1] - 1), &mut line[start..], stride);
            if columns.len() < side + 2 * margin {
                for plane in line.chunks_exact_mut(stride) {
                    let (first, last) = (plane[start], plane[end - 1]);
                    plane[..start].fill(first);
                    plane[end..].fill(last);
                }
            }
            let out = &mut blurred_across[slot(row)..][..3 * stride];
            weighted_sum(taps, |tap| &line[tap..], out);

            let Some(top) = row.checked_sub(2 * margin) else {
                continue;
            };
            let rows = |tap: usize| &blurred_across[slot(top + tap)..];
            weighted_sum(taps, rows, &mut blurred);
            remove_texture(
                planes(&sharp[slot(top + margin) + margin..], stride, side),
                planes(&blurred, stride, side),
                importance.map_or(&ones, |map| &map.row(top + 1)[1..]),
                planes_mut(&mut self.values[3 * side * top..], side, side),
            );
        }
    }

    /// Returns `columns` of row `y` in each plane. Both count from the tile's corner.
    #[inline(always)]
    pub fn row(&self, y: usize, columns: &Range<usize>) -> [&[f32]; 3] {
        let start = 3 * self.side * y + columns.start;
        planes(&self.values[start..], self.side, columns.len())
    }
}

/// Writes to `out` a row of `sharp` pixels, each moved towards its `blurred` colour unless it
/// stands out from that. The greater its `importance`, the less it must stand out.
///
/// Texture would fray a border, and a plain blur would erase thin lines and eyes.
#[inline(always)]
fn remove_texture(
    sharp: [&[f32]; 3],
    blurred: [&[f32]; 3],
    importance: &[f32],
    out: [&mut [f32]; 3],
) {
    let [first, second, third] = out;
    let importance = &importance[..first.len()];
    let half_texture = TEXTURE_CONTRAST * TEXTURE_CONTRAST;
    // Beside a pixel with no data the blur is NaN, and the pixel keeps its colour.
    let or_zero = |change: f32| if change.is_nan() { 0.0 } else { change };
    for x in 0..first.len() {
        let color = [sharp[0][x], sharp[1][x], sharp[2][x]];
        let step = [
            blurred[0][x] - color[0],
            blurred[1][x] - color[1],
            blurred[2][x] - color[2],
        ];
        let squared = step[0] * step[0] + step[1] * step[1] + step[2] * step[2];
        let share = half_texture / (half_texture + importance[x] * squared);
        first[x] = color[0] + or_zero(share * step[0]);
        second[x] = color[1] + or_zero(share * step[1]);
        third[x] = color[2] + or_zero(share * step[2]);
    }
}

/// Fills `out` with the sum of `row(tap)` times the weight `taps[tap]`, over all taps.
#[inline(always)]
fn weighted_sum<'a, const TAPS: usize>(
    taps: [f32; TAPS],
    row: impl Fn(usize) -> &'a [f32],
    out: &mut [f32],
) {
    let len = out.len();
    let mut rows = [&[][..]; TAPS];
    for (tap, slot) in rows.iter_mut().enumerate() {
        *slot = &row(tap)[..len];
    }
    for x in 0..len {
        let mut sum = taps[0] * rows[0][x];
        for tap in 1..TAPS {
            sum += taps[tap] * rows[tap][x];
        }
        out[x] = sum;
    }
}
