//! Approximates one arc of a border by lines and cubic Béziers.
//!
//! The arc is first divided into straight [`sides`](super::sides), which meet at joints. It is
//! broken at each joint that is a real corner, and at the ends of long sides. From break to break
//! runs a line if one fits, and otherwise a [`spline`]. Lengths are in cells of the label grid,
//! which are pixels except in a traced drawing.

use kurbo::{CubicBez, Line, PathSeg, Point};

use super::super::polygons::Corner;
use super::sides::{EdgeSample, Side, open_in_longest_side, sides, sides_of_loop};
use super::{FitPrecision, corners, spline};

/// Distance in multiples of the fitting tolerance that a vertex of a border's polygon must have
/// from the line between its two neighbours, to stay a sharp corner. The longest straight sides of
/// a circle of any radius give about 4. A larger value rounds off more corners.
const CORNER_HEIGHT: f64 = 5.0;
/// Cosine of the change of direction, at a vertex of a traced border's polygon, above which the
/// turn is slight. It must then stand out by [`SLIGHT_CORNER_HEIGHT`] to stay a sharp corner. Set
/// by hand.
const SLIGHT_TURN_COSINE: f64 = 0.75;
/// Distance in multiples of the fitting tolerance of a vertex from the line between its two
/// neighbours, which makes even a slight turn a sharp corner in a traced drawing. A trace's
/// tolerance is so small that a rounded corner would otherwise start with a kink. A larger value
/// smooths more blunt corners. Set by hand.
const SLIGHT_CORNER_HEIGHT: f64 = 12.0;
/// Greatest distance in multiples of the fitting tolerance from a corner's blunt outline in pixels
/// to the point where its two fitted sides meet. A larger value allows longer spikes. Set by hand.
const CORNER_REACH: f64 = 2.0;
/// Least length, in pixel edges, of two straight runs of pixel edges that always make a corner when
/// they meet at a right angle. No digitised circle has two such runs.
const SQUARE_SIDE: usize = 3;
/// Least length, in pixel edges, of a straight run of a border that makes a corner with a
/// perpendicular run of only two pixel edges, as at the end of a thin bar. No digitised circle has
/// such a pair.
const BAR_SIDE: usize = 6;
/// Least ratio of a thin bar's length to its width, for its end to stay square. A larger value
/// keeps fewer square ends. Set by hand.
const BAR_ASPECT: f64 = 3.0;
/// Cosine of the turn, here 120°, beyond which a vertex of a border's polygon stays a sharp corner,
/// however little it stands out. A larger value gives more corners. Set by hand.
const SPIKE_COSINE: f64 = -0.5;
/// Distance in cells of the label grid that a curve may stray from the border at the end of a thin
/// bar. It is under half a pixel, so that the bar's sides cannot absorb its end.
const BAR_END_TOLERANCE: f64 = 0.3;
/// Least length in multiples of the fitting tolerance of a side of a border's polygon, for it to
/// stay a straight line between curves. A larger value makes more sides part of a spline. Set by
/// hand.
const LINE_LENGTH: f64 = 24.0;
/// Least ratio of the length of a side of a border's polygon to that of each side it joins
/// smoothly, for it to stay a straight line. A smaller value puts more flats on large curves. Set
/// by hand.
const LINE_OVER_BEND: f64 = 2.5;
/// Number of sides of a border's polygon that each Bézier covers in a spline's first fit. A larger
/// value starts with fewer Béziers, and splits more often. Set by hand.
const SIDES_PER_SPAN: usize = 3;
/// Least ratio of a closed border's length to the distance that its curve may stray. A larger value
/// keeps the shape of small regions more faithfully. Set by hand.
const LOOP_PER_TOLERANCE: f64 = 24.0;

/// A point at which one line or spline along a border ends, and the next begins.
#[derive(Debug, Clone, Copy)]
struct Breakpoint {
    /// Index of the first border point after this place, where one segment of the fitted curve ends
    /// and the next starts.
    sample: usize,
    point: Point,
}

pub(super) fn point(corner: Corner) -> Point {
    Point::new(corner[0].into(), corner[1].into())
}

/// Returns the straight segments that join consecutive `corners`.
pub(super) fn polyline(corners: &[Corner]) -> Vec<PathSeg> {
    let line = |pair: &[Corner]| Line::new(point(pair[0]), point(pair[1])).into();
    corners.windows(2).map(line).collect()
}

/// Fits lines and Béziers to the border through the pixel `corners`. `tolerance_at` gives the
/// distance that they may stray at each point. The border's ends stay fixed, unless it `is_loop`: a
/// closed border that meets no other.
pub(super) fn fit(
    corners: &[Corner],
    is_loop: bool,
    precision: FitPrecision,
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
    if precision.zoom > 1.0 {
        if is_loop {
            open_in_longest_side(&mut samples);
        }
        corners::sharpen(&mut samples, precision);
    }
    let slight_corner_height = if precision.zoom > 1.0 {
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
        .filter_map(|segment| rounded(segment, precision.steps))
        .collect()
}

/// Returns the midpoint of each pixel edge of the border through `corners`, with the distance that
/// a curve may stray from it.
fn samples(corners: &[Corner], tolerance_at: impl Fn(Point) -> f64) -> Vec<EdgeSample> {
    let mut samples = Vec::new();
    let run = |pair: &[Corner]| point(pair[1]) - point(pair[0]);
    let runs = Vec::from_iter(corners.windows(2).map(run));
    for (index, &run) in runs.iter().enumerate() {
        let (start, length) = (point(corners[index]), run.length());
        let [before, after] =
            [index + runs.len() - 1, index + 1].map(|other| runs[other % runs.len()]);
        let shorter_side = before.length().min(after.length());
        let ends_bar = before.dot(after) < 0.0
            && length > 1.0
            && shorter_side >= (BAR_SIDE as f64).max(BAR_ASPECT * length);
        let step = run / length;
        for edge in 0..length as usize {
            let point = start + (edge as f64 + 0.5) * step;
            let mut tolerance = tolerance_at(point);
            if ends_bar {
                tolerance = tolerance.min(BAR_END_TOLERANCE);
            }
            samples.push(EdgeSample { point, tolerance });
        }
    }
    samples
}

/// Fits lines and Béziers to a border whose two ends are fixed. `slight_corner_height` is how far a
/// slight turn must stand out, in multiples of the fitting tolerance, to stay a sharp corner.
fn fit_open(
    samples: &[EdgeSample],
    [start, end]: [Point; 2],
    slight_corner_height: f64,
) -> Vec<PathSeg> {
    let outline = PolygonalArc {
        samples,
        sides: sides(samples),
        is_loop: false,
        slight_corner_height,
    };
    let at = |sample: usize, point: Point| Breakpoint { sample, point };
    let mut breaks = vec![at(0, start)];
    breaks.extend(outline.breaks());
    breaks.push(at(samples.len(), end));
    between_breaks(samples, &breaks, &outline.joints())
}

/// Fits lines and Béziers to a closed border that has no fixed point. `slight_corner_height` is how
/// far a slight turn must stand out, in multiples of the fitting tolerance, to stay a sharp corner.
fn fit_loop(mut samples: Vec<EdgeSample>, slight_corner_height: f64) -> Vec<PathSeg> {
    let sides = sides_of_loop(&mut samples);
    let outline = PolygonalArc {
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
    breaks.push(Breakpoint {
        sample: first.sample + count,
        ..first
    });
    let again = joints.iter().map(|joint| joint + count);
    let joints: Vec<usize> = joints.iter().copied().chain(again).collect();
    between_breaks(&samples.repeat(2), &breaks, &joints)
}

/// Fits a line or a spline between each two consecutive `breaks`. `joints` are the indices of the
/// samples at which straight sides start.
fn between_breaks(samples: &[EdgeSample], breaks: &[Breakpoint], joints: &[usize]) -> Vec<PathSeg> {
    let mut segments = Vec::new();
    for pair in breaks.windows(2) {
        let [from, to] = [pair[0], pair[1]];
        let stretch = &samples[from.sample..to.sample];
        let inner = joints.partition_point(|&joint| joint <= from.sample)
            ..joints.partition_point(|&joint| joint < to.sample);
        let inner = &joints[inner];
        let line = Line::new(from.point, to.point);
        if inner.is_empty() && stretch.iter().all(|sample| is_near(line, sample)) {
            segments.push(line.into());
            continue;
        }
        let anchor = |point: Point| EdgeSample {
            point,
            ..stretch[0]
        };
        let anchored = [&[anchor(from.point)], stretch, &[anchor(to.point)]].concat();
        let spans = (inner.len() + 1).div_ceil(SIDES_PER_SPAN);
        let knot = |span: usize| inner[span * (inner.len() + 1) / spans - 1] + 1 - from.sample;
        let knots: Vec<usize> = (1..spans).map(knot).collect();
        let cubics = spline::fit(&anchored, &knots, false);
        segments.extend(cubics.into_iter().map(PathSeg::from));
    }
    segments
}

/// Returns whether `sample` is close enough to `line` for the line to stand for it.
fn is_near(line: Line, sample: &EdgeSample) -> bool {
    /// Factor on the distance that a straight line may stray from a border. A line's ends may be
    /// junctions, which are tied to pixel corners, so it may miss by more than a fitted line. Set
    /// by hand.
    const SHARE: f64 = 1.2;
    let chord = line.p1 - line.p0;
    chord.cross(sample.point - line.p0).abs() <= SHARE * sample.tolerance * chord.length()
}

/// Rounds the points of `segment` to multiples of 1 / `steps`. A cubic with no visible bend becomes
/// a line, and a line of no length gives `None`.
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

/// The points of a border, and their division into the straight sides of a polygon. Joint `i` is
/// the vertex where side `i` starts.
struct PolygonalArc<'a> {
    samples: &'a [EdgeSample],
    sides: Vec<Side>,
    is_loop: bool,
    slight_corner_height: f64,
}

impl PolygonalArc<'_> {
    /// Returns the index of the first border point of each of the polygon's sides.
    fn joints(&self) -> Vec<usize> {
        self.sides.iter().map(|side| side.samples.start).collect()
    }

    /// Returns the polygon's sides before and after the vertex `joint`, or `None` at the ends of an
    /// open border.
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

    /// Returns the tip of the corner that two consecutive sides make, or `None` if they join
    /// smoothly.
    fn corner(&self, [before, after]: [&Side; 2]) -> Option<Point> {
        let tolerance = self.tolerance(after);
        let [into, out_of] = [before, after].map(|side| self.length(side) * side.direction);
        let height = into.cross(out_of).abs() / (into + out_of).length().max(1.0);
        // Only a side with no error is one straight run of pixel edges.
        let run = |side: &Side| side.samples.len() * usize::from(side.error < 1e-6);
        let mut runs = [before, after].map(run);
        runs.sort_unstable();
        let alignment = before.direction.dot(after.direction);
        let is_square =
            matches!(runs, [(SQUARE_SIDE..), _] | [2, (BAR_SIDE..)]) && alignment.abs() < 1e-6;
        let is_spike =
            alignment < SPIKE_COSINE && before.samples.len().min(after.samples.len()) > 1;
        let least_height = if alignment > SLIGHT_TURN_COSINE {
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

    /// Returns the corners and the ends of long straight sides, in order along the border. The ends
    /// of an open border are not included.
    fn breaks(&self) -> Vec<Breakpoint> {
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
            breaks.extend(corners[index].map(|point| Breakpoint { sample, point }));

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
                breaks.push(Breakpoint { sample, point });
            }
        }
        breaks
    }
}
