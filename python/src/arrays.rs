//! Converts NumPy arrays to the library's frames and rasters, and rasters back to arrays.

use modeseek::{Frame, FrameMut, Sample};
use numpy::{
    Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3,
    PyReadwriteArray3,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::run::{ALL_CORES, convert, exception, run, value_error};

/// Repeats a block for each type of sample, with `$type` as an alias of that type.
macro_rules! for_each_type {
    ($type:ident => $body:block) => {
        for_each_type!($type $body u8 u16 u32 u64 i8 i16 i32 i64 f32 f64)
    };
    ($type:ident $body:block $($each:ident)+) => { $({ type $type = $each; $body })+ };
}

/// An image that stays in NumPy's memory. Python passes it as a tuple: an array of rows, columns
/// and bands in C order, whether the last band is alpha, and whether blue comes first.
#[derive(FromPyObject)]
pub struct Pixels<'py>(Bound<'py, PyAny>, bool, bool);

impl Pixels<'_> {
    /// Calls `work` with a frame that borrows the array, and returns its result.
    pub fn with_frame<R>(&self, work: impl FnOnce(Frame) -> PyResult<R>) -> PyResult<R> {
        let &Self(ref samples, has_alpha, is_bgr) = self;
        for_each_type!(T => {
            if let Ok(array) = samples.extract::<PyReadonlyArray3<T>>() {
                let (height, width, bands) = array.as_array().dim();
                let mut frame = Frame::new(width, height, bands, array.as_slice()?);
                if has_alpha {
                    frame = frame.and_then(Frame::with_last_band_as_alpha);
                }
                if is_bgr {
                    frame = frame.and_then(Frame::with_bgr_order);
                }
                return work(frame.map_err(exception)?);
            }
        });
        Err(PyTypeError::new_err("image must hold integers or floats"))
    }
}

/// Calls `work` with a writable frame that borrows `out`, an array of rows, columns and bands in C
/// order.
pub fn with_frame_mut(
    out: &Bound<PyAny>,
    work: impl FnOnce(FrameMut) -> PyResult<()>,
) -> PyResult<()> {
    for_each_type!(T => {
        if let Ok(mut array) = out.extract::<PyReadwriteArray3<T>>() {
            let (height, width, bands) = array.as_array().dim();
            let frame = FrameMut::new(width, height, bands, array.as_slice_mut()?);
            return work(frame.map_err(exception)?);
        }
    });
    Err(value_error("out is in use by another thread"))
}

/// An image that has been copied into the library's own memory.
#[pyclass(frozen, module = "modeseek._native")]
pub struct Raster(pub modeseek::Raster);

#[pymethods]
impl Raster {
    /// Copies an image. `mask` is in C order, and is true for the pixels that have data.
    #[new]
    fn new(
        pixels: Pixels,
        mask: Option<PyReadonlyArray2<bool>>,
        nodata: Option<f64>,
    ) -> PyResult<Self> {
        let mut raster = pixels.with_frame(|frame| Ok(modeseek::Raster::from(frame)))?;
        if let Some(mask) = mask {
            raster = raster.with_mask(mask.as_slice()?).map_err(exception)?;
        }
        if let Some(nodata) = nodata {
            raster = raster.with_nodata(nodata);
        }
        Ok(Self(raster))
    }

    /// Returns the number of rows and the number of columns.
    fn shape(&self) -> (usize, usize) {
        (self.0.height(), self.0.width())
    }

    /// Returns whether the alpha band looks like a measurement, such as near infrared, rather than
    /// like opacity.
    fn alpha_looks_measured(&self) -> bool {
        self.0.alpha_looks_measured(true)
    }

    /// Returns the image with a geotransform, and with a coordinate system given as well-known text
    /// or as an EPSG code.
    fn georeferenced(&self, transform: [[f64; 3]; 2], system: Option<&str>) -> PyResult<Self> {
        modeseek::io::place(self.0.clone(), transform, system)
            .map(Self)
            .map_err(exception)
    }

    /// Returns the image with its longer side reduced to `side` pixels.
    fn resized(&self, py: Python, side: &Bound<PyAny>) -> PyResult<Self> {
        let (image, side) = (self.0.clone(), convert("side", side)?);
        run(py, ALL_CORES, move |_| Ok(Self(image.resized(side))))
    }

    /// Returns a copy of the samples as rows, columns and bands, with any alpha as the last band.
    fn samples<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_array(py, self.0.clone())
    }

    /// Returns the mask as rows and columns that are true for pixels with data, if there is one.
    fn mask<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyArray2<bool>>>> {
        let as_array = |mask| PyArray1::from_slice(py, mask).reshape(self.shape());
        self.0.mask().map(as_array).transpose()
    }
}

/// Reads the bytes of an image file as the command would, which tone-maps an HDR image.
#[pyfunction]
pub fn decode(py: Python, file: Vec<u8>) -> PyResult<Raster> {
    let read = move |_| modeseek::io::Reader::new().decode(file);
    run(py, ALL_CORES, read).map(|(image, _)| Raster(image))
}

/// Converts a raster to an array of rows, columns and bands, with any alpha as the last band.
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
