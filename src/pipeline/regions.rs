//! The stages from fine regions to final ones: the merge tree, the cut, the palette and curves.

use std::sync::Arc;

use super::Pipeline;
use crate::describe::{Column, Layout, Regions, StoredPalette};
use crate::error::Result;
use crate::options::{FineMethod, MergeBy, PaletteChoice, Stage};
use crate::regions::{Labels, MergeTree};
use crate::sam::{Encoded, Model};

#[expect(clippy::missing_errors_doc, reason = "the type's doc says it once")]
impl Pipeline {
    /// Runs the image through the encoder of the Segment Anything [model](crate::Options::model)
    /// now, if the options name one. That takes a few seconds, and serves all later merging and
    /// clicks.
    pub fn encode(&self) -> Result<()> {
        self.encoded_if(true).map(drop)
    }

    /// Returns the image's embedding by the Segment Anything model, and computes it on first use.
    /// Returns `None` if there is no model, or if `is_needed` is false.
    pub(super) fn encoded_if(&self, is_needed: bool) -> Result<Option<&Arc<Encoded>>> {
        let encode = |model: &Model| {
            let screen = self.image().for_screen(&self.settings.bands())?;
            model.encode(&screen, self.progress()).map(Arc::new)
        };
        let model = self.settings.model().filter(|_| is_needed);
        model
            .map(|model| self.cache.encoded.get_or_try(|| encode(model)))
            .transpose()
    }

    /// Returns the merge tree, which records the order in which the regions of the
    /// over-segmentation merge.
    pub fn tree(&self) -> Result<&MergeTree> {
        self.cache.tree.get_or_try(|| {
            let rule = self.settings.merge_by();
            let encoded = self.encoded_if(rule == MergeBy::Objects)?.map(Arc::as_ref);
            let modes = self.region_modes()?;
            let fine = self.fine()?;
            let tree = MergeTree::asking(encoded, &modes, fine, rule, self.progress())?;
            Ok(match self.importance()? {
                Some(importance) => tree.delayed_by(&importance.of_regions(fine)),
                None => tree,
            })
        })
    }

    /// Returns the regions, merged to the requested count or strength if there is one, each in its
    /// own mean colour.
    pub(crate) fn plain(&self) -> Result<&Regions> {
        self.cache.plain.get_or_try(|| {
            let labels = match self.settings.cut {
                None => self.fine()?.clone(),
                Some(cut) => self.steady_labels(Stage::Labels, |frame| frame.tree()?.cut(cut))?,
            };
            let regions = self.with_tracks(Regions::new(self.image(), &labels)?)?;
            match &self.settings.bands()[..] {
                [] => Ok(regions),
                bands => regions.with_display_bands(bands),
            }
        })
    }

    /// Returns the region of each pixel, after any merging to a requested count or strength. If a
    /// [paper](crate::Options::paper) size is set, the regions are the areas of one colour on the
    /// paint-by-numbers sheet.
    pub fn labels(&self) -> Result<&Labels> {
        match self.settings.paper {
            Some(_) => self.inked().map(Regions::labels),
            None => self.plain().map(Regions::labels),
        }
    }

    /// Returns the regions after any merging, each with its palette colour if there is a palette.
    pub(crate) fn colored(&self) -> Result<&Regions> {
        self.cache.colored.get_or_try(|| {
            let plain = self.plain()?.clone();
            let shown = match self.has_given_labels {
                true => plain.emphasised(&self.settings),
                false => plain.clone(),
            };
            let fitted = self
                .shared_palette
                .as_ref()
                .or(self.cache.poster_palette.get());
            let earlier = self.earlier_colors();
            let colored = match (fitted, &self.settings.palette) {
                _ if self.settings.method == FineMethod::Trace => {
                    shown.with_tracing(self.tracing()?.clone())
                }
                (Some(fitted), _) => shown.with_held_inks_of(fitted, &earlier)?,
                (_, PaletteChoice::Fitted(count)) => shown.with_colors(*count)?,
                (_, PaletteChoice::Given(palette)) => shown.with_held_palette(palette, &earlier),
                (_, PaletteChoice::None) => shown,
            };
            self.cache
                .carried
                .inks
                .get_or(|| colored.ink_entries().to_vec());
            Ok(plain.inked_as(colored))
        })
    }

    /// Returns the final regions with their palette colours, but with borders that still follow the
    /// pixels. This is quicker than [`regions`](Self::regions) where curves are not needed.
    pub fn inked(&self) -> Result<&Regions> {
        let colored = self.colored()?;
        let Some(paper) = self.settings.paper else {
            return Ok(colored);
        };
        self.cache.on_paper.get_or_try(|| {
            // Only relaxed shapes are smooth enough to be printed as features.
            let importance = self.importance()?.filter(|_| self.settings.relaxes);
            colored.on_paper(paper, importance)
        })
    }

    /// Restores a stored result: the regions get this palette, in place of one that the options
    /// would fit or choose. For a paint-by-numbers sheet, the pipeline's labels must already be the
    /// sheet's final areas, since they are not joined again.
    #[doc(hidden)]
    pub fn with_stored_palette(mut self, stored: StoredPalette) -> Result<Self> {
        self.cache.colored = self.plain()?.clone().with_stored_palette(stored)?.into();
        self.cache.on_paper = self.cache.colored.clone();
        Ok(self)
    }

    /// Returns the final regions with their palette colours and any curves. Outlines, tables and
    /// shapes are made from them.
    pub fn regions(&self) -> Result<Regions> {
        let fit_curves = || -> Result<Regions> {
            let mut regions = self.inked()?.clone();
            if let Some(tolerance) = self.settings.curves() {
                regions = regions.with_curves(tolerance)?;
                // Fitted now, so that outputs which are written side by side do not each fit them.
                regions.curves();
            }
            Ok(regions)
        };
        let mut regions = self.cache.curved.get_or_try(fit_curves)?.clone();
        regions.layout = Layout {
            is_stacked: self.settings.output.is_stacked,
            drops_ground: self.settings.output.drops_ground,
            ..regions.layout
        };
        Ok(regions)
    }

    /// Returns the [measurements](Regions::stats) of each region, as named columns.
    pub fn stats(&self) -> Result<&[(String, Column)]> {
        let measure = || self.inked().map(Regions::stats);
        Ok(self.cache.stats.get_or_try(measure)?)
    }
}
