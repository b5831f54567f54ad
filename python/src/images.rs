//! Smoothing and segmenting an image in memory.

use std::sync::{Arc, Mutex, PoisonError};

use image::{Rgba, RgbaImage};
use modeseek::{Column, MergeBy, MergeTree, Modes, Space};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::arrays::{Raster, to_array};
use crate::options::{Options, convert, settings_dict};
use crate::run::{run, value_error};

/// The longest side of the picture shown in a notebook.
const PREVIEW_SIDE: usize = 1200;

/// What Python may have to warn of.
#[pyclass(frozen, get_all, module = "modeseek._native")]
pub struct Findings {
    is_raw: bool,
    range_is_wide: bool,
    undeclared_fill: Option<f64>,
}

impl Findings {
    fn of(modes: &Modes) -> Self {
        Self {
            is_raw: modes.settings().space() == Space::Raw,
            range_is_wide: modes.range_covers_all_colors(),
            undeclared_fill: modes.undeclared_fill(),
        }
    }
}

#[pyfunction]
pub fn smooth<'py>(
    py: Python<'py>,
    image: &Raster,
    options: &Options,
) -> PyResult<(Bound<'py, PyAny>, Findings)> {
    let (image, inner) = (options.image(image)?, options.inner.clone());
    let (smoothed, findings) = run(py, options.threads, move |progress| {
        let modes = modeseek::filter(image, &inner.progress(progress))?;
        Ok((modes.smoothed(), Findings::of(&modes)))
    })?;
    Ok((to_array(py, &smoothed)?, findings))
}

#[pyfunction]
pub fn segment(
    py: Python,
    image: &Raster,
    options: &Options,
) -> PyResult<(Segmentation, Findings)> {
    let (image, inner, threads) = (
        options.image(image)?,
        options.inner.clone(),
        options.threads,
    );
    run(py, threads, move |progress| {
        let fine = Arc::new(modeseek::segment(image, &inner.progress(progress))?);
        let findings = Findings::of(fine.modes());
        Ok((
            Segmentation {
                fine,
                trees: Mutex::default(),
                threads,
            },
            findings,
        ))
    })
}

/// The fine regions, and the trees built over them so far.
#[pyclass(frozen, module = "modeseek._native")]
pub struct Segmentation {
    fine: Arc<modeseek::Segmentation>,
    trees: Mutex<Vec<(MergeBy, Arc<MergeTree>)>>,
    threads: usize,
}

impl Segmentation {
    fn tree(&self, py: Python, by: MergeBy) -> PyResult<Arc<MergeTree>> {
        let trees = || self.trees.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = trees().iter().find(|known| known.0 == by) {
            return Ok(known.1.clone());
        }
        let fine = self.fine.clone();
        let tree = Arc::new(run(py, self.threads, move |_| fine.tree(by))?);
        trees().push((by, tree.clone()));
        Ok(tree)
    }
}

#[pymethods]
impl Segmentation {
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        settings_dict(py, self.fine.modes().settings())
    }

    fn smoothed<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fine = self.fine.clone();
        to_array(
            py,
            &run(py, self.threads, move |_| Ok(fine.modes().smoothed()))?,
        )
    }

    fn cut(
        &self,
        py: Python,
        regions: &Bound<PyAny>,
        merge: &Bound<PyAny>,
        merge_by: &Bound<PyAny>,
        colors: &Bound<PyAny>,
    ) -> PyResult<Regions> {
        let (count, strength): (Option<usize>, Option<f64>) =
            (convert("regions", regions)?, convert("merge", merge)?);
        let by = match convert::<Option<String>>("merge_by", merge_by)?.as_deref() {
            None | Some("auto") => self.fine.modes().settings().merge_by(),
            Some(name) => name.parse().map_err(value_error)?,
        };
        let (fine, colors) = (
            self.fine.clone(),
            convert::<Option<usize>>("colors", colors)?,
        );
        let tree = (count.is_some() || strength.is_some())
            .then(|| self.tree(py, by))
            .transpose()?;
        let inner = run(py, self.threads, move |_| {
            let labels = match (tree, count, strength) {
                (Some(tree), Some(count), _) => tree.cut_at_count(count)?,
                (Some(tree), _, Some(strength)) => tree.cut_at_strength(strength)?,
                _ => fine.labels().clone(),
            };
            colors.into_iter().try_fold(
                modeseek::Regions::new(fine.regions().image(), &labels)?,
                modeseek::Regions::with_colors,
            )
        })?;
        Ok(Regions {
            inner: Arc::new(inner),
            threads: self.threads,
        })
    }
}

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
    fn count(&self) -> usize {
        self.inner.labels().count()
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u32>>> {
        let labels = self.inner.labels();
        PyArray1::from_slice(py, labels.as_slice()).reshape([labels.height(), labels.width()])
    }

    fn painted<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_array(py, &self.run(py, modeseek::Regions::painted)?)
    }

    fn outlines<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_array(py, &self.run(py, modeseek::Regions::outlines)?)
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (name, column) in self.run(py, modeseek::Regions::stats)? {
            match column {
                Column::Integers(values) => dict.set_item(name, PyArray1::from_vec(py, values))?,
                Column::Floats(values) => dict.set_item(name, PyArray1::from_vec(py, values))?,
                Column::Text(values) => dict.set_item(name, values)?,
                _ => return Err(value_error(format!("column {name} has no NumPy type"))),
            }
        }
        Ok(dict)
    }

    fn adjacency<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<i64>>> {
        let borders = self.run(py, |regions| regions.labels().adjacency())?;
        let rows = borders.iter().flat_map(|border| {
            [
                border.labels()[0].into(),
                border.labels()[1].into(),
                border.length() as i64,
            ]
        });
        PyArray1::from_iter(py, rows).reshape([borders.len(), 3])
    }

    fn polygons(&self, py: Python, simplify: &Bound<PyAny>) -> PyResult<Vec<Vec<Vec<[f64; 2]>>>> {
        let simplify = convert("simplify", simplify)?;
        let polygons = self
            .run(py, move |regions| regions.polygons(simplify))?
            .map_err(value_error)?;
        Ok(polygons
            .iter()
            .map(|polygon| [&[polygon.exterior().to_vec()], polygon.holes()].concat())
            .collect())
    }

    /// The painted picture as a PNG file, thinned if it is large.
    fn preview<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let png = self.run(py, |regions| {
            let (labels, colors) = (regions.labels(), regions.display_colors());
            let step = labels.width().max(labels.height()).div_ceil(PREVIEW_SIDE);
            let pixel = |x: u32, y: u32| match labels.as_slice()
                [(y as usize * labels.width() + x as usize) * step]
            {
                0 => Rgba([0; 4]),
                label => image::Pixel::to_rgba(&image::Rgb(colors[label as usize - 1])),
            };
            let [width, height] =
                [labels.width(), labels.height()].map(|side| side.div_ceil(step) as u32);
            let mut png = std::io::Cursor::new(Vec::new());
            RgbaImage::from_fn(width, height, pixel)
                .write_to(&mut png, image::ImageFormat::Png)
                .map(|()| png.into_inner())
        })?;
        Ok(PyBytes::new(py, &png.map_err(value_error)?))
    }
}
