//! Cuts a shape with too many points into parts that vector editors accept.

use kurbo::{BezPath, ParamCurve, ParamCurveExtrema, PathEl, PathSeg, Point};

/// Greatest number of points in one path, control points included. Adobe Illustrator is reported to
/// ignore a path of over 32,000.
const MAX_POINTS: usize = 30_000;
/// Number of bisections that find where a curve crosses the line along which a shape is split. They
/// leave an error far below the hundredth of a pixel to which it is written.
const BISECTIONS: usize = 32;

/// Cuts the shape that `rings` enclose by the even-odd rule in halves, until no part has more than
/// [`MAX_POINTS`] points, and returns the rings of each part. The cuts follow the pixels' borders,
/// and the parts reach `overlap` pixels into each other.
pub(crate) fn in_parts(rings: Vec<BezPath>, overlap: f64) -> Vec<Vec<BezPath>> {
    let points = |element: PathEl| match element {
        PathEl::CurveTo(..) => 3,
        PathEl::ClosePath => 0,
        _ => 1,
    };
    if rings.iter().flatten().map(points).sum::<usize>() <= MAX_POINTS {
        return vec![rings];
    }
    let bounds = rings.iter().map(BezPath::control_box);
    let bounds = bounds.reduce(|a, b| a.union(b)).unwrap_or_default();
    let is_wide = bounds.width() > bounds.height();
    let along = |point: Point| if is_wide { point.x } else { point.y };
    let cut = along(bounds.center()).floor();
    let half = |is_kept: &dyn Fn(Point) -> bool| {
        let rings = rings.iter().filter_map(|ring| clipped(ring, is_kept));
        in_parts(rings.collect(), overlap)
    };
    let mut parts = half(&|point| along(point) < cut + overlap);
    parts.extend(half(&|point| along(point) > cut));
    parts
}

/// Clips `ring` to the half-plane in which `is_kept` holds, as Sutherland and Hodgman do a polygon.
/// The half-plane's edge must be parallel to an axis. Returns `None` if nothing is left.
fn clipped(ring: &BezPath, is_kept: &dyn Fn(Point) -> bool) -> Option<BezPath> {
    let mut kept = BezPath::new();
    for segment in ring.segments() {
        for pair in crossings(segment, is_kept).windows(2) {
            let part = segment.subsegment(pair[0]..pair[1]);
            if !is_kept(part.eval(0.5)) {
                continue;
            }
            match kept.current_position() {
                None => kept.move_to(part.start()),
                Some(end) if !is_same(end, part.start()) => kept.line_to(part.start()),
                Some(_) => {}
            }
            kept.push(part.as_path_el());
        }
    }
    kept.current_position()?;
    kept.close_path();
    Some(kept)
}

/// Returns whether two points differ by no more than errors of rounding.
fn is_same(a: Point, b: Point) -> bool {
    a.distance_squared(b) < 1e-9
}

/// Returns 0, the parameters at which `is_kept` changes along `segment`, and 1.
fn crossings(segment: PathSeg, is_kept: &dyn Fn(Point) -> bool) -> Vec<f64> {
    let side = |t: f64| is_kept(segment.eval(t));
    let mut crossings = vec![0.0];
    // Between its extrema, a curve crosses a line along an axis at most once.
    for mut range in segment.extrema_ranges() {
        let first = side(range.start);
        if first == side(range.end) {
            continue;
        }
        for _ in 0..BISECTIONS {
            let middle = range.start.midpoint(range.end);
            match side(middle) == first {
                true => range.start = middle,
                false => range.end = middle,
            }
        }
        crossings.push(range.end);
    }
    crossings.push(1.0);
    crossings
}
