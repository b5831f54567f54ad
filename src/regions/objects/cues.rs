//! What each cell of the thumbnail says about edges, colour and texture.

use rayon::prelude::*;

use super::plane::Plane;
use crate::simd;

/// Cues that are averaged along a border. The first three are also averaged around each region.
pub(super) const EDGE_CUES: usize = 14;
/// Cues that are averaged over a region: L, a, b, their squares, and five of texture.
pub(super) const AREA_CUES: usize = 11;
/// The number of histograms, and the bins in each.
pub(super) const HISTOGRAMS: usize = 8;
pub(super) const BINS: usize = 32;
/// The first histograms run along a scale, and are smoothed along it.
pub(super) const SCALES: usize = 5;

pub(super) struct Cues {
    pub edge: Vec<Plane>,
    pub area: Vec<Plane>,
    /// For each histogram, each cell's bin.
    pub bins: Vec<Vec<u8>>,
}

impl Cues {
    pub fn new(lab: &[Plane; 3]) -> Self {
        let ((mut edge, palette), (texture_edges, texture, texture_bins)) =
            rayon::join(|| (color_edges(lab), palette_bins(lab)), || texture(lab));
        let (color_bins, palette_edges) =
            rayon::join(|| color_bins(lab), || palette_edges(&palette, lab[0].width));
        edge.extend(texture_edges.into_iter().chain([palette_edges]));
        let area = lab
            .iter()
            .cloned()
            .chain(lab.iter().map(|plane| plane.map(|value| value * value)))
            .chain(texture);
        Self {
            edge,
            area: area.collect(),
            bins: color_bins
                .into_iter()
                .chain(texture_bins)
                .chain([palette])
                .collect(),
        }
    }
}

/// Gradients of lightness and of chroma at four blurs, each as the height of the step that would give it.
fn color_edges(lab: &[Plane; 3]) -> Vec<Plane> {
    let at = |sigma: f32| {
        let [l, a, b] = lab.each_ref().map(|plane| plane.blur(sigma).steepness());
        let scale = 2.5 * libm::hypotf(sigma, 0.6);
        [
            l.map(|l| scale * l.sqrt()),
            a.zip(&b, |a, b| scale * (a + b).sqrt()),
        ]
    };
    [1.5, 3.5, 0.6, 8.0]
        .into_par_iter()
        .flat_map_iter(at)
        .collect()
}

fn to_bins(plane: &Plane, bin: impl Fn(f32) -> f32) -> Vec<u8> {
    plane
        .values
        .iter()
        .map(|&value| (bin(value) as u8).min(BINS as u8 - 1))
        .collect()
}

/// Chroma bins are narrow near grey, where most colours are.
fn color_bins([l, a, b]: &[Plane; 3]) -> [Vec<u8>; 3] {
    let chroma = |value: f32| 16.0 + 22.0 * value / (value.abs() + 22.0);
    [
        to_bins(l, |l| l * 0.32),
        to_bins(a, chroma),
        to_bins(b, chroma),
    ]
}

/// Edge cues, area cues and bins, all from lightness.
fn texture([l, a, b]: &[Plane; 3]) -> ([Plane; 5], [Plane; 5], [Vec<u8>; 4]) {
    let (soft, softer) = (l.blur(0.8), l.blur(2.0));
    let [x, y] = soft.slopes();
    let slope = x.zip(&y, |x, y| (x * x + y * y).sqrt());
    let (fine, spots) = (
        l.zip(&soft, |l, soft| (l - soft).abs()).blur(1.5),
        soft.zip(&softer, |a, b| a - b),
    );
    let busy = slope.blur(5.0);
    // The structure tensor, over the trace: its two parts give the direction of the grain.
    let trace = slope.map(|slope| slope * slope).blur(2.5);
    let [level, slanted] = [
        x.zip(&y, |x, y| x * x - y * y),
        x.zip(&y, |x, y| 2.0 * x * y),
    ]
    .map(|part| {
        part.blur(2.5)
            .zip(&trace, |part, trace| part / (trace + 0.1))
    });
    let coherence = level.zip(&slanted, |a, b| (a * a + b * b).sqrt());
    let change = |plane: &Plane| plane.blur(3.5).steepness();
    let root = |plane: &Plane| plane.map(|value| value.sqrt().sqrt());
    let turning = change(&level).zip(&change(&slanted), |a, b| 100.0 * (a + b).sqrt());
    let edges = [
        busy.clone(),
        slope.zip(&busy, |slope, busy| 5.0 * slope / (busy + 0.3)),
        coherence.map(|value| 10.0 * value),
        change(&root(&fine)).map(|value| 200.0 * value.sqrt()),
        turning,
    ];

    let squash = |value: f32, half: f32| value / (value.abs() + half);
    let by_direction = |x: &Plane, y: &Plane, half: f32| {
        let bin = |x: f32, y: f32| {
            let (level, slanted) = (x * x - y * y, 2.0 * x * y);
            let octant = f32::from(
                4 * u8::from(level > 0.0)
                    + 2 * u8::from(slanted > 0.0)
                    + u8::from(level.abs() > slanted.abs()),
            );
            octant + 8.0 * f32::from((4.0 * squash((x * x + y * y).sqrt(), half)) as u8)
        };
        to_bins(&x.zip(y, bin), |bin| bin)
    };
    let [wide_x, wide_y] = softer.slopes();
    let bins = [
        to_bins(&spots, |value| 16.0 + 16.0 * squash(value, 1.5)),
        to_bins(&fine, |value| 32.0 * squash(value, 0.9)),
        by_direction(&x, &y, 1.5),
        by_direction(&wide_x, &wide_y, 0.8),
    ];
    let chroma_slope = a.steepness().zip(&b.steepness(), |a, b| (a + b).sqrt());
    (edges, [slope, fine, chroma_slope, coherence, level], bins)
}

/// Each cell's nearest colour in a palette that k-means fits to the picture.
fn palette_bins(lab: &[Plane; 3]) -> Vec<u8> {
    /// Lightness counts for less, since shading varies it within one object.
    const LIGHTNESS: f32 = 0.5;
    let len = lab[0].values.len();
    let nearest = |colors: [&[f32]; 3], palette: &[[f32; 3]]| {
        let mut best = vec![u32::MAX; colors[0].len()];
        simd::widened(
            simd::level(),
            #[inline(always)]
            || {
                for (block, best) in best.chunks_mut(1024).enumerate() {
                    let [l, a, b] = colors.map(|plane| &plane[block * 1024..][..best.len()]);
                    for (entry, number) in palette.iter().zip(0..) {
                        for index in 0..best.len() {
                            let (l, a, b) = (
                                LIGHTNESS * (l[index] - entry[0]),
                                a[index] - entry[1],
                                b[index] - entry[2],
                            );
                            best[index] =
                                best[index].min((l * l + a * a + b * b).to_bits() & !0xFF | number);
                        }
                    }
                }
            },
        );
        best.into_iter().map(|best| best as u8).collect::<Vec<u8>>()
    };
    let pick = |plane: &Plane| {
        (0..4096u64)
            .map(|index| plane.values[(index * 2_654_435_761 % len as u64) as usize])
            .collect::<Vec<_>>()
    };
    let picked = lab.each_ref().map(pick);
    let mut palette: Vec<[f32; 3]> = (0..BINS)
        .map(|entry| picked.each_ref().map(|plane| plane[entry]))
        .collect();
    for _ in 0..8 {
        let mut sums = [[0.0; 4]; BINS];
        for (index, entry) in nearest(picked.each_ref().map(|plane| &plane[..]), &palette)
            .into_iter()
            .enumerate()
        {
            let color = [picked[0][index], picked[1][index], picked[2][index], 1.0];
            sums[usize::from(entry)]
                .iter_mut()
                .zip(color)
                .for_each(|(sum, value)| *sum += value);
        }
        for (entry, sums) in palette
            .iter_mut()
            .zip(sums)
            .filter(|(_, sums)| sums[3] > 0.0)
        {
            *entry = [0, 1, 2].map(|channel| sums[channel] / sums[3]);
        }
    }
    nearest(lab.each_ref().map(|plane| &plane.values[..]), &palette)
}

/// How fast the local mix of palette colours changes. It is low inside a texture, however contrasty.
fn palette_edges(bins: &[u8], width: usize) -> Plane {
    const SHRINK: usize = 4;
    let (small_width, small_height) = (
        width.div_ceil(SHRINK),
        (bins.len() / width).div_ceil(SHRINK),
    );
    let mut shares = vec![
        Plane {
            width: small_width,
            values: vec![0.0; small_width * small_height]
        };
        BINS
    ];
    for (y, row) in bins.chunks_exact(width).enumerate() {
        for (x, &bin) in row.iter().enumerate() {
            shares[usize::from(bin)].values[y / SHRINK * small_width + x / SHRINK] += 1.0;
        }
    }
    let changes = shares.iter().map(|share| {
        share
            .blur(1.3)
            .map(|share| (share + 0.2).sqrt())
            .steepness()
    });
    let total = changes
        .reduce(|a, b| a.zip(&b, |a, b| a + b))
        .map(|total| total.values)
        .unwrap_or_default();
    let rows = (0..bins.len() / width).map(|y| &total[y / SHRINK * small_width..]);
    Plane {
        width,
        values: rows
            .flat_map(|row| (0..width).map(|x| 20.0 * row[x / SHRINK].sqrt()))
            .collect(),
    }
    .blur(1.5)
}
