//! Regions as polygons that share their borders exactly.

mod arcs;
mod simplify;
mod trace;

use super::Regions;
use crate::error::{Result, ensure};

/// One region's shape, in pixels from the top left corner of the image.
///
/// A ring repeats its first point at its end. With y pointing down, the exterior has a positive
/// signed area and each hole a negative one. Rings are simple, and touch each other only at single
/// points.
#[derive(Debug, Clone, PartialEq)]
pub struct Polygon {
    rings: Vec<Vec<[f64; 2]>>,
}

impl Polygon {
    /// The outer ring.
    pub fn exterior(&self) -> &[[f64; 2]] {
        &self.rings[0]
    }

    /// The holes.
    pub fn holes(&self) -> &[Vec<[f64; 2]>] {
        &self.rings[1..]
    }
}

impl Regions {
    /// One polygon per region, from label 1 on, traced along pixel corners.
    ///
    /// Each border may stray up to `simplify` pixels, and is simplified once for both its sides
    /// with its ends fixed. That makes no gaps, overlaps or crossings, and no region vanishes.
    ///
    /// # Errors
    ///
    /// If `simplify` is negative or not finite.
    pub fn polygons(&self, simplify: f64) -> Result<Vec<Polygon>> {
        ensure!(
            simplify >= 0.0 && simplify.is_finite(),
            InvalidOption,
            "simplify must be 0 or more pixels, not {simplify}"
        );
        let (mut arcs, rings) = trace::trace(&self.labels);
        if simplify > 0.0 {
            arcs = simplify::simplify(&arcs, [self.labels.width(), self.labels.height()], simplify);
        }
        let mut polygons = vec![Polygon { rings: Vec::new() }; self.labels.count()];
        for ring in rings {
            let points = arcs.points(&ring.arcs);
            polygons[ring.label as usize - 1].rings.push(points);
        }
        Ok(polygons)
    }
}
