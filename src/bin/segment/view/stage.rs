//! What is kept of a picture between requests, so that only what a change touches is done again.

use std::num::NonZero;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use image::RgbaImage;
use modeseek::{Column, Cutout, MergeTree, Modes, Options, Progress, Raster, Regions};

use crate::advice;
use crate::args::Args;
use crate::batch::lock;
use crate::job::Work;
use crate::loading::Page;

/// A preview has about this many pixels at most.
const PREVIEW_PIXELS: usize = 400_000;

/// The last value that was made, with the key that it was made for.
pub struct Latest<T>(Mutex<Option<(String, Arc<T>)>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Latest<T> {
    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        let held = lock(&self.0);
        held.as_ref()
            .filter(|(own, _)| own == key)
            .map(|(_, value)| value.clone())
    }

    /// No lock is held while it is made. The old value goes first, to free its memory.
    pub fn get_or_make(&self, key: &str, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        *lock(&self.0) = None;
        let value = Arc::new(make()?);
        *lock(&self.0) = Some((key.to_owned(), value.clone()));
        Ok(value)
    }
}

pub struct Picture {
    pub page: Page,
    pub shown: RgbaImage,
    pub warnings: Vec<String>,
}

impl Picture {
    /// Every how many pixels its preview has. 1 if it needs none.
    pub fn preview_step(&self) -> usize {
        let image = &self.page.image;
        // Many bands take longer.
        let work = image.width() * image.height() * image.bands().div_ceil(4);
        (work as f64 / PREVIEW_PIXELS as f64).sqrt().ceil() as usize
    }
}

/// The results that depend on the filter's flags alone.
pub struct Stage {
    /// Its image has every `step`-th pixel of the picture.
    pub step: usize,
    pub image: Raster,
    pub modes: Modes,
    pub fine: modeseek::Labels,
    pub tree: MergeTree,
    pub cutout: Cutout,
    pub warnings: Vec<String>,
    pub smoothed: Latest<RgbaImage>,
    pub look: Latest<Look>,
}

/// One cut of a stage, with its inks.
pub struct Look {
    pub regions: Regions,
    pub colors: Vec<[u8; 3]>,
    pub warnings: Vec<String>,
    pub curved: Latest<RgbaImage>,
    pub stats: OnceLock<Vec<(String, Column)>>,
}

impl Stage {
    /// With a `step` above 1 it is a preview.
    pub fn new(work: &Work, picture: &Picture, step: usize, progress: Progress) -> Result<Self> {
        let mut image = picture.page.image.clone();
        let mut options = work
            .args
            .options_for(&image, work.args.options()?)?
            .progress(progress);
        if let Some(step) = NonZero::new(step).filter(|step| step.get() > 1) {
            image = image.thinned(step);
            options = for_preview(options, &image, work.args, step.get())?;
        }
        let modes = modeseek::filter(&image, &options)?;
        let fine = work.fine_regions(&modes)?;
        let tree = MergeTree::new(
            &modes,
            &fine,
            work.args.merge_by.0.unwrap_or(modes.settings().merge_by()),
        )?;
        Ok(Self {
            step,
            warnings: advice::on_filtering(&image, &modes, work.args),
            cutout: Cutout::new(&image, &tree)?,
            image,
            modes,
            fine,
            tree,
            smoothed: Latest::default(),
            look: Latest::default(),
        })
    }

    /// Of the first cut, if there are several.
    pub fn look(&self, work: &Work) -> Result<Look> {
        let labels = match work.args.cuts().first() {
            Some(cut) => work.cut(&self.tree, cut.value)?,
            None => self.fine.clone(),
        };
        let regions = work
            .args
            .styled(Regions::new(&self.image, &labels)?, None)?;
        Ok(Look {
            colors: regions.display_colors(),
            regions,
            warnings: Vec::new(),
            curved: Latest::default(),
            stats: OnceLock::new(),
        })
    }
}

/// Scales what is measured in pixels.
fn for_preview(options: Options, thinned: &Raster, args: &Args, step: usize) -> Result<Options> {
    let probe = modeseek::filter(thinned, &options.clone().max_steps(0))?;
    let settings = probe.settings();
    let mut options = options.search(modeseek::Search::Window).fast(true);
    if args.min_size.0.is_some() || args.preset.is_some() {
        options = options.min_size(settings.min_size().div_ceil(step * step))?;
    }
    Ok(options.spatial((settings.spatial() / step as f64).max(1.5))?)
}
