//! Where each pixel's climb ended, and the smoothed picture that follows from it.

use std::fmt;

use rayon::prelude::*;

use super::auto;
use super::device::DeviceUse;
use super::lattice::{Bounds, Lattice};
use super::settings::Settings;
use super::shifts::Shifts;
use crate::progress::Progress;
use crate::raster::{Colors, Raster, Samples, Space, Stored, each_type};
use crate::simd;

/// Values smoothed at a time, so that they stay in the first-level cache.
const BATCH_VALUES: usize = 1024;

/// The mode of every pixel: the result of [`filter`](crate::filter).
#[derive(Clone)]
pub struct Modes {
    lattice: Lattice,
    settings: Settings,
    shifts: Shifts,
    steps: u64,
    device_use: DeviceUse,
    progress: Progress,
}

impl Modes {
    pub(super) fn new(
        lattice: Lattice,
        settings: Settings,
        shifts: Shifts,
        steps: u64,
        device_use: DeviceUse,
        progress: Progress,
    ) -> Self {
        Self {
            lattice,
            settings,
            shifts,
            steps,
            device_use,
            progress,
        }
    }

    /// The settings that were used, automatic ones included.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of steps that all pixels took together.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Where the climbs ran.
    pub fn device_use(&self) -> &DeviceUse {
        &self.device_use
    }

    /// The number of pixels that have data.
    pub fn valid_pixels(&self) -> usize {
        self.colors().valid_count()
    }

    /// Whether the picture has several colours and the range reaches across them all, which usually
    /// means that it was given in the wrong unit.
    pub fn range_covers_all_colors(&self) -> bool {
        let [width, height] = self.size();
        let mut bounds = vec![Bounds::EMPTY; self.channels()];
        let mut row = vec![0.0; width * bounds.len()];
        for y in 0..height {
            self.lattice.read(0, y, &mut row);
            for (bounds, colors) in bounds.iter_mut().zip(row.chunks_exact(width)) {
                bounds.widen(colors);
            }
            let diagonal = bounds
                .iter()
                .map(|bounds| bounds.span())
                .fold(0.0, libm::hypot);
            if diagonal >= self.units_per_range() {
                return false;
            }
        }
        self.colors().has_several_colors()
    }

    /// In [`Space::Raw`], a value that fills part of every band and lies far from all their other
    /// values. It probably marks pixels with no data: see [`Raster::with_nodata`].
    pub fn undeclared_fill(&self) -> Option<f64> {
        (self.colors().space == Space::Raw)
            .then(|| auto::fill_value(self.colors()))
            .flatten()
    }

    /// The picture with each pixel given the colour of its mode, in the input's type and bands.
    pub fn smoothed(&self) -> Raster {
        let raster = &self.colors().raster;
        let samples = each_type!(&*raster.samples, values => self.smooth(values));
        raster.result(raster.bands(), samples, self.colors().valid.clone())
    }

    /// The image that was filtered.
    pub(crate) fn colors(&self) -> &Colors {
        self.lattice.colors()
    }

    /// The image's width and height.
    pub(crate) fn size(&self) -> [usize; 2] {
        self.lattice.size()
    }

    pub(crate) fn channels(&self) -> usize {
        self.lattice.channels()
    }

    /// The lattice units in one range.
    pub(crate) fn units_per_range(&self) -> f64 {
        self.lattice.radius()
    }

    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    /// For each channel, the limits beyond which a sample is too far out to count in a mean.
    pub(crate) fn tame_limits(&self) -> Vec<[f64; 2]> {
        auto::tame_limits(self.colors(), |channel| self.settings.range_of(channel))
    }

    /// Fills `out` with the modes' colours in lattice units, for the pixels of row `y` from column
    /// `x` on: all of one channel, then all of the next. A pixel with no data is NaN.
    #[inline(always)]
    pub(crate) fn read_colors(&self, x: usize, y: usize, out: &mut [f64]) {
        self.lattice.read(x, y, out);
        self.add_shifts(x, y, out);
    }

    #[inline(always)]
    fn add_shifts(&self, x: usize, y: usize, colors: &mut [f64]) {
        let len = colors.len() / self.channels();
        for (channel, colors) in colors.chunks_exact_mut(len).enumerate() {
            self.shifts.add_to(x, y, channel, colors);
        }
    }

    /// Only what moved is rewritten, so the rest comes back exactly.
    fn smooth<T: Stored>(&self, input: &[T]) -> Samples {
        let bands = self.colors().raster.bands();
        let channels = self.channels();
        let row_len = self.size()[0] * bands;
        let batch_pixels = BATCH_VALUES / channels;
        let smooth_row = |y: usize, row: &mut [T]| {
            let mut own = [0.0; BATCH_VALUES];
            let mut shifts = [0.0; BATCH_VALUES];
            for (batch, pixels) in row.chunks_mut(batch_pixels * bands).enumerate() {
                let own = &mut own[..pixels.len() / bands * channels];
                let shifts = &mut shifts[..own.len()];
                simd::widened(
                    simd::level(),
                    #[inline(always)]
                    || {
                        self.lattice.read(batch * batch_pixels, y, own);
                        shifts.fill(0.0);
                        self.add_shifts(batch * batch_pixels, y, shifts);
                        // Constant counts let the loop vectorise.
                        match (self.colors().space, bands, &self.colors().bands[..]) {
                            (Space::Raw, 1, _) => self.write_raw(pixels, own, shifts, 1, &[0]),
                            (Space::Raw, 3, [0, 1, 2]) => {
                                self.write_raw(pixels, own, shifts, 3, &[0, 1, 2])
                            }
                            (Space::Raw, _, counted) => {
                                self.write_raw(pixels, own, shifts, bands, counted)
                            }
                            _ => self.write_srgb(pixels, own, shifts),
                        }
                    },
                );
            }
        };
        let mut output = vec![T::zeroed(); input.len()];
        let rows = output
            .par_chunks_mut(row_len)
            .zip(input.par_chunks(row_len));
        rows.enumerate().for_each(|(y, (row, input))| {
            row.copy_from_slice(input);
            smooth_row(y, row);
        });
        T::wrap(output)
    }

    /// `own` and `shifts` hold one of the `counted` bands after another, in lattice units.
    #[inline(always)]
    fn write_raw<T: Stored>(
        &self,
        pixels: &mut [T],
        own: &[f64],
        shifts: &[f64],
        bands: usize,
        counted: &[usize],
    ) {
        let len = pixels.len() / bands;
        for (channel, &band) in counted.iter().enumerate() {
            let unit = self.lattice.unit(channel);
            let colors = own[channel * len..].iter().zip(&shifts[channel * len..]);
            for (pixel, (own, &shift)) in pixels.chunks_exact_mut(bands).zip(colors) {
                let mode = T::nearest((own + shift) * unit);
                pixel[band] = std::hint::select_unpredictable(shift == 0.0, pixel[band], mode);
            }
        }
    }

    /// As [`write_raw`](Self::write_raw), from Lab or Luv.
    #[inline(always)]
    fn write_srgb<T: Stored>(&self, pixels: &mut [T], own: &[f64], shifts: &[f64]) {
        let Colors {
            raster,
            space,
            bands: counted,
            ..
        } = self.colors();
        let len = pixels.len() / raster.bands();
        let unit = self.lattice.unit(0);
        let white = raster.white();
        for (index, pixel) in pixels.chunks_exact_mut(raster.bands()).enumerate() {
            let mut mode = [0.0; 3];
            let mut has_moved = false;
            for (channel, color) in mode.iter_mut().enumerate().take(counted.len()) {
                let shift = shifts[channel * len + index];
                *color = (own[channel * len + index] + shift) * unit;
                has_moved |= shift != 0.0;
            }
            if has_moved {
                for (&band, value) in counted.iter().zip(space.to_srgb(mode)) {
                    pixel[band] = T::nearest(value * white);
                }
            }
        }
    }
}

impl fmt::Debug for Modes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Modes")
            .field("image", &self.colors().raster)
            .field("settings", &self.settings)
            .finish()
    }
}
