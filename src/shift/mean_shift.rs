//! Clustering, plain and blurring.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::climb::Climber;
use super::clusters::{Peak, gather};
use super::density::Method;
use super::profile::{Flat, Profile};
use super::seeds;
use super::waves::{cell, climb_all};
use super::{Bandwidth, Clusters, Density, Lookup, Norm, Points};
use crate::error::{Result, ensure};
use crate::progress::Progress;

/// The quantile of the bandwidth estimate when none is given, as in scikit-learn.
const QUANTILE: f64 = 0.3;
/// A climb that stalls this many times on one shoulder is left there.
const MOST_ESCAPES: usize = 20;
/// An untruncated profile's bandwidth is its σ, which is this share of a truncated one's radius.
const SIGMA_PER_RADIUS: f64 = 0.5;
/// Blurring ends once this share of the weight has collapsed.
const COLLAPSED_SHARE: f64 = 0.99;
/// A point has collapsed when it is within this many bandwidths of its cluster's centre.
const COLLAPSED_DISTANCE: f64 = 0.01;
/// In the approximate mode: the side of the bins that stand for the samples, and of those that
/// climb, in bandwidths.
const SAMPLE_BIN: f64 = 0.25;
const SEED_BIN: f64 = 0.5;

/// The options of mean shift on points, and the calls that use them. The [module](super) has an
/// example.
#[derive(Clone)]
pub struct MeanShift {
    method: Method,
    bandwidth: Option<Bandwidth>,
    seeds: Seeds,
    is_approximate: bool,
    progress: Progress,
}

#[derive(Debug, Clone)]
enum Seeds {
    Samples,
    Grid { least_weight: f64 },
    Given(Points),
}

impl Default for MeanShift {
    fn default() -> Self {
        let method = Method {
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
            seeds: Seeds::Samples,
            is_approximate: false,
            progress: Progress::new(),
        }
    }
}

impl MeanShift {
    /// The flat profile, an estimated bandwidth, and a climb from every sample.
    pub fn new() -> Self {
        Self::default()
    }

    /// The profile.
    pub fn profile(mut self, profile: impl Profile + 'static) -> Self {
        self.method.profile = Arc::new(profile);
        self
    }

    /// The bandwidth. By default it is [`Bandwidth::estimate`] at 0.3, halved for an untruncated
    /// profile.
    pub fn bandwidth(self, bandwidth: Bandwidth) -> Self {
        Self {
            bandwidth: Some(bandwidth),
            ..self
        }
    }

    /// The norm in the bound. For a Mahalanobis distance, see [`Bandwidth::covariance`].
    pub fn norm(mut self, norm: Norm) -> Self {
        self.method.norm = norm;
        self
    }

    /// How samples in reach are found.
    pub fn lookup(mut self, lookup: Lookup) -> Self {
        self.method.lookup = lookup;
        self
    }

    /// A climb stops after a step shorter than this many bandwidths; 0.001 by default.
    ///
    /// # Errors
    ///
    /// If it is negative or not finite.
    pub fn tolerance(mut self, bandwidths: f64) -> Result<Self> {
        ensure!(
            bandwidths >= 0.0 && bandwidths.is_finite(),
            InvalidOption,
            "tolerance must be 0 or more bandwidths, not {bandwidths}"
        );
        self.method.tolerance = bandwidths;
        Ok(self)
    }

    /// A climb stops after this many steps; 300 by default.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.method.max_steps = steps;
        self
    }

    /// Tries Newton's step first, and keeps it if it gains what the bound guarantees for the plain
    /// one. That saves most passes on a smooth profile, and changes nothing on a flat one or in
    /// [`Norm::L1`].
    pub fn accelerated(mut self, accelerated: bool) -> Self {
        self.method.accelerated = accelerated;
        self
    }

    /// Climbs only from the centres of the cells, one bandwidth wide, that hold at least
    /// `least_weight`. In more than four dimensions a cell has room for several clusters, so some
    /// of its samples climb instead, no two within a bandwidth.
    pub fn grid_seeds(self, least_weight: f64) -> Self {
        Self {
            seeds: Seeds::Grid { least_weight },
            ..self
        }
    }

    /// Trades exact modes for speed: the samples in each cell a quarter of a bandwidth wide count
    /// as one, and unless seeds are given, those in each cell twice as wide share one climb. Time
    /// then grows linearly with the samples. In many dimensions few share a cell, and little is
    /// gained.
    pub fn approximate(self, is_approximate: bool) -> Self {
        Self {
            is_approximate,
            ..self
        }
    }

    /// Climbs only from `seeds`.
    pub fn seeds(self, seeds: Points) -> Self {
        Self {
            seeds: Seeds::Given(seeds),
            ..self
        }
    }

    /// A handle through which another thread can watch or cancel the call.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// The density of `samples`.
    ///
    /// # Errors
    ///
    /// If the bandwidth's axes are not the samples', the samples lie so far out that distances
    /// could overflow, or the profile's reach is not positive.
    pub fn density(&self, samples: &Points) -> Result<Density> {
        let (density, _) = self.prepare(samples)?;
        Ok(density)
    }

    /// Climbs from the seeds, moves off saddles and minima, and makes one mode of all that end
    /// within a bandwidth of one with more weight in reach, as scikit-learn does. It runs in the
    /// caller's rayon pool.
    ///
    /// # Errors
    ///
    /// As [`density`](Self::density), and if the seeds' dimensions are not the samples', no seed
    /// has a sample in reach, or the call is cancelled.
    pub fn fit(&self, samples: &Points) -> Result<Clusters> {
        let (density, became) = self.prepare(samples)?;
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
            let (leaders, leader_of) = gather(peaks, dimensions, self.method.norm)?;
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
            .for_each(|peak| peak.height = density.moments_at(&peak.position, false).density);
        peaks = regroup(&peaks)?;
        let own_label = |sample: usize| peak_of[*seed_of.get(sample)?];
        Clusters::new(&density, peaks, own_label, &became, most_steps)
    }

    /// Where a climb on the density of `samples` ends, from each of `starts`. One with no sample in
    /// reach stays where it is. In the approximate mode, starts in one cell share a climb.
    ///
    /// # Errors
    ///
    /// As [`density`](Self::density), and if the starts' dimensions are not the samples', or the
    /// call is cancelled.
    pub fn ends(&self, samples: &Points, starts: &Points) -> Result<Points> {
        let (density, _) = self.prepare(samples)?;
        let units = starts.moved_to(in_units(&density, starts)?);
        let (distinct, became) = if self.is_approximate {
            units.binned(SEED_BIN)
        } else {
            units.distinct()
        };
        // A cell's own centre, so that no end depends on the other starts.
        let centres: Option<Vec<f64>> = self.is_approximate.then(|| {
            let indices = cell(distinct.coordinates(), SEED_BIN).map(f64::from_bits);
            indices.map(|index| index * SEED_BIN).collect()
        });
        let starts_of_climbs = centres.as_deref().unwrap_or(distinct.coordinates());
        let climbers = climb_all(
            &density,
            starts_of_climbs.chunks_exact(starts.dimensions()),
            &self.progress,
        )?;
        let end = |climber: Climber| {
            (!climber.is_lost()).then(|| density.bandwidth().to_own(&climber.into_peak().position))
        };
        let ends: Vec<_> = climbers.into_iter().map(end).collect();
        let of_start = starts
            .iter()
            .zip(became)
            .flat_map(|(start, climb)| ends[climb].as_deref().unwrap_or(start));
        Ok(starts.moved_to(of_start.copied().collect()))
    }

    /// Blurring mean shift: at each step all the samples move, and the density moves with them.
    ///
    /// Each cluster shrinks to a point within a few steps, and then the points drift together. This
    /// stops in between. The seeds, the tolerance and acceleration play no part.
    ///
    /// # Errors
    ///
    /// As [`density`](Self::density), and if the call is cancelled.
    pub fn blur(&self, samples: &Points) -> Result<Clusters> {
        let (original, became) = self.prepare(samples)?;
        let mut points = original.samples().clone();
        let mut steps = 0;
        loop {
            let moved = self.blur_once(&points, original.bandwidth())?;
            steps = self.method.max_steps.min(steps + 1);
            let (leaders, leader_of) = gather(&moved, points.dimensions(), self.method.norm)?;
            let has_collapsed = |&index: &usize| {
                let centre = &leaders[leader_of[index]].position;
                Norm::L2.r(&moved[index].position, centre).sqrt() <= COLLAPSED_DISTANCE
            };
            let weights = points.weights();
            let collapsed = (0..moved.len()).filter(has_collapsed);
            let collapsed_weight: f64 = collapsed.map(|index| weights[index]).sum();
            let total_weight: f64 = weights.iter().sum();
            if collapsed_weight >= COLLAPSED_SHARE * total_weight || steps == self.method.max_steps
            {
                let own_label = |sample: usize| Some(leader_of[sample]);
                return Clusters::new(&original, leaders, own_label, &became, steps);
            }
            points = points.moved_to(moved.into_iter().flat_map(|peak| peak.position).collect());
        }
    }

    /// Where one step on their own density takes each of `points`, which are in bandwidths.
    fn blur_once(&self, points: &Points, bandwidth: &Bandwidth) -> Result<Vec<Peak>> {
        let one_step = Method {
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

    /// The density, and which of its distinct samples each of `samples` became.
    fn prepare(&self, samples: &Points) -> Result<(Density, Vec<usize>)> {
        let bandwidth = match &self.bandwidth {
            Some(bandwidth) => bandwidth.clone(),
            None => self.estimated_bandwidth(samples)?,
        };
        let to_units = |points: &Points| {
            let units = bandwidth.to_units(points.dimensions(), points.coordinates());
            units.map(|units| points.moved_to(units))
        };
        let (units, became) = if self.is_approximate {
            to_units(samples)?.binned(SAMPLE_BIN)
        } else {
            let (distinct, became) = samples.distinct();
            (to_units(&distinct)?, became)
        };
        let density = Density::new(units, self.method.clone(), bandwidth)?;
        Ok((density, became))
    }

    fn estimated_bandwidth(&self, samples: &Points) -> Result<Bandwidth> {
        let radius = Bandwidth::estimate(samples, QUANTILE)?;
        if self.method.profile.reach().is_finite() {
            Bandwidth::uniform(radius)
        } else {
            Bandwidth::uniform(SIGMA_PER_RADIUS * radius)
        }
    }

    /// The starts in bandwidths, and the start of each of the density's samples if they have any.
    fn seeds_for(&self, density: &Density) -> Result<(Vec<f64>, Vec<usize>)> {
        let samples = density.samples();
        Ok(match &self.seeds {
            Seeds::Samples if self.is_approximate => {
                let (bins, became) = samples.binned(SEED_BIN);
                (bins.coordinates().to_vec(), became)
            }
            Seeds::Samples => (
                samples.coordinates().to_vec(),
                (0..samples.count()).collect(),
            ),
            Seeds::Given(seeds) => (in_units(density, seeds)?, Vec::new()),
            Seeds::Grid { least_weight } => {
                let reach = self.method.profile.reach();
                (
                    seeds::on_grid(samples, *least_weight, self.method.norm, reach),
                    Vec::new(),
                )
            }
        })
    }

    /// Nudges each peak that is no maximum uphill, and lets it climb again.
    fn leave_saddles(&self, density: &Density, peaks: &mut [Peak]) -> Result<()> {
        let mut doubtful: Vec<usize> = (0..peaks.len()).collect();
        for _ in 0..MOST_ESCAPES {
            let escapes: Vec<_> = doubtful
                .par_iter()
                .filter_map(|&peak| Some((peak, density.escape(&peaks[peak].position)?)))
                .collect();
            if escapes.is_empty() {
                break;
            }
            let starts = escapes.iter().map(|(_, start)| start.as_slice());
            let climbers = climb_all(density, starts, &self.progress)?;
            doubtful.clear();
            for (&(peak, _), climber) in escapes.iter().zip(climbers) {
                if climber.has_converged() {
                    doubtful.push(peak);
                }
                peaks[peak] = climber.into_peak();
            }
        }
        Ok(())
    }
}

/// The coordinates of some starts, in the density's bandwidths.
fn in_units(density: &Density, starts: &Points) -> Result<Vec<f64>> {
    let given = starts.dimensions();
    let dimensions = density.dimensions();
    ensure!(
        given == dimensions,
        InvalidInput,
        "the seeds have {given} dimensions and the samples {dimensions}"
    );
    density
        .bandwidth()
        .to_units(dimensions, starts.coordinates())
}

impl fmt::Debug for MeanShift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MeanShift")
            .field("bandwidth", &self.bandwidth)
            .field("seeds", &self.seeds)
            .finish_non_exhaustive()
    }
}
