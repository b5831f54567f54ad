//! The bandwidth, and the change to coordinates in which it is 1.

use nalgebra::{DMatrix, DVectorViewMut};
use rayon::prelude::*;

use super::{Norm, Points};
use crate::error::{Error, Result, ensure};

/// An estimate looks around at most this many points, at no more than this many others.
const ESTIMATE_LIMITS: [usize; 2] = [1000, 5000];
/// Beyond this many bandwidths from the origin, squared distances could overflow.
const FURTHEST: f64 = 1e150;

/// The unit in which distances are measured. Larger gives fewer, broader modes.
#[derive(Debug, Clone, PartialEq)]
pub struct Bandwidth(Shape);

#[derive(Debug, Clone, PartialEq)]
enum Shape {
    Uniform(f64),
    PerAxis(Vec<f64>),
    /// The lower Cholesky factor of the covariance.
    Factor(DMatrix<f64>),
}

fn check(width: f64) -> Result<f64> {
    ensure!(
        width > 0.0 && width.is_finite(),
        InvalidOption,
        "bandwidth must be positive and finite, not {width}"
    );
    Ok(width)
}

impl Bandwidth {
    /// The same width along every axis.
    pub fn uniform(width: f64) -> Result<Self> {
        Ok(Self(Shape::Uniform(check(width)?)))
    }

    /// One width per axis.
    pub fn per_axis(widths: &[f64]) -> Result<Self> {
        Ok(Self(Shape::PerAxis(
            widths.iter().copied().map(check).collect::<Result<_>>()?,
        )))
    }

    /// The Mahalanobis distance of a symmetric, positive definite matrix, given row by row.
    pub fn covariance(matrix: &[f64]) -> Result<Self> {
        let side = matrix.len().isqrt();
        let bad =
            || Error::option("a covariance must be a square, symmetric, positive definite matrix");
        if side == 0 || side * side != matrix.len() || matrix.iter().any(|value| !value.is_finite())
        {
            return Err(bad());
        }
        let matrix = DMatrix::from_row_slice(side, side, matrix);
        if (&matrix - matrix.transpose()).amax() > 1e-9 * matrix.amax() {
            return Err(bad());
        }
        Ok(Self(Shape::Factor(matrix.cholesky().ok_or_else(bad)?.l())))
    }

    /// The mean distance within which a point finds the share `quantile` of all the weight, as in
    /// scikit-learn's `estimate_bandwidth`. It is 1 when that distance is 0.
    pub fn estimate(points: &Points, quantile: f64) -> Result<f64> {
        ensure!(
            (0.0..=1.0).contains(&quantile),
            InvalidOption,
            "quantile must be from 0 to 1, not {quantile}"
        );
        let weights = points.weights();
        let mut chosen: Vec<usize> = (0..points.count())
            .filter(|&index| weights[index] > 0.0)
            .collect();
        // A fixed shuffle, so that the order of the points cannot bias the ones taken.
        chosen
            .par_sort_unstable_by_key(|&index| (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let [probes, others] = ESTIMATE_LIMITS.map(|limit| &chosen[..limit.min(chosen.len())]);
        let total = |indices: &[usize]| indices.iter().map(|&index| weights[index]).sum::<f64>();
        let are_counts = others.iter().all(|&index| weights[index].fract() == 0.0);
        let share = if are_counts {
            (quantile * total(others)).floor()
        } else {
            quantile * total(others)
        };
        let reach = |&probe: &usize| {
            let distance = |&other: &usize| {
                (
                    Norm::L2.r(points.get(probe), points.get(other)),
                    weights[other],
                )
            };
            let (mut found, mut sum): (Vec<_>, _) = (others.iter().map(distance).collect(), 0.0);
            found.sort_unstable_by_key(|entry| entry.0.to_bits());
            let enough = found.iter().find(|entry| {
                sum += entry.1;
                sum >= share
            });
            weights[probe] * enough.unwrap_or(&found[found.len() - 1]).0.sqrt()
        };
        let mean = probes
            .par_iter()
            .map(reach)
            .collect::<Vec<_>>()
            .iter()
            .sum::<f64>()
            / total(probes);
        check(if mean > 0.0 { mean } else { 1.0 })
    }

    /// `coordinates`, of any number of points, in bandwidths.
    pub(super) fn to_units(&self, dimensions: usize, coordinates: &[f64]) -> Result<Vec<f64>> {
        let axes = match &self.0 {
            Shape::Uniform(_) => dimensions,
            Shape::PerAxis(widths) => widths.len(),
            Shape::Factor(factor) => factor.nrows(),
        };
        ensure!(
            axes == dimensions,
            InvalidOption,
            "the bandwidth has {axes} axes and the points {dimensions}"
        );
        let mut units = coordinates.to_vec();
        match &self.0 {
            Shape::Uniform(width) => units.iter_mut().for_each(|value| *value /= width),
            Shape::PerAxis(widths) => units
                .iter_mut()
                .zip(widths.iter().cycle())
                .for_each(|(value, width)| *value /= width),
            Shape::Factor(factor) => units.chunks_exact_mut(axes).for_each(|point| {
                factor.solve_lower_triangular_mut(&mut DVectorViewMut::from_slice(point, axes));
            }),
        }
        ensure!(
            units.iter().all(|value| value.abs() <= FURTHEST),
            InvalidInput,
            "a coordinate is not finite, or is more than {FURTHEST:e} bandwidths from 0; rescale the points"
        );
        Ok(units)
    }

    /// One point of the right dimension, in bandwidths.
    pub(super) fn point_to_units(&self, dimensions: usize, point: &[f64]) -> Result<Vec<f64>> {
        ensure!(
            point.len() == dimensions,
            InvalidInput,
            "the point has {} coordinates and the samples {dimensions}",
            point.len()
        );
        self.to_units(dimensions, point)
    }

    /// One point back in the samples' own coordinates.
    pub(super) fn to_own(&self, units: &[f64]) -> Vec<f64> {
        match &self.0 {
            Shape::Uniform(width) => units.iter().map(|value| value * width).collect(),
            Shape::PerAxis(widths) => units
                .iter()
                .zip(widths)
                .map(|(value, width)| value * width)
                .collect(),
            Shape::Factor(factor) => factor
                .row_iter()
                .map(|row| row.iter().zip(units).map(|(a, b)| a * b).sum())
                .collect(),
        }
    }

    /// Turns a gradient with respect to bandwidths into one with respect to the samples' own coordinates.
    pub(super) fn chain(&self, gradient: &mut [f64]) {
        match &self.0 {
            Shape::Uniform(width) => gradient.iter_mut().for_each(|value| *value /= width),
            Shape::PerAxis(widths) => gradient
                .iter_mut()
                .zip(widths)
                .for_each(|(value, width)| *value /= width),
            Shape::Factor(factor) => {
                factor.tr_solve_lower_triangular_mut(&mut DVectorViewMut::from_slice(
                    gradient,
                    factor.nrows(),
                ));
            }
        }
    }
}
