//! Reading JPEG. The image crate would return a file that is cut short as half grey, so this calls
//! zune-jpeg itself, in strict mode.

use std::io::Read;

use image::metadata::Orientation;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::read::Request;
use super::{damaged, failed};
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
    request.admit(width, height, space.num_components())?;
    request.pick_page(1)?;

    let mut decoder =
        JpegDecoder::new_with_options(ZCursor::new(&bytes), options.jpeg_set_out_colorspace(space));
    let mut samples = decoder.decode().map_err(damaged)?;
    if space.num_components() == 4 {
        samples
            .as_chunks_mut::<4>()
            .0
            .iter_mut()
            .for_each(|pixel| *pixel = inks(*pixel, space));
    }
    let (image, profile) = (
        Raster::new(width, height, space.num_components(), samples)?,
        decoder.icc_profile(),
    );
    let image = if image.bands() == 4 {
        image.inks_to_srgb(profile.as_deref())
    } else {
        image.with_profile(profile)
    };
    let orientation = decoder
        .exif()
        .and_then(|exif| Orientation::from_exif_chunk(exif));
    Ok(image.upright(orientation.map_or(1, |orientation| orientation.to_exif().into())))
}

/// Some cameras and editors leave stray bytes between the header's segments. Viewers pass over them, and
/// strict mode would not.
fn drop_padding(bytes: &mut Vec<u8>) {
    const START_OF_SCAN: u8 = 0xDA;
    let (mut read, mut kept) = (2, 2);
    while let [first, marker, high, low, ..] = bytes[read.min(bytes.len())..] {
        let end = read + 2 + usize::from(u16::from_be_bytes([high, low]));
        if first != 0xFF || matches!(marker, 0 | 0xFF) {
            read += 1;
        } else if marker == START_OF_SCAN || end > bytes.len() {
            break;
        } else {
            bytes.copy_within(read..end, kept);
            (read, kept) = (end, kept + end - read);
        }
    }
    bytes.drain(kept..read);
}

/// Adobe stores inks inverted, and in YCCK it stores the first three as if they were RGB in YCbCr.
fn inks(stored: [u8; 4], space: ColorSpace) -> [u8; 4] {
    if space == ColorSpace::CMYK {
        return stored.map(|value| !value);
    }
    let (y, cb, cr) = (
        f32::from(stored[0]) + 0.5,
        f32::from(stored[1]) - 128.0,
        f32::from(stored[2]) - 128.0,
    );
    [
        (y + 1.402 * cr) as u8,
        (y - 0.344_136 * cb - 0.714_136 * cr) as u8,
        (y + 1.772 * cb) as u8,
        !stored[3],
    ]
}
