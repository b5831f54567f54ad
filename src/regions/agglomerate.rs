//! Agglomerative merging: the cheapest pair of neighbouring regions joins, again and again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::Border;
use crate::error::Result;
use crate::progress::Progress;

/// Returns the budget for recomputing merge costs, in borders per join, of a region with this many
/// `borders`.
///
/// After a join, the costs of all the region's borders are recomputed, unless that would exceed the
/// budget saved up since the last time. That keeps the work near-linear when one region touches all
/// the others. The numbers were set by hand: larger ones keep the costs fresher, and take longer.
fn borders_per_join(borders: usize) -> usize {
    // A region with thousands of neighbours is large, so one more of them hardly changes its
    // prices.
    if borders <= 8192 { 48 } else { 4 }
}

/// A criterion for merging, which keeps its own data on regions by label, and on borders by index.
pub(super) trait Costs {
    /// Returns the cost of joining `regions` across `border`. It must not be negative.
    fn cost(&mut self, regions: [u32; 2], border: usize) -> f32;
    /// Records that region `from` becomes part of `into`, across `border`.
    fn join_regions(&mut self, into: u32, from: u32, border: usize);
    /// Records that border `from` becomes part of `into`, since both now lie between the same
    /// regions.
    fn join_borders(&mut self, _into: usize, _from: usize) {}
}

/// One join of two regions, with its cost.
#[derive(Debug, Clone, Copy)]
pub(super) struct Join {
    /// The two groups that join, each named by the label of one of the original regions in it.
    pub regions: [u32; 2],
    pub cost: f32,
}

/// Joins the `count` regions, the cheapest pair first, until no two touch, and returns the joins in
/// order. Ties go to the border that comes first.
pub(super) fn agglomerate(
    count: usize,
    borders: &[Border],
    costs: &mut impl Costs,
    progress: &Progress,
) -> Result<Vec<Join>> {
    let mut merger = Merger::new(count, borders, costs);
    let mut joins = Vec::with_capacity(count);
    while let Some(border) = merger.pop_cheapest() {
        progress.check()?;
        joins.push(merger.join_across(border, costs));
    }
    Ok(joins)
}

/// A border between two regions, with its present merge cost and the cost at which it is in the
/// priority queue. Costs are kept as integers that order like the floats; see [`cost_bits`].
struct QueuedBorder {
    /// The labels of its regions, the lower one first, or `[0, 0]` once the border is gone.
    regions: [u32; 2],
    cost: u32,
    /// The merge cost in this border's valid entry in the priority queue. Entries with any other
    /// cost are outdated.
    queued: u32,
}

impl QueuedBorder {
    fn is_gone(&self) -> bool {
        self.regions[0] == 0
    }

    /// Returns a new priority-queue entry for this border, whose index is `border`, at its present
    /// merge cost. It outdates any earlier entry.
    fn requeue(&mut self, border: u32) -> Entry {
        self.queued = self.cost;
        Entry::new(self.cost, border)
    }
}

/// Returns an integer that orders as `cost` does.
fn cost_bits(cost: f32) -> u32 {
    if cost > 0.0 { cost.to_bits() } else { 0 }
}

/// An entry of the priority queue: a merge cost and a border's index, packed in one word. The
/// cheapest, and then the earliest, compares as the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(Reverse<u64>);

impl Entry {
    fn new(cost: u32, border: u32) -> Self {
        Self(Reverse(u64::from(cost) << 32 | u64::from(border)))
    }

    fn cost(self) -> u32 {
        (self.0.0 >> 32) as u32
    }

    fn border(self) -> u32 {
        self.0.0 as u32
    }
}

/// The adjacency graph as it shrinks, and its borders in order of cost.
struct Merger {
    links: Vec<QueuedBorder>,
    /// The indices of each region's borders, including some that joins have since removed.
    around: Vec<Vec<u32>>,
    /// The border between each pair of regions that touch.
    between: FxHashMap<[u32; 2], u32>,
    queue: BinaryHeap<Entry>,
    /// Approximate number of joins that each region has had since the merge costs of all its
    /// borders were last computed.
    unpriced_joins: Vec<usize>,
    /// The borders whose merge costs must be recomputed after the present join.
    changed: Vec<u32>,
}

impl Merger {
    fn new(count: usize, borders: &[Border], costs: &mut impl Costs) -> Self {
        let mut merger = Self {
            links: Vec::with_capacity(borders.len()),
            around: vec![Vec::new(); count + 1],
            between: FxHashMap::with_capacity_and_hasher(borders.len(), Default::default()),
            queue: BinaryHeap::new(),
            unpriced_joins: vec![0; count + 1],
            changed: Vec::new(),
        };
        for (regions, border) in borders.iter().map(Border::labels).zip(0u32..) {
            let cost = cost_bits(costs.cost(regions, border as usize));
            for region in regions {
                merger.around[region as usize].push(border);
            }
            merger.between.insert(regions, border);
            merger.links.push(QueuedBorder {
                regions,
                cost,
                queued: cost,
            });
        }
        merger.rebuild_queue();
        merger
    }

    /// Rebuilds the priority queue with one entry for each remaining border, at its present merge
    /// cost.
    fn rebuild_queue(&mut self) {
        self.queue = self
            .links
            .iter_mut()
            .zip(0..)
            .filter(|(link, _)| !link.is_gone())
            .map(|(link, border)| link.requeue(border))
            .collect();
    }

    /// Removes the cheapest border from the queue and returns it, if any is left.
    fn pop_cheapest(&mut self) -> Option<u32> {
        if self.between.is_empty() {
            return None;
        }
        loop {
            let entry = self.queue.pop()?;
            let link = &mut self.links[entry.border() as usize];
            if link.is_gone() || link.queued != entry.cost() {
                continue;
            }
            if link.cost == link.queued {
                return Some(entry.border());
            }
            self.queue.push(link.requeue(entry.border()));
        }
    }

    /// Joins the two regions on `border`, and updates the graph and the queue.
    fn join_across(&mut self, border: u32, costs: &mut impl Costs) -> Join {
        let regions = std::mem::take(&mut self.links[border as usize].regions);
        self.between.remove(&regions);
        // The queued cost may date from before the regions' latest joins.
        let cost = costs.cost(regions, border as usize);

        // Moving the shorter list of borders keeps the total work near-linear.
        let [a, b] = regions;
        let keeps_first = self.around[a as usize].len() >= self.around[b as usize].len();
        let [into, from] = if keeps_first { [a, b] } else { [b, a] };
        costs.join_regions(into, from, border as usize);
        self.move_borders(into, from, costs);
        self.mark_all_changed_if_due(into);
        self.price_changed(costs);

        // Starting afresh is cheaper than popping this many outdated entries.
        if self.queue.len() > self.between.len() + self.links.len() / 4 {
            self.rebuild_queue();
        }
        Join { regions, cost }
    }

    /// Transfers the borders of region `from` to region `into`, and lists them to have their merge
    /// costs recomputed.
    fn move_borders(&mut self, into: u32, from: u32, costs: &mut impl Costs) {
        self.changed.clear();
        for moved in std::mem::take(&mut self.around[from as usize]) {
            let link = &mut self.links[moved as usize];
            if link.is_gone() {
                continue;
            }
            let [a, b] = std::mem::take(&mut link.regions);
            self.between.remove(&[a, b]);
            let neighbour = if a == from { b } else { a };
            let regions = [into.min(neighbour), into.max(neighbour)];
            let kept = *self.between.entry(regions).or_insert(moved);
            if kept == moved {
                link.regions = regions;
                self.around[into as usize].push(moved);
            } else {
                costs.join_borders(kept as usize, moved as usize);
            }
            self.changed.push(kept);
        }
    }

    /// Lists all the borders of `region` to have their merge costs recomputed, if it has had enough
    /// joins since the last time to pay for that. [`borders_per_join`] sets the rate.
    fn mark_all_changed_if_due(&mut self, region: u32) {
        let borders = &mut self.around[region as usize];
        let unpriced = &mut self.unpriced_joins[region as usize];
        let allowance = borders_per_join(borders.len());
        *unpriced += 1 + self.changed.len() / allowance;
        if borders.len() <= allowance * *unpriced {
            borders.retain(|&border| !self.links[border as usize].is_gone());
            self.changed.clone_from(borders);
            *unpriced = 0;
        }
    }

    /// Recomputes the merge costs of the borders that the last join changed, and queues again those
    /// that became cheaper.
    fn price_changed(&mut self, costs: &mut impl Costs) {
        for &border in &self.changed {
            let link = &mut self.links[border as usize];
            link.cost = cost_bits(costs.cost(link.regions, border as usize));
            // A cost that rose is queued again only when its old entry comes up.
            if link.cost < link.queued {
                self.queue.push(link.requeue(border));
            }
        }
    }
}
