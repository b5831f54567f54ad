//! A profile as whole-number weights, which scalar and vector code compute to the same bit.

use std::ops::{Add, Mul, Sub};

use crate::shift::profile::Profile;

/// The weight where the profile is 1.
const FULL: f64 = 65536.0;

/// The lowest polynomial, in Newton's form, that follows a profile to within half a unit of weight.
#[derive(Debug)]
pub(super) struct Weights {
    /// `(node, coefficient)`, the highest term first.
    terms: Vec<(f64, f64)>,
}

impl Weights {
    /// `limit` is the squared radius in lattice units.
    pub fn new(profile: &dyn Profile, limit: f64) -> Self {
        let exact = |r: f64| FULL * profile.value(r / limit);
        let mut count = 1;
        loop {
            let chebyshev =
                |index: usize| (std::f64::consts::PI * (index as f64 + 0.5) / count as f64).cos();
            let nodes = (0..count).map(|index| (limit * (1.0 + chebyshev(index)) / 2.0).round());
            let mut terms: Vec<(f64, f64)> = nodes.map(|node| (node, exact(node))).collect();
            for order in 1..count {
                for index in (order..count).rev() {
                    terms[index].1 = (terms[index].1 - terms[index - 1].1)
                        / (terms[index].0 - terms[index - order].0);
                }
            }
            terms.reverse();
            let weights = Self { terms };
            let mut checks = (0..=64).map(|step| limit * f64::from(step) / 64.0);
            if count == 12
                || checks.all(|r| (weights.polynomial(r, |value| value) - exact(r)).abs() < 0.5)
            {
                return weights;
            }
            count += 1;
        }
    }

    #[inline(always)]
    fn polynomial<V>(&self, r: V, splat: impl Fn(f64) -> V) -> V
    where
        V: Copy + Add<f64, Output = V> + Sub<f64, Output = V> + Mul<Output = V>,
    {
        let mut value = splat(self.terms[0].1);
        for &(node, coefficient) in &self.terms[1..] {
            value = value * (r - node) + coefficient;
        }
        value
    }

    /// The weight at squared distance `r`, which must be inside the ball.
    #[inline(always)]
    pub fn at<V>(&self, r: V, splat: impl Fn(f64) -> V) -> V
    where
        V: Copy + Add<f64, Output = V> + Sub<f64, Output = V> + Mul<Output = V>,
    {
        const ROUNDER: f64 = (3u64 << 51) as f64;
        if self.terms.len() == 1 {
            splat(1.0)
        } else {
            (self.polynomial(r, splat) + ROUNDER) - ROUNDER
        }
    }
}
