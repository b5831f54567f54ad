//! Regions with smooth borders that neighbours share exactly.
//!
//! [`fit`] turns each arc of the traced borders into lines and Béziers, once for both its sides.
//! Where [`clashes`] finds that the result would not tile the picture, the arcs there are fitted
//! again more closely. The pixels' own edges are the last resort, and never clash.

mod clashes;
mod corners;
mod draw;
mod fit;
mod sides;
mod spline;
#[cfg(feature = "io")]
mod stack;

use kurbo::{Affine, BezPath, PathSeg, Point};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::polygons::grid::Grid;
use super::polygons::{Corner, DirectedArc, Ring, traced};
use crate::regions::Labels;
use clashes::{Clash, Course};

/// No border strays further, whatever is allowed.
const MOST_TOLERANCE: f64 = 32.0;
/// An arc that still clashes at this tolerance follows the pixels' edges.
const LEAST_TOLERANCE: f64 = 0.05;

/// How closely curves follow a grid of labels.
#[derive(Debug, Clone, Copy)]
pub(super) struct Fineness {
    /// The grid's cells along a pixel.
    zoom: f64,
    /// In cells.
    tolerance: f64,
    /// Points are rounded to this many a cell, so that SVG holds just what was checked for clashes.
    steps: f64,
}

impl Fineness {
    fn of_pixels(tolerance: f64) -> Self {
        Self {
            zoom: 1.0,
            tolerance: tolerance.min(MOST_TOLERANCE),
            steps: 10.0,
        }
    }

    /// `tolerance` is in pixels.
    pub fn zoomed(zoom: usize, tolerance: f64) -> Self {
        let zoom = zoom as f64;
        Self {
            zoom,
            // Any less would follow the cells' own steps.
            tolerance: (zoom * tolerance.min(MOST_TOLERANCE)).max(1.0),
            steps: 20.0 / zoom,
        }
    }
}

/// A connected area of one label.
#[derive(Debug, Clone, Default)]
pub(crate) struct Piece {
    pub label: u32,
    /// To be filled by the even-odd rule.
    pub rings: Vec<BezPath>,
}

/// The outline of every region.
#[derive(Debug, Clone)]
pub(crate) struct Curves {
    /// Each border, once.
    pub arcs: Vec<Vec<PathSeg>>,
    /// For each arc, the pieces to its right and to its left.
    pub beside: Vec<[u32; 2]>,
    /// The first stands for all that has no data, or lies beyond the picture.
    pub pieces: Vec<Piece>,
    /// In pixels.
    tolerance: f64,
}

impl Curves {
    /// Borders stray about `tolerance` pixels at most.
    pub fn new(labels: &Labels, tolerance: f64) -> Self {
        let (pieces, label_of_piece) = labels.pieces_with_labels();
        Self::fitted(
            &pieces,
            &label_of_piece,
            Fineness::of_pixels(tolerance),
            &|_| 1.0,
        )
    }

    /// The border between two labels may stray their `slack` times the tolerance.
    pub(super) fn fitted(
        pieces: &impl Grid,
        label_of_piece: &[u32],
        fineness: Fineness,
        slack: &(dyn Fn([u32; 2]) -> f64 + Sync),
    ) -> Self {
        let (arcs, rings) = traced(pieces, 0.0, None);
        let arcs: Vec<&[Corner]> = arcs.iter().collect();
        let beside = pieces_beside(arcs.len(), &rings);
        let slack = |arc: usize| slack(beside[arc].map(|piece| label_of_piece[piece as usize]));
        let mut fitted = fit_all(&arcs, &beside, fineness, &slack);
        for segment in fitted.iter_mut().flatten() {
            *segment = Affine::scale(fineness.zoom.recip()) * *segment;
        }
        Self::of_arcs(
            fitted,
            &rings,
            label_of_piece,
            fineness.tolerance / fineness.zoom,
        )
    }

    /// Polygons that stray `simplify` pixels at most, as those of any `finer` regions do.
    #[cfg(feature = "io")]
    pub fn straight(labels: &Labels, simplify: f64, finer: Option<&Labels>) -> Self {
        let (pieces, label_of_piece) = labels.pieces_with_labels();
        let (arcs, rings) = traced(&pieces, simplify, finer);
        Self::of_arcs(
            arcs.iter().map(fit::polyline).collect(),
            &rings,
            &label_of_piece,
            simplify,
        )
    }

    fn of_arcs(
        arcs: Vec<Vec<PathSeg>>,
        rings: &[Ring],
        label_of_piece: &[u32],
        tolerance: f64,
    ) -> Self {
        let piece = |&label: &u32| Piece {
            label,
            rings: Vec::new(),
        };
        let mut pieces = Vec::from_iter(label_of_piece.iter().map(piece));
        for ring in rings {
            pieces[ring.label as usize]
                .rings
                .push(closed_path(&ring.arcs, &arcs));
        }
        Self {
            beside: pieces_beside(arcs.len(), rings),
            arcs,
            pieces,
            tolerance,
        }
    }
}

fn pieces_beside(arcs: usize, rings: &[Ring]) -> Vec<[u32; 2]> {
    let mut beside = vec![[0; 2]; arcs];
    for ring in rings {
        for arc in &ring.arcs {
            beside[arc.index][usize::from(arc.is_reversed)] = ring.label;
        }
    }
    beside
}

fn closed_path(ring: &[DirectedArc], fitted: &[Vec<PathSeg>]) -> BezPath {
    let mut segments = Vec::new();
    for arc in ring {
        if arc.is_reversed {
            segments.extend(fitted[arc.index].iter().rev().map(PathSeg::reverse));
        } else {
            segments.extend(&fitted[arc.index]);
        }
    }
    // Closing the path draws a last line.
    if matches!(segments.last(), Some(PathSeg::Line(_))) {
        segments.pop();
    }
    let mut path = BezPath::from_path_segments(segments.into_iter());
    path.close_path();
    path
}

fn fit_all(
    arcs: &[&[Corner]],
    beside: &[[u32; 2]],
    fineness: Fineness,
    slack: &(dyn Fn(usize) -> f64 + Sync),
) -> Vec<Vec<PathSeg>> {
    let is_loop = free_loops(arcs);
    let mut leeway = Leeway::new(fineness.tolerance);
    let mut attempts = vec![0; arcs.len()];
    let mut fitted = vec![Vec::new(); arcs.len()];
    let mut courses = vec![Course::default(); arcs.len()];
    let mut due: Vec<usize> = (0..arcs.len()).collect();
    while !due.is_empty() {
        let attempt = |&arc: &usize| {
            let segments = if leeway.is_spent(attempts[arc]) {
                fit::polyline(arcs[arc])
            } else {
                let slack = slack(arc);
                fit::fit(arcs[arc], is_loop[arc], fineness, |point| {
                    slack * leeway.at(point)
                })
            };
            (Course::new(&segments, beside[arc]), segments)
        };
        let results: Vec<_> = due.par_iter().map(attempt).collect();
        for (&arc, (course, segments)) in due.iter().zip(results) {
            courses[arc] = course;
            fitted[arc] = segments;
        }

        let mut found = clashes::near_misses(&courses, &due);
        if found.is_empty() {
            found = clashes::misplaced(&courses);
        }
        leeway.tighten(&found);
        due = found.iter().map(|clash| clash.arc).collect();
        due.sort_unstable();
        due.dedup();
        due.retain(|&arc| !leeway.is_spent(attempts[arc]));
        for &arc in &due {
            attempts[arc] += 1;
        }
    }
    fitted
}

/// Which arcs meet no other, so that their start is free to move.
fn free_loops(arcs: &[&[Corner]]) -> Vec<bool> {
    let ends = |arc: &[Corner]| [arc[0], arc[arc.len() - 1]];
    let mut meeting: FxHashMap<Corner, u8> = FxHashMap::default();
    for corner in arcs.iter().flat_map(|arc| ends(arc)) {
        *meeting.entry(corner).or_default() += 1;
    }
    let is_free = |[first, last]: [Corner; 2]| first == last && meeting[&first] == 2;
    arcs.iter().map(|arc| is_free(ends(arc))).collect()
}

/// How far borders may stray in each square of the picture. It is halved around each clash.
struct Leeway {
    tolerance: f64,
    shares: FxHashMap<[i32; 2], f64>,
}

impl Leeway {
    fn new(tolerance: f64) -> Self {
        Self {
            tolerance,
            shares: FxHashMap::default(),
        }
    }

    fn square(&self, point: Point) -> [i32; 2] {
        let side = 2.0 * self.tolerance.max(1.0);
        [point.x, point.y].map(|coordinate| (coordinate / side) as i32)
    }

    fn at(&self, point: Point) -> f64 {
        self.tolerance * self.shares.get(&self.square(point)).unwrap_or(&1.0)
    }

    fn tighten(&mut self, clashes: &[Clash]) {
        let around = |clash: &Clash| {
            let [x, y] = self.square(clash.place);
            (0..9).map(move |index| [x + index % 3 - 1, y + index / 3 - 1])
        };
        let squares: FxHashSet<_> = clashes.iter().flat_map(around).collect();
        for square in squares {
            *self.shares.entry(square).or_insert(1.0) /= 2.0;
        }
    }

    /// Whether an arc has clashed so often that no closer fit will help.
    fn is_spent(&self, attempts: u32) -> bool {
        self.tolerance < LEAST_TOLERANCE * f64::from(1 << attempts)
    }
}
