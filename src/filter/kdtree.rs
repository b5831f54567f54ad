//! The k-d tree search: kiddo proposes candidates, and the lattice's exact test decides.

use kiddo::{ImmutableKdTree, SquaredEuclidean};

use super::climb::{Start, Sums, Wave};
use super::lattice::Lattice;
use super::weights::Weights;
use crate::error::{Error, Result};

/// The tree holds position and three colour channels. Further channels would prune next to nothing.
const AXES: usize = 5;
/// Colours are clamped for the tree, so that its squares stay exact. That only adds candidates.
const LARGEST: f64 = 1e15;

pub(super) struct Tree {
    /// Immutable, because the mutable tree fails on many equal coordinates.
    tree: ImmutableKdTree<f64, AXES>,
    pixels: Vec<(u32, u32)>,
}

fn coordinates(lattice: &Lattice, x: usize, y: usize, shift: impl Fn(usize) -> f64) -> [f64; AXES] {
    std::array::from_fn(|axis| match axis {
        0 | 1 => [x, y][axis] as f64 * f64::from(lattice.ball.pitch) + shift(axis),
        _ if axis - 2 < lattice.channels => {
            (lattice.color(x, y, axis - 2) + shift(axis)).clamp(-LARGEST, LARGEST)
        }
        _ => 0.0,
    })
}

impl Tree {
    pub fn new(lattice: &Lattice, valid: Option<&[bool]>) -> Result<Self> {
        let width = lattice.width;
        let valid =
            (0..width * lattice.height).filter(|&pixel| valid.is_none_or(|valid| valid[pixel]));
        let pixels: Vec<_> = valid
            .map(|pixel| ((pixel % width) as u32, (pixel / width) as u32))
            .collect();
        let points: Vec<_> = pixels
            .iter()
            .map(|&(x, y)| coordinates(lattice, x as usize, y as usize, |_| 0.0))
            .collect();
        Ok(Self {
            tree: ImmutableKdTree::new_from_slice(&points).map_err(Error::input)?,
            pixels,
        })
    }

    pub fn search<'a>(&'a self, lattice: &'a Lattice, weights: &'a Weights) -> impl Sums + 'a {
        Queries {
            tree: self,
            lattice,
            weights,
            axes: vec![Axis::default(); 2 + lattice.channels],
        }
    }
}

#[derive(Clone, Default)]
struct Axis {
    point: f64,
    difference: f64,
    sum: f64,
}

struct Queries<'a> {
    tree: &'a Tree,
    lattice: &'a Lattice,
    weights: &'a Weights,
    axes: Vec<Axis>,
}

impl Sums for Queries<'_> {
    fn record(&self) -> usize {
        (1 + self.axes.len()).next_multiple_of(4)
    }

    fn wave(&mut self, mut wave: Wave) {
        for (start, shift, out) in wave.points(self.record()) {
            self.sums(start, shift, out);
        }
    }
}

impl Queries<'_> {
    fn sums(&mut self, start: &Start, shift: &[i32], out: &mut [f32]) {
        let [x, y] = start.pixel.map(|index| index as usize);
        let (lattice, limit) = (self.lattice, f64::from(self.lattice.ball.limit));
        let coordinate = |x: usize, y: usize, axis: usize| match axis {
            0 | 1 => [x, y][axis] as f64 * f64::from(lattice.ball.pitch),
            _ => lattice.color(x, y, axis - 2),
        };
        for (index, axis) in self.axes.iter_mut().enumerate() {
            *axis = Axis {
                point: coordinate(x, y, index) + f64::from(shift[1 + index]),
                ..Axis::default()
            };
        }
        let mut total = 0.0;
        let query = coordinates(lattice, x, y, |axis| f64::from(shift[1 + axis]));
        self.tree
            .tree
            .query(&query)
            .within::<SquaredEuclidean<f64>>(limit + 0.5)
            .unsorted()
            .visit(|found| {
                let (x, y) = self.tree.pixels[found.item as usize];
                let mut distance = 0.0;
                for (index, axis) in self.axes.iter_mut().enumerate() {
                    axis.difference = coordinate(x as usize, y as usize, index) - axis.point;
                    distance += axis.difference * axis.difference;
                }
                if distance <= limit {
                    let weight = self.weights.at(distance, |value| value);
                    total += weight;
                    self.axes
                        .iter_mut()
                        .for_each(|axis| axis.sum += weight * axis.difference);
                }
            });
        out[0] = total as f32;
        out[1..]
            .iter_mut()
            .zip(&self.axes)
            .for_each(|(out, axis)| *out = axis.sum as f32);
    }
}
