//! Many climbs at once. Climbers in one cell share one query of the tree, and go on until they leave it.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::climb::Climber;
use super::{Density, Norm};
use crate::error::Result;
use crate::progress::Progress;

/// The margin around a cell's centre, in profile radii, times the number of dimensions. The
/// candidates then outnumber the samples in reach by at most `e` to this power.
const MARGIN: f64 = 1.5;

/// The whole numbers that name the cell of a grid that holds `point`, or whose centre is nearest.
pub(super) fn cell(point: &[f64], side: f64) -> impl Iterator<Item = u64> {
    // Adding zero makes one cell of 0 and −0.
    point
        .iter()
        .map(move |value| ((value / side).round_ties_even() + 0.0).to_bits())
}

/// Groups the numbers of `cells`, which holds one cell after another, in order of first member.
pub(super) fn group_by_cell(cells: &[u64], dimensions: usize) -> Vec<Vec<usize>> {
    let (mut seen, mut groups) = (
        FxHashMap::<&[u8], usize>::default(),
        Vec::<Vec<usize>>::new(),
    );
    for (member, cell) in cells.chunks_exact(dimensions).enumerate() {
        let group = *seen
            .entry(bytemuck::cast_slice(cell))
            .or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), Vec::new);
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
    let (dimensions, method) = (density.dimensions(), &density.method);
    let reach = method.norm.radius(method.profile.reach());
    let margin = if density.index.has_tree() {
        reach * (MARGIN / dimensions as f64).min(0.5)
    } else {
        f64::INFINITY
    };
    let side = (1.999 * margin / (dimensions as f64).sqrt()).min(f64::MAX);
    let mut active: Vec<(usize, Climber)> = starts
        .map(|start| Climber::new(density, start.to_vec()))
        .enumerate()
        .collect();
    let mut ended = Vec::with_capacity(active.len());
    progress.start(active.len());
    loop {
        let before = ended.len();
        ended.extend(active.extract_if(.., |entry| entry.1.probe().is_none()));
        progress.advance(ended.len() - before);
        if active.is_empty() {
            ended.sort_unstable_by_key(|entry| entry.0);
            return Ok(ended.into_iter().map(|entry| entry.1).collect());
        }
        let cells: Vec<u64> = active
            .iter()
            .flat_map(|entry| cell(entry.1.probe().unwrap_or_default(), side))
            .collect();
        let mut waiting: Vec<_> = active.iter_mut().map(|entry| Some(&mut entry.1)).collect();
        let groups = group_by_cell(&cells, dimensions).into_iter();
        let groups: Vec<Vec<_>> = groups
            .map(|group| {
                group
                    .into_iter()
                    .filter_map(|member| waiting[member].take())
                    .collect()
            })
            .collect();
        groups.into_par_iter().try_for_each(|group| {
            // Centring on the members keeps the first inside, even where rounding blurs the grid.
            let mut centre = group[0].probe().unwrap_or_default().to_vec();
            if group.len() > 1 {
                let middle: Vec<f64> = cell(&centre, side)
                    .map(|index| f64::from_bits(index) * side)
                    .collect();
                centre = if Norm::L2.r(&middle, &centre) <= margin * margin {
                    middle
                } else {
                    centre
                };
            }
            let near = density.near(&centre, margin);
            group
                .into_par_iter()
                .with_min_len(4)
                .try_for_each(|climber| {
                    while climber
                        .probe()
                        .is_some_and(|probe| Norm::L2.r(probe, &centre) <= margin * margin)
                    {
                        progress.check()?;
                        climber.pass(density, &near);
                    }
                    Ok(())
                })
        })?;
    }
}
