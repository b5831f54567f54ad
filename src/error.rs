//! The one error type.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use crate::wording::{self, Terms};

/// The result of any call in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, with a message that says what to do about it.
///
/// The message is complete, and names options in backticks. Where the system or a decoder failed, that error is also the
/// [`source`](std::error::Error::source). Errors are equal if their kinds and messages are.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    /// The files and pages that it is about, each with a colon after it.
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

// The source is only ever read.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// The broad cause of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is out of bounds, or does not suit the input.
    InvalidOption,
    /// The image or the points cannot be used.
    InvalidInput,
    /// A result could not be encoded, or a file could not be read or written.
    Io,
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    Cancelled,
    /// A GPU was asked for, and there is none or it failed.
    Device,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The option that is at fault, or that would help, by the name of its setter.
    pub fn option_name(&self) -> Option<&str> {
        wording::first_option(&self.message)
    }

    /// The message, with options named in the caller's terms.
    ///
    /// ```
    /// let error = modeseek::Options::new().min_size(0).unwrap_err();
    /// assert_eq!(error.option_name(), Some("min_size"));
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

    /// The same error, with its subject named first.
    #[cfg(any(feature = "io", feature = "sam"))]
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self {
            subject: format!("{subject}: {}", self.subject),
            ..self
        }
    }

    pub(crate) fn option(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidOption, message)
    }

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

/// Returns an error from the enclosing function unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+)));
        }
    };
}
pub(crate) use ensure;
