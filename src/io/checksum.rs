//! The checksum that an output carries inside itself, as in `modeseek 5f3a9c1e`.
//!
//! Editors keep the name of the program that made a file, so the name alone would not show that an
//! image was retouched. The eight digits are therefore the CRC-32 of all the other bytes of the
//! file. An encoder writes [`BLANK_CHECKSUM`] wherever its format has room for a comment, and
//! [`seal`] fills in the digits afterwards. Formats with no such room use the
//! [registry](super::registry) instead.

use std::io::{self, Read, Seek, SeekFrom};

use flate2::{Crc, CrcWriter};
use memchr::memmem;

use super::whole_file::ReadWriteSeek;

/// The text before the digits of a checksum.
const PREFIX: &str = "modeseek ";
/// The placeholder that an encoder writes where the file's checksum belongs. Once the file is
/// complete, [`seal`] replaces the zeros with the CRC-32 of all its other bytes.
pub(super) const BLANK_CHECKSUM: &str = "modeseek 00000000";
const PNG_SIGNATURE: &[u8] = b"\x89PNG";
/// The type and keyword of the PNG chunk whose text is the checksum.
const PNG_CHUNK_START: &[u8] = b"tEXtSoftware\0";
/// Number of bytes that are read at a time when a file is searched for its checksum. It is twice
/// the longest EXIF block, which holds the checksum near the start of a JPEG file and at the end of
/// a WebP file.
const WINDOW_BYTES: u64 = 1 << 17;

/// Returns the text that states a CRC-32 in a file, such as `modeseek 5f3a9c1e`.
pub(super) fn text_of(crc: u32) -> String {
    format!("{PREFIX}{crc:08x}")
}

/// Computes the CRC-32 of a finished output file, and writes it over the placeholder
/// ([`BLANK_CHECKSUM`]) that the encoder left. A file without the placeholder is left as it is.
pub(super) fn seal(mut file: &mut dyn ReadWriteSeek) -> io::Result<()> {
    let Some(field) = ChecksumField::find(&mut file, BLANK_CHECKSUM)? else {
        return Ok(());
    };
    let checksum = field.compute(&mut file)?;
    file.seek(SeekFrom::Start(field.start))?;
    file.write_all(checksum.as_bytes())?;
    if field.is_in_png {
        let mut chunk_crc = Crc::new();
        chunk_crc.update(&[PNG_CHUNK_START, checksum.as_bytes()].concat());
        file.write_all(&chunk_crc.sum().to_be_bytes())?;
    }
    Ok(())
}

/// Returns the bytes of a finished output file, with their CRC-32 written over the placeholder
/// ([`BLANK_CHECKSUM`]) that the encoder left.
pub(super) fn sealed(bytes: Vec<u8>) -> Vec<u8> {
    let mut file = io::Cursor::new(bytes);
    // Reading and writing memory cannot fail.
    seal(&mut file).ok();
    file.into_inner()
}

/// Returns the first checksum text, such as `modeseek 5f3a9c1e`, near the start or the end of a
/// file. The middle is not read, so a large file that modeseek did not write is ruled out quickly.
pub(super) fn find_near_ends(file: &mut (impl Read + Seek)) -> io::Result<Option<String>> {
    let length = file.seek(SeekFrom::End(0))?;
    let mut ends = Vec::new();
    for start in [0, length.saturating_sub(WINDOW_BYTES)] {
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(WINDOW_BYTES).read_to_end(&mut ends)?;
    }
    let checksum = memmem::find_iter(&ends, PREFIX)
        .filter_map(|start| ends.get(start..start + BLANK_CHECKSUM.len()))
        .find(|text| text[PREFIX.len()..].iter().all(u8::is_ascii_hexdigit));
    Ok(checksum.map(|text| String::from_utf8_lossy(text).into()))
}

/// Whether `stated`, a text found in the file, is the right checksum of the rest of the file.
pub(super) fn verify(file: &mut (impl Read + Seek), stated: &str) -> io::Result<bool> {
    if !stated.starts_with(PREFIX) {
        return Ok(false);
    }
    match ChecksumField::find(file, stated)? {
        Some(field) => Ok(field.compute(file)? == stated),
        None => Ok(false),
    }
}

/// The bytes of a file that hold its checksum, and are therefore left out of it.
struct ChecksumField {
    /// Offset of the checksum's text from the start of the file.
    start: u64,
    /// Whether the file is a PNG, where the text is followed by its chunk's CRC, which changes
    /// with it.
    is_in_png: bool,
}

impl ChecksumField {
    /// Searches the whole file for the first occurrence of `text`.
    fn find(file: &mut (impl Read + Seek), text: &str) -> io::Result<Option<Self>> {
        file.rewind()?;
        let mut window = Vec::new();
        file.by_ref().take(WINDOW_BYTES).read_to_end(&mut window)?;
        let is_in_png = window.starts_with(PNG_SIGNATURE);
        let lead: &[u8] = if is_in_png { PNG_CHUNK_START } else { b"" };
        let wanted = [lead, text.as_bytes()].concat();
        let mut window_start = 0;
        loop {
            if let Some(offset) = memmem::find(&window, &wanted) {
                let start = window_start + (offset + lead.len()) as u64;
                return Ok(Some(Self { start, is_in_png }));
            }
            // The end is kept, since the text may straddle two windows.
            let searched = window.len().saturating_sub(wanted.len());
            window.drain(..searched);
            window_start += searched as u64;
            if file.by_ref().take(WINDOW_BYTES).read_to_end(&mut window)? == 0 {
                return Ok(None);
            }
        }
    }

    /// Computes the CRC-32 of all the file's bytes outside this checksum field, and returns it as
    /// the text that the field must hold, such as `modeseek 5f3a9c1e`.
    fn compute(&self, file: &mut (impl Read + Seek)) -> io::Result<String> {
        let mut others = CrcWriter::new(io::sink());
        file.rewind()?;
        io::copy(&mut file.by_ref().take(self.start), &mut others)?;
        let skipped = BLANK_CHECKSUM.len() + if self.is_in_png { size_of::<u32>() } else { 0 };
        file.seek_relative(skipped as i64)?;
        io::copy(file, &mut others)?;
        Ok(text_of(others.crc().sum()))
    }
}
