//! A row of pixels picks its leaders, and blends their modes.

use fearless_simd::{dispatch, prelude::*};

use super::climbs::each_bit;
use super::{Shorts, Squares, add_square, bounded, load_shorts};
use crate::filter::fast::rule::{CLOSE, RADIUS, SAME_SLOPE, SHARE_BITS};
use crate::simd::Level;

/// The fixed-point 1 of the bilinear interpolation: the sum of the weights of two neighbouring grid
/// points along one axis.
const WHOLE_SHARE: i16 = 1 << SHARE_BITS;

/// The four leaders (pixels on a coarse grid whose modes are found first) around each pixel of a
/// row, and the pixel's weights for blending their modes.
pub(in crate::filter::fast) struct Surroundings<'a> {
    /// The anchors and the modes of the coarse grid's rows above and below the pixels, by plane.
    /// They are expanded to full width, so that a pixel's index gives the grid point on its left.
    pub rows: [&'a [i16]; 2],
    /// The penalty that is added to each pixel's squared colour distance from each of the four grid
    /// points around it, in reading order. It rules out one whose mode the pixel must not take,
    /// such as one with no data.
    pub penalties: [&'a [i16]; 4],
    /// Number of values from one plane of `rows` to the next.
    pub stride: usize,
    /// Number of values in `rows` from the grid point on a pixel's left to the one on its right,
    /// which is the grid's spacing in pixels.
    pub step: usize,
    /// Factor that turns a pixel's squared distance from a grid point, in sixteenths of the grid's
    /// spacing, into a penalty on their squared distance in colour.
    pub position_gain: i16,
    /// Each pixel's bilinear weight, in sixteenths, for the two grid points on its right.
    pub shares_across: &'a [i16],
    /// The row's bilinear weight, in sixteenths, for the two grid points below each pixel.
    pub share_below: i16,
}

impl Surroundings<'_> {
    /// Loads one `plane`, such as a colour channel, of the four grid points around each of a vector
    /// of pixels, from `index` on. The four come in reading order.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, plane: usize, index: usize) -> [Shorts<S>; 4] {
        let ([above, below], left) = (self.rows, plane * self.stride + index);
        let right = left + self.step;
        [
            load_shorts(simd, above, left),
            load_shorts(simd, above, right),
            load_shorts(simd, below, left),
            load_shorts(simd, below, right),
        ]
    }
}

/// Gives each pixel of a row a mode, by choosing among and blending those of the four leaders
/// (pixels on a coarse grid whose modes are found first) around it.
///
/// `row` holds their colours, one plane for each channel. `out` gets the modes in the same layout,
/// and which of its four leaders is closest to each pixel. `leave_alone` is called with the index
/// of each pixel that has no close leader.
pub(in crate::filter::fast) fn follow(
    level: Level,
    leaders: &Surroundings,
    row: &[i16],
    out: (&mut [i16], &mut [i16]),
    mut leave_alone: impl FnMut(u32),
) {
    // A constant count unrolls the loops.
    match row.len() / out.1.len() {
        3 => dispatch!(level, simd => follow_row(simd, 3, leaders, row, out, &mut leave_alone)),
        channels => {
            dispatch!(level, simd => follow_row(simd, channels, leaders, row, out, &mut leave_alone))
        }
    }
}

#[inline(always)]
fn follow_row<S: Simd>(
    simd: S,
    channels: usize,
    leaders: &Surroundings,
    row: &[i16],
    (modes, choices): (&mut [i16], &mut [i16]),
    leave_alone: &mut impl FnMut(u32),
) {
    let (lanes, stride) = (Shorts::<S>::LEN, choices.len());
    let zero = Shorts::<S>::splat(simd, 0);
    let numbers = [zero, zero + 1, zero + 2, zero + 3];
    for index in (0..stride).step_by(lanes) {
        let mut absence = [zero; 4];
        for (absence, penalties) in absence.iter_mut().zip(leaders.penalties) {
            *absence = load_shorts(simd, penalties, index);
        }
        let mut distances = Distances::<S>::new(absence);
        for channel in 0..channels {
            let anchors = leaders.load(simd, 1 + channel, index);
            distances.add(
                anchors,
                load_shorts(simd, row, channel * stride + index),
                channels,
            );
        }
        let closest = Closest::<S>::new(joint_distances(simd, leaders, index, distances.0));
        closest
            .pick(numbers)
            .store_slice(&mut choices[index..][..lanes]);
        for lane in each_bit(closest.distance.simd_eq(u16::MAX).to_bitmask()) {
            leave_alone((index + lane) as u32);
        }

        let mut gaps = Distances::<S>::new(absence);
        for channel in 0..channels {
            let ends = leaders.load(simd, 1 + channels + channel, index);
            gaps.add(ends, closest.pick(ends), channels);
        }
        let shares = shares_in_blend(simd, leaders, index, gaps.0);
        for channel in 0..channels {
            let ends = leaders.load(simd, 1 + channels + channel, index);
            let chosen = closest.pick(ends);
            let mut pull = Shorts::<S>::splat(simd, 1 << (2 * SHARE_BITS - 1));
            for leader in 0..4 {
                pull += (ends[leader] - chosen) * shares[leader];
            }
            let mode = chosen + (pull >> (2 * SHARE_BITS));
            mode.store_slice(&mut modes[channel * stride + index..][..lanes]);
        }
    }
}

/// Adds the weighted squared distance in position to the squared distances `in_color` from a vector
/// of pixels, from `index` on, to the four leaders (pixels on a coarse grid whose modes are found
/// first) around each. A leader that is not within the kernel's radius in colour gets `u16::MAX`.
#[inline(always)]
fn joint_distances<S: Simd>(
    simd: S,
    leaders: &Surroundings,
    index: usize,
    in_color: [Squares<S>; 4],
) -> [Squares<S>; 4] {
    // A pixel's distance from one leader is the share of the opposite one.
    let from_left = load_shorts(simd, leaders.shares_across, index);
    let across = [from_left, from_left - WHOLE_SHARE];
    let down = [leaders.share_below, leaders.share_below - WHOLE_SHARE];
    let mut joint = in_color;
    for leader in 0..4 {
        let (dx, dy) = (across[leader % 2], down[leader / 2]);
        let is_far = in_color[leader].simd_ge(CLOSE as u16).to_vector();
        let in_position = ((dx * dx + dy * dy) * leaders.position_gain) | is_far;
        joint[leader] = in_color[leader].saturating_add(in_position.bitcast::<Squares<S>>());
    }
    joint
}

/// Returns the bilinear weights of the four leaders (pixels on a coarse grid whose modes are found
/// first) around each of a vector of pixels, from `index` on. `gaps` holds the squared colour
/// distance of each leader's mode from the mode that the pixel chose. One that is not under
/// [`SAME_SLOPE`] lies across an edge and gets 0, so that its weight goes to the chosen one.
#[inline(always)]
fn shares_in_blend<S: Simd>(
    simd: S,
    leaders: &Surroundings,
    index: usize,
    gaps: [Squares<S>; 4],
) -> [Shorts<S>; 4] {
    let right = load_shorts(simd, leaders.shares_across, index);
    let left = Shorts::<S>::splat(simd, WHOLE_SHARE) - right;
    let (above, below) = (WHOLE_SHARE - leaders.share_below, leaders.share_below);
    let mut shares = [left * above, right * above, left * below, right * below];
    for leader in 0..4 {
        shares[leader] &= gaps[leader].simd_lt(SAME_SLOPE as u16).to_vector();
    }
    shares
}

/// The squared distances in colour from each of a vector of pixels to the modes of the four grid
/// points around it.
struct Distances<S: Simd>([Squares<S>; 4]);

impl<S: Simd> Distances<S> {
    #[inline(always)]
    fn new([a, b, c, d]: [Shorts<S>; 4]) -> Self {
        Self([a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast()])
    }

    /// Adds one channel, out of `channels`, to the squared distances: the squared differences
    /// between the colours `from` and those of the four surrounding grid points, `leaders`.
    #[inline(always)]
    fn add(&mut self, leaders: [Shorts<S>; 4], from: Shorts<S>, channels: usize) {
        let lowered = from - RADIUS;
        for (sum, leader) in self.0.iter_mut().zip(leaders) {
            *sum = add_square::<S>(*sum, bounded::<S>(leader - lowered), channels);
        }
    }
}

/// A record, for each SIMD lane, of which of the four grid points around a pixel is at the least
/// distance. A tie goes to the first in reading order.
struct Closest<S: Simd> {
    distance: Squares<S>,
    is_right: [S::mask16s; 2],
    is_below: S::mask16s,
}

impl<S: Simd> Closest<S> {
    #[inline(always)]
    fn new([a, b, c, d]: [Squares<S>; 4]) -> Self {
        let (above, below) = (a.min(b), c.min(d));
        Self {
            distance: above.min(below),
            is_right: [b.simd_lt(a), d.simd_lt(c)],
            is_below: below.simd_lt(above),
        }
    }

    /// Returns, in each lane, the one of four values that belongs to the closest of the four grid
    /// points around that lane's pixel.
    #[inline(always)]
    fn pick(&self, [a, b, c, d]: [Shorts<S>; 4]) -> Shorts<S> {
        let [above, below] = [self.is_right[0].select(b, a), self.is_right[1].select(d, c)];
        self.is_below.select(below, above)
    }
}
