//! The flat kernel's totals for a group of points that lie close together.
//!
//! One scan sorts the samples against the box around the group. Those in reach of the whole box,
//! the core, are added up once for all. Those in reach of none of it are dropped. Only the shell
//! between is tested point by point, with one point in each lane. The totals are the very same
//! integers as for single points.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::groups::span;
use super::lanes::{self, Ints, LaneMask, add_dot, only};
use super::points::{FIRST_SLOT, TileTable, WEIGHT, X};
use super::variant::{MOST_FIXED_FIELDS, MOST_FIXED_PLANES};
use crate::filter::engine::axes::Axes;
use crate::filter::engine::climbs::Climbs;
use crate::filter::engine::planes::PADDING;
use crate::filter::lattice::MOST_UNITS_PER_RADIUS;

/// Number of fixed-point differences, each within the kernel's radius, whose sum is sure to fit in
/// 16 bits.
const TERMS_PER_SUM: usize = (1 << 15) / MOST_UNITS_PER_RADIUS as usize;
/// Offset, in fixed-point units, that is added to coordinates measured from the lowest corner of a
/// group of points' bounding box, so that no sample within the kernel's radius has a negative one.
const BIAS: i32 = MOST_UNITS_PER_RADIUS;
/// Smallest number of nearby points that share one scan of the samples. A smaller group is faster
/// point by point. Set by hand.
const LEAST_MEMBERS: usize = 8;
/// Largest extent along any axis of a group of points that share one scan of the samples, in
/// lattice units (fixed point, about 256 to the kernel's radius). A wider group is faster point by
/// point. Set by hand.
const MOST_EXTENT: i32 = 2 * MOST_UNITS_PER_RADIUS;

type Fields<T> = [T; MOST_FIXED_FIELDS];

/// The samples that lie within the kernel's radius of only part of a group of points' bounding box,
/// and so must be tested for each point. Coordinates count from [`BIAS`] before the box.
#[derive(Default)]
pub(super) struct Shell {
    planes: [Vec<i32>; MOST_FIXED_PLANES],
    /// Each sample's x in the high half, and a count of 1 in the low half.
    counted_xs: Vec<i32>,
    squared_lengths: Vec<i32>,
    len: usize,
}

/// The bounding box, in position and colour, of nearby points that share one scan of the samples.
/// Each sample takes `PLANES` 32-bit values, with two coordinates in each.
pub(super) struct Group<'a, S: Simd, const PLANES: usize> {
    simd: S,
    climbs: Climbs<'a>,
    /// The bounding box's lowest coordinate along each axis, indexed as the columns of a table of
    /// points.
    corner: Fields<i32>,
    extent: Fields<i32>,
}

impl<'a, S: Simd, const PLANES: usize> Group<'a, S, PLANES> {
    const FIELDS: usize = FIRST_SLOT + 2 * PLANES;
    const Y: usize = Self::FIELDS - 1;

    /// Returns the bounding box of the `members` of `points`, or `None` if they are too few or lie
    /// too far apart.
    #[inline(always)]
    pub fn around(
        simd: S,
        climbs: Climbs<'a>,
        points: &TileTable,
        members: Range<usize>,
    ) -> Option<Self> {
        let mut group = Self {
            simd,
            climbs,
            corner: [0; _],
            extent: [0; _],
        };
        for field in X..Self::FIELDS {
            let span = span(simd, &points.fields()[field], members.clone());
            group.corner[field] = span.start;
            group.extent[field] = span.end - 1 - span.start;
        }
        let is_close = group.extent.iter().all(|&extent| extent <= MOST_EXTENT);
        (is_close && members.len() >= LEAST_MEMBERS).then_some(group)
    }

    /// Writes to `out` the sums of weights and of weighted differences under the flat kernel for
    /// the `points` at the indices `members`. Up to a vector's worth of entries after them are
    /// overwritten too. `shell` is scratch space.
    #[inline(always)]
    pub fn add_up(
        &self,
        points: &TileTable,
        members: Range<usize>,
        out: &mut TileTable,
        shell: &mut Shell,
    ) {
        let core = self.scan(shell);
        self.measure(shell);
        for first in members.step_by(Ints::<S>::LEN) {
            let mut batch = [self.splat(0); MOST_FIXED_FIELDS];
            points.load(self.simd, first, &mut batch[..Self::FIELDS]);
            let mut totals = [self.splat(core[WEIGHT]); MOST_FIXED_FIELDS];
            for field in X..Self::FIELDS {
                batch[field] -= self.corner[field] - BIAS;
                totals[field] = self.splat(core[field]) - (batch[field] - BIAS) * core[WEIGHT];
            }
            self.add_shell(shell, &batch, &mut totals);
            out.store::<S>(first, &totals[..Self::FIELDS]);
        }
    }

    #[inline(always)]
    fn splat(&self, value: i32) -> Ints<S> {
        Ints::<S>::splat(self.simd, value)
    }

    /// Packs two coordinates from `fields` into the 16-bit halves of every lane: the two that a
    /// sample keeps in its 32-bit value number `plane`.
    #[inline(always)]
    fn paired(&self, fields: &Fields<i32>, plane: usize) -> Ints<S> {
        self.splat(fields[FIRST_SLOT + 2 * plane] | fields[FIRST_SLOT + 2 * plane + 1] << 16)
    }

    /// Returns the columns (axis 0) or rows of samples that lie within `reach`, in fixed-point
    /// units, of the points' bounding box.
    #[inline(always)]
    fn indices_within(&self, axis: usize, reach: i32) -> Range<usize> {
        let shape = self.climbs.block.samples().shape();
        let field = [X, Self::Y][axis];
        let from = self.corner[field] - reach;
        let to = from + self.extent[field] + 2 * reach;
        let start = (from.max(0) as u32).div_ceil(shape.pitch as u32);
        let end = (to + shape.pitch).max(0) / shape.pitch;
        start as usize..shape.size[axis].min(end as usize)
    }

    /// Scans the samples around the points' bounding box. Those within the kernel's radius of only
    /// part of the box are copied to `shell`. For those within it of the whole box, returns their
    /// count and the sums of their differences from the box's corner.
    #[inline(always)]
    fn scan(&self, shell: &mut Shell) -> Fields<i32> {
        let Climbs { block, spec, .. } = self.climbs;
        let shape = block.samples().shape();
        let mut core = [self.splat(0); MOST_FIXED_FIELDS];
        shell.len = 0;
        for column in self
            .indices_within(Axes::X, spec.reach())
            .step_by(Ints::<S>::LEN)
        {
            let left = shape.position(column) - self.corner[X];
            let right = left + (Ints::<S>::LEN as i32 - 1) * shape.pitch;
            let nearest = (left - self.extent[X]).max(-right).max(0);
            let half_chord = ((spec.limit() - nearest * nearest) as f32).sqrt() as i32;
            let rows = self.indices_within(Axes::Y, half_chord);
            shell.make_room(PLANES, rows.len() * Ints::<S>::LEN);
            for top in rows.clone().step_by(TERMS_PER_SUM) {
                self.scan_strip(
                    column,
                    top..rows.end.min(top + TERMS_PER_SUM),
                    &mut core,
                    shell,
                );
            }
        }
        let mut sums = [0; MOST_FIXED_FIELDS];
        for field in 0..Self::FIELDS {
            sums[field] = core[field].reduce_sum();
        }
        sums
    }

    /// Classifies the samples in `rows`, one vector wide from `column` on. Those within the
    /// kernel's radius of the points' whole bounding box are summed into `core`, and those within
    /// it of only part of the box are appended to `shell`.
    #[inline(always)]
    fn scan_strip(
        &self,
        column: usize,
        rows: Range<usize>,
        core: &mut Fields<Ints<S>>,
        shell: &mut Shell,
    ) {
        let samples = self.climbs.block.samples();
        let shape = samples.shape();
        let zero = self.splat(0);
        // Along each axis, a sample lies `above` the box's corner and `below` its far side.
        let above =
            lanes::numbers(self.simd) * shape.pitch + (shape.position(column) - self.corner[X]);
        let below = self.splat(self.extent[X]) - above;
        let furthest = above.max(below);
        let nearest = above.min(below).min(0);
        let too_far = self.splat(self.climbs.spec.limit() + 1);
        let too_far_for_core = too_far - furthest * furthest;
        let too_far_for_shell = too_far - nearest * nearest;
        let counted_x = (above + BIAS) << 16 | 1;

        let mut counts = zero;
        let mut sums = [zero; PLANES];
        // All slices get the same length, so that a row needs only one bounds check.
        let room = (rows.len() + 1) * Ints::<S>::LEN;
        let counted_xs = &mut shell.counted_xs[shell.len..][..room];
        let mut planes = shell.planes.iter_mut();
        let planes: [&mut [i32]; PLANES] =
            std::array::from_fn(|_| &mut planes.next().unwrap()[shell.len..][..room]);
        let mut len = 0;
        let row_stride = shape.row_stride();
        let values = &samples.values()[(rows.start + PADDING) * row_stride + column + PADDING..];
        for row in values.chunks(row_stride).take(rows.len()) {
            let mut loaded = [zero; PLANES];
            let mut from_corner = [zero; PLANES];
            let mut furthest = zero;
            let mut nearest = zero;
            for plane in 0..PLANES {
                loaded[plane] = lanes::load(self.simd, row, plane * shape.plane_stride());
                from_corner[plane] =
                    lanes::subtract_halves::<S>(loaded[plane], self.paired(&self.corner, plane));
                let above = from_corner[plane].bitcast::<S::i16s>();
                let below = self.paired(&self.extent, plane).bitcast::<S::i16s>() - above;
                let far = above.max(below).bitcast();
                let near = above.min(below).min(0).bitcast();
                furthest = add_dot::<S>(furthest, far, far);
                nearest = add_dot::<S>(nearest, near, near);
            }
            let in_core = furthest.simd_lt(too_far_for_core);
            let in_shell: LaneMask<S> =
                nearest.simd_lt(too_far_for_shell) & furthest.simd_ge(too_far_for_core);
            counts += only::<S>(in_core, counted_x);
            counted_x
                .compress(in_shell)
                .store_slice(&mut counted_xs[len..len + Ints::<S>::LEN]);
            for plane in 0..PLANES {
                sums[plane] += only::<S>(in_core, loaded[plane]);
                from_corner[plane]
                    .compress(in_shell)
                    .store_slice(&mut planes[plane][len..len + Ints::<S>::LEN]);
            }
            len += in_shell.to_bitmask().count_ones() as usize;
        }
        shell.len += len;

        let counts = counts & 0xFFFF;
        core[WEIGHT] += counts;
        core[X] += counts * above;
        for (plane, sum) in sums.into_iter().enumerate() {
            add_differences::<S>(core, plane, sum - counts * self.paired(&self.corner, plane));
        }
    }

    /// Prepares the samples in `shell` for distance tests: offsets their coordinates by `BIAS`, so
    /// that none is negative, and stores each sample's squared norm.
    #[inline(always)]
    fn measure(&self, shell: &mut Shell) {
        for first in (0..shell.len).step_by(Ints::<S>::LEN) {
            let x = lanes::load(self.simd, &shell.counted_xs, first) >> 16;
            let mut squared = x * x;
            for plane in &mut shell.planes[..PLANES] {
                let biased: Ints<S> = (lanes::load(self.simd, plane, first).bitcast::<S::i16s>()
                    + BIAS as i16)
                    .bitcast();
                biased.store_slice(&mut plane[first..][..Ints::<S>::LEN]);
                squared = add_dot::<S>(squared, biased, biased);
            }
            squared.store_slice(&mut shell.squared_lengths[first..][..Ints::<S>::LEN]);
        }
    }

    /// Adds to `totals` those samples of `shell` that lie within the kernel's radius of each point
    /// of `batch`. A sample `s` does for `p` when `‖s‖² − 2 s·p ≤ radius² − ‖p‖²`, which needs no
    /// differences.
    #[inline(always)]
    fn add_shell(&self, shell: &Shell, batch: &Fields<Ints<S>>, totals: &mut Fields<Ints<S>>) {
        let zero = self.splat(0);
        let times_minus_two = |pair: Ints<S>| (pair.bitcast::<S::i16s>() * -2).bitcast::<Ints<S>>();
        let mut too_far = self.splat(self.climbs.spec.limit() + 1);
        for &coordinates in &batch[X..Self::FIELDS] {
            too_far -= coordinates * coordinates;
        }
        let x_factor = times_minus_two(batch[X] << 16);
        let mut pairs = [zero; PLANES];
        let mut factors = [zero; PLANES];
        for plane in 0..PLANES {
            pairs[plane] = batch[FIRST_SLOT + 2 * plane] | batch[FIRST_SLOT + 2 * plane + 1] << 16;
            factors[plane] = times_minus_two(pairs[plane]);
        }

        for first in (0..shell.len).step_by(TERMS_PER_SUM) {
            let len = TERMS_PER_SUM.min(shell.len - first);
            let counted_xs = &shell.counted_xs[first..][..len];
            let squared_lengths = &shell.squared_lengths[first..][..len];
            let planes: [&[i32]; PLANES] =
                std::array::from_fn(|plane| &shell.planes[plane][first..][..len]);
            let mut counted_sum = zero;
            let mut sums = [zero; PLANES];
            for index in 0..len {
                let counted_x = self.splat(counted_xs[index]);
                let mut distance =
                    add_dot::<S>(self.splat(squared_lengths[index]), counted_x, x_factor);
                let mut sample = [zero; PLANES];
                for plane in 0..PLANES {
                    sample[plane] = self.splat(planes[plane][index]);
                    distance = add_dot::<S>(distance, sample[plane], factors[plane]);
                }
                let in_reach = distance.simd_lt(too_far);
                counted_sum += only::<S>(in_reach, counted_x);
                for plane in 0..PLANES {
                    sums[plane] += only::<S>(in_reach, sample[plane]);
                }
            }
            let counts = counted_sum & 0xFFFF;
            totals[WEIGHT] += counts;
            totals[X] += (counted_sum - ((counts * batch[X]) << 16)) >> 16;
            for plane in 0..PLANES {
                add_differences::<S>(totals, plane, sums[plane] - counts * pairs[plane]);
            }
        }
    }
}

/// Unpacks `differences`, which holds two 16-bit sums in each lane, and adds them to the `totals`
/// of the two axes that a sample keeps in its 32-bit value number `plane`.
#[inline(always)]
fn add_differences<S: Simd>(totals: &mut Fields<Ints<S>>, plane: usize, differences: Ints<S>) {
    let [low, high] = lanes::split_sum::<S>(differences);
    totals[FIRST_SLOT + 2 * plane] += low;
    totals[FIRST_SLOT + 2 * plane + 1] += high;
}

impl Shell {
    /// Grows the buffers to hold `more` samples, and a whole vector after the last.
    fn make_room(&mut self, planes: usize, more: usize) {
        let needed = self.len + more + lanes::MOST_LANES;
        if self.counted_xs.len() < needed {
            for values in self.planes[..planes]
                .iter_mut()
                .chain([&mut self.counted_xs, &mut self.squared_lengths])
            {
                values.resize(2 * needed, 0);
            }
        }
    }
}
