//! The library's pipeline, with its results as arrays.

use image::{Rgba, RgbaImage};
use modeseek::{Column, Labels, Polygon, Warning, io};
use numpy::{
    PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arrays::{Raster, to_array};
use crate::options::{Options, convert, settings_dict};
use crate::run::{as_keyword, run, value_error};

/// The longest side of the picture shown in a notebook.
const PREVIEW_SIDE: usize = 1200;
const OF_NORMALISED: &str =
    "; for a normalised photo give its mean and std, which are both 0.5 for -1 to 1";

/// An exterior, and then the holes.
pub type Rings = Vec<Vec<[f64; 2]>>;
type Array<'py> = PyResult<Bound<'py, PyAny>>;

#[pyclass(frozen, module = "modeseek._native")]
pub struct Pipeline {
    pub inner: modeseek::Pipeline,
    pub threads: usize,
}

impl Pipeline {
    /// Each call has a handle of its own, so that a signal cancels no later one.
    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(modeseek::Pipeline) -> modeseek::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let inner = self.inner.clone();
        run(py, self.threads, move |progress| {
            work(inner.with_progress(progress))
        })
    }
}

#[pymethods]
impl Pipeline {
    #[new]
    fn new(py: Python, image: &Raster, options: &Options) -> PyResult<Self> {
        let image = image.0.clone();
        Ok(Self {
            inner: options.run(py, move |options| modeseek::Pipeline::new(image, &options))?,
            threads: options.threads,
        })
    }

    /// The labels are in C order, and have no gaps. Results call them by their `numbers`.
    #[staticmethod]
    fn of_labels(
        py: Python,
        image: &Raster,
        options: &Options,
        labels: PyReadonlyArray2<u32>,
        numbers: Vec<i64>,
    ) -> PyResult<Self> {
        let (image, values) = (image.0.clone(), labels.as_slice()?.to_vec());
        let (height, width) = (labels.shape()[0], labels.shape()[1]);
        let inner = options.run(py, move |options| {
            let labels = Labels::new(width, height, values)?.with_numbers(&numbers);
            modeseek::Pipeline::of_labels(image, labels, &options)
        })?;
        let threads = options.threads;
        Ok(Self { inner, threads })
    }

    fn with_options(&self, py: Python, options: &Options) -> PyResult<Self> {
        let inner = self.inner.clone();
        Ok(Self {
            inner: options.run(py, move |options| inner.with(&options))?,
            threads: options.threads,
        })
    }

    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        settings_dict(py, self.inner.settings())
    }

    fn warnings(&self, py: Python, of_counts_only: bool) -> PyResult<Vec<String>> {
        let mut warnings = self.run(py, |own| Ok(own.warnings()))?;
        warnings.retain(|own| !of_counts_only || matches!(own, Warning::Count { .. }));
        Ok(warnings.iter().map(worded).collect())
    }

    /// The one warning that needs no stage.
    fn doubt_space(&self) -> Option<String> {
        let doubt = self
            .inner
            .options()
            .doubt_space(&self.inner.image(), self.inner.settings());
        doubt.as_ref().map(worded)
    }

    fn tracks(&self, py: Python) -> PyResult<Option<Vec<i64>>> {
        self.run(py, |own| Ok(own.tracks()?.map(<[i64]>::to_vec)))
    }

    fn image(&self) -> Raster {
        Raster(self.inner.image())
    }

    fn count(&self, py: Python) -> PyResult<usize> {
        self.run(py, |own| Ok(own.labels()?.count()))
    }

    fn labels<'py>(&self, py: Python<'py>, fine: bool) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let labels = self.run(py, move |own| {
            if fine { own.fine() } else { own.labels() }.cloned()
        })?;
        PyArray1::from_slice(py, labels.as_slice()).reshape([labels.height(), labels.width()])
    }

    fn smoothed<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(py, self.run(py, |own| own.smoothed())?)
    }

    fn painted<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(py, self.run(py, |own| own.painted())?)
    }

    fn outlines<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(py, self.run(py, |own| Ok(own.inked()?.outlines()))?)
    }

    fn cutout<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(py, self.run(py, |own| own.cutout_picture())?)
    }

    fn positions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let positions = self.run(py, |own| {
            let options = own.settings().options().clone().keep_positions(true);
            Ok(own.with(&options)?.modes()?.positions().unwrap_or_default())
        })?;
        let image = self.inner.image();
        PyArray1::from_vec(py, positions.into_flattened()).reshape([
            image.height(),
            image.width(),
            2,
        ])
    }

    fn svg(&self, py: Python, simplify: &Bound<PyAny>) -> PyResult<String> {
        let simplify: Option<f64> = convert("simplify", simplify)?;
        let simplify = simplify.or(self.inner.settings().simplify());
        self.run(py, move |own| io::encode_svg(&own.regions()?, simplify))
    }

    fn sheet(&self, py: Python) -> PyResult<String> {
        self.run(py, |own| io::encode_sheet(&own.regions()?))
    }

    fn sheet_pdf<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = self.run(py, |own| io::encode_sheet_pdf(&own.regions()?))?;
        Ok(PyBytes::new(py, &bytes))
    }

    fn coco_masks(&self, py: Python) -> PyResult<Vec<String>> {
        self.run(py, |own| Ok(own.labels()?.coco_masks()))
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        table_dict(py, self.run(py, |own| Ok(own.inked()?.stats()))?)
    }

    fn adjacency<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let borders = self.run(py, |own| Ok(own.labels()?.adjacency()))?;
        let rows = borders.iter().flat_map(|border| {
            let [lower, higher] = border.labels();
            [lower.into(), higher.into(), border.length() as i64]
        });
        PyArray1::from_iter(py, rows).reshape([borders.len(), 3])
    }

    /// For each region, its pieces, with the borders of any `finer` cut.
    fn polygons(
        &self,
        py: Python,
        simplify: &Bound<PyAny>,
        finer: Option<&Self>,
    ) -> PyResult<Vec<Vec<Rings>>> {
        let simplify = convert("simplify", simplify)?;
        let finer = finer.map(|own| own.inner.clone());
        let polygons = self.run(py, move |own| match finer {
            Some(finer) => own
                .inked()?
                .clone()
                .with_borders_of(finer.labels()?)?
                .polygons(simplify),
            None => own.inked()?.polygons(simplify),
        })?;
        Ok(polygons.iter().map(rings_of_pieces).collect())
    }

    /// The painted picture as a PNG file, thinned if it is large.
    fn preview<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let png = self.run(py, |own| own.inked().map(preview_png))?;
        Ok(PyBytes::new(py, &png.map_err(value_error)?))
    }
}

fn worded(warning: &Warning) -> String {
    match warning {
        Warning::TakenAsRaw => warning.worded(as_keyword) + OF_NORMALISED,
        _ => warning.worded(as_keyword),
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
