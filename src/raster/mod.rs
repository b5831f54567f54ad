//! Images in memory: their samples, which pixels have data, their colour space, and the metadata
//! that is carried from an input file to the results.
//!
//! [`Raster`] owns its pixels and [`Frame`] borrows them. The algorithms read either through
//! [`Colors`], which picks the bands in use and converts them to one colour space.

mod backdrop;
mod blend;
mod canvas;
mod color;
mod colors;
mod dynamic;
mod frame;
mod frame_sources;
mod geo;
mod grid;
mod metadata;
mod no_data;
#[cfg(feature = "io")]
mod orient;
mod overshoot;
mod preview;
mod rect;
mod resize;
mod samples;
#[cfg(feature = "io")]
mod stored;
mod surface;

use std::fmt;
use std::sync::Arc;

pub(crate) use blend::blend;
pub use color::Space;
pub(crate) use color::{Precision, each_srgb_of_lab, low_bits};
pub(crate) use colors::Colors;
pub(crate) use frame::FrameShape;
pub use frame::{Frame, FrameMut};
pub(crate) use geo::{Geo, Ground, Transform};
pub(crate) use grid::{Grid, Map};
pub(crate) use metadata::Metadata;
#[cfg(feature = "io")]
pub(crate) use metadata::{Microscopy, Resolution};
#[cfg(feature = "io")]
pub(crate) use no_data::NoDataValue;
pub(crate) use overshoot::Overshoot;
pub(crate) use rect::Rect;
#[cfg(feature = "io")]
pub(crate) use samples::copy_strided;
pub use samples::{Sample, SampleType};
pub(crate) use samples::{Samples, Stored, each_type, round, with_type, wrapped};
pub(crate) use surface::{Surface, filled_gaps, median};

use crate::error::{Result, ensure};

/// Largest number of bands that an image may have.
pub(crate) const MAX_BANDS: usize = 256;
/// Largest number of pixels that an image may have. Pixel indices must fit in 31 bits, because an
/// edge between two pixels is stored as an index plus one bit for its direction.
pub(crate) const MAX_PIXELS: usize = i32::MAX as usize;

/// An image of 1 to 256 bands, with optional alpha and optional pixels that have no data.
///
/// Cloning is cheap, because clones share their pixels. A pixel has no data when its alpha is 0,
/// the mask leaves it out, every band in use holds the no-data value, or a band in use is not
/// finite.
///
/// ```
/// let image = modeseek::Raster::new(2, 1, 3, [255u8, 0, 0, 0, 0, 255])?;
/// assert_eq!(image.samples::<u8>().unwrap()[3..], [0, 0, 255]);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Raster {
    width: usize,
    height: usize,
    bands: usize,
    /// The samples row by row, with each pixel's bands together. Alpha is not among them.
    pub(crate) samples: Arc<Samples>,
    /// One alpha sample for each pixel, of the same type as `samples`.
    pub(crate) alpha: Option<Arc<Samples>>,
    /// One flag for each pixel, which is false where the pixel has no data.
    pub(crate) mask: Option<Arc<Vec<bool>>>,
    /// The sample value that stands for missing data.
    pub(crate) nodata: Option<f64>,
    pub(crate) metadata: Metadata,
}

impl Raster {
    /// Creates an image from samples laid out row by row, with each pixel's bands together. Three
    /// bands are taken as sRGB.
    ///
    /// # Errors
    ///
    /// If there are no pixels or 2³¹ or more, the bands are not 1 to 256, or the number of samples
    /// does not match the shape.
    pub fn new<T: Sample>(
        width: usize,
        height: usize,
        bands: usize,
        samples: impl Into<Vec<T>>,
    ) -> Result<Self> {
        Self::from_samples(width, height, bands, T::wrap(samples.into()))
    }

    /// Creates an image from samples whose type is known only at run time. As for [`Raster::new`],
    /// they lie row by row with each pixel's bands together, and must match a valid shape.
    pub(crate) fn from_samples(
        width: usize,
        height: usize,
        bands: usize,
        samples: Samples,
    ) -> Result<Self> {
        check_shape(width, height, bands)?;
        ensure!(
            samples.len() == width * height * bands,
            InvalidInput,
            "{width}×{height} pixels of {bands} bands need {} samples, not {}",
            width * height * bands,
            samples.len()
        );
        Ok(Self::unchecked(width, height, bands, samples))
    }

    /// Creates an image without checking that its shape is valid and matches the number of samples.
    pub(crate) fn unchecked(width: usize, height: usize, bands: usize, samples: Samples) -> Self {
        let samples = Arc::new(samples);
        Self {
            width,
            height,
            bands,
            samples,
            alpha: None,
            mask: None,
            nodata: None,
            metadata: Metadata::default(),
        }
    }

    /// Turns the last band into alpha, as in RGBA.
    ///
    /// # Errors
    ///
    /// If there is only one band, or alpha already.
    pub fn with_last_band_as_alpha(self) -> Result<Self> {
        check_can_gain_alpha(self.bands, self.alpha.is_some())?;
        let last = self.bands - 1;
        Ok(self.split_alpha(last))
    }

    /// Turns the band with index `band` into alpha. The image must have at least one other band.
    pub(crate) fn split_alpha(mut self, band: usize) -> Self {
        let mut others = self.samples.bands(self.bands);
        let alpha = others.remove(band);
        self.alpha = Some(Arc::new(Samples::interleave(&[alpha])));
        self.samples = Arc::new(Samples::interleave(&others));
        self.bands -= 1;
        self
    }

    /// Marks the pixels where `valid` is false as having no data, in addition to any that an
    /// earlier mask left out. `valid` has one flag for each pixel, row by row.
    ///
    /// # Errors
    ///
    /// If `valid` does not have one value per pixel.
    pub fn with_mask(mut self, valid: impl Into<Vec<bool>>) -> Result<Self> {
        let valid = valid.into();
        ensure!(
            valid.len() == self.pixels(),
            InvalidInput,
            "the mask has {} pixels and the image {}; they must be the same size",
            valid.len(),
            self.pixels()
        );
        self.narrow_mask(valid);
        Ok(self)
    }

    /// Replaces the mask with its intersection with `valid`, which has one flag for each pixel.
    fn narrow_mask(&mut self, mut valid: Vec<bool>) {
        if let Some(old) = &self.mask {
            for (new, old) in valid.iter_mut().zip(old.iter()) {
                *new &= old;
            }
        }
        self.mask = Some(Arc::new(valid));
    }

    /// Sets the no-data value. A pixel has no data if every band in use holds `value`. If `value`
    /// lies outside 0 to 65535, as -9999 does, one such band is enough. Floats match it to about
    /// seven digits, as in GDAL. Results hold the value wherever there is no data.
    ///
    /// When only some bands of a pixel hold the value, those samples are left out of their bands'
    /// measurements. That does not apply to a colour photo, where pure red is 0 in two bands.
    pub fn with_nodata(mut self, value: f64) -> Self {
        self.nodata = Some(value);
        self
    }

    /// Sets the sample value of white, with 0 as black. An image of one or three bands of any type
    /// is then treated as a photo, such as floats from 0 to 255, or 12 bits in a 16-bit type.
    /// Brighter samples count as white.
    ///
    /// # Errors
    ///
    /// If the value is not positive and finite.
    pub fn with_white(mut self, value: f64) -> Result<Self> {
        check_white(value)?;
        self.metadata.white = Some(value);
        Ok(self)
    }

    /// Returns the number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Returns the number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Returns the number of bands, not counting alpha.
    pub fn bands(&self) -> usize {
        self.bands
    }

    /// Returns the numeric type of the samples.
    pub fn sample_type(&self) -> SampleType {
        self.samples.sample_type()
    }

    /// Returns the samples row by row, with each pixel's bands together and without alpha. Returns
    /// `None` if `T` is not the sample type.
    pub fn samples<T: Sample>(&self) -> Option<&[T]> {
        T::unwrap(&self.samples)
    }

    /// Consumes the image and returns its samples without alpha, or `None` if `T` is not the sample
    /// type. The samples are copied only if a clone of the image still shares them.
    ///
    /// ```
    /// let image = modeseek::Raster::new(2, 1, 1, [9u8, 11])?;
    /// let smoothed = modeseek::smooth(image, &modeseek::Options::new().range(5.0)?)?;
    /// assert_eq!(smoothed.into_samples::<u8>(), Some(vec![10, 10]));
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    pub fn into_samples<T: Sample>(self) -> Option<Vec<T>> {
        T::unwrap_owned(Arc::unwrap_or_clone(self.samples))
    }

    /// Returns one alpha sample for each pixel, or `None` if the image has no alpha or `T` is not
    /// the sample type.
    pub fn alpha<T: Sample>(&self) -> Option<&[T]> {
        T::unwrap(self.alpha.as_ref()?)
    }

    /// Returns one flag for each pixel, which is true where the mask keeps it, or `None` if there
    /// is no mask. The mask of a result leaves out every pixel with no data, whatever the cause.
    pub fn mask(&self) -> Option<&[bool]> {
        self.mask.as_ref().map(|mask| mask.as_slice())
    }

    /// Formats a sample value for a message, with no more digits than the sample type holds, and
    /// with an exponent if it is very large.
    pub(crate) fn shown_sample(&self, value: f64) -> String {
        let text = match self.sample_type() {
            SampleType::F32 if f64::from(value as f32) == value => format!("{:?}", value as f32),
            _ => format!("{value:?}"),
        };
        text.trim_end_matches(".0").into()
    }

    /// Returns the number of pixels.
    pub(crate) fn pixels(&self) -> usize {
        self.width * self.height
    }

    /// Returns the sample value of white: the one that the caller stated, or else the largest that
    /// the file could store, or else the sample type's own.
    pub(crate) fn white(&self) -> f64 {
        let known = self.metadata.white.or(self.metadata.full_scale);
        known.unwrap_or(self.sample_type().white())
    }

    /// Returns whether the image has three bands that are red, green and blue, and not separate
    /// measurements.
    pub(crate) fn is_rgb(&self) -> bool {
        self.bands == 3 && (!self.metadata.not_rgb || self.metadata.white.is_some())
    }

    /// Returns an image with other `samples`, in `bands` bands, and with the size, alpha, mask and
    /// metadata of this one.
    pub(crate) fn with_bands(&self, bands: usize, samples: Samples) -> Self {
        Self {
            bands,
            samples: Arc::new(samples),
            ..self.clone()
        }
    }

    /// Returns whether two images have the same shape and white, and bit for bit the same samples
    /// and alpha. Unlike `==`, it treats NaN as equal to itself, and ignores the mask and other
    /// metadata.
    pub(crate) fn has_bytes_of(&self, other: &Self) -> bool {
        let form = |image: &Self| {
            let white = image.metadata.white;
            (image.width, image.bands, image.sample_type(), white)
        };
        let alpha = [self, other].map(|image| image.alpha.as_deref().map(Samples::bytes));
        form(self) == form(other)
            && self.samples.bytes() == other.samples.bytes()
            && alpha[0] == alpha[1]
    }

    /// Returns the part of the image within `area`. The metadata is copied unchanged, so any
    /// georeferencing is not shifted.
    pub(crate) fn crop(&self, area: &Rect) -> Self {
        if area.pixels() == self.pixels() {
            return self.clone();
        }
        let size = [self.width, self.height];
        let cut = |samples: &Samples| {
            Arc::new(each_type!(samples, values => Stored::wrap(area.cut(values, size))))
        };
        Self {
            width: area.columns.len(),
            height: area.rows.len(),
            samples: cut(&self.samples),
            alpha: self.alpha.as_deref().map(cut),
            mask: self.mask().map(|mask| Arc::new(area.cut(mask, size))),
            ..self.clone()
        }
    }

    /// Returns the samples with alpha, if there is any, after each pixel's bands.
    pub(crate) fn interleaved(&self) -> Arc<Samples> {
        let Some(alpha) = &self.alpha else {
            return self.samples.clone();
        };
        let bands = [self.samples.bands(self.bands), alpha.bands(1)].concat();
        Arc::new(Samples::interleave(&bands))
    }
}

/// Fails unless an image with this many `bands` can have its last band turned into alpha.
fn check_can_gain_alpha(bands: usize, has_alpha: bool) -> Result<()> {
    ensure!(
        bands > 1 && !has_alpha,
        InvalidInput,
        "only an image with two or more bands and no alpha can have its last band made alpha"
    );
    Ok(())
}

/// Fails unless `value` can be the sample value of white, which must be positive and finite.
pub(crate) fn check_white(value: f64) -> Result<()> {
    ensure!(
        value.is_normal() && value > 0.0,
        InvalidOption,
        "`white` must be positive and finite, not {value}"
    );
    Ok(())
}

/// Fails unless an image of this size has at least one pixel and one band, and is within
/// [`MAX_PIXELS`] and [`MAX_BANDS`].
pub(crate) fn check_shape(width: usize, height: usize, bands: usize) -> Result<()> {
    ensure!(
        width > 0 && height > 0,
        InvalidInput,
        "the image is {width}×{height}, so it has no pixels"
    );
    ensure!(
        width
            .checked_mul(height)
            .is_some_and(|pixels| pixels <= MAX_PIXELS),
        InvalidInput,
        "the image is {width}×{height}, and the most is {MAX_PIXELS} pixels; process it in chunks"
    );
    ensure!(
        (1..=MAX_BANDS).contains(&bands),
        InvalidInput,
        "the image has {bands} bands, and must have 1 to {MAX_BANDS}; \
         the order of axes is rows, columns, bands"
    );
    Ok(())
}

impl From<&Raster> for Raster {
    fn from(raster: &Raster) -> Self {
        raster.clone()
    }
}

impl fmt::Debug for Raster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Raster({}×{}×{} {:?})",
            self.width,
            self.height,
            self.bands,
            self.sample_type()
        )
    }
}
