//! A summary of a frame that is cheap enough to make for every frame, to tell when the picture has
//! changed.

use super::channel::{sorted, spread};
use super::probe::{self, PROBES};
use crate::raster::{Colors, SampleType, Space};

/// Largest ratio between the contrasts (standard deviations of colour) of two video frames that may
/// share their automatic settings. A pan or a passing object stays below it, and a fade crosses it
/// a few times.
const LIKE_CONTRAST: f64 = 1.5;
/// Only one in this many of a frame's sampled colours is looked for in another frame, to tell how
/// much the picture has changed. Set by hand: a larger value is faster and less exact.
const COMPARED_STEP: usize = 8;

/// A sample of a video frame's colours, and their standard deviation. Comparing two summaries tells
/// cheaply whether the picture has changed.
#[derive(Debug, Clone)]
pub(crate) struct FrameSummary {
    /// The sample type, the colour space and the number of bands.
    kind: (SampleType, Space, usize),
    channels: usize,
    /// The colours of a few thousand pixels, with their channels interleaved.
    colors: Vec<f64>,
    /// The standard deviation of the frame's colours: one for each band of raw data, or a single
    /// one over all channels in Lab or Luv.
    contrasts: Vec<f64>,
}

impl FrameSummary {
    pub fn new(colors: &Colors) -> Self {
        let places = probe::places(colors, colors.valid_count(), PROBES);
        let values = probe::read(colors, &places);
        let channels = colors.channels();
        let of_channel = |channel| values.iter().copied().skip(channel).step_by(channels);
        let spreads = (0..channels).map(|channel| spread(&sorted(of_channel(channel))));
        Self {
            kind: (colors.sample_type(), colors.space, colors.frame.bands()),
            contrasts: match colors.space {
                Space::Raw => spreads.collect(),
                _ => vec![spreads.fold(0.0, libm::hypot)],
            },
            channels,
            colors: values,
        }
    }

    /// Returns whether the frames have the same sample type, colour space and number of bands, so
    /// that settings for one can be applied to the other at all.
    pub fn is_of_kind(&self, other: &Self) -> bool {
        self.kind == other.kind
    }

    /// Returns whether two frames have the same sample type, colour space and number of bands, and
    /// a similar contrast, so that settings for one suit the other.
    pub fn is_like(&self, other: &Self) -> bool {
        let mut pairs = self.contrasts.iter().zip(&other.contrasts);
        self.is_of_kind(other) && pairs.all(|(a, b)| a.max(*b) <= LIKE_CONTRAST * a.min(*b))
    }

    /// Returns the fraction of this frame whose colours are new: further than the filter's colour
    /// radius from every sampled colour of the frame `model`. `range_of` gives that radius for each
    /// channel. Both frames must be [of the same kind](Self::is_of_kind) in sample type, colour
    /// space and bands.
    pub fn strange_share(&self, model: &Self, range_of: impl Fn(usize) -> f64) -> f64 {
        let ranges = Vec::from_iter((0..self.channels).map(range_of));
        let are_in_range = |a: &[f64], b: &[f64]| {
            let differences = (0..ranges.len()).map(|at| (a[at] - b[at]) / ranges[at]);
            differences.map(|ranges| ranges * ranges).sum::<f64>() <= 1.0
        };
        let is_strange = |color: &&[f64]| {
            let mut known = model.colors.chunks_exact(ranges.len());
            !known.any(|other| are_in_range(color, other))
        };
        let compared = self
            .colors
            .chunks_exact(ranges.len())
            .step_by(COMPARED_STEP);
        let count = compared.len().max(1);
        compared.filter(is_strange).count() as f64 / count as f64
    }
}
