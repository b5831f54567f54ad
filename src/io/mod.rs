//! Files in and out. Needs the `io` feature.

mod codecs;
mod errors;
mod format;
mod jpeg;
mod npy;
mod output;
mod picture;
mod read;
mod request;
mod shapes;
mod sidecars;
mod sniff;
mod table;
mod tiff;

pub use format::Content;
pub use output::{Output, encode_png};
pub use read::Reader;
pub use sniff::{is_image, is_tiff};
