//! Filling in the options that were left open. This is the only place where a preset, `auto` or
//! the kind of image decides anything.

use super::auto::{self, ColorSurvey, two_digits};
use super::settings::{Ignored, InputSettings};
use super::{
    Climbing, CurveChoice, DEFAULT_COMPACTNESS, Fast, FineMethod, Kernel, MergeBy, Options,
    PaletteChoice, Picture, Preset, Settings, Spatial,
};
use crate::error::{Result, ensure};
use crate::raster::{Colors, Frame, Raster, Space};
use crate::warning::Warning;

/// The default spatial radius, in pixels.
const DEFAULT_SPATIAL: f64 = 8.0;
/// The default convergence threshold: a pixel's mean shift iteration ends after a step shorter than
/// this fraction of the kernel's radius.
const DEFAULT_TOLERANCE: f64 = 0.02;
/// The default limit on the number of mean shift iterations for each pixel.
const DEFAULT_MAX_STEPS: usize = 100;
/// A large photo is segmented on a copy that is reduced by the cube root of its pixels over this
/// number: by 2 from a frame of 1080p on, by 3 from 6.5 megapixels and by 4 from 15. A photo has
/// about as many regions at any size, so the copy grows only slowly. Reducing 12 megapixels by 4
/// loses 0.15 dB, and cables of two pixels.
const PIXELS_PER_CUBED_FACTOR: usize = 240_000;
/// Least area, in pixels, that the smallest region must still have in the reduced copy on which a
/// large photo is segmented, so that it has a shape. It limits how far the photo is reduced.
const MIN_COPY_REGION: usize = 20;
/// The default distance, in pixels, by which a smooth curve may stray from a region's border: just
/// enough to hide the pixels' staircase.
pub(super) const DEFAULT_CURVE_TOLERANCE: f64 = 1.0;

/// A preset's colour radius for the filter, as a `factor` on the automatic radius and an upper
/// limit.
struct WidenedRange {
    factor: f64,
    /// The upper limit of the preset's colour radius, in ΔE. It does not apply to raw data.
    max: f64,
}

/// The filter's colour radius in the paint preset, as a factor on the automatic radius and an upper
/// limit in ΔE. It was chosen by eye, on camera photos and on a portrait.
const PAINT_RANGE: WidenedRange = WidenedRange {
    factor: 2.2,
    max: 11.0,
};
/// The filter's colour radius in the poster preset, as a factor on the automatic radius and an
/// upper limit in ΔE. It was chosen by eye, on camera photos and on a portrait.
const POSTER_RANGE: WidenedRange = WidenedRange {
    factor: 1.3,
    max: 7.0,
};
/// The paint preset's spatial radius is the image's side (the square root of its area) divided by
/// this. Chosen by eye.
const RADII_PER_PAINTING_SIDE: f64 = 38.0;
/// The poster preset's minimum region size is at least the image's area divided by this count, so a
/// poster has at most about this many shapes. Chosen by eye.
const MAX_POSTER_SHAPES: usize = 12_000;
/// Area of paper, in square millimetres, for each shape that a printed poster may have. On large
/// paper it raises the usual limit on the number of shapes.
const PAPER_AREA_PER_SHAPE: f64 = 8.0;
/// The default number of colours in a poster.
const POSTER_COLORS: usize = 24;
/// The spatial radius for denoising, in pixels. With one mean shift step and the Epanechnikov
/// kernel, it gave the best PSNR for noise with a standard deviation of 5 to 25 out of 255.
const DENOISE_RADIUS: f64 = 4.0;
/// The filter's colour radius for denoising, in standard deviations of the noise. It was tuned
/// together with the spatial radius.
const DENOISE_DEVIATIONS: f64 = 4.0;
/// The default range (the distance within which colours count as alike) for tracing a drawing, in
/// 8-bit sample values. It was chosen on the clip art of `docs/tracing.md`.
const TRACE_RANGE: f64 = 9.0;
/// The distance, in pixels, by which the curves of a traced drawing may stray from its borders. It
/// was tuned together with the colour distance `TRACE_RANGE`.
const TRACE_TOLERANCE: f64 = 0.25;
/// The default area of the smallest object that is counted, in pixels. The smoothing leaves specks
/// of noise just below it. It does not grow with the image, since a large field may hold small cells.
const COUNT_MIN_SIZE: usize = 15;

/// The size, colour space and other facts about an image that the options' defaults depend on. The
/// statistics of its colours are kept apart, in a [`ColorSurvey`].
#[derive(Debug, Clone)]
pub(crate) struct ImageFacts {
    /// Width and height, in pixels.
    pub size: [usize; 2],
    pub space: Space,
    /// The number of bands that the filter and the segmentation use.
    pub channels: usize,
    /// The number of pixels that have data.
    pub valid_pixels: usize,
}

impl ImageFacts {
    /// The size and colour space of a colour photo of 12 megapixels, which stands in for the image
    /// when options are checked before one is read.
    pub const TYPICAL_PHOTO: Self = Self {
        size: [4000, 3000],
        space: Space::Lab,
        channels: 3,
        valid_pixels: 4000 * 3000,
    };
}

impl Preset {
    /// Returns this preset's spatial radius for an image of the given width and height.
    fn spatial(self, [width, height]: [usize; 2]) -> f64 {
        let side = (width as f64 * height as f64).sqrt();
        match self {
            Self::Paint => (side / RADII_PER_PAINTING_SIDE).round().clamp(3.0, 256.0),
            Self::Poster => Options::spatial_for(width, height),
            Self::Denoise => DENOISE_RADIUS,
            Self::Trace | Self::Count => DEFAULT_SPATIAL,
        }
    }

    /// Returns this preset's colour radius for the filter, given the image's colour statistics in
    /// `survey`: one value, or one per band.
    fn range(self, survey: &ColorSurvey) -> Vec<f64> {
        let WidenedRange { factor, max } = match self {
            Self::Paint => PAINT_RANGE,
            Self::Poster => POSTER_RANGE,
            Self::Denoise => return survey.range_for_noise(DENOISE_DEVIATIONS),
            Self::Trace => return vec![TRACE_RANGE],
            Self::Count => return survey.range(),
        };
        let widened = |range: f64| match survey.space {
            Space::Raw => factor * range,
            _ => (factor * range).min(max),
        };
        Vec::from_iter(survey.range().into_iter().map(widened).map(two_digits))
    }
}

impl Options {
    /// Returns the settings for `image`, with every option that was left open filled in.
    ///
    /// It samples a few thousand pixels and filters nothing. [`Series`](crate::Series) chooses one
    /// set of values for several images.
    ///
    /// # Errors
    ///
    /// Fails if the image is empty, or if the options do not suit it or each other.
    pub fn settle(&self, image: &Raster) -> Result<Settings> {
        self.settle_colors(&self.colors_of(&self.applied_to(image.clone()))?)
    }

    /// Returns the settings for an image, with every automatic value filled in. `colors` must view
    /// the image in the bands and the colour space that these options ask for.
    pub(crate) fn settle_colors(&self, colors: &Colors) -> Result<Settings> {
        let facts = ImageFacts {
            size: [colors.width(), colors.height()],
            space: colors.space,
            channels: colors.channels(),
            valid_pixels: colors.valid_count(),
        };
        self.settle_facts(&facts, || ColorSurvey::new(colors, 1.0))
    }

    /// Returns the settings for the image that `facts` describe, with every automatic value filled
    /// in. `survey` gathers its colour statistics, and is called only if the colour radius is
    /// automatic.
    pub(crate) fn settle_facts(
        &self,
        facts: &ImageFacts,
        survey: impl FnOnce() -> ColorSurvey,
    ) -> Result<Settings> {
        self.check()?;
        let range = match (&self.range, self.preset) {
            (Some(given), _) => checked_range(given, facts)?,
            (None, Some(preset)) => preset.range(&survey()),
            (None, None) => survey().range(),
        };
        Ok(self.fill_in_defaults(facts, range))
    }

    /// Returns the settings for `image` after a change of options, from `earlier` to these.
    /// `settings` are the ones that `earlier` gave.
    ///
    /// Unless the change affects how the image's colours are measured, the earlier measurements
    /// stand. So a frame keeps the values that its series chose on another frame.
    pub(crate) fn settle_again(
        &self,
        image: &Raster,
        earlier: &Self,
        settings: &Settings,
    ) -> Result<Settings> {
        let measuring = |options: &Self| {
            let input = (options.white, options.bands.clone(), options.space);
            (input, options.preset, options.range.clone())
        };
        if measuring(self) != measuring(earlier) {
            return self.settle(image);
        }
        self.check()?;
        Ok(self.fill_in_defaults(&settings.facts.0, settings.range.clone()))
    }

    /// Returns the settings for the image that `facts` describe, with a default for each option
    /// that is not set. `range` is the filter's colour radius, which was chosen beforehand.
    pub(super) fn fill_in_defaults(&self, facts: &ImageFacts, range: Vec<f64>) -> Settings {
        let has_detail_by_default = (self.is_artistic()
            || (self.paper.is_some() && self.preset_with_own_regions().is_none()))
            && facts.space != Space::Raw
            && self.min_size.or(self.superpixels).is_none();
        let keeps_detail = self.keeps_detail.unwrap_or(has_detail_by_default);
        let poster_palette = match self.preset {
            Some(Preset::Poster) => PaletteChoice::Fitted(POSTER_COLORS),
            _ => PaletteChoice::None,
        };
        let palette = self.palette.clone().unwrap_or(poster_palette);
        let curves = self.settled_curves(facts.size);
        let styles_regions = palette != PaletteChoice::None || curves.is_some();
        let has_fast_regions = self.settled_fast(Some(facts.space)) != Fast::None;
        let method = self.fine_method();
        let min_size = self
            .min_size
            .unwrap_or(self.default_min_size(facts.valid_pixels));
        let relaxes = self.relax != Some(false)
            && facts.space != Space::Raw
            && method == FineMethod::MeanShift;
        let zoom = match relaxes && has_fast_regions {
            true => reduction_factor(facts.size, min_size),
            false => 1,
        };
        Settings {
            input: InputSettings {
                white: self.white,
                bands: self.bands.clone(),
            },
            space: facts.space,
            range,
            climbing: self.climbing(facts.size),
            has_fast_regions,
            denoises: self.preset == Some(Preset::Denoise) && facts.space == Space::Raw,
            detail: keeps_detail.then(|| self.detailed.clone()),
            method,
            min_size,
            relaxes,
            zoom,
            is_draft: false,
            model: self.model.clone(),
            merge_by: self.merge_by.unwrap_or(self.default_merge_by(facts.space)),
            cut: self.cut,
            palette,
            paper: self.paper,
            curves,
            marks: self.marks.clone(),
            picture: self.picture.unwrap_or(self.default_picture(styles_regions)),
            output: self.output.clone(),
            is_steady: self.steady == Some(true),
            facts: Ignored(facts.clone()),
            as_options: Ignored(Default::default()),
        }
    }

    /// Returns whether the preset makes a painting or a poster.
    fn is_artistic(&self) -> bool {
        matches!(self.preset, Some(Preset::Paint | Preset::Poster))
    }

    pub(super) fn fine_method(&self) -> FineMethod {
        match self.superpixels {
            _ if self.traces() => FineMethod::Trace,
            _ if self.preset == Some(Preset::Count) => FineMethod::Count,
            Some(count) => FineMethod::Superpixels {
                count,
                compactness: self.compactness.unwrap_or(DEFAULT_COMPACTNESS),
            },
            None => FineMethod::MeanShift,
        }
    }

    fn default_min_size(&self, valid_pixels: usize) -> usize {
        let usual = auto::min_size(valid_pixels);
        match self.preset {
            Some(Preset::Poster) => {
                let paper_area = self
                    .paper
                    .map_or(0.0, |paper| paper.sizes()[0].iter().product());
                let shapes = MAX_POSTER_SHAPES.max((paper_area / PAPER_AREA_PER_SHAPE) as usize);
                usual.max(valid_pixels / shapes)
            }
            Some(Preset::Trace) => 1,
            Some(Preset::Count) => COUNT_MIN_SIZE,
            _ => usual,
        }
    }

    /// Returns the default rule for merging regions. The rule that looks for objects was fitted on
    /// photos, so raw data merges by colour, unless a neural network was asked for.
    pub(super) fn default_merge_by(&self, space: Space) -> MergeBy {
        match (space, &self.model) {
            (Space::Raw, None) => MergeBy::Color,
            _ => MergeBy::Objects,
        }
    }

    /// Returns which picture is the main output by default. It is the filtered image with the paint
    /// or denoise preset, unless an option shapes the regions or `styles_regions` says that they
    /// get a palette or curves. Otherwise it is the picture of filled regions.
    fn default_picture(&self, styles_regions: bool) -> Picture {
        let shapes_regions =
            self.min_size.is_some() || self.superpixels.is_some() || self.cut.is_some();
        let smooths = matches!(self.preset, Some(Preset::Paint | Preset::Denoise));
        match smooths && !shapes_regions && !styles_regions {
            true => Picture::Smoothed,
            false => Picture::Painted,
        }
    }

    /// Returns how many pixels the curves may stray in an image of this size, or `None` for no
    /// curves.
    fn settled_curves(&self, [width, height]: [usize; 2]) -> Option<f64> {
        let of_preset = match self.preset {
            // On paper the areas are made of whole pixels, so a trace gets a poster's curves.
            Some(Preset::Trace) if self.paper.is_none() => Some(TRACE_TOLERANCE),
            Some(Preset::Trace | Preset::Poster) => Some(auto::curve_tolerance(width * height)),
            _ => None,
        };
        let default = match self.curves {
            Some(CurveChoice::Off) => return None,
            Some(CurveChoice::Within(pixels)) => return Some(pixels),
            Some(CurveChoice::On) => of_preset.unwrap_or(DEFAULT_CURVE_TOLERANCE),
            None => of_preset?,
        };
        Some(self.output.simplify.unwrap_or(default))
    }

    /// Returns the parameters of the mean shift iteration, such as the spatial radius and the
    /// kernel, for an image of this width and height.
    pub(crate) fn climbing(&self, size: [usize; 2]) -> Climbing {
        let spatial = match (self.spatial, self.preset) {
            (Some(Spatial::Pixels(pixels)), _) => pixels,
            (Some(Spatial::InProportion), _) => Self::spatial_for(size[0], size[1]),
            (None, Some(preset)) => preset.spatial(size),
            (None, None) => DEFAULT_SPATIAL,
        };
        let (kernel, max_steps) = match self.preset {
            Some(Preset::Denoise) => (Kernel::Epanechnikov, 1),
            _ => (Kernel::default(), DEFAULT_MAX_STEPS),
        };
        Climbing {
            spatial,
            kernel: self.kernel.unwrap_or(kernel),
            tolerance: self.tolerance.unwrap_or(DEFAULT_TOLERANCE),
            max_steps: self.max_steps.unwrap_or(max_steps),
            fast: self.settled_fast(None) == Fast::All,
            means: self.means.clone(),
        }
    }

    /// Returns which results use the fast mode (mean shift from only a coarse grid of pixels) for
    /// an image in this colour space: none, only the regions, or all.
    pub(super) fn settled_fast(&self, space: Option<Space>) -> Fast {
        let needs_no_exact_modes = self.superpixels.is_some() || self.is_artistic();
        let is_photo = space.is_some_and(|space| space != Space::Raw);
        let has_default_filter =
            self.kernel.is_none() && self.means.search.is_none() && self.preset.is_none();
        match self.fast {
            Some(given) => given,
            None if needs_no_exact_modes && self.means.has_window() => Fast::All,
            None if is_photo && has_default_filter => Fast::Regions,
            None => Fast::None,
        }
    }

    /// Returns the options of the filter run that the regions are made from, which may use the fast
    /// mode even if the smoothed image does not. The colour space must be set.
    pub(crate) fn for_regions(&self) -> Self {
        self.clone()
            .fast(self.settled_fast(self.space) != Fast::None)
    }

    /// Returns whether the regions come from tracing a drawing, and not from the filter.
    pub(super) fn traces(&self) -> bool {
        self.preset == Some(Preset::Trace)
    }

    /// Returns the preset if it finds the final regions by a method of its own, so that they are
    /// neither made by the filter nor merged.
    pub(super) fn preset_with_own_regions(&self) -> Option<Preset> {
        self.preset
            .filter(|preset| matches!(preset, Preset::Trace | Preset::Count))
    }

    /// Returns whether each frame of a video or series starts from the results of the one before,
    /// which avoids flicker.
    pub(crate) fn is_steady(&self) -> bool {
        self.steady
            .unwrap_or(self.is_artistic() && self.paper.is_none())
    }

    /// Returns the colour space that was asked for, directly or through the preset.
    pub(crate) fn wanted_space(&self) -> Option<Space> {
        let of_preset = (self.preset == Some(Preset::Denoise)).then_some(Space::Raw);
        self.space.or(of_preset)
    }

    /// Returns `image` with the value of white that the options state, if they state one.
    #[doc(hidden)]
    pub fn applied_to(&self, mut image: Raster) -> Raster {
        image.metadata.white = self.white.or(image.metadata.white);
        image
    }

    /// Returns a view of the bands of `image` that the filter uses, in the wanted colour space. The
    /// options' value of white must already have been [applied to](Self::applied_to) the image.
    pub(crate) fn colors_of<'a>(&self, image: &'a Raster) -> Result<Colors<'a>> {
        Colors::new(image, self.wanted_space(), self.bands.as_deref())
    }

    /// Returns a view of the bands of a borrowed frame that the filter uses, in the wanted colour
    /// space.
    pub(crate) fn colors_of_frame<'a>(&self, frame: Frame<'a>) -> Result<Colors<'a>> {
        let frame = self.white.into_iter().try_fold(frame, Frame::with_white)?;
        Colors::of_frame(frame, self.bands.as_deref())?
            .in_space(self.wanted_space(), self.bands.is_some())
    }

    /// Returns a warning if `image` may be a photo, but is filtered on its raw samples and not in
    /// Lab only because its value of white is unknown.
    #[doc(hidden)]
    pub fn doubt_space(&self, image: &Raster, settings: &Settings) -> Option<Warning> {
        let was_left_open = self.wanted_space().is_none() && self.bands.is_none();
        let may_be_photo = image.bands() == 3 && image.band_name(0).is_none();
        (was_left_open && may_be_photo && settings.space == Space::Raw)
            .then_some(Warning::TakenAsRaw)
    }

    /// Returns, as text, a sample value that probably marks missing data in `image` though no file
    /// declares it. It is looked for only if the colour space is raw.
    #[doc(hidden)]
    pub fn fill_in(&self, image: &Raster) -> Option<String> {
        let colors = (self.space == Some(Space::Raw)).then(|| self.colors_of(image).ok())??;
        Some(image.shown_sample(auto::fill_value(&colors)?))
    }
}

/// Returns the factor by which a photo's width and height can be divided while its regions are
/// found, so that both the photo and a region of `min_size` pixels keep enough pixels.
fn reduction_factor([width, height]: [usize; 2], min_size: usize) -> usize {
    let is_allowed = |factor: &usize| {
        factor.pow(3) * PIXELS_PER_CUBED_FACTOR <= width * height
            && factor.pow(2) * MIN_COPY_REGION <= min_size
    };
    (2..).take_while(is_allowed).last().unwrap_or(1)
}

/// Checks the colour radii that the user gave, and returns a copy. Fails unless there is one value
/// or, for raw data, one per band.
fn checked_range(range: &[f64], facts: &ImageFacts) -> Result<Vec<f64>> {
    let (given, space, channels) = (range.len(), facts.space, facts.channels);
    ensure!(
        given == 1 || space == Space::Raw,
        InvalidOption,
        "`range` has {given} values, and {space} takes one; use `space=raw` for one per band"
    );
    ensure!(
        given == 1 || given == channels,
        InvalidOption,
        "`range` has {given} values for {channels} bands; give one, or one per band"
    );
    Ok(range.to_vec())
}
