//! The model's inputs for two regions and their border. Changing them needs new weights.

use super::cues::{BINS, area, edge, histogram};
use super::sums::{BorderSums, RegionSums};

/// Number of inputs that the merging model gets for a pair of neighbouring regions.
pub(super) const FEATURES: usize = 93;
/// Indices of the edge-strength maps that are averaged along each region's whole outline, as well
/// as along the border between a pair of regions.
const OUTLINE_CUES: [usize; 5] = [
    edge::LIGHTNESS,
    edge::CHROMA,
    edge::WIDE_LIGHTNESS,
    edge::SALIENCE,
    edge::PALETTE,
];
/// A small value that keeps a divisor from being zero.
const TINY: f64 = 1e-9;
/// The side of a typical thumbnail, in its own pixels. It converts a border's extent from a
/// fraction of the picture to a length.
const TYPICAL_SIDE: f64 = 400.0;

/// Returns an approximate binary logarithm of `value + floor`, for a `value` that may be zero. It
/// is linear between powers of two, which is all that the model needs, and is the same on every
/// platform.
#[inline(always)]
fn log(value: f64, floor: f64) -> f32 {
    // The bits of an `f32` are its exponent plus 127, and then 23 bits of fraction.
    let bits = ((value.max(0.0) + floor) as f32).to_bits();
    bits as f32 / (1 << 23) as f32 - 127.0
}

/// The means, histograms and features of one region, which are computed once per merge.
#[derive(Clone, Default)]
pub(super) struct RegionStats {
    area: f64,
    outline: f64,
    means: [f64; area::COUNT],
    centre: [f64; 2],
    /// Square roots of the normalised histograms, whose dot product is the Bhattacharyya
    /// coefficient.
    roots: [[f32; BINS]; histogram::COUNT],
    features: Vec<f32>,
}

/// Returns the Hellinger distance between two normalised histograms, from their square roots.
#[inline(always)]
fn hellinger(a: &[f32; BINS], b: &[f32; BINS]) -> f32 {
    let mut lanes = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    (1.0 - lanes.iter().sum::<f32>()).max(0.0).sqrt()
}

/// Returns a region's variances of lightness and of chroma, from its means of L, a, b and their
/// squares.
fn variances(means: &[f64; area::COUNT]) -> [f64; 2] {
    let of = |channel: usize| means[area::SQUARES + channel] - means[channel] * means[channel];
    [of(area::L), of(area::A) + of(area::B)]
}

impl RegionStats {
    /// Returns the means and normalised histograms that follow from `sums`, without the merging
    /// model's features. That suffices for the whole picture, with which regions are compared.
    pub fn plain(sums: &RegionSums) -> Self {
        let area = sums.area.max(TINY);
        let root_of_share = |count: f32| (count / area as f32).sqrt();
        Self {
            area,
            outline: sums.outline.length.max(TINY),
            means: sums.cues.map(|sum| sum / area),
            centre: sums.place.mean(area),
            roots: sums.histograms.map(|counts| counts.map(root_of_share)),
            features: Vec::new(),
        }
    }

    /// Returns one region's means, histograms and features for the merging model. `whole` holds the
    /// statistics of the whole picture, with which the region is compared.
    pub fn new(sums: &RegionSums, whole: &Self) -> Self {
        let mut summary = Self::plain(sums);
        summary.features = summary.region_features(sums, whole);
        summary
    }

    fn region_features(&self, sums: &RegionSums, whole: &Self) -> Vec<f32> {
        let means = &self.means;
        let perimeter = self.outline + sums.frame.iter().sum::<f64>();
        let [wide, tall] = sums.place.spread(self.area);
        let [lightness_variance, chroma_variance] = variances(means);
        let mut features = Vec::with_capacity(32);

        // Size, shape and place.
        features.extend([
            log(self.area / whole.area, 1e-5),
            log(perimeter / self.area.sqrt(), 0.5),
            log(wide, 0.002),
            log(tall, 0.002),
            (self.centre[0] - 0.5).abs() as f32,
            self.centre[1] as f32,
        ]);
        // Colour, and contact with the frame.
        features.extend([area::L, area::A, area::B].map(|cue| means[cue] as f32));
        features.extend(sums.frame.map(|length| (length / perimeter).sqrt() as f32));
        // Texture.
        features.extend([
            log(lightness_variance, 1.0),
            log(chroma_variance, 1.0),
            log(means[area::SLOPE], 0.1),
            log(means[area::DETAIL], 0.05),
            log(means[area::CHROMA_SLOPE], 0.1),
            means[area::COHERENCE] as f32,
            means[area::UPRIGHT] as f32,
        ]);
        // How it stands out from its neighbours, and from the picture.
        features.extend(OUTLINE_CUES.map(|cue| log(sums.outline.cues[cue] / self.outline, 0.5)));
        for index in [histogram::DETAIL, histogram::PALETTE] {
            features.push(hellinger(&self.roots[index], &whole.roots[index]));
        }
        features
    }

    /// Returns one axis of chroma divided by lightness, which changes little between light and
    /// shade.
    #[inline(always)]
    fn tint(&self, channel: usize) -> f64 {
        self.means[channel] / (self.means[area::L].abs() + 16.0)
    }
}

/// Returns the merging model's inputs that describe the whole picture: the logarithms of its
/// variances of lightness and chroma, its mean gradient and its mean fine detail.
pub(super) fn of_picture(whole: &RegionSums) -> [f32; 4] {
    let means = whole.cues.map(|sum| sum / whole.area);
    let [lightness_variance, chroma_variance] = variances(&means);
    [
        log(lightness_variance, 10.0),
        log(chroma_variance, 5.0),
        log(means[area::SLOPE], 0.2),
        log(means[area::DETAIL], 0.1),
    ]
}

/// Fills `out` with the features of two neighbouring regions. The first is the binary logarithm of
/// the smaller region's fraction of the picture.
#[inline(always)]
pub(super) fn of_pair(
    [a, b]: [&RegionStats; 2],
    border: &BorderSums,
    picture: &[f32],
    out: &mut Vec<f32>,
) {
    let [small, large] = if a.area <= b.area { [a, b] } else { [b, a] };
    out.clear();
    out.extend_from_slice(&small.features);
    out.extend_from_slice(&large.features);
    out.extend_from_slice(picture);
    push_differences(small, large, out);
    push_border(border, out);
    // The border's share of each outline.
    out.extend([small, large].map(|region| (border.length / region.outline).sqrt() as f32));
    debug_assert_eq!(out.len(), FEATURES);
}

/// Appends the features for how two regions differ in colour, texture, position and histograms.
#[inline(always)]
fn push_differences(small: &RegionStats, large: &RegionStats, out: &mut Vec<f32>) {
    let gap = |cue: usize| small.means[cue] - large.means[cue];
    let tint_gap = |cue: usize| small.tint(cue) - large.tint(cue);
    let log_ratio = |cue: usize| (log(small.means[cue], 0.1) - log(large.means[cue], 0.1)).abs();
    let offset = |axis: usize| (small.centre[axis] - large.centre[axis]).abs();
    out.extend([
        log(gap(area::L).abs(), 1.0),
        log(gap(area::A).powi(2) + gap(area::B).powi(2), 1.0),
        log(tint_gap(area::A).powi(2) + tint_gap(area::B).powi(2), 2e-4),
        log_ratio(area::SLOPE),
        log_ratio(area::DETAIL),
        log_ratio(area::CHROMA_SLOPE),
        log(offset(0), 0.01),
        log(offset(1), 0.01),
    ]);
    out.extend(
        small
            .roots
            .iter()
            .zip(&large.roots)
            .map(|(a, b)| hellinger(a, b)),
    );
}

/// Appends the features for how strong, even, long, winding and horizontal a border is.
#[inline(always)]
fn push_border(border: &BorderSums, out: &mut Vec<f32>) {
    let length = border.length;
    let [wide, tall] = border.place.spread(length);
    let evenness = |cue: usize| border.roots[cue].powi(2) / (length * border.cues[cue] + TINY);
    out.extend(border.cues.iter().map(|sum| log(sum / length, 0.5)));
    out.extend([
        evenness(edge::LIGHTNESS) as f32,
        evenness(edge::CHROMA) as f32,
        log(length, 1.0),
        log(length / (1.0 + TYPICAL_SIDE * (wide + tall)), 0.1),
        (border.level / length) as f32,
    ]);
}
