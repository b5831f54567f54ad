//! What an output takes from a pipeline.

use std::sync::Arc;

use super::format::Format;
use super::sheet::in_standard_font;
use super::{Content, Output};
use crate::describe::Regions;
use crate::error::{Result, ensure};
use crate::options::{Palette, Picture};
use crate::pipeline::Pipeline;
use crate::raster::{Raster, SampleType, Samples};
use crate::warning::Warning;

impl Output {
    /// Writes the pipeline's result of this output's content, and computes only what that needs.
    ///
    /// # Errors
    ///
    /// If the pipeline fails, the format cannot hold the result, or the file cannot be written.
    pub fn save(&self, pipeline: &Pipeline) -> Result<()> {
        self.save_with(pipeline, Ok)
    }

    /// The same, where `amend` may add to the regions of a table or of polygons, such as further columns.
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save), or if `amend` fails.
    pub fn save_with(
        &self,
        pipeline: &Pipeline,
        amend: impl FnOnce(Regions) -> Result<Regions>,
    ) -> Result<()> {
        let simplify = pipeline.settings().simplify();
        let mut picture = self.clone();
        picture.jpeg_quality = pipeline.options().quality.unwrap_or(self.jpeg_quality);
        match self.content {
            Content::Image => picture.write_image(&pipeline.on_background(pipeline.picture()?)),
            Content::Smoothed => picture.write_image(&pipeline.on_background(pipeline.smoothed()?)),
            Content::Cutout => {
                ensure!(
                    pipeline.cutout_alpha()?.iter().any(|&alpha| alpha != 0),
                    InvalidInput,
                    "the cut-out keeps nothing; see that the marks lie on the things, in a picture of {}×{}",
                    pipeline.image().width(),
                    pipeline.image().height()
                );
                picture.write_image(&pipeline.cutout_picture()?)
            }
            Content::Outlines => picture.write_outlines(pipeline.inked()?),
            Content::Labels => self.write_labels(pipeline.inked()?),
            Content::Sheet => self.write_sheet(&pipeline.regions()?),
            Content::Polygons if self.format == Format::Svg => {
                self.write_polygons(&amend(pipeline.regions()?)?, simplify)
            }
            Content::Polygons => self.write_polygons(&amend(pipeline.inked()?.clone())?, simplify),
            Content::Stats => self.write_stats(&amend(pipeline.inked()?.clone())?),
        }
    }

    /// Whether it shows the pipeline's regions, and not just its modes or its cut-out.
    #[doc(hidden)]
    pub fn shows_regions(&self, pipeline: &Pipeline) -> bool {
        match self.content {
            Content::Image => pipeline.settings().picture() == Picture::Painted,
            other => !matches!(other, Content::Smoothed | Content::Cutout),
        }
    }

    /// Whether it draws all their curves.
    #[doc(hidden)]
    pub fn shows_curves(&self, pipeline: &Pipeline) -> bool {
        self.shows_regions(pipeline)
            && ((self.content == Content::Image && !pipeline.is_mended())
                || matches!(self.format, Format::Svg | Format::Pdf))
    }

    /// What the pipeline's result would lose here. It computes no stage, so ask before the work.
    ///
    /// # Errors
    ///
    /// If it shows already that the format cannot hold the result.
    pub fn check(&self, pipeline: &Pipeline) -> Result<Vec<Warning>> {
        let settings = pipeline.settings();
        let mut image = pipeline.image();
        if let (Some((count, _)), None) = (settings.superpixels(), settings.options().cut) {
            self.check_label_count(count.min(image.pixels()))?;
        }
        // Plain samples stand in for those that are yet to be made.
        let pixels = image.pixels();
        let opaque = |sample_type: SampleType| {
            let values = std::iter::repeat_n(sample_type.white(), pixels);
            Arc::new(Samples::from_values(sample_type, values))
        };
        if self.content == Content::Cutout {
            image.alpha = (image.alpha.take()).or_else(|| Some(opaque(image.sample_type())));
        } else if self.content == Content::Image
            && self.shows_regions(pipeline)
            && settings.paints_in_srgb()
        {
            let samples = Samples::zeros(SampleType::U8, 3 * pixels);
            let mut painted = Raster::unchecked(image.width(), image.height(), 3, samples);
            painted.alpha = (image.alpha.as_ref()).map(|_| opaque(SampleType::U8));
            painted.mask = image.validity(&image.every_band()).map(Arc::new);
            painted.metadata.geo = image.metadata.geo;
            image = painted;
        }
        if matches!(
            self.content,
            Content::Image | Content::Smoothed | Content::Cutout
        ) {
            image = pipeline.on_background(image);
        }
        let mut losses = self.losses(&image)?;
        let mut names = settings.palette().into_iter().flat_map(Palette::names);
        if self.format == Format::Pdf && names.any(|name| in_standard_font(name).is_none()) {
            losses.push("its font lacks some letters of the inks' names, and those words are left out; .svg keeps them".into());
        }
        Ok(losses.into_iter().map(Warning::Loss).collect())
    }
}
