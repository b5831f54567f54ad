//! Joining fragments into superpixels: the pair that adds the least variance goes first.

use super::points::{Groups, PixelPoints};
use crate::error::Result;
use crate::progress::Progress;
use crate::regions::Labels;
use crate::regions::agglomerate::{Costs, agglomerate};
use crate::regions::forest::Forest;

/// Largest area of a superpixel, in multiples of the mean area. Joins that exceed it wait until no
/// others are left. Set by hand: a larger value lets superpixels in flat areas grow further.
pub(super) const MOST_AREA: f64 = 4.5;
/// Cost per pixel of a join that would make a superpixel larger than [`MOST_AREA`] allows. It is
/// more than any variance, so such joins come last.
const OVERSIZE_COST: f32 = 1e25;

/// Ward's criterion on colour and position, with a limit on the area.
struct Ward {
    groups: Groups,
    most_area: u32,
    /// Length of each border, in pixel edges.
    lengths: Vec<f32>,
}

impl Costs for Ward {
    fn cost(&mut self, regions: [u32; 2], border: usize) -> f32 {
        let area: u32 = regions
            .iter()
            .map(|&region| self.groups.areas[region as usize])
            .sum();
        if area > self.most_area {
            return OVERSIZE_COST * area as f32;
        }
        // Favouring long borders gives smoother shapes, and gains 0.002 on BSDS500.
        self.groups.cost(regions) / self.lengths[border].sqrt()
    }

    fn join_regions(&mut self, into: u32, from: u32, _: usize) {
        self.groups.join(self.groups.axes, into, from);
    }

    fn join_borders(&mut self, into: usize, from: usize) {
        self.lengths[into] += self.lengths[from];
    }
}

/// Joins the small regions `fragments` into superpixels by Ward's criterion, until there are
/// `count`, or no two touch.
pub(super) fn merge(
    points: &PixelPoints,
    fragments: &Labels,
    count: usize,
    mean_area: f64,
    progress: &Progress,
) -> Result<Labels> {
    let (groups, borders) = rayon::join(
        || Groups::of(points, fragments),
        || fragments.scan_borders(|_, _, _| {}),
    );
    let lengths = borders
        .iter()
        .map(|border| border.length() as f32)
        .collect();
    let mut costs = Ward {
        groups,
        most_area: (MOST_AREA * mean_area) as u32,
        lengths,
    };
    let joins = agglomerate(fragments.count(), &borders, &mut costs, progress)?;
    let mut forest = Forest::new(fragments.count() + 1);
    for join in joins.iter().take(fragments.count().saturating_sub(count)) {
        forest.join(join.regions[0], join.regions[1]);
    }
    let (table, sets) = forest.into_numbers();
    Ok(fragments.relabelled(&table, sets - 1))
}
