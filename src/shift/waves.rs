//! Many climbs at once. Climbers in one cell share one query of the tree, and go on until they
//! leave it.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::climb::Climber;
use super::{Density, Norm};
use crate::error::Result;
use crate::progress::Progress;

/// The margin around a cell's centre, in profile radii, times the number of dimensions. The
/// candidates then outnumber the samples in reach by at most `e` to this power.
const MARGIN: f64 = 1.5;
/// The widest margin, in profile radii. It applies in one and two dimensions.
const MOST_MARGIN: f64 = 0.5;
/// A cell's diagonal, in margins. Just under 2, so that its corners lie within the margin of its
/// centre.
const CELL_DIAGONAL: f64 = 1.999;
/// A cell's climbers are shared between threads in runs of at least this many.
const LEAST_CLIMBERS_PER_TASK: usize = 4;

/// The whole numbers that name the cell of a grid that holds `point`, or whose centre is nearest.
pub(super) fn cell(point: &[f64], side: f64) -> impl Iterator<Item = u64> {
    // Adding zero makes one cell of 0 and −0.
    point
        .iter()
        .map(move |value| ((value / side).round_ties_even() + 0.0).to_bits())
}

/// Groups the numbers of `cells`, which holds one cell after another, in order of first member.
pub(super) fn group_by_cell(cells: &[u64], dimensions: usize) -> Vec<Vec<usize>> {
    let mut seen = FxHashMap::default();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (member, cell) in cells.chunks_exact(dimensions).enumerate() {
        let bytes: &[u8] = bytemuck::cast_slice(cell);
        let group = *seen.entry(bytes).or_insert(groups.len());
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(member);
    }
    groups
}

/// Climbs from every start, in parallel. The result does not depend on the thread count.
pub(super) fn climb_all<'a>(
    density: &Density,
    starts: impl Iterator<Item = &'a [f64]>,
    progress: &Progress,
) -> Result<Vec<Climber>> {
    let grid = Grid::new(density);
    // Each climber with the number of its start.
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

/// The cells in which climbers share their samples. Without a tree, one cell holds all.
struct Grid<'a> {
    density: &'a Density,
    /// How far from a cell's centre its samples suffice, in bandwidths.
    margin: f64,
    side: f64,
}

impl<'a> Grid<'a> {
    fn new(density: &'a Density) -> Self {
        let dimensions = density.dimensions() as f64;
        let method = density.method();
        let reach = method.norm.radius(method.profile.reach());
        let margin = if density.has_tree() {
            reach * (MARGIN / dimensions).min(MOST_MARGIN)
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

    /// The climbers, by the cell of their next pass.
    fn group<'c>(&self, active: &'c mut [(usize, Climber)]) -> Vec<Vec<&'c mut Climber>> {
        let mut cells = Vec::new();
        let mut waiting = Vec::with_capacity(active.len());
        for (_, climber) in active {
            cells.extend(cell(climber.probe().unwrap_or_default(), self.side));
            waiting.push(Some(climber));
        }
        let mut groups = Vec::new();
        for members in group_by_cell(&cells, self.density.dimensions()) {
            let climbers = members.iter().filter_map(|&member| waiting[member].take());
            groups.push(climbers.collect());
        }
        groups
    }

    /// Lets a cell's climbers go on until each ends or leaves the margin.
    fn climb_in_cell(&self, group: Vec<&mut Climber>, progress: &Progress) -> Result<()> {
        let centre = self.centre(&group);
        let near = self.density.near(&centre, self.margin);
        let climbers = group.into_par_iter().with_min_len(LEAST_CLIMBERS_PER_TASK);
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

    /// The cell's centre, or the first climber's place if it is alone or rounding has left it
    /// outside the margin. So the first always makes a pass.
    fn centre(&self, group: &[&mut Climber]) -> Vec<f64> {
        let first = group[0].probe().unwrap_or_default();
        if group.len() > 1 {
            let middle: Vec<f64> = cell(first, self.side)
                .map(|index| f64::from_bits(index) * self.side)
                .collect();
            if self.within_margin(&middle, first) {
                return middle;
            }
        }
        first.to_vec()
    }

    fn within_margin(&self, a: &[f64], b: &[f64]) -> bool {
        Norm::L2.r(a, b) <= self.margin * self.margin
    }
}
