//! Computes the mean colour of each region, and fills the regions with their colours.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Curves, Inks, Regions};
use crate::raster::{Raster, SampleType, Samples, Stored, each_type};
use crate::regions::Labels;
use crate::{memory, parallel, simd};

impl Regions {
    /// Returns the image with each region filled with its mean in every band, or with its palette
    /// colour. Alpha is copied.
    pub fn painted(&self) -> Raster {
        let (labels, curves) = (self.paint_labels(), self.curves());
        if let Some(palette) = self.inks.as_ref().and_then(Inks::palette) {
            let paints = [&[0; 3], palette.colors().as_flattened()].concat();
            return self.picture_of(fill(&paints, &labels, curves));
        }
        // A region may have no data in one of its bands.
        let finite_nodata = self.image.nodata.filter(|nodata| nodata.is_finite());
        let missing = finite_nodata.unwrap_or(f64::NAN);
        let or_missing = |&color: &f64| if color.is_nan() { missing } else { color };
        let paints = Samples::from_values(
            self.image.sample_type(),
            self.paints().iter().map(or_missing),
        );
        self.picture_of(each_type!(&paints, paints => fill(paints, &labels, curves)))
    }

    /// Wraps `samples`, the pixels of the filled regions, in a raster with the image's alpha, mask
    /// and metadata. They must be 8-bit sRGB if the palette was given or traced, and otherwise of
    /// the image's bands and type.
    pub(crate) fn picture_of(&self, samples: Samples) -> Raster {
        if self.inks.as_ref().and_then(Inks::palette).is_none() {
            return self
                .image
                .result(self.image.bands(), samples, self.labels.validity());
        }
        let mut picture = self.srgb_picture(samples);
        picture.metadata.geo = self.image.metadata.geo.clone();
        picture.alpha = self.alpha_levels().map(Arc::new);
        picture.mask = self.labels.validity();
        picture
    }

    /// Returns the image's alpha scaled to 8 bits, with 0 where there is no data, or `None` if it
    /// has no alpha.
    pub(super) fn alpha_levels(&self) -> Option<Samples> {
        let alpha = self.image.alpha.as_deref()?;
        let scale = SampleType::U8.white() / self.image.sample_type().white();
        let level = |(pixel, &label): (usize, &u32)| match label {
            0 => 0.0,
            _ => scale * alpha.get(pixel),
        };
        let levels = self.labels.as_slice().iter().enumerate().map(level);
        Some(Samples::from_values(SampleType::U8, levels))
    }
}

/// Greatest number of regions whose mean colours are summed in parallel. Each thread then keeps its
/// own sums, at 32 bytes a region, so a larger value takes more memory. Set by hand.
const FEW_REGIONS: usize = 1 << 16;
/// Factor applied to samples before they are summed. It is a power of two, so scaling is exact, and
/// small enough that the sum of 2³¹ differences stays finite.
const SUM_SCALE: f64 = 1.0 / (1u64 << 34) as f64;

/// An accumulator for the mean of one band in one region. It sums differences from the first
/// sample, so that the mean of a flat region is exact.
#[derive(Clone, Default)]
struct RegionSum {
    first: f64,
    /// Sum of the samples' differences from the region's first sample, scaled down by [`SUM_SCALE`]
    /// so that it cannot overflow.
    differences: f64,
    count: f64,
}

impl RegionSum {
    #[inline]
    fn add_run(&mut self, samples: impl Iterator<Item = f64>) {
        let mut samples = samples.peekable();
        if self.count == 0.0 {
            self.first = samples.peek().copied().unwrap_or_default();
        }
        let mut differences = 0.0;
        let mut count = 0u32;
        for value in samples {
            differences += value * SUM_SCALE - self.first * SUM_SCALE;
            count += 1;
        }
        self.differences += differences;
        self.count += f64::from(count);
    }

    /// Returns the mean, or NaN if no samples were added.
    fn mean(&self) -> f64 {
        let excess = self.differences / self.count;
        if excess == 0.0 {
            return self.first;
        }
        ((self.first * SUM_SCALE + excess) / SUM_SCALE).clamp(f64::MIN, f64::MAX)
    }
}

/// Returns the mean of each band in each region, label by label and starting with label 0. Samples
/// with no data are left out.
pub(super) fn means(image: &Raster, labels: &Labels) -> Vec<f64> {
    fn of<T: Stored>(values: &[T], image: &Raster, labels: &Labels) -> Vec<f64> {
        let bands = image.bands();
        let is_measured = image.is_measured::<T>();
        let mut sums = vec![RegionSum::default(); (labels.count() + 1) * bands];
        for (y, row) in values.chunks_exact(labels.width() * bands).enumerate() {
            for (label, run) in labels.runs(y).filter(|&(label, _)| label != 0) {
                for (band, sum) in sums[label * bands..][..bands].iter_mut().enumerate() {
                    let samples = run.clone().map(|x| row[x * bands + band]);
                    sum.add_run(samples.filter(|&sample| is_measured(sample)).map(T::to_f64));
                }
            }
        }
        sums.iter().map(RegionSum::mean).collect()
    }
    match &*image.samples {
        Samples::U8(values)
            if image.bands() == 3 && image.nodata.is_none() && labels.count() <= FEW_REGIONS =>
        {
            means_of_photo(values.as_chunks().0, labels)
        }
        samples => each_type!(samples, values => of(values, image, labels)),
    }
}

/// Returns the mean red, green and blue of each label, starting with 0. Integer sums do not depend
/// on their order, so they are taken in parallel.
fn means_of_photo(pixels: &[[u8; 3]], labels: &Labels) -> Vec<f64> {
    let empty = || vec![[0u64; 4]; labels.count() + 1];
    let add_row = |mut sums: Vec<[u64; 4]>, (y, row): (usize, &[[u8; 3]])| {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                for (label, run) in labels.runs(y).filter(|&(label, _)| label != 0) {
                    // Sums of 32 bits are quicker, and hold this many pixels.
                    for pixels in row[run].chunks(1 << 24) {
                        let [mut red, mut green, mut blue] = [0; 3];
                        for pixel in pixels {
                            red += u32::from(pixel[0]);
                            green += u32::from(pixel[1]);
                            blue += u32::from(pixel[2]);
                        }
                        let of_run = [red, green, blue, pixels.len() as u32];
                        sums[label] = added(sums[label], of_run.map(u64::from));
                    }
                }
            },
        );
        sums
    };
    let share = labels.height().div_ceil(rayon::current_num_threads());
    let rows = pixels
        .par_chunks_exact(labels.width())
        .enumerate()
        .with_min_len(share / 2);
    let join = |first: Vec<_>, second: Vec<_>| {
        let pairs = first.into_iter().zip(second);
        pairs.map(|(a, b)| added(a, b)).collect()
    };
    let sums = rows.fold(empty, add_row).reduce(empty, join);
    let mean = |[red, green, blue, count]: [u64; 4]| {
        [red, green, blue].map(|sum| sum as f64 / count as f64)
    };
    sums.into_iter().flat_map(mean).collect()
}

#[inline(always)]
fn added(a: [u64; 4], b: [u64; 4]) -> [u64; 4] {
    std::array::from_fn(|index| a[index] + b[index])
}

/// Gives each pixel the colour of its label, and anti-aliases along the `curves` if there are any.
/// `paints` holds the bands of each label's colour, starting with label 0.
pub(super) fn fill<T: Stored>(paints: &[T], labels: &Labels, curves: Option<&Curves>) -> Samples {
    let bands = paints.len() / (labels.count() + 1);
    let mut samples = memory::zeros(labels.width() * labels.height() * bands);
    parallel::for_chunks(&mut samples, labels.width() * bands, |y, row| {
        for (label, run) in labels.runs(y) {
            let pixels = &mut row[run.start * bands..run.end * bands];
            match &paints[label * bands..][..bands] {
                &[grey] => pixels.fill(grey),
                &[red, green, blue] => pixels.as_chunks_mut().0.fill([red, green, blue]),
                paint => {
                    (pixels.chunks_exact_mut(bands)).for_each(|out| out.copy_from_slice(paint))
                }
            }
        }
    });
    if let Some(curves) = curves {
        curves.blend(labels, paints, &mut samples);
    }
    T::wrap(samples)
}
