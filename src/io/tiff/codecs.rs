//! Undoing the compression of one tile or strip.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use ruzstd::decoding::StreamingDecoder as ZstdDecoder;
use weezl::{BitOrder, LzwStatus};

use super::directory::Directory;
use super::layout::Layout;
use super::{pictures, tags};
use crate::error::Result;
use crate::io::errors::{undecodable, unsupported};

pub(super) const UNCOMPRESSED: u16 = 1;
pub(super) const DEFLATE: u16 = 8;
const PACK_BITS: u16 = 32773;
/// The longest run that one byte of PackBits can stand for, on average.
const PACK_BITS_RATIO: usize = 64;
/// The dictionary of xz's highest preset is 64 MiB.
#[cfg(feature = "tiff-lzma")]
const LZMA_KIBIBYTES: u32 = 1 << 18;

pub(super) enum Codec {
    None,
    PackBits,
    Lzw,
    Deflate,
    Zstd,
    #[cfg(feature = "tiff-lzma")]
    Lzma,
    #[cfg(feature = "tiff-fax")]
    Fax(super::fax::Fax),
    /// With the tables that its blocks share.
    Jpeg(Vec<u8>),
    WebP,
    /// With the codec that is wrapped around it.
    Lerc(Box<Codec>),
}

impl Codec {
    pub fn new(directory: &Directory) -> Result<Self> {
        let code = directory.integer(tags::COMPRESSION).unwrap_or(UNCOMPRESSED);
        Ok(match code {
            0 | UNCOMPRESSED => Self::None,
            #[cfg(feature = "tiff-fax")]
            2..=4 => Self::Fax(super::fax::Fax::new(code, directory)),
            5 => Self::Lzw,
            7 => Self::Jpeg(directory.bytes(tags::JPEG_TABLES).unwrap_or_default()),
            DEFLATE | 32946 => Self::Deflate,
            PACK_BITS => Self::PackBits,
            34887 => Self::Lerc(Box::new(
                match directory.integers(tags::LERC_PARAMETERS)[..] {
                    [_version, 1, ..] => Self::Deflate,
                    [_version, 2, ..] => Self::Zstd,
                    _ => Self::None,
                },
            )),
            #[cfg(feature = "tiff-lzma")]
            34925 => Self::Lzma,
            34926 | 50000 => Self::Zstd,
            34927 | 50001 => Self::WebP,
            _ => {
                return Err(unsupported(format_args!(
                    "TIFF with {} compression",
                    name(code)
                )));
            }
        })
    }

    pub fn is_jpeg(&self) -> bool {
        matches!(self, Self::Jpeg(_))
    }

    pub fn is_fax(&self) -> bool {
        #[cfg(feature = "tiff-fax")]
        if let Self::Fax(_) = self {
            return true;
        }
        false
    }

    /// Codecs for pictures give numbers, and the others the file's own bytes.
    pub fn gives_native_order(&self) -> bool {
        matches!(self, Self::Jpeg(_) | Self::WebP | Self::Lerc(_))
    }

    /// Like libtiff, ignore the predictor's tag where the codec has no use for it.
    pub fn takes_predictor(&self) -> bool {
        !(matches!(self, Self::None | Self::PackBits) || self.gives_native_order() || self.is_fax())
    }

    /// At least a block's first `rows` rows, unless it holds fewer.
    #[cfg_attr(not(feature = "tiff-fax"), allow(unused_variables))]
    pub fn decode(&self, stored: Vec<u8>, layout: &Layout, rows: usize) -> Result<Vec<u8>> {
        let whole = layout.stored_bytes(layout.block_height);
        match self {
            #[cfg(feature = "tiff-fax")]
            Self::Fax(fax) => fax.decode(&stored, layout, rows),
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

    /// Up to about `limit` bytes of a general-purpose codec. Any more are ignored.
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

fn drain(decoder: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Asking for one byte too many makes the decoder check its checksum.
    match decoder.take(limit as u64 + 1).read_to_end(&mut bytes) {
        Err(error) if error.kind() != std::io::ErrorKind::UnexpectedEof => Err(undecodable(error)),
        // A stream may lack its end. The caller notices if samples are missing too.
        _ => Ok(bytes),
    }
}

/// The stream may lack its end code.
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

fn name(code: u16) -> String {
    match code {
        2..=4 => "fax",
        6 => "old-style JPEG",
        32771 => "word-aligned fax",
        32809 => "ThunderScan",
        33003..=33005 | 34712 => "JPEG 2000",
        34661 => "JBIG",
        34676 | 34677 => "LogLuv",
        34925 => "LZMA",
        34933 => "PNG",
        22610 | 34934 => "JPEG XR",
        50002 | 52546 => "JPEG XL",
        _ => return format!("type {code}"),
    }
    .into()
}
