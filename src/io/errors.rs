//! The errors that readers and writers share.

use std::fmt::Display;
use std::path::Path;

use image::error::{ImageError, UnsupportedError, UnsupportedErrorKind};

use crate::error::{Error, ErrorKind};

/// A file could not be read, encoded or written.
pub(super) fn failed(cause: impl Display) -> Error {
    Error::new(ErrorKind::Io, cause)
}

/// The system or an encoder failed.
pub(super) fn io_failure(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    failed(&cause).caused_by(cause)
}

pub(super) fn unreadable(cause: std::io::Error) -> Error {
    failed(format_args!("cannot be read: {cause}")).caused_by(cause)
}

/// A decoder found that the file breaks its format's rules.
pub(super) fn undecodable(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let cause = cause.into();
    damaged(&cause).caused_by(cause)
}

/// The file breaks its format's rules.
pub(super) fn damaged(cause: impl Display) -> Error {
    let cause = cause.to_string();
    Error::input(format_args!(
        "cannot be decoded ({}); \
         restore it if it is damaged, or export it again with other settings",
        cause.trim()
    ))
}

pub(super) fn cut_short() -> Error {
    Error::input("the file is cut short; copy or download it again")
}

/// The file may well be sound, and uses a `feature` that is not read.
pub(super) fn unsupported(feature: impl Display) -> Error {
    Error::input(format_args!(
        "{feature} is unsupported; convert the file to an ordinary PNG, JPEG or TIFF first"
    ))
}

/// One of the image crate's decoders refused its input.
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

fn format_name(error: &UnsupportedError) -> String {
    error.format_hint().to_string().to_uppercase()
}

/// The same error, with the file named first.
pub(super) fn in_file(path: &Path, error: Error) -> Error {
    error.about(path.display())
}
