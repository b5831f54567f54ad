//! Modes to labels, and labels to the merge tree.
//!
//! [`cells`] turns each block of pixels into a small graph, in parallel, and stitches those
//! together. [`grow`] then groups the cells into regions. The result does not depend on where the
//! blocks were cut.

mod adjacency;
mod agglomerate;
mod cells;
mod flood;
mod forest;
mod grow;
mod labels;
pub(crate) mod objects;
mod run_lengths;
mod run_rows;
mod superpixels;
#[cfg(test)]
mod tests;
mod tree;
mod variance;
mod watershed;

pub use adjacency::Border;
pub(crate) use adjacency::cheapest_neighbours;
pub(crate) use flood::flood;
pub(crate) use grow::WeightedRegions;
pub use labels::Labels;
pub(crate) use run_rows::RunRows;
pub use superpixels::Superpixels;
pub use tree::{Merge, MergeTree};

use crate::error::Result;
use crate::filter::{ModeField, Modes};
use crate::progress::Progress;
use crate::raster::Rect;
use crate::{memory, parallel};
use cells::PartRuns;
pub(crate) use cells::{BlockCells, Place};
pub(crate) use forest::Forest;
use forest::renumber;
pub(crate) use variance::Variance;
pub(crate) use watershed::watershed;

/// The usual number of rows in a block, a strip of the image whose pixels one thread groups by
/// itself. With fewer, much of a block touches its edge, and with more, its lists leave the cache.
const BLOCK_ROWS: usize = 96;
/// Least number of pixels in a strip of the image whose pixels one thread groups by itself. A
/// narrow image's strips get more rows to reach it. Set by hand.
const LEAST_BLOCK_PIXELS: usize = 1 << 17;
/// Least number of rows in a strip of the image that one thread labels, when a small image is
/// shared among many threads. Set by hand.
const LEAST_BLOCK_ROWS: usize = 32;

impl Modes {
    /// Groups pixels with similar modes into regions of at least the minimum size. Their borders
    /// are not yet smoothed, which a [`Pipeline`](crate::Pipeline) does when it
    /// [relaxes](crate::Options::relax) them.
    ///
    /// # Errors
    ///
    /// If the options' [`Progress`] is cancelled.
    pub fn labels(&self) -> Result<Labels> {
        ImageCells::new(&self.field(), self.progress())?.labels(self.progress())
    }
}

/// The cells of a whole image: the small groups of pixels from which its regions are merged.
pub(crate) struct ImageCells {
    size: [usize; 2],
    /// Number of rows in each of the strips into which the image was cut.
    rows: usize,
    blocks: Vec<BlockCells>,
    runs: Vec<PartRuns>,
}

impl ImageCells {
    /// Groups neighbouring pixels whose modes have nearly the same colour, on all threads.
    pub fn new(modes: &ModeField, progress: &Progress) -> Result<Self> {
        let [width, height] = modes.size();
        let share = height.div_ceil(rayon::current_num_threads());
        let rows = (LEAST_BLOCK_PIXELS / width).max(BLOCK_ROWS);
        Self::by_strips(modes, rows.min(share.max(LEAST_BLOCK_ROWS)), progress)
    }

    /// Groups the pixels in parallel strips of `rows` rows, whose height does not affect the regions.
    fn by_strips(modes: &ModeField, rows: usize, progress: &Progress) -> Result<Self> {
        let size @ [width, height] = modes.size();
        let place = Place {
            origin: [0, 0],
            whole: size,
        };
        let block = |index: usize| {
            progress.check()?;
            let area = Rect {
                columns: 0..width,
                rows: index * rows..height.min((index + 1) * rows),
            };
            Ok(BlockCells::new(modes, &area, &place))
        };
        let blocks = parallel::map(height.div_ceil(rows), &block).into_iter();
        let (blocks, runs) = blocks.collect::<Result<_>>()?;
        Ok(Self {
            size,
            rows,
            blocks,
            runs,
        })
    }

    /// Merges the cells into regions, mostly on one thread.
    pub fn labels(self, progress: &Progress) -> Result<Labels> {
        let [width, height] = self.size;
        let mut labels = memory::zeros(width * height);
        let count = self.label(&mut labels, progress)?;
        Ok(Labels::from_parts(width, height, count, labels))
    }

    /// Merges the cells into regions, writes the region of each pixel to `labels`, and returns the
    /// number of regions.
    pub fn label(self, labels: &mut [u32], progress: &Progress) -> Result<usize> {
        let tables = label_parts(self.blocks, progress)?;
        // Only now are the labels written, so their memory and the graph's are never needed together.
        parallel::for_chunks(labels, self.rows * self.size[0], |index, labels| {
            self.runs[index].fill(labels, |part| tables.of_parts[index][part as usize]);
        });
        Ok(tables.count)
    }
}

/// The regions of a whole image, as a look-up table for each of the rectangles in which it was
/// processed.
pub(crate) struct Tables {
    /// A table for each rectangle of the image, from its own numbers for groups of pixels to the
    /// final region labels.
    pub of_parts: Vec<Vec<u32>>,
    pub count: usize,
}

/// Finds the regions of an image from the small groups of pixels that were formed in each of its
/// rectangles. The `blocks` must tile it in a grid, and may come in any order.
pub(crate) fn label_parts(blocks: Vec<BlockCells>, progress: &Progress) -> Result<Tables> {
    let Some(first) = blocks.first() else {
        return Ok(Tables {
            of_parts: Vec::new(),
            count: 0,
        });
    };
    let grow = if first.is_draft() {
        grow::draft
    } else {
        grow::grow
    };
    let min_size = first.min_size();
    let cells = cells::stitch(blocks)?;
    let grouping = grow(&cells.graph, min_size, progress)?;
    let mut of_parts = cells.of_parts;
    for cells in &mut of_parts {
        renumber(cells, &grouping.region_of_cell);
    }
    Ok(Tables {
        of_parts,
        count: grouping.regions.len() - 1,
    })
}
