//! A smooth chain of cubics through samples, by least squares.
//!
//! Each knot has a place and a velocity, which its two spans share. Both are solved for together,
//! so the pixels' steps average out along the whole curve. A span that strays too far is split.

use kurbo::{CubicBez, ParamCurve, ParamCurveDeriv, Point, Vec2};

use super::sides::Sample;

/// The share of its tolerance that a sample may lie from the curve.
const CURVE_SHARE: f64 = 0.8;
/// Times that the knots are solved for before the spans are judged. In between, each sample finds
/// its nearest place on the curve anew.
const PASSES: usize = 3;
/// Sweeps over the knots in one solution. Only neighbours are coupled, and weakly.
const SWEEPS: usize = 6;
/// The weight, in samples, that holds each control point near its chord. A span of few samples
/// would otherwise be free to loop.
const STIFFNESS: f64 = 0.02;

#[derive(Debug, Clone, Copy)]
struct Knot {
    sample: usize,
    /// The place, and the velocity per unit of length.
    values: [Vec2; 2],
}

/// One span's part of the normal equations. The unknowns are the values of its two knots.
#[derive(Default)]
struct Equations {
    matrix: [[f64; 4]; 4],
    right: [Vec2; 4],
}

impl Equations {
    fn add(&mut self, basis: [f64; 4], target: Vec2, weight: f64) {
        for (row, own) in basis.into_iter().enumerate() {
            for (entry, other) in self.matrix[row].iter_mut().zip(basis) {
                *entry += weight * own * other;
            }
            self.right[row] += weight * own * target;
        }
    }
}

struct Spline<'a> {
    samples: &'a [Sample],
    is_closed: bool,
    /// For each sample, the length of the way up to it.
    lengths: Vec<f64>,
    /// For each sample, its parameter within its span.
    parameters: Vec<f64>,
    knots: Vec<Knot>,
}

/// The curve runs from the first sample to the last. If it `is_closed`, those are the same, and it
/// is smooth there too. `knots` are the samples, in order, at which it first has further knots.
pub(super) fn fit(samples: &[Sample], knots: &[usize], is_closed: bool) -> Vec<CubicBez> {
    let mut spline = Spline::new(samples, is_closed);
    let last = samples.len() - 1;
    let inner = knots
        .iter()
        .copied()
        .filter(|&knot| 0 < knot && knot < last);
    spline.add_knots([0].into_iter().chain(inner).chain([last]));
    loop {
        let mut splits = Vec::new();
        for _ in 0..PASSES {
            spline.solve();
            splits = spline.project();
            if splits.is_empty() && !is_closed {
                break;
            }
        }
        if splits.is_empty() {
            return spline.spans().map(|span| spline.cubic(span)).collect();
        }
        spline.add_knots(splits);
    }
}

impl<'a> Spline<'a> {
    fn new(samples: &'a [Sample], is_closed: bool) -> Self {
        /// Keeps the lengths rising where a corner falls on a sample.
        const LEAST_STEP: f64 = 0.1;
        let mut lengths = vec![0.0];
        for (index, pair) in samples.windows(2).enumerate() {
            let step = (pair[1].point - pair[0].point).length();
            lengths.push(lengths[index] + step.max(LEAST_STEP));
        }
        Self {
            samples,
            is_closed,
            lengths,
            parameters: vec![0.0; samples.len()],
            knots: Vec::new(),
        }
    }

    fn spans(&self) -> std::ops::Range<usize> {
        0..self.knots.len() - 1
    }

    /// The samples at a span's two knots.
    fn ends(&self, span: usize) -> [usize; 2] {
        [self.knots[span].sample, self.knots[span + 1].sample]
    }

    fn length(&self, span: usize) -> f64 {
        let [first, last] = self.ends(span);
        self.lengths[last] - self.lengths[first]
    }

    /// Also spreads each span's samples over it by length.
    fn add_knots(&mut self, samples: impl IntoIterator<Item = usize>) {
        let knot = |sample: usize| Knot {
            sample,
            values: [self.samples[sample].point.to_vec2(), Vec2::ZERO],
        };
        self.knots.extend(samples.into_iter().map(knot));
        self.knots.sort_by_key(|knot| knot.sample);
        for span in self.spans() {
            let [first, last] = self.ends(span);
            let length = self.length(span);
            for sample in first..last {
                self.parameters[sample] = (self.lengths[sample] - self.lengths[first]) / length;
            }
        }
    }

    fn cubic(&self, span: usize) -> CubicBez {
        let [start, leaving] = self.knots[span].values;
        let [end, arriving] = self.knots[span + 1].values;
        let third = self.length(span) / 3.0;
        let controls = [start, start + third * leaving, end - third * arriving, end];
        let [a, b, c, d] = controls.map(Vec2::to_point);
        CubicBez::new(a, b, c, d)
    }

    fn equations(&self, span: usize) -> Equations {
        let [first, last] = self.ends(span);
        let length = self.length(span);
        let point = |sample: usize| self.samples[sample].point.to_vec2();
        let mut equations = Equations::default();
        for sample in first..last {
            let t = self.parameters[sample];
            let rest = 1.0 - t;
            let of_end = t * t * (3.0 - 2.0 * t);
            let slope = length * t * rest;
            // Hermite's basis.
            let basis = [1.0 - of_end, slope * rest, of_end, -slope * t];
            equations.add(basis, point(sample), 1.0);
        }
        let handle = (point(last) - point(first)) / 3.0;
        equations.add([0.0, length / 3.0, 0.0, 0.0], handle, STIFFNESS);
        equations.add([0.0, 0.0, 0.0, length / 3.0], handle, STIFFNESS);
        equations
    }

    /// Gauss and Seidel's method, a knot at a time.
    fn solve(&mut self) {
        let equations: Vec<Equations> = self.spans().map(|span| self.equations(span)).collect();
        let last = equations.len();
        for _ in 0..SWEEPS {
            for knot in self.spans() {
                self.relax(knot, &equations);
                if self.is_closed {
                    self.knots[last].values = self.knots[0].values;
                }
            }
            if !self.is_closed {
                self.relax(last, &equations);
            }
        }
    }

    /// Gives one knot its best values, with its neighbours as they are.
    fn relax(&mut self, knot: usize, equations: &[Equations]) {
        let wrapped = self.is_closed.then(|| equations.len() - 1);
        let before = knot.checked_sub(1).or(wrapped);
        let after = (knot < equations.len()).then_some(knot);
        let mut matrix = [[0.0; 2]; 2];
        let mut right = [Vec2::ZERO; 2];
        // Where this knot's unknowns start among the span's, and where the other knot's do.
        for (span, own, other) in [(before, 2, 0), (after, 0, 2)] {
            let Some(span) = span else {
                continue;
            };
            let [place, velocity] = self.knots[span + other / 2].values;
            for row in 0..2 {
                let entries = equations[span].matrix[own + row];
                matrix[row][0] += entries[own];
                matrix[row][1] += entries[own + 1];
                let of_other = entries[other] * place + entries[other + 1] * velocity;
                right[row] += equations[span].right[own + row] - of_other;
            }
        }
        let [[a, b], [_, d]] = matrix;
        let [place, velocity] = &mut self.knots[knot].values;
        let is_end = before.is_none() || after.is_none();
        if !is_end {
            *place = (d * right[0] - b * right[1]) / (a * d - b * b);
        }
        *velocity = (right[1] - b * *place) / d;
    }

    /// Moves each sample's parameter towards its nearest place on the curve. Returns a sample to
    /// split at for each span that strays too far.
    fn project(&mut self) -> Vec<usize> {
        let mut splits = Vec::new();
        for span in self.spans() {
            let cubic = self.cubic(span);
            let [first, last] = self.ends(span);
            let mut worst = (1.0, None);
            for index in first..last {
                let Sample { point, tolerance } = self.samples[index];
                // A knot's own sample stays at it, which keeps the equations regular.
                if index > first {
                    self.parameters[index] = nearer(cubic, self.parameters[index], point);
                }
                let miss = point - cubic.eval(self.parameters[index]);
                let excess = miss.length_squared() / (CURVE_SHARE * tolerance).powi(2);
                if excess > worst.0 {
                    worst = (excess, Some(index));
                }
            }
            let margin = ((last - first) / 4).max(1);
            if let (_, Some(index)) = worst
                && last - first > 1
            {
                splits.push(index.clamp(first + margin, last - margin));
            }
        }
        splits
    }
}

/// One step from the parameter `t` towards that of the place nearest to `point`.
fn nearer(cubic: CubicBez, t: f64, point: Point) -> f64 {
    let velocity = cubic.deriv().eval(t).to_vec2();
    let step = velocity.dot(point - cubic.eval(t)) / velocity.length_squared().max(1e-3);
    (t + step).clamp(0.0, 1.0)
}
