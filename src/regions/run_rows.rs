//! Run-length coded labels, and connected-component labelling on them.

use std::ops::Range;

use rayon::prelude::*;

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

    /// Returns the label at column `x` and row `y`.
    pub fn at(&self, x: usize, y: usize) -> u32 {
        let row = &self.0[y];
        row[row.partition_point(|[end, _]| *end as usize <= x)][1]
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

    /// Calls `visit` for each pair of touching runs with different labels, of which the later one
    /// lies in `rows`. It gets the two labels, and the number of pixel edges that the runs share.
    #[inline]
    pub fn each_contact(&self, rows: Range<usize>, mut visit: impl FnMut([u32; 2], u32)) {
        for y in rows {
            for pair in self.0[y].windows(2) {
                visit([pair[0][1], pair[1][1]], 1);
            }
            // The top row stands in for the one above it, and so has no contacts with it.
            for ([above, below], columns) in self.overlaps([y.saturating_sub(1), y]) {
                if above != below {
                    visit([above, below], columns.len() as u32);
                }
            }
        }
    }

    /// Returns each stretch of columns in which neither of two `rows` changes its label, from left
    /// to right, with those two labels.
    #[inline]
    pub fn overlaps(&self, rows: [usize; 2]) -> impl Iterator<Item = ([u32; 2], Range<u32>)> {
        let rows = rows.map(|y| &self.0[y][..]);
        let (mut next, mut start) = ([0, 0], 0);
        std::iter::from_fn(move || {
            let [&[end_a, a], &[end_b, b]] = [rows[0].get(next[0])?, rows[1].get(next[1])?];
            let end = end_a.min(end_b);
            next[0] += usize::from(end_a == end);
            next[1] += usize::from(end_b == end);
            Some(([a, b], std::mem::replace(&mut start, end)..end))
        })
    }

    /// Returns the number of rows in the strips that are worked on in parallel.
    pub fn strip_rows(&self) -> usize {
        /// Each thread gets several strips, because a sky has far fewer runs than the ground.
        const STRIPS_PER_THREAD: usize = 4;
        let strips = STRIPS_PER_THREAD * rayon::current_num_threads();
        self.0.len().div_ceil(strips).max(1)
    }

    /// Gives each 4-connected piece of one label a number, from 1 in order of first pixel. Also
    /// returns the former label of each piece, indexed by that number.
    ///
    /// All pixels with the label `no_data` get the number 0, whose former label is given as 0.
    pub fn into_pieces(self, no_data: Option<u32>) -> (Self, Vec<u32>) {
        let rows = self.strip_rows();
        self.into_pieces_by_strips(no_data, rows)
    }

    /// Numbers the [connected pieces](Self::into_pieces) by the classic two-pass labelling with
    /// union-find, in parallel strips of so many `rows`. Their height does not affect the result.
    fn into_pieces_by_strips(mut self, no_data: Option<u32>, rows: usize) -> (Self, Vec<u32>) {
        let strips = self.0.par_chunks_mut(rows);
        let strips = Vec::from_par_iter(strips.map(|strip| group_runs(strip, no_data)));
        let (mut forest, mut label_of_set, mut first_sets) = (Forest::new(1), vec![0], Vec::new());
        for (sets, labels) in strips {
            let first = forest.append(sets);
            forest.join(0, first);
            first_sets.push(first);
            label_of_set.extend(labels);
        }
        for (index, firsts) in first_sets.windows(2).enumerate() {
            let seam = (index + 1) * rows;
            for (sets, _) in self.overlaps([seam - 1, seam]) {
                let [above, below] = [firsts[0] + sets[0], firsts[1] + sets[1]];
                let is_alike = label_of_set[above as usize] == label_of_set[below as usize];
                if is_alike && !sets.contains(&0) {
                    forest.join(above, below);
                }
            }
        }

        let (piece_of_set, count) = forest.into_numbers();
        let strips = self.0.par_chunks_mut(rows).zip(first_sets);
        strips.for_each(|(strip, first)| {
            for [_, set] in strip.iter_mut().flatten() {
                *set = piece_of_set[(first + *set) as usize];
            }
        });
        let mut label_of_piece = vec![0; count];
        for (piece, label) in piece_of_set.into_iter().zip(label_of_set) {
            label_of_piece[piece as usize] = label;
        }
        (self, label_of_piece)
    }
}

/// Overwrites the label of each run in `rows` with a member of a union-find forest, in which runs of
/// one label that touch are joined. Returns the forest, and the label of each member. Runs with the
/// label `no_data` get the member 0.
fn group_runs(rows: &mut [Vec<[u32; 2]>], no_data: Option<u32>) -> (Forest, Vec<u32>) {
    let mut forest = Forest::new(1);
    let mut label_of_set = vec![0];
    let mut above: &[[u32; 2]] = &[];
    for row in rows {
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
    (forest, label_of_set)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use crate::regions::Labels;

    #[test]
    fn strips_of_any_height_give_the_pieces_of_a_single_strip() {
        let rng = &mut StdRng::seed_from_u64(1);
        for no_data in [None, Some(0), Some(2)] {
            let values = Vec::from_iter((0..19 * 23).map(|_| rng.random_range(0..3)));
            let labels = Labels::from_parts(19, 23, 2, values);
            let pieces = |rows| {
                let (pieces, sources) = labels.to_runs().into_pieces_by_strips(no_data, rows);
                (pieces.0, sources)
            };
            for rows in [1, 2, 7, 22] {
                assert_eq!(pieces(rows), pieces(23), "{rows} rows");
            }
        }
    }
}
