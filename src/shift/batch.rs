//! Runs many climbs at once. The climbs in one cell of a grid share a single query of the k-d tree,
//! and each continues until it ends or leaves that cell's neighbourhood.

use rayon::prelude::*;

use super::cells::{cell_centre, group_by_cell};
use super::climb::Climber;
use super::{Density, Norm};
use crate::error::Result;
use crate::progress::Progress;

/// Factor for the margin of a grid cell whose climbs share one k-d tree query: the distance from
/// the cell's centre that they may go is the kernel's radius times this value, divided by the
/// number of dimensions. A query then returns at most `exp(MARGIN)` times as many samples as lie
/// under one kernel. A larger value needs fewer queries, and makes each step slower. It is a
/// heuristic.
const MARGIN: f64 = 1.5;
/// Upper limit, as a fraction of the kernel's radius, on how far from their grid cell's centre
/// climbs may go while they share one k-d tree query. It takes effect in one and two dimensions. It
/// is a heuristic.
const MAX_MARGIN: f64 = 0.5;
/// Length of the diagonal of a grid cell whose climbs share one k-d tree query, as a multiple of
/// the distance from its centre that the query serves. It is just under 2, so that the query serves
/// the cell's corners too.
const CELL_DIAGONAL: f64 = 1.999;
/// Least number of mean shift climbs that one thread takes at a time, from those that share a k-d
/// tree query. A larger value has less overhead and balances the threads less well. Set by hand.
const MIN_CLIMBERS_PER_TASK: usize = 4;

/// Climbs from each of `starts`, given in bandwidths, and returns the finished climbs in that
/// order. It runs in parallel, and the result does not depend on the number of threads.
pub(super) fn climb_all<'a>(
    density: &Density,
    starts: impl Iterator<Item = &'a [f64]>,
    progress: &Progress,
) -> Result<Vec<Climber>> {
    let grid = ClimbGrid::new(density);
    // Each climber is paired with the index of its start, to restore their order at the end.
    let mut active: Vec<(usize, Climber)> = starts
        .map(|start| Climber::new(density, start.to_vec()))
        .enumerate()
        .collect();
    let mut ended = Vec::with_capacity(active.len());
    progress.start(active.len());
    loop {
        let before = ended.len();
        ended.extend(active.extract_if(.., |(_, climber)| climber.probe().is_none()));
        progress.advance(ended.len() - before);
        if active.is_empty() {
            break;
        }
        grid.group(&mut active)
            .into_par_iter()
            .try_for_each(|group| grid.climb_in_cell(group, progress))?;
    }
    ended.sort_unstable_by_key(|&(number, _)| number);
    Ok(ended.into_iter().map(|(_, climber)| climber).collect())
}

/// The grid whose cells decide which climbs share a query for samples. If the density has no k-d
/// tree, a single cell holds all climbs.
struct ClimbGrid<'a> {
    density: &'a Density,
    /// Distance from a grid cell's centre, in bandwidths, within which a point can take a mean
    /// shift step with only the samples that were fetched for that cell.
    margin: f64,
    /// Width of a cell, in bandwidths.
    side: f64,
}

impl<'a> ClimbGrid<'a> {
    fn new(density: &'a Density) -> Self {
        let dimensions = density.dimensions() as f64;
        let method = &density.method;
        let reach = method.norm.radius(method.profile.reach());
        let margin = if density.has_tree() {
            reach * (MARGIN / dimensions).min(MAX_MARGIN)
        } else {
            f64::INFINITY
        };
        let side = (CELL_DIAGONAL * margin / dimensions.sqrt()).min(f64::MAX);
        Self {
            density,
            margin,
            side,
        }
    }

    /// Groups the `active` climbers by the grid cell that holds the point at which each will next
    /// evaluate the density.
    fn group<'c>(&self, active: &'c mut [(usize, Climber)]) -> Vec<Vec<&'c mut Climber>> {
        let mut positions = Vec::new();
        let mut waiting = Vec::with_capacity(active.len());
        for (_, climber) in active {
            positions.extend_from_slice(climber.probe().unwrap_or_default());
            waiting.push(Some(climber));
        }
        let mut groups = Vec::new();
        for members in group_by_cell(&positions, self.density.dimensions(), self.side) {
            let climbers = members.iter().filter_map(|&member| waiting[member].take());
            groups.push(climbers.collect());
        }
        groups
    }

    /// Fetches the samples around one grid cell, and advances each climber of its `group` until it
    /// ends or moves too far from the cell's centre for those samples to suffice.
    fn climb_in_cell(&self, group: Vec<&mut Climber>, progress: &Progress) -> Result<()> {
        let centre = self.centre(&group);
        let near = self.density.near(&centre, self.margin);
        let climbers = group.into_par_iter().with_min_len(MIN_CLIMBERS_PER_TASK);
        climbers.try_for_each(|climber| {
            while let Some(probe) = climber.probe()
                && self.within_margin(probe, &centre)
            {
                progress.check()?;
                climber.pass(self.density, &near);
            }
            Ok(())
        })
    }

    /// Returns the point around which the samples are fetched for a `group` of climbers in one grid
    /// cell. That is the cell's centre, unless the first climber is alone or rounding has left it
    /// too far from there; then it is that climber's position. So the first climber always makes
    /// progress.
    fn centre(&self, group: &[&mut Climber]) -> Vec<f64> {
        let first = group[0].probe().unwrap_or_default();
        let middle = cell_centre(first, self.side);
        match group.len() > 1 && self.within_margin(&middle, first) {
            true => middle,
            false => first.to_vec(),
        }
    }

    fn within_margin(&self, a: &[f64], b: &[f64]) -> bool {
        Norm::L2.r(a, b) <= self.margin * self.margin
    }
}
