//! Reading PNG, WebP, GIF, BMP and PNM, through the image crate.

use std::io::{BufRead, Seek};
use std::ops::Range;

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{
    AnimationDecoder, DynamicImage, Frames, ImageDecoder, ImageFormat, ImageReader, Limits,
};
use moxcms::{ColorProfile, curve_from_gamma};

use super::errors::damaged;
use super::request::Request;
use crate::error::Result;
use crate::raster::Raster;

/// The power of the curve that sRGB is close to, and how far a PNG's may differ and still mean it.
const SRGB_POWER: f32 = 2.2;
const SRGB_POWER_TOLERANCE: f32 = 0.05;
/// A power outside this range is taken for a mistake, and ignored.
const PLAUSIBLE_POWERS: Range<f32> = 0.1..10.0;
/// Where an ICC profile holds its date of creation.
const PROFILE_DATE: Range<usize> = 24..36;
/// Midnight on 1 January 2000, as six big-endian 16-bit numbers.
const FIXED_DATE: [u8; 12] = [7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0];

/// What a decoder knows before the pixels.
struct Header {
    profile: Option<Vec<u8>>,
    orientation: u16,
}

fn header(decoder: &mut impl ImageDecoder, request: &Request) -> Result<Header> {
    let (width, height) = decoder.dimensions();
    let bands = decoder.color_type().channel_count();
    request.admit(width as usize, height as usize, bands.into())?;
    // The crate's own limit of 512 MiB would refuse a 200-megapixel photo.
    decoder.set_limits(Limits::no_limits()).map_err(damaged)?;
    let orientation = decoder
        .orientation()
        .map_or(1, |orientation| orientation.to_exif().into());
    Ok(Header {
        profile: decoder.icc_profile().ok().flatten(),
        orientation,
    })
}

pub(super) fn read(
    source: impl BufRead + Seek,
    format: ImageFormat,
    request: &mut Request,
) -> Result<Raster> {
    let (image, header) = match format {
        ImageFormat::Gif => read_gif(source, request)?,
        ImageFormat::WebP => read_webp(source, request)?,
        ImageFormat::Png => read_png(source, request)?,
        _ => read_other(source, format, request)?,
    };
    Ok(Raster::from(image)
        .with_profile(header.profile)
        .upright(header.orientation))
}

fn read_gif(source: impl BufRead + Seek, request: &mut Request) -> Result<(DynamicImage, Header)> {
    let mut decoder = GifDecoder::new(source).map_err(damaged)?;
    let header = header(&mut decoder, request)?;
    let image = frame(decoder.into_frames(), request)?;
    Ok((image, header))
}

fn read_webp(source: impl BufRead + Seek, request: &mut Request) -> Result<(DynamicImage, Header)> {
    let mut decoder = WebPDecoder::new(source).map_err(damaged)?;
    let header = header(&mut decoder, request)?;
    let image = if decoder.has_animation() {
        frame(decoder.into_frames(), request)?
    } else {
        still(decoder, 1, request)?
    };
    Ok((image, header))
}

fn read_png(source: impl BufRead + Seek, request: &mut Request) -> Result<(DynamicImage, Header)> {
    let mut decoder = PngDecoder::new(source).map_err(damaged)?;
    let mut header = header(&mut decoder, request)?;
    if header.profile.is_none()
        && let Ok(Some(gamma)) = decoder.gamma_value()
    {
        header.profile = gamma_profile(gamma, decoder.color_type().has_color());
    }
    let is_animated = decoder.is_apng().map_err(damaged)?;
    let image = if is_animated && request.page() > 0 {
        let animation = decoder.apng().map_err(damaged)?;
        frame(animation.into_frames(), request)?
    } else {
        // For the first page, it only matters whether there are more.
        let pages = if is_animated { 2 } else { 1 };
        still(decoder, pages, request)?
    };
    Ok((image, header))
}

fn read_other(
    source: impl BufRead + Seek,
    format: ImageFormat,
    request: &mut Request,
) -> Result<(DynamicImage, Header)> {
    let mut reader = ImageReader::with_format(source, format);
    reader.no_limits();
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let header = header(&mut decoder, request)?;
    let image = still(decoder, 1, request)?;
    Ok((image, header))
}

fn still(decoder: impl ImageDecoder, pages: usize, request: &mut Request) -> Result<DynamicImage> {
    request.pick_page(pages)?;
    DynamicImage::from_decoder(decoder).map_err(damaged)
}

/// Frames always come with alpha, which is dropped if it is opaque.
fn frame(frames: Frames, request: &mut Request) -> Result<DynamicImage> {
    let mut pages = 0;
    let mut wanted = None;
    // One frame past the wanted one shows whether there are more.
    for frame in frames.take(request.page().saturating_add(2)) {
        let frame = frame.map_err(damaged)?;
        if pages == request.page() {
            wanted = Some(frame.into_buffer());
        }
        pages += 1;
    }
    request.pick_page(pages)?;
    let image = wanted.unwrap_or_default();
    let is_opaque = image.pixels().all(|pixel| pixel[3] == u8::MAX);
    Ok(if is_opaque {
        DynamicImage::from(image).into_rgb8().into()
    } else {
        image.into()
    })
}

/// A profile that stands for a PNG's gamma, unless that is sRGB's own.
fn gamma_profile(gamma: f64, has_color: bool) -> Option<Vec<u8>> {
    let power = gamma.recip() as f32;
    if !PLAUSIBLE_POWERS.contains(&power) || (power - SRGB_POWER).abs() <= SRGB_POWER_TOLERANCE {
        return None;
    }
    let profile = if has_color {
        let mut profile = ColorProfile::new_srgb();
        profile.red_trc = Some(curve_from_gamma(power));
        profile.green_trc = Some(curve_from_gamma(power));
        profile.blue_trc = Some(curve_from_gamma(power));
        // These would still say that it is sRGB.
        profile.cicp = None;
        profile.description = None;
        profile
    } else {
        ColorProfile::new_gray_with_gamma(power)
    };
    let mut bytes = profile.encode().ok()?;
    // The header's date of creation would make the output differ from run to run.
    bytes.get_mut(PROFILE_DATE)?.copy_from_slice(&FIXED_DATE);
    Some(bytes)
}
