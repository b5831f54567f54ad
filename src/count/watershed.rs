//! Splits objects that touch, by a watershed on the distance transform.
//!
//! Each pixel climbs to a peak of the distance to the background. Two peaks belong to one object
//! unless the saddle between them is clearly lower than both.

use std::cmp::Reverse;

use image::{GrayImage, Luma};
use imageproc::distance_transform::euclidean_squared_distance_transform;
use rayon::prelude::*;

use crate::raster::{Grid, Map};
use crate::regions::{Forest, Labels};

/// Two peaks are one object if the saddle between them reaches this fraction of the lower one. A
/// larger value parts objects that overlap more, and cuts more long ones in two.
const MIN_SADDLE: f32 = 0.94;
/// Standard deviation, in pixels, of the Gaussian that removes the peaks which the pixels' staircase
/// leaves in the distances.
const DEPTH_BLUR: f32 = 1.0;

/// Returns each pixel's distance to the nearest one that is not `inside`, in pixels. If there is
/// none, it is the sum of the width and the height.
pub(super) fn depths(inside: &Grid<bool>) -> Map {
    let [width, height] = inside.size();
    let outside = GrayImage::from_fn(width as u32, height as u32, |x, y| {
        Luma([u8::from(!inside[[x as usize, y as usize]])])
    });
    let depth = |squared: &f64| squared.sqrt().min((width + height) as f64) as f32;
    let squared = euclidean_squared_distance_transform(&outside);
    Map::new(width, squared.iter().map(depth).collect())
}

/// Divides the pixels that are `inside` into connected objects, numbered from the thickest.
pub(super) fn split(inside: &Grid<bool>) -> Labels {
    let [width, height] = inside.size();
    let depths = depths(inside).blur(DEPTH_BLUR).values;
    let mut order = Vec::from_iter((0..depths.len()).filter(|&pixel| inside.values[pixel]));
    // Floats that are not negative sort as their bits do.
    order.par_sort_unstable_by_key(|&pixel| (Reverse(depths[pixel].to_bits()), pixel));
    let depth_at_rank = |rank: u32| depths[order[rank as usize - 1]];

    // Pixels are ranked from 1, the deepest first. So the root of a basin is its peak.
    let mut ranks = vec![0; depths.len()];
    let mut basins = Forest::new(order.len() + 1);
    for (rank, &pixel) in (1..).zip(&order) {
        ranks[pixel] = rank;
        let (x, y) = (pixel % width, pixel / width);
        let neighbours = [
            (x > 0).then(|| ranks[pixel - 1]),
            (x + 1 < width).then(|| ranks[pixel + 1]),
            (y > 0).then(|| ranks[pixel - width]),
            (y + 1 < height).then(|| ranks[pixel + width]),
        ];
        let deeper = neighbours.into_iter().flatten().filter(|&rank| rank != 0);
        if let Some(deepest) = deeper.clone().min() {
            basins.join(rank, deepest);
        }
        for neighbour in deeper {
            let [one, other] = basins.roots([rank, neighbour]);
            if depths[pixel] >= MIN_SADDLE * depth_at_rank(one.max(other)) {
                basins.join(one, other);
            }
        }
    }
    let (objects, count) = basins.into_numbers();
    let labels = ranks.into_iter().map(|rank| objects[rank as usize]);
    Labels::from_parts(width, height, count - 1, labels.collect())
}
