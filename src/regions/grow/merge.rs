//! Joining neighbours where that adds little variance for the border that it removes.

use super::Grouping;
use super::graph::CellGraph;
use crate::error::Result;
use crate::kmeans::squared_distance;
use crate::parallel;
use crate::progress::Progress;
use crate::regions::forest::Forest;
use crate::regions::{Border, cheapest_neighbours};

/// The limit on a join's cost in each round of merging, as a fraction of the final limit. Many more
/// rounds come closer to always taking the cheapest join, and gain nothing in PSNR on photos.
pub(super) const ROUNDS: [f64; 7] = [1.0 / 64.0, 1.0 / 16.0, 0.125, 0.25, 0.5, 1.0, 1.0];
/// The limits on a join's cost for regions whose borders will be placed again. After relaxing, these
/// four rounds score like the seven of [`ROUNDS`] on camera photos.
pub(super) const DRAFT_ROUNDS: [f64; 4] = [1.0 / 16.0, 0.25, 1.0, 1.0];

/// Returns the variance that joining `a` and `b` adds, for each pixel edge of border that it
/// removes.
#[inline]
fn cost(graph: &CellGraph, [a, b]: [u32; 2], border: &Border) -> f64 {
    let weight = graph.area(a) * graph.area(b) / (graph.area(a) + graph.area(b));
    weight * squared_distance(graph.color(a), graph.color(b)) / border.length() as f64
}

/// Joins neighbouring regions, roughly the cheapest first, while a join adds less colour variance
/// than `price` for each pixel edge of border that it removes. `rounds` has the fraction
/// of that price that each round allows.
pub(super) fn merge(
    grouping: &mut Grouping,
    price: f64,
    rounds: &[f64],
    progress: &Progress,
) -> Result<()> {
    for share in rounds {
        progress.check()?;
        merge_below(grouping, share * price);
    }
    Ok(())
}

/// Runs one round of merging. It visits the borders whose merge cost is under `limit`, the cheapest
/// first, and joins the two regions if the cost is still under it after the earlier joins.
fn merge_below(grouping: &mut Grouping, limit: f64) {
    let graph = &mut grouping.regions;
    let borders = graph.borders();
    let costs = parallel::tabulate(borders.len(), |index| {
        cost(graph, borders[index].labels(), &borders[index])
    });
    let queue = cheapest_first(costs.into_iter().zip(0..).filter(|&(cost, _)| cost < limit));
    let mut forest = Forest::new(graph.len());
    for index in queue {
        let border = graph.borders()[index as usize];
        let [a, b] = forest.roots(border.labels());
        // Earlier joins may have made the border longer. The cost is then overestimated, and the
        // join waits for the next round.
        if a != b && cost(graph, [a, b], &border) < limit {
            graph.pool([a, b], forest.join(a, b));
        }
    }
    grouping.contract(forest);
}

/// Joins each region under `min_size` to its cheapest neighbour, until none is left that has one.
pub(super) fn absorb(grouping: &mut Grouping, min_size: u64, progress: &Progress) -> Result<()> {
    // The smallest go first, and so may lift a small object such as an eye over the minimum.
    for size in [min_size / 4, min_size] {
        while absorb_once(grouping, size as f64) {
            progress.check()?;
        }
    }
    Ok(())
}

/// Runs one round in which regions under `min_size` pixels join their cheapest neighbour, and
/// returns whether any did. At least half of the small regions that have a neighbour disappear.
fn absorb_once(grouping: &mut Grouping, min_size: f64) -> bool {
    let graph = &mut grouping.regions;
    let cheapest = cheapest_neighbours(graph.len(), graph.borders(), |[label, _], border| {
        (graph.area(label) < min_size).then(|| cost(graph, border.labels(), border))
    });
    let costs = cheapest
        .iter()
        .zip(0..)
        .filter_map(|(best, label)| best.map(|(cost, _)| (cost, label)));
    let queue = cheapest_first(costs);
    if queue.is_empty() {
        return false;
    }
    let mut forest = Forest::new(graph.len());
    for label in queue {
        let Some((_, neighbour)) = cheapest[label as usize] else {
            continue;
        };
        let small = forest.root(label);
        let other = forest.root(neighbour);
        if small == other || graph.area(small) >= min_size {
            continue;
        }
        let joined = forest.join(small, other);
        if graph.area(other) < min_size {
            graph.pool([small, other], joined);
        } else {
            graph.swallow(other, small, joined);
        }
    }
    grouping.contract(forest);
    true
}

/// Sorts pairs of a cost and an index by cost, in single precision, and returns the indices. Ties
/// go to the lower index.
fn cheapest_first(costs: impl Iterator<Item = (f64, u32)>) -> Vec<u32> {
    // Costs are never negative, so their bits order like them.
    let key =
        |(cost, number): (f64, u32)| u64::from((cost as f32).to_bits()) << 32 | u64::from(number);
    let mut keys: Vec<u64> = costs.map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u32).collect()
}
