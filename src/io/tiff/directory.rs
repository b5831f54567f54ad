//! Parses a TIFF file's directories of tags. A value is read only when it is asked for, so a
//! damaged tag that is not needed does no harm.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use tiff_reader::header::TiffHeader;
use tiff_reader::io::Cursor;
use tiff_reader::source::{BytesSource, FileSource, TiffSource};
use tiff_reader::tag::{parse_tag_bigtiff, parse_tag_classic};
use tiff_reader::{ByteOrder, TagType, TagValue};

use super::tags;
use crate::error::Result;
use crate::io::errors::{cut_short, io_failure, undecodable};
use crate::io::notes::decode_text;

/// The most directories (one for each image or plane) that are read from one TIFF file. It was set
/// by hand, far above the tens of thousands in a long recording.
pub(super) const MOST_PAGES: usize = 1 << 20;
/// Length in bytes of a BigTIFF header. A classic one has 8.
const LONGEST_HEADER: u64 = 16;
/// The most values that are accepted in a TIFF tag that should hold just one, since some writers
/// repeat the value for each band. It was set by hand, and bounds the work on a damaged file.
const MOST_REPEATS: u64 = 1 << 10;
/// The field type `IFD`, a classic file's pointer to a directory, which tiff-reader does not know.
const POINTER_TYPE: u16 = 13;

/// Where the bytes of a TIFF file come from.
pub(in crate::io) enum TiffInput<'a> {
    Path(&'a Path),
    Bytes(Vec<u8>),
}

/// A TIFF file whose header has been parsed, and whose bytes can be read at any offset.
pub(super) struct TiffFile {
    source: Box<dyn TiffSource>,
    header: TiffHeader,
}

/// An image file directory (IFD): the tags that describe one plane, or a set of EXIF tags.
pub(super) struct Directory {
    pub file: Arc<TiffFile>,
    entries: Vec<TagEntry>,
    /// The offset of the next directory, or 0 if this is the last.
    next: u64,
    /// The offset just past the directory itself, not counting values that are stored elsewhere.
    end: u64,
}

/// One tag of a directory, with its value not yet read.
struct TagEntry {
    code: u16,
    kind: TagType,
    count: u64,
    /// The last field of a TIFF tag's entry: the tag's value if it fits in 4 bytes (8 in BigTIFF),
    /// and otherwise the value's offset in the file.
    field: [u8; 8],
}

impl TiffFile {
    /// Opens a TIFF file and parses its header.
    pub fn open(source: TiffInput) -> Result<Arc<Self>> {
        let source: Box<dyn TiffSource> = match source {
            TiffInput::Path(path) => Box::new(FileSource::open(path).map_err(io_failure)?),
            TiffInput::Bytes(bytes) => Box::new(BytesSource::new(bytes)),
        };
        let head = source.read_exact_at(0, LONGEST_HEADER.min(source.len()) as usize);
        let header = head
            .and_then(|head| TiffHeader::parse(&head))
            .map_err(undecodable)?;
        Ok(Arc::new(Self { source, header }))
    }

    /// Returns the length of the file in bytes.
    pub fn len(&self) -> u64 {
        self.source.len()
    }

    pub fn byte_order(&self) -> ByteOrder {
        self.header.byte_order
    }

    /// Reads `len` bytes at `offset`, and fails if the file is too short.
    pub fn read(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        if offset.checked_add(len).is_none_or(|end| end > self.len()) {
            return Err(cut_short());
        }
        self.source
            .read_exact_at(offset, len as usize)
            .map_err(undecodable)
    }

    /// Parses the file's first directory.
    pub fn first(self: &Arc<Self>) -> Result<Directory> {
        self.directory_at(self.header.first_ifd_offset)
    }

    /// Reads the linked list of a TIFF file's directories (IFDs). Returns those that are intact,
    /// and whether the list ended properly, as opposed to being cut short or damaged.
    pub fn directories(self: &Arc<Self>) -> Result<(Vec<Directory>, bool)> {
        let mut all = vec![self.first()?];
        let mut seen = HashSet::from([self.header.first_ifd_offset]);
        // Directories that overlap could hold more entries than the file has room for.
        let mut room = self.len() / self.entry_bytes();
        let mut next = all[0].next;
        while next != 0 && seen.insert(next) {
            let directory = self.directory_at(next).ok();
            let is_sound = |directory: &Directory| {
                directory.has(tags::WIDTH) && directory.entries.len() as u64 <= room
            };
            let Some(directory) = directory
                .filter(is_sound)
                .filter(|_| all.len() < MOST_PAGES)
            else {
                return Ok((all, false));
            };
            room -= directory.entries.len() as u64;
            next = directory.next;
            all.push(directory);
        }
        Ok((all, true))
    }

    /// Parses the directory that starts at `offset`.
    pub fn directory_at(self: &Arc<Self>, offset: u64) -> Result<Directory> {
        let count_bytes = if self.header.is_bigtiff() { 8 } else { 2 };
        let count = self.unsigned(&self.read(offset, count_bytes)?);
        let start = offset + count_bytes;
        let len = count.saturating_mul(self.entry_bytes());
        let bytes = self.read(start, len)?;
        let entries = bytes.chunks_exact(self.entry_bytes() as usize);
        // Some writers end the file before the last directory's pointer.
        let pointer = self
            .read(start + len, self.word_bytes() as u64)
            .unwrap_or_default();
        Ok(Directory {
            file: self.clone(),
            entries: entries.map(|entry| self.entry(entry)).collect(),
            next: self.unsigned(&pointer),
            end: start + len + pointer.len() as u64,
        })
    }

    /// Returns the size in bytes of an offset and of a tag's count: 8 in BigTIFF, and otherwise 4.
    fn word_bytes(&self) -> usize {
        if self.header.is_bigtiff() { 8 } else { 4 }
    }

    /// Returns the size in bytes of one tag's entry in a directory.
    fn entry_bytes(&self) -> u64 {
        4 + 2 * self.word_bytes() as u64
    }

    /// Parses an unsigned integer of 2, 4 or 8 `bytes` in the file's byte order. An empty slice
    /// gives 0.
    fn unsigned(&self, bytes: &[u8]) -> u64 {
        let mut cursor = Cursor::new(bytes, self.byte_order());
        let number = match bytes.len() {
            2 => cursor.read_u16().map(u64::from),
            4 => cursor.read_u32().map(u64::from),
            _ => cursor.read_u64(),
        };
        number.unwrap_or(0)
    }

    /// Parses one tag's entry from its `bytes` in a directory.
    fn entry(&self, bytes: &[u8]) -> TagEntry {
        let (count, stored_field) = bytes[4..].split_at(self.word_bytes());
        let mut field = [0; 8];
        field[..stored_field.len()].copy_from_slice(stored_field);
        let kind = match TagType::from_code(self.unsigned(&bytes[2..4]) as u16) {
            TagType::Unknown(POINTER_TYPE) => TagType::Long,
            // Text stays bytes here, since its encoding varies.
            TagType::Ascii => TagType::Undefined,
            kind => kind,
        };
        TagEntry {
            code: self.unsigned(&bytes[..2]) as u16,
            kind,
            count: self.unsigned(count),
            field,
        }
    }

    /// Returns the offset just past an entry's value, or 0 if the value is stored within the entry.
    fn end_of_value(&self, entry: &TagEntry) -> u64 {
        let len = entry.count.saturating_mul(entry.kind.element_size() as u64);
        if len <= self.word_bytes() as u64 {
            return 0;
        }
        self.unsigned(&entry.field[..self.word_bytes()])
            .saturating_add(len)
    }
}

impl Directory {
    /// Returns the entry of the tag `code`. If the tag is repeated, the first entry counts.
    fn entry(&self, code: u16) -> Option<&TagEntry> {
        self.entries.iter().find(|entry| entry.code == code)
    }

    /// Returns whether the directory has the tag `code`.
    pub fn has(&self, code: u16) -> bool {
        self.entry(code).is_some()
    }

    /// Fails if the file is cut short within the value of a tag that is needed to read it correctly
    /// ([`tags::VITAL`]), such as the strip offsets or the palette.
    pub fn check_is_whole(&self) -> Result<()> {
        let mut vital = tags::VITAL.iter().filter_map(|&code| self.entry(code));
        if vital.any(|entry| self.file.end_of_value(entry) > self.file.len()) {
            return Err(cut_short());
        }
        Ok(())
    }

    /// Returns the offset just past the directory and all its tags' values.
    pub fn end(&self) -> u64 {
        let ends = self
            .entries
            .iter()
            .map(|entry| self.file.end_of_value(entry));
        ends.fold(self.end, u64::max)
    }

    /// Reads the value of the tag `code`, or returns `None` if it is missing or damaged.
    fn value(&self, code: u16) -> Option<TagValue> {
        let entry = self.entry(code)?;
        let file = &self.file;
        let parse = if file.header.is_bigtiff() {
            parse_tag_bigtiff
        } else {
            parse_tag_classic
        };
        let tag = parse(
            code,
            entry.kind.to_code(),
            entry.count,
            &entry.field[..file.word_bytes()],
            &*file.source,
            file.byte_order(),
            usize::try_from(file.len()).unwrap_or(usize::MAX),
        );
        Some(tag.ok()?.value)
    }

    /// Returns the values of the tag `code` as unsigned integers. The list is empty if the tag is
    /// missing or of another type.
    pub fn integers(&self, code: u16) -> Vec<u64> {
        fn widen<T: TryInto<u64>>(values: Vec<T>) -> Vec<u64> {
            values
                .into_iter()
                .map_while(|value| value.try_into().ok())
                .collect()
        }
        match self.value(code) {
            Some(TagValue::Byte(values)) => widen(values),
            Some(TagValue::Short(values)) => widen(values),
            Some(TagValue::SShort(values)) => widen(values),
            Some(TagValue::Long(values)) => widen(values),
            Some(TagValue::SLong(values)) => widen(values),
            Some(TagValue::Long8(values)) => values,
            Some(TagValue::SLong8(values)) => widen(values),
            _ => Vec::new(),
        }
    }

    /// Returns the integer values of the tag `code`, truncated to 16 bits.
    pub fn shorts(&self, code: u16) -> Vec<u16> {
        self.integers(code)
            .into_iter()
            .map(|value| value as u16)
            .collect()
    }

    /// Returns the first value of the tag `code`, if that is an integer that fits `T`.
    pub fn integer<T: TryFrom<u64>>(&self, code: u16) -> Option<T> {
        self.entry(code)
            .filter(|entry| entry.count <= MOST_REPEATS)?;
        T::try_from(*self.integers(code).first()?).ok()
    }

    /// Returns the values of the tag `code` as floats, whether they are stored as floats, fractions
    /// or integers.
    pub fn reals(&self, code: u16) -> Vec<f64> {
        let quotient = |[above, below]: [u32; 2]| f64::from(above) / f64::from(below);
        match self.value(code) {
            Some(TagValue::Double(values)) => values,
            Some(TagValue::Float(values)) => values.into_iter().map(f64::from).collect(),
            Some(TagValue::Rational(values)) => values.into_iter().map(quotient).collect(),
            _ => self
                .integers(code)
                .into_iter()
                .map(|value| value as f64)
                .collect(),
        }
    }

    /// Returns the value of the tag `code`, if that is bytes or text.
    pub fn bytes(&self, code: u16) -> Option<Vec<u8>> {
        match self.value(code)? {
            TagValue::Byte(bytes) | TagValue::Undefined(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Returns the text of the tag `code`, up to its first zero byte.
    pub fn text(&self, code: u16) -> Option<String> {
        Some(decode_text(
            self.bytes(code)?.split(|&byte| byte == 0).next()?,
        ))
    }
}
