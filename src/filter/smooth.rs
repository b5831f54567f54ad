//! Giving each pixel the colour of its mode.

use rayon::prelude::*;

use super::field::ModeField;
use crate::raster::{FrameMut, Space, Stored, with_type};
use crate::simd;

/// Values smoothed at a time, so that they stay in the first-level cache.
const BATCH_VALUES: usize = 1024;

impl ModeField<'_> {
    /// `out` has the shape of the image. Only what moved is changed, so the rest comes back
    /// exactly.
    pub fn smooth_into(&self, out: FrameMut) {
        let rows = out.rows.into_par_iter().enumerate();
        rows.for_each(|(y, row)| {
            with_type!(out.shape.sample_type, T => self.smooth_row::<T>(y, bytemuck::cast_slice_mut(row)))
        });
    }

    fn smooth_row<T: Stored>(&self, y: usize, row: &mut [T]) {
        let colors = self.colors();
        row.copy_from_slice(colors.frame.row(y));
        let bands = colors.frame.shape.channels;
        let channels = self.channels();
        let batch_pixels = BATCH_VALUES / channels;
        let mut own = [0.0; BATCH_VALUES];
        let mut shifts = [0.0; BATCH_VALUES];
        for (batch, pixels) in row.chunks_mut(batch_pixels * bands).enumerate() {
            let own = &mut own[..pixels.len() / bands * channels];
            let shifts = &mut shifts[..own.len()];
            self.read_samples(batch * batch_pixels, y, own, shifts);
            simd::widened(
                simd::level(),
                #[inline(always)]
                // Constant counts let the loop vectorise.
                || match (bands, &colors.bands[..]) {
                    (1, _) => write(pixels, own, shifts, 1, &[0]),
                    (3, [0, 1, 2]) => write(pixels, own, shifts, 3, &[0, 1, 2]),
                    (_, counted) => write(pixels, own, shifts, bands, counted),
                },
            );
        }
    }

    /// Reads what [`to_samples`](Self::to_samples) gives for row `y` from column `x` on. One copy
    /// of this serves every sample type.
    #[inline(never)]
    fn read_samples(&self, x: usize, y: usize, samples: &mut [f64], shifts: &mut [f64]) {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                self.lattice.read(x, y, samples);
                shifts.fill(0.0);
                self.add_shifts(x, y, shifts);
                self.to_samples(samples, shifts);
            },
        );
    }

    /// Turns the pixels' `own` colours into the samples of their modes, one channel after another.
    /// Afterwards `shifts` is 0 just where a sample stays as it is.
    #[inline(always)]
    fn to_samples(&self, own: &mut [f64], shifts: &mut [f64]) {
        let colors = self.colors();
        let len = own.len() / self.channels();
        let planes = own.chunks_exact_mut(len).zip(shifts.chunks_exact(len));
        for (channel, (own, shifts)) in planes.enumerate() {
            let unit = self.lattice.unit(channel);
            for (own, shift) in own.iter_mut().zip(shifts) {
                *own = (*own + shift) * unit;
            }
        }
        if colors.space == Space::Raw {
            return;
        }
        colors
            .space
            .planes_to_srgb(own, self.channels(), colors.white);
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

/// `samples` and `shifts` hold one of the `counted` bands after another.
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
