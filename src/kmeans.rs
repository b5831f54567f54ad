//! Lloyd's k-means algorithm on weighted points.
//!
//! [`fit`] does all of it. With [`refine`], the caller supplies the initial centres, the search for
//! the nearest centre, and the way to average. The coordinates of all centres lie one after another
//! in a flat slice.

use crate::parallel;

/// Largest number of points that k-means is run on. If there are more, a sample is taken, so that
/// the time stays bounded. Set by hand.
const MAX_FITTED_POINTS: usize = 8192;
/// Number of k-means iterations in [`fit`]. Set by hand; more move a palette's colours very little.
const ROUNDS: usize = 20;
/// The initial squared distance from a point to its nearest centre, before any centre has been
/// chosen. It stands for infinity.
pub(crate) const UNSERVED: f64 = 1e9;

/// A point to be clustered, with its weight in the mean of its cluster.
#[derive(Clone, Copy)]
pub(crate) struct WeightedPoint<'a, T> {
    pub position: &'a [T],
    pub weight: T,
}

/// An accumulator for the weighted mean of one coordinate.
pub(crate) trait Mean<T>: Clone + Default {
    fn add(&mut self, value: T, weight: T);
    /// Returns the mean, or `None` if nothing was added.
    fn get(&self) -> Option<T>;
}

/// A weighted mean kept as a sum and a total weight. It is fast, but large values may overflow it.
#[derive(Clone, Default)]
pub(crate) struct PlainMean {
    sum: f32,
    weight: f32,
}

impl Mean<f32> for PlainMean {
    fn add(&mut self, value: f32, weight: f32) {
        self.sum += weight * value;
        self.weight += weight;
    }

    fn get(&self) -> Option<f32> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

/// A weighted mean that is updated incrementally, so that it cannot overflow. It ignores values
/// that are not finite.
#[derive(Clone, Default)]
pub(crate) struct RunningMean {
    mean: Option<f64>,
    weight: f64,
}

impl Mean<f64> for RunningMean {
    fn add(&mut self, value: f64, weight: f64) {
        if !value.is_finite() {
            return;
        }
        self.weight += weight;
        self.mean = Some(match self.get() {
            None => value,
            Some(mean) => {
                // Halve first, because the difference of two finite values may overflow.
                let half_step = (value / 2.0 - mean / 2.0) * (weight / self.weight);
                (mean + half_step + half_step).clamp(f64::MIN, f64::MAX)
            }
        });
    }

    fn get(&self) -> Option<f64> {
        self.mean.filter(|mean| !mean.is_nan())
    }
}

/// Returns the mean of each cluster along each axis, cluster by cluster. `members` yields the index
/// of a cluster together with one of its points.
pub(crate) fn means<'a, T: Copy + 'a, M: Mean<T>>(
    clusters: usize,
    axes: usize,
    members: impl Iterator<Item = (usize, WeightedPoint<'a, T>)>,
) -> Vec<M> {
    let mut means = vec![M::default(); clusters * axes];
    for (cluster, point) in members {
        for (mean, &value) in means[cluster * axes..].iter_mut().zip(point.position) {
            mean.add(value, point.weight);
        }
    }
    means
}

/// Runs `rounds` iterations of Lloyd's algorithm on `centres`. A centre with no points stays where
/// it is.
///
/// `assign` takes the centres, and returns the index of the nearest one for each point.
pub(crate) fn refine<T: Copy, M: Mean<T>>(
    centres: &mut [T],
    points: &[WeightedPoint<T>],
    rounds: usize,
    assign: impl Fn(&[T]) -> Vec<usize>,
) {
    let Some(axes) = points.first().map(|point| point.position.len()) else {
        return;
    };
    for _ in 0..rounds {
        let members = assign(centres).into_iter().zip(points.iter().copied());
        let moved: Vec<M> = means(centres.len() / axes, axes, members);
        for (coordinate, mean) in centres.iter_mut().zip(moved) {
            *coordinate = mean.get().unwrap_or(*coordinate);
        }
    }
}

/// Runs weighted k-means, and returns the coordinates of at most `count` centres, one centre after
/// another. `positions` holds `axes` coordinates for each point, and `weights` one weight.
pub(crate) fn fit(positions: &[f64], weights: &[f64], axes: usize, count: usize) -> Vec<f64> {
    let points = sample(positions, weights, axes);
    let mut centres = seeds(&points, count);
    refine::<_, RunningMean>(&mut centres, &points, ROUNDS, |centres| {
        parallel::map(points.len(), &|index| {
            nearest(centres, points[index].position)
        })
    });
    centres
}

/// Returns the points that k-means is run on: all of them, or if there are too many, a systematic
/// sample taken at even steps through their total weight.
fn sample<'a>(positions: &'a [f64], weights: &[f64], axes: usize) -> Vec<WeightedPoint<'a, f64>> {
    let step = weights.iter().sum::<f64>() / MAX_FITTED_POINTS as f64;
    let mut passed = 0.0;
    let mut points = Vec::new();
    for (position, &weight) in positions.chunks_exact(axes).zip(weights) {
        passed += weight;
        let hits = (passed / step).floor() - ((passed - weight) / step).floor();
        let weight = if weights.len() > MAX_FITTED_POINTS {
            hits
        } else {
            weight
        };
        if weight > 0.0 {
            points.push(WeightedPoint { position, weight });
        }
    }
    points
}

/// Returns at most `count` initial centres. Each is the point with the largest weighted error so
/// far, so nothing is random.
fn seeds(points: &[WeightedPoint<f64>], count: usize) -> Vec<f64> {
    let mut centres = Vec::new();
    let mut distances = vec![UNSERVED; points.len()];
    for _ in 0..count {
        let worst = points
            .iter()
            .zip(&distances)
            .map(|(point, distance)| (point.position, point.weight * distance))
            .filter(|&(_, error)| error > 0.0)
            .max_by(|(_, a), (_, b)| a.total_cmp(b));
        let Some((seed, _)) = worst else {
            break;
        };
        centres.extend_from_slice(seed);
        for (least, point) in distances.iter_mut().zip(points) {
            *least = squared_distance(point.position, seed).min(*least);
        }
    }
    centres
}

/// Returns the squared Euclidean distance between two points, over as many axes as the shorter has.
#[inline]
pub(crate) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Returns the index of the centre that is nearest to `position`. A tie goes to the first.
pub(crate) fn nearest(centres: &[f64], position: &[f64]) -> usize {
    // The bits of floats that are not negative order like the floats.
    centres
        .chunks_exact(position.len())
        .map(|centre| squared_distance(centre, position).to_bits())
        .enumerate()
        .min_by_key(|&(_, distance)| distance)
        .map_or(0, |(number, _)| number)
}
