//! Snaps the edge of a mask to the edges of the image.
//!
//! This is a joint bilateral filter with added contrast: each pixel near the mask's edge takes the
//! side of the nearby pixels of similar colour. It runs from coarse to fine on a pyramid, so that
//! the edge can move by a few pixels of each level.

use super::{Alpha, KEPT, Screen};
use crate::error::Result;
use crate::parallel;
use crate::progress::Progress;
use crate::raster::Rect;

/// Greatest number of pixels in the reduced copy of an image on which a mask's edge is first
/// placed. That is about the detail that an initial mask has. A larger value lets the edge move
/// less far. Set by hand.
pub(super) const MAX_COARSE_PIXELS: usize = 1 << 20;
/// Radius in pixels of the square window of the joint bilateral filter that moves a mask's edge. A
/// larger value moves the edge further in each round. Set by hand.
const REACH: usize = 3;
/// Spatial weight of a pixel in the bilateral filter, by its offset in pixels along one axis, from
/// 0 to [`REACH`]. Set by hand.
const SPATIAL_WEIGHTS: [f32; REACH + 1] = [1.0, 0.85, 0.55, 0.3];
/// Colour distance in 8-bit levels at which a pixel's weight in the bilateral filter falls to a
/// quarter. A larger value smooths the mask more, and follows faint edges less. Set by hand.
const COLOR_SCALE: f32 = 12.0;
/// Factor by which the filtered alpha is pushed away from one half. A larger value gives a harder
/// edge. Set by hand.
const CONTRAST_GAIN: f32 = 2.5;
/// Number of passes of the bilateral filter at each resolution. More move the mask's edge further.
/// Set by hand.
const ROUNDS: usize = 3;
/// Side in pixels of the tiles that the filter skips if the mask's edge is not near. It affects
/// only speed.
const TILE_SIDE: usize = 8;

/// Returns `mask` with its edge moved onto the edges of `screen`, and about one pixel soft. Fails
/// only if `progress` is cancelled.
pub(super) fn placed(screen: &Screen, mask: Alpha, progress: &Progress) -> Result<Alpha> {
    let mut alpha = voted(screen, mask, progress)?;
    redraw_edge(&mut alpha, [TILE_SIDE, 1], progress, &|alpha, tile| {
        tile.each_pixel()
            .map(|pixel| softened(alpha, pixel))
            .collect()
    })?;
    Ok(alpha)
}

/// Runs the joint bilateral filter on `alpha`, first on a halved copy if the image is large.
fn voted(screen: &Screen, mut alpha: Alpha, progress: &Progress) -> Result<Alpha> {
    if screen.values.len() > MAX_COARSE_PIXELS {
        let halved = alpha.halved(mean);
        let coarse = voted(&halved_screen(screen), halved, progress)?;
        alpha = coarse.enlarged(screen.size(), [0.5; 2], |share| (share + 0.5) as u8);
    }
    for _ in 0..ROUNDS {
        redraw_edge(&mut alpha, [TILE_SIDE, REACH], progress, &|alpha, tile| {
            tile.each_pixel()
                .map(|pixel| vote(screen, alpha, pixel))
                .collect()
        })?;
    }
    Ok(alpha)
}

#[inline(always)]
fn mean(four: [u8; 4]) -> u8 {
    ((four.map(u16::from).iter().sum::<u16>() + 2) / 4) as u8
}

/// Returns the image at half its width and height, by averaging 2×2 blocks.
pub(super) fn halved_screen(screen: &Screen) -> Screen {
    screen.halved(|four| std::array::from_fn(|channel| mean(four.map(|pixel| pixel[channel]))))
}

/// Returns the new alpha of one pixel: the bilateral mean of its window, with added contrast.
fn vote(screen: &Screen, alpha: &Alpha, [x, y]: [usize; 2]) -> u8 {
    let window = Rect::of_pixel([x, y]).widened(REACH, screen.size());
    let centre = screen[[x, y]].map(i32::from);
    let (mut votes, mut weights) = (0.0, 0.0);
    for row in window.rows {
        let colors = &screen.row(row)[window.columns.clone()];
        let sides = &alpha.row(row)[window.columns.clone()];
        for ((column, color), &side) in window.columns.clone().zip(colors).zip(sides) {
            let distance: i32 = (0..4)
                .map(|at| (i32::from(color[at]) - centre[at]).pow(2))
                .sum();
            let spread = COLOR_SCALE * COLOR_SCALE + distance as f32;
            let weight = SPATIAL_WEIGHTS[row.abs_diff(y)] * SPATIAL_WEIGHTS[column.abs_diff(x)]
                / (spread * spread);
            votes += weight * f32::from(side);
            weights += weight;
        }
    }
    let half = f32::from(KEPT) / 2.0;
    (half + CONTRAST_GAIN * (votes / weights - half) + 0.5) as u8
}

/// Returns the binomial mean of `alpha` over 3×3 pixels, biased towards transparent because the
/// pixels on an edge contain some background.
fn softened(alpha: &Alpha, [x, y]: [usize; 2]) -> u8 {
    /// Factor on the mean transparency around a pixel on the mask's edge. A larger value shrinks
    /// the object more. Set by hand.
    const INWARD: f32 = 1.3;
    let [width, height] = alpha.size();
    let taps = |at: usize, len: usize| {
        [
            (at.saturating_sub(1), 0.25),
            (at, 0.5),
            ((at + 1).min(len - 1), 0.25),
        ]
    };
    let mut dropped = 0.0;
    for (row, down) in taps(y, height) {
        for (column, across) in taps(x, width) {
            dropped += down * across * f32::from(KEPT - alpha[[column, row]]);
        }
    }
    KEPT - (INWARD * dropped + 0.5) as u8
}

/// Replaces each square tile of `alpha` by what `draw` returns for it, row by row. Tiles have this
/// `side`, and are skipped if they are wholly kept or wholly dropped up to `margin` pixels around.
/// Fails only if `progress` is cancelled.
pub(super) fn redraw_edge(
    alpha: &mut Alpha,
    [side, margin]: [usize; 2],
    progress: &Progress,
    draw: &(dyn Fn(&Alpha, &Rect) -> Vec<u8> + Sync),
) -> Result<()> {
    let tiles = alpha.whole().squares(side);
    let drawn = parallel::map(tiles.len(), &|index| {
        let around = tiles[index].widened(margin, alpha.size());
        let [least, most] = extremes(alpha, &around);
        (least < KEPT && most > 0 && progress.check().is_ok()).then(|| draw(alpha, &tiles[index]))
    });
    for (tile, drawn) in tiles.iter().zip(drawn) {
        let rows = drawn
            .iter()
            .flat_map(|values| values.chunks(tile.columns.len()));
        for (y, row) in tile.rows.clone().zip(rows) {
            alpha.values[y * alpha.width..][tile.columns.clone()].copy_from_slice(row);
        }
    }
    progress.check()
}

/// Returns the least and the greatest alpha within `area`.
pub(super) fn extremes(alpha: &Alpha, area: &Rect) -> [u8; 2] {
    let [mut least, mut most] = [KEPT, 0];
    for y in area.rows.clone() {
        for &value in &alpha.row(y)[area.columns.clone()] {
            [least, most] = [least.min(value), most.max(value)];
        }
    }
    [least, most]
}
