//! The merge tree, and its cuts.

use rayon::prelude::*;

use super::Labels;
use super::agglomerate::{Join, agglomerate};
use super::forest::Forest;
use super::objects::{self, Objects};
use super::variance::Variance;
use crate::error::{Result, ensure};
use crate::filter::{Modes, Settings};
use crate::names::names;
use crate::raster::Space;

/// The model decides at most this many merges, the last ones. It was fitted on about as many regions,
/// and any beyond them merge by colour first.
const MOST_MODEL_MERGES: usize = 3000;

/// How neighbouring regions are ranked for merging.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MergeBy {
    /// By a fitted model of the chance that a person would tell them apart. For photos.
    Objects,
    /// By the least added variance. It keeps the painted picture closest to the input.
    Color,
}

names!(MergeBy, "merge_by", Objects => "objects", Color => "color");

impl Settings {
    /// The rule that suits the space: by colour in raw, and else by objects.
    pub fn merge_by(&self) -> MergeBy {
        if self.space() == Space::Raw { MergeBy::Color } else { MergeBy::Objects }
    }
}

/// One step of a [`MergeTree`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Merge {
    labels: [u32; 2],
    strength: f64,
}

impl Merge {
    /// The two groups that join, each named by its lowest fine label, the lower first.
    pub fn labels(&self) -> [u32; 2] {
        self.labels
    }

    /// From 0 to 1, and never less than that of an earlier merge. By objects it is the model's chance
    /// that the border matters. By colour it is the share of the variance between regions lost so far.
    pub fn strength(&self) -> f64 {
        self.strength
    }
}

/// The order in which neighbouring regions join, up to one region for each connected piece of the image.
/// Its cuts nest.
///
/// ```
/// use modeseek::{MergeBy, Options, Raster};
///
/// let stripes = Raster::new(30, 10, 1, [[20u8; 10], [60; 10], [220; 10]].concat().repeat(10))?;
/// let tree = modeseek::segment(stripes, &Options::new())?.tree(MergeBy::Color)?;
///
/// assert_eq!(tree.merges()[0].labels(), [1, 2]);
/// assert_eq!(tree.cut_at_count(2)?.as_slice()[..30], [[1; 10], [1; 10], [2; 10]].concat());
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct MergeTree {
    fine: Labels,
    merges: Vec<Merge>,
}

impl MergeTree {
    /// Builds the tree over `labels`, which are the [`labels`](Modes::labels) of `modes`.
    pub fn new(modes: &Modes, labels: &Labels, by: MergeBy) -> Result<Self> {
        labels.check_fits(&modes.colors.raster)?;
        let mut tree = Self { fine: labels.clone(), merges: Vec::new() };
        if by == MergeBy::Color || labels.count() > MOST_MODEL_MERGES {
            let joins = agglomerate(
                labels.count(),
                &labels.adjacency(),
                &mut Variance::new(modes, labels),
                &modes.progress,
            )?;
            let (total, mut lost) = (joins.iter().map(|join| f64::from(join.cost)).sum::<f64>(), 0.0);
            let share = |join: &Join| {
                lost += f64::from(join.cost);
                if by == MergeBy::Color && total > 0.0 { lost / total } else { 0.0 }
            };
            let kept = if by == MergeBy::Color {
                joins.len()
            } else {
                joins.len().saturating_sub(MOST_MODEL_MERGES)
            };
            tree.extend(&joins[..kept], share);
        }
        if by == MergeBy::Objects && labels.count() > 1 {
            let coarse = tree.after(tree.merges.len());
            let (mut costs, borders) = Objects::new(modes, &coarse, objects::fitted());
            let joins = agglomerate(coarse.count(), &borders, &mut costs, &modes.progress)?;
            tree.extend(&joins, |join| join.cost.into());
        }
        Ok(tree)
    }

    /// The groups after the first `merges` merges.
    fn groups(&self, merges: usize) -> Forest {
        let mut forest = Forest::new(self.fine.count() + 1);
        for Merge { labels: [a, b], .. } in &self.merges[..merges] {
            forest.join(*a, *b);
        }
        forest
    }

    /// Appends joins between the regions that the merges so far leave.
    fn extend(&mut self, joins: &[Join], mut strength_of: impl FnMut(&Join) -> f64) {
        let (mut forest, mut strength) = (self.groups(self.merges.len()), 0f64);
        let lowest: Vec<u32> =
            (0..=self.fine.count() as u32).filter(|&label| forest.root(label) == label).collect();
        for join in joins {
            let [a, b] = join.regions.map(|region| forest.root(lowest[region as usize]));
            forest.join(a, b);
            strength = strength.max(strength_of(join)).min(1.0);
            self.merges.push(Merge { labels: [a.min(b), a.max(b)], strength });
        }
    }

    fn after(&self, merges: usize) -> Labels {
        if merges == 0 {
            return self.fine.clone();
        }
        let (table, count) = self.groups(merges).into_numbers();
        let labels = self.fine.as_slice().par_iter().map(|&label| table[label as usize]).collect();
        Labels::from_parts(self.fine.width(), self.fine.height(), count - 1, labels)
    }

    /// The merges, in order.
    pub fn merges(&self) -> &[Merge] {
        &self.merges
    }

    /// Exactly `regions` regions, or the nearest count that exists: no more than the fine regions, and
    /// no fewer than the image's separate pieces.
    pub fn cut_at_count(&self, regions: usize) -> Result<Labels> {
        ensure!(regions > 0, InvalidOption, "regions must be at least 1");
        Ok(self.after(self.fine.count().saturating_sub(regions).min(self.merges.len())))
    }

    /// The regions after every merge up to `strength`, from 0 (join none) to 1 (join all).
    pub fn cut_at_strength(&self, strength: f64) -> Result<Labels> {
        ensure!((0.0..=1.0).contains(&strength), InvalidOption, "merge must be from 0 to 1, not {strength}");
        Ok(self.after(self.merges.partition_point(|merge| merge.strength <= strength && strength > 0.0)))
    }
}
