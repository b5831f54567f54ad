//! Conversion to and from the image crate's `DynamicImage`.

use std::sync::Arc;

use image::{DynamicImage, ImageBuffer, Luma, LumaA, Pixel, Rgb, Rgba};

use super::{Raster, Samples};
use crate::error::{Error, Result};

impl From<DynamicImage> for Raster {
    fn from(image: DynamicImage) -> Self {
        let width = image.width() as usize;
        let height = image.height() as usize;
        let color = image.color();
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
        // Two bands are grey and alpha, and four are RGBA.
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
    /// Converts the image into a `DynamicImage`, which can hold grey or RGB in `u8` or `u16`, and
    /// RGB in `f32`. Pixels with no data become transparent, unless a no-data value or NaN marks
    /// them. The samples are copied only if there is alpha, or a clone still shares them.
    ///
    /// # Errors
    ///
    /// If the bands or the sample type are any others.
    pub fn into_image(self) -> Result<DynamicImage> {
        let shown = format!("{self:?}");
        let size = [self.width as u32, self.height as u32];
        let bands = self.bands;
        let raster = self.with_alpha_for_no_data();
        let has_alpha = raster.alpha.is_some();
        let samples = raster.interleaved();
        drop((self, raster));
        let image = match (Arc::unwrap_or_clone(samples), bands, has_alpha) {
            (Samples::U8(values), 1, false) => dynamic::<Luma<u8>>(size, values),
            (Samples::U8(values), 1, true) => dynamic::<LumaA<u8>>(size, values),
            (Samples::U8(values), 3, false) => dynamic::<Rgb<u8>>(size, values),
            (Samples::U8(values), 3, true) => dynamic::<Rgba<u8>>(size, values),
            (Samples::U16(values), 1, false) => dynamic::<Luma<u16>>(size, values),
            (Samples::U16(values), 1, true) => dynamic::<LumaA<u16>>(size, values),
            (Samples::U16(values), 3, false) => dynamic::<Rgb<u16>>(size, values),
            (Samples::U16(values), 3, true) => dynamic::<Rgba<u16>>(size, values),
            (Samples::F32(values), 3, false) => dynamic::<Rgb<f32>>(size, values),
            (Samples::F32(values), 3, true) => dynamic::<Rgba<f32>>(size, values),
            _ => None,
        };
        image.ok_or_else(|| {
            Error::input(format!(
                "a DynamicImage cannot hold {shown}; use Raster::samples"
            ))
        })
    }
}

/// Wraps `values` in a `DynamicImage` with pixels of type `P`. Returns `None` if there are too few
/// values for the size.
fn dynamic<P: Pixel>([width, height]: [u32; 2], values: Vec<P::Subpixel>) -> Option<DynamicImage>
where
    DynamicImage: From<ImageBuffer<P, Vec<P::Subpixel>>>,
{
    ImageBuffer::<P, _>::from_raw(width, height, values).map(DynamicImage::from)
}
