//! Conversion to and from the image crate's `DynamicImage`.

use std::sync::Arc;

use image::{DynamicImage, ImageBuffer};

use super::{Raster, Samples};
use crate::error::{Error, Result};

impl From<DynamicImage> for Raster {
    fn from(image: DynamicImage) -> Self {
        let (width, height, color) = (
            image.width() as usize,
            image.height() as usize,
            image.color(),
        );
        let mut bands = usize::from(color.channel_count());
        let mut samples = match image {
            DynamicImage::ImageLuma16(buffer) => Samples::U16(buffer.into_raw()),
            DynamicImage::ImageLumaA16(buffer) => Samples::U16(buffer.into_raw()),
            DynamicImage::ImageRgb16(buffer) => Samples::U16(buffer.into_raw()),
            DynamicImage::ImageRgba16(buffer) => Samples::U16(buffer.into_raw()),
            DynamicImage::ImageRgb32F(buffer) => Samples::F32(buffer.into_raw()),
            image if usize::from(color.bytes_per_pixel()) == bands => {
                Samples::U8(image.into_bytes())
            }
            image => {
                bands = 4;
                Samples::F32(image.into_rgba32f().into_raw())
            }
        };
        // An `ImageBuffer` may be longer than its pixels.
        super::each_type!(&mut samples, values => values.truncate(width * height * bands));
        let raster = Self::unchecked(width, height, bands, samples);
        if bands % 2 == 0 {
            raster.split_alpha(bands - 1)
        } else {
            raster
        }
    }
}

impl From<&DynamicImage> for Raster {
    fn from(image: &DynamicImage) -> Self {
        image.clone().into()
    }
}

impl Raster {
    /// The same pixels as a `DynamicImage`, which holds grey or RGB in `u8` or `u16`, and RGB in `f32`.
    pub fn to_image(&self) -> Result<DynamicImage> {
        use DynamicImage as D;
        let raster = self.with_alpha_for_no_data();
        let (w, h) = (self.width as u32, self.height as u32);
        let image = match (
            Arc::unwrap_or_clone(raster.interleaved()),
            raster.bands,
            raster.alpha.is_some(),
        ) {
            (Samples::U8(values), 1, false) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageLuma8)
            }
            (Samples::U8(values), 1, true) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageLumaA8)
            }
            (Samples::U8(values), 3, false) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageRgb8)
            }
            (Samples::U8(values), 3, true) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageRgba8)
            }
            (Samples::U16(values), 1, false) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageLuma16)
            }
            (Samples::U16(values), 1, true) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageLumaA16)
            }
            (Samples::U16(values), 3, false) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageRgb16)
            }
            (Samples::U16(values), 3, true) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageRgba16)
            }
            (Samples::F32(values), 3, false) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageRgb32F)
            }
            (Samples::F32(values), 3, true) => {
                ImageBuffer::from_raw(w, h, values).map(D::ImageRgba32F)
            }
            _ => None,
        };
        image.ok_or_else(|| {
            Error::input(format!(
                "a DynamicImage cannot hold {self:?}; use Raster::samples"
            ))
        })
    }
}
