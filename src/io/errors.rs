//! Constructors for the errors that the readers and writers share, so that their wording is the
//! same.

use std::fmt::Display;
use std::path::Path;

use image::error::{ImageError, UnsupportedError, UnsupportedErrorKind};

use crate::error::{Error, ErrorKind};

/// Returns an I/O error with `cause` as its message.
pub(super) fn failed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, cause)
}

/// Wraps an error from the operating system or an encoder as an I/O error.
pub(super) fn io_failure(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    failed(&cause).caused_by(cause)
}

/// Returns the error for a file that the operating system could not read.
pub(super) fn unreadable(cause: std::io::Error) -> Error {
    failed(format_args!("cannot be read: {cause}")).caused_by(cause)
}

/// Wraps a decoder's error as the error for a damaged file, and keeps it as the source.
pub(super) fn undecodable(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let cause = cause.into();
    damaged(&cause).caused_by(cause)
}

/// Returns the error for a file that breaks its format's rules in the way that `cause` describes.
pub(super) fn damaged(cause: impl Display) -> Error {
    let cause = cause.to_string();
    Error::input(format_args!(
        "cannot be decoded ({}); \
         restore it if it is damaged, or export it again with other settings",
        cause.trim()
    ))
}

/// Returns the error for a truncated file.
pub(super) fn cut_short() -> Error {
    Error::input("the file is cut short; copy or download it again")
}

/// Returns the error for a file that may be valid, but uses a `feature` that cannot be read.
pub(super) fn unsupported(feature: impl Display) -> Error {
    Error::input(format_args!(
        "{feature} is unsupported; convert the file to an ordinary PNG, JPEG or TIFF first"
    ))
}

/// Translates an error from one of the image crate's decoders into an unsupported, truncated or
/// damaged file.
pub(super) fn refused(error: ImageError) -> Error {
    match error {
        ImageError::Unsupported(error) => match error.kind() {
            UnsupportedErrorKind::GenericFeature(feature) => {
                unsupported(format_args!("{} with \"{feature}\"", format_name(&error)))
            }
            UnsupportedErrorKind::Color(color) => unsupported(format_args!(
                "{} with {color:?} pixels",
                format_name(&error)
            )),
            _ => unsupported(format_name(&error)),
        },
        ImageError::IoError(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            cut_short()
        }
        error => undecodable(error),
    }
}

/// Returns the name of the format that `error` is about, in capitals.
fn format_name(error: &UnsupportedError) -> String {
    error.format_hint().to_string().to_uppercase()
}

/// Returns `error` with `path` in front of its message.
pub(super) fn in_file(path: &Path, error: Error) -> Error {
    error.about(path.display())
}
