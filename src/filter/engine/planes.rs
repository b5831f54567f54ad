//! The memory layout of a block's samples.

use rayon::prelude::*;

use crate::filter::lattice::{Bounds, MOST_UNITS_PER_RADIUS};
use crate::raster::wrapped;

/// Number of columns and rows without data that surround a grid of samples on each side. The vector
/// code can then read a square of this side wherever it overlaps the samples, without a bounds
/// check.
pub(super) const PADDING: usize = 16;
/// Value to which each channel's lowest colour is moved when samples are packed, in lattice units
/// (fixed point, about 256 to the kernel's radius). It is well clear of 0.
pub(super) const LOWEST_COLOR: i32 = MOST_UNITS_PER_RADIUS / 2;
/// Offset that is added to the y of a sample with no data, in lattice units (fixed point, about 256
/// to the kernel's radius). It puts such samples, even those of the padding around the grid,
/// outside the kernel of every point.
const FAR: i32 = PADDING as i32 * MOST_UNITS_PER_RADIUS;
/// Largest squared distance in colour, in fixed-point units, for which two 16-bit coordinates may
/// be packed into each 32-bit value. The rest of a squared distance's 31 bits is left for x and y.
const MOST_SQUARES: f64 = (i32::MAX - 4 * FAR * FAR) as f64;
const VALUES_PER_CACHE_LINE: usize = 16;

/// Returns an upper bound on the number of 32-bit values in a grid of `columns` by `rows` samples,
/// padding included, where each sample takes `planes` values.
pub(super) fn most_values([columns, rows]: [usize; 2], planes: usize) -> usize {
    planes * (columns + 3 * PADDING) * (rows + 2 * PADDING)
}

/// The way in which a sample's coordinates are packed into 32-bit values. A sample has one slot (a
/// field of 16 or 32 bits) for each channel, and a last one for its y. Its x follows from its
/// column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    /// Two 16-bit coordinates in each 32-bit value, the low half first. One multiply-add squares
    /// both. The y comes last and may wrap, and with an even number of channels the half before it
    /// is 0.
    Paired,
    /// One coordinate in each 32-bit value, for colours too far apart for 16 bits.
    Single,
}

impl Packing {
    /// Returns the most compact packing that holds, without overflow, the differences between
    /// colours within each channel's `bounds`, and the sum of their squares.
    pub fn holding(bounds: &[Bounds]) -> Self {
        let furthest = bounds
            .iter()
            .map(|bounds| bounds.span() + f64::from(2 * LOWEST_COLOR));
        let squares: f64 = furthest
            .clone()
            .map(|difference| difference * difference)
            .sum();
        let fits = furthest.fold(0.0, f64::max) <= f64::from(i16::MAX) && squares <= MOST_SQUARES;
        if fits { Self::Paired } else { Self::Single }
    }

    pub const fn slots_per_plane(self) -> usize {
        match self {
            Self::Paired => 2,
            Self::Single => 1,
        }
    }

    /// Returns the coordinate `y` at its place in a packed 32-bit value: in the high half if two
    /// coordinates share a value, and otherwise unchanged.
    #[inline(always)]
    pub const fn of_y(self, y: i32) -> i32 {
        match self {
            Self::Paired => y << 16,
            Self::Single => y,
        }
    }
}

/// The dimensions and the layout of a grid of samples.
#[derive(Debug, Clone, Copy)]
pub(super) struct GridShape {
    pub layout: Packing,
    pub channels: usize,
    /// Number of columns and of rows, without the padding.
    pub size: [usize; 2],
    /// Distance between neighbouring pixels, in lattice units (fixed point, about 256 to the
    /// kernel's radius).
    pub pitch: i32,
}

impl GridShape {
    /// Returns the number of 32-bit values that each sample takes.
    #[inline(always)]
    pub fn planes(&self) -> usize {
        self.channels / self.layout.slots_per_plane() + 1
    }

    /// Returns the distance in memory, in 32-bit values, from one plane of a row to the next. A
    /// plane holds one of the packed values of every sample in the row.
    #[inline(always)]
    pub fn plane_stride(&self) -> usize {
        self.size[0] + 2 * PADDING
    }

    /// Returns the number of values from one row to the next. It is an odd number of cache lines,
    /// which keeps a window's rows out of each other's cache sets.
    #[inline(always)]
    pub fn row_stride(&self) -> usize {
        let lines = (self.planes() * self.plane_stride()).div_ceil(VALUES_PER_CACHE_LINE);
        (lines | 1) * VALUES_PER_CACHE_LINE
    }

    /// Returns the x of the column, or the y of the row, with this `index`, in lattice units (fixed
    /// point, about 256 to the kernel's radius).
    #[inline(always)]
    pub fn position(&self, index: usize) -> i32 {
        index as i32 * self.pitch
    }

    /// Returns the packed value that marks a sample with no data in this `plane` and `row`: a
    /// far-off y in the last plane, which holds y, and 0 in the others.
    #[inline(always)]
    fn no_data(&self, plane: usize, row: i32) -> i32 {
        let is_last = plane + 1 == self.planes();
        if is_last {
            self.layout.of_y(row * self.pitch + FAR)
        } else {
            0
        }
    }
}

/// A padded grid of pixels whose coordinates are packed into 32-bit values. It is stored row by
/// row, and within a row as planes: the first value of every pixel, then the second, and so on.
pub(super) struct Planes {
    shape: GridShape,
    values: Vec<i32>,
}

impl Planes {
    /// Creates a grid whose samples have no data yet.
    pub fn new(shape: GridShape) -> Self {
        let mut values = vec![0; shape.row_stride() * (shape.size[1] + 2 * PADDING)];
        let last = shape.planes() - 1;
        for (index, row) in (-(PADDING as i32)..).zip(values.chunks_exact_mut(shape.row_stride())) {
            row[last * shape.plane_stride()..].fill(shape.no_data(last, index));
        }
        Self { shape, values }
    }

    pub fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = Row<'_>> {
        let shape = &self.shape;
        let rows = self
            .values
            .par_chunks_exact_mut(shape.row_stride())
            .skip(PADDING)
            .take(shape.size[1]);
        rows.enumerate().map(|(index, values)| Row {
            shape,
            index,
            values,
        })
    }

    #[inline(always)]
    pub fn shape(&self) -> &GridShape {
        &self.shape
    }

    /// Returns all values, the padding included.
    #[inline(always)]
    pub fn values(&self) -> &[i32] {
        &self.values
    }

    /// Returns the packed 32-bit value number `plane` of each sample in one `row`, without the
    /// padding.
    #[inline(always)]
    pub fn plane(&self, row: usize, plane: usize) -> &[i32] {
        let start =
            (row + PADDING) * self.shape.row_stride() + plane * self.shape.plane_stride() + PADDING;
        &self.values[start..][..self.shape.size[0]]
    }

    /// Returns a view of one channel's colours. A sample with no data reads as 0.
    #[inline(always)]
    pub fn channel(&self, channel: usize) -> ChannelView<'_> {
        let (plane, shift, mask) = match self.shape.layout {
            Packing::Paired => (channel / 2, 16 * (channel % 2) as u32, 0xFFFF),
            Packing::Single => (channel, 0, -1),
        };
        let row_stride = self.shape.row_stride();
        let first = PADDING * row_stride + plane * self.shape.plane_stride() + PADDING;
        ChannelView {
            values: &self.values[first..],
            row_stride,
            shift,
            mask,
        }
    }

    #[inline(always)]
    pub fn has_data(&self, column: usize, row: usize) -> bool {
        let last = self.shape.planes() - 1;
        self.plane(row, last)[column] != self.shape.no_data(last, row as i32)
    }
}

/// A view of the colours in one channel of a grid of samples.
#[derive(Clone, Copy)]
pub(in crate::filter) struct ChannelView<'a> {
    values: &'a [i32],
    row_stride: usize,
    shift: u32,
    mask: i32,
}

impl ChannelView<'_> {
    #[inline(always)]
    pub fn at(self, column: usize, row: usize) -> i32 {
        (self.values[row * self.row_stride + column] >> self.shift) & self.mask
    }
}

/// One row of a grid of packed samples while it is written: first each channel is
/// [stored](Self::store), in order, and then the row is [finished](Self::finish).
pub(super) struct Row<'a> {
    shape: &'a GridShape,
    index: usize,
    values: &'a mut [i32],
}

impl Row<'_> {
    pub fn index(&self) -> usize {
        self.index
    }

    #[inline(always)]
    fn plane(&mut self, plane: usize) -> &mut [i32] {
        &mut self.values[plane * self.shape.plane_stride() + PADDING..][..self.shape.size[0]]
    }

    /// Packs one `channel` of fixed-point `colors` into the row, from column `first` on. It keeps
    /// the low 16 or 32 bits of each, as the layout has room for.
    #[inline(always)]
    pub fn store(&mut self, channel: usize, first: usize, colors: &[f64]) {
        let layout = self.shape.layout;
        let values = &mut self.plane(channel / layout.slots_per_plane())[first..];
        let pairs = values.iter_mut().zip(colors);
        if layout == Packing::Single {
            for (value, &color) in pairs {
                *value = wrapped(color) as i32;
            }
        } else if channel.is_multiple_of(2) {
            for (value, &color) in pairs {
                *value = (wrapped(color) as i32) & 0xFFFF;
            }
        } else {
            for (value, &color) in pairs {
                *value |= (wrapped(color) as i32) << 16;
            }
        }
    }

    /// Completes a row of packed samples: offsets each channel so that the low end of its `bounds`
    /// becomes [`LOWEST_COLOR`], stores the row's y in each sample, and marks those that are not
    /// `valid` as having no data.
    #[inline(always)]
    pub fn finish(&mut self, bounds: &[Bounds], valid: Option<&[bool]>) {
        let shape = *self.shape;
        let y = shape.position(self.index);
        let offset = |slot: usize| match bounds.get(slot) {
            Some(bounds) => LOWEST_COLOR.wrapping_sub(wrapped(bounds.low) as i32),
            None if slot + 1 == shape.planes() * shape.layout.slots_per_plane() => y,
            None => 0,
        };
        for plane in 0..shape.planes() {
            let no_data = shape.no_data(plane, self.index as i32);
            let values = self.plane(plane);
            if plane * shape.layout.slots_per_plane() == shape.channels {
                // No channel was stored here.
                values.fill(shape.layout.of_y(y));
            } else if shape.layout == Packing::Paired {
                let low = offset(2 * plane);
                let high = offset(2 * plane + 1);
                for value in values.iter_mut() {
                    *value =
                        value.wrapping_add(low) & 0xFFFF | (*value >> 16).wrapping_add(high) << 16;
                }
            } else {
                let offset = offset(plane);
                for value in values.iter_mut() {
                    *value = value.wrapping_add(offset);
                }
            }
            for (value, &is_valid) in values.iter_mut().zip(valid.unwrap_or_default()) {
                *value = if is_valid { *value } else { no_data };
            }
        }
    }
}

/// Largest magnitude of a whole `f64` that [`wrapped`], the fast conversion to an integer, handles
/// exactly.
pub(super) const LARGEST_EXACT: f64 = (1u64 << 51) as f64;
