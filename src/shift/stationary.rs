//! What kind of place a climb stopped at, and the way off it if it is no maximum.

use nalgebra::DVector;

use super::{Density, Norm};

/// How a climb ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The density rises in no direction: a mode.
    Maximum,
    /// The density rises in some directions and not in others.
    Saddle,
    /// The density rises in every direction.
    Minimum,
    /// The step limit was reached first.
    OutOfSteps,
    /// No sample is in reach.
    NoSamples,
}

/// A distance, or a share of a value, that is small and still well above rounding.
const SLIGHT: f64 = 1e-7;
/// How far to move off a saddle or a minimum, in bandwidths. The first that gains is taken.
const ESCAPES: [f64; 4] = [0.1, 0.02, 1e-3, 1e-5];

impl Density {
    /// The kind of a stationary point, and unless it is a maximum, a line along which the density rises.
    pub(super) fn shape_at(&self, point: &[f64]) -> (Ending, Option<Vec<f64>>) {
        let (rising, directions, line) = match self.method.norm {
            Norm::L2 => self.rises_by_curvature(point),
            Norm::L1 => self.rises_along_axes(point),
        };
        match rising {
            0 => (Ending::Maximum, None),
            _ if rising == directions => (Ending::Minimum, Some(line)),
            _ => (Ending::Saddle, Some(line)),
        }
    }

    /// A higher point close to a stationary one, if it is no maximum.
    pub(super) fn escape(&self, point: &[f64]) -> Option<Vec<f64>> {
        let line = self.shape_at(point).1?;
        let here = self.moments_at(point, false).density;
        ESCAPES.iter().find_map(|length| {
            let [forward, back] = [*length, -length].map(|length| {
                let moved: Vec<f64> = point
                    .iter()
                    .zip(&line)
                    .map(|(x, line)| x + length * line)
                    .collect();
                (self.moments_at(&moved, false).density, moved)
            });
            let (height, moved) = if forward.0 >= back.0 { forward } else { back };
            (height > here).then_some(moved)
        })
    }

    /// Returns how many directions rise, out of how many, and the steepest.
    fn rises_by_curvature(&self, point: &[f64]) -> (usize, usize, Vec<f64>) {
        let (near, profile) = (self.near(point, SLIGHT), &self.method.profile);
        // A sample on a jump of the profile puts a crease in the density. The Hessian does not show
        // it, yet the density rises on leaving it.
        let is_jump = |r: f64| {
            profile.value(r * (1.0 - 1e-9)) - profile.value(r * (1.0 + 1e-9))
                > SLIGHT * profile.value(0.0)
        };
        let (mut creases, mut bend, mut weight) = (Vec::new(), 0.0, 0.0);
        for (slot, sample_weight, r) in near.around(Norm::L2, point) {
            creases.extend(is_jump(r).then_some(slot));
            bend -= 2.0 * profile.derivative(r) * r * sample_weight;
            weight += profile.value(r) * sample_weight;
        }
        // The trace bounds every eigenvalue, which settles most modes without a matrix.
        if creases.is_empty() && bend <= weight {
            return (0, point.len(), Vec::new());
        }
        let mut curvature = self
            .moments(&near, point, true)
            .curvature
            .unwrap_or_default()
            / weight.max(f64::MIN_POSITIVE);
        for slot in creases {
            let across = DVector::from_iterator(
                point.len(),
                near.sample(slot).zip(point).map(|(s, x)| s - x),
            )
            .normalize();
            curvature -= 1e4 * &across * across.transpose();
        }
        let Some(eigen) = curvature.try_symmetric_eigen(1e-14, 10_000) else {
            return (0, point.len(), Vec::new());
        };
        let rising = eigen
            .eigenvalues
            .iter()
            .filter(|&&value| value < -SLIGHT)
            .count();
        (
            rising,
            point.len(),
            eigen
                .eigenvectors
                .column(eigen.eigenvalues.imin())
                .iter()
                .copied()
                .collect(),
        )
    }

    /// The corners of an L1 density lie along the axes, so both ways along each are probed.
    fn rises_along_axes(&self, point: &[f64]) -> (usize, usize, Vec<f64>) {
        let near = self.near(point, 1e-4);
        let here = self.moments(&near, point, false).density;
        let (mut rising, mut line) = (0, vec![0.0; point.len()]);
        for (axis, length) in (0..point.len()).flat_map(|axis| [(axis, 1e-4), (axis, -1e-4)]) {
            let mut moved = point.to_vec();
            moved[axis] += length;
            if self.moments(&near, &moved, false).density > here * (1.0 + 1e-12) {
                line[axis] += f64::from(rising == 0);
                rising += 1;
            }
        }
        (rising, 2 * point.len(), line)
    }
}
