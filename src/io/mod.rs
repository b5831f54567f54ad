//! Reading images from files, and writing results to them. Needs the `io` feature.
//!
//! A [`Reader`] reads any supported image format, and an [`Output`] writes one result in the format
//! that its path names. A message that suggests a setting names the method for it, in backticks.

mod checksum;
mod coco;
mod codecs;
mod crs;
mod drawing;
mod encoders;
mod ends;
mod errors;
mod format;
#[cfg(feature = "geopackage")]
mod geopackage;
mod georeferencing;
mod guard;
#[cfg(any(feature = "avif", feature = "heic"))]
mod heif;
mod jpeg;
#[cfg(feature = "jpeg2000")]
mod jpeg2000;
mod jpeg_writer;
#[cfg(feature = "jpegxl")]
mod jpegxl;
mod mask;
mod no_data;
mod notes;
mod npy;
mod output;
mod pages;
mod palettes;
mod pdf;
mod picture;
mod png_chunks;
mod profiles;
mod read;
mod registry;
mod request;
mod resolution;
mod results;
mod series;
mod shapes;
mod sheet;
mod sidecars;
mod sniff;
mod stack;
mod table;
mod tiff;
mod tone_map;
#[cfg(feature = "webp-lossy")]
mod webp;
mod whole_file;

pub use drawing::encode_svg;
pub use format::Content;
pub use georeferencing::{grid_difference, place};
pub use guard::is_own_output;
pub use mask::apply_mask;
pub use output::Output;
pub use pages::{Pages, count_pages};
pub use palettes::read_palette;
pub use read::Reader;
pub use sheet::{encode_sheet, encode_sheet_pdf};
// Plumbing for the command and for Python.
#[doc(hidden)]
pub use {
    guard::Guard,
    notes::decode_text,
    palettes::{palette_file, typed_palette},
    registry::Fingerprint,
    sidecars::{sidecar_fingerprint, sidecars_read, stale_sidecars},
    sniff::{is_image, is_jpeg2000, is_tiff},
    whole_file::follow_links,
};
