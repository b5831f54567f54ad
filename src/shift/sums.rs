//! The inner loop of mean shift: one pass over the samples near a point, which sums the density,
//! the step and the curvature there. All coordinates are in bandwidths.

use nalgebra::DMatrix;

use super::Points;
use super::profile::Profile;
use crate::simd;

/// The way in which the distance `r` from a point to a sample is measured, before the profile is
/// applied to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Norm {
    /// The squared Euclidean distance. The step is the weighted mean.
    #[default]
    L2,
    /// The sum of the absolute differences. The step is the weighted median of each coordinate.
    L1,
}

/// Factor just under 1 by which every sample's distance (squared, in L2) is multiplied, so that
/// rounding cannot push a sample at the very edge of the kernel outside it.
const EDGE_SLACK: f64 = 1.0 - 1e-13;
/// Number of partial sums that are kept side by side. It is fixed, whatever the processor's vector
/// width, so that sums round the same way everywhere. Eight `f64` fill an AVX-512 register.
const LANES: usize = 8;
/// Number of samples that are processed together when the kernel is summed at a point. Their
/// scratch buffers live on the stack. Set by hand; changing it changes the rounding of the sums.
const BATCH: usize = 32 * LANES;

impl Norm {
    /// Returns the distance `r` between two points, to which the kernel's profile is applied: the
    /// squared Euclidean distance in L2, and the Manhattan distance in L1.
    pub(super) fn r(self, a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| self.term(a - b)).sum()
    }

    /// Returns what a `difference` along one axis adds to the distance: its square in L2, and its
    /// magnitude in L1.
    #[inline(always)]
    fn term(self, difference: f64) -> f64 {
        match self {
            Self::L1 => difference.abs(),
            Self::L2 => difference * difference,
        }
    }

    /// Returns the Euclidean radius of a ball that holds all points within `reach`, which is a
    /// squared distance in L2 and a Manhattan distance in L1.
    pub(super) fn radius(self, reach: f64) -> f64 {
        match self {
            Self::L1 => reach,
            Self::L2 => reach.sqrt(),
        }
    }
}

/// A set of samples stored axis by axis, for vectorised loops. It is padded to a multiple of
/// [`LANES`] with samples of weight 0. A sample's position in it is called its slot.
#[derive(Debug, Clone, Default)]
pub(super) struct SampleColumns {
    dimensions: usize,
    values: Vec<f64>,
    weights: Vec<f64>,
}

/// The sums over all samples at one point. In the formulas, `k` and `h` are the profile and its
/// shadow, `w` is a sample's weight, and `d` is the vector from the point to the sample.
#[derive(Debug, Clone, Default)]
pub(super) struct KernelSums {
    /// The density at the point, `Σ h w`: the sum of each sample's weight times the shadow (the
    /// integrated kernel profile) at its distance.
    pub density: f64,
    /// The total kernel weight at the point, `Σ k w`: the sum of each sample's weight times the
    /// kernel's value. It is the denominator of the mean shift step.
    pub weight: f64,
    /// Half the gradient of the density, `Σ k w d`: the sum of the vectors to the samples, each
    /// times its weight and the kernel's value. It is the numerator of the mean shift step.
    pub half_gradient: Vec<f64>,
    /// Minus half the Hessian of the density, `Σ w (k I + 2 k′ d dᵀ)`, for samples of weight `w` at
    /// the offset `d` and the kernel profile `k`. It is `None` unless it was asked for.
    pub curvature: Option<DMatrix<f64>>,
}

impl SampleColumns {
    /// Copies the `points` whose indices are `chosen` into columns.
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

    /// Returns every sample's coordinate along one `axis`.
    #[inline(always)]
    pub fn axis(&self, axis: usize) -> &[f64] {
        &self.values[axis * self.weights.len()..][..self.weights.len()]
    }

    /// Returns the index, the weight and the distance from `point` (squared, in L2) of each sample
    /// whose weight is positive.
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

    /// Returns the coordinates of the sample at the index `slot`.
    pub fn sample(&self, slot: usize) -> impl Iterator<Item = f64> {
        (0..self.dimensions).map(move |axis| self.axis(axis)[slot])
    }

    /// Fills `out` with the distances from `point` (squared, in L2) of consecutive samples,
    /// beginning at the index `start`.
    #[inline(always)]
    fn distances(&self, norm: Norm, point: &[f64], start: usize, out: &mut [f64]) {
        for (group, out) in out.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut r = [0.0; LANES];
            for (axis, x) in point.iter().enumerate() {
                let values =
                    &self.values[axis * self.weights.len() + start + group * LANES..][..LANES];
                for lane in 0..LANES {
                    r[lane] += norm.term(values[lane] - x);
                }
            }
            *out = r.map(|r| r * EDGE_SLACK);
        }
    }
}

/// A buffer with one value for each sample of a batch, aligned for vector loads and stores.
#[repr(align(64))]
struct Scratch([f64; BATCH]);

/// Returns `Σ factors[i] × (values[i] − origin)`, summed in a fixed order. The length of `factors`
/// must be a multiple of [`LANES`].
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

/// Adds `Σ slope × d dᵀ` to the lower triangle of `curvature`, where `d` is the vector from `point`
/// to each sample of the batch that begins at slot `start`. `products` is scratch space.
#[inline(always)]
fn add_outer_products(
    curvature: &mut DMatrix<f64>,
    samples: &SampleColumns,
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

/// A kernel profile with its own compiled copy of the loop over the samples. Through this trait,
/// summing the kernel at a point costs one dynamic call, rather than one for each sample.
pub(super) trait SummableProfile: Profile {
    /// Sums the kernel over the `samples`, which gives the density, the total weight and the
    /// gradient at `point`. The Hessian is computed only if `with_curvature` is true.
    fn sums(
        &self,
        samples: &SampleColumns,
        norm: Norm,
        point: &[f64],
        with_curvature: bool,
    ) -> KernelSums;
}

impl<P: Profile> SummableProfile for P {
    fn sums(
        &self,
        samples: &SampleColumns,
        norm: Norm,
        point: &[f64],
        with_curvature: bool,
    ) -> KernelSums {
        let dimensions = point.len();
        let curvature = with_curvature.then(|| DMatrix::zeros(dimensions, dimensions));
        let mut sums = KernelSums {
            density: 0.0,
            weight: 0.0,
            half_gradient: vec![0.0; dimensions],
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
                    for (axis, half_gradient) in sums.half_gradient.iter_mut().enumerate() {
                        *half_gradient +=
                            weighted_sum(k, &samples.axis(axis)[start..], point[axis]);
                    }
                    if let Some(curvature) = &mut sums.curvature {
                        // The profile's and the shadow's values have been summed, so reuse their buffers.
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

/// Returns the weighted median of `(value, weight)` pairs. If a whole interval of values qualifies,
/// it returns the one nearest to `current`.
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
