//! One chunk of a large array. What chunks exchange crosses to Python as bytes, which pickle.

use modeseek::chunks::{self, Seams, Survey};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict};

use crate::arrays::{Raster, to_array};
use crate::options::{Options, settings_dict};
use crate::run::{run, value_error};

#[pyclass(frozen, module = "modeseek._native")]
pub struct Chunk(chunks::Chunk);

#[pymethods]
impl Chunk {
    /// Everything is rows first, as in NumPy.
    #[new]
    fn new(shape: [usize; 2], area: [[usize; 2]; 2]) -> PyResult<Self> {
        let [rows, columns] = area.map(|[start, stop]| start..stop);
        chunks::Chunk::new([shape[1], shape[0]], columns, rows)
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
        let (chunk, image, inner) = (self.0.clone(), options.image(image)?, options.inner.clone());
        let survey = run(py, options.threads, move |_| {
            Survey::new(&chunk, image, &inner)
        })?;
        Ok(PyBytes::new(
            py,
            &postcard::to_stdvec(&survey).map_err(value_error)?,
        ))
    }

    fn smooth<'py>(
        &self,
        py: Python<'py>,
        image: &Raster,
        options: &Options,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (chunk, image, inner) = (self.0.clone(), options.image(image)?, options.inner.clone());
        to_array(
            py,
            &run(py, options.threads, move |progress| {
                Ok(chunk.filter(image, &inner.progress(progress))?.smoothed())
            })?,
        )
    }

    fn parts<'py>(
        &self,
        py: Python<'py>,
        image: &Raster,
        options: &Options,
    ) -> PyResult<(Bound<'py, PyArray1<u32>>, Bound<'py, PyBytes>)> {
        let (chunk, image, inner) = (self.0.clone(), options.image(image)?, options.inner.clone());
        let (parts, seams) = run(py, options.threads, move |progress| {
            chunk.filter(image, &inner.progress(progress))?.parts()
        })?;
        Ok((
            PyArray1::from_vec(py, parts),
            PyBytes::new(py, &postcard::to_stdvec(&seams).map_err(value_error)?),
        ))
    }
}

#[pyfunction]
pub fn settle<'py>(
    py: Python<'py>,
    surveys: Vec<PyBackedBytes>,
    options: &Options,
) -> PyResult<Bound<'py, PyDict>> {
    let surveys: Result<Vec<Survey>, _> = surveys
        .iter()
        .map(|bytes| postcard::from_bytes(bytes))
        .collect();
    settings_dict(
        py,
        &chunks::settle(&surveys.map_err(value_error)?, &options.inner).map_err(value_error)?,
    )
}

#[pyfunction]
pub fn join(py: Python<'_>, seams: Vec<PyBackedBytes>) -> PyResult<Vec<Bound<'_, PyArray1<u32>>>> {
    let seams: Vec<Seams> = seams
        .iter()
        .map(|bytes| postcard::from_bytes(bytes))
        .collect::<Result<_, _>>()
        .map_err(value_error)?;
    Ok(run(py, 0, move |_| chunks::join(seams))?
        .into_iter()
        .map(|table| PyArray1::from_vec(py, table))
        .collect())
}
