//! Converts palettes to and from lists of tuples, which Python can pickle.

use std::path::PathBuf;

use modeseek::Palette;
use pyo3::prelude::*;

use crate::arrays::Raster;
use crate::run::{ALL_CORES, exception, run};

/// A palette as a list: each colour's red, green and blue in sRGB, and its name, which may be empty.
pub type NamedColors = Vec<(u8, u8, u8, String)>;

/// Builds a palette from a list of named colours.
pub fn palette_of(colors: NamedColors) -> PyResult<Palette> {
    let entry = |(red, green, blue, name)| ([red, green, blue], name);
    Palette::new(colors.into_iter().map(entry)).map_err(exception)
}

/// Lists the colours of a palette with their names.
pub fn named_colors(palette: Palette) -> NamedColors {
    let named = palette.colors().iter().zip(palette.names());
    named
        .map(|(&[red, green, blue], name)| (red, green, blue, name.clone()))
        .collect()
}

/// Parses a palette that was typed as hex colours. If `may_be_file` is true, the text may also be
/// the path of a palette file or of an image.
#[pyfunction]
pub fn typed_palette(py: Python, typed: PathBuf, may_be_file: bool) -> PyResult<NamedColors> {
    let read = move |_| match may_be_file {
        true => modeseek::io::typed_palette(&typed),
        false => typed.to_string_lossy().parse(),
    };
    run(py, ALL_CORES, read).map(named_colors)
}

/// Returns the exact colours of an image of swatches, or the main colours of a photo.
#[pyfunction]
pub fn palette_of_image(py: Python, image: &Raster) -> PyResult<NamedColors> {
    let image = image.0.clone();
    run(py, ALL_CORES, move |_| Palette::of_picture(image)).map(named_colors)
}
