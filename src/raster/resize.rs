//! Reduces an image by area averaging, weighted by alpha and without the pixels that have no data.

use std::num::NonZero;
use std::sync::Arc;

use super::{Raster, Samples, Stored, each_type};
use crate::parallel;

/// Returns, for each of the `new` pixels along an axis, the indices of the `old` pixels that it
/// covers and their weights, which add up to 1.
fn footprints(old: usize, new: usize) -> Vec<Vec<(usize, f64)>> {
    let footprint = |index: usize| {
        let (start, end) = (index * old, (index + 1) * old);
        let overlap = |pixel: usize| end.min((pixel + 1) * new) - start.max(pixel * new);
        let share = |pixel: usize| (pixel, overlap(pixel) as f64 / old as f64);
        (start / new..end.div_ceil(new)).map(share).collect()
    };
    (0..new).map(footprint).collect()
}

/// Returns the mean of each band in each new pixel of a row, or NaN where there is no data, and each
/// new pixel's greatest total weight. `sums` and `totals` hold the weighted sum and the total weight
/// of each band in each old column, and `columns` the [`footprints`] of the new pixels.
fn means_across(
    columns: &[Vec<(usize, f64)>],
    [sums, totals]: [&[f64]; 2],
    bands: usize,
) -> (Vec<f64>, Vec<f64>) {
    let (mut means, mut coverage) = (vec![0.0; columns.len() * bands], vec![0.0; columns.len()]);
    let pixels = means.chunks_exact_mut(bands).zip(&mut coverage);
    for ((means, covered), footprint) in pixels.zip(columns) {
        for (band, mean) in means.iter_mut().enumerate() {
            let [mut sum, mut total] = [0.0; 2];
            for &(x, share) in footprint {
                sum += share * sums[x * bands + band];
                total += share * totals[x * bands + band];
            }
            *mean = sum / total;
            *covered = if total > *covered { total } else { *covered };
        }
    }
    (means, coverage)
}

impl Raster {
    /// Returns the image reduced so that its longer side has `side` pixels. An image that is no
    /// larger is returned unchanged.
    ///
    /// Each new pixel is the mean of the old pixels with data that it covers. The georeferencing
    /// and the physical size are kept. A nominal resolution, such as a phone's 72 dpi, stays as it
    /// is.
    ///
    /// ```
    /// let image = modeseek::Raster::new(4, 2, 1, [0u8, 10, 50, 50, 0, 10, 70, 70])?;
    /// assert_eq!(image.resized(2.try_into()?).samples::<u8>().unwrap(), [5, 60]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resized(&self, side: NonZero<usize>) -> Self {
        let longer = self.width.max(self.height);
        let side = side.get().min(longer);
        self.reduced_to(
            [self.width, self.height].map(|len| ((len * side + longer / 2) / longer).max(1)),
        )
    }

    /// Returns the image [reduced](Self::resized) to a width and a height that are no larger than
    /// its own.
    pub(crate) fn reduced_to(&self, [width, height]: [usize; 2]) -> Self {
        let old = [self.width, self.height];
        if old == [width, height] {
            return self.clone();
        }
        let rows = self.means_over([width, height]);
        let coverage = || rows.iter().flat_map(|(_, coverage)| coverage);
        let sample_type = self.sample_type();
        let opaque = sample_type.white();
        let alpha = |_| Samples::from_values(sample_type, coverage().map(|share| share * opaque));
        let mask = |_| coverage().map(|&share| share > 0.0).collect();
        let parts = Vec::from_iter(rows.iter().map(|(samples, _)| samples.bytes()));
        let samples = Samples::concat(sample_type, &parts);
        let mut resized = Self {
            width,
            height,
            samples: Arc::new(samples),
            alpha: self.alpha.as_ref().map(alpha).map(Arc::new),
            mask: self.mask().map(mask).map(Arc::new),
            ..self.clone()
        };
        let ratios = [old[0] as f64 / width as f64, old[1] as f64 / height as f64];
        let metadata = &mut resized.metadata;
        metadata.geo = metadata
            .geo
            .as_ref()
            .map(|geo| Arc::new(geo.reduced(ratios)));
        if let Some(resolution) = &mut metadata.resolution
            && !resolution.is_nominal
        {
            resolution.pixels_per_unit =
                [0, 1].map(|axis| resolution.pixels_per_unit[axis] / ratios[axis]);
        }
        resized
    }

    /// Averages the image down to the given size. Returns the samples of each new row, and the
    /// opacity of its pixels from 0 to 1.
    fn means_over(&self, [width, height]: [usize; 2]) -> Vec<(Samples, Vec<f64>)> {
        let (columns, rows) = (
            footprints(self.width, width),
            footprints(self.height, height),
        );
        let (bands, opaque) = (self.bands, self.sample_type().white());
        let valid = self.validity(&self.every_band());
        let is_measured = each_type!(&*self.samples, values => self.measured_as_floats(values));
        let missing = self.nodata.unwrap_or(f64::NAN);
        let is_complete = self.alpha.is_none()
            && self.nodata.is_none()
            && valid.is_none()
            && !self.sample_type().is_float();
        let of_row = |y: usize| {
            // The weighted sum and the total weight, for each old column and band.
            let [mut line, mut sums, mut totals] = [0; 3].map(|_| vec![0.0; self.width * bands]);
            let mut alpha = vec![opaque; self.width];
            for &(row, share) in &rows[y] {
                self.samples.read(row * line.len(), &mut line);
                if is_complete {
                    for (sum, sample) in sums.iter_mut().zip(&line) {
                        *sum += share * sample;
                    }
                    continue;
                }
                self.alpha
                    .iter()
                    .for_each(|all| all.read(row * self.width, &mut alpha));
                for (x, alpha) in alpha.iter().enumerate() {
                    let has_data = valid
                        .as_ref()
                        .is_none_or(|valid| valid[row * self.width + x]);
                    let weight = share * alpha / opaque;
                    for at in x * bands..(x + 1) * bands {
                        if has_data && is_measured(line[at]) {
                            sums[at] += weight * line[at];
                            totals[at] += weight;
                        }
                    }
                }
            }
            if is_complete {
                totals.fill(rows[y].iter().map(|(_, share)| share).sum());
            }
            let (means, coverage) = means_across(&columns, [&sums, &totals], bands);
            let means = (means.into_iter()).map(|mean| if mean.is_nan() { missing } else { mean });
            let samples = Samples::from_values(self.sample_type(), means);
            (samples, coverage)
        };
        parallel::map(height, &of_row)
    }

    /// Returns a predicate that says whether a sample, converted to `f64`, has data: as for
    /// [`Self::is_measured`], it must be finite and not the no-data value. The argument serves only
    /// to name the sample type.
    fn measured_as_floats<T: Stored>(&self, _: &[T]) -> Box<dyn Fn(f64) -> bool + Sync + '_> {
        let is_measured = self.is_measured::<T>();
        Box::new(move |sample| sample.is_finite() && is_measured(T::nearest(sample)))
    }
}
