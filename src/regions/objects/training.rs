//! What the program in `training/` needs from the merger. Not a stable interface.

pub use super::Judge;
use super::Objects;
pub use super::net::{DenseLayer, Nets, UNITS};
pub use super::questions::{Answers, MASKS};
use crate::sam::MASK_SIDE;
use crate::{Border, Model, Progress, Result, Segmentation};

impl<J: Judge> Judge for &mut J {
    fn cost(&mut self, regions: [u32; 2], features: &[f32]) -> f32 {
        J::cost(self, regions, features)
    }

    fn joined(&mut self, into: u32, from: u32) {
        J::joined(self, into, from);
    }
}

impl Answers {
    /// Prompts `model` with points in the regions of `segmentation`, and returns its masks.
    ///
    /// # Errors
    ///
    /// If the model cannot be loaded.
    pub fn of(segmentation: &Segmentation, model: &Model) -> Result<Self> {
        let (modes, labels, progress) =
            (segmentation.modes(), segmentation.labels(), Progress::new());
        let sam = model.encode(&modes.image().for_screen(&[])?, &progress)?;
        let (objects, borders) = Objects::new(&modes.field(), labels);
        objects.ask(labels, &borders, &sam, &progress)
    }

    /// Returns the masks for the picture flipped from left to right.
    pub fn mirrored(&self) -> Self {
        let mut mirrored = self.clone();
        (mirrored.chances.chunks_mut(MASK_SIDE)).for_each(<[_]>::reverse);
        mirrored
    }
}

/// One picture's over-segmentation with the measurements that the merging model needs, ready to be
/// merged any number of times during training.
pub struct TrainingGraph {
    objects: Objects,
    borders: Vec<Border>,
}

impl TrainingGraph {
    /// Sums colour, texture and edge strength over the regions of `segmentation`. If `answers`
    /// holds masks from the Segment Anything model, it also measures how the regions overlap them.
    pub fn new(segmentation: &Segmentation, answers: Option<&Answers>) -> Self {
        let labels = segmentation.labels();
        let (objects, borders) = Objects::new(&segmentation.modes().field(), labels);
        let objects = answers
            .into_iter()
            .fold(objects, |all, masks| all.with_masks(masks, labels));
        Self { objects, borders }
    }

    /// Merges the regions until no two touch, with the costs that `judge` gives. Returns the cost
    /// of each join.
    ///
    /// # Errors
    ///
    /// The merger fails only when cancelled, and nothing can cancel it here.
    pub fn merge(&self, judge: &mut impl Judge) -> Result<Vec<f32>> {
        let joins = (self.objects.clone()).join_all(&self.borders, judge, &Progress::new())?;
        Ok(joins.iter().map(|join| join.cost).collect())
    }
}
