//! Merging by objects: the cost of a join is a fitted model's chance that a person would keep the
//! border.

mod cues;
mod features;
mod map;
mod net;
mod palette;
mod sums;
mod thumbnail;
#[cfg(feature = "training")]
pub mod training;

use std::sync::LazyLock;

use super::agglomerate::Costs;
use super::{Border, Labels};
use crate::filter::ModeField;
use crate::simd;
use cues::Cues;
use features::Summary;
use net::Model;
use sums::{BorderSums, RegionSums};
use thumbnail::Thumbnail;

/// The model that the program in `training/` fitted.
pub(super) fn fitted() -> impl FnMut([u32; 2], &[f32]) -> f32 {
    static MODEL: LazyLock<Model> = LazyLock::new(|| {
        include_str!("weights.txt")
            .parse()
            .expect("the weights in the crate are well formed")
    });
    |_, features| {
        simd::widened(
            simd::level(),
            #[inline(always)]
            || MODEL.chance(features),
        )
    }
}

/// `judge` turns two regions' labels and their features into a cost.
#[derive(Clone)]
pub(super) struct Objects<J> {
    regions: Vec<RegionSums>,
    summaries: Vec<Summary>,
    borders: Vec<BorderSums>,
    whole: Summary,
    picture: [f32; 4],
    features: Vec<f32>,
    judge: J,
}

impl<J> Objects<J> {
    /// `labels` must have at least one region.
    pub fn new(modes: &ModeField, labels: &Labels, judge: J) -> (Self, Vec<Border>) {
        let thumbnail = Thumbnail::new(modes, labels);
        let cues = Cues::new(thumbnail.lab());
        let (regions, borders, pairs) = sums::sum(&thumbnail, &cues, labels);
        let mut total = RegionSums::default();
        for region in &regions {
            total.add(region);
        }
        let whole = Summary::plain(&total);
        let picture = features::of_picture(&total);
        let summaries = regions
            .iter()
            .map(|region| Summary::new(region, &whole))
            .collect();
        let objects = Self {
            regions,
            summaries,
            borders,
            whole,
            picture,
            features: Vec::new(),
            judge,
        };
        (objects, pairs)
    }
}

impl<J: FnMut([u32; 2], &[f32]) -> f32> Costs for Objects<J> {
    fn cost(&mut self, regions: [u32; 2], border: usize) -> f32 {
        let pair = regions.map(|region| &self.summaries[region as usize]);
        features::of_pair(
            pair,
            &self.borders[border],
            &self.picture,
            &mut self.features,
        );
        (self.judge)(regions, &self.features)
    }

    fn join_regions(&mut self, into: u32, from: u32, border: usize) {
        let other = std::mem::take(&mut self.regions[from as usize]);
        let region = &mut self.regions[into as usize];
        region.add(&other);
        // The border was part of both outlines, and is now inside.
        region.outline.add(&self.borders[border], -2.0);
        self.summaries[into as usize] = Summary::new(region, &self.whole);
    }

    fn join_borders(&mut self, into: usize, from: usize) {
        let other = std::mem::take(&mut self.borders[from]);
        self.borders[into].add(&other, 1.0);
    }
}
