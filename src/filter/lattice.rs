//! Pixels as points on an integer lattice in the joint space.
//!
//! Every axis has the same unit, 1/256 of a radius or a little less. Sums of whole numbers do not
//! depend on the order of addition, so every search, vector width and thread count gives the same modes.

use rayon::prelude::*;

use super::{Kernel, Options, Settings};
use crate::raster::{Colors, round};
use crate::simd::{self, Level};

const LEAST_UNITS_PER_RADIUS: f64 = 256.0;
/// The most pairs of 16-bit coordinates that have a kernel of their own: seven bands and the row.
const MAX_PAIRS: usize = 4;
/// A load may run this many values past the last pixel. Those lanes are masked off.
const OVERRUN: usize = 16;
/// Added to the row coordinate of a pixel with no data, to put it out of every reach.
const FAR_ROW: i32 = 1 << 14;
/// A stretched step can land this many units outside the span of the colours.
const OVERSHOOT: f64 = 256.0;
/// Colours are held within this many units, so that their differences stay finite.
const LARGEST: f64 = 1e300;
/// The colour of a pixel with no data in the wide layout.
const FAR_COLOR: f64 = 1e305;
/// The radius, in samples, from which groups of points beat single ones, as timed on photos.
const GROUPS_PAY_FROM: f64 = 12.0;
/// Pixels converted at a time, so that they stay in the first-level cache.
const BATCH: usize = 256;

/// The kernel's ball on the lattice.
#[derive(Debug, Clone)]
pub(crate) struct Ball {
    /// Units between neighbouring pixels.
    pub pitch: i32,
    /// In units.
    pub radius: f64,
    /// The largest squared distance inside.
    pub limit: i32,
    /// For each distance along a row, the furthest distance along a column that is still inside.
    pub half_chord: Vec<i32>,
    reciprocal: i64,
}

impl Ball {
    fn new(pitch: i32, radius: f64) -> Self {
        let limit = (radius * radius) as i32;
        let half_chord = (0..=limit.isqrt())
            .map(|across| (limit - across * across).isqrt())
            .collect();
        Self {
            pitch,
            radius,
            limit,
            half_chord,
            reciprocal: (1 << 36) / i64::from(pitch),
        }
    }

    /// The indices below `len` that lie from `from` to `to` units past `index`.
    #[inline(always)]
    pub fn span(&self, index: usize, from: i32, to: i32, len: usize) -> (usize, usize) {
        // Floor division by the pitch. The half unit keeps exact multiples clear of rounding.
        let pixels = |units: i32| ((2 * i64::from(units) + 1) * self.reciprocal) >> 37;
        let (first, last) = (index as i64 - pixels(-from), index as i64 + pixels(to));
        (
            first.max(0) as usize,
            (last + 1).clamp(0, len as i64) as usize,
        )
    }
}

/// Row by row, and within a row one plane after another.
#[derive(Debug, Clone)]
pub(super) struct Planes<T> {
    pub values: Vec<T>,
    pub count: usize,
    pub stride: usize,
}

impl<T: Copy + Default> Planes<T> {
    fn new(width: usize, height: usize, count: usize) -> Self {
        // An odd number of cache lines per row keeps a window's rows out of each other's cache sets.
        let (row, line) = (width * count, 64 / size_of::<T>());
        let stride = if row < 8 * line {
            row
        } else {
            (row.div_ceil(line) | 1) * line
        };
        Self {
            values: vec![T::default(); stride * height + OVERRUN],
            count,
            stride,
        }
    }
}

#[derive(Debug, Clone)]
pub(super) enum Layout {
    /// Pairs of 16-bit coordinates: the colours less `lowest`, then the row, which may wrap.
    Packed {
        planes: Planes<i32>,
        lowest: Vec<f64>,
    },
    /// Whole numbers in `f64`, for any kernel, band count and span of values.
    Wide(Planes<f64>),
}

#[derive(Debug, Clone)]
pub(crate) struct Lattice {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub ball: Ball,
    /// Units per unit of colour, for each channel.
    pub(super) scale: Vec<f64>,
    /// The diagonal of the box around all colours, in radii.
    pub(super) extent: f64,
    pub(super) layout: Layout,
    /// Which pixels of the image these are.
    pub(super) grid: Grid,
}

/// Every `step`-th pixel, from the column and row `first` on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grid {
    pub step: usize,
    pub first: [usize; 2],
}

/// The lowest and highest coordinate of each channel.
type Bounds = Vec<(f64, f64)>;

impl Lattice {
    pub(super) fn new(
        colors: &Colors,
        settings: &Settings,
        options: &Options,
        level: Level,
    ) -> Self {
        let (width, height, channels) = (
            colors.raster.width(),
            colors.raster.height(),
            colors.channels(),
        );
        let pitch = (LEAST_UNITS_PER_RADIUS / options.spatial).ceil();
        let ball = Ball::new(pitch as i32, pitch * options.spatial);
        let scale: Vec<f64> = (0..channels)
            .map(|channel| (ball.radius / settings.range_of(channel)).min(LARGEST))
            .collect();
        let source = Source {
            colors,
            scale: &scale,
            level,
        };
        let packed = (options.kernel == Kernel::Flat && channels < 2 * MAX_PAIRS)
            .then(|| source.packed(ball.pitch));
        let (layout, bounds) = packed.flatten().unwrap_or_else(|| source.wide());
        let extent = bounds
            .iter()
            .map(|(low, high)| (high - low).max(0.0))
            .fold(0.0, f64::hypot)
            / ball.radius;
        Self {
            width,
            height,
            channels,
            ball,
            scale,
            extent,
            layout,
            grid: Grid {
                step: 1,
                first: [0, 0],
            },
        }
    }

    /// The samples on `grid` alone, at the same places on the lattice.
    pub(super) fn coarse(&self, grid: Grid) -> Self {
        fn pick<T: Copy + Default + Send + Sync>(
            fine: &Planes<T>,
            fine_width: usize,
            grid: Grid,
            [width, height]: [usize; 2],
        ) -> Planes<T> {
            let mut planes = Planes::new(width, height, fine.count);
            planes
                .values
                .par_chunks_mut(planes.stride)
                .take(height)
                .enumerate()
                .for_each(|(y, row)| {
                    let source = &fine.values
                        [(grid.first[1] + y * grid.step) * fine.stride + grid.first[0]..];
                    for (index, plane) in row.chunks_exact_mut(width).take(fine.count).enumerate() {
                        plane
                            .iter_mut()
                            .zip(source[index * fine_width..].iter().step_by(grid.step))
                            .for_each(|(out, value)| *out = *value);
                    }
                });
            planes
        }
        let size = [0, 1]
            .map(|axis| ([self.width, self.height][axis] - grid.first[axis]).div_ceil(grid.step));
        let layout = match &self.layout {
            Layout::Packed { planes, lowest } => Layout::Packed {
                planes: pick(planes, self.width, grid, size),
                lowest: lowest.clone(),
            },
            Layout::Wide(planes) => Layout::Wide(pick(planes, self.width, grid, size)),
        };
        let ball = Ball::new(self.ball.pitch * grid.step as i32, self.ball.radius);
        Self {
            width: size[0],
            height: size[1],
            ball,
            layout,
            grid,
            scale: self.scale.clone(),
            ..*self
        }
    }

    /// Whether a window holds so many samples that points do better to share its scan.
    pub(super) fn has_wide_window(&self) -> bool {
        self.ball.radius > GROUPS_PAY_FROM * f64::from(self.ball.pitch)
    }

    /// The columns and rows of samples in a tile, whose pixels climb together. Their windows share the cache,
    /// and one pixel's step fills the wait for another's. Groups need more pixels to choose from.
    pub(super) fn tile(&self) -> [usize; 2] {
        if self.has_wide_window() {
            [64, 48]
        } else {
            [32, 32]
        }
    }

    /// For a pixel's column (axis 0) or row, the sample at or just before it, and the units from there.
    #[inline(always)]
    pub(super) fn locate(&self, index: usize, axis: usize) -> (u32, i32) {
        let (step, from_first) = (
            self.grid.step as i32,
            index as i32 - self.grid.first[axis] as i32,
        );
        let sample = from_first.max(0) / step;
        (
            sample as u32,
            (from_first - sample * step) * (self.ball.pitch / step),
        )
    }

    /// Fills `out` with one channel of row `y`, from column `x` on.
    #[inline(always)]
    pub fn read(&self, x: usize, y: usize, channel: usize, out: &mut [f64]) {
        match &self.layout {
            Layout::Packed { planes, lowest } => {
                let pairs = &planes.values[y * planes.stride + channel / 2 * self.width + x..];
                let (bits, lowest) = (16 * (channel % 2), lowest[channel]);
                out.iter_mut()
                    .zip(pairs)
                    .for_each(|(out, pair)| *out = f64::from(pair >> bits & 0xFFFF) + lowest);
            }
            Layout::Wide(planes) => {
                out.copy_from_slice(
                    &planes.values[y * planes.stride + channel * self.width + x..][..out.len()],
                );
            }
        }
    }

    #[inline(always)]
    pub fn color(&self, x: usize, y: usize, channel: usize) -> f64 {
        let mut value = [0.0];
        self.read(x, y, channel, &mut value);
        value[0]
    }
}

struct Source<'a> {
    colors: &'a Colors,
    scale: &'a [f64],
    level: Level,
}

impl Source<'_> {
    /// Hands `store` each batch of lattice colours, with its row's storage, its channel and its column.
    fn fill<T: Send>(
        &self,
        planes: &mut Planes<T>,
        store: impl Fn(&mut [T], usize, usize, &[f64]) + Sync,
    ) -> Bounds {
        let (width, height, channels) = (
            self.colors.raster.width(),
            self.colors.raster.height(),
            self.scale.len(),
        );
        let start = || {
            (
                vec![(f64::MAX, f64::MIN); channels],
                vec![0.0; BATCH * channels],
            )
        };
        let rows = planes
            .values
            .par_chunks_mut(planes.stride)
            .take(height)
            .enumerate();
        let parts = rows.fold(start, |(mut bounds, mut batch), (y, row)| {
            simd::widened(
                self.level,
                #[inline(always)]
                || {
                    for x in (0..width).step_by(BATCH) {
                        let (first, len) = (y * width + x, BATCH.min(width - x));
                        let valid = self
                            .colors
                            .valid
                            .as_ref()
                            .map(|valid| &valid[first..first + len]);
                        self.colors.read(first, &mut batch[..len * channels]);
                        for (channel, values) in
                            batch.chunks_exact_mut(len).take(channels).enumerate()
                        {
                            quantise(values, valid, self.scale[channel], &mut bounds[channel]);
                            store(row, channel, x, values);
                        }
                    }
                },
            );
            (bounds, batch)
        });
        let widest = |a: Bounds, b: Bounds| {
            a.iter()
                .zip(b)
                .map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)))
                .collect()
        };
        parts.map(|part| part.0).reduce(|| start().0, widest)
    }

    fn wide(&self) -> (Layout, Bounds) {
        let width = self.colors.raster.width();
        let mut planes = Planes::new(width, self.colors.raster.height(), self.scale.len());
        let bounds = self.fill(&mut planes, |row, channel, x, values| {
            for (out, value) in row[channel * width + x..].iter_mut().zip(values) {
                *out = if value.is_nan() { FAR_COLOR } else { *value };
            }
        });
        (Layout::Wide(planes), bounds)
    }

    /// `None` if the colours span too many radii for 16-bit differences and 32-bit squares.
    fn packed(&self, pitch: i32) -> Option<(Layout, Bounds)> {
        let (width, height) = (self.colors.raster.width(), self.colors.raster.height());
        let low_bits = |whole: f64| (whole + (3u64 << 51) as f64).to_bits() as i32 & 0xFFFF;
        let mut planes = Planes::<i32>::new(width, height, self.scale.len() / 2 + 1);
        let bounds = self.fill(
            &mut planes,
            #[inline(always)]
            |row, channel, x, values| {
                for (pair, value) in row[channel / 2 * width + x..].iter_mut().zip(values) {
                    let bits = low_bits(*value);
                    *pair = if channel % 2 == 0 {
                        bits
                    } else {
                        *pair | bits << 16
                    };
                }
            },
        );
        let squares: f64 = bounds
            .iter()
            .map(|(low, high)| (high - low + OVERSHOOT).powi(2))
            .sum();
        let fits = |&(low, high): &(f64, f64)| {
            low <= high && high - low + 2.0 * OVERSHOOT <= f64::from(i16::MAX) && high.abs() < 1e15
        };
        if !bounds.iter().all(fits)
            || squares + 2.0 * f64::from(FAR_ROW).powi(2) > f64::from(i32::MAX)
        {
            return None;
        }
        let lowest: Vec<f64> = bounds.iter().map(|bound| bound.0 - OVERSHOOT).collect();
        let bias = |slot: usize| lowest.get(slot).map_or(0, |&lowest| low_bits(lowest));
        let count = planes.count;
        planes
            .values
            .par_chunks_mut(planes.stride)
            .take(height)
            .enumerate()
            .for_each(|(y, row)| {
                for (index, plane) in row.chunks_exact_mut(width).take(count).enumerate() {
                    let (is_last, place) = (index == count - 1, (y as i32).wrapping_mul(pitch));
                    let (low, high) = (
                        bias(2 * index),
                        if is_last {
                            place.wrapping_neg()
                        } else {
                            bias(2 * index + 1)
                        },
                    );
                    for pair in plane.iter_mut() {
                        *pair = pair.wrapping_sub(low) & 0xFFFF
                            | (*pair >> 16).wrapping_sub(high) << 16;
                    }
                    if let Some(valid) = &self.colors.valid {
                        let far = if is_last {
                            place.wrapping_add(FAR_ROW) << 16
                        } else {
                            0
                        };
                        plane
                            .iter_mut()
                            .zip(&valid[y * width..])
                            .filter(|(_, valid)| !**valid)
                            .for_each(|(pair, _)| *pair = far);
                    }
                }
            });
        Some((Layout::Packed { planes, lowest }, bounds))
    }
}

/// Scales and rounds `values`, makes NaN of those that are not valid, and widens `bounds` to the rest.
#[inline(always)]
fn quantise(values: &mut [f64], valid: Option<&[bool]>, scale: f64, bounds: &mut (f64, f64)) {
    values
        .iter_mut()
        .for_each(|value| *value = round((*value * scale).clamp(-LARGEST, LARGEST)));
    if let Some(valid) = valid {
        values
            .iter_mut()
            .zip(valid)
            .for_each(|(value, &valid)| *value = if valid { *value } else { f64::NAN });
    }
    let (low, high) = *bounds;
    if values.iter().fold(false, |outside, &value| {
        outside | (value < low) | (value > high)
    }) {
        *bounds = values.iter().fold(*bounds, |(low, high), &value| {
            (low.min(value), high.max(value))
        });
    }
}
