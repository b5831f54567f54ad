//! Divides a binary image into connected components, or further into basins that meet where the
//! shape narrows.

use image::GrayImage;
use imageproc::distance_transform::{Norm, distance_transform};

use super::background::{Pixel, pixels_where};
use crate::raster::Grid;
use crate::regions::watershed;

/// Ratio of an area's width to that of its opening, from which the watershed keeps it apart from
/// the area beyond the opening. A larger value leaks through more gaps in a faint outline, and a
/// smaller one cuts pale objects apart. Chosen on the white mugs of `benches/backgrounds.py`.
const MIN_WIDENING: f32 = 1.5;

/// Returns each pixel's city-block distance to the nearest pixel that is not set, up to 255.
pub(super) fn clearances(is_set: &Grid<bool>) -> Grid<u8> {
    let [width, height] = is_set.size().map(|side| side as u32);
    let is_wall = |x, y| [u8::from(!is_set[[x as usize, y as usize]])].into();
    let walls = GrayImage::from_fn(width, height, is_wall);
    let distances = distance_transform(&walls, Norm::L1);
    Grid::new(is_set.width, distances.into_raw())
}

/// Returns the 8-connected components of the pixels that are set, each row by row.
pub(super) fn components(is_set: &Grid<bool>) -> Vec<Vec<Pixel>> {
    basins(&is_set.map(u8::from))
}

/// Divides a shape where it narrows, by a watershed of its distance transform `clearances`. Returns
/// the pixels of each basin, from its middle to its rim.
pub(super) fn basins(clearances: &Grid<u8>) -> Vec<Vec<Pixel>> {
    let mut pixels = pixels_where(clearances, |pixel| clearances[pixel] > 0);
    pixels.sort_by_key(|&pixel| u8::MAX - clearances[pixel]);
    let are_one = |widest: Pixel, opening: Pixel| {
        f32::from(clearances[widest]) < MIN_WIDENING * f32::from(clearances[opening]) + 1.0
    };
    let neighbours = |pixel| clearances.near(pixel, 1);
    let (numbers, count) = watershed(&pixels, clearances.size(), neighbours, are_one);
    let mut basins = vec![Vec::new(); count];
    for (pixel, number) in pixels.into_iter().zip(numbers) {
        basins[number as usize].push(pixel);
    }
    basins
}
