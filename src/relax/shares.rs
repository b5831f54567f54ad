//! The length term of the energy: the blurred indicator of each label around one tile.
//!
//! A label's *share* at a pixel is how much of a tent-shaped neighbourhood belongs to the label. It is
//! computed from runs, in integers, at a cost that does not grow with the tent's radius.

use std::ops::Range;

use super::TILE_SIDE;
use crate::raster::Rect;
use crate::regions::RunRows;

/// Largest radius of the tent (triangle) filter that blurs each region's mask, in pixels. Up to
/// here the sum of its weights fits 16 bits.
pub(super) const MAX_RADIUS: usize = 14;
/// Side of a tile plus a margin of one pixel all round, in pixels. The margin is needed to
/// interpolate, and to find borders at the tile's edge.
pub(super) const RING_SIDE: usize = TILE_SIDE + 2;
/// Length of one stored row of a region's blurred mask: a tile's side plus its margins, rounded up
/// to whole SIMD vectors.
const LANES: usize = RING_SIDE.next_multiple_of(16);
/// A distance from a tile, in pixels, that lies beyond the reach of the widest blur of a region's
/// mask. Buffers are padded by this much.
const FAR: usize = MAX_RADIUS + 2;

/// One region's mask, blurred by a tent filter, over a tile and a margin of one pixel. A value runs
/// from 0 to [`Tent::total`], at which the region covers the pixel's whole neighbourhood.
pub(super) type Shares = [[u16; LANES]; RING_SIDE];

/// A separable filter whose weights fall linearly from its centre.
pub(super) struct Tent {
    pub radius: usize,
    /// The filter's one-dimensional response to a step from 0 to 1 at index `LANES + FAR`. The
    /// response to a run of pixels is the difference of two shifted copies of it.
    step_response: [u16; 2 * (LANES + FAR) + FAR],
}

impl Tent {
    /// Creates a tent that reaches `radius` pixels each way, at most [`MAX_RADIUS`].
    pub fn new(radius: usize) -> Self {
        let mut sum = 0;
        let step_response = std::array::from_fn(|index| {
            sum += (radius + 1).saturating_sub(index.abs_diff(LANES + FAR));
            sum as u16
        });
        Self {
            radius,
            step_response,
        }
    }

    /// Returns the sum of the two-dimensional filter's weights, which is its response to a mask of
    /// ones.
    pub fn total(&self) -> f32 {
        (self.radius + 1).pow(4) as f32
    }

    /// Returns the two-dimensional filter's weight at its centre.
    pub fn centre_weight(&self) -> f32 {
        (self.radius + 1).pow(2) as f32
    }

    /// Returns one region's binary mask, blurred by this filter, over a tile and a margin of one
    /// pixel. The region's `runs` must come from a [`RunWindow`] of at least this filter's radius.
    #[inline(always)]
    pub fn shares(&self, runs: &[WindowRun]) -> Shares {
        // Down a column, the tent is the double sum of three impulses, `reach` rows apart.
        let (reach, first) = (self.radius + 1, FAR + self.radius);
        let last = usize::from(runs[runs.len() - 1].row);
        let rows = usize::from(runs[0].row)..(first + RING_SIDE).min(last + 2 * reach);
        // The latest rows of the mask, blurred across, each at its index modulo their number.
        let mut latest = [[0u16; LANES]; 2 * FAR];
        let slot = |row: usize, back: usize| (row + 2 * FAR - back) % (2 * FAR);
        let (mut slope, mut sum) = ([0u16; LANES], [0u16; LANES]);
        let (mut shares, mut runs) = ([[0; LANES]; RING_SIDE], runs.iter().peekable());
        for row in rows {
            let mut across = [0u16; LANES];
            while let Some(run) = runs.next_if(|run| usize::from(run.row) == row) {
                let response =
                    |at: u8| &self.step_response[LANES + 2 * FAR - usize::from(at)..][..LANES];
                let (rising, falling) = (response(run.start), response(run.end));
                for x in 0..LANES {
                    across[x] = across[x].wrapping_add(rising[x].wrapping_sub(falling[x]));
                }
            }
            let [middle, oldest] = [reach, 2 * reach].map(|back| &latest[slot(row, back)]);
            for x in 0..LANES {
                let impulses = across[x].wrapping_add(oldest[x]);
                slope[x] = slope[x].wrapping_add(impulses.wrapping_sub(middle[x].wrapping_mul(2)));
                sum[x] = sum[x].wrapping_add(slope[x]);
            }
            latest[slot(row, 0)] = across;
            if row >= first {
                shares[row - first] = sum;
            }
        }
        shares
    }
}

/// A horizontal run of pixels with one label, in or near a tile. Its coordinates are offset so that
/// the tile's corner is at row and column `FAR + 1`.
#[derive(Clone, Copy)]
pub(super) struct WindowRun {
    pub label: u32,
    row: u8,
    start: u8,
    end: u8,
}

/// The runs of all regions in a tile and around it. Beyond the image's edge, the edge repeats.
pub(super) struct RunWindow(Vec<WindowRun>);

impl RunWindow {
    /// Gathers the runs of `labels` in and around `tile` that are needed to blur each region's mask
    /// there with a filter of this `radius`.
    pub fn new(labels: &RunRows, tile: &Rect, radius: usize) -> Self {
        let [width, height] = labels.size();
        let columns = tile.widened(radius + 1, [width, height]).columns;
        let mut runs = Vec::with_capacity(4 * RING_SIDE);
        for row in FAR - radius..FAR + RING_SIDE + radius {
            let y = (tile.rows.start + row)
                .saturating_sub(FAR + 1)
                .min(height - 1);
            for (label, run) in labels.row_in(y, &columns) {
                let place = |x: usize| match x {
                    0 => 0,
                    _ if x == width => FAR + LANES + FAR,
                    _ => x + FAR + 1 - tile.columns.start,
                };
                let [row, start, end] = [row, place(run.start), place(run.end)].map(|at| at as u8);
                runs.push(WindowRun {
                    label,
                    row,
                    start,
                    end,
                });
            }
        }
        runs.sort_by_key(|run| run.label);
        Self(runs)
    }

    /// Returns the runs of each region from the top down, in ascending order of the labels.
    pub fn regions(&self) -> impl Iterator<Item = &[WindowRun]> {
        let labels = self.0.chunk_by(|a, b| a.label == b.label);
        labels.filter(|runs| runs[0].label != 0)
    }

    /// Returns the label of the window's pixels, if all have the same one.
    pub fn only_label(&self) -> Option<u32> {
        let (first, last) = (self.0.first()?.label, self.0.last()?.label);
        (first == last).then_some(first)
    }
}

/// Returns the columns from the first to the last in which either of two `rows` of a blurred mask
/// is at least `least`. They count from the tile's margin.
#[inline(always)]
pub(super) fn span_of(rows: [&[u16; LANES]; 2], least: u16) -> Range<usize> {
    let (mut start, mut end) = (RING_SIDE as u16, 0);
    for (x, (&above, &below)) in rows[0].iter().zip(rows[1]).enumerate() {
        let column = x as u16;
        let counts = (above.max(below) >= least) & (x < RING_SIDE);
        start = start.min(if counts { column } else { u16::MAX });
        end = end.max(if counts { column + 1 } else { 0 });
    }
    start.into()..end.into()
}
