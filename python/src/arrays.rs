//! NumPy arrays to rasters, and back.

use modeseek::Sample;
use numpy::{
    Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3,
    PyUntypedArrayMethods,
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

type Mask<'py> = Bound<'py, PyArray2<bool>>;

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

    fn placed(&self, transform: [[f64; 3]; 2], system: Option<&str>) -> PyResult<Self> {
        modeseek::io::place(self.0.clone(), transform, system)
            .map(Self)
            .map_err(value_error)
    }

    fn resized(&self, py: Python, side: &Bound<PyAny>) -> PyResult<Self> {
        let side = crate::options::convert("side", side)?;
        Ok(Self(py.detach(|| self.0.resized(side))))
    }

    /// The samples and the mask, as they were given.
    fn arrays<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Option<Mask<'py>>)> {
        let shape = [self.0.height(), self.0.width()];
        let mask = self
            .0
            .mask()
            .map(|mask| PyArray1::from_slice(py, mask).reshape(shape));
        Ok((to_array(py, self.0.clone())?, mask.transpose()?))
    }
}

/// Rows, columns and bands, with alpha last.
pub fn to_array(py: Python<'_>, raster: modeseek::Raster) -> PyResult<Bound<'_, PyAny>> {
    fn of<T: Element + Sample>(
        py: Python<'_>,
        raster: modeseek::Raster,
    ) -> PyResult<Bound<'_, PyAny>> {
        let bands = raster.bands();
        let shape = [
            raster.height(),
            raster.width(),
            bands + usize::from(raster.alpha::<T>().is_some()),
        ];
        let samples = match raster.samples::<T>().zip(raster.alpha::<T>()) {
            None => raster.into_samples().unwrap_or_default(),
            Some((samples, alpha)) => {
                let pixels = samples.chunks_exact(bands).zip(alpha);
                pixels
                    .flat_map(|(pixel, alpha)| pixel.iter().chain([alpha]).copied())
                    .collect()
            }
        };
        Ok(PyArray1::from_vec(py, samples).reshape(shape)?.into_any())
    }
    for_each_type!(T => {
        if raster.samples::<T>().is_some() {
            return of::<T>(py, raster);
        }
    });
    Err(PyTypeError::new_err("NumPy has no such sample type"))
}
