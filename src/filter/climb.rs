//! The iteration: each pixel moves to the mean of the samples in reach until it stays put.

use fearless_simd::{f32x4, i32x4, prelude::*};

use super::lattice::Lattice;
use super::trails::Trails;
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::Rect;

/// The pixel that a climb starts from.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub pixel: [u32; 2],
    /// A sample close to it, and how far the pixel is from that in lattice units. They are the pixel
    /// itself and 0, unless the samples are a coarse grid.
    pub sample: [u32; 2],
    pub offset: [i32; 2],
}

/// A way to add up the samples in reach of a point.
pub(super) trait Sums {
    /// The length of a point's record: a multiple of 4 that holds a weight, x, y and the colour.
    fn record(&self) -> usize;

    /// For each active start, moved by its shift, writes a record: the total weight in reach, then the
    /// weighted differences from the point. All are exact before they become `f32`.
    fn wave(&mut self, wave: Wave);
}

/// One step of many points.
pub(super) struct Wave<'a> {
    pub starts: &'a [Start],
    /// One record per start.
    pub shifts: &'a [i32],
    /// The starts that are still climbing. They may be put in another order.
    pub active: &'a mut [u32],
    /// One record per active point, in that order.
    pub out: &'a mut [f32],
}

impl Wave<'_> {
    /// Each active point's start, shift and output.
    #[inline(always)]
    pub fn points(&mut self, record: usize) -> impl Iterator<Item = (&Start, &[i32], &mut [f32])> {
        let (starts, shifts) = (self.starts, self.shifts);
        let points = self
            .active
            .iter()
            .map(|&point| point as usize)
            .zip(self.out.chunks_exact_mut(record));
        points.map(move |(point, out)| (&starts[point], &shifts[point * record..][..record], out))
    }
}

/// The climbs of some rows of pixels.
pub(super) struct Climbs<'a> {
    pub pixels: &'a Lattice,
    pub samples: &'a Lattice,
    pub area: Rect,
    /// Which pixels of the image climb, if not all.
    pub chosen: Option<&'a [bool]>,
    /// What each step is multiplied by: 1, or up to 1.4 in the fast mode.
    pub stretch: f32,
    /// A climb goes on after a step whose squared length is at least this.
    pub least_step: i32,
    pub max_steps: usize,
    pub shares_trails: bool,
    pub progress: &'a Progress,
    /// Receives how far each pixel moved, from the start of the area's first row on.
    pub shifts: &'a mut [i16],
}

impl Climbs<'_> {
    /// Returns the number of steps taken.
    #[inline(always)]
    pub fn run(self, simd: impl Simd, mut search: impl Sums) -> Result<u64> {
        let (record, width, axes) = (search.record(), self.pixels.width, 2 + self.pixels.channels);
        let (mut starts, mut active) = (Vec::new(), Vec::new());
        let (mut shifts, mut sums, mut steps) = (Vec::new(), Vec::new(), 0);
        let mut trails = Trails::default();
        let mut columns = self.area.columns.clone().peekable();
        while columns.peek().is_some() {
            starts.clear();
            let passed = self.gather(&mut columns, &mut starts);
            shifts.clear();
            shifts.resize(starts.len() * record, 0);
            sums.resize(starts.len() * record, 0.0);
            active.clear();
            active.extend(0..starts.len() as u32);
            let shares = self.shares_trails
                && !starts.is_empty()
                && trails.begin(self.pixels, &starts, record);
            for steps_left in (0..self.max_steps).rev().take_while(|_| !starts.is_empty()) {
                self.progress.check()?;
                steps += active.len() as u64;
                search.wave(Wave {
                    starts: &starts,
                    shifts: &shifts,
                    active: &mut active,
                    out: &mut sums,
                });
                let mut kept = 0;
                for (index, sums) in sums.chunks_exact(record).take(active.len()).enumerate() {
                    let point = active[index];
                    active[kept] = point;
                    let shift = &mut shifts[point as usize * record..][..record];
                    let goes_on = step(simd, self.stretch, sums, shift) >= self.least_step;
                    kept += usize::from(if shares {
                        trails.arrive(point as usize, shift, goes_on, steps_left)
                    } else {
                        goes_on
                    });
                }
                active.truncate(kept);
                if kept == 0 {
                    break;
                }
            }
            if shares {
                steps += trails.finish(&mut shifts, record);
            }
            for (Start { pixel: [x, y], .. }, shift) in
                starts.iter().zip(shifts.chunks_exact(record))
            {
                let pixel = (*y as usize - self.area.rows.start) * width + *x as usize;
                // Each step raises the density by a share of its squared length, so 200 steps cannot
                // cover the 64 radii that 16 bits hold.
                for (out, &units) in self.shifts[pixel * axes..][..axes]
                    .iter_mut()
                    .zip(&shift[1..])
                {
                    *out = units.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
                }
            }
            self.progress.advance(passed);
        }
        Ok(steps)
    }

    /// Takes columns until they hold a tile's worth of chosen pixels. Returns how many pixels it passed.
    #[inline(always)]
    fn gather(&self, columns: &mut impl Iterator<Item = usize>, starts: &mut Vec<Start>) -> usize {
        let (width, mut passed) = (self.pixels.width, 0);
        let rows: Vec<_> = self
            .area
            .rows
            .clone()
            .map(|y| (y, self.samples.locate(y, 1)))
            .collect();
        // The second limit keeps the distances within a tile far from overflow.
        while starts.len() < self.samples.tile().iter().product() && passed < rows.len() << 16 {
            let Some(x) = columns.next() else { break };
            let (column, across) = self.samples.locate(x, 0);
            for &(y, (row, down)) in rows
                .iter()
                .filter(|row| self.chosen.is_none_or(|chosen| chosen[row.0 * width + x]))
            {
                starts.push(Start {
                    pixel: [x as u32, y as u32],
                    sample: [column, row],
                    offset: [across, down],
                });
            }
            passed += rows.len();
        }
        passed
    }
}

/// Moves `shift` by the mean difference, rounded to the lattice, and returns the squared length of the step.
/// The weight is divided like the rest, since whole vectors are faster, and adds 1 that is taken off again.
#[inline(always)]
fn step<S: Simd>(simd: S, stretch: f32, sums: &[f32], shift: &mut [i32]) -> i32 {
    const ROUNDER: f32 = (3 << 22) as f32;
    let (weight, mut squares) = (
        if sums[0] > 0.0 {
            sums[0] / stretch
        } else {
            1.0
        },
        i32x4::splat(simd, 0),
    );
    for (sums, shift) in sums.chunks_exact(4).zip(shift.chunks_exact_mut(4)) {
        let units = (f32x4::from_slice(simd, sums) / weight + ROUNDER).bitcast::<i32x4<S>>()
            - ROUNDER.to_bits() as i32;
        (i32x4::from_slice(simd, shift) + units).store_slice(shift);
        squares += units * units;
    }
    squares.reduce_sum() - 1
}
