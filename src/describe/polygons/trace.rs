//! Contour tracing along pixel edges, also known as crack following.
//!
//! The tracer walks once around each region and each of its holes, with the region on its right. It
//! cuts the walk into arcs at junctions, and stores an arc only the first time it is walked.

use rustc_hash::FxHashMap;

use super::arcs::{Arcs, Corner, DirectedArc};
use super::grid::{CornerSet, LabelGrid};

/// Label of everything beyond the image. It differs from that of no data, so that the image's
/// border stays straight when arcs are simplified.
const OUTSIDE: u32 = u32::MAX;
/// Unit step for each heading: east, south, west and north. Each is a right turn from the one
/// before.
const STEPS: [Corner; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];
const EAST: usize = 0;
/// The turn with which the contour tracer goes straight on. Turns count right angles clockwise, and
/// are added to its direction modulo 4.
const STRAIGHT: usize = 0;
const RIGHT: usize = 1;
const BACK: usize = 2;
const LEFT: usize = 3;
/// Offset from a pixel corner to the pixel that lies ahead and to the right of it, when the contour
/// tracer faces east, south, west or north.
const AHEAD_RIGHT: [Corner; 4] = [[0, 0], [-1, 0], [-1, -1], [0, -1]];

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
    /// Direction in which the outline leaves this vertex: 0 to 3 for east, south, west and north,
    /// as an index into [`STEPS`].
    heading: usize,
    is_junction: bool,
}

/// The state of tracing all borders of one label image.
struct ContourTracer<'a, G> {
    labels: &'a G,
    size: [usize; 2],
    /// The pixels whose top edge has already been traced as part of their region's outline, each
    /// given by its top left corner. It keeps an outline from being traced twice.
    walked: CornerSet,
    arcs: Arcs,
    /// The index of each border that has been traced for the region on one side only, so that the
    /// region on its other side can reuse it. The key is the pixel corner and the direction in
    /// which that region's trace will enter it.
    awaited: FxHashMap<(Corner, usize), usize>,
}

/// Traces the borders of all regions, each of which must be connected. Returns the arcs (borders
/// from one junction to the next, each stored once), and the closed outlines made of them. A
/// region's exterior comes before its holes.
pub(in crate::describe) fn trace(labels: &impl LabelGrid) -> (Arcs, Vec<Ring>) {
    let mut tracer = ContourTracer {
        labels,
        size: labels.size(),
        walked: labels.corner_set(),
        arcs: Arcs::default(),
        awaited: FxHashMap::default(),
    };
    let mut rings = Vec::new();
    for y in 0..tracer.size[1] {
        // A top edge can start only where a run of this row or of the one above does.
        let rows = [y, y.saturating_sub(1)].map(|y| labels.label_runs(y).map(|(_, run)| run.start));
        let mut starts: Vec<usize> = rows.into_iter().flatten().collect();
        starts.sort();
        for x in starts {
            let label = labels.at(x, y);
            let corner = [x as i32, y as i32];
            let has_top_edge = label != 0 && (y == 0 || label != labels.at(x, y - 1));
            if has_top_edge && !tracer.walked.contains(corner) {
                rings.push(tracer.ring(label, corner));
            }
        }
    }
    (tracer.arcs, rings)
}

impl<G: LabelGrid> ContourTracer<'_, G> {
    /// Returns the label of the pixel ahead and to the right of the pixel corner `corner`, when
    /// facing `heading`: 0 to 3 for east, south, west and north.
    #[inline(always)]
    fn label(&self, corner: Corner, heading: usize) -> u32 {
        let [x, y] = [0, 1].map(|axis| (corner[axis] + AHEAD_RIGHT[heading % 4][axis]) as usize);
        if x < self.size[0] && y < self.size[1] {
            self.labels.at(x, y)
        } else {
            OUTSIDE
        }
    }

    /// Traces the closed outline of region `label` that runs east from the pixel corner `start`,
    /// and divides it into arcs at the junctions with other borders.
    fn ring(&mut self, label: u32, start: Corner) -> Ring {
        let mut vertices = self.walk(label, start);
        // Both sides of a border with no junction must start it at the same corner.
        let order = |&index: &usize| {
            let Vertex {
                corner: [x, y],
                is_junction,
                ..
            } = vertices[index];
            (!is_junction, y, x)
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
        Ring { label, arcs }
    }

    /// Walks once around region `label`, starting east from `start` with the region on the right.
    /// Returns the corners at which the walk turns or meets another border.
    fn walk(&mut self, label: u32, start: Corner) -> Vec<Vertex> {
        let mut vertices = Vec::new();
        let mut corner = start;
        let mut heading = EAST;
        loop {
            let [x, y] = corner;
            if heading == EAST {
                self.walked.insert(corner);
            }
            corner = [x + STEPS[heading][0], y + STEPS[heading][1]];
            let vertex = self.arrive(label, corner, heading);
            if vertex.heading != heading || vertex.is_junction {
                vertices.push(vertex);
            }
            heading = vertex.heading;
            if corner == start && heading == EAST {
                return vertices;
            }
        }
    }

    /// Decides which way the outline of region `label` turns at the pixel corner `corner`, which it
    /// reaches in the direction `heading`, and whether other borders meet it there.
    #[inline(always)]
    fn arrive(&self, label: u32, corner: Corner, heading: usize) -> Vertex {
        let right = self.label(corner, heading);
        let left = self.label(corner, heading + LEFT);
        let behind_left = self.label(corner, heading + BACK);
        // Where a region touches itself at a corner, turning left keeps each ring from touching
        // itself.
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

    /// Returns a reference to the arc (a border between two junctions) through `vertices`. Stores
    /// the arc, unless it was already traced for the region on its other side.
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
