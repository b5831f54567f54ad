//! How far each pixel's colour moved, kept in the blocks that it was found in.

use super::engine::{Axes, Pixel};
use crate::raster::Rect;

/// The colour shifts of a whole area, in lattice units: one square block after another. Columns and
/// rows count from the area's corner.
#[derive(Debug, Clone)]
pub(super) struct Shifts {
    /// One allocation, which goes back to the system when it is freed. Many small ones do not.
    values: Vec<i16>,
    size: [usize; 2],
    channels: usize,
    side: usize,
}

impl Shifts {
    /// No pixel has moved yet.
    pub fn new(area: &Rect, channels: usize, side: usize) -> Self {
        Self {
            values: vec![0; area.pixels() * channels],
            size: [area.columns.len(), area.rows.len()],
            channels,
            side,
        }
    }

    /// `area` is the one that these were made for.
    pub fn blocks(&mut self, area: &Rect) -> Vec<ModeBlock<'_>> {
        let mut rest = &mut self.values[..];
        let mut blocks = Vec::new();
        for area in area.squares(self.side) {
            let shifts;
            (shifts, rest) = rest.split_at_mut(area.pixels() * self.channels);
            blocks.push(ModeBlock {
                area,
                channels: self.channels,
                shifts,
            });
        }
        blocks
    }

    /// Adds one channel's shifts to `colors`, for the pixels of row `y` from column `x` on.
    #[inline(always)]
    pub fn add_to(&self, mut x: usize, y: usize, channel: usize, mut colors: &mut [f64]) {
        while !colors.is_empty() {
            let shifts = self.to_block_end(x, y, channel);
            let (in_block, rest) = colors.split_at_mut(shifts.len().min(colors.len()));
            for (color, &units) in in_block.iter_mut().zip(shifts) {
                *color += f64::from(units);
            }
            colors = rest;
            x += shifts.len();
        }
    }

    /// One channel's shifts from a pixel to the right edge of its block.
    #[inline(always)]
    fn to_block_end(&self, x: usize, y: usize, channel: usize) -> &[i16] {
        let [width, height] = self.size;
        let left = x - x % self.side;
        let top = y - y % self.side;
        let block_width = self.side.min(width - left);
        let block_height = self.side.min(height - top);
        let block_start = (top * width + left * block_height) * self.channels;
        let row_start = block_start + ((y - top) * self.channels + channel) * block_width;
        &self.values[row_start + x - left..row_start + block_width]
    }
}

/// The colour shifts of one block: row by row, and within a row channel by channel.
pub(super) struct ModeBlock<'a> {
    area: Rect,
    channels: usize,
    shifts: &'a mut [i16],
}

impl ModeBlock<'_> {
    pub fn area(&self) -> Rect {
        self.area.clone()
    }

    /// `shifts` holds all [`Axes`] of each of `pixels`.
    pub fn record(&mut self, pixels: &[Pixel], shifts: &[i16]) {
        let width = self.area.columns.len();
        let axes = Axes::new(self.channels).count();
        for (&[x, y], shift) in pixels.iter().zip(shifts.chunks_exact(axes)) {
            let row = y as usize - self.area.rows.start;
            let first = row * self.channels * width + x as usize - self.area.columns.start;
            for (channel, &units) in shift[Axes::color(0)..].iter().enumerate() {
                self.shifts[first + channel * width] = units;
            }
        }
    }

    pub fn shifts_mut(&mut self) -> &mut [i16] {
        self.shifts
    }
}
