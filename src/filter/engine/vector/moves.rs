//! The second half of a step: each point moves by its totals, and goes on or stops.

use fearless_simd::prelude::*;

use super::lanes::{self, Divisor, Ints};
use super::points::{TileTable, WEIGHT, X};
use super::trails::Trails;
use crate::filter::engine::axes::Axes;
use crate::filter::engine::climbs::Climbs;

/// The stop code of a mean shift climb that reached its mode or the limit on steps. A code of 0 or
/// more means instead that it seems to have landed on another climb's path, and is the index of the
/// recorded point there.
pub(super) const ENDED: i32 = -1;
/// The stop code of a mean shift climb that left the rectangle of the image that is loaded.
pub(super) const STRAYED: i32 = -2;

/// The tables that are read and written when a set of points each move by one mean shift step.
pub(super) struct Moves<'a> {
    pub climbs: Climbs<'a>,
    /// The points to move. Afterwards it holds only those that go on climbing.
    pub points: &'a mut TileTable,
    pub totals: &'a TileTable,
    /// The table to which the points whose climbs stop are added, with their reason for stopping as
    /// a last field.
    pub stopped: &'a mut TileTable,
    pub trails: Option<&'a mut Trails>,
    /// The number of this step, from 1.
    pub steps: usize,
}

impl Moves<'_> {
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S) {
        let zero = Ints::<S>::splat(simd, 0);
        // Constant counts keep a batch in registers.
        match self.points.fields().len() {
            4 => self.move_all(simd, &mut [zero; 5]),
            6 => self.move_all(simd, &mut [zero; 7]),
            fields => self.move_all(simd, &mut vec![zero; fields + 1]),
        }
    }

    /// Moves all points by one mean shift step, a SIMD vector of them at a time. `batch` is scratch
    /// space: one vector for each column of the table of points, and one for their reasons for
    /// stopping.
    #[inline(always)]
    fn move_all<S: Simd>(&mut self, simd: S, batch: &mut [Ints<S>]) {
        let fields = batch.len() - 1;
        let len = self.points.len();
        // Points are written back no further on than they were read.
        self.points.set_len(0);
        for first in (0..len).step_by(Ints::<S>::LEN) {
            self.points.load(simd, first, &mut batch[..fields]);
            let lengths = self.move_batch(simd, first, &mut batch[..fields]);
            self.sort_out(simd, batch, Ints::<S>::LEN.min(len - first), lengths);
        }
    }

    /// Moves a SIMD vector of points, those from index `first` on, to the rounded weighted means of
    /// their windows, and returns the moves' squared lengths. It is the vector form of
    /// [`Spec::step`](crate::filter::engine::Spec::step).
    #[inline(always)]
    fn move_batch<S: Simd>(&self, simd: S, first: usize, batch: &mut [Ints<S>]) -> Ints<S> {
        let totals = &self.totals.fields()[..batch.len()];
        // Where there is no weight, the sums are 0 too.
        let weight = Divisor::<S>::new(lanes::load(simd, &totals[WEIGHT], first).max(1));
        let mut lengths = Ints::<S>::splat(simd, 0);
        for field in X..batch.len() {
            let units = weight.divide(lanes::load(simd, &totals[field], first));
            batch[field] += units;
            lengths += units * units;
        }
        lengths
    }

    /// Appends each of the first `len` points of `batch` to the table of those that go on climbing,
    /// or of those that have stopped. `lengths` holds the squared lengths of their last steps.
    #[inline(always)]
    fn sort_out<S: Simd>(&mut self, simd: S, batch: &mut [Ints<S>], len: usize, lengths: Ints<S>) {
        let in_batch = lanes::numbers(simd).simd_lt(len as i32);
        let is_last = self.steps == self.climbs.spec.max_steps();
        let fields = batch.len() - 1;
        let least_step = if is_last {
            i32::MAX
        } else {
            self.climbs.spec.least_step()
        };
        let mut goes_on = in_batch & lengths.simd_ge(least_step);
        let mut reasons = goes_on.select(
            Ints::<S>::splat(simd, STRAYED),
            Ints::<S>::splat(simd, ENDED),
        );
        for (axis, field) in [(Axes::X, X), (Axes::Y, fields - 1)] {
            let covered = &self.climbs.block.covered()[axis];
            goes_on &=
                batch[field].simd_ge(*covered.start()) & batch[field].simd_le(*covered.end());
        }
        if let Some(trails) = &mut self.trails {
            let (has_met, met) =
                trails.visit::<S>(&batch[..fields], len, goes_on, self.steps as u32);
            reasons = has_met.select(met, reasons);
            goes_on &= !has_met;
        }
        batch[fields] = reasons;
        self.points.append::<S>(&batch[..fields], goes_on);
        self.stopped.append::<S>(batch, in_batch & !goes_on);
    }
}
