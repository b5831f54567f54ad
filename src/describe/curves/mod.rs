//! Regions with smooth borders that neighbours share exactly.
//!
//! [`fit`] turns each arc of the traced borders into lines and Béziers, once for both its sides.
//! Where [`clashes`] finds that the result would not tile the picture, the arcs there are fitted
//! again more closely. The pixels' own edges are the last resort, and never clash.

mod clashes;
mod draw;
mod fit;
mod sides;
mod spline;

use kurbo::{BezPath, PathSeg, Point};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::polygons::{Corner, Ring, trace};
use crate::regions::Labels;
use clashes::{Clash, Course};
#[cfg(feature = "io")]
pub(crate) use fit::STEPS_PER_PIXEL;

/// No border strays further, whatever is allowed.
const MOST_TOLERANCE: f64 = 32.0;
/// An arc that still clashes at this tolerance follows the pixels' edges.
const LEAST_TOLERANCE: f64 = 0.05;

/// The outline of every region.
#[derive(Debug, Clone)]
pub(crate) struct Curves {
    /// For each label, 0 included, its closed rings.
    rings: Vec<Vec<BezPath>>,
    tolerance: f64,
}

impl Curves {
    /// Borders stray about `tolerance` pixels at most.
    pub fn new(labels: &Labels, tolerance: f64) -> Self {
        let tolerance = tolerance.min(MOST_TOLERANCE);
        let (pieces, label_of_piece) = labels.pieces_with_labels();
        let (arcs, traced) = trace(&pieces);
        let arcs: Vec<&[Corner]> = arcs.iter().collect();
        let fitted = fit_all(&arcs, &labels_beside(arcs.len(), &traced), tolerance);
        let mut rings = vec![Vec::new(); labels.count() + 1];
        for ring in &traced {
            rings[label_of_piece[ring.label as usize] as usize].push(closed_path(ring, &fitted));
        }
        Self { rings, tolerance }
    }

    /// To be filled by the even-odd rule.
    #[cfg(feature = "io")]
    pub fn rings(&self, label: usize) -> &[BezPath] {
        &self.rings[label]
    }

    #[cfg(feature = "io")]
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }
}

/// For each arc, the labels to its right and to its left. Beyond the picture that is 0.
fn labels_beside(arcs: usize, rings: &[Ring]) -> Vec<[u32; 2]> {
    let mut beside = vec![[0; 2]; arcs];
    for ring in rings {
        for arc in &ring.arcs {
            beside[arc.index][usize::from(arc.is_reversed)] = ring.label;
        }
    }
    beside
}

fn closed_path(ring: &Ring, fitted: &[Vec<PathSeg>]) -> BezPath {
    let mut segments = Vec::new();
    for arc in &ring.arcs {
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

fn fit_all(arcs: &[&[Corner]], beside: &[[u32; 2]], tolerance: f64) -> Vec<Vec<PathSeg>> {
    let is_loop = free_loops(arcs);
    let mut leeway = Leeway::new(tolerance);
    let mut attempts = vec![0; arcs.len()];
    let mut fitted = vec![Vec::new(); arcs.len()];
    let mut courses = vec![Course::default(); arcs.len()];
    let mut due: Vec<usize> = (0..arcs.len()).collect();
    while !due.is_empty() {
        let attempt = |&arc: &usize| {
            let segments = if leeway.is_spent(attempts[arc]) {
                fit::staircase(arcs[arc])
            } else {
                fit::fit(arcs[arc], is_loop[arc], |point| leeway.at(point))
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
