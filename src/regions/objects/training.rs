//! What the program in `training/` needs from the merger. Not a stable interface.

use super::Objects;
pub use super::net::{Layer, Model, UNITS};
use crate::regions::agglomerate::{Costs, agglomerate};
use crate::{Border, Progress, Result, Segmentation, simd};

/// Sees every pair that the merger prices, and every join.
pub trait Observer {
    /// The cost of joining two regions with these features.
    fn cost(&mut self, regions: [u32; 2], features: &[f32]) -> f32;
    /// `from` has become part of `into`.
    fn joined(&mut self, into: u32, from: u32);
}

/// The observer judges in its place.
type NoJudge = fn([u32; 2], &[f32]) -> f32;

/// One picture's fine regions, ready to be merged any number of times.
pub struct TrainingGraph {
    objects: Objects<NoJudge>,
    borders: Vec<Border>,
}

impl TrainingGraph {
    /// Adds up the cues.
    pub fn new(segmentation: &Segmentation) -> Self {
        let judge: NoJudge = |_, _| 0.0;
        let (objects, borders) =
            Objects::new(&segmentation.modes().field(), segmentation.labels(), judge);
        Self { objects, borders }
    }

    /// Merges to the end. Returns the cost of each join.
    ///
    /// # Errors
    ///
    /// The merger fails only when cancelled, and nothing can cancel it here.
    pub fn merge(&self, observer: &mut impl Observer) -> Result<Vec<f32>> {
        let mut watched = Watched {
            objects: self.objects.clone(),
            observer,
        };
        let count = self.objects.regions.len() - 1;
        let joins = agglomerate(count, &self.borders, &mut watched, &Progress::new())?;
        Ok(joins.iter().map(|join| join.cost).collect())
    }
}

/// [`Model::chance`] with the widest vectors.
pub fn chance(model: &Model, features: &[f32]) -> f32 {
    simd::widened(
        simd::level(),
        #[inline(always)]
        || model.chance(features),
    )
}

struct Watched<'a, J, O> {
    objects: Objects<J>,
    observer: &'a mut O,
}

impl<J: FnMut([u32; 2], &[f32]) -> f32, O: Observer> Costs for Watched<'_, J, O> {
    fn cost(&mut self, regions: [u32; 2], border: usize) -> f32 {
        // Called for the features that it leaves behind.
        self.objects.cost(regions, border);
        self.observer.cost(regions, &self.objects.features)
    }

    fn join_regions(&mut self, into: u32, from: u32, border: usize) {
        self.objects.join_regions(into, from, border);
        self.observer.joined(into, from);
    }

    fn join_borders(&mut self, into: usize, from: usize) {
        self.objects.join_borders(into, from);
    }
}
