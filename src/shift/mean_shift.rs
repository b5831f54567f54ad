//! Clustering, plain and blurring.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;

use super::climb::{Climber, State};
use super::clusters::{Peak, gather};
use super::density::Method;
use super::profile::{Flat, Profile};
use super::waves::{cell, climb_all, group_by_cell};
use super::{Bandwidth, Clusters, Density, Ending, Lookup, Norm, Points};
use crate::error::{Result, ensure};
use crate::progress::Progress;

/// The quantile of the bandwidth estimate when none is given, as in scikit-learn.
const QUANTILE: f64 = 0.3;
/// A climb that stalls this many times on one shoulder is left there.
const MOST_ESCAPES: usize = 20;
/// Blurring ends once this share of the weight is within this many bandwidths of its cluster's centre.
const COLLAPSED: (f64, f64) = (0.99, 0.01);

/// The options of mean shift on points, and the calls that use them.
#[derive(Clone)]
pub struct MeanShift {
    method: Method,
    bandwidth: Option<Bandwidth>,
    seeds: Seeds,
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
        let (norm, lookup) = Default::default();
        let method = Method {
            profile: Arc::new(Flat),
            norm,
            lookup,
            tolerance: 1e-3,
            max_steps: 300,
            accelerated: false,
        };
        Self {
            method,
            bandwidth: None,
            seeds: Seeds::Samples,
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

    /// The bandwidth. By default it is [`Bandwidth::estimate`] at 0.3, halved for an untruncated profile.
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

    /// Tries Newton's step first, and keeps it if it gains what the bound guarantees for the plain one.
    /// That saves most passes on a smooth profile, and changes nothing on a flat one or in [`Norm::L1`].
    pub fn accelerated(mut self, accelerated: bool) -> Self {
        self.method.accelerated = accelerated;
        self
    }

    /// Climbs only from the centres of the cells, one bandwidth wide, that hold at least `least_weight`.
    pub fn grid_seeds(self, least_weight: f64) -> Self {
        Self {
            seeds: Seeds::Grid { least_weight },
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
    pub fn density(&self, samples: &Points) -> Result<Density> {
        Ok(self.prepare(samples)?.0)
    }

    /// Climbs from the seeds, moves off saddles and minima, and makes one mode of all that end within a
    /// bandwidth of one with more weight in reach, as scikit-learn does. It runs in the caller's rayon pool.
    pub fn fit(&self, samples: &Points) -> Result<Clusters> {
        let (density, became) = self.prepare(samples)?;
        let (dimensions, norm) = (samples.dimensions(), self.method.norm);
        let seeds = self.seeds_for(&density)?;
        let climbers = climb_all(
            &density,
            seeds
                .as_deref()
                .unwrap_or(density.index.points.coordinates())
                .chunks_exact(dimensions),
            &self.progress,
        )?;
        let most_steps = climbers
            .iter()
            .map(|climber| climber.steps)
            .max()
            .unwrap_or(0);

        let (mut peaks, mut peak_of) = (Vec::new(), Vec::new());
        for climber in climbers {
            let is_lost = matches!(climber.state, State::Stopped(Ending::NoSamples));
            peak_of.push((!is_lost).then_some(peaks.len()));
            peaks.extend((!is_lost).then(|| peak(climber)));
        }
        ensure!(
            !peaks.is_empty(),
            InvalidInput,
            "no seed has a sample in reach; use other seeds or a larger bandwidth"
        );
        let mut regroup = |peaks: &[Peak]| {
            let (leaders, leader_of) = gather(peaks, dimensions, norm)?;
            peak_of
                .iter_mut()
                .flatten()
                .for_each(|peak| *peak = leader_of[*peak]);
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
        Clusters::new(
            &density,
            peaks,
            |sample| {
                if seeds.is_none() {
                    peak_of[sample]
                } else {
                    None
                }
            },
            &became,
            most_steps,
        )
    }

    /// Blurring mean shift: at each step all the samples move, and the density moves with them.
    ///
    /// Each cluster shrinks to a point within a few steps, and then the points drift together. This stops
    /// in between. The seeds, the tolerance and acceleration play no part.
    pub fn blur(&self, samples: &Points) -> Result<Clusters> {
        let (original, became) = self.prepare(samples)?;
        let (mut points, mut steps) = (original.index.points.clone(), 0);
        let one_step = Method {
            max_steps: 1,
            accelerated: false,
            ..self.method.clone()
        };
        loop {
            let density = Density::new(
                points.distinct().0,
                one_step.clone(),
                original.bandwidth.clone(),
            )?;
            let mut moved: Vec<Peak> = climb_all(&density, points.iter(), &self.progress)?
                .into_iter()
                .map(peak)
                .collect();
            if self.method.max_steps == 0 {
                moved
                    .iter_mut()
                    .zip(points.iter())
                    .for_each(|(peak, start)| peak.position = start.to_vec());
            }
            let (leaders, leader_of) = gather(&moved, points.dimensions(), self.method.norm)?;
            let is_tight = |index: &usize| {
                Norm::L2
                    .r(
                        &moved[*index].position,
                        &leaders[leader_of[*index]].position,
                    )
                    .sqrt()
                    <= COLLAPSED.1
            };
            let tight: f64 = (0..moved.len())
                .filter(is_tight)
                .map(|index| points.weights()[index])
                .sum();
            steps = self.method.max_steps.min(steps + 1);
            if tight >= COLLAPSED.0 * points.weights().iter().sum::<f64>()
                || steps == self.method.max_steps
            {
                return Clusters::new(
                    &original,
                    leaders,
                    |sample| Some(leader_of[sample]),
                    &became,
                    steps,
                );
            }
            points = points.moved_to(moved.into_iter().flat_map(|peak| peak.position).collect());
        }
    }

    /// The density, and which of its distinct samples each of `samples` became.
    fn prepare(&self, samples: &Points) -> Result<(Density, Vec<usize>)> {
        let share = if self.method.profile.reach().is_finite() {
            1.0
        } else {
            0.5
        };
        let bandwidth = match &self.bandwidth {
            Some(bandwidth) => bandwidth.clone(),
            None => Bandwidth::uniform(share * Bandwidth::estimate(samples, QUANTILE)?)?,
        };
        let (distinct, became) = samples.distinct();
        let units =
            distinct.moved_to(bandwidth.to_units(samples.dimensions(), distinct.coordinates())?);
        Ok((Density::new(units, self.method.clone(), bandwidth)?, became))
    }

    /// The starts in bandwidths, or `None` for the samples themselves.
    fn seeds_for(&self, density: &Density) -> Result<Option<Vec<f64>>> {
        let (samples, dimensions) = (&density.index.points, density.dimensions());
        match &self.seeds {
            Seeds::Samples => Ok(None),
            Seeds::Given(seeds) => {
                let given = seeds.dimensions();
                ensure!(
                    given == dimensions,
                    InvalidInput,
                    "the seeds have {given} dimensions and the samples {dimensions}"
                );
                density
                    .bandwidth
                    .to_units(dimensions, seeds.coordinates())
                    .map(Some)
            }
            Seeds::Grid { least_weight } => {
                let cells: Vec<u64> = cell(samples.coordinates(), 1.0).collect();
                let mut seeds = Vec::new();
                for group in group_by_cell(&cells, dimensions) {
                    let weight: f64 = group.iter().map(|&sample| samples.weights()[sample]).sum();
                    if weight > 0.0 && weight >= *least_weight {
                        let centre: Vec<f64> = cell(samples.get(group[0]), 1.0)
                            .map(f64::from_bits)
                            .collect();
                        // In many dimensions, a cell's centre can be out of reach of all its samples.
                        let reaches = |&sample: &usize| {
                            self.method.norm.r(samples.get(sample), &centre)
                                < self.method.profile.reach()
                        };
                        seeds.extend_from_slice(if group.iter().any(reaches) {
                            &centre
                        } else {
                            samples.get(group[0])
                        });
                    }
                }
                Ok(Some(seeds))
            }
        }
    }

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
            let climbers = climb_all(
                density,
                escapes.iter().map(|escape| &escape.1[..]),
                &self.progress,
            )?;
            doubtful.clear();
            for (&(index, _), climber) in escapes.iter().zip(climbers) {
                doubtful.extend(matches!(climber.state, State::Converged).then_some(index));
                peaks[index] = peak(climber);
            }
        }
        Ok(())
    }
}

fn peak(climber: Climber) -> Peak {
    Peak {
        position: climber.position,
        height: climber.weight,
    }
}

impl fmt::Debug for MeanShift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MeanShift")
            .field("bandwidth", &self.bandwidth)
            .field("seeds", &self.seeds)
            .finish_non_exhaustive()
    }
}
