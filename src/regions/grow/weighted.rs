//! Absorbing small regions where some pixels count for more than others.

use super::{CellGraph, Grouping, merge};
use crate::error::Result;
use crate::progress::Progress;
use crate::regions::RunRows;

/// A label image with a weight and a colour for each label, 0 included.
pub(crate) struct WeightedRegions {
    pub labels: RunRows,
    /// The total importance of each label's pixels. Where all count the same, it is the area.
    pub masses: Vec<f64>,
    /// The colour of each label, in multiples of the filter's range (its radius in colour).
    pub colors: Vec<[f64; 3]>,
}

impl WeightedRegions {
    /// Returns the highest label.
    pub fn count(&self) -> usize {
        self.masses.len() - 1
    }

    /// Joins each region whose importance-weighted area is under `min_mass` to the neighbour for
    /// which that adds the least variance per length of border. Every label must be connected.
    pub fn without_small(self, min_mass: usize, progress: &Progress) -> Result<Self> {
        let identity = Vec::from_iter(0..self.masses.len() as u32);
        let borders = self.labels.borders(self.masses.len());
        let graph = CellGraph::new(
            self.masses,
            self.colors.into_flattened(),
            borders,
            &identity,
        );
        let mut grouping = Grouping::one_for_each(graph);
        merge::absorb(&mut grouping, min_mass as u64, progress)?;
        let (graph, regions) = (&grouping.regions, 0..grouping.regions.len() as u32);
        Ok(Self {
            labels: self.labels.relabelled(&grouping.region_of_cell),
            masses: regions.clone().map(|region| graph.area(region)).collect(),
            colors: regions
                .map(|region| graph.color(region).as_chunks().0[0])
                .collect(),
        })
    }
}
