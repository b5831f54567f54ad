//! The density that mean shift climbs, and what it looks like at a point.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::index::Index;
use super::moments::{Columns, Moments, Pass, weighted_median};
use super::{Bandwidth, Lookup, Norm, Points};
use crate::error::{Result, ensure};

/// `q(x) = Σ h(r) w`, where `h` is a profile's shadow and `r` is a sample's distance from `x`.
/// [`MeanShift::density`](super::MeanShift::density) makes one.
///
/// Every method returns an error for a point of the wrong length, or one that is not finite.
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
    /// The distinct samples, in bandwidths.
    index: Index,
    /// All of them, when there is no tree to ask.
    all: Option<Columns>,
    method: Method,
    bandwidth: Bandwidth,
}

/// How to climb, whatever the samples.
#[derive(Clone)]
pub(super) struct Method {
    pub profile: Arc<dyn Pass>,
    pub norm: Norm,
    pub lookup: Lookup,
    pub tolerance: f64,
    pub max_steps: usize,
    pub accelerated: bool,
}

impl Density {
    pub(super) fn new(units: Points, method: Method, bandwidth: Bandwidth) -> Result<Self> {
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
            .then(|| Columns::gather(index.points(), &index.candidates(&[], 0.0)));
        Ok(Self {
            index,
            all,
            method,
            bandwidth,
        })
    }

    /// `q(x)`.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn value(&self, x: &[f64]) -> Result<f64> {
        Ok(self.moments_at(&self.units(x)?, false).density)
    }

    /// `∇q(x)`.
    ///
    /// # Errors
    ///
    /// In [`Norm::L1`], or if `x` has the wrong length or is not finite.
    pub fn gradient(&self, x: &[f64]) -> Result<Vec<f64>> {
        let moments = self.smooth_moments(x, false)?;
        let mut gradient: Vec<f64> = moments.pull.iter().map(|pull| 2.0 * pull).collect();
        self.bandwidth.chain(&mut gradient);
        Ok(gradient)
    }

    /// `∇²q(x)`, row by row.
    ///
    /// # Errors
    ///
    /// In [`Norm::L1`], or if `x` has the wrong length or is not finite.
    pub fn hessian(&self, x: &[f64]) -> Result<Vec<f64>> {
        let moments = self.smooth_moments(x, true)?;
        let mut hessian: DMatrix<f64> = moments.curvature.unwrap_or_default() * -2.0;
        // The chain rule applies from both sides: to the columns, and then to the rows.
        for _ in 0..2 {
            for column in hessian.as_mut_slice().chunks_exact_mut(x.len()) {
                self.bandwidth.chain(column);
            }
            hessian.transpose_mut();
        }
        Ok(hessian.data.into())
    }

    /// Where the mean shift step from `x` lands, or `None` if no sample is in reach.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn step(&self, x: &[f64]) -> Result<Option<Vec<f64>>> {
        let point = self.units(x)?;
        let near = self.near(&point, 0.0);
        let moments = self.moments(&near, &point, false);
        let next = self.target(&near, &point, &moments);
        Ok(next.map(|next| self.bandwidth.to_own(&next)))
    }

    /// Where Newton's step from `x` lands, or `None` if the Hessian is singular. It can lower the
    /// density.
    ///
    /// # Errors
    ///
    /// In [`Norm::L1`], or if `x` has the wrong length or is not finite.
    pub fn newton_step(&self, x: &[f64]) -> Result<Option<Vec<f64>>> {
        let moments = self.smooth_moments(x, true)?;
        let pull = DVector::from_vec(moments.pull);
        let solved = moments
            .curvature
            .and_then(|curvature| curvature.lu().solve(&pull));
        let Some(step) = solved else {
            return Ok(None);
        };
        let step = self.bandwidth.to_own(step.as_slice());
        let next = x.iter().zip(step).map(|(x, step)| x + step);
        Ok(Some(next.collect()))
    }

    /// The distinct samples, in bandwidths.
    pub(super) fn samples(&self) -> &Points {
        self.index.points()
    }

    pub(super) fn has_tree(&self) -> bool {
        self.index.has_tree()
    }

    pub(super) fn method(&self) -> &Method {
        &self.method
    }

    pub(super) fn bandwidth(&self) -> &Bandwidth {
        &self.bandwidth
    }

    pub(super) fn dimensions(&self) -> usize {
        self.index.points().dimensions()
    }

    /// `x` in bandwidths.
    pub(super) fn units(&self, x: &[f64]) -> Result<Vec<f64>> {
        self.bandwidth.point_to_units(self.dimensions(), x)
    }

    fn smooth_moments(&self, x: &[f64], with_curvature: bool) -> Result<Moments> {
        ensure!(
            self.method.norm == Norm::L2,
            InvalidOption,
            "the L1 density has corners, so it has no derivatives; use its bound or its step"
        );
        Ok(self.moments_at(&self.units(x)?, with_curvature))
    }

    /// At least the samples in reach of every point within `margin` of `point`.
    pub(super) fn near(&self, point: &[f64], margin: f64) -> Cow<'_, Columns> {
        let radius = self.method.norm.radius(self.method.profile.reach()) + margin;
        match &self.all {
            Some(all) => Cow::Borrowed(all),
            None => {
                let candidates = self.index.candidates(point, radius);
                Cow::Owned(Columns::gather(self.samples(), &candidates))
            }
        }
    }

    pub(super) fn moments(&self, near: &Columns, point: &[f64], with_curvature: bool) -> Moments {
        self.method
            .profile
            .moments(near, self.method.norm, point, with_curvature)
    }

    pub(super) fn moments_at(&self, point: &[f64], with_curvature: bool) -> Moments {
        self.moments(&self.near(point, 0.0), point, with_curvature)
    }

    /// The slot and `k(r) w` of each sample that counts at `point`.
    pub(super) fn in_reach(&self, near: &Columns, point: &[f64]) -> Vec<(usize, f64)> {
        let weighed = near
            .around(self.method.norm, point)
            .map(|(slot, weight, r)| (slot, weight * self.method.profile.value(r)));
        weighed.filter(|&(_, weight)| weight > 0.0).collect()
    }

    /// The maximum of the bound at `point`, whose `moments` are given.
    pub(super) fn target(
        &self,
        near: &Columns,
        point: &[f64],
        moments: &Moments,
    ) -> Option<Vec<f64>> {
        let target: Vec<f64> = match self.method.norm {
            Norm::L2 => point
                .iter()
                .zip(&moments.pull)
                .map(|(x, pull)| x + pull / moments.weight)
                .collect(),
            Norm::L1 => self.medians(near, point),
        };
        let is_finite = target.iter().all(|value| value.is_finite());
        (moments.weight > 0.0 && is_finite).then_some(target)
    }

    /// The weighted median of the samples in reach, along each axis.
    fn medians(&self, near: &Columns, point: &[f64]) -> Vec<f64> {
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
