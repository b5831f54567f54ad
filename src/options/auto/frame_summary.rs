//! A look at a frame that is quick enough for each, to tell when the picture has changed.

use super::channel::{sorted, spread};
use super::probe::{self, PROBES};
use crate::raster::{Colors, SampleType, Space};

/// Pictures are alike while their contrasts differ by less than this factor. A pan or a passing
/// thing stays below it, and a fade crosses it a few times.
const LIKE_CONTRAST: f64 = 1.5;
/// The share of strange colours is estimated from every so many.
const COMPARED_STEP: usize = 8;

#[derive(Debug, Clone)]
pub(crate) struct FrameSummary {
    kind: (SampleType, Space, usize),
    channels: usize,
    /// A few thousand, one after another.
    colors: Vec<f64>,
    /// The standard deviation: of each band in raw, and else of all channels together.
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

    /// Whether settings for the one can be applied to the other at all.
    pub fn is_of_kind(&self, other: &Self) -> bool {
        self.kind == other.kind
    }

    /// Whether settings for the one suit the other.
    pub fn is_like(&self, other: &Self) -> bool {
        let mut pairs = self.contrasts.iter().zip(&other.contrasts);
        self.is_of_kind(other) && pairs.all(|(a, b)| a.max(*b) <= LIKE_CONTRAST * a.min(*b))
    }

    /// The share of this picture that is out of range of all colours of `model`, which is of its kind.
    pub fn strange_share(&self, model: &Self, range_of: impl Fn(usize) -> f64) -> f64 {
        let ranges = Vec::from_iter((0..self.channels).map(range_of));
        let are_in_range = |a: &[f64], b: &[f64]| {
            let differences = (0..ranges.len()).map(|at| (a[at] - b[at]) / ranges[at]);
            differences.map(|ranges| ranges * ranges).sum::<f64>() <= 1.0
        };
        let is_strange = |own: &&[f64]| {
            let mut known = model.colors.chunks_exact(ranges.len());
            !known.any(|other| are_in_range(own, other))
        };
        let compared = self
            .colors
            .chunks_exact(ranges.len())
            .step_by(COMPARED_STEP);
        let count = compared.len().max(1);
        compared.filter(is_strange).count() as f64 / count as f64
    }
}
