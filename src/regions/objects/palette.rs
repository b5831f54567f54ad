//! Cues from a small palette that is fitted to the picture.

use crate::kmeans::{self, PlainMean, WeightedPoint};
use crate::raster::Map;
use crate::simd;

/// Number of thumbnail pixels that are sampled to fit the palette by k-means.
const SAMPLES: u64 = 4096;
/// Knuth's multiplicative hash, which scatters the samples over the picture.
const SCATTER: u64 = 2_654_435_761;
/// Number of k-means iterations for the palette from which the merging model's features are taken.
/// It was set by hand, and changing it needs new weights for that model.
const ROUNDS: usize = 8;
/// Weight of lightness relative to chroma. It is lower, since shading varies lightness within one
/// object.
const LIGHTNESS_WEIGHT: f32 = 0.5;

/// Fits a palette of `colors` colours, at most 256, by k-means, and returns the index of each
/// pixel's nearest one.
pub(super) fn entries(lab: &[Map; 3], colors: usize) -> Vec<u8> {
    let planes = lab.each_ref().map(|plane| &plane.values[..]);
    let cells = planes[0].len() as u64;
    let samples: Vec<[f32; 3]> = (0..SAMPLES)
        .map(|index| (index * SCATTER % cells) as usize)
        .map(|cell| planes.map(|plane| plane[cell]))
        .collect();
    let sample_planes: [Vec<f32>; 3] =
        std::array::from_fn(|channel| samples.iter().map(|color| color[channel]).collect());
    let points: Vec<WeightedPoint<f32>> = samples
        .iter()
        .map(|color| WeightedPoint {
            position: color,
            weight: 1.0,
        })
        .collect();

    let mut palette = samples[..colors].to_vec();
    kmeans::refine::<_, PlainMean>(palette.as_flattened_mut(), &points, ROUNDS, |palette| {
        let planes = sample_planes.each_ref().map(Vec::as_slice);
        let entries = nearest(planes, palette.as_chunks().0);
        entries.into_iter().map(usize::from).collect()
    });
    nearest(planes, &palette)
}

/// Returns the index of the nearest palette colour to each colour in `planes`.
fn nearest(planes: [&[f32]; 3], palette: &[[f32; 3]]) -> Vec<u8> {
    /// Number of pixels that stay in the cache while every palette colour is tried.
    const BLOCK: usize = 1024;
    let mut best = vec![u32::MAX; planes[0].len()];
    simd::widened(
        simd::level(),
        #[inline(always)]
        || {
            for (block, best) in best.chunks_mut(BLOCK).enumerate() {
                let [l, a, b] = planes.map(|plane| &plane[block * BLOCK..][..best.len()]);
                for (entry, number) in palette.iter().zip(0..) {
                    for index in 0..best.len() {
                        let dl = LIGHTNESS_WEIGHT * (l[index] - entry[0]);
                        let da = a[index] - entry[1];
                        let db = b[index] - entry[2];
                        best[index] = best[index].min(rank(dl * dl + da * da + db * db, number));
                    }
                }
            }
        },
    );
    best.into_iter().map(|rank| rank as u8).collect()
}

/// Packs a distance and a palette index, under 256, with the index in the lowest byte. The bits of
/// non-negative floats order like the floats, so one integer minimum finds both.
#[inline(always)]
fn rank(distance: f32, number: u32) -> u32 {
    distance.to_bits() & !0xFF | number
}

/// Returns a map of how fast the local mix of palette colours changes. It is low inside a texture,
/// however high its contrast.
pub(super) fn edges(entries: &[u8], colors: usize, width: usize) -> Map {
    /// Side of the tiles in which palette colours are counted, in thumbnail pixels.
    const TILE: usize = 4;
    let height = entries.len() / width;
    let columns = width.div_ceil(TILE);
    let empty = Map {
        width: columns,
        values: vec![0.0; columns * height.div_ceil(TILE)],
    };
    let mut counts = vec![empty.clone(); colors];
    for (y, row) in entries.chunks_exact(width).enumerate() {
        for (x, &entry) in row.iter().enumerate() {
            counts[usize::from(entry)].values[y / TILE * columns + x / TILE] += 1.0;
        }
    }

    let mut change = empty;
    for count in &counts {
        // Differences of square roots add up to the Hellinger distance between mixes.
        let root = count.blur(1.3).map(|count| (count + 0.2).sqrt());
        change = change.zip(&root.steepness(), |sum, square| sum + square);
    }

    let mut values = Vec::with_capacity(entries.len());
    for y in 0..height {
        let row = &change.values[y / TILE * columns..];
        values.extend((0..width).map(|x| 20.0 * row[x / TILE].sqrt()));
    }
    Map { width, values }.blur(1.5)
}
