//! A pixel well inside each region.

use std::cmp::Reverse;

use image::GrayImage;
use imageproc::distance_transform::euclidean_squared_distance_transform;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::raster::Rect;
use crate::regions::Labels;

/// Pixels further than this from the border count as equally far. So tiles can be measured alone, in
/// little memory, and a large region's spot lies near its middle.
pub(super) const MOST_DEPTH: usize = 128;
const TILE_SIDE: usize = 1536;

/// The best of some pixels of a region: the deepest, and of those the nearest to its centroid.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Spot {
    pub pixel: [usize; 2],
    /// From the nearest pixel that lies on the region's border.
    squared_depth: u32,
    squared_offset: f64,
}

impl Spot {
    const NONE: Self = Self {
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

    fn consider(&mut self, other: Self) {
        if other.rank() > self.rank() {
            *self = other;
        }
    }
}

/// For each region, from label 1 on.
pub(super) fn spots(labels: &Labels, centroids: &[[f64; 2]]) -> Vec<Spot> {
    let whole = Rect {
        columns: 0..labels.width(),
        rows: 0..labels.height(),
    };
    let tiles = whole.squares(TILE_SIDE);
    let of_tiles: Vec<_> = tiles
        .par_iter()
        .map(|tile| in_tile(labels, tile, centroids))
        .collect();
    let mut spots = vec![Spot::NONE; labels.count()];
    for (label, spot) in of_tiles.into_iter().flatten() {
        spots[label as usize - 1].consider(spot);
    }
    spots
}

fn in_tile(labels: &Labels, tile: &Rect, centroids: &[[f64; 2]]) -> FxHashMap<u32, Spot> {
    let around = tile.widened(MOST_DEPTH, [labels.width(), labels.height()]);
    let depths = euclidean_squared_distance_transform(&border_pixels(labels, &around));
    let mut spots = FxHashMap::default();
    for y in tile.rows.clone() {
        let depths = &depths.as_raw()[(y - around.rows.start) * around.columns.len()..];
        let mut start = tile.columns.start;
        for run in labels.row(y)[tile.columns.clone()].chunk_by(|a, b| a == b) {
            let columns = start..start + run.len();
            start = columns.end;
            let Some(index) = (run[0] as usize).checked_sub(1) else {
                continue;
            };
            let [centre_x, centre_y] = centroids[index];
            let best = spots.entry(run[0]).or_insert(Spot::NONE);
            for x in columns {
                let squared_depth =
                    (depths[x - around.columns.start] as u32).min(MOST_DEPTH.pow(2) as u32);
                if squared_depth >= best.squared_depth {
                    best.consider(Spot {
                        pixel: [x, y],
                        squared_depth,
                        squared_offset: (x as f64 - centre_x).powi(2)
                            + (y as f64 - centre_y).powi(2),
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
