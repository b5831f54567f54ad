//! Gathering the ends of climbs into modes, and giving points to modes.

use std::cmp::Ordering;
use std::fmt;

use rayon::prelude::*;

use super::index::Index;
use super::{Bandwidth, Density, Lookup, Norm, Points};
use crate::error::{Result, ensure};

/// A local maximum of the density, and the cluster that belongs to it.
#[derive(Debug, Clone, PartialEq)]
pub struct Mode {
    position: Vec<f64>,
    density: f64,
    support: f64,
}

impl Mode {
    /// Where it is.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// The density there.
    pub fn density(&self) -> f64 {
        self.density
    }

    /// The total weight of the samples in its cluster.
    pub fn support(&self) -> f64 {
        self.support
    }
}

/// The result of [`MeanShift::fit`](super::MeanShift::fit) or [`blur`](super::MeanShift::blur).
#[derive(Clone)]
pub struct Clusters {
    labels: Vec<usize>,
    modes: Vec<Mode>,
    most_steps: usize,
    bandwidth: Bandwidth,
    norm: Norm,
    /// The modes, in bandwidths.
    index: Index,
}

impl Clusters {
    /// `peaks` come densest first. A distinct sample with no label of its own goes to the nearest.
    pub(super) fn new(
        density: &Density,
        peaks: Vec<Peak>,
        own_label: impl Fn(usize) -> Option<usize> + Sync,
        became: &[usize],
        most_steps: usize,
    ) -> Result<Self> {
        let samples = density.samples();
        let norm = density.method().norm;
        let index = Index::new(positions(&peaks, samples.dimensions())?, Lookup::Auto)?;
        let label = |sample: usize| {
            own_label(sample).unwrap_or_else(|| index.nearest(norm, samples.get(sample)))
        };
        let labels: Vec<usize> = (0..samples.count()).into_par_iter().map(label).collect();
        let mode = |peak: Peak| Mode {
            position: density.bandwidth().to_own(&peak.position),
            density: peak.height,
            support: 0.0,
        };
        let mut modes: Vec<Mode> = peaks.into_iter().map(mode).collect();
        for (&label, weight) in labels.iter().zip(samples.weights()) {
            modes[label].support += weight;
        }
        let labels = became.iter().map(|&sample| labels[sample]).collect();
        Ok(Self {
            labels,
            modes,
            most_steps,
            bandwidth: density.bandwidth().clone(),
            norm,
            index,
        })
    }

    /// For each sample, the index of its mode. A sample that climbed belongs to the mode it
    /// reached, and any other to the nearest.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The modes, densest first.
    pub fn modes(&self) -> &[Mode] {
        &self.modes
    }

    /// The number of steps in the longest climb.
    pub fn most_steps(&self) -> usize {
        self.most_steps
    }

    /// The index of the nearest mode, in bandwidths, for each of `points`.
    ///
    /// # Errors
    ///
    /// If the points differ from the modes in their dimensions, or lie so far out that distances
    /// could overflow.
    pub fn assign(&self, points: &Points) -> Result<Vec<usize>> {
        let given = points.dimensions();
        let dimensions = self.index.points().dimensions();
        ensure!(
            given == dimensions,
            InvalidInput,
            "the points have {given} dimensions and the modes {dimensions}"
        );
        let units = self.bandwidth.to_units(dimensions, points.coordinates())?;
        Ok(units
            .par_chunks_exact(dimensions)
            .map(|point| self.index.nearest(self.norm, point))
            .collect())
    }
}

impl fmt::Debug for Clusters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clusters")
            .field("modes", &self.modes)
            .finish_non_exhaustive()
    }
}

/// The end of a climb, in bandwidths.
#[derive(Debug, Clone)]
pub(super) struct Peak {
    pub position: Vec<f64>,
    /// What it is ranked by: the weight in reach at first, and the density in the end.
    pub height: f64,
}

fn positions(peaks: &[Peak], dimensions: usize) -> Result<Points> {
    let coordinates = peaks.iter().flat_map(|peak| peak.position.iter().copied());
    Points::new(dimensions, coordinates.collect::<Vec<_>>())
}

/// Ties go by position, so that the order of the seeds does not matter.
fn highest_first(a: &Peak, b: &Peak) -> Ordering {
    let by_position = || {
        b.position
            .partial_cmp(&a.position)
            .unwrap_or(Ordering::Equal)
    };
    b.height.total_cmp(&a.height).then_with(by_position)
}

/// From the highest down, each peak takes in all that are left within one bandwidth. Returns those
/// that lead, and the leader of each peak.
pub(super) fn gather(
    peaks: &[Peak],
    dimensions: usize,
    norm: Norm,
) -> Result<(Vec<Peak>, Vec<usize>)> {
    let index = Index::new(positions(peaks, dimensions)?, Lookup::Auto)?;
    let mut order: Vec<usize> = (0..peaks.len()).collect();
    order.sort_by(|&a, &b| highest_first(&peaks[a], &peaks[b]));

    const NO_LEADER: usize = usize::MAX;
    let mut leaders = Vec::new();
    let mut leader_of = vec![NO_LEADER; peaks.len()];
    for peak in order {
        if leader_of[peak] != NO_LEADER {
            continue;
        }
        let leader = leaders.len();
        leaders.push(peaks[peak].clone());
        leader_of[peak] = leader;
        let position = &peaks[peak].position;
        for other in index.candidates(position, 1.0) {
            let other = other as usize;
            if leader_of[other] == NO_LEADER && norm.r(position, &peaks[other].position) <= 1.0 {
                leader_of[other] = leader;
            }
        }
    }
    Ok((leaders, leader_of))
}
