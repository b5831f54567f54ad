//! Reading PNG, WebP, GIF, BMP and PNM, through the image crate.

use std::io::{BufRead, Seek};

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{
    AnimationDecoder, DynamicImage, Frames, ImageDecoder, ImageFormat, ImageReader, Limits,
};
use moxcms::{ColorProfile, curve_from_gamma};

use super::damaged;
use super::read::Request;
use crate::error::Result;
use crate::raster::Raster;

/// What a decoder knows before the pixels.
struct Header {
    profile: Option<Vec<u8>>,
    orientation: u16,
}

fn header(decoder: &mut impl ImageDecoder, request: &Request) -> Result<Header> {
    let (width, height) = decoder.dimensions();
    request.admit(
        width as usize,
        height as usize,
        decoder.color_type().channel_count().into(),
    )?;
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
        ImageFormat::Gif => {
            let mut decoder = GifDecoder::new(source).map_err(damaged)?;
            let header = header(&mut decoder, request)?;
            (frame(decoder.into_frames(), request)?, header)
        }
        ImageFormat::WebP => {
            let mut decoder = WebPDecoder::new(source).map_err(damaged)?;
            let header = header(&mut decoder, request)?;
            (
                if decoder.has_animation() {
                    frame(decoder.into_frames(), request)?
                } else {
                    still(decoder, 1, request)?
                },
                header,
            )
        }
        ImageFormat::Png => {
            let mut decoder = PngDecoder::new(source).map_err(damaged)?;
            let mut header = header(&mut decoder, request)?;
            let gamma = decoder.gamma_value().ok().flatten();
            header.profile = header
                .profile
                .or_else(|| gamma_profile(gamma?, decoder.color_type().has_color()));
            match decoder.is_apng().map_err(damaged)? {
                true if request.page() > 0 => (
                    frame(decoder.apng().map_err(damaged)?.into_frames(), request)?,
                    header,
                ),
                is_animated => (
                    still(decoder, 1 + usize::from(is_animated), request)?,
                    header,
                ),
            }
        }
        _ => {
            let mut reader = ImageReader::with_format(source, format);
            reader.no_limits();
            let mut decoder = reader.into_decoder().map_err(damaged)?;
            let header = header(&mut decoder, request)?;
            (still(decoder, 1, request)?, header)
        }
    };
    Ok(Raster::from(image)
        .with_profile(header.profile)
        .upright(header.orientation))
}

fn still(decoder: impl ImageDecoder, pages: usize, request: &mut Request) -> Result<DynamicImage> {
    request.pick_page(pages)?;
    DynamicImage::from_decoder(decoder).map_err(damaged)
}

/// Frames always come with alpha, which is dropped if it is opaque.
fn frame(frames: Frames, request: &mut Request) -> Result<DynamicImage> {
    let (mut pages, mut wanted) = (0, None);
    for frame in frames.take(request.page().saturating_add(2)) {
        let frame = frame.map_err(damaged)?;
        wanted = wanted.or((pages == request.page()).then(|| frame.into_buffer()));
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
    let power = Some(gamma.recip() as f32)
        .filter(|power| (0.1..10.0).contains(power) && (power - 2.2).abs() > 0.05)?;
    let mut profile = if has_color {
        ColorProfile::new_srgb()
    } else {
        ColorProfile::new_gray_with_gamma(power)
    };
    if has_color {
        [profile.red_trc, profile.green_trc, profile.blue_trc] =
            [0; 3].map(|_| Some(curve_from_gamma(power)));
        (profile.cicp, profile.description) = (None, None);
    }
    let mut bytes = profile.encode().ok()?;
    // The header's date of creation would make the output differ from run to run.
    bytes
        .get_mut(24..36)?
        .copy_from_slice(&[7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]);
    Some(bytes)
}
