//! The filter's engine: lets any pixels of an image climb, a block at a time.
//!
//! [`spec`] defines one step, and [`reference`] implements it plainly. Read those two first. The
//! k-d tree, the vector code and the GPU compute the same numbers by other means.
//!
//! ```text
//! Raster ─ Lattice::read → Block ─ Backend::climb(Spec) → shifts → ModeBlock ─ ModeRows::read
//!                            ↑            │
//!                            └── strays ──┘ again, with twice the margin
//! ```
//!
//! Take the pixel at (300, 40), with `-s 8 -r 20` in `raw`.
//!
//! 1. The lattice sets the units. A radius is 256 of them, so pixels are 32 apart and a level of
//!    colour is 12.8.
//! 2. The image is cut into squares of 256 pixels. Ours is in the second, and [`block`] converts
//!    that square and a margin of five radii into samples. [`planes`] packs two 16-bit coordinates
//!    into each value. If the colours span too much for that, [`gaps`] closes the gaps between
//!    them, and failing that each gets 32 bits.
//! 3. The pixel climbs with the other pixels of its tile.
//! 4. After a step of under 0.02 radii the climb has ended. Had it come within a radius of the
//!    block's edge, it would have started again in a wider block.
//! 5. Only its shift in colour is kept. `Modes` adds that to the pixel's own colour when asked.
//!
//! # Words
//!
//! | word | means |
//! |---|---|
//! | lattice, unit, pitch | the integer grid of the joint space, its spacing, and the units between samples |
//! | in reach, window | within one radius, and the samples that must be tested for that |
//! | block, margin, stray | a square of pixels with the samples around it, the width of those, and a climb that leaves them |
//! | layout, plane, slot | how a block's samples are stored, one 32-bit value of each, and one coordinate in that value |
//! | tile, batch, quad | the 4,096 climbs that advance together, one vector of their points, and four of those |
//! | patch, rim | the part of a window that is scanned at once; the samples exactly one radius left and up |
//! | totals | a point's sum of weights, and its sum of weighted differences along each axis |
//! | group, core, shell | 32 points close together, the samples in reach of them all, and those in reach of some |
//! | trail, link, lag | the points that a climb has passed; a climb's tie to one whose trail it met, and its steps behind |

mod axes;
mod block;
mod climbs;
mod gaps;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod kdtree;
mod offload;
mod planes;
mod reference;
mod spec;
#[allow(unsafe_code, reason = "the one module that may have it")]
mod vector;
mod weights;

use rayon::prelude::*;

pub(super) use axes::Axes;
pub(super) use block::{Block, PixelXy};
pub(super) use climbs::TILE_SIDE;
#[cfg(all(test, feature = "gpu"))]
pub(super) use gpu::open_with_limits;
pub(super) use offload::Offload;
pub(super) use spec::Spec;

use super::lattice::Lattice;
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::Rect;
use crate::simd::{self, Level};
use climbs::{ClimbTally, Climbs, TILE_PIXELS};

/// Width of the border that a chunk of a large image is first read with, as a multiple of
/// `first_margin`, the border with which the filter first tries each of its own blocks. Climbs that
/// stay within it do not depend on any pixel beyond it. It allows the filter to double its border
/// twice.
pub(super) const NEAR_MARGINS: f64 = 4.0;

/// The implementation that finds and sums the pixels under the kernel on the processor. All give
/// identical results.
#[derive(Debug, Clone, Copy)]
pub(super) enum Backend {
    Vector(Level),
    KdTree,
    #[cfg(test)]
    Reference,
}

impl Backend {
    /// Returns the SIMD instruction set for the work around the mean shift steps, such as
    /// converting colours to fixed point.
    pub(super) fn level(self) -> Level {
        match self {
            Self::Vector(level) => level,
            _ => simd::level(),
        }
    }

    /// Runs mean shift from each of `pixels`, and writes each one's displacement to its mode to
    /// `shifts`.
    fn climb(self, climbs: Climbs, pixels: &[PixelXy], shifts: &mut [i16]) -> Result<ClimbTally> {
        match self {
            Self::Vector(level) => vector::climb(climbs, level, pixels, shifts),
            Self::KdTree => reference::climb(climbs, &kdtree::Tree::new(climbs)?, pixels, shifts),
            #[cfg(test)]
            Self::Reference => reference::climb(climbs, &reference::Square(climbs), pixels, shifts),
        }
    }
}

/// The image and the settings that all climbs in it share.
pub(super) struct Engine<'a> {
    pub lattice: &'a Lattice<'a>,
    pub spec: Spec,
    /// Width of the border of extra pixels with which a block (a square of the image that is
    /// filtered at once) is first tried, in spatial radii. Climbs that leave it are repeated with
    /// twice as much.
    pub first_margin: f64,
    pub backend: Backend,
    /// The GPU, if any. Each block (a square of the image that is filtered at once) is offered to
    /// it before the processor's `backend`.
    pub offload: &'a Offload,
    pub progress: &'a Progress,
}

/// The result of a set of climbs.
pub(super) struct Ends {
    /// The displacement from each pixel to its mode, in lattice units (the filter's fixed-point
    /// units): x, y and each colour channel for one pixel after another.
    pub shifts: Vec<i16>,
    pub effort: Effort,
}

/// The work that a set of climbs took.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Effort {
    pub steps: u64,
    /// Whether any of the climbs ran on a GPU.
    pub used_gpu: bool,
    /// Whether any climb needed a border wider than [`NEAR_MARGINS`] times the first one tried, and
    /// the image's edge cut that border short. If the image is a chunk of a larger one, pixels
    /// beyond that edge might have changed the result.
    pub was_cramped: bool,
}

impl Effort {
    /// Returns the work of two sets of climbs together: steps are added, and a flag is set if
    /// either has it.
    pub fn and(self, other: Self) -> Self {
        Self {
            steps: self.steps + other.steps,
            used_gpu: self.used_gpu || other.used_gpu,
            was_cramped: self.was_cramped || other.was_cramped,
        }
    }
}

impl Engine<'_> {
    /// Converts the pixels of `area`, and of a border `first_margin` spatial radii wide around it,
    /// to the packed fixed-point samples that mean shift reads.
    pub fn block(&self, area: &Rect) -> Result<Block> {
        self.block_with_margin(area, self.first_margin)
    }

    /// Returns an upper bound on the number of 32-bit values that hold the packed samples of a
    /// square of `side` pixels and its border, provided that two channels can share each value.
    pub fn block_values(&self, side: usize) -> usize {
        let samples = side + 2 * self.margin(self.first_margin);
        planes::most_values([samples; 2], self.lattice.channels() / 2 + 1)
    }

    /// Converts a margin from spatial radii to pixels, rounding up.
    fn margin(&self, radii: f64) -> usize {
        (radii * self.lattice.radius / f64::from(self.lattice.pitch)).ceil() as usize
    }

    /// Returns the pixels of `area` that have data, one 64 × 64 tile after another.
    pub fn pixels_by_tiles(&self, area: &Rect) -> Vec<PixelXy> {
        let mut pixels = Vec::with_capacity(area.pixels());
        for tile in area.squares(TILE_SIDE) {
            for y in tile.rows {
                let columns = tile.columns.clone();
                let with_data = columns.filter(|&x| self.lattice.has_data(x, y));
                pixels.extend(with_data.map(|x| [x as u32, y as u32]));
            }
        }
        pixels
    }

    /// Runs mean shift from each of `pixels` to its mode. They must have data, and lie in the area
    /// whose samples `block` was made for. It is fastest if they come one 64 × 64 tile after
    /// another.
    pub fn climb(&self, block: &Block, pixels: &[PixelXy]) -> Result<Ends> {
        self.climb_with_margin(block, pixels, self.first_margin)
    }

    fn block_with_margin(&self, area: &Rect, radii: f64) -> Result<Block> {
        self.progress.check()?;
        let area = area.widened(self.margin(radii), self.lattice.size());
        Block::new(self.lattice, area, self.backend.level())
    }

    /// Runs mean shift from each of `pixels` over the samples in `block`, which include a border
    /// `radii` spatial radii wide.
    ///
    /// A climb that strays out of the block starts again, in a block with twice the margin around
    /// it and the other strays of its tile. So no result depends on where the blocks were cut.
    fn climb_with_margin(&self, block: &Block, pixels: &[PixelXy], radii: f64) -> Result<Ends> {
        let axes = block.axes().count();
        let mut ends = Ends {
            shifts: vec![0; pixels.len() * axes],
            effort: Effort::default(),
        };
        if pixels.is_empty() || self.spec.max_steps() == 0 {
            self.progress.advance(pixels.len());
            return Ok(ends);
        }
        let climbs = Climbs {
            block,
            spec: &self.spec,
            progress: self.progress,
        };
        // Strays are too few to be worth a transfer.
        let of_gpu = if radii == self.first_margin {
            self.offload.climb(climbs, pixels, &mut ends.shifts)?
        } else {
            None
        };
        ends.effort.used_gpu = of_gpu.is_some();
        let tally = match of_gpu {
            Some(tally) => tally,
            None => self.backend.climb(climbs, pixels, &mut ends.shifts)?,
        };
        ends.effort.steps = tally.steps;

        let climb_again = |strays: &[usize]| {
            let pixels: Vec<PixelXy> = strays.iter().map(|&stray| pixels[stray]).collect();
            let area = bounding_box(&pixels);
            let radii = 2.0 * radii;
            let block = self.block_with_margin(&area, radii)?;
            let mut ends = self.climb_with_margin(&block, &pixels, radii)?;
            let margin = self.margin(radii);
            let wanted = (area.columns.len() + 2 * margin) * (area.rows.len() + 2 * margin);
            let is_clipped = area.widened(margin, self.lattice.size()).pixels() < wanted;
            ends.effort.was_cramped |= radii > NEAR_MARGINS * self.first_margin && is_clipped;
            Ok(ends)
        };
        let of_tiles = tally
            .strays
            .par_chunk_by(|a, b| a / TILE_PIXELS == b / TILE_PIXELS);
        let again: Vec<Ends> = of_tiles.map(climb_again).collect::<Result<_>>()?;
        let shifts = again
            .iter()
            .flat_map(|again| again.shifts.chunks_exact(axes));
        for (stray, shift) in tally.strays.iter().zip(shifts) {
            ends.shifts[stray * axes..][..axes].copy_from_slice(shift);
        }
        ends.effort = again
            .iter()
            .map(|again| again.effort)
            .fold(ends.effort, Effort::and);
        Ok(ends)
    }
}

fn bounding_box(pixels: &[PixelXy]) -> Rect {
    let [columns, rows] = Axes::SPATIAL.map(|axis| {
        let indices = pixels.iter().map(|pixel| pixel[axis] as usize);
        indices.clone().min().unwrap_or(0)..indices.max().map_or(0, |last| last + 1)
    });
    Rect { columns, rows }
}
