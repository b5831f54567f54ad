//! The errors that readers and writers share.

use std::fmt::Display;
use std::path::Path;

use crate::error::{Error, ErrorKind};

/// A file could not be read, encoded or written.
pub(super) fn failed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, cause)
}

/// A decoder refused its input.
pub(super) fn damaged(cause: impl Display) -> Error {
    let cause = cause.to_string();
    Error::input(format_args!(
        "cannot be decoded ({}); \
         restore it if it is damaged, or export it again with other settings",
        cause.trim()
    ))
}

/// The same error, with the file named first.
pub(super) fn in_file(path: &Path, error: &Error) -> Error {
    Error::new(error.kind(), format_args!("{}: {error}", path.display()))
}

pub(super) fn unsupported(format: &str) -> Error {
    Error::input(format!(
        "{format} is not supported; convert it to PNG, JPEG or TIFF first"
    ))
}
