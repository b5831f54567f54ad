//! Cells to regions, by joins that rest on the two whole regions.
//!
//! The steps lower the Mumford–Shah energy: the variance of the modes within the regions, in
//! squared ranges, plus a price for each pixel edge of border. They see a [`CellGraph`] and no pixels.
//!
//! 1. [`merge`]: neighbours of `n₁` and `n₂` pixels join, the cheapest first, while the variance
//!    that this adds for each pixel edge of their border, `n₁n₂ / (n₁ + n₂) · ‖μ₁ − μ₂‖² / length`,
//!    is under the price. That heals the cuts between colour bins, makes even bands of a gradient,
//!    and keeps small objects of high contrast.
//! 2. A region under the minimum size is absorbed by its cheapest neighbour.
//! 3. [`halos`]: a thin ring whose colour lies between its neighbours' is shared out among them.
//! 4. [`polish`]: each cell on a border moves to the region where it costs least.
//!
//! They run twice, the first time without absorbing, and a last absorbing follows. For a [`draft`],
//! they run once.

mod graph;
mod halos;
mod merge;
mod polish;
#[cfg(test)]
mod tests;
mod weighted;

pub(super) use graph::CellGraph;
pub(crate) use weighted::WeightedRegions;

use super::forest::Forest;
use crate::error::Result;
use crate::kmeans::squared_distance;
use crate::progress::Progress;

/// Factor that gives the price of a border (the colour variance that one pixel edge of it is worth)
/// when multiplied by the square root of the minimum region size. Areas grow with the square of a
/// picture's side and borders with the side, so this gives alike regions at any resolution. It
/// leaves a camera photo about 1,700 regions.
const PRICE_PER_ROOT_SIZE: f64 = 0.4;
/// Pixels that are taken off the minimum region size before the price of a border (the weight of
/// its length against colour variance) is derived from it. Small pictures get a minimum size of 20,
/// more than their share, and a disc of three times the noise's contrast needs a price under 0.8.
const SIZE_ALLOWANCE: u64 = 17;
/// Lower limit on the price of a border: the colour variance, in squared multiples of the filter's
/// range, that one pixel edge of it is worth. It rejoins areas that colour quantisation split, and
/// is less than the 0.25 at which a pixel one range from its background would be merged away.
const LEAST_PRICE: f64 = 0.2;
/// Factor on the price of a border in the reduced copy of a photo. Reducing mixes an object's rim
/// with its background, so a small one seems cheaper to merge than it is. With this factor, the copy
/// keeps the faint spots of 20 pixels across that are kept at full size. A smaller one gives more
/// regions.
const DRAFT_PRICE_FACTOR: f64 = 0.92;

/// Distance, in multiples of the filter's range, beyond which colours are never averaged, so that
/// hot pixels tint nothing. Set by hand: a larger value lets stronger outliers into a region's
/// mean.
pub(super) const FAR_APART: f64 = 16.0;

/// An assignment of cells (small groups of pixels of nearly one colour) to connected regions, with
/// the graph of those regions. Cells and regions are numbered in order of first pixel.
pub(super) struct Grouping {
    pub regions: CellGraph,
    pub region_of_cell: Vec<u32>,
}

/// Merges `cells`, the small groups of pixels of nearly one colour, into regions of at least
/// `min_size` pixels.
pub(super) fn grow(cells: &CellGraph, min_size: u64, progress: &Progress) -> Result<Grouping> {
    // The first pass takes the clean rings and gives the borders their place. The second, once
    // small regions are gone, takes the rings that noise had broken up.
    let passes = [&merge::ROUNDS[..]; 2];
    grow_in_passes(cells, min_size, border_price(min_size), &passes, progress)
}

/// Merges `cells` into regions of at least `min_size` pixels in one pass, for the reduced copy of a
/// photo. Relaxing then does the work of a second pass.
pub(super) fn draft(cells: &CellGraph, min_size: u64, progress: &Progress) -> Result<Grouping> {
    // The minimum size is that of a large photo, scaled down, and so includes no allowance.
    let price = DRAFT_PRICE_FACTOR * border_price(min_size + SIZE_ALLOWANCE);
    grow_in_passes(cells, min_size, price, &[&merge::DRAFT_ROUNDS], progress)
}

/// Merges `cells` into regions, dissolves their halos and straightens their borders, once for each of
/// the `passes`, which holds its [rounds of merging](merge::merge). Only the last pass absorbs the
/// regions under `min_size` pixels. `price` is the colour variance that one pixel edge of border is
/// worth.
fn grow_in_passes(
    cells: &CellGraph,
    min_size: u64,
    price: f64,
    passes: &[&[f64]],
    progress: &Progress,
) -> Result<Grouping> {
    let neighbours = cells.neighbours();
    let mut grouping = Grouping::one_for_each(cells.clone());
    for (pass, rounds) in (1..).zip(passes) {
        merge::merge(&mut grouping, price, rounds, progress)?;
        if pass == passes.len() {
            merge::absorb(&mut grouping, min_size, progress)?;
        }
        grouping = halos::dissolve(grouping, cells, &neighbours, min_size);
        grouping = polish::polish(&grouping, cells, &neighbours, price);
    }
    merge::absorb(&mut grouping, min_size, progress)?;
    Ok(grouping)
}

/// Returns the colour variance that one pixel edge of border is worth when regions merge, in
/// squared multiples of the filter's range. It grows with the minimum region size.
fn border_price(min_size: u64) -> f64 {
    let size = min_size.saturating_sub(SIZE_ALLOWANCE) as f64;
    (PRICE_PER_ROOT_SIZE * size.sqrt()).max(LEAST_PRICE)
}

impl Grouping {
    fn one_for_each(cells: CellGraph) -> Self {
        Self {
            region_of_cell: (0..cells.len() as u32).collect(),
            regions: cells,
        }
    }

    /// Joins the regions in each set of `forest`. Its roots must already hold their sets' colours.
    fn contract(&mut self, forest: Forest) {
        let numbers = self.regions.contract(forest);
        for region in &mut self.region_of_cell {
            *region = numbers[*region as usize];
        }
    }

    /// Returns the regions after each cell (a small group of pixels) has moved to the region that
    /// `moved` names for it. A region that has come apart gives several.
    fn with_cells_moved(&self, cells: &CellGraph, moved: &[u32]) -> Self {
        let mut next = Self::one_for_each(cells.clone());
        for (&region, cell) in moved.iter().zip(0..) {
            // An absorbed hot pixel must not tint its region.
            let color = self.regions.color(region);
            if squared_distance(cells.color(cell), color) > FAR_APART * FAR_APART {
                next.regions.set_color(cell, color);
            }
        }
        let mut forest = Forest::new(cells.len());
        for [a, b] in cells.borders().iter().map(|border| border.labels()) {
            if moved[a as usize] == moved[b as usize] {
                let roots = forest.roots([a, b]);
                if roots[0] != roots[1] {
                    next.regions.pool(roots, forest.join(a, b));
                }
            }
        }
        next.contract(forest);
        next
    }
}
