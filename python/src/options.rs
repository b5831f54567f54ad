//! Keyword arguments to options.

use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::arrays::Raster;
use crate::run::{ALL_CORES, run, value_error};

/// Converts a value, and names its argument if it cannot.
pub fn convert<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<T> {
    value.extract::<T>().map_err(|error| {
        let py = value.py();
        let error: PyErr = error.into();
        let message = format!("{name} cannot be {value:?}: {}", error.value(py));
        if error.is_instance_of::<PyTypeError>(py) && !error.is_instance_of::<PyOverflowError>(py) {
            PyTypeError::new_err(message)
        } else {
            value_error(message)
        }
    })
}

#[pyclass(frozen, module = "modeseek._native")]
pub struct Options {
    pub inner: modeseek::Options,
    pub threads: usize,
    white: Option<f64>,
    /// From 1. Empty if all count.
    pub bands: Vec<usize>,
}

impl Options {
    /// The image, with what the options say of it.
    pub fn image(&self, image: &Raster) -> PyResult<modeseek::Raster> {
        let image = image.0.clone();
        match self.white {
            Some(white) => image.with_white(white).map_err(value_error),
            None => Ok(image),
        }
    }

    /// Runs `work` on the threads asked for, with options that a signal can cancel.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(modeseek::Options) -> modeseek::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let options = self.inner.clone();
        run(py, self.threads, move |progress| {
            work(options.progress(progress))
        })
    }
}

#[pymethods]
impl Options {
    /// `None` and `"auto"` leave an option at its default.
    #[new]
    fn new(keywords: &Bound<PyDict>) -> PyResult<Self> {
        let mut inner = modeseek::Options::new();
        let mut threads = ALL_CORES;
        let mut white = None;
        let mut bands = Vec::new();
        for (name, value) in keywords {
            let name: &str = &name.extract::<String>()?;
            let value = &value;
            // For the device, "auto" is a choice of its own.
            let is_auto =
                name != "device" && value.is_instance_of::<PyString>() && value.eq("auto")?;
            if value.is_none() || is_auto {
                continue;
            }
            let word = || convert::<String>(name, value);
            let is_list = value.len().is_ok();
            inner = match name {
                "spatial" => inner.spatial(convert(name, value)?),
                "range" if is_list => inner.range_per_band(&convert::<Vec<f64>>(name, value)?),
                "range" => inner.range(convert(name, value)?),
                "min_size" => inner.min_size(convert(name, value)?),
                "space" => word()?.parse().map(|space| inner.space(space)),
                "bands" => {
                    bands = if is_list {
                        convert(name, value)?
                    } else {
                        vec![convert(name, value)?]
                    };
                    inner.bands(&bands)
                }
                "kernel" => word()?.parse().map(|kernel| inner.kernel(kernel)),
                "search" => word()?.parse().map(|search| inner.search(search)),
                "tolerance" => inner.tolerance(convert(name, value)?),
                "max_steps" => Ok(inner.max_steps(convert(name, value)?)),
                "fast" => Ok(inner.fast(convert(name, value)?)),
                "device" => word()?.parse().map(|device| inner.device(device)),
                "white" => {
                    white = Some(convert(name, value)?);
                    Ok(inner)
                }
                "threads" => {
                    threads = convert::<std::num::NonZero<u16>>(name, value)?.get().into();
                    Ok(inner)
                }
                _ => {
                    return Err(PyTypeError::new_err(format!(
                        "unexpected keyword argument '{name}'"
                    )));
                }
            }
            .map_err(value_error)?;
        }
        Ok(Self {
            inner,
            threads,
            white,
            bands,
        })
    }
}

pub fn settings_dict<'py>(
    py: Python<'py>,
    settings: &modeseek::Settings,
) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    dict.set_item("space", settings.space().to_string())?;
    dict.set_item("range", settings.range())?;
    dict.set_item("min_size", settings.min_size())?;
    dict.set_item("spatial", settings.spatial())?;
    dict.set_item("kernel", settings.kernel().to_string())?;
    dict.set_item("max_steps", settings.max_steps())?;
    dict.set_item("fast", settings.is_fast())?;
    Ok(dict)
}
