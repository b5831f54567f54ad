//! The image that a tab has open, with its full-size pipeline and its quick preview.

use std::num::NonZero;

use anyhow::Result;
use modeseek::{Options, Pipeline, Progress, Raster};

use super::choices::Layer;
use super::source::{Loaded, Version};

/// The approximate size limit of a preview, in pixels. It was set by hand, so that a slider
/// responds within about a third of a second.
const PREVIEW_PIXELS: usize = 400_000;

/// Identifies what was read. The image is read again when any of these fields changes.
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
    /// The pipeline of the full-size image, under the options that were drawn last.
    pub whole: Pipeline,
    /// The handle that watches and cancels the work of `whole`.
    pub progress: Progress,
    preview: Option<Pipeline>,
}

/// Returns the distance in pixels between the samples of a preview. It is 1 for an image that is
/// small enough to need none.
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

    /// Returns the full-size pipeline under other options. Its work is cancelled when the filter's
    /// options change.
    pub fn under(&self, options: Options) -> Result<Pipeline> {
        Ok(self.whole.with(&options.progress(self.progress.clone()))?)
    }

    /// Cancels the work that is under way. Stages that have finished are kept.
    pub fn cancel(&mut self) {
        std::mem::take(&mut self.progress).cancel();
    }

    /// Switches to `options`, and cancels the running filter unless they need the same modes.
    pub fn change(&mut self, options: Options) -> Result<()> {
        let mut whole = self.under(options.clone())?;
        if !whole.settings().filters_like(self.whole.settings()) {
            self.cancel();
            whole = self.under(options)?;
        }
        self.whole = whole;
        Ok(())
    }

    /// Returns whether the merge tree is computed for `layer`. For a photo it always is, so that
    /// any cut is quick. A trace has no cuts, and needs it only for a cut-out.
    fn needs_tree(&self, layer: Layer) -> bool {
        layer.cuts_out() || !self.whole.options().traces()
    }

    /// Returns whether the slow stages of `layer` have been computed at full size.
    fn is_finished(&self, layer: Layer) -> bool {
        let has_regions = match self.needs_tree(layer) {
            true => self.whole.has_tree(),
            false => self.whole.has_labels(),
        };
        has_regions && (layer != Layer::Smoothed || self.whole.has_modes())
    }

    /// Computes the slow stages of `layer` at full size.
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

    /// Returns the pipeline to draw `layer` from, and the distance in pixels between its samples.
    /// That is the full-size one if it is ready or quick, and otherwise a preview.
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
