//! Stacked layers: extends each shape under the shapes drawn above it, so that no seams show.

use kurbo::{BezPath, ParamCurve, Point};
use rustc_hash::FxHashMap;

use super::super::polygons::DirectedArc;
use super::{Curves, closed_path};
use crate::regions::Forest;

impl Curves {
    /// Returns the rings of each connected shape in the layer of `label`.
    ///
    /// The layer includes the adjacent areas whose labels satisfy `is_above`, and any hole that
    /// only such areas fill, because they will be drawn over it.
    pub fn stacked(&self, label: u32, is_above: impl Fn(u32) -> bool) -> Vec<Vec<BezPath>> {
        let label_of = |piece: u32| self.pieces[piece as usize].label;
        let mut is_taken = Vec::from_iter(self.pieces.iter().map(|piece| piece.label == label));
        for &[right, left] in &self.beside {
            for (piece, other) in [(right, left), (left, right)] {
                is_taken[other as usize] |= label_of(piece) == label && is_above(label_of(other));
            }
        }
        let (mut areas, mut shows_below) = (self.areas(&is_taken), vec![false; is_taken.len()]);
        for piece in (0..is_taken.len() as u32).filter(|&piece| !is_above(label_of(piece))) {
            shows_below[areas.root(piece) as usize] = true;
        }
        for (piece, is_taken) in (0..).zip(&mut is_taken) {
            *is_taken |= !shows_below[areas.root(piece) as usize];
        }

        let mut areas = self.areas(&is_taken);
        let mut outlines = vec![Vec::new(); is_taken.len()];
        for (index, beside) in self.beside.iter().enumerate() {
            if let [true, false] | [false, true] = beside.map(|piece| is_taken[piece as usize]) {
                let is_reversed = is_taken[beside[1] as usize];
                let shape = areas.root(beside[usize::from(is_reversed)]);
                outlines[shape as usize].push(DirectedArc { index, is_reversed });
            }
        }
        outlines.retain(|arcs| !arcs.is_empty());
        outlines.iter().map(|arcs| self.chained(arcs)).collect()
    }

    /// Joins each two neighbouring areas for which `is_taken`, indexed by area, is the same.
    fn areas(&self, is_taken: &[bool]) -> Forest {
        let mut areas = Forest::new(is_taken.len());
        for &[a, b] in &self.beside {
            if is_taken[a as usize] == is_taken[b as usize] {
                areas.join(a, b);
            }
        }
        areas
    }

    /// Links `arcs`, the borders between junctions around one shape, end to end into closed paths.
    fn chained(&self, arcs: &[DirectedArc]) -> Vec<BezPath> {
        let ends = |arc: DirectedArc| {
            let segments = &self.arcs[arc.index];
            let mut ends = [segments[0].start(), segments[segments.len() - 1].end()];
            ends.rotate_left(usize::from(arc.is_reversed));
            // Adding zero turns -0 into 0.
            ends.map(|Point { x, y }| [x + 0.0, y + 0.0].map(f64::to_bits))
        };
        let mut leaving = FxHashMap::<_, Vec<DirectedArc>>::default();
        for &arc in arcs {
            leaving.entry(ends(arc)[0]).or_default().push(arc);
        }
        let mut rings = Vec::new();
        for &first in arcs {
            let (mut ring, [start, _]) = (Vec::new(), ends(first));
            let mut junction = start;
            while let Some(arc) = leaving.get_mut(&junction).and_then(Vec::pop) {
                ring.push(arc);
                junction = ends(arc)[1];
                if junction == start {
                    rings.push(closed_path(&ring, &self.arcs));
                    break;
                }
            }
        }
        rings
    }
}
