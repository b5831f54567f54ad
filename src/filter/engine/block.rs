//! A rectangle of the image as samples, in a layout of its own.
//!
//! Positions count in units from the block's first pixel. Colours are moved to suit the layout,
//! which keeps every difference that is in reach. So a shift means the same in any block.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::axes::Axes;
use super::gaps::{Closed, Occupied};
use super::planes::{LARGEST_EXACT, Layout, Planes, Row, Shape};
use crate::error::{Result, ensure};
use crate::filter::lattice::{Bounds, Lattice};
use crate::raster::Rect;
use crate::simd::{self, Level};

/// Values converted at a time, so that they stay in the first-level cache.
const BATCH_VALUES: usize = 2048;
/// The widest span of a channel once its gaps are closed. Differences then fit in 32 bits.
const MOST_SPAN: f64 = (1 << 30) as f64;

/// A pixel's column and row in the image.
pub(in crate::filter) type Pixel = [u32; 2];

pub(in crate::filter) struct Block {
    area: Rect,
    pixels: Planes,
    covered: [RangeInclusive<i32>; 2],
}

impl Block {
    pub fn new(lattice: &Lattice, area: Rect, level: Level) -> Result<Self> {
        let size = [area.columns.len(), area.rows.len()];
        let most_values = super::planes::most_values(size, lattice.channels() + 1);
        ensure!(
            most_values <= i32::MAX as usize,
            InvalidOption,
            "the reach is too wide for an image of so many bands; lower `spatial`, or choose fewer `bands`"
        );
        let pixels = Source {
            lattice,
            area: &area,
            level,
        }
        .planes()?;
        let spans = [&area.columns, &area.rows];
        let reach = lattice.radius().ceil() as i32;
        let covered = [0, 1].map(|axis| {
            let last = pixels.shape().position(spans[axis].len() - 1);
            let low = if spans[axis].start == 0 {
                i32::MIN
            } else {
                reach
            };
            let high = if spans[axis].end == lattice.size()[axis] {
                i32::MAX
            } else {
                last - reach
            };
            low..=high
        });
        Ok(Self {
            area,
            pixels,
            covered,
        })
    }

    pub fn axes(&self) -> Axes {
        Axes::new(self.pixels.shape().channels)
    }

    pub(super) fn samples(&self) -> &Planes {
        &self.pixels
    }

    /// Along each spatial axis, the positions from which all samples in reach are in the block. A
    /// climb that must go on from elsewhere has strayed.
    pub(super) fn covered(&self) -> &[RangeInclusive<i32>; 2] {
        &self.covered
    }

    /// Writes one coordinate of the point at which each pixel's climb starts.
    pub(super) fn starts(&self, pixels: &[Pixel], axis: usize, out: &mut [i32]) {
        let shape = self.pixels.shape();
        let corner = self.corner();
        let index = |pixel: &Pixel, axis: usize| pixel[axis] as usize - corner[axis];
        if let Some(channel) = Axes::channel(axis) {
            let colors = self.pixels.channel(channel);
            for (out, pixel) in out.iter_mut().zip(pixels) {
                *out = colors.at(index(pixel, Axes::X), index(pixel, Axes::Y));
            }
        } else {
            for (out, pixel) in out.iter_mut().zip(pixels) {
                *out = shape.position(index(pixel, axis));
            }
        }
    }

    /// The image's column and row where the block starts.
    pub fn corner(&self) -> [usize; 2] {
        [self.area.columns.start, self.area.rows.start]
    }
}

/// Where a block's colours come from.
struct Source<'a> {
    lattice: &'a Lattice<'a>,
    area: &'a Rect,
    level: Level,
}

impl Source<'_> {
    /// Nearly every block can be paired as it is, so that is tried first.
    fn planes(&self) -> Result<Planes> {
        let (mut planes, mut bounds) = self.store(Layout::Paired, &[]);
        let is_exact = |bounds: &Bounds| -LARGEST_EXACT < bounds.low && bounds.high < LARGEST_EXACT;
        if Layout::holding(&bounds) != Layout::Paired || !bounds.iter().all(is_exact) {
            drop(planes);
            let closed = self.close_gaps();
            bounds = closed.iter().map(Closed::bounds).collect();
            ensure!(
                bounds.iter().all(|bounds| bounds.span() <= MOST_SPAN),
                InvalidOption,
                "`range` is so small that half a million neighbouring values are all out of each \
                 other's reach; give a larger one"
            );
            planes = self.store(Layout::holding(&bounds), &closed).0;
        }
        planes.rows_mut().for_each(|mut row| {
            let valid = self
                .lattice
                .validity(self.area.columns.start, self.area.rows.start + row.index());
            simd::widened(
                self.level,
                #[inline(always)]
                || row.finish(&bounds, valid),
            );
        });
        Ok(planes)
    }

    /// Calls `take` with each stretch of each channel of the block's `row`, and the stretch's first
    /// column.
    #[inline(always)]
    fn read_row(&self, row: usize, mut take: impl FnMut(usize, usize, &mut [f64])) {
        let channels = self.lattice.channels();
        let width = self.area.columns.len();
        let most_len = BATCH_VALUES / channels;
        let mut batch = [0.0; BATCH_VALUES];
        for first in (0..width).step_by(most_len) {
            let len = most_len.min(width - first);
            let batch = &mut batch[..len * channels];
            self.lattice.read(
                self.area.columns.start + first,
                self.area.rows.start + row,
                batch,
            );
            for (channel, colors) in batch.chunks_exact_mut(len).enumerate() {
                take(channel, first, colors);
            }
        }
    }

    /// Returns rows that are not yet finished, and each channel's bounds. `closed` may be empty.
    fn store(&self, layout: Layout, closed: &[Closed]) -> (Planes, Vec<Bounds>) {
        let shape = Shape {
            layout,
            channels: self.lattice.channels(),
            size: [self.area.columns.len(), self.area.rows.len()],
            pitch: self.lattice.pitch(),
        };
        let empty = || vec![Bounds::EMPTY; shape.channels];
        let store_row = |bounds: &mut Vec<Bounds>, row: &mut Row| {
            simd::widened(
                self.level,
                #[inline(always)]
                || {
                    self.read_row(
                        row.index(),
                        #[inline(always)]
                        |channel, first, colors| {
                            if let Some(closed) = closed.get(channel) {
                                closed.apply(colors);
                            }
                            bounds[channel].widen(colors);
                            row.store(channel, first, colors);
                        },
                    );
                },
            );
        };
        let mut planes = Planes::new(shape);
        let of_parts = planes.rows_mut().fold(empty, |mut bounds, mut row| {
            store_row(&mut bounds, &mut row);
            bounds
        });
        let bounds = of_parts.reduce(empty, |a, b| {
            a.into_iter().zip(b).map(|(a, b)| a.and(b)).collect()
        });
        (planes, bounds)
    }

    fn close_gaps(&self) -> Vec<Closed> {
        let empty = || vec![Occupied::default(); self.lattice.channels()];
        let of_parts =
            (0..self.area.rows.len())
                .into_par_iter()
                .fold(empty, |mut occupied, row| {
                    simd::widened(
                        self.level,
                        #[inline(always)]
                        || self.read_row(row, |channel, _, colors| occupied[channel].add(colors)),
                    );
                    occupied
                });
        let occupied = of_parts.reduce(empty, |a, b| {
            a.into_iter().zip(b).map(|(a, b)| a.and(b)).collect()
        });
        occupied.into_iter().map(Occupied::close_gaps).collect()
    }
}
