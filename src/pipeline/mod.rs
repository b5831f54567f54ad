//! One picture on its way through the stages.

mod steady;

use std::fmt;
use std::sync::Arc;

use image::RgbaImage;

use crate::describe::{
    Chooser, Column, Cutout, Details, Graph, Layout, Prompter, Regions, Tracing,
};
use crate::error::{Error, Result};
use crate::filter::{Modes, filter};
use crate::options::{Cut, MergeBy, Options, Picture, Settings};
use crate::progress::Progress;
use crate::raster::{Raster, SampleType};
use crate::regions::{Labels, MergeTree, Superpixels};
use crate::sam::{Encoded, Model};
use crate::stage::Stage;
use crate::steady::{CarriedState, Past};
use crate::warning::{CountLimit, Warning};

/// A picture with all the choices, and the results that follow:
///
/// ```text
/// modes → fine regions → tree → cut → inks → curves
///   └ smoothed           ↑  └ cut-out
///                      model ────┘
/// ```
///
/// Each stage is computed when it is first needed, in the caller's rayon pool, and then kept.
/// [`with`](Self::with) changes the options, and shares the stages that the change does not touch.
/// Any call that may compute one fails if the options' [`Progress`] is cancelled, or the filter
/// fails.
///
/// A poster as PNG and SVG:
///
/// ```
/// # #[cfg(feature = "io")] {
/// use modeseek::io::{Content, Output};
/// use modeseek::{Options, Pipeline, Preset};
///
/// # let (photo, folder) = (image::open("samples/chelsea.png")?, tempfile::tempdir()?);
/// # std::env::set_current_dir(&folder)?;
/// let poster = Pipeline::new(photo, &Options::new().preset(Preset::Poster))?;
/// Output::new("poster.png", Content::Image)?.save(&poster)?;
/// Output::new("poster.svg", Content::Polygons)?.save(&poster)?;
/// # assert_eq!(image::open("poster.png")?, poster.painted()?.into_image()?);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A cut-out:
///
/// ```
/// use modeseek::{Options, Pipeline};
///
/// let options = Options::new().fast(true).keep(290, 140).drop(20, 380);
/// let cup = Pipeline::new(image::open("samples/coffee.png")?, &options)?.cutout()?;
/// let picture = cup.picture().into_image()?.into_rgba8();
/// assert_eq!([picture[(290, 140)][3], picture[(20, 380)][3]], [255, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Pipeline {
    /// As it was given, without what the options say of it.
    input: Raster,
    options: Options,
    settings: Settings,
    /// The fine regions are the caller's own, whatever the options.
    has_own_labels: bool,
    /// Regions of other pictures, whose inks these share.
    ink_model: Option<Regions>,
    /// In a steady series.
    past: Option<Arc<Past>>,
    /// Of the picture, of which the input may be an area.
    whole_size: [usize; 2],
    stages: Stages,
}

#[derive(Clone, Default)]
struct Stages {
    input_on_screen: Stage<RgbaImage>,
    modes: Stage<Modes>,
    /// For the regions, where the smoothed picture has exact ones.
    fast_modes: Stage<Modes>,
    smoothed_on_screen: Stage<RgbaImage>,
    details: Stage<Details>,
    tracing: Stage<Arc<Tracing>>,
    fine: Stage<Labels>,
    tree: Stage<MergeTree>,
    encoded: Stage<Arc<Encoded>>,
    /// With no marks and no chooser.
    blank_cutout: Stage<Cutout>,
    chooser: Stage<Chooser>,
    cutout_alpha: Stage<Vec<u8>>,
    /// The cut, in its own colours and with the pixels' borders.
    plain: Stage<Regions>,
    inked: Stage<Regions>,
    /// The inked regions with curves.
    curved: Stage<Regions>,
    stats: Stage<Vec<(String, Column)>>,
    painted_on_screen: Stage<RgbaImage>,
    carried_state: CarriedState,
}

#[expect(clippy::missing_errors_doc, reason = "the type's doc says it once")]
impl Pipeline {
    /// [Settles](Options::settle) the options, and loads any model. It filters nothing yet.
    ///
    /// # Errors
    ///
    /// If they do not suit the image or each other, or the model cannot be loaded.
    pub fn new(image: impl Into<Raster>, options: &Options) -> Result<Self> {
        let image = image.into();
        let settings = options.settle(&image)?;
        Self::settled(image, options, settings)
    }

    /// With labels from anywhere as its fine regions. Only merging and the smoothed picture then
    /// need the filter.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new), or if the labels are of another size.
    pub fn of_labels(image: impl Into<Raster>, labels: Labels, options: &Options) -> Result<Self> {
        let mut pipeline = Self::new(image, options)?;
        labels.check_fits(&pipeline.input)?;
        pipeline.has_own_labels = true;
        pipeline.stages.fine = labels.into();
        Ok(pipeline)
    }

    /// `settings` are what `options` became, maybe on another picture.
    pub(crate) fn settled(input: Raster, options: &Options, settings: Settings) -> Result<Self> {
        let pipeline = Self {
            whole_size: [input.width(), input.height()],
            past: None,
            input,
            options: options.clone(),
            settings,
            has_own_labels: false,
            ink_model: None,
            stages: Stages::default(),
        };
        pipeline.check_marks()?;
        if let Some(model) = pipeline.settings.model() {
            model.load_with(pipeline.progress())?;
        }
        Ok(pipeline)
    }

    /// Before any inks are computed.
    pub(crate) fn with_ink_model(self, ink_model: Option<Regions>) -> Self {
        Self { ink_model, ..self }
    }

    fn valid(&self) -> Result<Option<Arc<Vec<bool>>>> {
        Ok(self.settings.options().colors_of(&self.image())?.valid)
    }

    fn check_marks(&self) -> Result<()> {
        if self.options.background.is_some() {
            self.image().check_can_lie_on_color()?;
        }
        self.options
            .check_places([self.input.width(), self.input.height()])?;
        if !self.options.has_prompts() {
            return Ok(());
        }
        let (size, valid) = ([self.input.width(), self.input.height()], self.valid()?);
        let valid = valid.as_deref().map(Vec::as_slice);
        (self.options.marks.iter()).try_for_each(|mark| mark.check(size, valid))
    }

    /// The same picture under other options. The two share each stage that they have in common,
    /// also one that neither has computed yet.
    ///
    /// ```
    /// use modeseek::{Options, Pipeline};
    ///
    /// let options = Options::new().fast(true);
    /// let fine = Pipeline::new(image::open("samples/coffee.png")?, &options)?;
    /// for count in [50, 12] {
    ///     assert_eq!(fine.with(&options.clone().regions(count)?)?.labels()?.count(), count);
    /// }
    /// assert!(fine.has_modes());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn with(&self, options: &Options) -> Result<Self> {
        let settings = options.settle(&self.input)?;
        let (old, new) = (&self.settings, &settings);
        let same_image = (old.white(), old.bands()) == (new.white(), new.bands());
        let keeps_positions = |own: &Settings| own.climbing.means.keeps_positions;
        let same_filter = old.filters_like(new);
        let same_modes = same_filter && keeps_positions(old) == keeps_positions(new);
        let traced_inks =
            |own: &Settings| own.options().traces().then(|| own.options().inks.clone());
        let of_fine = |own: &Settings| (own.min_size(), own.superpixels(), traced_inks(own));
        let same_model = same_image && old.model() == new.model();
        let same_details = same_image
            && (old.keeps_detail(), &old.options().detailed)
                == (new.keeps_detail(), &new.options().detailed)
            && (same_model || !options.has_detailed_things());
        let finds_alike = same_filter && same_details && of_fine(old) == of_fine(new);
        let same_fine = self.has_own_labels || finds_alike;
        let same_tree = same_fine && same_filter && same_model && old.merge_by() == new.merge_by();
        let same_chooser = if new.model().is_some() {
            same_model
        } else {
            same_tree
        };
        let same_marks = same_chooser && old.options().marks == new.options().marks;
        let same_cut = match (old.options().cut, new.options().cut) {
            (None, None) => same_fine && same_image,
            (old, new) => same_tree && old == new,
        };
        let same_inks = same_image && old.options().inks == new.options().inks;
        let same_tracing = finds_alike || !(old.options().traces() || new.options().traces());
        let same_areas =
            same_cut && same_inks && same_tracing && old.options().paper == new.options().paper;
        let same_curves = same_areas && old.curves() == new.curves();
        let past = self
            .past
            .clone()
            .filter(|_| same_areas && same_modes && same_details);

        let own = &self.stages;
        let stages = Stages {
            input_on_screen: own.input_on_screen.kept_if(same_image),
            modes: own.modes.kept_if(same_modes),
            fast_modes: own.fast_modes.kept_if(same_modes),
            smoothed_on_screen: own.smoothed_on_screen.kept_if(same_modes && same_details),
            details: own.details.kept_if(same_details),
            tracing: own.tracing.kept_if(finds_alike),
            fine: own.fine.kept_if(same_fine),
            tree: own.tree.kept_if(same_tree),
            encoded: own.encoded.kept_if(same_model),
            blank_cutout: own.blank_cutout.kept_if(same_image),
            chooser: own.chooser.kept_if(same_chooser),
            cutout_alpha: own.cutout_alpha.kept_if(same_marks),
            plain: own.plain.kept_if(same_cut),
            inked: own.inked.kept_if(same_areas),
            curved: own.curved.kept_if(same_curves),
            stats: own.stats.kept_if(same_areas),
            painted_on_screen: own.painted_on_screen.kept_if(same_curves),
            carried_state: past
                .as_ref()
                .map(|_| self.carried_state())
                .unwrap_or_default(),
        };
        Ok(Self {
            ink_model: self.ink_model.clone().filter(|_| same_inks),
            has_own_labels: self.has_own_labels,
            past,
            stages,
            ..Self::settled(self.input.clone(), options, settings)?
        })
    }

    /// The same with another handle to watch or cancel the stages that are yet to be computed.
    pub fn with_progress(self, progress: Progress) -> Self {
        Self {
            settings: self.settings.with_progress(progress),
            ..self
        }
    }

    /// Lets go of the modes, which take the most memory. What needs them filters again.
    pub fn forget_modes(&mut self) {
        (self.stages.modes, self.stages.fast_modes) = Default::default();
    }

    /// Whether the filter has run for the smoothed picture.
    pub fn has_modes(&self) -> bool {
        self.stages.modes.get().is_some()
    }

    /// Whether the regions are there.
    pub fn has_labels(&self) -> bool {
        self.stages.plain.get().is_some()
    }

    /// Whether the merge tree is there, so that any cut is quick.
    pub fn has_tree(&self) -> bool {
        self.stages.tree.get().is_some()
    }

    /// The picture.
    pub fn image(&self) -> Raster {
        self.settings.options().applied_to(self.input.clone())
    }

    /// The options as they were given.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// What they became.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    fn progress(&self) -> &Progress {
        &self.settings.climbing.means.progress
    }

    /// The modes of the smoothed picture.
    pub fn modes(&self) -> Result<Modes> {
        let climb = || filter(&self.input, self.settings.options());
        Ok(self.stages.modes.get_or_try(climb)?.under(&self.settings))
    }

    /// The modes that the regions come from. They are those of the smoothed picture, unless [only
    /// these](Settings::has_fast_regions) are fast.
    pub fn region_modes(&self) -> Result<Modes> {
        if self.settings.has_fast_regions() == self.settings.is_fast() {
            return self.modes();
        }
        let settings = self.settings.for_regions();
        let climb = || filter(&self.input, settings.options());
        Ok(self.stages.fast_modes.get_or_try(climb)?.under(&settings))
    }

    fn details(&self) -> Result<Option<&Details>> {
        let find = || {
            let sam = self
                .options
                .has_detailed_things()
                .then(|| self.encoded())
                .transpose()?;
            let sam = sam.flatten().cloned().map(Prompter::new);
            Details::new(
                &self.image(),
                self.whole_size,
                self.settings.bands(),
                &self.options.detailed,
                sam.as_ref(),
            )
        };
        let found = || self.stages.details.get_or_try(find);
        self.settings.keeps_detail().then(found).transpose()
    }

    fn tracing(&self) -> Result<Option<&Arc<Tracing>>> {
        let trace = || {
            let mut image = self.image();
            // In a drawing, 16 bits of grey are no measurements to be stretched.
            if (image.bands(), image.sample_type()) == (1, SampleType::U16) {
                image.metadata.white = Some(image.white());
            }
            let screen = image.for_screen(&self.settings.bands())?;
            Tracing::new(screen, &self.settings, self.progress()).map(Arc::new)
        };
        let traced = || self.stages.tracing.get_or_try(trace);
        self.options.traces().then(traced).transpose()
    }

    /// The regions before any cut.
    pub fn fine(&self) -> Result<&Labels> {
        self.stages
            .fine
            .get_or_try(|| match self.settings.options().cut {
                None => self.steady_labels(Self::fine_alone),
                Some(_) => self.fine_alone(),
            })
    }

    /// Whatever any earlier frame had.
    fn fine_alone(&self) -> Result<Labels> {
        if let Some(tracing) = self.tracing()? {
            return Ok(tracing.pixels.pieces());
        }
        let modes = self.region_modes()?;
        let Some((count, compactness)) = self.settings.superpixels() else {
            let (labels, details) = rayon::join(|| modes.labels(), || self.details());
            let labels = labels?;
            return Ok(
                details?.map_or_else(|| labels.clone(), |details| details.in_regions(&labels))
            );
        };
        let superpixels = Superpixels::new(count)?.compactness(compactness)?;
        superpixels.progress(self.progress().clone()).labels(&modes)
    }

    fn encoded(&self) -> Result<Option<&Arc<Encoded>>> {
        let encode = |model: &Model| {
            let screen = self.image().for_screen(&self.settings.bands())?;
            model.encode(&screen, self.progress()).map(Arc::new)
        };
        let encoded = |model| self.stages.encoded.get_or_try(|| encode(model));
        self.settings.model().map(encoded).transpose()
    }

    /// Shows the picture to the [model](Options::model) now, if there is one. That takes seconds,
    /// and serves all the cuts and clicks that follow.
    pub fn encode(&self) -> Result<()> {
        self.encoded().map(drop)
    }

    /// The order in which the fine regions merge.
    pub fn tree(&self) -> Result<&MergeTree> {
        self.stages.tree.get_or_try(|| {
            let by = self.settings.merge_by();
            let sam = (by == MergeBy::Objects)
                .then(|| self.encoded())
                .transpose()?;
            let sam = sam.flatten().map(Arc::as_ref);
            MergeTree::asking(
                sam,
                &self.region_modes()?,
                self.fine()?,
                by,
                self.progress(),
            )
        })
    }

    pub(crate) fn plain(&self) -> Result<&Regions> {
        self.stages.plain.get_or_try(|| {
            let labels = match self.settings.options().cut {
                None => self.fine()?.clone(),
                Some(cut) => self.steady_labels(|own| own.tree()?.cut(cut))?,
            };
            let regions = self.tracked(Regions::new(self.image(), &labels)?)?;
            match &self.settings.bands()[..] {
                [] => Ok(regions),
                bands => regions.with_display_bands(bands),
            }
        })
    }

    /// The region of each pixel, after any cut. On [paper](Options::paper), its area.
    pub fn labels(&self) -> Result<&Labels> {
        match self.options.paper {
            Some(_) => self.inked().map(Regions::labels),
            None => self.plain().map(Regions::labels),
        }
    }

    /// The regions with their inks, and with the pixels' own borders.
    pub fn inked(&self) -> Result<&Regions> {
        self.stages.inked.get_or_try(|| {
            let (plain, settings) = (self.plain()?.clone(), &self.settings);
            let shown = plain.emphasised(settings);
            let inked = plain.inked_as(
                match (
                    self.tracing()?,
                    &self.ink_model,
                    settings.colors(),
                    settings.palette(),
                ) {
                    (Some(tracing), ..) => shown.with_tracing(tracing.clone()),
                    (_, Some(model), ..) => shown.with_held_inks_of(model, &self.earlier_inks())?,
                    (.., Some(count), _) => shown.with_colors(count)?,
                    (.., Some(palette)) => shown.with_held_palette(palette, &self.earlier_inks()),
                    _ => shown,
                },
            );
            if self.past.is_some() {
                self.stages
                    .carried_state
                    .inks
                    .get_or(|| inked.ink_entries().to_vec());
            }
            match self.options.paper {
                Some(paper) => inked.on_paper(paper),
                None => Ok(inked),
            }
        })
    }

    /// The regions with their inks and any curves, for outlines, tables and shapes.
    pub fn regions(&self) -> Result<Regions> {
        let fit = || {
            let inked = self.inked()?.clone();
            let curved = self
                .settings
                .curves()
                .into_iter()
                .try_fold(inked, Regions::with_curves)?;
            curved.curves();
            Ok::<_, Error>(curved)
        };
        let mut regions = self.stages.curved.get_or_try(fit)?.clone();
        regions.layout = Layout {
            is_stacked: self.options.is_stacked,
            drops_ground: self.options.drops_ground,
            ..regions.layout
        };
        Ok(regions)
    }

    /// The [measurements](Regions::stats).
    pub fn stats(&self) -> Result<&[(String, Column)]> {
        let measure = || self.inked().map(Regions::stats);
        Ok(self.stages.stats.get_or_try(measure)?)
    }

    /// Each pixel in the colour of its mode, but for any [detail](Options::detail).
    pub fn smoothed(&self) -> Result<Raster> {
        match &self.past {
            Some(past) => self.steady_smoothed(past).cloned(),
            None => self.smoothed_alone(),
        }
    }

    fn smoothed_alone(&self) -> Result<Raster> {
        let modes = self.modes()?;
        let (smoothed, details) = rayon::join(|| modes.smoothed(), || self.details());
        match details? {
            Some(details) => details.in_picture(&self.image(), smoothed),
            None => Ok(smoothed),
        }
    }

    /// Each region in its mean colour, or in its ink.
    pub fn painted(&self) -> Result<Raster> {
        match (&self.past, self.settings.curves()) {
            (Some(past), Some(tolerance)) if self.options.has_inks() => {
                self.steady_drawn(past, tolerance).cloned()
            }
            _ => Ok(self.regions()?.painted()),
        }
    }

    /// The one of those two that the [options](Options::picture) or their preset mean.
    pub fn picture(&self) -> Result<Raster> {
        match self.settings.picture() {
            Picture::Smoothed => self.smoothed(),
            Picture::Painted => self.painted(),
        }
    }

    fn chooser(&self) -> Result<&Chooser> {
        self.stages.chooser.get_or_try(|| {
            Ok(match self.encoded()? {
                Some(sam) => Chooser::Model(Arc::new(Prompter::new(sam.clone()))),
                None => Chooser::Regions(Arc::new(Graph::new(&self.image(), self.tree()?)?)),
            })
        })
    }

    /// The things that the options [keep](Options::keep) and [drop](Options::drop). With no marks
    /// it is the things on a plain ground, and fails if there are none.
    pub fn cutout(&self) -> Result<Cutout> {
        let blank = || {
            self.valid()
                .map(|valid| Cutout::blank(self.image(), self.settings.bands(), valid))
        };
        let chooser = self
            .options
            .has_prompts()
            .then(|| self.chooser())
            .transpose()?;
        let blank = self.stages.blank_cutout.get_or_try(blank)?;
        let cutout = blank.marked(chooser.cloned(), self.options.marks.clone());
        cutout.check().map(|()| cutout)
    }

    /// How much of each pixel the cut-out keeps, in 255ths and row by row.
    pub fn cutout_alpha(&self) -> Result<&[u8]> {
        let matte = || self.cutout()?.alpha(self.progress());
        Ok(self.stages.cutout_alpha.get_or_try(matte)?)
    }

    /// The picture of the cut-out, [trimmed](Options::trim) and on a
    /// [background](Options::background) if the options say so.
    pub fn cutout_picture(&self) -> Result<Raster> {
        let whole = self.cutout()?.picture_with(self.cutout_alpha()?);
        Ok(self.on_background(if self.options.trims {
            whole.trimmed()
        } else {
            whole
        }))
    }

    pub(crate) fn on_background(&self, picture: Raster) -> Raster {
        match self.options.background {
            Some(color) => picture.laid_on(color),
            None => picture,
        }
    }

    /// The input as [`Raster::for_screen`] shows it, or else one of the results under the input's stretch.
    pub fn on_screen(&self, result: Option<Picture>) -> Result<&RgbaImage> {
        let (bands, stages) = (self.settings.bands(), &self.stages);
        let as_input = |result: Raster| result.for_screen_as(Some(&self.image()), &bands);
        match result {
            None => (stages.input_on_screen).get_or_try(|| self.image().for_screen(&bands)),
            Some(Picture::Smoothed) => {
                (stages.smoothed_on_screen).get_or_try(|| as_input(self.smoothed()?))
            }
            Some(Picture::Painted) => {
                stages
                    .painted_on_screen
                    .get_or_try(|| match self.settings.paints_in_srgb() {
                        true => self.painted()?.for_screen(&[]),
                        false => as_input(self.painted()?),
                    })
            }
        }
    }

    /// What is doubtful about the stages that have been computed so far.
    pub fn warnings(&self) -> Vec<Warning> {
        let modes = self.stages.modes.get().or(self.stages.fast_modes.get());
        let of_modes = modes.map(|modes| self.doubts(modes));
        let mut warnings = of_modes.unwrap_or_default();
        if !warnings.contains(&Warning::NoData) && !self.is_mended() {
            warnings.extend(self.missed_counts().into_iter().flatten());
        }
        warnings
    }

    fn doubts(&self, modes: &Modes) -> Vec<Warning> {
        if modes.valid_pixels() == 0 {
            return vec![Warning::NoData];
        }
        let is_wide = self.options.range.is_some() && modes.range_covers_all_colors();
        let fill = self.settings.options().fill_in(&self.input);
        let device_use = modes.device_use();
        let software = device_use.adapter().filter(|own| own.is_software());
        let doubts = [
            is_wide.then_some(Warning::WideRange(self.settings.space())),
            fill.map(Warning::UndeclaredFill),
            self.options.doubt_space(&self.input, &self.settings),
            software.map(|adapter| Warning::SoftwareAdapter(adapter.name().into())),
            device_use.fault().cloned().map(Warning::DeviceFault),
        ];
        doubts.into_iter().flatten().collect()
    }

    /// Of the superpixels, and of the cut.
    fn missed_counts(&self) -> [Option<Warning>; 2] {
        let superpixels = self.settings.superpixels().map(|(count, _)| count);
        let of_fine = superpixels.zip(self.stages.fine.get());
        let of_cut = match (self.settings.options().cut, self.stages.plain.get()) {
            (Some(Cut::Count(wanted)), Some(cut)) => Some((wanted, cut.labels())),
            _ => None,
        };
        let finest = superpixels.map_or(CountLimit::FineRegions, |_| CountLimit::Superpixels);
        [(of_fine, CountLimit::Pixels), (of_cut, finest)].map(|(found, limit)| {
            found.and_then(|(wanted, labels)| Warning::on_count(wanted, labels.count(), limit))
        })
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline")
            .field("image", &self.input)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
