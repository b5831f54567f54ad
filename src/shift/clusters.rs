//! Merges the ends of climbs into modes, and assigns points to those modes.

use std::cmp::Ordering;
use std::fmt;

use rayon::prelude::*;

use super::index::Index;
use super::{Bandwidth, Density, Lookup, Norm, Points};
use crate::error::Result;

/// A local maximum of the density, and the cluster that belongs to it.
#[derive(Debug, Clone, PartialEq)]
pub struct Mode {
    position: Vec<f64>,
    density: f64,
    support: f64,
}

impl Mode {
    /// Returns the mode's coordinates.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// Returns the value of the density at the mode.
    pub fn density(&self) -> f64 {
        self.density
    }

    /// Returns the total weight of the samples in the mode's cluster.
    pub fn support(&self) -> f64 {
        self.support
    }
}

/// The modes of a set of samples, and the cluster of each sample.
/// [`MeanShift::fit`](super::MeanShift::fit) and [`MeanShift::blur`](super::MeanShift::blur) return
/// it.
#[derive(Clone)]
pub struct Clusters {
    labels: Vec<usize>,
    modes: Vec<Mode>,
    most_steps: usize,
    bandwidth: Bandwidth,
    norm: Norm,
    /// A search index of the modes' positions, in bandwidths.
    index: Index,
}

impl Clusters {
    /// Builds the clusters from `peaks`, which are sorted densest first.
    ///
    /// `reached` returns the peak that one of the density's distinct samples climbed to; a sample
    /// for which it returns `None` goes to the nearest peak. `merged_index` maps each of the caller's
    /// samples to its distinct sample.
    pub(super) fn new(
        density: &Density,
        peaks: Vec<Peak>,
        reached: impl Fn(usize) -> Option<usize> + Sync,
        merged_index: &[usize],
        most_steps: usize,
    ) -> Result<Self> {
        let samples = density.samples();
        let norm = density.method.norm;
        let index = Index::new(positions(&peaks, samples.dimensions())?, Lookup::Auto)?;
        let label = |sample: usize| {
            reached(sample).unwrap_or_else(|| index.nearest(norm, samples.get(sample)))
        };
        let labels: Vec<usize> = (0..samples.count()).into_par_iter().map(label).collect();
        let mode = |peak: Peak| Mode {
            position: density.bandwidth.to_data(&peak.position),
            density: peak.height,
            support: 0.0,
        };
        let mut modes: Vec<Mode> = peaks.into_iter().map(mode).collect();
        for (&label, weight) in labels.iter().zip(samples.weights()) {
            modes[label].support += weight;
        }
        let labels = merged_index.iter().map(|&sample| labels[sample]).collect();
        Ok(Self {
            labels,
            modes,
            most_steps,
            bandwidth: density.bandwidth.clone(),
            norm,
            index,
        })
    }

    /// Returns, for each sample, the index of its mode in [`modes`](Self::modes). A sample that
    /// climbed belongs to the mode that it reached, and any other to the nearest mode.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// Returns the modes, sorted densest first.
    pub fn modes(&self) -> &[Mode] {
        &self.modes
    }

    /// Returns the number of steps that the longest climb took.
    pub fn most_steps(&self) -> usize {
        self.most_steps
    }

    /// Returns, for each of `points`, the index of the nearest mode. Distances are measured in
    /// bandwidths.
    ///
    /// # Errors
    ///
    /// If the points differ from the modes in their dimensions, or lie so far out that distances
    /// could overflow.
    pub fn assign(&self, points: &Points) -> Result<Vec<usize>> {
        points.check_like(self.index.points(), ["points", "modes"])?;
        let dimensions = points.dimensions();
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

/// The end of a climb, which is a candidate for a mode.
#[derive(Debug, Clone)]
pub(super) struct Peak {
    /// The peak's coordinates, in bandwidths.
    pub position: Vec<f64>,
    /// The value by which candidates for modes are ranked. It is the sum of the kernel weights when
    /// the climb ends, and is later replaced by the density.
    pub height: f64,
}

/// Returns the positions of the `peaks` as a set of points.
fn positions(peaks: &[Peak], dimensions: usize) -> Result<Points> {
    let coordinates = peaks.iter().flat_map(|peak| peak.position.iter().copied());
    Points::new(dimensions, coordinates.collect::<Vec<_>>())
}

/// Orders peaks by descending height. Ties are broken by position, so that the order of the seeds
/// does not matter.
fn highest_first(a: &Peak, b: &Peak) -> Ordering {
    let by_position = b.position.partial_cmp(&a.position);
    let by_height = b.height.total_cmp(&a.height);
    by_height.then(by_position.unwrap_or(Ordering::Equal))
}

/// Merges nearby `peaks` by non-maximum suppression: from the highest down, each peak absorbs all
/// remaining ones within one bandwidth. Returns the surviving peaks, highest first, and for each
/// input peak the index of its survivor.
pub(super) fn merge_peaks(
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
