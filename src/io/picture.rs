//! Writing the formats that hold only grey or RGB, and what an image loses in each.

use std::io::Write;
use std::sync::Arc;

use image::codecs::bmp::BmpEncoder;
use image::codecs::gif::GifEncoder;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::codecs::pnm::{GraymapHeader, PixmapHeader, PnmEncoder, PnmHeader, SampleEncoding};
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType as Color, ImageEncoder};

use super::errors::failed;
use super::format::Format;
use crate::error::{Result, ensure};
use crate::raster::{Overshoot, Raster, SampleType, Samples};

/// High enough that flat regions keep clean edges.
const JPEG_QUALITY: u8 = 95;

/// How an image is fitted to a format.
pub(super) struct Fit {
    format: Format,
    sample_type: SampleType,
    /// What each sample is multiplied by.
    scale: f64,
    bands: usize,
    keeps_alpha: bool,
    pub losses: Vec<String>,
}

impl Fit {
    pub fn new(format: Format, image: &Raster) -> Result<Self> {
        let (deep, keeps_alpha, longest) = match format {
            Format::Png => (true, true, i32::MAX as usize),
            Format::Jpeg => (false, false, 65535),
            Format::WebP => (false, true, 16383),
            Format::Gif => (false, true, 65535),
            Format::Bmp => (false, true, i32::MAX as usize),
            _ => (true, false, usize::MAX),
        };
        let (source, mut losses) = (image.sample_type(), Vec::new());
        ensure!(
            image.width().max(image.height()) <= longest,
            Io,
            "this format holds at most {longest} pixels a side; use .png or .tif"
        );
        ensure!(
            format != Format::Pgm || image.bands() == 1,
            Io,
            ".pgm holds one band, and the image has {}; use .ppm or .tif",
            image.bands()
        );
        let every_band: Vec<usize> = (0..image.bands()).collect();
        let valid = image.validity(&every_band);
        let sample_type = if deep && source != SampleType::U8 {
            SampleType::U16
        } else {
            SampleType::U8
        };
        let scale = match image.metadata.white {
            Some(white) => sample_type.white() / white,
            None if source.is_float() => sample_type.white(),
            None if deep => 1.0,
            None => sample_type.white() / source.white(),
        };
        let fits = if image.metadata.white.is_some()
            || matches!(source, SampleType::U8 | SampleType::U16)
        {
            true
        } else if source.is_float() {
            Overshoot::of_image(image, &every_band, valid.as_deref()).is_slight()
        } else {
            let counts = |index: &usize| {
                valid
                    .as_ref()
                    .is_none_or(|valid| valid[index / image.bands()])
            };
            let mut values = (0..image.samples.len())
                .filter(counts)
                .map(|index| image.samples.get(index));
            deep && values.all(|value| (0.0..=sample_type.white()).contains(&value))
        };
        ensure!(
            fits,
            Io,
            "this format cannot hold the image's {source:?} samples; use .tif or .npy, or give the value of white"
        );
        if scale != 1.0 {
            let bits = if deep && source != SampleType::U8 {
                16
            } else {
                8
            };
            losses.push(format!(
                "{source:?} samples are rounded to {bits} bits; .tif keeps them"
            ));
        }
        if !matches!(image.bands(), 1 | 3) {
            let kept = image.bands().min(3);
            losses.push(format!(
                "the first {kept} of {} bands are written as RGB; .tif keeps the bands",
                image.bands()
            ));
        }
        if !keeps_alpha && valid.is_some() {
            losses.push(
                "this format cannot mark pixels with no data, so they are written as zero; .png and .tif can"
                    .into(),
            );
        } else if !keeps_alpha
            && image.alpha.as_ref().is_some_and(|alpha| {
                (0..alpha.len()).any(|pixel| alpha.get(pixel) != source.white())
            })
        {
            losses.push("alpha is dropped; .png and .tif keep it".into());
        }
        if format == Format::Gif {
            losses.push("GIF holds 256 colours and no partial alpha; .png holds all".into());
        }
        if image.metadata.geo.is_some() {
            losses.push("georeferencing is dropped; .tif keeps it".into());
        }
        let stays_grey = matches!(
            format,
            Format::Png | Format::Jpeg | Format::Pgm | Format::Pnm
        );
        let bands = if image.bands() == 1 && stays_grey {
            1
        } else {
            3
        };
        Ok(Self {
            format,
            sample_type,
            scale,
            bands,
            keeps_alpha,
            losses,
        })
    }

    fn convert(&self, image: &Raster) -> Raster {
        let is_exact = self.sample_type == image.sample_type()
            && self.bands == image.bands()
            && self.scale == 1.0;
        if is_exact && self.keeps_alpha {
            return image.with_alpha_for_no_data();
        }
        let (bands, mask) = (image.bands(), image.mask());
        let sample = |index: usize| {
            let (pixel, band) = (
                index / self.bands,
                if bands == 1 { 0 } else { index % self.bands },
            );
            let is_zero = band >= bands || mask.is_some_and(|mask| !mask[pixel]);
            if is_zero {
                0.0
            } else {
                image.samples.get(pixel * bands + band) * self.scale
            }
        };
        let mut converted = image.clone();
        if !is_exact || mask.is_some() {
            let values = (0..image.pixels() * self.bands).map(sample);
            converted =
                image.with_bands(self.bands, Samples::from_values(self.sample_type, values));
        }
        converted.nodata = None;
        converted.metadata.white = None;
        converted.alpha = image
            .alpha
            .as_ref()
            .filter(|_| self.keeps_alpha)
            .map(|alpha| {
                let scale = self.sample_type.white() / image.sample_type().white();
                // Alpha just above 0 must not round to 0, which would mean no data.
                let opacity = |value: f64| {
                    if value > 0.0 {
                        (value * scale).max(1.0)
                    } else {
                        0.0
                    }
                };
                Arc::new(Samples::from_values(
                    self.sample_type,
                    (0..alpha.len()).map(|pixel| opacity(alpha.get(pixel))),
                ))
            });
        if self.keeps_alpha {
            converted.with_alpha_for_no_data()
        } else {
            converted
        }
    }

    pub fn write(&self, mut out: impl Write, source: &Raster) -> Result<()> {
        let mut image = self.convert(source);
        let holds_profile = matches!(self.format, Format::Png | Format::Jpeg | Format::WebP)
            && (self.bands == 1) == (source.bands() == 1);
        let profile = source.metadata.profile.as_deref().filter(|_| holds_profile);
        if !holds_profile {
            image.convert_to_srgb();
        }
        let (width, height, samples) = (
            image.width() as u32,
            image.height() as u32,
            image.interleaved(),
        );
        let channels = image.bands() + usize::from(image.alpha.is_some());
        let (bytes, color): (&[u8], _) = match &*samples {
            Samples::U8(values) => (
                values,
                [Color::L8, Color::La8, Color::Rgb8, Color::Rgba8][channels - 1],
            ),
            Samples::U16(values) => (
                bytemuck::cast_slice(values),
                [Color::L16, Color::La16, Color::Rgb16, Color::Rgba16][channels - 1],
            ),
            _ => return Err(failed("this format holds only 8-bit and 16-bit samples")),
        };
        let pixels = Pixels {
            bytes,
            width,
            height,
            color,
            profile,
        };
        match self.format {
            // Higher levels take eight times as long, for half the size.
            Format::Png => pixels.encode(PngEncoder::new_with_quality(
                out,
                CompressionType::Fast,
                FilterType::Adaptive,
            )),
            Format::Jpeg => pixels.encode(JpegEncoder::new_with_quality(out, JPEG_QUALITY)),
            Format::WebP => pixels.encode(WebPEncoder::new_lossless(out)),
            Format::Bmp => pixels.encode(BmpEncoder::new(&mut out)),
            Format::Gif => pixels.encode(GifEncoder::new_with_speed(out, 10)),
            _ => {
                let (encoding, white) = (SampleEncoding::Binary, self.sample_type.white() as u32);
                let header: PnmHeader = match self.bands {
                    1 => GraymapHeader {
                        encoding,
                        width,
                        height,
                        maxwhite: white,
                    }
                    .into(),
                    _ => PixmapHeader {
                        encoding,
                        width,
                        height,
                        maxval: white,
                    }
                    .into(),
                };
                pixels.encode(PnmEncoder::new(out).with_header(header))
            }
        }
        .map_err(failed)
    }
}

struct Pixels<'a> {
    bytes: &'a [u8],
    width: u32,
    height: u32,
    color: Color,
    profile: Option<&'a [u8]>,
}

impl Pixels<'_> {
    fn encode(&self, mut encoder: impl ImageEncoder) -> image::ImageResult<()> {
        if let Some(profile) = self.profile {
            encoder
                .set_icc_profile(profile.to_vec())
                .map_err(image::ImageError::Unsupported)?;
        }
        encoder.write_image(self.bytes, self.width, self.height, self.color)
    }
}
