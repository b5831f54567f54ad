//! Polygonal approximation: divides a border into sides that are straight within a tolerance.
//!
//! This is split-and-merge. The border is split as in Douglas and Peucker's algorithm, neighbouring
//! sides are merged where they can be, and each cut moves to where total least squares fits best.

use std::ops::Range;

use kurbo::{Point, Vec2};

use super::ordered;

/// Width, in multiples of the fitting tolerance, of the strip that must hold all border points of a
/// straight side. A digitised line fills a strip one pixel wide, and the rest allows for the error
/// of the fitted line. A larger value gives fewer, longer sides. Set by hand.
const STRIP_WIDTH: f64 = 1.15;
/// Number of border points above which a stretch of a border, in being divided into straight sides,
/// is never split within an eighth of its ends. This avoids quadratic time on spirals. Set by hand.
const LONG_STRETCH: usize = 256;

/// The midpoint of one pixel edge of a border, and the distance that a curve may stray from it.
#[derive(Debug, Clone, Copy)]
pub(super) struct EdgeSample {
    pub point: Point,
    pub tolerance: f64,
}

/// A stretch of consecutive border points, and their total least squares line.
#[derive(Debug, Clone)]
pub(super) struct Side {
    pub samples: Range<usize>,
    /// Mean of the border points, which lies on the line fitted to them.
    pub centre: Point,
    /// Unit vector along the fitted line, pointing from the first border point towards the last.
    pub direction: Vec2,
    /// Sum of the border points' squared distances from the line fitted to them.
    pub error: f64,
}

impl Side {
    /// Returns the point of the side's line that is nearest to `point`.
    pub fn project(&self, point: Point) -> Point {
        self.centre + self.direction * self.direction.dot(point - self.centre)
    }
}

/// Divides an open border into straight sides, which together hold each border point once.
pub(super) fn sides(samples: &[EdgeSample]) -> Vec<Side> {
    let fitter = LineFitter::new(samples);
    let mut sides = fitter.split();
    for _ in 0..2 {
        fitter.settle_ends(&mut sides);
        sides = fitter.merged(sides);
    }
    fitter.settle_ends(&mut sides);
    sides
}

/// Rotates the points of a closed border so that it starts in the middle of its longest side, away
/// from any corner.
pub(super) fn open_in_longest_side(samples: &mut [EdgeSample]) {
    let longest = LineFitter::new(samples)
        .split()
        .into_iter()
        .map(|side| side.samples)
        .max_by_key(Range::len);
    samples.rotate_left(longest.map_or(0, |range| range.start.midpoint(range.end)));
}

/// Divides a closed border into straight sides, and rotates its border points so that the first
/// side starts at index 0.
pub(super) fn sides_of_loop(samples: &mut [EdgeSample]) -> Vec<Side> {
    open_in_longest_side(samples);
    let mut ranges: Vec<_> = sides(samples)
        .into_iter()
        .map(|side| side.samples)
        .collect();

    let shift = ranges.pop().map_or(0, |last| last.len());
    samples.rotate_right(shift);
    let shifted = ranges
        .into_iter()
        .map(|range| range.start + shift..range.end + shift);
    let fitter = LineFitter::new(samples);
    let ranges = std::iter::once(0..shift).chain(shifted);
    fitter.merged(ranges.map(|range| fitter.side(range)).collect())
}

/// Fits a line to any range of a border's points in constant time, from prefix sums.
struct LineFitter<'a> {
    samples: &'a [EdgeSample],
    /// Prefix sums of x, y, x², y² and xy, with coordinates relative to the first border point.
    moments: Vec<[f64; 5]>,
}

impl<'a> LineFitter<'a> {
    fn new(samples: &'a [EdgeSample]) -> Self {
        let mut sums = [0.0; 5];
        let mut moments = Vec::with_capacity(samples.len() + 1);
        moments.push(sums);
        for sample in samples {
            let Vec2 { x, y } = sample.point - samples[0].point;
            for (sum, value) in sums.iter_mut().zip([x, y, x * x, y * y, x * y]) {
                *sum += value;
            }
            moments.push(sums);
        }
        Self { samples, moments }
    }

    /// Returns the mean of the border points in `range`, relative to the border's first point, and
    /// the entries xx, yy and xy of their scatter matrix.
    #[inline(always)]
    fn scatter(&self, range: &Range<usize>) -> (Vec2, [f64; 3]) {
        let sum = |moment| self.moments[range.end][moment] - self.moments[range.start][moment];
        let [x, y, xx, yy, xy] = std::array::from_fn(sum);
        let mean = Vec2::new(x, y) / range.len() as f64;
        (mean, [xx - x * mean.x, yy - y * mean.y, xy - x * mean.y])
    }

    /// Returns the sum of squared distances of the border points in `range` from their best line,
    /// which is the lesser eigenvalue of their scatter matrix.
    #[inline(always)]
    fn error(&self, range: &Range<usize>) -> f64 {
        let (_, [xx, yy, xy]) = self.scatter(range);
        (xx + yy - Vec2::new(xx - yy, 2.0 * xy).length_squared().sqrt()) / 2.0
    }

    /// Fits a line to the border points in `range`, however badly it fits.
    fn side(&self, range: Range<usize>) -> Side {
        let (mean, [xx, yy, xy]) = self.scatter(&range);
        let error = self.error(&range);
        let axis = if xx >= yy {
            Vec2::new(xx - error, xy)
        } else {
            Vec2::new(xy, yy - error)
        };
        // A single sample has no axis.
        let axis = if axis.length_squared() > 1e-9 {
            axis.normalize()
        } else {
            Vec2::new(1.0, 0.0)
        };
        let span = self.samples[range.end - 1].point - self.samples[range.start].point;
        Side {
            samples: range,
            centre: self.samples[0].point + mean,
            direction: if axis.dot(span) < 0.0 { -axis } else { axis },
            error,
        }
    }

    /// Fits a line to the border points in `range`. Returns `None` if they do not lie within their
    /// tolerance, or if the border doubles back along the line.
    fn straight_side(&self, range: Range<usize>) -> Option<Side> {
        let side = self.side(range.clone());
        let mut furthest = f64::MIN;
        let mut leftmost = 0f64;
        let mut rightmost = 0f64;
        let mut tolerance = f64::MAX;
        let fits = |sample: &EdgeSample| {
            let offset = sample.point - side.centre;
            let along = side.direction.dot(offset);
            let across = side.direction.cross(offset);
            [_, furthest] = ordered([furthest, along]);
            [leftmost, _] = ordered([leftmost, across]);
            [_, rightmost] = ordered([rightmost, across]);
            [tolerance, _] = ordered([tolerance, sample.tolerance]);
            let [_, width] = ordered([rightmost - leftmost, 2.0 * (furthest - along)]);
            width <= STRIP_WIDTH * tolerance
        };
        (range.len() <= 2 || self.samples[range].iter().all(fits)).then_some(side)
    }

    /// Splits the border recursively, as in Douglas and Peucker's algorithm, until every stretch is
    /// straight.
    fn split(&self) -> Vec<Side> {
        let mut sides = Vec::new();
        let mut stack = Vec::new();
        stack.push(0..self.samples.len());
        while let Some(range) = stack.pop() {
            if let Some(side) = self.straight_side(range.clone()) {
                sides.push(side);
                continue;
            }
            let cut = self.furthest_from_chord(&range);
            stack.push(cut..range.end);
            stack.push(range.start..cut);
        }
        sides
    }

    /// Returns the index of the inner border point of `range` that is furthest from the segment
    /// between its ends.
    fn furthest_from_chord(&self, range: &Range<usize>) -> usize {
        let first = self.samples[range.start].point;
        let chord = self.samples[range.end - 1].point - first;
        let inverse = chord.length_squared().max(0.25).recip();
        let distance = |index: &usize| {
            let offset = self.samples[*index].point - first;
            let along = (offset.dot(chord) * inverse).clamp(0.0, 1.0);
            (offset - along * chord).length_squared().to_bits()
        };
        let margin = if range.len() > LONG_STRETCH {
            range.len() / 8
        } else {
            1
        };
        let inner = range.start + margin..range.end - margin;
        inner.max_by_key(distance).unwrap_or(range.start + 1)
    }

    /// Cuts `range` at the index among `cuts` that gives the least total error. Returns the two
    /// sides, or `None` unless both are straight.
    fn best_pair(&self, range: Range<usize>, cuts: Range<usize>) -> Option<[Side; 2]> {
        let error = |cut: usize| self.error(&(range.start..cut)) + self.error(&(cut..range.end));
        let errors = cuts.map(|cut| (cut, error(cut)));
        let (cut, _) = errors.reduce(|best, next| if next.1 < best.1 { next } else { best })?;
        let first = self.straight_side(range.start..cut)?;
        Some([first, self.straight_side(cut..range.end)?])
    }

    /// Moves each cut between two consecutive sides to where their lines fit best.
    fn settle_ends(&self, sides: &mut [Side]) {
        for index in 1..sides.len() {
            let before = sides[index - 1].samples.clone();
            let after = sides[index].samples.clone();
            let cuts = before.end - before.len() / 2..after.start + after.len() / 2 + 1;
            if let Some(pair) = self.best_pair(before.start..after.end, cuts) {
                sides[index - 1..=index].clone_from_slice(&pair);
            }
        }
    }

    /// Merges two consecutive sides into one, or three into two, wherever the result is straight.
    fn merged(&self, sides: Vec<Side>) -> Vec<Side> {
        let mut merged: Vec<Side> = Vec::with_capacity(sides.len());
        for side in sides {
            let end = side.samples.end;
            if let [.., last] = &mut merged[..]
                && let Some(both) = self.straight_side(last.samples.start..end)
            {
                *last = both;
            } else if let [.., first, middle] = &mut merged[..]
                && let cuts = (middle.samples.start..middle.samples.end + 1)
                && let Some(pair) = self.best_pair(first.samples.start..end, cuts)
            {
                [*first, *middle] = pair;
            } else {
                merged.push(side);
            }
        }
        merged
    }
}
