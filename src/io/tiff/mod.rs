//! TIFF and GeoTIFF, through tiff-reader and tiff-writer, which no other module names.
//!
//! The image and tiff crates drop a near-infrared band, and misread or refuse many tiled files.

mod pages;
mod read;
mod samples;
mod tags;
mod write;

pub(super) use read::{Source, read};
pub(super) use write::{write_image, write_labels};
