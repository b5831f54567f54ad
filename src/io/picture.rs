//! Converting an image for the formats that hold only grey or RGB in 8 or 16 bits, and listing what
//! it loses on the way.

use std::sync::Arc;

use super::format::Format;
use crate::error::{Result, ensure};
use crate::raster::{Frame, Overshoot, Raster, SampleType, Samples};

/// The bit depth, transparency and size that an image format can hold.
struct FormatLimits {
    holds_16_bits: bool,
    holds_alpha: bool,
    /// Largest width or height, in pixels.
    longest_side: usize,
}

impl FormatLimits {
    fn of(format: Format) -> Self {
        use Format::*;
        let longest_side = match format {
            Png | Bmp => i32::MAX as usize,
            Jpeg | Gif => 65535,
            WebP => 16383,
            _ => usize::MAX,
        };
        Self {
            holds_16_bits: !matches!(format, Jpeg | WebP | Gif | Bmp),
            holds_alpha: matches!(format, Png | WebP | Gif | Bmp),
            longest_side,
        }
    }

    /// Whether the samples of `image` lie between black and white, so that writing them clips
    /// little or nothing. Only pixels that are `valid` count, and `None` means all.
    fn holds_samples(&self, image: &Raster, every_band: &[usize], valid: Option<&[bool]>) -> bool {
        let source = image.sample_type();
        if known_white(image).is_some() || matches!(source, SampleType::U8 | SampleType::U16) {
            return true;
        }
        if source.is_float() {
            return Overshoot::of_image(&Frame::of_raster(image), every_band, valid).is_slight();
        }
        // Other integers are written as they are, in 16 bits.
        let range = 0.0..=SampleType::U16.white();
        let has_data = |index: &usize| valid.is_none_or(|valid| valid[index / image.bands()]);
        let mut indices = (0..image.samples.len()).filter(has_data);
        self.holds_16_bits && indices.all(|index| range.contains(&image.samples.get(index)))
    }
}

/// Returns the sample value that means white, if the caller or the input file stated one.
fn known_white(image: &Raster) -> Option<f64> {
    image.metadata.white.or(image.metadata.full_scale)
}

/// Fails unless `format` can hold an image of the size of `image` with this number of `bands`.
pub(super) fn check_holds(format: Format, image: &Raster, bands: usize) -> Result<()> {
    let longest = FormatLimits::of(format).longest_side;
    ensure!(
        image.width().max(image.height()) <= longest,
        Io,
        "this format holds at most {longest} pixels a side; use .png or .tif"
    );
    ensure!(
        format != Format::Pgm || bands == 1,
        Io,
        ".pgm holds one band, and the image has {bands}; use .ppm or .tif"
    );
    Ok(())
}

/// The conversion of one image to the sample type and bands that a format can hold.
pub(super) struct Conversion {
    format: Format,
    sample_type: SampleType,
    /// The factor that each sample is multiplied by to bring it to the output format's range, such
    /// as 255 for floats that are written in 8 bits.
    scale: f64,
    /// The maximum sample value to state in the header of a PNM output, such as 4095, if the input
    /// stated one and its samples are written unscaled.
    full_scale: Option<f64>,
    /// Number of bands after the conversion, 1 or 3.
    bands: usize,
    keeps_alpha: bool,
    /// Whether some pixel of the image has no data.
    lacks_data: bool,
}

impl Conversion {
    /// Chooses the conversion of `image` for `format`. Fails if the format cannot hold the image's
    /// size, or would misrepresent its values.
    pub fn new(format: Format, image: &Raster) -> Result<Self> {
        check_holds(format, image, image.bands())?;
        let limits = FormatLimits::of(format);
        let every_band: Vec<usize> = (0..image.bands()).collect();
        let valid = image.validity(&every_band);
        let source = image.sample_type();
        ensure!(
            limits.holds_samples(image, &every_band, valid.as_deref()),
            Io,
            "this format cannot hold the image's {source:?} samples; \
             use .tif or .npy, or give the value of white"
        );

        let sample_type = if limits.holds_16_bits && source != SampleType::U8 {
            SampleType::U16
        } else {
            SampleType::U8
        };
        let keeps_scale =
            format.is_pnm() && sample_type == source && image.metadata.white.is_none();
        let full_scale = image.metadata.full_scale.filter(|_| keeps_scale);
        let scale = match known_white(image) {
            Some(_) if full_scale.is_some() => 1.0,
            Some(white) => sample_type.white() / white,
            None if source.is_float() => sample_type.white(),
            None if limits.holds_16_bits => 1.0,
            None => sample_type.white() / source.white(),
        };
        let holds_grey = matches!(
            format,
            Format::Png | Format::Jpeg | Format::Pgm | Format::Pnm
        );
        let stays_grey = holds_grey && image.bands() == 1;
        Ok(Self {
            format,
            sample_type,
            scale,
            full_scale,
            bands: if stays_grey { 1 } else { 3 },
            keeps_alpha: limits.holds_alpha,
            lacks_data: valid.is_some(),
        })
    }

    /// Returns a warning for each property of `image` that the output format cannot keep, such as
    /// its bit depth, extra bands or transparency.
    pub fn losses(&self, image: &Raster) -> Vec<String> {
        let mut losses = Vec::new();
        let source = image.sample_type();
        // Stretching a scan of 1 or 4 bits to 8 loses nothing, as its values are only shades.
        let fills_bytes = source == SampleType::U8 && image.metadata.white.is_none();
        if self.scale != 1.0 && !fills_bytes {
            let bits = match self.sample_type {
                SampleType::U16 => 16,
                _ => 8,
            };
            let is_widened = source == self.sample_type;
            let changed = if is_widened { "scaled" } else { "rounded" };
            losses.push(format!(
                "{source:?} samples are {changed} to {bits} bits; .tif keeps them"
            ));
        } else if image.metadata.is_inverted && !fills_bytes {
            losses.push("samples with 0 as white are inverted; .tif keeps them".into());
        }
        let bands = image.bands();
        if !matches!(bands, 1 | 3) {
            let kept = bands.min(3);
            losses.push(format!(
                "the first {kept} of {bands} bands are written as RGB; .tif keeps the bands"
            ));
        }
        if !self.keeps_alpha
            && (!is_opaque(image) || self.lacks_data && !image.samples_mark_no_data())
        {
            losses.push("transparent pixels are laid on white; .png and .tif keep alpha".into());
        } else if !self.keeps_alpha && self.lacks_data {
            losses.push(
                "this format cannot mark pixels with no data, so they are written as zero; \
                 .png and .tif can"
                    .into(),
            );
        }
        if self.format == Format::Gif {
            losses.push("GIF holds 256 colours and no partial alpha; .png holds all".into());
        }
        losses
    }

    /// Returns `image` with the format's sample type and bands, and with alpha if the format has
    /// it.
    fn convert(&self, image: &Raster) -> Raster {
        let is_exact = self.sample_type == image.sample_type()
            && self.bands == image.bands()
            && self.scale == 1.0
            && !image.metadata.is_inverted;
        if is_exact && self.keeps_alpha {
            return image.with_alpha_for_no_data();
        }
        let mut converted = if is_exact && image.mask().is_none() && is_opaque(image) {
            image.clone()
        } else {
            image.with_bands(self.bands, self.convert_samples(image))
        };
        converted.nodata = None;
        converted.metadata.white = None;
        converted.metadata.full_scale = self.full_scale;
        let alpha = image.alpha.as_deref().filter(|_| self.keeps_alpha);
        converted.alpha =
            alpha.map(|alpha| Arc::new(self.convert_alpha(alpha, image.sample_type())));
        if self.keeps_alpha {
            converted.with_alpha_for_no_data()
        } else {
            converted
        }
    }

    /// Returns the converted colour samples. A grey image fills every band, and a missing band or a
    /// pixel with no data is zero. If alpha is dropped, the image is composited on white, as a
    /// viewer or a printer would show it.
    fn convert_samples(&self, image: &Raster) -> Samples {
        let bands = image.bands();
        let mask = image.mask();
        let white = image.white();
        let with_alpha = (!self.keeps_alpha).then(|| image.with_alpha_for_no_data());
        let dropped_alpha = with_alpha.as_ref().and_then(|image| image.alpha.as_deref());
        let level = |index: usize| {
            let pixel = index / self.bands;
            let band = if bands == 1 { 0 } else { index % self.bands };
            let is_zero = band >= bands || mask.is_some_and(|mask| !mask[pixel]);
            if is_zero {
                return 0.0;
            }
            let stored = image.samples.get(pixel * bands + band);
            let light = if image.metadata.is_inverted {
                white - stored
            } else {
                stored
            };
            light * self.scale
        };
        let paper = self.full_scale.unwrap_or(self.sample_type.white());
        let sample = |index: usize| match dropped_alpha {
            None => level(index),
            Some(alpha) => {
                let opacity = alpha.get(index / self.bands) / image.sample_type().white();
                paper + opacity * (level(index) - paper)
            }
        };
        let values = (0..image.pixels() * self.bands).map(sample);
        Samples::from_values(self.sample_type, values)
    }

    /// Rescales an alpha channel from the `source` sample type to the format's.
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

    /// Returns `source` ready for the encoder. Its colours are converted to sRGB if the format
    /// cannot carry its ICC profile.
    pub fn apply(&self, source: &Raster) -> Raster {
        let mut image = self.convert(source);
        let holds_profile = matches!(self.format, Format::Png | Format::Jpeg | Format::WebP)
            && (self.bands == 1) == (source.bands() == 1);
        if !holds_profile {
            image.convert_to_srgb();
        }
        image
    }
}

/// Whether the image has no alpha channel, or one that is fully opaque.
fn is_opaque(image: &Raster) -> bool {
    let Some(alpha) = &image.alpha else {
        return true;
    };
    let opaque = image.sample_type().white();
    (0..alpha.len()).all(|pixel| alpha.get(pixel) == opaque)
}
