//! Watching and cancelling a long call from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::error::{Result, ensure};

/// A handle on a running call. Clones share their state: pass one in the options and keep one.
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
pub struct Progress(Arc<State>);

#[derive(Debug, Default)]
struct State {
    done: AtomicUsize,
    total: AtomicUsize,
    cancelled: AtomicBool,
}

impl Progress {
    /// A handle with no work done.
    pub fn new() -> Self {
        Self::default()
    }

    /// The share of the climbs that have ended, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        (self.0.done.load(Relaxed) as f64 / self.0.total.load(Relaxed).max(1) as f64).min(1.0)
    }

    /// Makes every call that holds this handle return [`ErrorKind::Cancelled`](crate::ErrorKind)
    /// soon.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    pub(crate) fn start(&self, total: usize) {
        self.0.done.store(0, Relaxed);
        self.0.total.store(total, Relaxed);
    }

    pub(crate) fn advance(&self, done: usize) {
        self.0.done.fetch_add(done, Relaxed);
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.0.cancelled.load(Relaxed), Cancelled, "cancelled");
        Ok(())
    }
}
