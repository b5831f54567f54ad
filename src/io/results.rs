//! Saving a pipeline's results: which result each kind of output takes, and which stages it needs.

use std::sync::Arc;

use image::RgbaImage;

use super::format::Format;
use super::sheet::in_standard_font;
use super::{Content, Output, Reader};
use crate::describe::Regions;
use crate::error::{Result, ensure};
use crate::options::{Palette, Picture, Stage};
use crate::pipeline::Pipeline;
use crate::raster::{Raster, SampleType, Samples};
use crate::warning::Warning;

impl Output {
    /// Writes the result of `pipeline` that this output is for, and computes only the stages that
    /// it needs.
    ///
    /// # Errors
    ///
    /// Fails if the pipeline does, if the format cannot hold the result, or if the file cannot be
    /// written.
    pub fn save(&self, pipeline: &Pipeline) -> Result<()> {
        self.save_with(pipeline, Ok)
    }

    /// Writes the result of `pipeline` that this output is for, as [`save`](Self::save) does. If
    /// that is a table or polygons, the regions first pass through `amend`, which may add columns
    /// of measurements.
    ///
    /// # Errors
    ///
    /// Fails where `save` or `amend` does.
    pub fn save_with(
        &self,
        pipeline: &Pipeline,
        amend: impl FnOnce(Regions) -> Result<Regions>,
    ) -> Result<()> {
        let simplify = pipeline.settings().simplify();
        match self.content {
            Content::Labels => self.write_labels(pipeline.inked()?),
            Content::Sheet => self.write_sheet(&pipeline.regions()?),
            Content::Polygons if self.format.is_vector() => {
                self.write_polygons(&amend(pipeline.regions()?)?, simplify)
            }
            Content::Polygons => self.write_polygons(&amend(pipeline.inked()?.clone())?, simplify),
            Content::Stats => self.write_stats(&amend(pipeline.inked()?.clone())?),
            _ => {
                let mut output = self.clone();
                output.quality = pipeline.settings().output.quality;
                output.write_picture(&self.picture(pipeline)?)
            }
        }
    }

    /// Returns the picture that this output writes, before it is converted for the format. For
    /// polygons it shows their edges on the input. For any other output that is no picture, it is the
    /// pipeline's main one.
    fn picture(&self, pipeline: &Pipeline) -> Result<Raster> {
        match self.content {
            Content::Smoothed => Ok(pipeline.on_background(pipeline.smoothed()?)),
            Content::Outlines => Ok(self.outlines(pipeline.inked()?, 0.0)),
            Content::Polygons => {
                let simplify = pipeline.settings().simplify().unwrap_or(0.0);
                Ok(self.outlines(pipeline.inked()?, simplify))
            }
            Content::Cutout | Content::Matte => {
                ensure!(
                    pipeline.cutout_alpha()?.iter().any(|&alpha| alpha != 0),
                    InvalidInput,
                    "the cut-out keeps nothing; check that the clicks and boxes lie on the objects, in an image of {}×{}",
                    pipeline.image().width(),
                    pipeline.image().height()
                );
                match self.content {
                    Content::Matte => pipeline.matte(),
                    _ => pipeline.cutout_picture(),
                }
            }
            _ => Ok(pipeline.on_background(pipeline.picture()?)),
        }
    }

    /// Returns the picture that [`save`](Self::save) would write, in 8-bit RGBA for display. A
    /// lossy format is encoded and decoded again, so that its losses show.
    ///
    /// # Errors
    ///
    /// Fails where `save` does.
    #[doc(hidden)]
    pub fn on_screen(&self, pipeline: &Pipeline) -> Result<RgbaImage> {
        if !self.stages().contains(&Stage::LossyOutput) {
            return pipeline.for_screen(&self.picture(pipeline)?);
        }
        let file = self.clone().in_memory();
        file.save(pipeline)?;
        let (decoded, _) = Reader::new().max_pixels(u64::MAX).decode(file.finish()?)?;
        decoded.for_screen(&[])
    }

    /// Returns the last steps of the pipeline that this output needs, such as the painted picture
    /// or the table. They determine what must be computed, and which options have an effect.
    #[doc(hidden)]
    pub fn stages(&self) -> Vec<Stage> {
        let mut stages = match (self.content, self.format) {
            (Content::Image, _) => vec![Stage::PictureOutput],
            (Content::Smoothed, _) => vec![Stage::SmoothedOutput],
            (Content::Cutout, _) => vec![Stage::CutoutOutput],
            (Content::Matte, _) => vec![Stage::MatteOutput],
            (Content::Labels | Content::Outlines, _) | (_, Format::Coco) => {
                vec![Stage::LabelOutput]
            }
            (Content::Stats, _) => vec![Stage::TableOutput],
            (Content::Sheet, _) => vec![Stage::Curves],
            (Content::Polygons, Format::Svg | Format::Pdf) => vec![Stage::VectorOutput],
            (Content::Polygons, _) => vec![Stage::TableOutput, Stage::Simplify],
        };
        if matches!(self.format, Format::Jpeg | Format::WebP) {
            stages.push(Stage::LossyOutput);
        }
        stages
    }

    /// Returns a warning for each property of the pipeline's result that this format would lose. It
    /// computes no stage, so it can be asked before the work is done.
    ///
    /// # Errors
    ///
    /// Fails if it is already clear that the format cannot hold the result.
    pub fn check(&self, pipeline: &Pipeline) -> Result<Vec<Warning>> {
        let settings = pipeline.settings();
        let mut image = pipeline.image();
        if let (Some((count, _)), None) = (settings.superpixels(), settings.cut) {
            self.check_label_count(count.min(image.pixels()))?;
        }
        // The result has not been computed, so blank samples of its type stand in for it.
        let pixels = image.pixels();
        let opaque = |sample_type: SampleType| {
            let values = std::iter::repeat_n(sample_type.white(), pixels);
            Arc::new(Samples::from_values(sample_type, values))
        };
        if self.content == Content::Cutout {
            image.alpha = (image.alpha.take()).or_else(|| Some(opaque(image.sample_type())));
        } else if self.content == Content::Matte {
            image = image.alpha_as_grey();
        } else if self.content == Content::Image
            && settings.picture() == Picture::Painted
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
        let has_pdf_legend = (self.content, self.format) == (Content::Sheet, Format::Pdf);
        if has_pdf_legend && names.any(|name| in_standard_font(name).is_none()) {
            losses.push("its font lacks some letters of the colours' names, and those words are left out; .svg keeps them".into());
        }
        Ok(losses.into_iter().map(Warning::Loss).collect())
    }
}
