//! The fast mode. Only a coarse grid of pixels, the leaders, climbs at first. Every other pixel
//! takes the mode of the nearby leader that is closest in the joint space, or climbs itself if none
//! is close. So edges and thin lines keep their full resolution. A wide window is also thinned to
//! fewer samples.

mod leaders;

use rayon::prelude::*;

use super::engine::{Effort, Engine, Grid, Pace, Pixel, TILE_SIDE};
use super::shifts::ModeBlock;
use crate::error::Result;
use crate::options::Climbing;
use crate::simd;
use leaders::{Leaders, SIDE};

/// The most samples in a radius. At wide radii, thinning costs more accuracy than anything else
/// here.
const MOST_SAMPLES_PER_RADIUS: f64 = 16.0;
/// Steps are this many eighths long. Below twice the length, the bound guarantees that they still
/// climb.
const STRETCH: i32 = 11;
/// What the surroundings of a chunk allow for.
pub(super) const STRETCH_AT_MOST: f64 = 1.4;
const _: () = assert!(STRETCH as f64 <= STRETCH_AT_MOST * Pace::PLAIN as f64);
/// Climbs stop at a tolerance this much larger.
const HASTE: f64 = 2.0;

/// The pace of the fast mode's climbs.
pub(super) fn hasten(plain: Pace) -> Pace {
    Pace {
        stretch: STRETCH,
        tolerance: HASTE * plain.tolerance,
        ..plain
    }
}

pub(super) struct Fast {
    leaders: Grid,
    samples: Grid,
}

impl Fast {
    /// `None` if every pixel climbs. `origin` is where the image at hand lies in the whole one.
    pub fn new(climbing: &Climbing, origin: [usize; 2]) -> Option<Self> {
        let spatial = climbing.spatial;
        // Further apart, some photos' errors pass half of the unfiltered picture's.
        let leader_step = (spatial / 2.5).min(4.0 + spatial / 8.0) as usize;
        let sample_step = (spatial / MOST_SAMPLES_PER_RADIUS).ceil() as usize;
        (climbing.fast && climbing.max_steps > 0 && leader_step > 1).then_some(Self {
            leaders: Grid {
                step: leader_step,
                origin,
            },
            samples: Grid {
                step: sample_step,
                origin,
            },
        })
    }

    pub fn samples(&self) -> Grid {
        self.samples
    }

    /// How many pixels away a pixel's leader can be.
    pub fn reach(&self) -> usize {
        SIDE * self.leaders.step
    }

    /// Gives each pixel of a block a mode.
    pub fn approximate(&self, engine: &Engine, mut modes: ModeBlock) -> Result<Effort> {
        let area = &modes.area();
        let around = area.widened(self.reach(), engine.lattice.size());
        let block = engine.block(&around)?;
        let on_grid = engine.pixels_by_tiles(&around, self.leaders);
        let of_leaders = engine.climb(&block, &on_grid)?;
        let leaders = Leaders::new(
            engine.lattice,
            &block,
            area,
            self.leaders,
            &on_grid,
            &of_leaders.shifts,
        );

        let planes = modes.planes();
        let bands = modes
            .shifts_mut()
            .par_chunks_mut(TILE_SIDE * area.columns.len() * planes.count());
        let follow = |(band, shifts): (usize, &mut [i16])| {
            let top = area.rows.start + band * TILE_SIDE;
            simd::widened(
                engine.backend.level(),
                #[inline(always)]
                || leaders.lead(top, planes, shifts),
            )
        };
        let alone: Vec<Pixel> = bands.enumerate().flat_map_iter(follow).collect();

        let of_others = engine.climb(&block, &alone)?;
        modes.record(&alone, &of_others.shifts);
        engine
            .progress
            .advance(area.pixels().saturating_sub(on_grid.len() + alone.len()));
        Ok(of_leaders.effort.and(of_others.effort))
    }
}
