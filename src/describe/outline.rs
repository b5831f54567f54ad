//! Region borders drawn on the picture.

use image::{GrayImage, Luma};
use imageproc::drawing::draw_filled_rect_mut;
use imageproc::rect::Rect;

use crate::error::Result;
use crate::raster::{Raster, SampleType, Samples, Stored, each_type};
use crate::regions::Labels;

/// Lines get one pixel thicker for each this many pixels of side, to show when the picture fits a screen.
const SIDE_PER_THICKNESS: usize = 1500;

/// Draws the borders between regions on `image`: in yellow on a colour photo, and otherwise in the
/// band's lowest or highest value, whichever is further from the region's own.
pub fn outline(image: &Raster, labels: &Labels) -> Result<Raster> {
    fn draw<T: Stored>(
        values: &[T],
        stencil: &GrayImage,
        labels: &Labels,
        bands: usize,
        ink: impl Fn(usize, usize) -> f64,
    ) -> Samples {
        let mut values = values.to_vec();
        let pixels = values.chunks_exact_mut(bands).zip(labels.as_slice()).zip(stencil.as_raw());
        for ((pixel, &label), _) in pixels.filter(|(_, marked)| **marked != 0) {
            pixel
                .iter_mut()
                .enumerate()
                .for_each(|(band, sample)| *sample = T::nearest(ink(label as usize, band)));
        }
        T::wrap(values)
    }
    labels.check_fits(image)?;
    let (bands, means) = (image.bands(), super::paint::means(image, labels));
    let limits = display_limits(image, &means);
    let ink = |label: usize, band: usize| {
        let (low, high) = limits[band];
        let use_high =
            if image.is_rgb() { band < 2 } else { means[label * bands + band] < low.midpoint(high) };
        if use_high { high } else { low }
    };
    let samples = each_type!(&*image.samples, values => draw(values, &stencil(labels), labels, bands, ink));
    Ok(image.result(bands, samples, labels.validity()))
}

/// For each band, the values that show as black and as white, given the means of the regions.
pub(super) fn display_limits(image: &Raster, means: &[f64]) -> Vec<(f64, f64)> {
    let (bands, sample_type) = (image.bands(), image.sample_type());
    let extremes = |band: usize| {
        let values = means.iter().skip(bands + band).step_by(bands);
        values.fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)))
    };
    let extremes: Vec<_> = (0..bands).map(extremes).collect();
    let in_unit =
        sample_type.is_float() && extremes.iter().all(|&(low, high)| low >= -1e-6 && high <= 1.000_001);
    let is_photo =
        sample_type == SampleType::U8 || (image.is_rgb() && (in_unit || sample_type == SampleType::U16));
    if is_photo { vec![(0.0, sample_type.white()); bands] } else { extremes }
}

fn stencil(labels: &Labels) -> GrayImage {
    let (width, height) = (labels.width(), labels.height());
    let thickness = 1 + ((width * height).isqrt() / SIDE_PER_THICKNESS) as u32;
    let (mut stencil, back) = (GrayImage::new(width as u32, height as u32), thickness as i32 / 2);
    for y in 0..height {
        let (row, above) = (labels.row(y), labels.row(y.saturating_sub(1)));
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
