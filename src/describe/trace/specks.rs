//! Taking the specks out of the finer grid.

use rustc_hash::FxHashMap;

use super::super::polygons::grid::{Grid, RunRows};
use super::inks::Ink;

/// A piece whose pixels times its contrast stay under this would hardly show in a clean picture. The
/// second is added for each level of noise.
const FAINT: [f32; 2] = [50.0, 25.0];
/// A speck may take the ink of another speck, which a further round then takes out.
const ROUNDS: usize = 2;

/// In cells of the finer grid.
pub(super) struct Limits {
    area: f32,
    area_by_contrast: f32,
}

impl Limits {
    /// A `min_size` of 1 leaves even the dots that are smaller than a pixel.
    pub fn new(min_size: usize, noise: f32, zoom: usize) -> Self {
        let cells = (zoom * zoom) as f32;
        Self {
            area: if min_size > 1 {
                cells * min_size as f32
            } else {
                0.0
            },
            area_by_contrast: cells * (FAINT[0] + FAINT[1] * noise),
        }
    }
}

/// The connected pieces of a grid of entries, and the entry of each. A speck goes to the larger
/// neighbour with which it has the longest and faintest border.
pub(super) fn pieces_without(
    mut entries: RunRows,
    inks: &[Ink],
    limits: &Limits,
) -> (RunRows, Vec<u32>) {
    for _ in 0..ROUNDS {
        let (pieces, mut entry_of) = entries.pieces(None);
        let mut areas = vec![0.0; entry_of.len()];
        for (piece, run) in (0..pieces.0.len()).flat_map(|y| pieces.stretches(y)) {
            areas[piece as usize] += run.len() as f32;
        }
        let mut borders = FxHashMap::<[usize; 2], f32>::default();
        pieces.each_contact(|pair, length| {
            let mut pair = pair.map(|piece| piece as usize);
            pair.sort_by(|&a, &b| areas[a].total_cmp(&areas[b]).then(a.cmp(&b)));
            *borders.entry(pair).or_default() += length as f32;
        });
        let contrast = |pair: [usize; 2]| {
            let [a, b] = pair.map(|piece| &inks[entry_of[piece] as usize]);
            a.distance(b).max(1.0)
        };
        let is_speck = |pair: [usize; 2]| {
            areas[pair[0]] < limits.area.max(limits.area_by_contrast / contrast(pair))
        };
        let mut heirs = vec![(0.0, None); areas.len()];
        for (pair, length) in borders.into_iter().filter(|&(pair, _)| is_speck(pair)) {
            let claim = (length / contrast(pair), Some(pair[1]));
            if claim > heirs[pair[0]] {
                heirs[pair[0]] = claim;
            }
        }
        let mut order = Vec::from_iter(0..areas.len());
        order.sort_by(|&a, &b| areas[b].total_cmp(&areas[a]).then(b.cmp(&a)));
        for piece in order {
            entry_of[piece] = entry_of[heirs[piece].1.unwrap_or(piece)];
        }
        entries = pieces.relabelled(&entry_of);
    }
    entries.pieces(Some(0))
}
