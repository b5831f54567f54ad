//! A frame as plain numbers, and how the camera and the light changed between two.

use crate::parallel;
use crate::raster::{Colors, Grid, Space, Stored, median, with_type};

/// In a photo, black to white is this many units along each band.
const UNITS_PER_WHITE: f64 = 12.0;
/// Far from every colour.
const NO_DATA: f32 = -1e3;
/// The camera and the light are judged at so many places across and down.
const PROBES: [usize; 2] = [48, 32];
/// A difference counts no more than this many units, so that a passing thing has little say.
const MOST_MISMATCH: f32 = 3.0;
/// The camera has moved if that leaves less than this share of the mismatch.
const CLEARLY_LESS: f32 = 0.9;
/// In pixels.
const SEARCH_STEPS: [isize; 6] = [32, 16, 8, 4, 2, 1];
/// A place tells of the light if its bands add up to this many units.
const LEAST_LIT: f32 = 2.0;
/// A smaller change of the light is left to add up.
const LEAST_GAIN: f32 = 0.006;
/// A larger one is no fade, and the regions had better be found anew.
const MOST_GAIN: f32 = 2.5;

/// How far the picture's content moved, to the right and down.
pub(crate) type Shift = [isize; 2];

/// How the camera and the light changed.
#[derive(Clone, Copy)]
pub(super) struct Motion {
    pub shift: Shift,
    pub gain: f32,
    /// What those leave unexplained, in units at each probe.
    mismatch: f32,
}

/// Turns samples into units, of which one is about the least difference between two regions.
#[derive(Debug, Clone)]
pub(super) struct Scale {
    /// For each band that counts: its index, its sample at 0, and its units for each sample.
    pub bands: Vec<(usize, f64, f64)>,
    pub is_photo: bool,
}

impl Scale {
    pub fn new(colors: &Colors, range_of: impl Fn(usize) -> f64) -> Self {
        let is_photo = colors.space != Space::Raw;
        let width = colors.width();
        let first = (0..width * colors.height()).find(|&pixel| colors.is_valid(pixel));
        // Measurements may lie so far from 0 that 32-bit floats would not tell them apart.
        let origin = |band| {
            first.map_or(0.0, |at| {
                colors.frame.sample([at % width, at / width], band)
            })
        };
        let of_band = |(channel, &band): (usize, &usize)| match is_photo {
            true => (band, 0.0, UNITS_PER_WHITE / colors.white),
            false => (band, origin(band), range_of(channel).recip()),
        };
        Self {
            bands: colors.bands.iter().enumerate().map(of_band).collect(),
            is_photo,
        }
    }

    /// In units, between two colours that have all the picture's bands.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let along = |&(band, _, units): &(usize, f64, f64)| ((a[band] - b[band]) * units).powi(2);
        self.bands.iter().map(along).sum::<f64>().sqrt()
    }
}

/// In units. Each row of the picture is one row here for each band that counts.
#[derive(Clone)]
pub(super) struct Levels {
    pub rows: Grid<f32>,
    pub channels: usize,
}

impl Levels {
    /// `values` is memory to use again.
    pub fn read(colors: &Colors, scale: &Scale, mut values: Vec<f32>) -> Self {
        #[inline(always)]
        fn convert<T: Stored>(
            samples: &[T],
            stride: usize,
            (band, origin, units): (usize, f64, f64),
            out: &mut [f32],
        ) {
            for (out, pixel) in out.iter_mut().zip(samples.chunks_exact(stride)) {
                *out = ((pixel[band].to_f64() - origin) * units) as f32;
            }
        }
        let (width, channels) = (colors.width(), colors.channels());
        let stride = colors.frame.shape.channels;
        values.resize(width * colors.height() * channels, 0.0);
        parallel::for_chunks(&mut values, width, |index, row| {
            let (y, band) = (index / channels, scale.bands[index % channels]);
            with_type!(colors.sample_type(), T => convert(colors.frame.row::<T>(y), stride, band, row));
            if let Some(valid) = &colors.valid {
                let gaps = row
                    .iter_mut()
                    .zip(&valid[y * width..])
                    .filter(|(_, valid)| !**valid);
                gaps.for_each(|(level, _)| *level = NO_DATA);
            }
        });
        Self {
            rows: Grid::new(width, values),
            channels,
        }
    }

    pub fn size(&self) -> [usize; 2] {
        [self.rows.width, self.rows.size()[1] / self.channels]
    }

    pub fn row(&self, y: usize, channel: usize) -> &[f32] {
        self.rows.row(y * self.channels + channel)
    }

    /// The sum of the bands at each probe, here and where that lay `before` the shift.
    fn probes<'a>(&'a self, before: &'a Self, shift: Shift) -> impl Iterator<Item = [f32; 2]> + 'a {
        let size = self.size();
        let sum = |levels: &Self, [x, y]: [usize; 2]| {
            (0..levels.channels)
                .map(|channel| levels.row(y, channel)[x])
                .sum()
        };
        (0..PROBES[0] * PROBES[1]).filter_map(move |index| {
            let (column, row) = (index % PROBES[0], index / PROBES[0]);
            // Each row and column is staggered, so that no straight edge slips between the probes.
            let place = [column * PROBES[1] + row, row * PROBES[0] + column];
            let pixel = [0, 1].map(|axis| place[axis] * size[axis] / (PROBES[0] * PROBES[1]));
            let earlier = [0, 1].map(|axis| pixel[axis].wrapping_add_signed(-shift[axis]));
            (earlier[0] < size[0] && earlier[1] < size[1])
                .then(|| [sum(self, pixel), sum(before, earlier)])
        })
    }

    /// The camera's move since `before`, by descent from standing still or from a `guess`. Each move
    /// is tried with its own gain, if there `may_be_gain`, as that of a wrong move would favour it.
    pub fn motion_since(&self, before: &Self, guess: Shift, may_be_gain: bool) -> Motion {
        let tried = |shift: Shift| {
            let probes = Vec::from_iter(self.probes(before, shift));
            let gain = if may_be_gain { gain_of(&probes) } else { 1.0 };
            let of_probe = |[new, old]: &[f32; 2]| (new - gain * old).abs().min(MOST_MISMATCH);
            let mismatch = match 2 * probes.len() > PROBES[0] * PROBES[1] {
                true => probes.iter().map(of_probe).sum::<f32>() / probes.len() as f32,
                false => f32::INFINITY,
            };
            Motion {
                shift,
                gain,
                mismatch,
            }
        };
        let better = |a: Motion, b: Motion| if b.mismatch < a.mismatch { b } else { a };
        let still = tried([0, 0]);
        let mut best = better(still, tried(guess));
        for step in SEARCH_STEPS {
            loop {
                let [x, y] = best.shift;
                let around = [[x - step, y], [x + step, y], [x, y - step], [x, y + step]];
                best = around.into_iter().map(tried).fold(best, better);
                if best.shift == [x, y] {
                    break;
                }
            }
        }
        match best.mismatch < CLEARLY_LESS * still.mismatch {
            true => best,
            false => still,
        }
    }
}

/// The factor by which the light has changed at these probes.
fn gain_of(probes: &[[f32; 2]]) -> f32 {
    let lit = probes.iter().filter(|&&[_, old]| old > LEAST_LIT);
    let ratios = Vec::from_iter(lit.map(|[new, old]| new / old));
    let gain = (ratios.len() > PROBES[0]).then(|| median(ratios.into_iter()));
    gain.filter(|gain| {
        (gain - 1.0).abs() > LEAST_GAIN && (MOST_GAIN.recip()..MOST_GAIN).contains(gain)
    })
    .unwrap_or(1.0)
}
