//! The modes as later stages read them: a row at a time, from an image that may be borrowed.

use std::ops::{AddAssign, BitOrAssign, BitXor, Mul, Range, Sub};

use super::fast::{Followers, Sparse};
use super::lattice::Lattice;
use super::shifts::Shifts;
use crate::options::{Settings, auto};
use crate::raster::{Colors, low_bits, wrapped};

/// What the filter leaves.
#[derive(Debug, Clone)]
pub(super) enum Found {
    Exact(Shifts),
    Fast(Box<Sparse>),
}

pub(crate) struct ModeField<'a> {
    pub(super) lattice: Lattice<'a>,
    pub(super) settings: &'a Settings,
    pub(super) found: &'a Found,
}

/// Reads some columns of one row after another, which is quickest in order.
pub(crate) struct ModeRows<'a> {
    lattice: &'a Lattice<'a>,
    columns: Range<usize>,
    pub(super) source: RowSource<'a>,
}

pub(super) enum RowSource<'a> {
    Exact(&'a Shifts),
    Fast(Box<Followers<'a>>),
}

/// A float that holds a mode's coordinates exactly. Where the modes [are
/// narrow](ModeRows::is_narrow), single precision does, and a vector has twice as many.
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
    /// An integer of the same size.
    type Whole: Copy + Default + PartialEq + BitOrAssign + BitXor<Output = Self::Whole> + Into<i64>;

    fn of(value: f64) -> Self;
    fn single(self) -> f32;
    /// The nearest integer, plus a constant.
    fn wrapped(self) -> Self::Whole;
    /// As [`ModeRows::read`].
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

    /// The image that was filtered.
    pub fn colors(&self) -> &Colors<'_> {
        self.lattice.colors()
    }

    /// The image's width and height.
    pub fn size(&self) -> [usize; 2] {
        self.lattice.size()
    }

    pub fn channels(&self) -> usize {
        self.lattice.channels()
    }

    /// The lattice units in one range.
    pub fn units_per_range(&self) -> f64 {
        self.lattice.radius()
    }

    /// For each channel, the limits beyond which a sample is too far out to count in a mean.
    pub fn tame_limits(&self) -> Vec<[f64; 2]> {
        auto::tame_limits(self.colors(), |channel| self.settings.range_of(channel))
    }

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
    /// Fills `out` with the colours of the modes in row `y`, in lattice units: all of one channel,
    /// then all of the next. A pixel with no data is NaN.
    #[inline(always)]
    pub fn read(&mut self, y: usize, out: &mut [f64]) {
        if self.is_narrow() {
            return self.read_narrow(y, out);
        }
        self.lattice.read(self.columns.start, y, out);
        self.add_shifts(y, out);
    }

    /// Whether the modes are the fast mode's own 16 bits, with nothing cut off.
    pub fn is_narrow(&self) -> bool {
        matches!(self.source, RowSource::Fast(_)) && self.lattice.is_narrow()
    }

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

    /// Adds how far each pixel's colour moved.
    #[inline(always)]
    pub(super) fn add_shifts(&mut self, y: usize, colors: &mut [f64]) {
        if let RowSource::Fast(followers) = &mut self.source {
            followers.follow(y);
        }
        for (channel, colors) in colors.chunks_exact_mut(self.columns.len()).enumerate() {
            match &self.source {
                RowSource::Exact(shifts) => shifts.add_to(self.columns.start, y, channel, colors),
                RowSource::Fast(followers) => {
                    let [own, modes] = followers.channel(channel);
                    for ((color, own), mode) in colors.iter_mut().zip(own).zip(modes) {
                        *color += f64::from(mode.wrapping_sub(*own));
                    }
                }
            }
        }
    }

    /// The column and row of each mode in a whole row `y`. The shifts must have been kept.
    pub(super) fn positions(&mut self, y: usize, out: &mut [[f32; 2]]) {
        match &mut self.source {
            RowSource::Fast(followers) => {
                followers.follow(y);
                followers.positions(y, out);
            }
            RowSource::Exact(shifts) => {
                let pitch = f64::from(self.lattice.pitch());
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
