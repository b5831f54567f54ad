//! Pixels as points of colour and position, scaled so that plain distances compare them.

use rayon::prelude::*;

use crate::filter::{ModeField, ModeRows};
use crate::raster::Space;
use crate::regions::Labels;
use crate::simd;

/// Weight of position against colour at a compactness of 1: a distance of one average superpixel's
/// side counts as a colour difference of this many times the filter's range. With less, some
/// superpixels grow to the largest size allowed, and accuracy on BSDS500 gains under 0.001.
const RANGES_PER_SIDE: f64 = 2.0;
/// Weight of chroma relative to lightness in a photo. Shading changes lightness within an object,
/// so chroma says more. This weight gains 0.002 on BSDS500.
const CHROMA_WEIGHT: f64 = 2.0;
/// Limit on the magnitude of a colour, in multiples of the filter's range. It keeps squares and
/// their sums finite in `f32`.
const MOST_RANGES: f64 = 1e6;

/// The pixels' modes as points in a space of colour and position.
pub(super) struct PixelPoints {
    pub width: usize,
    pub channels: usize,
    /// The pixels' colours in multiples of the filter's range, with their channels interleaved. A
    /// pixel with no data is NaN.
    colors: Vec<f32>,
    /// The scale of positions: the colour difference, in multiples of the filter's range, that a
    /// distance of one pixel counts as.
    pub pitch: f32,
}

impl PixelPoints {
    pub fn new(modes: &ModeField, mean_area: f64, compactness: f64) -> Self {
        let [width, height] = modes.size();
        let channels = modes.channels();
        let limits = modes.tame_limits();
        let is_photo = modes.colors().space != Space::Raw;
        let mut colors = vec![0.0; width * height * channels];
        let fill_row = |(planes, rows): &mut (Vec<f64>, ModeRows),
                        (y, row): (usize, &mut [f32])| {
            simd::widened(
                simd::level(),
                #[inline(always)]
                || rows.read(y, planes),
            );
            for (channel, plane) in planes.chunks_exact(width).enumerate() {
                let weight = if is_photo && channel > 0 {
                    CHROMA_WEIGHT
                } else {
                    1.0
                };
                let limits =
                    limits[channel].map(|limit| limit / modes.settings().range_of(channel));
                let [low, high] = limits;
                // Far from zero, `f32` would lose the differences.
                let origin = 0f64.max(low).min(high);
                let per_unit = modes.units_per_range().recip();
                for (pixel, units) in row.chunks_exact_mut(channels).zip(plane) {
                    let ranges = (units * per_unit).clamp(low, high) - origin;
                    pixel[channel] = (weight * ranges.clamp(-MOST_RANGES, MOST_RANGES)) as f32;
                }
            }
        };
        let rows = colors.par_chunks_mut(width * channels).enumerate();
        rows.for_each_init(
            || (vec![0.0; width * channels], modes.rows(0..width)),
            fill_row,
        );
        let pitch = (RANGES_PER_SIDE * compactness / mean_area.sqrt()) as f32;
        Self {
            width,
            channels,
            colors,
            pitch,
        }
    }

    pub fn height(&self) -> usize {
        self.colors.len() / self.channels / self.width
    }

    /// Returns the number of a point's coordinates: the channels, and then x and y.
    pub fn axes(&self) -> usize {
        self.channels + 2
    }

    #[inline(always)]
    pub fn color(&self, pixel: usize) -> &[f32] {
        &self.colors[pixel * self.channels..][..self.channels]
    }

    #[inline(always)]
    pub fn position(&self, pixel: [usize; 2]) -> [f32; 2] {
        pixel.map(|index| index as f32 * self.pitch)
    }
}

/// The area and the mean point of each of some groups of pixels.
#[derive(Default)]
pub(super) struct Groups {
    pub areas: Vec<u32>,
    pub means: Vec<f32>,
    pub axes: usize,
}

impl Groups {
    /// Returns the area and the mean colour and position of the pixels of each label, 0 included.
    pub fn of(points: &PixelPoints, labels: &Labels) -> Self {
        let axes = points.axes();
        let mut areas = vec![0; labels.count() + 1];
        let mut sums = vec![0f64; areas.len() * axes];
        for y in 0..labels.height() {
            for (label, run) in labels.runs(y).filter(|(label, _)| *label != 0) {
                areas[label] += run.len() as u32;
                let (of_color, of_position) =
                    sums[label * axes..][..axes].split_at_mut(points.channels);
                let length = run.len() as f64 * f64::from(points.pitch);
                of_position[0] += length * (run.start + run.end - 1) as f64 / 2.0;
                of_position[1] += length * y as f64;
                let colors = &points.colors[(y * points.width + run.start) * points.channels..];
                for (channel, sum) in of_color.iter_mut().enumerate() {
                    let values = colors[channel..]
                        .iter()
                        .step_by(points.channels)
                        .take(run.len());
                    *sum += values.map(|&value| f64::from(value)).sum::<f64>();
                }
            }
        }
        let mean =
            |(index, sum): (usize, &f64)| (sum / f64::from(areas[index / axes].max(1))) as f32;
        let means = sums.iter().enumerate().map(mean).collect();
        Self { areas, means, axes }
    }

    #[inline(always)]
    pub fn mean(&self, group: u32) -> &[f32] {
        &self.means[group as usize * self.axes..][..self.axes]
    }

    /// Returns the variance that joining two groups adds.
    #[inline(always)]
    pub fn cost(&self, regions: [u32; 2]) -> f32 {
        self.cost_along(self.axes, regions)
    }

    /// Returns the variance in colour and position that joining two groups of pixels adds. It is
    /// faster than [`cost`](Self::cost) where the caller has the number of `axes` as a constant.
    #[inline(always)]
    pub fn cost_along(&self, axes: usize, [a, b]: [u32; 2]) -> f32 {
        let mean = |group: u32| &self.means[group as usize * axes..][..axes];
        let area_a = self.areas[a as usize] as f32;
        let area_b = self.areas[b as usize] as f32;
        squared_distance(mean(a), mean(b)) * area_a * area_b / (area_a + area_b)
    }

    /// Adds the pixels of group `from` to the area and the mean of `into`.
    #[inline(always)]
    pub fn join(&mut self, axes: usize, into: u32, from: u32) {
        let [into, from] = [into as usize, from as usize];
        self.areas[into] += self.areas[from];
        let share = self.areas[from] as f32 / self.areas[into] as f32;
        for axis in 0..axes {
            let other = self.means[from * axes + axis];
            let mean = &mut self.means[into * axes + axis];
            *mean += share * (other - *mean);
        }
    }
}

#[inline(always)]
pub(super) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
