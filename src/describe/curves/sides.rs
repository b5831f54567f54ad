//! Cutting a border into stretches that are straight within their tolerance.

use std::ops::Range;

use kurbo::{Point, Vec2};

/// The samples of a straight edge lie in a strip one pixel wide. The rest of this width, in
/// tolerances, allows for the error of the fitted line.
const STRIP_WIDTH: f64 = 1.15;
/// A longer stretch is split away from its ends, which bounds the time on spirals.
const LONG: usize = 256;

/// The middle of a pixel edge on a border.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub point: Point,
    pub tolerance: f64,
}

/// Some samples, and the line that fits them best.
#[derive(Debug, Clone)]
pub(super) struct Side {
    pub samples: Range<usize>,
    pub centre: Point,
    /// Of length 1, from the first sample towards the last.
    pub direction: Vec2,
    /// The sum of the samples' squared distances from the line.
    pub error: f64,
}

impl Side {
    pub fn project(&self, point: Point) -> Point {
        self.centre + self.direction * self.direction.dot(point - self.centre)
    }
}

/// The sides of a border, which together hold each of its samples once.
pub(super) fn sides(samples: &[Sample]) -> Vec<Side> {
    let border = Border::new(samples);
    let mut sides = border.split();
    for _ in 0..2 {
        border.settle_ends(&mut sides);
        sides = border.merged(sides);
    }
    border.settle_ends(&mut sides);
    sides
}

/// Rotates a closed border's samples, so that it has every corner well within it.
pub(super) fn open_in_longest_side(samples: &mut [Sample]) {
    let longest = sides(samples)
        .into_iter()
        .map(|side| side.samples)
        .max_by_key(Range::len);
    samples.rotate_left(longest.map_or(0, |range| range.start.midpoint(range.end)));
}

/// The sides of a closed border, whose samples are rotated so that one starts at the first.
pub(super) fn sides_of_loop(samples: &mut [Sample]) -> Vec<Side> {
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
    let border = Border::new(samples);
    let ranges = std::iter::once(0..shift).chain(shifted);
    border.merged(ranges.map(|range| border.side(range)).collect())
}

struct Border<'a> {
    samples: &'a [Sample],
    /// The sums of x, y, x², y² and xy before each sample, counted from the first one.
    moments: Vec<[f64; 5]>,
}

impl<'a> Border<'a> {
    fn new(samples: &'a [Sample]) -> Self {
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

    /// The samples' mean, and their scatter in x, in y and in both.
    fn scatter(&self, range: &Range<usize>) -> (Vec2, [f64; 3]) {
        let sum = |moment| self.moments[range.end][moment] - self.moments[range.start][moment];
        let [x, y, xx, yy, xy] = std::array::from_fn(sum);
        let mean = Vec2::new(x, y) / range.len() as f64;
        (mean, [xx - x * mean.x, yy - y * mean.y, xy - x * mean.y])
    }

    /// The lesser eigenvalue of the scatter.
    fn error(&self, range: &Range<usize>) -> f64 {
        let (_, [xx, yy, xy]) = self.scatter(range);
        (xx + yy - Vec2::new(xx - yy, 2.0 * xy).length()) / 2.0
    }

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

    /// `None` if a sample lies too far from the line, or the border doubles back along it.
    fn straight_side(&self, range: Range<usize>) -> Option<Side> {
        let side = self.side(range.clone());
        let mut furthest = f64::MIN;
        let mut leftmost = 0f64;
        let mut rightmost = 0f64;
        let mut tolerance = f64::MAX;
        let fits = |sample: &Sample| {
            let offset = sample.point - side.centre;
            let along = side.direction.dot(offset);
            let across = side.direction.cross(offset);
            furthest = furthest.max(along);
            leftmost = leftmost.min(across);
            rightmost = rightmost.max(across);
            tolerance = tolerance.min(sample.tolerance);
            (rightmost - leftmost).max(2.0 * (furthest - along)) <= STRIP_WIDTH * tolerance
        };
        (range.len() <= 2 || self.samples[range].iter().all(fits)).then_some(side)
    }

    /// Douglas and Peucker's splits, until every stretch is straight.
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

    fn furthest_from_chord(&self, range: &Range<usize>) -> usize {
        let first = self.samples[range.start].point;
        let chord = self.samples[range.end - 1].point - first;
        let inverse = chord.length_squared().max(0.25).recip();
        let distance = |index: &usize| {
            let offset = self.samples[*index].point - first;
            let along = (offset.dot(chord) * inverse).clamp(0.0, 1.0);
            (offset - along * chord).length_squared().to_bits()
        };
        let margin = if range.len() > LONG {
            range.len() / 8
        } else {
            1
        };
        let inner = range.start + margin..range.end - margin;
        inner.max_by_key(distance).unwrap_or(range.start + 1)
    }

    /// The two sides that fit `range` best when it is cut at one of `cuts`, if both are straight.
    fn best_pair(&self, range: Range<usize>, cuts: Range<usize>) -> Option<[Side; 2]> {
        let error = |cut: usize| self.error(&(range.start..cut)) + self.error(&(cut..range.end));
        let errors = cuts.map(|cut| (cut, error(cut)));
        let (cut, _) = errors.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let first = self.straight_side(range.start..cut)?;
        Some([first, self.straight_side(cut..range.end)?])
    }

    /// Moves each cut between two sides to where they fit best.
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

    /// Makes one side of two, or two of three, wherever those are straight.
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
