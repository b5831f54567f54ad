//! The image that a tab has open, with its full-size pipeline and its quick preview.

use std::num::NonZero;

use anyhow::Result;
use modeseek::{Options, Pipeline, Progress, Raster};

use super::choices::Layer;
use super::source::{Loaded, Version};

/// The approximate number of pixels in the subsampled copy of an image that the viewer segments as
/// a quick preview. It was set by hand, so that a slider responds within about a third of a second.
const PREVIEW_PIXELS: usize = 400_000;

/// The identity of the image that a browser tab has open: its index, the length and modification
/// time of its files, and the size that it was shrunk to. The image is read again when any of them
/// changes.
#[derive(Clone, PartialEq)]
pub struct Origin {
    pub picture: usize,
    pub version: Version,
    pub resize: Option<NonZero<usize>>,
}

/// An image that is open in a tab, with the results computed for it so far.
#[derive(Clone)]
pub struct Open {
    pub origin: Origin,
    pub loaded: Loaded,
    /// The pipeline that segments the full-size image, as opposed to the preview, with the options
    /// of the latest request to draw.
    pub whole: Pipeline,
    /// The handle that reports the progress of the full-size pipeline's work, and can cancel it.
    pub progress: Progress,
    preview: Option<Pipeline>,
}

/// Returns the factor by which `image` is subsampled, along each axis, for the viewer's quick
/// preview. It is 1 for an image that is small enough to need no preview.
fn preview_step(image: &Raster) -> NonZero<usize> {
    // Many bands take longer.
    let work = image.width() * image.height() * image.bands().div_ceil(4);
    let step = (work as f64 / PREVIEW_PIXELS as f64).sqrt().ceil();
    NonZero::new(step as usize).unwrap_or(NonZero::<usize>::MIN)
}

impl Open {
    pub fn new(origin: Origin, mut loaded: Loaded, options: &Options) -> Result<Self> {
        loaded.page = loaded.page.resized(origin.resize);
        Ok(Self {
            whole: Pipeline::new(&loaded.page.image, options)?,
            origin,
            loaded,
            progress: Progress::new(),
            preview: None,
        })
    }

    /// Returns a pipeline for the full-size image with these `options`, which reuses the results
    /// that they do not affect. Its work is cancelled when the options of the mean shift filter
    /// change.
    pub fn under(&self, options: Options) -> Result<Pipeline> {
        Ok(self.whole.with(&options.progress(self.progress.clone()))?)
    }

    /// Cancels the work that is under way. Stages that have finished are kept.
    pub fn cancel(&mut self) {
        std::mem::take(&mut self.progress).cancel();
    }

    /// Switches the full-size pipeline to `options`. A running mean shift filter is cancelled,
    /// unless it would give the same result under them.
    pub fn change(&mut self, options: Options) -> Result<()> {
        let mut whole = self.under(options.clone())?;
        if !whole.settings().filters_like(self.whole.settings()) {
            self.cancel();
            whole = self.under(options)?;
        }
        self.whole = whole;
        Ok(())
    }

    /// Returns whether the hierarchy of merged regions is computed when the viewer shows `layer`.
    /// For a photo it always is, so that any number of regions can then be shown quickly. Traced
    /// shapes and counted objects have no levels to choose from, and need it only for a cut-out.
    fn needs_tree(&self, layer: Layer) -> bool {
        layer.cuts_out() || self.whole.options().preset_with_own_regions().is_none()
    }

    /// Returns whether the slow steps behind the view `layer`, which are filtering and finding and
    /// merging regions, have been computed for the full-size image, so that no preview is needed.
    fn is_finished(&self, layer: Layer) -> bool {
        let has_regions = match self.needs_tree(layer) {
            true => self.whole.has_tree(),
            false => self.whole.has_labels(),
        };
        has_regions && (layer != Layer::Smoothed || self.whole.has_modes())
    }

    /// Computes the slow steps behind the view `layer`, which are filtering and finding and merging
    /// regions, for the full-size image.
    pub fn finish(&self, layer: Layer) -> modeseek::Result<()> {
        match self.needs_tree(layer) {
            true => self.whole.tree().map(drop)?,
            false => self.whole.labels().map(drop)?,
        }
        match layer {
            Layer::Smoothed => self.whole.modes().map(drop),
            _ => Ok(()),
        }
    }

    /// Returns the pipeline from which to draw the view `layer`, and the factor by which its image
    /// is subsampled. That is the full-size pipeline, with a factor of 1, if its result is ready or
    /// quick, and otherwise a preview.
    pub fn showable(&mut self, layer: Layer) -> Result<(Pipeline, usize)> {
        let image = &self.loaded.page.image;
        let step = preview_step(image);
        let needs_no_regions = layer.cuts_out()
            && (self.whole.settings().model().is_some() || !self.whole.options().has_prompts());
        if self.is_finished(layer) || needs_no_regions || step.get() == 1 {
            return Ok((self.whole.clone(), 1));
        }
        let options = self.whole.settings().thinned(step);
        let preview = match &self.preview {
            Some(earlier) => earlier.with(&options)?,
            None => Pipeline::new(image.thinned(step), &options)?,
        };
        Ok((self.preview.insert(preview).clone(), step.get()))
    }
}
