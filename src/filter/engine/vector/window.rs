//! The samples that a point must test, as patches one vector wide.
//!
//! All points of a block use the same patches, counted from their window's corner. So no branch in
//! the scan depends on the point.

use crate::filter::engine::planes::PADDING;
use crate::filter::engine::spec::Spec;

/// Largest number of rows in a patch.
pub(super) const PATCH_ROWS: usize = PADDING;

/// The patches that cover the kernel's ball, wherever a point lies between the samples.
pub(super) struct ScanWindow {
    /// How far the window reaches before the point, in lattice units. Its corner is the first
    /// column and row within that distance.
    lead: i32,
    leaves_out_rim: bool,
    patches: Vec<Patch>,
    side: usize,
}

/// A rectangle of samples that is one vector wide. Its column and row count from the window's
/// corner.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub column: i32,
    pub row: i32,
    pub rows: usize,
}

impl ScanWindow {
    /// Creates the window for samples that are `pitch` lattice units apart, and vectors of `lanes`
    /// lanes.
    pub fn new(spec: &Spec, pitch: i32, lanes: usize) -> Self {
        let reach = spec.reach();
        let leaves_out_rim = reach * reach == spec.limit() && reach % pitch == 0;
        let lead = reach - i32::from(leaves_out_rim);
        // The corner lies this far from the point, along both axes.
        let [earliest, latest] = [-lead, pitch - 1 - lead];
        let side = (reach - earliest) / pitch + 1;
        // The rows of a strip that can touch the ball, cut into patches.
        let strip = |column: i32| {
            let left = earliest + column * pitch;
            let right = latest + (column + lanes as i32 - 1) * pitch;
            let nearest = left.max(-right).max(0);
            let half_chord = (spec.limit() - nearest * nearest).isqrt();
            let top = (-(half_chord + latest).div_euclid(pitch)).max(0);
            let end = (half_chord - earliest) / pitch + 1;
            let patch = move |row: i32| Patch {
                column,
                row,
                rows: PATCH_ROWS.min((end - row) as usize),
            };
            (top..end).step_by(PATCH_ROWS).map(patch)
        };
        let patches = (0..side).step_by(lanes).flat_map(strip).collect();
        Self {
            lead,
            leaves_out_rim,
            patches,
            side: side as usize,
        }
    }

    pub fn lead(&self) -> i32 {
        self.lead
    }

    /// Whether the column and the row exactly one radius before the point are left out, which makes
    /// a window of radius 8 one vector wide and not two. They hold a sample in reach only if the
    /// point is right on a sample's position, and those two samples are then tested apart.
    pub fn leaves_out_rim(&self) -> bool {
        self.leaves_out_rim
    }

    #[inline(always)]
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// Returns the number of columns, and of rows, that can be in reach.
    pub fn side(&self) -> usize {
        self.side
    }
}
