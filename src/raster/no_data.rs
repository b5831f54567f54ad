//! Finds which pixels have data, and marks those that have none in a result.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Raster, SampleType, Samples, Stored, each_type, with_type};
use crate::parallel;

/// A float matches the no-data value when the two differ by less than this fraction of their sum.
/// This is GDAL's rule, and allows for a no-data value that was written with only seven digits.
const TOLERANCE: f64 = 2.0 * f32::EPSILON as f64;

/// A float sample matches the no-data value when the magnitude of their mean exceeds this fraction
/// of the type's largest value, since both then stand for that extreme. It was set by hand; a
/// larger value demands more digits of a no-data value such as -3.4e38.
const EXTREME_SHARE: f64 = 0.75;

/// The no-data values that a real measurement could also take, as one band of a pixel may well be 0
/// or 255. It is a heuristic that covers 16-bit sensors. A no-data value outside it makes a pixel
/// invalid even if only one band holds it.
const ORDINARY_VALUES: RangeInclusive<f64> = 0.0..=65535.0;

/// An image's no-data value, converted to its sample type.
#[derive(Clone, Copy)]
pub(crate) struct NoDataValue<T>(T);

impl<T: Stored> NoDataValue<T> {
    /// Converts a no-data value to the sample type. Returns `None` if there is no value, it is not
    /// finite, or an integer type cannot hold it exactly.
    pub fn new(value: Option<f64>) -> Option<Self> {
        let value = value.filter(|value| value.is_finite())?;
        let sample = T::nearest(value);
        (T::TYPE.is_float() || sample.to_f64() == value).then_some(Self(sample))
    }

    /// Returns whether `sample` counts as the no-data value: exactly for integers, and to about
    /// seven digits ([`TOLERANCE`]) for floats.
    #[inline]
    pub fn matches(self, sample: T) -> bool {
        if !T::TYPE.is_float() {
            return sample == self.0;
        }
        // In halves, since the sum and the difference may overflow.
        let nodata = self.0.to_f64() / 2.0;
        let other = sample.to_f64() / 2.0;
        let sum = (nodata + other).abs();
        // The type's extreme is often written with few digits. GDAL's sum overflows there, and so
        // matches.
        let is_extreme = sum > T::nearest(f64::MAX).to_f64() * EXTREME_SHARE;
        nodata == other
            || (sum.is_finite() && (is_extreme || (nodata - other).abs() < TOLERANCE * sum))
    }

    /// Returns whether the no-data value makes `pixel` invalid, looking only at the given `bands`.
    /// All of them must hold the value if it is one that a real measurement could take
    /// ([`ORDINARY_VALUES`], 0 to 65535). Otherwise one is enough.
    #[inline]
    pub fn flags_pixel(self, pixel: &[T], bands: &[usize]) -> bool {
        let holds = |&band: &usize| self.matches(pixel[band]);
        if ORDINARY_VALUES.contains(&self.0.to_f64()) {
            bands.iter().all(holds)
        } else {
            bands.iter().any(holds)
        }
    }

    /// Returns a value close to the no-data value that does not match it.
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
    /// Returns a flag for each pixel that is true if it has data, or `None` if all pixels do.
    /// `bands` holds the indices of the bands in use.
    pub(crate) fn validity(&self, bands: &[usize]) -> Option<Vec<bool>> {
        fn of<T: Stored>(values: &[T], raster: &Raster, bands: &[usize]) -> Option<Vec<bool>> {
            let marker = NoDataValue::<T>::new(raster.nodata);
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
                    && !marker.is_some_and(|marker| marker.flags_pixel(pixel, marked_bands))
                    && (!T::TYPE.is_float()
                        || bands.iter().all(|&band| pixel[band].to_f64().is_finite()))
            };
            let pixel = |index: usize| &values[index * raster.bands..][..raster.bands];
            let valid = parallel::tabulate(raster.pixels(), |index| is_valid(index, pixel(index)));
            valid.contains(&false).then_some(valid)
        }
        each_type!(&*self.samples, values => of(values, self, bands))
    }

    /// Returns the indices of all bands.
    pub(crate) fn every_band(&self) -> Vec<usize> {
        (0..self.bands).collect()
    }

    /// Returns whether the no-data value in a single band means that this band has no data there.
    /// That is false for a colour photo, where pure red is 0 in two bands.
    pub(crate) fn marks_bands_alone(&self) -> bool {
        !(self.is_rgb() && matches!(self.sample_type(), SampleType::U8 | SampleType::U16))
    }

    /// Returns a predicate that says whether a sample enters its band's measurements, which it does
    /// unless it is the no-data value or not finite.
    pub(crate) fn is_measured<T: Stored>(&self) -> impl Fn(T) -> bool + Copy + Sync + use<T> {
        let marker = NoDataValue::<T>::new(self.nodata).filter(|_| self.marks_bands_alone());
        move |sample: T| {
            (!T::TYPE.is_float() || sample.to_f64().is_finite())
                && !marker.is_some_and(|marker| marker.matches(sample))
        }
    }

    /// Interprets this image as a mask for another. Returns one flag for each pixel, which is true
    /// where the pixel has data and is not 0 in every band.
    pub fn to_mask(&self) -> Vec<bool> {
        let valid = self.validity(&self.every_band());
        let is_set = |pixel: usize| {
            (0..self.bands).any(|band| self.samples.get(pixel * self.bands + band) != 0.0)
        };
        (0..self.pixels())
            .map(|pixel| valid.as_ref().is_none_or(|valid| valid[pixel]) && is_set(pixel))
            .collect()
    }

    /// Returns whether the samples alone can express a missing pixel, by the no-data value or by
    /// NaN.
    pub(crate) fn samples_mark_no_data(&self) -> bool {
        self.sample_type().is_float()
            || with_type!(self.sample_type(), T => NoDataValue::<T>::new(self.nodata).is_some())
    }

    /// Builds an output image from computed `samples` of `bands` bands, with this image's size and
    /// metadata. Pixels that are not `valid` are set to the no-data value, NaN or zero, and get
    /// alpha 0. Valid pixels that happen to equal the no-data value are moved just off it.
    pub(crate) fn result(
        &self,
        bands: usize,
        mut samples: Samples,
        valid: Option<Arc<Vec<bool>>>,
    ) -> Self {
        let flags = valid.as_ref().map(|valid| valid.as_slice());
        each_type!(&mut samples, values => mark_bands(values, bands, flags, self.nodata));
        let mut result = self.with_bands(bands, samples);
        if let Some((alpha, flags)) = result.alpha.as_mut().zip(flags) {
            let size = alpha.sample_type().size();
            let opacities = Arc::make_mut(alpha).bytes_mut().chunks_exact_mut(size);
            for (opacity, _) in opacities.zip(flags).filter(|(_, is_valid)| !**is_valid) {
                opacity.fill(0);
            }
        }
        result.mask = valid;
        result
    }

    /// Returns whether a file of this image needs an added alpha band to show which pixels have no
    /// data.
    pub(crate) fn needs_alpha_for_no_data(&self) -> bool {
        self.alpha.is_none() && self.mask.is_some() && !self.samples_mark_no_data()
    }

    /// Returns the image with its mask copied into a new alpha band, if nothing else would mark the
    /// pixels with no data. Otherwise the image is unchanged.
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

/// Sets the pixels that are not `valid` to the no-data value, or else to NaN or zero. A valid pixel
/// that holds the no-data value in every band gets a slightly different first band.
fn mark_bands<T: Stored>(
    values: &mut [T],
    bands: usize,
    valid: Option<&[bool]>,
    nodata: Option<f64>,
) {
    let marker = NoDataValue::<T>::new(nodata);
    if valid.is_none() && marker.is_none() {
        return;
    }
    let infinity = nodata.filter(|value| value.is_infinite() && T::TYPE.is_float());
    // In an integer type, NaN becomes 0.
    let fill = marker.map_or(T::cast(infinity.unwrap_or(f64::NAN)), |marker| marker.0);
    parallel::for_chunks(values, bands, |index, pixel| {
        if valid.is_some_and(|valid| !valid[index]) {
            pixel.fill(fill);
        } else if let Some(marker) = marker
            && pixel.iter().all(|&value| marker.matches(value))
        {
            pixel[0] = marker.neighbor();
        }
    });
}
