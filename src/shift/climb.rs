//! One climb, plain or accelerated.

use nalgebra::DVector;

use super::clusters::Peak;
use super::moments::{Columns, Moments};
use super::{Density, Ending, Norm};
use crate::error::Result;

/// How much longer than the plain step a trial may be, in bandwidths. Longer ones too often land in
/// another basin.
const MOST_EXTRA: f64 = 0.5;
/// The least curvature that Newton's step assumes, as a share of the bound's own.
const LEAST_CURVATURE: f64 = 0.02;
/// The eigensolver's limits. Where it gives up, the plain step is taken.
const EIGEN_TOLERANCE: f64 = 1e-12;
const MOST_EIGEN_ITERATIONS: usize = 1000;

/// A climb in progress. As an iterator it gives the position after each step.
#[derive(Debug, Clone)]
pub struct Climb<'a> {
    density: &'a Density,
    climber: Climber,
}

/// Where and how a climb ended.
#[derive(Debug, Clone, PartialEq)]
pub struct End {
    position: Vec<f64>,
    density: f64,
    ending: Ending,
    steps: usize,
    passes: usize,
}

impl End {
    /// The last position.
    pub fn position(&self) -> &[f64] {
        &self.position
    }

    /// The density there.
    pub fn density(&self) -> f64 {
        self.density
    }

    /// What kind of place it is.
    pub fn ending(&self) -> Ending {
        self.ending
    }

    /// The number of steps taken.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The number of passes over the samples that they took. A trial step that is turned down adds
    /// one.
    pub fn passes(&self) -> usize {
        self.passes
    }
}

impl Density {
    /// The climb from `start`, to be taken step by step or finished at once.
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
    /// Takes the remaining steps.
    pub fn finish(mut self) -> End {
        while self.next().is_some() {}
        let Self { density, climber } = self;
        let height = density.moments_at(&climber.position, false).density;
        let ending = match climber.state {
            State::Stopped(ending) => ending,
            _ => density.ending_at(&climber.position),
        };
        End {
            position: density.bandwidth().to_own(&climber.position),
            density: height,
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
        Some(self.density.bandwidth().to_own(&self.climber.position))
    }
}

#[derive(Debug, Clone)]
enum State {
    /// The next pass is at the position.
    Climbing,
    /// The next pass is at `trial`. If the density there is under `promised`, the step goes to
    /// `plain`.
    Trying {
        trial: Vec<f64>,
        promised: f64,
        plain: Vec<f64>,
    },
    /// After a trial was kept: the pass at the position is done.
    Planning(Moments),
    Converged,
    Stopped(Ending),
}

/// A climb that advances one pass at a time, so that many can share one set of nearby samples.
#[derive(Debug, Clone)]
pub(super) struct Climber {
    position: Vec<f64>,
    /// The weight in reach at the latest position that a pass was made at.
    weight: f64,
    state: State,
    steps: usize,
    passes: usize,
}

impl Climber {
    pub fn new(density: &Density, position: Vec<f64>) -> Self {
        let state = if density.method().max_steps == 0 {
            State::Stopped(Ending::OutOfSteps)
        } else {
            State::Climbing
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
        matches!(self.state, State::Converged)
    }

    /// Whether it stopped with no sample in reach.
    pub fn is_lost(&self) -> bool {
        matches!(self.state, State::Stopped(Ending::NoSamples))
    }

    pub fn into_peak(self) -> Peak {
        Peak {
            position: self.position,
            height: self.weight,
        }
    }

    /// The point whose samples the next pass needs, or `None` at the end.
    pub fn probe(&self) -> Option<&[f64]> {
        match &self.state {
            State::Climbing | State::Planning(_) => Some(&self.position),
            State::Trying { trial, .. } => Some(trial),
            State::Converged | State::Stopped(_) => None,
        }
    }

    pub fn pass(&mut self, density: &Density, near: &Columns) {
        let accelerated = density.method().accelerated && density.method().norm == Norm::L2;
        match std::mem::replace(&mut self.state, State::Climbing) {
            State::Climbing => {
                self.passes += 1;
                let moments = density.moments(near, &self.position, accelerated);
                self.plan(density, near, moments);
            }
            State::Planning(moments) => self.plan(density, near, moments),
            State::Trying {
                trial,
                promised,
                plain,
            } => {
                self.passes += 1;
                let moments = density.moments(near, &trial, true);
                if moments.density >= promised {
                    self.state = State::Planning(moments);
                    self.go(density, trial);
                } else {
                    self.go(density, plain);
                }
            }
            ended => self.state = ended,
        }
    }

    fn plan(&mut self, density: &Density, near: &Columns, moments: Moments) {
        self.weight = moments.weight;
        let Some(plain) = density.target(near, &self.position, &moments) else {
            self.state = State::Stopped(Ending::NoSamples);
            return;
        };
        let length = Norm::L2.r(&plain, &self.position).sqrt();
        let worth_trying = length >= density.method().tolerance;
        // What the bound guarantees for the plain step.
        let promised = moments.density + moments.weight * length * length;
        if worth_trying && let Some(trial) = newton_trial(&self.position, moments) {
            self.state = State::Trying {
                trial,
                promised,
                plain,
            };
        } else {
            self.go(density, plain);
        }
    }

    fn go(&mut self, density: &Density, next: Vec<f64>) {
        let length = Norm::L2.r(&next, &self.position).sqrt();
        self.position = next;
        self.steps += 1;
        if length < density.method().tolerance || length == 0.0 {
            self.state = State::Converged;
        } else if self.steps >= density.method().max_steps {
            self.state = State::Stopped(Ending::OutOfSteps);
        }
    }
}

/// Newton's step on the density's logarithm, which is exact on a normal cluster from any distance,
/// with the curvature clamped and the length capped. `None` on a piecewise constant profile.
fn newton_trial(position: &[f64], moments: Moments) -> Option<Vec<f64>> {
    let curvature = moments.curvature?;
    // Where `k′` is 0 the curvature is the bound's own, and Newton's step is the plain one.
    if curvature
        .diagonal()
        .iter()
        .all(|&value| value == moments.weight)
    {
        return None;
    }
    let plain = DVector::from_vec(moments.pull) / moments.weight;
    let of_logarithm = curvature / moments.weight
        + 2.0 * moments.weight / moments.density * &plain * plain.transpose();
    let eigen = of_logarithm.try_symmetric_eigen(EIGEN_TOLERANCE, MOST_EIGEN_ITERATIONS)?;
    let mut along = eigen.eigenvectors.tr_mul(&plain);
    for (step, curvature) in along.iter_mut().zip(&eigen.eigenvalues) {
        *step /= curvature.max(LEAST_CURVATURE);
    }
    let step = (eigen.eigenvectors * along).cap_magnitude(plain.norm() + MOST_EXTRA);
    if !step.iter().all(|value| value.is_finite()) {
        return None;
    }
    let trial = position.iter().zip(&step).map(|(x, step)| x + step);
    Some(trial.collect())
}
