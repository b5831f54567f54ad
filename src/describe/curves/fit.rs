//! One arc of a border as lines and Béziers.
//!
//! The arc is first cut into straight [`sides`](super::sides). Where two meet at a real corner it
//! breaks, as it does at the ends of a long side. From break to break runs a line if one fits, and
//! else a [`spline`].

use kurbo::{CubicBez, Line, PathSeg, Point};

use super::super::polygons::Corner;
use super::sides::{Sample, Side, open_in_longest_side, sides, sides_of_loop};
use super::{Fineness, corners, spline};

/// A joint is a corner if it stands this many tolerances out of the line between the joints beside
/// it. On a circle of any radius the longest straight sides give about 4.
const CORNER_HEIGHT: f64 = 5.0;
/// Where the cosine of the turn is above this, a traced drawing needs that height. Its tolerance is so
/// small that a rounded corner would else start with a kink.
const SLIGHT_TURN: f64 = 0.75;
const SLIGHT_CORNER_HEIGHT: f64 = 12.0;
/// A corner may lie this many tolerances from the pixels' own, which are blunt.
const CORNER_REACH: f64 = 2.0;
/// Two runs of at least this many pixels at a right angle make a corner. No digital circle has
/// such.
const SQUARE_SIDE: usize = 3;
/// Nor has it a run of two at a right angle to one of this many, as the end of a thin bar does.
const BAR_SIDE: usize = 6;
/// Under half a pixel, so that the sides of a bar cannot take in its end.
const BAR_END_TOLERANCE: f64 = 0.3;
/// A side stays a line if it is this many tolerances long, and [`LINE_OVER_BEND`] times as long as
/// each side that it runs into smoothly.
const LINE_LENGTH: f64 = 24.0;
const LINE_OVER_BEND: f64 = 2.5;
/// A spline starts with one span for this many sides.
const SIDES_PER_SPAN: usize = 3;
/// A closed arc's tolerance is at most its length over this, so that it keeps its shape.
const LOOP_PER_TOLERANCE: f64 = 24.0;

/// Where one line or spline ends and the next begins.
#[derive(Debug, Clone, Copy)]
struct Break {
    /// The first sample after it.
    sample: usize,
    point: Point,
}

fn point(corner: Corner) -> Point {
    Point::new(corner[0].into(), corner[1].into())
}

/// Straight from corner to corner.
pub(super) fn polyline(corners: &[Corner]) -> Vec<PathSeg> {
    let line = |pair: &[Corner]| Line::new(point(pair[0]), point(pair[1])).into();
    corners.windows(2).map(line).collect()
}

/// The arc's ends stay where they are, unless it `is_loop`.
pub(super) fn fit(
    corners: &[Corner],
    is_loop: bool,
    fineness: Fineness,
    tolerance_at: impl Fn(Point) -> f64,
) -> Vec<PathSeg> {
    if corners.len() == 2 {
        return polyline(corners);
    }
    let mut samples = samples(corners, tolerance_at);
    let ends = [corners[0], corners[corners.len() - 1]].map(point);
    if ends[0] == ends[1] {
        let most = samples.len() as f64 / LOOP_PER_TOLERANCE;
        for sample in &mut samples {
            sample.tolerance = sample.tolerance.min(most);
        }
    }
    if fineness.zoom > 1.0 {
        if is_loop {
            open_in_longest_side(&mut samples);
        }
        corners::sharpen(&mut samples, fineness);
    }
    let slight_corner_height = if fineness.zoom > 1.0 {
        SLIGHT_CORNER_HEIGHT
    } else {
        CORNER_HEIGHT
    };
    let segments = if is_loop {
        fit_loop(samples, slight_corner_height)
    } else {
        fit_open(&samples, ends, slight_corner_height)
    };
    segments
        .into_iter()
        .filter_map(|own| rounded(own, fineness.steps))
        .collect()
}

fn samples(corners: &[Corner], tolerance_at: impl Fn(Point) -> f64) -> Vec<Sample> {
    let mut samples = Vec::new();
    let runs = Vec::from_iter(
        corners
            .windows(2)
            .map(|pair| point(pair[1]) - point(pair[0])),
    );
    for (index, &run) in runs.iter().enumerate() {
        let (start, length) = (point(corners[index]), run.length());
        let [before, after] =
            [index + runs.len() - 1, index + 1].map(|other| runs[other % runs.len()]);
        let shorter_side = before.length().min(after.length());
        let ends_bar = before.dot(after) < 0.0
            && length > 1.0
            && shorter_side >= (BAR_SIDE as f64).max(3.0 * length);
        let step = run / length;
        for edge in 0..length as usize {
            let point = start + (edge as f64 + 0.5) * step;
            let tolerance = tolerance_at(point).min(if ends_bar {
                BAR_END_TOLERANCE
            } else {
                f64::MAX
            });
            samples.push(Sample { point, tolerance });
        }
    }
    samples
}

fn fit_open(
    samples: &[Sample],
    [start, end]: [Point; 2],
    slight_corner_height: f64,
) -> Vec<PathSeg> {
    let outline = Outline {
        samples,
        sides: sides(samples),
        is_loop: false,
        slight_corner_height,
    };
    let at = |sample: usize, point: Point| Break { sample, point };
    let mut breaks = vec![at(0, start)];
    breaks.extend(outline.breaks());
    breaks.push(at(samples.len(), end));
    between_breaks(samples, &breaks, &outline.joints())
}

fn fit_loop(mut samples: Vec<Sample>, slight_corner_height: f64) -> Vec<PathSeg> {
    let sides = sides_of_loop(&mut samples);
    let outline = Outline {
        samples: &samples,
        sides,
        is_loop: true,
        slight_corner_height,
    };
    let joints = outline.joints();
    let mut breaks = outline.breaks();
    let count = samples.len();
    let Some(&first) = breaks.first() else {
        let spans = joints.len().div_ceil(SIDES_PER_SPAN).max(4).min(count);
        let knots: Vec<usize> = (1..spans).map(|span| span * count / spans).collect();
        samples.push(samples[0]);
        let cubics = spline::fit(&samples, &knots, true);
        return cubics.into_iter().map(PathSeg::from).collect();
    };
    // Going round twice lets the last stretch run on to the first break.
    breaks.push(Break {
        sample: first.sample + count,
        ..first
    });
    let again = joints.iter().map(|joint| joint + count);
    let joints: Vec<usize> = joints.iter().copied().chain(again).collect();
    between_breaks(&samples.repeat(2), &breaks, &joints)
}

/// `joints` are the samples at which sides start.
fn between_breaks(samples: &[Sample], breaks: &[Break], joints: &[usize]) -> Vec<PathSeg> {
    let mut segments = Vec::new();
    for pair in breaks.windows(2) {
        let [from, to] = [pair[0], pair[1]];
        let own = &samples[from.sample..to.sample];
        let inner = joints.partition_point(|&joint| joint <= from.sample)
            ..joints.partition_point(|&joint| joint < to.sample);
        let inner = &joints[inner];
        let line = Line::new(from.point, to.point);
        if inner.is_empty() && own.iter().all(|sample| is_near(line, sample)) {
            segments.push(line.into());
            continue;
        }
        let anchor = |point: Point| Sample { point, ..own[0] };
        let anchored = [&[anchor(from.point)], own, &[anchor(to.point)]].concat();
        let spans = (inner.len() + 1).div_ceil(SIDES_PER_SPAN);
        let knot = |span: usize| inner[span * (inner.len() + 1) / spans - 1] + 1 - from.sample;
        let knots: Vec<usize> = (1..spans).map(knot).collect();
        let cubics = spline::fit(&anchored, &knots, false);
        segments.extend(cubics.into_iter().map(PathSeg::from));
    }
    segments
}

/// A junction lies on a pixel's corner, so a line from there may miss by more than a fitted one.
fn is_near(line: Line, sample: &Sample) -> bool {
    const SHARE: f64 = 1.2;
    let chord = line.p1 - line.p0;
    chord.cross(sample.point - line.p0).abs() <= SHARE * sample.tolerance * chord.length()
}

/// `None` if nothing is left of it. A cubic with no bend becomes a line.
fn rounded(segment: PathSeg, steps: f64) -> Option<PathSeg> {
    let round = |point: Point| ((point.to_vec2() * steps).round() / steps).to_point();
    let CubicBez { p0, p1, p2, p3 } = segment.to_cubic();
    let line = Line::new(round(p0), round(p3));
    let chord = p3 - p0;
    let is_flat = |control: Point| chord.cross(control - p0).abs() < chord.length() / steps;
    if matches!(segment, PathSeg::Line(_)) || (is_flat(p1) && is_flat(p2)) {
        return (line.p0 != line.p1).then_some(line.into());
    }
    Some(CubicBez::new(line.p0, round(p1), round(p2), line.p1).into())
}

/// An arc's samples and sides. The joint with a side's index is where that side starts.
struct Outline<'a> {
    samples: &'a [Sample],
    sides: Vec<Side>,
    is_loop: bool,
    slight_corner_height: f64,
}

impl Outline<'_> {
    fn joints(&self) -> Vec<usize> {
        self.sides.iter().map(|side| side.samples.start).collect()
    }

    /// The sides before and after a joint. `None` at the ends of an open arc.
    fn around(&self, joint: usize) -> Option<[&Side; 2]> {
        let count = self.sides.len();
        (self.is_loop || !joint.is_multiple_of(count))
            .then(|| [joint + count - 1, joint].map(|side| &self.sides[side % count]))
    }

    fn length(&self, side: &Side) -> f64 {
        let first = self.samples[side.samples.start].point;
        let last = self.samples[side.samples.end - 1].point;
        (last - first).length() + 1.0
    }

    fn tolerance(&self, side: &Side) -> f64 {
        self.samples[side.samples.start].tolerance
    }

    /// Where the two sides meet, if they make a corner.
    fn corner(&self, [before, after]: [&Side; 2]) -> Option<Point> {
        let tolerance = self.tolerance(after);
        let [into, out_of] = [before, after].map(|side| self.length(side) * side.direction);
        let height = into.cross(out_of).abs() / (into + out_of).length().max(1.0);
        let mut runs = [before, after].map(|side| {
            if side.error < 1e-6 {
                side.samples.len()
            } else {
                0
            }
        });
        runs.sort_unstable();
        let alignment = before.direction.dot(after.direction);
        let is_square =
            matches!(runs, [(SQUARE_SIDE..), _] | [2, (BAR_SIDE..)]) && alignment.abs() < 1e-6;
        let is_spike = alignment < -0.5 && before.samples.len().min(after.samples.len()) > 1;
        let least_height = if alignment > SLIGHT_TURN {
            self.slight_corner_height
        } else {
            CORNER_HEIGHT
        };
        if !(is_square || is_spike || height > least_height * tolerance.max(1.0)) {
            return None;
        }
        let last = self.samples[before.samples.end - 1].point;
        let first = self.samples[after.samples.start].point;
        let blunt = before.project(last).midpoint(after.project(first));
        let [a, b] =
            [before, after].map(|side| Line::new(side.centre, side.centre + side.direction));
        let reach = CORNER_REACH * tolerance.max(if is_square { 1.0 } else { 0.0 });
        let is_close = |tip: &Point| (*tip - blunt).length() <= reach;
        Some(a.crossing_point(b).filter(is_close).unwrap_or(blunt))
    }

    /// In order, and without the ends of an open arc.
    fn breaks(&self) -> Vec<Break> {
        let count = self.sides.len();
        let corner_at = |joint| self.around(joint).and_then(|sides| self.corner(sides));
        let corners: Vec<Option<Point>> = (0..count).map(corner_at).collect();
        // The sides of a joint that is neither an end nor a corner.
        let smooth = |joint: usize| {
            self.around(joint)
                .filter(|_| corners[joint % count].is_none())
        };
        let mut breaks = Vec::new();
        for (index, side) in self.sides.iter().enumerate() {
            let sample = side.samples.start;
            breaks.extend(corners[index].map(|point| Break { sample, point }));

            let length = self.length(side);
            let bends = [
                smooth(index).map(|[before, _]| before),
                smooth(index + 1).map(|[_, after]| after),
            ];
            let is_short = |bend: &&Side| LINE_OVER_BEND * self.length(bend) <= length;
            let is_long = length >= LINE_LENGTH * self.tolerance(side).max(1.0);
            if !is_long || !bends.iter().flatten().all(is_short) {
                continue;
            }
            // A side runs a little way into the bends beside it.
            let overlap = |bend: &Side| bend.samples.len().min(side.samples.len()) / 3;
            let first = bends[0].map(|bend| side.samples.start + overlap(bend) + 1);
            let last = bends[1].map(|bend| side.samples.end - overlap(bend) - 1);
            for sample in first.into_iter().chain(last) {
                let point = side.project(self.samples[sample].point);
                breaks.push(Break { sample, point });
            }
        }
        breaks
    }
}
