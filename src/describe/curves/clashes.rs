//! Finds where fitted borders would no longer tile the image.
//!
//! The curves are flattened into short line segments, called strokes here. Strokes that cross or
//! nearly touch are found through a uniform grid. Borders that have swept over each other without
//! crossing are found with scanlines.

use kurbo::{Line, ParamCurve, ParamCurveNearest, PathSeg, Point};
use rayon::prelude::*;

use super::ordered;
use crate::parallel;

/// Greatest distance in cells of the label grid between a curve and the polyline that stands for
/// it. It must stay under half of [`CLEARANCE`].
const FLATNESS: f64 = 0.02;
/// Least distance in cells of the label grid between line segments that share no end, so that the
/// curves that they approximate cannot touch. A larger value causes more refits. Set by hand.
const CLEARANCE: f64 = 0.05;
/// Sine of the least angle between two line segments that share an end. A larger value refits more
/// thin wedges. Set by hand.
const MIN_SINE: f64 = 0.1;
/// Side, in cells of the label grid, of the squares within which line segments are compared, and
/// about the length of the longest line segment. A larger value means fewer squares, with more
/// pairs in each. Set by hand.
const BUCKET_SIDE: f64 = 8.0;

/// A position at which the fitted curve of the border with index `arc` crosses, touches or has
/// passed over another curve or itself.
#[derive(Debug, Clone, Copy)]
pub(super) struct Clash {
    pub arc: usize,
    pub position: Point,
}

/// The curve fitted to one border between junctions, flattened into a polyline.
#[derive(Debug, Clone, Default)]
pub(super) struct FlatArc {
    points: Vec<Point>,
    /// Indices of the connected areas to the right and to the left of the border.
    beside: [u32; 2],
}

impl FlatArc {
    pub fn new(segments: &[PathSeg], beside: [u32; 2]) -> Self {
        let mut points = Vec::from_iter(segments.first().map(PathSeg::start));
        points.extend(segments.iter().flat_map(flattened));
        Self { points, beside }
    }

    fn strokes(&self) -> impl Iterator<Item = Line> {
        let pairs = self.points.windows(2);
        pairs.map(|pair| Line::new(pair[0], pair[1]))
    }
}

/// Returns the points of a polyline that stands for `segment`, without the segment's start.
pub(super) fn flattened(segment: &PathSeg) -> impl Iterator<Item = Point> {
    let strokes = strokes_for(segment);
    (1..=strokes).map(move |at| match at < strokes {
        true => segment.eval(at as f64 / strokes as f64),
        false => segment.end(),
    })
}

/// Returns the number of line segments that a polyline needs to stand for `segment`: each within
/// [`FLATNESS`] of it, and at most about [`BUCKET_SIDE`] long.
fn strokes_for(segment: &PathSeg) -> usize {
    let count = match segment {
        PathSeg::Cubic(cubic) => {
            let [a, b, c] = [
                cubic.p1 - cubic.p0,
                cubic.p2 - cubic.p1,
                cubic.p3 - cubic.p2,
            ];
            // Wang's formula bounds the flattening error by the second differences of the control
            // points.
            let bend = (b - a).length().max((c - b).length());
            let for_flatness = (0.75 * bend / FLATNESS).sqrt();
            for_flatness.max((a.length() + b.length() + c.length()) / BUCKET_SIDE)
        }
        _ => (segment.end() - segment.start()).length() / BUCKET_SIDE,
    };
    (count.ceil() as usize).max(1)
}

/// A spatial index of the line segments of all flattened borders. It lists each segment in every
/// square of a uniform grid that its bounding box comes within [`CLEARANCE`] of.
#[derive(Default)]
pub(super) struct StrokeIndex {
    /// The entries of each row of squares, in order of their columns.
    rows: Vec<Vec<IndexEntry>>,
}

/// One line segment of a flattened border, in one square of a [`StrokeIndex`].
#[derive(Clone, Copy)]
struct IndexEntry {
    /// The square's column.
    column: u32,
    /// Index of the border.
    arc: u32,
    /// Index of the line segment within that border.
    stroke: u32,
}

impl StrokeIndex {
    /// Enters the borders with the indices `changed` anew, and finds where their line segments cross
    /// or nearly touch any others.
    pub fn near_misses(&mut self, flat_arcs: &[FlatArc], changed: &[usize]) -> Vec<Clash> {
        let mut is_changed = vec![false; flat_arcs.len()];
        changed.iter().for_each(|&arc| is_changed[arc] = true);
        let is_new = |entry: &IndexEntry| is_changed[entry.arc as usize];
        (self.rows.par_iter_mut()).for_each(|row| row.retain(|entry| !is_new(entry)));
        for &arc in changed {
            self.insert(arc as u32, &flat_arcs[arc]);
        }

        let in_row = |row: &mut Vec<IndexEntry>| {
            row.sort_by_key(|entry| entry.column);
            let mut clashes = Vec::new();
            for square in row.chunk_by(|a, b| a.column == b.column) {
                // The sort is stable, so the new entries of a square come last.
                for later in square.partition_point(|entry| !is_new(entry))..square.len() {
                    add_clashes(flat_arcs, square[later], &square[..later], &mut clashes);
                }
            }
            clashes
        };
        let mut clashes = Vec::from_par_iter(self.rows.par_iter_mut().flat_map_iter(in_row));
        // Rounding may have left nothing of an arc.
        let vanished = changed
            .iter()
            .filter(|&&arc| flat_arcs[arc].points.is_empty());
        clashes.extend(vanished.map(|&arc| Clash {
            arc,
            position: Point::ZERO,
        }));
        clashes
    }

    /// Appends the line segments of the border with the index `arc` to their rows, unsorted.
    fn insert(&mut self, arc: u32, flat_arc: &FlatArc) {
        let span = |a: f64, b: f64| {
            let [low, high] = ordered([a, b]);
            ((low - CLEARANCE) / BUCKET_SIDE) as u32..((high + CLEARANCE) / BUCKET_SIDE) as u32 + 1
        };
        for (Line { p0, p1 }, stroke) in flat_arc.strokes().zip(0..) {
            for row in span(p0.y, p1.y) {
                if self.rows.len() <= row as usize {
                    self.rows.resize_with(row as usize + 1, Vec::new);
                }
                for column in span(p0.x, p1.x) {
                    self.rows[row as usize].push(IndexEntry {
                        column,
                        arc,
                        stroke,
                    });
                }
            }
        }
    }
}

/// Appends to `clashes` each place where the line segment of `entry` crosses or nearly touches one
/// of `others`, once for each of the two borders.
#[inline]
fn add_clashes(
    flat_arcs: &[FlatArc],
    entry: IndexEntry,
    others: &[IndexEntry],
    clashes: &mut Vec<Clash>,
) {
    let line = |entry: IndexEntry| {
        let points = &flat_arcs[entry.arc as usize].points[entry.stroke as usize..];
        Line::new(points[0], points[1])
    };
    let ends_arc = |entry: IndexEntry, point: Point| {
        let points = &flat_arcs[entry.arc as usize].points;
        let last = points.len() - 1;
        (entry.stroke == 0 && point == points[0])
            || (entry.stroke as usize + 1 == last && point == points[last])
    };
    let stroke = line(entry);
    for &other in others {
        let may_meet = |point: Point| {
            let follow_each_other =
                entry.arc == other.arc && entry.stroke.abs_diff(other.stroke) == 1;
            follow_each_other || (ends_arc(entry, point) && ends_arc(other, point))
        };
        if let Some(position) = clash_between([stroke, line(other)], may_meet) {
            let arcs = [entry.arc, other.arc].map(|arc| arc as usize);
            clashes.extend(arcs.map(|arc| Clash { arc, position }));
        }
    }
}

/// Returns a point at which two line segments cross, nearly touch or meet at too narrow an angle,
/// if there is one. `may_meet` says whether they are allowed to share a given end.
#[inline]
fn clash_between([a, b]: [Line; 2], may_meet: impl Fn(Point) -> bool) -> Option<Point> {
    let are_apart = |a: [f64; 2], b: [f64; 2]| {
        let [a, b] = [ordered(a), ordered(b)];
        (a[0] > b[1] + CLEARANCE) | (b[0] > a[1] + CLEARANCE)
    };
    if are_apart([a.p0.x, a.p1.x], [b.p0.x, b.p1.x]) | are_apart([a.p0.y, a.p1.y], [b.p0.y, b.p1.y])
    {
        return None;
    }
    for a in [a, a.reversed()] {
        for b in [b, b.reversed()] {
            if a.p0 == b.p0 {
                let [one, other] = [a, b].map(|stroke| stroke.p1 - stroke.p0);
                let least = MIN_SINE.powi(2) * one.length_squared() * other.length_squared();
                let is_closed = one.dot(other) > 0.0 && one.cross(other).powi(2) < least;
                return (is_closed || !may_meet(a.p0)).then_some(a.p0);
            }
        }
    }
    let straddles = |line: Line, other: Line| {
        let side = |point: Point| (line.p1 - line.p0).cross(point - line.p0);
        side(other.p0) * side(other.p1) < 0.0
    };
    if straddles(a, b) && straddles(b, a) {
        return a.crossing_point(b);
    }
    let ends = [(a.p0, b), (a.p1, b), (b.p0, a), (b.p1, a)];
    let is_close =
        |(end, line): &(Point, Line)| line.nearest(*end, 0.0).distance_sq < CLEARANCE.powi(2);
    ends.into_iter().find(is_close).map(|(end, _)| end)
}

/// A point at which a border crosses the scanline through a row or a column.
struct ScanlineCrossing {
    /// Index of the row or column through which the scanline runs.
    line: i32,
    /// Position along the scanline.
    along: f64,
    arc: u32,
    /// Indices of the connected areas before and after the crossing, along the scanline.
    labels: [u32; 2],
}

/// Finds borders that do not cross but lie in the wrong order, because one has swept over another.
/// Along each scanline, consecutive crossings must agree on the area between them.
pub(super) fn misplaced(flat_arcs: &[FlatArc]) -> Vec<Clash> {
    let of_axis = |is_transposed: bool| {
        let turned = move |Point { x, y }: Point| match is_transposed {
            true => Point::new(y, x),
            false => Point::new(x, y),
        };
        let mut lines: Vec<Vec<ScanlineCrossing>> = Vec::new();
        for (flat_arc, arc) in flat_arcs.iter().zip(0..) {
            let [right, left] = flat_arc.beside;
            for stroke in flat_arc.strokes() {
                let stroke = Line::new(turned(stroke.p0), turned(stroke.p1));
                // For a stroke that runs down the image, the right-hand side has the smaller x.
                let is_right_first = (stroke.p1.y > stroke.p0.y) != is_transposed;
                let labels = if is_right_first {
                    [right, left]
                } else {
                    [left, right]
                };
                for crossing in crossings(stroke, arc, labels) {
                    let line = crossing.line.max(0) as usize;
                    if lines.len() <= line {
                        lines.resize_with(line + 1, Vec::new);
                    }
                    lines[line].push(crossing);
                }
            }
        }
        (lines.par_iter_mut()).for_each(|line| line.sort_by(|a, b| a.along.total_cmp(&b.along)));
        let disagree = |pair: &&[ScanlineCrossing]| pair[0].labels[1] != pair[1].labels[0];
        let clash = |crossing: &ScanlineCrossing| Clash {
            arc: crossing.arc as usize,
            position: turned(Point::new(crossing.along, scanline(crossing.line))),
        };
        let pairs = lines.iter().flat_map(|line| line.windows(2));
        Vec::from_iter(pairs.filter(disagree).flatten().map(clash))
    };
    parallel::map(2, &|axis| of_axis(axis == 1)).concat()
}

/// Returns the y coordinate of the scanline through `row`. It is just off the row's middle, so that
/// no rounded point lies on it.
fn scanline(row: i32) -> f64 {
    f64::from(row) + 0.513
}

/// Returns the points at which `stroke` crosses the scanlines of rows.
fn crossings(stroke: Line, arc: u32, labels: [u32; 2]) -> impl Iterator<Item = ScanlineCrossing> {
    let Line { p0, p1 } = stroke;
    let row_after = |y: f64| (y - scanline(0)).ceil() as i32;
    let slope = (p1.x - p0.x) / (p1.y - p0.y);
    (row_after(p0.y.min(p1.y))..row_after(p0.y.max(p1.y))).map(move |line| ScanlineCrossing {
        line,
        along: p0.x + slope * (scanline(line) - p0.y),
        arc,
        labels,
    })
}
