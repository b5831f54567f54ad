//! Letting the pixels place a mask's edge.
//!
//! From a reduced picture to the whole one, each pixel near the edge takes the side of those around
//! it that have a like colour. So the edge can move by a few pixels of each size.

use super::{Alpha, KEPT, Screen};
use crate::error::Result;
use crate::parallel;
use crate::progress::Progress;
use crate::raster::Rect;

/// No mask is better than its picture reduced to this many pixels.
pub(super) const MOST_COARSE_PIXELS: usize = 1 << 20;
/// How far a vote reaches, and the weight at each offset.
const REACH: usize = 3;
const NEARNESS: [f32; REACH + 1] = [1.0, 0.85, 0.55, 0.3];
/// The distance in colour, in levels, at which a vote counts a quarter.
const LIKENESS: f32 = 12.0;
/// How much a majority is exaggerated.
const DECISIVENESS: f32 = 2.5;
const ROUNDS: usize = 3;
const TILE_SIDE: usize = 8;

/// `mask` with an edge that follows the picture, and is about a pixel soft.
pub(super) fn placed(screen: &Screen, mask: Alpha, progress: &Progress) -> Result<Alpha> {
    let mut alpha = voted(screen, mask, progress)?;
    redraw_edge(&mut alpha, [TILE_SIDE, 1], progress, &|alpha, tile| {
        tile.each_pixel()
            .map(|pixel| softened(alpha, pixel))
            .collect()
    })?;
    Ok(alpha)
}

fn voted(screen: &Screen, mut alpha: Alpha, progress: &Progress) -> Result<Alpha> {
    if screen.values.len() > MOST_COARSE_PIXELS {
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

pub(super) fn halved_screen(screen: &Screen) -> Screen {
    screen.halved(|four| std::array::from_fn(|channel| mean(four.map(|pixel| pixel[channel]))))
}

fn vote(screen: &Screen, alpha: &Alpha, [x, y]: [usize; 2]) -> u8 {
    let window = Rect::of_pixel([x, y]).widened(REACH, screen.size());
    let own = screen[[x, y]].map(i32::from);
    let (mut votes, mut weights) = (0.0, 0.0);
    for row in window.rows {
        let colors = &screen.row(row)[window.columns.clone()];
        let sides = &alpha.row(row)[window.columns.clone()];
        for ((column, color), &side) in window.columns.clone().zip(colors).zip(sides) {
            let distance: i32 = (0..4)
                .map(|at| (i32::from(color[at]) - own[at]).pow(2))
                .sum();
            let unlikeness = LIKENESS * LIKENESS + distance as f32;
            let weight = NEARNESS[row.abs_diff(y)] * NEARNESS[column.abs_diff(x)]
                / (unlikeness * unlikeness);
            votes += weight * f32::from(side);
            weights += weight;
        }
    }
    let half = f32::from(KEPT) / 2.0;
    (half + DECISIVENESS * (votes / weights - half) + 0.5) as u8
}

/// A mean over three by three pixels, moved a little inward: the pixels on an edge hold some ground.
fn softened(alpha: &Alpha, [x, y]: [usize; 2]) -> u8 {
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

/// Replaces each tile of this side in which, or within this margin of which, alpha changes.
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
        let rows = drawn.iter().flat_map(|own| own.chunks(tile.columns.len()));
        for (y, row) in tile.rows.clone().zip(rows) {
            alpha.values[y * alpha.width..][tile.columns.clone()].copy_from_slice(row);
        }
    }
    progress.check()
}

pub(super) fn extremes(alpha: &Alpha, area: &Rect) -> [u8; 2] {
    let [mut least, mut most] = [KEPT, 0];
    for y in area.rows.clone() {
        for &value in &alpha.row(y)[area.columns.clone()] {
            [least, most] = [least.min(value), most.max(value)];
        }
    }
    [least, most]
}
