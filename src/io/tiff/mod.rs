//! Reads and writes TIFF, GeoTIFF and EXIF.
//!
//! A TIFF file is a chain of *directories* of tags. Each describes one *plane* of samples, which is
//! stored in *blocks*: strips or tiles. A *page* is one image, made of one or more planes.
//!
//! The crates tiff-reader and tiff-writer, which no other module uses, parse and write the tags.
//! The blocks go through the codec crates directly, since every complete TIFF reader for Rust
//! refuses or misreads some ordinary files.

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

/// Escapes `text` for XML using only ASCII. Control characters, and others that XML forbids, become
/// spaces.
pub(super) fn escaped(text: &str) -> String {
    let escape = |character: char| match character {
        _ if crate::options::palette::is_not_text(character) => " ".into(),
        '<' | '>' | '&' | '"' | '\u{80}'.. => format!("&#{};", u32::from(character)),
        _ => character.into(),
    };
    text.chars().map(escape).collect()
}
