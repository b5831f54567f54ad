//! The last frame's regions, mended where the picture changed.
//!
//! Fresh regions are found there, and laid over the old ones. Each overlap of an old and a fresh
//! region goes to one of the two as a whole. So every border is an old or a fresh one, and none
//! follows the edge of what changed.

use rustc_hash::FxHashMap;

use super::change::Change;
use super::zone::SQUARE;
use crate::describe::Regions;
use crate::error::Result;
use crate::raster::{Grid, Raster, Rect};
use crate::regions::{Forest, Labels};

/// In units: an overlap that has not changed goes to its fresh region if that is so much nearer in
/// colour, and two regions are alike within this.
const CLEAR_GAIN: f64 = 1.0;

/// A connected overlap.
#[derive(Clone, Default)]
struct Overlap {
    old: usize,
    fresh: usize,
    pixels: usize,
    changed: usize,
    /// It goes on beyond the area that was looked at.
    is_cut_off: bool,
}

/// The labels of a frame while they are mended. The old regions come first, and then the new ones.
pub(super) struct Mending<'a> {
    image: &'a Raster,
    change: &'a Change,
    min_size: usize,
    labels: Vec<u32>,
    /// For each label, its mean in each band.
    means: Vec<f64>,
    /// For each label, the pixels of the old or the fresh region that it stems from.
    full_sizes: Vec<f64>,
}

impl<'a> Mending<'a> {
    pub fn new(image: &'a Raster, change: &'a Change, old: &Regions, min_size: usize) -> Self {
        Self {
            labels: change.moved(old.labels().as_slice(), [image.width(), image.height()]),
            means: old.means().iter().map(|mean| mean * change.gain).collect(),
            full_sizes: [vec![0.0], old.labels().areas()].concat(),
            image,
            change,
            min_size,
        }
    }

    fn color<'m>(&self, means: &'m [f64], label: usize) -> &'m [f64] {
        &means[label * self.image.bands()..][..self.image.bands()]
    }

    /// The overlap of each pixel of `area`, and what is known of each, 0 included.
    fn overlaps(
        &self,
        area: &Rect,
        squares: &Grid<bool>,
        fresh: &Labels,
    ) -> (Labels, Vec<Overlap>) {
        let size = [self.image.width(), self.image.height()];
        let old = Labels::from_parts(
            fresh.width(),
            fresh.height(),
            0,
            area.cut(&self.labels, size),
        );
        let mut numbers = FxHashMap::default();
        let mut pairs = Vec::with_capacity(area.pixels());
        for y in 0..fresh.height() {
            for (own, columns) in fresh.runs(y) {
                for (before, run) in old.runs_in(y, &columns) {
                    let next = numbers.len() as u32 + 1;
                    let number = if own == 0 {
                        0
                    } else {
                        *numbers.entry([before, own]).or_insert(next)
                    };
                    pairs.resize(pairs.len() + run.len(), number);
                }
            }
        }
        let labels =
            Labels::from_parts(fresh.width(), fresh.height(), numbers.len(), pairs).pieces();
        let is_cut_off = |at: usize, own: &std::ops::Range<usize>, len: usize| {
            (at == own.start && at > 0) || (at + 1 == own.end && own.end < len)
        };
        let mut overlaps = vec![Overlap::default(); labels.count() + 1];
        for (row, y) in area.rows.clone().enumerate() {
            let is_changed = squares.row(y / SQUARE);
            for (label, run) in labels.runs(row) {
                let own = &mut overlaps[label];
                (own.old, own.fresh) = (
                    old.row(row)[run.start] as usize,
                    fresh.row(row)[run.start] as usize,
                );
                let columns = area.columns.start + run.start..area.columns.start + run.end;
                own.pixels += run.len();
                own.changed += columns.clone().filter(|x| is_changed[x / SQUARE]).count();
                own.is_cut_off |= is_cut_off(y, &area.rows, size[1])
                    || [columns.start, columns.end - 1]
                        .iter()
                        .any(|&x| is_cut_off(x, &area.columns, size[0]));
            }
        }
        (labels, overlaps)
    }

    /// Takes in the `fresh` regions of an area, in which these `squares` have changed.
    pub fn mend(&mut self, area: &Rect, squares: &Grid<bool>, fresh: &Labels) -> Result<()> {
        let (labels, overlaps) = self.overlaps(area, squares, fresh);
        let picture = self.image.crop(area);
        let (of_overlaps, of_fresh) = (
            Regions::new(&picture, &labels)?,
            Regions::new(&picture, fresh)?,
        );
        let distance = |a: &[f64], b: &[f64]| self.change.scale.distance(a, b);
        let colors_of = |own: &Overlap| {
            [
                self.color(&self.means, own.old),
                self.color(of_fresh.means(), own.fresh),
            ]
        };
        let leaves = |(label, own): (usize, &Overlap)| {
            let [to_old, to_fresh] =
                colors_of(own).map(|other| distance(self.color(of_overlaps.means(), label), other));
            let has_gain = own.pixels >= self.min_size && to_old > to_fresh + CLEAR_GAIN;
            own.old == 0 || (!own.is_cut_off && (2 * own.changed > own.pixels || has_gain))
        };
        let leaves = Vec::from_iter(overlaps.iter().enumerate().map(leaves));

        // Those that leave form patches. Each joins the old region that goes on beside it in the same
        // fresh one, or else is a new region.
        let borders = labels
            .adjacency()
            .into_iter()
            .map(|border| (border.labels().map(|label| label as usize), border.length()));
        let borders =
            Vec::from_iter(borders.filter(|&([a, b], _)| overlaps[a].fresh == overlaps[b].fresh));
        let mut patches = Forest::new(overlaps.len());
        for &([a, b], _) in borders
            .iter()
            .filter(|([a, b], _)| leaves[*a] && leaves[*b])
        {
            patches.join(a as u32, b as u32);
        }
        let mut lengths = FxHashMap::default();
        for &([a, b], length) in borders
            .iter()
            .filter(|([a, b], _)| leaves[*a] != leaves[*b])
        {
            let (leaving, staying) = if leaves[a] {
                (a, &overlaps[b])
            } else {
                (b, &overlaps[a])
            };
            let [old, fresh] = colors_of(staying);
            // A sliver may belong to neither.
            if staying.pixels >= self.min_size || distance(old, fresh) <= CLEAR_GAIN {
                *lengths
                    .entry((patches.root(leaving as u32), staying.old))
                    .or_insert(0) += length;
            }
        }
        let mut hosts = vec![(0, 0); overlaps.len()];
        for ((patch, old), length) in lengths {
            hosts[patch as usize] = hosts[patch as usize].max((length, old));
        }

        let first_new = self.full_sizes.len() - 1;
        let mut label_of =
            |(label, own): (usize, &Overlap)| match hosts[patches.root(label as u32) as usize] {
                _ if label == 0 => 0,
                _ if !leaves[label] => own.old,
                (0, _) => first_new + own.fresh,
                (_, host) => host,
            };
        let table = Vec::from_iter(overlaps.iter().enumerate().map(|own| label_of(own) as u32));
        for (row, y) in area.rows.clone().enumerate() {
            let out = &mut self.labels[y * self.image.width() + area.columns.start..];
            labels
                .runs(row)
                .for_each(|(label, run)| out[run].fill(table[label]));
        }
        self.means.extend(&of_fresh.means()[self.image.bands()..]);
        self.full_sizes.extend(fresh.areas());
        Ok(())
    }

    /// What is left of a region joins its likest neighbour, if it is under the minimum size.
    pub fn finish(mut self) -> Labels {
        let (width, height) = (self.image.width(), self.image.height());
        let labels = Labels::from_parts(
            width,
            height,
            self.full_sizes.len() - 1,
            std::mem::take(&mut self.labels),
        );
        let (pieces, sources) = labels.scattered().pieces_with_labels();
        let mut sizes = [vec![0.0], pieces.areas()].concat();
        let least = |&source: &u32| self.full_sizes[source as usize].min(self.min_size as f64);
        let mut least = Vec::from_iter(sources.iter().map(least));
        let is_remnant = |piece: &u32| sizes[*piece as usize] < least[*piece as usize];
        if !(1..=pieces.count() as u32).any(|piece| is_remnant(&piece)) {
            return pieces;
        }
        let ranked = |pair: [u32; 2]| {
            let [a, b] =
                pair.map(|piece| self.color(&self.means, sources[piece as usize] as usize));
            (self.change.scale.distance(a, b).to_bits(), pair)
        };
        let pairs = pieces.adjacency().into_iter().map(|border| border.labels());
        let mut pairs =
            Vec::from_iter(pairs.filter(|pair| pair.iter().any(is_remnant)).map(ranked));
        pairs.sort_unstable();
        let mut forest = Forest::new(sizes.len());
        for (_, pair) in pairs {
            let [a, b] = forest.roots(pair).map(|root| root as usize);
            if a != b && (sizes[a] < least[a] || sizes[b] < least[b]) {
                let root = forest.join(a as u32, b as u32) as usize;
                (sizes[root], least[root]) = (sizes[a] + sizes[b], least[a].max(least[b]));
            }
        }
        let (table, count) = forest.into_numbers();
        pieces.relabelled(&table, count - 1)
    }
}
