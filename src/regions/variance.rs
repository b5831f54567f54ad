//! Merging by colour: the cheapest join is the one that adds the least variance (Ward's rule).

use rayon::prelude::*;

use super::Labels;
use super::agglomerate::Costs;
use crate::filter::ModeField;
use crate::options::Settings;
use crate::raster::{Colors, round};
use crate::simd;

/// Cost of joining a region that consists mostly of outliers, such as an undeclared fill value. It
/// makes that region join last.
pub(super) const WILD_COST: f32 = f32::MAX;
/// Approximate number of values that are converted at a time, in parallel.
const VALUES_PER_BATCH: usize = 1 << 20;
/// Limit on the magnitude of a colour, in multiples of the filter's range. It keeps the cost of
/// every ordinary join below [`WILD_COST`], that of joining a region of outliers.
const MOST_RANGES: f64 = 1e12;
/// Number of steps per range (the filter's radius in colour) to which colours are rounded. Their
/// sums are then exact, and so do not depend on how the image was cut into chunks.
const STEPS_PER_RANGE: f64 = 1024.0;

/// The areas and colour sums of regions, from which Ward's cost of a join follows.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Variance {
    /// Number of pixels of each label, outliers included.
    areas: Vec<usize>,
    /// Each label's number of pixels that are not outliers, followed by their sum in each channel,
    /// in multiples of the filter's range.
    sums: Vec<f64>,
    /// Number of entries in `sums` for each label: one pixel count, and one sum for each channel.
    stride: usize,
}

/// The colour sums of each run of equal labels in one row.
#[derive(Default)]
struct RunSums {
    /// The label and the length of each run.
    labels: Vec<(usize, usize)>,
    /// Each run's number of pixels that are not outliers, followed by their sum in each channel, in
    /// multiples of the filter's range.
    sums: Vec<f64>,
}

impl Variance {
    pub(super) fn new(modes: &ModeField, labels: &Labels) -> Self {
        Self::of_part(
            modes.colors(),
            modes.settings(),
            &modes.tame_limits(),
            labels,
        )
        .finished()
    }

    /// Sums the regions of one chunk of an image. A pixel beyond the `limits` of any channel is an
    /// outlier.
    pub fn of_part(
        colors: &Colors,
        settings: &Settings,
        limits: &[[f64; 2]],
        labels: &Labels,
    ) -> Self {
        let width = labels.width();
        let stride = 1 + limits.len();
        let mut areas = vec![0; labels.count() + 1];
        let mut sums = vec![0.0; areas.len() * stride];
        let rows = VALUES_PER_BATCH.div_ceil(width * stride);
        for top in (0..labels.height()).step_by(rows) {
            let batch = (top..labels.height().min(top + rows)).into_par_iter();
            let of_row = |planes: &mut Vec<f64>, y| {
                RunSums::of_row(colors, settings, labels, limits, y, planes)
            };
            let batch: Vec<RunSums> = batch
                .map_init(|| vec![0.0; width * limits.len()], of_row)
                .collect();
            for runs in batch {
                for (&(label, length), run) in
                    runs.labels.iter().zip(runs.sums.chunks_exact(stride))
                {
                    areas[label] += length;
                    for (sum, value) in sums[label * stride..].iter_mut().zip(run) {
                        *sum += value;
                    }
                }
            }
        }
        Self {
            areas,
            sums,
            stride,
        }
    }

    /// Combines the sums of chunks into those of `count` regions. Each chunk comes with a table
    /// from its labels, 0 included, to the whole image's. Returns `None` if there are no chunks, or
    /// if they differ in their channels.
    pub fn of_parts<'a>(
        count: usize,
        parts: impl Iterator<Item = (&'a Self, &'a [u32])> + Clone,
    ) -> Option<Self> {
        let stride = parts.clone().next()?.0.stride;
        let mut areas = vec![0; count + 1];
        let mut sums = vec![0.0; areas.len() * stride];
        for (part, labels) in parts {
            if part.stride != stride {
                return None;
            }
            for ((&label, area), values) in labels
                .iter()
                .zip(&part.areas)
                .zip(part.sums.chunks_exact(stride))
            {
                areas[label as usize] += area;
                for (sum, value) in sums[label as usize * stride..].iter_mut().zip(values) {
                    *sum += value;
                }
            }
        }
        Some(
            Self {
                areas,
                sums,
                stride,
            }
            .finished(),
        )
    }

    /// Clears the colour sums of regions whose pixels are mostly outliers. Joining such a region
    /// then costs [`WILD_COST`], the maximum, so it joins last.
    fn finished(mut self) -> Self {
        for (sums, &area) in self.sums.chunks_exact_mut(self.stride).zip(&self.areas) {
            if 2.0 * sums[0] < area as f64 {
                sums.fill(0.0);
            }
        }
        self
    }
}

impl RunSums {
    /// Sums the runs of row `y`. `planes` is scratch space for the row's colours.
    fn of_row(
        colors: &Colors,
        settings: &Settings,
        labels: &Labels,
        limits: &[[f64; 2]],
        y: usize,
        planes: &mut [f64],
    ) -> Self {
        let width = labels.width();
        let mut is_tame = vec![true; width];
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                colors.read(0, y, planes);
                for (channel, plane) in planes.chunks_exact_mut(width).enumerate() {
                    let [low, high] = limits[channel];
                    let range = settings.range_of(channel);
                    for (is_tame, value) in is_tame.iter_mut().zip(plane) {
                        *is_tame &= (low <= *value) & (*value <= high);
                        let ranges = (*value / range).clamp(-MOST_RANGES, MOST_RANGES);
                        *value = round(ranges * STEPS_PER_RANGE) / STEPS_PER_RANGE;
                    }
                }
            },
        );
        let mut runs = Self::default();
        for (label, run) in labels.runs(y).filter(|(label, _)| *label != 0) {
            let is_tame = &is_tame[run.clone()];
            let area = is_tame.iter().filter(|&&is_tame| is_tame).count() as f64;
            runs.labels.push((label, run.len()));
            runs.sums.push(area);
            for plane in planes.chunks_exact(width) {
                let values = plane[run.clone()].iter().zip(is_tame);
                let sum: f64 = values
                    .map(|(&value, &is_tame)| if is_tame { value } else { 0.0 })
                    .sum();
                runs.sums.push(sum);
            }
        }
        runs
    }
}

impl Costs for Variance {
    #[inline]
    fn cost(&mut self, regions: [u32; 2], _: usize) -> f32 {
        let [a, b] =
            regions.map(|region| &self.sums[region as usize * self.stride..][..self.stride]);
        let [area_a, area_b] = [a[0], b[0]];
        if area_a == 0.0 || area_b == 0.0 {
            return WILD_COST;
        }
        let pairs = a[1..].iter().zip(&b[1..]);
        let squares: f64 = pairs
            .map(|(of_a, of_b)| (of_a * area_b - of_b * area_a).powi(2))
            .sum();
        (squares / (area_a * area_b * (area_a + area_b))) as f32
    }

    fn join_regions(&mut self, into: u32, from: u32, _: usize) {
        for slot in 0..self.stride {
            self.sums[into as usize * self.stride + slot] +=
                self.sums[from as usize * self.stride + slot];
        }
    }
}
