//! Topology-preserving Douglas–Peucker simplification.
//!
//! A stretch of an arc becomes one segment only if a convex area around it holds no other corner of
//! any arc. Two such segments cannot cross, and none can sweep over a region.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::arcs::{Arcs, Corner};

/// Number of vertices above which Douglas–Peucker simplification never splits a polyline within an
/// eighth of its length from either end. This avoids quadratic time on spirals. Set by hand.
const LONG_STRETCH: usize = 256;

/// The vertices of all borders, as a sorted list of columns for each row of pixel corners.
struct CornerSet(Vec<Vec<i32>>);

impl CornerSet {
    fn of(arcs: &Arcs) -> Self {
        let mut rows: Vec<Vec<i32>> = Vec::new();
        for &[x, y] in arcs.iter().flatten() {
            rows.resize_with(rows.len().max(y as usize + 1), Vec::new);
            rows[y as usize].push(x);
        }
        for row in &mut rows {
            row.sort_unstable();
            row.dedup();
        }
        Self(rows)
    }

    /// Returns the number of vertices in row `y`, from the column `first` to `last` inclusive.
    fn count(&self, y: i64, [first, last]: [i64; 2]) -> usize {
        let row = self.0.get(y as usize).map_or(&[][..], Vec::as_slice);
        let from_first = &row[row.partition_point(|&x| i64::from(x) < first)..];
        let is_within = |&&x: &&i32| i64::from(x) <= last;
        from_first.iter().take_while(is_within).count()
    }
}

/// Simplifies each border polyline of `arcs` by Douglas–Peucker to within `tolerance` pixels, with
/// its ends fixed and without making crossings.
pub(super) fn simplify(arcs: &Arcs, tolerance: f64) -> Arcs {
    let corners = CornerSet::of(arcs);
    // Two arcs between the same junctions must not both be straight.
    let mut straight: FxHashSet<_> = arcs.iter().filter(|arc| arc.len() == 2).map(ends).collect();
    let mut simple = Arcs::default();
    let mut stack = Vec::new();
    for arc in arcs.iter() {
        simple.push(arc[0]);
        // A closed arc is split twice over, to keep some area.
        let is_closed = arc[0] == arc[arc.len() - 1];
        stack.push((arc, if is_closed { 2u8 } else { 0 }));
        while let Some((stretch, forced_splits)) = stack.pop() {
            let (worst, squared_distance) = furthest(stretch, 1..stretch.len() - 1);
            let is_segment = stretch.len() == 2
                || (forced_splits == 0
                    && squared_distance <= tolerance * tolerance
                    && is_clear_of_others(stretch, &corners)
                    && (stretch.len() < arc.len() || straight.insert(ends(arc))));
            if is_segment {
                simple.push(stretch[stretch.len() - 1]);
                continue;
            }
            let split = if stretch.len() > LONG_STRETCH {
                let margin = stretch.len() / 8;
                furthest(stretch, margin..stretch.len() - margin).0
            } else {
                worst
            };
            // The first half goes on top, so that corners come out in order.
            let forced_splits = forced_splits.saturating_sub(1);
            stack.push((&stretch[split..], forced_splits));
            stack.push((&stretch[..=split], forced_splits));
        }
        simple.close();
    }
    simple
}

/// Simplifies the border polylines `arcs` by keeping only the points that are vertices of `finer`,
/// the simplified borders of a finer segmentation. The polygons of both then nest exactly.
pub(super) fn along(arcs: &Arcs, finer: &Arcs) -> Arcs {
    let kept = CornerSet::of(finer);
    // Finer regions may meet in the middle of a straight side.
    let steps = |side: &[Corner]| {
        let (from, to) = (side[0], side[1]);
        let count = (to[0] - from[0]).abs() + (to[1] - from[1]).abs();
        (0..count).map(move |step| {
            [0, 1].map(|axis| from[axis] + step * (to[axis] - from[axis]).signum())
        })
    };
    let mut simple = Arcs::default();
    for arc in arcs.iter() {
        let corners = Vec::from_iter(
            arc.windows(2)
                .flat_map(steps)
                .filter(|&[x, y]| kept.count(y.into(), [x.into(); 2]) > 0),
        );
        let last = arc[arc.len() - 1];
        // A loop that meets no other arc may have lost its start.
        let end = if last == arc[0] { corners[0] } else { last };
        corners
            .into_iter()
            .chain([end])
            .for_each(|corner| simple.push(corner));
        simple.close();
    }
    simple
}

/// Returns the two ends of `arc` in sorted order, so that its direction does not matter.
fn ends(arc: &[Corner]) -> [Corner; 2] {
    let first = arc[0];
    let last = arc[arc.len() - 1];
    [first.min(last), first.max(last)]
}

/// Finds the vertex of the polyline `stretch`, with an index in the range `among`, that is furthest
/// from the segment between the polyline's ends. Returns its index and its squared distance.
fn furthest(stretch: &[Corner], among: Range<usize>) -> (usize, f64) {
    let from_start = |corner: Corner| [0, 1].map(|axis| f64::from(corner[axis] - stretch[0][axis]));
    let [dx, dy] = from_start(stretch[stretch.len() - 1]);
    let inverse = 1.0 / (dx * dx + dy * dy).max(1.0);
    let distance = |index: usize| {
        let [x, y] = from_start(stretch[index]);
        let along = ((x * dx + y * dy) * inverse).clamp(0.0, 1.0);
        (index, (x - along * dx).powi(2) + (y - along * dy).powi(2))
    };
    among.map(distance).fold(
        (0, -1.0),
        |best, next| if next.1 > best.1 { next } else { best },
    )
}

/// Returns the least and the greatest `value(x, y)` over `corners`.
fn extremes(corners: &[Corner], value: impl Fn(i64, i64) -> i64) -> [i64; 2] {
    let values = corners.iter().map(|&[x, y]| value(x.into(), y.into()));
    values.fold([i64::MAX, i64::MIN], |[low, high], value| {
        [low.min(value), high.max(value)]
    })
}

/// Returns whether the polyline `stretch` can be replaced by its chord without crossing another
/// border. That is so if no other vertex in `corners`, the set of all borders' vertices, lies both
/// in its bounding box and in the narrowest band around it that is parallel to the chord.
fn is_clear_of_others(stretch: &[Corner], corners: &CornerSet) -> bool {
    let end = stretch[stretch.len() - 1];
    let [dx, dy] = [0, 1].map(|axis| i64::from(end[axis] - stretch[0][axis]));
    let [dx, dy] = if dy < 0 { [-dx, -dy] } else { [dx, dy] };
    let [left, right] = extremes(stretch, |x, _| x);
    let [top, bottom] = extremes(stretch, |_, y| y);
    // The cross product with the line's direction measures the distance from it.
    let [band_low, band_high] = extremes(stretch, |x, y| x * dy - y * dx);
    let mut count = 0;
    for y in top..=bottom {
        let mut first = left;
        let mut last = right;
        if dy > 0 {
            // The band's edges in this row, rounded inwards.
            first = first.max((band_low + y * dx + dy - 1).div_euclid(dy));
            last = last.min((band_high + y * dx).div_euclid(dy));
        }
        count += corners.count(y, [first, last]);
        if count > stretch.len() {
            return false;
        }
    }
    true
}
