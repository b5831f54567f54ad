//! The modes of one row of pixels after another, from the leaders around them.

use std::array::from_fn;
use std::iter::repeat_n;
use std::ops::Range;

use super::Sparse;
use super::grid::Thinned;
use super::rule::{share, wrap_penalty};
use super::vector::{self, MOST_LANES, Starter, Surroundings};
use crate::filter::lattice::Lattice;

/// Number of values that one fixed-length store writes when a row of a coarse grid is expanded to
/// full width. Up to this spacing of the grid, in pixels, one such store repeats a grid point's
/// value for all its pixels.
const SPILL: usize = 8;

/// The buffers in which the fast mode computes the modes of one row of pixels at a time.
pub(in crate::filter) struct Followers<'a> {
    sparse: &'a Sparse,
    lattice: &'a Lattice<'a>,
    columns: Range<usize>,
    /// Number of values from one channel to the next in the buffers of colours and modes.
    stride: usize,
    /// The pixels' colours and their modes, channel by channel.
    colors: Vec<i16>,
    modes: Vec<i16>,
    /// The pixels' fixed-point colours at full precision, channel by channel. Empty unless the
    /// image's colours span too much for their low 16 bits to tell them apart.
    unwrapped: Vec<f64>,
    /// Index, from 0 to 3 in reading order, of the closest of the four leaders (pixels on a coarse
    /// grid whose modes are found first) around each pixel.
    choices: Vec<i16>,
    /// The pixels that run mean shift themselves, because none of the four leaders (pixels on a
    /// coarse grid whose modes are found first) around them is close in colour.
    alone: Vec<Starter>,
    /// Each pixel's bilinear weight, in sixteenths, for the two leaders (pixels on a coarse grid
    /// whose modes are found first) on its right.
    shares: Vec<i16>,
    /// A cache of the even and the odd row of leaders (pixels on a coarse grid whose modes are
    /// found first) that were used last, each with its index in the grid. Each leader is repeated
    /// for all pixels up to the next, so that a vector of pixels can load theirs at once.
    spread: [(Option<usize>, Vec<i16>); 2],
}

impl<'a> Followers<'a> {
    /// Creates the buffers for `columns` of the filtered area. `lattice` must hold just that area.
    pub fn new(sparse: &'a Sparse, lattice: &'a Lattice, columns: Range<usize>) -> Self {
        let stride = columns.len().next_multiple_of(MOST_LANES);
        let shares = sparse.leaders.as_ref().map(|Thinned { spacing, .. }| {
            let (_, first) = spacing.locate(0, sparse.corner[0] + columns.start);
            let of_span = Vec::from_iter((0..spacing.step).map(|phase| share(phase, spacing.step)));
            Vec::from_iter(
                of_span
                    .into_iter()
                    .cycle()
                    .skip(first as usize)
                    .take(stride),
            )
        });
        Self {
            sparse,
            lattice,
            columns,
            stride,
            colors: vec![0; stride * lattice.channels()],
            modes: vec![0; stride * lattice.channels()],
            unwrapped: vec![0.0; usize::from(sparse.can_wrap()) * stride * lattice.channels()],
            choices: vec![0; stride],
            alone: Vec::new(),
            shares: shares.unwrap_or_default(),
            spread: Default::default(),
        }
    }

    /// Returns one `channel` of the pixels' fixed-point colours and of their modes' colours, for
    /// the row that was last passed to `follow`.
    #[inline(always)]
    pub fn channel(&self, channel: usize) -> [&[i16]; 2] {
        [&self.colors, &self.modes]
            .map(|planes| &planes[channel * self.stride..][..self.columns.len()])
    }

    /// Finds the modes of row `y`. A pixel with no data keeps its colour.
    pub fn follow(&mut self, y: usize) {
        let (left, len) = (self.columns.start, self.columns.len());
        self.lattice
            .read_units([left, y], (1, len), &mut self.colors, self.stride);
        if self.sparse.can_wrap() {
            self.lattice
                .read_unwrapped([left, y], (1, len), &mut self.unwrapped, self.stride);
        }
        self.alone.clear();
        let first_column = (self.sparse.corner[0] + left) as u32;
        let start = |index: u32| Starter {
            index,
            column: first_column + index,
        };
        match &self.sparse.leaders {
            Some(leaders) => self.follow_leaders(leaders, y, start),
            None => self.alone.extend((0..len as u32).map(start)),
        }
        let valid = self.lattice.validity(left, y);
        let has_data = |index: usize| index < len && valid.is_none_or(|valid| valid[index]);
        self.alone.retain(|start| has_data(start.index as usize));
        let planes = self.modes.chunks_exact_mut(self.stride);
        for (modes, colors) in planes.zip(self.colors.chunks_exact(self.stride)) {
            for index in self.alone.iter().map(|start| start.index as usize) {
                modes[index] = colors[index];
            }
            for ((mode, &color), &has_data) in
                modes.iter_mut().zip(colors).zip(valid.unwrap_or_default())
            {
                *mode = if has_data { *mode } else { color };
            }
        }
        let row = self.sparse.corner[1] + y;
        let climber = self
            .sparse
            .climber(self.sparse.rule.lone_steps, &self.unwrapped);
        climber.climb(row, &self.alone, &mut self.modes, &mut []);
    }

    /// Gives each pixel of row `y` a mode from the four leaders (pixels on a coarse grid whose
    /// modes are found first) around it, and lists in `alone` the pixels that have no leader close
    /// in colour.
    fn follow_leaders(&mut self, leaders: &Thinned, y: usize, start: impl Fn(u32) -> Starter) {
        let spacing = &leaders.spacing;
        let (first, phase) = spacing.locate(0, self.sparse.corner[0] + self.columns.start);
        let (first, phase) = (first - leaders.spans[0].start, phase as usize);
        let (top, depth) = spacing.locate(1, self.sparse.corner[1] + y);
        // There is room for the last vector's leaders on the right, and for the last store.
        let stride = self.stride + 3 * spacing.step + SPILL;
        let count = (phase + self.columns.len()).div_ceil(spacing.step) + 1;
        for span in [top, top + 1] {
            let (held, spread) = &mut self.spread[span % 2];
            if held.replace(span) != Some(span) {
                spread.resize(leaders.planes * stride, 0);
                let planes = leaders.row(span).chunks_exact(leaders.columns());
                for (values, spread) in planes.zip(spread.chunks_exact_mut(stride)) {
                    let values = &values[first..][..count];
                    repeat_each(values, spacing.step, spread);
                }
            }
        }
        let rows = [top, top + 1].map(|span| &self.spread[span % 2].1[phase..]);
        let mut penalties = from_fn(|corner| &rows[corner / 2][corner % 2 * spacing.step..]);
        let with_wrap_penalties: [Vec<i16>; 4];
        if self.sparse.can_wrap() {
            with_wrap_penalties = from_fn(|corner| {
                let mut penalties = penalties[corner][..self.stride].to_vec();
                let planes = leaders
                    .unwrapped_row(top + corner / 2)
                    .chunks_exact(leaders.columns());
                for (values, colors) in planes.zip(self.unwrapped.chunks_exact(self.stride)) {
                    let values = values[first + corner % 2..].iter();
                    let spread = values.flat_map(|&value| repeat_n(value, spacing.step));
                    for ((penalty, &color), value) in
                        penalties.iter_mut().zip(colors).zip(spread.skip(phase))
                    {
                        *penalty |= wrap_penalty(color, value);
                    }
                }
                penalties
            });
            penalties = with_wrap_penalties.each_ref().map(Vec::as_slice);
        }
        let surroundings = Surroundings {
            rows,
            penalties,
            stride,
            step: spacing.step,
            position_gain: self.sparse.rule.position_gain,
            shares_across: &self.shares,
            share_below: share(depth as usize, spacing.step),
        };
        let outputs = (&mut self.modes[..], &mut self.choices[..]);
        vector::follow(
            self.sparse.level,
            &surroundings,
            &self.colors,
            outputs,
            |index| {
                self.alone.push(start(index));
            },
        );
    }

    /// Writes the column and row of each mode in row `y`, which must be the row last passed to
    /// `follow`. A pixel takes the position of the mode of its closest leader (a pixel on a coarse
    /// grid whose mode is found first), which climbs again to find it. The columns must span a
    /// whole image.
    pub fn positions(&self, y: usize, out: &mut [[f32; 2]]) {
        let whole = self.lattice;
        let (sparse, rule) = (self.sparse, &self.sparse.rule);
        if let Some(leaders) = &self.sparse.leaders {
            let spacing = &leaders.spacing;
            let (top, _) = spacing.locate(1, y);
            let count = whole.size()[0].div_ceil(spacing.step);
            let start = |index: usize| Starter {
                index: index as u32,
                column: (index * spacing.step) as u32,
            };
            let starts = Vec::from_iter((0..count).map(start));
            let ends = [top, top + 1].map(|span| {
                let mut ends = vec![[f32::NAN; 2]; count + 1];
                if span * spacing.step < whole.size()[1] {
                    let mut colors = vec![0; count * whole.channels()];
                    whole.read_units(
                        [0, span * spacing.step],
                        (spacing.step, count),
                        &mut colors,
                        count,
                    );
                    let climber = sparse.climber(rule.max_steps, leaders.unwrapped_row(span));
                    climber.climb(span * spacing.step, &starts, &mut colors, &mut ends);
                }
                ends
            });
            for (x, (out, &choice)) in out.iter_mut().zip(&self.choices).enumerate() {
                *out = ends[choice as usize / 2][x / spacing.step + choice as usize % 2];
            }
        }
        sparse.climber(rule.lone_steps, &self.unwrapped).climb(
            y,
            &self.alone,
            &mut self.colors.clone(),
            out,
        );
    }
}

/// Writes each of `values` `step` times to `out`, which needs room for [`SPILL`] more.
fn repeat_each(values: &[i16], step: usize, out: &mut [i16]) {
    for (index, &value) in values.iter().enumerate() {
        // A fill of fixed length is one store, where one of `step` is a loop. What spills over is
        // overwritten by the next.
        match step {
            ..=SPILL => out[index * step..][..SPILL].fill(value),
            _ => out[index * step..][..step].fill(value),
        }
    }
}
