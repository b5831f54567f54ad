//! Lloyd's k-means algorithm on weighted points.
//!
//! The caller supplies the initial centres, the search for the nearest centre, and the way to
//! average. The coordinates of all centres lie one after another in a flat slice.

/// A point to be clustered, with its weight in the mean of its cluster.
#[derive(Clone, Copy)]
pub(crate) struct Point<'a, T> {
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
    members: impl Iterator<Item = (usize, Point<'a, T>)>,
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
    points: &[Point<T>],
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
