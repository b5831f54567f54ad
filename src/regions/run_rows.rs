//! Run-length coded labels, and connected-component labelling on them.

use std::ops::Range;

use super::forest::Forest;
use super::labels::runs;
use crate::parallel;

/// A label image in run-length coding, whose memory grows with the length of its borders.
///
/// Each row is a list of runs from left to right. A run is the column just past its last pixel,
/// followed by its label.
pub(crate) struct RunRows(pub Vec<Vec<[u32; 2]>>);

impl RunRows {
    /// Fills `row` with `label` from its present end up to the column `end`, exclusive.
    #[inline]
    pub fn extend(row: &mut Vec<[u32; 2]>, end: u32, label: u32) {
        match row.last_mut() {
            Some(last) if last[1] == label => last[0] = end,
            _ => row.push([end, label]),
        }
    }

    /// Returns the label and the columns of each run in row `y`, from left to right.
    #[inline]
    pub fn row(&self, y: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
        let run = |start: &mut usize, &[end, label]: &[u32; 2]| {
            Some((label, std::mem::replace(start, end as usize)..end as usize))
        };
        self.0[y].iter().scan(0, run)
    }

    /// Returns the label and the columns of each run in row `y` that lies within `columns`, cut to them.
    #[inline]
    pub fn row_in(
        &self,
        y: usize,
        columns: &Range<usize>,
    ) -> impl Iterator<Item = (u32, Range<usize>)> + use<'_> {
        let (row, Range { mut start, end }) = (&self.0[y], columns.clone());
        let first = row.partition_point(|run| run[0] as usize <= start);
        row[first..].iter().map_while(move |&[run_end, label]| {
            let run = start..end.min(run_end as usize);
            start = run.end;
            (!run.is_empty()).then_some((label, run))
        })
    }

    /// Appends the runs of `labels` to `row`, whose present end must be the column `start`.
    #[inline]
    pub fn append(row: &mut Vec<[u32; 2]>, start: usize, labels: &[u32]) {
        for (label, run) in runs(labels) {
            Self::extend(row, (start + run.end) as u32, label as u32);
        }
    }

    /// Returns the width and the height of the image.
    pub fn size(&self) -> [usize; 2] {
        let last_run = self.0.first().and_then(|row| row.last());
        [last_run.map_or(0, |run| run[0] as usize), self.0.len()]
    }

    /// Replaces each label by `table[label]`, and joins the runs that then have equal labels.
    pub fn relabelled(&self, table: &[u32]) -> Self {
        let of_row = |y: usize| {
            let mut joined = Vec::with_capacity(self.0[y].len());
            for &[end, label] in &self.0[y] {
                Self::extend(&mut joined, end, table[label as usize]);
            }
            joined
        };
        Self(parallel::map(self.0.len(), &of_row))
    }

    /// Calls `visit` for each pair of touching runs with different labels. It gets the two labels,
    /// and the number of pixel edges that the runs share.
    pub fn each_contact(&self, mut visit: impl FnMut([u32; 2], u32)) {
        for pair in self.0.iter().flat_map(|row| row.windows(2)) {
            visit([pair[0][1], pair[1][1]], 1);
        }
        for rows in self.0.windows(2) {
            let (mut above, mut below, mut start) = (0, 0, 0);
            while let Some(&[end_a, a]) = rows[0].get(above) {
                let [end_b, b] = rows[1][below];
                let end = end_a.min(end_b);
                if a != b {
                    visit([a, b], end - start);
                }
                above += usize::from(end_a == end);
                below += usize::from(end_b == end);
                start = end;
            }
        }
    }

    /// Gives each 4-connected piece of one label a number, from 1 in order of first pixel. Also
    /// returns the former label of each piece, indexed by that number.
    ///
    /// All pixels with the label `no_data` get the number 0, whose former label is given as 0.
    ///
    /// This is the classic two-pass labelling with union-find, applied to runs.
    pub fn into_pieces(mut self, no_data: Option<u32>) -> (Self, Vec<u32>) {
        let mut forest = Forest::new(1);
        let mut label_of_set = vec![0];
        // The first pass overwrites each run's label with its set in the forest.
        let mut above: &[[u32; 2]] = &[];
        for row in &mut self.0 {
            let mut next = 0;
            for [end, set] in row.iter_mut() {
                let label = std::mem::take(set);
                while let Some(&[end_above, touched]) = above.get(next) {
                    if touched != 0 && label_of_set[touched as usize] == label {
                        *set = match *set {
                            0 => touched,
                            _ => forest.join(*set, touched),
                        };
                    }
                    next += usize::from(end_above <= *end);
                    if end_above >= *end {
                        break;
                    }
                }
                if *set == 0 && Some(label) != no_data {
                    *set = forest.push();
                    label_of_set.push(label);
                }
            }
            above = row;
        }
        let (piece_of_set, count) = forest.into_numbers();
        for [_, set] in self.0.iter_mut().flatten() {
            *set = piece_of_set[*set as usize];
        }
        let mut label_of_piece = vec![0; count];
        for (piece, label) in piece_of_set.into_iter().zip(label_of_set) {
            label_of_piece[piece as usize] = label;
        }
        (self, label_of_piece)
    }
}
