//! The input and the output that all back ends share.

use rayon::prelude::*;

use super::block::{Block, PixelXy};
use super::spec::Spec;
use crate::error::Result;
use crate::progress::Progress;

/// Side of a tile, in pixels. The windows of a tile's pixels overlap, and so share the cache.
pub(in crate::filter) const TILE_SIDE: usize = 64;
/// Number of pixels in a tile, which climb together on one thread.
pub(super) const TILE_PIXELS: usize = TILE_SIDE * TILE_SIDE;

/// The samples, the definition of a step and the progress handle that all climbs in one block
/// share.
#[derive(Clone, Copy)]
pub(super) struct Climbs<'a> {
    pub block: &'a Block,
    pub spec: &'a Spec,
    pub progress: &'a Progress,
}

impl Climbs<'_> {
    /// Calls `climb` in parallel on each tile's worth of `pixels`, with their part of `shifts` and
    /// with reusable space from `scratch`. Returns the sum of the tallies.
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
    /// Indices of the pixels that strayed out of the block, in rising order. They have no shift
    /// yet.
    pub strays: Vec<usize>,
}

/// Returns how far a climb moved along one axis, in lattice units, saturated to 16 bits. Each step
/// raises the density by a share of its squared length, so 200 steps cannot cover the 64 radii that
/// 16 bits hold.
#[inline(always)]
pub(super) fn shift_between(start: i32, end: i32) -> i16 {
    (end - start).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
