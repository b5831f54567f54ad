//! The contrast and the noise of one channel, from its probes, without fill values and hot pixels.

use super::EMPTY;
use super::probe::{Probe, ProbeValue};

/// Distance outside the span of its neighbours, in standard deviations of the channel, beyond which
/// a pixel is hot. Gaussian noise and the detail of photos stay within it.
const HOT_DEVIATIONS: f64 = 6.0;
/// Least gap between a fill value (an undeclared no-data value, such as -9999) and all other values
/// of a channel, in standard deviations of those. A closer value is left in the statistics: on a
/// tenth of the pixels, it less than doubles the automatic colour radius.
const FILL_DEVIATIONS: f64 = 4.0;
/// Largest fraction of the picture that a fill value (an undeclared no-data value) may cover. A
/// value that covers more is taken for the background. Set by hand.
const LARGEST_FILL_SHARE: f64 = 0.2;
/// Least number of sampled pixels that must hold a value for it to count as a fill value (an
/// undeclared no-data value). A rarer value may be an ordinary extreme. Set by hand.
const LEAST_FILL_PROBES: usize = 8;
/// The 10th percentile of roughness (the local mean of the absolute mixed second difference) in
/// white noise of standard deviation 1, found by simulation. A picture's own 10th percentile,
/// divided by this, estimates the standard deviation of its noise.
const DECILE_OF_UNIT_NOISE: f64 = 1.1;
/// Distance from the median, in standard deviations of the noise, within which a value belongs to
/// the background. It covers nearly all of Gaussian noise.
const BACKGROUND_DEVIATIONS: f64 = 3.0;
/// Least number of sampled pixels that must have about the same contrast against the background
/// (within [`FAINT_SPAN`]) to be taken for faint objects. Set by hand: a larger value overlooks
/// rarer objects.
const LEAST_FAINT_PROBES: usize = 10;
/// Interval in which sampled pixels are counted as faint objects. Its ends are differences from the
/// background's value, in multiples of the objects' supposed contrast. Set by hand.
const FAINT_SPAN: [f64; 2] = [1.0, 1.5];
/// Least ratio of two counts in a channel's histogram for faint objects to be recognised: the
/// sampled pixels at the objects' contrast ([`FAINT_SPAN`]), divided by those between that and the
/// background ([`VALLEY_SPAN`]). Such a valley tells faint objects from gradients in the
/// background, and from the halos of bright objects. Set by hand: a larger value demands a clearer
/// gap.
const VALLEY_DEPTH: usize = 5;
/// Interval of a channel's histogram that must be nearly empty, as the valley between the
/// background and faint objects. Its ends are differences from the background's value, in multiples
/// of the objects' supposed contrast. Set by hand.
const VALLEY_SPAN: [f64; 2] = [0.5, 0.8];

/// The distribution of one channel's values at a few thousand sampled pixels, from which its
/// contrast and noise are estimated. Hot pixels and any undeclared no-data value are left out.
pub(super) struct ChannelStats {
    /// The channel's values at the sampled pixels, in rising order.
    values: Vec<f64>,
    /// The [roughness](ProbeValue::roughness) at each sampled pixel, in rising order. Roughness is
    /// the local mean of the absolute mixed second difference, and measures noise.
    roughness: Vec<f64>,
    pub fill: Option<f64>,
    has_hot_pixels: bool,
}

impl ChannelStats {
    pub fn new(probes: &[Probe], channel: usize) -> Self {
        let mut readings: Vec<ProbeValue> =
            probes.iter().map(|probe| probe.readings[channel]).collect();
        // The calm values hold no hot pixels, which would hide a fill value or pass for one.
        let mut calm_values = sorted(readings.iter().map(|reading| reading.calm_value));
        let fill = find_fill(&calm_values);
        readings.retain(|reading| Some(reading.value) != fill && Some(reading.calm_value) != fill);
        calm_values.retain(|&value| Some(value) != fill);

        let hot = HOT_DEVIATIONS * spread(&calm_values);
        // On a perfectly flat background, isolated dots are content, and not hot pixels.
        let is_hot =
            |reading: &ProbeValue| hot > 0.0 && (reading.value - reading.calm_value).abs() > hot;
        let cooled = |reading: &ProbeValue| {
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

    /// Returns whether the statistics left out a fill value (an undeclared no-data value) or any
    /// hot pixel.
    pub fn had_outliers(&self) -> bool {
        self.fill.is_some() || self.has_hot_pixels
    }

    /// Returns the least and the greatest of the channel's sampled values, outliers aside.
    pub fn extremes(&self) -> [f64; 2] {
        self.values
            .first()
            .zip(self.values.last())
            .map_or(EMPTY, |(&low, &high)| [low, high])
    }

    /// Returns the standard deviation of the channel's sampled values.
    pub fn spread(&self) -> f64 {
        spread(&self.values)
    }

    /// Returns the standard deviation of the noise. It is estimated from the smoothest parts, since
    /// roughness elsewhere is detail.
    pub fn noise(&self) -> f64 {
        noise(&self.roughness)
    }

    /// Returns how far the faintest objects differ from the background, in the channel's own units.
    /// Returns `None` unless an even background covers half of the picture and such objects exist.
    pub fn faintest_contrast(&self) -> Option<f64> {
        let level = *self.values.get(self.values.len() / 2)?;
        let reach = BACKGROUND_DEVIATIONS * self.noise();
        let background = self
            .values
            .iter()
            .filter(|&value| (value - level).abs() < reach);
        if 2 * background.count() < self.values.len() {
            return None;
        }
        let on_side = |sign: f64| {
            let contrasts = sorted(self.values.iter().map(|value| sign * (value - level)));
            let count = |contrast: f64, span: [f64; 2]| {
                let rank = |times: f64| contrasts.partition_point(|&at| at < times * contrast);
                rank(span[1]) - rank(span[0])
            };
            let clear = contrasts
                .iter()
                .filter(|&contrast| VALLEY_SPAN[0] * contrast >= reach);
            clear.copied().find(|&contrast| {
                let faint = count(contrast, FAINT_SPAN);
                faint >= LEAST_FAINT_PROBES.max(VALLEY_DEPTH * count(contrast, VALLEY_SPAN))
            })
        };
        [1.0, -1.0].into_iter().filter_map(on_side).reduce(f64::min)
    }

    /// Returns the standard deviation of the [`noise`](Self::noise), ignoring wholly flat parts
    /// such as a burnt-out sky. If most parts are flat, the picture is a drawing, and the result is
    /// 0.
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

/// Detects an undeclared no-data value: returns the lowest or the highest of the sorted `values`,
/// if it repeats and lies far from all the others.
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

/// Returns the standard deviation of sorted `values`, winsorised by half a percent on each side.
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
