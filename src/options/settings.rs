//! The final value of every option, as the stages read it.

use std::sync::OnceLock;

use super::{
    Cut, DetailArea, Device, ImageFacts, Kernel, Mark, Means, MergeBy, Options, Palette,
    PaletteChoice, Paper, Picture, Prompt, Search,
};
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::{Colors, Raster, Space};
use crate::sam::Model;

/// The default weight of position against colour in superpixels.
pub(crate) const DEFAULT_COMPACTNESS: f64 = 1.0;
/// The smallest spatial radius that scaling gives, in pixels. It keeps diagonal neighbours in reach.
pub(super) const MIN_REDUCED_RADIUS: f64 = 1.5;
/// Where detail is kept, the merger's regions may be this many times smaller than the minimum size.
/// A larger value keeps finer eyes, and gives a poster more shapes. Chosen on portraits.
const DETAIL_SIZE_DIVISOR: usize = 12;
/// The spatial radius and the range that smooth the most important parts of an image, as fractions of
/// the settings' own. With smaller ones, a face in a painting looks like the photo. Chosen by eye.
const DETAIL_BANDWIDTHS: [f64; 2] = [0.4, 0.6];

/// The values in use for one image: [`Options`] with nothing left to a preset or to the image.
///
/// Settings print as the command's flags that give the same bytes. With the feature `io`, they
/// serialise as a map from each option's name to its value.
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
    pub(crate) input: InputSettings,

    // The filter.
    pub(crate) space: Space,
    pub(crate) range: Vec<f64>,
    pub(crate) climbing: Climbing,
    pub(crate) has_fast_regions: bool,
    /// Whether a colour photo is smoothed on a pyramid, in step with its noise.
    pub(crate) denoises: bool,

    // The fine regions.
    pub(crate) method: FineMethod,
    pub(crate) min_size: usize,
    /// Whether the borders of the mean shift regions are relaxed.
    pub(crate) relaxes: bool,
    /// The factor by which the image is reduced while its regions are found, or 1.
    pub(crate) zoom: usize,
    /// The areas that get extra detail, or `None` if no detail is kept at all.
    pub(crate) detail: Option<Vec<DetailArea>>,

    // The cut.
    pub(crate) model: Option<Model>,
    pub(crate) merge_by: MergeBy,
    pub(crate) cut: Option<Cut>,

    // The look.
    pub(crate) palette: PaletteChoice,
    pub(crate) paper: Option<Paper>,
    pub(crate) curves: Option<f64>,

    /// The clicks, boxes and strokes that choose the cut-out, in their order.
    pub(crate) marks: Vec<Mark>,
    pub(crate) picture: Picture,
    pub(crate) output: OutputSettings,
    /// Whether each frame of a series starts from the results of the one before.
    pub(crate) is_steady: bool,

    /// The image that these values were chosen for.
    pub(crate) facts: Ignored<ImageFacts>,
    /// These values as options, once [`Self::options`] has been called.
    pub(super) as_options: Ignored<OnceLock<Options>>,
}

/// A field that has no effect on any result, and that comparisons therefore ignore.
#[derive(Debug, Clone)]
pub(crate) struct Ignored<T>(pub T);

impl<T> PartialEq for Ignored<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// How the input's samples are to be understood.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct InputSettings {
    /// The sample value of white, where it overrides the image's.
    pub white: Option<f64>,
    /// The indices of the bands that count, from 0, or `None` for all bands.
    pub bands: Option<Vec<usize>>,
}

/// How each pixel climbs to its mode. These values depend on the image's size, but not on its colours.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Climbing {
    /// The spatial radius, in pixels.
    pub spatial: f64,
    pub kernel: Kernel,
    /// The step length, in radii, below which a climb ends.
    pub tolerance: f64,
    pub max_steps: usize,
    /// Whether the fast mode was chosen.
    pub fast: bool,
    pub means: Means,
}

impl Climbing {
    /// Returns whether only a coarse grid of pixels climbs. That is the fast mode, unless there are
    /// no steps to take and every pixel stays exactly as it is.
    pub fn is_sparse(&self) -> bool {
        self.fast && self.max_steps > 0
    }
}

/// The method that gives the fine regions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FineMethod {
    /// Neighbouring pixels with similar modes are joined.
    MeanShift,
    /// The modes are grouped into `count` regions of similar size.
    Superpixels { count: usize, compactness: f64 },
    /// The flat colours of a drawing are traced, with no filter.
    Trace,
}

/// The choices that apply only while a finished result is shown or written.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct OutputSettings {
    /// How many pixels polygons may stray, or `None` for the format's default.
    pub simplify: Option<f64>,
    pub is_stacked: bool,
    pub drops_ground: bool,
    /// The JPEG quality, or `None` for the default.
    pub quality: Option<u8>,
    pub trims: bool,
    pub background: Option<[u8; 3]>,
}

impl Settings {
    /// Returns the colour space in which colours are compared.
    pub fn space(&self) -> Space {
        self.space
    }

    /// Returns the sample value of white, if the options state one.
    pub fn white(&self) -> Option<f64> {
        self.input.white
    }

    /// Returns the numbers of the bands that count, from 1. The list is empty if all bands count.
    pub fn bands(&self) -> Vec<usize> {
        Vec::from_iter(self.input.bands.iter().flatten().map(|band| band + 1))
    }

    /// Returns the kernel's radius in position, in pixels.
    pub fn spatial(&self) -> f64 {
        self.climbing.spatial
    }

    /// Returns the kernel's radius in colour: one value, or one for each band that counts.
    pub fn range(&self) -> &[f64] {
        &self.range
    }

    /// Returns the kernel, which says how a sample's weight falls with its distance.
    pub fn kernel(&self) -> Kernel {
        self.climbing.kernel
    }

    /// Returns the step length, in radii, below which a pixel's climb ends.
    pub fn tolerance(&self) -> f64 {
        self.climbing.tolerance
    }

    /// Returns the largest number of steps in one pixel's climb.
    pub fn max_steps(&self) -> usize {
        self.climbing.max_steps
    }

    /// Returns whether the smoothed image comes from the fast mode, whose modes are approximate.
    pub fn is_fast(&self) -> bool {
        self.climbing.fast
    }

    /// Returns whether the regions come from the fast mode. For a photo they do by default,
    /// while its smoothed image stays exact.
    pub fn has_fast_regions(&self) -> bool {
        self.has_fast_regions
    }

    /// Returns the method that finds the samples within the kernel's reach.
    pub fn search(&self) -> Search {
        self.climbing.means.search.unwrap_or_default()
    }

    /// Returns the device that the filter is asked to run on.
    pub fn device(&self) -> Device {
        self.climbing.means.device
    }

    /// Returns the area of the smallest region, in pixels.
    pub fn min_size(&self) -> usize {
        self.min_size
    }

    /// Returns whether the borders of the regions are relaxed into smooth curves.
    pub fn relaxes(&self) -> bool {
        self.relaxes
    }

    /// Returns the number of superpixels and their compactness, if the fine regions are superpixels.
    pub fn superpixels(&self) -> Option<(usize, f64)> {
        match self.method {
            FineMethod::Superpixels { count, compactness } => Some((count, compactness)),
            _ => None,
        }
    }

    /// Returns the rule that ranks neighbouring regions for merging.
    pub fn merge_by(&self) -> MergeBy {
        self.merge_by
    }

    /// Returns the neural network that finds whole objects, if one was asked for.
    pub fn model(&self) -> Option<&Model> {
        self.model.as_ref()
    }

    /// Returns the largest number of palette colours, if the palette is taken from the image.
    pub fn colors(&self) -> Option<usize> {
        match self.palette {
            PaletteChoice::Fitted(count) => Some(count),
            _ => None,
        }
    }

    /// Returns the palette that the caller gave, if any.
    pub fn palette(&self) -> Option<&Palette> {
        self.palette.given()
    }

    /// Returns whether the parts that matter most, such as faces and lettering, keep more detail.
    pub fn keeps_detail(&self) -> bool {
        self.detail.is_some()
    }

    /// Returns whether the painted picture is in 8-bit sRGB, and not in the input's own bands and
    /// sample type. That is so with a given palette, and for a trace.
    pub fn paints_in_srgb(&self) -> bool {
        self.palette().is_some() || self.method == FineMethod::Trace
    }

    /// Returns how many pixels the smooth borders may stray, or `None` if borders follow the pixels.
    pub fn curves(&self) -> Option<f64> {
        self.curves
    }

    /// Returns how many pixels polygons may stray, or `None` if that is left to their format.
    pub fn simplify(&self) -> Option<f64> {
        self.output.simplify
    }

    /// Returns whether the main picture is the painted or the smoothed one.
    pub fn picture(&self) -> Picture {
        self.picture
    }

    /// Returns whether these settings and `other` give one image the same modes.
    pub fn filters_like(&self, other: &Self) -> bool {
        (&self.input, self.space, &self.range) == (&other.input, other.space, &other.range)
            && (&self.climbing, self.has_fast_regions) == (&other.climbing, other.has_fast_regions)
    }

    /// Returns the range of one channel, counted from 0.
    pub(crate) fn range_of(&self, channel: usize) -> f64 {
        self.range[channel % self.range.len()]
    }

    /// Returns whether the regions are painted from a limited palette: fitted, given or traced.
    pub(crate) fn has_palette(&self) -> bool {
        self.palette != PaletteChoice::None || self.method == FineMethod::Trace
    }

    /// Returns whether the cut-out is chosen by a click or a box.
    pub(crate) fn has_prompts(&self) -> bool {
        self.marks.iter().any(|mark| mark.prompt().is_some())
    }

    /// Returns whether extra detail is asked for on the object at some point, which needs the model.
    pub(crate) fn has_detail_points(&self) -> bool {
        let mut places = self.detail.iter().flatten();
        places.any(|place| matches!(place, DetailArea::Prompt(Prompt::Click { .. })))
    }

    /// Returns whether a crop of an image gets much the same regions as it has within the whole.
    pub(crate) fn is_local(&self) -> bool {
        self.cut.is_none()
            && self.superpixels().is_none()
            && self.detail.as_ref().is_none_or(Vec::is_empty)
    }

    /// Returns `image` with the value of white that these settings state, if they state one.
    pub(crate) fn applied_to(&self, mut image: Raster) -> Raster {
        image.metadata.white = self.input.white.or(image.metadata.white);
        image
    }

    /// Returns the bands of `image` that count, in the colour space of these settings. The settings
    /// must have been [applied to](Self::applied_to) the image.
    pub(crate) fn colors_of<'a>(&self, image: &'a Raster) -> Result<Colors<'a>> {
        Colors::new(image, Some(self.space), self.input.bands.as_deref())
    }

    /// Returns the settings whose modes are the ones that the regions come from.
    pub(crate) fn for_regions(&self) -> Self {
        self.changed(|settings| settings.climbing.fast = self.has_fast_regions)
    }

    /// Returns whether the fine regions are the shapes of a poster: areas of one palette colour
    /// whose borders were relaxed together with that palette.
    pub(crate) fn has_poster_shapes(&self) -> bool {
        self.relaxes && self.keeps_detail() && self.palette != PaletteChoice::None
    }

    /// Returns the settings for the merger's regions that relaxing starts from. They are for the
    /// reduced copy if there is one, which holds just the bands that count.
    pub(crate) fn for_working_image(&self) -> Self {
        self.for_regions().changed(|settings| {
            // Regions under the minimum size may turn out to be important.
            let finer = if self.keeps_detail() {
                DETAIL_SIZE_DIVISOR
            } else {
                1
            };
            settings.min_size = self.min_size.div_ceil(finer * self.zoom * self.zoom);
            if self.zoom > 1 {
                settings.climbing.spatial =
                    (self.spatial() / self.zoom as f64).max(MIN_REDUCED_RADIUS);
                settings.input = InputSettings::default();
            }
        })
    }

    /// Returns the settings of the gentler filter that smooths the important parts of the image.
    pub(crate) fn for_detail(&self) -> Self {
        let [of_spatial, of_range] = DETAIL_BANDWIDTHS;
        self.changed(|settings| {
            settings.climbing.spatial = (of_spatial * self.spatial()).max(MIN_REDUCED_RADIUS);
            settings
                .range
                .iter_mut()
                .for_each(|range| *range *= of_range);
        })
    }

    /// Returns the settings that filter all bands of another image with these radii.
    pub(crate) fn for_plain_filter(&self, spatial: f64, range: Vec<f64>) -> Self {
        self.changed(|settings| {
            settings.input = InputSettings::default();
            (settings.climbing.spatial, settings.range) = (spatial, range);
        })
    }

    /// Returns the same settings with another handle for watching and cancelling the work.
    pub(crate) fn with_progress(&self, progress: Progress) -> Self {
        self.changed(|settings| settings.climbing.means.progress = progress)
    }

    fn changed(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut settings = self.clone();
        settings.as_options.0.take();
        change(&mut settings);
        settings
    }
}
