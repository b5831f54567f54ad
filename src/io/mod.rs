//! Files in and out. Needs the `io` feature.

mod codecs;
mod format;
mod jpeg;
mod npy;
mod output;
mod picture;
mod read;
mod shapes;
mod sidecars;
mod sniff;
mod table;
mod tiff;

pub use format::Content;
pub use output::{Output, encode_png};
pub use read::Reader;
pub use sniff::{is_image, is_tiff};

use std::fmt::Display;
use std::path::Path;

use crate::error::{Error, ErrorKind};

fn failed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, cause)
}

fn damaged(cause: impl Display) -> Error {
    let cause = cause.to_string();
    Error::input(format_args!(
        "cannot be decoded ({}); restore it if it is damaged, or export it again with other settings",
        cause.trim()
    ))
}

fn in_file(path: &Path, error: &Error) -> Error {
    Error::new(error.kind(), format_args!("{}: {error}", path.display()))
}
