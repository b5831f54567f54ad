//! Douglas and Peucker's simplification, kept from changing the topology.
//!
//! A stretch of an arc becomes one segment only if a convex area around it holds no other corner of any
//! arc. Two such segments cannot cross, and none can sweep over a region.

use rustc_hash::FxHashSet;

use super::{Arcs, Corner};

/// A stretch with more corners than this is split away from its ends, which bounds the time on spirals.
const LONG: usize = 256;

/// Which pixel corners are corners of an arc.
struct Occupied {
    stride: usize,
    flags: Vec<bool>,
}

pub(super) fn simplify(arcs: &Arcs, [width, height]: [usize; 2], tolerance: f64) -> Arcs {
    let mut occupied = Occupied {
        stride: width + 1,
        flags: vec![false; (width + 1) * (height + 1)],
    };
    arcs.corners
        .iter()
        .for_each(|[x, y]| occupied.flags[*y as usize * occupied.stride + *x as usize] = true);
    let all = || (0..arcs.ends.len()).map(|arc| arcs.get(arc));
    let ends = |arc: &[Corner]| {
        (
            arc[0].min(arc[arc.len() - 1]),
            arc[0].max(arc[arc.len() - 1]),
        )
    };
    // Two arcs between the same junctions must not both be straight.
    let mut straight: FxHashSet<_> = all().filter(|arc| arc.len() == 2).map(ends).collect();
    let (mut simple, mut stack) = (Arcs::default(), Vec::new());
    for arc in all() {
        simple.corners.push(arc[0]);
        // A closed arc is split twice over, to keep some area.
        stack.push((arc, if arc[0] == arc[arc.len() - 1] { 2 } else { 0 }));
        while let Some((stretch, forced_splits)) = stack.pop() {
            let (index, distance) = furthest(stretch, 1..stretch.len() - 1);
            let is_segment = stretch.len() == 2
                || (forced_splits == 0
                    && distance <= tolerance * tolerance
                    && occupied.holds_only(stretch)
                    && (stretch.len() < arc.len() || straight.insert(ends(arc))));
            if is_segment {
                simple.corners.push(stretch[stretch.len() - 1]);
            } else {
                let margin = stretch.len() / 8;
                let index = if stretch.len() > LONG {
                    furthest(stretch, margin..stretch.len() - margin).0
                } else {
                    index
                };
                stack.extend(
                    [&stretch[index..], &stretch[..=index]]
                        .map(|half| (half, u8::saturating_sub(forced_splits, 1))),
                );
            }
        }
        simple.close();
    }
    simple
}

/// Of the corners `among`, the one furthest from the segment between the ends, and its squared distance.
fn furthest(stretch: &[Corner], among: std::ops::Range<usize>) -> (usize, f64) {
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

impl Occupied {
    /// Whether no other corner lies in the stretch's bounding box, within the band that the stretch takes
    /// up along the line between its ends.
    fn holds_only(&self, stretch: &[Corner]) -> bool {
        let [dx, dy] =
            [0, 1].map(|axis| i64::from(stretch[stretch.len() - 1][axis] - stretch[0][axis]));
        let [dx, dy] = if dy < 0 { [-dx, -dy] } else { [dx, dy] };
        let span = |value: &dyn Fn(i64, i64) -> i64| {
            let values = stretch.iter().map(|&[x, y]| value(x.into(), y.into()));
            values.fold((i64::MAX, i64::MIN), |(low, high), value| {
                (low.min(value), high.max(value))
            })
        };
        let [columns, rows, band] = [
            span(&|x, _| x),
            span(&|_, y| y),
            span(&|x, y| x * dy - y * dx),
        ];
        let mut count = 0;
        (rows.0..=rows.1).all(|y| {
            let (mut first, mut last) = columns;
            if dy > 0 {
                (first, last) = (
                    first.max((band.0 + y * dx + dy - 1).div_euclid(dy)),
                    last.min((band.1 + y * dx).div_euclid(dy)),
                );
            }
            count += (first..=last)
                .filter(|&x| self.flags[y as usize * self.stride + x as usize])
                .count();
            count <= stretch.len()
        })
    }
}
