//! The one place where a preset, `auto` or the kind of picture decides anything.

use super::auto::{self, Survey, two_digits};
use super::settings::Aside;
use super::{
    Climbing, CurveChoice, Device, Fast, InkChoice, Kernel, Options, Palette, Picture, Preset,
    Settings, Spatial,
};
use crate::error::{Result, ensure};
use crate::raster::{Colors, Frame, Raster, Space};
use crate::warning::Warning;

const DEFAULT_SPATIAL: f64 = 8.0;
const DEFAULT_TOLERANCE: f64 = 0.02;
const DEFAULT_MAX_STEPS: usize = 100;
/// A larger photo's regions come from the fast mode. They are as good, and the wait shows.
const MOST_EXACT_PIXELS: usize = 2_000_000;
/// Just enough to hide the pixels' steps.
const DEFAULT_CURVE_TOLERANCE: f64 = 1.0;

/// These were chosen by eye, on camera photos and on a portrait. A range is so many automatic ones,
/// and at most so many ΔE.
const PAINT_RANGE: (f64, f64) = (2.2, 11.0);
const POSTER_RANGE: (f64, f64) = (1.3, 7.0);
const SIDE_PER_PAINT_RADIUS: f64 = 38.0;
const MOST_POSTER_SHAPES: usize = 12_000;
/// In square millimetres.
const PAPER_PER_POSTER_SHAPE: f64 = 8.0;
const POSTER_COLORS: usize = 24;
/// With one step of Epanechnikov's kernel, these gave the best PSNR for noise of 5 to 25 levels.
const DENOISE_RADIUS: f64 = 4.0;
const DENOISE_DEVIATIONS: f64 = 4.0;
/// In levels of 255, and in pixels. They were chosen on the clip art of docs/tracing.md.
const TRACE_RANGE: f64 = 9.0;
const TRACE_TOLERANCE: f64 = 0.25;

/// What the choices need to know of a picture, besides a [`Survey`] of its colours.
pub(crate) struct Scene {
    pub size: [usize; 2],
    pub space: Space,
    pub channels: usize,
    pub valid_pixels: usize,
}

impl Preset {
    /// The settings that it gives `image`, for a caller that runs the stages itself. Of `options`,
    /// the space, the white, the bands and the search count.
    ///
    /// # Errors
    ///
    /// As [`Options::settle`].
    pub fn settings(self, image: &Raster, options: &Options) -> Result<Settings> {
        let of_input = Options {
            space: options.space,
            white: options.white,
            bands: options.bands.clone(),
            means: options.means.clone(),
            ..Options::new()
        };
        of_input.preset(self).settle(image)
    }

    /// The number of inks that it fits, if any.
    pub fn colors(self) -> Option<usize> {
        (self == Self::Poster).then_some(POSTER_COLORS)
    }

    /// How many pixels its curves stray in `image`, if it has any.
    pub fn curves(self, image: &Raster) -> Option<f64> {
        self.curves_for(image.pixels())
    }

    fn curves_for(self, pixels: usize) -> Option<f64> {
        match self {
            Self::Poster => Some(auto::curve_tolerance(pixels)),
            Self::Trace => Some(TRACE_TOLERANCE),
            Self::Paint | Self::Denoise => None,
        }
    }

    fn spatial(self, [width, height]: [usize; 2]) -> f64 {
        let side = (width as f64 * height as f64).sqrt();
        match self {
            Self::Paint => (side / SIDE_PER_PAINT_RADIUS).round().clamp(3.0, 256.0),
            Self::Poster => Options::spatial_for(width, height),
            Self::Denoise => DENOISE_RADIUS,
            Self::Trace => DEFAULT_SPATIAL,
        }
    }

    fn range(self, survey: &Survey) -> Vec<f64> {
        let (times, most) = match self {
            Self::Paint => PAINT_RANGE,
            Self::Poster => POSTER_RANGE,
            Self::Denoise => return survey.range_for_noise(DENOISE_DEVIATIONS),
            Self::Trace => return vec![TRACE_RANGE],
        };
        let widened = |range: f64| match survey.space {
            Space::Raw => times * range,
            _ => (times * range).min(most),
        };
        Vec::from_iter(survey.range().into_iter().map(widened).map(two_digits))
    }
}

impl Options {
    /// Checks that the options suit each other, which needs no picture.
    ///
    /// # Errors
    ///
    /// If one lacks another that it needs, or two exclude each other.
    pub fn check(&self) -> Result<()> {
        let has_window = self.means.has_window();
        ensure!(
            has_window || self.fast.is_none_or(|fast| fast == Fast::None),
            InvalidOption,
            "`fast` needs `search=window`"
        );
        ensure!(
            has_window || self.means.device != Device::Gpu,
            InvalidOption,
            "`device=gpu` needs `search=window`"
        );
        ensure!(
            !self.traces() || (self.cut.is_none() && self.superpixels.is_none()),
            InvalidOption,
            "`preset=trace` finds its own shapes, and takes no `regions`, `merge` or `superpixels`; \
             give `colors` or `min_size` for fewer"
        );
        ensure!(
            self.keeps_detail != Some(true) || !(self.traces() || self.superpixels.is_some()),
            InvalidOption,
            "`detail` does not go with `preset=trace` or `superpixels`"
        );
        ensure!(
            self.model.is_some() || !self.has_detailed_things(),
            InvalidOption,
            "a point for `detail` needs `model`; add that, or give a box"
        );
        ensure!(
            self.steady != Some(true) || !(self.traces() || self.paper.is_some()),
            InvalidOption,
            "`steady` does not go with `preset=trace` or `paper`"
        );
        let of_inks = [
            ("paper", self.paper.is_some()),
            ("stacked", self.is_stacked),
            ("drop_ground", self.drops_ground),
        ];
        for (name, is_set) in of_inks {
            ensure!(
                !is_set || self.has_inks(),
                InvalidOption,
                "`{name}` needs inks; add `colors`, `palette`, `preset=poster` or `preset=trace`"
            );
        }
        Ok(())
    }

    /// Fills in all that is left open, for this picture. It looks at a few thousand places, and
    /// filters nothing. [`Series`](crate::Series) does the same for several pictures.
    ///
    /// # Errors
    ///
    /// If the image is empty, or the options do not suit it or each other.
    pub fn settle(&self, image: &Raster) -> Result<Settings> {
        self.settle_colors(&self.colors_of(&self.applied_to(image.clone()))?)
    }

    /// The bands that count, from 1. Empty if all do.
    #[doc(hidden)]
    pub fn band_numbers(&self) -> Vec<usize> {
        self.bands.iter().flatten().map(|band| band + 1).collect()
    }

    /// The device that was asked for.
    #[doc(hidden)]
    pub fn wanted_device(&self) -> Device {
        self.means.device
    }

    /// Whether the regions will have inks, fitted or given.
    #[doc(hidden)]
    pub fn has_inks(&self) -> bool {
        self.traces() || self.settled_inks() != InkChoice::OwnColors
    }

    /// Whether the regions come from tracing, and not from the filter.
    #[doc(hidden)]
    pub fn traces(&self) -> bool {
        self.preset == Some(Preset::Trace)
    }

    /// Whether a frame starts from the one before.
    pub(crate) fn is_steady(&self) -> bool {
        let is_look = matches!(self.preset, Some(Preset::Paint | Preset::Poster));
        self.steady.unwrap_or(is_look && self.paper.is_none())
    }

    /// Whether an area of a picture gets much the same results on its own.
    pub(crate) fn is_local(&self) -> bool {
        self.cut.is_none() && self.superpixels.is_none() && self.detailed.is_empty()
    }

    /// The model that was given.
    #[doc(hidden)]
    pub fn given_model(&self) -> Option<&crate::Model> {
        self.model.as_ref()
    }

    /// The palette that was given.
    #[doc(hidden)]
    pub fn given_palette(&self) -> Option<&Palette> {
        match &self.inks {
            Some(InkChoice::Given(palette)) => Some(palette),
            _ => None,
        }
    }

    /// The image with what the options say of it.
    #[doc(hidden)]
    pub fn applied_to(&self, mut image: Raster) -> Raster {
        image.metadata.white = self.white.or(image.metadata.white);
        image
    }

    /// A warning if `image` may be a photo, and only the lack of a stated white made it raw data.
    #[doc(hidden)]
    pub fn doubt_space(&self, image: &Raster, settings: &Settings) -> Option<Warning> {
        let was_left_open = self.wanted_space().is_none() && self.bands.is_none();
        let may_be_photo = image.bands() == 3 && image.band_name(0).is_none();
        (was_left_open && may_be_photo && settings.space == Space::Raw)
            .then_some(Warning::TakenAsRaw)
    }

    /// A value that probably marks missing data in raw bands, written as their type has it.
    #[doc(hidden)]
    pub fn fill_in(&self, image: &Raster) -> Option<String> {
        let colors = (self.space == Some(Space::Raw)).then(|| self.colors_of(image).ok())??;
        Some(image.shown_sample(auto::fill_value(&colors)?))
    }

    pub(crate) fn wanted_space(&self) -> Option<Space> {
        let of_preset = (self.preset == Some(Preset::Denoise)).then_some(Space::Raw);
        self.space.or(of_preset)
    }

    /// The options must have been [applied to](Self::applied_to) `image`.
    pub(crate) fn colors_of<'a>(&self, image: &'a Raster) -> Result<Colors<'a>> {
        Colors::new(image, self.wanted_space(), self.bands.as_deref())
    }

    pub(crate) fn colors_of_frame<'a>(&self, frame: Frame<'a>) -> Result<Colors<'a>> {
        let frame = self.white.into_iter().try_fold(frame, Frame::with_white)?;
        Colors::of_frame(frame, self.bands.as_deref())?
            .in_space(self.wanted_space(), self.bands.is_some())
    }

    pub(crate) fn settle_colors(&self, colors: &Colors) -> Result<Settings> {
        let scene = Scene {
            size: [colors.width(), colors.height()],
            space: colors.space,
            channels: colors.channels(),
            valid_pixels: colors.valid_count(),
        };
        self.settle_scene(&scene, || Survey::new(colors, 1.0))
    }

    pub(crate) fn settle_scene(
        &self,
        scene: &Scene,
        survey: impl FnOnce() -> Survey,
    ) -> Result<Settings> {
        self.check()?;
        let range = match (&self.range, self.preset) {
            (Some(given), _) => checked_range(given, scene)?,
            (None, Some(preset)) => preset.range(&survey()),
            (None, None) => survey().range(),
        };
        let usual = auto::min_size(scene.valid_pixels);
        let usual_min_size = match self.preset {
            Some(Preset::Poster) => usual.max(scene.valid_pixels / self.most_poster_shapes()),
            Some(Preset::Trace) => 1,
            _ => usual,
        };
        let min_size = self.min_size.unwrap_or(usual_min_size);
        let climbing = self.climbing(scene.size);
        let [width, height] = scene.size;
        // On paper the areas are made of whole pixels.
        let preset = self.preset.map(|own| {
            if self.traces() && self.paper.is_some() {
                Preset::Poster
            } else {
                own
            }
        });
        let of_preset = preset.and_then(|own| own.curves_for(width * height));
        let curves = self.curve_tolerance(of_preset);
        let is_look = matches!(self.preset, Some(Preset::Paint | Preset::Poster))
            && scene.space != Space::Raw
            && self.min_size.or(self.superpixels).is_none();
        let options = Self {
            preset: self.preset.filter(|_| self.traces()),
            space: Some(scene.space),
            spatial: Some(Spatial::Pixels(climbing.spatial)),
            range: Some(range.clone()),
            kernel: Some(climbing.kernel),
            tolerance: Some(climbing.tolerance),
            max_steps: Some(climbing.max_steps),
            fast: Some(self.settled_fast(scene.size, Some(scene.space))),
            min_size: Some(min_size),
            compactness: self.superpixels.and(self.compactness),
            inks: Some(self.settled_inks()),
            curves: Some(curves.map_or(CurveChoice::Off, CurveChoice::Within)),
            picture: Some(self.settled_picture()),
            keeps_detail: self.keeps_detail.unwrap_or(is_look).then_some(true),
            ..self.clone()
        };
        let unsaid = Self {
            fast: None,
            kernel: Some(climbing.kernel).filter(|&own| own != Kernel::default()),
            ..options.clone()
        };
        Ok(Settings {
            could_be_fast: Aside(unsaid.settled_fast(scene.size, Some(scene.space)) != Fast::None),
            options,
            space: scene.space,
            range,
            min_size,
            climbing,
        })
    }

    /// Large paper has room for smaller shapes.
    fn most_poster_shapes(&self) -> usize {
        let square_millimetres = self
            .paper
            .map_or(0.0, |paper| paper.sizes()[0].iter().product());
        MOST_POSTER_SHAPES.max((square_millimetres / PAPER_PER_POSTER_SHAPE) as usize)
    }

    /// For a picture of this width and height.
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
            fast: self.settled_fast(size, None) == Fast::All,
            means: self.means.clone(),
        }
    }

    fn settled_fast(&self, [width, height]: [usize; 2], space: Option<Space>) -> Fast {
        // Exact modes give these no better results.
        let is_loose = self.superpixels.is_some()
            || matches!(self.preset, Some(Preset::Paint | Preset::Poster));
        let is_large_photo =
            space.is_some_and(|own| own != Space::Raw) && width * height > MOST_EXACT_PIXELS;
        let is_usual =
            self.kernel.is_none() && self.means.search.is_none() && self.preset.is_none();
        match self.fast {
            Some(given) => given,
            None if is_loose && self.means.has_window() => Fast::All,
            None if is_large_photo && is_usual => Fast::Regions,
            None => Fast::None,
        }
    }

    /// These options for the modes that the regions of a picture of this size come from. They must
    /// set the space.
    pub(crate) fn for_regions(&self, size: [usize; 2]) -> Self {
        self.clone()
            .fast(self.settled_fast(size, self.space) != Fast::None)
    }

    /// `None` if there are no curves.
    pub(super) fn curve_tolerance(&self, of_preset: Option<f64>) -> Option<f64> {
        let usual = match self.curves {
            Some(CurveChoice::Off) => return None,
            Some(CurveChoice::Within(pixels)) => return Some(pixels),
            Some(CurveChoice::On) => of_preset.unwrap_or(DEFAULT_CURVE_TOLERANCE),
            None => of_preset?,
        };
        Some(self.simplify.unwrap_or(usual))
    }

    fn settled_inks(&self) -> InkChoice {
        let of_preset = self.preset.and_then(Preset::colors).map(InkChoice::Fitted);
        self.inks
            .clone()
            .or(of_preset)
            .unwrap_or(InkChoice::OwnColors)
    }

    fn settled_picture(&self) -> Picture {
        let shapes_regions =
            self.min_size.is_some() || self.superpixels.is_some() || self.cut.is_some();
        let paints_regions = self.has_inks() || self.curve_tolerance(None).is_some();
        let is_smooth = matches!(self.preset, Some(Preset::Paint | Preset::Denoise));
        let usual = match is_smooth && !shapes_regions && !paints_regions {
            true => Picture::Smoothed,
            false => Picture::Painted,
        };
        self.picture.unwrap_or(usual)
    }
}

fn checked_range(range: &[f64], scene: &Scene) -> Result<Vec<f64>> {
    let (given, space, channels) = (range.len(), scene.space, scene.channels);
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
