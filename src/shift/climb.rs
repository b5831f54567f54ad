//! One climb, plain or accelerated.

use nalgebra::DVector;

use super::moments::{Columns, Moments};
use super::{Density, Ending, Norm};

/// How much longer than the plain step a trial may be, in bandwidths. Longer ones too often land in
/// another basin.
const MOST_EXTRA: f64 = 0.5;
/// The least curvature that Newton's step assumes, as a share of the bound's own.
const LEAST_CURVATURE: f64 = 0.02;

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

    /// The number of passes over the samples that they took. A trial step that is turned down adds one.
    pub fn passes(&self) -> usize {
        self.passes
    }
}

impl<'a> Climb<'a> {
    pub(super) fn new(density: &'a Density, start: Vec<f64>) -> Self {
        Self {
            density,
            climber: Climber::new(density, start),
        }
    }

    /// Takes the remaining steps.
    pub fn finish(mut self) -> End {
        self.by_ref().for_each(drop);
        let (
            density,
            Climber {
                position,
                state,
                steps,
                passes,
                ..
            },
        ) = (self.density, self.climber);
        let height = density.moments_at(&position, false).density;
        let ending = match state {
            State::Stopped(ending) => ending,
            _ => density.shape_at(&position).0,
        };
        End {
            position: density.bandwidth.to_own(&position),
            density: height,
            ending,
            steps,
            passes,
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
        Some(self.density.bandwidth.to_own(&self.climber.position))
    }
}

#[derive(Debug, Clone)]
pub(super) enum State {
    /// The next pass is at the position.
    Climbing,
    /// The next pass is at `trial`. If the density there is under `promised`, the step goes to `plain`.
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
    pub position: Vec<f64>,
    /// The weight in reach at the latest position that a pass was made at.
    pub weight: f64,
    pub state: State,
    pub steps: usize,
    passes: usize,
}

impl Climber {
    pub fn new(density: &Density, position: Vec<f64>) -> Self {
        let state = if density.method.max_steps == 0 {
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

    /// The point whose samples the next pass needs, or `None` at the end.
    pub fn probe(&self) -> Option<&[f64]> {
        match &self.state {
            State::Climbing | State::Planning(_) => Some(&self.position),
            State::Trying { trial, .. } => Some(trial),
            State::Converged | State::Stopped(_) => None,
        }
    }

    pub fn pass(&mut self, density: &Density, near: &Columns) {
        let accelerated = density.method.accelerated && density.method.norm == Norm::L2;
        match std::mem::replace(&mut self.state, State::Climbing) {
            State::Climbing => {
                self.passes += 1;
                self.plan(
                    density,
                    near,
                    density.moments(near, &self.position, accelerated),
                );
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
        let worth_trying = length >= density.method.tolerance;
        // What the bound guarantees for the plain step.
        let promised = moments.density + moments.weight * length * length;
        match worth_trying
            .then(|| newton_trial(&self.position, moments))
            .flatten()
        {
            Some(trial) => {
                self.state = State::Trying {
                    trial,
                    promised,
                    plain,
                }
            }
            None => self.go(density, plain),
        }
    }

    fn go(&mut self, density: &Density, next: Vec<f64>) {
        let length = Norm::L2.r(&next, &self.position).sqrt();
        self.position = next;
        self.steps += 1;
        if length < density.method.tolerance || length == 0.0 {
            self.state = State::Converged;
        } else if self.steps >= density.method.max_steps {
            self.state = State::Stopped(Ending::OutOfSteps);
        }
    }
}

/// Newton's step on the density's logarithm, which is exact on a normal cluster from any distance, with
/// the curvature clamped and the length capped. `None` on a piecewise constant profile.
fn newton_trial(position: &[f64], moments: Moments) -> Option<Vec<f64>> {
    let curvature = moments.curvature.filter(|curvature| {
        curvature
            .diagonal()
            .iter()
            .any(|&value| value != moments.weight)
    })?;
    let plain = DVector::from_vec(moments.pull) / moments.weight;
    let of_logarithm = curvature / moments.weight
        + 2.0 * moments.weight / moments.density * &plain * plain.transpose();
    let eigen = of_logarithm.try_symmetric_eigen(1e-12, 1000)?;
    let mut along = eigen.eigenvectors.tr_mul(&plain);
    along
        .iter_mut()
        .zip(&eigen.eigenvalues)
        .for_each(|(step, curvature)| *step /= curvature.max(LEAST_CURVATURE));
    let step = (eigen.eigenvectors * along).cap_magnitude(plain.norm() + MOST_EXTRA);
    step.iter().all(|value| value.is_finite()).then(|| {
        position
            .iter()
            .zip(&step)
            .map(|(x, step)| x + step)
            .collect()
    })
}
