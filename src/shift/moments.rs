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
    pub dimensions: usize,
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
        let (dimensions, len) = (points.dimensions(), chosen.len().next_multiple_of(LANES));
        let (mut values, mut weights) = (vec![0.0; dimensions * len], vec![0.0; len]);
        for (slot, &index) in chosen.iter().enumerate() {
            weights[slot] = points.weights()[index as usize];
            points
                .get(index as usize)
                .iter()
                .enumerate()
                .for_each(|(axis, &value)| values[axis * len + slot] = value);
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
            .filter(|sample| sample.1 > 0.0)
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
    for (factors, values) in factors
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(values.as_chunks::<LANES>().0)
    {
        for lane in 0..LANES {
            lanes[lane] += factors[lane] * (values[lane] - origin);
        }
    }
    let [a, b, c, d, e, f, g, h] = lanes;
    ((a + e) + (c + g)) + ((b + f) + (d + h))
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
                    let (start, len) = (batch * BATCH, weights.len());
                    let (r, k, h) = (&mut r.0[..len], &mut k.0[..len], &mut h.0[..len]);
                    samples.distances(norm, point, start, r);
                    for index in 0..len {
                        (k[index], h[index]) =
                            (self.value(r[index]) * weights[index], self.shadow(r[index]));
                    }
                    sums.density += weighted_sum(h, weights, 0.0);
                    sums.weight += weighted_sum(k, &[1.0; BATCH], 0.0);
                    for (axis, pull) in sums.pull.iter_mut().enumerate() {
                        *pull += weighted_sum(k, &samples.axis(axis)[start..], point[axis]);
                    }
                    let Some(curvature) = &mut sums.curvature else {
                        continue;
                    };
                    k.iter_mut()
                        .zip(r)
                        .zip(weights)
                        .for_each(|((slope, r), weight)| {
                            *slope = 2.0 * self.derivative(*r) * weight
                        });
                    for row in (0..dimensions).filter(|_| k.iter().any(|&slope| slope != 0.0)) {
                        for ((product, slope), s) in
                            h.iter_mut().zip(&*k).zip(&samples.axis(row)[start..])
                        {
                            *product = slope * (s - point[row]);
                        }
                        for column in 0..=row {
                            curvature[(row, column)] +=
                                weighted_sum(h, &samples.axis(column)[start..], point[column]);
                        }
                    }
                }
            },
        );
        if let Some(curvature) = &mut sums.curvature {
            curvature.fill_upper_triangle_with_lower_triangle();
            (0..dimensions).for_each(|axis| curvature[(axis, axis)] += sums.weight);
        }
        sums
    }
}

/// The weighted median. Where a whole interval qualifies, its point nearest to `current`.
pub(super) fn weighted_median(mut entries: Vec<(f64, f64)>, current: f64) -> f64 {
    entries.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (half, mut below) = (entries.iter().map(|entry| entry.1).sum::<f64>() / 2.0, 0.0);
    for (index, &(value, weight)) in entries.iter().enumerate() {
        below += weight;
        if below >= half {
            let next = entries
                .get(index + 1)
                .filter(|_| below == half)
                .map_or(value, |next| next.0);
            return current.clamp(value, next);
        }
    }
    current
}
