//! A result that is computed when it is first needed, and then shared.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

/// Clones share the value, also if it comes after they were made.
///
/// No lock is held while it is computed: a thread of rayon's that waits runs other tasks, which may
/// need this very value. Two threads that ask at once both compute it, and the first result stays.
#[derive(Debug)]
pub(crate) struct Stage<T>(Arc<OnceLock<T>>);

impl<T> Stage<T> {
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    pub fn get_or_try<E>(&self, compute: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let value = compute()?;
        Ok(self.0.get_or_init(|| value))
    }

    pub fn get_or(&self, compute: impl FnOnce() -> T) -> &T {
        let Ok(value) = self.get_or_try(|| Ok::<_, Infallible>(compute()));
        value
    }

    /// This stage if it `still_holds`, and else one that is yet to be computed.
    pub fn kept_if(&self, still_holds: bool) -> Self {
        if still_holds {
            self.clone()
        } else {
            Self::default()
        }
    }
}

impl<T> Default for Stage<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Stage<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> From<T> for Stage<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value.into()))
    }
}
