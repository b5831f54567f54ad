//! The image that a tab has open, with its full-size pipeline and its quick preview.

use std::num::NonZero;

use anyhow::Result;
use modeseek::io::{Content, Output};
use modeseek::{Options, Pipeline, Progress, Raster, Stage};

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
    /// Whether PNG holds the image with no loss of samples, bands or georeferencing.
    pub fits_png: bool,
    /// The pipeline that segments the full-size image, as opposed to the preview, with the options
    /// of the latest edit.
    pub whole: Pipeline,
    /// The handle that reports the progress of the full-size pipeline's work, and can cancel it.
    pub progress: Progress,
    /// The stages of the output on show that filter the image, or find and merge its regions.
    slow_stages: Vec<Stage>,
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
        let whole = Pipeline::new(&loaded.page.image, options)?;
        let losses = Output::new("any.png", Content::Image)?
            .in_memory()
            .check(&whole);
        Ok(Self {
            fits_png: losses.is_ok_and(|losses| losses.is_empty()),
            whole,
            origin,
            loaded,
            progress: Progress::new(),
            slow_stages: Vec::new(),
            preview: None,
        })
    }

    /// Cancels the work that is under way. Stages that have finished are kept.
    pub fn cancel(&mut self) {
        std::mem::take(&mut self.progress).cancel();
    }

    /// Switches the full-size pipeline to `options`, for an output that ends in the stages `results`.
    /// The work under way is cancelled, unless the filter stays as it is and all of it is still needed.
    pub fn change(&mut self, options: Options, results: &[Stage]) -> Result<()> {
        let whole = self.whole.with(&options)?;
        let mut stages = whole.settings().stages_for(results);
        stages.retain(|stage| stage.may_need_modes());
        let is_needed = self.slow_stages.iter().all(|stage| stages.contains(stage));
        if !(is_needed && whole.settings().filters_like(self.whole.settings())) {
            self.cancel();
        }
        (self.whole, self.slow_stages) = (whole.with_progress(self.progress.clone()), stages);
        Ok(())
    }

    /// Computes the slow stages of the full-size pipeline.
    pub fn compute_slow_stages(&self) -> modeseek::Result<()> {
        (self.slow_stages.iter()).try_for_each(|&stage| self.whole.compute(stage))
    }

    /// Returns the pipeline from which to draw a draft, and the factor by which its image is
    /// subsampled. That is the full-size pipeline, with a factor of 1, if its slow stages are done.
    /// Returns `None` for an image that is small enough to need no draft.
    pub fn for_draft(&mut self) -> Result<Option<(Pipeline, usize)>> {
        let (image, whole) = (&self.loaded.page.image, &self.whole);
        let step = preview_step(image);
        if step.get() == 1 {
            return Ok(None);
        }
        let is_done = |stage: &Stage| match stage {
            Stage::Modes => whole.has_modes(),
            Stage::Fine => whole.has_labels() || whole.has_tree(),
            Stage::Tree => whole.has_tree(),
            _ => true,
        };
        if self.slow_stages.iter().all(is_done) {
            return Ok(Some((whole.clone(), 1)));
        }
        let options = whole.settings().thinned(step);
        let preview = match &self.preview {
            Some(earlier) => earlier.with(&options)?,
            None => Pipeline::new(image.thinned(step), &options)?,
        };
        Ok(Some((self.preview.insert(preview).clone(), step.get())))
    }
}
