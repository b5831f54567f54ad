//! One pass over the samples near a point. All coordinates here are in bandwidths.

use nalgebra::DMatrix;

use super::Points;
use super::profile::Profile;
use crate::simd;

/// What `r`, the argument of the profile, measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Norm {
    /// The squared Euclidean distance. The step is the weighted mean.
    #[default]
    L2,
    /// The sum of the absolute differences. The step is the weighted median of each coordinate.
    L1,
}

/// Every `r` is scaled by this, so that rounding cannot push a sample off the profile's very edge.
const EDGE_SLACK: f64 = 1.0 - 1e-13;
/// Sums are kept in this many lanes whatever the vector width, so that they round alike everywhere.
const LANES: usize = 8;
const BATCH: usize = 32 * LANES;

impl Norm {
    pub(super) fn r(self, a: &[f64], b: &[f64]) -> f64 {
        let term = |(a, b): (&f64, &f64)| {
            if self == Self::L1 {
                (a - b).abs()
            } else {
                (a - b) * (a - b)
            }
        };
        a.iter().zip(b).map(term).sum()
    }

    /// The Euclidean radius of a ball that holds all points with `r` up to `reach`.
    pub(super) fn radius(self, reach: f64) -> f64 {
        if self == Self::L1 {
            reach
        } else {
            reach.sqrt()
        }
    }
}

/// Samples stored axis by axis, padded to whole lanes with samples of no weight.
#[derive(Debug, Clone, Default)]
pub(super) struct Columns {
    dimensions: usize,
    values: Vec<f64>,
    weights: Vec<f64>,
}

/// The sums over the samples at one point. `d` is a sample less the point.
#[derive(Debug, Clone, Default)]
pub(super) struct Moments {
    /// `Σ h w`.
    pub density: f64,
    /// `Σ k w`.
    pub weight: f64,
    /// `Σ k w d`: half the gradient.
    pub pull: Vec<f64>,
    /// `Σ w (k I + 2 k′ d dᵀ)`: minus half the Hessian. Only on request.
    pub curvature: Option<DMatrix<f64>>,
}

impl Columns {
    pub fn gather(points: &Points, chosen: &[u32]) -> Self {
        let dimensions = points.dimensions();
        let len = chosen.len().next_multiple_of(LANES);
        let mut values = vec![0.0; dimensions * len];
        let mut weights = vec![0.0; len];
        for (slot, &index) in chosen.iter().enumerate() {
            weights[slot] = points.weights()[index as usize];
            for (axis, &value) in points.get(index as usize).iter().enumerate() {
                values[axis * len + slot] = value;
            }
        }
        Self {
            dimensions,
            values,
            weights,
        }
    }

    #[inline(always)]
    pub fn axis(&self, axis: usize) -> &[f64] {
        &self.values[axis * self.weights.len()..][..self.weights.len()]
    }

    /// Each sample that has weight, as its slot, its weight and its `r` from `point`.
    pub fn around<'a>(
        &'a self,
        norm: Norm,
        point: &[f64],
    ) -> impl Iterator<Item = (usize, f64, f64)> + use<'a> {
        let mut r = vec![0.0; self.weights.len()];
        self.distances(norm, point, 0, &mut r);
        self.weights
            .iter()
            .zip(r)
            .enumerate()
            .map(|(slot, (&weight, r))| (slot, weight, r))
            .filter(|&(_, weight, _)| weight > 0.0)
    }

    pub fn sample(&self, slot: usize) -> impl Iterator<Item = f64> {
        (0..self.dimensions).map(move |axis| self.axis(axis)[slot])
    }

    #[inline(always)]
    fn distances(&self, norm: Norm, point: &[f64], start: usize, out: &mut [f64]) {
        for (group, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut r = [0.0; LANES];
            for (axis, x) in point.iter().enumerate() {
                let values =
                    &self.values[axis * self.weights.len() + start + group * LANES..][..LANES];
                for lane in 0..LANES {
                    let difference = values[lane] - x;
                    r[lane] += if norm == Norm::L1 {
                        difference.abs()
                    } else {
                        difference * difference
                    };
                }
            }
            *out = r.map(|r| r * EDGE_SLACK);
        }
    }
}

/// Room for one value per sample of a batch, aligned for whole-vector access.
#[repr(align(64))]
struct Scratch([f64; BATCH]);

/// `Σ factors[i] × (values[i] − origin)`.
#[inline(always)]
fn weighted_sum(factors: &[f64], values: &[f64], origin: f64) -> f64 {
    let mut lanes = [0.0; LANES];
    let (factors, _) = factors.as_chunks::<LANES>();
    let (values, _) = values.as_chunks::<LANES>();
    for (factors, values) in factors.iter().zip(values) {
        for lane in 0..LANES {
            lanes[lane] += factors[lane] * (values[lane] - origin);
        }
    }
    let [a, b, c, d, e, f, g, h] = lanes;
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// Adds `Σ slope × d dᵀ` to the lower triangle, over the batch of samples that begins at `start`.
#[inline(always)]
fn add_outer_products(
    curvature: &mut DMatrix<f64>,
    samples: &Columns,
    start: usize,
    point: &[f64],
    slopes: &[f64],
    products: &mut [f64],
) {
    if slopes.iter().all(|&slope| slope == 0.0) {
        return;
    }
    for row in 0..point.len() {
        let values = &samples.axis(row)[start..];
        for ((product, slope), value) in products.iter_mut().zip(slopes).zip(values) {
            *product = slope * (value - point[row]);
        }
        for column in 0..=row {
            let values = &samples.axis(column)[start..];
            curvature[(row, column)] += weighted_sum(products, values, point[column]);
        }
    }
}

/// A profile together with the pass that is compiled for it.
pub(super) trait Pass: Profile {
    fn moments(
        &self,
        samples: &Columns,
        norm: Norm,
        point: &[f64],
        with_curvature: bool,
    ) -> Moments;
}

impl<P: Profile> Pass for P {
    fn moments(
        &self,
        samples: &Columns,
        norm: Norm,
        point: &[f64],
        with_curvature: bool,
    ) -> Moments {
        let dimensions = point.len();
        let curvature = with_curvature.then(|| DMatrix::zeros(dimensions, dimensions));
        let mut sums = Moments {
            density: 0.0,
            weight: 0.0,
            pull: vec![0.0; dimensions],
            curvature,
        };
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                let [r, k, h] = &mut [const { Scratch([0.0; BATCH]) }; 3];
                for (batch, weights) in samples.weights.chunks(BATCH).enumerate() {
                    let start = batch * BATCH;
                    let len = weights.len();
                    let r = &mut r.0[..len];
                    let k = &mut k.0[..len];
                    let h = &mut h.0[..len];
                    samples.distances(norm, point, start, r);
                    for index in 0..len {
                        k[index] = self.value(r[index]) * weights[index];
                        h[index] = self.shadow(r[index]);
                    }
                    sums.density += weighted_sum(h, weights, 0.0);
                    sums.weight += weighted_sum(k, &[1.0; BATCH], 0.0);
                    for (axis, pull) in sums.pull.iter_mut().enumerate() {
                        *pull += weighted_sum(k, &samples.axis(axis)[start..], point[axis]);
                    }
                    if let Some(curvature) = &mut sums.curvature {
                        // The profile's and the shadow's values are summed, so their room is free.
                        let slopes = k;
                        for index in 0..len {
                            slopes[index] = 2.0 * self.derivative(r[index]) * weights[index];
                        }
                        add_outer_products(curvature, samples, start, point, slopes, h);
                    }
                }
            },
        );
        if let Some(curvature) = &mut sums.curvature {
            curvature.fill_upper_triangle_with_lower_triangle();
            for axis in 0..dimensions {
                curvature[(axis, axis)] += sums.weight;
            }
        }
        sums
    }
}

/// The median of `(value, weight)` pairs. Where a whole interval qualifies, its point nearest to
/// `current`.
pub(super) fn weighted_median(mut entries: Vec<(f64, f64)>, current: f64) -> f64 {
    entries.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let half = entries.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let mut below = 0.0;
    for (index, &(value, weight)) in entries.iter().enumerate() {
        below += weight;
        if below >= half {
            let interval_end = match entries.get(index + 1) {
                Some(&(next, _)) if below == half => next,
                _ => value,
            };
            return current.clamp(value, interval_end);
        }
    }
    current
}
