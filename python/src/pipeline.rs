//! Wraps the library's `Pipeline`, and converts its results to NumPy arrays and plain values.

use image::{Rgba, RgbaImage};
use modeseek::{Column, Labels, Polygon, Stage, Warning, io};
use numpy::{
    PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arrays::{Raster, to_array};
use crate::options::{Options, settings_dict};
use crate::palettes::PickledPalette;
use crate::run::{as_keyword, convert, exception, run, value_error};

/// The longest side of the preview in a notebook, in pixels. A larger value makes notebooks larger.
/// It was set by hand.
const PREVIEW_SIDE: usize = 1200;
/// Advice that only Python adds to the warning about three bands of raw data.
const NORMALISED_PHOTO_ADVICE: &str =
    "; for a normalised photo give its mean and std, which are both 0.5 for -1 to 1";

/// The rings of one connected polygon as lists of x and y: the exterior, and then the holes.
pub type Rings = Vec<Vec<[f64; 2]>>;
type Array<'py> = PyResult<Bound<'py, PyAny>>;

/// One image with its options and its cached results, and the number of threads to compute on.
#[pyclass(frozen, module = "modeseek._native")]
pub struct Pipeline {
    pub inner: modeseek::Pipeline,
    pub threads: usize,
}

impl Pipeline {
    /// Runs `work` on the pipeline without the GIL. Each call gets a new `Progress`, so that Ctrl-C
    /// cancels only that call.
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

    /// Creates a pipeline whose fine regions are `labels`, which are in C order and numbered without
    /// gaps. If `numbers` is not empty, tables show its entries in place of the labels from 1 on.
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

    /// Returns a pipeline for other options, which shares the results that they do not change.
    fn with_options(&self, py: Python, options: &Options) -> PyResult<Self> {
        let inner = self.inner.clone();
        Ok(Self {
            inner: options.run(py, move |options| inner.with(&options))?,
            threads: options.threads,
        })
    }

    /// Returns the settings by keyword, with every automatic value filled in.
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        settings_dict(py, self.inner.settings())
    }

    /// Returns the warnings about the results computed so far. If `counts_only` is true, it returns
    /// only those about the number of regions.
    fn warnings(&self, py: Python, counts_only: bool) -> PyResult<Vec<String>> {
        let mut warnings = self.run(py, |pipeline| Ok(pipeline.warnings()))?;
        warnings.retain(|warning| !counts_only || matches!(warning, Warning::Count { .. }));
        Ok(warnings.iter().map(worded).collect())
    }

    /// Returns a warning if three bands that may be a photo are taken as raw data. It filters nothing.
    fn space_warning(&self) -> Option<String> {
        let doubt = self
            .inner
            .options()
            .doubt_space(&self.inner.image(), self.inner.settings());
        doubt.as_ref().map(worded)
    }

    /// Returns a warning for each option that has no effect on `result`, which is "smoothed" for the
    /// smoothed image and else stands for the fine regions.
    fn unused_options(&self, result: &str) -> PyResult<Vec<String>> {
        let stage = match result {
            "smoothed" => Stage::Smoothed,
            _ => Stage::Fine,
        };
        let warnings = self.inner.options().check_used(&[stage]);
        Ok(warnings.map_err(exception)?.iter().map(worded).collect())
    }

    /// Returns whether the painted image is 8-bit sRGB, rather than in the input's bands and type.
    fn paints_in_srgb(&self) -> bool {
        self.inner.settings().paints_in_srgb()
    }

    /// Returns the palette and each region's entry in it, if there is a palette that can be stored.
    fn stored_palette(&self, py: Python) -> PyResult<Option<PickledPalette>> {
        let stored = self.run(py, |pipeline| Ok(pipeline.inked()?.stored_palette()))?;
        Ok(stored.map(PickledPalette::new))
    }

    /// Returns a pipeline that paints the same regions with a palette from `stored_palette`.
    fn with_stored_palette(&self, py: Python, stored: PickledPalette) -> PyResult<Self> {
        let (stored, threads) = (stored.into_stored()?, self.threads);
        let inner = self.run(py, |pipeline| pipeline.with_stored_palette(stored))?;
        Ok(Self { inner, threads })
    }

    /// Returns the track number of each region from label 1 on, if this is a steady frame.
    fn tracks(&self, py: Python) -> PyResult<Option<Vec<i64>>> {
        self.run(py, |pipeline| Ok(pipeline.tracks()?.map(<[i64]>::to_vec)))
    }

    fn image(&self) -> Raster {
        Raster(self.inner.image())
    }

    fn count(&self, py: Python) -> PyResult<usize> {
        self.run(py, |pipeline| Ok(pipeline.labels()?.count()))
    }

    /// Returns the label of each pixel: before any merging if `fine` is true, and else after it.
    fn labels<'py>(&self, py: Python<'py>, fine: bool) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let labels = self.run(py, move |pipeline| {
            if fine {
                pipeline.fine()
            } else {
                pipeline.labels()
            }
            .cloned()
        })?;
        PyArray1::from_slice(py, labels.as_slice()).reshape([labels.height(), labels.width()])
    }

    fn smoothed<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(py, self.run(py, |pipeline| pipeline.smoothed())?)
    }

    fn painted<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(py, self.run(py, |pipeline| pipeline.painted())?)
    }

    fn outlines<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(
            py,
            self.run(py, |pipeline| Ok(pipeline.inked()?.outlines()))?,
        )
    }

    fn cutout<'py>(&self, py: Python<'py>) -> Array<'py> {
        to_array(py, self.run(py, |pipeline| pipeline.cutout_picture())?)
    }

    /// Returns the x and y of each pixel's mode. It filters the image again, keeping the positions.
    fn positions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let positions = self.run(py, |pipeline| {
            let options = pipeline.settings().options().clone().keep_positions(true);
            Ok(pipeline
                .with(&options)?
                .modes()?
                .positions()
                .unwrap_or_default())
        })?;
        let image = self.inner.image();
        PyArray1::from_vec(py, positions.into_flattened()).reshape([
            image.height(),
            image.width(),
            2,
        ])
    }

    /// Returns the painted regions as SVG. Polygons may stray `simplify` pixels, unless it is `None`.
    fn svg(&self, py: Python, simplify: &Bound<PyAny>) -> PyResult<String> {
        let simplify: Option<f64> = convert("simplify", simplify)?;
        let simplify = simplify.or(self.inner.settings().simplify());
        self.run(py, move |pipeline| {
            io::encode_svg(&pipeline.regions()?, simplify)
        })
    }

    fn sheet(&self, py: Python) -> PyResult<String> {
        self.run(py, |pipeline| io::encode_sheet(&pipeline.regions()?))
    }

    fn sheet_pdf<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = self.run(py, |pipeline| io::encode_sheet_pdf(&pipeline.regions()?))?;
        Ok(PyBytes::new(py, &bytes))
    }

    fn coco_masks(&self, py: Python) -> PyResult<Vec<String>> {
        self.run(py, |pipeline| Ok(pipeline.labels()?.coco_masks()))
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        table_dict(py, self.run(py, |pipeline| Ok(pipeline.inked()?.stats()))?)
    }

    /// Returns a row for each pair of neighbours: both labels, and the pixel edges between them.
    fn adjacency<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let borders = self.run(py, |pipeline| Ok(pipeline.labels()?.adjacency()))?;
        let rows = borders.iter().flat_map(|border| {
            let [lower, higher] = border.labels();
            [lower.into(), higher.into(), border.length() as i64]
        });
        PyArray1::from_iter(py, rows).reshape([borders.len(), 3])
    }

    /// Returns the merges of the fine regions in their order. Each has the lowest label on either
    /// side, and its strength.
    fn merges(&self, py: Python) -> PyResult<Vec<([u32; 2], f64)>> {
        self.run(py, |pipeline| {
            let merges = pipeline.tree()?.merges().iter();
            Ok(Vec::from_iter(
                merges.map(|merge| (merge.labels(), merge.strength())),
            ))
        })
    }

    /// Returns the connected pieces of each region as polygons that may stray `simplify` pixels. If a
    /// `finer` cut is given, its simplified borders are used, so that the two cuts nest.
    fn polygons(
        &self,
        py: Python,
        simplify: &Bound<PyAny>,
        finer: Option<&Self>,
    ) -> PyResult<Vec<Vec<Rings>>> {
        let simplify = convert("simplify", simplify)?;
        let finer = finer.map(|finer| finer.inner.clone());
        let polygons = self.run(py, move |pipeline| match finer {
            Some(finer) => pipeline
                .inked()?
                .clone()
                .with_borders_of(finer.labels()?)?
                .polygons(simplify),
            None => pipeline.inked()?.polygons(simplify),
        })?;
        Ok(polygons.iter().map(rings_of_pieces).collect())
    }

    /// Returns the painted image as the bytes of a PNG file, subsampled if it is large.
    fn preview<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let png = self.run(py, |pipeline| pipeline.inked().map(preview_png))?;
        Ok(PyBytes::new(py, &png.map_err(value_error)?))
    }
}

/// Returns the text of a warning, with options named as Python's keywords.
fn worded(warning: &Warning) -> String {
    match warning {
        Warning::TakenAsRaw => warning.worded(as_keyword) + NORMALISED_PHOTO_ADVICE,
        _ => warning.worded(as_keyword),
    }
}

/// Converts a table to a dict from each column's name to its values.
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

/// Returns the rings of each connected piece of a polygon.
pub fn rings_of_pieces(polygon: &Polygon) -> Vec<Rings> {
    let rings = |piece: &Polygon| [&[piece.exterior().to_vec()], piece.holes()].concat();
    std::iter::once(polygon)
        .chain(polygon.further_pieces())
        .map(rings)
        .collect()
}

/// Encodes the regions in their display colours as a PNG of at most [`PREVIEW_SIDE`] pixels a side.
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
