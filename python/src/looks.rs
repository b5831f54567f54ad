//! Presets, palettes and cut-outs.

use std::path::PathBuf;
use std::sync::Arc;

use modeseek::{Palette, Preset};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Raster, to_array};
use crate::labels::Tree;
use crate::options::{Options, settings_dict};
use crate::run::{ALL_CORES, run, value_error};

/// A palette as plain values: each colour's red, green, blue and name.
pub type Entries = Vec<(u8, u8, u8, String)>;

pub fn palette_of(entries: Entries) -> modeseek::Result<Palette> {
    Palette::new(
        entries
            .into_iter()
            .map(|(red, green, blue, name)| ([red, green, blue], name)),
    )
}

fn entries(palette: Palette) -> Entries {
    let named = palette.colors().iter().zip(palette.names());
    named
        .map(|(&[red, green, blue], name)| (red, green, blue, name.clone()))
        .collect()
}

#[pyfunction]
pub fn parse_palette(text: &str) -> PyResult<Entries> {
    text.parse().map(entries).map_err(value_error)
}

#[pyfunction]
pub fn read_palette(py: Python, path: PathBuf) -> PyResult<Entries> {
    run(py, ALL_CORES, move |_| modeseek::io::read_palette(path)).map(entries)
}

#[pyfunction]
pub fn palette_of_picture(py: Python, picture: &Raster) -> PyResult<Entries> {
    let picture = picture.0.clone();
    run(py, ALL_CORES, move |_| Palette::of_picture(picture)).map(entries)
}

#[pyfunction]
pub fn spatial_for(width: usize, height: usize) -> f64 {
    modeseek::Options::spatial_for(width, height)
}

/// The keywords that a preset stands for, and its colours and its curves' tolerance.
#[pyfunction]
pub fn preset<'py>(
    py: Python<'py>,
    name: &str,
    image: &Raster,
    options: &Options,
) -> PyResult<(Bound<'py, PyDict>, Option<usize>, Option<f64>)> {
    let preset: Preset = name.parse().map_err(value_error)?;
    let image = options.image(image)?;
    let curves = preset.curves(&image);
    let settings = options.run(py, move |options| preset.settings(&image, &options))?;
    Ok((settings_dict(py, &settings)?, preset.colors(), curves))
}

#[pyclass(frozen, module = "modeseek._native")]
pub struct Cutout {
    /// With no clicks.
    inner: Arc<modeseek::Cutout>,
    threads: usize,
}

#[pymethods]
impl Cutout {
    #[new]
    fn new(py: Python, image: &Raster, tree: &Tree, options: &Options) -> PyResult<Self> {
        let image = options.image(image)?;
        let tree = tree.inner.clone();
        let inner = options.run(py, move |_| modeseek::Cutout::new(image, &tree))?;
        Ok(Self {
            inner: Arc::new(inner),
            threads: options.threads,
        })
    }

    fn picture<'py>(
        &self,
        py: Python<'py>,
        keep: Vec<[usize; 2]>,
        drop: Vec<[usize; 2]>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut cutout = modeseek::Cutout::clone(&self.inner);
        let work = move |_| {
            keep.into_iter().try_for_each(|[x, y]| cutout.keep(x, y))?;
            drop.into_iter().try_for_each(|[x, y]| cutout.drop(x, y))?;
            Ok(cutout.picture())
        };
        to_array(py, run(py, self.threads, work)?)
    }
}
