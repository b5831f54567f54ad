//! Mean shift on point sets, for the scikit-learn estimator. A table is an array in C order with
//! one row for each point.

use modeseek::shift::profile::{Biweight, Epanechnikov, Flat, Gaussian, TruncatedGaussian};
use modeseek::shift::{Bandwidth, MeanShift, Points};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::run::{run, value_error};

/// A table of points and, if they differ in weight, the weight of each.
#[derive(FromPyObject)]
pub struct Weighted<'py>(
    PyReadonlyArray2<'py, f64>,
    Option<PyReadonlyArray1<'py, f64>>,
);

/// Copies a table into the library's point set.
fn points(table: &PyReadonlyArray2<f64>) -> PyResult<Points> {
    Points::new(table.shape()[1], table.as_slice()?).map_err(value_error)
}

impl Weighted<'_> {
    /// Copies the points and their weights into the library's point set.
    fn points(&self) -> PyResult<Points> {
        let Some(weights) = &self.1 else {
            return points(&self.0);
        };
        points(&self.0)?
            .with_weights(weights.as_slice()?)
            .map_err(value_error)
    }
}

/// Estimates a bandwidth as scikit-learn does: the mean distance within which a point finds the
/// fraction `quantile` of all the weight.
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

/// The points from which the climbs start.
#[derive(FromPyObject)]
pub enum Seeds<'py> {
    /// A table of starting points.
    Given(PyReadonlyArray2<'py, f64>),
    /// One starting point for each cell of a grid that holds at least this weight of samples.
    Grid(f64),
}

/// Converts the coordinates of one point after another to a table with `dimensions` columns.
fn table(
    py: Python<'_>,
    coordinates: Vec<f64>,
    dimensions: usize,
) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let rows = coordinates.len() / dimensions;
    PyArray1::from_vec(py, coordinates).reshape([rows, dimensions])
}

/// The settings of mean shift on points, and the number of threads that it runs on.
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

    /// Finds the modes of the samples' density. Returns them as a table, with the number of steps of
    /// the longest climb. Without `seeds`, a climb starts from every sample.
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

    /// Climbs the samples' density from each row of `starts`, and returns where each climb ends.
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

/// Returns the index of the nearest of `centres` for each row of `table`.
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

/// Returns the total weight of the samples within `radius` of each of `centres`.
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
