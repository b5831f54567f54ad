//! Weighted samples.

use rustc_hash::{FxBuildHasher, FxHashMap};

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

    /// Equal points as one, with their total weight, and which of those each point became.
    pub(super) fn distinct(&self) -> (Self, Vec<usize>) {
        let mut seen = FxHashMap::with_capacity_and_hasher(self.count(), FxBuildHasher);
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
