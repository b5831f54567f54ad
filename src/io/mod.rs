//! Files in and out. Needs the `io` feature.

mod format;
mod npy;
mod output;
mod picture;
mod read;

pub use format::Content;
pub use output::{Output, encode_png};
pub use read::{decode, read};

use std::fmt::Display;
use std::path::Path;

use crate::error::{Error, ErrorKind};

fn failed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, cause)
}

fn in_file(path: &Path, error: &Error) -> Error {
    Error::new(error.kind(), format_args!("{}: {error}", path.display()))
}
