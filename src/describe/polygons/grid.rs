//! Labels as the tracer reads them: held whole, or as the runs of an image too large for that.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::arcs::Corner;
use crate::regions::Labels;
pub(crate) use crate::regions::RunRows;

pub(crate) trait Grid {
    /// The width and the height.
    fn size(&self) -> [usize; 2];
    fn at(&self, x: usize, y: usize) -> u32;
    /// The stretches of one label in row `y`, in order.
    fn stretches(&self, y: usize) -> impl Iterator<Item = (u32, Range<usize>)>;
    /// An empty set that takes no more memory than the labels do.
    fn corner_set(&self) -> CornerSet;
}

impl Grid for Labels {
    fn size(&self) -> [usize; 2] {
        [self.width(), self.height()]
    }

    #[inline(always)]
    fn at(&self, x: usize, y: usize) -> u32 {
        self.as_slice()[y * self.width() + x]
    }

    fn stretches(&self, y: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
        self.runs(y).map(|(label, run)| (label as u32, run))
    }

    fn corner_set(&self) -> CornerSet {
        let stride = self.width() + 1;
        CornerSet::Dense(vec![false; stride * (self.height() + 1)], stride)
    }
}

impl Grid for RunRows {
    fn size(&self) -> [usize; 2] {
        let last = self.0.first().and_then(|row| row.last());
        [last.map_or(0, |[end, _]| *end as usize), self.0.len()]
    }

    fn at(&self, x: usize, y: usize) -> u32 {
        let row = &self.0[y];
        row[row.partition_point(|[end, _]| *end as usize <= x)][1]
    }

    fn stretches(&self, y: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
        self.row(y)
    }

    fn corner_set(&self) -> CornerSet {
        CornerSet::Sparse(FxHashSet::default())
    }
}

pub(crate) enum CornerSet {
    /// A flag for each corner, and the corners in a row.
    Dense(Vec<bool>, usize),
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
