//! What the model is told about two regions and their border. Changing this needs new weights.

use super::cues::{AREA_CUES, BINS, EDGE_CUES, HISTOGRAMS};
use super::sums::{BorderSums, RegionSums};

/// The number of features of a pair.
pub(super) const FEATURES: usize = 93;

/// The logarithm of a quantity that may be zero. It is a straight line between powers of two, which is
/// all that the model needs, and is the same on every platform.
#[inline(always)]
fn log(value: f64, floor: f64) -> f32 {
    ((value.max(0.0) + floor) as f32).to_bits() as f32 / (1 << 23) as f32 - 127.0
}

/// What can be said of one region, worked out once per merge.
#[derive(Clone, Default)]
pub(super) struct Summary {
    pub area: f64,
    outline: f64,
    means: [f64; AREA_CUES],
    centre: [f64; 2],
    /// Square roots of shares, whose dot product is the Bhattacharyya coefficient.
    roots: [[f32; BINS]; HISTOGRAMS],
    features: Vec<f32>,
}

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

fn spread(place: &[f64; 4], total: f64) -> [f64; 2] {
    [0, 1].map(|axis| {
        (place[2 + axis] / total - (place[axis] / total).powi(2))
            .max(0.0)
            .sqrt()
    })
}

impl Summary {
    /// `whole` is the summary of the whole picture, or `None` to make that.
    pub fn new(sums: &RegionSums, whole: Option<&Self>) -> Self {
        let (area, outline) = (sums.area.max(1e-9), sums.outline.length.max(1e-9));
        let (means, centre) = (
            sums.cues.map(|sum| sum / area),
            [sums.place[0] / area, sums.place[1] / area],
        );
        let roots = sums
            .histograms
            .map(|histogram| histogram.map(|count| (count / area as f32).sqrt()));
        let Some(whole) = whole else {
            return Self {
                area,
                outline,
                means,
                centre,
                roots,
                features: Vec::new(),
            };
        };
        let variance = |channel: usize| means[3 + channel] - means[channel] * means[channel];
        let (frame, [wide, tall]) = (sums.frame.iter().sum::<f64>(), spread(&sums.place, area));
        let mut features = Vec::with_capacity(32);
        features.extend([
            log(area / whole.area, 1e-5),
            log((outline + frame) / area.sqrt(), 0.5),
            log(wide, 0.002),
            log(tall, 0.002),
        ]);
        features.extend(
            [
                (centre[0] - 0.5).abs(),
                centre[1],
                means[0],
                means[1],
                means[2],
            ]
            .map(|value| value as f32),
        );
        features.extend(
            sums.frame
                .map(|length| (length / (outline + frame)).sqrt() as f32),
        );
        features.extend([log(variance(0), 1.0), log(variance(1) + variance(2), 1.0)]);
        features.extend([
            log(means[6], 0.1),
            log(means[7], 0.05),
            log(means[8], 0.1),
            means[9] as f32,
            means[10] as f32,
        ]);
        features.extend([0, 1, 2, 9, 13].map(|cue| log(sums.outline.cues[cue] / outline, 0.5)));
        features
            .extend([4, HISTOGRAMS - 1].map(|index| hellinger(&roots[index], &whole.roots[index])));
        Self {
            area,
            outline,
            means,
            centre,
            roots,
            features,
        }
    }
}

/// What is the same for every pair in a picture.
pub(super) fn of_picture(whole: &RegionSums) -> [f32; 4] {
    let mean = |cue: usize| whole.cues[cue] / whole.area;
    let variance = |channel: usize| mean(3 + channel) - mean(channel).powi(2);
    [
        log(variance(0), 10.0),
        log(variance(1) + variance(2), 5.0),
        log(mean(6), 0.2),
        log(mean(7), 0.1),
    ]
}

/// Fills `out`. The first feature is the logarithm of the smaller region's share of the picture.
#[inline(always)]
pub(super) fn of_pair(
    pair: [&Summary; 2],
    border: &BorderSums,
    picture: &[f32],
    out: &mut Vec<f32>,
) {
    let [small, large] = if pair[0].area <= pair[1].area {
        pair
    } else {
        [pair[1], pair[0]]
    };
    out.clear();
    for part in [&small.features[..], &large.features, picture] {
        out.extend_from_slice(part);
    }
    let gap = |cue: usize| small.means[cue] - large.means[cue];
    let ratio = |cue: usize| (log(small.means[cue], 0.1) - log(large.means[cue], 0.1)).abs();
    // Chroma over lightness changes little between light and shade.
    let tint = |cue: usize| {
        small.means[cue] / (small.means[0].abs() + 16.0)
            - large.means[cue] / (large.means[0].abs() + 16.0)
    };
    out.extend([
        log(gap(0).abs(), 1.0),
        log(gap(1).powi(2) + gap(2).powi(2), 1.0),
        log(tint(1).powi(2) + tint(2).powi(2), 2e-4),
    ]);
    out.extend([ratio(6), ratio(7), ratio(8)]);
    out.extend([0, 1].map(|axis| log((small.centre[axis] - large.centre[axis]).abs(), 0.01)));
    out.extend((0..HISTOGRAMS).map(|index| hellinger(&small.roots[index], &large.roots[index])));

    let (length, [wide, tall]) = (border.length, spread(&border.place, border.length));
    out.extend((0..EDGE_CUES).map(|cue| log(border.cues[cue] / length, 0.5)));
    out.extend(
        [0, 1].map(|cue| (border.roots[cue].powi(2) / (length * border.cues[cue] + 1e-9)) as f32),
    );
    out.extend([
        log(length, 1.0),
        log(length / (1.0 + 400.0 * (wide + tall)), 0.1),
        (border.level / length) as f32,
    ]);
    out.extend([small.outline, large.outline].map(|outline| (length / outline).sqrt() as f32));
    debug_assert_eq!(out.len(), FEATURES);
}
