//! Updates the previous frame's regions where the image has changed.
//!
//! Fresh regions are found around the change, and intersected with the old ones. Each connected
//! overlap of an old and a fresh region goes to one of the two as a whole. So every border in the
//! result is an old or a fresh border, and none follows the outline of the changed squares.

use rustc_hash::FxHashMap;

use super::change::Change;
use super::zone::SQUARE;
use crate::describe::Regions;
use crate::error::Result;
use crate::raster::{Grid, Raster, Rect};
use crate::regions::{Forest, Labels, RunRows};

/// Margin by which a fresh region must be nearer in colour than the previous frame's region, to
/// take over pixels that have not changed. A larger value keeps old borders longer. Set by hand to
/// one unit, which is about the least colour difference between two regions.
const CLEAR_DIFFERENCE: f64 = 1.0;

/// A connected set of pixels that lie in one region of the previous frame, and in one region of the
/// fresh segmentation.
#[derive(Clone, Default)]
struct Overlap {
    /// The label of these pixels in the previous frame, or 0 where they had none.
    old: usize,
    /// The label of these pixels in the fresh segmentation.
    fresh: usize,
    pixels: usize,
    /// Number of these pixels that lie in parts of the frame that have changed since the previous
    /// one.
    changed: usize,
    /// Whether these pixels touch the edge of the crop that was segmented afresh, and so may
    /// continue outside it.
    is_cut_off: bool,
}

/// The labels of a frame while they are being updated. The old regions keep their labels, and fresh
/// regions are numbered after them.
pub(super) struct LabelUpdate<'a> {
    image: &'a Raster,
    change: &'a Change,
    min_size: usize,
    labels: Vec<u32>,
    /// The mean colour of each label, with one value for each band.
    means: Vec<f64>,
    /// The area in pixels that each label's region had before any of it was reassigned.
    full_sizes: Vec<f64>,
}

impl<'a> LabelUpdate<'a> {
    /// Starts the update of `image`'s labels from the previous frame's `old` regions, moved along
    /// with the camera.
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

    /// Returns the colour of `label` from `means`, which holds one value for each label and band.
    fn color<'m>(&self, means: &'m [f64], label: usize) -> &'m [f64] {
        &means[label * self.image.bands()..][..self.image.bands()]
    }

    /// Intersects the current labels with the `fresh` labels of one `area`. Returns the connected
    /// overlaps as a label image of that area, and a description of each, indexed by label.
    /// `squares` marks the frame's squares of 8×8 pixels that have changed.
    fn overlaps(
        &self,
        area: &Rect,
        squares: &Grid<bool>,
        fresh: &Labels,
    ) -> (Labels, Vec<Overlap>) {
        let size = [self.image.width(), self.image.height()];
        let (width, height) = (fresh.width(), fresh.height());
        let old = Labels::from_parts(width, height, 0, area.cut(&self.labels, size));
        // Each pair of an old and a fresh label gets a number, and 0 stands for no data.
        let (mut numbers, mut pairs) = (FxHashMap::default(), vec![[0, 0]]);
        let mut rows = vec![Vec::new(); height];
        for (y, row) in rows.iter_mut().enumerate() {
            for (fresh_label, columns) in fresh.runs(y) {
                for (before, run) in old.runs_in(y, &columns) {
                    let add_pair = || {
                        pairs.push([before, fresh_label]);
                        pairs.len() as u32 - 1
                    };
                    let number = match fresh_label {
                        0 => 0,
                        _ => *numbers
                            .entry([before, fresh_label])
                            .or_insert_with(add_pair),
                    };
                    RunRows::extend(row, run.end as u32, number);
                }
            }
        }
        let (pieces, numbers) = RunRows(rows).into_pieces(Some(0));
        let labels = Labels::from_runs(pieces, numbers.len() - 1);
        let is_cut_off = |at: usize, crop: &std::ops::Range<usize>, len: usize| {
            (at == crop.start && at > 0) || (at + 1 == crop.end && crop.end < len)
        };
        let mut overlaps = vec![Overlap::default(); labels.count() + 1];
        for (row, y) in area.rows.clone().enumerate() {
            let is_changed = squares.row(y / SQUARE);
            for (label, run) in labels.runs(row) {
                let overlap = &mut overlaps[label];
                [overlap.old, overlap.fresh] = pairs[numbers[label] as usize];
                let columns = area.columns.start + run.start..area.columns.start + run.end;
                overlap.pixels += run.len();
                let squares = columns.start / SQUARE..columns.end.div_ceil(SQUARE);
                for square in squares.filter(|&square| is_changed[square]) {
                    let end = columns.end.min((square + 1) * SQUARE);
                    overlap.changed += end - columns.start.max(square * SQUARE);
                }
                overlap.is_cut_off |= is_cut_off(y, &area.rows, size[1])
                    || [columns.start, columns.end - 1]
                        .iter()
                        .any(|&x| is_cut_off(x, &area.columns, size[0]));
            }
        }
        (labels, overlaps)
    }

    /// Updates the labels inherited from the previous frame with the `fresh` segmentation of one
    /// `area`. `squares` marks the whole frame's squares of 8×8 pixels that have changed.
    pub fn merge(&mut self, area: &Rect, squares: &Grid<bool>, fresh: &Labels) -> Result<()> {
        let (labels, overlaps) = self.overlaps(area, squares, fresh);
        let crop = self.image.crop(area);
        let of_overlaps = Regions::new(&crop, &labels)?;
        let of_fresh = Regions::new(&crop, fresh)?;
        let distance = |a: &[f64], b: &[f64]| self.change.scale.distance(a, b);
        let colors_of = |overlap: &Overlap| {
            [
                self.color(&self.means, overlap.old),
                self.color(of_fresh.means(), overlap.fresh),
            ]
        };
        let leaves = |(label, overlap): (usize, &Overlap)| {
            let [to_old, to_fresh] = colors_of(overlap)
                .map(|other| distance(self.color(of_overlaps.means(), label), other));
            let fits_better =
                overlap.pixels >= self.min_size && to_old > to_fresh + CLEAR_DIFFERENCE;
            overlap.old == 0
                || (!overlap.is_cut_off && (2 * overlap.changed > overlap.pixels || fits_better))
        };
        let leaves = Vec::from_iter(overlaps.iter().enumerate().map(leaves));

        // Overlaps that leave their old regions form patches. A patch joins the old region that
        // continues beside it within the same fresh region, or else becomes a new region.
        let borders = labels
            .adjacency()
            .into_iter()
            .map(|border| (border.labels().map(|label| label as usize), border.length()));
        let borders =
            Vec::from_iter(borders.filter(|&([a, b], _)| overlaps[a].fresh == overlaps[b].fresh));
        let mut patches = Forest::new(overlaps.len());
        for &([a, b], _) in &borders {
            if leaves[a] && leaves[b] {
                patches.join(a as u32, b as u32);
            }
        }
        let mut lengths = FxHashMap::default();
        for &([a, b], length) in &borders {
            let (leaving, staying) = match (leaves[a], leaves[b]) {
                (true, false) => (a, &overlaps[b]),
                (false, true) => (b, &overlaps[a]),
                _ => continue,
            };
            let [old, fresh] = colors_of(staying);
            // A sliver between two misaligned borders says nothing about the patch beside it.
            if staying.pixels >= self.min_size || distance(old, fresh) <= CLEAR_DIFFERENCE {
                let patch = patches.root(leaving as u32);
                *lengths.entry((patch, staying.old)).or_insert(0) += length;
            }
        }
        let mut hosts = vec![(0, 0); overlaps.len()];
        for ((patch, old), length) in lengths {
            hosts[patch as usize] = hosts[patch as usize].max((length, old));
        }

        let first_new = self.full_sizes.len() - 1;
        let mut label_of = |(label, overlap): (usize, &Overlap)| match hosts
            [patches.root(label as u32) as usize]
        {
            _ if label == 0 => 0,
            _ if !leaves[label] => overlap.old,
            (0, _) => first_new + overlap.fresh,
            (_, host) => host,
        };
        let table = Vec::from_iter(
            overlaps
                .iter()
                .enumerate()
                .map(|overlap| label_of(overlap) as u32),
        );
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

    /// Returns the final labels, in which every region is connected. A piece that the update has
    /// left under the minimum size joins the neighbour that is nearest in colour.
    pub fn finish(mut self) -> Labels {
        let (width, height) = (self.image.width(), self.image.height());
        let count = self.full_sizes.len() - 1;
        let labels = Labels::from_parts(width, height, count, std::mem::take(&mut self.labels));
        let (pieces, sources) = labels.scattered().pieces_with_labels();
        let mut sizes = [vec![0.0], pieces.areas()].concat();
        // A region that was under the minimum size from the start, such as a kept detail, may stay.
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
