//! The length term of the energy: the blurred indicator of each label around one tile.
//!
//! A label's *share* at a pixel is how much of a tent-shaped neighbourhood belongs to the label. It is
//! computed from runs, in integers, at a cost that does not grow with the tent's radius.

use std::ops::Range;

use super::TILE_SIDE;
use crate::raster::Rect;
use crate::regions::RunRows;

/// The largest radius of the tent, in pixels. Up to here the sum of its weights fits 16 bits.
pub(super) const MAX_RADIUS: usize = 14;
/// The side of a tile with one pixel around it, which interpolation and rims need.
pub(super) const RING_SIDE: usize = TILE_SIDE + 2;
/// The width of a row of shares: [`RING_SIDE`], rounded up to whole vectors.
const LANES: usize = RING_SIDE.next_multiple_of(16);
/// A distance from the tile, in pixels, that no tent reaches.
const FAR: usize = MAX_RADIUS + 2;

/// One label's shares of a tile and of one pixel around it, in units of [`Tent::total`].
pub(super) type Shares = [[u16; LANES]; RING_SIDE];

/// A separable filter whose weights fall linearly from its centre.
pub(super) struct Tent {
    pub radius: usize,
    /// The response along a row to a run that starts at index `LANES + FAR` and never ends.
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

    /// Returns the sum of the weights, which is the share of a label that fills the whole tent.
    pub fn total(&self) -> f32 {
        (self.radius + 1).pow(4) as f32
    }

    /// Blurs the indicator of one label, whose `runs` come from a [`RunWindow`] of at least this radius.
    #[inline(always)]
    pub fn shares(&self, runs: &[WindowRun]) -> Shares {
        // Down a column, the tent is the double sum of three impulses.
        let mut impulses = [[0u16; LANES]; RING_SIDE + 4 * FAR];
        let reach = self.radius + 1;
        for run in runs {
            let response =
                |at: u8| &self.step_response[LANES + 2 * FAR - usize::from(at)..][..LANES];
            let (rising, falling) = (response(run.start), response(run.end));
            for (offset, factor) in [(0, 1), (reach, 2u16.wrapping_neg()), (2 * reach, 1)] {
                let row = &mut impulses[usize::from(run.row) + offset];
                for x in 0..LANES {
                    row[x] = row[x]
                        .wrapping_add(factor.wrapping_mul(rising[x].wrapping_sub(falling[x])));
                }
            }
        }
        let (mut slope, mut sum) = ([0u16; LANES], [0u16; LANES]);
        let mut shares = [[0; LANES]; RING_SIDE];
        let first = FAR + self.radius;
        for (row, impulses) in impulses[..first + RING_SIDE]
            .iter()
            .enumerate()
            .skip(runs[0].row.into())
        {
            for x in 0..LANES {
                slope[x] = slope[x].wrapping_add(impulses[x]);
                sum[x] = sum[x].wrapping_add(slope[x]);
            }
            if row >= first {
                shares[row - first] = sum;
            }
        }
        shares
    }
}

/// A run of one label in a [`RunWindow`]. The tile's corner is at row and column `FAR + 1`.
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
    /// Gathers the runs that a tent of this `radius` needs for the [`Shares`] of `tile`.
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

/// Returns the part of a tile that lies within `reach` pixels of one label's `runs`, counted from the
/// tile's corner. It may be empty.
pub(super) fn area_near(runs: &[WindowRun], reach: usize) -> Rect {
    let widened = |span: Range<u8>| {
        let in_tile = |at: usize| at.saturating_sub(FAR + 1).min(TILE_SIDE);
        in_tile(usize::from(span.start).saturating_sub(reach))
            ..in_tile(usize::from(span.end) + reach)
    };
    let columns = runs.iter().fold(runs[0].start..runs[0].end, |span, run| {
        span.start.min(run.start)..span.end.max(run.end)
    });
    Rect {
        columns: widened(columns),
        rows: widened(runs[0].row..runs[runs.len() - 1].row + 1),
    }
}
