//! The one pass over the modes of a block: pixel edges, runs of one bin, and their colours.
//!
//! In a photo, whether a run ends at a pixel is unpredictable. So lists are made without a branch:
//! each candidate is written, and the end of the list moves on only if it counts.

use std::hint::select_unpredictable;

use super::line::Line;
use super::{Rule, SAME_BIN, WALL};
use crate::filter::{Coordinate, ModeField, ModeRows};
use crate::raster::Rect;
use crate::regions::forest::Forest;
use crate::simd;

/// The sum of some pixels' modes in one channel, in the filter's fixed-point colour units. It is
/// kept as small integer offsets from the first pixel, so it is exact in any order of addition,
/// however large the colours are.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ColorSum {
    /// The first pixel's mode in this channel, from which the other pixels' offsets are measured.
    pub first: f64,
    /// The sum, over all the pixels, of each one's mode minus the first pixel's mode.
    pub offsets: i64,
}

impl ColorSum {
    /// Returns this colour sum re-based on another origin: the sum, over its `area` pixels, of each
    /// one's mode minus the first mode of `other`.
    pub fn offsets_from(&self, other: &Self, area: u32) -> i64 {
        self.offsets + (self.first - other.first) as i64 * i64::from(area)
    }
}

/// The outermost row or column on one side of a rectangle of the image, with each pixel's group and
/// mode, kept for stitching. It is empty where the whole image ends.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Rim {
    pub parts: Vec<u32>,
    pub modes: Line,
}

/// A provisional component in connected-component labelling: runs of pixels in one colour bin that
/// were known to be connected when the scan met them. Pieces that turn out to touch are joined.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    /// The row-major index of the component's first pixel, within the rectangle that is scanned.
    pub first: u32,
    pub area: u32,
}

/// A straight stretch of border between two runs of pixels in different colour bins. It records its
/// weakest pixel edge (the first with the least colour difference), since only there can one side
/// be absorbed by the other.
#[derive(Clone, Copy, Default)]
pub(super) struct Contact {
    /// The least colour difference between two pixels across this stretch of border, as a
    /// logarithmic code.
    pub strength: u16,
    /// The place of the pixel edge with the least colour difference: twice the index of the pixel
    /// below it or on its right, plus 1 if the edge is horizontal.
    pub position: u32,
    /// Length of this stretch of border, in pixel edges.
    pub length: u32,
    /// The indices of the runs of pixels on the two sides of this border, first the one above or on
    /// the left. Both are later replaced by the numbers of their connected components.
    pub sides: [u32; 2],
}

/// The result of one raster scan over a rectangle of modes: its runs of pixels in one colour bin,
/// their connected components, and the borders between them.
pub(super) struct Scan {
    /// The straight stretches of border between runs of different colour bins, in raster order.
    pub contacts: Vec<Contact>,
    /// The row-major index, within the scanned rectangle, of the first pixel of each run of one
    /// colour bin.
    pub starts: Vec<u32>,
    pub piece_of_run: Vec<u32>,
    /// The provisional connected components of one colour bin, in order of first pixel. Entry 0
    /// stands for the pixels with no data.
    pub pieces: Vec<Piece>,
    /// The sum of the pixels' modes in each channel, for one provisional component after another.
    pub colors: Vec<ColorSum>,
    /// The union-find structure that joins provisional components into whole connected components
    /// of one colour bin.
    pub cells: Forest,
    /// The rectangle's outermost pixels: the left column and the top row, and then the right column
    /// and the bottom row. At this stage their `parts` hold the index of each pixel's run.
    pub rims: [[Rim; 2]; 2],
}

/// One row of pixels during the scan: their modes, their colour differences to the pixels on the
/// left and above, and the run of one colour bin to which each belongs.
struct PixelRow<T> {
    /// The row-major index of the row's first pixel, within the rectangle that is scanned.
    first: usize,
    modes: Line<T>,
    /// The colour difference between each pixel and the one on its left, as a logarithmic code that
    /// is 0 within one colour bin.
    left: Vec<u16>,
    /// The colour difference between each pixel and the one above it, as a logarithmic code that is
    /// 0 within one colour bin.
    above: Vec<u16>,
    runs: Vec<u32>,
}

/// Scratch lists for one row, each allocated at its greatest possible length.
struct Lists {
    /// The columns at which a run of one colour bin starts in this row or in the row above,
    /// followed by the row's width.
    cuts: Vec<u32>,
    /// The least colour difference to the row above, for each span of columns that ends at an entry
    /// of `cuts`. The high 32 bits hold the difference's code, and the low ones its column.
    weakest: Vec<u64>,
    /// The columns at which a run of one colour bin starts in this row, followed by the row's
    /// width.
    starts: Vec<u32>,
    /// Pairs of touching runs in the same colour bin: the index of the one in the row above, and of
    /// the one in this row.
    links: Vec<[u32; 2]>,
    contacts: Vec<Contact>,
    /// Prefix sums of one channel: the sum of all pixels before each column.
    totals: Vec<i64>,
}

impl Scan {
    pub fn new(modes: &ModeField, area: &Rect, rule: &Rule) -> Self {
        let rows = modes.rows(area.columns.clone());
        match rows.is_narrow() {
            true => Self::of_rows::<f32>(rows, area, rule),
            false => Self::of_rows::<f64>(rows, area, rule),
        }
    }

    fn of_rows<T: Coordinate>(mut rows: ModeRows, area: &Rect, rule: &Rule) -> Self {
        let [width, height] = [area.columns.len(), area.rows.len()];
        let rim = |len: usize| Rim {
            parts: vec![0; len],
            modes: Line::new(len, rule.channels),
        };
        let mut scan = Self {
            // This is enough for a typical photo, and so spares reallocation.
            contacts: Vec::with_capacity(area.pixels() / 2),
            starts: Vec::new(),
            piece_of_run: Vec::new(),
            pieces: vec![Piece::default()],
            colors: vec![ColorSum::default(); rule.channels],
            cells: Forest::new(1),
            rims: [0; 2].map(|_| [height, width].map(rim)),
        };
        let mut lists = Lists {
            cuts: vec![0; width + 1],
            weakest: vec![0; width + 1],
            starts: vec![0; width + 1],
            links: vec![[0; 2]; width],
            contacts: vec![Contact::default(); 2 * width],
            totals: vec![0; width + 1],
        };
        let [mut row, mut previous] = [0; 2].map(|_| PixelRow {
            first: 0,
            modes: Line::<T>::new(width, rule.channels),
            left: vec![WALL; width],
            above: vec![WALL; width],
            runs: vec![0; width],
        });
        for (index, y) in area.rows.clone().enumerate() {
            row.first = index * width;
            simd::widened(
                simd::level(),
                #[inline(always)]
                || {
                    row.modes.read(&mut rows, y);
                    row.modes.strengths(&row.modes, 1, rule, &mut row.left[1..]);
                    if index > 0 {
                        previous
                            .modes
                            .strengths(&row.modes, 0, rule, &mut row.above);
                    }
                },
            );
            let cuts = lists.number_runs(scan.starts.len() as u32, &mut row, &previous);
            let [runs, links, contacts] = lists.meet_runs(cuts, &row, &previous);
            scan.contacts.extend_from_slice(&lists.contacts[..contacts]);
            let starts = &lists.starts[..=runs];
            scan.join_runs(&row, starts, &lists.links[..links], rule.channels);
            scan.add_colors(&row.modes, starts, &mut lists.totals, rule.channels);
            let ends = [(0, 0), (width - 1, height - 1)];
            for ([column, whole], (x, at)) in scan.rims.iter_mut().zip(ends) {
                column.parts[index] = row.runs[x];
                row.modes.copy_to(x..x + 1, &mut column.modes, index);
                if index == at {
                    whole.parts.clone_from(&row.runs);
                    row.modes.copy_to(0..width, &mut whole.modes, 0);
                }
            }
            std::mem::swap(&mut row, &mut previous);
        }
        scan
    }

    /// Does one row of connected-component labelling. Each run joins the component of the runs
    /// above it that `links` pairs it with, or starts a new one. `starts` holds the runs' first
    /// columns, and then the row's width.
    #[inline(never)]
    fn join_runs<T: Coordinate>(
        &mut self,
        row: &PixelRow<T>,
        starts: &[u32],
        links: &[[u32; 2]],
        channels: usize,
    ) {
        let (line, first) = (&row.modes, row.first);
        let columns = starts[..starts.len() - 1].iter();
        self.starts.extend(columns.map(|x| first as u32 + x));
        let earlier = self.piece_of_run.len();
        self.piece_of_run.resize(earlier + starts.len() - 1, 0);
        for &[above, here] in links {
            let piece = self.piece_of_run[above as usize];
            let held = std::mem::replace(&mut self.piece_of_run[here as usize], piece);
            if (held != 0) & (held != piece) {
                self.cells.join(held, piece);
            }
        }
        for (piece, run) in self.piece_of_run[earlier..]
            .iter_mut()
            .zip(starts.windows(2))
        {
            let x = run[0] as usize;
            if *piece == 0 && !line.channel(0)[x].into().is_nan() {
                *piece = self.cells.push();
                self.pieces.push(Piece {
                    first: (first + x) as u32,
                    area: 0,
                });
                self.colors.extend((0..channels).map(|channel| ColorSum {
                    first: line.channel(channel)[x].into(),
                    offsets: 0,
                }));
            }
            self.pieces[*piece as usize].area += run[1] - run[0];
        }
    }

    /// Adds the modes in `line`, the row that was labelled last, to the colour sums of the
    /// components that its runs belong to. `starts` holds the runs' first columns and then the
    /// row's width, and `totals` is scratch space.
    #[inline(never)]
    fn add_colors<T: Coordinate>(
        &mut self,
        line: &Line<T>,
        starts: &[u32],
        totals: &mut [i64],
        channels: usize,
    ) {
        let pieces = &self.piece_of_run[self.piece_of_run.len() + 1 - starts.len()..];
        for channel in 0..channels {
            let mut total = 0i64;
            for (after, &color) in totals[1..].iter_mut().zip(line.channel(channel)) {
                total = total.wrapping_add(color.wrapped().into());
                *after = total;
            }
            for (&piece, run) in pieces.iter().zip(starts.windows(2)) {
                let sum = &mut self.colors[piece as usize * channels + channel];
                let of_run = totals[run[1] as usize].wrapping_sub(totals[run[0] as usize]);
                let first: i64 = T::of(sum.first).wrapped().into();
                let of_firsts = first.wrapping_mul((run[1] - run[0]).into());
                sum.offsets = sum.offsets.wrapping_add(of_run.wrapping_sub(of_firsts));
            }
        }
    }
}

impl Lists {
    /// Numbers the row's runs of one colour bin from `first` on. It also lists the columns at which
    /// a run starts in this row or the `previous` one, and returns how many there are.
    #[inline(never)]
    fn number_runs<T>(
        &mut self,
        first: u32,
        row: &mut PixelRow<T>,
        previous: &PixelRow<T>,
    ) -> usize {
        let width = row.runs.len();
        let [left, above, left_above] =
            [&row.left, &row.above, &previous.left].map(|edges| &edges[..width]);
        let (cuts, weakest) = (&mut self.cuts[..=width], &mut self.weakest[..=width]);
        let (mut run, mut count, mut least) = (first.wrapping_sub(1), 0, 0);
        for x in 0..width {
            run = run.wrapping_add((left[x] != SAME_BIN).into());
            row.runs[x] = run;
            let is_cut = left[x] | left_above[x] != SAME_BIN;
            (cuts[count], weakest[count]) = (x as u32, least);
            count += usize::from(is_cut);
            let edge = u64::from(above[x]) << 32 | x as u64;
            least = select_unpredictable(is_cut | (edge < least), edge, least);
        }
        (cuts[count], weakest[count]) = (width as u32, least);
        count
    }

    /// Lists where the row's runs of one colour bin start, which of them touch a run of the same
    /// bin above, and their borders with other bins. Returns the lengths of those three lists.
    /// `cuts` is the number of columns at which a run starts in this row or the `previous` one.
    #[inline(never)]
    fn meet_runs<T>(
        &mut self,
        cuts: usize,
        row: &PixelRow<T>,
        previous: &PixelRow<T>,
    ) -> [usize; 3] {
        let [mut runs, mut links, mut contacts] = [0; 3];
        let position = |x: u32| 2 * (row.first as u32 + x);
        for (pair, &weakest) in self.cuts[..=cuts].windows(2).zip(&self.weakest[1..]) {
            let x = pair[0] as usize;
            let (run, run_above) = (row.runs[x], previous.runs[x]);
            let (is_start, is_link) = (row.left[x] != SAME_BIN, row.above[x] == SAME_BIN);
            self.starts[runs] = pair[0];
            runs += usize::from(is_start);
            self.links[links] = [run_above, run];
            links += usize::from(is_link);
            self.contacts[contacts] = Contact {
                strength: row.left[x],
                position: position(pair[0]),
                length: 1,
                sides: [run.wrapping_sub(1), run],
            };
            contacts += usize::from(is_start & (x > 0));
            self.contacts[contacts] = Contact {
                strength: (weakest >> 32) as u16,
                position: position(weakest as u32) + 1,
                length: pair[1] - pair[0],
                sides: [run_above, run],
            };
            contacts += usize::from(!is_link & (row.first > 0));
        }
        self.starts[runs] = row.runs.len() as u32;
        [runs, links, contacts]
    }
}
