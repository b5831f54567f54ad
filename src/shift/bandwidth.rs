//! The bandwidth, and the change to coordinates in which it is 1.

use nalgebra::{DMatrix, DVectorViewMut};
use rayon::prelude::*;

use super::{Norm, Points};
use crate::error::{Error, Result, ensure};

/// An estimate looks around at most this many points.
const MOST_PROBES: usize = 1000;
/// It looks at no more than this many others from each.
const MOST_NEIGHBOURS: usize = 5000;
/// 2⁶⁴ over the golden ratio. Its multiples scatter consecutive indices evenly.
const SCATTER: u64 = 0x9E37_79B9_7F4A_7C15;
/// How far a covariance may be from symmetric, as a share of its largest entry.
const MOST_ASYMMETRY: f64 = 1e-9;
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

/// The distance from `probe` within which `neighbours` hold `weight`, or that of the furthest.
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

/// A bandwidth at which each of the different points is a mode.
fn half_least_gap(points: &Points) -> f64 {
    let (distinct, _) = points.distinct();
    let weighty: Vec<&[f64]> = distinct
        .iter()
        .zip(distinct.weights())
        .filter(|(_, weight)| **weight > 0.0)
        .map(|(point, _)| point)
        .collect();
    let probes = &weighty[..weighty.len().min(MOST_PROBES)];
    let gaps = probes
        .par_iter()
        .flat_map_iter(|probe| weighty.iter().map(|other| Norm::L2.r(probe, other)));
    let least = gaps.filter(|&squared| squared > 0.0).min_by(f64::total_cmp);
    least.map_or(1.0, |squared| squared.sqrt() / 2.0)
}

impl Bandwidth {
    /// The same width along every axis.
    ///
    /// # Errors
    ///
    /// If the width is not positive and finite.
    pub fn uniform(width: f64) -> Result<Self> {
        Ok(Self(Shape::Uniform(check(width)?)))
    }

    /// One width per axis.
    ///
    /// # Errors
    ///
    /// If a width is not positive and finite.
    pub fn per_axis(widths: &[f64]) -> Result<Self> {
        for &width in widths {
            check(width)?;
        }
        Ok(Self(Shape::PerAxis(widths.to_vec())))
    }

    /// The Mahalanobis distance of a symmetric, positive definite matrix, given row by row.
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
        if asymmetry > MOST_ASYMMETRY * matrix.amax() {
            return Err(bad());
        }
        let cholesky = matrix.cholesky().ok_or_else(bad)?;
        Ok(Self(Shape::Factor(cholesky.l())))
    }

    /// The mean distance within which a point finds the share `quantile` of all the weight, as in
    /// scikit-learn's `estimate_bandwidth`. Where points repeat so often that this distance is 0,
    /// it is half the least distance between different points, or 1 if all are equal.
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
        if chosen.len() > MOST_NEIGHBOURS {
            chosen.select_nth_unstable_by_key(MOST_NEIGHBOURS, rank);
            chosen.truncate(MOST_NEIGHBOURS);
        }
        chosen.sort_unstable_by_key(rank);
        let probes = &chosen[..MOST_PROBES.min(chosen.len())];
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
        check(if mean > 0.0 {
            mean
        } else {
            half_least_gap(points)
        })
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
            Shape::Uniform(width) => {
                for value in &mut units {
                    *value /= width;
                }
            }
            Shape::PerAxis(widths) => {
                for (value, width) in units.iter_mut().zip(widths.iter().cycle()) {
                    *value /= width;
                }
            }
            Shape::Factor(factor) => {
                for point in units.chunks_exact_mut(axes) {
                    factor.solve_lower_triangular_mut(&mut DVectorViewMut::from_slice(point, axes));
                }
            }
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

    /// Turns a gradient with respect to bandwidths into one with respect to the samples' own
    /// coordinates.
    pub(super) fn chain(&self, gradient: &mut [f64]) {
        match &self.0 {
            Shape::Uniform(width) => {
                for value in gradient {
                    *value /= width;
                }
            }
            Shape::PerAxis(widths) => {
                for (value, width) in gradient.iter_mut().zip(widths) {
                    *value /= width;
                }
            }
            Shape::Factor(factor) => {
                let mut gradient = DVectorViewMut::from_slice(gradient, factor.nrows());
                factor.tr_solve_lower_triangular_mut(&mut gradient);
            }
        }
    }
}
