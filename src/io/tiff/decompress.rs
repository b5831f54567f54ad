//! Decompresses one tile or strip of a TIFF file.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use ruzstd::decoding::StreamingDecoder as ZstdDecoder;
use weezl::{BitOrder, LzwStatus};

use super::codecs::{Codec, PACK_BITS};
use super::layout::StorageLayout;
use super::pictures;
use crate::error::Result;
use crate::io::errors::undecodable;

/// The largest factor by which PackBits can compress: two bytes stand for a run of 128.
const PACK_BITS_RATIO: usize = 64;
/// The memory that the LZMA decoder may take, in KiB. It is four times the dictionary of xz's
/// highest preset.
#[cfg(feature = "tiff-lzma")]
const LZMA_KIBIBYTES: u32 = 1 << 18;

impl Codec {
    /// Decompresses a `stored` TIFF tile or strip of which the first `rows` rows are needed. The
    /// result may hold more rows, or fewer if the data is damaged.
    #[cfg_attr(not(feature = "tiff-fax"), allow(unused_variables))]
    pub fn decode(&self, stored: Vec<u8>, layout: &StorageLayout, rows: usize) -> Result<Vec<u8>> {
        let whole = layout.stored_bytes(layout.block_height);
        match self {
            #[cfg(feature = "tiff-fax")]
            Self::Fax(fax) => {
                let bits = layout.bits * layout.bands_per_block();
                fax.decode(&stored, bits, [layout.block_width, rows])
            }
            Self::Jpeg(tables) => pictures::jpeg(tables, stored, layout),
            Self::WebP => pictures::webp(&stored, layout),
            Self::Lerc(wrapper) => {
                // LERC adds a mask and a header to samples that it cannot compress.
                const HEADER_SLACK: usize = 1 << 16;
                pictures::lerc(&wrapper.expand(stored, 2 * whole + HEADER_SLACK)?, layout)
            }
            _ => self.expand(stored, whole),
        }
    }

    /// Decompresses `stored` with a general-purpose codec. It stops after about `limit` bytes, and
    /// ignores any more.
    fn expand(&self, stored: Vec<u8>, limit: usize) -> Result<Vec<u8>> {
        match self {
            Self::PackBits => {
                let most = PACK_BITS_RATIO * stored.len();
                tiff_reader::filters::decompress(PACK_BITS, &stored, 0, None, most)
                    .map_err(undecodable)
            }
            Self::Lzw => lzw(&stored, limit),
            Self::Deflate => drain(ZlibDecoder::new(&stored[..]), limit),
            Self::Zstd => drain(ZstdDecoder::new(&stored[..]).map_err(undecodable)?, limit),
            #[cfg(feature = "tiff-lzma")]
            Self::Lzma => {
                let reader =
                    lzma_rust2::XzReader::new_mem_limit(&stored[..], false, LZMA_KIBIBYTES);
                drain(reader, limit)
            }
            _ => Ok(stored),
        }
    }
}

/// Reads from `decoder` until it ends or has given just over `limit` bytes.
fn drain(decoder: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Asking for one byte too many makes the decoder check its checksum.
    match decoder.take(limit as u64 + 1).read_to_end(&mut bytes) {
        Err(error) if error.kind() != std::io::ErrorKind::UnexpectedEof => Err(undecodable(error)),
        // A stream may lack its end. The caller notices if samples are missing too.
        _ => Ok(bytes),
    }
}

/// Decompresses up to `limit` bytes of TIFF's LZW, in either bit order. The stream may lack its end
/// code.
fn lzw(mut stored: &[u8], limit: usize) -> Result<Vec<u8>> {
    const SYMBOL_BITS: u8 = 8;
    // Before TIFF 5.0 the lowest bit came first, which shows in the clear code at the start.
    let mut decoder = match stored {
        [0, second, ..] if second & 1 == 1 => {
            weezl::decode::Decoder::new(BitOrder::Lsb, SYMBOL_BITS)
        }
        _ => weezl::decode::Decoder::with_tiff_size_switch(BitOrder::Msb, SYMBOL_BITS),
    };
    let mut bytes = vec![0; limit];
    let mut filled = 0;
    while filled < limit {
        let step = decoder.decode_bytes(stored, &mut bytes[filled..]);
        stored = &stored[step.consumed_in..];
        filled += step.consumed_out;
        // What follows the last sample may be no code at all. The caller notices missing samples.
        if !matches!(step.status, Ok(LzwStatus::Ok)) {
            break;
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}
