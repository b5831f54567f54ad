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
/// Pixels compared with their candidates at a time, so that they stay in the first-level cache.
const BATCH: usize = 192;
/// Up to this step, a leader's colour is repeated by one store.
const SPILL: usize = 8;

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
    /// For each leader, what its followers' shifts come from. First a mask, with all bits set if
    /// they take its mode and none if just its shift. Then that mode or shift, channel by channel.
    /// Only the low 16 bits of a mode are kept, as a follower's shift to it needs no more.
    goals: Vec<i16>,
    /// For each leader, how far it moved along x and y.
    moves: Vec<[i16; 2]>,
}

/// What the pixels of one row are compared with.
struct Row {
    /// The length of each row below, which leaves room for the spill of the last leader.
    len: usize,
    /// For each channel, the pixels' colours.
    own: Vec<i32>,
    /// For each column of candidates, what each pixel's distance along x adds to a rank.
    across: Vec<i32>,
    /// For each pixel, the column of its first candidates.
    first_columns: Vec<u32>,
    /// For each of the last [`ACROSS`] rows of leaders and each channel, the colours with each
    /// repeated `step` times. A candidate of consecutive pixels is then at consecutive places.
    repeated: Vec<i32>,
    /// For each pixel, the least rank of its candidates.
    ranks: Vec<i32>,
    /// For each pixel, the leader with that rank.
    chosen: Vec<u32>,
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
            goals: vec![0; columns * rows * (1 + channels)],
            moves: vec![[0; 2]; columns * rows],
        };
        let still = squared_units(lattice, STILL);
        for (pixel, shift) in pixels.iter().zip(shifts.chunks_exact(axes.count())) {
            let index =
                |axis: usize| (pixel[axis] as usize + lead[axis]).checked_sub(spans[axis].start);
            let (Some(x), Some(y)) = (index(Axes::X), index(Axes::Y)) else {
                continue;
            };
            // Older processors divide 32 bits several times faster than 64.
            let [leader_column, leader_row] = [x, y].map(|pixels| pixels as u32 / step as u32);
            let leader = leader_row as usize * columns + leader_column as usize;
            let moved: i64 = shift.iter().map(|&units| i64::from(units).pow(2)).sum();
            leaders.moves[leader] =
                Axes::SPATIAL.map(|axis| shift[axis].clamp(-MOST_SHIFT, MOST_SHIFT));
            let mask = -i16::from(moved > still.into());
            let goals = &mut leaders.goals[leader * (1 + channels)..][..1 + channels];
            goals[0] = mask;
            let [column, row] =
                Axes::SPATIAL.map(|axis| pixel[axis] as usize - block.corner()[axis]);
            for channel in 0..channels {
                let color = block.channel(channel).at(column, row);
                let shift = shift[Axes::color(channel)].clamp(-MOST_SHIFT, MOST_SHIFT);
                leaders.colors[leader * channels + channel] = color;
                goals[1 + channel] = shift.wrapping_add(color as i16 & mask);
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
            self.choose(first_row, &mut row);
            self.follow(channels, &row, shifts);
            if planes.has_positions {
                self.follow_in_space(from_first, &row, &mut shifts[channels * width..]);
            }
            self.leave_out(y, &row, shifts, &mut alone);
        }
        alone
    }

    fn empty_row(&self) -> Row {
        let len = self.columns * self.step + SPILL;
        let channels = self.lattice.channels();
        let from_first = (0..len).map(|column| (self.lead[Axes::X] + column) as u32);
        let step = self.step as u32;
        let across = |column: usize| {
            let phases = from_first.clone().map(move |pixels| pixels % step);
            phases.map(move |phase| self.spatial_rank(column, phase as usize) + column as i32)
        };
        Row {
            len,
            own: vec![0; channels * len],
            across: (0..ACROSS).flat_map(across).collect(),
            first_columns: from_first
                .clone()
                .map(|pixels| pixels / step + 1 - SIDE as u32)
                .collect(),
            repeated: vec![MISSING; ACROSS * channels * len],
            ranks: vec![0; len],
            chosen: vec![0; len],
        }
    }

    /// What the distance along one axis adds to the rank of the candidate with this `index`, for a
    /// pixel that lies `phase` pixels after a leader.
    #[inline(always)]
    fn spatial_rank(&self, index: usize, phase: usize) -> i32 {
        let pixels = (index as i32 + 1 - SIDE as i32) * self.step as i32 - phase as i32;
        ((pixels * self.lattice.pitch()).pow(2) / 2) << NUMBER_BITS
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
                if self.step <= SPILL {
                    places[..SPILL].fill(color);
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
        let width = self.area.columns.len();
        for first in (0..width).step_by(BATCH) {
            let len = BATCH.min(width - first);
            let least = &mut row.ranks[first..][..len];
            least.fill(i32::MAX);
            for number in 0..ACROSS * ACROSS {
                let [leader_row, column] = [number / ACROSS, number % ACROSS];
                let across = &row.across[column * row.len + first..][..len];
                let down = self.spatial_rank(leader_row, phase) + (leader_row * ACROSS) as i32;
                let planes = (first_row + leader_row) % ACROSS * channels;
                let place =
                    self.lead[Axes::X] + first + column * self.step - (SIDE - 1) * self.step;
                let pair = |channel: usize| {
                    let own = &row.own[channel * row.len + first..][..len];
                    let theirs = &row.repeated[(planes + channel) * row.len + place..][..len];
                    [own, theirs]
                };
                if channels == 3 {
                    // In one pass, a photo's distances need not be stored.
                    let pairs = [pair(0), pair(1), pair(2)];
                    for x in 0..len {
                        let along = |[own, theirs]: [&[i32]; 2]| squared_gap(own[x], theirs[x]);
                        let distance = along(pairs[0]) + along(pairs[1]) + along(pairs[2]);
                        least[x] = least[x].min((distance << NUMBER_BITS) + across[x] + down);
                    }
                    continue;
                }
                let distances = &mut [0; BATCH][..len];
                for [own, theirs] in (0..channels).map(pair) {
                    for x in 0..len {
                        distances[x] += squared_gap(own[x], theirs[x]);
                    }
                }
                for x in 0..len {
                    least[x] = least[x].min((distances[x] << NUMBER_BITS) + across[x] + down);
                }
            }
        }
    }

    /// Finds the leader that each pixel's rank names.
    #[inline(always)]
    fn choose(&self, first_row: usize, row: &mut Row) {
        let width = self.area.columns.len();
        let candidates = row.ranks[..width].iter().zip(&row.first_columns);
        for (chosen, (&rank, &first_column)) in row.chosen.iter_mut().zip(candidates) {
            let number = rank as u32 % (1 << NUMBER_BITS);
            let leader_row = first_row as u32 + number / ACROSS as u32;
            *chosen = leader_row * self.columns as u32 + first_column + number % ACROSS as u32;
        }
    }

    /// Gives each pixel of a row the shift that its leader calls for, however far away that is.
    #[inline(always)]
    fn follow(&self, channels: usize, row: &Row, shifts: &mut [i16]) {
        let width = self.area.columns.len();
        let all_goals = &self.goals[..];
        let own = &row.own[..];
        let len = row.len;
        for (x, &leader) in row.chosen[..width].iter().enumerate() {
            let goals = &all_goals[leader as usize * (1 + channels)..][..1 + channels];
            for channel in 0..channels {
                let start = own[channel * len + x] as i16 & goals[0];
                shifts[channel * width + x] = goals[1 + channel].wrapping_sub(start);
            }
        }
    }

    /// Takes the shifts of row `y`'s pixels with no data back, and adds those with no leader close
    /// by to `alone`.
    #[inline(always)]
    fn leave_out(&self, y: usize, row: &Row, shifts: &mut [i16], alone: &mut Vec<Pixel>) {
        let width = self.area.columns.len();
        let close = squared_units(self.lattice, CLOSE);
        let valid = self.lattice.validity(self.area.columns.start, y);
        for (column, &rank) in row.ranks[..width].iter().enumerate() {
            if rank >> NUMBER_BITS > close && valid.is_none_or(|valid| valid[column]) {
                alone.push([(self.area.columns.start + column) as u32, y as u32]);
            }
        }
        for plane in shifts.chunks_exact_mut(width) {
            for (shift, &is_valid) in plane.iter_mut().zip(valid.unwrap_or_default()) {
                *shift = if is_valid { *shift } else { 0 };
            }
        }
    }
}

impl Leaders<'_> {
    /// Gives each pixel of the row that lies `from_first` pixels below the first leaders its
    /// `shifts` along x and then y. Those of a pixel that climbs alone are replaced later.
    fn follow_in_space(&self, from_first: usize, row: &Row, shifts: &mut [i16]) {
        let width = self.area.columns.len();
        for (column, &leader) in row.chosen[..width].iter().enumerate() {
            let leader = leader as usize;
            let own = [self.lead[Axes::X] + column, from_first];
            let place = [leader % self.columns, leader / self.columns];
            let mask = self.goals[leader * (1 + self.lattice.channels())];
            for axis in Axes::SPATIAL {
                let pixels = (place[axis] * self.step) as i32 - own[axis] as i32;
                let gap = (pixels * self.lattice.pitch()) as i16 & mask;
                shifts[axis * width + column] = self.moves[leader][axis].wrapping_add(gap);
            }
        }
    }
}

/// A difference counts as a radius at most, so that even the distance over all bands leaves room
/// for a candidate's number.
#[inline(always)]
fn squared_gap(own: i32, theirs: i32) -> i32 {
    const MOST_DISTANCE: u64 = (MAX_BANDS as u64 + 8) * (MOST_UNITS_PER_RADIUS as u64).pow(2);
    const { assert!(MOST_DISTANCE << NUMBER_BITS <= i32::MAX as u64) };
    (own - theirs).abs().min(MOST_UNITS_PER_RADIUS).pow(2)
}

fn squared_units(lattice: &Lattice, radii: f64) -> i32 {
    let units = radii * lattice.radius();
    (units * units) as i32
}
