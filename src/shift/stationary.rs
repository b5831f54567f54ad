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
/// A jump of the profile is looked for within this share of `r`, on either side.
const JUMP_WIDTH: f64 = 1e-9;
/// The curvature that stands for a crease: far above the bound's own, which is 1.
const CREASE_CURVATURE: f64 = 1e4;
/// The eigensolver's limits. Where it gives up, the point counts as a maximum.
const EIGEN_TOLERANCE: f64 = 1e-14;
const MOST_EIGEN_ITERATIONS: usize = 10_000;
/// How far an L1 density is probed along each axis, in bandwidths.
const PROBE_LENGTH: f64 = 1e-4;
/// The share by which a probe must be higher, so that rounding does not count as a rise.
const LEAST_GAIN: f64 = 1e-12;

/// The directions in which the density rises from a point.
enum Rises {
    Nowhere,
    /// In some directions, this one among them.
    Along(Vec<f64>),
    /// In all directions, this one among them.
    Everywhere(Vec<f64>),
}

impl Rises {
    fn counted(rising: usize, directions: usize, line: Vec<f64>) -> Self {
        match rising {
            0 => Self::Nowhere,
            _ if rising == directions => Self::Everywhere(line),
            _ => Self::Along(line),
        }
    }
}

impl Density {
    /// The kind of a stationary point.
    pub(super) fn ending_at(&self, point: &[f64]) -> Ending {
        match self.rises(point) {
            Rises::Nowhere => Ending::Maximum,
            Rises::Along(_) => Ending::Saddle,
            Rises::Everywhere(_) => Ending::Minimum,
        }
    }

    /// A higher point close to a stationary one, if it is no maximum.
    pub(super) fn escape(&self, point: &[f64]) -> Option<Vec<f64>> {
        let (Rises::Along(line) | Rises::Everywhere(line)) = self.rises(point) else {
            return None;
        };
        let here = self.moments_at(point, false).density;
        let probe = |length: f64| {
            let moved = point.iter().zip(&line).map(|(x, line)| x + length * line);
            let moved: Vec<f64> = moved.collect();
            (self.moments_at(&moved, false).density, moved)
        };
        for length in ESCAPES {
            let forward = probe(length);
            let back = probe(-length);
            let (height, moved) = if forward.0 >= back.0 { forward } else { back };
            if height > here {
                return Some(moved);
            }
        }
        None
    }

    fn rises(&self, point: &[f64]) -> Rises {
        match self.method().norm {
            Norm::L2 => self.rises_by_curvature(point),
            Norm::L1 => self.rises_along_axes(point),
        }
    }

    /// Each eigenvector of the Hessian is a direction, and the line is the steepest.
    fn rises_by_curvature(&self, point: &[f64]) -> Rises {
        let near = self.near(point, SLIGHT);
        let profile = &self.method().profile;
        // A sample on a jump of the profile puts a crease in the density. The Hessian does not show
        // it, yet the density rises on leaving it.
        let is_jump = |r: f64| {
            let inside = profile.value(r * (1.0 - JUMP_WIDTH));
            let outside = profile.value(r * (1.0 + JUMP_WIDTH));
            inside - outside > SLIGHT * profile.value(0.0)
        };
        let mut creases = Vec::new();
        let mut bend = 0.0;
        let mut weight = 0.0;
        for (slot, sample_weight, r) in near.around(Norm::L2, point) {
            if is_jump(r) {
                creases.push(slot);
            }
            bend -= 2.0 * profile.derivative(r) * r * sample_weight;
            weight += profile.value(r) * sample_weight;
        }
        // The trace bounds every eigenvalue, which settles most modes without a matrix.
        if creases.is_empty() && bend <= weight {
            return Rises::Nowhere;
        }

        let moments = self.moments(&near, point, true);
        let mut curvature = moments.curvature.unwrap_or_default() / weight.max(f64::MIN_POSITIVE);
        for slot in creases {
            let offset = near.sample(slot).zip(point).map(|(sample, x)| sample - x);
            let across = DVector::from_iterator(point.len(), offset).normalize();
            curvature -= CREASE_CURVATURE * &across * across.transpose();
        }
        let Some(eigen) = curvature.try_symmetric_eigen(EIGEN_TOLERANCE, MOST_EIGEN_ITERATIONS)
        else {
            return Rises::Nowhere;
        };
        let rising = eigen.eigenvalues.iter().filter(|&&value| value < -SLIGHT);
        let steepest = eigen.eigenvectors.column(eigen.eigenvalues.imin());
        let line = steepest.iter().copied().collect();
        Rises::counted(rising.count(), point.len(), line)
    }

    /// The corners of an L1 density lie along the axes, so both ways along each are probed. The
    /// line is the first axis that rises.
    fn rises_along_axes(&self, point: &[f64]) -> Rises {
        let near = self.near(point, PROBE_LENGTH);
        let here = self.moments(&near, point, false).density;
        let mut rising = 0;
        let mut line = vec![0.0; point.len()];
        for axis in 0..point.len() {
            for length in [PROBE_LENGTH, -PROBE_LENGTH] {
                let mut moved = point.to_vec();
                moved[axis] += length;
                if self.moments(&near, &moved, false).density > here * (1.0 + LEAST_GAIN) {
                    if rising == 0 {
                        line[axis] = 1.0;
                    }
                    rising += 1;
                }
            }
        }
        Rises::counted(rising, 2 * point.len(), line)
    }
}
