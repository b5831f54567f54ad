//! Telling our own outputs from other people's pictures.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use image::codecs::webp::WebPDecoder;

use super::notes::{Notes, SOFTWARE};
use super::png_chunks::Chunks;
use super::sniff::{self, Kind};
use super::{codecs, jpeg, tiff};

/// How the compressed pixels start in every PNG of release 0.1.0: with fdeflate's fixed table.
const FAST_DEFLATE: &[u8] = &[120, 1, 237, 192, 3, 160, 36, 89, 150, 198, 241, 255];
/// How every JPEG of release 0.1.0 starts: JFIF 1.02, with square pixels of no size.
const PLAIN_JFIF: &[u8] = b"\xFF\xD8\xFF\xE0\0\x10JFIF\0\x01\x02\0\0\x01\0\x01";
/// Enough for the header of any JPEG that we write.
const JPEG_HEADER_BYTES: u64 = 1 << 22;

/// Whether an [`Output`](super::Output) wrote this picture, or `None` if that cannot be told.
///
/// PNG, JPEG, WebP and TIFF outputs name their maker. Other formats cannot, and release 0.1.0 did
/// not.
pub fn is_own_output(path: impl AsRef<Path>) -> Option<bool> {
    let path = path.as_ref();
    let kind = sniff::kind_of_file(path)?;
    if matches!(kind, Kind::Gif | Kind::Bmp | Kind::Pnm | Kind::Npy) {
        return None;
    }
    let Some((notes, is_encoded_like_ours)) = inspect(path, kind) else {
        return Some(false);
    };
    let is_blank = notes.credits.is_empty() && notes.resolution.is_none();
    match notes.software {
        None if is_encoded_like_ours && is_blank => None,
        software => Some(software.as_deref() == Some(SOFTWARE)),
    }
}

/// A file's notes, and whether its encoder could be ours.
fn inspect(path: &Path, kind: Kind) -> Option<(Notes, bool)> {
    let mut source = BufReader::new(File::open(path).ok()?);
    match kind {
        Kind::Png => {
            let chunks = Chunks::read(&mut source);
            Some((
                chunks.notes,
                chunks.start_of_pixels.starts_with(FAST_DEFLATE),
            ))
        }
        Kind::Jpeg => {
            let mut bytes = Vec::new();
            source
                .take(JPEG_HEADER_BYTES)
                .read_to_end(&mut bytes)
                .ok()?;
            let is_plain = bytes.starts_with(PLAIN_JFIF);
            Some((jpeg::Stream::new(bytes).ok()?.notes, is_plain))
        }
        Kind::WebP => Some((
            codecs::embedded_notes(&mut WebPDecoder::new(source).ok()?),
            true,
        )),
        Kind::Tiff => tiff::notes_of_file(tiff::Source::File(path)).ok(),
        _ => None,
    }
}
