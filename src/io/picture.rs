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
/// From 1 to 30. Higher values choose the palette from fewer pixels.
const GIF_SPEED: i32 = 10;
/// The colour types of one to four channels.
const COLORS_8: [Color; 4] = [Color::L8, Color::La8, Color::Rgb8, Color::Rgba8];
const COLORS_16: [Color; 4] = [Color::L16, Color::La16, Color::Rgb16, Color::Rgba16];

/// What a format can hold.
struct Capacity {
    holds_16_bits: bool,
    holds_alpha: bool,
    longest_side: usize,
}

impl Capacity {
    fn of(format: Format) -> Self {
        let longest_side = match format {
            Format::Png | Format::Bmp => i32::MAX as usize,
            Format::Jpeg | Format::Gif => 65535,
            Format::WebP => 16383,
            _ => usize::MAX,
        };
        Self {
            holds_16_bits: !matches!(
                format,
                Format::Jpeg | Format::WebP | Format::Gif | Format::Bmp
            ),
            holds_alpha: matches!(
                format,
                Format::Png | Format::WebP | Format::Gif | Format::Bmp
            ),
            longest_side,
        }
    }

    /// Whether the samples with data lie between black and white, so that writing clips little or
    /// nothing.
    fn holds_samples(&self, image: &Raster, every_band: &[usize], valid: Option<&[bool]>) -> bool {
        let source = image.sample_type();
        if image.metadata.white.is_some() || matches!(source, SampleType::U8 | SampleType::U16) {
            return true;
        }
        if source.is_float() {
            return Overshoot::of_image(image, every_band, valid).is_slight();
        }
        // Other integers are written as they are, in 16 bits.
        let range = 0.0..=SampleType::U16.white();
        let has_data = |index: &usize| valid.is_none_or(|valid| valid[index / image.bands()]);
        let mut indices = (0..image.samples.len()).filter(has_data);
        self.holds_16_bits && indices.all(|index| range.contains(&image.samples.get(index)))
    }
}

/// How an image is fitted to a format.
pub(super) struct Fit {
    format: Format,
    sample_type: SampleType,
    /// What each sample is multiplied by.
    scale: f64,
    bands: usize,
    keeps_alpha: bool,
    losses: Vec<String>,
}

impl Fit {
    pub fn new(format: Format, image: &Raster) -> Result<Self> {
        let capacity = Capacity::of(format);
        let longest = capacity.longest_side;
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
        let source = image.sample_type();
        ensure!(
            capacity.holds_samples(image, &every_band, valid.as_deref()),
            Io,
            "this format cannot hold the image's {source:?} samples; \
             use .tif or .npy, or give the value of white"
        );

        let sample_type = if capacity.holds_16_bits && source != SampleType::U8 {
            SampleType::U16
        } else {
            SampleType::U8
        };
        let scale = match image.metadata.white {
            Some(white) => sample_type.white() / white,
            None if source.is_float() => sample_type.white(),
            None if capacity.holds_16_bits => 1.0,
            None => sample_type.white() / source.white(),
        };
        let holds_grey = matches!(
            format,
            Format::Png | Format::Jpeg | Format::Pgm | Format::Pnm
        );
        let stays_grey = holds_grey && image.bands() == 1;
        let mut fit = Self {
            format,
            sample_type,
            scale,
            bands: if stays_grey { 1 } else { 3 },
            keeps_alpha: capacity.holds_alpha,
            losses: Vec::new(),
        };
        fit.losses = fit.find_losses(image, valid.is_some());
        Ok(fit)
    }

    /// What the image loses, as messages.
    pub fn into_losses(self) -> Vec<String> {
        self.losses
    }

    fn find_losses(&self, image: &Raster, lacks_data: bool) -> Vec<String> {
        let mut losses = Vec::new();
        if self.scale != 1.0 {
            let source = image.sample_type();
            let bits = match self.sample_type {
                SampleType::U16 => 16,
                _ => 8,
            };
            losses.push(format!(
                "{source:?} samples are rounded to {bits} bits; .tif keeps them"
            ));
        }
        let bands = image.bands();
        if !matches!(bands, 1 | 3) {
            let kept = bands.min(3);
            losses.push(format!(
                "the first {kept} of {bands} bands are written as RGB; .tif keeps the bands"
            ));
        }
        if !self.keeps_alpha && lacks_data {
            losses.push(
                "this format cannot mark pixels with no data, so they are written as zero; \
                 .png and .tif can"
                    .into(),
            );
        } else if !self.keeps_alpha && !is_opaque(image) {
            losses.push("alpha is dropped; .png and .tif keep it".into());
        }
        if self.format == Format::Gif {
            losses.push("GIF holds 256 colours and no partial alpha; .png holds all".into());
        }
        if image.metadata.geo.is_some() {
            losses.push("georeferencing is dropped; .tif keeps it".into());
        }
        losses
    }

    /// The image in the format's sample type and bands.
    fn convert(&self, image: &Raster) -> Raster {
        let is_exact = self.sample_type == image.sample_type()
            && self.bands == image.bands()
            && self.scale == 1.0;
        if is_exact && self.keeps_alpha {
            return image.with_alpha_for_no_data();
        }
        let mut converted = if is_exact && image.mask().is_none() {
            image.clone()
        } else {
            image.with_bands(self.bands, self.convert_samples(image))
        };
        converted.nodata = None;
        converted.metadata.white = None;
        let alpha = image.alpha.as_deref().filter(|_| self.keeps_alpha);
        converted.alpha =
            alpha.map(|alpha| Arc::new(self.convert_alpha(alpha, image.sample_type())));
        if self.keeps_alpha {
            converted.with_alpha_for_no_data()
        } else {
            converted
        }
    }

    /// Grey fills every band. A missing band and a pixel with no data are zero.
    fn convert_samples(&self, image: &Raster) -> Samples {
        let bands = image.bands();
        let mask = image.mask();
        let sample = |index: usize| {
            let pixel = index / self.bands;
            let band = if bands == 1 { 0 } else { index % self.bands };
            let is_zero = band >= bands || mask.is_some_and(|mask| !mask[pixel]);
            if is_zero {
                0.0
            } else {
                image.samples.get(pixel * bands + band) * self.scale
            }
        };
        let values = (0..image.pixels() * self.bands).map(sample);
        Samples::from_values(self.sample_type, values)
    }

    fn convert_alpha(&self, alpha: &Samples, source: SampleType) -> Samples {
        let scale = self.sample_type.white() / source.white();
        // Alpha just above 0 must not round to 0, which would mean no data.
        let opacity = |value: f64| {
            if value > 0.0 {
                (value * scale).max(1.0)
            } else {
                0.0
            }
        };
        let values = (0..alpha.len()).map(|pixel| opacity(alpha.get(pixel)));
        Samples::from_values(self.sample_type, values)
    }

    pub fn write(&self, out: impl Write, source: &Raster) -> Result<()> {
        let mut image = self.convert(source);
        let holds_profile = matches!(self.format, Format::Png | Format::Jpeg | Format::WebP)
            && (self.bands == 1) == (source.bands() == 1);
        let profile = source.metadata.profile.as_deref().filter(|_| holds_profile);
        if !holds_profile {
            image.convert_to_srgb();
        }
        let samples = image.interleaved();
        let channels = image.bands() + usize::from(image.alpha.is_some());
        let (bytes, colors): (&[u8], _) = match &*samples {
            Samples::U8(values) => (values, COLORS_8),
            Samples::U16(values) => (bytemuck::cast_slice(values), COLORS_16),
            _ => return Err(failed("this format holds only 8-bit and 16-bit samples")),
        };
        let pixels = Pixels {
            bytes,
            width: image.width() as u32,
            height: image.height() as u32,
            color: colors[channels - 1],
            profile,
        };
        self.encode(out, &pixels).map_err(failed)
    }

    fn encode(&self, mut out: impl Write, pixels: &Pixels) -> image::ImageResult<()> {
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
            Format::Gif => pixels.encode(GifEncoder::new_with_speed(out, GIF_SPEED)),
            _ => pixels.encode(PnmEncoder::new(out).with_header(self.pnm_header(pixels))),
        }
    }

    fn pnm_header(&self, &Pixels { width, height, .. }: &Pixels) -> PnmHeader {
        let encoding = SampleEncoding::Binary;
        let white = self.sample_type.white() as u32;
        if self.bands == 1 {
            PnmHeader::from(GraymapHeader {
                encoding,
                width,
                height,
                maxwhite: white,
            })
        } else {
            PnmHeader::from(PixmapHeader {
                encoding,
                width,
                height,
                maxval: white,
            })
        }
    }
}

fn is_opaque(image: &Raster) -> bool {
    let Some(alpha) = &image.alpha else {
        return true;
    };
    let opaque = image.sample_type().white();
    (0..alpha.len()).all(|pixel| alpha.get(pixel) == opaque)
}

/// A picture as an encoder takes it.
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
