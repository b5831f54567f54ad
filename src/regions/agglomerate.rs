//! Joining the cheapest pair of neighbours, again and again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::Border;
use crate::error::Result;
use crate::progress::Progress;

/// After a join, a region's borders are all priced again, unless it has more than this many per join
/// since the last time. That keeps the work near-linear when one region touches all the others.
fn borders_per_join(borders: usize) -> usize {
    // A region with thousands of neighbours is large, so one more of them hardly changes its prices.
    if borders <= 8192 { 48 } else { 4 }
}

/// What is known about regions, by label, and about borders, by index.
pub(super) trait Costs {
    /// The cost of joining across a border. Never negative.
    fn cost(&mut self, regions: [u32; 2], border: usize) -> f32;
    /// `from` becomes part of `into`, across `border`.
    fn join_regions(&mut self, into: u32, from: u32, border: usize);
    fn join_borders(&mut self, _into: usize, _from: usize) {}
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Join {
    /// One of the original regions on each side.
    pub regions: [u32; 2],
    pub cost: f32,
}

struct Link {
    /// `[0, 0]` once the border is gone.
    regions: [u32; 2],
    /// The bits of costs, which order like the costs. `queued` is that of its live entry in the queue.
    cost: u32,
    queued: u32,
}

fn sorted([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

fn entry(cost: u32, index: u32) -> Reverse<u64> {
    Reverse(u64::from(cost) << 32 | u64::from(index))
}

/// A queue with one entry for each border that is left, at its present cost.
fn fresh_queue(links: &mut [Link]) -> BinaryHeap<Reverse<u64>> {
    let live = links
        .iter_mut()
        .zip(0..)
        .filter(|(link, _)| link.regions[0] != 0);
    live.map(|(link, index)| {
        link.queued = link.cost;
        entry(link.cost, index)
    })
    .collect()
}

/// Joins until no two regions touch. Ties go to the border met first.
pub(super) fn agglomerate(
    count: usize,
    borders: &[Border],
    costs: &mut impl Costs,
    progress: &Progress,
) -> Result<Vec<Join>> {
    let bits = |cost: f32| if cost > 0.0 { cost.to_bits() } else { 0 };
    let mut around: Vec<Vec<u32>> = vec![Vec::new(); count + 1];
    let mut between = FxHashMap::with_capacity_and_hasher(borders.len(), Default::default());
    let mut links = Vec::with_capacity(borders.len());
    for (regions, index) in borders.iter().map(Border::labels).zip(0u32..) {
        let cost = bits(costs.cost(regions, index as usize));
        regions
            .iter()
            .for_each(|&region| around[region as usize].push(index));
        between.insert(regions, index);
        links.push(Link {
            regions,
            cost,
            queued: cost,
        });
    }
    let mut queue = fresh_queue(&mut links);
    let (mut joins, mut unpriced_joins, mut changed) =
        (Vec::with_capacity(count), vec![0; count + 1], Vec::new());

    while let Some(Reverse(top)) = queue.pop().filter(|_| !between.is_empty()) {
        let (index, link) = (top as u32, &mut links[top as u32 as usize]);
        if link.regions[0] == 0 || link.queued != (top >> 32) as u32 {
            continue;
        }
        if link.cost != link.queued {
            link.queued = link.cost;
            queue.push(entry(link.cost, index));
            continue;
        }
        progress.check()?;
        let [a, b] = std::mem::take(&mut link.regions);
        between.remove(&[a, b]);
        joins.push(Join {
            regions: [a, b],
            cost: costs.cost([a, b], index as usize),
        });
        let (into, from) = if around[a as usize].len() >= around[b as usize].len() {
            (a, b)
        } else {
            (b, a)
        };
        costs.join_regions(into, from, index as usize);

        changed.clear();
        for moved in std::mem::take(&mut around[from as usize]) {
            let regions = std::mem::take(&mut links[moved as usize].regions);
            if regions[0] != 0 {
                between.remove(&regions);
                let regions = sorted([into, regions[0] ^ regions[1] ^ from]);
                let kept = *between.entry(regions).or_insert(moved);
                if kept == moved {
                    links[moved as usize].regions = regions;
                    around[into as usize].push(moved);
                } else {
                    costs.join_borders(kept as usize, moved as usize);
                }
                changed.push(kept);
            }
        }
        let (own, unpriced) = (
            &mut around[into as usize],
            &mut unpriced_joins[into as usize],
        );
        let allowance = borders_per_join(own.len());
        *unpriced += 1 + changed.len() / allowance;
        if own.len() <= allowance * *unpriced {
            own.retain(|&index| links[index as usize].regions[0] != 0);
            changed.clone_from(own);
            *unpriced = 0;
        }
        for &index in &changed {
            let link = &mut links[index as usize];
            link.cost = bits(costs.cost(link.regions, index as usize));
            // A cost that rose is queued again only when its old entry comes up.
            if link.cost < link.queued {
                link.queued = link.cost;
                queue.push(entry(link.cost, index));
            }
        }
        // Starting afresh is cheaper than popping this many outdated entries.
        if queue.len() > between.len() + links.len() / 4 {
            queue = fresh_queue(&mut links);
        }
    }
    Ok(joins)
}
