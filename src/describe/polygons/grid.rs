//! Labels as the tracer reads them: held whole, or as the runs of an image too large for that.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::arcs::Corner;
use crate::regions::{Forest, Labels};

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

/// For each row, the column at which each run ends, and its label.
pub(crate) struct RunRows(pub Vec<Vec<[u32; 2]>>);

impl RunRows {
    /// Carries a row on to the column `end`.
    #[inline]
    pub fn extend(row: &mut Vec<[u32; 2]>, end: u32, label: u32) {
        match row.last_mut() {
            Some(last) if last[1] == label => last[0] = end,
            _ => row.push([end, label]),
        }
    }

    /// Each label replaced by its entry in `table`.
    pub fn relabelled(&self, table: &[u32]) -> Self {
        let of_row = |row: &Vec<[u32; 2]>| {
            let mut joined = Vec::new();
            row.iter()
                .for_each(|&[end, label]| Self::extend(&mut joined, end, table[label as usize]));
            joined
        };
        Self(self.0.iter().map(of_row).collect())
    }

    /// Visits each two runs that touch and differ, with their labels and the edges between them.
    pub fn each_contact(&self, mut visit: impl FnMut([u32; 2], u32)) {
        for pair in self.0.iter().flat_map(|row| row.windows(2)) {
            visit([pair[0][1], pair[1][1]], 1);
        }
        for rows in self.0.windows(2) {
            let (mut above, mut below, mut start) = (0, 0, 0);
            while let (Some(&[end_a, a]), Some(&[end_b, b])) =
                (rows[0].get(above), rows[1].get(below))
            {
                let end = end_a.min(end_b);
                if a != b {
                    visit([a, b], end - start);
                }
                (above, below, start) = (
                    above + usize::from(end_a == end),
                    below + usize::from(end_b == end),
                    end,
                );
            }
        }
    }

    /// A label of its own for each connected piece, and the label that each has here. The pieces of
    /// the label `void` are all 0, and the others count from 1.
    pub fn pieces(&self, void: Option<u32>) -> (Self, Vec<u32>) {
        let mut labels = vec![0];
        let mut own_number = |&[end, label]: &[u32; 2]| {
            labels.push(label);
            [end, labels.len() as u32 - 1]
        };
        let runs = Self(
            self.0
                .iter()
                .map(|row| row.iter().map(&mut own_number).collect())
                .collect(),
        );
        let mut forest = Forest::new(labels.len());
        runs.each_contact(|[a, b], _| {
            if labels[a as usize] == labels[b as usize] {
                forest.join(a, b);
            }
        });
        for (run, _) in (0..)
            .zip(&labels)
            .filter(|&(_, &label)| Some(label) == void)
        {
            forest.join(0, run);
        }
        let (numbers, count) = forest.into_numbers();
        let mut label_of_piece = vec![0; count];
        for (&piece, label) in numbers.iter().zip(labels) {
            label_of_piece[piece as usize] = label;
        }
        (runs.relabelled(&numbers), label_of_piece)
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
        let stretch = |start: &mut usize, &[end, label]: &[u32; 2]| {
            Some((label, std::mem::replace(start, end as usize)..end as usize))
        };
        self.0[y].iter().scan(0, stretch)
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
