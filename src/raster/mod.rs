//! Pixels in memory: bands, validity, colour spaces and carried metadata.

mod backdrop;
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
mod rect;
mod resize;
mod samples;
mod sheet;
#[cfg(feature = "io")]
mod stored;
mod surface;

use std::fmt;
use std::sync::Arc;

pub use color::Space;
pub(crate) use color::{Precision, each_srgb_of_lab, low_bits};
pub(crate) use colors::Colors;
pub(crate) use frame::Shape as FrameShape;
pub use frame::{Frame, FrameMut};
pub(crate) use geo::{Geo, Ground, Transform};
pub(crate) use grid::{Grid, Map};
pub(crate) use metadata::Metadata;
#[cfg(feature = "io")]
pub(crate) use metadata::{Microscopy, Resolution};
#[cfg(feature = "io")]
pub(crate) use no_data::Marker;
pub(crate) use overshoot::Overshoot;
pub(crate) use rect::Rect;
pub use samples::{Sample, SampleType};
pub(crate) use samples::{Samples, Stored, each_type, round, with_type, wrapped};
pub(crate) use surface::{Surface, median};

use crate::error::{Result, ensure};

pub(crate) const MAX_BANDS: usize = 256;
/// Pixels are numbered in 31 bits, which leaves one for the direction of an edge.
pub(crate) const MAX_PIXELS: usize = i32::MAX as usize;

/// An image of 1 to 256 bands, with optional alpha and pixels that have no data.
///
/// Clones share their pixels. A pixel has no data when its alpha is 0, the mask leaves it out,
/// every band that counts holds the no-data value, or one that counts is not finite.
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
    pub(crate) samples: Arc<Samples>,
    /// One sample per pixel, of the same type as the others.
    pub(crate) alpha: Option<Arc<Samples>>,
    pub(crate) mask: Option<Arc<Vec<bool>>>,
    pub(crate) nodata: Option<f64>,
    pub(crate) metadata: Metadata,
}

impl Raster {
    /// From samples laid out row by row, with each pixel's bands together. Three bands are taken as
    /// sRGB.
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

    /// Makes the last band alpha, as in RGBA.
    ///
    /// # Errors
    ///
    /// If there is only one band, or alpha already.
    pub fn with_last_band_as_alpha(self) -> Result<Self> {
        check_can_gain_alpha(self.bands, self.alpha.is_some())?;
        let last = self.bands - 1;
        Ok(self.split_alpha(last))
    }

    pub(crate) fn split_alpha(mut self, band: usize) -> Self {
        fn split<T: Stored>(values: &[T], bands: usize, band: usize) -> (Samples, Samples) {
            let mut rest = Vec::with_capacity(values.len() / bands * (bands - 1));
            for pixel in values.chunks_exact(bands) {
                rest.extend(pixel[..band].iter().chain(&pixel[band + 1..]));
            }
            let alpha = values.chunks_exact(bands).map(|pixel| pixel[band]);
            (T::wrap(rest), T::wrap(alpha.collect()))
        }
        let (rest, alpha) = each_type!(&*self.samples, values => split(values, self.bands, band));
        self.samples = Arc::new(rest);
        self.alpha = Some(Arc::new(alpha));
        self.bands -= 1;
        self
    }

    /// Leaves out the pixels where `valid` is false, as well as those left out already.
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

    fn narrow_mask(&mut self, mut valid: Vec<bool>) {
        if let Some(old) = &self.mask {
            for (new, old) in valid.iter_mut().zip(old.iter()) {
                *new &= old;
            }
        }
        self.mask = Some(Arc::new(valid));
    }

    /// Leaves out the pixels that hold `value` in every band that counts. Results hold it wherever
    /// there is no data. Floats match it to about seven digits, as in GDAL. For a value outside 0 to
    /// 65535, such as -9999, one band that counts is enough.
    ///
    /// Except in a colour photo, a band that holds the value alone is left out of that band's
    /// measurements.
    pub fn with_nodata(mut self, value: f64) -> Self {
        self.nodata = Some(value);
        self
    }

    /// Says which sample value is white, with 0 as black. One or three bands of any type are then a
    /// photo, such as floats from 0 to 255, or 12 bits in a 16-bit type. Brighter samples count as
    /// white.
    ///
    /// # Errors
    ///
    /// If the value is not positive and finite.
    pub fn with_white(mut self, value: f64) -> Result<Self> {
        check_white(value)?;
        self.metadata.white = Some(value);
        Ok(self)
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The number of bands, not counting alpha.
    pub fn bands(&self) -> usize {
        self.bands
    }

    /// The type of the samples.
    pub fn sample_type(&self) -> SampleType {
        self.samples.sample_type()
    }

    /// The samples without alpha, if `T` is their type.
    pub fn samples<T: Sample>(&self) -> Option<&[T]> {
        T::unwrap(&self.samples)
    }

    /// The same as a vector of their own. They are copied only if a clone still shares them.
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

    /// One alpha sample per pixel, if there is alpha and `T` is the sample type.
    pub fn alpha<T: Sample>(&self) -> Option<&[T]> {
        T::unwrap(self.alpha.as_ref()?)
    }

    /// Which pixels the mask keeps. In a result, it covers every pixel with no data, whatever the
    /// cause.
    pub fn mask(&self) -> Option<&[bool]> {
        self.mask.as_ref().map(|mask| mask.as_slice())
    }

    /// A sample's value with no more digits than it has, and with an exponent if it is very large.
    pub(crate) fn shown_sample(&self, value: f64) -> String {
        let text = match self.sample_type() {
            SampleType::F32 if f64::from(value as f32) == value => format!("{:?}", value as f32),
            _ => format!("{value:?}"),
        };
        text.trim_end_matches(".0").into()
    }

    pub(crate) fn pixels(&self) -> usize {
        self.width * self.height
    }

    /// The sample value of white: the stated one, or else the file's or the type's.
    pub(crate) fn white(&self) -> f64 {
        let known = self.metadata.white.or(self.metadata.full_scale);
        known.unwrap_or(self.sample_type().white())
    }

    pub(crate) fn is_rgb(&self) -> bool {
        self.bands == 3 && (!self.metadata.not_rgb || self.metadata.white.is_some())
    }

    /// The same place and metadata with other bands.
    pub(crate) fn with_bands(&self, bands: usize, samples: Samples) -> Self {
        Self {
            bands,
            samples: Arc::new(samples),
            ..self.clone()
        }
    }

    /// Unlike `==`, it holds for NaN too.
    pub(crate) fn has_bytes_of(&self, other: &Self) -> bool {
        fn bytes(samples: &Samples) -> &[u8] {
            each_type!(samples, values => bytemuck::cast_slice(values))
        }
        let form = |own: &Self| (own.width, own.bands, own.sample_type(), own.metadata.white);
        form(self) == form(other)
            && bytes(&self.samples) == bytes(&other.samples)
            && self.alpha.as_deref().map(bytes) == other.alpha.as_deref().map(bytes)
    }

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

    /// The samples with alpha, if any, after each pixel's bands.
    pub(crate) fn interleaved(&self) -> Arc<Samples> {
        fn join<T: Stored>(values: &[T], bands: usize, alpha: &Samples) -> Samples {
            let mut all = Vec::with_capacity(values.len() + alpha.len());
            let alpha = T::unwrap(alpha).unwrap_or_default();
            for (pixel, alpha) in values.chunks_exact(bands).zip(alpha) {
                all.extend(pixel.iter().chain([alpha]));
            }
            T::wrap(all)
        }
        match &self.alpha {
            None => self.samples.clone(),
            Some(alpha) => {
                Arc::new(each_type!(&*self.samples, values => join(values, self.bands, alpha)))
            }
        }
    }
}

fn check_can_gain_alpha(bands: usize, has_alpha: bool) -> Result<()> {
    ensure!(
        bands > 1 && !has_alpha,
        InvalidInput,
        "only an image with two or more bands and no alpha can have its last band made alpha"
    );
    Ok(())
}

pub(crate) fn check_white(value: f64) -> Result<()> {
    ensure!(
        value.is_normal() && value > 0.0,
        InvalidOption,
        "`white` must be positive and finite, not {value}"
    );
    Ok(())
}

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
