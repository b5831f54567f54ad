//! The merge tree, and its cuts.

use super::agglomerate::{Join, agglomerate};
use super::forest::Forest;
use super::objects;
use super::variance::{Variance, WILD_COST};
use super::{Border, Labels};
use crate::error::Result;
use crate::filter::{ModeField, Modes};
use crate::options::{Cut, MergeBy, check};
use crate::progress::Progress;
use crate::sam::Encoded;

/// Largest number of merges that the learned model decides when merging by objects. They are the
/// last ones, and any earlier merges go by colour. The model was fitted on about as many regions.
const MOST_MODEL_MERGES: usize = 3000;

/// One step of a [`MergeTree`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Merge {
    labels: [u32; 2],
    strength: f64,
}

impl Merge {
    /// Returns the two groups of regions that join, the lower one first. Each is named by the
    /// lowest label that it contains from the initial over-segmentation.
    pub fn labels(&self) -> [u32; 2] {
        self.labels
    }

    /// Returns the strength of the merge, from 0 to 1, which is never less than that of an earlier
    /// merge. When merging by objects, it is the model's probability that a person would draw the
    /// border. When merging by colour, it is the fraction of the variance between regions that has
    /// been lost so far.
    pub fn strength(&self) -> f64 {
        self.strength
    }
}

/// A hierarchy of regions: the order in which neighbours join, until one region is left for each
/// connected piece of the image.
///
/// It starts from an over-segmentation, the *fine regions*. A *cut* is one level of the hierarchy,
/// and each cut's regions are unions of those of any finer cut.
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
    /// Builds the tree over `labels`, which are the [`labels`](Modes::labels) of `modes`, its
    /// [superpixels](crate::Superpixels), or the caller's own. When merging by objects, it also
    /// uses the [model](crate::Options::model) in the options of `modes`, if there is one.
    ///
    /// # Errors
    ///
    /// If the labels differ from the picture in size, or the call is cancelled.
    pub fn new(modes: &Modes, labels: &Labels, by: MergeBy) -> Result<Self> {
        let (settings, progress) = (modes.settings(), modes.progress());
        let sam = match settings.model().filter(|_| by == MergeBy::Objects) {
            Some(model) => {
                let screen = modes.image().for_screen(&settings.bands())?;
                Some(model.encode(&screen, progress)?)
            }
            None => None,
        };
        Self::asking(sam.as_ref(), modes, labels, by, progress)
    }

    /// Builds the merge tree over `labels` under the rule `by`. `sam` is the picture as the Segment
    /// Anything model has already encoded it. If it is `None`, merging by objects uses the built-in
    /// model alone.
    pub(crate) fn asking(
        sam: Option<&Encoded>,
        modes: &Modes,
        labels: &Labels,
        by: MergeBy,
        progress: &Progress,
    ) -> Result<Self> {
        labels.check_fits(modes.image())?;
        let modes = &modes.field();
        let mut tree = Self {
            fine: labels.clone(),
            merges: Vec::new(),
        };
        let borders = labels.adjacency();
        if by == MergeBy::Color {
            return Self::by_color(tree.fine, &borders, Variance::new(modes, labels), progress);
        }
        if labels.count() > MOST_MODEL_MERGES {
            let mut costs = Variance::new(modes, labels);
            let joins = agglomerate(labels.count(), &borders, &mut costs, progress)?;
            let early = &joins[..joins.len().saturating_sub(MOST_MODEL_MERGES)];
            tree.extend(early.iter().map(|join| (join.regions, 0.0)));
        }
        tree.extend_by_objects(modes, &borders, sam, progress)?;
        Ok(tree)
    }

    /// Builds the tree over the `fine` regions by Ward's criterion, from their borders and colour
    /// sums.
    pub(crate) fn by_color(
        fine: Labels,
        borders: &[Border],
        mut costs: Variance,
        progress: &Progress,
    ) -> Result<Self> {
        let joins = agglomerate(fine.count(), borders, &mut costs, progress)?;
        let mut tree = Self {
            fine,
            merges: Vec::new(),
        };
        let pairs = joins.iter().map(|join| join.regions);
        tree.extend(pairs.zip(shares_of_variance(&joins)));
        Ok(tree)
    }

    /// Appends all remaining merges, in the order that the learned model for merging by objects
    /// chooses. `borders` are those between the regions of the initial over-segmentation.
    fn extend_by_objects(
        &mut self,
        modes: &ModeField,
        borders: &[Border],
        sam: Option<&Encoded>,
        progress: &Progress,
    ) -> Result<()> {
        let mut forest = self.groups(self.merges.len());
        let leaders = roots_with_neighbours(&mut forest, borders);
        if leaders.is_empty() {
            return Ok(());
        }
        // The model keeps kilobytes for each label. A mask can leave millions of groups that touch
        // no other, so those share the last label.
        let label_of_group =
            |leader: u32| leaders.binary_search(&leader).unwrap_or(leaders.len()) as u32 + 1;
        let mut table = vec![0];
        for label in 1..=self.fine.count() as u32 {
            table.push(label_of_group(forest.root(label)));
        }
        let groups = self.fine.relabelled(&table, leaders.len() + 1);

        let joins = objects::joins(modes, &groups, sam, progress)?;
        let leader = |group: u32| leaders[group as usize - 1];
        let merges = joins
            .iter()
            .map(|join| (join.regions.map(leader), join.cost.into()));
        self.extend(merges);
        Ok(())
    }

    /// Returns which regions of the initial over-segmentation are joined after the first `merges`
    /// merges.
    fn groups(&self, merges: usize) -> Forest {
        let mut forest = Forest::new(self.fine.count() + 1);
        for Merge { labels: [a, b], .. } in &self.merges[..merges] {
            forest.join(*a, *b);
        }
        forest
    }

    /// Appends merges to the tree. Each is given by the label of one initial region on each side,
    /// and by its strength, which is adjusted so that strengths never fall and never exceed 1.
    fn extend(&mut self, merges: impl Iterator<Item = ([u32; 2], f64)>) {
        let mut forest = self.groups(self.merges.len());
        let mut strength = 0f64;
        for (labels, cost) in merges {
            let [a, b] = forest.roots(labels);
            forest.join(a, b);
            strength = strength.max(cost).min(1.0);
            self.merges.push(Merge {
                labels: [a.min(b), a.max(b)],
                strength,
            });
        }
    }

    /// Returns the regions after the first `merges` merges.
    fn after(&self, merges: usize) -> Labels {
        if merges == 0 {
            return self.fine.clone();
        }
        let (table, count) = self.groups(merges).into_numbers();
        self.fine.relabelled(&table, count - 1)
    }

    pub(crate) fn fine(&self) -> &Labels {
        &self.fine
    }

    /// Returns, for each of the `borders` between the initial regions, the strength of the merge
    /// that removes it. Strengths run from 0 to 1, and later merges have higher ones.
    pub(crate) fn strengths(&self, borders: &[Border]) -> Vec<f64> {
        const NEVER: usize = usize::MAX;
        // For each label, the label that it hangs under and the merge that put it there. The
        // smaller group goes under the larger, so no chain is long.
        let mut links = vec![(0, NEVER); self.fine.count() + 1];
        let mut sizes = vec![1; links.len()];
        for (index, merge) in self.merges.iter().enumerate() {
            let mut roots = merge.labels.map(|label| label as usize);
            for root in &mut roots {
                while links[*root].1 != NEVER {
                    *root = links[*root].0;
                }
            }
            roots.sort_by_key(|&root| sizes[root]);
            let [smaller, larger] = roots;
            links[smaller] = (larger, index);
            sizes[larger] += sizes[smaller];
        }
        let strength = |border: &Border| {
            let mut pair = border.labels().map(|label| label as usize);
            let mut latest = NEVER;
            while pair[0] != pair[1] {
                pair.sort_by_key(|&label| links[label].1);
                (pair[0], latest) = links[pair[0]];
            }
            self.merges.get(latest).map_or(1.0, Merge::strength)
        };
        borders.iter().map(strength).collect()
    }

    /// Returns the merges, in order.
    pub fn merges(&self) -> &[Merge] {
        &self.merges
    }

    /// Returns the level of the hierarchy with exactly `regions` regions, or with the nearest count
    /// that exists: no more than the tree started from, and no fewer than the image's separate
    /// pieces.
    ///
    /// # Errors
    ///
    /// If `regions` is 0.
    pub fn cut_at_count(&self, regions: usize) -> Result<Labels> {
        check::count("regions", regions)?;
        let wanted = self.fine.count().saturating_sub(regions);
        Ok(self.after(wanted.min(self.merges.len())))
    }

    pub(crate) fn cut(&self, cut: Cut) -> Result<Labels> {
        match cut {
            Cut::Count(count) => self.cut_at_count(count),
            Cut::Strength(strength) => self.cut_at_strength(strength),
        }
    }

    /// Returns the regions after every merge up to `strength`, from 0 (join none) to 1 (join all).
    ///
    /// # Errors
    ///
    /// If `strength` is out of that range.
    pub fn cut_at_strength(&self, strength: f64) -> Result<Labels> {
        check::merge(strength)?;
        // Some merges have a strength of 0, and a cut at 0 must leave those out too.
        let is_made = |merge: &Merge| merge.strength <= strength && strength > 0.0;
        Ok(self.after(self.merges.partition_point(is_made)))
    }
}

/// Returns the roots of the groups that touch another group, in rising order.
fn roots_with_neighbours(groups: &mut Forest, borders: &[Border]) -> Vec<u32> {
    let mut roots = Vec::new();
    for border in borders {
        let [a, b] = groups.roots(border.labels());
        if a != b {
            roots.extend([a, b]);
        }
    }
    roots.sort_unstable();
    roots.dedup();
    roots
}

/// Returns, for each of the `joins`, the variance that it and all earlier ones add, as a fraction
/// of the total. Joining a region of outliers would dwarf the others, so that is left out of the
/// total, and gets the value 1.
fn shares_of_variance(joins: &[Join]) -> impl Iterator<Item = f64> {
    let costs = joins.iter().map(|join| join.cost);
    let total: f64 = costs
        .clone()
        .filter(|&cost| cost != WILD_COST)
        .map(f64::from)
        .sum();
    costs.scan(0.0, move |lost, cost| {
        if cost == WILD_COST {
            return Some(1.0);
        }
        *lost += f64::from(cost);
        Some(if total > 0.0 { *lost / total } else { 0.0 })
    })
}

impl MergeTree {
    /// Reorders the merges so that important regions survive longer. `masses` has the total
    /// importance of each fine region, from label 1 on.
    ///
    /// A merge whose smaller side has the mean importance `w` waits until the other parts of the
    /// picture have √w times fewer regions. No merge moves before one that it builds on, so the cuts
    /// stay connected. The strengths keep their order.
    pub(crate) fn delayed_by(mut self, masses: &[f64]) -> Self {
        // For the group that each label leads: its area, its mass, and the time of its last merge.
        let groups = self
            .fine
            .areas()
            .into_iter()
            .zip(masses)
            .map(|(area, &mass)| [area, mass, 0.0]);
        let mut groups = Vec::from_iter([[0.0; 3]].into_iter().chain(groups));
        let mut timed = Vec::new();
        for (index, merge) in self.merges.iter().enumerate() {
            let [a, b] = merge.labels.map(|label| groups[label as usize]);
            let [area, mass, _] = if a[0] < b[0] { a } else { b };
            let regions_left = (self.merges.len() - index) as f64;
            let time = ((mass / area).sqrt() / regions_left).max(a[2]).max(b[2]);
            groups[merge.labels[0] as usize] = [a[0] + b[0], a[1] + b[1], time];
            timed.push((time, merge.labels));
        }
        timed.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        for (merge, (_, labels)) in self.merges.iter_mut().zip(timed) {
            merge.labels = labels;
        }
        self
    }
}
