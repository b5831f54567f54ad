//! Modes to labels, and labels to the merge tree.
//!
//! [`cells`] turns each block of pixels into a small graph, in parallel, and stitches those
//! together. [`grow`] then groups the cells into regions. The result does not depend on where the
//! blocks were cut.

mod adjacency;
mod agglomerate;
mod cells;
mod forest;
mod grow;
mod labels;
pub(crate) mod objects;
mod run_lengths;
mod superpixels;
#[cfg(test)]
mod tests;
mod tree;
mod variance;

use rayon::prelude::*;

pub use adjacency::Border;
pub use labels::Labels;
pub use superpixels::Superpixels;
pub use tree::{Merge, MergeTree};

use crate::error::Result;
use crate::filter::{ModeField, Modes};
use crate::progress::Progress;
use crate::raster::Rect;
pub(crate) use cells::{BlockCells, Place};
pub(crate) use forest::Forest;
pub(crate) use variance::Variance;

/// A block of about this many pixels stays in the second-level cache.
const BLOCK_PIXELS: usize = 1 << 17;
/// With fewer rows, too much of a block touches its edge.
const LEAST_BLOCK_ROWS: usize = 32;

impl Modes {
    /// Turns the modes into regions of at least the minimum size.
    ///
    /// # Errors
    ///
    /// If the options' [`Progress`] is cancelled.
    pub fn labels(&self) -> Result<Labels> {
        self.labels_with(self.progress())
    }

    /// The same, with a handle of its own in place of the options'.
    ///
    /// # Errors
    ///
    /// If `progress` is cancelled.
    pub fn labels_with(&self, progress: &Progress) -> Result<Labels> {
        let image = self.image();
        let mut labels = vec![0; image.pixels()];
        let count = label(&self.field(), &mut labels, progress)?;
        Ok(Labels::from_parts(
            image.width(),
            image.height(),
            count,
            labels,
        ))
    }
}

/// Writes the region of each pixel to `labels`, and returns the number of regions.
pub(crate) fn label(modes: &ModeField, labels: &mut [u32], progress: &Progress) -> Result<usize> {
    let [width, height] = modes.size();
    let blocks = (width * height)
        .div_ceil(BLOCK_PIXELS)
        .max(rayon::current_num_threads());
    label_by_blocks(
        modes,
        height.div_ceil(blocks).max(LEAST_BLOCK_ROWS),
        labels,
        progress,
    )
}

/// Each block is `rows` whole rows.
fn label_by_blocks(
    modes: &ModeField,
    rows: usize,
    labels: &mut [u32],
    progress: &Progress,
) -> Result<usize> {
    let [width, height] = modes.size();
    let place = Place {
        origin: [0, 0],
        whole: [width, height],
    };
    let blocks = labels
        .par_chunks_mut(rows * width)
        .enumerate()
        .map(|(index, parts)| {
            progress.check()?;
            let area = Rect {
                columns: 0..width,
                rows: index * rows..height.min((index + 1) * rows),
            };
            Ok(BlockCells::new(modes, &area, &place, parts))
        });
    let blocks = blocks.collect::<Result<_>>()?;
    let tables = label_parts(blocks, progress)?;
    labels
        .par_chunks_mut(rows * width)
        .zip(tables.of_parts)
        .for_each(|(labels, table)| {
            for label in labels {
                *label = table[*label as usize];
            }
        });
    Ok(tables.count)
}

/// The regions of a whole image.
pub(crate) struct Tables {
    /// For each block, the label of each of its parts.
    pub of_parts: Vec<Vec<u32>>,
    pub count: usize,
}

/// From blocks that tile an image in a grid, in any order.
pub(crate) fn label_parts(blocks: Vec<BlockCells>, progress: &Progress) -> Result<Tables> {
    let Some(min_size) = blocks.first().map(BlockCells::min_size) else {
        return Ok(Tables {
            of_parts: Vec::new(),
            count: 0,
        });
    };
    let cells = cells::stitch(blocks)?;
    let grouping = grow::grow(&cells.graph, min_size, progress)?;
    let mut of_parts = cells.of_parts;
    for cell in of_parts.iter_mut().flatten() {
        *cell = grouping.region_of_cell[*cell as usize];
    }
    Ok(Tables {
        of_parts,
        count: grouping.regions.len() - 1,
    })
}
