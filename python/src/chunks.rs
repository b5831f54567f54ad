//! The steps of `modeseek::chunks`, for the tasks of a Dask graph. What one task hands to another
//! crosses to Python as bytes, so that Dask can send it between workers.

use std::ops::Range;

use modeseek::chunks::{self, ChunkModes, Survey};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::arrays::{Raster, to_array};
use crate::options::{Options, settings_dict};
use crate::pipeline::{Rings, rings_of_pieces, table_dict};
use crate::run::{ALL_CORES, as_keyword, convert, exception, run, value_error};

/// Serialises a value for another task.
fn packed(value: &impl Serialize) -> PyResult<Vec<u8>> {
    postcard::to_stdvec(value).map_err(value_error)
}

/// Deserialises the values that [`packed`] gave, one for each chunk.
fn unpacked<T: DeserializeOwned>(all: &[PyBackedBytes]) -> PyResult<Vec<T>> {
    all.iter()
        .map(|bytes| postcard::from_bytes(bytes).map_err(value_error))
        .collect()
}

/// Converts the library's ranges of columns and rows to NumPy's order: the start and the end of the
/// rows, and then of the columns.
fn rows_first([columns, rows]: [Range<usize>; 2]) -> [[usize; 2]; 2] {
    [rows, columns].map(|range| [range.start, range.end])
}

/// The number of each pixel's part, and the serialised seams by which [`join`] connects the parts
/// of all chunks into regions.
type Parts<'py> = (Bound<'py, PyArray1<u32>>, Vec<u8>);

/// The position of one rectangular chunk within a larger image.
#[pyclass(frozen, module = "modeseek._native")]
pub struct Chunk(chunks::Chunk);

impl Chunk {
    /// Filters the chunk, and returns what `work` makes of its modes. `image` holds the chunk's near
    /// surroundings if `is_near` is true, and else its full ones. Returns `None` if a climb left the
    /// near surroundings, so that the caller must try again with the full ones.
    fn with_modes<T: Send + 'static>(
        &self,
        py: Python,
        image: &Raster,
        options: &Options,
        is_near: bool,
        work: fn(ChunkModes) -> modeseek::Result<T>,
    ) -> PyResult<Option<T>> {
        let chunk = self.0.clone();
        let image = options.image(image);
        options.run(py, move |options| {
            let modes = match is_near {
                true => chunk.filter_near(image, &options)?,
                false => Some(chunk.filter(image, &options)?),
            };
            modes.map(work).transpose()
        })
    }

    /// Runs `work` on the chunk, the image and the labels, and returns its result serialised.
    fn with_labels<T: Serialize + Send + 'static>(
        &self,
        py: Python,
        (image, labels, options): (&Raster, PyReadonlyArray2<u32>, &Options),
        work: impl FnOnce(chunks::Chunk, &modeseek::Raster, Vec<u32>) -> modeseek::Result<T>
        + Send
        + 'static,
    ) -> PyResult<Vec<u8>> {
        let chunk = self.0.clone();
        let image = options.image(image);
        let labels = labels.as_slice()?.to_vec();
        packed(&options.run(py, move |_| work(chunk, &image, labels))?)
    }
}

#[pymethods]
impl Chunk {
    /// Creates the chunk that covers `area` of an image of `shape`. As in NumPy, both give the rows
    /// first, and `area` gives a start and an end for each axis.
    #[new]
    fn new(shape: [usize; 2], area: [[usize; 2]; 2]) -> PyResult<Self> {
        let [height, width] = shape;
        let [rows, columns] = area.map(|[start, stop]| start..stop);
        chunks::Chunk::new([width, height], columns, rows)
            .map(Self)
            .map_err(value_error)
    }

    /// Returns whether the whole image would get its regions from the fast mode.
    fn has_fast_regions(&self, options: &Options) -> bool {
        let for_regions = self.0.for_regions(&options.inner);
        for_regions == options.inner.clone().fast(true)
    }

    /// Returns the area whose pixels the filter needs for this chunk. The near one, which `is_near`
    /// asks for, is much smaller and almost always enough.
    fn surroundings(&self, options: &Options, is_near: bool) -> [[usize; 2]; 2] {
        rows_first(match is_near {
            true => self.0.near_surroundings(&options.inner),
            false => self.0.surroundings(&options.inner),
        })
    }

    /// Returns the area whose labels are needed to measure or to merge this chunk's regions.
    fn labelled_surroundings(&self) -> [[usize; 2]; 2] {
        rows_first(self.0.labelled_surroundings())
    }

    /// Samples the chunk's pixels, from which [`settle`] chooses the automatic values.
    fn survey(&self, py: Python, image: &Raster, options: &Options) -> PyResult<Vec<u8>> {
        let chunk = self.0.clone();
        let image = options.image(image);
        packed(&options.run(py, move |options| Survey::new(&chunk, image, &options))?)
    }

    /// Returns the smoothed chunk, or `None` if `is_near` and the near surroundings were too small.
    fn smooth<'py>(
        &self,
        py: Python<'py>,
        image: &Raster,
        options: &Options,
        is_near: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let smoothed =
            self.with_modes(py, image, options, is_near, |modes| Ok(modes.smoothed()))?;
        smoothed.map(|smoothed| to_array(py, smoothed)).transpose()
    }

    /// Returns the chunk's connected parts, or `None` if `is_near` and the near surroundings were
    /// too small.
    fn parts<'py>(
        &self,
        py: Python<'py>,
        image: &Raster,
        options: &Options,
        is_near: bool,
    ) -> PyResult<Option<Parts<'py>>> {
        let result = self.with_modes(py, image, options, is_near, |modes| modes.parts())?;
        result
            .map(|(parts, seams)| Ok((PyArray1::from_vec(py, parts), packed(&seams)?)))
            .transpose()
    }

    /// Returns the chunk's share of the region adjacency graph, for [`cut_graphs`]. `limits` come
    /// from [`settle`].
    fn graph(
        &self,
        py: Python,
        image: &Raster,
        labels: PyReadonlyArray2<u32>,
        limits: Vec<[f64; 2]>,
        options: &Options,
    ) -> PyResult<Vec<u8>> {
        let inner = options.inner.clone();
        self.with_labels(py, (image, labels, options), move |chunk, image, labels| {
            chunk.graph(image, labels, &limits, &inner)
        })
    }

    /// Runs the first pass of measuring, which sums up the geometry of the chunk's regions.
    fn shapes(
        &self,
        py: Python,
        image: &Raster,
        labels: PyReadonlyArray2<u32>,
        options: &Options,
    ) -> PyResult<Vec<u8>> {
        self.with_labels(py, (image, labels, options), |chunk, image, labels| {
            chunk.shapes(image, labels)
        })
    }

    /// Runs the second pass of measuring, with this chunk's result of [`complete_shapes`].
    fn tally(
        &self,
        py: Python,
        image: &Raster,
        labels: PyReadonlyArray2<u32>,
        shapes: &[u8],
        options: &Options,
    ) -> PyResult<Vec<u8>> {
        let shapes = postcard::from_bytes(shapes).map_err(value_error)?;
        self.with_labels(py, (image, labels, options), move |chunk, image, labels| {
            chunk.tally(image, labels, &shapes)
        })
    }

    /// Returns the chunk's labels in run-length form, for [`join_runs`].
    fn runs(&self, labels: PyReadonlyArray2<u32>) -> PyResult<Vec<u8>> {
        packed(&self.0.runs(labels.as_slice()?).map_err(value_error)?)
    }
}

/// The settings by keyword, each band's lowest and highest sample that is no fill value, and a
/// warning if there is one.
type Settled<'py> = (Bound<'py, PyDict>, Vec<[f64; 2]>, Option<String>);

/// Chooses the automatic values from the surveys of all chunks. `pixel` is a single pixel with the
/// image's bands and type.
#[pyfunction]
pub fn settle<'py>(
    py: Python<'py>,
    surveys: Vec<PyBackedBytes>,
    pixel: &Raster,
    options: &Options,
) -> PyResult<Settled<'py>> {
    let (surveys, options) = (unpacked(&surveys)?, &options.inner);
    let settings = chunks::settle(&surveys, options).map_err(exception)?;
    let limits = chunks::limits(&surveys, options).map_err(exception)?;
    let doubt = options.doubt_space(&pixel.0, &settings);
    let warning = doubt.map(|doubt| doubt.worded(as_keyword));
    Ok((settings_dict(py, &settings)?, limits, warning))
}

/// Joins the parts of all chunks into regions. Returns a table for each chunk, which gives the
/// label of each of its parts.
#[pyfunction]
pub fn join(py: Python<'_>, seams: Vec<PyBackedBytes>) -> PyResult<Vec<Bound<'_, PyArray1<u32>>>> {
    let seams = unpacked(&seams)?;
    let tables = run(py, ALL_CORES, move |_| chunks::join(seams))?;
    Ok(tables
        .into_iter()
        .map(|table| PyArray1::from_vec(py, table))
        .collect())
}

/// Merges the fine regions up to the cut that `options` ask for. Returns the new label of each fine
/// label, and a warning if the number of regions asked for cannot be had.
#[pyfunction]
pub fn cut_graphs<'py>(
    py: Python<'py>,
    graphs: Vec<PyBackedBytes>,
    options: &Options,
) -> PyResult<(Bound<'py, PyArray1<u32>>, Option<String>)> {
    let graphs = unpacked(&graphs)?;
    let (table, warning) = options.run(py, move |options| chunks::cut(&graphs, &options))?;
    let warning = warning.map(|warning| warning.worded(as_keyword));
    Ok((PyArray1::from_vec(py, table), warning))
}

/// Adds up the geometry of the regions that cross chunks. Returns the completed shapes by chunk.
#[pyfunction]
pub fn complete_shapes(py: Python, shapes: Vec<PyBackedBytes>) -> PyResult<Vec<Vec<u8>>> {
    let mut shapes = unpacked(&shapes)?;
    py.detach(|| chunks::complete(&mut shapes));
    shapes.iter().map(packed).collect()
}

/// Adds up the tallies of all chunks, and returns the table of measurements by column. `image` is a
/// single pixel with the image's bands, type and georeferencing.
#[pyfunction]
pub fn join_tallies<'py>(
    py: Python<'py>,
    image: &Raster,
    tallies: Vec<PyBackedBytes>,
    options: &Options,
) -> PyResult<Bound<'py, PyDict>> {
    let image = options.image(image);
    let tallies = unpacked(&tallies)?;
    table_dict(
        py,
        options.run(py, move |_| chunks::table(&image, tallies))?,
    )
}

/// Traces the regions' polygons from the runs of all chunks. Borders may stray `simplify` pixels.
#[pyfunction]
pub fn join_runs(
    py: Python,
    runs: Vec<PyBackedBytes>,
    simplify: &Bound<PyAny>,
) -> PyResult<Vec<Vec<Rings>>> {
    let runs = unpacked(&runs)?;
    let simplify = convert("simplify", simplify)?;
    let polygons = run(py, ALL_CORES, move |_| chunks::polygons(runs, simplify))?;
    Ok(polygons.iter().map(rings_of_pieces).collect())
}
