//! A pixel well inside each region.

use std::cmp::Reverse;

use image::GrayImage;
use imageproc::distance_transform::euclidean_squared_distance_transform;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::inks::squared_distance;
use crate::raster::Rect;
use crate::regions::Labels;

/// Pixels further than this from the border count as equally far. So tiles can be measured alone,
/// in little memory, and a large region's spot lies near its middle.
pub(crate) const MOST_DEPTH: usize = 128;
const TILE_SIDE: usize = 1536;

/// The best of some pixels of a region: the deepest, and of those the nearest to its centroid.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Spot {
    pub pixel: [usize; 2],
    /// From the nearest pixel that lies on the region's border.
    squared_depth: u32,
    squared_offset: f64,
}

impl Spot {
    pub const NONE: Self = Self {
        pixel: [0; 2],
        squared_depth: 0,
        squared_offset: f64::INFINITY,
    };

    /// That of a disc around the pixel's centre which lies within the region.
    #[cfg(feature = "io")]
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

    pub fn consider(&mut self, other: Self) {
        if other.rank() > self.rank() {
            *self = other;
        }
    }
}

/// For each region, from label 1 on.
pub(super) fn spots(labels: &Labels, centroids: &[[f64; 2]]) -> Vec<Spot> {
    spots_in(labels, &labels.whole(), [0, 0], centroids)
}

/// The best of the pixels of `area` alone. `origin` is where the labels lie in the whole image, and
/// they must reach over [`MOST_DEPTH`] beyond `area` wherever that does.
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

fn in_tile(
    labels: &Labels,
    tile: &Rect,
    origin: [usize; 2],
    centroids: &[[f64; 2]],
) -> FxHashMap<u32, Spot> {
    let around = tile.widened(MOST_DEPTH, [labels.width(), labels.height()]);
    let depths = euclidean_squared_distance_transform(&border_pixels(labels, &around));
    let mut spots = FxHashMap::default();
    for y in tile.rows.clone() {
        let depths = &depths.as_raw()[(y - around.rows.start) * around.columns.len()..];
        for (label, columns) in labels
            .runs_in(y, &tile.columns)
            .filter(|(label, _)| *label != 0)
        {
            let centroid = centroids[label - 1];
            let best = spots.entry(label as u32).or_insert(Spot::NONE);
            for x in columns {
                let squared_depth =
                    (depths[x - around.columns.start] as u32).min(MOST_DEPTH.pow(2) as u32);
                if squared_depth >= best.squared_depth {
                    let pixel = [origin[0] + x, origin[1] + y];
                    let squared_offset =
                        squared_distance(&pixel.map(|index| index as f64), &centroid);
                    best.consider(Spot {
                        pixel,
                        squared_depth,
                        squared_offset,
                    });
                }
            }
        }
    }
    spots
}

/// 1 for each pixel of `area` that shares an edge with another label or with the frame.
fn border_pixels(labels: &Labels, area: &Rect) -> GrayImage {
    let mut flags = GrayImage::new(area.columns.len() as u32, area.rows.len() as u32);
    for (y, flags) in area
        .rows
        .clone()
        .zip(flags.chunks_exact_mut(area.columns.len()))
    {
        if y == 0 || y + 1 == labels.height() {
            flags.fill(1);
            continue;
        }
        let [above, row, below] = [y - 1, y, y + 1].map(|y| labels.row(y));
        for (x, flag) in area.columns.clone().zip(flags) {
            let is_on_frame = x == 0 || x + 1 == row.len();
            *flag = u8::from(
                is_on_frame || [row[x - 1], row[x + 1], above[x], below[x]] != [row[x]; 4],
            );
        }
    }
    flags
}
