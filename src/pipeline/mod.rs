//! One image on its way through the stages, each computed on first use and then cached.
//!
//! This file holds the type and the sharing of stages between pipelines. The stages themselves are
//! in `regions`, `pictures` and `steady`, and the graph that links them is [`Stage`].

mod fine;
mod pictures;
mod regions;
mod steady;
mod warnings;

use std::fmt;
use std::sync::Arc;

use image::RgbaImage;

use crate::describe::{Chooser, Column, Cutout, Regions, Tracing};
use crate::error::Result;
use crate::filter::Modes;
use crate::lazy::Lazy;
use crate::options::{Options, Settings, Stage};
use crate::progress::Progress;
use crate::raster::Raster;
use crate::regions::{Labels, MergeTree};
use crate::sam::Encoded;
use crate::steady::{CarriedState, Past};

/// An image together with its options, from which every result can be asked for:
///
/// ```text
/// modes → fine regions → merge tree → cut → palette → curves
///   └ smoothed image       ↑  └ cut-out
///                        model ────┘
/// ```
///
/// Each stage is computed when it is first needed, in the caller's rayon pool, and then kept.
/// [`with`](Self::with) changes the options, and shares the stages that the change does not touch.
///
/// Any method that may compute a stage fails if the options' [`Progress`] is cancelled, or if the
/// GPU that was asked for fails.
///
/// A poster as PNG and SVG:
///
/// ```
/// # #[cfg(feature = "io")] {
/// use modeseek::io::{Content, Output};
/// use modeseek::{Options, Pipeline, Preset};
///
/// # let (photo, folder) = (image::open("samples/chelsea.png")?, tempfile::tempdir()?);
/// # std::env::set_current_dir(&folder)?;
/// let poster = Pipeline::new(photo, &Options::new().preset(Preset::Poster))?;
/// Output::new("poster.png", Content::Image)?.save(&poster)?;
/// Output::new("poster.svg", Content::Polygons)?.save(&poster)?;
/// # assert_eq!(image::open("poster.png")?, poster.painted()?.into_image()?);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A cut-out:
///
/// ```
/// use modeseek::{Options, Pipeline};
///
/// let options = Options::new().fast(true).keep(290, 140).drop(20, 380);
/// let cup = Pipeline::new(image::open("samples/coffee.png")?, &options)?.cutout()?;
/// let picture = cup.picture().into_image()?.into_rgba8();
/// assert_eq!([picture[(290, 140)][3], picture[(20, 380)][3]], [255, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Pipeline {
    /// The image as it was given, before the options' value of white is applied to it.
    input: Raster,
    options: Options,
    settings: Settings,
    /// Whether the caller supplied the over-segmentation, which then stays whatever the options
    /// are.
    has_given_labels: bool,
    /// Regions of another image in the same series, whose palette this image shares.
    shared_palette: Option<Regions>,
    /// The previous frame's results and what has changed since, if this is a video frame in steady
    /// (flicker-free) mode.
    past: Option<Arc<Past>>,
    /// The stages that update the previous frame's results. All other stages are computed from this
    /// frame alone.
    steady_stages: Vec<Stage>,
    cache: Cache,
}

/// The result of each pipeline stage that has been computed. Clones of a pipeline share them.
#[derive(Clone, Default)]
struct Cache {
    encoded: Lazy<Arc<Encoded>>,
    modes: Lazy<Modes>,
    /// The result of the fast, approximate mean shift filter. It is kept here if the regions use
    /// that filter while the smoothed image uses the exact one.
    fast_modes: Lazy<Modes>,
    /// The mean shift result of the downscaled copy on which the regions of a large photo are
    /// found.
    reduced_modes: Lazy<Modes>,
    /// The shapes of a poster with the palette that was fitted together with them.
    poster_palette: Lazy<Regions>,
    tracing: Lazy<Arc<Tracing>>,
    fine: Lazy<Labels>,
    tree: Lazy<MergeTree>,
    /// The foreground cut-out before any click, box or stroke is applied. It is cached so that the
    /// background is analysed only once.
    blank_cutout: Lazy<Cutout>,
    chooser: Lazy<Chooser>,
    cutout_alpha: Lazy<Vec<u8>>,
    /// The regions after any merging, each in its own mean colour rather than a palette's.
    plain: Lazy<Regions>,
    /// The regions with their palette colours.
    colored: Lazy<Regions>,
    /// The areas of a paint-by-numbers sheet: the coloured regions, joined until each has room for
    /// its number and a brush at the chosen paper size.
    on_paper: Lazy<Regions>,
    /// The final regions, with curves fitted to their borders if the settings ask for that.
    curved: Lazy<Regions>,
    stats: Lazy<Vec<(String, Column)>>,
    input_on_screen: Lazy<RgbaImage>,
    smoothed_on_screen: Lazy<RgbaImage>,
    painted_on_screen: Lazy<RgbaImage>,
    /// The results that the next video frame reuses in steady (flicker-free) mode. The smoothed
    /// image is always cached here, also for a single image.
    carried: CarriedState,
}

impl Cache {
    /// Returns a cache that shares the results of the stages that `survive`, and lacks the others.
    fn surviving(&self, survive: impl Fn(Stage) -> bool) -> Self {
        use Stage::*;
        Self {
            encoded: self.encoded.kept_if(survive(Model)),
            modes: self.modes.kept_if(survive(Modes)),
            fast_modes: self.fast_modes.kept_if(survive(RegionModes)),
            reduced_modes: self.reduced_modes.kept_if(survive(ReducedModes)),
            poster_palette: self
                .poster_palette
                .kept_if(survive(Fine) && survive(Palette)),
            tracing: self.tracing.kept_if(survive(Fine)),
            fine: self.fine.kept_if(survive(Fine)),
            tree: self.tree.kept_if(survive(Tree)),
            blank_cutout: self.blank_cutout.kept_if(survive(Input)),
            chooser: self.chooser.kept_if(survive(Selector)),
            cutout_alpha: self.cutout_alpha.kept_if(survive(Cutout)),
            plain: self.plain.kept_if(survive(Labels)),
            colored: self.colored.kept_if(survive(Colored)),
            on_paper: self.on_paper.kept_if(survive(Paper)),
            curved: self.curved.kept_if(survive(Curves)),
            stats: self.stats.kept_if(survive(Paper)),
            input_on_screen: self.input_on_screen.kept_if(survive(Input)),
            smoothed_on_screen: self.smoothed_on_screen.kept_if(survive(Smoothed)),
            painted_on_screen: self.painted_on_screen.kept_if(survive(Curves)),
            carried: CarriedState {
                importance: self.carried.importance.kept_if(survive(Detail)),
                smoothed: self.carried.smoothed.kept_if(survive(Smoothed)),
                regions: self.carried.regions.kept_if(survive(Labels)),
                inks: self.carried.inks.kept_if(survive(Colored)),
                drawn: self.carried.drawn.kept_if(survive(Curves)),
            },
        }
    }
}

impl Pipeline {
    /// Creates a pipeline for `image`. It [chooses](Options::settle) the options' automatic values
    /// and loads any model. Nothing is filtered until a result is asked for.
    ///
    /// # Errors
    ///
    /// Fails if the options do not suit the image or each other, or if the model cannot be loaded.
    pub fn new(image: impl Into<Raster>, options: &Options) -> Result<Self> {
        let image = image.into();
        let settings = options.settle(&image)?;
        Self::settled(image, options, settings)
    }

    /// Creates a pipeline that starts from the caller's `labels`, instead of computing its own
    /// over-segmentation. The filter then runs only for merging and for the smoothed image.
    ///
    /// # Errors
    ///
    /// Fails where [`new`](Self::new) does, and if the labels differ from the image in size.
    pub fn of_labels(image: impl Into<Raster>, labels: Labels, options: &Options) -> Result<Self> {
        let mut pipeline = Self::new(image, options)?;
        labels.check_fits(&pipeline.input)?;
        pipeline.has_given_labels = true;
        pipeline.cache.fine = labels.into();
        Ok(pipeline)
    }

    /// Creates a pipeline from `settings` whose automatic values are already chosen, perhaps on
    /// another image of a series.
    pub(crate) fn settled(input: Raster, options: &Options, settings: Settings) -> Result<Self> {
        let pipeline = Self {
            input,
            options: options.clone(),
            settings,
            has_given_labels: false,
            shared_palette: None,
            past: None,
            steady_stages: Vec::new(),
            cache: Cache::default(),
        };
        pipeline.check_fits_image()?;
        if let Some(model) = pipeline.settings.model() {
            model.load_with(pipeline.progress())?;
        }
        Ok(pipeline)
    }

    /// Checks that every point, box and mask in the settings lies on the image, and that the image
    /// can be laid on a background colour if one is set.
    fn check_fits_image(&self) -> Result<()> {
        let size = [self.input.width(), self.input.height()];
        if self.settings.output.background.is_some() {
            self.image().check_can_lie_on_color()?;
        }
        self.settings.options().check_places(size)?;
        if !self.settings.has_prompts() {
            return Ok(());
        }
        let valid = self.valid()?;
        let valid = valid.as_deref().map(Vec::as_slice);
        let mut marks = self.settings.marks.iter();
        marks.try_for_each(|mark| mark.check(size, valid))
    }

    /// Returns a pipeline for the same image under other options. The two share every stage that
    /// the change does not touch, even one that neither has computed yet.
    ///
    /// For a frame of a [`Series`](crate::Series), the stages that the change touches take the frame
    /// alone. The others still follow the series, so new colours keep the frame's tracks.
    ///
    /// ```
    /// use modeseek::{Options, Pipeline};
    ///
    /// let options = Options::new().fast(true);
    /// let fine = Pipeline::new(image::open("samples/coffee.png")?, &options)?;
    /// for count in [50, 12] {
    ///     assert_eq!(fine.with(&options.clone().regions(count)?)?.labels()?.count(), count);
    /// }
    /// assert!(fine.has_modes());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails where [`new`](Self::new) does.
    pub fn with(&self, options: &Options) -> Result<Self> {
        let settings = options.settle_again(&self.input, &self.options, &self.settings)?;
        let restarted = match options.steady {
            Some(false) => &self.steady_stages[..],
            _ => &[],
        };
        // A poster's shapes follow its palette, but a frame's tracks must outlast a change of colours.
        let mut for_regions = settings.clone();
        if self.steady_stages.contains(&Stage::Labels) && self.settings.has_poster_shapes() {
            self.plain()?;
            for_regions.palette = self.settings.palette.clone();
        }
        let survives = |stage| {
            let settings = if (Stage::Fine..=Stage::Labels).contains(&stage) {
                &for_regions
            } else {
                &settings
            };
            let upstream = settings.stages_for(&[stage]);
            self.settings.agrees_with(settings, stage)
                && !upstream.iter().any(|stage| restarted.contains(stage))
        };
        let mut changed = Self {
            has_given_labels: self.has_given_labels,
            shared_palette: self
                .shared_palette
                .clone()
                .filter(|_| survives(Stage::Palette)),
            past: self.past.clone(),
            steady_stages: Vec::from_iter(
                self.steady_stages
                    .iter()
                    .copied()
                    .filter(|&stage| survives(stage)),
            ),
            cache: self.cache.surviving(survives),
            ..Self::settled(self.input.clone(), options, settings)?
        };
        if self.has_given_labels {
            changed.cache.fine = self.cache.fine.clone();
        }
        Ok(changed)
    }

    /// Replaces the handle that watches and cancels the stages which are yet to be computed.
    pub fn with_progress(self, progress: Progress) -> Self {
        Self {
            settings: self.settings.with_progress(progress),
            ..self
        }
    }

    /// Computes and caches one stage now. It is skipped for a video frame that needs it only in the
    /// areas that have changed. A caller that times the stages calls this for each, in their order.
    ///
    /// # Errors
    ///
    /// Fails where the stage does.
    #[doc(hidden)]
    pub fn compute(&self, stage: Stage) -> Result<()> {
        let is_whole = !self.is_updated();
        match stage {
            Stage::Model => self.encode(),
            Stage::Modes if is_whole && !self.denoises_on_pyramid() => self.modes().map(drop),
            Stage::Smoothed => self.smoothed().map(drop),
            Stage::RegionModes if is_whole => self.region_modes().map(drop),
            Stage::ReducedModes if is_whole => self.working_modes().map(drop),
            Stage::Fine => self.fine().map(drop),
            Stage::Tree => self.tree().map(drop),
            Stage::Selector => self.chooser().map(drop),
            Stage::Cutout => self.cutout_alpha().map(drop),
            Stage::Labels => self.plain().map(drop),
            Stage::Paper => self.inked().map(drop),
            Stage::Curves if is_whole => self.regions().map(drop),
            Stage::VectorOutput => self.regions().map(drop),
            // The others have no work of their own, or share a parallel task with a later stage.
            _ => Ok(()),
        }
    }

    /// Frees the cached mean shift results (each pixel's mode), which take the most memory. A later
    /// call that needs them filters again.
    pub fn forget_modes(&mut self) {
        let cache = &mut self.cache;
        (cache.modes, cache.fast_modes, cache.reduced_modes) = Default::default();
    }

    /// Returns a mean shift result that is already cached, if there is one. The one that the
    /// regions came from is preferred to that of the smoothed image.
    #[doc(hidden)]
    pub fn computed_modes(&self) -> Option<&Modes> {
        let all = [
            &self.cache.reduced_modes,
            &self.cache.fast_modes,
            &self.cache.modes,
        ];
        all.into_iter().find_map(Lazy::get)
    }

    /// Returns whether the mean shift filter has already run for the smoothed image.
    pub fn has_modes(&self) -> bool {
        self.cache.modes.get().is_some()
    }

    /// Returns whether the regions have been computed.
    pub fn has_labels(&self) -> bool {
        self.cache.plain.get().is_some()
    }

    /// Returns whether the merge tree has been computed, after which any number of regions is quick
    /// to get.
    pub fn has_tree(&self) -> bool {
        self.cache.tree.get().is_some()
    }

    /// Returns the input image, with its white level set to the one in the options, if they give
    /// one.
    pub fn image(&self) -> Raster {
        self.settings.applied_to(self.input.clone())
    }

    /// Returns the options as they were given.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Returns the settings in use, with every automatic value filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    fn progress(&self) -> &Progress {
        &self.settings.climbing.means.progress
    }

    /// Returns for each pixel whether it has data, or `None` if all pixels do.
    fn valid(&self) -> Result<Option<Arc<Vec<bool>>>> {
        Ok(self.settings.colors_of(&self.image())?.valid)
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("image", &self.input)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
