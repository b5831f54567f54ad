//! One set of values and inks for several pictures.

use std::fmt;
use std::num::NonZero;

use crate::describe::Regions;
use crate::error::Result;
use crate::options::auto::{FrameSummary, Survey};
use crate::options::{Options, Settings};
use crate::pipeline::Pipeline;
use crate::raster::Raster;
use crate::steady::{CarriedState, Past, Watcher};

/// So many pages of a stack are enough to choose from.
const SAMPLE_SIZE: usize = 16;
/// The inks are fitted to about this many pixels of each.
const PIXELS_PER_SAMPLE: usize = 60_000;
/// They are fitted anew once more than this share of a picture has colours that they were not fitted to.
const MOST_STRANGE: f64 = 0.1;
/// The same within a steady scene, where new inks show as a jump, and new things get theirs one by one.
const MOST_STRANGE_IN_SCENE: f64 = 0.25;

/// The pages of a stack or the frames of a clip, which share their automatic values and the inks of
/// [`Options::colors`].
///
/// With a [sample](Self::sampled) those are chosen once. Else they are chosen from the first
/// picture, and anew whenever one has another contrast or other colours, as in a fade. In a
/// [steady](Options::steady) series each picture also starts from the results of the one before, so
/// ask for those before you take the next.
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
    model: Option<Chosen>,
    is_sampled: bool,
    choices: usize,
    watcher: Option<Watcher>,
    carried_state: CarriedState,
    /// The tracks that there have been.
    tracks: i64,
    /// The last picture was the first of its scene.
    was_cut: bool,
}

/// What was chosen, and how the picture looked that it was chosen for.
#[derive(Clone)]
struct Chosen {
    settings: Settings,
    inks: Option<Regions>,
    frame_summary: FrameSummary,
}

/// What is kept of one page of a sample.
struct Sampled {
    /// The channels that show more than noise, and whether any shows even that.
    liveliness: (usize, bool),
    model: Chosen,
    thinned: Raster,
    step: NonZero<usize>,
}

impl Series {
    /// For pictures that come one after another.
    pub fn new(options: &Options) -> Self {
        let mut options = options.clone();
        // The settings then say so, though they have no preset.
        if options.is_steady() {
            options.steady = Some(true);
        }
        Self {
            options,
            model: None,
            is_sampled: false,
            choices: 0,
            watcher: None,
            carried_state: CarriedState::default(),
            tracks: 0,
            was_cut: false,
        }
    }

    /// For `count` pictures that can be read in any order. `read` is called for up to 16 indices,
    /// spread evenly. The values are those of the median one that is not blank, and the inks are
    /// fitted to them all.
    ///
    /// # Errors
    ///
    /// If `read` fails, or the options do not suit a picture.
    pub fn sampled<E: From<crate::Error>>(
        options: &Options,
        count: usize,
        mut read: impl FnMut(usize) -> std::result::Result<Raster, E>,
    ) -> std::result::Result<Self, E> {
        let (series, size) = (Self::new(options), count.min(SAMPLE_SIZE));
        let mut sample = Vec::new();
        for index in (0..size).map(|nth| (2 * nth + 1) * count / (2 * size)) {
            sample.push(Sampled::new(read(index)?, &series.options)?);
        }
        let model = typical(&sample).map(|typical| with_inks(typical, &sample));
        Ok(Self {
            model: model.transpose()?,
            is_sampled: true,
            choices: 1,
            ..series
        })
    }

    /// The pipeline for the next picture. If it is to give or to change the inks, its regions are found at once.
    ///
    /// # Errors
    ///
    /// As [`Pipeline`].
    pub fn take(&mut self, image: impl Into<Raster>) -> Result<Pipeline> {
        let image = self.options.applied_to(image.into());
        let colors = self.options.colors_of(&image)?;
        let past = self.options.is_steady().then(|| {
            self.tracks = self
                .carried_state
                .regions
                .get()
                .map_or(self.tracks, |(_, own)| own.count);
            Past {
                change: self
                    .watcher
                    .as_mut()
                    .and_then(|watcher| watcher.see(&colors, &self.carried_state)),
                carried_state: std::mem::take(&mut self.carried_state),
                tracks: self.tracks,
            }
        });
        let is_cut = past.as_ref().is_some_and(|past| past.change.is_none());
        // One cut after another is a fast move, in which the inks had better stay.
        if !std::mem::replace(&mut self.was_cut, is_cut) && is_cut && !self.is_sampled {
            self.model = None;
        }
        let pipeline = self.pipeline(image.clone(), FrameSummary::new(&colors), past)?;
        if is_cut {
            self.watcher = Some(Watcher::new(&colors, pipeline.settings()));
        }
        self.carried_state = pipeline.carried_state();
        Ok(pipeline)
    }

    fn pipeline(
        &mut self,
        image: Raster,
        frame_summary: FrameSummary,
        mut past: Option<Past>,
    ) -> Result<Pipeline> {
        let is_sampled = self.is_sampled;
        let most_strange = match past.as_ref().is_some_and(|past| past.change.is_some()) {
            true => MOST_STRANGE_IN_SCENE,
            false => MOST_STRANGE,
        };
        let suits = |model: &&mut Chosen| match is_sampled {
            true => model.frame_summary.is_of_kind(&frame_summary),
            false => model.suits(&frame_summary, most_strange),
        };
        let mut model = self.model.as_mut().filter(suits);
        if let Some(Past {
            change: Some(change),
            carried_state,
            ..
        }) = &mut past
        {
            if model.is_none() || !self.options.is_local() {
                change.look_at_all([image.width(), image.height()]);
            }
            match &mut model {
                None => {
                    (carried_state.inks, carried_state.drawn) = Default::default();
                    self.watcher.iter_mut().for_each(|own| own.backdrop = None);
                }
                Some(Chosen {
                    inks: Some(inks), ..
                }) if !is_sampled => inks.light_inks(change.gain),
                Some(_) => {}
            }
        }
        if let Some(Chosen { settings, inks, .. }) = model {
            let pipeline = Pipeline::settled(image, &self.options, settings.clone())?;
            let pipeline = pipeline.after(past);
            if let Some((inks, most)) = inks.as_mut().zip(settings.colors())
                && self.options.is_steady()
                && !is_sampled
            {
                inks.admit_to_inks(pipeline.plain()?, most);
            }
            return Ok(pipeline.with_ink_model(inks.clone()));
        }
        self.choices += 1;
        let pipeline = Pipeline::new(image, &self.options)?.after(past);
        if self.is_sampled {
            return Ok(pipeline);
        }
        let inks = fitted_inks(&pipeline)?;
        self.model = Some(Chosen {
            settings: pipeline.settings().clone(),
            inks: inks.clone(),
            frame_summary,
        });
        Ok(pipeline.with_ink_model(inks))
    }

    /// Lets the next picture start anew, as after a cut to another scene. No track's number is used again.
    pub(crate) fn reset(&mut self) {
        (self.model, self.watcher) = (None, None);
    }

    /// How often the values have been chosen. While that is 1, all pictures have the same.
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

impl Chosen {
    fn suits(&self, frame_summary: &FrameSummary, most_strange: f64) -> bool {
        let range_of = |channel| self.settings.range_of(channel);
        frame_summary.is_like(&self.frame_summary)
            && (self.inks.is_none()
                || frame_summary.strange_share(&self.frame_summary, range_of) <= most_strange)
    }
}

impl Sampled {
    fn new(image: Raster, options: &Options) -> Result<Self> {
        let image = options.applied_to(image);
        let colors = options.colors_of(&image)?;
        let step = (image.pixels() / PIXELS_PER_SAMPLE).isqrt();
        let step = NonZero::new(step).unwrap_or(NonZero::<usize>::MIN);
        Ok(Self {
            liveliness: (
                Survey::new(&colors, 1.0).lively_channels(),
                colors.has_several_colors(),
            ),
            model: Chosen {
                settings: options.settle_colors(&colors)?,
                inks: None,
                frame_summary: FrameSummary::new(&colors),
            },
            thinned: image.thinned(step),
            step,
        })
    }
}

/// Of the pages that show the most, the one with the median range.
fn typical(sample: &[Sampled]) -> Option<&Sampled> {
    let most = sample.iter().map(|page| page.liveliness).max()?;
    let mut lively = Vec::from_iter(sample.iter().filter(|page| page.liveliness == most));
    let breadth = |page: &Sampled| page.model.settings.range().iter().sum::<f64>();
    lively.sort_by(|a, b| breadth(a).total_cmp(&breadth(b)));
    Some(lively[(lively.len() - 1) / 2])
}

/// The model of the `typical` page, with inks from a contact sheet of those that are like it.
fn with_inks(typical: &Sampled, sample: &[Sampled]) -> Result<Chosen> {
    let model = typical.model.clone();
    if model.settings.colors().is_none() || model.settings.options().traces() {
        return Ok(model);
    }
    let sheet = typical
        .thinned
        .contact_sheet(sample.iter().map(|page| &page.thinned));
    let mut options = model.settings.thinned(typical.step);
    options.marks.clear();
    options.detailed.clear();
    let inks = fitted_inks(&Pipeline::new(sheet, &options)?)?;
    Ok(Chosen { inks, ..model })
}

/// The fine regions with inks fitted to them, if the settings fit any. All cuts then share them.
fn fitted_inks(pipeline: &Pipeline) -> Result<Option<Regions>> {
    let fit = |count| {
        Regions::new(pipeline.image(), pipeline.fine()?)?
            .emphasised(pipeline.settings())
            .with_colors(count)
    };
    let count = pipeline.settings().colors();
    count
        .filter(|_| !pipeline.options().traces())
        .map(fit)
        .transpose()
}
