//! Storage for the shift from each pixel to its mode, block by block.

use super::engine::{Axes, PixelXy};
use crate::raster::Rect;

/// The displacement (shift) from each pixel of an area to its mode, in lattice units (the filter's
/// fixed-point units), stored one square block of pixels after another. Columns and rows count from
/// the area's corner.
#[derive(Debug, Clone)]
pub(super) struct Shifts {
    /// The displacements from all pixels to their modes, one square block of pixels after another.
    /// One large allocation is returned to the operating system when it is freed, which many small
    /// ones are not.
    values: Vec<i16>,
    size: [usize; 2],
    planes: ShiftPlanes,
    /// Side, in pixels, of the square blocks in which the values are stored.
    side: usize,
}

/// The axes along which the displacement from a pixel to its mode is stored, with one plane of
/// values for each: the colour channels, and then x and y if positions are kept.
#[derive(Debug, Clone, Copy)]
pub(super) struct ShiftPlanes {
    pub channels: usize,
    pub has_positions: bool,
}

impl ShiftPlanes {
    #[inline(always)]
    pub fn count(self) -> usize {
        self.channels
            + if self.has_positions {
                Axes::SPATIAL.len()
            } else {
                0
            }
    }

    /// Returns the index among a point's coordinates (x, y, then the channels) of the axis that the
    /// storage `plane` holds. The planes hold the channels first, and then x and y.
    #[inline(always)]
    pub fn axis(self, plane: usize) -> usize {
        plane
            .checked_sub(self.channels)
            .unwrap_or(Axes::color(plane))
    }
}

impl Shifts {
    /// Creates zeroed storage for the displacement from each pixel of `area` to its mode, laid out
    /// in square blocks of `side` pixels.
    pub fn new(area: &Rect, planes: ShiftPlanes, side: usize) -> Self {
        Self {
            values: vec![0; area.pixels() * planes.count()],
            size: [area.columns.len(), area.rows.len()],
            planes,
            side,
        }
    }

    /// Splits the storage into one mutable view for each square block of pixels, so that they can
    /// be written in parallel. `area` must be the one that was passed to [`new`](Self::new).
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

    /// Adds to `colors` the displacements from pixels to their modes along the one axis that
    /// `plane` stores, for the pixels of row `y` from column `x` on.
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

    /// Returns the displacements to the modes along the one axis that `plane` stores, from pixel
    /// (`x`, `y`) to the right edge of the square block of storage that holds it.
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

/// A mutable view of the displacements from pixels to their modes, for one square block of the
/// image: row by row, and within a row axis by axis.
pub(super) struct ModeBlock<'a> {
    area: Rect,
    planes: ShiftPlanes,
    shifts: &'a mut [i16],
}

impl ModeBlock<'_> {
    pub fn area(&self) -> Rect {
        self.area.clone()
    }

    /// Stores the displacement from each of `pixels` to its mode. `shifts` holds x, y and each
    /// colour channel for one pixel after another.
    pub fn record(&mut self, pixels: &[PixelXy], shifts: &[i16]) {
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
