//! An image with its labels: pictures, measurements and shapes.

use std::sync::Arc;

use image::{Rgba, RgbaImage};
use modeseek::{Column, Polygon};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arrays::{Raster, to_array};
use crate::labels::Labels;
use crate::looks::{Entries, palette_of};
use crate::options::{Options, convert};
use crate::run::{run, value_error};

/// The longest side of the picture shown in a notebook.
const PREVIEW_SIDE: usize = 1200;

/// An exterior, and then the holes.
pub type Rings = Vec<Vec<[f64; 2]>>;

#[pyclass(frozen, module = "modeseek._native")]
pub struct Regions {
    inner: Arc<modeseek::Regions>,
    threads: usize,
}

impl Regions {
    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&modeseek::Regions) -> T + Send + 'static,
    ) -> PyResult<T> {
        let regions = self.inner.clone();
        run(py, self.threads, move |_| Ok(work(&regions)))
    }
}

#[pymethods]
impl Regions {
    #[new]
    fn new(
        py: Python,
        image: &Raster,
        labels: &Labels,
        options: &Options,
        colors: &Bound<PyAny>,
        palette: Option<Entries>,
        curves: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let image = options.image(image)?;
        let labels = labels.0.clone();
        let bands = options.bands.clone();
        let colors: Option<usize> = convert("colors", colors)?;
        let curves: Option<f64> = convert("simplify", curves)?;
        let inner = options.run(py, move |_| {
            let mut regions = modeseek::Regions::new(image, &labels)?;
            if !bands.is_empty() {
                regions = regions.with_display_bands(&bands)?;
            }
            if let Some(colors) = colors {
                regions = regions.with_colors(colors)?;
            }
            if let Some(entries) = palette {
                regions = regions.with_palette(&palette_of(entries)?);
            }
            match curves {
                Some(tolerance) => regions.with_curves(tolerance),
                None => Ok(regions),
            }
        })?;
        Ok(Self {
            inner: Arc::new(inner),
            threads: options.threads,
        })
    }

    fn svg(&self, py: Python, simplify: &Bound<PyAny>) -> PyResult<String> {
        let simplify = convert("simplify", simplify)?;
        let text = self.run(py, move |regions| {
            modeseek::io::encode_svg(regions, simplify)
        })?;
        text.map_err(value_error)
    }

    fn sheet(&self, py: Python) -> PyResult<String> {
        self.run(py, modeseek::io::encode_sheet)?
            .map_err(value_error)
    }

    fn coco_masks(&self, py: Python) -> PyResult<Vec<String>> {
        self.run(py, |regions| regions.labels().coco_masks())
    }

    fn painted<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_array(py, self.run(py, modeseek::Regions::painted)?)
    }

    fn outlines<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_array(py, self.run(py, modeseek::Regions::outlines)?)
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        table_dict(py, self.run(py, modeseek::Regions::stats)?)
    }

    fn adjacency<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let borders = self.run(py, |regions| regions.labels().adjacency())?;
        let rows = borders.iter().flat_map(|border| {
            let [lower, higher] = border.labels();
            [lower.into(), higher.into(), border.length() as i64]
        });
        PyArray1::from_iter(py, rows).reshape([borders.len(), 3])
    }

    /// For each region, its pieces.
    fn polygons(&self, py: Python, simplify: &Bound<PyAny>) -> PyResult<Vec<Vec<Rings>>> {
        let simplify = convert("simplify", simplify)?;
        let polygons = self
            .run(py, move |regions| regions.polygons(simplify))?
            .map_err(value_error)?;
        Ok(polygons.iter().map(rings_of_pieces).collect())
    }

    /// The painted picture as a PNG file, thinned if it is large.
    fn preview<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let png = self.run(py, preview_png)?.map_err(value_error)?;
        Ok(PyBytes::new(py, &png))
    }
}

pub fn table_dict(py: Python<'_>, columns: Vec<(String, Column)>) -> PyResult<Bound<'_, PyDict>> {
    let dict = PyDict::new(py);
    for (name, column) in columns {
        match column {
            Column::Integers(values) => dict.set_item(name, PyArray1::from_vec(py, values))?,
            Column::Floats(values) => dict.set_item(name, PyArray1::from_vec(py, values))?,
            Column::Text(values) => dict.set_item(name, values)?,
            _ => return Err(value_error(format!("column {name} has no NumPy type"))),
        }
    }
    Ok(dict)
}

pub fn rings_of_pieces(polygon: &Polygon) -> Vec<Rings> {
    let rings = |piece: &Polygon| [&[piece.exterior().to_vec()], piece.holes()].concat();
    std::iter::once(polygon)
        .chain(polygon.further_pieces())
        .map(rings)
        .collect()
}

fn preview_png(regions: &modeseek::Regions) -> image::ImageResult<Vec<u8>> {
    let labels = regions.labels();
    let colors = regions.display_colors();
    let step = labels.width().max(labels.height()).div_ceil(PREVIEW_SIDE);
    let width = labels.width().div_ceil(step) as u32;
    let height = labels.height().div_ceil(step) as u32;
    let picture = RgbaImage::from_fn(width, height, |x, y| {
        let index = (y as usize * labels.width() + x as usize) * step;
        match labels.as_slice()[index] {
            0 => Rgba([0; 4]),
            label => image::Pixel::to_rgba(&image::Rgb(colors[label as usize - 1])),
        }
    });
    let mut png = std::io::Cursor::new(Vec::new());
    picture.write_to(&mut png, image::ImageFormat::Png)?;
    Ok(png.into_inner())
}
