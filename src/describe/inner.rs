//! Finding a pixel well inside each region, such as for placing its label.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::kmeans::squared_distance;
use crate::raster::Rect;
use crate::regions::Labels;
use crate::simd;

/// Cap, in pixels, on the distance from a region's border when its innermost pixel is sought. With
/// the cap, tiles can be measured alone in little memory, and the pixel chosen for a large region
/// lies near its centroid.
pub(crate) const MOST_DEPTH: usize = 128;
/// Side, in pixels, of the tiles in which distances to region borders are computed in parallel. Set
/// by hand: a larger tile takes more memory, and spends less of its work on the margin of
/// [`MOST_DEPTH`] pixels that overlaps its neighbours.
const TILE_SIDE: usize = 1536;

/// The innermost pixel of a region, or of a part of it: the furthest from the border, and among
/// those the nearest to the centroid.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Spot {
    pub pixel: [usize; 2],
    /// Squared distance, in pixels, from this pixel to the nearest one on its region's border.
    squared_depth: u32,
    /// Squared distance, in pixels, from this pixel to its region's centroid.
    squared_offset: f64,
}

impl Spot {
    /// The starting value in a search for a region's innermost pixel, which any real pixel
    /// replaces.
    pub const NONE: Self = Self {
        pixel: [0; 2],
        squared_depth: 0,
        squared_offset: f64::INFINITY,
    };

    /// Returns the radius, in pixels, of a disc around the pixel's centre that lies within the
    /// region.
    pub fn radius(&self) -> f64 {
        f64::from(self.squared_depth).sqrt().max(0.5)
    }

    fn rank(&self) -> impl Ord + use<> {
        let [x, y] = self.pixel;
        (
            self.squared_depth,
            Reverse((self.squared_offset.to_bits(), y, x)),
        )
    }

    /// Replaces this candidate for a region's innermost pixel by `other`, if that is further from
    /// the border, or as far and nearer to the centroid.
    pub fn consider(&mut self, other: Self) {
        if other.rank() > self.rank() {
            *self = other;
        }
    }
}

/// Returns the innermost pixel of each region, from label 1 on: the furthest from its border, and
/// among those the nearest to its centroid.
pub(super) fn spots(labels: &Labels, centroids: &[[f64; 2]]) -> Vec<Spot> {
    spots_in(labels, &labels.whole(), [0, 0], centroids)
}

/// Returns the innermost pixel of each region among those in `area`, from label 1 on.
///
/// `origin` is where `labels` lie in the whole image. They must extend more than [`MOST_DEPTH`]
/// beyond `area` wherever the whole image does.
pub(crate) fn spots_in(
    labels: &Labels,
    area: &Rect,
    origin: [usize; 2],
    centroids: &[[f64; 2]],
) -> Vec<Spot> {
    let tiles = area.squares(TILE_SIDE);
    let of_tiles: Vec<_> = tiles
        .par_iter()
        .map(|tile| in_tile(labels, tile, origin, centroids))
        .collect();
    let mut spots = vec![Spot::NONE; labels.count()];
    for (label, spot) in of_tiles.into_iter().flatten() {
        spots[label as usize - 1].consider(spot);
    }
    spots
}

/// Returns, for each label, its pixel within `tile` that is furthest from the region's border. Ties
/// go to the one nearest to the centroid. `origin` is where `labels` lie in the whole image.
fn in_tile(
    labels: &Labels,
    tile: &Rect,
    origin: [usize; 2],
    centroids: &[[f64; 2]],
) -> FxHashMap<u32, Spot> {
    let around = tile.widened(MOST_DEPTH, [labels.width(), labels.height()]);
    let heights = distances_along_columns(labels, &around);
    let mut spots = FxHashMap::default();
    for y in tile.rows.clone() {
        let width = around.columns.len();
        let heights = &heights[(y - around.rows.start) * width..][..width];
        let runs = labels.runs_in(y, &tile.columns);
        for (label, mut columns) in runs.filter(|(label, _)| *label != 0) {
            let best = spots.entry(label as u32).or_insert(Spot::NONE);
            let centroid = centroids[label - 1];
            if best.squared_depth == MOST_DEPTH.pow(2) as u32 {
                // Only a pixel nearer to the centroid can do better.
                let rise = (origin[1] + y) as f64 - centroid[1];
                let reach = (best.squared_offset - rise * rise).max(0.0).sqrt() + 1.0;
                let middle = centroid[0] - origin[0] as f64;
                columns.start = columns.start.max((middle - reach) as usize);
                columns.end = columns.end.min((middle + reach) as usize + 1);
            }
            while let Some(x) = columns.next() {
                let pixel = [origin[0] + x, origin[1] + y];
                let place = pixel.map(|index| index as f64);
                let index = x - around.columns.start;
                // The distance along the column is an upper bound on the depth, and rules out most
                // pixels cheaply.
                let mut spot = Spot {
                    pixel,
                    squared_depth: u32::from(heights[index]).pow(2),
                    squared_offset: squared_distance(&place, &centroid),
                };
                if spot.rank() > best.rank() {
                    spot.squared_depth = squared_depth(heights, index);
                    best.consider(spot);
                }
                // The depth changes by at most one from a pixel to the next.
                let depth = |spot: &Spot| (spot.squared_depth as f32).sqrt();
                columns.start += (depth(best) - depth(&spot) - 0.01) as usize;
            }
        }
    }
    spots
}

/// Returns the squared distance from the pixel in column `index` of a row to the nearest pixel on a
/// region's border. `heights` holds, for each pixel of that row, the vertical distance to a border,
/// from [`distances_along_columns`].
fn squared_depth(heights: &[u8], index: usize) -> u32 {
    let reach = usize::from(heights[index]);
    let first = index.saturating_sub(reach);
    let near = &heights[first..heights.len().min(index + reach + 1)];
    let before = (index - first) as i16;
    // Less one, the sum of two squares fits a signed 16-bit lane, which every processor compares.
    let mut least = i16::MAX;
    for (column, &height) in near.iter().enumerate() {
        let [across, down] = [column as i16 - before, height.into()];
        least = least.min((across * across - 1) + down * down);
    }
    (least + 1) as u32
}

/// Returns, for each pixel of `area`, the number of rows up or down to the nearest border pixel,
/// capped at [`MOST_DEPTH`]. A border pixel shares an edge with another label or with the outside
/// of the image.
fn distances_along_columns(labels: &Labels, area: &Rect) -> Vec<u8> {
    let width = area.columns.len();
    let mut heights = vec![0; area.pixels()];
    let inner = area.columns.start.max(1)..area.columns.end.min(labels.width() - 1);
    let (first, len) = (inner.start - area.columns.start, inner.len());
    let further = |height: u8| (height + 1).min(MOST_DEPTH as u8);
    simd::widened(
        simd::level(),
        #[inline(always)]
        || {
            let mut before: &[u8] = &vec![MOST_DEPTH as u8; width];
            for (y, out) in area.rows.clone().zip(heights.chunks_exact_mut(width)) {
                if y > 0 && y + 1 < labels.height() && len > 0 {
                    let from = |x: usize, y: usize| &labels.row(y)[x..][..len];
                    let (x, here) = (inner.start, from(inner.start, y));
                    let [left, right] = [from(x - 1, y), from(x + 1, y)];
                    let [above, below] = [from(x, y - 1), from(x, y + 1)];
                    let (out, before) = (&mut out[first..][..len], &before[first..][..len]);
                    for x in 0..len {
                        let along = (here[x] ^ left[x]) | (here[x] ^ right[x]);
                        let across = (here[x] ^ above[x]) | (here[x] ^ below[x]);
                        out[x] = if along | across == 0 {
                            further(before[x])
                        } else {
                            0
                        };
                    }
                }
                before = out;
            }
            let mut after: &[u8] = &[];
            for out in heights.chunks_exact_mut(width).rev() {
                for (out, &after) in out.iter_mut().zip(after) {
                    *out = further(after).min(*out);
                }
                after = out;
            }
        },
    );
    heights
}

#[cfg(test)]
mod tests {
    use image::{GrayImage, Luma};
    use imageproc::distance_transform::euclidean_squared_distance_transform;
    use rand::prelude::*;

    use super::*;

    #[test]
    fn spots_are_the_best_pixels_of_a_whole_distance_transform() {
        let mut rng = StdRng::seed_from_u64(1);
        for (width, height, count) in [
            (1, 1, 1),
            (2, 9, 2),
            (60, 40, 9),
            (420, 330, 2),
            (400, 300, 1),
        ] {
            let mut place =
                || [rng.random_range(0..width), rng.random_range(0..height)].map(f64::from);
            let seeds = Vec::from_iter((0..count).map(|_| place()));
            let label = |x: u32, y: u32| {
                let distance =
                    |seed: &usize| squared_distance(&[x.into(), y.into()], &seeds[*seed]) as u64;
                let nearest = (0..count).min_by_key(distance).unwrap() as u32;
                if x < width && y < height {
                    nearest + 1
                } else {
                    0
                }
            };
            let on_border = GrayImage::from_fn(width, height, |x, y| {
                let beside = [
                    [x + 1, y],
                    [x.wrapping_sub(1), y],
                    [x, y + 1],
                    [x, y.wrapping_sub(1)],
                ];
                Luma([beside
                    .iter()
                    .any(|&[a, b]| label(a, b) != label(x, y))
                    .into()])
            });
            let depths = euclidean_squared_distance_transform(&on_border);
            let mut expected = vec![Spot::NONE; count];
            let mut all = Vec::new();
            for (x, y, depth) in depths.enumerate_pixels() {
                all.push(label(x, y));
                let index = label(x, y) as usize - 1;
                expected[index].consider(Spot {
                    pixel: [x as usize, y as usize],
                    squared_depth: (depth[0] as u32).min(128 * 128),
                    squared_offset: squared_distance(&[x.into(), y.into()], &seeds[index]),
                });
            }
            let labels = Labels::from_parts(width as usize, height as usize, count, all);
            for (found, expected) in spots(&labels, &seeds).iter().zip(&expected) {
                assert_eq!(
                    (found.pixel, found.squared_depth),
                    (expected.pixel, expected.squared_depth)
                );
            }
        }
    }
}
