//! The flat kernel for a group of points that lie close together, with one point in each lane.
//!
//! One scan of the window sorts the samples against the box around the group. Those in reach of the
//! whole box are added up once for all. Those in reach of none are dropped. Only the shell between is
//! tested point by point. The sums are the very same integers as for one point at a time.

use std::hint::black_box;

use fearless_simd::{i32x16, prelude::*};

use super::packed::Packed;
use super::pairs::{Inside, MOST_SLOTS, TERMS_PER_SUM, add_differences, dot, fold, slots};
use super::strips::Strips;
use crate::filter::climb::{Start, Sums, Wave};

/// Larger groups share more of the scan and have a thicker shell. These sizes were timed on photos.
const GROUP: usize = 32;
/// A smaller group is faster one point at a time.
const LEAST_GROUP: usize = 8;
/// The widest box, in samples.
const MOST_WIDTH: i32 = 11;
/// The widest box of colours whose coordinates, doubled, still fit in 16 bits.
const MOST_EXTENT: i32 = 8192;
/// Added to coordinates that count from the box's corner, to keep those in reach from being negative.
const BIAS: i32 = 512;

#[derive(Default)]
pub(super) struct Scratch {
    places: Vec<[i32; 2]>,
    keys: [Vec<(u16, u32)>; 2],
    /// The samples of the shell: each pair, then x above a count of 1, then the squared length.
    shell: [Vec<i32>; 6],
}

/// The coordinates of a group's points, by slot of the record, from the first point's pixel.
type Members = [[i32; GROUP]; MOST_SLOTS];

/// Each 7-bit number with its bits moved to the even places.
const SPREAD: [u16; 128] = {
    let (mut table, mut index) = ([0; 128], 1);
    while index < 128 {
        table[index] = table[index / 2] << 2 | index as u16 & 1;
        index += 1;
    }
    table
};

impl<S: Simd, const PAIRS: usize> Packed<'_, S, PAIRS> {
    #[inline(always)]
    pub fn wave_in_groups(&mut self, wave: Wave) {
        let Wave {
            starts,
            shifts,
            active,
            out,
        } = wave;
        let (record, ball, origin) = (self.record(), &self.lattice.ball, starts[0].pixel);
        let (pitch, widest) = (
            ball.pitch / self.lattice.grid.step as i32,
            MOST_WIDTH * ball.pitch,
        );
        let mut places = std::mem::take(&mut self.scratch.places);
        places.resize(starts.len(), [0; 2]);
        for &point in &*active {
            let (start, shift) = (
                &starts[point as usize],
                &shifts[point as usize * record..][..record],
            );
            for axis in 0..2 {
                places[point as usize][axis] =
                    start.pixel[axis].wrapping_sub(origin[axis]) as i32 * pitch + shift[1 + axis];
            }
        }
        // Cells of about two samples a side, so that points next in order are close.
        self.sort(active, &places, (2 * ball.pitch).ilog2());
        let mut first = 0;
        while first < active.len() {
            let (mut low, mut high, mut len) = (
                places[active[first] as usize],
                places[active[first] as usize],
                1,
            );
            for &point in active[first + 1..].iter().take(GROUP - 1) {
                let [x, y] = places[point as usize];
                (low, high) = (
                    [low[0].min(x), low[1].min(y)],
                    [high[0].max(x), high[1].max(y)],
                );
                if high[0] - low[0] > widest || high[1] - low[1] > widest {
                    break;
                }
                len += 1;
            }
            let (group, out) = (
                &mut active[first..first + len],
                &mut out[first * record..][..len * record],
            );
            if len < LEAST_GROUP || !self.group(starts, shifts, group, pitch, out) {
                self.wave_by_points(Wave {
                    starts,
                    shifts,
                    active: group,
                    out,
                });
            }
            first += len;
        }
        self.scratch.places = places;
    }

    /// A stable radix sort along a Z-shaped curve, through cells of `2 ^ bits` units.
    #[inline(always)]
    fn sort(&mut self, points: &mut [u32], places: &[[i32; 2]], bits: u32) {
        let [keyed, half_sorted] = &mut self.scratch.keys;
        let [mut low, mut high] = [[0u32; 128]; 2];
        keyed.clear();
        for &point in &*points {
            let [x, y] = places[point as usize];
            let key = SPREAD[(x >> bits) as usize % 128] | SPREAD[(y >> bits) as usize % 128] << 1;
            low[usize::from(key) % 128] += 1;
            high[usize::from(key) / 128 % 128] += 1;
            keyed.push((key, point));
        }
        for counts in [&mut low, &mut high] {
            counts
                .iter_mut()
                .fold(0, |start, count| start + std::mem::replace(count, start));
        }
        half_sorted.resize(points.len(), (0, 0));
        for &entry in &*keyed {
            let next = &mut low[usize::from(entry.0) % 128];
            half_sorted[*next as usize] = entry;
            *next += 1;
        }
        for &(key, point) in &*half_sorted {
            let next = &mut high[usize::from(key) / 128 % 128];
            points[*next as usize] = point;
            *next += 1;
        }
    }

    /// Writes the sums of a group, unless its colours lie too far apart.
    #[inline(always)]
    fn group(
        &mut self,
        starts: &[Start],
        shifts: &[i32],
        group: &[u32],
        pitch: i32,
        out: &mut [f32],
    ) -> bool {
        let (simd, record, used) = (self.simd, self.record(), 2 * PAIRS + 2);
        let anchor = &starts[group[0] as usize];
        let mut members: Members = [[0; GROUP]; MOST_SLOTS];
        let padded = group.len().next_multiple_of(16);
        for lane in 0..padded {
            // Spare lanes repeat the last point.
            let point = group[lane.min(group.len() - 1)] as usize;
            let (start, shift) = (&starts[point], &shifts[point * record..][..record]);
            for pair in 0..PAIRS {
                let (value, (low, high)) = (self.point(start, shift, pair), slots::<PAIRS>(pair));
                (members[low][lane], members[high][lane]) = (value & 0xFFFF, value >> 16);
            }
            for axis in 0..2 {
                members[1 + axis][lane] = start.pixel[axis].wrapping_sub(anchor.pixel[axis]) as i32
                    * pitch
                    + shift[1 + axis];
            }
        }
        let [mut corner, mut extent] = [[0; MOST_SLOTS]; 2];
        for slot in 1..used {
            let values = &mut members[slot][..padded];
            let (mut low, mut high) =
                (i32x16::splat(simd, i32::MAX), i32x16::splat(simd, i32::MIN));
            for values in values.chunks_exact(16) {
                (low, high) = (
                    low.min(i32x16::from_slice(simd, values)),
                    high.max(i32x16::from_slice(simd, values)),
                );
            }
            corner[slot] = low.reduce_min();
            extent[slot] = high.reduce_max() - corner[slot];
        }
        if extent.iter().any(|&extent| extent > MOST_EXTENT) {
            return false;
        }
        let (core, shell_len) = self.scan(anchor, pitch, &corner, &extent);
        for first in (0..group.len()).step_by(S::i32s::LEN) {
            let totals = self.test_shell(&members, first, &corner, &core, shell_len);
            for (lane, out) in out[first * record..]
                .chunks_exact_mut(record)
                .take(S::i32s::LEN)
                .enumerate()
            {
                for slot in 0..used {
                    out[slot] = totals[slot][lane];
                }
            }
        }
        true
    }

    /// Fills the shell. Returns the sums from the box's corner of the samples in reach of the whole box,
    /// and the shell's length.
    #[inline(always)]
    fn scan(
        &mut self,
        anchor: &Start,
        pitch: i32,
        corner: &[i32; MOST_SLOTS],
        extent: &[i32; MOST_SLOTS],
    ) -> ([i32; MOST_SLOTS], usize) {
        let (simd, lanes, ball) = (self.simd, S::i32s::LEN, &self.lattice.ball);
        let (zero, lane) = (
            S::i32s::splat(simd, 0),
            S::i32s::from_fn(simd, |lane| lane as i32),
        );
        let one = S::i32s::splat(simd, black_box(1));
        let [mut corners, mut extents] = [[zero; PAIRS]; 2];
        for pair in 0..PAIRS {
            let (low, high) = slots::<PAIRS>(pair);
            let row = if pair == PAIRS - 1 {
                (anchor.pixel[1] as i32).wrapping_mul(pitch)
            } else {
                0
            };
            corners[pair] =
                S::i32s::splat(simd, corner[low] | corner[high].wrapping_add(row) << 16);
            extents[pair] = S::i32s::splat(simd, extent[low] | extent[high] << 16);
        }
        let (mut totals, mut len) = ([zero; MOST_SLOTS], 0);
        for strip in Strips::new(
            self.lattice,
            lanes,
            anchor,
            [corner[1], corner[2]],
            [extent[1], extent[2]],
        ) {
            let across = lane * ball.pitch + strip.across;
            let beyond = S::i32s::splat(simd, extent[1]) - across;
            let (far_room, near_room) = (
                self.room(&strip, lane, across.max(beyond)),
                self.room(&strip, lane, across.min(beyond).min(zero)),
            );
            let (counted_x, mut top) = ((across + BIAS) << 16 | one, strip.rows.0);
            while top < strip.rows.1 {
                let (block, mut count, mut sums) =
                    (self.block::<1>(&strip, top), zero, [zero; PAIRS]);
                let capacity = len + (block.rows + 1) * lanes;
                if self.scratch.shell[0].len() < capacity {
                    self.scratch
                        .shell
                        .iter_mut()
                        .for_each(|plane| plane.resize(2 * capacity, 0));
                }
                let shell = &mut self.scratch.shell;
                for row in 0..block.rows {
                    let (mut samples, mut from_corner, mut far, mut near) =
                        ([zero; PAIRS], [zero; PAIRS], zero, zero);
                    for pair in 0..PAIRS {
                        // SAFETY: the row is one of the block's.
                        samples[pair] = unsafe { block.load(simd, row, pair, 0) };
                        let above =
                            samples[pair].bitcast::<S::i16s>() - corners[pair].bitcast::<S::i16s>();
                        let below = extents[pair].bitcast::<S::i16s>() - above;
                        let (most, least) = (above.max(below), above.min(below).min(0i16));
                        (far, near) = (dot::<S>(far, most, most), dot::<S>(near, least, least));
                        from_corner[pair] = above.bitcast();
                    }
                    let in_core = Inside::<S>(far.simd_lt(far_room));
                    let in_shell = near.simd_lt(near_room) & !in_core.0;
                    count = in_core.count(count, one);
                    for pair in 0..PAIRS {
                        sums[pair] = in_core.add(sums[pair], samples[pair]);
                        from_corner[pair]
                            .compress(in_shell)
                            .store_slice(&mut shell[pair][len..len + lanes]);
                    }
                    counted_x
                        .compress(in_shell)
                        .store_slice(&mut shell[PAIRS][len..len + lanes]);
                    len += in_shell.to_bitmask().count_ones() as usize;
                }
                totals[1] += count * across;
                add_differences::<S, PAIRS>(&mut totals, count, &sums, &corners);
                top += block.rows;
            }
        }
        for first in (0..len).step_by(lanes) {
            let shell = &mut self.scratch.shell;
            let x = S::i32s::from_slice(simd, &shell[PAIRS][first..first + lanes]) >> 16;
            let mut length = x * x;
            for plane in &mut shell[..PAIRS] {
                let place = &mut plane[first..first + lanes];
                let biased = S::i32s::from_slice(simd, place).bitcast::<S::i16s>() + BIAS as i16;
                biased.bitcast::<S::i32s>().store_slice(place);
                length = dot::<S>(length, biased, biased);
            }
            length.store_slice(&mut shell[PAIRS + 1][first..first + lanes]);
        }
        fold::<S>(&mut totals, 2 * PAIRS + 2, lanes.ilog2());
        let mut core = [0; MOST_SLOTS];
        for slot in 0..2 * PAIRS + 2 {
            core[slot] = totals[slot / lanes][slot % lanes];
        }
        (core, len)
    }

    /// The sums of one vector of members, from lane `first` on. A sample `s` is in reach of `p` when
    /// `‖s‖² − 2 s·p ≤ limit − ‖p‖²`, which needs no differences.
    #[inline(always)]
    fn test_shell(
        &self,
        members: &Members,
        first: usize,
        corner: &[i32; MOST_SLOTS],
        core: &[i32; MOST_SLOTS],
        len: usize,
    ) -> [S::f32s; MOST_SLOTS] {
        let (simd, zero) = (self.simd, S::i32s::splat(self.simd, 0));
        let (mut totals, mut biased) = ([zero; MOST_SLOTS], [zero; MOST_SLOTS]);
        let mut room = S::i32s::splat(simd, self.lattice.ball.limit + 1);
        totals[0] += core[0];
        for slot in 1..2 * PAIRS + 2 {
            let values = S::i32s::from_slice(simd, &members[slot][first..first + S::i32s::LEN])
                - corner[slot];
            totals[slot] = S::i32s::splat(simd, core[slot]) - values * core[0];
            biased[slot] = values + BIAS;
            room -= biased[slot] * biased[slot];
        }
        let (mut point, mut factors) = ([zero; PAIRS], [zero.bitcast::<S::i16s>(); PAIRS]);
        for pair in 0..PAIRS {
            point[pair] = biased[slots::<PAIRS>(pair).0] | biased[slots::<PAIRS>(pair).1] << 16;
            factors[pair] = point[pair].bitcast::<S::i16s>() * -2;
        }
        let x_factor = (biased[1] << 16).bitcast::<S::i16s>() * -2;
        for start in (0..len).step_by(TERMS_PER_SUM) {
            let terms = TERMS_PER_SUM.min(len - start);
            let shell = &self.scratch.shell;
            let (xs, lengths) = (
                &shell[PAIRS][start..][..terms],
                &shell[PAIRS + 1][start..][..terms],
            );
            let mut pairs = [xs; PAIRS];
            for pair in 0..PAIRS {
                pairs[pair] = &shell[pair][start..][..terms];
            }
            let (mut counted_x, mut sums) = (zero, [zero; PAIRS]);
            for index in 0..terms {
                let (x, mut samples) = (S::i32s::splat(simd, xs[index]), [zero; PAIRS]);
                let mut distance =
                    dot::<S>(S::i32s::splat(simd, lengths[index]), x.bitcast(), x_factor);
                for pair in 0..PAIRS {
                    samples[pair] = S::i32s::splat(simd, pairs[pair][index]);
                    distance = dot::<S>(distance, samples[pair].bitcast(), factors[pair]);
                }
                let inside = Inside::<S>(distance.simd_lt(room));
                counted_x = inside.add(counted_x, x);
                for pair in 0..PAIRS {
                    sums[pair] = inside.add(sums[pair], samples[pair]);
                }
            }
            let count = counted_x & 0xFFFF;
            totals[1] += (counted_x - ((count * biased[1]) << 16)) >> 16;
            add_differences::<S, PAIRS>(&mut totals, count, &sums, &point);
        }
        let mut floats = [zero.to_float::<S::f32s>(); MOST_SLOTS];
        for (float, total) in floats.iter_mut().zip(totals) {
            *float = total.to_float();
        }
        floats
    }
}
