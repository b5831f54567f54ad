//! One interface for the contour tracer over labels stored as pixels and labels stored as runs.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::arcs::Corner;
use crate::regions::{Labels, RunRows};

/// A label image whose borders can be traced.
pub(crate) trait LabelGrid {
    /// Returns the width and the height.
    fn size(&self) -> [usize; 2];
    /// Returns the label at column `x` and row `y`.
    fn at(&self, x: usize, y: usize) -> u32;
    /// Returns the label and the columns of each run of equal labels in row `y`, from left to
    /// right.
    fn label_runs(&self, y: usize) -> impl Iterator<Item = (u32, Range<usize>)>;
    /// Returns an empty set for this image's pixel corners, whose memory stays in proportion to
    /// that of the labels.
    fn corner_set(&self) -> CornerSet;
}

impl LabelGrid for Labels {
    fn size(&self) -> [usize; 2] {
        [self.width(), self.height()]
    }

    #[inline(always)]
    fn at(&self, x: usize, y: usize) -> u32 {
        self.as_slice()[y * self.width() + x]
    }

    fn label_runs(&self, y: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
        self.runs(y).map(|(label, run)| (label as u32, run))
    }

    fn corner_set(&self) -> CornerSet {
        let stride = self.width() + 1;
        CornerSet::Dense(vec![false; stride * (self.height() + 1)], stride)
    }
}

impl LabelGrid for RunRows {
    fn size(&self) -> [usize; 2] {
        RunRows::size(self)
    }

    fn at(&self, x: usize, y: usize) -> u32 {
        let row = &self.0[y];
        row[row.partition_point(|[end, _]| *end as usize <= x)][1]
    }

    fn label_runs(&self, y: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
        self.row(y)
    }

    fn corner_set(&self) -> CornerSet {
        CornerSet::Sparse(FxHashSet::default())
    }
}

/// A set of pixel corners, which are the grid points at which the edges of pixels meet.
pub(crate) enum CornerSet {
    /// A set of pixel corners as one flag for each corner in the image, row by row, and the number
    /// of corners in a row.
    Dense(Vec<bool>, usize),
    /// A set of pixel corners as a hash set, for images too large to have a flag for each corner.
    Sparse(FxHashSet<Corner>),
}

impl CornerSet {
    #[inline(always)]
    pub(super) fn insert(&mut self, [x, y]: Corner) {
        match self {
            Self::Dense(flags, stride) => flags[y as usize * *stride + x as usize] = true,
            Self::Sparse(set) => _ = set.insert([x, y]),
        }
    }

    #[inline(always)]
    pub(super) fn contains(&self, [x, y]: Corner) -> bool {
        match self {
            Self::Dense(flags, stride) => flags[y as usize * stride + x as usize],
            Self::Sparse(set) => set.contains(&[x, y]),
        }
    }
}
