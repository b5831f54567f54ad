//! A result that is computed when it is first needed, and then shared.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

/// A value that is computed on first use. Clones share it, also if they were made before that.
///
/// No lock is held while it is computed: a thread of rayon's that waits runs other tasks, which may
/// need this very value. Two threads that ask at once both compute it, and the first result stays.
#[derive(Debug)]
pub(crate) struct Lazy<T>(Arc<OnceLock<T>>);

impl<T> Lazy<T> {
    /// Returns the value if it has been computed.
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// Returns the value, and calls `compute` if there is none yet. An error is not kept.
    pub fn get_or_try<E>(&self, compute: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let value = compute()?;
        Ok(self.0.get_or_init(|| value))
    }

    /// Returns the value, and calls `compute` if there is none yet.
    pub fn get_or(&self, compute: impl FnOnce() -> T) -> &T {
        let Ok(value) = self.get_or_try(|| Ok::<_, Infallible>(compute()));
        value
    }

    /// Returns a clone that shares this value if `still_holds` is true, and otherwise a new `Lazy`
    /// whose value is yet to be computed.
    pub fn kept_if(&self, still_holds: bool) -> Self {
        if still_holds {
            self.clone()
        } else {
            Self::default()
        }
    }
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> From<T> for Lazy<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value.into()))
    }
}
