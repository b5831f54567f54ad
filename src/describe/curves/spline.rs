//! Fits a cubic Hermite spline to a border's samples, by least squares.
//!
//! Each knot has a position and a velocity, which its two spans share, so the curve is smooth. All
//! are solved for together, which averages out the pixels' staircase along the whole curve. A span
//! that strays too far is split, and the fit is repeated.

use kurbo::{CubicBez, ParamCurve, ParamCurveDeriv, Point, Vec2};

use super::sides::EdgeSample;

/// Fraction of the fitting tolerance that a border point may lie from a spline before the Bézier
/// there is split. A larger value gives fewer Béziers. Set by hand.
const CURVE_SHARE: f64 = 0.8;
/// Number of least squares fits of a spline's knots before its Béziers are split. After each, the
/// border points are projected on the curve again. More fit better, and take longer. Set by hand.
const PASSES: usize = 3;
/// Number of Gauss–Seidel sweeps in one least squares fit of a spline's knots. Few are needed,
/// since only neighbouring knots are coupled, and weakly. Set by hand.
const SWEEPS: usize = 6;
/// Weight, counted in border points, that pulls each Bézier control point towards its span's chord.
/// It keeps a span of few border points from looping. A larger value flattens curves. Set by hand.
const STIFFNESS: f64 = 0.02;

/// A point at which two cubic Béziers of a spline join.
#[derive(Debug, Clone, Copy)]
struct Knot {
    /// Index of the border point at which the knot lies.
    sample: usize,
    /// The knot's position, and the curve's derivative there with respect to length.
    values: [Vec2; 2],
}

/// The contribution of one of a spline's Béziers to its least squares system. The four unknowns are
/// the position and velocity of its first knot, and then of its second.
#[derive(Default)]
struct NormalEquations {
    matrix: [[f64; 4]; 4],
    right: [Vec2; 4],
}

impl NormalEquations {
    /// Adds the observation that the unknowns, weighted by `basis`, sum to `target`.
    fn add(&mut self, basis: [f64; 4], target: Vec2, weight: f64) {
        for (row, factor) in basis.into_iter().enumerate() {
            for (entry, other) in self.matrix[row].iter_mut().zip(basis) {
                *entry += weight * factor * other;
            }
            self.right[row] += weight * factor * target;
        }
    }
}

/// A spline in the course of being fitted to `samples`.
struct Spline<'a> {
    samples: &'a [EdgeSample],
    is_closed: bool,
    /// Length of the polyline from the first border point to each border point.
    lengths: Vec<f64>,
    /// Curve parameter of each border point within the Bézier that it belongs to, from 0 to 1.
    parameters: Vec<f64>,
    knots: Vec<Knot>,
}

/// Fits a smooth chain of cubics from the first border point to the last, within the border points'
/// tolerances.
///
/// `knots` are the indices, in order, of the border points that start as inner knots. If the curve
/// `is_closed`, the first and last border points must be equal, and it is smooth there too.
pub(super) fn fit(samples: &[EdgeSample], knots: &[usize], is_closed: bool) -> Vec<CubicBez> {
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
    fn new(samples: &'a [EdgeSample], is_closed: bool) -> Self {
        /// Least length counted between two border points. It keeps the lengths strictly increasing
        /// where a corner coincides with a border point.
        const MIN_STEP: f64 = 0.1;
        let mut lengths = vec![0.0];
        for (index, pair) in samples.windows(2).enumerate() {
            let step = (pair[1].point - pair[0].point).length();
            lengths.push(lengths[index] + step.max(MIN_STEP));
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

    /// Returns the indices of the border points at the two ends of the spline's Bézier number
    /// `span`.
    fn ends(&self, span: usize) -> [usize; 2] {
        [self.knots[span].sample, self.knots[span + 1].sample]
    }

    fn length(&self, span: usize) -> f64 {
        let [first, last] = self.ends(span);
        self.lengths[last] - self.lengths[first]
    }

    /// Adds knots at the border points with these indices, and resets every border point's
    /// parameter by chord length.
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

    fn equations(&self, span: usize) -> NormalEquations {
        let [first, last] = self.ends(span);
        let length = self.length(span);
        let point = |sample: usize| self.samples[sample].point.to_vec2();
        let mut equations = NormalEquations::default();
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

    /// Moves the knots towards the least squares solution, by Gauss–Seidel iteration.
    fn solve(&mut self) {
        let equations: Vec<NormalEquations> =
            self.spans().map(|span| self.equations(span)).collect();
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

    /// Solves for the position and velocity of one knot, with its neighbours held fixed. The ends
    /// of an open curve keep their positions.
    fn relax(&mut self, knot: usize, equations: &[NormalEquations]) {
        let wrapped = self.is_closed.then(|| equations.len() - 1);
        let before = knot.checked_sub(1).or(wrapped);
        let after = (knot < equations.len()).then_some(knot);
        let mut matrix = [[0.0; 2]; 2];
        let mut right = [Vec2::ZERO; 2];
        // `first` and `other` are the offsets of this knot's and the other knot's unknowns in the
        // span.
        for (span, first, other) in [(before, 2, 0), (after, 0, 2)] {
            let Some(span) = span else {
                continue;
            };
            let [position, velocity] = self.knots[span + other / 2].values;
            for row in 0..2 {
                let entries = equations[span].matrix[first + row];
                matrix[row][0] += entries[first];
                matrix[row][1] += entries[first + 1];
                let of_other = entries[other] * position + entries[other + 1] * velocity;
                right[row] += equations[span].right[first + row] - of_other;
            }
        }
        let [[a, b], [_, d]] = matrix;
        let [position, velocity] = &mut self.knots[knot].values;
        let is_end = before.is_none() || after.is_none();
        if !is_end {
            *position = (d * right[0] - b * right[1]) / (a * d - b * b);
        }
        *velocity = (right[1] - b * *position) / d;
    }

    /// Moves each border point's parameter towards its nearest point on the curve. Returns the
    /// index of a border point to split at for each span that strays too far.
    fn project(&mut self) -> Vec<usize> {
        let mut splits = Vec::new();
        for span in self.spans() {
            let cubic = self.cubic(span);
            let [first, last] = self.ends(span);
            let mut worst = (1.0, None);
            for index in first..last {
                let EdgeSample { point, tolerance } = self.samples[index];
                // The sample at a knot keeps the parameter 0, which keeps the equations regular.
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

/// Takes one Gauss–Newton step from the parameter `t` towards the point of `cubic` that is nearest
/// to `point`.
fn nearer(cubic: CubicBez, t: f64, point: Point) -> f64 {
    let velocity = cubic.deriv().eval(t).to_vec2();
    let step = velocity.dot(point - cubic.eval(t)) / velocity.length_squared().max(1e-3);
    (t + step).clamp(0.0, 1.0)
}
