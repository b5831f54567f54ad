//! The input and the output that all back ends share.

use rayon::prelude::*;

use super::block::{Block, PixelXy};
use super::spec::Spec;
use crate::error::Result;
use crate::progress::Progress;

/// Side, in pixels, of a tile: a square of pixels that one thread filters together. Their kernel
/// windows overlap, and so share the cache.
pub(in crate::filter) const TILE_SIDE: usize = 64;
/// Number of pixels in a tile: a square of pixels that one thread filters together.
pub(super) const TILE_PIXELS: usize = TILE_SIDE * TILE_SIDE;

/// The inputs that all mean shift climbs in one rectangle of the image share: its samples, the
/// parameters of a step, and the progress handle.
#[derive(Clone, Copy)]
pub(super) struct Climbs<'a> {
    pub block: &'a Block,
    pub spec: &'a Spec,
    pub progress: &'a Progress,
}

impl Climbs<'_> {
    /// Splits `pixels` into runs of one tile (64 × 64 pixels), and calls `climb` on each in
    /// parallel, with its slice of the output `shifts` and with reusable space from `scratch`.
    /// Returns the total steps and the unfinished climbs of all calls.
    pub fn by_tiles<Scratch>(
        &self,
        pixels: &[PixelXy],
        shifts: &mut [i16],
        scratch: impl Fn() -> Scratch + Sync + Send,
        climb: impl Fn(&mut Scratch, &[PixelXy], &mut [i16]) -> Result<ClimbTally> + Sync + Send,
    ) -> Result<ClimbTally> {
        let shifts = shifts.par_chunks_mut(TILE_PIXELS * self.block.axes().count());
        let tiles = pixels.par_chunks(TILE_PIXELS).zip(shifts).enumerate();
        let tallies = tiles.map_init(scratch, |scratch, (tile, (pixels, shifts))| {
            let mut tally = climb(scratch, pixels, shifts)?;
            self.progress.advance(pixels.len() - tally.strays.len());
            for stray in &mut tally.strays {
                *stray += tile * TILE_PIXELS;
            }
            Ok(tally)
        });
        tallies.try_reduce(ClimbTally::default, |mut all, more| {
            all.steps += more.steps;
            all.strays.extend(more.strays);
            Ok(all)
        })
    }
}

/// The steps that a set of climbs took, and the climbs that could not be finished.
#[derive(Debug, Default)]
pub(super) struct ClimbTally {
    /// Total number of steps of the climbs that reached their modes.
    pub steps: u64,
    /// Indices, in rising order, of the pixels whose climbs left the rectangle of the image that
    /// was loaded. Their modes are not known yet.
    pub strays: Vec<usize>,
}

/// Returns `end − start`, how far a mean shift climb moved along one axis in fixed-point units,
/// saturated to 16 bits. Each step raises the density in proportion to its squared length, so 200
/// steps cannot cover the 64 kernel radii that 16 bits hold.
#[inline(always)]
pub(super) fn shift_between(start: i32, end: i32) -> i16 {
    (end - start).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
