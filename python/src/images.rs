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
    software_adapter: Option<String>,
    device_fault: Option<String>,
}

impl Findings {
    fn of(modes: &Modes) -> Self {
        let device_use = modes.device_use();
        let software = device_use.adapter().filter(|adapter| adapter.is_software());
        Self {
            is_raw: modes.settings().space() == Space::Raw,
            range_is_wide: modes.range_covers_all_colors(),
            undeclared_fill: modes.undeclared_fill(),
            software_adapter: software.map(|adapter| adapter.name().into()),
            device_fault: device_use.fault().map(ToString::to_string),
        }
    }
}

#[pyfunction]
pub fn smooth<'py>(
    py: Python<'py>,
    image: &Raster,
    options: &Options,
) -> PyResult<(Bound<'py, PyAny>, Findings)> {
    let image = options.image(image)?;
    let (smoothed, findings) = options.run(py, move |options| {
        let modes = modeseek::filter(image, &options)?;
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
    let image = options.image(image)?;
    let threads = options.threads;
    options.run(py, move |options| {
        let fine = Arc::new(modeseek::segment(image, &options)?);
        let findings = Findings::of(fine.modes());
        let segmentation = Segmentation {
            fine,
            trees: Mutex::default(),
            threads,
        };
        Ok((segmentation, findings))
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
        if let Some((_, tree)) = trees().iter().find(|(rule, _)| *rule == by) {
            return Ok(tree.clone());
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
        let smoothed = run(py, self.threads, move |_| Ok(fine.modes().smoothed()))?;
        to_array(py, &smoothed)
    }

    fn cut(
        &self,
        py: Python,
        regions: &Bound<PyAny>,
        merge: &Bound<PyAny>,
        merge_by: &Bound<PyAny>,
        colors: &Bound<PyAny>,
    ) -> PyResult<Regions> {
        let count: Option<usize> = convert("regions", regions)?;
        let strength: Option<f64> = convert("merge", merge)?;
        let by = match convert::<Option<String>>("merge_by", merge_by)?.as_deref() {
            None | Some("auto") => self.fine.modes().settings().merge_by(),
            Some(name) => name.parse().map_err(value_error)?,
        };
        let colors: Option<usize> = convert("colors", colors)?;
        let fine = self.fine.clone();
        let tree = (count.is_some() || strength.is_some())
            .then(|| self.tree(py, by))
            .transpose()?;
        let inner = run(py, self.threads, move |_| {
            let labels = match (tree, count, strength) {
                (Some(tree), Some(count), _) => tree.cut_at_count(count)?,
                (Some(tree), _, Some(strength)) => tree.cut_at_strength(strength)?,
                _ => fine.labels().clone(),
            };
            let regions = modeseek::Regions::new(fine.regions().image(), &labels)?;
            match colors {
                Some(colors) => regions.with_colors(colors),
                None => Ok(regions),
            }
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
            let [lower, higher] = border.labels();
            [lower.into(), higher.into(), border.length() as i64]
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
        let png = self.run(py, preview_png)?.map_err(value_error)?;
        Ok(PyBytes::new(py, &png))
    }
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
