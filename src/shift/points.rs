//! A set of weighted points, which serves as the samples, the seeds or the queries of mean shift.

use super::cells::{cell, number_distinct};
use crate::error::{Result, ensure};

/// One or more points with finite coordinates, each with a weight.
#[derive(Debug, Clone, PartialEq)]
pub struct Points {
    dimensions: usize,
    coordinates: Vec<f64>,
    weights: Vec<f64>,
}

impl Points {
    /// Creates points from their `coordinates`, given point after point with `dimensions` values
    /// each. Every point gets the weight 1.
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

    /// Returns these points with the given `weights`, one for each point. A point of weight 2
    /// counts like two equal points.
    ///
    /// # Errors
    ///
    /// If the number of weights differs from the number of points, a weight is negative, or their
    /// sum is not positive and finite.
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

    /// Returns the number of coordinates of each point.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// Returns the number of points.
    pub fn count(&self) -> usize {
        self.weights.len()
    }

    /// Returns an iterator over the points, each as a slice of its coordinates.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, f64> {
        self.coordinates.chunks_exact(self.dimensions)
    }

    /// Returns the weight of each point.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Returns the coordinates of all points, point after point.
    pub(super) fn coordinates(&self) -> &[f64] {
        &self.coordinates
    }

    /// Returns the coordinates of the point with this `index`.
    pub(super) fn get(&self, index: usize) -> &[f64] {
        &self.coordinates[index * self.dimensions..][..self.dimensions]
    }

    /// Fails unless these points have as many dimensions as `others`. The message calls them by `names`.
    pub(super) fn check_like(&self, others: &Self, names: [&str; 2]) -> Result<()> {
        let ([name, other_name], given, wanted) = (names, self.dimensions, others.dimensions);
        ensure!(
            given == wanted,
            InvalidInput,
            "the {name} have {given} dimensions, but the {other_name} have {wanted}"
        );
        Ok(())
    }

    /// Returns points with the same weights and new `coordinates`. The caller must make sure that
    /// these are finite and equal in number to the old ones.
    pub(super) fn moved_to(&self, coordinates: Vec<f64>) -> Self {
        Self {
            dimensions: self.dimensions,
            coordinates,
            weights: self.weights.clone(),
        }
    }

    /// Merges the points in each cell of a grid, `side` wide, into one point at their weighted mean
    /// with their total weight. Returns the merged points, and for each original point the index of
    /// its merged one.
    pub(super) fn binned(&self, side: f64) -> (Self, Vec<usize>) {
        let cells = cell(&self.coordinates, side);
        let (mut bins, merged_index) = self.moved_to(cells.collect()).distinct();
        // Offsets from the centre lose no digits, however far out the cell is.
        let mut offsets = vec![0.0; bins.coordinates.len()];
        for ((point, weight), &bin) in self.iter().zip(&self.weights).zip(&merged_index) {
            let sums = offsets[bin * self.dimensions..].iter_mut();
            for ((sum, value), index) in sums.zip(point).zip(bins.get(bin)) {
                *sum += weight * (value - index * side);
            }
        }
        for (position, (index, sum)) in bins.coordinates.iter_mut().zip(offsets).enumerate() {
            let weight = bins.weights[position / self.dimensions];
            *index = *index * side + if weight > 0.0 { sum / weight } else { 0.0 };
        }
        (bins, merged_index)
    }

    /// Merges equal points into one with their total weight. Returns the merged points, and for
    /// each original point the index of its merged one.
    pub(super) fn distinct(&self) -> (Self, Vec<usize>) {
        let merged_index = number_distinct(&self.coordinates, self.dimensions);
        let mut coordinates = Vec::new();
        let mut weights = Vec::new();
        for ((point, weight), &index) in self.iter().zip(&self.weights).zip(&merged_index) {
            if index == weights.len() {
                coordinates.extend_from_slice(point);
                weights.push(0.0);
            }
            weights[index] += weight;
        }
        let distinct = Self {
            dimensions: self.dimensions,
            coordinates,
            weights,
        };
        (distinct, merged_index)
    }
}
