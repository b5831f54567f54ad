//! Every so many pixels of an image, in the fast mode's units: its samples, and its leaders.

use std::ops::Range;

use super::rule::OUT_OF_REACH;
use crate::filter::lattice::Lattice;
use crate::parallel;

/// Every `step`-th column and row, counted from the corner of the whole image. The pixels from one
/// of those to the next are a *span*.
#[derive(Debug, Clone)]
pub(super) struct Spacing {
    pub step: usize,
    /// The pixels from the start of span 0 to the first of the image at hand, along each axis.
    lead: [usize; 2],
}

impl Spacing {
    /// `origin` is where the image at hand lies in the whole one. So many spans lie before it.
    pub fn new(step: usize, origin: [usize; 2], spans_before: usize) -> Self {
        Self {
            step,
            lead: origin.map(|index| index % step + spans_before * step),
        }
    }

    /// The span that holds a column (axis 0) or row, and the pixels from its start to there.
    #[inline(always)]
    pub fn locate(&self, axis: usize, index: usize) -> (usize, u32) {
        // Older processors divide 32 bits several times faster than 64.
        let (place, step) = ((index + self.lead[axis]) as u32, self.step as u32);
        ((place / step) as usize, place % step)
    }

    /// The column or row at which a span starts. It may be negative.
    #[inline(always)]
    pub fn start(&self, axis: usize, span: usize) -> isize {
        (span * self.step) as isize - self.lead[axis] as isize
    }

    /// Those of `spans` that start within an image of `len` pixels.
    fn inside(&self, axis: usize, spans: &Range<usize>, len: usize) -> Range<usize> {
        let [first, end] = [0, len].map(|index| (index + self.lead[axis]).div_ceil(self.step));
        spans.start.max(first)..spans.end.min(end)
    }
}

/// Values at the corners of some spans: row by row, and within a row plane by plane. Plane 0 is
/// added to squared distances, and puts out of reach what has no data or lies outside the image.
/// The channels follow, of which only the low 16 bits are kept: only differences count, and those
/// that are in reach stay right.
#[derive(Debug, Clone)]
pub(super) struct Thinned {
    pub spacing: Spacing,
    /// The spans that it covers, along each axis.
    pub spans: [Range<usize>; 2],
    pub planes: usize,
    pub values: Vec<i16>,
}

impl Thinned {
    /// Calls `finish` with the index and the values of each row, which has room for `planes`.
    pub fn new(
        lattice: &Lattice,
        (spacing, spans): (Spacing, [Range<usize>; 2]),
        planes: usize,
        finish: &(dyn Fn(usize, &mut [i16]) + Sync),
    ) -> Self {
        let columns = spans[0].len();
        let mut values = vec![0; planes * columns * spans[1].len()];
        let [across, down] =
            [0, 1].map(|axis| spacing.inside(axis, &spans[axis], lattice.size()[axis]));
        parallel::for_chunks(&mut values, planes * columns, |row, values| {
            let (absence, colors) = values.split_at_mut(columns);
            absence.fill(OUT_OF_REACH);
            let span = spans[1].start + row;
            if down.contains(&span) && !across.is_empty() {
                let [x, y] =
                    [spacing.start(0, across.start), spacing.start(1, span)].map(|at| at as usize);
                let first = across.start - spans[0].start;
                lattice.read_units(
                    [x, y],
                    (spacing.step, across.len()),
                    &mut colors[first..],
                    columns,
                );
                let absence = &mut absence[first..][..across.len()];
                absence.fill(0);
                let valid = lattice.validity(x, y).unwrap_or_default();
                for (absence, &has_data) in
                    absence.iter_mut().zip(valid.iter().step_by(spacing.step))
                {
                    *absence = if has_data { 0 } else { OUT_OF_REACH };
                }
            }
            finish(row, values);
        });
        Self {
            spacing,
            spans,
            planes,
            values,
        }
    }

    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.spans[0].len()
    }

    /// All planes of the row at the start of a span.
    pub fn row(&self, span: usize) -> &[i16] {
        let len = self.planes * self.columns();
        &self.values[(span - self.spans[1].start) * len..][..len]
    }
}
