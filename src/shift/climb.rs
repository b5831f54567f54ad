//! A single climb: mean shift steps from one start until they converge. An accelerated climb tries
//! Newton's step first, and keeps it if it gains as much as the bound guarantees for the plain
//! step.

use nalgebra::DVector;

use super::clusters::Peak;
use super::sums::{KernelSums, SampleColumns};
use super::{Density, Ending, Norm};
use crate::error::Result;

/// Length, in bandwidths, by which a Newton step may exceed the ordinary mean shift step. With a
/// larger value, trials too often land in the basin of another mode. It is a heuristic.
const MAX_EXTRA_LENGTH: f64 = 0.5;
/// Least curvature that Newton's step assumes along any direction, as a fraction of the curvature
/// of the quadratic lower bound that an ordinary mean shift step maximises. A larger value gives
/// shorter steps where the density is flat or convex. It is a heuristic.
const MIN_CURVATURE: f64 = 0.02;
/// Convergence tolerance of the eigensolver in Newton's step. Set by hand.
const EIGEN_TOLERANCE: f64 = 1e-12;
/// Iteration limit of the eigensolver in Newton's step. If it is reached, the plain step is taken.
/// Set by hand.
const MAX_EIGEN_ITERATIONS: usize = 1000;

/// A sequence of mean shift steps from one start. As an iterator, it yields the position after each
/// step. [`Density::climb`] creates one.
#[derive(Debug, Clone)]
pub struct Climb<'a> {
    density: &'a Density,
    climber: Climber,
}

/// The outcome of a finished climb: where it stopped, why, and how much work it took.
#[derive(Debug, Clone, PartialEq)]
pub struct End {
    position: Vec<f64>,
    density: f64,
    ending: Ending,
    steps: usize,
    passes: usize,
}

impl End {
    /// Returns the position at which the climb ended.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// Returns the value of the density where the climb ended.
    pub fn density(&self) -> f64 {
        self.density
    }

    /// Returns whether the climb ended at a maximum, a saddle or a minimum, or why it stopped
    /// early.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// Returns the number of steps that the climb took.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Returns how many times the climb summed the kernel over the nearby samples: once for each
    /// step, and once more for each trial of Newton's step that was rejected.
    pub fn passes(&self) -> usize {
        self.passes
    }
}

impl Density {
    /// Returns the climb from `start`, which can be iterated step by step or finished at once.
    ///
    /// # Errors
    ///
    /// If `start` has the wrong length or is not finite.
    pub fn climb(&self, start: &[f64]) -> Result<Climb<'_>> {
        let climber = Climber::new(self, self.units(start)?);
        Ok(Climb {
            density: self,
            climber,
        })
    }
}

impl Climb<'_> {
    /// Takes all remaining steps, and returns where and how the climb ended.
    pub fn finish(mut self) -> End {
        while self.next().is_some() {}
        let Self { density, climber } = self;
        let final_density = density.sums_at(&climber.position, false).density;
        let ending = match climber.state {
            ClimbState::Stopped(ending) => ending,
            _ => density.ending_at(&climber.position),
        };
        End {
            position: density.bandwidth.to_data(&climber.position),
            density: final_density,
            ending,
            steps: climber.steps,
            passes: climber.passes,
        }
    }
}

impl Iterator for Climb<'_> {
    type Item = Vec<f64>;

    fn next(&mut self) -> Option<Vec<f64>> {
        let steps = self.climber.steps;
        while self.climber.steps == steps {
            let near = self.density.near(self.climber.probe()?, 0.0);
            self.climber.pass(self.density, &near);
        }
        Some(self.density.bandwidth.to_data(&self.climber.position))
    }
}

/// What a mean shift climb does the next time that it is advanced, or why it has ended.
#[derive(Debug, Clone)]
enum ClimbState {
    /// The climb will next sum the kernel at its current position, and choose a step from that.
    Climbing,
    /// The climb will next evaluate the density at `trial`, the end of a Newton step. If it is
    /// below `promised`, the density that an ordinary mean shift step is sure to reach, the climb
    /// goes to `plain`, the end of that step, instead.
    Trying {
        trial: Vec<f64>,
        promised: f64,
        plain: Vec<f64>,
    },
    /// A Newton step was accepted. Its kernel sums are kept here, so choosing the next step needs
    /// no new sums.
    Planning(KernelSums),
    /// The last step was shorter than the tolerance.
    Converged,
    /// The climb stopped before it converged, for this reason.
    Stopped(Ending),
}

/// The state of a mean shift climb that advances by one evaluation of the density at a time, so
/// that many climbs can share one set of nearby samples. Its coordinates are in bandwidths.
#[derive(Debug, Clone)]
pub(super) struct Climber {
    position: Vec<f64>,
    /// The total kernel weight at the position from which the latest step was planned.
    weight: f64,
    state: ClimbState,
    steps: usize,
    passes: usize,
}

impl Climber {
    pub fn new(density: &Density, position: Vec<f64>) -> Self {
        let state = if density.method.max_steps == 0 {
            ClimbState::Stopped(Ending::OutOfSteps)
        } else {
            ClimbState::Climbing
        };
        Self {
            position,
            weight: 0.0,
            state,
            steps: 0,
            passes: 0,
        }
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn has_converged(&self) -> bool {
        matches!(self.state, ClimbState::Converged)
    }

    /// Returns whether the climb stopped because no sample was in reach.
    pub fn is_lost(&self) -> bool {
        matches!(self.state, ClimbState::Stopped(Ending::NoSamples))
    }

    /// Returns the climb's final position as a candidate for a mode. Its height, by which
    /// candidates are ranked, is the sum of the kernel weights at the last step.
    pub fn into_peak(self) -> Peak {
        Peak {
            position: self.position,
            height: self.weight,
        }
    }

    /// Returns the point at which the climb will next evaluate the density, and so needs the nearby
    /// samples, or `None` if it has ended.
    pub fn probe(&self) -> Option<&[f64]> {
        match &self.state {
            ClimbState::Climbing | ClimbState::Planning(_) => Some(&self.position),
            ClimbState::Trying { trial, .. } => Some(trial),
            ClimbState::Converged | ClimbState::Stopped(_) => None,
        }
    }

    /// Advances the climb by at most one evaluation of the density and one step. `near` must
    /// include all samples under the kernel at the point that [`probe`](Self::probe) returns.
    pub fn pass(&mut self, density: &Density, near: &SampleColumns) {
        let accelerated = density.method.accelerated && density.method.norm == Norm::L2;
        match std::mem::replace(&mut self.state, ClimbState::Climbing) {
            ClimbState::Climbing => {
                self.passes += 1;
                let sums = density.sums(near, &self.position, accelerated);
                self.plan(density, near, sums);
            }
            ClimbState::Planning(sums) => self.plan(density, near, sums),
            ClimbState::Trying {
                trial,
                promised,
                plain,
            } => {
                self.passes += 1;
                let sums = density.sums(near, &trial, true);
                if sums.density >= promised {
                    self.state = ClimbState::Planning(sums);
                    self.go(density, trial);
                } else {
                    self.go(density, plain);
                }
            }
            ended => self.state = ended,
        }
    }

    /// Chooses the next move from the kernel sums at the current position: it either takes the
    /// plain step, or schedules a trial of Newton's step.
    fn plan(&mut self, density: &Density, near: &SampleColumns, sums: KernelSums) {
        self.weight = sums.weight;
        let Some(plain) = density.bound_maximum(near, &self.position, &sums) else {
            self.state = ClimbState::Stopped(Ending::NoSamples);
            return;
        };
        let length = Norm::L2.r(&plain, &self.position).sqrt();
        let worth_trying = length >= density.method.tolerance;
        // What the bound guarantees for the plain step.
        let promised = sums.density + sums.weight * length * length;
        if worth_trying && let Some(trial) = newton_trial(&self.position, sums) {
            self.state = ClimbState::Trying {
                trial,
                promised,
                plain,
            };
        } else {
            self.go(density, plain);
        }
    }

    /// Moves to `next`, and ends the climb if that step was under the tolerance or was the last one
    /// allowed.
    fn go(&mut self, density: &Density, next: Vec<f64>) {
        let length = Norm::L2.r(&next, &self.position).sqrt();
        self.position = next;
        self.steps += 1;
        if length < density.method.tolerance || length == 0.0 {
            self.state = ClimbState::Converged;
        } else if self.steps >= density.method.max_steps {
            self.state = ClimbState::Stopped(Ending::OutOfSteps);
        }
    }
}

/// Returns the point to which Newton's step on the logarithm of the density moves `position`. On a
/// normal cluster that step is exact from any distance. The curvature is clamped and the length is
/// capped.
///
/// Returns `None` if the step cannot be computed, or equals the plain step, as it does for a
/// piecewise constant profile (Theorem 2).
fn newton_trial(position: &[f64], sums: KernelSums) -> Option<Vec<f64>> {
    let curvature = sums.curvature?;
    // Where `k′` is 0 the curvature is the bound's own, and Newton's step is the plain one.
    if curvature
        .diagonal()
        .iter()
        .all(|&value| value == sums.weight)
    {
        return None;
    }
    let plain = DVector::from_vec(sums.half_gradient) / sums.weight;
    let of_logarithm =
        curvature / sums.weight + 2.0 * sums.weight / sums.density * &plain * plain.transpose();
    let eigen = of_logarithm.try_symmetric_eigen(EIGEN_TOLERANCE, MAX_EIGEN_ITERATIONS)?;
    let mut along = eigen.eigenvectors.tr_mul(&plain);
    for (step, curvature) in along.iter_mut().zip(&eigen.eigenvalues) {
        *step /= curvature.max(MIN_CURVATURE);
    }
    let step = (eigen.eigenvectors * along).cap_magnitude(plain.norm() + MAX_EXTRA_LENGTH);
    if !step.iter().all(|value| value.is_finite()) {
        return None;
    }
    let trial = position.iter().zip(&step).map(|(x, step)| x + step);
    Some(trial.collect())
}
