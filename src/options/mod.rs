//! Every choice, checked as it is set, and what becomes of those that are left open.

pub(crate) mod auto;
pub(crate) mod check;
mod detail;
mod kinds;
mod marks;
mod named;
pub(crate) mod palette;
mod paper;
mod settings;
mod settle;

pub(crate) use detail::Place;
pub use kinds::{Device, Kernel, MergeBy, Picture, Preset, Search};
pub(crate) use marks::{Mark, Point, Prompt};
pub use palette::Palette;
pub use paper::Paper;
pub(crate) use settings::Climbing;
pub(crate) use settings::DEFAULT_COMPACTNESS;
pub use settings::Settings;
pub(crate) use settle::Scene;

use crate::error::{Result, ensure};
use crate::progress::Progress;
use crate::raster::{MAX_BANDS, Space, check_white};
use crate::sam::Model;

/// Every choice, from the range to the inks. What is not set is left to the
/// [preset](Self::preset) or the picture, until it is [settled](Self::settle).
///
/// Options are equal if they ask for the same result, whatever their search, device and progress.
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
    /// From 0.
    pub(crate) bands: Option<Vec<usize>>,
    pub(crate) spatial: Option<Spatial>,
    pub(crate) range: Option<Vec<f64>>,
    pub(crate) kernel: Option<Kernel>,
    pub(crate) tolerance: Option<f64>,
    pub(crate) max_steps: Option<usize>,
    pub(crate) fast: Option<Fast>,
    pub(crate) min_size: Option<usize>,
    pub(crate) superpixels: Option<usize>,
    pub(crate) compactness: Option<f64>,
    pub(crate) merge_by: Option<MergeBy>,
    pub(crate) model: Option<Model>,
    pub(crate) cut: Option<Cut>,
    pub(crate) inks: Option<InkChoice>,
    pub(crate) curves: Option<CurveChoice>,
    pub(crate) simplify: Option<f64>,
    pub(crate) picture: Option<Picture>,
    pub(crate) keeps_detail: Option<bool>,
    pub(crate) detailed: Vec<Place>,
    pub(crate) steady: Option<bool>,
    pub(crate) paper: Option<Paper>,
    pub(crate) is_stacked: bool,
    pub(crate) drops_ground: bool,
    pub(crate) quality: Option<u8>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) trims: bool,
    pub(crate) background: Option<[u8; 3]>,
    pub(crate) means: Means,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Spatial {
    Pixels(f64),
    InProportion,
}

/// Which results come from the fast mode.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Fast {
    None,
    Regions,
    All,
}

/// Where the merge tree is cut.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cut {
    Count(usize),
    Strength(f64),
}

/// What the regions are painted with.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum InkChoice {
    OwnColors,
    Fitted(usize),
    Given(Palette),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CurveChoice {
    Off,
    On,
    /// They stray this many pixels at most.
    Within(f64),
}

/// How the work is done. That changes no result, so all are equal.
#[derive(Debug, Clone)]
pub(crate) struct Means {
    pub search: Option<Search>,
    pub device: Device,
    pub keeps_positions: bool,
    pub progress: Progress,
    /// The margin that a block gets at first, in radii. A climb that leaves it starts again.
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
    pub fn has_window(&self) -> bool {
        self.search != Some(Search::KdTree)
    }
}

impl PartialEq for Means {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The filter.
impl Options {
    /// With everything left open.
    pub fn new() -> Self {
        Self::default()
    }

    /// A look that chooses what the other options leave open, in whichever order they are set.
    pub fn preset(mut self, preset: Preset) -> Self {
        self.preset = Some(preset);
        self
    }

    /// The reach in pixels; 8 by default. Larger smooths more widely and takes longer.
    ///
    /// # Errors
    ///
    /// Unless it is from 1 to 256.
    pub fn spatial(mut self, pixels: f64) -> Result<Self> {
        let pixels = check::within("spatial", pixels, 1.0..=256.0)?;
        self.spatial = Some(Spatial::Pixels(pixels));
        Ok(self)
    }

    /// A [`spatial`](Self::spatial) reach in proportion to a picture of this size: the root of its
    /// pixels over 64, from 8 to 256.
    pub fn spatial_for(width: usize, height: usize) -> f64 {
        let side = (width as f64 * height as f64).sqrt();
        ((10.0 * side / 64.0).round() / 10.0).clamp(8.0, 256.0)
    }

    /// The reach in colour: ΔE in Lab and Luv, the samples' own units in raw. Larger joins colours
    /// that differ more. By default it follows the picture's contrast and noise.
    ///
    /// # Errors
    ///
    /// If it is not positive and finite.
    pub fn range(self, range: f64) -> Result<Self> {
        self.range_per_band(&[range])
    }

    /// A [`range`](Self::range) for each band that counts, in [`Space::Raw`].
    ///
    /// # Errors
    ///
    /// If there is none, or one is not positive and finite.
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

    /// The colour space. By default Lab for 8-bit grey, 8-bit or 16-bit RGB and float RGB from
    /// about 0 to 1, and raw for all else or when [`bands`](Self::bands) is set. With a stated
    /// [white](Self::white) it is Lab for any one or three bands.
    pub fn space(mut self, space: Space) -> Self {
        self.space = Some(space);
        self
    }

    /// The sample value of white, as [`Raster::with_white`](crate::Raster::with_white) states it.
    ///
    /// # Errors
    ///
    /// If it is not positive and finite.
    pub fn white(mut self, value: f64) -> Result<Self> {
        check_white(value)?;
        self.white = Some(value);
        Ok(self)
    }

    /// The bands that count, numbered from 1. The others are not smoothed, but are painted and
    /// measured.
    ///
    /// # Errors
    ///
    /// If there are none or over 256, or one is 0 or comes twice.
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

    /// The kernel; flat by default.
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.kernel = Some(kernel);
        self
    }

    /// A climb stops after a step shorter than this many radii; 0.02 by default. Larger stops
    /// sooner.
    ///
    /// # Errors
    ///
    /// If it is negative or not finite.
    pub fn tolerance(mut self, radii: f64) -> Result<Self> {
        self.tolerance = Some(check::not_negative("tolerance", radii)?);
        Ok(self)
    }

    /// A climb stops after this many steps; 100 by default. 0 leaves the picture as it is.
    pub fn max_steps(mut self, steps: usize) -> Self {
        self.max_steps = Some(steps);
        self
    }

    /// Trades exact modes for speed: only a coarse grid of pixels climbs, and the others follow the
    /// one nearby that is closest in colour. A wide radius then costs little more than a narrow
    /// one. It needs [`Search::Window`].
    ///
    /// By default superpixels, paintings and posters have it. So do the regions of a photo of over
    /// two megapixels, though not its smoothed picture, unless a kernel or a search is chosen.
    pub fn fast(mut self, fast: bool) -> Self {
        self.fast = Some(if fast { Fast::All } else { Fast::None });
        self
    }

    /// Takes over the space, the two radii, the minimum size, the kernel, the steps and the fast
    /// mode of `settings`, to filter another picture alike. [`Settings::options`] has all the rest
    /// too.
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

/// The regions.
impl Options {
    /// The smallest region, in pixels. Larger absorbs more detail. By default it follows the
    /// picture's size.
    ///
    /// # Errors
    ///
    /// If it is 0.
    pub fn min_size(mut self, pixels: usize) -> Result<Self> {
        self.min_size = Some(check::count("min_size", pixels)?);
        Ok(self)
    }

    /// This many [superpixels](crate::Superpixels) in place of the usual fine regions.
    ///
    /// # Errors
    ///
    /// If it is 0.
    pub fn superpixels(mut self, count: usize) -> Result<Self> {
        self.superpixels = Some(check::count("superpixels", count)?);
        Ok(self)
    }

    /// How much position counts in superpixels; 1 by default. Larger makes them rounder, and
    /// smaller follows edges more closely.
    ///
    /// # Errors
    ///
    /// Unless it is from 0.001 to 1000.
    pub fn compactness(mut self, compactness: f64) -> Result<Self> {
        self.compactness = Some(check::compactness(compactness)?);
        Ok(self)
    }

    /// Merges down to this many regions, or the nearest count that exists. It replaces any other
    /// cut.
    ///
    /// # Errors
    ///
    /// If it is 0.
    pub fn regions(mut self, count: usize) -> Result<Self> {
        self.cut = Some(Cut::Count(check::count("regions", count)?));
        Ok(self)
    }

    /// Merges across borders up to this strength. 0.5 finds a photo's objects. It replaces any
    /// other cut.
    ///
    /// # Errors
    ///
    /// Unless it is from 0 (join none) to 1 (join all).
    pub fn merge(mut self, strength: f64) -> Result<Self> {
        self.cut = Some(Cut::Strength(check::merge(strength)?));
        Ok(self)
    }

    /// How neighbours are ranked for merging. By default by objects, and by colour in raw unless
    /// there is a [model](Self::model).
    pub fn merge_by(mut self, rule: MergeBy) -> Self {
        self.merge_by = Some(rule);
        self
    }

    /// A model that knows whole things, for merging by objects and for cut-outs. It takes seconds
    /// for each picture.
    pub fn model(mut self, model: Model) -> Self {
        self.model = Some(model);
        self
    }
}

/// The look.
impl Options {
    /// Paints with at most this many colours, in place of any palette. Small, distinct things such
    /// as lips keep theirs. The regions stay as they are.
    ///
    /// # Errors
    ///
    /// Unless it is from 1 to 1024.
    pub fn colors(mut self, count: usize) -> Result<Self> {
        self.inks = Some(InkChoice::Fitted(check::colors(count)?));
        Ok(self)
    }

    /// Paints each region in its own colour, whatever the preset.
    pub fn all_colors(mut self) -> Self {
        self.inks = Some(InkChoice::OwnColors);
        self
    }

    /// Paints each region with the nearest of these colours. The picture is then in 8-bit sRGB.
    pub fn palette(mut self, palette: Palette) -> Self {
        self.inks = Some(InkChoice::Given(palette));
        self
    }

    /// Smooth borders: anti-aliased in the painted picture, and Béziers in SVG.
    pub fn curves(mut self, curves: bool) -> Self {
        self.curves = Some(if curves {
            CurveChoice::On
        } else {
            CurveChoice::Off
        });
        self
    }

    /// How many pixels a polygon or a curve may stray from the border. Larger gives fewer points.
    /// By default it is 1 in SVG and for curves, and else 0.
    ///
    /// # Errors
    ///
    /// If it is negative or not finite.
    pub fn simplify(mut self, pixels: f64) -> Result<Self> {
        self.simplify = Some(check::not_negative("simplify", pixels)?);
        Ok(self)
    }

    /// The main picture. By default it is the painted one, unless the preset's is smoothed and no
    /// option shapes or paints regions.
    pub fn picture(mut self, picture: Picture) -> Self {
        self.picture = Some(picture);
        self
    }

    /// In a [`Series`](crate::Series) or a [`FrameFilter`](crate::FrameFilter), keeps the last frame's
    /// modes, regions and inks wherever the picture has not changed, and
    /// [tracks](crate::Pipeline::tracks) the regions. Paintings and posters have it by default. A number of
    /// regions or superpixels then holds only for the first frame of a scene.
    pub fn steady(mut self, steady: bool) -> Self {
        self.steady = Some(steady);
        self
    }
}

/// The outputs.
impl Options {
    /// The size of the sheet and of the SVG. The regions then become areas of one ink, each with room
    /// for its number and a brush, so larger paper gives more detail. It needs inks.
    pub fn paper(mut self, paper: Paper) -> Self {
        self.paper = Some(paper);
        self
    }

    /// In SVG, lays the inks' shapes over each other, and not side by side. It needs inks.
    pub fn stacked(mut self, stacked: bool) -> Self {
        self.is_stacked = stacked;
        self
    }

    /// In SVG, leaves out the ink that most of the picture's frame has. It needs inks.
    pub fn drop_ground(mut self, drops: bool) -> Self {
        self.drops_ground = drops;
        self
    }

    /// The quality of a saved JPEG; 95 by default. Lower gives a smaller file.
    ///
    /// # Errors
    ///
    /// Unless it is from 1 to 100.
    pub fn quality(mut self, quality: usize) -> Result<Self> {
        self.quality = Some(check::within("quality", quality as f64, 1.0..=100.0)? as u8);
        Ok(self)
    }
}

/// How the work is done. The same settings give the same results.
impl Options {
    /// The search; the window by default.
    pub fn search(mut self, search: Search) -> Self {
        self.means.search = Some(search);
        self
    }

    /// Where the climbs run; the processor by default. A GPU needs [`Search::Window`].
    pub fn device(mut self, device: Device) -> Self {
        self.means.device = device;
        self
    }

    /// Keeps where each mode lies, for [`Modes::positions`](crate::Modes::positions). That takes
    /// four more bytes for each pixel.
    pub fn keep_positions(mut self, keep: bool) -> Self {
        self.means.keeps_positions = keep;
        self
    }

    /// A handle through which another thread can watch or cancel the call. Later calls on its
    /// result heed it too, unless they are given a handle of their own.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.means.progress = progress;
        self
    }
}
