//! Where each pixel's climb ended, and the smoothed picture that follows from it.

use std::fmt;

use rayon::prelude::*;

use super::lattice::Lattice;
use super::{Settings, auto};
use crate::progress::Progress;
use crate::raster::{Colors, Raster, Samples, Space, Stored, each_type};
use crate::simd;

/// The mode of every pixel: the result of [`filter`](crate::filter).
#[derive(Clone)]
pub struct Modes {
    pub(crate) colors: Colors,
    pub(crate) settings: Settings,
    pub(crate) lattice: Lattice,
    /// For each pixel, how far it moved on the lattice in x, y and each colour channel.
    pub(crate) shifts: Vec<i16>,
    pub(crate) steps: u64,
    pub(crate) progress: Progress,
}

impl Modes {
    /// The settings that were used, automatic ones included.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of steps that all pixels took together.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The number of pixels that have data.
    pub fn valid_pixels(&self) -> usize {
        self.colors.valid_count()
    }

    /// Whether the picture has several colours and the range reaches across them all, which usually
    /// means that it was given in the wrong unit.
    pub fn range_covers_all_colors(&self) -> bool {
        let (raster, colors) = (&self.colors.raster, &self.colors);
        let color = |pixel: usize| {
            colors
                .bands
                .iter()
                .map(move |band| raster.samples.get(pixel * raster.bands() + band))
        };
        let mut valid = (0..raster.pixels()).filter(|&pixel| colors.is_valid(pixel));
        self.lattice.extent < 1.0
            && valid
                .next()
                .is_some_and(|first| valid.any(|pixel| color(pixel).ne(color(first))))
    }

    /// In [`Space::Raw`], a value that fills part of every band and lies far from all their other values.
    /// It probably marks pixels with no data: see [`Raster::with_nodata`].
    pub fn undeclared_fill(&self) -> Option<f64> {
        (self.colors.space == Space::Raw)
            .then(|| auto::fill_value(&self.colors))
            .flatten()
    }

    /// For each channel, the limits beyond which a sample is too far out to count in a mean.
    pub(crate) fn tame_limits(&self) -> Vec<[f64; 2]> {
        auto::tame_limits(&self.colors, |channel| self.settings.range_of(channel))
    }

    /// The picture with each pixel given the colour of its mode, in the input's type and bands.
    pub fn smoothed(&self) -> Raster {
        let raster = &self.colors.raster;
        let samples = each_type!(&*raster.samples, values => self.smooth(values));
        raster.result(raster.bands(), samples, self.colors.valid.clone())
    }

    /// Fills `out` with the modes' colours in lattice units, for the pixels of row `y` from column `x` on:
    /// all of one channel, then all of the next. A pixel with no data is NaN in the first channel.
    #[inline(always)]
    pub(crate) fn read_colors(&self, x: usize, y: usize, out: &mut [f64]) {
        let channels = self.lattice.channels;
        let axes = 2 + channels;
        let len = out.len() / channels;
        let first = y * self.lattice.width + x;
        let shifts = &self.shifts[first * axes..][..len * axes];
        for (channel, plane) in out.chunks_exact_mut(len).enumerate() {
            self.lattice.read(x, y, channel, plane);
            for (color, shift) in plane.iter_mut().zip(shifts.chunks_exact(axes)) {
                *color += f64::from(shift[2 + channel]);
            }
        }
        if let Some(valid) = &self.colors.valid {
            for (color, &valid) in out[..len].iter_mut().zip(&valid[first..]) {
                *color = if valid { *color } else { f64::NAN };
            }
        }
    }

    /// Only what moved is rewritten, so the rest comes back exactly.
    fn smooth<T: Stored>(&self, input: &[T]) -> Samples {
        let (lattice, bands, white) = (
            &self.lattice,
            self.colors.raster.bands(),
            self.colors.raster.white(),
        );
        let (width, axes, space) = (lattice.width, 2 + lattice.channels, self.colors.space);
        let mut output = vec![T::zeroed(); input.len()];
        let rows = output
            .par_chunks_mut(width * bands)
            .zip(self.shifts.par_chunks(width * axes))
            .enumerate();
        rows.for_each_init(
            || vec![0.0; width * lattice.channels],
            |own, (y, (row, shifts))| {
                row.copy_from_slice(&input[y * width * bands..][..width * bands]);
                own.chunks_exact_mut(width)
                    .enumerate()
                    .for_each(|(channel, out)| lattice.read(0, y, channel, out));
                if space == Space::Raw {
                    simd::widened(
                        simd::level(),
                        #[inline(always)]
                        || match (bands, &self.colors.bands[..]) {
                            // Constant counts let the loop vectorise.
                            (1, _) => self.smooth_raw(row, own, shifts, 1, &[0]),
                            (3, [0, 1, 2]) => self.smooth_raw(row, own, shifts, 3, &[0, 1, 2]),
                            (_, counted) => self.smooth_raw(row, own, shifts, bands, counted),
                        },
                    );
                    return;
                }
                let unit = lattice.scale[0].recip();
                for (x, shift) in shifts
                    .chunks_exact(axes)
                    .map(|shift| &shift[2..])
                    .enumerate()
                {
                    if shift.iter().any(|&units| units != 0) {
                        let mode = |channel: usize| {
                            (own[channel * width + x] + f64::from(shift[channel])) * unit
                        };
                        let color = std::array::from_fn(|channel| {
                            if channel < shift.len() {
                                mode(channel)
                            } else {
                                0.0
                            }
                        });
                        for (band, value) in self.colors.bands.iter().zip(space.to_srgb(color)) {
                            row[x * bands + band] = T::nearest(value * white);
                        }
                    }
                }
            },
        );
        T::wrap(output)
    }

    #[inline(always)]
    fn smooth_raw<T: Stored>(
        &self,
        row: &mut [T],
        own: &mut [f64],
        shifts: &[i16],
        bands: usize,
        counted: &[usize],
    ) {
        let axes = 2 + counted.len();
        for (channel, (own, &band)) in own
            .chunks_exact_mut(self.lattice.width)
            .zip(counted)
            .enumerate()
        {
            let unit = self.lattice.scale[channel].recip();
            for ((pixel, shift), own) in row
                .chunks_exact_mut(bands)
                .zip(shifts.chunks_exact(axes))
                .zip(own)
            {
                let mode = T::nearest((*own + f64::from(shift[2 + channel])) * unit);
                pixel[band] =
                    std::hint::select_unpredictable(shift[2 + channel] == 0, pixel[band], mode);
            }
        }
    }
}

impl fmt::Debug for Modes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Modes")
            .field("image", &self.colors.raster)
            .field("settings", &self.settings)
            .finish()
    }
}
