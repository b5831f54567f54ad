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

/// Returns the modes, and the steps of the longest climb.
#[pyfunction]
pub fn mean_shift<'py>(
    py: Python<'py>,
    samples: Weighted,
    bandwidth: f64,
    profile: &str,
    seeds: Option<Seeds>,
    max_steps: usize,
    threads: usize,
) -> PyResult<(Bound<'py, PyArray2<f64>>, usize)> {
    let method = MeanShift::new()
        .bandwidth(Bandwidth::uniform(bandwidth).map_err(value_error)?)
        .max_steps(max_steps);
    let method = match profile {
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
    let method = match seeds {
        None => method,
        Some(Seeds::Given(seeds)) => method.seeds(points(&seeds)?),
        Some(Seeds::Grid(least_weight)) => method.grid_seeds(least_weight),
    };
    let samples = samples.points()?;
    let dimensions = samples.dimensions();
    let clusters = run(py, threads, move |progress| {
        method.progress(progress).fit(&samples)
    })?;
    let modes = clusters.modes();
    let coordinates = modes
        .iter()
        .flat_map(|mode| mode.position().iter().copied());
    let table = PyArray1::from_iter(py, coordinates).reshape([modes.len(), dimensions])?;
    Ok((table, clusters.most_steps()))
}
