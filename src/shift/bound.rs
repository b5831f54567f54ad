//! The lower bound that a mean shift step maximises.

use super::{Bandwidth, Density, Norm};
use crate::error::Result;

/// The lower bound on a density that touches it at one point `x₀`, and whose maximum is the mean
/// shift step from there. [`Density::bound`] creates one.
///
/// It is `ρ(x) = a − Σ k(r₀) w r`, where `r₀` and `r` are a sample's squared distances from `x₀`
/// and `x`, and `a` makes it equal the density at `x₀`. In [`Norm::L2`] it is a paraboloid.
#[derive(Debug, Clone)]
pub struct Bound {
    bandwidth: Bandwidth,
    norm: Norm,
    /// The point `x₀` at which the bound touches the density, in bandwidths.
    contact: Vec<f64>,
    /// The density at the point where the lower bound touches it.
    density_at_contact: f64,
    /// The coordinates and the weight (kernel value times sample weight) of each sample under the
    /// kernel at the point where the lower bound touches the density.
    terms: Vec<(Vec<f64>, f64)>,
}

impl Density {
    /// Returns the lower bound that touches the density at the point `x`.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn bound(&self, x: &[f64]) -> Result<Bound> {
        let contact = self.units(x)?;
        let near = self.near(&contact, 0.0);
        let terms = self
            .in_reach(&near, &contact)
            .into_iter()
            .map(|(slot, weight)| (near.sample(slot).collect(), weight));
        let density_at_contact = self.sums(&near, &contact, false).density;
        Ok(Bound {
            bandwidth: self.bandwidth.clone(),
            norm: self.method.norm,
            terms: terms.collect(),
            contact,
            density_at_contact,
        })
    }
}

impl Bound {
    /// Returns the bound's value `ρ(x)` at the point `x`. It never exceeds the density there.
    ///
    /// # Errors
    ///
    /// If `x` has the wrong length or is not finite.
    pub fn value(&self, x: &[f64]) -> Result<f64> {
        let point = self.bandwidth.point_to_units(self.contact.len(), x)?;
        let fall = |(sample, weight): &(Vec<f64>, f64)| {
            weight * (self.norm.r(sample, &point) - self.norm.r(sample, &self.contact))
        };
        Ok(self.density_at_contact - self.terms.iter().map(fall).sum::<f64>())
    }
}
