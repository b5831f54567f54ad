//! Places a partly transparent image on a larger canvas, and shows its alpha as a grey image.

use std::sync::Arc;

use super::{Metadata, Raster, SampleType, Samples, Stored, check_shape, each_type};
use crate::error::Result;

impl Raster {
    /// Returns the image in the centre of a canvas whose width and height are no smaller, with the
    /// georeferencing shifted to match. The rest of the canvas has no data, and alpha 0. Fails if
    /// the canvas has too many pixels.
    pub(crate) fn centred_on(&self, [width, height]: [usize; 2]) -> Result<Self> {
        check_shape(width, height, self.bands)?;
        let placement = Placement {
            image: self,
            canvas: [width, height],
            corner: [(width - self.width) / 2, (height - self.height) / 2],
        };
        // NaN would spoil whatever a photo is laid on, however transparent it is.
        let missing = (self.nodata).unwrap_or(if self.is_photo() { 0.0 } else { f64::NAN });
        let place = |samples: &Samples, blank: f64| {
            Arc::new(each_type!(samples, values => {
                Stored::wrap(placement.of(values, Stored::nearest(blank)))
            }))
        };
        let mut placed = Self {
            width,
            height,
            samples: place(&self.samples, missing),
            alpha: self.alpha.as_deref().map(|alpha| place(alpha, 0.0)),
            mask: Some(Arc::new(placement.of(&vec![true; self.pixels()], false))),
            ..self.clone()
        };
        let origin = placement.corner.map(|offset| -(offset as f64));
        placed.metadata.geo = (self.metadata.geo.as_ref()).map(|geo| Arc::new(geo.cropped(origin)));
        Ok(placed)
    }

    /// Returns the image's alpha as an 8-bit grey image, which is white where the image is opaque.
    /// It keeps the georeferencing and the resolution.
    pub(crate) fn alpha_as_grey(&self) -> Self {
        let scale = SampleType::U8.white() / self.sample_type().white();
        let level = |pixel| match &self.alpha {
            Some(alpha) => scale * alpha.get(pixel),
            None => SampleType::U8.white(),
        };
        let levels = Samples::from_values(SampleType::U8, (0..self.pixels()).map(level));
        Self {
            metadata: Metadata {
                geo: self.metadata.geo.clone(),
                resolution: self.metadata.resolution.clone(),
                ..Metadata::default()
            },
            ..Self::unchecked(self.width, self.height, 1, levels)
        }
    }
}

/// The position of an image on a canvas.
struct Placement<'a> {
    image: &'a Raster,
    /// Width and height of the canvas, in pixels.
    canvas: [usize; 2],
    /// The column and row of the canvas at which the image's top left pixel lies.
    corner: [usize; 2],
}

impl Placement<'_> {
    /// Moves `values`, of which each pixel of the image has as many, onto the canvas. The rest of
    /// it is `blank`, and so are the pixels that the image's mask leaves out.
    fn of<T: Copy>(&self, values: &[T], blank: T) -> Vec<T> {
        let Self {
            image,
            canvas,
            corner,
        } = *self;
        let depth = values.len() / image.pixels();
        let mut placed = vec![blank; canvas[0] * canvas[1] * depth];
        for (pixel, values) in values.chunks_exact(depth).enumerate() {
            if image.mask().is_none_or(|mask| mask[pixel]) {
                let (x, y) = (
                    corner[0] + pixel % image.width,
                    corner[1] + pixel / image.width,
                );
                placed[(y * canvas[0] + x) * depth..][..depth].copy_from_slice(values);
            }
        }
        placed
    }
}
