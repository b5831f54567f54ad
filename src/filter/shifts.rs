//! How far each pixel moved, kept in the blocks that it was found in.

use super::engine::{Axes, Pixel};
use crate::raster::Rect;

/// The shifts of a whole area, in lattice units: one square block after another. Columns and rows
/// count from the area's corner.
#[derive(Debug, Clone)]
pub(super) struct Shifts {
    /// One allocation, which goes back to the system when it is freed. Many small ones do not.
    values: Vec<i16>,
    size: [usize; 2],
    planes: Planes,
    side: usize,
}

/// The axes whose shifts are kept: the colour's channels, and then perhaps x and y.
#[derive(Debug, Clone, Copy)]
pub(super) struct Planes {
    pub channels: usize,
    pub has_positions: bool,
}

impl Planes {
    #[inline(always)]
    pub fn count(self) -> usize {
        self.channels
            + if self.has_positions {
                Axes::SPATIAL.len()
            } else {
                0
            }
    }

    /// The axis that a plane holds.
    #[inline(always)]
    pub fn axis(self, plane: usize) -> usize {
        plane
            .checked_sub(self.channels)
            .unwrap_or(Axes::color(plane))
    }
}

impl Shifts {
    /// For an area in which no pixel has moved yet.
    pub fn new(area: &Rect, planes: Planes, side: usize) -> Self {
        Self {
            values: vec![0; area.pixels() * planes.count()],
            size: [area.columns.len(), area.rows.len()],
            planes,
            side,
        }
    }

    /// `area` is the one that these were made for.
    pub fn blocks(&mut self, area: &Rect) -> Vec<ModeBlock<'_>> {
        let mut rest = &mut self.values[..];
        let mut blocks = Vec::new();
        for area in area.squares(self.side) {
            let shifts;
            (shifts, rest) = rest.split_at_mut(area.pixels() * self.planes.count());
            blocks.push(ModeBlock {
                area,
                planes: self.planes,
                shifts,
            });
        }
        blocks
    }

    /// Adds one plane's shifts to `colors`, for the pixels of row `y` from column `x` on.
    #[inline(always)]
    pub fn add_to(&self, mut x: usize, y: usize, plane: usize, mut colors: &mut [f64]) {
        while !colors.is_empty() {
            let shifts = self.to_block_end(x, y, plane);
            let (in_block, rest) = colors.split_at_mut(shifts.len().min(colors.len()));
            for (color, &units) in in_block.iter_mut().zip(shifts) {
                *color += f64::from(units);
            }
            colors = rest;
            x += shifts.len();
        }
    }

    /// One plane's shifts from a pixel to the right edge of its block.
    #[inline(always)]
    fn to_block_end(&self, x: usize, y: usize, plane: usize) -> &[i16] {
        let [width, height] = self.size;
        let left = x - x % self.side;
        let top = y - y % self.side;
        let block_width = self.side.min(width - left);
        let block_height = self.side.min(height - top);
        let planes = self.planes.count();
        let block_start = (top * width + left * block_height) * planes;
        let row_start = block_start + ((y - top) * planes + plane) * block_width;
        &self.values[row_start + x - left..row_start + block_width]
    }
}

/// The shifts of one block: row by row, and within a row plane by plane.
pub(super) struct ModeBlock<'a> {
    area: Rect,
    planes: Planes,
    shifts: &'a mut [i16],
}

impl ModeBlock<'_> {
    pub fn area(&self) -> Rect {
        self.area.clone()
    }

    /// `shifts` holds all [`Axes`] of each of `pixels`.
    pub fn record(&mut self, pixels: &[Pixel], shifts: &[i16]) {
        let width = self.area.columns.len();
        let axes = Axes::new(self.planes.channels).count();
        let planes = self.planes.count();
        for (&[x, y], shift) in pixels.iter().zip(shifts.chunks_exact(axes)) {
            let row = y as usize - self.area.rows.start;
            let first = row * planes * width + x as usize - self.area.columns.start;
            for plane in 0..planes {
                self.shifts[first + plane * width] = shift[self.planes.axis(plane)];
            }
        }
    }
}
