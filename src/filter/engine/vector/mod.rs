//! The vector back end. All explicit vector code is here, written once for every width.
//!
//! The climbs of a [`tile`] advance together, one step at a time. A step has two halves:
//!
//! 1. A [`search`] gives each point its totals. In a narrow [`window`] each point [`scan`]s its
//!    own, a row of samples to a vector, and [`totals`] folds the lanes. In a wide one, points that
//!    lie close together form [`groups`], which share one scan and test only its [`shell`] point by
//!    point.
//! 2. In [`moves`], each lane holds one point, and all move at once. A climb that lands on
//!    another's [`trails`] stops there, and [`links`] says in the end where it would have got to.
//!
//! At radius 8 a step tests 16 rows of 16 samples, with 8 vector instructions and 2 loads a row. On
//! a Zen 4 the arithmetic alone takes 20 ns, and the loads, which straddle cache lines, about as
//! long beside it. The scan runs within a fifth of that limit and takes about half of the time. Up
//! to 13 bands the flat kernel keeps its sums in registers. With more, each sample is loaded twice,
//! and from about 30 a window leaves the first-level cache.

mod groups;
mod lanes;
mod links;
mod moves;
mod points;
mod polynomial;
mod scan;
mod search;
mod shell;
mod tile;
mod totals;
mod trails;
mod variant;
mod window;

use super::block::PixelXy;
use super::climbs::{ClimbTally, Climbs};
use crate::error::Result;
use crate::simd::Level;
use tile::Tile;
use window::ScanWindow;

/// Runs mean shift from each of `pixels`, and writes each one's displacement to its mode to
/// `shifts`. It uses the SIMD instruction set `level`.
pub(super) fn climb(
    climbs: Climbs,
    level: Level,
    pixels: &[PixelXy],
    shifts: &mut [i16],
) -> Result<ClimbTally> {
    let pitch = climbs.block.samples().shape().pitch;
    let window = ScanWindow::new(climbs.spec, pitch, lanes::count(level));
    climbs.by_tiles(
        pixels,
        shifts,
        || Tile::new(climbs, level, &window),
        Tile::climb,
    )
}
