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

/// The sum of some pixels' modes in one channel, in lattice units. It is kept as small integer
/// offsets, so it is exact in any order of addition, however large the colours are.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct ColorSum {
    /// The first pixel's mode.
    pub first: f64,
    /// The sum of each pixel's mode less the first's.
    pub offsets: i64,
}

impl ColorSum {
    /// Returns the sum of this sum's `area` pixels, as offsets from the first pixel of `other`.
    pub fn offsets_from(&self, other: &Self, area: u32) -> i64 {
        self.offsets + (self.first - other.first) as i64 * i64::from(area)
    }
}

/// The outermost pixels on one side of a block. It is empty where the whole image ends.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Rim {
    pub parts: Vec<u32>,
    pub modes: Line,
}

/// Runs of one bin that were known to be connected when they were met. A cell is one or more.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    /// The first pixel's index in the block.
    pub first: u32,
    pub area: u32,
}

/// A straight stretch of pixel edges between two runs of different bins. A speck can only ever
/// cross its weakest edge, or the first of several that tie.
#[derive(Clone, Copy, Default)]
pub(super) struct Contact {
    /// Strength of the weakest edge.
    pub strength: u16,
    /// Twice the index of the pixel below the weakest edge or on its right, plus the axis.
    pub position: u32,
    /// Number of pixel edges.
    pub length: u32,
    /// The run above or on the left, and the run on the other side. Both are later replaced by
    /// their cells.
    pub sides: [u32; 2],
}

/// The runs, pieces and contacts that one pass over a block finds.
pub(super) struct Scan {
    /// The contacts, in order of position.
    pub contacts: Vec<Contact>,
    /// Index in the block of each run's first pixel.
    pub starts: Vec<u32>,
    pub piece_of_run: Vec<u32>,
    /// The pieces, in order of first pixel. Piece 0 stands for the pixels with no data.
    pub pieces: Vec<Piece>,
    /// The colour sum of each channel, for one piece after another.
    pub colors: Vec<ColorSum>,
    /// The pieces, joined into cells.
    pub cells: Forest,
    /// The left column and the top row, and then the right column and the bottom row. At this stage
    /// their `parts` hold each pixel's run.
    pub rims: [[Rim; 2]; 2],
}

/// The modes, edge strengths and runs of one row of pixels.
struct PixelRow<T> {
    /// Index in the block of the row's first pixel.
    first: usize,
    modes: Line<T>,
    /// Strength of the edge on each pixel's left.
    left: Vec<u16>,
    /// Strength of the edge above each pixel.
    above: Vec<u16>,
    runs: Vec<u32>,
}

/// Scratch lists for one row, each allocated at its greatest possible length.
struct Lists {
    /// The columns at which a run starts here or in the row above, and then the width.
    cuts: Vec<u32>,
    /// The weakest edge above the pixels between each cut and the one before it. The high 32 bits
    /// hold its strength, and the low ones its column.
    weakest: Vec<u64>,
    /// The columns at which a run starts here, and then the width.
    starts: Vec<u32>,
    /// Pairs of runs of one bin that touch: the one above, and the one here.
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

    /// Gives each of the row's runs the piece of one above that it is linked to, or a new one.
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

    /// Adds the modes in `line`, the row that was joined last, to the colour sums of its pieces.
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
    /// Gives the row's runs numbers from `first` on. Returns the number of cuts.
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

    /// Lists the row's runs, its links and its contacts, and returns the number of each.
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
