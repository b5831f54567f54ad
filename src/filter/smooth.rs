//! Giving each pixel the colour of its mode.

use rayon::prelude::*;

use super::fast::Followers;
use super::field::{ModeField, ModeRows, RowSource};
use crate::raster::{FrameMut, SampleType, Space, Stored, each_srgb_of_lab, with_type};
use crate::simd;

/// Number of rows that one parallel task smooths. The fast mode reuses work from row to row within
/// a task, so a larger value repeats less, and gives fewer tasks. Set by hand.
const ROWS_PER_TASK: usize = 32;

impl ModeField<'_> {
    /// Writes the smoothed image to `out`, which must have the image's shape. Samples that did not
    /// move are copied, so they suffer no rounding from the colour conversion.
    pub fn smooth_into(&self, mut out: FrameMut) {
        let (colors, shape) = (self.colors(), out.shape);
        let is_plain_photo = (colors.space, shape.sample_type) == (Space::Lab, SampleType::U8)
            && colors.white == f64::from(u8::MAX)
            && matches!(colors.bands[..], [0, 1, 2] | [2, 1, 0])
            && self.lattice.is_narrow();
        let tasks = out.rows.par_chunks_mut(ROWS_PER_TASK).enumerate();
        tasks.for_each(|(task, out)| {
            let mut rows = self.rows(0..shape.width);
            let mut scratch = Vec::new();
            for (y, row) in (task * ROWS_PER_TASK..).zip(out) {
                if let (RowSource::Fast(followers), true) = (&mut rows.source, is_plain_photo) {
                    self.smooth_photo(followers, y, row);
                    continue;
                }
                scratch.resize(2 * shape.width * self.channels(), 0.0);
                let (samples, shifts) = scratch.split_at_mut(shape.width * self.channels());
                self.read_samples(&mut rows, y, samples, shifts);
                with_type!(shape.sample_type, T => {
                    self.write_row::<T>(y, samples, shifts, bytemuck::cast_slice_mut(row))
                });
            }
        });
    }

    /// Smooths row `y` of an 8-bit RGB or BGR image in the fast mode, without converting to `f64`.
    fn smooth_photo(&self, followers: &mut Followers, y: usize, row: &mut [u8]) {
        followers.follow(y);
        row.copy_from_slice(self.colors().frame.row(y));
        let bands = self.colors().frame.shape.channels;
        let is_bgr = self.colors().bands[0] != 0;
        let [[old_l, l], [old_a, a], [old_b, b]] =
            [0, 1, 2].map(|channel| followers.channel(channel));
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                let has_moved =
                    |x: usize| (old_l[x] ^ l[x]) | (old_a[x] ^ a[x]) | (old_b[x] ^ b[x]) != 0;
                let moved = Vec::from_iter((0..l.len()).map(has_moved));
                each_srgb_of_lab(
                    [l, a, b],
                    self.lattice.unit(0) as f32,
                    |x, [red, green, blue]| {
                        if moved[x] {
                            let color = if is_bgr {
                                [blue, green, red]
                            } else {
                                [red, green, blue]
                            };
                            row[x * bands..][..3].copy_from_slice(&color);
                        }
                    },
                );
            },
        );
    }

    /// Copies row `y` of the input image to `row`, and overwrites it with the smoothed `samples`
    /// wherever `shifts`, the filter's change to each sample, is not 0.
    fn write_row<T: Stored>(&self, y: usize, samples: &[f64], shifts: &[f64], row: &mut [T]) {
        let colors = self.colors();
        row.copy_from_slice(colors.frame.row(y));
        simd::widened(
            simd::level(),
            #[inline(always)]
            // Constant counts let the loop vectorise.
            || match (colors.frame.shape.channels, &colors.bands[..]) {
                (1, _) => write(row, samples, shifts, 1, &[0]),
                (3, [0, 1, 2]) => write(row, samples, shifts, 3, &[0, 1, 2]),
                (bands, counted) => write(row, samples, shifts, bands, counted),
            },
        );
    }

    /// Fills `samples` with the smoothed values of row `y` on the input's scale, channel by
    /// channel, and `shifts` with a value that is 0 exactly where a sample is unchanged. It is
    /// never inlined, so that all sample types share one copy.
    #[inline(never)]
    fn read_samples(&self, rows: &mut ModeRows, y: usize, samples: &mut [f64], shifts: &mut [f64]) {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                self.lattice.read(0, y, samples);
                shifts.fill(0.0);
                rows.add_shifts(y, shifts);
                self.to_samples(samples, shifts);
            },
        );
    }

    /// Adds `shifts`, the displacements to the modes, to the pixels' fixed-point colours in
    /// `values`, and converts those back to the input's colour space and scale, one channel after
    /// another. Afterwards `shifts` is 0 exactly where a sample is unchanged.
    #[inline(always)]
    fn to_samples(&self, values: &mut [f64], shifts: &mut [f64]) {
        let colors = self.colors();
        let len = values.len() / self.channels();
        let planes = values.chunks_exact_mut(len).zip(shifts.chunks_exact(len));
        for (channel, (values, shifts)) in planes.enumerate() {
            let unit = self.lattice.unit(channel);
            for (value, shift) in values.iter_mut().zip(shifts) {
                *value = (*value + shift) * unit;
            }
        }
        if colors.space == Space::Raw {
            return;
        }
        colors
            .space
            .planes_to_srgb(values, self.channels(), colors.white);
        // A move along any axis of Lab or Luv changes all three bands.
        let (first, others) = shifts.split_at_mut(len);
        for other in others.chunks_exact(len) {
            for (first, other) in first.iter_mut().zip(other) {
                *first = first.abs() + other.abs();
            }
        }
        for other in others.chunks_exact_mut(len) {
            other.copy_from_slice(first);
        }
    }
}

/// Writes the smoothed `samples` to `pixels`, which has `bands` interleaved bands, wherever
/// `shifts`, the filter's change to each sample, is not 0. Both hold one plane for each filtered
/// band, whose indices are `counted`.
#[inline(always)]
fn write<T: Stored>(
    pixels: &mut [T],
    samples: &[f64],
    shifts: &[f64],
    bands: usize,
    counted: &[usize],
) {
    let len = pixels.len() / bands;
    for (channel, &band) in counted.iter().enumerate() {
        let modes = samples[channel * len..]
            .iter()
            .zip(&shifts[channel * len..]);
        for (pixel, (&mode, &shift)) in pixels.chunks_exact_mut(bands).zip(modes) {
            pixel[band] =
                std::hint::select_unpredictable(shift == 0.0, pixel[band], T::nearest(mode));
        }
    }
}
