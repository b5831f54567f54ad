//! The stages of a frame that starts from the results of the frame before it.

use std::sync::Arc;

use super::{Cache, Pipeline};
use crate::describe::{Column, Regions};
use crate::error::Result;
use crate::importance::Importance;
use crate::options::{FineMethod, Stage};
use crate::raster::{Raster, Rect};
use crate::regions::Labels;
use crate::steady::{CarriedState, Drawn, Past};

impl Pipeline {
    /// Makes this video frame update the previous frame's results in `past`, if there are any,
    /// instead of starting afresh. Call it before any stage is computed.
    pub(crate) fn following(mut self, past: Option<Past>) -> Self {
        if past.is_some() {
            self.steady_stages = vec![
                Stage::Detail,
                Stage::Smoothed,
                Stage::Labels,
                Stage::Colored,
                Stage::Curves,
            ];
            // With a cut, it is the cut's regions that carry over, and the fine ones are found anew.
            // So are counted objects, which only keep their tracks: an old outline would be measured.
            let keeps_fine =
                self.settings.cut.is_none() && self.settings.method != FineMethod::Count;
            self.steady_stages.extend(keeps_fine.then_some(Stage::Fine));
        }
        self.past = past.map(Arc::new);
        self
    }

    /// Sets the regions whose palette several images share. It has no effect on colours that this
    /// pipeline has already assigned.
    pub(crate) fn sharing_palette(self, shared_palette: Option<Regions>) -> Self {
        Self {
            shared_palette,
            ..self
        }
    }

    /// Returns the mass of each region, from label 1 on: its area weighted by importance. A poster's
    /// palette is fitted with these weights. Returns `None` unless the regions are a poster's shapes.
    pub(crate) fn poster_masses(&self) -> Result<Option<Vec<f64>>> {
        let labels = self.plain()?.labels();
        let importance = self
            .importance()?
            .filter(|_| self.settings.has_poster_shapes());
        Ok(importance.map(|importance| importance.of_regions(labels)))
    }

    /// Returns the previous frame's results and what has changed since, if `stage` builds on them.
    /// Returns `None` if the stage is computed from this frame alone.
    fn past_for(&self, stage: Stage) -> Option<&Past> {
        self.past
            .as_deref()
            .filter(|_| self.steady_stages.contains(&stage))
    }

    /// Returns a handle to this frame's results for the next video frame to reuse. It also sees
    /// results that are computed after this call.
    pub(crate) fn carried_state(&self) -> CarriedState {
        self.cache.carried.clone()
    }

    /// Returns whether this frame's regions are those of the frame before, updated where the image
    /// has changed. The whole image is then never filtered.
    pub(super) fn is_updated(&self) -> bool {
        self.past_for(Stage::Labels)
            .is_some_and(|past| past.change.is_some())
    }

    /// Returns the track number of each region, from label 1 on, if this is a frame of a
    /// [steady](crate::Options::steady) series. A region keeps its number from frame to frame, and
    /// no number is used twice. Tables have it as the column `track`.
    ///
    /// # Errors
    ///
    /// Fails if the regions cannot be computed.
    pub fn tracks(&self) -> Result<Option<&[i64]>> {
        self.plain()?;
        let tracked = self.cache.carried.regions.get();
        Ok(tracked.map(|(_, tracks)| &tracks.numbers[1..]))
    }

    /// Returns a pipeline with the same settings for one rectangle of the image.
    fn cropped(&self, area: &Rect) -> Result<Self> {
        if area.pixels() == self.input.pixels() {
            return Ok(self.clone());
        }
        let mut cache = Cache::default();
        if let Some(importance) = self.importance()? {
            cache.carried.importance = importance.cropped(area).into();
        }
        Ok(Self {
            input: self.input.crop(area),
            cache,
            ..self.clone()
        })
    }

    /// Returns the previous frame's importance map (how much each pixel matters to a viewer), if
    /// this frame continues the same scene.
    pub(super) fn earlier_importance(&self) -> Option<&Importance> {
        let past = self
            .past_for(Stage::Detail)
            .filter(|past| past.change.is_some())?;
        past.carried_state.importance.get()
    }

    /// Returns the labels of `stage`. They are the previous frame's, with `segment` run on each area
    /// that has changed. If there is nothing to start from, `segment` runs on the whole image.
    pub(super) fn steady_labels(
        &self,
        stage: Stage,
        segment: impl Fn(&Self) -> Result<Labels> + Sync,
    ) -> Result<Labels> {
        // Judged before the areas are shared out, since each of them needs it.
        if self.past_for(stage).is_some_and(Past::has_several_areas) {
            self.importance()?;
        }
        let segment_area = |area: &Rect| segment(&self.cropped(area)?);
        let update =
            |past: &Past| past.labels(&self.image(), self.settings.min_size(), &segment_area);
        let updated = self.past_for(stage).map(update).transpose()?;
        updated.flatten().map_or_else(|| segment(self), Ok)
    }

    /// Adds the column `track`, which identifies each region across frames, to the table of
    /// `regions`. Outside steady (flicker-free) video mode it returns them unchanged.
    pub(super) fn with_tracks(&self, regions: Regions) -> Result<Regions> {
        let Some(past) = self.past_for(Stage::Labels) else {
            return Ok(regions);
        };
        let follow = || (regions.clone(), past.tracks(&regions));
        let (_, tracks) = self.cache.carried.regions.get_or(follow);
        regions.with_column("track", Column::Integers(tracks.numbers[1..].to_vec()))
    }

    /// Returns for each region, from label 1 on, the palette entry that it had in an earlier frame,
    /// or 0 for a new region. The list is empty if there is no earlier frame.
    pub(super) fn earlier_colors(&self) -> Vec<usize> {
        let known = self
            .past_for(Stage::Colored)
            .zip(self.cache.carried.regions.get());
        known.map_or_else(Vec::new, |(past, (regions, tracks))| {
            past.inks(regions, tracks)
        })
    }

    /// Returns a video frame's regions painted in their palette colours, with curved borders.
    /// Curves are drawn again only near pixels whose colour has changed since the previous frame.
    /// Returns `None` unless steady (flicker-free) mode is on, with both a palette and curves.
    pub(super) fn steady_painted(&self) -> Result<Option<&Raster>> {
        let tolerance = self
            .settings
            .curves()
            .filter(|_| self.settings.has_palette());
        let Some((past, tolerance)) = self.past_for(Stage::Curves).zip(tolerance) else {
            return Ok(None);
        };
        let draw = || -> Result<Drawn> {
            let regions = self.inked()?;
            let (entries, paints) = (regions.paint_labels(), regions.fitted_paints().to_vec());
            let draw_area =
                |area: &Rect| Ok(regions.cropped(area).with_curves(tolerance)?.painted());
            let picture = match past.drawn(&entries, &paints, &draw_area)? {
                Some(samples) => regions.picture_of(samples),
                None => self.regions()?.painted(),
            };
            Ok(Drawn {
                picture,
                entries,
                paints,
            })
        };
        Ok(Some(&self.cache.carried.drawn.get_or_try(draw)?.picture))
    }

    /// Returns the previous frame's smoothed image, smoothed again where the frame has changed, or
    /// `None` if there is nothing to start from.
    pub(super) fn steady_smoothed(&self) -> Result<Option<Raster>> {
        let Some(past) = self.past_for(Stage::Smoothed) else {
            return Ok(None);
        };
        let image = self.image();
        self.importance()?;
        let smooth_area = |area: &Rect| self.cropped(area)?.smoothed_from_scratch();
        match past.smoothed(&image, &smooth_area)? {
            Some(samples) => Ok(Some(image.result(image.bands(), samples, self.valid()?))),
            None => Ok(None),
        }
    }
}
