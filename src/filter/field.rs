//! The modes as later stages read them: a row at a time, from an image that may be borrowed.

use std::ops::{AddAssign, BitOrAssign, BitXor, Mul, Range, Sub};

use super::fast::{Followers, Sparse};
use super::lattice::Lattice;
use super::shifts::Shifts;
use crate::options::{Settings, auto};
use crate::raster::{Colors, low_bits, wrapped};

/// The filter's result, from which each pixel's mode can be read.
#[derive(Debug, Clone)]
pub(super) enum Found {
    /// The exact filter's result: the stored displacement from each pixel to its mode.
    Exact(Shifts),
    /// The fast filter's result: a subsampled image and the modes of a coarse grid of pixels, from
    /// which the other pixels' modes are computed on demand.
    Fast(Box<Sparse>),
}

/// A borrowed view of an image together with its modes.
pub(crate) struct ModeField<'a> {
    pub(super) lattice: Lattice<'a>,
    pub(super) settings: &'a Settings,
    pub(super) found: &'a Found,
}

/// A reader of the modes in a range of columns. It is fastest when the rows are read in order.
pub(crate) struct ModeRows<'a> {
    lattice: &'a Lattice<'a>,
    columns: Range<usize>,
    pub(super) source: RowSource<'a>,
}

/// The data from which a row reader gets its modes: the exact filter's stored displacements, or the
/// fast filter's buffers, which compute each row on demand.
pub(super) enum RowSource<'a> {
    Exact(&'a Shifts),
    Fast(Box<Followers<'a>>),
}

/// A float type that holds a mode's fixed-point coordinates exactly. `f32` is enough where the
/// modes [fit 16 bits](ModeRows::is_narrow), and a SIMD vector holds twice as many of those.
pub(crate) trait Coordinate:
    Copy
    + Default
    + PartialOrd
    + From<i16>
    + From<f32>
    + Into<f64>
    + AddAssign
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    /// The integer type of the same size.
    type Whole: Copy + Default + PartialEq + BitOrAssign + BitXor<Output = Self::Whole> + Into<i64>;

    /// Converts from `f64`, rounding if need be.
    fn of(value: f64) -> Self;
    /// Converts to `f32`, rounding if need be.
    fn single(self) -> f32;
    /// Returns the nearest integer plus a fixed offset, which cancels in comparisons and
    /// differences.
    fn wrapped(self) -> Self::Whole;
    /// Fills `out` with the fixed-point colours of the modes in row `y`: all of one channel, then
    /// all of the next. A pixel with no data is NaN.
    fn read_row(rows: &mut ModeRows, y: usize, out: &mut [Self]);
}

macro_rules! coordinate {
    ($float:ty, $whole:ty, $wrapped:ident, $read:ident) => {
        impl Coordinate for $float {
            type Whole = $whole;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn single(self) -> f32 {
                self as f32
            }
            #[inline(always)]
            fn wrapped(self) -> $whole {
                $wrapped(self)
            }
            #[inline(always)]
            fn read_row(rows: &mut ModeRows, y: usize, out: &mut [Self]) {
                rows.$read(y, out);
            }
        }
    };
}
coordinate!(f32, u32, low_bits, read_narrow);
coordinate!(f64, i64, wrapped, read);

impl ModeField<'_> {
    pub fn settings(&self) -> &Settings {
        self.settings
    }

    /// Returns the colours of the image that was filtered.
    pub fn colors(&self) -> &Colors<'_> {
        self.lattice.colors()
    }

    /// Returns the image's width and height, in pixels.
    pub fn size(&self) -> [usize; 2] {
        self.lattice.size()
    }

    pub fn channels(&self) -> usize {
        self.lattice.channels()
    }

    /// Returns the number of lattice units (the filter's fixed-point colour units) in one range,
    /// which is the kernel's radius in colour.
    pub fn units_per_range(&self) -> f64 {
        self.lattice.radius
    }

    /// Returns each channel's lower and upper limit. A sample beyond them is an outlier, and must
    /// not count in a mean.
    pub fn tame_limits(&self) -> Vec<[f64; 2]> {
        auto::tame_limits(self.colors(), |channel| self.settings.range_of(channel))
    }

    /// Returns a reader of the modes in `columns`.
    pub fn rows(&self, columns: Range<usize>) -> ModeRows<'_> {
        let source = match self.found {
            Found::Exact(shifts) => RowSource::Exact(shifts),
            Found::Fast(sparse) => {
                RowSource::Fast(Followers::new(sparse, &self.lattice, columns.clone()).into())
            }
        };
        ModeRows {
            lattice: &self.lattice,
            columns,
            source,
        }
    }
}

impl ModeRows<'_> {
    /// Fills `out` with the colours of the modes in row `y`, in lattice units (the filter's
    /// fixed-point units): all of one channel, then all of the next. A pixel with no data is NaN.
    #[inline(always)]
    pub fn read(&mut self, y: usize, out: &mut [f64]) {
        if self.is_narrow() {
            return self.read_narrow(y, out);
        }
        self.lattice.read(self.columns.start, y, out);
        self.add_shifts(y, out);
    }

    /// Returns whether the modes come from the fast, approximate filter, and their fixed-point
    /// colours fit its 16-bit values without overflow.
    pub fn is_narrow(&self) -> bool {
        matches!(self.source, RowSource::Fast(_)) && self.lattice.is_narrow()
    }

    /// Fills `out` with the fixed-point colours of the modes in row `y`, channel by channel,
    /// straight from the fast filter's 16-bit values. The modes must [fit those](Self::is_narrow).
    #[inline(always)]
    fn read_narrow<T: Coordinate>(&mut self, y: usize, out: &mut [T]) {
        let RowSource::Fast(followers) = &mut self.source else {
            unreachable!("only the fast mode is narrow");
        };
        followers.follow(y);
        for (channel, out) in out.chunks_exact_mut(self.columns.len()).enumerate() {
            let [_, modes] = followers.channel(channel);
            for (out, &mode) in out.iter_mut().zip(modes) {
                *out = mode.into();
            }
            self.lattice.mark_gaps(self.columns.start, y, out);
        }
    }

    /// Adds to `colors`, channel by channel, the difference between the colour of each mode in row
    /// `y` and that of its pixel, in lattice units (the filter's fixed-point units).
    #[inline(always)]
    pub(super) fn add_shifts(&mut self, y: usize, colors: &mut [f64]) {
        if let RowSource::Fast(followers) = &mut self.source {
            followers.follow(y);
        }
        for (channel, colors) in colors.chunks_exact_mut(self.columns.len()).enumerate() {
            match &self.source {
                RowSource::Exact(shifts) => shifts.add_to(self.columns.start, y, channel, colors),
                RowSource::Fast(followers) => {
                    let [starts, modes] = followers.channel(channel);
                    for ((color, start), mode) in colors.iter_mut().zip(starts).zip(modes) {
                        *color += f64::from(mode.wrapping_sub(*start));
                    }
                }
            }
        }
    }

    /// Writes the column and row of each mode in row `y`, or NaN for a pixel with no data. The
    /// reader must cover all columns, and the filter must have been told to keep positions.
    pub(super) fn positions(&mut self, y: usize, out: &mut [[f32; 2]]) {
        match &mut self.source {
            RowSource::Fast(followers) => {
                followers.follow(y);
                followers.positions(y, out);
            }
            RowSource::Exact(shifts) => {
                let pitch = f64::from(self.lattice.pitch);
                for axis in 0..2 {
                    let mut units = vec![0.0; out.len()];
                    shifts.add_to(0, y, self.lattice.channels() + axis, &mut units);
                    for (x, out) in out.iter_mut().enumerate() {
                        out[axis] = ([x, y][axis] as f64 + units[x] / pitch) as f32;
                    }
                }
            }
        }
        for (out, &has_data) in out
            .iter_mut()
            .zip(self.lattice.validity(0, y).unwrap_or_default())
        {
            *out = if has_data { *out } else { [f32::NAN; 2] };
        }
    }
}
