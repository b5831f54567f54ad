//! Reading JPEG. The image crate would return a file that is cut short as half grey, so this calls
//! zune-jpeg itself, in strict mode.

use std::io::Read;

use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::errors::{damaged, failed};
use super::request::Request;
use crate::error::Result;
use crate::raster::Raster;

pub(super) fn read(mut source: impl Read, request: &mut Request) -> Result<Raster> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).map_err(failed)?;
    drop_padding(&mut bytes);
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
    decoder.decode_headers().map_err(damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let space = match decoder.input_colorspace() {
        Some(space @ (ColorSpace::Luma | ColorSpace::CMYK | ColorSpace::YCCK)) => space,
        _ => ColorSpace::RGB,
    };
    let bands = space.num_components();
    request.admit(width, height, bands)?;
    request.pick_page(1)?;

    let options = options.jpeg_set_out_colorspace(space);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options);
    let mut samples = decoder.decode().map_err(damaged)?;
    let is_inks = bands == 4;
    if is_inks {
        let (pixels, _) = samples.as_chunks_mut::<4>();
        for pixel in pixels {
            *pixel = inks(*pixel, space);
        }
    }
    let image = Raster::new(width, height, bands, samples)?;
    let profile = decoder.icc_profile();
    let image = if is_inks {
        image.inks_to_srgb(profile.as_deref())
    } else {
        image.with_profile(profile)
    };
    let orientation = decoder
        .exif()
        .and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok(image.upright(orientation.map_or(1, |orientation| orientation.to_exif().into())))
}

/// Some cameras and editors leave stray bytes between the header's segments. Viewers pass over
/// them, and strict mode would not.
fn drop_padding(bytes: &mut Vec<u8>) {
    const START_OF_SCAN: u8 = 0xDA;
    const MARKER_BYTES: usize = 2;
    // The marker that starts the image has no length after it.
    let mut read = MARKER_BYTES;
    let mut kept = MARKER_BYTES;
    while let [first, marker, high, low, ..] = bytes[read.min(bytes.len())..] {
        let length = usize::from(u16::from_be_bytes([high, low]));
        let end = read + MARKER_BYTES + length;
        if first != 0xFF || matches!(marker, 0 | 0xFF) {
            read += 1;
        } else if marker == START_OF_SCAN || end > bytes.len() {
            break;
        } else {
            bytes.copy_within(read..end, kept);
            kept += end - read;
            read = end;
        }
    }
    bytes.drain(kept..read);
}

/// Adobe stores inks inverted, and in YCCK it stores the first three as if they were RGB in YCbCr.
fn inks(stored: [u8; 4], space: ColorSpace) -> [u8; 4] {
    if space == ColorSpace::CMYK {
        return stored.map(|value| !value);
    }
    // The half makes the casts below round to the nearest. The factors are JFIF's.
    let y = f32::from(stored[0]) + 0.5;
    let cb = f32::from(stored[1]) - 128.0;
    let cr = f32::from(stored[2]) - 128.0;
    [
        (y + 1.402 * cr) as u8,
        (y - 0.344_136 * cb - 0.714_136 * cr) as u8,
        (y + 1.772 * cb) as u8,
        !stored[3],
    ]
}
