//! One chunk of a large array. What chunks exchange crosses to Python as bytes, which pickle.

use modeseek::chunks::{self, Seams, Survey};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use crate::arrays::{Raster, to_array};
use crate::options::{Options, settings_dict};
use crate::run::{ALL_CORES, run, value_error};

#[pyclass(frozen, module = "modeseek._native")]
pub struct Chunk(chunks::Chunk);

#[pymethods]
impl Chunk {
    /// Everything is rows first, as in NumPy.
    #[new]
    fn new(shape: [usize; 2], area: [[usize; 2]; 2]) -> PyResult<Self> {
        let [height, width] = shape;
        let [rows, columns] = area.map(|[start, stop]| start..stop);
        chunks::Chunk::new([width, height], columns, rows)
            .map(Self)
            .map_err(value_error)
    }

    fn surroundings(&self, options: &Options) -> [[usize; 2]; 2] {
        let [columns, rows] = self.0.surroundings(&options.inner);
        [rows, columns].map(|range| [range.start, range.end])
    }

    fn survey<'py>(
        &self,
        py: Python<'py>,
        image: &Raster,
        options: &Options,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let chunk = self.0.clone();
        let image = options.image(image)?;
        let inner = options.inner.clone();
        let survey = run(py, options.threads, move |_| {
            Survey::new(&chunk, image, &inner)
        })?;
        let bytes = postcard::to_stdvec(&survey).map_err(value_error)?;
        Ok(PyBytes::new(py, &bytes))
    }

    fn smooth<'py>(
        &self,
        py: Python<'py>,
        image: &Raster,
        options: &Options,
    ) -> PyResult<Bound<'py, PyAny>> {
        let chunk = self.0.clone();
        let image = options.image(image)?;
        let smoothed = options.run(py, move |options| {
            Ok(chunk.filter(image, &options)?.smoothed())
        })?;
        to_array(py, smoothed)
    }

    fn parts<'py>(
        &self,
        py: Python<'py>,
        image: &Raster,
        options: &Options,
    ) -> PyResult<(Bound<'py, PyArray1<u32>>, Bound<'py, PyBytes>)> {
        let chunk = self.0.clone();
        let image = options.image(image)?;
        let (parts, seams) =
            options.run(py, move |options| chunk.filter(image, &options)?.parts())?;
        let seams = postcard::to_stdvec(&seams).map_err(value_error)?;
        Ok((PyArray1::from_vec(py, parts), PyBytes::new(py, &seams)))
    }
}

#[pyfunction]
pub fn settle<'py>(
    py: Python<'py>,
    surveys: Vec<PyBackedBytes>,
    options: &Options,
) -> PyResult<Bound<'py, PyDict>> {
    let surveys: Vec<Survey> = surveys
        .iter()
        .map(|bytes| postcard::from_bytes(bytes))
        .collect::<Result<_, _>>()
        .map_err(value_error)?;
    let settings = chunks::settle(&surveys, &options.inner).map_err(value_error)?;
    settings_dict(py, &settings)
}

#[pyfunction]
pub fn join(py: Python<'_>, seams: Vec<PyBackedBytes>) -> PyResult<Vec<Bound<'_, PyArray1<u32>>>> {
    let seams: Vec<Seams> = seams
        .iter()
        .map(|bytes| postcard::from_bytes(bytes))
        .collect::<Result<_, _>>()
        .map_err(value_error)?;
    let tables = run(py, ALL_CORES, move |_| chunks::join(seams))?;
    let arrays = tables
        .into_iter()
        .map(|table| PyArray1::from_vec(py, table));
    Ok(arrays.collect())
}
