//! Finds where fitted borders would no longer tile the image.
//!
//! The curves are flattened into short line segments, called strokes here. Strokes that cross or
//! nearly touch are found through a uniform grid. Borders that have swept over each other without
//! crossing are found with scanlines.

use kurbo::{Line, ParamCurve, ParamCurveNearest, PathSeg, Point};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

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
        for segment in segments {
            let strokes = strokes_for(segment);
            points.extend((1..strokes).map(|at| segment.eval(at as f64 / strokes as f64)));
            points.push(segment.end());
        }
        Self { points, beside }
    }

    fn strokes(&self) -> impl Iterator<Item = Line> {
        let pairs = self.points.windows(2);
        pairs.map(|pair| Line::new(pair[0], pair[1]))
    }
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

/// Returns the squares of the spatial index that the bounding box of `stroke` comes within
/// [`CLEARANCE`] of, each with its row in the upper 32 bits and its column in the lower.
fn squares(stroke: Line) -> impl Iterator<Item = u64> {
    let span = |a: f64, b: f64| {
        ((a.min(b) - CLEARANCE) / BUCKET_SIDE) as u32
            ..((a.max(b) + CLEARANCE) / BUCKET_SIDE) as u32 + 1
    };
    let columns = span(stroke.p0.x, stroke.p1.x);
    let of_row = move |y: u32| {
        columns
            .clone()
            .map(move |x| u64::from(y) << 32 | u64::from(x))
    };
    span(stroke.p0.y, stroke.p1.y).flat_map(of_row)
}

/// Finds where line segments cross or nearly touch, looking only in those squares of a spatial
/// index that the borders with the indices `changed` pass through.
pub(super) fn near_misses(flat_arcs: &[FlatArc], changed: &[usize]) -> Vec<Clash> {
    let touched: Option<FxHashSet<u64>> = (changed.len() < flat_arcs.len()).then(|| {
        let strokes = changed.iter().flat_map(|&arc| flat_arcs[arc].strokes());
        strokes.flat_map(squares).collect()
    });
    let is_touched = |square: &u64| touched.as_ref().is_none_or(|set| set.contains(square));
    // Each entry is a square, the index of an arc, and the index of a stroke within that arc.
    let entries_of = |arc: usize| {
        flat_arcs[arc]
            .strokes()
            .zip(0u32..)
            .flat_map(move |(stroke, number)| {
                let near = squares(stroke).filter(is_touched);
                near.map(move |square| (square, arc as u32, number))
            })
    };
    let arcs = (0..flat_arcs.len()).into_par_iter();
    let mut entries: Vec<_> = arcs.flat_map_iter(entries_of).collect();
    entries.par_sort_unstable();

    let stroke = |&(_, arc, number): &(u64, u32, u32)| {
        let points = &flat_arcs[arc as usize].points[number as usize..];
        Line::new(points[0], points[1])
    };
    let ends_arc = |&(_, arc, number): &(u64, u32, u32), point: Point| {
        let points = &flat_arcs[arc as usize].points;
        let last = points.len() - 1;
        (number == 0 && point == points[0])
            || (number as usize + 1 == last && point == points[last])
    };
    let in_square = |entries: &[(u64, u32, u32)]| {
        let mut clashes = Vec::new();
        for (index, first) in entries.iter().enumerate() {
            for second in &entries[..index] {
                let strokes = [first, second].map(stroke);
                let may_meet = |point: Point| {
                    let follow_each_other = first.1 == second.1 && first.2.abs_diff(second.2) == 1;
                    follow_each_other || (ends_arc(first, point) && ends_arc(second, point))
                };
                if let Some(position) = clash_between(strokes, may_meet) {
                    let arcs = [first.1, second.1].map(|arc| arc as usize);
                    clashes.extend(arcs.map(|arc| Clash { arc, position }));
                }
            }
        }
        clashes
    };
    let by_square = entries.par_chunk_by(|a, b| a.0 == b.0);
    let mut clashes: Vec<Clash> = by_square.flat_map_iter(in_square).collect();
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

/// Returns a point at which two line segments cross, nearly touch or meet at too narrow an angle,
/// if there is one. `may_meet` says whether they are allowed to share a given end.
#[inline]
fn clash_between([a, b]: [Line; 2], may_meet: impl Fn(Point) -> bool) -> Option<Point> {
    let is_beyond = |a: [f64; 2], b: [f64; 2]| a[0].min(a[1]) > b[0].max(b[1]) + CLEARANCE;
    let are_apart = |a: [f64; 2], b: [f64; 2]| is_beyond(a, b) | is_beyond(b, a);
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
        let of_arc = |arc: usize| {
            let [right, left] = flat_arcs[arc].beside;
            flat_arcs[arc].strokes().flat_map(move |stroke| {
                let stroke = Line::new(turned(stroke.p0), turned(stroke.p1));
                // For a stroke that runs down the image, the right-hand side has the smaller x.
                let is_right_first = (stroke.p1.y > stroke.p0.y) != is_transposed;
                let labels = if is_right_first {
                    [right, left]
                } else {
                    [left, right]
                };
                crossings(stroke, arc as u32, labels)
            })
        };
        let mut lines: Vec<Vec<ScanlineCrossing>> = Vec::new();
        for crossing in (0..flat_arcs.len()).flat_map(of_arc) {
            let line = crossing.line.max(0) as usize;
            lines.resize_with(lines.len().max(line + 1), Vec::new);
            lines[line].push(crossing);
        }
        for line in &mut lines {
            line.sort_by(|a, b| a.along.total_cmp(&b.along));
        }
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
