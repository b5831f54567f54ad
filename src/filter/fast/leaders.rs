//! The leaders around one block after their climbs, and how each pixel picks one to follow.

use crate::filter::engine::{Axes, Block, Grid, Pixel};
use crate::filter::lattice::{Lattice, MOST_UNITS_PER_RADIUS};
use crate::filter::shifts::Planes;
use crate::raster::{MAX_BANDS, Rect};

/// A pixel looks at this many leaders to each side.
pub(super) const SIDE: usize = 2;
/// The columns, and the rows, of a pixel's candidates.
const ACROSS: usize = 2 * SIDE;
/// A candidate's number takes these low bits of its rank, under its distance.
const NUMBER_BITS: u32 = (ACROSS * ACROSS).next_power_of_two().ilog2();
/// A pixel follows a leader within this many radii, with the squared distance in space counting
/// half.
const CLOSE: f64 = 0.9;
/// A leader that moved less than this many radii lies on an even slope, where each pixel is its own
/// mode.
const STILL: f64 = 0.04;
/// The colour of a leader that is outside the image or has no data. A block's colours are positive.
const MISSING: i32 = -MOST_UNITS_PER_RADIUS;
/// Leaves room for the gap between a leader and its follower.
const MOST_SHIFT: i16 = i16::MAX - MOST_UNITS_PER_RADIUS as i16;
/// Pixels compared with their candidates at a time.
const BATCH: usize = 16;

pub(super) struct Leaders<'a> {
    lattice: &'a Lattice<'a>,
    block: &'a Block,
    area: &'a Rect,
    step: usize,
    /// The pixels from the first leader to the area's corner, along each spatial axis.
    lead: [usize; 2],
    columns: usize,
    /// For each leader, its colour in the block, channel by channel.
    colors: Vec<i32>,
    /// For each leader and channel, the shift of a follower of the same colour.
    shifts: Vec<i16>,
    /// For each leader, how far it moved along x and y.
    moves: Vec<[i16; 2]>,
    /// For each leader, whether followers take its mode, and not just its shift.
    attracts: Vec<bool>,
}

/// What the pixels of one row are compared with.
struct Row {
    /// The length of each row below, which leaves room for a whole batch at every candidate.
    len: usize,
    /// For each channel, the pixels' colours.
    own: Vec<i32>,
    /// For each column, the pixels from the leader at or before it, and that leader's column.
    phases: Vec<i32>,
    leader_columns: Vec<usize>,
    /// For each of the last [`ACROSS`] rows of leaders and each channel, the colours with each
    /// repeated `step` times. A candidate of consecutive pixels is then at consecutive places.
    repeated: Vec<i32>,
    /// For each pixel, the least rank of its candidates.
    ranks: Vec<i32>,
}

impl<'a> Leaders<'a> {
    /// `shifts` holds all axes of each of `pixels`, which are the leaders in reach of `area`.
    pub fn new(
        lattice: &'a Lattice<'a>,
        block: &'a Block,
        area: &'a Rect,
        grid: Grid,
        pixels: &[Pixel],
        shifts: &[i16],
    ) -> Self {
        let step = grid.step;
        let spans = [&area.columns, &area.rows];
        let lead = Axes::SPATIAL
            .map(|axis| (grid.origin[axis] + spans[axis].start) % step + (SIDE - 1) * step);
        let [columns, rows] =
            Axes::SPATIAL.map(|axis| (lead[axis] + spans[axis].len() - 1) / step + 1 + SIDE);
        let axes = block.axes();
        let channels = axes.channels();
        let mut leaders = Self {
            lattice,
            block,
            area,
            step,
            lead,
            columns,
            colors: vec![MISSING; columns * rows * channels],
            shifts: vec![0; columns * rows * channels],
            moves: vec![[0; 2]; columns * rows],
            attracts: vec![false; columns * rows],
        };
        let still = squared_units(lattice, STILL);
        for (pixel, shift) in pixels.iter().zip(shifts.chunks_exact(axes.count())) {
            let index =
                |axis: usize| (pixel[axis] as usize + lead[axis]).checked_sub(spans[axis].start);
            let (Some(x), Some(y)) = (index(Axes::X), index(Axes::Y)) else {
                continue;
            };
            let leader = y / step * columns + x / step;
            let moved: i64 = shift.iter().map(|&units| i64::from(units).pow(2)).sum();
            leaders.moves[leader] =
                Axes::SPATIAL.map(|axis| shift[axis].clamp(-MOST_SHIFT, MOST_SHIFT));
            leaders.attracts[leader] = moved > still.into();
            let [column, row] =
                Axes::SPATIAL.map(|axis| pixel[axis] as usize - block.corner()[axis]);
            for channel in 0..channels {
                leaders.colors[leader * channels + channel] =
                    block.channel(channel).at(column, row);
                leaders.shifts[leader * channels + channel] =
                    shift[Axes::color(channel)].clamp(-MOST_SHIFT, MOST_SHIFT);
            }
        }
        leaders
    }

    /// Fills in the `shifts` of some of the area's rows, from the image's row `top` on.
    /// Returns the pixels that have no leader close by.
    #[inline(always)]
    pub fn lead(&self, top: usize, planes: Planes, shifts: &mut [i16]) -> Vec<Pixel> {
        // Constant counts unroll the inner loops.
        match self.lattice.channels() {
            1 => self.lead_channels(1, top, planes, shifts),
            3 => self.lead_channels(3, top, planes, shifts),
            channels => self.lead_channels(channels, top, planes, shifts),
        }
    }

    #[inline(always)]
    fn lead_channels(
        &self,
        channels: usize,
        top: usize,
        planes: Planes,
        shifts: &mut [i16],
    ) -> Vec<Pixel> {
        let width = self.area.columns.len();
        let [block_left, block_top] = self.block.corner();
        let mut row = self.empty_row();
        let mut alone = Vec::new();
        let mut next_to_repeat = 0;
        for (y, shifts) in (top..).zip(shifts.chunks_exact_mut(width * planes.count())) {
            let from_first = self.lead[Axes::Y] + y - self.area.rows.start;
            let first_row = from_first / self.step + 1 - SIDE;
            for leader_row in next_to_repeat.max(first_row)..first_row + ACROSS {
                self.repeat(leader_row, &mut row);
            }
            next_to_repeat = first_row + ACROSS;
            for (channel, own) in row.own.chunks_exact_mut(row.len).enumerate() {
                self.block.channel(channel).read(
                    self.area.columns.start - block_left,
                    y - block_top,
                    &mut own[..width],
                );
            }
            self.rank(channels, first_row, from_first % self.step, &mut row);
            self.follow(channels, y, first_row, &row, shifts, &mut alone);
            if planes.has_positions {
                self.follow_in_space(from_first, &row, &mut shifts[channels * width..]);
            }
        }
        alone
    }

    fn empty_row(&self) -> Row {
        let len = self.columns * self.step + BATCH;
        let channels = self.lattice.channels();
        let from_first = (0..len).map(|column| self.lead[Axes::X] + column);
        Row {
            len,
            own: vec![0; channels * len],
            phases: from_first
                .clone()
                .map(|pixels| (pixels % self.step) as i32)
                .collect(),
            leader_columns: from_first.map(|pixels| pixels / self.step).collect(),
            repeated: vec![MISSING; ACROSS * channels * len],
            ranks: vec![0; len],
        }
    }

    #[inline(always)]
    fn repeat(&self, leader_row: usize, row: &mut Row) {
        let channels = self.lattice.channels();
        let colors =
            &self.colors[leader_row * self.columns * channels..][..self.columns * channels];
        for channel in 0..channels {
            let repeated =
                &mut row.repeated[(leader_row % ACROSS * channels + channel) * row.len..];
            // The spill past a leader's places is overwritten by the next one's. A fill of fixed
            // length is one store, where one of `step` is a loop.
            let of_leaders = colors[channel..].iter().step_by(channels);
            for (leader, &color) in of_leaders.enumerate() {
                let places = &mut repeated[leader * self.step..];
                if self.step <= BATCH {
                    places[..BATCH].fill(color);
                } else {
                    places[..self.step].fill(color);
                }
            }
        }
    }

    /// Ranks the candidates of each pixel of a row, which lies `phase` pixels below a row of
    /// leaders.
    #[inline(always)]
    fn rank(&self, channels: usize, first_row: usize, phase: usize, row: &mut Row) {
        let pitch = self.lattice.pitch();
        // The pixels from the leader at or before a pixel to its candidate with this index.
        let to_candidate = |index: usize| (index as i32 + 1 - SIDE as i32) * self.step as i32;
        for first in (0..self.area.columns.len()).step_by(BATCH) {
            let phases = &row.phases[first..][..BATCH];
            let mut least = [i32::MAX; BATCH];
            for column in 0..ACROSS {
                let place =
                    self.lead[Axes::X] + first + column * self.step - (SIDE - 1) * self.step;
                let mut across_squared = [0; BATCH];
                for lane in 0..BATCH {
                    across_squared[lane] =
                        ((to_candidate(column) - phases[lane]) * pitch).pow(2) / 2;
                }
                for leader_row in 0..ACROSS {
                    let down_squared =
                        ((to_candidate(leader_row) - phase as i32) * pitch).pow(2) / 2;
                    let planes = (first_row + leader_row) % ACROSS * channels;
                    let mut distances =
                        across_squared.map(|across_squared| across_squared + down_squared);
                    for channel in 0..channels {
                        let own = &row.own[channel * row.len + first..][..BATCH];
                        let theirs = &row.repeated[(planes + channel) * row.len + place..][..BATCH];
                        add_squared_differences(own, theirs, &mut distances);
                    }
                    let number = (leader_row * ACROSS + column) as i32;
                    for lane in 0..BATCH {
                        least[lane] = least[lane].min(distances[lane] << NUMBER_BITS | number);
                    }
                }
            }
            row.ranks[first..][..BATCH].copy_from_slice(&least);
        }
    }

    /// Gives each pixel of row `y` the shift that its best candidate calls for, or adds it to
    /// `alone`.
    #[inline(always)]
    fn follow(
        &self,
        channels: usize,
        y: usize,
        first_row: usize,
        row: &Row,
        shifts: &mut [i16],
        alone: &mut Vec<Pixel>,
    ) {
        let width = self.area.columns.len();
        let close = squared_units(self.lattice, CLOSE);
        let valid = self.lattice.validity(self.area.columns.start, y);
        for (column, &rank) in row.ranks[..width].iter().enumerate() {
            if valid.is_some_and(|valid| !valid[column]) {
                continue;
            }
            if rank >> NUMBER_BITS > close {
                alone.push([(self.area.columns.start + column) as u32, y as u32]);
                continue;
            }
            let number = rank as usize % (1 << NUMBER_BITS);
            let leader_column = row.leader_columns[column] + number % ACROSS + 1 - SIDE;
            let leader = (first_row + number / ACROSS) * self.columns + leader_column;
            let pull = i32::from(self.attracts[leader]);
            for channel in 0..channels {
                let gap =
                    self.colors[leader * channels + channel] - row.own[channel * row.len + column];
                shifts[channel * width + column] =
                    self.shifts[leader * channels + channel] + (pull * gap) as i16;
            }
        }
    }
}

impl Leaders<'_> {
    /// Gives each pixel of the row that lies `from_first` pixels below the first leaders its
    /// `shifts` along x and then y. Those of a pixel that climbs alone are replaced later.
    fn follow_in_space(&self, from_first: usize, row: &Row, shifts: &mut [i16]) {
        let width = self.area.columns.len();
        for (column, &rank) in row.ranks[..width].iter().enumerate() {
            let number = rank as usize % (1 << NUMBER_BITS);
            let own = [self.lead[Axes::X] + column, from_first];
            let candidate = [number % ACROSS, number / ACROSS];
            let place =
                Axes::SPATIAL.map(|axis| own[axis] / self.step + candidate[axis] + 1 - SIDE);
            let leader = place[Axes::Y] * self.columns + place[Axes::X];
            for axis in Axes::SPATIAL {
                let pixels = (place[axis] * self.step) as i32 - own[axis] as i32;
                let gap = i32::from(self.attracts[leader]) * pixels * self.lattice.pitch();
                shifts[axis * width + column] = self.moves[leader][axis] + gap as i16;
            }
        }
    }
}

/// A difference counts as a radius at most, so that even the distance over all bands leaves room
/// for a candidate's number.
#[inline(always)]
fn add_squared_differences(own: &[i32], theirs: &[i32], sums: &mut [i32; BATCH]) {
    const MOST_DISTANCE: u64 = (MAX_BANDS as u64 + 8) * (MOST_UNITS_PER_RADIUS as u64).pow(2);
    const { assert!(MOST_DISTANCE << NUMBER_BITS <= i32::MAX as u64) };
    for lane in 0..BATCH {
        let difference = (own[lane] - theirs[lane]).abs().min(MOST_UNITS_PER_RADIUS);
        sums[lane] += difference * difference;
    }
}

fn squared_units(lattice: &Lattice, radii: f64) -> i32 {
    let units = radii * lattice.radius();
    (units * units) as i32
}
