//! The sums of a batch of points over their whole windows, with one point in each lane.
//!
//! A scan leaves a point's sums spread over all lanes. Those of four points, a quad, are folded
//! into one vector, where they are unpacked and added up from patch to patch. The quads are folded
//! at the end.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::lanes::{self, Ints, LaneMask, MOST_LANES, QUAD, fold, only};
use super::points::{FIRST_SLOT, TileTable, WEIGHT, X};
use super::scan::{Corners, Placed, Scanner};
use super::variant::{MOST_FIXED_FIELDS, Variant};
use super::window::{PATCH_ROWS, Patch, ScanWindow};
use crate::filter::engine::axes::Axes;
use crate::filter::engine::climbs::Climbs;
use crate::filter::engine::planes::Packing;
use crate::filter::lattice::MOST_UNITS_PER_RADIUS;

const MOST_QUADS: usize = MOST_LANES / QUAD;

/// Number of SIMD vectors of scratch space that summing the kernel windows, in [`Totals::add_up`],
/// needs for each column of the table of points.
const ROOM_PER_FIELD: usize = 3 + 2 * MOST_QUADS + QUAD;

/// Splits the first `len` values off `room`.
#[inline(always)]
fn take<'a, T>(room: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    let (taken, rest) = std::mem::take(room).split_at_mut(len);
    *room = rest;
    taken
}

/// The code that sums each point's weights and weighted differences over its window.
pub(super) struct Totals<'a, S: Simd, V, const IS_FLAT: bool> {
    simd: S,
    climbs: Climbs<'a>,
    window: &'a ScanWindow,
    scanner: Scanner<'a, S, V, IS_FLAT>,
}

impl<'a, S: Simd, V: Variant, const IS_FLAT: bool> Totals<'a, S, V, IS_FLAT> {
    const QUADS: usize = Ints::<S>::LEN / QUAD;

    #[inline(always)]
    pub fn new(simd: S, climbs: Climbs<'a>, window: &'a ScanWindow) -> Self {
        Self {
            simd,
            climbs,
            window,
            scanner: Scanner::new(simd, climbs),
        }
    }

    /// Returns the number of columns in a table of points: the climb's number, x, and each packed
    /// coordinate of a sample.
    #[inline(always)]
    fn fields(&self) -> usize {
        FIRST_SLOT + self.scanner.planes() * V::LAYOUT.slots_per_plane()
    }

    #[inline(always)]
    fn sums_per_point(&self) -> usize {
        if IS_FLAT {
            1 + self.scanner.planes()
        } else {
            self.fields()
        }
    }

    /// Returns the indices of the columns that hold x and y in a table of points.
    #[inline(always)]
    fn spatial_fields(&self) -> [usize; 2] {
        [X, self.fields() - 1]
    }

    /// Allocates the scratch space that [`add_up`](Self::add_up) needs.
    pub fn room(&self) -> Vec<Ints<S>> {
        vec![Ints::<S>::splat(self.simd, 0); ROOM_PER_FIELD * self.fields()]
    }

    /// Writes to `out` the sums of weights and of weighted differences over the kernel window of
    /// each of the `chosen` points. Up to a vector's worth of entries after them are overwritten
    /// too. `room` is scratch space.
    #[inline(never)]
    pub fn add_up(
        &self,
        points: &TileTable,
        chosen: Range<usize>,
        out: &mut TileTable,
        mut room: &mut [Ints<S>],
    ) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let batch = take(&mut room, self.fields());
                let totals = take(&mut room, self.fields());
                for first in chosen.clone().step_by(Ints::<S>::LEN) {
                    points.load(self.simd, first, batch);
                    self.add_up_batch(batch, chosen.end - first, totals, room);
                    out.store::<S>(first, totals);
                }
            },
        );
    }

    /// Fills `totals` with the sums of weights and of weighted differences over the kernel window,
    /// for the first `len` points of `batch`. Both hold one point in each lane, and a vector for
    /// each column of their table.
    #[inline(always)]
    fn add_up_batch(
        &self,
        batch: &[Ints<S>],
        len: usize,
        totals: &mut [Ints<S>],
        mut room: &mut [Ints<S>],
    ) {
        let zero = Ints::<S>::splat(self.simd, 0);
        let planes = self.scanner.planes();
        let points = take(&mut room, planes);
        let spread = take(&mut room, planes * Self::QUADS);
        let of_quads = take(&mut room, self.fields() * Self::QUADS);
        let sums = take(&mut room, QUAD * self.sums_per_point());
        for total in of_quads.iter_mut() {
            *total = zero;
        }
        self.pack(batch, points);
        for plane in 0..planes {
            lanes::spread_to_quads::<S>(points[plane], &mut spread[plane * Self::QUADS..]);
        }

        let corners = self.corners(batch);
        // All points take a patch before any takes the next. They lie close together, so even a
        // wide window then works from the first-level cache.
        for &patch in self.window.patches() {
            let Some(patch) = self.scanner.place(patch, &corners) else {
                continue;
            };
            for quad in 0..len.div_ceil(QUAD).min(Self::QUADS) {
                self.add_quad(&patch, quad, points, spread, of_quads, sums);
            }
        }
        for (field, total) in totals.iter_mut().enumerate() {
            *total = lanes::fold_quads::<S>(&of_quads[field * Self::QUADS..]);
        }
        // So far x has counted in columns from the corner.
        let pitch = self.climbs.block.samples().shape().pitch;
        totals[X] = totals[X] * pitch + totals[WEIGHT] * corners.offsets[Axes::X];
        if self.window.leaves_out_rim() {
            self.add_rim(&corners, points, totals);
        }
    }

    /// Packs the colour and y coordinates in `batch` into 32-bit values in `points`, in the same
    /// layout as the image's samples.
    #[inline(always)]
    fn pack(&self, batch: &[Ints<S>], points: &mut [Ints<S>]) {
        for (plane, values) in points.iter_mut().enumerate() {
            let field = FIRST_SLOT + plane * V::LAYOUT.slots_per_plane();
            *values = batch[field];
            if V::LAYOUT == Packing::Paired {
                *values |= batch[field + 1] << 16;
            }
        }
    }

    /// Returns where the window of each point in `batch` starts.
    #[inline(always)]
    fn corners(&self, batch: &[Ints<S>]) -> Corners<S> {
        let shape = self.climbs.block.samples().shape();
        let zeros = [Ints::<S>::splat(self.simd, 0); 2];
        let mut corners = Corners {
            indices: zeros,
            offsets: zeros,
        };
        for axis in Axes::SPATIAL {
            let position = batch[self.spatial_fields()[axis]];
            let earliest = position - self.window.lead();
            corners.indices[axis] =
                lanes::divide_down::<S>(earliest + (shape.pitch - 1), shape.pitch);
            corners.offsets[axis] = corners.indices[axis] * shape.pitch - position;
        }
        corners
    }

    /// Scans one patch (a rectangle of the kernel's window, one SIMD vector wide) for the four
    /// points numbered `quad` in a batch, and adds their sums to `of_quads`. `points` holds the
    /// batch's packed coordinates, and `spread` the same, repeated over the lanes that each point
    /// has in `of_quads`. `sums` is scratch space.
    #[inline(always)]
    fn add_quad(
        &self,
        patch: &Placed<S>,
        quad: usize,
        points: &[Ints<S>],
        spread: &[Ints<S>],
        of_quads: &mut [Ints<S>],
        sums: &mut [Ints<S>],
    ) {
        let planes = self.scanner.planes();
        let count = self.sums_per_point();
        for member in 0..QUAD {
            self.scan(
                patch,
                points,
                QUAD * quad + member,
                &mut sums[member * count..][..count],
            );
        }
        let total = |field: usize| field * Self::QUADS + quad;
        if !IS_FLAT {
            for field in 0..count {
                of_quads[total(field)] += fold_members::<S>(sums, field);
            }
            return;
        }
        // After the fold, a lane has this many terms. Their differences and their columns fit in a
        // half.
        const { assert!(QUAD * PATCH_ROWS * MOST_UNITS_PER_RADIUS as usize <= 1 << 15) };
        let counted_columns = fold_members::<S>(sums, 0);
        let counts = counted_columns & 0xFFFF;
        of_quads[total(WEIGHT)] += counts;
        of_quads[total(X)] += counted_columns >> 16;
        for plane in 0..planes {
            // The sum has wrapped, but what is left after taking off the point is exact.
            let differences = fold_members::<S>(sums, 1 + plane) - counts * spread[total(plane)];
            if V::LAYOUT == Packing::Paired {
                let [low, high] = lanes::split_sum::<S>(differences);
                of_quads[total(FIRST_SLOT + 2 * plane)] += low;
                of_quads[total(FIRST_SLOT + 2 * plane + 1)] += high;
            } else {
                of_quads[total(FIRST_SLOT + plane)] += differences;
            }
        }
    }

    /// Sums the samples in one patch (a rectangle of the kernel's window, one SIMD vector wide) for
    /// the point in one `lane` of `points`, and overwrites `sums` with the result.
    #[inline(always)]
    fn scan(&self, patch: &Placed<S>, points: &[Ints<S>], lane: usize, sums: &mut [Ints<S>]) {
        let zero = Ints::<S>::splat(self.simd, 0);
        // Where the planes are fixed, the scan adds in registers, and `sums` are written once.
        let mut registers = [zero; MOST_FIXED_FIELDS];
        let running = if V::PLANES.is_some() {
            &mut registers[..sums.len()]
        } else {
            &mut *sums
        };
        for sum in running.iter_mut() {
            *sum = zero;
        }
        if IS_FLAT {
            self.scanner.add_flat(patch, points, lane, running);
        } else {
            self.scanner.add_weighted(patch, points, lane, running);
        }
        if V::PLANES.is_some() {
            #[allow(
                clippy::manual_memcpy,
                reason = "a copy would move the registers to memory"
            )]
            for index in 0..sums.len() {
                sums[index] = registers[index];
            }
        }
    }

    /// Adds to `totals` the two samples that the scanned window leaves out: the ones exactly one
    /// kernel radius to the left of each point and above it. They count only for a point that lies
    /// exactly on a pixel and has their colour.
    #[inline(always)]
    fn add_rim(&self, corners: &Corners<S>, points: &[Ints<S>], totals: &mut [Ints<S>]) {
        let Climbs { block, spec, .. } = self.climbs;
        let pitch = block.samples().shape().pitch;
        let reach = self.window.lead() + 1;
        let is_on_sample: LaneMask<S> = corners.offsets[Axes::X].simd_eq(pitch - reach)
            & corners.offsets[Axes::Y].simd_eq(pitch - reach);
        if is_on_sample.all_false() {
            return;
        }
        let centre = reach / pitch - 1;
        let weight = Ints::<S>::splat(self.simd, spec.weight(spec.limit()));
        for (axis, column, row) in [(Axes::X, -1, centre), (Axes::Y, centre, -1)] {
            let Some(rim) = self.scanner.place(
                Patch {
                    column,
                    row,
                    rows: 1,
                },
                corners,
            ) else {
                continue;
            };
            let mut in_reach = is_on_sample;
            for (plane, &point) in points.iter().enumerate() {
                let holds_step_up = axis == Axes::Y && plane + 1 == points.len();
                let expected = point
                    - if holds_step_up {
                        V::LAYOUT.of_y(reach)
                    } else {
                        0
                    };
                in_reach &= self.scanner.first_samples(&rim, plane).simd_eq(expected);
            }
            totals[WEIGHT] += only::<S>(in_reach, weight);
            totals[self.spatial_fields()[axis]] -= only::<S>(in_reach, weight * reach);
        }
    }
}

/// Reduces the vectors of partial sums number `index` of four points into one vector, in which each
/// point has a quarter of the lanes. `sums` holds all vectors of one point after another.
#[inline(always)]
fn fold_members<S: Simd>(sums: &[Ints<S>], index: usize) -> Ints<S> {
    let count = sums.len() / QUAD;
    let first = fold::<S>(sums[index], sums[count + index]);
    let second = fold::<S>(sums[2 * count + index], sums[3 * count + index]);
    fold::<S>(first, second)
}
