//! Decodes CCITT groups 3 and 4, the compression of fax machines and document scanners.

use hayro_ccitt::{DecodeSettings, Decoder, EncodingMode};

use super::directory::Directory;
use super::tags;
use crate::error::Result;
use crate::io::errors::{damaged, undecodable};

/// The value of the `Compression` tag for modified Huffman run lengths.
const RUN_LENGTHS: u16 = 2;
/// The value of the `Compression` tag for CCITT group 3.
const GROUP_3: u16 = 3;
/// The bit of `T4Options` which says that a row may be coded relative to the row above.
const TWO_DIMENSIONAL: u64 = 1;

/// The variant of CCITT fax compression that a TIFF image uses.
pub(super) struct Fax {
    encoding: EncodingMode,
    compression: u16,
}

impl Fax {
    /// Determines the variant of CCITT fax compression from the value of the TIFF `compression` tag
    /// and the directory's `T4Options`.
    pub fn new(compression: u16, directory: &Directory) -> Self {
        let options: u64 = directory.integer(tags::T4_OPTIONS).unwrap_or(0);
        let encoding = match compression {
            GROUP_3 if options & TWO_DIMENSIONAL != 0 => EncodingMode::Group3_2D,
            RUN_LENGTHS | GROUP_3 => EncodingMode::Group3_1D,
            _ => EncodingMode::Group4,
        };
        Self {
            encoding,
            compression,
        }
    }

    /// Decodes a fax-compressed TIFF strip or tile, `stored`, of the given size into rows of one
    /// bit per pixel, in which black is 1.
    pub fn decode(
        &self,
        stored: &[u8],
        bits_per_pixel: usize,
        [columns, rows]: [usize; 2],
    ) -> Result<Vec<u8>> {
        if bits_per_pixel != 1 {
            return Err(damaged("fax compression needs one bit for each pixel"));
        }
        let settings = DecodeSettings {
            columns: columns as u32,
            rows: rows as u32,
            end_of_block: false,
            end_of_line: false,
            rows_are_byte_aligned: self.compression == RUN_LENGTHS,
            encoding: self.encoding,
            strict: true,
            cancel: None,
        };
        let mut packed = PackedRows {
            width: columns,
            bytes: Vec::new(),
        };
        hayro_ccitt::decode(stored, &mut packed, &settings).map_err(undecodable)?;
        Ok(packed.bytes)
    }
}

/// Collects the decoder's rows at one bit per pixel. Each row starts on a new byte.
struct PackedRows {
    width: usize,
    bytes: Vec<u8>,
}

impl Decoder for PackedRows {
    /// Appends a row, given the columns at which its colour `changes`. A row starts white.
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.bytes.len();
        self.bytes.resize(start + self.width.div_ceil(8), 0);
        for black_run in changes.chunks(2) {
            let end = black_run
                .get(1)
                .map_or(self.width, |&end| self.width.min(end as usize));
            for x in black_run[0] as usize..end {
                self.bytes[start + x / 8] |= 0x80 >> (x % 8);
            }
        }
    }
}
