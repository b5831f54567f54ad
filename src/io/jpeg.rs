//! Reads JPEG by calling zune-jpeg directly, in strict mode. Through the image crate, a truncated
//! file would decode without an error, as half grey.

use std::io::Read;

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions};

use super::errors::{cut_short, io_failure, undecodable, unsupported};
use super::notes::{Decoded, Notes};
use super::request::ReadRequest;
use super::tiff::exif_notes;
use crate::error::{Error, Result};
use crate::raster::{Raster, Resolution};
use crate::{memory, parallel};

/// The weights of red, green and blue in JPEG's luma, from ITU-R BT.601.
pub(super) const JFIF_WEIGHTS: [f32; 3] = [0.299, 0.587, 0.114];

/// Length of a JPEG marker: the byte 0xFF and a code.
pub(super) const MARKER_BYTES: usize = 2;
/// The code of the marker whose segment is the last before the coded pixels.
pub(super) const START_OF_SCAN: u8 = 0xDA;
const JFIF_SEGMENT: u8 = 0xE0;
/// The most pixels that one byte of JPEG can encode, since each 8×8 block takes at least one bit.
const MOST_PIXELS_PER_BYTE: usize = 8 * 64;

/// Decodes a JPEG file to grey or RGB. CMYK is converted to sRGB.
pub(super) fn read(mut source: impl Read, request: &mut ReadRequest) -> Result<Decoded> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).map_err(io_failure)?;
    let stream = JpegStream::new(bytes)?;
    let [width, height] = stream.size;
    let space = match stream.space {
        space @ (ColorSpace::Luma | ColorSpace::CMYK | ColorSpace::YCCK) => space,
        _ => ColorSpace::RGB,
    };
    let bands = space.num_components();
    request.admit(width, height, bands)?;
    request.pick_page(1)?;

    let mut samples = stream.decode(space)?;
    let is_inks = bands == 4;
    if is_inks {
        let (pixels, _) = samples.as_chunks_mut::<4>();
        for pixel in pixels {
            *pixel = inks(*pixel, space);
        }
    }
    let image = Raster::new(width, height, bands, samples)?;
    let image = if is_inks {
        image.inks_to_srgb(stream.profile.as_deref())
    } else {
        image.with_profile(stream.profile)
    };
    Ok(stream.notes.attach(image))
}

/// One JPEG image whose header has been parsed, and whose pixels are not yet decoded.
pub(super) struct JpegStream {
    bytes: Vec<u8>,
    /// Width and height in pixels.
    pub size: [usize; 2],
    /// The colour space in which the components are coded, such as YCbCr.
    pub space: ColorSpace,
    pub notes: Notes,
    profile: Option<Vec<u8>>,
}

impl JpegStream {
    /// Parses the header of the JPEG in `bytes`. Fails if it is damaged or uses a coding that is
    /// not supported.
    pub fn new(mut bytes: Vec<u8>) -> Result<Self> {
        let mut density = None;
        let mut lacking = None;
        drop_padding(&mut bytes, |marker, data| {
            lacking = lacking.or(lacking_feature(marker, data));
            if marker == JFIF_SEGMENT {
                density = density.take().or(jfif_density(data));
            }
        });
        if let Some(feature) = lacking {
            return Err(unsupported(feature));
        }
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&bytes), options());
        decoder.decode_headers().map_err(refused)?;
        let (width, height) = decoder.dimensions().unwrap_or_default();
        let exif = decoder.exif().map(|exif| exif_notes(exif));
        let xmp = decoder.xmp().map(|xmp| Notes::of_xmp(xmp));
        let mut notes = exif.unwrap_or_default().or(xmp.unwrap_or_default());
        notes.resolution = density.or(notes.resolution);
        Ok(Self {
            size: [width, height],
            space: decoder.input_colorspace().unwrap_or(ColorSpace::YCbCr),
            notes,
            profile: decoder.icc_profile(),
            bytes,
        })
    }

    /// Decodes the pixels to interleaved 8-bit samples in the given colour `space`.
    pub fn decode(&self, space: ColorSpace) -> Result<Vec<u8>> {
        let [width, height] = self.size;
        if width * height / MOST_PIXELS_PER_BYTE > self.bytes.len() {
            return Err(cut_short());
        }
        let options = options().jpeg_set_out_colorspace(space);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&self.bytes), options);
        decoder.decode_headers().map_err(refused)?;
        let mut samples = memory::zeros(decoder.output_buffer_size().unwrap_or_default());
        // The system takes about as long to provide fresh memory as the decoder takes to fill it.
        // Writing to it first lets all cores share that work.
        parallel::for_chunks(&mut samples, 1 << 20, |_, samples| samples.fill(0));
        decoder.decode_into(&mut samples).map_err(refused)?;
        Ok(samples)
    }
}

/// Returns the decoder's settings: strict, and with no size limit of its own.
fn options() -> DecoderOptions {
    DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
}

/// Translates an error from zune-jpeg into a truncated or a damaged file.
fn refused(error: DecodeErrors) -> Error {
    match error {
        DecodeErrors::ExhaustedData => cut_short(),
        error => undecodable(error),
    }
}

/// Returns the name of the coding that a header segment announces, if the decoder does not support
/// it.
fn lacking_feature(marker: u8, data: &[u8]) -> Option<&'static str> {
    match (marker, data) {
        (0xC1 | 0xC2, [12, ..]) => Some("12-bit JPEG"),
        (0xC3 | 0xCB, _) => Some("lossless JPEG"),
        (0xC5..=0xC7 | 0xCD..=0xCF, _) => Some("hierarchical JPEG"),
        (0xC9 | 0xCA, _) => Some("JPEG with arithmetic coding"),
        (0xF7, _) => Some("JPEG-LS"),
        _ => None,
    }
}

/// Returns the resolution stated in the `data` of a JFIF segment.
fn jfif_density(data: &[u8]) -> Option<Resolution> {
    let [_major, _minor, unit, counts @ ..] = data.strip_prefix(b"JFIF\0")? else {
        return None;
    };
    let [across, down, ..] = counts.as_chunks::<2>().0 else {
        return None;
    };
    let unit = ["", "inch", "cm"].get(usize::from(*unit))?;
    Resolution::new(
        [across, down].map(|&count| u16::from_be_bytes(count).into()),
        unit,
    )
}

/// Removes stray bytes between the segments of a JPEG header, and calls `visit` with each segment's
/// marker and data. Some cameras and editors leave such bytes, which viewers ignore and strict mode
/// would refuse.
fn drop_padding(bytes: &mut Vec<u8>, mut visit: impl FnMut(u8, &[u8])) {
    const LENGTH_BYTES: usize = 2;
    // The marker that starts the image has no length after it.
    let mut read = MARKER_BYTES.min(bytes.len());
    let mut kept = read;
    while let [first, marker, high, low, ..] = bytes[read..] {
        let length = usize::from(u16::from_be_bytes([high, low]));
        let end = read + MARKER_BYTES + length;
        if first != 0xFF || matches!(marker, 0 | 0xFF) {
            read += 1;
        } else if marker == START_OF_SCAN || end > bytes.len() {
            break;
        } else {
            visit(
                marker,
                bytes
                    .get(read + MARKER_BYTES + LENGTH_BYTES..end)
                    .unwrap_or_default(),
            );
            bytes.copy_within(read..end, kept);
            kept += end - read;
            read = end;
        }
    }
    bytes.drain(kept..read);
}

/// Converts Y from 0 to 255, and Cb and Cr centred on zero, to RGB. The second argument holds the
/// weights of red, green and blue in Y.
pub(super) fn rgb_of_luma_chroma(
    [luma, cb, cr]: [f32; 3],
    [of_red, of_green, of_blue]: [f32; 3],
) -> [u8; 3] {
    let red = luma + cr * (2.0 - 2.0 * of_red);
    let blue = luma + cb * (2.0 - 2.0 * of_blue);
    let green = (luma - of_red * red - of_blue * blue) / of_green;
    // The half makes the cast round to the nearest.
    [red, green, blue].map(|value| (value + 0.5) as u8)
}

/// Converts a stored CMYK or YCCK pixel to CMYK in which 0 means no ink. Adobe stores inks
/// inverted, and in YCCK it codes the first three as if they were RGB.
fn inks(stored: [u8; 4], space: ColorSpace) -> [u8; 4] {
    if space == ColorSpace::CMYK {
        return stored.map(|value| !value);
    }
    let [luma, cb, cr, _] = stored.map(f32::from);
    let [cyan, magenta, yellow] = rgb_of_luma_chroma([luma, cb - 128.0, cr - 128.0], JFIF_WEIGHTS);
    [cyan, magenta, yellow, !stored[3]]
}
