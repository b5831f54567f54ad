//! A profile as whole-number weights: a polynomial in the squared distance, in fixed point.
//!
//! Each term costs one 16-bit multiply-add, which is far faster in a vector than a table lookup.

use nalgebra::{SMatrix, SVector};

use crate::shift::profile::Profile;

/// Number of coefficients of the polynomial that approximates the kernel's weight at the squared
/// distance `r`. A quartic follows `exp(−2r)` to within one part in 4,000, and lower powers of
/// `1 − r` exactly.
pub(super) const TERMS: usize = 5;
/// The integer weight that stands for a kernel value of 1. With a larger value, Horner's rule would
/// overflow on the polynomial for a Gaussian.
const FULL: f64 = 4096.0;
/// Number of fractional bits in the variable and in the coefficients of the fixed-point polynomial
/// that gives the kernel's weights.
pub(super) const FRACTION_BITS: u32 = 16;

/// A fixed-point polynomial that gives a sample's weight from its squared distance.
#[derive(Debug, Clone)]
pub(super) struct Weights {
    /// The squared distance at which the polynomial's variable is 0: half the kernel's squared
    /// radius. Centring keeps the coefficients small.
    pub middle: i32,
    /// Number of bits by which the centred squared distance is shifted left, so that its high 16
    /// bits, the polynomial's variable, use their whole range.
    pub gain: u32,
    /// The coefficients, from the highest power down.
    pub coefficients: [i32; TERMS],
    /// The right shift that turns the polynomial's value into a weight.
    pub dropped_bits: u32,
}

impl Weights {
    /// Fits a fixed-point polynomial to the kernel's `profile`. `limit` is the kernel's squared
    /// radius and `pitch` the distance between pixels, both in lattice units (the filter's
    /// fixed-point units).
    pub fn new(profile: &dyn Profile, limit: i32, pitch: i32) -> Self {
        let middle = limit / 2;
        let gain = (limit - middle).leading_zeros() - 1;
        let one = f64::from(1 << FRACTION_BITS);

        // Interpolating at Chebyshev's nodes comes close to the best fit.
        let distance = |node: usize| {
            let angle = std::f64::consts::PI * (node as f64 + 0.5) / TERMS as f64;
            f64::from(limit) * (1.0 + libm::cos(angle)) / 2.0
        };
        let power = |node: usize, term: usize| {
            let variable =
                (f64::from(middle) - distance(node)) * f64::from(1 << gain) / (one * one);
            std::iter::repeat_n(variable, TERMS - 1 - term).product::<f64>()
        };
        let value = |node: usize, _| FULL * one * profile.value(distance(node) / f64::from(limit));
        let powers = SMatrix::<f64, TERMS, TERMS>::from_fn(power);
        let solution = powers
            .lu()
            .solve(&SVector::from_fn(value))
            .unwrap_or_default();
        let mut coefficients = std::array::from_fn(|term| solution[term].round() as i32);

        // A wide window gets coarser weights, so that its sums fit in 32 bits. It has so many
        // samples that their rounding averages out.
        let reach = limit.isqrt();
        let side = f64::from(2 * reach / pitch + 1);
        let most_sum = (FULL * side * side * f64::from(reach)) as u64;
        let dropped_bits = FRACTION_BITS + (most_sum.ilog2() + 1).saturating_sub(i32::BITS - 1);
        // Half a weight turns the final shift into a rounding, and one more unit makes up for the
        // truncations before it. So no weight is negative.
        coefficients[TERMS - 1] += (1 << (dropped_bits - 1)) + (1 << (FRACTION_BITS - 2));
        Self {
            middle,
            gain,
            coefficients,
            dropped_bits,
        }
    }

    /// Returns the kernel's weight at the squared `distance`, which must not exceed the squared
    /// radius.
    pub fn at(&self, distance: i32) -> i32 {
        let variable = ((self.middle - distance) << self.gain) >> FRACTION_BITS;
        let mut value = 0;
        for coefficient in self.coefficients {
            value = (value >> FRACTION_BITS) * variable + coefficient;
        }
        value >> self.dropped_bits
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shift::profile::{Biweight, Epanechnikov, TruncatedGaussian};

    #[test]
    fn weights_follow_their_profiles_and_are_never_negative() {
        let profiles: [&dyn Profile; 3] = [&Epanechnikov, &TruncatedGaussian, &Biweight];
        for profile in profiles {
            for spatial in [
                1.0f64, 1.99, 3.0, 7.3, 8.0, 32.0, 100.0, 181.0, 255.9, 256.0,
            ] {
                let pitch = (256.0 / spatial).ceil();
                let limit = (pitch * spatial).powi(2) as i32;
                let weights = Weights::new(profile, limit, pitch as i32);
                let full = FULL / f64::from(1 << (weights.dropped_bits - FRACTION_BITS));
                for distance in 0..=limit {
                    let exact = full * profile.value(f64::from(distance) / f64::from(limit));
                    let weight = weights.at(distance);
                    let error = (f64::from(weight) - exact).abs();
                    assert!(
                        weight >= 0 && error <= 0.5 + full / 2000.0,
                        "{spatial}: {weight}, {exact}"
                    );
                }
            }
        }
    }
}
