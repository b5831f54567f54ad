//! The watershed transform, by union-find over the pixels in order of depth.

use super::Forest;
use crate::raster::Grid;

/// Divides `pixels`, which must be sorted from the deepest to the shallowest, into basins. Returns
/// the basin of each, numbered from 0 in order of their deepest pixels, and the number of basins.
///
/// Each pixel joins the basin of the deepest of its `neighbours`, in an image of this `size`. Where
/// two basins meet, `are_one` gets the bottom of the shallower one and the pixel at the saddle, and
/// says whether they merge.
pub(crate) fn watershed<I: Iterator<Item = [usize; 2]>>(
    pixels: &[[usize; 2]],
    size: [usize; 2],
    neighbours: impl Fn([usize; 2]) -> I,
    are_one: impl Fn([usize; 2], [usize; 2]) -> bool,
) -> (Vec<u32>, usize) {
    // The pixels join in their order, so the root of each basin is its bottom.
    let (mut basins, mut ranks) = (Forest::new(pixels.len()), Grid::filled(size, u32::MAX));
    for (rank, &pixel) in (0..).zip(pixels) {
        ranks[pixel] = rank;
        let around = || neighbours(pixel).map(|other| ranks[other]);
        basins.join(rank, around().fold(rank, u32::min));
        for deeper in around().filter(|&other| other < rank) {
            let [one, other] = basins.roots([rank, deeper]);
            if one != other && are_one(pixels[one.max(other) as usize], pixel) {
                basins.join(one, other);
            }
        }
    }
    basins.into_numbers()
}
