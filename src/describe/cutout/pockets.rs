//! The parts of a ground that edges surround.
//!
//! Where a grey thing meets a shadow of its own tone, its edge has a gap, and the ground runs in. From
//! within the thing most rays still meet an edge. From a shadow, half of them reach the frame.

use crate::raster::Grid;

/// One step of each of 8 rays. The other 8 run the opposite way.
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
/// So many of the 16 are blocked in a pocket's mouth, and in its depth.
pub(super) const MOUTH: u8 = 9;
pub(super) const DEPTH: u8 = 14;

/// For each pixel, the rays from it that meet a wall before the frame.
pub(super) fn blocked_rays(is_wall: &Grid<bool>) -> Grid<u8> {
    let (whole, mut counts) = (is_wall.whole(), is_wall.map(|_| 0));
    for (step, way) in STEPS.into_iter().flat_map(|step| [(step, 1), (step, -1)]) {
        let mut is_blocked = is_wall.clone();
        // Each pixel comes after the next one on its ray.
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
