//! Reducing an image by averaging.

use std::num::NonZero;
use std::sync::Arc;

use super::{Raster, Samples, Stored, each_type};
use crate::parallel;

/// For each of `new` pixels along an axis, the `old` ones that it covers and how much of each.
fn footprints(old: usize, new: usize) -> Vec<Vec<(usize, f64)>> {
    let footprint = |index: usize| {
        let (start, end) = (index * old, (index + 1) * old);
        let overlap = |own: usize| end.min((own + 1) * new) - start.max(own * new);
        let share = |own: usize| (own, overlap(own) as f64 / old as f64);
        (start / new..end.div_ceil(new)).map(share).collect()
    };
    (0..new).map(footprint).collect()
}

impl Raster {
    /// With its longer side reduced to `side` pixels, unless it is no longer than that. Each pixel is
    /// the mean of those with data that it covers. It keeps its place on a map and its size on paper.
    ///
    /// ```
    /// let image = modeseek::Raster::new(4, 2, 1, [0u8, 10, 50, 50, 0, 10, 70, 70])?;
    /// assert_eq!(image.resized(2.try_into()?).samples::<u8>().unwrap(), [5, 60]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resized(&self, side: NonZero<usize>) -> Self {
        let old = [self.width, self.height];
        let (longer, bands) = (self.width.max(self.height), self.bands);
        if longer <= side.get() {
            return self.clone();
        }
        let [width, height] = old.map(|len| ((len * side.get() + longer / 2) / longer).max(1));
        let means = self.means_over([width, height]);
        let rows = || means.iter().flat_map(|row| row.chunks_exact(bands + 1));
        let opaque = self.sample_type().white();
        let alpha =
            |_| Samples::from_values(self.sample_type(), rows().map(|own| own[bands] * opaque));
        let mut samples = Samples::zeros(self.sample_type(), width * height * bands);
        let missing = self.nodata.unwrap_or(f64::NAN);
        each_type!(&mut samples, values => parallel::for_chunks(values, width * bands, |y, row| {
            let own = means[y].chunks_exact(bands + 1).flat_map(|pixel| &pixel[..bands]);
            for (out, &mean) in row.iter_mut().zip(own) {
                *out = Stored::nearest(if mean.is_nan() { missing } else { mean });
            }
        }));
        let mut resized = Self {
            width,
            height,
            samples: Arc::new(samples),
            alpha: self.alpha.as_ref().map(alpha).map(Arc::new),
            mask: self
                .mask()
                .map(|_| Arc::new(rows().map(|own| own[bands] > 0.0).collect())),
            ..self.clone()
        };
        let ratios = [old[0] as f64 / width as f64, old[1] as f64 / height as f64];
        let metadata = &mut resized.metadata;
        metadata.geo = metadata
            .geo
            .as_ref()
            .map(|geo| Arc::new(geo.reduced(ratios)));
        if let Some(resolution) = &mut metadata.resolution {
            resolution.pixels_per_unit =
                [0, 1].map(|axis| resolution.pixels_per_unit[axis] / ratios[axis]);
        }
        resized
    }

    /// Row by row, each new pixel's mean in each band, and then the share of it that has data, by alpha.
    fn means_over(&self, [width, height]: [usize; 2]) -> Vec<Vec<f64>> {
        let (columns, rows) = (
            footprints(self.width, width),
            footprints(self.height, height),
        );
        let (bands, opaque) = (self.bands, self.sample_type().white());
        let valid = self.validity(&self.every_band());
        let is_measured = each_type!(&*self.samples, values => self.measured_as_floats(values));
        let of_row = |y: usize| {
            // Of each old column and band: the weighted sum, and the weight.
            let mut sums = vec![[0.0; 2]; self.width * bands];
            let (mut line, mut alpha) = (vec![0.0; self.width * bands], vec![opaque; self.width]);
            for &(row, share) in &rows[y] {
                self.samples.read(row * line.len(), &mut line);
                self.alpha
                    .iter()
                    .for_each(|all| all.read(row * self.width, &mut alpha));
                let pixels = sums.chunks_exact_mut(bands).zip(line.chunks_exact(bands));
                for (x, (sums, samples)) in pixels.enumerate() {
                    let has_data = valid
                        .as_ref()
                        .is_none_or(|valid| valid[row * self.width + x]);
                    let weight = share * alpha[x] / opaque;
                    for ([sum, total], &sample) in sums.iter_mut().zip(samples) {
                        if has_data && is_measured(sample) {
                            (*sum, *total) = (*sum + weight * sample, *total + weight);
                        }
                    }
                }
            }
            let mut means = Vec::with_capacity(width * (bands + 1));
            for footprint in &columns {
                let mut covered = 0f64;
                for band in 0..bands {
                    let across = |part: usize| {
                        footprint
                            .iter()
                            .map(|&(x, share)| share * sums[x * bands + band][part])
                            .sum::<f64>()
                    };
                    means.push(across(0) / across(1));
                    covered = covered.max(across(1));
                }
                means.push(covered);
            }
            means
        };
        parallel::map(height, &of_row)
    }

    fn measured_as_floats<T: Stored>(&self, _: &[T]) -> Box<dyn Fn(f64) -> bool + Sync + '_> {
        let is_measured = self.is_measured::<T>();
        Box::new(move |sample| sample.is_finite() && is_measured(T::nearest(sample)))
    }
}
