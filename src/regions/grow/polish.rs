//! Moving single cells across borders. A join is never undone, so this is what straightens a
//! border.

use super::Grouping;
use super::graph::{CellGraph, Neighbours};
use crate::kmeans::squared_distance;

/// Number of sweeps in which small groups of pixels may move across a border to a neighbouring
/// region. They shorten a photo's borders by 5% and add 0.2 dB, and more add little.
const SWEEPS: usize = 2;

/// Straightens the borders. Each cell (a small group of pixels) moves to the adjacent region that
/// minimises its squared error in colour, plus `price` for each pixel edge of border.
pub(super) fn polish(
    grouping: &Grouping,
    cells: &CellGraph,
    neighbours: &Neighbours,
    price: f64,
) -> Grouping {
    let mut region_of_cell = grouping.region_of_cell.clone();
    // For each region, its border with the cell at hand. All are 0 between cells.
    let mut shared = vec![0.0; grouping.regions.len()];
    for cell in (0..SWEEPS).flat_map(|_| 0..cells.len() as u32) {
        let current = region_of_cell[cell as usize];
        let beside = neighbours
            .of(cell)
            .iter()
            .map(|other| region_of_cell[other.label as usize]);
        if beside.clone().all(|region| region == current) {
            continue;
        }
        for (region, other) in beside.clone().zip(neighbours.of(cell)) {
            shared[region as usize] += f64::from(other.length);
        }
        let energy = |region: u32| {
            let distance = squared_distance(cells.color(cell), grouping.regions.color(region));
            cells.area(cell) * distance - price * shared[region as usize]
        };
        let mut best = current;
        let mut least = energy(current);
        for region in beside.clone().filter(|&region| region != current) {
            let energy = energy(region);
            if energy < least {
                best = region;
                least = energy;
            }
        }
        for region in beside {
            shared[region as usize] = 0.0;
        }
        region_of_cell[cell as usize] = best;
    }
    grouping.with_cells_moved(cells, &region_of_cell)
}
