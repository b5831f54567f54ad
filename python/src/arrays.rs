//! NumPy arrays to rasters, and back.

use modeseek::{Frame, Sample};
use numpy::ndarray::{ArrayView3, Axis};
use numpy::{
    Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3,
    PyReadwriteArray3,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::run::{exception, value_error};

macro_rules! for_each_type {
    ($type:ident => $body:block) => {
        for_each_type!($type $body u8 u16 u32 u64 i8 i16 i32 i64 f32 f64)
    };
    ($type:ident $body:block $($each:ident)+) => { $({ type $type = $each; $body })+ };
}

pub(crate) use for_each_type;

type Mask<'py> = Bound<'py, PyArray2<bool>>;

#[pyclass(frozen, module = "modeseek._native")]
pub struct Raster(pub modeseek::Raster);

#[pymethods]
impl Raster {
    /// The mask is in C order. `has_alpha` is `None` if the last band is alpha only if it looks so.
    #[new]
    fn new(
        samples: &Bound<PyAny>,
        has_alpha: Option<bool>,
        is_bgr: bool,
        mask: Option<PyReadonlyArray2<bool>>,
        nodata: Option<f64>,
    ) -> PyResult<Self> {
        let mut raster = None;
        for_each_type!(T => {
            if let Ok(array) = samples.extract::<PyReadonlyArray3<T>>() {
                raster = Some(raster_of(array.as_array(), is_bgr));
            }
        });
        let plain =
            raster.ok_or_else(|| PyTypeError::new_err("image must hold integers or floats"))?;
        let mut raster = plain.and_then(|plain| match has_alpha {
            Some(false) => Ok(plain),
            Some(true) => plain.with_last_band_as_alpha(),
            None => {
                let photo = plain.clone().with_last_band_as_alpha()?;
                let shows = photo
                    .alpha::<u8>()
                    .is_some_and(|alpha| alpha.iter().any(|&own| own > u8::MAX / 2));
                Ok(if shows && !photo.alpha_looks_measured(true) {
                    photo
                } else {
                    plain
                })
            }
        });
        if let Some(mask) = mask {
            let mask = mask.as_slice()?;
            raster = raster.and_then(|raster| raster.with_mask(mask));
        }
        let mut raster = raster.map_err(exception)?;
        if let Some(nodata) = nodata {
            raster = raster.with_nodata(nodata);
        }
        Ok(Self(raster))
    }

    /// Not counting alpha.
    fn bands(&self) -> usize {
        self.0.bands()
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

/// The samples go straight from where they lie, whatever their strides.
fn raster_of<T: Sample + Default>(
    array: ArrayView3<T>,
    is_bgr: bool,
) -> modeseek::Result<modeseek::Raster> {
    let (height, width, bands) = array.dim();
    if let Some(samples) = array.as_slice() {
        return in_order(Frame::new(width, height, bands, samples)?, is_bgr).map(Into::into);
    }
    let mut samples = vec![T::default(); array.len()];
    for (band, plane) in array.axis_iter(Axis(2)).enumerate() {
        let band = if is_bgr && band < 3 { 2 - band } else { band };
        let out = samples.chunks_exact_mut(bands);
        out.zip(plane)
            .for_each(|(pixel, &sample)| pixel[band] = sample);
    }
    modeseek::Raster::new(width, height, bands, samples)
}

pub fn in_order(frame: Frame, is_bgr: bool) -> modeseek::Result<Frame> {
    if is_bgr {
        frame.with_bgr_order()
    } else {
        Ok(frame)
    }
}

/// In place, in an array in C order with three bands or more.
#[pyfunction]
pub fn swap_red_and_blue(picture: &Bound<PyAny>) -> PyResult<()> {
    for_each_type!(T => {
        if let Ok(mut array) = picture.extract::<PyReadwriteArray3<T>>() {
            let bands = array.as_array().dim().2;
            array.as_slice_mut()?.chunks_exact_mut(bands).for_each(|pixel| pixel.swap(0, 2));
        }
    });
    Ok(())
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
