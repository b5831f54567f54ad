//! Writes a TIFF file's header and directories, after its strips have been written.

use std::io::{Seek, SeekFrom, Write};

use tiff_reader::{ByteOrder, Tag, TagValue};
use tiff_writer::encoder::{patch_first_ifd, patch_next_ifd, write_header, write_ifd};

use super::tags;
use crate::error::Result;
use crate::io::errors::io_failure;

/// Number of bytes of compressed samples above which a file is written as BigTIFF. The margin below
/// classic TIFF's limit of 4 GiB was set by hand, to leave room for the directories.
const BIG_FROM: u64 = (1 << 32) - (1 << 27);
/// Bytes to reserve for the header at the start of a file. That is BigTIFF's length, and twice the
/// classic one.
pub(super) const HEADER_BYTES: usize = 16;
/// The byte order of written files. It is the machine's own, so that samples need no conversion.
const BYTE_ORDER: ByteOrder = if cfg!(target_endian = "big") {
    ByteOrder::BigEndian
} else {
    ByteOrder::LittleEndian
};

/// The tags of a directory that has not been written yet.
#[derive(Debug, Clone, Default)]
pub(super) struct Pending {
    pub main: Vec<Tag>,
    /// The tags of the EXIF subdirectory that the main TIFF directory points to. It is not written
    /// if there are none.
    pub below: Vec<Tag>,
}

impl PartialEq for Pending {
    fn eq(&self, other: &Self) -> bool {
        let [these, others] = [self, other].map(|tags| {
            tags.main
                .iter()
                .chain(&tags.below)
                .map(|tag| (tag.code, &tag.value))
        });
        these.eq(others)
    }
}

/// Appends `directories` to `out`, and writes the header into the space reserved at its start. Each
/// directory comes with the offset and length of each of its strips.
pub(super) fn finish<'a>(
    mut out: impl Write + Seek,
    directories: impl IntoIterator<Item = (Pending, &'a [[u64; 2]])>,
) -> Result<()> {
    let is_big = out.seek(SeekFrom::End(0)).map_err(io_failure)? > BIG_FROM;
    out.rewind().map_err(io_failure)?;
    write_header(&mut out, BYTE_ORDER, is_big).map_err(io_failure)?;
    // Offsets and lengths are as wide as the file's own.
    let words = |code: u16, values: Vec<u64>| match is_big {
        true => Tag::new(code, TagValue::Long8(values)),
        false => Tag::new(
            code,
            TagValue::Long(values.into_iter().map(|value| value as u32).collect()),
        ),
    };
    let mut pointer = None;
    for (mut directory, strips) in directories {
        if !directory.below.is_empty() {
            let [offset, _] = append(&mut out, is_big, directory.below)?;
            directory
                .main
                .push(words(tags::EXIF_DIRECTORY, vec![offset]));
        }
        if !strips.is_empty() {
            for (field, code) in [tags::STRIP_OFFSETS, tags::STRIP_BYTE_COUNTS]
                .into_iter()
                .enumerate()
            {
                directory.main.push(words(
                    code,
                    strips.iter().map(|strip| strip[field]).collect(),
                ));
            }
        }
        let [offset, next_pointer] = append(&mut out, is_big, directory.main)?;
        match pointer.replace(next_pointer) {
            None => patch_first_ifd(&mut out, 0, BYTE_ORDER, is_big, offset),
            Some(pointer) => patch_next_ifd(&mut out, BYTE_ORDER, is_big, pointer, offset),
        }
        .map_err(io_failure)?;
    }
    Ok(())
}

/// Appends a directory with `all` these tags, at an even offset as TIFF requires. Returns that
/// offset, and the offset of the directory's pointer to the next one.
fn append(out: &mut (impl Write + Seek), is_big: bool, mut all: Vec<Tag>) -> Result<[u64; 2]> {
    if out.seek(SeekFrom::End(0)).map_err(io_failure)? % 2 == 1 {
        out.write_all(&[0]).map_err(io_failure)?;
    }
    all.sort_by_key(|tag| tag.code);
    let written = write_ifd(
        out,
        BYTE_ORDER,
        is_big,
        &all,
        tags::STRIP_OFFSETS,
        tags::STRIP_BYTE_COUNTS,
        0,
    );
    let written = written.map_err(io_failure)?;
    Ok([written.ifd_offset, written.next_ifd_pointer_offset])
}
