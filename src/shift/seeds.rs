//! Few seeds that stand for many samples. All coordinates are in bandwidths.

use super::waves::{cell, group_by_cell};
use super::{Norm, Points};

/// Up to this many dimensions, all of a cell lies within one bandwidth of its centre.
const MOST_DIMENSIONS_FOR_CENTRES: usize = 4;

/// Seeds for each cell, one bandwidth wide, that holds at least `least_weight`. The profile's
/// `reach` is in the units of the norm's `r`.
pub(super) fn on_grid(samples: &Points, least_weight: f64, norm: Norm, reach: f64) -> Vec<f64> {
    let is_enough = |members: &[usize]| {
        let weight: f64 = members
            .iter()
            .map(|&sample| samples.weights()[sample])
            .sum();
        weight > 0.0 && weight >= least_weight
    };
    let cells: Vec<u64> = cell(samples.coordinates(), 1.0).collect();
    let mut seeds = Vec::new();
    for members in group_by_cell(&cells, samples.dimensions())
        .iter()
        .filter(|members| is_enough(members))
    {
        let first = samples.get(members[0]);
        if samples.dimensions() <= MOST_DIMENSIONS_FOR_CENTRES {
            let centre: Vec<f64> = cell(first, 1.0).map(f64::from_bits).collect();
            let reaches = |&sample: &usize| norm.r(samples.get(sample), &centre) < reach;
            seeds.extend_from_slice(if members.iter().any(reaches) {
                &centre
            } else {
                first
            });
            continue;
        }
        // Such a cell has room for several clusters, and its centre may lie between them.
        for (index, ball) in balls(samples, members, norm).iter().enumerate() {
            if index == 0 || is_enough(ball) {
                seeds.extend_from_slice(samples.get(ball[0]));
            }
        }
    }
    seeds
}

/// Splits `members` into groups that each lie within one bandwidth of their first.
fn balls(samples: &Points, members: &[usize], norm: Norm) -> Vec<Vec<usize>> {
    let mut balls: Vec<Vec<usize>> = Vec::new();
    for &sample in members {
        let holds =
            |ball: &&mut Vec<usize>| norm.r(samples.get(sample), samples.get(ball[0])) <= 1.0;
        match balls.iter_mut().find(holds) {
            Some(ball) => ball.push(sample),
            None => balls.push(vec![sample]),
        }
    }
    balls
}
