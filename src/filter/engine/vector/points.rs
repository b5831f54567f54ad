//! The points of a tile's climbs, with one array for each coordinate.

use fearless_simd::prelude::*;

use super::lanes::{Ints, LaneMask, MOST_LANES};
use crate::filter::engine::climbs::TILE_PIXELS;

/// Index of the field (a column in a table of points) with the number of the climb that a point
/// belongs to. The point's x follows, then its colour channels, and last its y.
pub(super) const CLIMB: usize = 0;
pub(super) const X: usize = 1;
pub(super) const FIRST_SLOT: usize = 2;

/// Index of the column with the sum of the kernel weights, in a table of sums over each point's
/// window. The sum along each axis has the index that this axis has in a table of points.
pub(super) const WEIGHT: usize = CLIMB;

/// A table with room for one point for each pixel of a tile, the 64 × 64 pixels that one thread
/// filters together.
pub(super) type TileTable = PointTable<{ field_len(TILE_PIXELS) }>;

/// Returns the length to allocate for one column of a table of this many `points`. A whole vector
/// can be loaded or stored at any of them, and the extra cache line keeps the columns out of each
/// other's cache sets.
pub(super) const fn field_len(points: usize) -> usize {
    points + MOST_LANES
}

/// A list of points, stored as one array for each field.
pub(super) struct PointTable<const FIELD_LEN: usize> {
    values: Vec<i32>,
    len: usize,
}

impl<const FIELD_LEN: usize> PointTable<FIELD_LEN> {
    pub fn new(fields: usize) -> Self {
        Self {
            values: vec![0; fields * FIELD_LEN],
            len: 0,
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    #[inline(always)]
    pub fn fields(&self) -> &[[i32; FIELD_LEN]] {
        self.values.as_chunks().0
    }

    #[inline(always)]
    pub fn fields_mut(&mut self) -> &mut [[i32; FIELD_LEN]] {
        self.values.as_chunks_mut().0
    }

    /// Loads one SIMD vector of points, from index `first` on. `out` gets a vector for each field
    /// (column) of the table.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, first: usize, out: &mut [Ints<S>]) {
        let fields = &self.fields()[..out.len()];
        for (out, field) in out.iter_mut().zip(fields) {
            *out = Ints::<S>::from_slice(simd, &field[first..][..Ints::<S>::LEN]);
        }
    }

    /// Stores one SIMD vector of points from index `first` on, without changing the table's length.
    /// `batch` holds a vector for each field (column) of the table.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, first: usize, batch: &[Ints<S>]) {
        for (field, values) in self.fields_mut()[..batch.len()].iter_mut().zip(batch) {
            values.store_slice(&mut field[first..][..Ints::<S>::LEN]);
        }
    }

    /// Appends the points in the `chosen` lanes of `batch`, which holds a vector for each field
    /// (column) of the table.
    #[inline(always)]
    pub fn append<S: Simd>(&mut self, batch: &[Ints<S>], chosen: LaneMask<S>) {
        let len = self.len;
        for (field, values) in self.fields_mut()[..batch.len()].iter_mut().zip(batch) {
            values
                .compress(chosen)
                .store_slice(&mut field[len..][..Ints::<S>::LEN]);
        }
        self.len += chosen.to_bitmask().count_ones() as usize;
    }
}
