//! Finding the points within a radius.

use std::sync::Arc;

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use super::{Norm, Points};
use crate::error::{Error, Result};

/// How the samples in reach of a point are found. The results differ only by rounding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Lookup {
    /// Whichever is likely to be faster.
    #[default]
    Auto,
    /// Fixed-radius queries on a k-d tree. An untruncated profile still needs a scan.
    Tree,
    /// A pass over all the samples.
    Scan,
}

impl Lookup {
    /// For an index of `points` that many others are looked up in, one at a time. A tree then pays
    /// sooner than against the vectorised scan of a density.
    pub(crate) fn for_queries(points: usize) -> Self {
        const LEAST_POINTS: usize = 32;
        if points < LEAST_POINTS {
            Self::Scan
        } else {
            Self::Tree
        }
    }
}

/// The most axes that the tree splits on. Further ones are left to the exact test.
const MOST_TREE_DIMENSIONS: usize = 8;
/// A scan wins with fewer points than this, or when a query returns more than this share of them,
/// as it does in one cloud of many dimensions: see `cargo bench --bench points`.
const LEAST_TREE_POINTS: usize = 400;
const MOST_TREE_SHARE: f64 = 0.5;
/// A query's squared radius is scaled by this, so that rounding cannot lose a point on its edge.
const QUERY_SLACK: f64 = 1.0 + 1e-9;

trait Tree: Send + Sync {
    fn within(&self, point: &[f64], squared_radius: f64, found: &mut Vec<u32>);
    fn nearest(&self, point: &[f64]) -> usize;
}

/// The first `K` coordinates, padded with zeros. Leaving some out only adds candidates.
fn fit<const K: usize>(point: &[f64]) -> [f64; K] {
    std::array::from_fn(|axis| point.get(axis).copied().unwrap_or(0.0))
}

impl<const K: usize> Tree for ImmutableKdTree<f64, K> {
    fn within(&self, point: &[f64], squared_radius: f64, found: &mut Vec<u32>) {
        self.query(&fit(point))
            .within::<SquaredEuclidean<f64>>(squared_radius)
            .unsorted()
            .visit(|item| found.push(item.item));
    }

    fn nearest(&self, point: &[f64]) -> usize {
        self.query(&fit(point))
            .nearest_one::<SquaredEuclidean<f64>>()
            .execute()
            .item as usize
    }
}

#[derive(Clone)]
pub(crate) struct Index {
    points: Points,
    tree: Option<Arc<dyn Tree>>,
}

impl Index {
    pub fn new(points: Points, lookup: Lookup) -> Result<Self> {
        fn build<const K: usize>(points: &Points) -> Result<Option<Arc<dyn Tree>>> {
            let entries: Vec<[f64; K]> = points.iter().map(fit).collect();
            let tree = ImmutableKdTree::<f64, K>::new_from_slice(&entries).map_err(Error::input)?;
            Ok(Some(Arc::new(tree)))
        }
        let pays = points.count() >= LEAST_TREE_POINTS;
        let tree = match points.dimensions() {
            _ if lookup == Lookup::Scan || (lookup == Lookup::Auto && !pays) => None,
            1 | 2 => build::<2>(&points)?,
            3 => build::<3>(&points)?,
            4 | 5 => build::<5>(&points)?,
            _ => build::<MOST_TREE_DIMENSIONS>(&points)?,
        };
        Ok(Self { points, tree })
    }

    /// Drops the tree unless trial queries of this radius leave out enough points.
    pub fn drop_tree_unless_it_prunes(&mut self, radius: f64) {
        const TRIALS: usize = 8;
        let count = self.points.count();
        let mut found = 0;
        for trial in 0..TRIALS {
            let point = self.points.get(trial * count / TRIALS);
            found += self.candidates(point, radius).len();
        }
        if found as f64 > MOST_TREE_SHARE * (TRIALS * count) as f64 {
            self.tree = None;
        }
    }

    pub fn points(&self) -> &Points {
        &self.points
    }

    pub fn has_tree(&self) -> bool {
        self.tree.is_some()
    }

    /// At least the points within the Euclidean `radius`.
    pub fn candidates(&self, point: &[f64], radius: f64) -> Vec<u32> {
        let Some(tree) = &self.tree else {
            return (0..self.points.count() as u32).collect();
        };
        let mut found = Vec::new();
        tree.within(point, radius * radius * QUERY_SLACK, &mut found);
        found
    }

    pub fn nearest(&self, norm: Norm, point: &[f64]) -> usize {
        let candidates = match &self.tree {
            None => return self.nearest_among(0..self.points.count(), norm, point),
            // The tree's answer is exact only in its own norm, and if it splits on every axis.
            Some(tree) if norm == Norm::L2 && point.len() <= MOST_TREE_DIMENSIONS => {
                return tree.nearest(point);
            }
            // Else it bounds the distance.
            Some(tree) => self.candidates(
                point,
                norm.radius(norm.r(point, self.points.get(tree.nearest(point)))),
            ),
        };
        self.nearest_among(
            candidates.into_iter().map(|index| index as usize),
            norm,
            point,
        )
    }

    /// A tie goes to the lowest index.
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
