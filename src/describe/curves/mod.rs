//! Smooth region borders made of lines and cubic Béziers, which neighbours share exactly.
//!
//! An arc is a border from one junction of regions to the next. [`fit`] approximates each arc once,
//! for the regions on both its sides. [`clashes`] then finds where the curves cross or change
//! places, and the arcs there are fitted again with a tighter tolerance. The last resort is the
//! staircase of pixel edges, which never clashes, and is used only around the clash.

mod clashes;
mod corners;
mod draw;
mod fit;
mod sides;
mod spline;
#[cfg(feature = "io")]
pub(super) mod split;
#[cfg(feature = "io")]
mod stack;

use kurbo::{Affine, BezPath, PathSeg, Point};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::polygons::{Corner, DirectedArc, Ring, traced};
use crate::regions::{Labels, RunRows};
use clashes::{Clash, FlatArc, StrokeIndex};

/// Upper limit in pixels on the distance that a user may allow curves to stray from the borders. A
/// larger value would let borders stray further when asked to. Set by hand.
const MAX_TOLERANCE: f64 = 32.0;
/// Fitting tolerance in cells of the label grid (pixels, or subpixels in a trace) below which a
/// curve that still crosses another falls back on the pixel edges. A larger value gives up after
/// fewer attempts. Set by hand.
const MIN_TOLERANCE: f64 = 0.05;
/// Number of times that a border is refitted before all of it falls back on the pixel edges. Each new
/// fit of a long border may cross another curve somewhere else. Set by hand.
const MAX_REFITS: i32 = 16;
/// Number of steps per pixel to which the coordinates of curves are rounded. A larger value gives
/// longer numbers in SVG. Set by hand.
const STEPS_PER_PIXEL: f64 = 10.0;
/// Number of steps per pixel to which the coordinates of a traced drawing are rounded. A larger
/// value gives longer numbers in SVG. Set by hand.
const TRACED_STEPS_PER_PIXEL: f64 = 20.0;

/// The precision with which curves are fitted to a grid of labels, which may be finer than the
/// image's pixels.
#[derive(Debug, Clone, Copy)]
pub(super) struct FitPrecision {
    /// Number of cells of the label grid along one side of a pixel.
    zoom: f64,
    /// Distance in cells of the label grid that a curve may stray from the border.
    tolerance: f64,
    /// Number of steps, per cell of the label grid, to which coordinates are rounded. Rounding
    /// before the check for crossing curves means that an SVG file holds exactly what was checked.
    steps: f64,
}

impl FitPrecision {
    /// Returns the precision for a grid of the image's pixels, with `tolerance` in pixels.
    fn of_pixels(tolerance: f64) -> Self {
        Self {
            zoom: 1.0,
            tolerance: tolerance.min(MAX_TOLERANCE),
            steps: STEPS_PER_PIXEL,
        }
    }

    /// Returns the precision for a grid with `zoom` cells along each pixel, with `tolerance` in
    /// pixels.
    pub fn zoomed(zoom: usize, tolerance: f64) -> Self {
        let zoom = zoom as f64;
        Self {
            zoom,
            // Under one cell, the curves would follow the grid's staircase.
            tolerance: (zoom * tolerance.min(MAX_TOLERANCE)).max(1.0),
            steps: TRACED_STEPS_PER_PIXEL / zoom,
        }
    }
}

/// The outline of one connected area of one label.
#[derive(Debug, Clone, Default)]
pub(crate) struct CurvedPiece {
    pub label: u32,
    /// Closed paths around the area and its holes, to be filled by the even-odd rule.
    pub rings: Vec<BezPath>,
}

/// The outlines of all regions of an image, in pixel coordinates.
#[derive(Debug, Clone)]
pub(crate) struct Curves {
    /// The segments of each border from junction to junction, stored once for both sides.
    pub arcs: Vec<Vec<PathSeg>>,
    /// Indices of the connected areas to the right and to the left of each border in `arcs`.
    pub beside: Vec<[u32; 2]>,
    /// The connected areas. The first stands for everything that has no data or lies outside the
    /// image.
    pub pieces: Vec<CurvedPiece>,
}

impl Curves {
    /// Fits curves to the borders of `labels`, which stray about `tolerance` pixels at most.
    pub fn new(labels: &Labels, tolerance: f64) -> Self {
        let (pieces, label_of_piece) = labels.pieces_with_labels();
        let precision = FitPrecision::of_pixels(tolerance);
        Self::fitted(&pieces.to_runs(), &label_of_piece, precision, &|_| 1.0)
    }

    /// Fits curves to the borders of `pieces`, a grid in which each number is one connected area.
    ///
    /// `label_of_piece` gives each area its label. `slack` takes the labels on the two sides of a
    /// border, and returns a factor on its tolerance.
    pub(super) fn fitted(
        pieces: &RunRows,
        label_of_piece: &[u32],
        precision: FitPrecision,
        slack: &(dyn Fn([u32; 2]) -> f64 + Sync),
    ) -> Self {
        let (arcs, rings) = traced(pieces, 0.0, None);
        let arcs: Vec<&[Corner]> = arcs.iter().collect();
        let beside = pieces_beside(arcs.len(), &rings);
        let slack = |arc: usize| slack(beside[arc].map(|piece| label_of_piece[piece as usize]));
        let mut fitted = fit_all(&arcs, &beside, precision, &slack);
        for segment in fitted.iter_mut().flatten() {
            *segment = Affine::scale(precision.zoom.recip()) * *segment;
        }
        Self::of_arcs(fitted, &rings, label_of_piece)
    }

    /// Returns the borders of `labels` as polygons that stray `simplify` pixels at most. If `finer`
    /// regions are given, the borders use the corners of their simplified polygons.
    pub fn straight(labels: &Labels, simplify: f64, finer: Option<&Labels>) -> Self {
        let (pieces, label_of_piece) = labels.pieces_with_labels();
        let (arcs, rings) = traced(&pieces.to_runs(), simplify, finer);
        let arcs = arcs.iter().map(fit::polyline).collect();
        Self::of_arcs(arcs, &rings, &label_of_piece)
    }

    /// Assembles the closed paths of each connected area from `arcs`, the fitted borders between
    /// junctions.
    fn of_arcs(arcs: Vec<Vec<PathSeg>>, rings: &[Ring], label_of_piece: &[u32]) -> Self {
        let piece = |&label: &u32| CurvedPiece {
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
        }
    }
}

/// Returns two numbers with the lower one first. It is quicker than `min` and `max`, which allow for
/// NaN.
#[inline(always)]
fn ordered([a, b]: [f64; 2]) -> [f64; 2] {
    [if a < b { a } else { b }, if a > b { a } else { b }]
}

/// Returns the connected areas to the right and to the left of each border between junctions, of
/// which there are `arcs`. A side that belongs to no ring gets 0.
fn pieces_beside(arcs: usize, rings: &[Ring]) -> Vec<[u32; 2]> {
    let mut beside = vec![[0; 2]; arcs];
    for ring in rings {
        for arc in &ring.arcs {
            beside[arc.index][usize::from(arc.is_reversed)] = ring.label;
        }
    }
    beside
}

/// Joins the `fitted` segments of the borders that make up `ring` into one closed path.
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
    // A dithered picture has a million tiny paths, whose spare capacity would add up.
    BezPath::from_vec(path.elements().to_vec())
}

/// Fits curves to all `arcs`, the borders between junctions, and refits those that cross or touch
/// until none does. `beside` has the connected areas on the two sides of each arc, and `slack`
/// gives a factor on its tolerance by index.
fn fit_all(
    arcs: &[&[Corner]],
    beside: &[[u32; 2]],
    precision: FitPrecision,
    slack: &(dyn Fn(usize) -> f64 + Sync),
) -> Vec<Vec<PathSeg>> {
    let is_loop = free_loops(arcs);
    let mut tolerances = ToleranceMap::new(precision.tolerance);
    let mut attempts = vec![0; arcs.len()];
    let mut fitted = vec![Vec::new(); arcs.len()];
    let mut flat_arcs = vec![FlatArc::default(); arcs.len()];
    let mut due: Vec<usize> = (0..arcs.len()).collect();
    let mut index = StrokeIndex::default();
    while !due.is_empty() {
        // The longest go first, so that no thread is left alone with one at the end.
        due.sort_by_key(|&arc| std::cmp::Reverse(arcs[arc].len()));
        let attempt = |&arc: &usize| {
            let segments = match attempts[arc] < MAX_REFITS {
                true => tolerances.fit(arcs[arc], is_loop[arc], precision, slack(arc)),
                false => fit::polyline(arcs[arc]),
            };
            (FlatArc::new(&segments, beside[arc]), segments)
        };
        let results: Vec<_> = due.par_iter().with_max_len(4).map(attempt).collect();
        for (&arc, (flat_arc, segments)) in due.iter().zip(results) {
            flat_arcs[arc] = flat_arc;
            fitted[arc] = segments;
        }

        let mut found = index.near_misses(&flat_arcs, &due);
        if found.is_empty() {
            found = clashes::misplaced(&flat_arcs);
        }
        tolerances.tighten(&found, &attempts);
        due = found.iter().map(|clash| clash.arc).collect();
        due.sort_unstable();
        due.dedup();
        due.retain(|&arc| attempts[arc] < MAX_REFITS);
        for &arc in &due {
            attempts[arc] += 1;
        }
    }
    fitted
}

/// Returns, for each border, whether it is a closed loop that meets no other border, so that its
/// starting point may move.
fn free_loops(arcs: &[&[Corner]]) -> Vec<bool> {
    let ends = |arc: &[Corner]| [arc[0], arc[arc.len() - 1]];
    let mut meeting: FxHashMap<Corner, u8> = FxHashMap::default();
    for corner in arcs.iter().flat_map(|arc| ends(arc)) {
        *meeting.entry(corner).or_default() += 1;
    }
    let is_free = |[first, last]: [Corner; 2]| first == last && meeting[&first] == 2;
    arcs.iter().map(|arc| is_free(ends(arc))).collect()
}

/// The fitting tolerance in each square of a coarse grid. It is halved around each place where
/// fitted curves cross or touch.
struct ToleranceMap {
    tolerance: f64,
    /// Fraction of the full fitting tolerance that is left, by the column and row of each square of
    /// the image in which it was lowered.
    shares: FxHashMap<[i32; 2], f64>,
}

impl ToleranceMap {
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

    /// Halves the fitting tolerance around each place where curves cross or touch. `refits` counts how
    /// often each border has clashed. The area grows with that, because the tip of a corner may lie
    /// far from the stretch of border that it was fitted to.
    fn tighten(&mut self, clashes: &[Clash], refits: &[i32]) {
        let around = |clash: &Clash| {
            let ([x, y], reach) = (self.square(clash.position), refits[clash.arc].max(1));
            (-reach..=reach)
                .flat_map(move |down| (-reach..=reach).map(move |right| [x + right, y + down]))
        };
        let squares: FxHashSet<_> = clashes.iter().flat_map(around).collect();
        for square in squares {
            *self.shares.entry(square).or_insert(1.0) /= 2.0;
        }
    }

    /// Fits curves to the border through `corners`, within the local tolerance times `slack`. Where the
    /// tolerance is too low for a closer fit to help, the result follows the pixel edges. `is_loop`
    /// says that the border is closed and meets no other.
    fn fit(
        &self,
        corners: &[Corner],
        is_loop: bool,
        precision: FitPrecision,
        slack: f64,
    ) -> Vec<PathSeg> {
        let is_exhausted = |&corner: &Corner| self.at(fit::point(corner)) < MIN_TOLERANCE;
        let is_stepped = Vec::from_iter(corners.windows(2).map(|run| run.iter().any(is_exhausted)));
        let (mut segments, mut start) = (Vec::new(), 0);
        for stretch in is_stepped.chunk_by(|a, b| a == b) {
            let part = &corners[start..=start + stretch.len()];
            let is_loop = is_loop && part.len() == corners.len();
            segments.extend(match stretch[0] {
                true => fit::polyline(part),
                false => fit::fit(part, is_loop, precision, |point| slack * self.at(point)),
            });
            start += stretch.len();
        }
        segments
    }
}
