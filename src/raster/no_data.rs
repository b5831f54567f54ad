//! Which pixels have data, and how results mark those that have none.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Raster, SampleType, Samples, Stored, each_type};
use crate::parallel;

/// Floats match the no-data value when they differ by less than this share of their sum. It is
/// GDAL's rule, and lets the value be written with seven digits.
const TOLERANCE: f64 = 2.0 * f32::EPSILON as f64;

/// Two floats whose mean is beyond this share of their type's extreme both stand for it.
const EXTREME_SHARE: f64 = 0.75;

/// A band may well be 0 or 255 by itself. A no-data value outside this range is never a measurement.
const ORDINARY_VALUES: RangeInclusive<f64> = 0.0..=65535.0;

/// The no-data value, as samples of one type hold it.
#[derive(Clone, Copy)]
pub(crate) struct Marker<T>(T);

impl<T: Stored> Marker<T> {
    /// `None` if the type cannot hold the value, or it is not finite.
    pub fn new(value: Option<f64>) -> Option<Self> {
        let value = value.filter(|value| value.is_finite())?;
        let sample = T::nearest(value);
        (T::TYPE.is_float() || sample.to_f64() == value).then_some(Self(sample))
    }

    #[inline]
    pub fn matches(self, sample: T) -> bool {
        if !T::TYPE.is_float() {
            return sample == self.0;
        }
        // In halves, since the sum and the difference may overflow.
        let own = self.0.to_f64() / 2.0;
        let other = sample.to_f64() / 2.0;
        let sum = (own + other).abs();
        // The type's extreme is often written with few digits. GDAL's sum overflows there, and so
        // matches.
        let is_extreme = sum > T::nearest(f64::MAX).to_f64() * EXTREME_SHARE;
        own == other || (sum.is_finite() && (is_extreme || (own - other).abs() < TOLERANCE * sum))
    }

    /// Whether a pixel has no data when these bands count: if all hold the value, or one holds a
    /// value that is no ordinary one.
    #[inline]
    pub fn marks(self, pixel: &[T], bands: &[usize]) -> bool {
        let holds = |&band: &usize| self.matches(pixel[band]);
        if ORDINARY_VALUES.contains(&self.0.to_f64()) {
            bands.iter().all(holds)
        } else {
            bands.iter().any(holds)
        }
    }

    /// A value close by that does not match.
    fn neighbor(self) -> T {
        let value = self.0.to_f64();
        if T::TYPE.is_float() && value != 0.0 {
            T::nearest(value * (1.0 - 4.0 * TOLERANCE))
        } else {
            self.0.nudged()
        }
    }
}

impl Raster {
    /// Which pixels have data when `bands` count, or `None` if all do.
    pub(crate) fn validity(&self, bands: &[usize]) -> Option<Vec<bool>> {
        fn of<T: Stored>(values: &[T], raster: &Raster, bands: &[usize]) -> Option<Vec<bool>> {
            let marker = Marker::<T>::new(raster.nodata);
            let alpha = raster.alpha.as_deref();
            let mask = raster.mask();
            if marker.is_none() && alpha.is_none() && mask.is_none() && !T::TYPE.is_float() {
                return None;
            }
            let alpha = alpha.and_then(T::unwrap);
            let every_band = raster.every_band();
            let marked_bands = if raster.marks_bands_alone() {
                bands
            } else {
                &every_band
            };
            let is_valid = |index: usize, pixel: &[T]| {
                mask.is_none_or(|mask| mask[index])
                    && alpha.is_none_or(|alpha| alpha[index].to_f64() > 0.0)
                    && !marker.is_some_and(|marker| marker.marks(pixel, marked_bands))
                    && (!T::TYPE.is_float()
                        || bands.iter().all(|&band| pixel[band].to_f64().is_finite()))
            };
            let pixel = |index: usize| &values[index * raster.bands..][..raster.bands];
            let valid = parallel::tabulate(raster.pixels(), |index| is_valid(index, pixel(index)));
            valid.contains(&false).then_some(valid)
        }
        each_type!(&*self.samples, values => of(values, self, bands))
    }

    pub(crate) fn every_band(&self) -> Vec<usize> {
        (0..self.bands).collect()
    }

    /// Whether the no-data value in one band means no data there. In a colour photo it does not:
    /// pure red is 0 in two bands.
    pub(crate) fn marks_bands_alone(&self) -> bool {
        !(self.is_rgb() && matches!(self.sample_type(), SampleType::U8 | SampleType::U16))
    }

    /// A test of whether a sample enters its band's measurements.
    pub(crate) fn is_measured<T: Stored>(&self) -> impl Fn(T) -> bool + Copy + Sync + use<T> {
        let marker = Marker::<T>::new(self.nodata).filter(|_| self.marks_bands_alone());
        move |sample: T| {
            (!T::TYPE.is_float() || sample.to_f64().is_finite())
                && !marker.is_some_and(|marker| marker.matches(sample))
        }
    }

    /// This image as a mask for another: true where it has data and is not 0 in every band.
    pub fn to_mask(&self) -> Vec<bool> {
        let valid = self.validity(&self.every_band());
        let is_set = |pixel: usize| {
            (0..self.bands).any(|band| self.samples.get(pixel * self.bands + band) != 0.0)
        };
        (0..self.pixels())
            .map(|pixel| valid.as_ref().is_none_or(|valid| valid[pixel]) && is_set(pixel))
            .collect()
    }

    /// Whether the samples themselves can say "no data": by the no-data value, or by NaN.
    pub(crate) fn samples_mark_no_data(&self) -> bool {
        fn holds<T: Stored>(_: &[T], nodata: Option<f64>) -> bool {
            T::TYPE.is_float() || Marker::<T>::new(nodata).is_some()
        }
        each_type!(&*self.samples, values => holds(values, self.nodata))
    }

    /// Turns new samples for this image into a result: pixels that are not `valid` become the
    /// no-data value, NaN or zero, with alpha 0, and valid ones move off the no-data value.
    pub(crate) fn result(
        &self,
        bands: usize,
        mut samples: Samples,
        valid: Option<Arc<Vec<bool>>>,
    ) -> Self {
        let flags = valid.as_ref().map(|valid| valid.as_slice());
        each_type!(&mut samples, values => mark_bands(values, bands, flags, self.nodata));
        let mut result = self.with_bands(bands, samples);
        if flags.is_some()
            && let Some(alpha) = &mut result.alpha
        {
            each_type!(Arc::make_mut(alpha), values => mark_alpha(values, flags));
        }
        result.mask = valid;
        result
    }

    /// Whether only a new alpha could show which pixels of a result have no data.
    pub(crate) fn needs_alpha_for_no_data(&self) -> bool {
        self.alpha.is_none() && self.mask.is_some() && !self.samples_mark_no_data()
    }

    pub(crate) fn with_alpha_for_no_data(&self) -> Self {
        let mut raster = self.clone();
        if let Some(mask) = self.mask().filter(|_| self.needs_alpha_for_no_data()) {
            let opaque = self.sample_type().white();
            let alpha = mask.iter().map(|&valid| if valid { opaque } else { 0.0 });
            raster.alpha = Some(Arc::new(Samples::from_values(self.sample_type(), alpha)));
        }
        raster
    }
}

fn mark_bands<T: Stored>(
    values: &mut [T],
    bands: usize,
    valid: Option<&[bool]>,
    nodata: Option<f64>,
) {
    let fallback = if T::TYPE.is_float() {
        let infinity = nodata.filter(|value| value.is_infinite());
        T::marker(infinity.unwrap_or(f64::NAN))
    } else {
        T::zeroed()
    };
    let marker = Marker::new(nodata);
    let fill = marker.map_or(fallback, |Marker(value)| value);
    mark(values, bands, valid, marker, fill);
}

fn mark_alpha<T: Stored>(alpha: &mut [T], valid: Option<&[bool]>) {
    mark(alpha, 1, valid, None, T::zeroed());
}

/// Sets the pixels that are not `valid` to `fill`, and moves valid ones off `nodata`.
fn mark<T: Stored>(
    values: &mut [T],
    bands: usize,
    valid: Option<&[bool]>,
    nodata: Option<Marker<T>>,
    fill: T,
) {
    if valid.is_none() && nodata.is_none() {
        return;
    }
    parallel::for_chunks(values, bands, |index, pixel| {
        if valid.is_some_and(|valid| !valid[index]) {
            pixel.fill(fill);
        } else if let Some(marker) = nodata
            && pixel.iter().all(|&value| marker.matches(value))
        {
            pixel[0] = marker.neighbor();
        }
    });
}
