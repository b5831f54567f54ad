//! The vector form of [`Weights`](weights::Weights), which weighs one sample in each lane.

use fearless_simd::prelude::*;

use super::lanes::{Ints, add_dot};
use crate::filter::engine::weights::{self, FRACTION_BITS};

/// The polynomial that gives the kernel's weight from a squared distance, with its constants
/// repeated in every SIMD lane.
pub(super) struct Polynomial<S: Simd> {
    middle: Ints<S>,
    gain: u32,
    coefficients: [Ints<S>; weights::TERMS],
    dropped_bits: u32,
}

impl<S: Simd> Polynomial<S> {
    #[inline(always)]
    pub fn new(simd: S, weights: Option<&weights::Weights>) -> Self {
        let zero = Ints::<S>::splat(simd, 0);
        let mut polynomial = Self {
            middle: zero,
            gain: 0,
            coefficients: [zero; weights::TERMS],
            dropped_bits: 0,
        };
        if let Some(weights) = weights {
            polynomial.middle += weights.middle;
            polynomial.gain = weights.gain;
            polynomial.dropped_bits = weights.dropped_bits;
            for (lanes, coefficient) in polynomial.coefficients.iter_mut().zip(weights.coefficients)
            {
                *lanes += coefficient;
            }
        }
        polynomial
    }

    #[inline(always)]
    pub fn middle(&self) -> Ints<S> {
        self.middle
    }

    /// Returns the kernel's weight for the sample in each lane. `centred` is
    /// [`middle`](Self::middle), half the squared radius, minus the sample's squared distance.
    #[inline(always)]
    pub fn at(&self, centred: Ints<S>) -> Ints<S> {
        // With the variable in the high half and 0 in the low, a dot product takes the value's high
        // half and multiplies it, which is a whole step of Horner's rule.
        const { assert!(FRACTION_BITS == 16) };
        let variable = (centred << self.gain) & !0xFFFF;
        let mut value = self.coefficients[0];
        for term in 1..weights::TERMS {
            value = add_dot::<S>(self.coefficients[term], value, variable);
        }
        value >> self.dropped_bits
    }
}
