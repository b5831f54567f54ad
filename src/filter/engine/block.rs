//! A rectangle of the image, converted to the samples that the climbs read.
//!
//! Positions are in lattice units from the block's first pixel. Colours are offset to fit the
//! storage layout, which preserves every difference within one radius. So a shift means the same in
//! any block.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::axes::Axes;
use super::gaps::{Closed, Occupied};
use super::planes::{GridShape, LARGEST_EXACT, Packing, Planes, Row};
use crate::error::{Result, ensure};
use crate::filter::lattice::{Bounds, Lattice};
use crate::raster::Rect;
use crate::simd::{self, Level};

/// Number of values that are converted at a time, so that they stay in the first-level cache.
const BATCH_VALUES: usize = 2048;
/// Widest accepted span of a channel's values in one block of the image, in lattice units (fixed
/// point, about 256 to the kernel's radius), after wide empty intervals between them have been
/// shrunk. Differences then fit in 32 bits.
const MOST_SPAN: f64 = (1 << 30) as f64;

/// A pixel's column and row in the image.
pub(in crate::filter) type PixelXy = [u32; 2];

/// A rectangle of the image, converted to the packed fixed-point samples that mean shift reads. It
/// holds the pixels to be filtered and a margin around them.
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
        let pixels = ColorSource {
            lattice,
            area: &area,
            level,
        }
        .planes()?;
        let spans = [&area.columns, &area.rows];
        let reach = lattice.radius.ceil() as i32;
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

    /// Returns, for x and for y, the fixed-point positions at which the kernel covers only pixels
    /// that this rectangle holds. A climb that has to go on from any other position has strayed,
    /// and is repeated with a wider margin.
    pub(super) fn covered(&self) -> &[RangeInclusive<i32>; 2] {
        &self.covered
    }

    /// Writes to `out` each pixel's fixed-point coordinate along `axis` (x, y or a colour channel),
    /// which is where its mean shift climb starts.
    pub(super) fn starts(&self, pixels: &[PixelXy], axis: usize, out: &mut [i32]) {
        let shape = self.pixels.shape();
        let corner = self.corner();
        let index = |pixel: &PixelXy, axis: usize| pixel[axis] as usize - corner[axis];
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

    /// Returns the column and row in the image of the block's first pixel.
    pub fn corner(&self) -> [usize; 2] {
        [self.area.columns.start, self.area.rows.start]
    }
}

/// A rectangle of the image whose colours are to be read and packed for the filter.
struct ColorSource<'a> {
    lattice: &'a Lattice<'a>,
    area: &'a Rect,
    level: Level,
}

impl ColorSource<'_> {
    /// Reads the rectangle's colours into a packed grid of samples. Two 16-bit coordinates in each
    /// 32-bit value nearly always suffice, so that is tried first. Only if it fails are wide empty
    /// intervals between the colours shrunk, and the layout chosen again.
    fn planes(&self) -> Result<Planes> {
        let (mut planes, mut bounds) = self.store(Packing::Paired, &[]);
        let is_exact = |bounds: &Bounds| -LARGEST_EXACT < bounds.low && bounds.high < LARGEST_EXACT;
        if Packing::holding(&bounds) != Packing::Paired || !bounds.iter().all(is_exact) {
            drop(planes);
            let closed = self.close_gaps();
            bounds = closed.iter().map(Closed::bounds).collect();
            ensure!(
                bounds.iter().all(|bounds| bounds.span() <= MOST_SPAN),
                InvalidOption,
                "`range` is so small that half a million neighbouring values are all out of each \
                 other's reach; give a larger one"
            );
            planes = self.store(Packing::holding(&bounds), &closed).0;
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

    /// Reads one `row` of the rectangle in batches of pixels. For each batch and channel, calls
    /// `take` with the channel, the batch's first column and its fixed-point colours.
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

    /// Packs the rectangle's colours in `layout`, and returns the grid with each channel's least
    /// and greatest value. The rows still need [`Row::finish`]. `closed` holds each channel's
    /// remapping that shrinks wide empty intervals between colours, or is empty to store them as
    /// they are.
    fn store(&self, layout: Packing, closed: &[Closed]) -> (Planes, Vec<Bounds>) {
        let shape = GridShape {
            layout,
            channels: self.lattice.channels(),
            size: [self.area.columns.len(), self.area.rows.len()],
            pitch: self.lattice.pitch,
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

    /// Returns for each channel a remapping of the rectangle's colours that shrinks the wide empty
    /// intervals between them, so that they fit fewer bits. It changes no mean shift step.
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
