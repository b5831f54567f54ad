//! Borders as lists of corners, each stored once for the regions on both sides.

/// A pixel corner: its column and row.
pub(in crate::describe) type Corner = [i32; 2];

/// The stretches of border from one junction to the next, each as its corners. A border with no
/// junction is one arc that ends where it starts.
#[derive(Default)]
pub(in crate::describe) struct Arcs {
    corners: Vec<Corner>,
    ends: Vec<usize>,
}

/// An arc as part of a ring.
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

    /// Adds a corner to the arc being made.
    pub fn push(&mut self, corner: Corner) {
        self.corners.push(corner);
    }

    /// Makes an arc of the corners added since the last one, and returns its index.
    pub fn close(&mut self) -> usize {
        self.ends.push(self.corners.len());
        self.ends.len() - 1
    }

    /// The points along arcs that each start where the one before ends.
    pub fn points(&self, path: &[DirectedArc]) -> Vec<[f64; 2]> {
        let segments: usize = path.iter().map(|arc| self.get(arc.index).len() - 1).sum();
        let mut points = Vec::with_capacity(segments + 1);
        for arc in path {
            // This arc repeats the junction.
            points.pop();
            let own = self
                .get(arc.index)
                .iter()
                .map(|corner| corner.map(f64::from));
            if arc.is_reversed {
                points.extend(own.rev());
            } else {
                points.extend(own);
            }
        }
        points
    }
}
