//! Cues: measurements of edges, colour and texture at each cell of the thumbnail.

use rayon::prelude::*;

use super::palette;
use crate::raster::Map;

/// Indices into [`Cues::edge`], the maps of edge strength that are averaged along a border as
/// inputs to the merging model.
///
/// Gradients of lightness and of chroma at each blur come first, then five cues of texture.
pub(super) mod edge {
    pub const LIGHTNESS: usize = 0;
    pub const CHROMA: usize = 1;
    /// Index of the map of the lightness gradient after a wide Gaussian blur, with a sigma of 3.5
    /// thumbnail pixels.
    pub const WIDE_LIGHTNESS: usize = 2;
    /// Index of the map of the lightness gradient's magnitude, divided by its local mean.
    pub const SALIENCE: usize = 9;
    /// Index of the map of how fast the local histogram of palette colours changes.
    pub const PALETTE: usize = 13;
    pub const COUNT: usize = 14;
}

/// Indices into [`Cues::area`], the maps of colour and texture that are averaged over a region as
/// inputs to the merging model.
pub(super) mod area {
    pub const L: usize = 0;
    pub const A: usize = 1;
    pub const B: usize = 2;
    /// Offset from the index of the map of L, a or b to that of the map of its squared values.
    pub const SQUARES: usize = 3;
    /// Index of the map of the lightness gradient's magnitude.
    pub const SLOPE: usize = 6;
    /// Index of the map of fine detail: the local mean of the absolute difference between lightness
    /// and a slight blur of it.
    pub const DETAIL: usize = 7;
    pub const CHROMA_SLOPE: usize = 8;
    /// Index of the map of the structure tensor's coherence: how strongly the texture has one
    /// orientation.
    pub const COHERENCE: usize = 9;
    /// Index of the map of the texture's orientation, from -1 for horizontal to 1 for vertical.
    pub const UPRIGHT: usize = 10;
    pub const COUNT: usize = 11;
}

/// Indices into [`Cues::bins`], of the histograms that the merging model keeps for each region. In
/// order, they count L, a, b, a difference of Gaussians, fine detail, the gradient's direction at
/// two blurs, and palette colours.
pub(super) mod histogram {
    pub const DETAIL: usize = 4;
    pub const PALETTE: usize = 7;
    pub const COUNT: usize = 8;
    /// Number of a region's colour and texture histograms, counted from the first, whose bins are
    /// ordered values rather than categories. These are smoothed across neighbouring bins.
    pub const ORDERED: usize = 5;
}

/// Number of bins in each of the colour and texture histograms that are kept for a region.
pub(super) const BINS: usize = 32;
/// The sigmas, in thumbnail pixels, of the Gaussian blurs at which colour gradients are taken.
const BLURS: [f32; 4] = [1.5, 3.5, 0.6, 8.0];

/// The maps of edge strength, colour and texture that are measured on a thumbnail for the merging
/// model. It was fitted to exactly these, so changing any number in them needs new weights.
pub(super) struct Cues {
    pub edge: Vec<Map>,
    pub area: Vec<Map>,
    /// The bin that each thumbnail pixel falls in, for each of the colour and texture histograms.
    pub bins: Vec<Vec<u8>>,
}

impl Cues {
    pub fn new(lab: &[Map; 3]) -> Self {
        let ((mut edge, entries), texture) = rayon::join(
            || (color_edges(lab), palette::entries(lab, BINS)),
            || texture(lab),
        );
        let (color_bins, palette_edges) = rayon::join(
            || color_bins(lab),
            || palette::edges(&entries, BINS, lab[0].width),
        );
        edge.extend(texture.edge);
        edge.push(palette_edges);

        let mut area = lab.to_vec();
        area.extend(lab.iter().map(|plane| plane.map(|value| value * value)));
        area.extend(texture.area);

        let mut bins = Vec::from(color_bins);
        bins.extend(texture.bins);
        bins.push(entries);
        Self { edge, area, bins }
    }
}

/// Returns the gradients of lightness and of chroma at four blurs, each as the height of the step
/// that would give it.
fn color_edges(lab: &[Map; 3]) -> Vec<Map> {
    let at = |sigma: f32| {
        let [l, a, b] = lab.each_ref().map(|plane| plane.blur(sigma).steepness());
        let scale = 2.5 * libm::hypotf(sigma, 0.6);
        [
            l.map(|l| scale * l.sqrt()),
            a.zip(&b, |a, b| scale * (a + b).sqrt()),
        ]
    };
    BLURS.into_par_iter().flat_map_iter(at).collect()
}

fn to_bins(plane: &Map, bin: impl Fn(f32) -> f32) -> Vec<u8> {
    plane
        .values
        .iter()
        .map(|&value| (bin(value) as u8).min(BINS as u8 - 1))
        .collect()
}

/// Returns each pixel's histogram bin for L, a and b. The bins of a and b are narrow near grey,
/// where most colours are.
fn color_bins([l, a, b]: &[Map; 3]) -> [Vec<u8>; 3] {
    let chroma = |value: f32| 16.0 + 22.0 * value / (value.abs() + 22.0);
    [
        to_bins(l, |l| l * 0.32),
        to_bins(a, chroma),
        to_bins(b, chroma),
    ]
}

/// Returns the maps that describe the texture of a Lab image, such as its gradients, fine detail
/// and orientation. All but one come from lightness alone.
fn texture([l, a, b]: &[Map; 3]) -> Cues {
    let soft = l.blur(0.8);
    let softer = l.blur(2.0);
    let slopes = soft.slopes();
    let slope = slopes[0].zip(&slopes[1], length);
    let busyness = slope.blur(5.0);
    let detail = l.zip(&soft, |l, soft| (l - soft).abs()).blur(1.5);
    let spots = soft.zip(&softer, |soft, softer| soft - softer);
    let [upright, slanted] = grain(&slopes, &slope);
    let coherence = upright.zip(&slanted, length);
    let chroma_slope = a.steepness().zip(&b.steepness(), |a, b| (a + b).sqrt());

    let change = |plane: &Map| plane.blur(3.5).steepness();
    let salience = slope.zip(&busyness, |slope, busyness| 5.0 * slope / (busyness + 0.3));
    let detail_change = change(&detail.map(|value| value.sqrt().sqrt()));
    let turning = change(&upright).zip(&change(&slanted), |a, b| 100.0 * (a + b).sqrt());
    Cues {
        edge: vec![
            busyness,
            salience,
            coherence.map(|value| 10.0 * value),
            detail_change.map(|value| 200.0 * value.sqrt()),
            turning,
        ],
        bins: vec![
            to_bins(&spots, |value| 16.0 + 16.0 * squash(value, 1.5)),
            to_bins(&detail, |value| 32.0 * squash(value, 0.9)),
            direction_bins(&slopes, 1.5),
            direction_bins(&softer.slopes(), 0.8),
        ],
        area: vec![slope, detail, chroma_slope, coherence, upright],
    }
}

/// Returns the two components of the structure tensor that give the texture's orientation, divided
/// by its trace.
fn grain([x, y]: &[Map; 2], slope: &Map) -> [Map; 2] {
    /// Sigma of the structure tensor's Gaussian window, in thumbnail pixels.
    const BLUR: f32 = 2.5;
    let trace = slope.map(|slope| slope * slope).blur(BLUR);
    let upright = x.zip(y, |x, y| x * x - y * y);
    let slanted = x.zip(y, |x, y| 2.0 * x * y);
    [upright, slanted].map(|part| {
        part.blur(BLUR)
            .zip(&trace, |part, trace| part / (trace + 0.1))
    })
}

/// Returns each pixel's bin in a histogram of gradients, with eight orientations by four
/// magnitudes. Two of the magnitudes lie above `middle_slope`.
fn direction_bins([x, y]: &[Map; 2], middle_slope: f32) -> Vec<u8> {
    let bins = x.zip(y, |x, y| {
        // The angle is doubled, so that opposite gradients share a bin.
        let upright = x * x - y * y;
        let slanted = 2.0 * x * y;
        let octant = 4 * u8::from(upright > 0.0)
            + 2 * u8::from(slanted > 0.0)
            + u8::from(upright.abs() > slanted.abs());
        let strength = (4.0 * squash(length(x, y), middle_slope)) as u8;
        f32::from(octant) + 8.0 * f32::from(strength)
    });
    to_bins(&bins, |bin| bin)
}

fn length(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}

/// Returns `value / (|value| + half)`, a sigmoid that lies between -1 and 1 and is 0.5 at `half`.
fn squash(value: f32, half: f32) -> f32 {
    value / (value.abs() + half)
}
