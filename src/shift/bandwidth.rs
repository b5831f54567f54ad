//! The kernel's bandwidth: how it is estimated, and how coordinates are converted to and from units
//! of it.

use nalgebra::{DMatrix, DVectorViewMut};
use rayon::prelude::*;

use super::{Norm, Points};
use crate::error::{Error, Result, ensure};

/// Largest number of points around which [`Bandwidth::estimate`] measures distances. A larger value
/// is slower and more precise. Set by hand.
const MAX_PROBES: usize = 1000;
/// Largest number of points to which [`Bandwidth::estimate`] measures the distance from each point
/// that it examines. A larger value is slower and more precise. Set by hand.
const MAX_NEIGHBOURS: usize = 5000;
/// The multiplier of Fibonacci hashing, 2⁶⁴ divided by the golden ratio. It scatters consecutive
/// indices evenly.
const SCATTER: u64 = 0x9E37_79B9_7F4A_7C15;
/// Largest asymmetry that is accepted in a covariance matrix, as a fraction of its largest entry.
/// It allows for rounding.
const MAX_ASYMMETRY: f64 = 1e-9;
/// Largest accepted coordinate, in bandwidths. Beyond it, squared distances could overflow an
/// `f64`.
const MAX_COORDINATE: f64 = 1e150;

/// The size of the kernel, which is the unit in which distances between points are measured. A
/// larger bandwidth gives fewer and broader modes.
#[derive(Debug, Clone, PartialEq)]
pub struct Bandwidth(BandwidthMatrix);

/// The linear map from coordinates in bandwidths to the coordinates of the data.
#[derive(Debug, Clone, PartialEq)]
enum BandwidthMatrix {
    /// One width for each axis, or a single width for any number of axes if `is_uniform` is true.
    Widths { widths: Vec<f64>, is_uniform: bool },
    /// The lower Cholesky factor of a covariance matrix.
    Factor(DMatrix<f64>),
}

/// Returns `width` if it is positive and finite, and an error otherwise.
fn check(width: f64) -> Result<f64> {
    ensure!(
        width > 0.0 && width.is_finite(),
        InvalidOption,
        "bandwidth must be positive and finite, not {width}"
    );
    Ok(width)
}

/// Returns the least distance from the point `probe` within which the `neighbours` weigh at least
/// `weight` together. If they never do, it returns the distance to the furthest. Both `probe` and
/// `neighbours` are indices into `points`.
fn distance_to_weight(points: &Points, probe: usize, neighbours: &[usize], weight: f64) -> f64 {
    let weights = points.weights();
    let mut by_distance = Vec::with_capacity(neighbours.len());
    for &neighbour in neighbours {
        let r = Norm::L2.r(points.get(probe), points.get(neighbour));
        by_distance.push((r, weights[neighbour]));
    }
    // Floats that are not negative sort as their bits do.
    by_distance.sort_unstable_by_key(|(r, _)| r.to_bits());
    let mut found = 0.0;
    for &(r, neighbour_weight) in &by_distance {
        found += neighbour_weight;
        if found >= weight {
            return r.sqrt();
        }
    }
    let (furthest, _) = by_distance[by_distance.len() - 1];
    furthest.sqrt()
}

/// Returns half the least distance between different points, which is a bandwidth at which each is
/// a mode. Returns 1 if all points are equal.
fn half_least_gap(points: &Points) -> f64 {
    let (distinct, _) = points.distinct();
    let weighted: Vec<&[f64]> = distinct
        .iter()
        .zip(distinct.weights())
        .filter(|(_, weight)| **weight > 0.0)
        .map(|(point, _)| point)
        .collect();
    let probes = &weighted[..weighted.len().min(MAX_PROBES)];
    let gaps = probes
        .par_iter()
        .flat_map_iter(|probe| weighted.iter().map(|other| Norm::L2.r(probe, other)));
    let least = gaps.filter(|&squared| squared > 0.0).min_by(f64::total_cmp);
    least.map_or(1.0, |squared| squared.sqrt() / 2.0)
}

impl Bandwidth {
    /// Creates a bandwidth that has the same `width` along every axis.
    ///
    /// # Errors
    ///
    /// If the width is not positive and finite.
    pub fn uniform(width: f64) -> Result<Self> {
        Self::of_widths(&[width], true)
    }

    /// Creates a bandwidth with one width for each axis.
    ///
    /// # Errors
    ///
    /// If a width is not positive and finite.
    pub fn per_axis(widths: &[f64]) -> Result<Self> {
        Self::of_widths(widths, false)
    }

    fn of_widths(widths: &[f64], is_uniform: bool) -> Result<Self> {
        let widths = widths.iter().copied().map(check).collect::<Result<_>>()?;
        Ok(Self(BandwidthMatrix::Widths { widths, is_uniform }))
    }

    /// Creates a bandwidth from a covariance `matrix`, given row by row, so that distances are
    /// Mahalanobis distances.
    ///
    /// # Errors
    ///
    /// If the matrix is not square, finite, symmetric and positive definite.
    pub fn covariance(matrix: &[f64]) -> Result<Self> {
        let side = matrix.len().isqrt();
        let bad =
            || Error::option("a covariance must be a square, symmetric, positive definite matrix");
        if side == 0 || side * side != matrix.len() || matrix.iter().any(|value| !value.is_finite())
        {
            return Err(bad());
        }
        let matrix = DMatrix::from_row_slice(side, side, matrix);
        let asymmetry = (&matrix - matrix.transpose()).amax();
        if asymmetry > MAX_ASYMMETRY * matrix.amax() {
            return Err(bad());
        }
        let cholesky = matrix.cholesky().ok_or_else(bad)?;
        Ok(Self(BandwidthMatrix::Factor(cholesky.l())))
    }

    /// Estimates a uniform bandwidth for `points`, as scikit-learn's `estimate_bandwidth` does. It
    /// is the mean distance around a point that holds the fraction `quantile` of the total weight.
    ///
    /// If points repeat so often that this distance is 0, the result is half the least distance
    /// between different points, or 1 if all are equal.
    ///
    /// # Errors
    ///
    /// If `quantile` is not from 0 to 1, or the distances overflow.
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
        let rank = |&index: &usize| (index as u64).wrapping_mul(SCATTER);
        if chosen.len() > MAX_NEIGHBOURS {
            chosen.select_nth_unstable_by_key(MAX_NEIGHBOURS, rank);
            chosen.truncate(MAX_NEIGHBOURS);
        }
        chosen.sort_unstable_by_key(rank);
        let probes = &chosen[..MAX_PROBES.min(chosen.len())];
        let neighbours = &chosen[..];

        let total = |indices: &[usize]| indices.iter().map(|&index| weights[index]).sum::<f64>();
        let mut wanted = quantile * total(neighbours);
        // Whole weights stand for repeated points, of which scikit-learn takes a whole number.
        if neighbours
            .iter()
            .all(|&index| weights[index].fract() == 0.0)
        {
            wanted = wanted.floor();
        }
        // Collected first, so that the order of the sum does not depend on the threads.
        let weighted_distances: Vec<f64> = probes
            .par_iter()
            .map(|&probe| weights[probe] * distance_to_weight(points, probe, neighbours, wanted))
            .collect();
        let mean = weighted_distances.iter().sum::<f64>() / total(probes);
        match mean > 0.0 {
            true => check(mean),
            false => check(half_least_gap(points)),
        }
    }

    /// Converts the `coordinates` of any number of points to bandwidths. It fails if the bandwidth
    /// has another number of axes than `dimensions`, or if a result is too large or not finite.
    pub(super) fn to_units(&self, dimensions: usize, coordinates: &[f64]) -> Result<Vec<f64>> {
        let axes = match &self.0 {
            BandwidthMatrix::Widths { is_uniform, .. } if *is_uniform => dimensions,
            BandwidthMatrix::Widths { widths, .. } => widths.len(),
            BandwidthMatrix::Factor(factor) => factor.nrows(),
        };
        ensure!(
            axes == dimensions,
            InvalidOption,
            "the bandwidth has {axes} axes, but the points have {dimensions}"
        );
        let mut units = coordinates.to_vec();
        match &self.0 {
            BandwidthMatrix::Widths { widths, .. } => {
                for (value, width) in units.iter_mut().zip(widths.iter().cycle()) {
                    *value /= width;
                }
            }
            BandwidthMatrix::Factor(factor) => {
                for point in units.chunks_exact_mut(axes) {
                    factor.solve_lower_triangular_mut(&mut DVectorViewMut::from_slice(point, axes));
                }
            }
        }
        ensure!(
            units.iter().all(|value| value.abs() <= MAX_COORDINATE),
            InvalidInput,
            "a coordinate is not finite, or is more than {MAX_COORDINATE:e} bandwidths from 0; rescale the points"
        );
        Ok(units)
    }

    /// Converts one `point` to bandwidths, after checking that it has `dimensions` coordinates.
    pub(super) fn point_to_units(&self, dimensions: usize, point: &[f64]) -> Result<Vec<f64>> {
        ensure!(
            point.len() == dimensions,
            InvalidInput,
            "the point has {} coordinates, but the samples have {dimensions}",
            point.len()
        );
        self.to_units(dimensions, point)
    }

    /// Converts one point from bandwidths back to the coordinates of the data.
    pub(super) fn to_data(&self, units: &[f64]) -> Vec<f64> {
        match &self.0 {
            BandwidthMatrix::Widths { widths, .. } => units
                .iter()
                .zip(widths.iter().cycle())
                .map(|(value, width)| value * width)
                .collect(),
            BandwidthMatrix::Factor(factor) => factor
                .row_iter()
                .map(|row| row.iter().zip(units).map(|(a, b)| a * b).sum())
                .collect(),
        }
    }

    /// Applies the chain rule in place, to turn a `gradient` with respect to bandwidths into one
    /// with respect to the coordinates of the data.
    pub(super) fn chain(&self, gradient: &mut [f64]) {
        match &self.0 {
            BandwidthMatrix::Widths { widths, .. } => {
                for (value, width) in gradient.iter_mut().zip(widths.iter().cycle()) {
                    *value /= width;
                }
            }
            BandwidthMatrix::Factor(factor) => {
                let mut gradient = DVectorViewMut::from_slice(gradient, factor.nrows());
                factor.tr_solve_lower_triangular_mut(&mut gradient);
            }
        }
    }
}
