//! Removes specks from a traced drawing.
//!
//! A speck is a connected piece of one ink that is too small. It takes the ink of a larger
//! neighbour: the one with the highest ratio of shared border length to contrast.

use std::cmp::Reverse;

use super::ink::Ink;
use crate::regions::{RunRows, cheapest_neighbours};

/// Area in pixels times contrast in 8-bit levels, below which a shape in a noise-free drawing is
/// too faint to keep. A larger value removes more small dots. Chosen on the clip art of
/// `docs/tracing.md`.
const MIN_VISIBILITY: f32 = 50.0;
/// Growth of the least area times contrast that a shape needs to be kept, [`MIN_VISIBILITY`], for
/// each 8-bit level of noise. A larger value removes more JPEG artefacts, and more real dots.
/// Chosen on the clip art of `docs/tracing.md`.
const MIN_VISIBILITY_PER_NOISE: f32 = 25.0;
/// Number of passes that merge shapes too faint to see into their neighbours. A faint shape may
/// take the ink of another one, which only a further pass removes. Set by hand.
const FAINT_PASSES: usize = 2;

/// Removes the shapes that are too faint to see, from a grid of indices into `inks` that has
/// `cells_per_pixel` subpixels for each pixel. `noise` is the drawing's noise in 8-bit levels.
pub(super) fn remove_faint(
    mut grid: RunRows,
    inks: &[Ink],
    noise: f32,
    cells_per_pixel: usize,
) -> RunRows {
    let visibility = cells_per_pixel as f32 * (MIN_VISIBILITY + MIN_VISIBILITY_PER_NOISE * noise);
    for _ in 0..FAINT_PASSES {
        (grid, _) = absorb_once(grid, inks, None, |contrast| visibility / contrast);
    }
    grid
}

/// Removes every connected shape of fewer than `min_area` subpixels that has a neighbour, from a
/// grid of indices into `inks`. Subpixels with the index `no_data` stay as they are, and are
/// nobody's neighbour.
pub(super) fn remove_small(
    mut grid: RunRows,
    inks: &[Ink],
    min_area: usize,
    no_data: Option<u32>,
) -> RunRows {
    let mut has_changed = true;
    while has_changed {
        (grid, has_changed) = absorb_once(grid, inks, no_data, |_| min_area as f32);
    }
    grid
}

/// Gives each shape that is too small the ink of a larger neighbour, and also returns whether there
/// was any. `min_area` maps the contrast with a neighbour to the area below which a shape may join
/// it.
fn absorb_once(
    grid: RunRows,
    inks: &[Ink],
    no_data: Option<u32>,
    min_area: impl Fn(f32) -> f32,
) -> (RunRows, bool) {
    let (pieces, mut ink_of) = grid.into_pieces(no_data);
    let mut areas = vec![0; ink_of.len()];
    for (piece, run) in (0..pieces.0.len()).flat_map(|y| pieces.row(y)) {
        areas[piece as usize] += run.len();
    }
    let borders = pieces.borders(areas.len());

    let rank = |piece: usize| (areas[piece], piece);
    let targets = cheapest_neighbours(areas.len(), &borders, |pair, border| {
        let [piece, neighbour] = pair.map(|piece| piece as usize);
        let ink = |piece: usize| &inks[ink_of[piece] as usize];
        let contrast = ink(piece).distance(ink(neighbour)).max(1.0);
        let may_join = (areas[piece] as f32) < min_area(contrast) && rank(piece) < rank(neighbour);
        may_join.then(|| Reverse((border.length() as f32 / contrast, neighbour)))
    });
    // The largest go first, so that a chain of specks ends up with one ink.
    let joins = (0..areas.len()).filter_map(|piece| Some((piece, targets[piece]?.1)));
    let mut joins = Vec::from_iter(joins);
    joins.sort_unstable_by_key(|&(piece, _)| Reverse(rank(piece)));
    for &(piece, neighbour) in &joins {
        ink_of[piece] = ink_of[neighbour as usize];
    }
    (pieces.relabelled(&ink_of), !joins.is_empty())
}
