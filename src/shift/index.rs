//! Finds the points near a query point, with a k-d tree or by a linear scan.

use std::sync::Arc;

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use super::{Norm, Points};
use crate::error::{Error, Result};

/// The way in which the samples within reach of a point are found. The results differ only by
/// rounding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Lookup {
    /// Uses a k-d tree if there are many samples and trial queries exclude most of them, and a scan
    /// otherwise.
    #[default]
    Auto,
    /// Uses fixed-radius queries on a k-d tree. A profile that is not truncated still needs a scan.
    Tree,
    /// Visits all samples for every step.
    Scan,
}

impl Lookup {
    /// Returns the faster lookup for an index of this many `points` that is queried for one point
    /// at a time. Such a scan is not vectorised, so a tree pays off at fewer points than it does
    /// for a density.
    pub(crate) fn for_queries(points: usize) -> Self {
        /// Number of points from which a tree is used. It is a heuristic.
        const MIN_POINTS: usize = 32;
        if points < MIN_POINTS {
            Self::Scan
        } else {
            Self::Tree
        }
    }
}

/// Largest number of axes that the k-d tree uses. Further axes are checked only by the exact
/// distance test. Each supported number of axes costs a compiled copy of the tree.
const MAX_TREE_DIMENSIONS: usize = 8;
/// Number of points below which a scan is faster than a k-d tree. `cargo bench --bench points`
/// compares the two.
const MIN_TREE_POINTS: usize = 400;
/// Fraction of all points above which a query's result makes a scan faster than the k-d tree. That
/// happens in a single cloud of many dimensions. `cargo bench --bench points` compares the two.
const MAX_TREE_FRACTION: f64 = 0.5;
/// Factor just over 1 by which a query's squared radius is multiplied, so that rounding cannot lose
/// a point on its edge.
const QUERY_SLACK: f64 = 1.0 + 1e-9;

/// A k-d tree of any number of dimensions. kiddo's trees have that number in their type.
trait PointTree: Send + Sync {
    /// Appends the indices of the points within `squared_radius` of `point` to `found`.
    fn within(&self, point: &[f64], squared_radius: f64, found: &mut Vec<u32>);
    /// Returns the index of the point nearest to `point`, judged on the axes that the tree uses.
    fn nearest(&self, point: &[f64]) -> usize;
}

/// Returns the first `K` coordinates of `point`, padded with zeros. Dropping coordinates only
/// shortens distances, so a query loses no point by it.
fn padded<const K: usize>(point: &[f64]) -> [f64; K] {
    std::array::from_fn(|axis| point.get(axis).copied().unwrap_or(0.0))
}

impl<const K: usize> PointTree for ImmutableKdTree<f64, K> {
    fn within(&self, point: &[f64], squared_radius: f64, found: &mut Vec<u32>) {
        self.query(&padded(point))
            .within::<SquaredEuclidean<f64>>(squared_radius)
            .unsorted()
            .visit(|item| found.push(item.item));
    }

    fn nearest(&self, point: &[f64]) -> usize {
        self.query(&padded(point))
            .nearest_one::<SquaredEuclidean<f64>>()
            .execute()
            .item as usize
    }
}

/// A set of points that can be searched by distance.
#[derive(Clone)]
pub(crate) struct Index {
    points: Points,
    tree: Option<Arc<dyn PointTree>>,
}

impl Index {
    /// Indexes `points`, and builds a k-d tree if `lookup` calls for one.
    pub fn new(points: Points, lookup: Lookup) -> Result<Self> {
        fn build<const K: usize>(points: &Points) -> Result<Option<Arc<dyn PointTree>>> {
            let entries: Vec<[f64; K]> = points.iter().map(padded).collect();
            let tree = ImmutableKdTree::<f64, K>::new_from_slice(&entries).map_err(Error::input)?;
            Ok(Some(Arc::new(tree)))
        }
        let pays = points.count() >= MIN_TREE_POINTS;
        let tree = match points.dimensions() {
            _ if lookup == Lookup::Scan || (lookup == Lookup::Auto && !pays) => None,
            1 | 2 => build::<2>(&points)?,
            3 => build::<3>(&points)?,
            4 | 5 => build::<5>(&points)?,
            _ => build::<MAX_TREE_DIMENSIONS>(&points)?,
        };
        Ok(Self { points, tree })
    }

    /// Runs a few trial queries of this `radius`, and discards the k-d tree if they return so many
    /// points that a scan is faster.
    pub fn drop_tree_unless_it_prunes(&mut self, radius: f64) {
        /// Number of trial queries, spread evenly over the points. Set by hand.
        const TRIALS: usize = 8;
        let count = self.points.count();
        let mut found = 0;
        for trial in 0..TRIALS {
            let point = self.points.get(trial * count / TRIALS);
            found += self.candidates(point, radius).len();
        }
        if found as f64 > MAX_TREE_FRACTION * (TRIALS * count) as f64 {
            self.tree = None;
        }
    }

    pub fn points(&self) -> &Points {
        &self.points
    }

    pub fn has_tree(&self) -> bool {
        self.tree.is_some()
    }

    /// Returns the indices of all points within the Euclidean `radius` of `point`. The result may
    /// include points that are further away.
    pub fn candidates(&self, point: &[f64], radius: f64) -> Vec<u32> {
        let Some(tree) = &self.tree else {
            return (0..self.points.count() as u32).collect();
        };
        let mut found = Vec::new();
        tree.within(point, radius * radius * QUERY_SLACK, &mut found);
        found
    }

    /// Returns the index of the point that is nearest to `point` in this `norm`.
    pub fn nearest(&self, norm: Norm, point: &[f64]) -> usize {
        let candidates = match &self.tree {
            None => return self.nearest_among(0..self.points.count(), norm, point),
            // The tree's answer is exact only in L2, and only if the tree uses every axis.
            Some(tree) if norm == Norm::L2 && point.len() <= MAX_TREE_DIMENSIONS => {
                return tree.nearest(point);
            }
            // Otherwise its answer gives an upper bound on the distance.
            Some(tree) => {
                let bound = norm.r(point, self.points.get(tree.nearest(point)));
                self.candidates(point, norm.radius(bound))
            }
        };
        let indices = candidates.into_iter().map(|index| index as usize);
        self.nearest_among(indices, norm, point)
    }

    /// Returns whichever of `indices` is nearest to `point`. A tie goes to the lowest index.
    fn nearest_among(
        &self,
        indices: impl Iterator<Item = usize>,
        norm: Norm,
        point: &[f64],
    ) -> usize {
        // Floats that are not negative compare as their bits do.
        let rank = |&index: &usize| (norm.r(point, self.points.get(index)).to_bits(), index);
        indices.min_by_key(rank).unwrap_or(0)
    }
}
