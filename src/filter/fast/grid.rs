//! Regular grids of an image's pixels, which hold the fast mode's samples and its leaders.

use std::ops::Range;

use super::rule::{OUT_OF_REACH, PATCH, wrap_penalty};
use crate::filter::lattice::Lattice;
use crate::parallel;

/// Every `step`-th column and row, counted from the corner of the whole image. The pixels from one
/// of those to the next are a *span*.
#[derive(Debug, Clone)]
pub(super) struct Spacing {
    pub step: usize,
    /// Number of pixels from the grid's first column, and from its first row, to this image's first
    /// pixel.
    lead: [usize; 2],
}

impl Spacing {
    /// Creates a grid of every `step`-th column and row of a larger image, within which this one
    /// lies at `origin`. The grid starts `spans_before` cells ahead of the cell that holds this
    /// image's first pixel.
    pub fn new(step: usize, origin: [usize; 2], spans_before: usize) -> Self {
        Self {
            step,
            lead: origin.map(|index| index % step + spans_before * step),
        }
    }

    /// Returns the index of the grid cell that holds the column (axis 0) or row (axis 1) `index`,
    /// and the number of pixels from the cell's start to there.
    #[inline(always)]
    pub fn locate(&self, axis: usize, index: usize) -> (usize, u32) {
        // Older processors divide 32 bits several times faster than 64.
        let (place, step) = ((index + self.lead[axis]) as u32, self.step as u32);
        ((place / step) as usize, place % step)
    }

    /// Returns the image's column (axis 0) or row (axis 1) at which the grid cell with the index
    /// `span` starts. It may be negative.
    #[inline(always)]
    pub fn start(&self, axis: usize, span: usize) -> isize {
        (span * self.step) as isize - self.lead[axis] as isize
    }

    /// Returns those of the grid cells with the indices `spans` that start within an image of `len`
    /// pixels along `axis`.
    fn inside(&self, axis: usize, spans: &Range<usize>, len: usize) -> Range<usize> {
        let [first, end] = [0, len].map(|index| (index + self.lead[axis]).div_ceil(self.step));
        spans.start.max(first)..spans.end.min(end)
    }
}

/// A subsampled image: fixed-point colours on a regular grid of pixels. The fast mode keeps one of
/// the samples that the kernel averages, and one of the modes of the pixels that climb first.
#[derive(Debug, Clone)]
pub(super) struct Thinned {
    /// Where the grid points lie in the image.
    pub spacing: Spacing,
    /// The indices of the grid's columns and of its rows. They may reach beyond the image.
    pub spans: [Range<usize>; 2],
    /// Number of planes in each row of `values`: one that marks missing points, and one for each
    /// channel of each colour that a point has.
    pub planes: usize,
    /// The grid's values, row by row, and within a row plane by plane. Plane 0 is a penalty that is
    /// added to squared distances: [`OUT_OF_REACH`] for a point that has no data or lies outside
    /// the image, and otherwise 0. The next planes hold the low 16 bits of each channel.
    pub values: Vec<i16>,
    /// The grid's colours in full, row by row, and within a row channel by channel. Empty unless
    /// the image's colours lie far enough apart for their low 16 bits to be ambiguous.
    pub unwrapped: Vec<f64>,
}

/// A callback that completes one row of a subsampled image. It gets the row's index from 0, its
/// 16-bit values to change, and its colours at full precision, if those are kept.
type FinishRow<'a> = dyn Fn(usize, &mut [i16], &[f64]) + Sync + 'a;

impl Thinned {
    /// Subsamples the image in `lattice` at the grid columns and rows `spans`, and calls `finish`
    /// on each row, in parallel. The colours are also kept at full precision if `can_wrap` says
    /// that 16 bits may not tell them apart. A row has room for so many `copies` of the colours, of
    /// which the first is filled in.
    pub fn new(
        lattice: &Lattice,
        (spacing, spans): (Spacing, [Range<usize>; 2]),
        copies: usize,
        can_wrap: bool,
        finish: &FinishRow,
    ) -> Self {
        let planes = 1 + copies * lattice.channels();
        let [columns, rows] = [spans[0].len(), spans[1].len()];
        let [across, down] =
            [0, 1].map(|axis| spacing.inside(axis, &spans[axis], lattice.size()[axis]));
        let first = across.start - spans[0].start;
        let pixels = (spacing.step, across.len());
        let first_pixel = |row: usize| {
            let span = spans[1].start + row;
            let pixel = [spacing.start(0, across.start), spacing.start(1, span)];
            (down.contains(&span) && !across.is_empty()).then(|| pixel.map(|at| at as usize))
        };

        let unwrapped_len = usize::from(can_wrap) * lattice.channels() * columns;
        let mut unwrapped = vec![0.0; unwrapped_len * rows];
        parallel::for_chunks(&mut unwrapped, unwrapped_len.max(1), |row, colors| {
            if let Some(pixel) = first_pixel(row) {
                lattice.read_unwrapped(pixel, pixels, &mut colors[first..], columns);
            }
        });

        let mut values = vec![0; planes * columns * rows];
        parallel::for_chunks(&mut values, planes * columns, |row, values| {
            let (penalties, colors) = values.split_at_mut(columns);
            penalties.fill(OUT_OF_REACH);
            if let Some([x, y]) = first_pixel(row) {
                lattice.read_units([x, y], pixels, &mut colors[first..], columns);
                let penalties = &mut penalties[first..][..across.len()];
                penalties.fill(0);
                let valid = lattice.validity(x, y).unwrap_or_default();
                let valid = valid.iter().step_by(spacing.step);
                for (penalty, &has_data) in penalties.iter_mut().zip(valid) {
                    *penalty = if has_data { 0 } else { OUT_OF_REACH };
                }
            }
            let unwrapped = &unwrapped[row * unwrapped_len..][..unwrapped_len];
            finish(row, values, unwrapped);
        });
        Self {
            spacing,
            spans,
            planes,
            values,
            unwrapped,
        }
    }

    /// Number of grid points in a row.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.spans[0].len()
    }

    /// Returns the grid row with the index `span`: its marks for missing points, and then its
    /// 16-bit colours, channel by channel.
    pub fn row(&self, span: usize) -> &[i16] {
        let len = self.planes * self.columns();
        &self.values[(span - self.spans[1].start) * len..][..len]
    }

    /// Returns the full-precision colours of the grid row with the index `span`, channel by
    /// channel, or an empty slice if the grid keeps only 16-bit ones.
    pub fn unwrapped_row(&self, span: usize) -> &[f64] {
        let len = self.unwrapped.len() / self.spans[1].len();
        &self.unwrapped[(span - self.spans[1].start) * len..][..len]
    }

    /// Returns a penalty on the squared distance for each of the 8 × 8 samples from the grid
    /// indices `[column, row]` on, row by row. It puts a sample outside the kernel if it is too far
    /// from the full-precision `color` to be compared in 16 bits, and is otherwise 0.
    #[inline(never)]
    pub fn wrap_penalties(&self, [column, row]: [usize; 2], color: &[f64]) -> [i16; PATCH * PATCH] {
        let mut penalties = [0; PATCH * PATCH];
        for (row, penalties) in (row..).zip(penalties.chunks_exact_mut(PATCH)) {
            let planes = self.unwrapped_row(row).chunks_exact(self.columns());
            for (samples, &value) in planes.zip(color) {
                for (penalty, &sample) in penalties.iter_mut().zip(&samples[column..][..PATCH]) {
                    *penalty |= wrap_penalty(sample, value);
                }
            }
        }
        penalties
    }
}
