//! Automatic values of options, estimated from the picture.

mod channel;
mod frame_summary;
mod probe;

use rayon::prelude::*;

use crate::raster::{Colors, Space};
use channel::ChannelStats;
pub(crate) use frame_summary::FrameSummary;
use probe::Probe;

/// The automatic range (the mean shift kernel's radius in colour), as a fraction of the standard
/// deviation of the picture's colours. It gives 5 to 8 ΔE on ordinary photos.
const RANGE_PER_CONTRAST: f64 = 0.2;
/// Smallest automatic range (the mean shift kernel's radius in colour), in standard deviations of
/// the noise. Below about 2.5, noise forms regions of its own.
const RANGE_PER_NOISE: f64 = 3.0;
/// Largest automatic range (the kernel's radius in colour), as a fraction of the faintest objects'
/// contrast against the background. It keeps bright objects from widening the range until faint
/// ones vanish. Set by hand: a larger value smooths more, and loses more faint objects.
const RANGE_PER_FAINT_CONTRAST: f64 = 0.6;
/// A channel counts as holding a signal if its standard deviation is more than this many times that
/// of its noise. Set by hand: a larger value takes more channels for blank.
const LIVELY_SPREAD: f64 = 1.5;
/// Lower limit of the [colour radius for denoising](ColorSurvey::range_for_noise), as a fraction of
/// the automatic colour radius for segmenting. It applies to pictures with next to no noise. Set by
/// hand: a larger value smooths those more.
const LEAST_SHARE_OF_RANGE: f64 = 0.1;
/// Smallest automatic range (the kernel's radius in colour) in Lab and Luv, in ΔE. Smaller
/// differences are invisible, and mostly come from rounding or compression.
const LEAST_DELTA_E: f64 = 2.0;
/// Lightness L*, out of 100, below which a picture's brightest pixel marks it as dim. The lower
/// limit of the automatic colour radius, [`LEAST_DELTA_E`], then shrinks in proportion. Such a
/// picture is mostly 12-bit data or reflectance in a 16-bit type. Set by hand.
const DIM_LIGHTNESS: f64 = 25.0;
/// Smallest automatic range (the kernel's radius in colour) for a raw band of integers, in sample
/// values, unless the band's standard deviation is smaller still. It exceeds the difference of 1
/// that rounding alone causes.
const LEAST_INTEGER_RANGE: f64 = 1.5;
/// The automatic minimum size of a region is the number of pixels with data divided by this. It
/// gives a photo one or two thousand regions. At four times that minimum size, camera photos lose
/// eyes and insects' legs.
const PIXELS_PER_MIN_SIZE: usize = 24_000;
/// Distance beyond which a value is an outlier, measured from the interval that a band's sampled
/// pixels span, in multiples of that interval's length. Real highlights that the sampling misses
/// are seldom so far out, and undeclared no-data values mostly are.
const WILD_SPANS: f64 = 20.0;

/// Returns the automatic minimum size of a region, in pixels. It is proportional to the picture's
/// area, except that small pictures get more, so that clumps of noise are absorbed.
pub(crate) fn min_size(valid_pixels: usize) -> usize {
    let against_noise = (valid_pixels.isqrt() / 6).clamp(1, 20);
    (valid_pixels / PIXELS_PER_MIN_SIZE).max(against_noise)
}

/// Returns how far curves may stray from the borders in a picture of so many `pixels`, in pixels.
/// It grows with the picture, so that borders are smoothed alike at any resolution.
pub(crate) fn curve_tolerance(pixels: usize) -> f64 {
    /// The curves may stray by one pixel for every this many pixels of the picture's side (the
    /// square root of its area). Chosen by eye on camera photos. At 1,500 the curves follow more of
    /// the texture in rock and fur, and an SVG is a fifth larger.
    const SIDE_PER_TOLERANCE: f64 = 1100.0;
    let tenths = 10.0 * (pixels as f64).sqrt() / SIDE_PER_TOLERANCE;
    (tenths.round() / 10.0).max(1.0)
}

/// The statistics of a picture's colours, such as contrast and noise, from which the filter's
/// automatic colour radius is chosen. Surveys of the chunks of a large image can be combined.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ColorSurvey {
    pub space: Space,
    pub valid_pixels: usize,
    is_float: bool,
    probes: Vec<Probe>,
    /// Each channel's least and greatest value. They are taken from a sample of the pixels, or from
    /// every pixel if that sample is too flat or too dark to choose a colour radius from.
    extremes: Vec<[f64; 2]>,
}

impl ColorSurvey {
    /// Gathers colour statistics from a sample of the pixels of `colors`. `share` is the fraction
    /// of the whole image that `colors` covers: 1, or less for a chunk.
    pub fn new(colors: &Colors, share: f64) -> Self {
        let probes = probe::spread_over(colors, share);
        let of_channel = |channel: usize| extremes(colors, &probes, channel);
        Self {
            space: colors.space,
            valid_pixels: colors.valid_count(),
            is_float: colors.sample_type().is_float(),
            extremes: (0..colors.channels()).map(of_channel).collect(),
            probes,
        }
    }

    /// Combines the colour statistics of two parts of an image. Returns `None` if they differ in
    /// colour space or number of channels.
    pub fn and(mut self, other: &Self) -> Option<Self> {
        self.valid_pixels += other.valid_pixels;
        self.probes.extend_from_slice(&other.probes);
        for (ours, other) in self.extremes.iter_mut().zip(&other.extremes) {
            *ours = widest(*ours, *other);
        }
        (self.space == other.space && self.extremes.len() == other.extremes.len()).then_some(self)
    }

    pub fn channels(&self) -> usize {
        self.extremes.len()
    }

    /// Returns the number of channels that hold more than noise. A blank page has none.
    pub fn lively_channels(&self) -> usize {
        let is_lively = |stats: &&ChannelStats| stats.spread() > LIVELY_SPREAD * stats.noise();
        let channels = channels(&self.probes, self.channels());
        channels.iter().filter(is_lively).count()
    }

    /// Returns the automatic range, which is the mean shift kernel's radius in colour: one value in
    /// Lab and Luv, and one for each band of raw data.
    pub fn range(&self) -> Vec<f64> {
        let channels = channels(&self.probes, self.extremes.len());
        if self.space != Space::Raw {
            return vec![two_digits(self.range_of_photo(&channels))];
        }
        let bands = channels.iter().zip(&self.extremes);
        bands
            .map(|(channel, extremes)| two_digits(self.range_of_band(channel, *extremes)))
            .collect()
    }

    /// Returns each channel's lower and upper limit, beyond which a value is an outlier. Only bands
    /// of raw data have limits. `range_of` gives the filter's colour radius in each channel.
    pub fn tame_limits(&self, range_of: impl Fn(usize) -> f64) -> Vec<[f64; 2]> {
        let probes = if self.space == Space::Raw {
            &self.probes[..]
        } else {
            &[]
        };
        limits_of(probes, self.extremes.len(), range_of)
    }

    /// Returns a colour radius for denoising, which is `deviations` standard deviations of the
    /// noise whatever the contrast. Like the automatic [`range`](Self::range), it has one value in
    /// Lab and Luv, and one for each band of raw data.
    pub fn range_for_noise(&self, deviations: f64) -> Vec<f64> {
        let channels = channels(&self.probes, self.extremes.len());
        let noises: Vec<f64> = channels.iter().map(ChannelStats::noise_where_any).collect();
        let noises = match self.space {
            Space::Raw => noises
                .iter()
                .map(|noise| noise * (noises.len() as f64).sqrt())
                .collect(),
            _ => vec![noises.into_iter().fold(0.0, libm::hypot)],
        };
        let range = |(noise, usual): (f64, f64)| {
            two_digits(
                (deviations * noise)
                    .max(LEAST_SHARE_OF_RANGE * usual)
                    .max(f64::MIN_POSITIVE),
            )
        };
        noises.into_iter().zip(self.range()).map(range).collect()
    }

    /// Returns the automatic range (the kernel's radius in colour) for a picture in Lab or Luv, in
    /// ΔE.
    fn range_of_photo(&self, channels: &[ChannelStats]) -> f64 {
        let lightness = &channels[0];
        let brightest = if lightness.had_outliers() {
            lightness.extremes()[1]
        } else {
            self.extremes[0][1]
        };
        let dimming = if brightest > 0.0 {
            (brightest / DIM_LIGHTNESS).min(1.0)
        } else {
            1.0
        };
        let total = |measure| channels.iter().map(measure).fold(0.0, libm::hypot);
        let [spread, noise] = [ChannelStats::spread, ChannelStats::noise].map(total);
        let most = match channels {
            [grey] => range_for_faint_objects(grey),
            _ => f64::MAX,
        };
        suited_range(spread, noise, most)
            .max(LEAST_DELTA_E * dimming)
            .max(f64::MIN_POSITIVE)
    }

    /// Returns the automatic range (the kernel's radius in colour) for one band of raw data, in the
    /// band's own units. `low` and `high` are its least and greatest value.
    fn range_of_band(&self, channel: &ChannelStats, [low, high]: [f64; 2]) -> f64 {
        let spread = channel.spread();
        let least = if self.is_float {
            0.0
        } else {
            spread.min(LEAST_INTEGER_RANGE)
        };
        // Each band gets its own radius, and their distances add up in one ball.
        let widening = (self.channels() as f64).sqrt();
        let most = range_for_faint_objects(channel) / widening;
        match suited_range(spread, channel.noise(), most).max(least) {
            // In a band that is nearly all one value, the few other values alone give a scale.
            0.0 if high > low => (high / 100.0 - low / 100.0).max(f64::MIN_POSITIVE),
            0.0 => 1.0,
            range => range * widening,
        }
    }
}

/// Returns a likely no-data value: one that fills part of every band, far from all other values.
pub(crate) fn fill_value(colors: &Colors) -> Option<f64> {
    let channels = channels(&probe::spread_over(colors, 1.0), colors.channels());
    let fill = channels[0].fill?;
    channels
        .iter()
        .all(|channel| channel.fill == Some(fill))
        .then_some(fill)
}

/// Returns each channel's lower and upper limit, beyond which a value is an outlier that must not
/// count in a mean. Only raw bands have limits. `range_of` gives the filter's colour radius in each
/// channel.
pub(crate) fn tame_limits(colors: &Colors, range_of: impl Fn(usize) -> f64) -> Vec<[f64; 2]> {
    let probes = match colors.space {
        Space::Raw => probe::spread_over(colors, 1.0),
        _ => Vec::new(),
    };
    limits_of(&probes, colors.channels(), range_of)
}

/// Returns, for each of `count` channels, the lower and upper limit beyond which a value is an
/// outlier. They lie far outside the values of the sampled pixels, `probes`. With no probes, they
/// admit every value.
fn limits_of(probes: &[Probe], count: usize, range_of: impl Fn(usize) -> f64) -> Vec<[f64; 2]> {
    let unlimited = [f64::MIN, f64::MAX];
    let limits = |(index, channel): (usize, &ChannelStats)| {
        let [low, high] = channel.extremes();
        let margin = WILD_SPANS * (high - low).max(range_of(index));
        // A band that is nearly all one value says nothing of how far out its others may be.
        if low < high {
            [low - margin, high + margin]
        } else {
            unlimited
        }
    };
    channels(probes, count)
        .iter()
        .enumerate()
        .map(limits)
        .collect()
}

fn channels(probes: &[Probe], count: usize) -> Vec<ChannelStats> {
    (0..count)
        .map(|channel| ChannelStats::new(probes, channel))
        .collect()
}

/// Returns the filter's colour radius for data whose standard deviation is `spread`, and whose
/// noise has the standard deviation `noise`. It is capped at `most`, unless the noise needs more.
fn suited_range(spread: f64, noise: f64, most: f64) -> f64 {
    let for_contrast = (RANGE_PER_CONTRAST * spread).min(most);
    for_contrast.max(RANGE_PER_NOISE * noise)
}

/// Returns the largest colour radius at which the filter preserves the channel's faintest objects,
/// or `f64::MAX` if it has none.
fn range_for_faint_objects(channel: &ChannelStats) -> f64 {
    let faintest = channel.faintest_contrast();
    faintest.map_or(f64::MAX, |contrast| RANGE_PER_FAINT_CONTRAST * contrast)
}

/// The starting value of a running minimum and maximum, which the first real value replaces at both
/// ends.
const EMPTY: [f64; 2] = [f64::MAX, f64::MIN];

fn widen([low, high]: [f64; 2], value: f64) -> [f64; 2] {
    [low.min(value), high.max(value)]
}

/// Returns a channel's least and greatest value among the sampled pixels, `probes`. If those are
/// too flat or too dark to choose a colour radius from, it reads every pixel instead.
fn extremes(colors: &Colors, probes: &[Probe], channel: usize) -> [f64; 2] {
    let probed = probes
        .iter()
        .map(|probe| probe.readings[channel].value)
        .fold(EMPTY, widen);
    let is_needed = match colors.space {
        Space::Raw => ChannelStats::new(probes, channel).spread() == 0.0,
        _ => channel == 0 && probed[1] < DIM_LIGHTNESS,
    };
    if !is_needed {
        return probed;
    }
    let width = colors.width();
    let of_row = |row: &mut Vec<f64>, y: usize| {
        let columns = (0..width).filter(|x| colors.is_valid(y * width + x));
        if colors.space == Space::Raw {
            let sample = |x: usize| colors.frame.sample([x, y], colors.bands[channel]);
            return columns.map(sample).fold(EMPTY, widen);
        }
        row.resize(width * colors.channels(), 0.0);
        colors.read(0, y, row);
        columns.map(|x| row[x]).fold(EMPTY, widen)
    };
    (0..colors.height())
        .into_par_iter()
        .map_init(Vec::new, of_row)
        .reduce(|| EMPTY, widest)
}

fn widest(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// Rounds to two significant digits. It goes through text, so that the printed value parses back to
/// the very same number.
pub(crate) fn two_digits(value: f64) -> f64 {
    format!("{:.1e}", value.min(1e308)).parse().unwrap_or(value)
}
