//! Classifies the stationary point at which a climb stopped, and finds a way uphill from a saddle
//! or a minimum.

use nalgebra::DVector;

use super::{Density, Norm};

/// The kind of point at which a climb ended, or the reason why it stopped early.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The climb reached a mode: the density rises in no direction.
    Maximum,
    /// The climb stopped at a saddle: the density rises in some directions and not in others.
    Saddle,
    /// The climb stopped at a minimum: the density rises in every direction.
    Minimum,
    /// The climb reached its step limit before it converged.
    OutOfSteps,
    /// The climb could not move, because no sample is within the profile's reach.
    NoSamples,
}

/// Threshold under which a distance in bandwidths, or a relative difference, counts as zero. It was
/// set by hand, well above the rounding error of `f64`.
const SLIGHT: f64 = 1e-7;
/// Distances, in bandwidths, that are tried in turn to move off a saddle or a minimum. The first
/// that raises the density is taken. Set by hand.
const ESCAPES: [f64; 4] = [0.1, 0.02, 1e-3, 1e-5];
/// Relative change of a sample's squared distance, to either side, within which a discontinuity of
/// the kernel's profile is looked for. It was set by hand, just wide enough to cover rounding.
const JUMP_WIDTH: f64 = 1e-9;
/// The finite curvature that is assumed at a crease of the density, where a sample lies exactly on
/// a discontinuity of the kernel. Curvatures are divided by the total kernel weight, and any value
/// far above 1 serves.
const CREASE_CURVATURE: f64 = 1e4;
/// Convergence tolerance of the eigensolver that classifies a stationary point. It is close to the
/// precision of `f64`.
const EIGEN_TOLERANCE: f64 = 1e-14;
/// Iteration limit of the eigensolver. If it is reached, the point counts as a maximum. Set by
/// hand.
const MAX_EIGEN_ITERATIONS: usize = 10_000;
/// Distance, in bandwidths, at which an L1 density is probed along each axis. A larger value
/// overlooks narrower maxima. Set by hand.
const PROBE_LENGTH: f64 = 1e-4;
/// Least relative increase of an L1 density, a short way from a stationary point, that counts as a
/// rise. It was set by hand, just above the rounding error.
const MIN_GAIN: f64 = 1e-12;

/// The directions in which the density rises from a point.
enum Rises {
    /// The density rises in no direction.
    Nowhere,
    /// The density rises in some directions but not in all. The vector is one in which it rises.
    Along(Vec<f64>),
    /// The density rises in every direction. The vector is the one to move along.
    Everywhere(Vec<f64>),
}

impl Rises {
    /// Classifies a point at which `rising` of the tested `directions` lead uphill. `line` is one
    /// that does.
    fn counted(rising: usize, directions: usize, line: Vec<f64>) -> Self {
        match rising {
            0 => Self::Nowhere,
            _ if rising == directions => Self::Everywhere(line),
            _ => Self::Along(line),
        }
    }
}

impl Density {
    /// Returns whether the stationary `point`, in bandwidths, is a maximum, a saddle or a minimum.
    pub(super) fn ending_at(&self, point: &[f64]) -> Ending {
        match self.rises(point) {
            Rises::Nowhere => Ending::Maximum,
            Rises::Along(_) => Ending::Saddle,
            Rises::Everywhere(_) => Ending::Minimum,
        }
    }

    /// Returns a nearby point of higher density, or `None` if the stationary `point` is a maximum.
    /// Both are in bandwidths.
    pub(super) fn escape(&self, point: &[f64]) -> Option<Vec<f64>> {
        let (Rises::Along(line) | Rises::Everywhere(line)) = self.rises(point) else {
            return None;
        };
        let here = self.sums_at(point, false).density;
        let probe = |length: f64| {
            let moved = point.iter().zip(&line).map(|(x, line)| x + length * line);
            let moved: Vec<f64> = moved.collect();
            (self.sums_at(&moved, false).density, moved)
        };
        for length in ESCAPES {
            let forward = probe(length);
            let back = probe(-length);
            let (density, moved) = if forward.0 >= back.0 { forward } else { back };
            if density > here {
                return Some(moved);
            }
        }
        None
    }

    /// Finds the directions in which the density rises from the stationary `point`.
    fn rises(&self, point: &[f64]) -> Rises {
        match self.method.norm {
            Norm::L2 => self.rises_by_curvature(point),
            Norm::L1 => self.rises_along_axes(point),
        }
    }

    /// Finds the directions in which an L2 density rises from `point`, by the signs of the
    /// Hessian's eigenvalues. The result holds the eigenvector along which it rises fastest.
    fn rises_by_curvature(&self, point: &[f64]) -> Rises {
        let near = self.near(point, SLIGHT);
        let profile = &self.method.profile;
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

        let sums = self.sums(&near, point, true);
        let mut curvature = sums.curvature.unwrap_or_default() / weight.max(f64::MIN_POSITIVE);
        for slot in creases {
            let offset = near.sample(slot).zip(point).map(|(sample, x)| sample - x);
            let across = DVector::from_iterator(point.len(), offset).normalize();
            curvature -= CREASE_CURVATURE * &across * across.transpose();
        }
        let Some(eigen) = curvature.try_symmetric_eigen(EIGEN_TOLERANCE, MAX_EIGEN_ITERATIONS)
        else {
            return Rises::Nowhere;
        };
        let rising = eigen.eigenvalues.iter().filter(|&&value| value < -SLIGHT);
        let steepest = eigen.eigenvectors.column(eigen.eigenvalues.imin());
        let line = steepest.iter().copied().collect();
        Rises::counted(rising.count(), point.len(), line)
    }

    /// Finds the directions in which an L1 density rises from `point`. Its corners lie along the
    /// axes, so it is probed both ways along each axis. The result holds the first axis that rises.
    fn rises_along_axes(&self, point: &[f64]) -> Rises {
        let near = self.near(point, PROBE_LENGTH);
        let here = self.sums(&near, point, false).density;
        let mut rising = 0;
        let mut line = vec![0.0; point.len()];
        for axis in 0..point.len() {
            for length in [PROBE_LENGTH, -PROBE_LENGTH] {
                let mut moved = point.to_vec();
                moved[axis] += length;
                if self.sums(&near, &moved, false).density > here * (1.0 + MIN_GAIN) {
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
