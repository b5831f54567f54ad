//! Palettes as plain values, which pickle.

use std::path::PathBuf;

use modeseek::Palette;
use pyo3::prelude::*;

use crate::arrays::Raster;
use crate::run::{ALL_CORES, exception, run};

/// Each colour's red, green, blue and name.
type Entries = Vec<(u8, u8, u8, String)>;

pub fn palette_of(entries: Entries) -> PyResult<Palette> {
    let entry = |(red, green, blue, name)| ([red, green, blue], name);
    Palette::new(entries.into_iter().map(entry)).map_err(exception)
}

fn entries(palette: Palette) -> Entries {
    let named = palette.colors().iter().zip(palette.names());
    named
        .map(|(&[red, green, blue], name)| (red, green, blue, name.clone()))
        .collect()
}

/// Only with `may_be_file` is a file read.
#[pyfunction]
pub fn typed_palette(py: Python, typed: PathBuf, may_be_file: bool) -> PyResult<Entries> {
    let read = move |_| match may_be_file {
        true => modeseek::io::typed_palette(&typed),
        false => typed.to_string_lossy().parse(),
    };
    run(py, ALL_CORES, read).map(entries)
}

#[pyfunction]
pub fn palette_of_picture(py: Python, picture: &Raster) -> PyResult<Entries> {
    let picture = picture.0.clone();
    run(py, ALL_CORES, move |_| Palette::of_picture(picture)).map(entries)
}
