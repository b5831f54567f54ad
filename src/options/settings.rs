//! The options once nothing is left open.

use std::fmt;
use std::num::NonZero;

use super::{
    CurveChoice, Device, Fast, InkChoice, Kernel, Means, MergeBy, Options, Palette, Picture, Place,
    Prompt, Search, Spatial,
};
use crate::progress::Progress;
use crate::raster::Space;
use crate::sam::Model;

pub(crate) const DEFAULT_COMPACTNESS: f64 = 1.0;
/// A thinned picture keeps at least this radius, so that diagonal neighbours stay in reach.
const LEAST_THINNED_RADIUS: f64 = 1.5;

/// [`Options`] with nothing left to a preset or the picture. They print as the command's flags that
/// give the same bytes.
///
/// ```
/// use modeseek::{Options, Preset};
///
/// let photo = image::open("samples/chelsea.png")?.into();
/// let settings = Options::new().preset(Preset::Poster).range(6.0)?.settle(&photo)?;
/// assert_eq!(settings.to_string(), "--space lab -s 8 -r 6 -m 20 --fast --colors 24 --curves --detail=auto");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// With no gap that a preset could fill, and none but `Trace`, which is a method too.
    pub(super) options: Options,
    // What the stages read of those.
    pub(crate) space: Space,
    pub(crate) range: Vec<f64>,
    pub(crate) min_size: usize,
    pub(crate) climbing: Climbing,
    /// Without a word on that, the other settings would give this picture fast modes.
    pub(super) could_be_fast: Aside<bool>,
}

/// What changes no result, and so is equal to any other.
#[derive(Debug, Clone)]
pub(super) struct Aside<T>(pub T);

impl<T> PartialEq for Aside<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// How the pixels climb. Of a picture, only the size has a say in that.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Climbing {
    pub spatial: f64,
    pub kernel: Kernel,
    pub tolerance: f64,
    pub max_steps: usize,
    pub fast: bool,
    pub means: Means,
}

impl Climbing {
    /// Whether the fast mode runs. With no steps, pixels stay exactly as they are.
    pub fn is_sparse(&self) -> bool {
        self.fast && self.max_steps > 0
    }
}

impl Settings {
    /// The options that give these settings on any picture of the same bands.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The colour space.
    pub fn space(&self) -> Space {
        self.space
    }

    /// The value of white, if the options state one.
    pub fn white(&self) -> Option<f64> {
        self.options.white
    }

    /// The bands that count, from 1. Empty if all do.
    pub fn bands(&self) -> Vec<usize> {
        self.options.band_numbers()
    }

    /// The reach in pixels.
    pub fn spatial(&self) -> f64 {
        self.climbing.spatial
    }

    /// The reach in colour: one value, or one per band that counts.
    pub fn range(&self) -> &[f64] {
        &self.range
    }

    /// The kernel.
    pub fn kernel(&self) -> Kernel {
        self.climbing.kernel
    }

    /// The step, in radii, below which a climb ends.
    pub fn tolerance(&self) -> f64 {
        self.climbing.tolerance
    }

    /// The most steps in a climb.
    pub fn max_steps(&self) -> usize {
        self.climbing.max_steps
    }

    /// Whether the modes of the smoothed picture are approximate.
    pub fn is_fast(&self) -> bool {
        self.climbing.fast
    }

    /// Whether those of the regions are.
    pub fn has_fast_regions(&self) -> bool {
        self.options.fast != Some(Fast::None)
    }

    /// The same with that for all results.
    pub(crate) fn for_regions(&self) -> Self {
        let mut settings = self.clone();
        settings.climbing.fast = self.has_fast_regions();
        settings.options = settings.options.fast(self.has_fast_regions());
        settings
    }

    /// How the samples in reach are found.
    pub fn search(&self) -> Search {
        self.climbing.means.search.unwrap_or_default()
    }

    /// Where the climbs are to run.
    pub fn device(&self) -> Device {
        self.climbing.means.device
    }

    /// The smallest region, in pixels.
    pub fn min_size(&self) -> usize {
        self.min_size
    }

    /// The number of superpixels and their compactness, if those are the fine regions.
    pub fn superpixels(&self) -> Option<(usize, f64)> {
        let compactness = self.options.compactness.unwrap_or(DEFAULT_COMPACTNESS);
        Some((self.options.superpixels?, compactness))
    }

    /// How neighbours are ranked for merging.
    pub fn merge_by(&self) -> MergeBy {
        let of_model = self.model().map(|_| MergeBy::Objects);
        self.options
            .merge_by
            .or(of_model)
            .unwrap_or(merge_rule_for(self.space))
    }

    /// The model that knows whole things, if there is one.
    pub fn model(&self) -> Option<&Model> {
        self.options.model.as_ref()
    }

    /// The number of inks that are fitted, if any are.
    pub fn colors(&self) -> Option<usize> {
        match self.options.inks {
            Some(InkChoice::Fitted(count)) => Some(count),
            _ => None,
        }
    }

    /// The inks that were given, if any were.
    pub fn palette(&self) -> Option<&Palette> {
        self.options.given_palette()
    }

    /// Whether small things that stand out are kept.
    pub fn keeps_detail(&self) -> bool {
        self.options.keeps_detail == Some(true)
    }

    /// Whether the painted picture is in 8-bit sRGB, whatever the input is.
    pub fn paints_in_srgb(&self) -> bool {
        self.palette().is_some() || self.options.traces()
    }

    /// How many pixels the curves may stray, if there are any.
    pub fn curves(&self) -> Option<f64> {
        self.options.curve_tolerance(None)
    }

    /// How many pixels polygons may stray, unless that is left to their format.
    pub fn simplify(&self) -> Option<f64> {
        self.options.simplify
    }

    /// The main picture.
    pub fn picture(&self) -> Picture {
        self.options.picture.unwrap_or(Picture::Painted)
    }

    /// Whether the two give one picture the same modes.
    pub fn filters_like(&self, other: &Self) -> bool {
        let of_input = |own: &Self| (own.space, own.white(), own.bands());
        of_input(self) == of_input(other)
            && self.options.fast == other.options.fast
            && (&self.range, &self.climbing) == (&other.range, &other.climbing)
    }

    /// The options that give a like result, fast and with no model, on the [thinned](crate::Raster::thinned) picture.
    pub fn thinned(&self, step: NonZero<usize>) -> Options {
        let step = step.get();
        let mut options = self.options.clone().fast(true);
        options.means.search = None;
        let spatial = (self.spatial() / step as f64).max(LEAST_THINNED_RADIUS);
        options.spatial = Some(Spatial::Pixels(spatial));
        options.min_size = Some(self.min_size.div_ceil(step * step));
        options.marks.iter_mut().for_each(|mark| mark.thin(step));
        options.model = None;
        options.detailed.retain_mut(|place| match place {
            Place::Prompt(prompt) => {
                prompt.thin(step);
                matches!(prompt, Prompt::Box(_))
            }
            Place::Mask(..) => true,
        });
        options
    }

    pub(crate) fn with_progress(mut self, progress: Progress) -> Self {
        self.options.means.progress = progress.clone();
        self.climbing.means.progress = progress;
        self
    }

    pub(crate) fn range_of(&self, channel: usize) -> f64 {
        self.range[channel % self.range.len()]
    }
}

/// The space, the two radii and the size of the regions always show, and the rest where it is not
/// what they would give anyway.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn unless<T: PartialEq>(usual: T, value: &mut Option<T>) {
            value.take_if(|value| *value == usual);
        }
        let mut shown = self.options.clone();
        shown.min_size.take_if(|_| self.superpixels().is_some());
        let usual = Options::new().climbing([1, 1]);
        unless(usual.kernel, &mut shown.kernel);
        unless(usual.tolerance, &mut shown.tolerance);
        unless(usual.max_steps, &mut shown.max_steps);
        shown
            .fast
            .take_if(|fast| *fast == Fast::None && !self.could_be_fast.0);
        unless(InkChoice::OwnColors, &mut shown.inks);
        shown
            .curves
            .take_if(|own| *own == CurveChoice::Off && !self.options.traces());
        unless(Picture::Painted, &mut shown.picture);
        let plain_curves = shown.clone().curves(true);
        if !self.options.traces() && plain_curves.curve_tolerance(None) == self.curves() {
            shown = plain_curves;
        }
        shown.fmt(f)
    }
}

pub(super) fn merge_rule_for(space: Space) -> MergeBy {
    match space {
        Space::Raw => MergeBy::Color,
        _ => MergeBy::Objects,
    }
}
