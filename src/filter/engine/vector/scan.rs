//! One point's sums over one patch of its window. This is the innermost loop.
//!
//! Within a patch a lane keeps its column, so the distance in x is paid once. The y is one of a
//! sample's slots, and is treated like a colour.

#![allow(
    clippy::needless_range_loop,
    reason = "loops over constant counts unroll, and iterators may not"
)]

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::lanes::{self, Ints, LaneMask, add_dot, dot, only};
use super::polynomial::Polynomial;
use super::variant::{MOST_ROWS_AT_ONCE, Variant};
use super::window::{PATCH_ROWS, Patch};
use crate::filter::engine::climbs::Climbs;
use crate::filter::engine::planes::{PADDING, Packing};
use crate::filter::lattice::MOST_UNITS_PER_RADIUS;

/// The location of one patch (a rectangle of the kernel's window, one SIMD vector wide) for each of
/// a batch of points, one in each lane. Only [`Scanner::place`] makes these, so every patch lies
/// within the samples and their padding.
pub(super) struct Placed<S: Simd> {
    /// The index, among the packed samples, of the top left value of the rectangle that each point
    /// scans.
    firsts: Ints<S>,
    /// Distance along x from each point to the first column that it scans, in lattice units (fixed
    /// point, about 256 to the kernel's radius).
    across: Ints<S>,
    /// The column of the kernel's window that each SIMD lane holds when a row of samples is loaded.
    columns: Ints<S>,
    rows: usize,
}

/// The top left corners of the kernel windows of a batch of points, one in each SIMD lane.
pub(super) struct Corners<S: Simd> {
    /// Each window's first column and row.
    pub indices: [Ints<S>; 2],
    /// Signed distance along x and along y from each point to the top left sample of its window, in
    /// lattice units (fixed point, about 256 to the kernel's radius).
    pub offsets: [Ints<S>; 2],
}

/// The filter's innermost loop, which sums the samples of one patch (a rectangle of the kernel's
/// window, one SIMD vector wide). It is specialised for a layout of the samples, `V`, and for
/// whether the kernel is flat.
pub(super) struct Scanner<'a, S: Simd, V, const IS_FLAT: bool> {
    simd: S,
    values: &'a [i32],
    size: [i32; 2],
    planes: usize,
    plane_stride: usize,
    row_stride: usize,
    pitch: i32,
    limit: i32,
    /// Distance along x from the first sample in a SIMD vector to the sample in each lane, in
    /// lattice units (fixed point, about 256 to the kernel's radius).
    lane_offsets: Ints<S>,
    polynomial: Polynomial<S>,
    variant: PhantomData<V>,
}

impl<'a, S: Simd, V: Variant, const IS_FLAT: bool> Scanner<'a, S, V, IS_FLAT> {
    #[inline(always)]
    pub fn new(simd: S, climbs: Climbs<'a>) -> Self {
        let samples = climbs.block.samples();
        let shape = samples.shape();
        assert!(
            shape.layout == V::LAYOUT && V::PLANES.is_none_or(|planes| planes == shape.planes())
        );
        // Lanes hold indices.
        assert!(i32::try_from(samples.values().len()).is_ok());
        Self {
            simd,
            values: samples.values(),
            size: [shape.size[0] as i32, shape.size[1] as i32],
            planes: shape.planes(),
            plane_stride: shape.plane_stride(),
            row_stride: shape.row_stride(),
            pitch: shape.pitch,
            limit: climbs.spec.limit(),
            lane_offsets: lanes::numbers(simd) * shape.pitch,
            polynomial: Polynomial::new(simd, climbs.spec.weights()),
            variant: PhantomData,
        }
    }

    #[inline(always)]
    pub fn planes(&self) -> usize {
        V::PLANES.unwrap_or(self.planes)
    }

    #[inline(always)]
    fn zero(&self) -> Ints<S> {
        Ints::<S>::splat(self.simd, 0)
    }

    /// Locates `patch`, a rectangle of the kernel's window, in the image for each point whose
    /// window starts at `corners`. Returns `None` if it lies outside the samples for every point.
    /// Where it does for only some, it is moved into the padding, which has no data either.
    #[inline(always)]
    pub fn place(&self, patch: Patch, corners: &Corners<S>) -> Option<Placed<S>> {
        const { assert!(lanes::MOST_LANES <= PADDING && PATCH_ROWS <= PADDING) };
        const { assert!(PATCH_ROWS.is_multiple_of(V::ROWS_AT_ONCE)) };
        let padding = PADDING as i32;
        let columns = (corners.indices[0] + patch.column).clamp(-padding, self.size[0]);
        let rows = (corners.indices[1] + patch.row).clamp(-padding, self.size[1]);
        let overlaps = columns.simd_gt(-padding)
            & columns.simd_lt(self.size[0])
            & rows.simd_gt(-padding)
            & rows.simd_lt(self.size[1]);
        if overlaps.all_false() {
            return None;
        }
        Some(Placed {
            firsts: (rows + padding) * self.row_stride as i32 + columns + padding,
            across: corners.offsets[0] + patch.column * self.pitch,
            columns: lanes::numbers(self.simd) + patch.column,
            // The rows after a strip's last are out of reach.
            rows: patch.rows.min(PATCH_ROWS).next_multiple_of(V::ROWS_AT_ONCE),
        })
    }

    /// Returns, for each point, the packed 32-bit value number `plane` of the top left sample in
    /// its `patch`, a rectangle of its kernel window.
    #[inline(always)]
    pub fn first_samples(&self, patch: &Placed<S>, plane: usize) -> Ints<S> {
        let mut samples = self.zero();
        for lane in 0..Ints::<S>::LEN {
            samples[lane] = self.values[patch.firsts[lane] as usize + plane * self.plane_stride];
        }
        samples
    }

    /// Sums the samples under the flat kernel in one patch (a rectangle of the kernel's window, one
    /// SIMD vector wide), for the point in one `lane` of `points`, which holds its packed
    /// coordinates. The first of `sums` gets the count in each column, with that many times the
    /// column in its high half. The others get the sum of each packed value of the samples, which
    /// may wrap.
    #[inline(always)]
    pub fn add_flat(
        &self,
        patch: &Placed<S>,
        points: &[Ints<S>],
        lane: usize,
        sums: &mut [Ints<S>],
    ) {
        let across = self.lane_offsets + patch.across[lane];
        let too_far = Ints::<S>::splat(self.simd, self.limit + 1) - across * across;
        // Without free masks, a plain count saves an instruction in each row.
        let counted_column = (patch.columns << 16) | 1;
        for first in self.groups(patch, lane) {
            let distances = self.distances(first, points, lane);
            let mut in_reach = [LaneMask::<S>::splat(self.simd, false); MOST_ROWS_AT_ONCE];
            for row in 0..V::ROWS_AT_ONCE {
                in_reach[row] = distances[row].simd_lt(too_far);
                if lanes::has_free_masks::<S>() {
                    sums[0] += only::<S>(in_reach[row], counted_column);
                } else {
                    sums[0] -= in_reach[row].to_vector();
                }
            }
            for plane in 0..self.planes() {
                let mut sum = sums[1 + plane];
                for row in 0..V::ROWS_AT_ONCE {
                    sum += only::<S>(in_reach[row], self.load(first, row, plane));
                }
                sums[1 + plane] = sum;
            }
        }
        if !lanes::has_free_masks::<S>() {
            sums[0] *= counted_column;
        }
    }

    /// Sums the samples under a weighted kernel in one patch (a rectangle of the kernel's window,
    /// one SIMD vector wide), for the point in one `lane` of `points`, which holds its packed
    /// coordinates. `sums` get the weight in each column, that times the column, and the weighted
    /// differences in each colour channel and in y.
    #[inline(always)]
    pub fn add_weighted(
        &self,
        patch: &Placed<S>,
        points: &[Ints<S>],
        lane: usize,
        sums: &mut [Ints<S>],
    ) {
        let across = self.lane_offsets + patch.across[lane];
        let too_far = Ints::<S>::splat(self.simd, self.limit + 1) - across * across;
        let middle = self.polynomial.middle() - across * across;
        for first in self.groups(patch, lane) {
            let distances = self.distances(first, points, lane);
            let mut weights = [self.zero(); MOST_ROWS_AT_ONCE];
            for row in 0..V::ROWS_AT_ONCE {
                let weight = self.polynomial.at(middle - distances[row]);
                weights[row] = only::<S>(distances[row].simd_lt(too_far), weight);
                sums[0] += weights[row];
            }
            for plane in 0..self.planes() {
                let point = Ints::<S>::splat(self.simd, points[plane][lane]);
                let low = 2 + V::LAYOUT.slots_per_plane() * plane;
                for row in 0..V::ROWS_AT_ONCE {
                    // A weight in one half of a lane picks that half of the differences.
                    let differences = self.differences(first, row, plane, point);
                    sums[low] = add_dot::<S>(sums[low], differences, weights[row]);
                    if V::LAYOUT == Packing::Paired {
                        sums[low + 1] =
                            add_dot::<S>(sums[low + 1], differences, weights[row] << 16);
                    }
                }
            }
        }
        sums[1] = sums[0] * patch.columns;
    }

    /// Returns the index among the packed samples at which each group of rows starts, for the patch
    /// (a rectangle of the kernel's window, one SIMD vector wide) of the point in `lane`. The rows
    /// of a group are scanned together.
    #[inline(always)]
    fn groups(
        &self,
        patch: &Placed<S>,
        lane: usize,
    ) -> impl Iterator<Item = usize> + use<S, V, IS_FLAT> {
        let first = patch.firsts[lane] as usize;
        let stride = V::ROWS_AT_ONCE * self.row_stride;
        (0..patch.rows / V::ROWS_AT_ONCE).map(move |group| first + group * stride)
    }

    /// Returns the squared distance, in y and colour but not x, from the point in `lane` to each
    /// sample in the few rows that start at the index `first`.
    #[inline(always)]
    fn distances(
        &self,
        first: usize,
        points: &[Ints<S>],
        lane: usize,
    ) -> [Ints<S>; MOST_ROWS_AT_ONCE] {
        let mut distances = [self.zero(); MOST_ROWS_AT_ONCE];
        let point = Ints::<S>::splat(self.simd, points[0][lane]);
        for row in 0..V::ROWS_AT_ONCE {
            let differences = self.differences(first, row, 0, point);
            distances[row] = dot::<S>(differences, differences);
        }
        for plane in 1..self.planes() {
            let point = Ints::<S>::splat(self.simd, points[plane][lane]);
            for row in 0..V::ROWS_AT_ONCE {
                let differences = self.differences(first, row, plane, point);
                distances[row] = add_dot::<S>(distances[row], differences, differences);
            }
        }
        distances
    }

    /// Returns a vector of packed samples minus the packed `point`, as 16-bit halves. The samples
    /// are `row` rows below the index `first`, in one `plane`. A difference is exact if it is
    /// within the kernel's radius.
    #[inline(always)]
    fn differences(&self, first: usize, row: usize, plane: usize, point: Ints<S>) -> Ints<S> {
        let samples = self.load(first, row, plane);
        match V::LAYOUT {
            Packing::Paired => lanes::subtract_halves::<S>(samples, point),
            Packing::Single => {
                (samples - point).clamp(-MOST_UNITS_PER_RADIUS, MOST_UNITS_PER_RADIUS) & 0xFFFF
            }
        }
    }

    /// Loads a vector of packed samples from one `plane`, `row` rows below the index `first`. There
    /// is no bounds check, so `first` must come from [`groups`](Self::groups), and `row` must lie
    /// in that group of rows.
    #[inline(always)]
    fn load(&self, first: usize, row: usize, plane: usize) -> Ints<S> {
        let start = first + row * self.row_stride + plane * self.plane_stride;
        debug_assert!(start + Ints::<S>::LEN <= self.values.len());
        // Without the check, the filter is 5% faster with AVX-512, and 15% with AVX2.
        // SAFETY: `place` keeps a patch within the samples and their padding, all of which are in
        // `values`.
        let values = unsafe { self.values.get_unchecked(start..start + Ints::<S>::LEN) };
        Ints::<S>::from_slice(self.simd, values)
    }
}
