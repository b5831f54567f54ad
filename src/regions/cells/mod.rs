//! Pixels to cells: the only part of the regions stage that reads pixels.
//!
//! Neighbours whose modes fall in the same colour bin form a *cell*. Its colours span one bin, so
//! it cannot leak along a gradient. A cell of only a few pixels is a *speck*, and joins what lies
//! across its weakest pixel edge. Two larger cells never join here.
//!
//! Each [`BlockCells`] of the image does this alone as far as it can, and [`stitch`] settles what
//! touches the blocks' edges. The cells are the same however the image was cut.

mod block;
mod line;
mod scan;
mod specks;
mod stitch;
#[cfg(test)]
mod tests;

pub(crate) use block::{BlockCells, PartRuns, Place};
pub(super) use stitch::stitch;

use super::grow::FAR_APART;
use crate::filter::ModeField;

/// Width of the bins into which the modes' colours are quantised, as a fraction of the filter's
/// range. Adjacent pixels in one bin are grouped. Half a range gives the same PSNR, and more ragged
/// bands in a sky.
const BIN_WIDTH: f64 = 1.0 / 3.0;
/// Ratio of the minimum region size to the speck size, which is the area under which a group of
/// pixels is absorbed by a neighbour before merging starts. Smaller specks give slightly smoother
/// borders, and take longer. The fast mode's are twice the size, which halves the graph for 0.06
/// dB. Those of a reduced copy are half the minimum size, which costs nothing once it is relaxed.
const SPECKS_PER_MIN_SIZE: u64 = 20;
/// Approximate limit on the number of cells, the small groups of pixels from which regions are
/// merged. Their graph is gathered in one place, at about 300 bytes a cell. So in a large image the
/// least size of a cell rises to keep them under this number, though never above that of a region.
const MOST_CELLS: u64 = 1 << 20;
/// Lower limit on the speck size: the area in pixels under which a group of pixels is absorbed by a
/// neighbour before merging starts. It spares a small picture most of its graph, for no loss on
/// BSDS500.
const LEAST_SPECK_SIZE: u64 = 4;

/// Greatest colour difference across which a speck (a tiny group of pixels) is absorbed, in
/// multiples of the filter's range for each pixel of the size limit for specks. Where that limit is
/// small, the pixels of a sharp edge are left to region merging, which sides them with the closer
/// colour. That keeps small shapes round, and gains 0.25 dB on BSDS500.
const STEP_PER_SPECK_SIZE: f64 = 0.25;

/// The edge strength that marks two adjacent pixels whose modes fall in the same colour bin, and
/// which are therefore always grouped.
const SAME_BIN: u16 = 0;
/// The edge strength that marks two adjacent pixels across which no tiny group is absorbed: their
/// colours are too far apart, or one has no data.
const WALL: u16 = u16::MAX;

/// The parameters for forming cells, the small groups of pixels from which regions are merged. All
/// rectangles of one image must use the same.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Rule {
    channels: usize,
    /// The filter's range (its radius in colour), in the fixed-point units in which modes are
    /// stored.
    range: f64,
    /// Minimum size of a region, in pixels.
    min_size: u64,
    /// Size in pixels under which a group of pixels is a speck, and is absorbed by a neighbour
    /// before merging starts.
    speck_size: u64,
    /// Whether the regions' borders will be placed again, so that rougher ones will do.
    is_draft: bool,
}

impl Rule {
    /// Derives the parameters for grouping pixels from the settings of `modes`. `whole` is the
    /// whole image's width and height.
    fn new(modes: &ModeField, whole: [usize; 2]) -> Self {
        let min_size = modes.settings().min_size() as u64;
        let for_memory = (whole[0] * whole[1]) as u64 / MOST_CELLS;
        let is_draft = modes.settings().is_draft;
        let specks = match modes.settings().is_fast() {
            true if is_draft => SPECKS_PER_MIN_SIZE / 10,
            true => SPECKS_PER_MIN_SIZE / 2,
            false => SPECKS_PER_MIN_SIZE,
        };
        let for_regions = (min_size / specks).max(LEAST_SPECK_SIZE);
        let speck_size = for_regions.max(for_memory).min(min_size);
        Self {
            channels: modes.channels(),
            range: modes.units_per_range(),
            min_size,
            speck_size,
            is_draft,
        }
    }

    fn bins_per_unit(&self) -> f64 {
        (BIN_WIDTH * self.range).recip()
    }

    /// Returns the greatest colour difference across which a tiny group of pixels is absorbed, in
    /// the fixed-point units in which modes are stored.
    fn highest_step(&self) -> f64 {
        (STEP_PER_SPECK_SIZE * self.speck_size as f64).min(FAR_APART) * self.range
    }
}
