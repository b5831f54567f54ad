//! Region borders drawn on the picture.

use image::{GrayImage, Luma};
use imageproc::drawing::draw_filled_rect_mut;
use imageproc::rect::Rect;

use super::Regions;
use crate::raster::{Raster, Samples, Stored, each_type};
use crate::regions::Labels;

/// Lines get one pixel thicker for each this many pixels of side, to show when the picture fits a
/// screen.
const SIDE_PER_THICKNESS: usize = 1500;

impl Regions {
    /// The image with the borders between regions drawn on it: in yellow on a colour photo, and
    /// otherwise in each band's lowest or highest value, whichever is further from the region's
    /// own.
    pub fn outlines(&self) -> Raster {
        let image = &self.image;
        let labels = &self.labels;
        let bands = image.bands();
        let means = self.means();
        let limits = self.sample_limits();
        let ink = |label: usize, band: usize| {
            let (low, high) = limits[band];
            let use_high = if image.is_rgb() {
                // Red and green make yellow.
                band < 2
            } else {
                means[label * bands + band] < low.midpoint(high)
            };
            if use_high { high } else { low }
        };
        let samples = each_type!(&*image.samples, values => draw(values, labels, bands, ink));
        image.result(bands, samples, labels.validity())
    }
}

fn draw<T: Stored>(
    values: &[T],
    labels: &Labels,
    bands: usize,
    ink: impl Fn(usize, usize) -> f64,
) -> Samples {
    let mut values = values.to_vec();
    let stencil = stencil(labels);
    let pixels = values
        .chunks_exact_mut(bands)
        .zip(labels.as_slice())
        .zip(stencil.as_raw());
    for ((pixel, &label), _) in pixels.filter(|(_, marked)| **marked != 0) {
        for (band, sample) in pixel.iter_mut().enumerate() {
            *sample = T::nearest(ink(label as usize, band));
        }
    }
    T::wrap(values)
}

/// 1 where a line is drawn, and 0 elsewhere.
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
