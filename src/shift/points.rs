//! Weighted samples.

use rustc_hash::FxHashMap;

use super::waves::cell;
use crate::error::{Result, ensure};

/// One or more points with finite coordinates, each with a weight.
#[derive(Debug, Clone, PartialEq)]
pub struct Points {
    dimensions: usize,
    coordinates: Vec<f64>,
    weights: Vec<f64>,
}

impl Points {
    /// From one point's coordinates after another's. Each has weight 1.
    ///
    /// # Errors
    ///
    /// If there are no points or more than `u32::MAX`, the last is incomplete, or a coordinate is
    /// not finite.
    pub fn new(dimensions: usize, coordinates: impl Into<Vec<f64>>) -> Result<Self> {
        let coordinates = coordinates.into();
        let len = coordinates.len();
        ensure!(
            dimensions > 0 && len > 0,
            InvalidInput,
            "there are no samples; give at least one, with at least one coordinate"
        );
        ensure!(
            len % dimensions == 0,
            InvalidInput,
            "{len} coordinates do not make whole points of {dimensions} dimensions"
        );
        ensure!(
            len / dimensions <= u32::MAX as usize,
            InvalidInput,
            "there are more than {} points; take a sample",
            u32::MAX
        );
        let bad = coordinates.iter().position(|value| !value.is_finite());
        ensure!(
            bad.is_none(),
            InvalidInput,
            "point {} has a NaN or infinite coordinate; remove it",
            bad.unwrap_or(0) / dimensions
        );
        Ok(Self {
            dimensions,
            weights: vec![1.0; len / dimensions],
            coordinates,
        })
    }

    /// Sets one weight per point.
    ///
    /// # Errors
    ///
    /// If there is not one for each point, one is negative, or their sum is not positive and
    /// finite.
    pub fn with_weights(self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        let given = weights.len();
        let count = self.count();
        ensure!(
            given == count,
            InvalidInput,
            "there are {given} weights for {count} points; give one each"
        );
        let total: f64 = weights.iter().sum();
        ensure!(
            weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite(),
            InvalidInput,
            "weights must be finite and not negative, and must not all be zero"
        );
        Ok(Self { weights, ..self })
    }

    /// The number of coordinates in a point.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.weights.len()
    }

    /// Each point's coordinates.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, f64> {
        self.coordinates.chunks_exact(self.dimensions)
    }

    /// Each point's weight.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub(super) fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    pub(super) fn get(&self, index: usize) -> &[f64] {
        &self.coordinates[index * self.dimensions..][..self.dimensions]
    }

    /// The same weights at other places, which the caller has checked.
    pub(super) fn moved_to(&self, coordinates: Vec<f64>) -> Self {
        Self {
            dimensions: self.dimensions,
            coordinates,
            weights: self.weights.clone(),
        }
    }

    /// The points of each cell of a grid as one, at their mean and with their total weight, and
    /// which of those each point became.
    pub(super) fn binned(&self, side: f64) -> (Self, Vec<usize>) {
        let cells = cell(&self.coordinates, side).map(f64::from_bits);
        let (mut bins, became) = self.moved_to(cells.collect()).distinct();
        // Offsets from the centre lose no digits, however far out the cell is.
        let mut offsets = vec![0.0; bins.coordinates.len()];
        for ((point, weight), &bin) in self.iter().zip(&self.weights).zip(&became) {
            let sums = offsets[bin * self.dimensions..].iter_mut();
            for ((sum, value), index) in sums.zip(point).zip(bins.get(bin)) {
                *sum += weight * (value - index * side);
            }
        }
        for (place, (index, sum)) in bins.coordinates.iter_mut().zip(offsets).enumerate() {
            let weight = bins.weights[place / self.dimensions];
            *index = *index * side + if weight > 0.0 { sum / weight } else { 0.0 };
        }
        (bins, became)
    }

    /// Equal points as one, with their total weight, and which of those each point became.
    pub(super) fn distinct(&self) -> (Self, Vec<usize>) {
        let mut seen = FxHashMap::default();
        let mut coordinates = Vec::new();
        let mut weights = Vec::new();
        let mut became = Vec::with_capacity(self.count());
        for (point, weight) in self.iter().zip(&self.weights) {
            let bytes: &[u8] = bytemuck::cast_slice(point);
            let index = *seen.entry(bytes).or_insert(weights.len());
            if index == weights.len() {
                coordinates.extend_from_slice(point);
                weights.push(0.0);
            }
            weights[index] += weight;
            became.push(index);
        }
        let distinct = Self {
            dimensions: self.dimensions,
            coordinates,
            weights,
        };
        (distinct, became)
    }
}
