//! Runs the library's `FrameFilter` on NumPy arrays, without copying them.

use std::sync::{Mutex, PoisonError};

use numpy::PyReadwriteArray2;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

use crate::arrays::{Pixels, with_frame_mut};
use crate::options::Options;
use crate::pipeline::Pipeline;
use crate::run::run_borrowing;

/// A filter for the frames of one video. Calls from several threads take turns.
#[pyclass(frozen, module = "modeseek._native")]
pub struct FrameFilter {
    inner: Mutex<modeseek::FrameFilter>,
    threads: usize,
}

impl FrameFilter {
    /// Waits until no other thread uses the filter, and then runs `work` on it without the GIL.
    fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut modeseek::FrameFilter) -> modeseek::Result<T> + Send,
    ) -> PyResult<T> {
        // The caller's thread waits, never one of the pool: that might be needed by the lock's holder.
        let lock = self.inner.lock_py_attached(py);
        let filter = &mut *lock.unwrap_or_else(PoisonError::into_inner);
        run_borrowing(py, self.threads, || work(filter))
    }
}

#[pymethods]
impl FrameFilter {
    #[new]
    fn new(options: &Options) -> Self {
        Self {
            inner: Mutex::new(modeseek::FrameFilter::new(options.inner.clone())),
            threads: options.threads,
        }
    }

    /// Writes the painted frame to `out` if `paints` is true, and else the smoothed frame. `out` is
    /// in C order, and has the frame's shape and type.
    fn write_image(
        &self,
        py: Python,
        pixels: Pixels,
        out: &Bound<PyAny>,
        paints: bool,
    ) -> PyResult<()> {
        pixels.with_frame(|frame| {
            with_frame_mut(out, |out| {
                self.run(py, |filter| match paints {
                    true => filter.paint(frame, out),
                    false => filter.smooth(frame, out),
                })
            })
        })
    }

    /// Writes the label of each pixel to `out`, which is in C order.
    fn write_labels(
        &self,
        py: Python,
        pixels: Pixels,
        mut out: PyReadwriteArray2<u32>,
    ) -> PyResult<()> {
        let out = out.as_slice_mut()?;
        pixels.with_frame(|frame| self.run(py, |filter| filter.label(frame, out).map(drop)))
    }

    /// Returns the pipeline of a frame, with its regions already found.
    fn take(&self, py: Python, pixels: Pixels) -> PyResult<Pipeline> {
        let inner = pixels.with_frame(|frame| {
            self.run(py, |filter| {
                let pipeline = filter.take(frame)?;
                // The next frame starts from these regions, and another thread may bring it at once.
                pipeline.labels()?;
                Ok(pipeline.clone())
            })
        })?;
        let threads = self.threads;
        Ok(Pipeline { inner, threads })
    }

    /// Lets the next frame choose the automatic values anew.
    fn reset(&self, py: Python) -> PyResult<()> {
        self.run(py, |filter| {
            filter.reset();
            Ok(())
        })
    }
}
