//! The k-d tree search: kiddo proposes samples, and the reference's exact test decides.

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use super::axes::Axes;
use super::climbs::Climbs;
use super::reference::{SampleFinder, read_sample};
use crate::error::{Error, Result};

/// Number of axes in the tree: x, y and three colour channels. Further channels would prune next to
/// nothing.
const TREE_AXES: usize = Axes::color(3);

/// A k-d tree of the pixels in one rectangle of the image, by position and colour.
pub(super) struct Tree {
    /// The tree itself. It is kiddo's immutable kind, because the mutable one fails on many equal
    /// coordinates.
    tree: ImmutableKdTree<f64, TREE_AXES>,
    /// The column and row of each of the tree's items.
    places: Vec<[usize; 2]>,
    /// The square of the kernel's radius, which is measured in lattice units (the filter's
    /// fixed-point units).
    limit: f64,
}

/// Returns the first [`TREE_AXES`] coordinates of `point`, padded with zeros.
fn in_tree(point: &[i32]) -> [f64; TREE_AXES] {
    std::array::from_fn(|axis| point.get(axis).map_or(0.0, |&coordinate| coordinate.into()))
}

impl Tree {
    pub fn new(climbs: Climbs) -> Result<Self> {
        let samples = climbs.block.samples();
        let [columns, rows] = samples.shape().size;
        let all = (0..rows).flat_map(|row| (0..columns).map(move |column| [column, row]));
        let places: Vec<_> = all
            .filter(|&[column, row]| samples.has_data(column, row))
            .collect();
        let mut point = vec![0; climbs.block.axes().count().min(TREE_AXES)];
        let coordinates = |&[column, row]: &[usize; 2]| {
            read_sample(samples, column, row, &mut point);
            in_tree(&point)
        };
        let points: Vec<_> = places.iter().map(coordinates).collect();
        let tree = ImmutableKdTree::new_from_slice(&points).map_err(Error::input)?;
        Ok(Self {
            tree,
            places,
            limit: climbs.spec.limit().into(),
        })
    }
}

impl SampleFinder for Tree {
    fn visit(&self, point: &[i32], mut visit: impl FnMut(usize, usize)) {
        let centre = in_tree(point);
        let query = self
            .tree
            .query(&centre)
            .within::<SquaredEuclidean<f64>>(self.limit + 0.5);
        query.unsorted().visit(|found| {
            let [column, row] = self.places[found.item as usize];
            visit(column, row);
        });
    }
}
