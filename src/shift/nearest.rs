//! Assigns points to their nearest centres, and sums the weight around centres.

use rayon::prelude::*;

use super::index::Index;
use super::{Lookup, Norm, Points};
use crate::error::Result;

/// Number of points that one thread takes at a time. A larger value has less overhead and balances
/// the threads less well. Set by hand.
const POINTS_PER_TASK: usize = 1 << 12;

impl Points {
    /// Returns, for each point, the index of the nearest of `centres` in Euclidean distance.
    ///
    /// ```
    /// use modeseek::shift::Points;
    ///
    /// let points = Points::new(1, [0.0, 1.0, 9.0])?;
    /// let centres = Points::new(1, [8.0, 0.5])?;
    /// assert_eq!(points.nearest_of(&centres)?, [1, 1, 0]);
    /// assert_eq!(points.weight_around(&centres, 1.0)?, [1.0, 2.0]);
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the points and the centres differ in their number of dimensions.
    pub fn nearest_of(&self, centres: &Points) -> Result<Vec<usize>> {
        let index = self.index_of(centres)?;
        let points = self.coordinates().par_chunks_exact(self.dimensions());
        Ok(points.map(|point| index.nearest(Norm::L2, point)).collect())
    }

    /// Returns, for each of `centres`, the total weight of the points within the Euclidean `radius`
    /// of that centre.
    ///
    /// # Errors
    ///
    /// If the points and the centres differ in their number of dimensions.
    pub fn weight_around(&self, centres: &Points, radius: f64) -> Result<Vec<f64>> {
        let index = self.index_of(centres)?;
        let of_task = |(coordinates, weights): (&[f64], &[f64])| {
            let mut found = Vec::new();
            for (point, &weight) in coordinates.chunks_exact(self.dimensions()).zip(weights) {
                let reaches = |&centre: &u32| {
                    Norm::L2.r(point, centres.get(centre as usize)) <= radius * radius
                };
                let near = index.candidates(point, radius).into_iter().filter(reaches);
                found.extend(near.map(|centre| (centre, weight)));
            }
            found
        };
        let coordinates = self
            .coordinates()
            .par_chunks(POINTS_PER_TASK * self.dimensions());
        let tasks = coordinates.zip(self.weights().par_chunks(POINTS_PER_TASK));
        let mut totals = vec![0.0; centres.count()];
        for (centre, weight) in tasks.map(of_task).collect::<Vec<_>>().into_iter().flatten() {
            totals[centre as usize] += weight;
        }
        Ok(totals)
    }

    /// Builds a search index of `centres`, after checking that they have as many dimensions as
    /// these points.
    fn index_of(&self, centres: &Points) -> Result<Index> {
        self.check_like(centres, ["points", "centres"])?;
        Index::new(centres.clone(), Lookup::for_queries(centres.count()))
    }
}
