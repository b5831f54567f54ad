//! Each region in the mean colour of its pixels.

use rayon::prelude::*;

use super::Regions;
use crate::raster::{Raster, Samples, Stored, each_type};
use crate::regions::Labels;

impl Regions {
    /// Each region painted with the mean of its pixels in every band, or with its palette colour.
    /// Alpha is copied.
    pub fn painted(&self) -> Raster {
        fill(&self.image, &self.labels, self.paints())
    }
}

/// Scaling by a power of two is exact, and this one keeps the sums finite for any samples.
const SHRINK: f64 = 1.0 / (1u64 << 34) as f64;

/// Differences from the first sample are summed, so that a flat region's mean is exact.
#[derive(Clone, Default)]
struct Sum {
    first: f64,
    /// Scaled by [`SHRINK`].
    differences: f64,
    count: f64,
}

impl Sum {
    #[inline]
    fn add_run(&mut self, samples: impl Iterator<Item = f64>) {
        let mut samples = samples.peekable();
        if self.count == 0.0 {
            self.first = samples.peek().copied().unwrap_or_default();
        }
        let mut differences = 0.0;
        let mut count = 0u32;
        for value in samples {
            differences += value * SHRINK - self.first * SHRINK;
            count += 1;
        }
        self.differences += differences;
        self.count += f64::from(count);
    }

    /// NaN if there were no samples.
    fn mean(&self) -> f64 {
        let excess = self.differences / self.count;
        if excess == 0.0 {
            return self.first;
        }
        ((self.first * SHRINK + excess) / SHRINK).clamp(f64::MIN, f64::MAX)
    }
}

/// The mean of each band for each label, 0 included. Samples with no data are left out.
pub(super) fn means(image: &Raster, labels: &Labels) -> Vec<f64> {
    fn of<T: Stored>(values: &[T], image: &Raster, labels: &Labels) -> Vec<f64> {
        let bands = image.bands();
        let is_measured = image.is_measured::<T>();
        let mut sums = vec![Sum::default(); (labels.count() + 1) * bands];
        for (y, row) in values.chunks_exact(labels.width() * bands).enumerate() {
            for (label, run) in labels.runs(y).filter(|&(label, _)| label != 0) {
                for (band, sum) in sums[label * bands..][..bands].iter_mut().enumerate() {
                    let samples = run.clone().map(|x| row[x * bands + band]);
                    sum.add_run(samples.filter(|&sample| is_measured(sample)).map(T::to_f64));
                }
            }
        }
        sums.iter().map(Sum::mean).collect()
    }
    each_type!(&*image.samples, values => of(values, image, labels))
}

/// Gives each pixel its label's entry in `colors`.
fn fill(image: &Raster, labels: &Labels, colors: &[f64]) -> Raster {
    fn of<T: Stored>(colors: &[T], bands: usize, labels: &Labels) -> Samples {
        let mut samples = vec![T::zeroed(); labels.as_slice().len() * bands];
        // With a constant number of bands, the copy of each pixel is unrolled.
        samples
            .par_chunks_mut(labels.width() * bands)
            .enumerate()
            .for_each(|(y, row)| match bands {
                1 => copy(row, colors, labels.row(y), 1),
                3 => copy(row, colors, labels.row(y), 3),
                _ => copy(row, colors, labels.row(y), bands),
            });
        T::wrap(samples)
    }
    #[inline(always)]
    fn copy<T: Copy>(row: &mut [T], colors: &[T], labels: &[u32], bands: usize) {
        for (pixel, &label) in row.chunks_exact_mut(bands).zip(labels) {
            pixel.copy_from_slice(&colors[label as usize * bands..][..bands]);
        }
    }
    // A region may have no data in one of its bands.
    let finite_nodata = image.nodata.filter(|nodata| nodata.is_finite());
    let missing = finite_nodata.unwrap_or(f64::NAN);
    let or_missing = |&color: &f64| if color.is_nan() { missing } else { color };
    let colors = Samples::from_values(image.sample_type(), colors.iter().map(or_missing));
    let samples = each_type!(&colors, colors => of(colors, image.bands(), labels));
    image.result(image.bands(), samples, labels.validity())
}
