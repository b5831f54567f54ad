//! The definition of one mean shift step, wholly in integers. Every back end gives exactly this.
//!
//! 1. Each sample whose squared distance from the point is at most [`Spec::limit`] gets a
//!    [weight](Spec::weight).
//! 2. Along each axis, the weighted differences from the point are added up, and [`Spec::step`]
//!    turns that sum into a move.
//! 3. The climb goes on if the move's squared length is at least [`Spec::least_step`], for at most
//!    [`Spec::max_steps`] steps.
//!
//! Weights have 4,096 levels up to a radius of about 20 and fewer beyond, down to 16. Sums of whole
//! numbers do not depend on their order, so every shortcut gives exactly the plain result.

use super::weights::Weights;
use crate::filter::lattice::Lattice;
use crate::options::{Climbing, Kernel};

/// The integer parameters of a mean shift step, and of when a climb stops.
#[derive(Debug, Clone)]
pub(in crate::filter) struct Spec {
    limit: i32,
    /// The kernel's weights, or `None` for the flat kernel, where every weight is 1.
    weights: Option<Weights>,
    least_step: i32,
    max_steps: usize,
}

impl Spec {
    pub fn new(lattice: &Lattice, climbing: &Climbing) -> Self {
        let kernel = climbing.kernel;
        let radius = lattice.radius;
        let limit = (radius * radius) as i32;
        let weights = || Weights::new(kernel.profile(), limit, lattice.pitch);
        let shortest = climbing.tolerance * radius;
        Self {
            limit,
            weights: (kernel != Kernel::Flat).then(weights),
            least_step: ((shortest * shortest).ceil() as i32).max(1),
            max_steps: climbing.max_steps,
        }
    }

    /// Returns the square of the kernel's radius, measured in lattice units (the filter's
    /// fixed-point units). Samples at a greater squared distance have no weight.
    pub fn limit(&self) -> i32 {
        self.limit
    }

    /// Returns the kernel's radius, rounded down to whole lattice units (the filter's fixed-point
    /// units). No sample further than that along any axis has weight.
    pub fn reach(&self) -> i32 {
        self.limit.isqrt()
    }

    pub(super) fn weights(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    /// Returns the kernel's weight for a sample at the squared `distance`, which must not exceed
    /// the squared radius.
    pub fn weight(&self, distance: i32) -> i32 {
        self.weights
            .as_ref()
            .map_or(1, |weights| weights.at(distance))
    }

    /// Returns the move along one axis, from the sum of the weighted differences and the sum of the
    /// weights.
    ///
    /// The mean is rounded to the nearest unit, a tie to the even one. So a move lands nearer to
    /// the true mean than it started, the bound rises, and no climb with the flat kernel can go
    /// round in a circle.
    pub fn step(&self, differences: i32, weight: i32) -> i32 {
        if weight == 0 {
            return 0;
        }
        let floor = differences.div_euclid(weight);
        let twice_rest = 2 * differences.rem_euclid(weight);
        let rounds_up = twice_rest > weight || (twice_rest == weight && floor % 2 != 0);
        floor + i32::from(rounds_up)
    }

    /// Returns the convergence threshold: a climb ends after a step whose squared length, in
    /// fixed-point units, is below it.
    pub fn least_step(&self) -> i32 {
        self.least_step
    }

    pub fn max_steps(&self) -> usize {
        self.max_steps
    }
}
