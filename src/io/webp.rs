//! Encoding lossy WebP, with libwebp.
//!
//! The lossy encoder of image-webp needs no C compiler, but on three photos at quality 80 it was 4
//! to 7 dB worse at about the same size.

use std::io::Write;

use super::checksum::BLANK_CHECKSUM;
use super::errors::{failed, io_failure};
use super::tiff::exif_bytes;
use crate::error::Result;
use crate::raster::Raster;

/// Length of the file's header: `RIFF`, the length of the rest, and `WEBP`.
const HEADER_BYTES: usize = 12;
/// Length of the whole `VP8X` chunk, which states the image's size and which chunks follow.
const VP8X_BYTES: usize = 18;
/// The bit of the `VP8X` chunk that announces an ICC profile.
const HAS_PROFILE: u8 = 1 << 5;
/// The bit of the `VP8X` chunk that announces alpha.
const HAS_ALPHA: u8 = 1 << 4;
/// The bit of the `VP8X` chunk that announces an EXIF block.
const HAS_EXIF: u8 = 1 << 3;

/// Encodes an 8-bit RGB image at a `quality` from 1 to 100. Any alpha is kept exactly. The file
/// gets the image's ICC profile, and an EXIF block with its credits and a blank checksum.
pub(super) fn encode_lossy(out: &mut dyn Write, quality: u8, image: &Raster) -> Result<()> {
    let layout = match image.alpha {
        Some(_) => webp::PixelLayout::Rgba,
        None => webp::PixelLayout::Rgb,
    };
    let (width, height) = (image.width() as u32, image.height() as u32);
    let plain = webp::Encoder::new(image.interleaved().bytes(), layout, width, height)
        .encode_simple(false, quality.into())
        .map_err(|cause| {
            failed(format!(
                "cannot be encoded as lossy WebP ({cause:?}); lower `quality`, or use .jpg"
            ))
        })?;

    // The encoder takes no metadata, so its chunks move to a new file. It writes a `VP8X` chunk
    // only if some pixel is not opaque.
    let (mut flags, pixel_chunks) = match &plain[HEADER_BYTES..] {
        chunks if chunks.starts_with(b"VP8X") => (HAS_EXIF | HAS_ALPHA, &chunks[VP8X_BYTES..]),
        chunks => (HAS_EXIF, chunks),
    };
    let mut profile = Vec::new();
    if let Some(bytes) = &image.metadata.profile {
        flags |= HAS_PROFILE;
        profile = chunk(b"ICCP", bytes);
    }
    let [right, bottom] = [width, height].map(|side| (side - 1).to_le_bytes());
    let features = chunk(
        b"VP8X",
        &[&[flags, 0, 0, 0], &right[..3], &bottom[..3]].concat(),
    );
    let exif = chunk(b"EXIF", &exif_bytes(&image.metadata, Some(BLANK_CHECKSUM))?);
    let body = [&b"WEBP"[..], &features, &profile, pixel_chunks, &exif].concat();
    out.write_all(&chunk(b"RIFF", &body)).map_err(io_failure)
}

/// Returns a RIFF chunk: its name, the length of `data`, and the data padded to an even length.
fn chunk(name: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let length = (data.len() as u32).to_le_bytes();
    [&name[..], &length, data, &[0][..data.len() % 2]].concat()
}
