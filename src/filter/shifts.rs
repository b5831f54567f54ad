//! How far each pixel's colour moved, kept in the blocks that it was found in.

use super::engine::{Axes, Pixel};
use crate::raster::Rect;

/// The colour shifts of one block, in lattice units: row by row, and within a row channel by channel.
#[derive(Debug, Clone)]
pub(super) struct ModeBlock {
    area: Rect,
    channels: usize,
    shifts: Vec<i16>,
}

impl ModeBlock {
    /// No pixel has moved yet.
    pub fn new(area: &Rect, channels: usize) -> Self {
        Self {
            area: area.clone(),
            channels,
            shifts: vec![0; area.pixels() * channels],
        }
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

    /// All rows, each with one channel after another.
    pub fn shifts_mut(&mut self) -> &mut [i16] {
        &mut self.shifts
    }

    #[inline(always)]
    fn channel(&self, row: usize, channel: usize) -> &[i16] {
        let width = self.area.columns.len();
        &self.shifts[(row * self.channels + channel) * width..][..width]
    }
}

/// The colour shifts of a whole area. Columns and rows count from its corner.
#[derive(Debug, Clone)]
pub(super) struct Shifts {
    blocks: Vec<ModeBlock>,
    side: usize,
    blocks_per_row: usize,
}

impl Shifts {
    /// `blocks` are those of [`Rect::squares`] with this `side`.
    pub fn new(blocks: Vec<ModeBlock>, area: &Rect, side: usize) -> Self {
        Self {
            blocks,
            side,
            blocks_per_row: area.columns.len().div_ceil(side),
        }
    }

    /// Adds one channel's shifts to `colors`, for the pixels of row `y` from column `x` on.
    #[inline(always)]
    pub fn add_to(&self, x: usize, y: usize, channel: usize, mut colors: &mut [f64]) {
        let mut blocks = self.blocks[y / self.side * self.blocks_per_row + x / self.side..].iter();
        let mut column = x % self.side;
        while let Some(block) = blocks.next().filter(|_| !colors.is_empty()) {
            let shifts = &block.channel(y % self.side, channel)[column..];
            let (in_block, rest) = colors.split_at_mut(shifts.len().min(colors.len()));
            for (color, &units) in in_block.iter_mut().zip(shifts) {
                *color += f64::from(units);
            }
            colors = rest;
            column = 0;
        }
    }
}
