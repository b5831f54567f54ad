//! Converts palettes to and from lists of tuples, which Python can pickle.

use std::path::PathBuf;

use modeseek::{Palette, StoredPalette};
use pyo3::prelude::*;

use crate::arrays::Raster;
use crate::run::{ALL_CORES, exception, run};

/// A palette as a list: each colour's red, green and blue in sRGB, and its name, which may be empty.
pub type NamedColors = Vec<(u8, u8, u8, String)>;

/// The palette of a result as a dict, which is what a pickle holds. The keys must therefore stay.
/// [`StoredPalette`] describes the fields.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct PickledPalette {
    entries: Vec<usize>,
    given: Option<NamedColors>,
    fitted: Vec<f64>,
    page: Option<[f64; 3]>,
}

impl PickledPalette {
    /// Converts the library's palette to plain values.
    pub fn new(stored: StoredPalette) -> Self {
        Self {
            entries: stored.entries,
            given: stored.given.map(named_colors),
            fitted: stored.fitted,
            page: stored.page,
        }
    }

    /// Converts the plain values back to the library's palette.
    pub fn into_stored(self) -> PyResult<StoredPalette> {
        Ok(StoredPalette {
            entries: self.entries,
            given: self.given.map(palette_of).transpose()?,
            fitted: self.fitted,
            page: self.page,
        })
    }
}

/// Builds a palette from a list of named colours.
pub fn palette_of(colors: NamedColors) -> PyResult<Palette> {
    let entry = |(red, green, blue, name)| ([red, green, blue], name);
    Palette::new(colors.into_iter().map(entry)).map_err(exception)
}

/// Lists the colours of a palette with their names.
fn named_colors(palette: Palette) -> NamedColors {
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
