//! Converts Python's keyword arguments to the library's options, and its settings back.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::arrays::Raster;
use crate::palettes::palette_of;
use crate::run::{ALL_CORES, convert, exception, run};

/// The library's options, and the number of threads to compute on, with 0 for all cores.
#[pyclass(frozen, module = "modeseek._native")]
pub struct Options {
    pub inner: modeseek::Options,
    pub threads: usize,
}

impl Options {
    /// Returns the image with the value of white that the options state, if they state one.
    pub fn image(&self, image: &Raster) -> modeseek::Raster {
        self.inner.applied_to(image.0.clone())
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

/// Writes a number, a boolean, a string or a list of those as the text that `Options::set` parses.
/// `name` is the option's name, for the error about any other value.
fn as_text(name: &str, value: &Bound<PyAny>) -> PyResult<String> {
    if let Ok(items) = value.cast::<PyList>() {
        let texts: PyResult<Vec<_>> = items.iter().map(|item| as_text(name, &item)).collect();
        return Ok(texts?.join(","));
    }
    if value.is_instance_of::<PyBool>() {
        return Ok(value.is_truthy()?.to_string());
    }
    let is_number = value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>();
    if !is_number && !value.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err(format!("{name} cannot be {value:?}")));
    }
    value.str()?.extract()
}

#[pymethods]
impl Options {
    /// Builds options from pairs of a name and a plain value, which are applied in order. A name may
    /// repeat.
    #[new]
    fn new(keywords: Vec<(String, Bound<PyAny>)>) -> PyResult<Self> {
        let mut inner = modeseek::Options::new();
        let mut threads = ALL_CORES;
        for (name, value) in &keywords {
            match &**name {
                "threads" => threads = convert::<std::num::NonZero<u16>>(name, value)?.get().into(),
                "palette" => inner = inner.palette(palette_of(convert(name, value)?)?),
                "detail" if value.is_instance_of::<Raster>() => {
                    inner = inner.detail_mask(&value.cast::<Raster>()?.get().0, "mask");
                }
                _ => inner = inner.set(name, &as_text(name, value)?).map_err(exception)?,
            }
        }
        inner.check().map_err(exception)?;
        Ok(Self { inner, threads })
    }
}

/// Checks that options with these names may be given together in one call.
#[pyfunction]
pub fn check_names(names: Vec<String>) -> PyResult<()> {
    let names = Vec::from_iter(names.iter().map(String::as_str));
    modeseek::Options::check_names(&names).map_err(exception)
}

/// Returns the settings as a dict from each keyword to the value in use.
pub fn settings_dict<'py>(
    py: Python<'py>,
    settings: &modeseek::Settings,
) -> PyResult<Bound<'py, PyDict>> {
    let values = py
        .import("json")?
        .call_method1("loads", (settings.to_json(),))?;
    Ok(values.cast_into()?)
}
