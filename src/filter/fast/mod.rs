//! The fast mode, an approximate filter that works in 16-bit lanes throughout.
//!
//! The samples are thinned so that a window has 8 × 8, or at a wider radius 16 × 16. Only a coarse
//! grid of pixels climbs at first, the leaders. Every other pixel follows the closest in colour of
//! the four around it, or climbs itself if none is close. So edges and thin lines keep their full
//! resolution.
//!
//! Just the samples and the leaders are kept. [`Followers`] find the pixels' modes as each row is
//! read, so there is never a picture of modes.
//!
//! A radius has 64 units. The leaders lie half a radius apart, or less at a wide radius, and under
//! a radius of 4 every pixel climbs. Their steps are stretched and few, as [`rule`] says. A pixel
//! compares its colour with the leaders' anchors. Where the four modes lie on one slope it blends
//! them, so a sky shows no grid.
//!
//! A leader's step takes about 110 vector instructions, or 20 ns of arithmetic, and was measured at
//! 28 ns.

mod followers;
mod grid;
pub(super) mod rule;
#[allow(unsafe_code, reason = "a window's loads share one check of bounds")]
mod vector;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(super) use followers::Followers;

use super::lattice::Lattice;
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::Rect;
use crate::simd::Level;
use grid::{Spacing, Thinned};
use rule::{FastRule, MAX_WRAPPED_DIFFERENCE};
use vector::{SparseClimber, Starter};

/// The fast mode's result: a subsampled image and the modes of a coarse grid of pixels, the
/// leaders. The mode of any pixel in an area can be computed from these.
#[derive(Debug, Clone)]
pub(super) struct Sparse {
    rule: FastRule,
    level: Level,
    samples: Thinned,
    /// The [anchors](FastRule::anchor) and then the modes of the leaders (pixels on a coarse grid
    /// whose modes are found first), or `None` if the radius is so small that every pixel climbs
    /// itself.
    leaders: Option<Thinned>,
    /// Column and row of the area's first pixel, in the image that the samples come from.
    corner: [usize; 2],
    /// Total number of mean shift steps that the leaders (pixels on a coarse grid whose modes are
    /// found first) took.
    pub steps: u64,
}

impl Sparse {
    /// Subsamples the image in `lattice`, and runs mean shift from a coarse grid of pixels that
    /// covers `area`. `origin` is the image's column and row within a larger one, to which the
    /// grids are aligned.
    pub fn new(
        lattice: &Lattice,
        (area, origin): (&Rect, [usize; 2]),
        (rule, level): (FastRule, Level),
        progress: &Progress,
    ) -> Result<Self> {
        progress.check()?;
        // A stretched step can end beyond the image, and half a window lies beyond that.
        let padding = rule.window;
        let spacing = Spacing::new(rule.sample_step, origin, padding);
        let spans = [0, 1].map(|axis| 0..spacing.locate(axis, lattice.size()[axis]).0 + padding);
        let can_wrap = !lattice.is_narrow() && lattice.spans_more_than(MAX_WRAPPED_DIFFERENCE);
        let mut sparse = Self {
            samples: Thinned::new(lattice, (spacing, spans), 1, can_wrap, &|_, _, _| {}),
            leaders: None,
            corner: [area.columns.start, area.rows.start],
            steps: 0,
            rule,
            level,
        };
        if let Some(step) = sparse.rule.leader_step {
            let (leaders, steps) =
                sparse.lead(lattice, area, Spacing::new(step, origin, 0), progress);
            (sparse.leaders, sparse.steps) = (Some(leaders), steps);
        }
        progress.start(1);
        progress.advance(1);
        progress.check().map(|()| sparse)
    }

    /// Returns whether the image's colours lie far enough apart for their low 16 bits to be
    /// ambiguous.
    fn can_wrap(&self) -> bool {
        !self.samples.unwrapped.is_empty()
    }

    /// Returns the state with which pixels of one row run up to `max_steps` of fast mean shift.
    /// `unwrapped` holds their colours at full precision, channel by channel, and may be empty
    /// unless the colours [overflow 16 bits](Self::can_wrap).
    fn climber<'a>(&'a self, max_steps: usize, unwrapped: &'a [f64]) -> SparseClimber<'a> {
        SparseClimber {
            max_steps,
            unwrapped,
            rule: &self.rule,
            samples: &self.samples,
            level: self.level,
        }
    }

    /// Runs mean shift from the leaders: the pixels of the coarse grid `spacing` that covers
    /// `area`. Returns their modes and their total number of steps.
    fn lead(
        &self,
        lattice: &Lattice,
        area: &Rect,
        spacing: Spacing,
        progress: &Progress,
    ) -> (Thinned, u64) {
        let sides = [&area.columns, &area.rows];
        let spans = [0, 1].map(|axis| {
            spacing.locate(axis, sides[axis].start).0
                ..spacing.locate(axis, sides[axis].end - 1).0 + 2
        });
        let columns = spans[0].len();
        let steps = AtomicU64::new(0);
        progress.start(spans[1].len());
        let climb_row = |row: usize, values: &mut [i16], unwrapped: &[f64]| {
            let (absence, colors) = values.split_at_mut(columns);
            let (anchors, modes) = colors.split_at_mut(colors.len() / 2);
            modes.copy_from_slice(anchors);
            let start = |index: usize| Starter {
                index: index as u32,
                column: spacing.start(0, spans[0].start + index) as u32,
            };
            let present = (0..columns).filter(|&index| absence[index] == 0);
            let starts = Vec::from_iter(present.map(start));

            if !starts.is_empty() && progress.check().is_ok() {
                let y = spacing.start(1, spans[1].start + row) as usize;
                let climber = self.climber(self.rule.max_steps, unwrapped);
                steps.fetch_add(climber.climb(y, &starts, modes, &mut []), Relaxed);
            }
            for (anchor, &mode) in anchors.iter_mut().zip(&*modes) {
                *anchor = self.rule.anchor(*anchor, mode);
            }

            progress.advance(1);
        };
        let leaders = Thinned::new(
            lattice,
            (spacing.clone(), spans.clone()),
            2,
            self.can_wrap(),
            &climb_row,
        );
        (leaders, steps.into_inner())
    }
}
