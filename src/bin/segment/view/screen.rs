//! Sampling a picture for the part of it that is on the screen.

use anyhow::{Result, ensure};
use image::RgbaImage;
use modeseek::Labels;
use rayon::prelude::*;
use serde::Deserialize;

/// A 5K screen has fewer.
const MOST_PIXELS: usize = 1 << 24;
/// A screen pixel is the mean of at most this many of the picture's, along each axis.
const MOST_TAPS: usize = 3;
const OUTLINE: Pixel = [255, 230, 0, 255];

pub type Pixel = [u8; 4];

#[derive(Clone, Copy, Deserialize)]
pub struct Window {
    /// In the picture's pixels.
    corner: [f64; 2],
    /// The picture's pixels in one of the screen's.
    scale: f64,
    /// In the screen's pixels.
    size: [usize; 2],
}

impl Window {
    pub fn check(&self) -> Result<()> {
        let [width, height] = self.size;
        ensure!(
            (1..=MOST_PIXELS).contains(&width.saturating_mul(height)),
            "a view must have 1 to {MOST_PIXELS} pixels; make the window smaller"
        );
        Ok(())
    }

    /// The same part of a picture that has every `step`-th pixel.
    pub fn thinned(self, step: usize) -> Self {
        Self {
            corner: self.corner.map(|pixels| pixels / step as f64),
            scale: self.scale / step as f64,
            ..self
        }
    }

    /// The picture's columns or rows that are sampled, `taps` for each of the screen's.
    fn places(&self, axis: usize, taps: usize, len: usize) -> Vec<usize> {
        let place = |tap: usize| self.corner[axis] + (tap as f64 + 0.5) / taps as f64 * self.scale;
        (0..self.size[axis] * taps)
            .map(|tap| (place(tap) as usize).min(len - 1))
            .collect()
    }

    /// `color` takes the index of a pixel in a picture of that `size`.
    pub fn sample(&self, size: [usize; 2], color: impl Fn(usize) -> Pixel + Sync) -> Vec<Pixel> {
        let taps = (self.scale.round() as usize).clamp(1, MOST_TAPS);
        let [columns, rows] = [0, 1].map(|axis| self.places(axis, taps, size[axis]));
        let mut screen = vec![[0; 4]; self.size[0] * self.size[1]];
        let lines = screen
            .par_chunks_mut(self.size[0])
            .zip(rows.par_chunks(taps));
        lines.for_each(|(line, rows)| {
            // Four sums of 16 bits in one word.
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

    /// For each pixel of the screen, the index of the one in its middle.
    pub fn each_centre(&self, size: [usize; 2]) -> impl Iterator<Item = usize> + use<> {
        let [columns, rows] = [0, 1].map(|axis| self.places(axis, 1, size[axis]));
        rows.into_iter()
            .flat_map(move |y| columns.clone().into_iter().map(move |x| y * size[0] + x))
    }

    /// Draws the borders one pixel of the screen wide, at any zoom.
    pub fn outline(&self, screen: &mut [Pixel], labels: &Labels) {
        let centres = self.each_centre([labels.width(), labels.height()]);
        let seen: Vec<u32> = centres.map(|index| labels.as_slice()[index]).collect();
        let width = self.size[0];
        let lines = screen.par_chunks_mut(width).enumerate();
        lines.for_each(|(y, line)| {
            let [above, own] = [y.saturating_sub(1), y].map(|y| &seen[y * width..][..width]);
            for (x, pixel) in line.iter_mut().enumerate() {
                if own[x] != above[x] || own[x] != own[x.saturating_sub(1)] {
                    *pixel = OUTLINE;
                }
            }
        });
    }
}
