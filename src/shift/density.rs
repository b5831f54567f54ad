//! The density that mean shift climbs, and what it looks like at a point.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::index::Index;
use super::moments::{Columns, Moments, Pass, weighted_median};
use super::{Bandwidth, Bound, Climb, Lookup, Norm, Points};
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
    pub(super) index: Index,
    /// All of them, when there is no tree to ask.
    all: Option<Columns>,
    pub(super) method: Method,
    pub(super) bandwidth: Bandwidth,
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
        let mut index = Index::new(
            units,
            if reach.is_finite() {
                method.lookup
            } else {
                Lookup::Scan
            },
        )?;
        if method.lookup == Lookup::Auto {
            index.drop_tree_unless_it_prunes(method.norm.radius(reach));
        }
        let all = (!index.has_tree())
            .then(|| Columns::gather(&index.points, &index.candidates(&[], 0.0)));
        Ok(Self {
            index,
            all,
            method,
            bandwidth,
        })
    }

    /// `q(x)`.
    pub fn value(&self, x: &[f64]) -> Result<f64> {
        Ok(self.moments_at(&self.units(x)?, false).density)
    }

    /// `∇q(x)`. Not for [`Norm::L1`].
    pub fn gradient(&self, x: &[f64]) -> Result<Vec<f64>> {
        let mut gradient: Vec<f64> = self
            .smooth_moments(x, false)?
            .pull
            .iter()
            .map(|pull| 2.0 * pull)
            .collect();
        self.bandwidth.chain(&mut gradient);
        Ok(gradient)
    }

    /// `∇²q(x)`, row by row. Not for [`Norm::L1`].
    pub fn hessian(&self, x: &[f64]) -> Result<Vec<f64>> {
        let mut hessian: DMatrix<f64> =
            self.smooth_moments(x, true)?.curvature.unwrap_or_default() * -2.0;
        for _ in 0..2 {
            hessian
                .as_mut_slice()
                .chunks_exact_mut(x.len())
                .for_each(|column| self.bandwidth.chain(column));
            hessian.transpose_mut();
        }
        Ok(hessian.data.into())
    }

    /// Where the mean shift step from `x` lands, or `None` if no sample is in reach.
    pub fn step(&self, x: &[f64]) -> Result<Option<Vec<f64>>> {
        let point = self.units(x)?;
        let near = self.near(&point, 0.0);
        let next = self.target(&near, &point, &self.moments(&near, &point, false));
        Ok(next.map(|next| self.bandwidth.to_own(&next)))
    }

    /// Where Newton's step from `x` lands, or `None` if the Hessian is singular. It can lower the
    /// density. Not for [`Norm::L1`].
    pub fn newton_step(&self, x: &[f64]) -> Result<Option<Vec<f64>>> {
        let Moments {
            pull, curvature, ..
        } = self.smooth_moments(x, true)?;
        let step = curvature.and_then(|curvature| curvature.lu().solve(&DVector::from_vec(pull)));
        Ok(step.map(|step| {
            self.bandwidth
                .to_own(step.as_slice())
                .iter()
                .zip(x)
                .map(|(step, x)| x + step)
                .collect()
        }))
    }

    /// The lower bound that touches the density at `x`.
    pub fn bound(&self, x: &[f64]) -> Result<Bound> {
        Ok(Bound::new(self, self.units(x)?))
    }

    /// The climb from `start`, to be taken step by step or finished at once.
    pub fn climb(&self, start: &[f64]) -> Result<Climb<'_>> {
        Ok(Climb::new(self, self.units(start)?))
    }

    pub(super) fn dimensions(&self) -> usize {
        self.index.points.dimensions()
    }

    fn units(&self, x: &[f64]) -> Result<Vec<f64>> {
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
            None => Cow::Owned(Columns::gather(
                &self.index.points,
                &self.index.candidates(point, radius),
            )),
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
        weighed.filter(|sample| sample.1 > 0.0).collect()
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
            Norm::L1 => {
                let samples = self.in_reach(near, point);
                let along = |axis: usize| {
                    samples
                        .iter()
                        .map(|&(slot, weight)| (near.axis(axis)[slot], weight))
                        .collect()
                };
                point
                    .iter()
                    .enumerate()
                    .map(|(axis, &x)| weighted_median(along(axis), x))
                    .collect()
            }
        };
        (moments.weight > 0.0 && target.iter().all(|value| value.is_finite())).then_some(target)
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
