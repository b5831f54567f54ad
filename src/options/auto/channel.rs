//! The contrast and the noise of one channel, from its probes, without fill values and hot pixels.

use super::EMPTY;
use super::probe::{Probe, Reading};

/// A hot pixel lies this many standard deviations of the channel outside the span of its
/// neighbours. Gaussian noise and the detail of photos do not.
const HOT_DEVIATIONS: f64 = 6.0;
/// A fill value lies this many standard deviations of the other values beyond them all. Any closer,
/// a tenth of the pixels less than doubles the range.
const FILL_DEVIATIONS: f64 = 4.0;
/// A value that covers more of the picture than this is its ground, and no fill.
const LARGEST_FILL_SHARE: f64 = 0.2;
/// A value met fewer times than this may be an ordinary extreme.
const LEAST_FILL_PROBES: usize = 8;
/// The first decile of roughness in white noise of unit deviation, by simulation.
const DECILE_OF_UNIT_NOISE: f64 = 1.1;
/// The ground is what lies within this many standard deviations of noise of the median, if most does.
const GROUND_DEVIATIONS: f64 = 3.0;
/// Faint things are told from the ground's slopes and the halos of bright ones by a valley. There
/// are at least so many probes between these multiples of their contrast, and so many times fewer
/// between those.
const LEAST_FAINT_PROBES: usize = 10;
const FAINT_SPAN: [f64; 2] = [1.0, 1.5];
const VALLEY_DEPTH: usize = 5;
const VALLEY_SPAN: [f64; 2] = [0.5, 0.8];

pub(super) struct Channel {
    /// In rising order.
    values: Vec<f64>,
    /// In rising order.
    roughness: Vec<f64>,
    fill: Option<f64>,
    has_hot_pixels: bool,
}

impl Channel {
    pub fn new(probes: &[Probe], channel: usize) -> Self {
        let mut readings: Vec<Reading> =
            probes.iter().map(|probe| probe.readings[channel]).collect();
        // The calm values hold no hot pixels, which would hide a fill value or pass for one.
        let mut calm_values = sorted(readings.iter().map(|reading| reading.calm_value));
        let fill = find_fill(&calm_values);
        readings.retain(|reading| Some(reading.value) != fill && Some(reading.calm_value) != fill);
        calm_values.retain(|&value| Some(value) != fill);

        let hot = HOT_DEVIATIONS * spread(&calm_values);
        // Dots on a ground of one value are the picture itself.
        let is_hot =
            |reading: &Reading| hot > 0.0 && (reading.value - reading.calm_value).abs() > hot;
        let cooled = |reading: &Reading| {
            if is_hot(reading) {
                reading.calm_value
            } else {
                reading.value
            }
        };
        let roughness = readings.iter().filter_map(|reading| reading.roughness);
        Self {
            values: sorted(readings.iter().map(cooled)),
            roughness: sorted(roughness.filter(|value| value.is_finite())),
            fill,
            has_hot_pixels: readings.iter().any(is_hot),
        }
    }

    pub fn fill(&self) -> Option<f64> {
        self.fill
    }

    pub fn had_outliers(&self) -> bool {
        self.fill.is_some() || self.has_hot_pixels
    }

    /// The least and the greatest value.
    pub fn extremes(&self) -> [f64; 2] {
        self.values
            .first()
            .zip(self.values.last())
            .map_or(EMPTY, |(&low, &high)| [low, high])
    }

    /// The standard deviation.
    pub fn spread(&self) -> f64 {
        spread(&self.values)
    }

    /// The standard deviation of the noise, from the calmest parts: elsewhere, roughness is detail.
    pub fn noise(&self) -> f64 {
        noise(&self.roughness)
    }

    /// How far the faintest things stand out from an even ground, if there are such.
    pub fn faintest_contrast(&self) -> Option<f64> {
        let ground = *self.values.get(self.values.len() / 2)?;
        let reach = GROUND_DEVIATIONS * self.noise();
        let of_ground = self
            .values
            .iter()
            .filter(|&value| (value - ground).abs() < reach);
        if 2 * of_ground.count() < self.values.len() {
            return None;
        }
        let on_side = |sign: f64| {
            let contrasts = sorted(self.values.iter().map(|value| sign * (value - ground)));
            let count = |contrast: f64, span: [f64; 2]| {
                let rank = |times: f64| contrasts.partition_point(|&own| own < times * contrast);
                rank(span[1]) - rank(span[0])
            };
            let clear = contrasts
                .iter()
                .filter(|&own| VALLEY_SPAN[0] * own >= reach);
            clear.copied().find(|&contrast| {
                let faint = count(contrast, FAINT_SPAN);
                faint >= LEAST_FAINT_PROBES.max(VALLEY_DEPTH * count(contrast, VALLEY_SPAN))
            })
        };
        [1.0, -1.0].into_iter().filter_map(on_side).reduce(f64::min)
    }

    /// The same as [`noise`](Self::noise) without the parts that are wholly flat, such as a burnt-out sky. If most are, the
    /// picture is a drawing, and has no noise.
    pub fn noise_where_any(&self) -> f64 {
        let flat = self
            .roughness
            .partition_point(|&roughness| roughness == 0.0);
        if 2 * flat > self.roughness.len() {
            return 0.0;
        }
        noise(&self.roughness[flat..])
    }
}

fn noise(sorted_roughness: &[f64]) -> f64 {
    let decile = sorted_roughness.get(sorted_roughness.len() / 10);
    decile.map_or(0.0, |decile| decile / DECILE_OF_UNIT_NOISE)
}

pub(super) fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The lowest or the highest of the sorted values, if it repeats and lies far from all the others.
fn find_fill(values: &[f64]) -> Option<f64> {
    let is_fill = |&candidate: &f64| {
        let others: Vec<f64> = values
            .iter()
            .copied()
            .filter(|&value| value != candidate)
            .collect();
        let repeats = values.len() - others.len();
        let gap = others
            .iter()
            .map(|value| (value - candidate).abs())
            .fold(f64::INFINITY, f64::min);
        let deviation = spread(&others);
        repeats >= LEAST_FILL_PROBES
            && repeats as f64 <= LARGEST_FILL_SHARE * values.len() as f64
            && deviation > 0.0
            && gap > FILL_DEVIATIONS * deviation
    };
    [*values.first()?, *values.last()?]
        .into_iter()
        .find(is_fill)
}

/// The standard deviation of sorted values, with the outer half percent on each side pulled in.
pub(super) fn spread(values: &[f64]) -> f64 {
    let count = values.len();
    let outer = count / 200;
    if count == 0 || values[outer] == values[count - 1 - outer] {
        return 0.0;
    }
    let low = values[outer];
    let high = values[count - 1 - outer];
    // Scaled, since the squares of the values themselves may overflow.
    let scale = low.abs().max(high.abs());
    let scaled = || values.iter().map(|value| value.clamp(low, high) / scale);
    let mean = scaled().sum::<f64>() / count as f64;
    scale * (scaled().map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64).sqrt()
}
