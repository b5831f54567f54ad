//! Every choice that steers a result.
//!
//! [`Options`] checks each value as it is set, and remembers which ones were left open. `settle`
//! fills those in for one image, which gives [`Settings`]. `stages` says which settings each stage
//! of the pipeline reads, and `rules` which options go together.

pub(crate) mod auto;
pub(crate) mod check;
mod detail;
mod export;
mod framing;
mod kinds;
mod marks;
mod named;
pub(crate) mod palette;
mod paper;
mod rules;
mod settings;
mod settle;
mod stages;

pub(crate) use detail::DetailArea;
use framing::{Framing, Margin};
pub use kinds::{Device, Kernel, MergeBy, Picture, Preset, Search};
pub(crate) use marks::{Mark, Point, Prompt};
pub use palette::Palette;
pub use paper::Paper;
use settings::OutputSettings;
pub use settings::Settings;
pub(crate) use settings::{Climbing, DEFAULT_COMPACTNESS, FineMethod};
pub(crate) use settle::ImageFacts;
pub use stages::Stage;

use crate::error::{Result, ensure};
use crate::progress::Progress;
use crate::raster::{MAX_BANDS, Space, check_white};
use crate::sam::Model;

/// Every choice that steers a result, from the mean shift filter's radii to the palette.
///
/// An option that is not set is left to the [preset](Self::preset) or to the image, and gets its
/// value when the options are [settled](Self::settle). Two sets of options are equal if they ask
/// for the same results, whatever their search, device and progress.
///
/// ```
/// let options = modeseek::Options::new().spatial(12.0)?.range(6.5)?.regions(40)?;
/// assert_eq!(options.to_string(), "-s 12 -r 6.5 --regions 40");
/// assert!(options.spatial(-1.0).is_err());
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Options {
    pub(crate) preset: Option<Preset>,
    pub(crate) space: Option<Space>,
    pub(crate) white: Option<f64>,
    /// The indices, from 0, of the bands that the filter and the segmentation use, or `None` for
    /// all.
    pub(crate) bands: Option<Vec<usize>>,
    pub(crate) spatial: Option<Spatial>,
    pub(crate) range: Option<Vec<f64>>,
    pub(crate) kernel: Option<Kernel>,
    pub(crate) tolerance: Option<f64>,
    pub(crate) max_steps: Option<usize>,
    pub(crate) fast: Option<Fast>,
    pub(crate) min_size: Option<usize>,
    pub(crate) relax: Option<bool>,
    pub(crate) superpixels: Option<usize>,
    pub(crate) compactness: Option<f64>,
    pub(crate) merge_by: Option<MergeBy>,
    pub(crate) model: Option<Model>,
    pub(crate) cut: Option<Cut>,
    pub(crate) palette: Option<PaletteChoice>,
    pub(crate) curves: Option<CurveChoice>,
    pub(crate) picture: Option<Picture>,
    pub(crate) keeps_detail: Option<bool>,
    pub(crate) detailed: Vec<DetailArea>,
    pub(crate) steady: Option<bool>,
    pub(crate) paper: Option<Paper>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) output: OutputSettings,
    pub(crate) means: Means,
}

/// The kernel's spatial radius as the user gave it: in pixels, or left to scale with the image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Spatial {
    Pixels(f64),
    /// A spatial radius in proportion to the size of the image.
    InProportion,
}

/// Which results come from the fast mode, in which mean shift runs only from a coarse grid of
/// pixels: none, only the regions, or the smoothed image too.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Fast {
    None,
    Regions,
    All,
}

/// The level of the region hierarchy that is output: the one with this number of regions, or the
/// one in which all borders up to this strength, from 0 to 1, are merged away.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    Count(usize),
    Strength(f64),
}

/// Which colours the regions are painted with.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum PaletteChoice {
    /// Each region has its own mean colour.
    None,
    /// At most this many colours are fitted to the image.
    Fitted(usize),
    /// Each region gets the nearest of these colours.
    Given(Palette),
}

impl PaletteChoice {
    fn given(&self) -> Option<&Palette> {
        match self {
            Self::Given(palette) => Some(palette),
            _ => None,
        }
    }
}

/// Whether region borders are drawn as smooth curves. With `On`, the distance that they may stray
/// comes from the `simplify` option, the preset or the default.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CurveChoice {
    Off,
    On,
    /// Curves that stray from the border by at most this many pixels.
    Within(f64),
}

/// The options for how the filter does its work, such as its search method and device. Only
/// `keeps_positions` has an effect on what it returns, so comparisons ignore the other fields.
#[derive(Debug, Clone)]
pub(crate) struct Means {
    pub search: Option<Search>,
    pub device: Device,
    pub keeps_positions: bool,
    pub progress: Progress,
    /// The margin of pixels that is first loaded around a block (a rectangle of the image that is
    /// filtered at once), in multiples of the spatial radius. A pixel whose mean shift path leaves
    /// the margin is redone with a wider one.
    pub first_margin: f64,
}

impl Default for Means {
    fn default() -> Self {
        Self {
            search: None,
            device: Device::default(),
            keeps_positions: false,
            progress: Progress::new(),
            // On photos, hardly a climb goes further.
            first_margin: 5.0,
        }
    }
}

impl Means {
    /// Returns whether mean shift finds the pixels within its kernel by scanning a window of the
    /// image, and not with a k-d tree.
    pub fn has_window(&self) -> bool {
        self.search != Some(Search::KdTree)
    }
}

impl PartialEq for Means {
    fn eq(&self, other: &Self) -> bool {
        self.keeps_positions == other.keeps_positions
    }
}

/// Options of the mean shift filter.
impl Options {
    /// Creates options with nothing set, so that every value is a default or is chosen from the
    /// image.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a look, such as a poster, that chooses the options which are left open. Other options
    /// override it, whether they are set before or after it.
    pub fn preset(mut self, preset: Preset) -> Self {
        self.preset = Some(preset);
        self
    }

    /// Sets the kernel's radius in position, in pixels. The default is 8. A larger radius smooths
    /// more widely and takes longer.
    ///
    /// # Errors
    ///
    /// Fails unless the value is from 1 to 256.
    pub fn spatial(mut self, pixels: f64) -> Result<Self> {
        let pixels = check::within("spatial", pixels, 1.0..=256.0)?;
        self.spatial = Some(Spatial::Pixels(pixels));
        Ok(self)
    }

    /// Returns a [`spatial`](Self::spatial) radius for the filter, in pixels, in proportion to an
    /// image of this size: the square root of its pixel count divided by 64, kept between 8 and
    /// 256.
    pub fn spatial_for(width: usize, height: usize) -> f64 {
        let side = (width as f64 * height as f64).sqrt();
        ((10.0 * side / 64.0).round() / 10.0).clamp(8.0, 256.0)
    }

    /// Sets the kernel's radius in colour: ΔE in Lab and Luv, and the samples' own units in raw. A
    /// larger range joins colours that differ more. By default it follows the image's contrast and
    /// noise.
    ///
    /// # Errors
    ///
    /// Fails if the value is not positive and finite.
    pub fn range(self, range: f64) -> Result<Self> {
        self.range_per_band(&[range])
    }

    /// Sets a separate [`range`](Self::range), the kernel's radius in colour, for each band that
    /// the filter uses, in that band's own units. This needs [`Space::Raw`].
    ///
    /// # Errors
    ///
    /// Fails if the list is empty, or if a value is not positive and finite.
    pub fn range_per_band(mut self, ranges: &[f64]) -> Result<Self> {
        ensure!(!ranges.is_empty(), InvalidOption, "`range` needs a value");
        for range in ranges {
            ensure!(
                *range > 0.0 && range.is_finite(),
                InvalidOption,
                "`range` must be positive and finite, not {range}"
            );
        }
        self.range = Some(ranges.to_vec());
        Ok(self)
    }

    /// Sets the colour space in which colours are compared.
    ///
    /// The default is Lab for a photo: 8-bit grey, 8-bit or 16-bit RGB, or float RGB from about 0
    /// to 1. It is raw for any other image, and when [`bands`](Self::bands) is set. With a stated
    /// [`white`](Self::white), any image of one or three bands counts as a photo.
    pub fn space(mut self, space: Space) -> Self {
        self.space = Some(space);
        self
    }

    /// Sets the sample value of white, such as 4095 for 12-bit data in a 16-bit image. It overrides
    /// [`Raster::with_white`](crate::Raster::with_white).
    ///
    /// # Errors
    ///
    /// Fails if the value is not positive and finite.
    pub fn white(mut self, value: f64) -> Result<Self> {
        check_white(value)?;
        self.white = Some(value);
        Ok(self)
    }

    /// Chooses the bands that the filter and the regions go by, numbered from 1. The other bands
    /// are not smoothed, but are still painted and measured.
    ///
    /// # Errors
    ///
    /// Fails if the list is empty or longer than 256, or if a number is 0 or comes twice.
    pub fn bands(mut self, bands: &[usize]) -> Result<Self> {
        ensure!(
            bands.len() <= MAX_BANDS,
            InvalidOption,
            "`bands` names too many bands, and {MAX_BANDS} can count"
        );
        let distinct: std::collections::HashSet<_> = bands.iter().collect();
        ensure!(
            !bands.is_empty() && !bands.contains(&0) && distinct.len() == bands.len(),
            InvalidOption,
            "`bands` must be distinct band numbers that count from 1, not {bands:?}"
        );
        self.bands = Some(bands.iter().map(|band| band - 1).collect());
        Ok(self)
    }

    /// Sets how a sample's weight falls with its distance. The default is [`Kernel::Flat`].
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.kernel = Some(kernel);
        self
    }

    /// Sets the convergence threshold: a pixel's mean shift iteration ends after a step shorter
    /// than this fraction of the kernel's radius. The default is 0.02. A larger tolerance stops
    /// sooner.
    ///
    /// # Errors
    ///
    /// Fails if the value is negative or not finite.
    pub fn tolerance(mut self, radii: f64) -> Result<Self> {
        self.tolerance = Some(check::not_negative("tolerance", radii)?);
        Ok(self)
    }

    /// Sets the largest number of mean shift iterations for each pixel. The default is 100, and 0
    /// leaves the image as it is.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.max_steps = Some(steps);
        self
    }

    /// Turns the fast mode on or off. In it, mean shift runs only from a coarse grid of pixels, and
    /// every other pixel takes the mode of the nearby grid pixel that is closest in colour. A wide
    /// radius then costs little more than a narrow one. It needs [`Search::Window`].
    ///
    /// By default it is on for superpixels, paintings and posters. It is also on for the regions of
    /// a photo of over two megapixels, though not for its smoothed image, unless a kernel or a
    /// search is chosen.
    pub fn fast(mut self, fast: bool) -> Self {
        self.fast = Some(if fast { Fast::All } else { Fast::None });
        self
    }

    /// Copies the colour space, the spatial and colour radii, the minimum region size, the kernel,
    /// the iteration limit and the fast mode from `settings`, so that another image is filtered in
    /// the same way. [`Settings::options`] has all the other values too.
    ///
    /// ```
    /// use modeseek::{Options, Raster, filter};
    ///
    /// let first = filter(Raster::new(3, 1, 1, [0u16, 500, 900])?, &Options::new())?;
    /// let alike = Options::new().settings(first.settings());
    /// let second = filter(Raster::new(2, 1, 1, [7u16, 8])?, &alike)?;
    /// assert_eq!(second.settings(), first.settings());
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    pub fn settings(self, settings: &Settings) -> Self {
        let chosen = settings.options().clone();
        Self {
            space: chosen.space,
            range: chosen.range,
            min_size: chosen.min_size,
            spatial: chosen.spatial,
            kernel: chosen.kernel,
            max_steps: chosen.max_steps,
            fast: chosen.fast,
            ..self
        }
    }
}

/// Options that shape the regions.
impl Options {
    /// Sets the area of the smallest region, in pixels. A larger size absorbs more detail. By
    /// default it follows the size of the image.
    ///
    /// # Errors
    ///
    /// Fails if the value is 0.
    pub fn min_size(mut self, pixels: usize) -> Result<Self> {
        self.min_size = Some(check::count("min_size", pixels)?);
        Ok(self)
    }

    /// Turns the relaxing of borders on or off. It is on by default for a photo, and never applies
    /// to raw data, superpixels or a trace.
    ///
    /// Relaxing straightens faint, ragged borders into smooth curves, while strong edges and the
    /// regions' areas stay. It also lets the regions of a large photo be found on a reduced copy.
    pub fn relax(mut self, relaxes: bool) -> Self {
        self.relax = Some(relaxes);
        self
    }

    /// Makes the fine regions (the over-segmentation that any merging starts from) exactly this
    /// many [superpixels](crate::Superpixels) of similar size.
    ///
    /// # Errors
    ///
    /// Fails if the value is 0.
    pub fn superpixels(mut self, count: usize) -> Result<Self> {
        self.superpixels = Some(check::count("superpixels", count)?);
        Ok(self)
    }

    /// Sets how much position counts against colour in superpixels. The default is 1. A larger
    /// value makes them rounder, and a smaller one makes them follow edges more closely.
    ///
    /// # Errors
    ///
    /// Fails unless the value is from 0.001 to 1000.
    pub fn compactness(mut self, compactness: f64) -> Result<Self> {
        self.compactness = Some(check::compactness(compactness)?);
        Ok(self)
    }

    /// Merges the regions of the over-segmentation down to this many, or to the nearest count that
    /// exists. This replaces any earlier call of this method or of [`merge`](Self::merge).
    ///
    /// # Errors
    ///
    /// Fails if the value is 0.
    pub fn regions(mut self, count: usize) -> Result<Self> {
        self.cut = Some(Cut::Count(check::count("regions", count)?));
        Ok(self)
    }

    /// Merges the regions of the over-segmentation across all borders up to this strength, on a
    /// scale from 0 to 1. In a photo, 0.5 leaves about one region for each object. This replaces
    /// any earlier call of this method or of [`regions`](Self::regions).
    ///
    /// # Errors
    ///
    /// Fails unless the value is from 0 (join none) to 1 (join all).
    pub fn merge(mut self, strength: f64) -> Result<Self> {
        self.cut = Some(Cut::Strength(check::merge(strength)?));
        Ok(self)
    }

    /// Sets the rule that ranks neighbouring regions for merging. The default is
    /// [`MergeBy::Objects`], or [`MergeBy::Color`] for raw data with no [model](Self::model).
    pub fn merge_by(mut self, rule: MergeBy) -> Self {
        self.merge_by = Some(rule);
        self
    }

    /// Adds a neural network that recognises whole objects, for merging and for cut-outs. It takes
    /// a few seconds for each image.
    pub fn model(mut self, model: Model) -> Self {
        self.model = Some(model);
        self
    }
}

/// Options for how the regions are painted.
impl Options {
    /// Paints the regions with at most this many colours, which are fitted to the image. Small
    /// features of a distinct colour, such as lips, keep it. This replaces any
    /// [`palette`](Self::palette), and leaves the labels as they are.
    ///
    /// # Errors
    ///
    /// Fails unless the value is from 1 to 1024.
    pub fn colors(mut self, count: usize) -> Result<Self> {
        self.palette = Some(PaletteChoice::Fitted(check::colors(count)?));
        Ok(self)
    }

    /// Paints each region in its own mean colour, even if the preset has a palette.
    pub fn all_colors(mut self) -> Self {
        self.palette = Some(PaletteChoice::None);
        self
    }

    /// Paints each region with the nearest colour of `palette`. The painted picture is then in
    /// 8-bit sRGB.
    pub fn palette(mut self, palette: Palette) -> Self {
        self.palette = Some(PaletteChoice::Given(palette));
        self
    }

    /// Turns smooth borders on or off. They are anti-aliased in the painted picture, and Bézier
    /// curves in SVG.
    pub fn curves(mut self, curves: bool) -> Self {
        self.curves = Some(if curves {
            CurveChoice::On
        } else {
            CurveChoice::Off
        });
        self
    }

    /// Sets how many pixels a polygon or a curve may stray from the true border. A larger distance
    /// gives fewer points. The default is 1 in SVG and for curves, and 0 in other formats.
    ///
    /// # Errors
    ///
    /// Fails if the value is negative or not finite.
    pub fn simplify(mut self, pixels: f64) -> Result<Self> {
        self.output.simplify = Some(check::not_negative("simplify", pixels)?);
        Ok(self)
    }

    /// Chooses the main output: the painted picture, in which each region has one colour, or the
    /// smoothed one that the filter gives. It is the painted one by default, except with a
    /// smoothing preset when no other option shapes or paints the regions.
    pub fn picture(mut self, picture: Picture) -> Self {
        self.picture = Some(picture);
        self
    }

    /// Turns steady mode, which keeps video from flickering, on or off for a
    /// [`Series`](crate::Series) or a [`FrameFilter`](crate::FrameFilter). Each frame then keeps
    /// the modes, regions and colours of the frame before wherever the image has not changed, and
    /// the regions are [tracked](crate::Pipeline::tracks) from frame to frame.
    ///
    /// It is on by default for paintings and posters. A count of regions or superpixels then holds
    /// only for the first frame of a scene.
    pub fn steady(mut self, steady: bool) -> Self {
        self.steady = Some(steady);
        self
    }
}

/// Options that each apply to one kind of output, such as a printed sheet, SVG or JPEG.
impl Options {
    /// Sets the paper size of the paint-by-numbers sheet and of the SVG. The regions then become
    /// areas of one colour, each with room for its number and a brush, so larger paper gives more
    /// detail. It needs [`colors`](Self::colors) or a [`palette`](Self::palette).
    pub fn paper(mut self, paper: Paper) -> Self {
        self.paper = Some(paper);
        self
    }

    /// Lays the shapes of an SVG over each other, one colour on the next, and not side by side. It
    /// needs [`colors`](Self::colors) or a [`palette`](Self::palette).
    pub fn stacked(mut self, stacked: bool) -> Self {
        self.output.is_stacked = stacked;
        self
    }

    /// Leaves the background out of an SVG. The background is the palette colour that covers most
    /// of the image's edge. It needs [`colors`](Self::colors) or a [`palette`](Self::palette).
    pub fn drop_ground(mut self, drops: bool) -> Self {
        self.output.drops_ground = drops;
        self
    }

    /// Sets the quality of a saved JPEG or WebP. A lower quality gives a smaller file. By default
    /// JPEG has 95, and WebP is lossless.
    ///
    /// # Errors
    ///
    /// Fails unless the value is from 1 to 100.
    pub fn quality(mut self, quality: usize) -> Result<Self> {
        self.output.quality = Some(check::within("quality", quality as f64, 1.0..=100.0)? as u8);
        Ok(self)
    }
}

/// Options for how the work is done. They change no result.
impl Options {
    /// Sets the method that finds the samples within the kernel's reach. The default is
    /// [`Search::Window`].
    pub fn search(mut self, search: Search) -> Self {
        self.means.search = Some(search);
        self
    }

    /// Sets the device that runs the filter. The default is the processor. A GPU needs
    /// [`Search::Window`].
    pub fn device(mut self, device: Device) -> Self {
        self.means.device = device;
        self
    }

    /// Keeps the position in the image to which each pixel's mean shift converged, as well as its
    /// colour, for [`Modes::positions`](crate::Modes::positions). That takes four more bytes for
    /// each pixel.
    pub fn keep_positions(mut self, keep: bool) -> Self {
        self.means.keeps_positions = keep;
        self
    }

    /// Attaches a handle through which another thread can watch or cancel the work. Later calls on
    /// a result use the same handle, unless they are given another.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.means.progress = progress;
        self
    }
}

/// Accessors for the command, which needs a few options before it has read an image.
impl Options {
    /// Returns the numbers, from 1, of the bands that were chosen for filtering and segmenting. The
    /// list is empty if all bands are used.
    #[doc(hidden)]
    pub fn band_numbers(&self) -> Vec<usize> {
        self.bands.iter().flatten().map(|band| band + 1).collect()
    }

    /// Returns the device, such as a GPU, that the filter was asked to run on.
    #[doc(hidden)]
    pub fn wanted_device(&self) -> Device {
        self.means.device
    }

    /// Returns the neural network that was asked for to recognise objects, if any.
    #[doc(hidden)]
    pub fn given_model(&self) -> Option<&Model> {
        self.model.as_ref()
    }

    /// Returns the palette that the caller gave, if any.
    fn given_palette(&self) -> Option<&Palette> {
        self.palette.as_ref()?.given()
    }
}
