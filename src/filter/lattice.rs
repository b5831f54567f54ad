//! Pixels as points on an integer lattice in the joint space.
//!
//! Every axis has the same unit, 1/256 of a radius or a little less. Sums of whole numbers do not
//! depend on the order of addition, so every back end and thread count gives the same modes.

use rayon::prelude::*;

use crate::options::Settings;
use crate::raster::{Colors, Space, Stored, round};
use crate::simd;

const LEAST_UNITS_PER_RADIUS: f64 = 256.0;
/// A radius is under this many units: the pitch is rounded up by less than one, and a radius has at
/// most 256 pixels.
pub(super) const MOST_UNITS_PER_RADIUS: i32 = 512;
/// Colours are held within this many units, so that their differences stay finite.
const LARGEST: f64 = 1e300;

/// An image, and the units in which the filter sees it. Colours are converted as they are read.
#[derive(Debug, Clone)]
pub(super) struct Lattice<'a> {
    colors: Colors<'a>,
    pitch: i32,
    radius: f64,
    /// Units per unit of colour, for each channel.
    scales: Vec<f64>,
    /// The converted colours if they are kept, row by row and within a row channel by channel.
    kept: Option<&'a [i16]>,
}

impl<'a> Lattice<'a> {
    pub fn new(colors: Colors<'a>, settings: &Settings) -> Self {
        let spatial = settings.spatial();
        let pitch = (LEAST_UNITS_PER_RADIUS / spatial).ceil();
        let radius = pitch * spatial;
        let scale = |channel: usize| (radius / settings.range_of(channel)).min(LARGEST);
        let scales = (0..colors.channels()).map(scale).collect();
        Self {
            colors,
            pitch: pitch as i32,
            radius,
            scales,
            kept: None,
        }
    }

    /// Converts Lab or Luv once, into `memory`, if it fits 16 bits. Else each pixel is converted
    /// about three times: for its block, for the margins of others, and for the result.
    pub fn keeping_colors(self, memory: &'a mut Vec<i16>) -> Self {
        /// No coordinate of an sRGB colour is larger.
        const LARGEST_COORDINATE: f64 = 180.0;
        if self.colors.space == Space::Raw || LARGEST_COORDINATE * self.scales[0] > i16::MAX.into()
        {
            return self;
        }
        let [width, height] = self.size();
        let row_len = width * self.channels();
        memory.resize(row_len * height, 0);
        let keep_row = |colors: &mut Vec<f64>, (y, row): (usize, &mut [i16])| {
            simd::widened(
                simd::level(),
                #[inline(always)]
                || {
                    self.colors.read(0, y, colors);
                    let scale = self.scales[0];
                    for (kept, color) in row.iter_mut().zip(colors.iter()) {
                        *kept = i16::nearest(color * scale);
                    }
                },
            );
        };
        let rows = memory.par_chunks_mut(row_len).enumerate();
        rows.for_each_init(|| vec![0.0; row_len], keep_row);
        Self {
            kept: Some(memory),
            ..self
        }
    }

    pub fn colors(&self) -> &Colors<'a> {
        &self.colors
    }

    /// The image's width and height.
    pub fn size(&self) -> [usize; 2] {
        [self.colors.width(), self.colors.height()]
    }

    pub fn channels(&self) -> usize {
        self.scales.len()
    }

    /// The units between neighbouring pixels.
    pub fn pitch(&self) -> i32 {
        self.pitch
    }

    /// The units in the kernel's radius, which is also one range.
    pub fn radius(&self) -> f64 {
        self.radius
    }

    /// How much colour one unit is.
    pub fn unit(&self, channel: usize) -> f64 {
        self.scales[channel].recip()
    }

    /// Which pixels of row `y` have data, from column `x` on. `None` if all do.
    #[inline(always)]
    pub fn validity(&self, x: usize, y: usize) -> Option<&[bool]> {
        let width = self.colors.width();
        let valid = self.colors.valid.as_ref()?;
        Some(&valid[y * width + x..(y + 1) * width])
    }

    #[inline(always)]
    pub fn has_data(&self, x: usize, y: usize) -> bool {
        self.colors.is_valid(y * self.colors.width() + x)
    }

    /// Fills `out` with the colours of row `y` from column `x` on, as whole numbers: all of one
    /// channel, then all of the next. A pixel with no data is NaN.
    #[inline(always)]
    pub fn read(&self, x: usize, y: usize, out: &mut [f64]) {
        let len = out.len() / self.channels();
        if self.kept.is_none() {
            self.colors.read(x, y, out);
        }
        for (channel, values) in out.chunks_exact_mut(len).enumerate() {
            if let Some(kept) = self.kept {
                let start = (y * self.channels() + channel) * self.colors.width() + x;
                for (value, &units) in values.iter_mut().zip(&kept[start..]) {
                    *value = units.into();
                }
            } else {
                let scale = self.scales[channel];
                for value in values.iter_mut() {
                    *value = round((*value * scale).clamp(-LARGEST, LARGEST));
                }
            }
            if let Some(valid) = self.validity(x, y) {
                for (value, &is_valid) in values.iter_mut().zip(valid) {
                    *value = if is_valid { *value } else { f64::NAN };
                }
            }
        }
    }
}

/// The least and the greatest of some colours in one channel.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const EMPTY: Self = Self {
        low: f64::MAX,
        high: f64::MIN,
    };

    /// Takes in all of `values` but NaN.
    #[inline(always)]
    pub fn widen(&mut self, values: &[f64]) {
        // This test vectorises, which a running minimum of floats does not. It is seldom true.
        let mut is_outside = false;
        for &value in values {
            is_outside |= (value < self.low) | (value > self.high);
        }
        if is_outside {
            for &value in values {
                self.low = if value < self.low { value } else { self.low };
                self.high = if value > self.high { value } else { self.high };
            }
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    /// 0 if there are no colours.
    pub fn span(self) -> f64 {
        (self.high - self.low).max(0.0)
    }
}
