//! What a back end is asked to do, and what it reports.

use rayon::prelude::*;

use super::block::{Block, Pixel};
use super::spec::Spec;
use crate::error::Result;
use crate::progress::Progress;

/// The side of a tile, in pixels that climb. A tile's windows share the cache.
pub(in crate::filter) const TILE_SIDE: usize = 64;
/// The pixels that climb together on one thread.
pub(super) const TILE_PIXELS: usize = TILE_SIDE * TILE_SIDE;

/// What the climbs in one block share.
#[derive(Clone, Copy)]
pub(super) struct Climbs<'a> {
    pub block: &'a Block,
    pub spec: &'a Spec,
    pub progress: &'a Progress,
}

impl Climbs<'_> {
    /// Calls `climb` on each tile's worth of `pixels`, in parallel, with their shifts and some
    /// scratch.
    pub fn by_tiles<Scratch>(
        &self,
        pixels: &[Pixel],
        shifts: &mut [i16],
        scratch: impl Fn() -> Scratch + Sync + Send,
        climb: impl Fn(&mut Scratch, &[Pixel], &mut [i16]) -> Result<Tally> + Sync + Send,
    ) -> Result<Tally> {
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
        tallies.try_reduce(Tally::default, |mut all, more| {
            all.steps += more.steps;
            all.strays.extend(more.strays);
            Ok(all)
        })
    }
}

/// How some climbs went.
#[derive(Debug, Default)]
pub(super) struct Tally {
    /// Of the climbs that ended.
    pub steps: u64,
    /// Which of the pixels strayed out of the block, in order. They have no shift yet.
    pub strays: Vec<usize>,
}

/// How far a climb moved along one axis. Each step raises the density by a share of its squared
/// length, so 200 steps cannot cover the 64 radii that 16 bits hold.
#[inline(always)]
pub(super) fn shift_between(start: i32, end: i32) -> i16 {
    (end - start).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
