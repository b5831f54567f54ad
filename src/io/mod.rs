//! Files in and out. Needs the `io` feature.
//!
//! A message that suggests a setting names the [`Reader`]'s method for it, in backticks.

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
#[cfg(any(feature = "avif", feature = "heic"))]
mod heif;
mod jpeg;
#[cfg(feature = "jpeg2000")]
mod jpeg2000;
#[cfg(feature = "jpegxl")]
mod jpegxl;
mod mask;
mod no_data;
mod notes;
mod npy;
mod output;
mod pages;
mod palettes;
mod picture;
mod places;
mod png_chunks;
mod profiles;
mod read;
mod request;
mod resolution;
mod results;
mod series;
mod shapes;
mod sheet;
mod sidecars;
mod sink;
mod sniff;
mod stack;
mod table;
mod tiff;
mod tone_map;
mod whole_file;

pub use checksum::is_own_output;
pub use drawing::encode_svg;
pub use format::Content;
pub use mask::apply_mask;
pub use output::{Output, encode_png};
pub use pages::{Pages, count_pages};
pub use palettes::read_palette;
pub use places::{grid_difference, place};
pub use read::Reader;
pub use sheet::{encode_sheet, encode_sheet_pdf};
// Plumbing for the command and for Python.
#[doc(hidden)]
pub use {
    palettes::{palette_file, typed_palette},
    sidecars::{derived_files, side_files},
    sniff::{is_image, is_jpeg2000, is_tiff},
    whole_file::follow_links,
};
