//! The mark by which our outputs are told from everybody else's files.
//!
//! The mark is our name and a checksum of the whole file, as in `modeseek 5f3a9c1e`. Editors keep
//! the name of a file's maker, so the name alone would not show that a picture was retouched. An
//! encoder writes [`BLANK_CHECKSUM`] wherever its format has room for a remark, and [`seal`] fills in
//! the checksum. Tables and arrays have no such room, and are known by their headers.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::{Crc, CrcWriter};
use image::codecs::webp::WebPDecoder;
use memchr::memmem;

use super::png_chunks::Chunks;
use super::sniff::{self, Kind};
use super::whole_file::ReadWriteSeek;
use super::{codecs, npy, table, tiff};

const NAME: &str = "modeseek";
pub(super) const BLANK_CHECKSUM: &str = "modeseek 00000000";
const DIGITS: usize = 8;
/// What precedes the mark in its chunk of a PNG.
const PNG_CHUNK_START: &[u8] = b"tEXtSoftware\0";
/// Holds a JPEG's EXIF, and the header of a table of 256 named bands.
const HEAD_BYTES: u64 = 1 << 17;
/// A remark lies this close to the start or the end of its file.
const REMARK_BYTES: usize = 512;

/// Whether an [`Output`](super::Output) wrote this file, and nothing has changed it since.
///
/// Of a GeoPackage, that is said of its layer `regions`. Tables and `.npy` files are known by their
/// headers, so there a changed value does not show.
pub fn is_own_output(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    // Reading from a pipe would use up its bytes.
    path.is_file() && inspect(path).unwrap_or(false)
}

fn inspect(path: &Path) -> io::Result<bool> {
    let mut file = BufReader::new(File::open(path)?);
    let kind = sniff::kind_of(&mut file)?;
    let maker = match kind {
        Some(Kind::Png) => Chunks::before_pixels(&mut file).notes.software,
        Some(Kind::Tiff) => tiff::software(path),
        Some(Kind::WebP) => WebPDecoder::new(&mut file)
            .ok()
            .and_then(|mut decoder| codecs::embedded_notes(&mut decoder).software),
        _ => {
            let mut head = Vec::new();
            file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
            #[cfg(feature = "geopackage")]
            if super::geopackage::is_database(&head) {
                return Ok(super::geopackage::has_own_layer(path));
            }
            if npy::is_own_header(&head) || table::is_own_header(&head) {
                return Ok(true);
            }
            match kind {
                Some(Kind::Jpeg) => memmem::find(&head, b"Exif\0\0")
                    .and_then(|start| tiff::exif_notes(&head[start..]).software),
                _ => remark(&head, &mut file)?,
            }
        }
    };
    match maker {
        // The pictures of release 0.2.0 have the name alone.
        Some(maker) if maker == NAME => Ok(true),
        Some(maker) if maker.starts_with(NAME) && maker.len() == BLANK_CHECKSUM.len() => {
            let found = MarkPlace::find(&mut file, &maker)?;
            Ok(found.is_some_and(|place| place.mark(&mut file).is_ok_and(|due| due == maker)))
        }
        _ => Ok(false),
    }
}

/// What looks like a mark near either end of a file.
fn remark(head: &[u8], file: &mut (impl Read + Seek)) -> io::Result<Option<String>> {
    let length = file.seek(SeekFrom::End(0))?;
    file.seek(SeekFrom::Start(length.saturating_sub(REMARK_BYTES as u64)))?;
    let mut ends = head[..head.len().min(REMARK_BYTES)].to_vec();
    file.read_to_end(&mut ends)?;
    let is_mark = |text: &&[u8]| text[NAME.len() + 1..].iter().all(u8::is_ascii_hexdigit);
    let mark = memmem::find_iter(&ends, NAME.as_bytes())
        .filter_map(|start| ends.get(start..start + BLANK_CHECKSUM.len()))
        .find(is_mark);
    Ok(mark.map(|mark| String::from_utf8_lossy(mark).into()))
}

/// Fills the checksum into the blank mark of a finished file, if it has one.
pub(super) fn seal(mut file: &mut dyn ReadWriteSeek) -> io::Result<()> {
    let Some(place) = MarkPlace::find(&mut file, BLANK_CHECKSUM)? else {
        return Ok(());
    };
    let mark = place.mark(&mut file)?;
    file.seek(SeekFrom::Start(place.start))?;
    file.write_all(mark.as_bytes())?;
    if place.is_in_png {
        let mut of_chunk = Crc::new();
        of_chunk.update(&[PNG_CHUNK_START, mark.as_bytes()].concat());
        file.write_all(&of_chunk.sum().to_be_bytes())?;
    }
    Ok(())
}

/// The same for a file in memory.
pub(super) fn sealed(bytes: Vec<u8>) -> Vec<u8> {
    let mut file = io::Cursor::new(bytes);
    // Memory gives no errors.
    seal(&mut file).ok();
    file.into_inner()
}

/// Where a mark lies in its file.
struct MarkPlace {
    start: u64,
    /// There the checksum of its chunk follows it, and changes with it.
    is_in_png: bool,
}

impl MarkPlace {
    fn find(file: &mut (impl Read + Seek), mark: &str) -> io::Result<Option<Self>> {
        file.rewind()?;
        let is_in_png = sniff::kind_of(file)? == Some(Kind::Png);
        let lead: &[u8] = if is_in_png { PNG_CHUNK_START } else { b"" };
        let wanted = [lead, mark.as_bytes()].concat();
        let mut window = Vec::new();
        let mut passed = 0;
        while file.by_ref().take(HEAD_BYTES).read_to_end(&mut window)? > 0 {
            if let Some(offset) = memmem::find(&window, &wanted) {
                let start = passed + (offset + lead.len()) as u64;
                return Ok(Some(Self { start, is_in_png }));
            }
            let done = window.len().saturating_sub(wanted.len());
            window.drain(..done);
            passed += done as u64;
        }
        Ok(None)
    }

    /// The mark that the rest of the file calls for.
    fn mark(&self, file: &mut (impl Read + Seek)) -> io::Result<String> {
        let mut all = CrcWriter::new(io::sink());
        file.rewind()?;
        io::copy(&mut file.by_ref().take(self.start), &mut all)?;
        let skipped = BLANK_CHECKSUM.len() + if self.is_in_png { size_of::<u32>() } else { 0 };
        file.seek_relative(skipped as i64)?;
        io::copy(file, &mut all)?;
        Ok(mark_of(all.crc().sum()))
    }
}

pub(super) fn mark_of(checksum: u32) -> String {
    format!("{NAME} {checksum:0DIGITS$x}")
}
