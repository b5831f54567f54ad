//! The samples that a point must test, as patches one vector wide.
//!
//! All points of a block use the same patches, counted from their window's corner. So no branch in
//! the scan depends on the point.

use crate::filter::engine::planes::PADDING;
use crate::filter::engine::spec::Spec;

/// Largest number of rows in a patch (a rectangle of the kernel's window, one SIMD vector wide).
pub(super) const PATCH_ROWS: usize = PADDING;

/// The rectangles of samples, each one SIMD vector wide, that cover the kernel's disc wherever a
/// point lies between the pixels.
pub(super) struct ScanWindow {
    /// How far the kernel's window reaches to the left of a point and above it, in lattice units
    /// (fixed point, about 256 to the kernel's radius). Its corner is the first column and row
    /// within that distance.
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
    /// Lays out the rectangles that cover the kernel of `spec`, for pixels that are `pitch`
    /// fixed-point units apart, and SIMD vectors of `lanes` lanes.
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

    /// Returns whether the scan leaves out the column and the row exactly one kernel radius before
    /// the point, which makes a window of radius 8 one vector wide and not two. Each holds a sample
    /// under the kernel only if the point is exactly on a pixel, and those two samples are then
    /// tested separately.
    pub fn leaves_out_rim(&self) -> bool {
        self.leaves_out_rim
    }

    #[inline(always)]
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// Returns the side of the kernel's window: the number of columns, and of rows, that can lie
    /// within its radius of a point.
    pub fn side(&self) -> usize {
        self.side
    }
}
