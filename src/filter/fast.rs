//! The fast mode. Only a coarse grid of pixels, the leaders, climbs at first. Every other pixel takes
//! the mode of the nearby leader that is closest in the joint space, or climbs itself if none is close.
//! So edges and thin lines keep their full resolution. A wide window is also thinned to fewer samples.

use std::ops::Range;

use rayon::prelude::*;

use super::lattice::{Grid, Lattice};
use super::{Options, Run};
use crate::error::Result;
use crate::raster::Rect;
use crate::simd;

/// The most samples in a radius. Thinning costs more accuracy than anything else here: with 8, the
/// error at wide radii passes half of the unfiltered picture's.
const MOST_SAMPLES_PER_RADIUS: f64 = 11.0;
/// A pixel looks at this many leaders to each side.
const SIDE: usize = 2;
/// A pixel follows a leader within this many radii, with the squared distance in space counting half.
const CLOSE: f64 = 0.9;
/// A leader that moved less than this many radii lies on an even slope, where each pixel is its own mode.
const STILL: f64 = 0.04;
/// Steps are this much longer. Below 2, the bound guarantees that they still climb.
const STRETCH: f32 = 1.4;
/// Climbs stop at a tolerance this much larger.
const HASTE: f64 = 2.5;

/// Pixels compared with their leaders at a time.
const BLOCK: usize = 16;

/// The stretch of each step, and the tolerance.
pub(super) fn pace(options: &Options) -> (f32, f64) {
    if options.fast {
        (STRETCH, HASTE * options.tolerance)
    } else {
        (1.0, options.tolerance)
    }
}

/// How many pixels away a sample can still affect a pixel's mode.
pub(crate) fn margin(options: &Options) -> usize {
    let climb = (f64::from(pace(options).0) * options.max_steps as f64 + 1.0) * options.spatial;
    (climb.ceil() as usize)
        .saturating_add(grids(options, [0, 0]).map_or(0, |[leaders, _]| SIDE * leaders.step))
}

/// The grids of leaders and of samples, anchored to the whole image, or `None` if every pixel climbs.
pub(super) fn grids(options: &Options, origin: [usize; 2]) -> Option<[Grid; 2]> {
    let spatial = options.spatial;
    let steps = [
        (spatial / 2.0).min(3.0 + spatial / 8.0).round(),
        (spatial / MOST_SAMPLES_PER_RADIUS).ceil(),
    ];
    let grid = |step: usize| Grid {
        step,
        first: origin.map(|start| start.next_multiple_of(step) - start),
    };
    (options.fast && options.max_steps > 0 && steps[0] > 1.0)
        .then(|| steps.map(|step| grid(step as usize)))
}

impl Run<'_> {
    /// Gives each pixel of `area` a shift. Returns the number of steps taken.
    pub(super) fn approximate(
        &self,
        [grid, thinned]: [Grid; 2],
        area: &Rect,
        shifts: &mut [i16],
    ) -> Result<u64> {
        let (width, height, axes) = (
            self.pixels.width,
            self.pixels.height,
            2 + self.pixels.channels,
        );
        if [grid, thinned]
            .iter()
            .any(|grid| grid.first[0] >= width || grid.first[1] >= height)
        {
            return self.climb(self.pixels, area, self.valid, shifts);
        }
        let (leaders, thinned) = (
            self.pixels.coarse(grid),
            (thinned.step > 1).then(|| self.pixels.coarse(thinned)),
        );
        let samples = thinned.as_ref().unwrap_or(self.pixels);
        let pixel_of = |leader: usize| {
            (grid.first[1] + leader / leaders.width * grid.step) * width
                + grid.first[0]
                + leader % leaders.width * grid.step
        };
        let mut chosen = vec![false; width * height];
        let on_grid = chosen[grid.first[1] * width..]
            .par_chunks_mut(width)
            .enumerate()
            .step_by(grid.step);
        on_grid.for_each(|(y, row)| {
            for x in (grid.first[0]..width).step_by(grid.step) {
                row[x] = self
                    .valid
                    .is_none_or(|valid| valid[(grid.first[1] + y) * width + x]);
            }
        });
        let widen = |range: &Range<usize>, len: usize| {
            range.start.saturating_sub(SIDE * grid.step)..len.min(range.end + SIDE * grid.step)
        };
        let around = Rect {
            columns: widen(&area.columns, width),
            rows: widen(&area.rows, height),
        };
        self.options.progress.start(
            [area, &around]
                .iter()
                .map(|area| area.columns.len() * area.rows.len())
                .sum(),
        );
        let steps = self.climb(samples, &around, Some(&chosen), shifts)?;

        let mut moved = vec![0; leaders.width * leaders.height * axes];
        moved
            .par_chunks_mut(leaders.width * axes)
            .enumerate()
            .for_each(|(row, moved)| {
                let shifts =
                    shifts[pixel_of(row * leaders.width) * axes..].chunks(grid.step * axes);
                moved
                    .chunks_exact_mut(axes)
                    .zip(shifts)
                    .for_each(|(out, shift)| out.copy_from_slice(&shift[..axes]));
            });
        let climbed = Leaders {
            run: self,
            leaders: &leaders,
            moved: &moved,
        };
        let rows = shifts
            .par_chunks_mut(width * axes)
            .zip(chosen.par_chunks_mut(width))
            .enumerate();
        rows.filter(|(y, _)| area.rows.contains(y)).for_each_init(
            Scratch::default,
            |scratch, (y, (shifts, alone))| {
                simd::widened(
                    self.level,
                    #[inline(always)]
                    || match self.pixels.channels {
                        // Constant counts unroll the inner loops.
                        1 => climbed.follow(1, y, shifts, alone, scratch),
                        3 => climbed.follow(3, y, shifts, alone, scratch),
                        channels => climbed.follow(channels, y, shifts, alone, scratch),
                    },
                );
            },
        );
        Ok(steps + self.climb(samples, area, Some(&chosen), shifts)?)
    }
}

/// The leaders, after their climbs.
struct Leaders<'a> {
    run: &'a Run<'a>,
    leaders: &'a Lattice,
    moved: &'a [i16],
}

#[derive(Default)]
struct Scratch {
    /// The rows of leaders that are loaded, and for each row and channel their colours, padded on both
    /// sides. NaN stands for no leader.
    rows: Range<isize>,
    colors: Vec<f64>,
    /// One row of pixels, channel by channel, and those of them that are one grid step apart.
    row: Vec<f64>,
    comb: Vec<f64>,
    /// For each pixel of the comb, the least distance, with its candidate in the low bits.
    best: Vec<i32>,
}

impl Leaders<'_> {
    #[inline(always)]
    fn load(&self, rows: Range<isize>, scratch: &mut Scratch) {
        let (leaders, padded) = (self.leaders, self.leaders.width + 2 * SIDE);
        scratch.colors.clear();
        scratch
            .colors
            .resize(rows.len() * leaders.channels * padded + BLOCK, f64::NAN);
        for (row, planes) in rows
            .clone()
            .zip(scratch.colors.chunks_exact_mut(leaders.channels * padded))
        {
            let Some(row) = usize::try_from(row)
                .ok()
                .filter(|&row| row < leaders.height)
            else {
                continue;
            };
            for (channel, plane) in planes.chunks_exact_mut(padded).enumerate() {
                leaders.read(0, row, channel, &mut plane[SIDE..padded - SIDE]);
            }
            if let Some(valid) = self.run.valid {
                let Grid { step, first } = leaders.grid;
                let valid = valid[(first[1] + row * step) * self.run.pixels.width + first[0]..]
                    .iter()
                    .step_by(step);
                planes[SIDE..padded - SIDE]
                    .iter_mut()
                    .zip(valid)
                    .filter(|(_, valid)| !**valid)
                    .for_each(|(color, _)| *color = f64::NAN);
            }
        }
        scratch.rows = rows;
    }

    /// Fills in the shifts of row `y`, and marks the pixels that must climb `alone`.
    #[inline(always)]
    fn follow(
        &self,
        channels: usize,
        y: usize,
        shifts: &mut [i16],
        alone: &mut [bool],
        scratch: &mut Scratch,
    ) {
        let (pixels, Grid { step, first }) = (self.run.pixels, self.leaders.grid);
        let (width, pitch, padded) = (
            pixels.width,
            pixels.ball.pitch,
            self.leaders.width + 2 * SIDE,
        );
        let (axes, [close, still]) = (
            2 + channels,
            [CLOSE, STILL].map(|radii| (radii * pixels.ball.radius).powi(2) as i32),
        );
        // The first candidate along an axis, and the pixel's distance from it.
        let corner = |index: usize, axis: usize| {
            let from_first = index as isize - first[axis] as isize;
            let leader = from_first.div_euclid(step as isize) + 1 - SIDE as isize;
            (leader, (from_first - leader * step as isize) as i32)
        };
        let (top, down) = corner(y, 1);
        if scratch.rows != (top..top + 2 * SIDE as isize) {
            self.load(top..top + 2 * SIDE as isize, scratch);
        }
        let Scratch {
            colors,
            row,
            comb,
            best,
            ..
        } = scratch;
        row.resize(width * channels, 0.0);
        row.chunks_exact_mut(width)
            .enumerate()
            .for_each(|(channel, out)| pixels.read(0, y, channel, out));
        for phase in 0..step.min(width) {
            let ((left, across), len) = (corner(phase, 0), (width - phase).div_ceil(step));
            comb.resize(len * channels + BLOCK, 0.0);
            for (comb, row) in comb.chunks_exact_mut(len).zip(row.chunks_exact(width)) {
                comb.iter_mut()
                    .enumerate()
                    .for_each(|(index, out)| *out = row[phase + index * step]);
            }
            // A candidate's first colour in `colors`, and where it lies from the pixel, in units.
            let candidates: [_; 4 * SIDE * SIDE] = std::array::from_fn(|index| {
                let (column, row) = (index % (2 * SIDE), index / (2 * SIDE));
                let place = [(column * step) as i32 - across, (row * step) as i32 - down]
                    .map(|pixels| pixels * pitch);
                let leader =
                    (top + row as isize) * self.leaders.width as isize + left + column as isize;
                (
                    row * channels * padded + (left + SIDE as isize) as usize + column,
                    place,
                    leader,
                )
            });
            best.clear();
            for block in (0..len).step_by(BLOCK) {
                let mut least = [i32::MAX; BLOCK];
                for (number, &(start, [dx, dy], _)) in candidates.iter().enumerate() {
                    let apart = (dx * dx + dy * dy) / 2;
                    if apart > close {
                        continue;
                    }
                    let mut distances = [f64::from(apart); BLOCK];
                    for channel in 0..channels {
                        let (own, other) = (
                            &comb[channel * len + block..][..BLOCK],
                            &colors[start + channel * padded + block..][..BLOCK],
                        );
                        for lane in 0..BLOCK {
                            distances[lane] +=
                                (own[lane] - other[lane]) * (own[lane] - other[lane]);
                        }
                    }
                    for lane in 0..BLOCK {
                        let distance = if distances[lane] < 1e7 {
                            distances[lane]
                        } else {
                            1e7
                        };
                        least[lane] = least[lane].min(
                            ((distance + (3u64 << 51) as f64).to_bits() as i32) << 4
                                | number as i32,
                        );
                    }
                }
                best.extend_from_slice(&least);
            }
            best.truncate(len);
            for (index, &best) in best.iter().enumerate() {
                let (x, is_close) = (phase + index * step, best >> 4 <= close);
                let is_valid = self.run.valid.is_none_or(|valid| valid[y * width + x]);
                alone[x] = is_valid && !is_close;
                if is_valid && is_close {
                    let (start, place, leader) = candidates[best as usize & 15];
                    let moved = &self.moved[(leader + index as isize) as usize * axes..][..axes];
                    let is_still = moved
                        .iter()
                        .map(|&units| i64::from(units).pow(2))
                        .sum::<i64>()
                        <= still.into();
                    let shift = &mut shifts[x * axes..][..axes];
                    for axis in 0..axes {
                        let gap = match axis {
                            0 | 1 => place[axis],
                            _ => {
                                (colors[start + (axis - 2) * padded + index]
                                    - comb[(axis - 2) * len + index])
                                    as i32
                            }
                        };
                        shift[axis] =
                            moved[axis].saturating_add(if is_still { 0 } else { gap as i16 });
                    }
                }
            }
        }
    }
}
