//! Regions as polygons that share their borders exactly.
//!
//! [`trace`] follows the pixel edges and stores each border once, as an arc. [`simplify`] then
//! removes corners from each arc, for the regions on both its sides.

mod arcs;
mod simplify;
mod trace;

pub(super) use arcs::{Arcs, Corner, DirectedArc};
pub(super) use trace::Ring;

use super::Regions;
use crate::error::{Result, ensure};
use crate::options::check;
use crate::regions::{Labels, RunRows};

/// The outline of one region, in pixels from the top left corner of the image.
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
    /// Returns the points of the outer ring.
    pub fn exterior(&self) -> &[[f64; 2]] {
        &self.rings[0]
    }

    /// Returns whether exactly one of the polygon's rings runs in the direction of an outer
    /// boundary, and not of a hole, as is so for a connected region.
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

    /// Returns the ring of each hole.
    pub fn holes(&self) -> &[Vec<[f64; 2]>] {
        &self.rings[1..]
    }

    /// Returns the region's other connected pieces. Only regions from [the caller's
    /// labels](crate::Labels::new) can have any.
    pub fn further_pieces(&self) -> &[Polygon] {
        &self.further_pieces
    }
}

impl Regions {
    /// Makes [`polygons`](Self::polygons) reuse the simplified borders of `finer`, a segmentation
    /// whose regions nest within these. If every level of a hierarchy is given the finest one,
    /// their polygons nest exactly.
    ///
    /// # Errors
    ///
    /// If `finer` has another size, or one of its regions overlaps several of these.
    pub fn with_borders_of(self, finer: &Labels) -> Result<Self> {
        finer.check_fits(&self.image)?;
        let mut parents = vec![None; finer.count() + 1];
        let mut pixels = finer.as_slice().iter().zip(self.labels.as_slice());
        ensure!(
            pixels
                .all(|(&child, &parent)| *parents[child as usize].get_or_insert(parent) == parent),
            InvalidInput,
            "the regions whose borders are to be used do not lie within these; give a finer cut of the same image"
        );
        Ok(Self {
            finer: Some(finer.pieces_with_labels().0),
            ..self
        })
    }

    /// Returns the polygon of each region, starting with label 1. Its points are pixel corners.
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
        let borders = traced(&pieces.to_runs(), simplify, self.finer.as_ref());
        let of_pieces = closed(borders, pieces.count());
        for (piece, label) in of_pieces.into_iter().zip(&label_of_piece[1..]) {
            match &mut polygons[*label as usize - 1] {
                Some(first) => first.further_pieces.push(piece),
                none => *none = Some(piece),
            }
        }
        Ok(polygons.into_iter().flatten().collect())
    }
}

/// Traces the borders of `labels`, whose regions must each be connected, and simplifies them to
/// within `simplify` pixels. Returns each shared border once, and the closed outlines made of them.
/// If a `finer` segmentation is given, the borders keep the same vertices as its simplified borders
/// do.
pub(super) fn traced(labels: &RunRows, simplify: f64, finer: Option<&Labels>) -> (Arcs, Vec<Ring>) {
    let (arcs, rings) = trace::trace(labels);
    let arcs = match finer {
        _ if simplify == 0.0 => arcs,
        None => simplify::simplify(&arcs, simplify),
        Some(finer) => simplify::along(&arcs, &traced(&finer.to_runs(), simplify, None).0),
    };
    (arcs, rings)
}

/// Returns the polygon of each of the `count` regions of `labels`, simplified to within `simplify`
/// pixels. Each region must be connected.
pub(crate) fn of_connected(labels: &RunRows, count: usize, simplify: f64) -> Vec<Polygon> {
    closed(traced(labels, simplify, None), count)
}

/// Builds one polygon for each of `count` labels, from `arcs` (the shared borders between
/// junctions) and `rings` (the cycles of arcs that outline each region and its holes).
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
