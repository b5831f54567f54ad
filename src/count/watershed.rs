//! Splits objects that touch, by a watershed on the distance transform.
//!
//! Each pixel climbs to a peak of the distance to the background. Two peaks belong to one object
//! unless the saddle between them is clearly lower than both.

use std::cmp::Reverse;

use image::{GrayImage, Luma};
use imageproc::distance_transform::euclidean_squared_distance_transform;
use rayon::prelude::*;

use crate::raster::{Grid, Map};
use crate::regions::{Labels, watershed};

/// Two peaks are one object if the saddle between them reaches this fraction of the lower one. A
/// larger value parts objects that overlap more, and cuts more long ones in two.
pub(super) const MIN_SADDLE: f32 = 0.94;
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

/// Divides the pixels that are `inside` into connected objects, numbered from the thickest. Two
/// peaks of thickness are one object if the saddle between them reaches `min_saddle` of the lower.
pub(super) fn split(inside: &Grid<bool>, min_saddle: f32) -> Labels {
    let [width, height] = inside.size();
    let depths = depths(inside).blur(DEPTH_BLUR);
    let mut pixels = Vec::from_iter(inside.whole().each_pixel().filter(|&pixel| inside[pixel]));
    // Floats that are not negative sort as their bits do.
    pixels.par_sort_unstable_by_key(|&[x, y]| (Reverse(depths[[x, y]].to_bits()), y, x));
    let neighbours = |[x, y]: [usize; 2]| {
        let beside = [
            [x.wrapping_sub(1), y],
            [x + 1, y],
            [x, y.wrapping_sub(1)],
            [x, y + 1],
        ];
        beside
            .into_iter()
            .filter(move |&[x, y]| x < width && y < height)
    };
    let are_one =
        |peak: [usize; 2], saddle: [usize; 2]| depths[saddle] >= min_saddle * depths[peak];
    let (objects, count) = watershed(&pixels, [width, height], neighbours, are_one);
    let mut labels = Grid::filled([width, height], 0);
    for (pixel, object) in pixels.into_iter().zip(objects) {
        labels[pixel] = object + 1;
    }
    Labels::from_parts(width, height, count, labels.values)
}
