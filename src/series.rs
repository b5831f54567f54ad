//! One set of automatic values, and one palette, for several images.

use std::fmt;
use std::num::NonZero;

use crate::describe::Regions;
use crate::error::Result;
use crate::options::auto::{ColorSurvey, FrameSummary};
use crate::options::{FineMethod, Options, Settings};
use crate::pipeline::Pipeline;
use crate::raster::{Colors, Raster};
use crate::steady::{CarriedState, Past, Watcher};

/// Largest number of a stack's pages that are examined to choose the automatic settings and the
/// palette for the whole stack. Set by hand.
const MAX_SAMPLED_PAGES: usize = 16;
/// A sampled page is thinned to about this many pixels before the palette is fitted. Set by hand.
const PIXELS_PER_SAMPLED_PAGE: usize = 60_000;
/// The palette is fitted anew once more than this fraction of a frame has colours that it was not
/// fitted to. A larger fraction keeps a palette for longer. Set by hand.
const MAX_NEW_COLORS: f64 = 0.1;
/// Fraction of a frame that may have new colours before the palette is fitted anew, within one
/// scene in steady (flicker-free) mode. It is higher than [`MAX_NEW_COLORS`], the limit elsewhere,
/// because there a new palette shows as a jump, and new objects get their colours one at a time.
const MAX_NEW_COLORS_IN_SCENE: f64 = 0.25;

/// The pages of a stack or the frames of a clip, which share their automatic values and the palette
/// of [`Options::colors`].
///
/// A [sampled](Self::sampled) series chooses those values once. Any other series chooses them from
/// its first image, whose results are then those of a lone [`Pipeline`]. It chooses anew whenever
/// an image has another size, another contrast or other colours, as in a fade.
///
/// In a [steady](Options::steady) series, each image also starts from the results of the one
/// before. So ask for those results before you take the next image.
///
/// ```
/// use modeseek::{Options, Raster, Series};
///
/// let frame = |level: u16| Raster::new(4, 1, 1, [0, 0, level, level]);
/// let mut series = Series::new(&Options::new());
/// let mut range = |level| Ok::<_, modeseek::Error>(series.take(frame(level)?)?.settings().range()[0]);
/// assert_eq!([range(0)?, range(500)?, range(520)?], [1.0, 50.0, 50.0]);
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Clone)]
pub struct Series {
    options: Options,
    shared: Option<SharedValues>,
    /// Whether the automatic settings and the palette were chosen from a sample of all the pages,
    /// and so never change.
    is_sampled: bool,
    /// The number of times that automatic values have been chosen.
    choices: usize,
    watcher: Option<Watcher>,
    /// The results of the previous frame.
    carried_state: CarriedState,
    /// Number of track numbers given out so far. A track number identifies one region across
    /// frames.
    tracks: i64,
    /// Whether the previous frame was the first of its scene.
    was_scene_cut: bool,
}

/// The settings and the palette that the images of a series share, and a summary of the image that
/// they were chosen for.
#[derive(Clone)]
struct SharedValues {
    settings: Settings,
    /// The regions that the palette was fitted to, once there is a fitted palette.
    palette: Option<Regions>,
    summary: FrameSummary,
}

/// What is kept of a page that was sampled to choose the settings and the palette of a whole stack.
struct SampledPage {
    /// A rank of how much the page shows, by which blank pages are passed over: the number of
    /// channels with more than noise in them, and whether it has several colours at all.
    content: (usize, bool),
    values: SharedValues,
    /// A subsampled copy of the page, with every `step`-th pixel along each axis.
    thinned: Raster,
    step: NonZero<usize>,
}

impl Series {
    /// Creates a series for images that arrive one after another. They will share their automatic
    /// values and their palette, so that they get the same look.
    pub fn new(options: &Options) -> Self {
        let mut options = options.clone();
        // Made explicit, since settings have no preset from which it would follow.
        if options.is_steady() {
            options.steady = Some(true);
        }
        Self {
            options,
            shared: None,
            is_sampled: false,
            choices: 0,
            watcher: None,
            carried_state: CarriedState::default(),
            tracks: 0,
            was_scene_cut: false,
        }
    }

    /// Creates a series for `count` images that can be read in any order, such as a stack's pages.
    ///
    /// `read` is called with up to 16 evenly spread indices. The shared values are those of the
    /// median image among the ones that are not blank, and the palette is fitted to all of them.
    ///
    /// # Errors
    ///
    /// Fails if `read` does, or if the options do not suit an image.
    pub fn sampled<E: From<crate::Error>>(
        options: &Options,
        count: usize,
        mut read: impl FnMut(usize) -> std::result::Result<Raster, E>,
    ) -> std::result::Result<Self, E> {
        let (series, size) = (Self::new(options), count.min(MAX_SAMPLED_PAGES));
        let mut sample = Vec::new();
        for index in (0..size).map(|nth| (2 * nth + 1) * count / (2 * size)) {
            sample.push(SampledPage::new(read(index)?, &series.options)?);
        }
        let shared = typical_page(&sample).map(|page| page.with_palette_for(&sample));
        Ok(Self {
            shared: shared.transpose()?,
            is_sampled: true,
            choices: 1,
            ..series
        })
    }

    /// Returns the pipeline for the next image. If the shared palette depends on this image, its
    /// regions are computed at once.
    ///
    /// # Errors
    ///
    /// Fails where [`Pipeline::new`] does, and if those regions cannot be computed.
    pub fn take(&mut self, image: impl Into<Raster>) -> Result<Pipeline> {
        let image = self.options.applied_to(image.into());
        let colors = self.options.colors_of(&image)?;
        let mut past = self
            .options
            .is_steady()
            .then(|| self.compare_with_previous(&colors));
        let is_in_scene = past.as_ref().is_some_and(|past| past.change.is_some());
        let is_scene_cut = past.is_some() && !is_in_scene;
        // One scene cut after another is a fast movement, during which the palette should stay.
        if is_scene_cut && !self.was_scene_cut && !self.is_sampled {
            self.shared = None;
        }
        self.was_scene_cut = is_scene_cut;

        let choices_before = self.choices;
        let settings = self.settle(&colors, is_in_scene)?;
        let has_new_values = self.choices > choices_before;
        if let Some(past) = &mut past {
            self.adapt_past(past, &settings, has_new_values, &image);
        }
        if is_scene_cut {
            self.watcher = Some(Watcher::new(&colors, &settings));
        }
        let pipeline = Pipeline::settled(image.clone(), &self.options, settings)?.following(past);
        self.carried_state = pipeline.carried_state();
        // A page that is unlike the sampled ones stands alone.
        let palette = match self.is_sampled && has_new_values {
            true => None,
            false => self.shared_palette(&pipeline)?,
        };
        Ok(pipeline.sharing_palette(palette))
    }

    /// Returns the previous frame's results, and what has changed between it and `colors`.
    fn compare_with_previous(&mut self, colors: &Colors) -> Past {
        let carried_state = std::mem::take(&mut self.carried_state);
        if let Some((_, tracks)) = carried_state.regions.get() {
            self.tracks = tracks.count;
        }
        let watcher = self.watcher.as_mut();
        Past {
            change: watcher.and_then(|watcher| watcher.see(colors, &carried_state)),
            carried_state,
            tracks: self.tracks,
        }
    }

    /// Returns the settings for the next image: the shared ones if they suit it, and else new ones.
    /// `is_in_scene` says whether the image continues a scene of a steady series.
    pub(crate) fn settle(&mut self, colors: &Colors, is_in_scene: bool) -> Result<Settings> {
        let summary = FrameSummary::new(colors);
        let size = [colors.width(), colors.height()];
        let suits = |shared: &&SharedValues| match self.is_sampled {
            true => shared.summary.is_of_kind(&summary),
            false => shared.settings.facts.0.size == size && shared.suits(&summary, is_in_scene),
        };
        if let Some(shared) = self.shared.as_ref().filter(suits) {
            return Ok(shared.settings.clone());
        }
        let settings = self.options.settle_colors(colors)?;
        self.choices += 1;
        if !self.is_sampled {
            self.shared = Some(SharedValues {
                settings: settings.clone(),
                palette: None,
                summary,
            });
        }
        Ok(settings)
    }

    /// Adjusts what a video frame may reuse from earlier frames. If the automatic values are new,
    /// or the results depend on the whole image, the whole frame is computed again. Unless the
    /// values are new, the shared palette is also scaled by the change in brightness, to follow a
    /// fade.
    fn adapt_past(
        &mut self,
        past: &mut Past,
        settings: &Settings,
        has_new_values: bool,
        image: &Raster,
    ) {
        let Some(change) = &mut past.change else {
            return;
        };
        if has_new_values || !settings.is_local() {
            change.look_at_all([image.width(), image.height()]);
        }
        if has_new_values {
            (past.carried_state.inks, past.carried_state.drawn) = Default::default();
            self.watcher
                .iter_mut()
                .for_each(|watcher| watcher.backdrop = None);
        } else if !self.is_sampled
            && let Some(palette) = self
                .shared
                .as_mut()
                .and_then(|shared| shared.palette.as_mut())
        {
            palette.light_inks(change.gain);
        }
    }

    /// Returns the regions that hold the series' shared palette, or `None` if the settings fit no
    /// palette. The first image gives the palette. In steady (flicker-free) mode, a new object in
    /// the image of `pipeline` may take over one of its colours.
    fn shared_palette(&mut self, pipeline: &Pipeline) -> Result<Option<Regions>> {
        let Some((shared, count)) = self.shared.as_mut().zip(fitted_colors(pipeline.settings()))
        else {
            return Ok(None);
        };
        match &mut shared.palette {
            None => shared.palette = Some(pipeline.colored()?.clone()),
            Some(palette) if self.options.is_steady() && !self.is_sampled => {
                let frame = pipeline.clone().sharing_palette(Some(palette.clone()));
                palette.admit_to_inks(frame.plain()?, frame.poster_masses()?, count);
            }
            Some(_) => {}
        }
        Ok(shared.palette.clone())
    }

    /// Makes the next image start anew, as after a cut to another scene. No track number is used again.
    pub(crate) fn reset(&mut self) {
        (self.shared, self.watcher) = (None, None);
    }

    /// Returns the options that the series was created with.
    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// Returns the shared settings, once they have been chosen.
    pub(crate) fn settings(&self) -> Option<&Settings> {
        self.shared.as_ref().map(|shared| &shared.settings)
    }

    /// Returns how often the automatic values have been chosen. While that is 1, all the images
    /// have had the same ones.
    pub fn choices(&self) -> usize {
        self.choices
    }
}

impl fmt::Debug for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Series")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

/// Returns the number of colours in the palette that is to be fitted to the regions, if there is
/// one. It is `None` when a drawing is traced, since tracing finds its own colours.
fn fitted_colors(settings: &Settings) -> Option<usize> {
    settings
        .colors()
        .filter(|_| settings.method != FineMethod::Trace)
}

impl SharedValues {
    /// Returns whether these settings and this palette can serve another frame: it must have a
    /// similar contrast, and few colours that the palette lacks. More are allowed if it
    /// `is_in_scene`, which means that it continues a scene in steady (flicker-free) mode.
    fn suits(&self, frame: &FrameSummary, is_in_scene: bool) -> bool {
        let range_of = |channel| self.settings.range_of(channel);
        let max_new = if is_in_scene {
            MAX_NEW_COLORS_IN_SCENE
        } else {
            MAX_NEW_COLORS
        };
        frame.is_like(&self.summary)
            && (self.palette.is_none() || frame.strange_share(&self.summary, range_of) <= max_new)
    }
}

impl SampledPage {
    fn new(image: Raster, options: &Options) -> Result<Self> {
        let image = options.applied_to(image);
        let colors = options.colors_of(&image)?;
        let step = (image.pixels() / PIXELS_PER_SAMPLED_PAGE).isqrt();
        let step = NonZero::new(step).unwrap_or(NonZero::<usize>::MIN);
        Ok(Self {
            content: (
                ColorSurvey::new(&colors, 1.0).lively_channels(),
                colors.has_several_colors(),
            ),
            values: SharedValues {
                settings: options.settle_colors(&colors)?,
                palette: None,
                summary: FrameSummary::new(&colors),
            },
            thinned: image.thinned(step),
            step,
        })
    }

    /// Returns this page's settings together with a palette for the whole stack. If the settings
    /// ask for one, it is fitted to the regions of a contact sheet of all the pages in `sample`.
    fn with_palette_for(&self, sample: &[Self]) -> Result<SharedValues> {
        let mut values = self.values.clone();
        if fitted_colors(&values.settings).is_some() {
            let sheet = self
                .thinned
                .contact_sheet(sample.iter().map(|page| &page.thinned));
            let mut options = values.settings.thinned(self.step);
            options.marks.clear();
            options.detailed.clear();
            options.cut = None;
            values.palette = Some(Pipeline::new(sheet, &options)?.colored()?.clone());
        }
        Ok(values)
    }
}

/// Returns the sampled page whose settings the whole stack will use. Among the pages that are least
/// blank, it is the one with the median range (the filter's radius in colour).
fn typical_page(sample: &[SampledPage]) -> Option<&SampledPage> {
    let most = sample.iter().map(|page| page.content).max()?;
    let mut pages = Vec::from_iter(sample.iter().filter(|page| page.content == most));
    let total_range = |page: &SampledPage| page.values.settings.range().iter().sum::<f64>();
    pages.sort_by(|a, b| total_range(a).total_cmp(&total_range(b)));
    Some(pages[(pages.len() - 1) / 2])
}
