//! The iteration: each pixel moves to the mean of the samples in reach until it stays put.

use crate::error::Result;
use crate::progress::Progress;
use crate::raster::Rect;

/// The columns and rows of a tile, whose pixels climb together. Their windows share the cache, and
/// one pixel's step fills the wait for another's.
pub(super) const TILE: [usize; 2] = [32, 8];

/// A way to add up the samples in reach of a point.
pub(super) trait Sums {
    /// The length of a point's record: a multiple of 4 that holds a weight, x, y and the colour.
    fn record(&self) -> usize;

    /// For pixel `(x, y)` moved by `shift[1..]`, writes the total weight in reach to `out[0]`, and the
    /// weighted differences from the point to the rest. All are exact before they become `f32`.
    fn sums(&mut self, x: usize, y: usize, shift: &[i32], out: &mut [f32]);
}

/// The climbs of some rows of pixels.
pub(super) struct Climbs<'a> {
    pub area: Rect,
    pub width: usize,
    /// x, y and the colour channels.
    pub axes: usize,
    pub valid: Option<&'a [bool]>,
    /// A climb goes on after a step whose squared length is at least this.
    pub least_step: i32,
    pub max_steps: usize,
    pub progress: &'a Progress,
    /// Receives how far each pixel moved, from the start of the area's first row on.
    pub shifts: &'a mut [i16],
}

impl Climbs<'_> {
    /// Returns the number of steps taken.
    #[inline(always)]
    pub fn run(self, mut search: impl Sums) -> Result<u64> {
        let (record, capacity) = (search.record(), TILE[0] * TILE[1]);
        let mut pixels: Vec<(u32, u32)> = Vec::with_capacity(capacity);
        let (mut shifts, mut sums) = (vec![0; capacity * record], vec![0.0; capacity * record]);
        let (mut active, mut steps) = (Vec::with_capacity(capacity), 0);
        for left in self.area.columns.clone().step_by(TILE[0]) {
            let columns = left..self.area.columns.end.min(left + TILE[0]);
            pixels.clear();
            for y in self.area.rows.clone() {
                let valid =
                    columns.clone().filter(|x| self.valid.is_none_or(|valid| valid[y * self.width + x]));
                pixels.extend(valid.map(|x| (x as u32, y as u32)));
            }
            shifts.fill(0);
            active.clear();
            active.extend(0..pixels.len());
            for _ in 0..self.max_steps {
                self.progress.check()?;
                steps += active.len() as u64;
                for (&point, out) in active.iter().zip(sums.chunks_exact_mut(record)) {
                    let (x, y) = pixels[point];
                    search.sums(x as usize, y as usize, &shifts[point * record..][..record], out);
                }
                let mut kept = 0;
                for (index, sums) in sums.chunks_exact(record).take(active.len()).enumerate() {
                    let point = active[index];
                    active[kept] = point;
                    kept +=
                        usize::from(step(sums, &mut shifts[point * record..][..record]) >= self.least_step);
                }
                active.truncate(kept);
                if kept == 0 {
                    break;
                }
            }
            for (&(x, y), shift) in pixels.iter().zip(shifts.chunks_exact(record)) {
                let pixel = (y as usize - self.area.rows.start) * self.width + x as usize;
                // Each step raises the density by a share of its squared length, so 200 steps cannot
                // cover the 64 radii that 16 bits hold.
                for (out, &units) in self.shifts[pixel * self.axes..][..self.axes].iter_mut().zip(&shift[1..])
                {
                    *out = units.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
                }
            }
            self.progress.advance(columns.len() * self.area.rows.len());
        }
        Ok(steps)
    }
}

/// Moves `shift` by the mean difference, rounded to the lattice, and returns the squared length of the step.
#[inline(always)]
fn step(sums: &[f32], shift: &mut [i32]) -> i32 {
    const ROUNDER: f32 = (3 << 22) as f32;
    let (weight, mut length) = (if sums[0] > 0.0 { sums[0] } else { 1.0 }, 0i32);
    for (group, (sums, shift)) in sums.as_chunks::<4>().0.iter().zip(shift.as_chunks_mut::<4>().0).enumerate()
    {
        for lane in 0..4 {
            let units =
                ((sums[lane] / weight + ROUNDER).to_bits() as i32).wrapping_sub(ROUNDER.to_bits() as i32);
            let units = if group == 0 && lane == 0 { 0 } else { units };
            shift[lane] = shift[lane].wrapping_add(units);
            length = length.wrapping_add(units.wrapping_mul(units));
        }
    }
    length
}
