//! The picture that a tab shows, under the options that were drawn last.

use std::num::NonZero;

use anyhow::Result;
use modeseek::{Options, Pipeline, Progress, Raster};

use super::layers::Layer;
use super::source::{Loaded, Version};

/// A preview has about this many pixels at most.
const PREVIEW_PIXELS: usize = 400_000;

/// A picture is read again when any of this changes.
#[derive(Clone, PartialEq)]
pub struct Origin {
    pub picture: usize,
    pub version: Version,
    pub resize: Option<NonZero<usize>>,
}

#[derive(Clone)]
pub struct Open {
    pub origin: Origin,
    pub loaded: Loaded,
    pub whole: Pipeline,
    /// Watches and cancels its filter.
    pub progress: Progress,
    preview: Option<Pipeline>,
}

/// Every how many pixels a preview has. 1 if the picture needs none.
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

    /// The whole picture under other options. Its work ends when other modes are drawn.
    pub fn under(&self, options: Options) -> Result<Pipeline> {
        Ok(self.whole.with(&options.progress(self.progress.clone()))?)
    }

    /// Ends the work that is under way. Finished stages stay.
    pub fn cancel(&mut self) {
        std::mem::take(&mut self.progress).cancel();
    }

    /// Takes on the options, and cancels the filter unless they need the same modes.
    pub fn change(&mut self, options: Options) -> Result<()> {
        let mut whole = self.under(options.clone())?;
        if !whole.settings().filters_like(self.whole.settings()) {
            self.cancel();
            whole = self.under(options)?;
        }
        self.whole = whole;
        Ok(())
    }

    /// A drawing has no cuts to make quick, so only its cut-out needs the merge tree.
    fn needs_tree(&self, layer: Layer) -> bool {
        layer.cuts_out() || !self.whole.options().traces()
    }

    fn is_finished(&self, layer: Layer) -> bool {
        let has_regions = match self.needs_tree(layer) {
            true => self.whole.has_tree(),
            false => self.whole.has_labels(),
        };
        has_regions && (layer != Layer::Smoothed || self.whole.has_modes())
    }

    /// Computes the slow stages of the true result.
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

    /// The true result if it is there or the picture is small, and else a preview. Also gives every
    /// how many pixels that has.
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
