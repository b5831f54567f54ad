//! Which pixels have data, and how results mark those that have none.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Raster, Samples, Stored, each_type};

/// `value` as a sample, if that type can hold it.
fn stored<T: Stored>(value: Option<f64>) -> Option<T> {
    let value = value.filter(|value| value.is_finite())?;
    let sample = T::nearest(value);
    (T::TYPE.is_float() || sample.to_f64() == value).then_some(sample)
}

impl Raster {
    /// Which pixels have data when `bands` count, or `None` if all do.
    pub(crate) fn validity(&self, bands: &[usize]) -> Option<Vec<bool>> {
        fn of<T: Stored>(values: &[T], raster: &Raster, bands: &[usize]) -> Option<Vec<bool>> {
            let nodata = stored::<T>(raster.nodata);
            let alpha = raster.alpha.as_deref();
            let mask = raster.mask();
            if nodata.is_none() && alpha.is_none() && mask.is_none() && !T::TYPE.is_float() {
                return None;
            }
            let alpha = alpha.and_then(T::unwrap);
            let is_valid = |(index, pixel): (usize, &[T])| {
                mask.is_none_or(|mask| mask[index])
                    && alpha.is_none_or(|alpha| alpha[index].to_f64() > 0.0)
                    && nodata.is_none_or(|nodata| pixel.iter().any(|&value| value != nodata))
                    && (!T::TYPE.is_float()
                        || bands.iter().all(|&band| pixel[band].to_f64().is_finite()))
            };
            let valid: Vec<bool> = values
                .par_chunks_exact(raster.bands)
                .enumerate()
                .map(is_valid)
                .collect();
            valid.contains(&false).then_some(valid)
        }
        each_type!(&*self.samples, values => of(values, self, bands))
    }

    /// This image as a mask for another: true where it has data and is not 0 in every band.
    pub fn to_mask(&self) -> Vec<bool> {
        let every_band: Vec<usize> = (0..self.bands).collect();
        let valid = self.validity(&every_band);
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
            T::TYPE.is_float() || stored::<T>(nodata).is_some()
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

    /// Adds alpha if that is the only way to show which pixels of a result have no data.
    pub(crate) fn with_alpha_for_no_data(&self) -> Self {
        let mut raster = self.clone();
        if self.alpha.is_none()
            && !self.samples_mark_no_data()
            && let Some(mask) = self.mask()
        {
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
    let nodata = stored(nodata);
    mark(values, bands, valid, nodata, nodata.unwrap_or(fallback));
}

fn mark_alpha<T: Stored>(alpha: &mut [T], valid: Option<&[bool]>) {
    mark(alpha, 1, valid, None, T::zeroed());
}

/// Sets the pixels that are not `valid` to `fill`, and moves valid ones off `nodata`.
fn mark<T: Stored>(
    values: &mut [T],
    bands: usize,
    valid: Option<&[bool]>,
    nodata: Option<T>,
    fill: T,
) {
    if valid.is_none() && nodata.is_none() {
        return;
    }
    values
        .par_chunks_exact_mut(bands)
        .enumerate()
        .for_each(|(index, pixel)| {
            if valid.is_some_and(|valid| !valid[index]) {
                pixel.fill(fill);
            } else if pixel.iter().all(|&value| Some(value) == nodata) {
                pixel[0] = pixel[0].nudged();
            }
        });
}
