//! Borders as lists of pixel corners, each stored once for the regions on both sides.

/// The coordinates of a pixel corner. The top left corner of the image is `[0, 0]`.
pub(in crate::describe) type Corner = [i32; 2];

/// A list of arcs. An arc is a border from one junction of regions to the next, stored as its
/// corners. A border with no junction is one arc that ends where it starts.
#[derive(Default)]
pub(in crate::describe) struct Arcs {
    corners: Vec<Corner>,
    /// The index just past the last point of each arc (a border between two junctions), in the list
    /// `corners` that holds the points of all arcs.
    ends: Vec<usize>,
}

/// A reference to an arc (a border between two junctions of regions) by its index, and the
/// direction in which a region's outline runs along it.
#[derive(Clone, Copy)]
pub(in crate::describe) struct DirectedArc {
    pub index: usize,
    pub is_reversed: bool,
}

impl Arcs {
    fn get(&self, index: usize) -> &[Corner] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.corners[start..self.ends[index]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Corner]> {
        (0..self.ends.len()).map(|index| self.get(index))
    }

    /// Appends a point, which is a pixel corner, to the border polyline that is being built.
    pub fn push(&mut self, corner: Corner) {
        self.corners.push(corner);
    }

    /// Finishes the border polyline that is being built, and returns its index.
    pub fn close(&mut self) -> usize {
        self.ends.push(self.corners.len());
        self.ends.len() - 1
    }

    /// Joins the border polylines of `path` into one list of points. Each must start where the one
    /// before ends.
    pub fn points(&self, path: &[DirectedArc]) -> Vec<[f64; 2]> {
        let segments: usize = path.iter().map(|arc| self.get(arc.index).len() - 1).sum();
        let mut points = Vec::with_capacity(segments + 1);
        for arc in path {
            // Each arc repeats the last point of the one before.
            points.pop();
            let corners = self
                .get(arc.index)
                .iter()
                .map(|corner| corner.map(f64::from));
            if arc.is_reversed {
                points.extend(corners.rev());
            } else {
                points.extend(corners);
            }
        }
        points
    }
}
