//! Merging by colour: the cheapest join is the one that adds the least variance (Ward's rule).

use rayon::prelude::*;

use super::Labels;
use super::agglomerate::Costs;
use crate::filter::Modes;
use crate::simd;

pub(super) struct Variance {
    /// For each label, its area and then the sum of each channel, in ranges.
    sums: Vec<f64>,
    stride: usize,
}

impl Variance {
    pub fn new(modes: &Modes, labels: &Labels) -> Self {
        /// Rows converted at a time, in parallel. They are added up in order, so threads change nothing.
        const PIXELS_PER_BATCH: usize = 1 << 20;
        /// Keeps every cost within `f32`.
        const MOST_RANGES: f64 = 1e12;
        let (colors, width) = (&modes.colors, labels.width());
        let stride = 1 + colors.channels();
        let runs_of = |values: &mut Vec<f64>, y: usize| {
            simd::widened(
                simd::level(),
                #[inline(always)]
                || colors.read(y * width, values),
            );
            let mut runs = Vec::new();
            for (label, run) in labels.runs(y).filter(|run| run.0 != 0) {
                runs.extend([label as f64, run.len() as f64]);
                for (channel, plane) in values.chunks_exact(width).enumerate() {
                    let (mean, range) = (
                        plane[run.clone()].iter().sum::<f64>() / run.len() as f64,
                        modes.settings.range_of(channel),
                    );
                    runs.push((mean / range).clamp(-MOST_RANGES, MOST_RANGES) * run.len() as f64);
                }
            }
            runs
        };
        let (mut sums, rows) =
            (vec![0.0; (labels.count() + 1) * stride], PIXELS_PER_BATCH.div_ceil(width * stride));
        for top in (0..labels.height()).step_by(rows) {
            let batch = (top..labels.height().min(top + rows)).into_par_iter();
            for row in batch.map_init(|| vec![0.0; width * colors.channels()], runs_of).collect::<Vec<_>>() {
                for run in row.chunks_exact(1 + stride) {
                    sums[run[0] as usize * stride..]
                        .iter_mut()
                        .zip(&run[1..])
                        .for_each(|(sum, value)| *sum += value);
                }
            }
        }
        Self { sums, stride }
    }
}

impl Costs for Variance {
    #[inline]
    fn cost(&mut self, regions: [u32; 2], _: usize) -> f32 {
        let [a, b] = regions.map(|region| &self.sums[region as usize * self.stride..][..self.stride]);
        let squares: f64 =
            a[1..].iter().zip(&b[1..]).map(|(of_a, of_b)| (of_a * b[0] - of_b * a[0]).powi(2)).sum();
        (squares / (a[0] * b[0] * (a[0] + b[0]))) as f32
    }

    fn join_regions(&mut self, into: u32, from: u32, _: usize) {
        for slot in 0..self.stride {
            self.sums[into as usize * self.stride + slot] += self.sums[from as usize * self.stride + slot];
        }
    }
}
