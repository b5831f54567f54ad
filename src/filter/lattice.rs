//! Pixels as points on an integer lattice in the joint space.
//!
//! Every axis has the same unit: 1/256 of a radius or a little less, and in the fast mode 1/64.
//! Sums of integers do not depend on the order of addition, so every back end and thread count
//! gives the same modes.

use crate::options::Settings;
use crate::raster::{Colors, Precision, Space, low_bits, round, wrapped};
use crate::{parallel, simd};

/// Minimum number of lattice units (the exact filter's fixed-point unit of position and colour) in
/// the kernel's radius. It equals the largest spatial radius in pixels, so that neighbouring pixels
/// are always at least one unit apart.
const LEAST_UNITS_PER_RADIUS: f64 = 256.0;
/// Exclusive upper bound on the number of lattice units (the filter's fixed-point units) in the
/// kernel's radius. The radius is 256 units, plus under one for each of its at most 256 pixels,
/// because the distance between pixels is rounded up to whole units.
pub(super) const MOST_UNITS_PER_RADIUS: i32 = 512;
/// Number of lattice units (fixed-point units) in the kernel's radius in the fast mode, both in
/// position and in colour. With so few, colours, squared distances and a window's sums all fit 16
/// bits.
pub(super) const FAST_RADIUS: i16 = 64;
/// Largest magnitude of a colour after it is scaled to the filter's fixed-point units. Colours are
/// clamped to it, so that their differences stay finite.
const LARGEST: f64 = 1e300;

/// An image, and the scales that turn its positions and colours into whole numbers, called lattice
/// units, in which the kernel has the same radius along every axis. Colours are converted as they
/// are read.
#[derive(Debug, Clone)]
pub(super) struct Lattice<'a> {
    colors: Colors<'a>,
    /// The distance between neighbouring pixels, in lattice units (fixed point, about 256 to the
    /// kernel's radius).
    pub pitch: i32,
    /// The kernel's radius in lattice units (the filter's fixed-point units). It stands for the
    /// spatial radius along x and y, and for the range along a colour axis.
    pub radius: f64,
    /// The factor that converts a colour to lattice units (the filter's fixed-point units), for
    /// each channel.
    scales: Vec<f64>,
}

impl<'a> Lattice<'a> {
    pub fn new(colors: Colors<'a>, settings: &Settings) -> Self {
        let spatial = settings.spatial();
        let pitch = (LEAST_UNITS_PER_RADIUS / spatial).ceil();
        let radius = match settings.climbing.is_sparse() {
            true => FAST_RADIUS.into(),
            false => pitch * spatial,
        };
        let scale = |channel: usize| (radius / settings.range_of(channel)).min(LARGEST);
        let scales = (0..colors.channels()).map(scale).collect();
        Self {
            colors,
            pitch: pitch as i32,
            radius,
            scales,
        }
    }

    /// Returns whether every colour, once scaled to the filter's fixed-point units, is sure to fit
    /// an `i16`.
    pub fn is_narrow(&self) -> bool {
        /// Upper bound on the magnitude of any Lab or Luv coordinate of an sRGB colour.
        const LARGEST_COORDINATE: f64 = 180.0;
        self.colors.space != Space::Raw && LARGEST_COORDINATE * self.scales[0] <= i16::MAX.into()
    }

    /// Returns whether any two pixels with data differ in some channel by more than `units`, given
    /// in lattice units (the filter's fixed-point units).
    pub fn spans_more_than(&self, units: f64) -> bool {
        /// Number of rows that one parallel task reads.
        const ROWS_PER_TASK: usize = 32;
        let [width, height] = self.size();
        let strips = parallel::map(height.div_ceil(ROWS_PER_TASK), &|strip| {
            let mut bounds = vec![Bounds::EMPTY; self.channels()];
            let mut row = vec![0.0; width * self.channels()];
            for y in (strip * ROWS_PER_TASK..height).take(ROWS_PER_TASK) {
                self.widen_to_row(y, &mut bounds, &mut row);
            }
            bounds
        });
        (0..self.channels()).any(|channel| {
            let bounds = strips.iter().map(|strip| strip[channel]);
            bounds.fold(Bounds::EMPTY, Bounds::and).span() > units
        })
    }

    /// Widens the `bounds` of each channel to include the colours of row `y`. `row` is scratch
    /// space for one value per pixel and channel.
    pub fn widen_to_row(&self, y: usize, bounds: &mut [Bounds], row: &mut [f64]) {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                self.read(0, y, row);
                for (bounds, colors) in bounds.iter_mut().zip(row.chunks_exact(self.size()[0])) {
                    bounds.widen(colors);
                }
            },
        );
    }

    /// Reads the colours of `len` pixels in the filter's fixed-point units, keeping only their low
    /// 16 bits. The pixels are every `step`-th of a row, from the column and row `start` on. Each
    /// channel is written to a plane of `out`, and the planes start `stride` values apart.
    #[inline(never)]
    pub fn read_units(
        &self,
        start: [usize; 2],
        (step, len): (usize, usize),
        out: &mut [i16],
        stride: usize,
    ) {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                if !self.is_narrow() {
                    let units = |value: f64| wrapped(value) as i16;
                    return self.read_scaled(start, (step, len), (out, stride), units);
                }
                let scale = self.scales[0] as f32;
                let units = |value: f32| low_bits(value * scale) as i16;
                self.colors
                    .read_photo(start, (step, len), (out, stride), Precision::Rough, units);
            },
        );
    }

    /// Reads the colours of `len` pixels in the filter's fixed-point scale, without cutting them to
    /// 16 bits. The pixels are every `step`-th of a row, from the column and row `start` on. The
    /// channels start `stride` values apart in `out`.
    pub fn read_unwrapped(
        &self,
        start: [usize; 2],
        (step, len): (usize, usize),
        out: &mut [f64],
        stride: usize,
    ) {
        self.read_scaled(start, (step, len), (out, stride), |value| value);
    }

    /// Scales the colours of `len` pixels to the filter's fixed-point units, passes them through
    /// `convert`, and writes them to `out`, where the channels start `stride` values apart. The
    /// pixels are every `step`-th of row `y`, from column `x` on.
    #[inline(always)]
    fn read_scaled<T>(
        &self,
        [x, y]: [usize; 2],
        (step, len): (usize, usize),
        (out, stride): (&mut [T], usize),
        convert: impl Fn(f64) -> T,
    ) {
        /// Number of values read at a time, so that they stay in the first-level cache.
        const BATCH_VALUES: usize = 1024;
        let mut batch = [0.0; BATCH_VALUES];
        let batch_len = BATCH_VALUES / self.channels();
        for first in (0..len).step_by(batch_len) {
            let count = batch_len.min(len - first);
            let batch = &mut batch[..count * self.channels()];
            self.colors.read_every(step, [x + first * step, y], batch);
            for (channel, values) in batch.chunks_exact(count).enumerate() {
                let scale = self.scales[channel];
                for (out, value) in out[channel * stride + first..].iter_mut().zip(values) {
                    *out = convert(value * scale);
                }
            }
        }
    }

    pub fn colors(&self) -> &Colors<'a> {
        &self.colors
    }

    /// Returns the image's width and height, in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.colors.width(), self.colors.height()]
    }

    pub fn channels(&self) -> usize {
        self.scales.len()
    }

    /// Returns the difference in colour that one lattice unit (one step of the filter's fixed-point
    /// scale) stands for in `channel`.
    pub fn unit(&self, channel: usize) -> f64 {
        self.scales[channel].recip()
    }

    /// Returns which pixels of row `y` have data, from column `x` on, or `None` if the image has no
    /// missing data.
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

    /// Fills `out` with the colours of row `y` from column `x` on, rounded to the filter's
    /// fixed-point units: all of one channel, then all of the next. A pixel with no data is NaN.
    #[inline(always)]
    pub fn read(&self, x: usize, y: usize, out: &mut [f64]) {
        let len = out.len() / self.channels();
        self.colors.read(x, y, out);
        for (values, scale) in out.chunks_exact_mut(len).zip(&self.scales) {
            for value in values.iter_mut() {
                *value = round((*value * scale).clamp(-LARGEST, LARGEST));
            }
            self.mark_gaps(x, y, values);
        }
    }

    /// Writes NaN to those `values` whose pixels have no data. They belong to row `y`, from column
    /// `x` on.
    #[inline(always)]
    pub fn mark_gaps<T: Copy + From<f32>>(&self, x: usize, y: usize, values: &mut [T]) {
        for (value, &is_valid) in values
            .iter_mut()
            .zip(self.validity(x, y).unwrap_or_default())
        {
            *value = if is_valid { *value } else { f32::NAN.into() };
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

    /// Widens the bounds to include all `values` except NaN.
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

    /// Returns the smallest interval that includes both `self` and `other`.
    pub fn and(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    /// Returns the distance from the least to the greatest colour, or 0 if there are none.
    pub fn span(self) -> f64 {
        (self.high - self.low).max(0.0)
    }
}
