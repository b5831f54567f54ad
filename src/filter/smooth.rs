//! Giving each pixel the colour of its mode.

use std::ops::Range;

use rayon::prelude::*;

use super::fast::Followers;
use super::field::{ModeField, ModeRows, RowSource};
use crate::raster::{FrameMut, Rect, SampleType, Space, Stored, each_srgb_of_lab, with_type};
use crate::simd;

/// Number of rows that one parallel task smooths. The fast mode reuses work from row to row within
/// a task, so a larger value repeats less, and gives fewer tasks. Set by hand.
const ROWS_PER_TASK: usize = 32;

impl ModeField<'_> {
    /// Writes the smoothed image to `out`, which must have the image's shape. Samples that did not
    /// move are copied, so they suffer no rounding from the colour conversion.
    pub fn smooth_into(&self, mut out: FrameMut) {
        let width = out.shape.width;
        let tasks = out.rows.par_chunks_mut(ROWS_PER_TASK).enumerate();
        tasks.for_each(|(task, out)| {
            let top = task * ROWS_PER_TASK;
            let area = Rect {
                columns: 0..width,
                rows: top..top + out.len(),
            };
            self.smooth_area(&area, out);
        });
    }

    /// Writes one `area` of the smoothed image to `out`, which has the bytes of each of its rows.
    pub fn smooth_area(&self, area: &Rect, out: &mut [&mut [u8]]) {
        let (colors, shape) = (self.colors(), self.colors().frame.shape);
        let is_plain_photo = (colors.space, shape.sample_type) == (Space::Lab, SampleType::U8)
            && colors.white == f64::from(u8::MAX)
            && matches!(colors.bands[..], [0, 1, 2] | [2, 1, 0])
            && self.lattice.is_narrow();
        let (columns, len) = (&area.columns, area.columns.len() * self.channels());
        let (mut rows, mut scratch) = (self.rows(columns.clone()), Vec::new());
        for (y, row) in area.rows.clone().zip(out) {
            with_type!(shape.sample_type, T => self.copy_row::<T>(columns, y, bytemuck::cast_slice_mut(row)));
            if let (RowSource::Fast(followers), true) = (&mut rows.source, is_plain_photo) {
                self.smooth_photo(followers, y, row);
                continue;
            }
            scratch.resize(2 * len, 0.0);
            let (samples, shifts) = scratch.split_at_mut(len);
            self.read_samples(&mut rows, [columns.start, y], samples, shifts);
            with_type!(shape.sample_type, T => {
                self.write_row::<T>(samples, shifts, bytemuck::cast_slice_mut(row))
            });
        }
    }

    /// Copies `columns` of the input image's row `y` to `row`.
    fn copy_row<T: Stored>(&self, columns: &Range<usize>, y: usize, row: &mut [T]) {
        let frame = &self.colors().frame;
        row.copy_from_slice(&frame.row(y)[columns.start * frame.shape.channels..][..row.len()]);
    }

    /// Smooths `row`, a copy of row `y` of an 8-bit RGB or BGR image, in the fast mode and without
    /// converting to `f64`.
    fn smooth_photo(&self, followers: &mut Followers, y: usize, row: &mut [u8]) {
        followers.follow(y);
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

    /// Overwrites `row`, a copy of the input, with the smoothed `samples` wherever `shifts`, the
    /// filter's change to each sample, is not 0.
    fn write_row<T: Stored>(&self, samples: &[f64], shifts: &[f64], row: &mut [T]) {
        let colors = self.colors();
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

    /// Fills `samples` with the smoothed values of row `y` from column `x` on, on the input's scale and
    /// channel by channel, and `shifts` with a value that is 0 exactly where a sample is unchanged. It
    /// is never inlined, so that all sample types share one copy.
    #[inline(never)]
    fn read_samples(
        &self,
        rows: &mut ModeRows,
        [x, y]: [usize; 2],
        samples: &mut [f64],
        shifts: &mut [f64],
    ) {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                self.lattice.read(x, y, samples);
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

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use crate::raster::{Raster, Rect};
    use crate::{Options, Space};

    #[test]
    fn an_area_is_smoothed_as_it_is_in_the_whole_image() {
        let (rng, size) = (&mut StdRng::seed_from_u64(1), [75, 20]);
        let samples = Vec::from_iter((0..3 * 75 * 20).map(|_| rng.random_range(90..130u8)));
        let image = Raster::new(size[0], size[1], 3, samples).unwrap();
        for (is_fast, space) in [(true, Space::Lab), (true, Space::Raw), (false, Space::Lab)] {
            let options = Options::new().fast(is_fast).space(space);
            let modes = crate::filter(&image, &options).unwrap();
            let area = Rect {
                columns: rng.random_range(1..35)..rng.random_range(40..=75),
                rows: 3..17,
            };
            let mut part = vec![0; 3 * area.pixels()];
            let mut rows = Vec::from_iter(part.chunks_mut(3 * area.columns.len()));
            modes.field().smooth_area(&area, &mut rows);
            let whole = modes.smoothed();
            assert_eq!(part, area.cut::<u8>(whole.samples().unwrap(), size));
            assert_ne!(part, area.cut::<u8>(image.samples().unwrap(), size));
        }
    }
}
