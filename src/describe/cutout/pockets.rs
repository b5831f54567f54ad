//! Finds pockets: parts of the supposed background that are mostly surrounded by edges.
//!
//! Where a grey object meets a shadow of the same tone, its outline has a gap, and the background
//! leaks in. Rays tell the two apart. From inside the object most of them hit an edge, while from a
//! shadow about half reach the image's border.

use crate::raster::Grid;

/// Step in columns and rows of each of 8 rays. Another 8 rays run the opposite ways.
const STEPS: [[isize; 2]; 8] = [
    [1, 0],
    [2, 1],
    [1, 1],
    [1, 2],
    [0, 1],
    [-1, 2],
    [-1, 1],
    [-2, 1],
];
/// Number of the 16 rays that must be blocked for a pixel to lie in a pocket's opening. A larger
/// value extends pockets less far outwards. Set by hand.
pub(super) const MOUTH: u8 = 9;
/// Number of the 16 rays that must be blocked for a pixel to lie deep in a pocket. A larger value
/// finds fewer pockets. Set by hand.
pub(super) const DEPTH: u8 = 14;

/// Counts, for each pixel, how many of 16 rays from it hit a wall before they leave the image.
pub(super) fn blocked_rays(is_wall: &Grid<bool>) -> Grid<u8> {
    let (whole, mut counts) = (is_wall.whole(), is_wall.map(|_| 0));
    for (step, way) in STEPS.into_iter().flat_map(|step| [(step, 1), (step, -1)]) {
        let mut is_blocked = is_wall.clone();
        // In this order, the next pixel along the ray has always been done.
        let in_order = |at: usize, len: usize| if way < 0 { at } else { len - 1 - at };
        for [x, y] in whole.each_pixel() {
            let pixel = [in_order(x, whole.columns.end), in_order(y, whole.rows.end)];
            let [x, y] = [0, 1].map(|axis| pixel[axis].wrapping_add_signed(way * step[axis]));
            is_blocked[pixel] |= x < whole.columns.end && y < whole.rows.end && is_blocked[[x, y]];
            counts[pixel] += u8::from(is_blocked[pixel]);
        }
    }
    counts
}
