//! Modes to labels.
//!
//! Linking joins neighbouring pixels whose modes are close. Absorbing then takes the other pixel
//! edges from the weakest up, and joins across each one that borders a region still too small.
//! Both are done piece by piece, in parallel, and whatever touches a piece's edge is settled when
//! the pieces are joined. The result does not depend on where the pieces were cut.

mod adjacency;
mod agglomerate;
mod contact;
mod forest;
mod join;
mod labels;
pub(crate) mod objects;
mod piece;
#[cfg(test)]
mod tests;
mod tree;
mod variance;

use rayon::prelude::*;

pub use adjacency::Border;
pub use labels::Labels;
pub use tree::{Merge, MergeBy, MergeTree};

use crate::error::Result;
use crate::filter::Modes;
use crate::raster::Rect;
pub(crate) use join::join;
pub(crate) use piece::{Piece, Place};

/// A piece of about this many pixels stays in the second-level cache.
const PIECE_PIXELS: usize = 1 << 17;
/// With fewer rows, too much of a piece touches its edge.
const LEAST_PIECE_ROWS: usize = 32;

impl Modes {
    /// Links neighbours whose modes are close, and absorbs regions under the minimum size.
    pub fn labels(&self) -> Result<Labels> {
        let (width, height) = (self.lattice.width, self.lattice.height);
        let pieces = (width * height).div_ceil(PIECE_PIXELS).max(rayon::current_num_threads());
        self.regions_in_pieces(height.div_ceil(pieces).max(LEAST_PIECE_ROWS))
    }

    fn regions_in_pieces(&self, rows: usize) -> Result<Labels> {
        let (width, height) = (self.lattice.width, self.lattice.height);
        let place = Place { origin: [0, 0], whole: [width, height] };
        let mut labels = vec![0; width * height];
        let pieces = labels.par_chunks_mut(rows * width).enumerate().map(|(index, labels)| {
            self.progress.check()?;
            let area = Rect { columns: 0..width, rows: index * rows..height.min((index + 1) * rows) };
            Ok(Piece::new(self, &area, &place, labels))
        });
        let (tables, count) = join(&pieces.collect::<Result<Vec<Piece>>>()?)?;
        labels.par_chunks_mut(rows * width).zip(tables).for_each(|(labels, table)| {
            labels.iter_mut().for_each(|label| *label = table[*label as usize]);
        });
        Ok(Labels::from_parts(width, height, count, labels))
    }
}
