//! Which squares of two frames differ by more than noise.

use std::ops::Range;

use super::levels::{Levels, Shift};
use super::zone::SQUARE;
use crate::raster::Grid;
use crate::{parallel, simd};

/// A square has changed if the mean of its differences passes the first of these, in units, or their
/// root mean square the second. The noise of H.264 at ffmpeg's quality 20 stays below both.
const LEAST_CHANGE: [f32; 2] = [0.25, 0.4];
/// Each of those grows by this share of the differences between neighbouring pixels. That allows
/// for noise, and for a camera that moves by parts of a pixel.
const SLACK: [f32; 2] = [0.3, 0.75];
/// After a cut, the mean of most squares differs by more than this many units.
const UNLIKE: f32 = 1.0;

/// Those of `len` places that were in view before they moved by `shift`.
pub(super) fn overlap(len: usize, shift: isize) -> Range<usize> {
    let moved = |at: usize| at.saturating_add_signed(shift).min(len);
    moved(0)..moved(len)
}

/// The same places before the move.
pub(super) fn origin(len: usize, shift: isize) -> Range<usize> {
    overlap(len, -shift)
}

impl Levels {
    /// With a frame `before`, whose content has since moved by `shift` and been lit by `gain`. Only the
    /// rows of squares that are `wanted` are looked at, and the others count as the same.
    pub fn compare(
        &self,
        before: &Self,
        shift: Shift,
        gain: f32,
        wanted: impl Fn(usize) -> bool + Sync,
    ) -> Grid<Verdict> {
        let [columns, rows] = self.size().map(|len| len.div_ceil(SQUARE));
        let of_row = |row| match wanted(row) {
            true => simd::widened(
                simd::level(),
                #[inline(always)]
                || self.compare_row(before, shift, gain, row),
            ),
            false => vec![Verdict::Same; columns],
        };
        Grid::new(columns, parallel::map(rows, &of_row).concat())
    }

    #[inline(always)]
    fn compare_row(&self, before: &Self, shift: Shift, gain: f32, row: usize) -> Vec<Verdict> {
        let [width, height] = self.size();
        let rows = row * SQUARE..height.min((row + 1) * SQUARE);
        let (seen, columns) = (overlap(height, shift[1]), overlap(width, shift[0]));
        let squares = width.div_ceil(SQUARE);
        if rows.start < seen.start || rows.end > seen.end {
            return vec![Verdict::New; squares];
        }
        // Squares of the mean difference, of the differences, and of those between neighbours now and before.
        let mut totals = vec![[0.0f32; 4]; squares];
        for channel in 0..self.channels {
            let mut sums: [Vec<f32>; 4] = std::array::from_fn(|_| vec![0.0; width]);
            for y in rows.clone() {
                let pair = [y, (y + 1).min(seen.end - 1)];
                let new = pair.map(|y| &self.row(y, channel)[columns.clone()]);
                let old = pair.map(|y| {
                    &before.row(y.wrapping_add_signed(-shift[1]), channel)[origin(width, shift[0])]
                });
                let [signed, squared, rough_now, rough_before] =
                    sums.each_mut().map(|sums| &mut sums[columns.clone()]);
                for ((signed, squared), (new, old)) in signed
                    .iter_mut()
                    .zip(squared)
                    .zip(new[0].iter().zip(old[0]))
                {
                    let difference = new - gain * old;
                    *signed += difference;
                    *squared += difference * difference;
                }
                add_roughness(rough_now, new);
                add_roughness(rough_before, old);
            }
            for (kind, sums) in sums.iter().enumerate() {
                for (total, sums) in totals.iter_mut().zip(sums.chunks(SQUARE)) {
                    let mean = sums.iter().sum::<f32>() / (sums.len() * rows.len()) as f32;
                    total[kind] += if kind == 0 { mean * mean } else { mean };
                }
            }
        }
        let verdict = |(square, [mean, squared, rough_now, rough_before]): (usize, [f32; 4])| {
            let is_new =
                square * SQUARE < columns.start || width.min((square + 1) * SQUARE) > columns.end;
            // A thing that comes or goes must not pass for roughness.
            let roughness = rough_now.min(rough_before);
            let limit = |kind: usize| LEAST_CHANGE[kind].powi(2) + SLACK[kind].powi(2) * roughness;
            if is_new {
                Verdict::New
            } else if mean > UNLIKE.powi(2) {
                Verdict::Unlike
            } else if mean <= limit(0) && squared <= limit(1) {
                Verdict::Same
            } else {
                Verdict::Changed
            }
        };
        totals.into_iter().enumerate().map(verdict).collect()
    }

    /// Takes on the levels from `before` wherever nothing has changed.
    pub fn keep_unchanged(
        &mut self,
        before: &Self,
        shift: Shift,
        gain: f32,
        is_changed: &Grid<bool>,
    ) {
        let (width, channels) = (self.rows.width, self.channels);
        parallel::for_chunks(&mut self.rows.values, width, |index, row| {
            let (y, mut x) = (index / channels, 0);
            for squares in is_changed.row(y / SQUARE).chunk_by(|a, b| a == b) {
                let end = width.min(x + squares.len() * SQUARE);
                if !squares[0] {
                    let old = before.row(y.wrapping_add_signed(-shift[1]), index % channels);
                    for (new, old) in row[x..end]
                        .iter_mut()
                        .zip(&old[x.wrapping_add_signed(-shift[0])..])
                    {
                        *new = gain * old;
                    }
                }
                x = end;
            }
        });
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Verdict {
    #[default]
    Same,
    Changed,
    Unlike,
    /// It has come into view.
    New,
}

/// Adds the squared differences from each pixel of a row to the next one, and to the one below.
#[inline(always)]
fn add_roughness(sums: &mut [f32], [row, below]: [&[f32]; 2]) {
    let next = row.get(1..).unwrap_or_default();
    for ((sum, own), (next, below)) in sums.iter_mut().zip(row).zip(next.iter().zip(below)) {
        *sum += (next - own).powi(2) + (below - own).powi(2);
    }
}
