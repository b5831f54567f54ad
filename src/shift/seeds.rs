//! Chooses a few seeds to climb from in place of all the samples, as scikit-learn's `bin_seeding`
//! does. All coordinates are in bandwidths.

use super::cells::{cell_centre, group_by_cell};
use super::{Norm, Points};

/// Largest number of dimensions in which the centre of a grid cell, one bandwidth wide, serves as
/// the start of mean shift for its samples. Up to 4, every point of a cell lies within one
/// bandwidth of the centre.
const MAX_DIMENSIONS_FOR_CENTRES: usize = 4;

/// Returns the coordinates of the seeds (starts of mean shift) for all grid cells, one bandwidth
/// wide, whose samples weigh at least `least_weight` together. `reach` is the distance, squared in
/// the L2 `norm`, beyond which the kernel is 0.
pub(super) fn on_grid(samples: &Points, least_weight: f64, norm: Norm, reach: f64) -> Vec<f64> {
    let is_enough = |members: &[usize]| {
        let weights = members.iter().map(|&sample| samples.weights()[sample]);
        let weight: f64 = weights.sum();
        weight > 0.0 && weight >= least_weight
    };
    let cells = group_by_cell(samples.coordinates(), samples.dimensions(), 1.0);
    let mut seeds = Vec::new();
    for members in cells.iter().filter(|members| is_enough(members)) {
        let first = samples.get(members[0]);
        if samples.dimensions() <= MAX_DIMENSIONS_FOR_CENTRES {
            let centre = cell_centre(first, 1.0);
            let reaches = |&sample: &usize| norm.r(samples.get(sample), &centre) < reach;
            let is_in_reach = members.iter().any(reaches);
            seeds.extend_from_slice(if is_in_reach { &centre } else { first });
            continue;
        }
        // In many dimensions a cell has room for several clusters, and its centre may lie between them.
        for (index, ball) in balls(samples, members, norm).iter().enumerate() {
            if index == 0 || is_enough(ball) {
                seeds.extend_from_slice(samples.get(ball[0]));
            }
        }
    }
    seeds
}

/// Splits `members`, which are indices into `samples`, into groups that each lie within one
/// bandwidth of their first member.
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
