//! Clusters points by plain or blurring mean shift.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::batch::climb_all;
use super::cells::cell_centre;
use super::climb::Climber;
use super::clusters::{Peak, merge_peaks};
use super::density::ClimbOptions;
use super::profile::{Flat, Profile};
use super::seeds;
use super::{Bandwidth, Clusters, Density, Lookup, Norm, Points};
use crate::error::{Result, ensure};
use crate::progress::Progress;

/// The quantile with which the bandwidth is estimated when none is given. It is scikit-learn's
/// default.
const QUANTILE: f64 = 0.3;
/// Largest number of times that a climb is moved off a saddle or a minimum. After that it is left
/// where it is. Set by hand.
const MAX_ESCAPES: usize = 20;
/// Factor that turns an estimated radius into the bandwidth of a profile that is not truncated,
/// which is its σ. It matches the truncated Gaussian, whose σ is half its radius.
const SIGMA_PER_RADIUS: f64 = 0.5;
/// Fraction of the points' total weight that must have gathered at their clusters' centres for
/// blurring mean shift to stop. A larger value blurs longer, and lets more clusters drift together.
/// It is a heuristic.
const COLLAPSED_FRACTION: f64 = 0.99;
/// Distance from its cluster's centre, in bandwidths, within which a point counts as having arrived
/// there in blurring mean shift. A larger value stops blurring sooner. It is a heuristic.
const COLLAPSED_DISTANCE: f64 = 0.01;
/// Width, in bandwidths, of the bins whose samples are merged in the approximate mode. A larger
/// value is faster and moves the modes more. It is a heuristic, whose accuracy `benches/points.py`
/// measures.
const SAMPLE_BIN: f64 = 0.25;
/// Width, in bandwidths, of the bins whose samples share one climb in the approximate mode. A
/// larger value is faster and gives coarser cluster borders. It is a heuristic, whose accuracy
/// `benches/points.py` measures.
const SEED_BIN: f64 = 0.5;

/// Mean shift clustering of weighted points. Set the options with the builder methods, and then
/// call [`fit`](Self::fit). The [module](super) has an example.
#[derive(Clone)]
pub struct MeanShift {
    method: ClimbOptions,
    bandwidth: Option<Bandwidth>,
    seeds: SeedChoice,
    is_approximate: bool,
    progress: Progress,
}

/// The points from which climbs start.
#[derive(Debug, Clone)]
enum SeedChoice {
    /// Every distinct sample is a seed.
    Samples,
    /// Each grid cell whose samples weigh at least `least_weight` has a seed.
    Grid { least_weight: f64 },
    /// The caller has given the seeds.
    Given(Points),
}

impl Default for MeanShift {
    fn default() -> Self {
        let method = ClimbOptions {
            profile: Arc::new(Flat),
            norm: Norm::default(),
            lookup: Lookup::default(),
            tolerance: 1e-3,
            max_steps: 300,
            accelerated: false,
        };
        Self {
            method,
            bandwidth: None,
            seeds: SeedChoice::Samples,
            is_approximate: false,
            progress: Progress::new(),
        }
    }
}

impl MeanShift {
    /// Creates the default method: the flat profile, an estimated bandwidth, and a climb from every
    /// sample.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the kernel profile, which weights samples by their distance. The default is [`Flat`].
    pub fn profile(mut self, profile: impl Profile + 'static) -> Self {
        self.method.profile = Arc::new(profile);
        self
    }

    /// Sets the bandwidth. The default is [`Bandwidth::estimate`] at the quantile 0.3, halved for a
    /// profile that is not truncated.
    pub fn bandwidth(mut self, bandwidth: Bandwidth) -> Self {
        self.bandwidth = Some(bandwidth);
        self
    }

    /// Sets the norm in which distances are measured. The default is [`Norm::L2`]. For a
    /// Mahalanobis distance, see [`Bandwidth::covariance`].
    pub fn norm(mut self, norm: Norm) -> Self {
        self.method.norm = norm;
        self
    }

    /// Sets how the samples near a point are found. This affects only speed and rounding.
    pub fn lookup(mut self, lookup: Lookup) -> Self {
        self.method.lookup = lookup;
        self
    }

    /// Sets the step length, in bandwidths, under which a climb has converged. The default is
    /// 0.001.
    ///
    /// # Errors
    ///
    /// If `bandwidths` is negative or not finite.
    pub fn tolerance(mut self, bandwidths: f64) -> Result<Self> {
        ensure!(
            bandwidths >= 0.0 && bandwidths.is_finite(),
            InvalidOption,
            "tolerance must be 0 or more bandwidths, not {bandwidths}"
        );
        self.method.tolerance = bandwidths;
        Ok(self)
    }

    /// Sets the number of steps after which a climb stops even if it has not converged. The default
    /// is 300.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.method.max_steps = steps;
        self
    }

    /// Sets whether each step first tries Newton's method, and keeps the result if it raises the
    /// density as much as an ordinary mean shift step is sure to. That saves most evaluations of
    /// the density with a smooth kernel, and changes nothing with a flat one or in [`Norm::L1`]. It
    /// is off by default.
    pub fn accelerated(mut self, accelerated: bool) -> Self {
        self.method.accelerated = accelerated;
        self
    }

    /// Starts climbs only from the centres of grid cells, one bandwidth wide, whose samples weigh
    /// at least `least_weight` together.
    ///
    /// In more than four dimensions a cell has room for several clusters. Some of its samples then
    /// climb instead, no two of them within a bandwidth of each other.
    pub fn grid_seeds(mut self, least_weight: f64) -> Self {
        self.seeds = SeedChoice::Grid { least_weight };
        self
    }

    /// Sets whether exact modes are traded for speed. The samples in each grid cell a quarter of a
    /// bandwidth wide are merged into one. Unless seeds are given, the samples in each cell twice
    /// as wide also share one climb.
    ///
    /// Time then grows linearly with the number of samples. In many dimensions few samples share a
    /// cell, and little is gained.
    pub fn approximate(mut self, is_approximate: bool) -> Self {
        self.is_approximate = is_approximate;
        self
    }

    /// Starts climbs only from `seeds`, rather than from every sample.
    pub fn seeds(mut self, seeds: Points) -> Self {
        self.seeds = SeedChoice::Given(seeds);
        self
    }

    /// Sets a handle through which another thread can watch or cancel the clustering.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Returns the density of `samples` under this profile, bandwidth and norm.
    ///
    /// # Errors
    ///
    /// If the bandwidth and the samples differ in their number of axes, the samples lie so far out
    /// that distances could overflow, or the profile's reach is not positive.
    pub fn density(&self, samples: &Points) -> Result<Density> {
        let (density, _) = self.prepare(samples)?;
        Ok(density)
    }

    /// Clusters `samples`, in the caller's rayon pool.
    ///
    /// It climbs from each seed, and moves on from any saddle or minimum. As in scikit-learn, an
    /// end within one bandwidth of another end with more kernel weight is merged into that one.
    ///
    /// # Errors
    ///
    /// If [`density`](Self::density) fails, the seeds and the samples differ in their dimensions,
    /// no seed has a sample in reach, or the call is cancelled.
    pub fn fit(&self, samples: &Points) -> Result<Clusters> {
        let (density, merged_index) = self.prepare(samples)?;
        let dimensions = samples.dimensions();
        let (seeds, seed_of) = self.seeds_for(&density)?;
        let climbers = climb_all(&density, seeds.chunks_exact(dimensions), &self.progress)?;
        let most_steps = climbers.iter().map(Climber::steps).max().unwrap_or(0);

        let mut peaks = Vec::new();
        let mut peak_of = Vec::new();
        for climber in climbers {
            if climber.is_lost() {
                peak_of.push(None);
            } else {
                peak_of.push(Some(peaks.len()));
                peaks.push(climber.into_peak());
            }
        }
        ensure!(
            !peaks.is_empty(),
            InvalidInput,
            "no seed has a sample in reach; use other seeds or a larger bandwidth"
        );
        let mut regroup = |peaks: &[Peak]| {
            let (leaders, leader_of) = merge_peaks(peaks, dimensions, self.method.norm)?;
            for peak in peak_of.iter_mut().flatten() {
                *peak = leader_of[*peak];
            }
            Ok(leaders)
        };
        peaks = regroup(&peaks)?;
        if most_steps > 0 {
            self.leave_saddles(&density, &mut peaks)?;
        }
        peaks
            .par_iter_mut()
            .for_each(|peak| peak.height = density.sums_at(&peak.position, false).density);
        peaks = regroup(&peaks)?;
        let reached = |sample: usize| peak_of[*seed_of.get(sample)?];
        Clusters::new(&density, peaks, reached, &merged_index, most_steps)
    }

    /// Climbs the density of `samples` from each of `starts`, and returns where the climbs end. A
    /// start with no sample in reach stays where it is. In the approximate mode, starts in one grid
    /// cell share a climb.
    ///
    /// # Errors
    ///
    /// If [`density`](Self::density) fails, the starts and the samples differ in their dimensions,
    /// or the call is cancelled.
    pub fn ends(&self, samples: &Points, starts: &Points) -> Result<Points> {
        let (density, _) = self.prepare(samples)?;
        let units = starts.moved_to(in_units(&density, starts)?);
        let (distinct, merged_index) = if self.is_approximate {
            units.binned(SEED_BIN)
        } else {
            units.distinct()
        };
        // Start at each cell's centre rather than its mean, so that no end depends on other starts.
        let seeds = match self.is_approximate {
            true => distinct.moved_to(cell_centre(distinct.coordinates(), SEED_BIN)),
            false => distinct,
        };
        let climbers = climb_all(&density, seeds.iter(), &self.progress)?;
        let end = |climber: Climber| {
            (!climber.is_lost()).then(|| density.bandwidth.to_data(&climber.into_peak().position))
        };
        let ends: Vec<_> = climbers.into_iter().map(end).collect();
        let of_start = starts
            .iter()
            .zip(merged_index)
            .flat_map(|(start, climb)| ends[climb].as_deref().unwrap_or(start));
        Ok(starts.moved_to(of_start.copied().collect()))
    }

    /// Clusters `samples` by blurring mean shift, in which all samples move at each step and the
    /// density moves with them.
    ///
    /// Each cluster shrinks to a point within a few steps, and later those points drift together.
    /// This method stops between the two phases. The seeds, the tolerance and acceleration play no
    /// part.
    ///
    /// # Errors
    ///
    /// If [`density`](Self::density) fails, or the call is cancelled.
    pub fn blur(&self, samples: &Points) -> Result<Clusters> {
        let (original, merged_index) = self.prepare(samples)?;
        let mut points = original.samples().clone();
        let mut steps = 0;
        loop {
            let moved = self.blur_once(&points, &original.bandwidth)?;
            steps = self.method.max_steps.min(steps + 1);
            let (leaders, leader_of) = merge_peaks(&moved, points.dimensions(), self.method.norm)?;
            let has_collapsed = |&index: &usize| {
                let centre = &leaders[leader_of[index]].position;
                Norm::L2.r(&moved[index].position, centre).sqrt() <= COLLAPSED_DISTANCE
            };
            let weights = points.weights();
            let collapsed = (0..moved.len()).filter(has_collapsed);
            let collapsed_weight: f64 = collapsed.map(|index| weights[index]).sum();
            let total_weight: f64 = weights.iter().sum();
            if collapsed_weight >= COLLAPSED_FRACTION * total_weight
                || steps == self.method.max_steps
            {
                let reached = |sample: usize| Some(leader_of[sample]);
                return Clusters::new(&original, leaders, reached, &merged_index, steps);
            }
            points = points.moved_to(moved.into_iter().flat_map(|peak| peak.position).collect());
        }
    }

    /// Moves each of `points` by one step on the density of those same points. The points and the
    /// results are in bandwidths.
    fn blur_once(&self, points: &Points, bandwidth: &Bandwidth) -> Result<Vec<Peak>> {
        let one_step = ClimbOptions {
            max_steps: 1,
            accelerated: false,
            ..self.method.clone()
        };
        let (distinct, _) = points.distinct();
        let density = Density::new(distinct, one_step, bandwidth.clone())?;
        let climbers = climb_all(&density, points.iter(), &self.progress)?;
        let mut moved: Vec<Peak> = climbers.into_iter().map(Climber::into_peak).collect();
        // With no steps allowed, the pass only gives each point its height.
        if self.method.max_steps == 0 {
            for (peak, start) in moved.iter_mut().zip(points.iter()) {
                peak.position = start.to_vec();
            }
        }
        Ok(moved)
    }

    /// Builds the density of `samples`, in which equal or binned samples are merged. Also returns,
    /// for each of `samples`, the index of its merged sample in the density.
    fn prepare(&self, samples: &Points) -> Result<(Density, Vec<usize>)> {
        let bandwidth = match &self.bandwidth {
            Some(bandwidth) => bandwidth.clone(),
            None => self.estimated_bandwidth(samples)?,
        };
        let to_units = |points: &Points| {
            let units = bandwidth.to_units(points.dimensions(), points.coordinates());
            units.map(|units| points.moved_to(units))
        };
        let (units, merged_index) = if self.is_approximate {
            to_units(samples)?.binned(SAMPLE_BIN)
        } else {
            let (distinct, merged_index) = samples.distinct();
            (to_units(&distinct)?, merged_index)
        };
        let density = Density::new(units, self.method.clone(), bandwidth)?;
        Ok((density, merged_index))
    }

    /// Returns the bandwidth that is used for `samples` when none was set.
    fn estimated_bandwidth(&self, samples: &Points) -> Result<Bandwidth> {
        let radius = Bandwidth::estimate(samples, QUANTILE)?;
        if self.method.profile.reach().is_finite() {
            Bandwidth::uniform(radius)
        } else {
            Bandwidth::uniform(SIGMA_PER_RADIUS * radius)
        }
    }

    /// Returns the seeds' coordinates in bandwidths, and the index of the seed that stands for each
    /// of the density's samples. The second list is empty for grid seeds and given seeds.
    fn seeds_for(&self, density: &Density) -> Result<(Vec<f64>, Vec<usize>)> {
        let samples = density.samples();
        Ok(match &self.seeds {
            SeedChoice::Samples if self.is_approximate => {
                let (bins, merged_index) = samples.binned(SEED_BIN);
                (bins.coordinates().to_vec(), merged_index)
            }
            SeedChoice::Samples => (
                samples.coordinates().to_vec(),
                (0..samples.count()).collect(),
            ),
            SeedChoice::Given(seeds) => (in_units(density, seeds)?, Vec::new()),
            SeedChoice::Grid { least_weight } => {
                let reach = self.method.profile.reach();
                let seeds = seeds::on_grid(samples, *least_weight, self.method.norm, reach);
                (seeds, Vec::new())
            }
        })
    }

    /// Moves each of `peaks` that is a saddle or a minimum a little uphill, and lets it climb
    /// again.
    fn leave_saddles(&self, density: &Density, peaks: &mut [Peak]) -> Result<()> {
        let mut unchecked: Vec<usize> = (0..peaks.len()).collect();
        for _ in 0..MAX_ESCAPES {
            let escapes: Vec<_> = unchecked
                .par_iter()
                .filter_map(|&peak| Some((peak, density.escape(&peaks[peak].position)?)))
                .collect();
            if escapes.is_empty() {
                break;
            }
            let starts = escapes.iter().map(|(_, start)| start.as_slice());
            let climbers = climb_all(density, starts, &self.progress)?;
            unchecked.clear();
            for (&(peak, _), climber) in escapes.iter().zip(climbers) {
                if climber.has_converged() {
                    unchecked.push(peak);
                }
                peaks[peak] = climber.into_peak();
            }
        }
        Ok(())
    }
}

/// Returns the coordinates of `starts` in the bandwidths of `density`, after checking their
/// dimensions.
fn in_units(density: &Density, starts: &Points) -> Result<Vec<f64>> {
    starts.check_like(density.samples(), ["seeds", "samples"])?;
    let dimensions = starts.dimensions();
    density.bandwidth.to_units(dimensions, starts.coordinates())
}

impl fmt::Debug for MeanShift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MeanShift")
            .field("bandwidth", &self.bandwidth)
            .field("seeds", &self.seeds)
            .finish_non_exhaustive()
    }
}
