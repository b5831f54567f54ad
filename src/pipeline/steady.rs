//! The stages of a frame that starts from the one before.

use std::sync::Arc;

use super::{Pipeline, Stages};
use crate::describe::{Column, Regions};
use crate::error::Result;
use crate::raster::{Raster, Rect};
use crate::regions::Labels;
use crate::steady::{CarriedState, Drawn, Past};

impl Pipeline {
    /// Before any stage is computed.
    pub(crate) fn after(self, past: Option<Past>) -> Self {
        Self {
            past: past.map(Arc::new),
            ..self
        }
    }

    /// What the next frame starts from, also if it is computed later.
    pub(crate) fn carried_state(&self) -> CarriedState {
        self.stages.carried_state.clone()
    }

    /// Whether its results are the last frame's, mended. They then need no modes of the whole picture.
    #[doc(hidden)]
    pub fn is_mended(&self) -> bool {
        self.past.as_ref().is_some_and(|past| past.change.is_some())
    }

    /// In a [steady](crate::Options::steady) series, a number for each region from label 1 on. It stays
    /// the same from frame to frame, and is never used again. Tables have it as `track`.
    ///
    /// # Errors
    ///
    /// As any stage.
    pub fn tracks(&self) -> Result<Option<&[i64]>> {
        self.plain()?;
        Ok(self
            .stages
            .carried_state
            .regions
            .get()
            .map(|(_, tracks)| &tracks.numbers[1..]))
    }

    /// An area as a picture of its own, with these settings.
    fn part(&self, area: &Rect) -> Self {
        if area.pixels() == self.input.pixels() {
            return self.clone();
        }
        Self {
            input: self.input.crop(area),
            stages: Stages::default(),
            ..self.clone()
        }
    }

    /// What `find` gives, or the last frame's regions mended with that.
    pub(super) fn steady_labels(
        &self,
        find: impl Fn(&Self) -> Result<Labels> + Sync,
    ) -> Result<Labels> {
        let mend = |past: &Arc<Past>| {
            past.labels(&self.image(), self.settings.min_size(), &|area| {
                find(&self.part(area))
            })
        };
        let mended = self.past.as_ref().map(mend).transpose()?;
        mended.flatten().map_or_else(|| find(self), Ok)
    }

    /// With the column of their tracks, if there are any.
    pub(super) fn tracked(&self, regions: Regions) -> Result<Regions> {
        let Some(past) = &self.past else {
            return Ok(regions);
        };
        let (_, tracks) = self
            .stages
            .carried_state
            .regions
            .get_or(|| (regions.clone(), past.tracks(&regions)));
        regions.with_column("track", Column::Integers(tracks.numbers[1..].to_vec()))
    }

    /// For each region from label 1 on, the entry of the ink that it had, or 0. It may be empty.
    pub(super) fn earlier_inks(&self) -> Vec<usize> {
        let known = self
            .past
            .as_ref()
            .zip(self.stages.carried_state.regions.get());
        known
            .map(|(past, (regions, tracks))| past.inks(regions, tracks))
            .unwrap_or_default()
    }

    /// The painted picture, with inks and with curves of this `tolerance`.
    pub(super) fn steady_drawn(&self, past: &Past, tolerance: f64) -> Result<&Raster> {
        let draw = || {
            let inked = self.inked()?;
            let (entries, paints) = (inked.paint_labels(), inked.fitted_paints().to_vec());
            let picture = match past.drawn(&entries, &paints, &|area| {
                Ok(inked.cropped(area).with_curves(tolerance)?.painted())
            })? {
                Some(samples) => inked.picture_of(samples),
                None => self.regions()?.painted(),
            };
            Ok(Drawn {
                picture,
                entries,
                paints,
            })
        };
        self.stages
            .carried_state
            .drawn
            .get_or_try(draw)
            .map(|drawn| &drawn.picture)
    }

    pub(super) fn steady_smoothed(&self, past: &Past) -> Result<&Raster> {
        self.stages.carried_state.smoothed.get_or_try(|| {
            let image = self.image();
            match past.smoothed(&image, &|area| self.part(area).smoothed_alone())? {
                Some(samples) => Ok(image.result(image.bands(), samples, self.valid()?)),
                None => self.smoothed_alone(),
            }
        })
    }
}
