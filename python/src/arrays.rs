//! NumPy arrays to rasters, and back.

use numpy::{
    Element, PyArray1, PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::run::value_error;

macro_rules! for_each_type {
    ($type:ident => $body:block) => {
        for_each_type!($type $body u8 u16 u32 u64 i8 i16 i32 i64 f32 f64)
    };
    ($type:ident $body:block $($each:ident)+) => { $({ type $type = $each; $body })+ };
}

#[pyclass(frozen, module = "modeseek._native")]
pub struct Raster(pub modeseek::Raster);

#[pymethods]
impl Raster {
    /// Both arrays are in C order.
    #[new]
    fn new(
        samples: &Bound<PyAny>,
        has_alpha: bool,
        mask: Option<PyReadonlyArray2<bool>>,
        nodata: Option<f64>,
    ) -> PyResult<Self> {
        let mut raster = None;
        for_each_type!(T => {
            if let Ok(array) = samples.extract::<PyReadonlyArray3<T>>() {
                let shape = array.shape();
                let [height, width, bands] = [shape[0], shape[1], shape[2]];
                raster = Some(modeseek::Raster::new(width, height, bands, array.as_slice()?));
            }
        });
        let mut raster =
            raster.ok_or_else(|| PyTypeError::new_err("image must hold integers or floats"))?;
        if has_alpha {
            raster = raster.and_then(modeseek::Raster::with_last_band_as_alpha);
        }
        if let Some(mask) = mask {
            let mask = mask.as_slice()?;
            raster = raster.and_then(|raster| raster.with_mask(mask));
        }
        let mut raster = raster.map_err(value_error)?;
        if let Some(nodata) = nodata {
            raster = raster.with_nodata(nodata);
        }
        Ok(Self(raster))
    }
}

/// Rows, columns and bands, with alpha last.
pub fn to_array<'py>(py: Python<'py>, raster: &modeseek::Raster) -> PyResult<Bound<'py, PyAny>> {
    fn of<'py, T: Element + Copy>(
        py: Python<'py>,
        raster: &modeseek::Raster,
        samples: &[T],
        alpha: Option<&[T]>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let flat = match alpha {
            None => PyArray1::from_slice(py, samples),
            Some(alpha) => {
                let pixels = samples.chunks_exact(raster.bands()).zip(alpha);
                PyArray1::from_iter(
                    py,
                    pixels.flat_map(|(pixel, alpha)| pixel.iter().chain([alpha]).copied()),
                )
            }
        };
        let bands = raster.bands() + usize::from(alpha.is_some());
        let array = flat.reshape([raster.height(), raster.width(), bands])?;
        Ok(array.into_any())
    }
    for_each_type!(T => {
        if let Some(samples) = raster.samples::<T>() {
            return of(py, raster, samples, raster.alpha());
        }
    });
    Err(PyTypeError::new_err("NumPy has no such sample type"))
}
