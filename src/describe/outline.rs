//! Draws the borders of regions on the image.

use image::{GrayImage, Luma};
use imageproc::drawing::{BresenhamLineIter, draw_filled_rect_mut};
use imageproc::rect::Rect;

use super::Regions;
use super::polygons::traced;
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
        self.with_background_as_region().borders_drawn(0.0)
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
    /// label is 0. If `simplify` is over 0, the borders are those of polygons that stray up to that
    /// many pixels.
    pub(crate) fn borders_drawn(&self, simplify: f64) -> Raster {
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
        let stencil = stencil(labels, simplify);
        let samples = each_type!(&*image.samples, values => draw(values, labels, &stencil, bands, line_color));
        image.result(bands, samples, labels.validity())
    }
}

/// Copies the interleaved `values`, and sets the pixels that `stencil` marks to
/// `line_color(label, band)`.
fn draw<T: Stored>(
    values: &[T],
    labels: &Labels,
    stencil: &GrayImage,
    bands: usize,
    line_color: impl Fn(usize, usize) -> f64,
) -> Samples {
    let mut values = values.to_vec();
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

/// Returns a mask that is 1 on the lines between regions and 0 elsewhere. If `simplify` is over 0,
/// the lines are the edges of polygons that stray up to that many pixels.
fn stencil(labels: &Labels, simplify: f64) -> GrayImage {
    let (width, height) = (labels.width(), labels.height());
    let thickness = 1 + ((width * height).isqrt() / SIDE_PER_THICKNESS) as u32;
    let back = thickness as i32 / 2;
    let mut stencil = GrayImage::new(width as u32, height as u32);
    let draw_dot = |(x, y): (i32, i32)| {
        let dot = Rect::at(x - back, y - back).of_size(thickness, thickness);
        draw_filled_rect_mut(&mut stencil, dot, Luma([1]));
    };
    if simplify > 0.0 {
        let (arcs, _) = traced(&labels.pieces_with_labels().0.to_runs(), simplify, None);
        let point = |[x, y]: [i32; 2]| (x as f32, y as f32);
        let edges = arcs.iter().flat_map(|arc| arc.windows(2));
        edges
            .flat_map(|edge| BresenhamLineIter::new(point(edge[0]), point(edge[1])))
            .for_each(draw_dot);
    } else {
        each_border_pixel(labels, draw_dot);
    }
    stencil
}

/// Calls `visit` with the column and row of each pixel that has another region on its left or above
/// it. Pixels with no data are no region.
fn each_border_pixel(labels: &Labels, mut visit: impl FnMut((i32, i32))) {
    for y in 0..labels.height() {
        let row = labels.row(y);
        let above = labels.row(y.saturating_sub(1));
        for (x, &label) in row.iter().enumerate() {
            let differs = |other: u32| other != label && other != 0 && label != 0;
            if differs(row[x.saturating_sub(1)]) || differs(above[x]) {
                visit((x as i32, y as i32));
            }
        }
    }
}
