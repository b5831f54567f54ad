//! Draws the borders of regions on the image.

use image::{GrayImage, Luma};
use imageproc::drawing::draw_filled_rect_mut;
use imageproc::rect::Rect;

use super::Regions;
use crate::parallel;
use crate::raster::{Raster, Samples, Stored, each_type};
use crate::regions::Labels;

/// Region outlines get one pixel thicker for every this many pixels of the image's side (the square
/// root of its area), so that they stay visible when a large image is scaled to a screen. A larger
/// value gives thinner lines. Set by hand.
const SIDE_PER_THICKNESS: usize = 1500;

impl Regions {
    /// Returns the image with the borders between regions drawn on it.
    ///
    /// They are yellow on an RGB image. Otherwise each band gets its black or its white level,
    /// whichever is further from the region's mean. Pixels that have data and the label 0 are a
    /// background: they are shown, and regions are outlined against them.
    pub fn outlines(&self) -> Raster {
        self.with_background_as_region().borders_drawn()
    }

    /// Returns these regions with one more, which holds the pixels that have data and the label 0.
    /// If there are such pixels, the result has no palette.
    pub(crate) fn with_background_as_region(&self) -> Self {
        let labels = &self.labels;
        let valid = self.image.validity(&self.bands);
        let is_background = |pixel: usize| {
            labels.as_slice()[pixel] == 0 && valid.as_ref().is_none_or(|valid| valid[pixel])
        };
        if !(0..self.image.pixels()).any(is_background) {
            return self.clone();
        }
        let count = labels.count() + 1;
        let label = |pixel: usize| match is_background(pixel) {
            true => count as u32,
            false => labels.as_slice()[pixel],
        };
        let filled = parallel::tabulate(self.image.pixels(), label);
        Self {
            labels: Labels::from_parts(labels.width(), labels.height(), count, filled).scattered(),
            means: Default::default(),
            further_columns: Vec::new(),
            ..self.clone().with_inks(None)
        }
    }

    /// Returns the image with the borders between regions drawn on it, and with no data where the
    /// label is 0.
    pub(crate) fn borders_drawn(&self) -> Raster {
        let image = &self.image;
        let labels = &self.labels;
        let bands = image.bands();
        let means = self.means();
        let limits = self.sample_limits();
        let line_color = |label: usize, band: usize| {
            let (low, high) = limits[band];
            let use_high = if image.is_rgb() {
                // Red and green make yellow.
                band < 2
            } else {
                means[label * bands + band] < low.midpoint(high)
            };
            if use_high { high } else { low }
        };
        let samples =
            each_type!(&*image.samples, values => draw(values, labels, bands, line_color));
        image.result(bands, samples, labels.validity())
    }
}

/// Copies the interleaved `values`, and sets the pixels on borders to `line_color(label, band)`.
fn draw<T: Stored>(
    values: &[T],
    labels: &Labels,
    bands: usize,
    line_color: impl Fn(usize, usize) -> f64,
) -> Samples {
    let mut values = values.to_vec();
    let stencil = stencil(labels);
    let pixels = values
        .chunks_exact_mut(bands)
        .zip(labels.as_slice())
        .zip(stencil.as_raw());
    for ((pixel, &label), _) in pixels.filter(|(_, marked)| **marked != 0) {
        for (band, sample) in pixel.iter_mut().enumerate() {
            *sample = T::nearest(line_color(label as usize, band));
        }
    }
    T::wrap(values)
}

/// Returns a mask that is 1 on the lines between regions and 0 elsewhere. Borders with pixels that
/// have no data get no line.
fn stencil(labels: &Labels) -> GrayImage {
    let (width, height) = (labels.width(), labels.height());
    let thickness = 1 + ((width * height).isqrt() / SIDE_PER_THICKNESS) as u32;
    let back = thickness as i32 / 2;
    let mut stencil = GrayImage::new(width as u32, height as u32);
    for y in 0..height {
        let row = labels.row(y);
        let above = labels.row(y.saturating_sub(1));
        for (x, &label) in row.iter().enumerate() {
            let differs = |other: u32| other != label && other != 0 && label != 0;
            if differs(row[x.saturating_sub(1)]) || differs(above[x]) {
                let dot = Rect::at(x as i32 - back, y as i32 - back).of_size(thickness, thickness);
                draw_filled_rect_mut(&mut stencil, dot, Luma([1]));
            }
        }
    }
    stencil
}
