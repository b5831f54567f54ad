//! Mean shift on points. Arrays are in C order.

use modeseek::shift::profile::{Biweight, Epanechnikov, Flat, Gaussian, TruncatedGaussian};
use modeseek::shift::{Bandwidth, MeanShift, Points};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::run::{run, value_error};

/// A table of points, and their weights if any.
#[derive(FromPyObject)]
pub struct Weighted<'py>(
    PyReadonlyArray2<'py, f64>,
    Option<PyReadonlyArray1<'py, f64>>,
);

fn points(table: &PyReadonlyArray2<f64>) -> PyResult<Points> {
    Points::new(table.shape()[1], table.as_slice()?).map_err(value_error)
}

impl Weighted<'_> {
    fn points(&self) -> PyResult<Points> {
        let Some(weights) = &self.1 else {
            return points(&self.0);
        };
        points(&self.0)?
            .with_weights(weights.as_slice()?)
            .map_err(value_error)
    }
}

#[pyfunction]
pub fn estimate_bandwidth(
    py: Python,
    samples: Weighted,
    quantile: f64,
    threads: usize,
) -> PyResult<f64> {
    let samples = samples.points()?;
    run(py, threads, move |_| {
        Bandwidth::estimate(&samples, quantile)
    })
}

/// A table of seeds, or the least weight in a cell of a grid of them.
#[derive(FromPyObject)]
pub enum Seeds<'py> {
    Given(PyReadonlyArray2<'py, f64>),
    Grid(f64),
}

fn table(
    py: Python<'_>,
    coordinates: Vec<f64>,
    dimensions: usize,
) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let rows = coordinates.len() / dimensions;
    PyArray1::from_vec(py, coordinates).reshape([rows, dimensions])
}

/// How to climb.
#[pyclass(frozen, module = "modeseek._native")]
pub struct Method {
    inner: MeanShift,
    threads: usize,
}

#[pymethods]
impl Method {
    #[new]
    fn new(
        bandwidth: f64,
        profile: &str,
        max_steps: usize,
        approximate: bool,
        threads: usize,
    ) -> PyResult<Self> {
        let method = MeanShift::new()
            .bandwidth(Bandwidth::uniform(bandwidth).map_err(value_error)?)
            .max_steps(max_steps)
            .approximate(approximate);
        let inner = match profile {
            "flat" => method.profile(Flat),
            "epanechnikov" => method.profile(Epanechnikov),
            "biweight" => method.profile(Biweight),
            "gaussian" => method.profile(Gaussian),
            "truncated_gaussian" => method.profile(TruncatedGaussian),
            _ => {
                return Err(value_error(format!(
                    "profile must be flat, epanechnikov, biweight, gaussian or truncated_gaussian, not {profile:?}"
                )));
            }
        };
        Ok(Self { inner, threads })
    }

    /// Returns the modes, and the steps of the longest climb.
    fn fit<'py>(
        &self,
        py: Python<'py>,
        samples: Weighted,
        seeds: Option<Seeds>,
    ) -> PyResult<(Bound<'py, PyArray2<f64>>, usize)> {
        let method = self.inner.clone();
        let method = match seeds {
            None => method,
            Some(Seeds::Given(seeds)) => method.seeds(points(&seeds)?),
            Some(Seeds::Grid(least_weight)) => method.grid_seeds(least_weight),
        };
        let samples = samples.points()?;
        let dimensions = samples.dimensions();
        let clusters = run(py, self.threads, move |progress| {
            method.progress(progress).fit(&samples)
        })?;
        let coordinates = clusters
            .modes()
            .iter()
            .flat_map(|mode| mode.position())
            .copied();
        Ok((
            table(py, coordinates.collect(), dimensions)?,
            clusters.most_steps(),
        ))
    }

    fn ends<'py>(
        &self,
        py: Python<'py>,
        samples: Weighted,
        starts: PyReadonlyArray2<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let method = self.inner.clone();
        let samples = samples.points()?;
        let starts = points(&starts)?;
        let ends = run(py, self.threads, move |progress| {
            method.progress(progress).ends(&samples, &starts)
        })?;
        table(
            py,
            ends.iter().flatten().copied().collect(),
            ends.dimensions(),
        )
    }
}

#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    table: PyReadonlyArray2<f64>,
    centres: PyReadonlyArray2<f64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<isize>>> {
    let table = points(&table)?;
    let centres = points(&centres)?;
    let indices = run(py, threads, move |_| table.nearest_of(&centres))?;
    Ok(PyArray1::from_iter(
        py,
        indices.into_iter().map(usize::cast_signed),
    ))
}

#[pyfunction]
pub fn weight_around<'py>(
    py: Python<'py>,
    samples: Weighted,
    centres: PyReadonlyArray2<f64>,
    radius: f64,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let samples = samples.points()?;
    let centres = points(&centres)?;
    let weights = run(py, threads, move |_| {
        samples.weight_around(&centres, radius)
    })?;
    Ok(PyArray1::from_vec(py, weights))
}
