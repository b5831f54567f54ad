//! Identifies the compression of a TIFF plane. The constants are values of the `Compression` tag.

use super::directory::Directory;
use super::tags;
use crate::error::Result;
use crate::io::errors::unsupported;

pub(super) const UNCOMPRESSED: u16 = 1;
pub(super) const DEFLATE: u16 = 8;
pub(super) const PACK_BITS: u16 = 32773;

/// A compression scheme for tiles and strips, with the parameters that it needs.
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
    /// JPEG compression, with the quantisation and Huffman tables that all tiles or strips of the
    /// image share.
    Jpeg(Vec<u8>),
    WebP,
    /// Esri's LERC, with the general-purpose codec that is applied on top of it.
    Lerc(Box<Codec>),
}

impl Codec {
    /// Reads the compression from a directory's tags, and fails if it is not supported.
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

    /// Returns whether the codec yields samples in the machine's byte order, as image codecs do.
    /// The others yield them in the file's.
    pub fn gives_native_order(&self) -> bool {
        matches!(self, Self::Jpeg(_) | Self::WebP | Self::Lerc(_))
    }

    /// Returns whether the `Predictor` tag applies to this codec. For the others it is ignored, as
    /// in libtiff.
    pub fn takes_predictor(&self) -> bool {
        !(matches!(self, Self::None | Self::PackBits) || self.gives_native_order() || self.is_fax())
    }
}

/// Names an unsupported value of the `Compression` tag, for an error message.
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
