//! Contour tracing along pixel edges, also known as crack following.
//!
//! The tracer walks once around each region and each of its holes, with the region on its right. The
//! regions are walked in parallel. Each walk is then cut into arcs at junctions, and an arc is stored
//! only the first time it occurs.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arcs::{Arcs, Corner, DirectedArc};
use crate::parallel;
use crate::regions::RunRows;

/// Label of everything beyond the image. It differs from that of no data, so that the image's
/// border stays straight when arcs are simplified.
const OUTSIDE: u32 = u32::MAX;
/// The contour tracer's first heading. South, west and north follow, each a right turn from the one
/// before.
const EAST: u8 = 0;
const SOUTH: u8 = 1;
const WEST: u8 = 2;
/// The turn with which the contour tracer goes straight on. Turns count right angles clockwise, and
/// are added to its direction modulo 4.
const STRAIGHT: u8 = 0;
const RIGHT: u8 = 1;
const BACK: u8 = 2;
const LEFT: u8 = 3;

/// A closed outline of the region `label`, either its exterior or a hole, as a cycle of arcs
/// (borders from one junction of regions to the next).
pub(in crate::describe) struct Ring {
    pub label: u32,
    pub arcs: Vec<DirectedArc>,
}

/// A pixel corner at which a region's outline turns, or meets another border.
#[derive(Clone, Copy)]
struct Vertex {
    corner: Corner,
    /// Direction in which the outline leaves this vertex: 0 to 3 for east, south, west and north.
    heading: u8,
    is_junction: bool,
}

/// The left end of a stretch of a region's upper border, from which a walk around the region can
/// start.
#[derive(Clone, Copy)]
struct WalkStart {
    label: u32,
    corner: Corner,
}

/// Traces the borders of all regions, each of which must be connected. Returns the arcs (borders
/// from one junction to the next, each stored once), and the closed outlines made of them. A
/// region's exterior comes before its holes.
pub(in crate::describe) fn trace(labels: &RunRows) -> (Arcs, Vec<Ring>) {
    let mut starts = parallel::map(labels.0.len(), &|y| starts_in_row(labels, y)).concat();
    starts.par_sort_by_key(|start| start.label);
    let regions = starts.par_chunk_by(|a, b| a.label == b.label);
    let mut walks = Vec::from_par_iter(regions.flat_map_iter(|starts| outlines(labels, starts)));
    walks.sort_unstable_by_key(|(start, _)| [start.corner[1], start.corner[0]]);

    let mut store = ArcStore::default();
    let rings = walks.into_iter().map(|(start, vertices)| Ring {
        label: start.label,
        arcs: store.arcs_of(vertices),
    });
    let rings = rings.collect();
    (store.arcs, rings)
}

/// Returns the left end of each unbroken stretch of a region's upper border in row `y`.
fn starts_in_row(labels: &RunRows, y: usize) -> Vec<WalkStart> {
    let (mut starts, mut bordered_before) = (Vec::new(), 0);
    for ([above, label], columns) in labels.overlaps([y.saturating_sub(1), y]) {
        let bordered = if y == 0 || above != label { label } else { 0 };
        if bordered != 0 && bordered != bordered_before {
            let corner = [columns.start as i32, y as i32];
            starts.push(WalkStart { label, corner });
        }
        bordered_before = bordered;
    }
    starts
}

/// Walks around one region and each of its holes, given all its `starts` row by row. Returns the
/// first start on each outline, with that outline's vertices.
fn outlines(labels: &RunRows, starts: &[WalkStart]) -> Vec<(WalkStart, Vec<Vertex>)> {
    let mut passed = FxHashSet::with_capacity_and_hasher(starts.len(), Default::default());
    let mut outlines = Vec::new();
    for &start in starts {
        if !passed.contains(&start.corner) {
            let vertices = walk(labels, start);
            let eastward = vertices.iter().filter(|vertex| vertex.heading == EAST);
            passed.extend(eastward.map(|vertex| vertex.corner));
            outlines.push((start, vertices));
        }
    }
    outlines
}

/// The surroundings of a pixel corner in the row above it or in the row below it.
#[derive(Clone, Copy)]
struct RowAtCorner {
    /// The labels to the left and to the right of the corner.
    labels: [u32; 2],
    /// The columns of the nearest other corners to the left and to the right at which a run ends.
    limits: [i32; 2],
}

impl RowAtCorner {
    /// Looks up row `y` of `labels`, which may lie outside the image, at the left edge of column `x`.
    #[inline(always)]
    fn new(labels: &RunRows, [x, y]: Corner) -> Self {
        let row = labels.0.get(y as usize).map_or(&[][..], Vec::as_slice);
        let left = row.partition_point(|&[end, _]| (end as i32) < x);
        let right = left + usize::from(row.get(left).is_some_and(|&[end, _]| end as i32 == x));
        let label = |run: Option<&[u32; 2]>| run.map_or(OUTSIDE, |&[_, label]| label);
        let end = |run: usize| row.get(run).map(|&[end, _]| end as i32);
        Self {
            labels: [row.get(left).filter(|_| x > 0), row.get(right)].map(label),
            limits: [
                left.checked_sub(1).and_then(end).unwrap_or(0),
                end(right).unwrap_or(i32::MAX),
            ],
        }
    }
}

/// Walks once around a region, east from `start` with the region on the right. Returns the corners
/// at which the walk turns or meets another border.
fn walk(labels: &RunRows, start: WalkStart) -> Vec<Vertex> {
    let row = |x: i32, y: i32| RowAtCorner::new(labels, [x, y]);
    let (mut vertices, mut heading, [mut x, mut y]) = (Vec::new(), EAST, start.corner);
    let [mut above, mut below] = [row(x, y - 1), row(x, y)];
    loop {
        match heading {
            // Along a row, nothing changes until a run ends above or below.
            EAST | WEST => {
                x = match heading {
                    EAST => above.limits[1].min(below.limits[1]),
                    _ => above.limits[0].max(below.limits[0]),
                };
                [above, below] = [row(x, y - 1), row(x, y)];
            }
            SOUTH => {
                y += 1;
                [above, below] = [below, row(x, y)];
            }
            _ => {
                y -= 1;
                [above, below] = [row(x, y - 1), above];
            }
        }
        let vertex = arrive(start.label, [x, y], [above.labels, below.labels], heading);
        if vertex.heading != heading || vertex.is_junction {
            vertices.push(vertex);
        }
        heading = vertex.heading;
        if [x, y] == start.corner && heading == EAST {
            return vertices;
        }
    }
}

/// Decides which way the outline of region `label` turns at the pixel corner `corner`, which it
/// reaches in the direction `heading`, and whether other borders meet it there. `above` and `below`
/// hold the labels of the four pixels around the corner, from left to right.
#[inline(always)]
fn arrive(label: u32, corner: Corner, [above, below]: [[u32; 2]; 2], heading: u8) -> Vertex {
    let ahead_right = [below[1], below[0], above[0], above[1]];
    let [right, left, behind_left] =
        [STRAIGHT, LEFT, BACK].map(|turn| ahead_right[usize::from(heading + turn) % 4]);
    // Where a region touches itself at a corner, turning left keeps each ring from touching itself.
    let turn = if left == label {
        LEFT
    } else if right == label {
        STRAIGHT
    } else {
        RIGHT
    };
    let other_borders =
        u8::from(right != label) + u8::from(right != left) + u8::from(left != behind_left);
    let is_corner_of_image = right == OUTSIDE && left == OUTSIDE;
    Vertex {
        corner,
        heading: (heading + turn) % 4,
        is_junction: other_borders > 1 || is_corner_of_image,
    }
}

/// The arcs (borders between two junctions) of the outlines that have been traced so far.
#[derive(Default)]
struct ArcStore {
    arcs: Arcs,
    /// The index of each border that has been traced for the region on one side only, so that the
    /// region on its other side can reuse it. The key is the pixel corner and the direction in
    /// which that region's trace will enter it.
    awaited: FxHashMap<(Corner, u8), usize>,
}

impl ArcStore {
    /// Divides the closed outline through `vertices` into arcs at its junctions with other borders.
    fn arcs_of(&mut self, mut vertices: Vec<Vertex>) -> Vec<DirectedArc> {
        // Both sides of a border with no junction must start it at the same corner.
        let order = |&index: &usize| {
            let [x, y] = vertices[index].corner;
            (!vertices[index].is_junction, y, x)
        };
        let first = (0..vertices.len()).min_by_key(order).unwrap_or(0);
        vertices.rotate_left(first);
        vertices[0].is_junction = true;
        vertices.push(vertices[0]);

        let mut arcs = Vec::new();
        let mut from = 0;
        for to in (1..vertices.len()).filter(|&to| vertices[to].is_junction) {
            arcs.push(self.arc(&vertices[from..=to]));
            from = to;
        }
        arcs
    }

    /// Returns a reference to the arc through `vertices`. Stores the arc, unless it was already
    /// traced for the region on its other side.
    fn arc(&mut self, vertices: &[Vertex]) -> DirectedArc {
        let first = vertices[0];
        if let Some(index) = self.awaited.remove(&(first.corner, first.heading)) {
            return DirectedArc {
                index,
                is_reversed: true,
            };
        }
        for vertex in vertices {
            self.arcs.push(vertex.corner);
        }
        let index = self.arcs.close();
        let end = vertices[vertices.len() - 1].corner;
        let heading_back = (vertices[vertices.len() - 2].heading + BACK) % 4;
        self.awaited.insert((end, heading_back), index);
        DirectedArc {
            index,
            is_reversed: false,
        }
    }
}
