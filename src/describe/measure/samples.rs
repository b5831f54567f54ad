//! The measurements of one region's samples in one band. None depends on the order of the samples.

use crate::raster::{Raster, Stored, each_type};
use crate::regions::Labels;

/// Precision, in bits, of the fixed-point terms that are summed for a region's mean and variance.
/// The mean's terms (differences from the least sample) have this many bits, and the variance's
/// (differences from the mean) have half as many before they are squared.
const BITS: i32 = 62;

/// Distinct samples in rising order, each with its count.
pub(crate) type Histogram = Vec<(f64, u64)>;

/// The statistics of one region in one band. All are NaN if there are no samples.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Summary {
    pub mean: f64,
    pub deviation: f64,
    pub low: f64,
    pub high: f64,
    pub median: f64,
}

impl Summary {
    pub const EMPTY: Self = Self {
        mean: f64::NAN,
        deviation: f64::NAN,
        low: f64::NAN,
        high: f64::NAN,
        median: f64::NAN,
    };

    /// Returns the statistics of `samples`, which it reorders.
    fn of_samples<T: Stored>(samples: &mut [T]) -> Self {
        if samples.is_empty() {
            return Self::EMPTY;
        }
        let is_even = samples.len().is_multiple_of(2);
        let (lower, middle, _) = samples.select_nth_unstable_by(samples.len() / 2, order);
        let other_middle = lower
            .iter()
            .filter(|_| is_even)
            .max_by(|a, b| order(*a, *b))
            .unwrap_or(middle);
        let median = middle.to_f64().midpoint(other_middle.to_f64());
        Self::new(samples.iter().map(|sample| (sample.to_f64(), 1)), median)
    }

    /// Returns the statistics of a sorted histogram, in which a value may have several entries.
    pub fn of_histogram(histogram: &[(f64, u64)]) -> Self {
        let total: u64 = histogram.iter().map(|(_, count)| count).sum();
        let at_rank = |rank: u64| {
            let mut passed = 0;
            let holds_rank = |(_, count): &&(f64, u64)| {
                passed += count;
                passed > rank
            };
            histogram.iter().find(holds_rank).map(|&(sample, _)| sample)
        };
        match at_rank(total / 2).zip(at_rank(total.saturating_sub(1) / 2)) {
            Some((upper, lower)) => Self::new(histogram.iter().copied(), upper.midpoint(lower)),
            None => Self::EMPTY,
        }
    }

    /// Computes the mean, standard deviation and extremes from pairs of a value and its count. The
    /// sums are in fixed point, so they do not depend on the order.
    #[inline]
    fn new(samples: impl Iterator<Item = (f64, u64)> + Clone, median: f64) -> Self {
        let mut low = f64::INFINITY;
        let mut high = f64::NEG_INFINITY;
        let mut total = 0;
        for (sample, count) in samples.clone() {
            low = if sample < low { sample } else { low };
            high = if sample > high { sample } else { high };
            total += count;
        }
        // The values are halved first, since the difference of two samples may overflow.
        let (_, exponent) = libm::frexp(high / 2.0 - low / 2.0);
        let scale_to = |bits: i32| libm::scalbn(1.0, (bits - exponent).min(1000));
        let whole = |term: f64, count: u64| i128::from(term as i64) * i128::from(count);
        let scale = scale_to(BITS);
        let excess = |(sample, count): (f64, u64)| whole((sample / 2.0 - low / 2.0) * scale, count);
        let half_excess = samples.clone().map(excess).sum::<i128>() as f64 / total as f64 / scale;
        let mean = (low + half_excess + half_excess).clamp(low, high);
        let scale = scale_to(BITS / 2);
        let square = |(sample, count): (f64, u64)| {
            whole(((sample / 2.0 - mean / 2.0) * scale).powi(2), count)
        };
        let variance = samples.map(square).sum::<i128>() as f64 / total as f64;
        // Adding zero turns -0 into 0, so that it does not matter which of the two came first.
        Self {
            mean: mean + 0.0,
            deviation: 2.0 * (variance.sqrt() / scale),
            low: low + 0.0,
            high: high + 0.0,
            median: median + 0.0,
        }
    }
}

fn order<T: Stored>(a: &T, b: &T) -> std::cmp::Ordering {
    a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal)
}

/// A summary of a region's samples in one band, within one chunk of a large image: the final
/// statistics if the whole region is there, and otherwise a histogram to combine with other
/// chunks'.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum BandValues {
    /// The statistics of a region that is complete.
    Whole(Summary),
    /// The histogram of a region that has further pixels in other chunks.
    Part(Histogram),
}

/// Measures one `band` for each region, from label 1 on. `areas` holds their numbers of pixels in
/// `labels`. `is_part` gets an index into `areas`, and says whether that region continues in
/// another chunk.
pub(crate) fn of_band(
    image: &Raster,
    band: usize,
    labels: &Labels,
    areas: &[f64],
    is_part: impl Fn(usize) -> bool,
) -> Vec<BandValues> {
    if let (Some(values), true) = (
        image.samples::<u8>(),
        labels.count() * 256 <= image.pixels(),
    ) {
        let of_region = |(index, histogram): (usize, Histogram)| match is_part(index) {
            true => BandValues::Part(histogram),
            false => BandValues::Whole(Summary::of_histogram(&histogram)),
        };
        let histograms = count_bytes(values, image, band, labels);
        return histograms.into_iter().enumerate().map(of_region).collect();
    }
    each_type!(&*image.samples, values => {
        let (mut samples, spans) = by_region(values, image, band, labels, areas);
        let of_region = |(index, span)| match is_part(index) {
            true => BandValues::Part(histogram(&mut samples[span])),
            false => BandValues::Whole(Summary::of_samples(&mut samples[span])),
        };
        spans.into_iter().enumerate().map(of_region).collect()
    })
}

impl BandValues {
    pub fn summary(&self) -> Summary {
        match self {
            Self::Whole(summary) => *summary,
            Self::Part(entries) => {
                let mut sorted = entries.clone();
                sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
                Summary::of_histogram(&sorted)
            }
        }
    }
}

fn histogram<T: Stored>(samples: &mut [T]) -> Histogram {
    samples.sort_unstable_by(order);
    let equal = samples.chunk_by(|a, b| a == b);
    equal
        .map(|equal| (equal[0].to_f64(), equal.len() as u64))
        .collect()
}

/// Returns the histogram of an 8-bit band for each region, from label 1 on. Where regions are
/// large, counting is quicker than sorting.
fn count_bytes(values: &[u8], image: &Raster, band: usize, labels: &Labels) -> Vec<Histogram> {
    let mut counts = vec![[0u32; 256]; labels.count() + 1];
    for (pixel, &label) in values.chunks_exact(image.bands()).zip(labels.as_slice()) {
        counts[label as usize][usize::from(pixel[band])] += 1;
    }
    let is_measured = image.is_measured::<u8>();
    let histogram = |counts: &[u32; 256]| {
        let entries = (0..=u8::MAX).zip(counts);
        let found = entries.filter(|&(sample, &count)| count > 0 && is_measured(sample));
        Vec::from_iter(found.map(|(sample, &count)| (sample.into(), count.into())))
    };
    counts[1..].iter().map(histogram).collect()
}

/// Returns the samples of a band that have data, grouped by region, and the index range of each
/// region among them.
fn by_region<T: Stored>(
    values: &[T],
    image: &Raster,
    band: usize,
    labels: &Labels,
    areas: &[f64],
) -> (Vec<T>, Vec<std::ops::Range<usize>>) {
    let bands = image.bands();
    let is_measured = image.is_measured::<T>();
    let mut total = 0;
    let empty_span = |&area: &f64| {
        total += area as usize;
        total - area as usize..total - area as usize
    };
    let mut spans: Vec<_> = areas.iter().map(empty_span).collect();
    let mut samples = vec![T::zeroed(); total];
    for (y, row) in values.chunks_exact(labels.width() * bands).enumerate() {
        for (label, run) in labels.runs(y).filter(|(label, _)| *label != 0) {
            let mut end = spans[label - 1].end;
            for x in run {
                let sample = row[x * bands + band];
                samples[end] = sample;
                end += usize::from(is_measured(sample));
            }
            spans[label - 1].end = end;
        }
    }
    (samples, spans)
}
