//! TIFF, GeoTIFF and EXIF. No other module names tiff-reader or tiff-writer.
//!
//! Those two crates parse and write the tags. The blocks of samples go through the codec crates
//! directly, since every whole TIFF reader for Rust refuses or misreads some ordinary files.

mod blocks;
mod codecs;
mod colors;
mod decompress;
mod directory;
mod directory_writer;
mod exif;
#[cfg(feature = "tiff-fax")]
mod fax;
mod gdal;
mod layout;
mod microscopy;
mod ome;
mod page;
mod pages;
mod pictures;
mod read;
mod stack_writer;
mod tags;
mod write;

pub(super) use directory::TiffInput;
pub(super) use exif::{exif_bytes, exif_notes};
#[cfg(feature = "jpeg2000")]
pub(super) use gdal::embedded_geo;
pub(super) use read::{TiffPages, length, software};
pub(super) use write::{Writer, losses};

/// Text for XML, in ASCII.
pub(super) fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        '<' | '>' | '&' | '"' | '\u{80}'.. => format!("&#{};", u32::from(character)),
        _ if character.is_control() => " ".into(),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}
