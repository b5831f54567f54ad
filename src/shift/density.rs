//! The density that mean shift climbs: its value, its derivatives and the step at any point.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::index::Index;
use super::sums::{KernelSums, SampleColumns, SummableProfile, weighted_median};
use super::{Bandwidth, Lookup, Norm, Points};
use crate::error::{Result, ensure};

/// The kernel density `q(x) = Σ h(r) w` of a set of samples. Here `h` is the profile's shadow, `w`
/// is a sample's weight, and `r` is its squared distance from `x` in bandwidths.
/// [`MeanShift::density`](super::MeanShift::density) creates one.
///
/// Every method returns an error for a point that has the wrong length or is not finite.
///
/// ```
/// use modeseek::shift::{Bandwidth, MeanShift, Points, profile::Gaussian};
///
/// let samples = Points::new(1, [0.0, 0.4, 1.0, 6.0])?;
/// let density = MeanShift::new().profile(Gaussian).bandwidth(Bandwidth::uniform(1.0)?).density(&samples)?;
///
/// // The step maximises a bound that touches the density from below, so it cannot go down.
/// let (bound, next) = (density.bound(&[2.0])?, density.step(&[2.0])?.unwrap());
/// assert!(density.value(&[2.0])? < bound.value(&next)?);
/// assert!(bound.value(&next)? <= density.value(&next)?);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Clone)]
pub struct Density {
    /// A search index of the distinct samples, whose coordinates are divided by the bandwidth.
    index: Index,
    /// All samples, stored axis by axis, if there is no k-d tree. Every evaluation of the density
    /// then scans them all.
    all: Option<SampleColumns>,
    pub(super) method: ClimbOptions,
    pub(super) bandwidth: Bandwidth,
}

/// The options of a climb that do not depend on the samples or on the bandwidth.
#[derive(Clone)]
pub(super) struct ClimbOptions {
    pub profile: Arc<dyn SummableProfile>,
    pub norm: Norm,
    pub lookup: Lookup,
    /// Step length, in bandwidths, under which a climb has converged.
    pub tolerance: f64,
    pub max_steps: usize,
    /// Whether each step first tries Newton's method, and falls back to the ordinary mean shift
    /// step.
    pub accelerated: bool,
}

impl Density {
    /// Creates the density of distinct samples, which `units` holds already divided by the
    /// `bandwidth`.
    pub(super) fn new(units: Points, method: ClimbOptions, bandwidth: Bandwidth) -> Result<Self> {
        let reach = method.profile.reach();
        ensure!(
            reach > 0.0,
            InvalidOption,
            "a profile's reach must be positive, not {reach}"
        );
        let lookup = if reach.is_finite() {
            method.lookup
        } else {
            Lookup::Scan
        };
        let mut index = Index::new(units, lookup)?;
        if method.lookup == Lookup::Auto {
            index.drop_tree_unless_it_prunes(method.norm.radius(reach));
        }
        let all = (!index.has_tree())
            .then(|| SampleColumns::gather(index.points(), &index.candidates(&[], 0.0)));
        Ok(Self {
            index,
            all,
            method,
            bandwidth,
        })
    }

    /// Returns the density `q(x)` at the point `x`.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn value(&self, x: &[f64]) -> Result<f64> {
        Ok(self.sums_at(&self.units(x)?, false).density)
    }

    /// Returns the gradient `∇q(x)` of the density at the point `x`.
    ///
    /// # Errors
    ///
    /// If the norm is [`Norm::L1`], or `x` has the wrong length or is not finite.
    pub fn gradient(&self, x: &[f64]) -> Result<Vec<f64>> {
        let sums = self.smooth_sums(x, false)?;
        let mut gradient: Vec<f64> = sums
            .half_gradient
            .iter()
            .map(|half_gradient| 2.0 * half_gradient)
            .collect();
        self.bandwidth.chain(&mut gradient);
        Ok(gradient)
    }

    /// Returns the Hessian matrix `∇²q(x)` of the density at the point `x`, row by row.
    ///
    /// # Errors
    ///
    /// If the norm is [`Norm::L1`], or `x` has the wrong length or is not finite.
    pub fn hessian(&self, x: &[f64]) -> Result<Vec<f64>> {
        let sums = self.smooth_sums(x, true)?;
        let mut hessian: DMatrix<f64> = sums.curvature.unwrap_or_default() * -2.0;
        // The chain rule applies from both sides: to the columns, and then to the rows.
        for _ in 0..2 {
            for column in hessian.as_mut_slice().chunks_exact_mut(x.len()) {
                self.bandwidth.chain(column);
            }
            hessian.transpose_mut();
        }
        Ok(hessian.data.into())
    }

    /// Returns the point `m(x)` to which one mean shift step moves `x`, or `None` if no sample is
    /// within the profile's reach.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn step(&self, x: &[f64]) -> Result<Option<Vec<f64>>> {
        let point = self.units(x)?;
        let near = self.near(&point, 0.0);
        let sums = self.sums(&near, &point, false);
        let next = self.bound_maximum(&near, &point, &sums);
        Ok(next.map(|next| self.bandwidth.to_data(&next)))
    }

    /// Returns the point to which one step of Newton's method on the density moves `x`, or `None`
    /// if the Hessian is singular. Unlike a mean shift step, it can lower the density.
    ///
    /// # Errors
    ///
    /// If the norm is [`Norm::L1`], or `x` has the wrong length or is not finite.
    pub fn newton_step(&self, x: &[f64]) -> Result<Option<Vec<f64>>> {
        let sums = self.smooth_sums(x, true)?;
        let half_gradient = DVector::from_vec(sums.half_gradient);
        let solved = sums
            .curvature
            .and_then(|curvature| curvature.lu().solve(&half_gradient));
        let Some(step) = solved else {
            return Ok(None);
        };
        let step = self.bandwidth.to_data(step.as_slice());
        let next = x.iter().zip(step).map(|(x, step)| x + step);
        Ok(Some(next.collect()))
    }

    /// Returns the distinct samples, in bandwidths.
    pub(super) fn samples(&self) -> &Points {
        self.index.points()
    }

    pub(super) fn has_tree(&self) -> bool {
        self.index.has_tree()
    }

    pub(super) fn dimensions(&self) -> usize {
        self.index.points().dimensions()
    }

    /// Converts the caller's point `x` to bandwidths, and checks that it is finite and has the
    /// right length.
    pub(super) fn units(&self, x: &[f64]) -> Result<Vec<f64>> {
        self.bandwidth.point_to_units(self.dimensions(), x)
    }

    /// Returns the sums over the samples from which the density's gradient, and if `with_curvature`
    /// its Hessian, follow at `x`, given in the data's coordinates. It fails in the L1 norm, where
    /// the density has no derivatives.
    fn smooth_sums(&self, x: &[f64], with_curvature: bool) -> Result<KernelSums> {
        ensure!(
            self.method.norm == Norm::L2,
            InvalidOption,
            "the L1 density has corners, so it has no derivatives; use its bound or its step"
        );
        Ok(self.sums_at(&self.units(x)?, with_curvature))
    }

    /// Returns a set of samples that includes all within the profile's reach of any point within
    /// `margin` of `point`. Both arguments are in bandwidths.
    pub(super) fn near(&self, point: &[f64], margin: f64) -> Cow<'_, SampleColumns> {
        let radius = self.method.norm.radius(self.method.profile.reach()) + margin;
        match &self.all {
            Some(all) => Cow::Borrowed(all),
            None => {
                let candidates = self.index.candidates(point, radius);
                Cow::Owned(SampleColumns::gather(self.samples(), &candidates))
            }
        }
    }

    /// Sums the kernel over the samples in `near`, which gives the density, the total weight and
    /// the gradient at `point`, and if `with_curvature` the Hessian. `point` is in bandwidths.
    pub(super) fn sums(
        &self,
        near: &SampleColumns,
        point: &[f64],
        with_curvature: bool,
    ) -> KernelSums {
        self.method
            .profile
            .sums(near, self.method.norm, point, with_curvature)
    }

    /// Looks up the samples near `point`, given in bandwidths, and sums the kernel over them. That
    /// gives the density, the total weight and the gradient there, and if `with_curvature` the
    /// Hessian.
    pub(super) fn sums_at(&self, point: &[f64], with_curvature: bool) -> KernelSums {
        self.sums(&self.near(point, 0.0), point, with_curvature)
    }

    /// Returns the index in `near` and the weight (kernel value times sample weight) of each sample
    /// for which that weight is positive at `point`.
    pub(super) fn in_reach(&self, near: &SampleColumns, point: &[f64]) -> Vec<(usize, f64)> {
        let weighed = near
            .around(self.method.norm, point)
            .map(|(slot, weight, r)| (slot, weight * self.method.profile.value(r)));
        weighed.filter(|&(_, weight)| weight > 0.0).collect()
    }

    /// Returns where a mean shift step from `point` goes, which is the maximum of the lower bound
    /// that touches the density there (Fashing and Tomasi, Theorem 3). `sums` holds the kernel sums
    /// at `point`. Returns `None` if no sample lies under the kernel.
    pub(super) fn bound_maximum(
        &self,
        near: &SampleColumns,
        point: &[f64],
        sums: &KernelSums,
    ) -> Option<Vec<f64>> {
        let target: Vec<f64> = match self.method.norm {
            Norm::L2 => point
                .iter()
                .zip(&sums.half_gradient)
                .map(|(x, half_gradient)| x + half_gradient / sums.weight)
                .collect(),
            Norm::L1 => self.medians(near, point),
        };
        let is_finite = target.iter().all(|value| value.is_finite());
        (sums.weight > 0.0 && is_finite).then_some(target)
    }

    /// Returns the step in L1: along each axis, the median of the samples `near`, weighted by their
    /// kernel weights at `point`.
    fn medians(&self, near: &SampleColumns, point: &[f64]) -> Vec<f64> {
        let samples = self.in_reach(near, point);
        let mut medians = Vec::with_capacity(point.len());
        for (axis, &x) in point.iter().enumerate() {
            let values = near.axis(axis);
            let entries = samples.iter().map(|&(slot, weight)| (values[slot], weight));
            medians.push(weighted_median(entries.collect(), x));
        }
        medians
    }
}

impl fmt::Debug for Density {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Density")
            .field("bandwidth", &self.bandwidth)
            .field("norm", &self.method.norm)
            .finish_non_exhaustive()
    }
}
