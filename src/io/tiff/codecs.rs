//! The compression of a page, and what follows from it.

use super::directory::Directory;
use super::tags;
use crate::error::Result;
use crate::io::errors::unsupported;

pub(super) const UNCOMPRESSED: u16 = 1;
pub(super) const DEFLATE: u16 = 8;
pub(super) const PACK_BITS: u16 = 32773;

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
