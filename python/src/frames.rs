//! The library's filter for frames, on arrays where they lie.

use modeseek::{Frame, FrameMut, Sample};
use numpy::{Element, PyReadonlyArray3, PyReadwriteArray2, PyReadwriteArray3};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{for_each_type, in_order};
use crate::options::Options;
use crate::pipeline::Pipeline;
use crate::run::{exception, run_borrowing};

/// All arrays are in C order.
#[pyclass(module = "modeseek._native")]
pub struct FrameFilter {
    inner: modeseek::FrameFilter,
    threads: usize,
    has_alpha: bool,
    is_bgr: bool,
}

/// Evaluates `$body` with the frame that `$samples` hold, whose samples are of the type `T`.
macro_rules! with_frame {
    ($filter:expr, $samples:expr, |$frame:ident: $type:ident| $body:expr) => {{
        for_each_type!($type => {
            if let Ok(array) = $samples.extract::<PyReadonlyArray3<$type>>() {
                let $frame = $filter.frame(&array)?;
                return $body;
            }
        });
        Err(PyTypeError::new_err("a frame must hold integers or floats"))
    }};
}

impl FrameFilter {
    fn frame<'a, T: Element + Sample>(
        &self,
        array: &'a PyReadonlyArray3<T>,
    ) -> PyResult<Frame<'a>> {
        let (height, width, bands) = array.as_array().dim();
        let mut frame = Frame::new(width, height, bands, array.as_slice()?);
        if self.has_alpha {
            frame = frame.and_then(Frame::with_last_band_as_alpha);
        }
        frame
            .and_then(|frame| in_order(frame, self.is_bgr))
            .map_err(exception)
    }

    fn write<'a>(
        &mut self,
        py: Python,
        frame: Frame<'a>,
        out: FrameMut<'a>,
        paints: bool,
    ) -> PyResult<()> {
        run_borrowing(py, self.threads, || match paints {
            true => self.inner.paint(frame, out),
            false => self.inner.smooth(frame, out),
        })
    }

    fn write_labels(&mut self, py: Python, frame: Frame, out: &mut [u32]) -> PyResult<()> {
        run_borrowing(py, self.threads, || self.inner.label(frame, out).map(drop))
    }

    fn pipeline(&mut self, py: Python, frame: Frame) -> PyResult<Pipeline> {
        let inner = run_borrowing(py, self.threads, || self.inner.take(frame).cloned())?;
        Ok(Pipeline {
            inner,
            threads: self.threads,
        })
    }
}

#[pymethods]
impl FrameFilter {
    #[new]
    fn new(options: &Options, has_alpha: bool, is_bgr: bool) -> Self {
        Self {
            inner: modeseek::FrameFilter::new(options.inner.clone()),
            threads: options.threads,
            has_alpha,
            is_bgr,
        }
    }

    /// The painted picture if it `paints`, and else the smoothed one.
    fn picture(
        &mut self,
        py: Python,
        samples: &Bound<PyAny>,
        out: &Bound<PyAny>,
        paints: bool,
    ) -> PyResult<()> {
        with_frame!(self, samples, |frame: T| {
            let mut out = out.extract::<PyReadwriteArray3<T>>()?;
            let (height, width, bands) = out.as_array().dim();
            let out = FrameMut::new(width, height, bands, out.as_slice_mut()?);
            self.write(py, frame, out.map_err(exception)?, paints)
        })
    }

    fn label(
        &mut self,
        py: Python,
        samples: &Bound<PyAny>,
        mut out: PyReadwriteArray2<u32>,
    ) -> PyResult<()> {
        with_frame!(self, samples, |frame: T| self.write_labels(
            py,
            frame,
            out.as_slice_mut()?
        ))
    }

    fn take(&mut self, py: Python, samples: &Bound<PyAny>) -> PyResult<Pipeline> {
        with_frame!(self, samples, |frame: T| self.pipeline(py, frame))
    }

    fn reset(&mut self) {
        self.inner.reset();
    }
}
