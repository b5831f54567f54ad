//! The error type that every fallible call in the crate returns.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::wording::{self, Terms};

/// The result of any call in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// An error from this crate, with a message that names the cause and says what to do about it.
///
/// The message is complete, and names options in backticks. If the operating system or a decoder
/// failed, its error is also available as the [`source`](std::error::Error::source). Two errors are
/// equal if their kinds and messages are.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    /// The prefix that names the files and pages concerned, each followed by a colon. It is kept
    /// apart from the message, so that backticks in a file name are not taken for options.
    subject: String,
    message: String,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, &self.subject, &self.message) == (other.kind, &other.subject, &other.message)
    }
}

impl Eq for Error {}

// The source is never mutated, so a panic cannot leave it in a broken state.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// The broad cause of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is out of bounds, or does not suit the input.
    InvalidOption,
    /// The input image or points cannot be used.
    InvalidInput,
    /// A result could not be encoded, or a file could not be read or written.
    Io,
    /// The call stopped because [`Progress::cancel`](crate::Progress::cancel) was called.
    Cancelled,
    /// A GPU was requested, but none is available or it failed.
    Device,
}

impl Error {
    /// Returns the broad category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns the message with each option's name rewritten by `terms`, for instance as a
    /// command-line flag.
    ///
    /// ```
    /// let error = modeseek::Options::new().min_size(0).unwrap_err();
    /// assert_eq!(error.worded(|name, _| name.to_uppercase()), "MIN_SIZE must be at least 1");
    /// ```
    pub fn worded(&self, terms: Terms) -> String {
        self.subject.clone() + &wording::reword(&self.message, terms)
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            subject: String::new(),
            message: message.to_string(),
            source: None,
        }
    }

    /// Returns this error with `source` attached as its underlying cause.
    #[cfg(any(feature = "io", feature = "sam"))]
    pub(crate) fn caused_by(
        self,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self {
            source: Some(source.into().into()),
            ..self
        }
    }

    /// Returns this error with `subject`, such as a file name or a page, put before its message.
    #[cfg(any(feature = "io", feature = "sam"))]
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self {
            subject: format!("{subject}: {}", self.subject),
            ..self
        }
    }

    /// Creates an error of the kind [`ErrorKind::InvalidOption`].
    pub(crate) fn option(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidOption, message)
    }

    /// Creates an error of the kind [`ErrorKind::InvalidInput`].
    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.subject, self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

/// Returns an error from the enclosing function unless a condition holds. The arguments are the
/// condition, a variant of [`ErrorKind`], and a message in the syntax of `format!`.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+)));
        }
    };
}
pub(crate) use ensure;
