//! Lets another thread watch or cancel a long call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::error::{Result, ensure};

/// A handle for watching or cancelling a running call. Clones share their state, so pass one in the
/// options and keep another.
///
/// ```
/// use modeseek::{ErrorKind, Options, Progress, Raster};
///
/// let progress = Progress::new();
/// let options = Options::new().progress(progress.clone());
/// let image = Raster::new(2, 2, 1, vec![0u8, 9, 200, 210])?;
///
/// modeseek::smooth(&image, &options)?;
/// assert_eq!(progress.fraction(), 1.0);
///
/// progress.cancel();
/// assert_eq!(modeseek::smooth(&image, &options).unwrap_err().kind(), ErrorKind::Cancelled);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Progress(Arc<ProgressState>);

#[derive(Debug, Default)]
struct ProgressState {
    done: AtomicUsize,
    total: AtomicUsize,
    cancelled: AtomicBool,
}

impl Progress {
    /// Creates a handle that shows no progress and is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the fraction of the mean shift climbs that have finished, from 0 to 1. While a
    /// [model](crate::Model::load_with) is downloaded, it is the fraction of the file that has arrived.
    pub fn fraction(&self) -> f64 {
        (self.0.done.load(Relaxed) as f64 / self.0.total.load(Relaxed).max(1) as f64).min(1.0)
    }

    /// Makes every call that holds this handle return [`ErrorKind::Cancelled`](crate::ErrorKind)
    /// soon.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    /// Resets the progress for a task that has `total` units of work.
    pub(crate) fn start(&self, total: usize) {
        self.0.done.store(0, Relaxed);
        self.0.total.store(total, Relaxed);
    }

    /// Records that `done` more units of work have finished.
    pub(crate) fn advance(&self, done: usize) {
        self.0.done.fetch_add(done, Relaxed);
    }

    /// Returns an error if the handle has been cancelled. Long loops call this regularly.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.0.cancelled.load(Relaxed), Cancelled, "cancelled");
        Ok(())
    }
}
