//! One set of values and inks for several pictures.

use std::num::NonZero;

use crate::describe::Regions;
use crate::error::Result;
use crate::options::auto::{Glance, Survey};
use crate::options::{Options, Settings};
use crate::pipeline::Pipeline;
use crate::raster::Raster;

/// So many pages of a stack are enough to choose from.
const SAMPLE_SIZE: usize = 16;
/// The inks are fitted to about this many pixels of each.
const PIXELS_PER_SAMPLE: usize = 60_000;

/// The pages of a stack or the frames of a clip, which share their automatic values and the inks of
/// [`Options::colors`].
///
/// With a [sample](Self::sampled) those are chosen once. Else they are chosen from the first
/// picture, and anew whenever one has another contrast or other colours, as in a fade.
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
#[derive(Debug, Clone)]
pub struct Series {
    options: Options,
    model: Option<Chosen>,
    is_sampled: bool,
    choices: usize,
}

/// What was chosen, and how the picture looked that it was chosen for.
#[derive(Debug, Clone)]
struct Chosen {
    settings: Settings,
    inks: Option<Regions>,
    glance: Glance,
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
        Self {
            options: options.clone(),
            model: None,
            is_sampled: false,
            choices: 0,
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
        let size = count.min(SAMPLE_SIZE);
        let mut sample = Vec::new();
        for index in (0..size).map(|nth| (2 * nth + 1) * count / (2 * size)) {
            sample.push(Sampled::new(read(index)?, options)?);
        }
        let model = typical(&sample).map(|typical| with_inks(typical, &sample));
        Ok(Self {
            model: model.transpose()?,
            is_sampled: true,
            choices: 1,
            ..Self::new(options)
        })
    }

    /// The pipeline for the next picture. If it is to give the inks, its regions are found at once.
    ///
    /// # Errors
    ///
    /// As [`Pipeline`].
    pub fn take(&mut self, image: impl Into<Raster>) -> Result<Pipeline> {
        let image = self.options.applied_to(image.into());
        let glance = Glance::new(&self.options.colors_of(&image)?);
        let suits = |model: &&Chosen| match self.is_sampled {
            true => model.glance.is_of_kind(&glance),
            false => model.suits(&glance),
        };
        if let Some(Chosen { settings, inks, .. }) = self.model.as_ref().filter(suits) {
            let pipeline = Pipeline::settled(image, &self.options, settings.clone())?;
            return Ok(pipeline.with_ink_model(inks.clone()));
        }
        self.choices += 1;
        let pipeline = Pipeline::new(image, &self.options)?;
        if self.is_sampled {
            return Ok(pipeline);
        }
        let inks = fitted_inks(&pipeline)?;
        self.model = Some(Chosen {
            settings: pipeline.settings().clone(),
            inks: inks.clone(),
            glance,
        });
        Ok(pipeline.with_ink_model(inks))
    }

    /// How often the values have been chosen. While that is 1, all pictures have the same.
    pub fn choices(&self) -> usize {
        self.choices
    }
}

impl Chosen {
    fn suits(&self, glance: &Glance) -> bool {
        let range_of = |channel| self.settings.range_of(channel);
        glance.is_like(&self.glance)
            && (self.inks.is_none() || glance.has_colors_of(&self.glance, range_of))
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
                glance: Glance::new(&colors),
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
