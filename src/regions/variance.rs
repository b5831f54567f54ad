//! Merging by colour: the cheapest join is the one that adds the least variance (Ward's rule).

use rayon::prelude::*;

use super::Labels;
use super::agglomerate::Costs;
use crate::filter::ModeField;
use crate::simd;

/// The cost of joining a region that is mostly wild values, such as an undeclared fill. It joins
/// last.
pub(super) const WILD_COST: f32 = f32::MAX;
/// Rows of about this many values are converted at a time, in parallel. They are added up in order,
/// so threads change nothing.
const VALUES_PER_BATCH: usize = 1 << 20;
/// Keeps every other cost below [`WILD_COST`].
const MOST_RANGES: f64 = 1e12;

pub(super) struct Variance {
    /// For each label, its number of tame pixels and then their sum in each channel, in ranges.
    sums: Vec<f64>,
    stride: usize,
}

/// The runs of one label in a row.
#[derive(Default)]
struct Runs {
    /// Each one's label and length.
    labels: Vec<(usize, usize)>,
    /// Laid out as in [`Variance`].
    sums: Vec<f64>,
}

impl Variance {
    pub fn new(modes: &ModeField, labels: &Labels) -> Self {
        let width = labels.width();
        let limits = modes.tame_limits();
        let stride = 1 + limits.len();
        let mut areas = vec![0; labels.count() + 1];
        let mut sums = vec![0.0; areas.len() * stride];
        let rows = VALUES_PER_BATCH.div_ceil(width * stride);
        for top in (0..labels.height()).step_by(rows) {
            let batch = (top..labels.height().min(top + rows)).into_par_iter();
            let of_row = |planes: &mut Vec<f64>, y| Runs::of_row(modes, labels, &limits, y, planes);
            let batch: Vec<Runs> = batch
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
        for (sums, area) in sums.chunks_exact_mut(stride).zip(areas) {
            if 2.0 * sums[0] < area as f64 {
                sums.fill(0.0);
            }
        }
        Self { sums, stride }
    }
}

impl Runs {
    /// `planes` is room for the row's colours.
    fn of_row(
        modes: &ModeField,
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
                modes.colors().read(0, y, planes);
                for (plane, &[low, high]) in planes.chunks_exact(width).zip(limits) {
                    for (is_tame, &value) in is_tame.iter_mut().zip(plane) {
                        *is_tame &= (low <= value) & (value <= high);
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
            for (channel, plane) in planes.chunks_exact(width).enumerate() {
                let values = plane[run.clone()].iter().zip(is_tame);
                let sum: f64 = values
                    .map(|(&value, &is_tame)| if is_tame { value } else { 0.0 })
                    .sum();
                let most = MOST_RANGES * area;
                runs.sums
                    .push((sum / modes.settings().range_of(channel)).clamp(-most, most));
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
