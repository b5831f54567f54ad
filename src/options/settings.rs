//! The final value of every option, as the stages read it.

use std::sync::OnceLock;

use super::{
    Cut, DetailArea, Device, Framing, ImageFacts, Kernel, Mark, Means, MergeBy, Options, Palette,
    PaletteChoice, Paper, Picture, Prompt, Search,
};
use crate::error::Result;
use crate::progress::Progress;
use crate::raster::{Colors, Raster, Space};
use crate::sam::Model;

/// The default weight of position against colour in superpixels.
pub(crate) const DEFAULT_COMPACTNESS: f64 = 1.0;
/// Lower limit, in pixels, of a spatial radius that is scaled down, such as for a reduced copy of
/// the image. It keeps diagonal neighbours within the kernel.
pub(super) const MIN_REDUCED_RADIUS: f64 = 1.5;
/// The spatial radius, in pixels, that a photo's reduced copy keeps if the photo's own is at least
/// twice that. Under it every pixel would climb in the fast mode, which takes three times as long
/// and gains 0.02 dB on camera photos.
const DRAFT_RADIUS: f64 = 4.0;
/// Largest number of mean shift steps on a photo's reduced copy. Climbing to the end gains 0.01 dB
/// on camera photos.
const DRAFT_STEPS: usize = 3;
/// Largest number of mean shift steps in the gentler smoothing of an image's most important parts.
/// Chosen by eye: more steps take twice as long, and only flatten a face further.
const DETAIL_STEPS: usize = 2;
/// Factor by which the minimum region size is lowered for the first over-segmentation when the
/// `detail` option is on, so that small but important features can survive. A larger value keeps
/// finer eyes, and gives a poster more shapes. Chosen on portraits.
const DETAIL_SIZE_DIVISOR: usize = 12;
/// Factors on the filter's spatial radius and colour radius, for the gentler smoothing of an
/// image's most important parts, such as faces. With smaller ones, a face in a painting looks like
/// the photo. Chosen by eye.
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
    /// Whether the denoise preset applies. A colour photo is then filtered at each level of an
    /// image pyramid, with colour radii that follow its noise at that level.
    pub(crate) denoises: bool,

    // The fine regions.
    pub(crate) method: FineMethod,
    pub(crate) min_size: usize,
    /// Whether the borders of the mean shift regions are relaxed, which straightens faint, ragged
    /// borders and leaves strong edges in place.
    pub(crate) relaxes: bool,
    /// The factor by which the image's width and height are divided while its regions are found. It
    /// is 1 if they are found at full size.
    pub(crate) zoom: usize,
    /// Whether these are the settings of a photo's reduced copy. Its regions are only a draft,
    /// since their borders are relaxed and then placed again at full size.
    pub(crate) is_draft: bool,
    /// The areas that the user named to be smoothed less and keep smaller regions. The list is
    /// empty if important parts are only found automatically, and `None` if the `detail` option is
    /// off.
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
    /// Whether each frame of a video or series starts from the results of the one before, which
    /// avoids flicker.
    pub(crate) is_steady: bool,

    /// The size, colour space and other facts of the image that these settings were chosen for.
    pub(crate) facts: Ignored<ImageFacts>,
    /// A cache of these settings in the form of options, which [`Self::options`] fills on its first
    /// call.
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

/// How the input's samples are to be understood: which value is white, and which bands are used.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct InputSettings {
    /// The sample value of white, where it overrides the image's.
    pub white: Option<f64>,
    /// The indices, from 0, of the bands that the filter and the segmentation use, or `None` for
    /// all.
    pub bands: Option<Vec<usize>>,
}

/// The parameters of the mean shift iteration by which each pixel climbs to its mode, apart from
/// the colour radius. They depend on the image's size, but not on its colours.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Climbing {
    /// The kernel's spatial radius, in pixels.
    pub spatial: f64,
    pub kernel: Kernel,
    /// The convergence threshold: a pixel's mean shift iteration ends after a step shorter than
    /// this fraction of the kernel's radius.
    pub tolerance: f64,
    pub max_steps: usize,
    /// Whether the fast mode was chosen, in which mean shift runs only from a coarse grid of
    /// pixels.
    pub fast: bool,
    pub means: Means,
}

impl Climbing {
    /// Returns whether mean shift runs only from a coarse grid of pixels. That is so in the fast
    /// mode, unless the iteration limit is 0 and every pixel stays exactly as it is.
    pub fn is_sparse(&self) -> bool {
        self.fast && self.max_steps > 0
    }
}

/// The method that gives the fine regions, which are the over-segmentation that any merging starts
/// from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FineMethod {
    /// Neighbouring pixels whose mean shift modes are similar are joined into regions.
    MeanShift,
    /// The filtered pixels are grouped into `count` superpixels of similar size. A larger
    /// `compactness` makes them rounder.
    Superpixels { count: usize, compactness: f64 },
    /// The regions are the areas of flat colour in a drawing, such as a logo. No mean shift filter
    /// runs.
    Trace,
    /// The regions are the separate objects on a background, which belongs to no region. No mean
    /// shift filter runs.
    Count,
}

/// The choices that apply only while a finished result is shown or written.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct OutputSettings {
    /// How many pixels a simplified polygon may stray from its region's true border, or `None` for
    /// the output format's default.
    pub simplify: Option<f64>,
    pub is_stacked: bool,
    pub drops_ground: bool,
    /// The quality of JPEG and WebP, or `None` for the format's default.
    pub quality: Option<u8>,
    pub framing: Framing,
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

    /// Returns the numbers, from 1, of the bands that were chosen for filtering and segmenting. The
    /// list is empty if all bands are used.
    pub fn bands(&self) -> Vec<usize> {
        Vec::from_iter(self.input.bands.iter().flatten().map(|band| band + 1))
    }

    /// Returns the kernel's radius in position, in pixels.
    pub fn spatial(&self) -> f64 {
        self.climbing.spatial
    }

    /// Returns the kernel's radius in colour, in ΔE or in the units of raw data: one value, or one
    /// for each band that the filter uses.
    pub fn range(&self) -> &[f64] {
        &self.range
    }

    /// Returns the kernel, which says how a sample's weight falls with its distance.
    pub fn kernel(&self) -> Kernel {
        self.climbing.kernel
    }

    /// Returns the convergence threshold: a pixel's mean shift iteration ends after a step shorter
    /// than this fraction of the kernel's radius.
    pub fn tolerance(&self) -> f64 {
        self.climbing.tolerance
    }

    /// Returns the largest number of mean shift iterations for each pixel.
    pub fn max_steps(&self) -> usize {
        self.climbing.max_steps
    }

    /// Returns whether the smoothed image comes from the fast mode, which approximates the modes by
    /// running mean shift only from a coarse grid of pixels.
    pub fn is_fast(&self) -> bool {
        self.climbing.fast
    }

    /// Returns whether the regions come from the fast mode, which runs mean shift only from a
    /// coarse grid of pixels. For a photo they do by default, while its smoothed image stays exact.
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

    /// Returns whether the borders of the regions are relaxed, which straightens faint, ragged
    /// borders and leaves strong edges in place.
    pub fn relaxes(&self) -> bool {
        self.relaxes
    }

    /// Returns the number of superpixels and their compactness (the weight of position against
    /// colour), or `None` unless the image is divided into superpixels.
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

    /// Returns whether the picture of filled regions is in 8-bit sRGB, and not in the input's own
    /// bands and sample type. That is so if the user gave a palette, or if a drawing is traced.
    pub fn paints_in_srgb(&self) -> bool {
        self.palette().is_some() || self.method == FineMethod::Trace
    }

    /// Returns how many pixels the smooth curves may stray from the regions' true borders, or
    /// `None` if borders are drawn along the pixels' edges.
    pub fn curves(&self) -> Option<f64> {
        self.curves
    }

    /// Returns how many pixels a simplified polygon may stray from its region's true border, or
    /// `None` if that is left to the output format.
    pub fn simplify(&self) -> Option<f64> {
        self.output.simplify
    }

    /// Returns which picture is the main output: the painted one, in which each region has one
    /// colour, or the smoothed one that the filter gives.
    pub fn picture(&self) -> Picture {
        self.picture
    }

    /// Returns whether the mean shift filter gives the same result on one image under these
    /// settings and under `other`.
    pub fn filters_like(&self, other: &Self) -> bool {
        (&self.input, self.space, &self.range) == (&other.input, other.space, &other.range)
            && (&self.climbing, self.has_fast_regions) == (&other.climbing, other.has_fast_regions)
    }

    /// Returns the kernel's radius in colour along one channel, counted from 0.
    pub(crate) fn range_of(&self, channel: usize) -> f64 {
        self.range[channel % self.range.len()]
    }

    /// Returns whether the regions are painted from a limited palette, whether fitted to the image,
    /// given by the user or taken from a traced drawing.
    pub(crate) fn has_palette(&self) -> bool {
        self.palette != PaletteChoice::None || self.method == FineMethod::Trace
    }

    /// Returns whether the cut-out is chosen by a click or a box.
    pub(crate) fn has_prompts(&self) -> bool {
        self.marks.iter().any(|mark| mark.prompt().is_some())
    }

    /// Returns whether the user clicked on an object that is to keep extra detail. Finding that
    /// object needs the neural network.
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

    /// Returns a view of the bands of `image` that the filter uses, in the colour space of these
    /// settings. Their value of white must already have been [applied to](Self::applied_to) the
    /// image.
    pub(crate) fn colors_of<'a>(&self, image: &'a Raster) -> Result<Colors<'a>> {
        Colors::new(image, Some(self.space), self.input.bands.as_deref())
    }

    /// Returns the settings of the filter run that the regions are made from. They differ from
    /// these only in the fast mode, which the regions may use while the smoothed image does not.
    pub(crate) fn for_regions(&self) -> Self {
        self.changed(|settings| settings.climbing.fast = self.has_fast_regions)
    }

    /// Returns whether the fine regions are the shapes of a poster: areas of one palette colour
    /// whose borders were relaxed together with that palette.
    pub(crate) fn has_poster_shapes(&self) -> bool {
        self.relaxes && self.keeps_detail() && self.palette != PaletteChoice::None
    }

    /// Returns the settings for the first over-segmentation, whose borders are smoothed afterwards.
    /// If that runs on a reduced copy of the image, the spatial radius and the minimum size are
    /// scaled to match, and all of the copy's bands are used.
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
                let least = (self.spatial() / 2.0).clamp(MIN_REDUCED_RADIUS, DRAFT_RADIUS);
                settings.climbing.spatial = (self.spatial() / self.zoom as f64).max(least);
                settings.climbing.max_steps = self.climbing.max_steps.min(DRAFT_STEPS);
                settings.is_draft = true;
                settings.input = InputSettings::default();
            }
        })
    }

    /// Returns these settings with smaller spatial and colour radii, for the gentler filter that
    /// smooths the important parts of the image, such as faces.
    pub(crate) fn for_detail(&self) -> Self {
        let [of_spatial, of_range] = DETAIL_BANDWIDTHS;
        self.changed(|settings| {
            settings.climbing.max_steps = self.climbing.max_steps.min(DETAIL_STEPS);
            settings.climbing.spatial = (of_spatial * self.spatial()).max(MIN_REDUCED_RADIUS);
            settings
                .range
                .iter_mut()
                .for_each(|range| *range *= of_range);
        })
    }

    /// Returns these settings with the given spatial radius, in pixels, and colour radii, and with
    /// no choice of bands or of white. They are for filtering all bands of an intermediate image.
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
