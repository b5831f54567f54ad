//! The range and minimum size that a picture suggests.

use rayon::prelude::*;

use crate::raster::{Colors, Space};

/// The range as a share of the picture's standard deviation: 5 to 8 ΔE on ordinary photos.
const RANGE_PER_CONTRAST: f64 = 0.2;
/// The least range in standard deviations of noise. Below about 2.5, noise forms regions of its own.
const RANGE_PER_NOISE: f64 = 3.0;
/// The least range in ΔE. Smaller differences are invisible, and mostly rounding or compression.
const LEAST_DELTA_E: f64 = 2.0;
/// In a picture whose brightest pixel is darker than this, that floor falls in proportion. Such a picture
/// is mostly 12-bit data or reflectance in a 16-bit type.
const DIM_LIGHTNESS: f64 = 25.0;
/// The minimum size as a share of the valid pixels, which gives a photo about a thousand regions.
/// From 4000 to 8000 the merged results score alike on BSDS500; more keeps small things such as eyes.
const PIXELS_PER_MIN_SIZE: usize = 6000;
/// The number of places probed. More changes the estimates by less than their rounding.
const PROBES: usize = 2048;
/// A probe is a square of this many pixels a side.
const PROBE_SIDE: usize = 5;
/// From this size on, a probe takes every second pixel, since cameras and JPEG make the noise of
/// neighbours alike. Smaller pictures were mostly scaled down, and have detail at that distance.
const PIXELS_FOR_SPARSE_PROBES: usize = 100_000;

/// Small pictures get more than their share, so that clumps of noise are absorbed.
pub(crate) fn min_size(valid_pixels: usize) -> usize {
    (valid_pixels / PIXELS_PER_MIN_SIZE).max((valid_pixels.isqrt() / 6).min(20)).max(1)
}

/// What the automatic values are chosen from. Surveys of the parts of an image add up.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Survey {
    pub space: Space,
    pub valid_pixels: usize,
    is_float: bool,
    probes: Vec<Probe>,
    /// Each channel's least and greatest value. They cover every pixel only where they may be needed.
    extremes: Vec<(f64, f64)>,
}

impl Survey {
    /// `share` is how much of the whole image `colors` is.
    pub fn new(colors: &Colors, share: f64) -> Self {
        let (raster, valid_pixels) = (&colors.raster, colors.valid_count());
        let gap = if (valid_pixels as f64) < share * PIXELS_FOR_SPARSE_PROBES as f64 { 1 } else { 2 };
        let places = places(colors, valid_pixels, (share * PROBES as f64).ceil() as usize);
        let probes: Vec<Probe> = places.into_par_iter().map(|pixel| Probe::at(colors, pixel, gap)).collect();
        let extremes = |(channel, &band): (usize, &usize)| {
            let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
            let probed: Vec<f64> = probes.iter().map(|probe| probe.color[channel]).collect();
            let is_needed = colors.space == Space::Raw && spread(probed.clone()) == 0.0;
            let pixels =
                (0..if is_needed { raster.pixels() } else { 0 }).filter(|&pixel| colors.is_valid(pixel));
            pixels
                .map(|pixel| raster.samples.get(pixel * raster.bands() + band))
                .chain(probed)
                .fold((f64::MAX, f64::MIN), widen)
        };
        let mut extremes: Vec<(f64, f64)> = colors.bands.iter().enumerate().map(extremes).collect();
        if colors.space != Space::Raw && extremes[0].1 < DIM_LIGHTNESS {
            extremes[0].1 = brightest(colors);
        }
        Self {
            space: colors.space,
            valid_pixels,
            is_float: raster.sample_type().is_float(),
            probes,
            extremes,
        }
    }

    /// `None` if the two are of different spaces or bands.
    pub fn and(mut self, other: &Self) -> Option<Self> {
        self.valid_pixels += other.valid_pixels;
        self.probes.extend_from_slice(&other.probes);
        self.extremes
            .iter_mut()
            .zip(&other.extremes)
            .for_each(|(own, other)| *own = (own.0.min(other.0), own.1.max(other.1)));
        (self.space == other.space && self.extremes.len() == other.extremes.len()).then_some(self)
    }

    /// One range in Lab and Luv, and one per band in raw.
    pub fn range(&self) -> Vec<f64> {
        let (probes, channels) = (&self.probes, 0..self.extremes.len());
        let spreads =
            channels.clone().map(|channel| spread(probes.iter().map(|probe| probe.color[channel]).collect()));
        let noises =
            channels.map(|channel| noise(probes.iter().filter_map(|probe| probe.roughness.get(channel))));
        let choose = |spread: f64, noise: f64, least: f64| {
            (RANGE_PER_CONTRAST * spread).max(RANGE_PER_NOISE * noise).max(least)
        };
        if self.space != Space::Raw {
            let brightest = self.extremes[0].1;
            let least =
                LEAST_DELTA_E * if brightest > 0.0 { (brightest / DIM_LIGHTNESS).min(1.0) } else { 1.0 };
            return vec![two_digits(choose(
                spreads.fold(0.0, f64::hypot),
                noises.fold(0.0, f64::hypot),
                least.max(f64::MIN_POSITIVE),
            ))];
        }
        // Each band gets its own radius, and their distances add up in one ball.
        let widen = (self.extremes.len() as f64).sqrt();
        let of_band = |((spread, noise), &(low, high)): ((f64, f64), &(f64, f64))| {
            // Integers differ by 1 through rounding alone, unless that is all their contrast.
            match choose(spread, noise, if self.is_float { 0.0 } else { spread.min(1.5) }) {
                // In a band that is nearly all one value, the few other values alone give a scale.
                0.0 if high > low => (high / 100.0 - low / 100.0).max(f64::MIN_POSITIVE),
                0.0 => 1.0,
                range => widen * range,
            }
        };
        spreads.zip(noises).zip(&self.extremes).map(of_band).map(two_digits).collect()
    }
}

/// The greatest lightness of any pixel with data.
fn brightest(colors: &Colors) -> f64 {
    let width = colors.raster.width();
    let of_row = |row: &mut Vec<f64>, y: usize| {
        colors.read(y * width, row);
        (0..width).filter(|x| colors.is_valid(y * width + x)).fold(0.0, |most, x| row[x].max(most))
    };
    let rows = (0..colors.raster.height()).into_par_iter();
    rows.map_init(|| vec![0.0; width * colors.channels()], of_row).reduce(|| 0.0, f64::max)
}

/// Pixels spread evenly over the valid ones. They go by rank, so that pixels with no data change
/// nothing, and are jittered, so that they cannot fall in step with a pattern.
fn places(colors: &Colors, count: usize, probes: usize) -> Vec<usize> {
    let gap = count.div_ceil(probes.max(1)).max(1);
    let jitter = |index: usize| ((index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize % gap;
    let ranks = (0..count / gap).map(|index| index * gap + jitter(index));
    let Some(valid) = &colors.valid else { return ranks.collect() };
    let (mut pixels, mut passed) = ((0..valid.len()).filter(|&pixel| valid[pixel]), 0);
    ranks.filter_map(|rank| pixels.nth(rank - std::mem::replace(&mut passed, rank + 1))).collect()
}

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Probe {
    color: Vec<f64>,
    /// Per channel, the mean absolute mixed difference nearby, to which slopes and upright or level
    /// edges add nothing. Empty unless the whole square has data.
    roughness: Vec<f64>,
}

impl Probe {
    fn at(colors: &Colors, corner: usize, gap: usize) -> Self {
        let (width, channels, span) = (colors.raster.width(), colors.channels(), (PROBE_SIDE - 1) * gap);
        let pixel = |index: usize| corner + (index / PROBE_SIDE * width + index % PROBE_SIDE) * gap;
        let is_whole = corner % width + span < width
            && corner / width + span < colors.raster.height()
            && (0..PROBE_SIDE * PROBE_SIDE).all(|index| colors.is_valid(pixel(index)));
        let mut values = vec![0.0; channels * if is_whole { PROBE_SIDE * PROBE_SIDE } else { 1 }];
        values.chunks_exact_mut(channels).enumerate().for_each(|(index, out)| colors.read(pixel(index), out));
        let roughness = |channel: usize| {
            let at = |x: usize, y: usize| values[(y * PROBE_SIDE + x) * channels + channel];
            let cells = (1..PROBE_SIDE).flat_map(|y| (1..PROBE_SIDE).map(move |x| (x, y)));
            let total: f64 = cells
                .map(|(x, y)| ((at(x, y) - at(x - 1, y)) - (at(x, y - 1) - at(x - 1, y - 1))).abs())
                .sum();
            total / (PROBE_SIDE - 1).pow(2) as f64
        };
        let roughness = if is_whole { (0..channels).map(roughness).collect() } else { Vec::new() };
        Self { color: values[..channels].to_vec(), roughness }
    }
}

/// The standard deviation with the outer half percent on each side pulled in, against hot pixels.
fn spread(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let (count, outer) = (values.len(), values.len() / 200);
    if count == 0 || values[outer] == values[count - 1 - outer] {
        return 0.0;
    }
    let (low, high) = (values[outer], values[count - 1 - outer]);
    let scale = low.abs().max(high.abs());
    let scaled = || values.iter().map(|value| value.clamp(low, high) / scale);
    let mean = scaled().sum::<f64>() / count as f64;
    scale * (scaled().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64).sqrt()
}

/// The standard deviation of the noise, from the calmest parts: elsewhere, roughness is detail.
fn noise<'a>(roughness: impl Iterator<Item = &'a f64>) -> f64 {
    /// The first decile of roughness in white noise of unit deviation, by simulation.
    const DECILE_OF_UNIT_NOISE: f64 = 1.1;
    let mut values: Vec<f64> = roughness.copied().filter(|value| value.is_finite()).collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 10).map_or(0.0, |decile| decile / DECILE_OF_UNIT_NOISE)
}

/// Rounds through text, so that the printed value, passed back, is the very same number.
fn two_digits(value: f64) -> f64 {
    format!("{:.1e}", value.min(1e308)).parse().unwrap_or(value)
}
