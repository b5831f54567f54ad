//! The stages from pixels to regions: modes, fine regions, the merge tree, the palette and curves.

use std::sync::Arc;

use super::Pipeline;
use crate::describe::{Column, Details, Layout, Prompter, Regions, StoredPalette, Tracing};
use crate::error::Result;
use crate::filter::{Modes, filter_settled};
use crate::options::{FineMethod, MergeBy, PaletteChoice, Stage};
use crate::raster::SampleType;
use crate::regions::{Labels, MergeTree, Superpixels};
use crate::sam::{Encoded, Model};

#[expect(clippy::missing_errors_doc, reason = "the type's doc says it once")]
impl Pipeline {
    /// Returns the modes that the smoothed image shows.
    pub fn modes(&self) -> Result<Modes> {
        let climb = || filter_settled(&self.input, &self.settings);
        Ok(self.cache.modes.get_or_try(climb)?.under(&self.settings))
    }

    /// Returns the modes that the regions are made from. They equal [`modes`](Self::modes), unless
    /// [only the regions](crate::Settings::has_fast_regions) use the fast mode.
    pub fn region_modes(&self) -> Result<Modes> {
        if self.settings.has_fast_regions() == self.settings.is_fast() {
            return self.modes();
        }
        let settings = self.settings.for_regions();
        let climb = || filter_settled(&self.input, &settings);
        Ok(self.cache.fast_modes.get_or_try(climb)?.under(&settings))
    }

    /// Runs the image through the [model](crate::Options::model) now, if there is one. That takes a
    /// few seconds, and serves all the cuts and clicks that follow.
    pub fn encode(&self) -> Result<()> {
        self.encoded_if(true).map(drop)
    }

    /// Returns the image as the model has encoded it, if there is a model and it `is_needed`.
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

    /// Returns the small features to keep at full detail, if the settings keep any.
    pub(super) fn details(&self) -> Result<Option<&Details>> {
        let Some(places) = &self.settings.detail else {
            return Ok(None);
        };
        let find = || {
            let encoded = self.encoded_if(self.settings.has_detail_points())?;
            let prompter = encoded.cloned().map(Prompter::new);
            let (image, bands) = (self.image(), self.settings.bands());
            Details::new(&image, self.whole_size, bands, places, prompter.as_ref())
        };
        self.cache.details.get_or_try(find).map(Some)
    }

    fn tracing(&self) -> Result<&Arc<Tracing>> {
        self.cache.tracing.get_or_try(|| {
            let mut image = self.image();
            // In a drawing, 16 bits of grey are colours, and not measurements to be stretched.
            if (image.bands(), image.sample_type()) == (1, SampleType::U16) {
                image.metadata.white = Some(image.white());
            }
            let screen = image.for_screen(&self.settings.bands())?;
            Tracing::new(screen, &self.settings, self.progress()).map(Arc::new)
        })
    }

    /// Returns the fine regions: the over-segmentation that any cut then merges.
    pub fn fine(&self) -> Result<&Labels> {
        let find = || self.steady_labels(Stage::Fine, Self::fine_from_scratch);
        self.cache.fine.get_or_try(find)
    }

    /// Segments this image without regard to earlier frames.
    fn fine_from_scratch(&self) -> Result<Labels> {
        match self.settings.method {
            FineMethod::Trace => Ok(self.tracing()?.pixels.pieces()),
            FineMethod::Superpixels { count, compactness } => Superpixels::new(count)?
                .compactness(compactness)?
                .progress(self.progress().clone())
                .labels(&self.region_modes()?),
            FineMethod::MeanShift => {
                let modes = self.region_modes()?;
                let (labels, details) = rayon::join(|| modes.labels(), || self.details());
                match details? {
                    Some(details) => Ok(details.in_regions(&labels?)),
                    None => labels,
                }
            }
        }
    }

    /// Returns the merge tree, which records the order in which the fine regions merge.
    pub fn tree(&self) -> Result<&MergeTree> {
        self.cache.tree.get_or_try(|| {
            let rule = self.settings.merge_by();
            let encoded = self.encoded_if(rule == MergeBy::Objects)?.map(Arc::as_ref);
            let modes = self.region_modes()?;
            MergeTree::asking(encoded, &modes, self.fine()?, rule, self.progress())
        })
    }

    /// Returns the regions after any cut, each in its own mean colour.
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

    /// Returns the region of each pixel, after any cut. With [paper](crate::Options::paper), the
    /// regions are the areas of one colour on the sheet.
    pub fn labels(&self) -> Result<&Labels> {
        match self.settings.paper {
            Some(_) => self.inked().map(Regions::labels),
            None => self.plain().map(Regions::labels),
        }
    }

    /// Returns the regions after any cut, each with its palette colour if there is a palette.
    pub(crate) fn colored(&self) -> Result<&Regions> {
        self.cache.colored.get_or_try(|| {
            let plain = self.plain()?.clone();
            let shown = plain.emphasised(&self.settings);
            let earlier = self.earlier_colors();
            let colored = match (&self.shared_palette, &self.settings.palette) {
                _ if self.settings.method == FineMethod::Trace => {
                    shown.with_tracing(self.tracing()?.clone())
                }
                (Some(shared), _) => shown.with_held_inks_of(shared, &earlier)?,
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
        match self.settings.paper {
            Some(paper) => self
                .cache
                .on_paper
                .get_or_try(|| colored.clone().on_paper(paper)),
            None => Ok(colored),
        }
    }

    /// Restores a stored result: the regions get this palette, in place of one that the options
    /// would fit or choose. On paper, the labels must be the finished areas.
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
