//! Resampling the part of an image that is visible in the browser to the screen's pixels.

use anyhow::{Result, ensure};
use image::RgbaImage;
use rayon::prelude::*;
use serde::Deserialize;

/// The largest number of screen pixels in one view. A 5K screen has fewer.
const MAX_PIXELS: usize = 1 << 24;
/// The largest number of image pixels, along each axis, that are averaged into one screen pixel.
/// More would alias less when zoomed out, and take longer.
const MAX_TAPS: usize = 3;

pub type Pixel = [u8; 4];

/// The part of an image that is visible, and its size on the screen.
#[derive(Clone, Copy, Deserialize)]
pub struct Window {
    /// The position of the top left corner, in the image's pixels.
    corner: [f64; 2],
    /// The width of one screen pixel, measured in image pixels. It is above 1 when zoomed out.
    scale: f64,
    /// Width and height, in the screen's pixels.
    size: [usize; 2],
}

impl Window {
    /// Checks that the window is neither empty nor larger than any real screen.
    pub fn check(&self) -> Result<()> {
        let [width, height] = self.size;
        ensure!(
            (1..=MAX_PIXELS).contains(&width.saturating_mul(height)),
            "a view must have 1 to {MAX_PIXELS} pixels; make the window smaller"
        );
        Ok(())
    }

    /// Returns the window that shows the same area of an image thinned to every `step`-th pixel.
    pub fn thinned(self, step: usize) -> Self {
        Self {
            corner: self.corner.map(|pixels| pixels / step as f64),
            scale: self.scale / step as f64,
            ..self
        }
    }

    /// Returns the image columns (`axis` 0) or rows (`axis` 1) to sample when resampling to the
    /// screen: `taps` evenly spaced ones for each column or row of the screen. `len` is the image's
    /// width or height in pixels.
    fn tap_positions(&self, axis: usize, taps: usize, len: usize) -> Vec<usize> {
        let position =
            |tap: usize| self.corner[axis] + (tap as f64 + 0.5) / taps as f64 * self.scale;
        (0..self.size[axis] * taps)
            .map(|tap| (position(tap) as usize).min(len - 1))
            .collect()
    }

    /// Resamples the visible part of an image of this `size` to the screen's pixels, and averages
    /// several image pixels into each when zoomed out. `color` gives the colour of the image pixel
    /// with a row-major index.
    pub fn sample(&self, size: [usize; 2], color: impl Fn(usize) -> Pixel + Sync) -> Vec<Pixel> {
        let taps = (self.scale.round() as usize).clamp(1, MAX_TAPS);
        let [columns, rows] = [0, 1].map(|axis| self.tap_positions(axis, taps, size[axis]));
        let mut screen = vec![[0; 4]; self.size[0] * self.size[1]];
        let lines = screen
            .par_chunks_mut(self.size[0])
            .zip(rows.par_chunks(taps));
        lines.for_each(|(line, rows)| {
            // The four channels are summed at once, as 16-bit fields of one word.
            let mut sums = vec![0u64; line.len()];
            for y in rows {
                for (sum, columns) in sums.iter_mut().zip(columns.chunks_exact(taps)) {
                    for x in columns {
                        *sum += bytemuck::cast::<_, u64>(color(y * size[0] + x).map(u16::from));
                    }
                }
            }
            let share = 1.0 / (taps * taps) as f32;
            for (pixel, sum) in line.iter_mut().zip(sums) {
                *pixel = bytemuck::cast::<_, [u16; 4]>(sum)
                    .map(|sum| (f32::from(sum) * share + 0.5) as u8);
            }
        });
        screen
    }

    pub fn of_picture(&self, picture: &RgbaImage) -> Vec<Pixel> {
        let (pixels, _) = picture.as_chunks();
        self.sample(
            [picture.width() as usize, picture.height() as usize],
            |index| pixels[index],
        )
    }
}
