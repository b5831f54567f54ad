//! The contrast and the noise of one channel, from its probes, without fill values and hot pixels.

use super::EMPTY;
use super::probe::{Probe, ProbeValue};

/// Distance outside the span of its neighbours, in standard deviations of the channel, beyond which
/// a pixel is hot. Gaussian noise and the detail of photos stay within it.
const HOT_DEVIATIONS: f64 = 6.0;
/// Least distance of a fill value from all other values, in their standard deviations. If it is any
/// closer, a tenth of the pixels less than doubles the range.
const FILL_DEVIATIONS: f64 = 4.0;
/// Largest fraction of the picture that a fill value covers. A value that covers more is the
/// background. Set by hand.
const LARGEST_FILL_SHARE: f64 = 0.2;
/// Least number of probes that must meet a fill value. A rarer value may be an ordinary extreme.
/// Set by hand.
const LEAST_FILL_PROBES: usize = 8;
/// The first decile of roughness in white noise of unit deviation, by simulation.
const DECILE_OF_UNIT_NOISE: f64 = 1.1;
/// Distance from the median, in standard deviations of the noise, within which a value belongs to
/// the background. It covers nearly all of Gaussian noise.
const BACKGROUND_DEVIATIONS: f64 = 3.0;
/// Least number of probes within [`FAINT_SPAN`] that count as a population of faint objects. Set by
/// hand: a larger value overlooks rarer objects.
const LEAST_FAINT_PROBES: usize = 10;
/// Interval of the histogram that holds the faint objects, in multiples of their contrast. Set by
/// hand.
const FAINT_SPAN: [f64; 2] = [1.0, 1.5];
/// Least ratio of the probes in [`FAINT_SPAN`] to those in [`VALLEY_SPAN`]. Such a valley in the
/// histogram tells faint objects from gradients in the background, and from the halos of bright
/// objects. Set by hand: a larger value demands a clearer gap.
const VALLEY_DEPTH: usize = 5;
/// Interval of the histogram between the background and the faint objects, in multiples of their
/// contrast. Set by hand.
const VALLEY_SPAN: [f64; 2] = [0.5, 0.8];

/// The distribution of one channel's probed values, without fill values and hot pixels.
pub(super) struct ChannelStats {
    /// The probed values, in rising order.
    values: Vec<f64>,
    /// The probes' [roughness](ProbeValue::roughness), in rising order.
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

    /// Returns whether a fill value or any hot pixel was left out.
    pub fn had_outliers(&self) -> bool {
        self.fill.is_some() || self.has_hot_pixels
    }

    /// Returns the least and the greatest value.
    pub fn extremes(&self) -> [f64; 2] {
        self.values
            .first()
            .zip(self.values.last())
            .map_or(EMPTY, |(&low, &high)| [low, high])
    }

    /// Returns the standard deviation of the values.
    pub fn spread(&self) -> f64 {
        spread(&self.values)
    }

    /// Returns the standard deviation of the noise. It is estimated from the smoothest parts, since
    /// roughness elsewhere is detail.
    pub fn noise(&self) -> f64 {
        noise(&self.roughness)
    }

    /// Returns how far the faintest objects differ from the background. Returns `None` unless an
    /// even background covers half of the picture and such objects exist.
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

    /// Returns the [`noise`](Self::noise) of the parts that are not wholly flat, as a burnt-out sky
    /// is. If most parts are flat, the picture is a drawing, and the result is 0.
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

/// Returns the lowest or the highest of the sorted `values`, if it repeats and lies far from all
/// the others.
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
