//! Lloyd's k-means on weighted points.
//!
//! The caller picks the seeds, the way to find the nearest centre, and the way to average. Centres
//! lie one after another in a flat slice.

/// A point to be clustered.
#[derive(Clone, Copy)]
pub(crate) struct Point<'a, T> {
    pub position: &'a [T],
    pub weight: T,
}

/// A weighted mean of one coordinate, taken a value at a time.
pub(crate) trait Mean<T>: Clone + Default {
    fn add(&mut self, value: T, weight: T);
    /// `None` if there is nothing to average.
    fn get(&self) -> Option<T>;
}

/// A sum over a total weight: fast, for values known to be moderate.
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

/// A mean that cannot overflow, and leaves out values that are not finite.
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
                // In halves, since the whole difference of two samples may overflow.
                let half_step = (value / 2.0 - mean / 2.0) * (weight / self.weight);
                (mean + half_step + half_step).clamp(f64::MIN, f64::MAX)
            }
        });
    }

    fn get(&self) -> Option<f64> {
        self.mean.filter(|mean| !mean.is_nan())
    }
}

/// The mean of each cluster along each axis. `members` gives each point after its cluster's number.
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

/// Moves each centre to the mean of its points, `rounds` times. A centre with no points stays.
///
/// `assign` takes the centres, and returns the number of the nearest one to each point.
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
