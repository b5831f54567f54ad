//! Kernel profiles. A profile `k(r)` gives the weight of a sample at the squared distance `r`,
//! measured in bandwidths.

use libm::exp;

use crate::error::{Result, ensure};

/// A kernel profile `k(r)`, which gives the weight of a sample at the squared distance `r`, in
/// bandwidths. It must be non-negative, non-increasing and piecewise continuous, and have a finite
/// integral.
///
/// ```
/// use modeseek::shift::profile::Profile;
///
/// struct Triweight;
///
/// impl Profile for Triweight {
///     fn value(&self, r: f64) -> f64 { (1.0 - r).max(0.0).powi(3) }
///     fn derivative(&self, r: f64) -> f64 { -3.0 * (1.0 - r).max(0.0).powi(2) }
///     fn shadow(&self, r: f64) -> f64 { (1.0 - r).max(0.0).powi(4) / 4.0 }
/// }
/// assert_eq!(Triweight.value(0.5), 0.125);
/// ```
pub trait Profile: Send + Sync {
    /// Returns the profile's value `k(r)` at the squared distance `r`.
    fn value(&self, r: f64) -> f64;

    /// Returns the profile's derivative `k′(r)` at the squared distance `r`. At a jump it is taken
    /// as 0.
    fn derivative(&self, r: f64) -> f64;

    /// Returns the shadow `h(r)`, the integral of the profile from the squared distance `r` to
    /// infinity. The density that mean shift climbs is the weighted sum of the samples' shadows. In
    /// Fashing and Tomasi's definition, the offset `b` is 0 and the scale `c` is 1.
    fn shadow(&self, r: f64) -> f64;

    /// Returns the squared distance beyond which the profile is 0. The default is 1. A profile that
    /// is not truncated returns infinity.
    fn reach(&self) -> f64 {
        1.0
    }
}

/// Defines a profile that is 0 beyond `r = 1`, from the formulas of its value, derivative and
/// shadow up to there.
macro_rules! truncated {
    ($(#[$doc:meta])* $name:ident, |$r:ident| $value:expr, $derivative:expr, $shadow:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name;

        impl Profile for $name {
            #[inline]
            fn value(&self, $r: f64) -> f64 {
                if $r <= 1.0 { $value } else { 0.0 }
            }
            #[inline]
            fn derivative(&self, $r: f64) -> f64 {
                if $r < 1.0 { $derivative } else { 0.0 }
            }
            #[inline]
            fn shadow(&self, $r: f64) -> f64 {
                if $r < 1.0 { $shadow } else { 0.0 }
            }
        }
    };
}

truncated!(
    /// The flat profile, `k(r) = 1` for `r ≤ 1`. Its shadow is what EDISON calls the Epanechnikov
    /// kernel.
    Flat, |r| 1.0, 0.0, 1.0 - r
);
truncated!(
    /// The Epanechnikov profile, `k(r) = 1 − r` for `r ≤ 1`.
    Epanechnikov, |r| 1.0 - r, -1.0, (1.0 - r).powi(2) / 2.0
);
truncated!(
    /// The biweight profile, `k(r) = (1 − r)²` for `r ≤ 1`.
    Biweight, |r| (1.0 - r).powi(2), -2.0 * (1.0 - r), (1.0 - r).powi(3) / 3.0
);
truncated!(
    /// A Gaussian profile whose σ is half the bandwidth, cut off at the bandwidth: `k(r) =
    /// exp(−2r)` for `r ≤ 1`.
    TruncatedGaussian, |r| exp(-2.0 * r), -2.0 * exp(-2.0 * r), (exp(-2.0 * r) - exp(-2.0)) / 2.0
);

/// The Gaussian profile, `k(r) = exp(−r/2)`. It is not truncated, and the bandwidth is its σ.
#[derive(Debug, Clone, Copy, Default)]
pub struct Gaussian;

impl Profile for Gaussian {
    #[inline]
    fn value(&self, r: f64) -> f64 {
        exp(-r / 2.0)
    }
    #[inline]
    fn derivative(&self, r: f64) -> f64 {
        -self.value(r) / 2.0
    }
    #[inline]
    fn shadow(&self, r: f64) -> f64 {
        2.0 * self.value(r)
    }
    fn reach(&self) -> f64 {
        f64::INFINITY
    }
}

/// A piecewise constant profile, for which the mean shift step is Newton's step.
#[derive(Debug, Clone)]
pub struct PiecewiseConstant(Vec<(f64, f64)>);

impl PiecewiseConstant {
    /// Creates a staircase profile from `(end, height)` pairs. The profile has each `height` up to
    /// and including `r = end`, and is 0 after the last pair.
    ///
    /// # Errors
    ///
    /// If `steps` is empty, the ends do not increase, the heights increase, or any value is not
    /// positive and finite.
    pub fn new(steps: &[(f64, f64)]) -> Result<Self> {
        let positive = |value: f64| value > 0.0 && value.is_finite();
        let are_positive = steps
            .iter()
            .all(|&(end, height)| positive(end) && positive(height));
        let ends_rise = steps.is_sorted_by(|(end, _), (next, _)| end < next);
        let heights_never_rise = steps.is_sorted_by(|(_, height), (_, next)| height >= next);
        ensure!(
            !steps.is_empty() && are_positive && ends_rise && heights_never_rise,
            InvalidOption,
            "a piecewise constant profile needs positive, rising ends and positive heights that never rise"
        );
        Ok(Self(steps.to_vec()))
    }
}

impl Profile for PiecewiseConstant {
    fn value(&self, r: f64) -> f64 {
        let step = self.0.iter().find(|&&(end, _)| r <= end);
        step.map_or(0.0, |&(_, height)| height)
    }
    fn derivative(&self, _: f64) -> f64 {
        0.0
    }
    fn shadow(&self, r: f64) -> f64 {
        let mut start = r;
        let mut area = 0.0;
        for &(end, height) in &self.0 {
            if r < end {
                area += (end - start) * height;
                start = end;
            }
        }
        area
    }
    fn reach(&self) -> f64 {
        let (last_end, _) = self.0[self.0.len() - 1];
        last_end
    }
}
