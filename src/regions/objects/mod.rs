//! Merging by objects: the cost of a join is a fitted model's probability that a person would keep
//! the border.
//!
//! Six small nets estimate it from about a hundred [`features`]: each region's size, shape, place,
//! colour and texture, the distances between their histograms, and the gradients along their border
//! at several blurs. All are sums that add up on a merge, and come from a [`thumbnail`] of about
//! 150,000 pixels. The model decides the last 3,000 merges. Any before those go by colour, at
//! strength 0.

mod cues;
mod features;
mod net;
mod overlaps;
mod palette;
mod questions;
mod sums;
mod thumbnail;
#[cfg(feature = "training")]
pub mod training;

use std::sync::LazyLock;

use super::agglomerate::{Costs, Join, agglomerate};
use super::{Border, Forest, Labels};
use crate::error::Result;
use crate::filter::ModeField;
use crate::progress::Progress;
use crate::sam::{Encoded, MASK_SIDE};
use cues::Cues;
use features::RegionStats;
use net::Nets;
use overlaps::MaskOverlaps;
use questions::{ASKED_STRENGTH, Answers};
use sums::{BorderSums, RegionSums};
use thumbnail::Thumbnail;

/// The built-in nets that predict whether a border separates two objects, for use without the
/// Segment Anything model (SAM). The program in `training/` fitted them.
static EMBEDDED: LazyLock<Nets> = LazyLock::new(|| fitted(include_str!("weights.txt"), 0));
/// The nets that predict whether a border separates two objects, for use when masks from the
/// Segment Anything model (SAM) give further features.
static WITH_SAM: LazyLock<Nets> =
    LazyLock::new(|| fitted(include_str!("weights_with_sam.txt"), overlaps::FEATURES));

fn fitted(text: &str, further_features: usize) -> Nets {
    Nets::parse(text, features::FEATURES + further_features)
        .expect("the weights in the crate are well formed")
}

/// Merges the regions of `labels` until no two touch, first those most likely to belong to one
/// object, and returns the joins in order. There must be at least one region.
pub(super) fn joins(
    modes: &ModeField,
    labels: &Labels,
    sam: Option<&Encoded>,
    progress: &Progress,
) -> Result<Vec<Join>> {
    let (objects, borders) = Objects::new(modes, labels);
    let Some(sam) = sam else {
        return objects.join_all(&borders, &*EMBEDDED, progress);
    };
    let answers = objects.ask(labels, &borders, sam, progress)?;
    objects
        .with_masks(&answers, labels)
        .join_all(&borders, &*WITH_SAM, progress)
}

/// The state of merging by objects: sums of colour, texture and edge strength for each region and
/// border, from which the model's inputs for any two neighbours are computed.
#[derive(Clone)]
struct Objects {
    regions: Vec<RegionSums>,
    summaries: Vec<RegionStats>,
    borders: Vec<BorderSums>,
    /// The summary of the whole picture, with which regions are compared.
    whole: RegionStats,
    /// The merging model's inputs that describe the whole picture, and so are the same for every
    /// pair of regions.
    picture: [f32; 4],
    /// How the regions overlap SAM's masks, if SAM is used.
    overlaps: Option<MaskOverlaps>,
}

impl Objects {
    fn new(modes: &ModeField, labels: &Labels) -> (Self, Vec<Border>) {
        let thumbnail = Thumbnail::new(modes, labels);
        let cues = Cues::new(&thumbnail.lab);
        let (regions, borders, pairs) = sums::sum(&thumbnail, &cues, labels);
        let mut total = RegionSums::default();
        for region in &regions {
            total.add(region);
        }
        let whole = RegionStats::plain(&total);
        let picture = features::of_picture(&total);
        let summaries = regions
            .iter()
            .map(|region| RegionStats::new(region, &whole))
            .collect();
        let objects = Self {
            regions,
            summaries,
            borders,
            whole,
            picture,
            overlaps: None,
        };
        (objects, pairs)
    }

    /// Prompts the Segment Anything model with points, and returns its masks. The points lie in the
    /// regions that a first, rough merging by the built-in nets gives.
    fn ask(
        &self,
        labels: &Labels,
        borders: &[Border],
        sam: &Encoded,
        progress: &Progress,
    ) -> Result<Answers> {
        let joins = self.clone().join_all(borders, &*EMBEDDED, progress)?;
        let mut groups = Forest::new(self.regions.len());
        for Join {
            regions: [a, b], ..
        } in joins
            .into_iter()
            .take_while(|join| join.cost <= ASKED_STRENGTH)
        {
            groups.join(a, b);
        }
        let middle = |cell: usize, len: usize| (2 * cell + 1) * len / (2 * MASK_SIDE);
        let region = |cell: usize| {
            let row = labels.row(middle(cell / MASK_SIDE, labels.height()));
            groups.root(row[middle(cell % MASK_SIDE, labels.width())])
        };
        Answers::new(
            (0..MASK_SIDE * MASK_SIDE).map(region).collect(),
            sam,
            progress,
        )
    }

    /// Records how the regions of `labels` overlap the Segment Anything model's masks in `answers`,
    /// so that each pair of regions gets further features.
    fn with_masks(self, answers: &Answers, labels: &Labels) -> Self {
        let overlaps = Some(MaskOverlaps::new(answers, labels));
        Self { overlaps, ..self }
    }

    /// Joins regions until no two touch, with the costs that `judge` gives.
    fn join_all(
        self,
        borders: &[Border],
        judge: impl Judge,
        progress: &Progress,
    ) -> Result<Vec<Join>> {
        let count = self.regions.len() - 1;
        let mut costs = Judged {
            objects: self,
            features: Vec::new(),
            judge,
        };
        agglomerate(count, borders, &mut costs, progress)
    }
}

/// A source of costs for the pairs of regions that the merger meets.
pub trait Judge {
    /// Returns the cost of joining two regions with these features.
    fn cost(&mut self, regions: [u32; 2], features: &[f32]) -> f32;
    /// Records that region `from` has become part of `into`.
    fn joined(&mut self, _into: u32, _from: u32) {}
}

impl Judge for &Nets {
    fn cost(&mut self, _: [u32; 2], features: &[f32]) -> f32 {
        self.chance(features)
    }
}

/// An adapter that supplies merge [`Costs`] by computing the features of each pair of regions, and
/// passing them to a [`Judge`], such as the fitted nets.
struct Judged<J> {
    objects: Objects,
    features: Vec<f32>,
    judge: J,
}

impl<J: Judge> Costs for Judged<J> {
    fn cost(&mut self, regions: [u32; 2], border: usize) -> f32 {
        let Self {
            objects,
            features,
            judge,
        } = self;
        let pair = regions.map(|region| &objects.summaries[region as usize]);
        features::of_pair(pair, &objects.borders[border], &objects.picture, features);
        if let Some(overlaps) = &objects.overlaps {
            overlaps.push_features(regions, features);
        }
        judge.cost(regions, features)
    }

    fn join_regions(&mut self, into: u32, from: u32, border: usize) {
        let objects = &mut self.objects;
        let other = std::mem::take(&mut objects.regions[from as usize]);
        let region = &mut objects.regions[into as usize];
        region.add(&other);
        // The border was part of both outlines, and is now inside.
        region.outline.add(&objects.borders[border], -2.0);
        objects.summaries[into as usize] = RegionStats::new(region, &objects.whole);
        if let Some(overlaps) = &mut objects.overlaps {
            overlaps.join(into, from);
        }
        self.judge.joined(into, from);
    }

    fn join_borders(&mut self, into: usize, from: usize) {
        let borders = &mut self.objects.borders;
        let other = std::mem::take(&mut borders[from]);
        borders[into].add(&other, 1.0);
    }
}
