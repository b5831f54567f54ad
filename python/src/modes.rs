//! The filter's result, and the stages that start from it.

use std::sync::Arc;

use modeseek::{MergeTree, Progress, Space, Superpixels};
use numpy::{PyArray1, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Raster, to_array};
use crate::labels::{Labels, Tree};
use crate::options::{Options, convert, settings_dict};
use crate::run::{run, value_error};

/// What Python may have to warn of.
#[pyclass(frozen, get_all, module = "modeseek._native")]
pub struct Findings {
    is_raw: bool,
    range_is_wide: bool,
    undeclared_fill: Option<f64>,
    software_adapter: Option<String>,
    device_fault: Option<String>,
}

impl Findings {
    fn of(modes: &modeseek::Modes) -> Self {
        let device_use = modes.device_use();
        let software = device_use.adapter().filter(|adapter| adapter.is_software());
        Self {
            is_raw: modes.settings().space() == Space::Raw,
            range_is_wide: modes.range_covers_all_colors(),
            undeclared_fill: modes.undeclared_fill(),
            software_adapter: software.map(|adapter| adapter.name().into()),
            device_fault: device_use.fault().map(ToString::to_string),
        }
    }
}

#[pyclass(frozen, module = "modeseek._native")]
pub struct Modes {
    inner: Arc<modeseek::Modes>,
    size: [usize; 2],
    threads: usize,
}

impl Modes {
    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&modeseek::Modes, Progress) -> modeseek::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let modes = self.inner.clone();
        run(py, self.threads, move |progress| work(&modes, progress))
    }
}

#[pymethods]
impl Modes {
    #[new]
    fn new(py: Python, image: &Raster, options: &Options, keep_positions: bool) -> PyResult<Self> {
        let image = options.image(image)?;
        let size = [image.width(), image.height()];
        let modes = options.run(py, move |options| {
            modeseek::filter(image, &options.keep_positions(keep_positions))
        })?;
        Ok(Self {
            inner: Arc::new(modes),
            size,
            threads: options.threads,
        })
    }

    fn findings(&self, py: Python) -> PyResult<Findings> {
        self.run(py, |modes, _| Ok(Findings::of(modes)))
    }

    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        settings_dict(py, self.inner.settings())
    }

    fn smoothed<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_array(py, self.run(py, |modes, _| Ok(modes.smoothed()))?)
    }

    fn positions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let positions = self.run(py, |modes, _| Ok(modes.positions()))?;
        let positions = positions.ok_or_else(|| value_error("the positions were not kept"))?;
        let [width, height] = self.size;
        PyArray1::from_vec(py, positions.into_flattened()).reshape([height, width, 2])
    }

    fn labels(&self, py: Python) -> PyResult<Labels> {
        self.run(py, |modes, progress| modes.labels_with(&progress))
            .map(Labels)
    }

    fn superpixels(
        &self,
        py: Python,
        count: &Bound<PyAny>,
        compactness: &Bound<PyAny>,
    ) -> PyResult<Labels> {
        let count = convert("superpixels", count)?;
        let compactness = convert("compactness", compactness)?;
        let work = move |modes: &modeseek::Modes, progress| {
            Superpixels::new(count)?
                .compactness(compactness)?
                .progress(progress)
                .labels(modes)
        };
        self.run(py, work).map(Labels)
    }

    fn tree(&self, py: Python, labels: &Labels, merge_by: &str) -> PyResult<Tree> {
        let by = merge_by.parse().map_err(value_error)?;
        let labels = labels.0.clone();
        let tree = self.run(py, move |modes, progress| {
            MergeTree::with_progress(modes, &labels, by, &progress)
        })?;
        Ok(Tree {
            inner: Arc::new(tree),
            threads: self.threads,
        })
    }
}
