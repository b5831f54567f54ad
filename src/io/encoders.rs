//! Encoding grey or RGB images of 8 or 16 bits as PNG, JPEG, WebP, BMP, GIF or PNM, with the
//! metadata that each format can hold and a blank checksum.

use std::borrow::Cow;
use std::io::Write;

use image::codecs::bmp::BmpEncoder;
use image::codecs::gif::GifEncoder;
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType as Color, ImageEncoder};

use super::checksum::BLANK_CHECKSUM;
use super::errors::{failed, io_failure};
use super::format::Format;
use super::jpeg_writer::encode_jpeg;
use super::notes::{ARTIST, COPYRIGHT};
use super::resolution::whole_counts;
use super::tiff::exif_bytes;
use crate::error::Result;
use crate::raster::{Raster, Resolution, Samples};

/// The default JPEG quality, from 1 to 100. It was set by hand, high enough that flat regions keep
/// clean edges. A larger value gives larger files.
const JPEG_QUALITY: u8 = 95;
/// The speed of the GIF encoder's colour quantiser, from 1 to 30, set by hand. A larger value
/// chooses the palette from fewer pixels.
const GIF_SPEED: i32 = 10;
/// The colour types of 8-bit images with one to four channels.
const COLORS_8: [Color; 4] = [Color::L8, Color::La8, Color::Rgb8, Color::Rgba8];
/// PNG's colour types for one to four channels.
const PNG_COLORS: [png::ColorType; 4] = [
    png::ColorType::Grayscale,
    png::ColorType::GrayscaleAlpha,
    png::ColorType::Rgb,
    png::ColorType::Rgba,
];

/// Encodes `image` as PNG, JPEG, WebP, BMP, GIF or PNM. It must already have the sample type and
/// bands that the format holds, which a [`Conversion`](super::picture::Conversion) gives it. A
/// `quality` makes WebP lossy, and replaces JPEG's default.
pub(super) fn encode(
    out: &mut dyn Write,
    format: Format,
    quality: Option<u8>,
    image: &Raster,
) -> Result<()> {
    match format {
        Format::Png => encode_png(out, image),
        Format::Jpeg => encode_jpeg(out, quality.unwrap_or(JPEG_QUALITY), image),
        Format::WebP => match quality {
            None => encode_with_metadata(WebPEncoder::new_lossless(out), image),
            #[cfg(feature = "webp-lossy")]
            Some(quality) => super::webp::encode_lossy(out, quality, image),
            #[cfg(not(feature = "webp-lossy"))]
            Some(_) => Err(failed(
                "this build lacks the feature webp-lossy; leave out `quality`, or use .jpg",
            )),
        },
        Format::Bmp => encode_bmp(out, image),
        Format::Gif => encode_gif(out, image),
        _ => encode_pnm(out, image, true),
    }
}

/// Encodes a BMP. It has no field for a comment, so the placeholder for modeseek's checksum follows
/// the pixels, where no reader looks.
fn encode_bmp(out: &mut dyn Write, image: &Raster) -> Result<()> {
    const FILE_LENGTH: std::ops::Range<usize> = 2..6;
    let mut bytes = Vec::new();
    encode_pixels(BmpEncoder::new(&mut bytes), image)?;
    bytes.extend(BLANK_CHECKSUM.as_bytes());
    let length = bytes.len() as u32;
    bytes[FILE_LENGTH].copy_from_slice(&length.to_le_bytes());
    out.write_all(&bytes).map_err(io_failure)
}

/// Encodes a GIF, with the placeholder for modeseek's checksum in a comment block before the byte
/// that ends the file.
fn encode_gif(out: &mut dyn Write, image: &Raster) -> Result<()> {
    const COMMENT_START: [u8; 3] = [b'!', 0xFE, BLANK_CHECKSUM.len() as u8];
    let mut bytes = Vec::new();
    encode_pixels(GifEncoder::new_with_speed(&mut bytes, GIF_SPEED), image)?;
    let end = bytes.len() - 1;
    let comment = [&COMMENT_START, BLANK_CHECKSUM.as_bytes(), &[0]].concat();
    bytes.splice(end..end, comment);
    out.write_all(&bytes).map_err(io_failure)
}

/// Encodes a binary PGM or PPM. If `has_checksum`, a comment holds the placeholder for the file's
/// checksum. The image crate's encoder writes neither comments nor 16-bit colour.
pub(super) fn encode_pnm(out: &mut dyn Write, image: &Raster, has_checksum: bool) -> Result<()> {
    let magic = if image.bands() == 1 { "P5" } else { "P6" };
    writeln!(out, "{magic}").map_err(io_failure)?;
    if has_checksum {
        writeln!(out, "# {BLANK_CHECKSUM}").map_err(io_failure)?;
    }
    let (width, height, white) = (image.width(), image.height(), image.white());
    writeln!(out, "{width} {height}\n{white}").map_err(io_failure)?;
    out.write_all(&big_endian(&image.samples)?)
        .map_err(io_failure)
}

/// Returns 8-bit or 16-bit samples as bytes, with the most significant byte first.
fn big_endian(samples: &Samples) -> Result<Cow<'_, [u8]>> {
    match samples {
        Samples::U8(values) => Ok(values.into()),
        Samples::U16(values) => Ok(values
            .iter()
            .flat_map(|value| value.to_be_bytes())
            .collect()),
        _ => Err(failed("this format holds only 8-bit and 16-bit samples")),
    }
}

/// Returns the number of bands, plus one if the image has alpha.
fn channels(image: &Raster) -> usize {
    image.bands() + usize::from(image.alpha.is_some())
}

/// Encodes `image` with its ICC profile, and with an EXIF block that holds its credits (author,
/// copyright, camera and dates) and the placeholder for the file's checksum.
fn encode_with_metadata(mut encoder: impl ImageEncoder, image: &Raster) -> Result<()> {
    if let Some(profile) = &image.metadata.profile {
        encoder
            .set_icc_profile(profile.to_vec())
            .map_err(io_failure)?;
    }
    encoder
        .set_exif_metadata(exif_bytes(&image.metadata, Some(BLANK_CHECKSUM))?)
        .map_err(io_failure)?;
    encode_pixels(encoder, image)
}

/// Passes the interleaved samples and alpha of `image` to one of the image crate's encoders.
fn encode_pixels(encoder: impl ImageEncoder, image: &Raster) -> Result<()> {
    let samples = image.interleaved();
    let Samples::U8(bytes) = &*samples else {
        return Err(failed("this format holds only 8-bit samples"));
    };
    let color = COLORS_8[channels(image) - 1];
    encoder
        .write_image(bytes, image.width() as u32, image.height() as u32, color)
        .map_err(io_failure)
}

/// Encodes a PNG with the png crate, since the image crate's encoder writes neither text chunks nor
/// a resolution.
fn encode_png(out: impl Write, image: &Raster) -> Result<()> {
    let samples = image.interleaved();
    let bytes = big_endian(&samples)?;
    let depth = match *samples {
        Samples::U8(_) => png::BitDepth::Eight,
        _ => png::BitDepth::Sixteen,
    };
    let metadata = &image.metadata;
    let mut info = png::Info::with_size(image.width() as u32, image.height() as u32);
    info.color_type = PNG_COLORS[channels(image) - 1];
    info.bit_depth = depth;
    info.icc_profile = metadata.profile.as_deref().map(Cow::from);
    info.pixel_dims = metadata.resolution.as_ref().and_then(png_density);
    if !metadata.credits.is_empty() {
        info.exif_metadata = Some(exif_bytes(metadata, None)?.into());
    }

    let mut encoder = png::Encoder::with_info(out, info).map_err(io_failure)?;
    // Higher levels take eight times as long, for half the size.
    encoder.set_compression(png::Compression::Fast);
    // Trying each filter on each row nearly always ends in this one.
    encoder.set_filter(png::Filter::Paeth);
    encoder
        .add_text_chunk("Software".into(), BLANK_CHECKSUM.into())
        .map_err(io_failure)?;
    // Many viewers show a PNG's own keywords, and not its EXIF.
    for (keyword, code) in [("Author", ARTIST), ("Copyright", COPYRIGHT)] {
        if let Some(text) = metadata.credits.get(&code) {
            encoder
                .add_itxt_chunk(keyword.into(), text.clone())
                .map_err(io_failure)?;
        }
    }
    let mut writer = encoder.write_header().map_err(io_failure)?;
    writer
        .write_image_data(&bytes)
        .and_then(|()| writer.finish())
        .map_err(io_failure)
}

/// Converts a resolution for PNG's `pHYs` chunk, if it can be stated there.
fn png_density(resolution: &Resolution) -> Option<png::PixelDimensions> {
    let (counts, unit) = match resolution.per_metre() {
        Some(counts) => (counts, png::Unit::Meter),
        None => (resolution.pixels_per_unit, png::Unit::Unspecified),
    };
    let (xppu, yppu) = whole_counts(counts)?;
    Some(png::PixelDimensions { xppu, yppu, unit })
}
