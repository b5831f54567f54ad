//! Labels, and the merge tree that gives coarser ones.

use std::sync::Arc;

use modeseek::MergeTree;
use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::options::{Options, convert};
use crate::run::run;

#[pyclass(frozen, module = "modeseek._native")]
pub struct Labels(pub modeseek::Labels);

#[pymethods]
impl Labels {
    /// The array is in C order.
    #[new]
    fn new(py: Python, array: PyReadonlyArray2<u32>, options: &Options) -> PyResult<Self> {
        let height = array.shape()[0];
        let width = array.shape()[1];
        let labels = array.as_slice()?.to_vec();
        options
            .run(py, move |_| modeseek::Labels::new(width, height, labels))
            .map(Self)
    }

    fn count(&self) -> usize {
        self.0.count()
    }

    fn array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u32>>> {
        PyArray1::from_slice(py, self.0.as_slice()).reshape([self.0.height(), self.0.width()])
    }
}

#[pyclass(frozen, module = "modeseek._native")]
pub struct Tree {
    pub inner: Arc<MergeTree>,
    pub threads: usize,
}

#[pymethods]
impl Tree {
    fn cut_at_count(&self, py: Python, regions: &Bound<PyAny>) -> PyResult<Labels> {
        let count = convert("regions", regions)?;
        let tree = self.inner.clone();
        run(py, self.threads, move |_| tree.cut_at_count(count)).map(Labels)
    }

    fn cut_at_strength(&self, py: Python, merge: &Bound<PyAny>) -> PyResult<Labels> {
        let strength = convert("merge", merge)?;
        let tree = self.inner.clone();
        run(py, self.threads, move |_| tree.cut_at_strength(strength)).map(Labels)
    }
}
