//! TIFF, GeoTIFF and EXIF. No other module names tiff-reader or tiff-writer.
//!
//! Those two crates parse and write the tags. The blocks of samples go through the codec crates
//! directly, since every whole TIFF reader for Rust refuses or misreads some ordinary files.

mod blocks;
mod codecs;
mod colors;
mod directory;
mod directory_writer;
mod exif;
#[cfg(feature = "tiff-fax")]
mod fax;
mod gdal;
mod layout;
mod microscopy;
mod ome;
mod pages;
mod pictures;
mod read;
mod tags;
mod write;

pub(super) use directory::Source;
pub(super) use exif::{exif_bytes, exif_notes};
#[cfg(feature = "jpeg2000")]
pub(super) use gdal::embedded_geo;
pub(super) use read::{end_of_first, notes_of_file, read, with_pages};
pub(super) use write::Writer;
