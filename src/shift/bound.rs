//! The lower bound that a mean shift step maximises.

use super::{Bandwidth, Density, Norm};
use crate::error::Result;

/// `ρ(x) = a − Σ k(r₀) w r`, where `r₀` is taken at the point of contact and `a` makes it touch
/// there.
///
/// It is nowhere above the density. In [`Norm::L2`] it is a paraboloid.
#[derive(Debug, Clone)]
pub struct Bound {
    bandwidth: Bandwidth,
    norm: Norm,
    contact: Vec<f64>,
    height: f64,
    /// Each sample that counts at the contact, with its `k(r₀) w`.
    terms: Vec<(Vec<f64>, f64)>,
}

impl Density {
    /// The lower bound that touches the density at `x`.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn bound(&self, x: &[f64]) -> Result<Bound> {
        Ok(Bound::new(self, self.units(x)?))
    }
}

impl Bound {
    fn new(density: &Density, contact: Vec<f64>) -> Self {
        let near = density.near(&contact, 0.0);
        let terms = density
            .in_reach(&near, &contact)
            .into_iter()
            .map(|(slot, weight)| (near.sample(slot).collect(), weight));
        let height = density.moments(&near, &contact, false).density;
        Self {
            bandwidth: density.bandwidth().clone(),
            norm: density.method().norm,
            terms: terms.collect(),
            contact,
            height,
        }
    }

    /// `ρ(x)`.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn value(&self, x: &[f64]) -> Result<f64> {
        let point = self.bandwidth.point_to_units(self.contact.len(), x)?;
        let fall = |(sample, weight): &(Vec<f64>, f64)| {
            weight * (self.norm.r(sample, &point) - self.norm.r(sample, &self.contact))
        };
        Ok(self.height - self.terms.iter().map(fall).sum::<f64>())
    }
}
