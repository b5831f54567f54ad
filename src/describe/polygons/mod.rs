//! Regions as polygons that share their borders exactly.

mod arcs;
pub(crate) mod grid;
mod simplify;
mod trace;

pub(super) use arcs::{Arcs, Corner, DirectedArc};
pub(super) use trace::Ring;

use super::Regions;
use crate::error::{Result, ensure};
use crate::options::check;
use crate::regions::Labels;
use grid::Grid;

/// One region's shape, in pixels from the top left corner of the image.
///
/// A ring repeats its first point at its end. With y pointing down, the exterior has a positive
/// signed area and each hole a negative one. Rings are simple, and touch each other only at single
/// points.
#[derive(Debug, Clone, PartialEq)]
pub struct Polygon {
    rings: Vec<Vec<[f64; 2]>>,
    further_pieces: Vec<Polygon>,
}

impl Polygon {
    /// The outer ring.
    pub fn exterior(&self) -> &[[f64; 2]] {
        &self.rings[0]
    }

    /// Whether it has an exterior, and no other ring that runs the same way round.
    pub(crate) fn is_one_piece(&self) -> bool {
        let is_exterior = |ring: &&Vec<[f64; 2]>| {
            let edges = ring.windows(2);
            edges
                .map(|edge| (edge[0][0] - edge[1][0]) * (edge[0][1] + edge[1][1]))
                .sum::<f64>()
                > 0.0
        };
        self.rings.iter().filter(is_exterior).count() == 1
    }

    /// The holes.
    pub fn holes(&self) -> &[Vec<[f64; 2]>] {
        &self.rings[1..]
    }

    /// The region's other connected pieces. Only [the caller's own labels](crate::Labels::new) can
    /// have any.
    pub fn further_pieces(&self) -> &[Polygon] {
        &self.further_pieces
    }
}

impl Regions {
    /// Simplifies the borders as those of `finer` regions, which these join. The polygons of all cuts
    /// that are given the finest one then nest exactly.
    ///
    /// # Errors
    ///
    /// If those labels are of another size, or do not lie within these.
    pub fn with_borders_of(self, finer: &Labels) -> Result<Self> {
        finer.check_fits(&self.image)?;
        let mut parents = vec![None; finer.count() + 1];
        let mut pixels = finer.as_slice().iter().zip(self.labels.as_slice());
        ensure!(
            pixels.all(|(&child, &own)| *parents[child as usize].get_or_insert(own) == own),
            InvalidInput,
            "the regions whose borders are to be used do not lie within these; give a finer cut of the same picture"
        );
        Ok(Self {
            finer: Some(finer.pieces_with_labels().0),
            ..self
        })
    }

    /// One polygon per region, from label 1 on, traced along pixel corners.
    ///
    /// Each border may stray up to `simplify` pixels, and is simplified once for both its sides
    /// with its ends fixed. That makes no gaps, overlaps or crossings, and no region vanishes.
    ///
    /// # Errors
    ///
    /// If `simplify` is negative or not finite.
    pub fn polygons(&self, simplify: f64) -> Result<Vec<Polygon>> {
        check::not_negative("simplify", simplify)?;
        let (pieces, label_of_piece) = self.labels.pieces_with_labels();
        let mut polygons: Vec<Option<Polygon>> = vec![None; self.labels.count()];
        for (piece, label) in closed(
            traced(&pieces, simplify, self.finer.as_ref()),
            pieces.count(),
        )
        .into_iter()
        .zip(&label_of_piece[1..])
        {
            match &mut polygons[*label as usize - 1] {
                Some(first) => first.further_pieces.push(piece),
                none => *none = Some(piece),
            }
        }
        Ok(polygons.into_iter().flatten().collect())
    }
}

/// The borders of connected regions, which stray `simplify` pixels at most, and each region's rings.
/// They are simplified as those of any `finer` regions are.
pub(super) fn traced(
    labels: &impl Grid,
    simplify: f64,
    finer: Option<&Labels>,
) -> (Arcs, Vec<Ring>) {
    let (arcs, rings) = trace::trace(labels);
    let arcs = match finer {
        _ if simplify == 0.0 => arcs,
        None => simplify::simplify(&arcs, labels.corner_set(), simplify),
        Some(finer) => {
            simplify::along(&arcs, &traced(finer, simplify, None).0, labels.corner_set())
        }
    };
    (arcs, rings)
}

/// Each of the `count` labels must be one connected region.
pub(crate) fn of_connected(labels: &impl Grid, count: usize, simplify: f64) -> Vec<Polygon> {
    closed(traced(labels, simplify, None), count)
}

fn closed((arcs, rings): (Arcs, Vec<Ring>), count: usize) -> Vec<Polygon> {
    let empty = Polygon {
        rings: Vec::new(),
        further_pieces: Vec::new(),
    };
    let mut polygons = vec![empty; count];
    for ring in rings {
        let points = arcs.points(&ring.arcs);
        polygons[ring.label as usize - 1].rings.push(points);
    }
    polygons
}
