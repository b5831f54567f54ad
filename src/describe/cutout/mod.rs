//! Choosing things, and cutting them out.
//!
//! Clicks and boxes, or else a plain ground, give a mask. The pixels then place its edge and give
//! it partial alpha, the brush has the last word, and the old ground's colour is taken out.

mod brush;
mod edge;
mod graph;
mod ground;
mod mixture;
mod pockets;
mod prompter;
mod unmix;

use std::fmt;
use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::options::{Mark, Prompt};
use crate::parallel;
use crate::progress::Progress;
use crate::raster::{Grid, Raster, Samples, Stored, each_type, with_type};
use crate::regions::MergeTree;
use crate::stage::Stage;
pub(crate) use graph::Graph;
use ground::Ground;
pub(crate) use prompter::Prompter;

/// The picture as a screen shows it, in RGBA.
type Screen = Grid<[u8; 4]>;
/// How much of each pixel is kept, in 255ths.
type Alpha = Grid<u8>;
const KEPT: u8 = u8::MAX;

/// What finds the things that clicks and boxes mean.
#[derive(Clone)]
pub(crate) enum Chooser {
    Regions(Arc<Graph>),
    Model(Arc<Prompter>),
}

/// The things in a picture that clicks have chosen. With only clicks that drop, all else is kept.
///
/// [`Pipeline::cutout`](crate::Pipeline::cutout) makes one from the options, which also have boxes,
/// a brush and a [`Model`](crate::Model).
#[derive(Clone)]
pub struct Cutout {
    image: Raster,
    /// Those that show, from 1. Empty for the first.
    bands: Vec<usize>,
    /// `None` when every pixel has data.
    valid: Option<Arc<Vec<bool>>>,
    screen: Stage<Screen>,
    ground: Stage<Option<Ground>>,
    /// It may be missing while no mark needs it.
    chooser: Option<Chooser>,
    marks: Vec<Mark>,
}

impl Cutout {
    /// With no clicks yet. `tree` is of `image`, and works best by objects.
    ///
    /// # Errors
    ///
    /// If the two differ in size.
    pub fn new(image: impl Into<Raster>, tree: &MergeTree) -> Result<Self> {
        let image = image.into();
        let chooser = Chooser::Regions(Arc::new(Graph::new(&image, tree)?));
        let blank = Self::blank(image, Vec::new(), tree.fine().validity());
        Ok(blank.marked(Some(chooser), Vec::new()))
    }

    pub(crate) fn blank(image: Raster, bands: Vec<usize>, valid: Option<Arc<Vec<bool>>>) -> Self {
        Self {
            image,
            bands,
            valid,
            screen: Stage::default(),
            ground: Stage::default(),
            chooser: None,
            marks: Vec::new(),
        }
    }

    /// The marks must have been checked.
    pub(crate) fn marked(&self, chooser: Option<Chooser>, marks: Vec<Mark>) -> Self {
        Self {
            chooser,
            marks,
            ..self.clone()
        }
    }

    /// Keeps the thing at this column and row.
    ///
    /// # Errors
    ///
    /// If the point is outside the picture, or on a pixel with no data.
    pub fn keep(&mut self, x: usize, y: usize) -> Result<()> {
        self.click([x, y], true)
    }

    /// Drops the thing at this column and row.
    ///
    /// # Errors
    ///
    /// If the point is outside the picture.
    pub fn drop(&mut self, x: usize, y: usize) -> Result<()> {
        self.click([x, y], false)
    }

    fn click(&mut self, point: [usize; 2], keeps: bool) -> Result<()> {
        let point = point.map(|index| index as i64);
        let mark = Mark::Prompt(Prompt::Click { point, keeps });
        mark.check(self.size(), self.valid.as_deref().map(Vec::as_slice))?;
        ensure!(
            self.chooser.is_some(),
            InvalidOption,
            "the options of this cut-out had no click; give them `keep` and `drop`"
        );
        self.marks.push(mark);
        Ok(())
    }

    fn size(&self) -> [usize; 2] {
        [self.image.width(), self.image.height()]
    }

    fn screen(&self) -> &Screen {
        self.screen.get_or(|| {
            let screen = self.image.for_screen(&self.bands);
            let screen = screen.expect("the image and its bands were checked");
            Grid::new(self.image.width(), screen.as_chunks().0.to_vec())
        })
    }

    fn ground(&self) -> Option<&Ground> {
        self.ground.get_or(|| Ground::find(self.screen())).as_ref()
    }

    /// That it is clear what to keep.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            !self.marks.is_empty() || self.ground().is_some(),
            InvalidInput,
            "it has no plain ground with things on it; click on what to `keep`, or draw a `box` around it"
        );
        Ok(())
    }

    /// What the prompts and the ground say: all or nothing of each pixel.
    fn chosen(&self) -> Alpha {
        let prompts = || self.marks.iter().filter_map(Mark::prompt);
        let chosen = self.chosen_by(prompts().collect());
        if !(self.marks.contains(&Mark::Rest) && prompts().any(|own| own.keeps())) {
            return chosen;
        }
        let rest = self.chosen_by(prompts().filter(|own| !own.keeps()).collect());
        chosen.zip(&rest, u8::max)
    }

    fn chosen_by(&self, mut prompts: Vec<Prompt>) -> Alpha {
        // A plain ground goes if nothing else is asked for, or a click drops it.
        let is_on = |ground: &Ground, prompt: &Prompt| matches!(prompt, Prompt::Click { point, .. } if ground.holds(*point));
        let ground = (!prompts.iter().any(Prompt::keeps)).then(|| self.ground());
        let ground = ground
            .flatten()
            .filter(|ground| prompts.is_empty() || prompts.iter().any(|own| is_on(ground, own)));
        prompts.retain(|own| !ground.is_some_and(|ground| is_on(ground, own)));

        let starts_empty =
            ground.is_none() && matches!(self.marks[..], [Mark::Stroke { keeps: true, .. }, ..]);
        let mut chosen = match self.chooser.as_ref().filter(|_| !prompts.is_empty()) {
            Some(Chooser::Regions(graph)) => graph.choose(&prompts),
            Some(Chooser::Model(prompter)) => prompter.choose(&prompts, self.size()),
            None => Grid::filled(self.size(), if starts_empty { 0 } else { KEPT }),
        };
        if let Some(ground) = ground {
            chosen = chosen.zip(&ground.things(self.size()), u8::min);
        }
        chosen
    }

    /// Paints the marks, and drops what has no data.
    fn finished(&self, mut alpha: Alpha) -> Vec<u8> {
        for mark in &self.marks {
            brush::paint(&mut alpha, mark);
        }
        for (alpha, &is_valid) in alpha
            .values
            .iter_mut()
            .zip(self.valid.iter().flat_map(|own| own.iter()))
        {
            *alpha *= u8::from(is_valid);
        }
        alpha.values
    }

    /// Which pixels are kept, row by row. Every click is heeded. It is quick, as it leaves the edge
    /// as it was chosen.
    pub fn mask(&self) -> Vec<bool> {
        let alpha = self.finished(self.chosen());
        alpha.into_iter().map(|alpha| alpha > KEPT / 2).collect()
    }

    /// How much of each pixel is kept, in 255ths.
    pub(crate) fn alpha(&self, progress: &Progress) -> Result<Vec<u8>> {
        let mut alpha = edge::placed(self.screen(), self.chosen(), progress)?;
        mixture::matte(self.screen(), &mut alpha, progress)?;
        Ok(self.finished(alpha))
    }

    /// The image with all but the kept things transparent, and a matted edge.
    pub fn picture(&self) -> Raster {
        let alpha = self.alpha(&Progress::new());
        self.picture_with(&alpha.expect("nothing can cancel it"))
    }

    pub(crate) fn picture_with(&self, alpha: &[u8]) -> Raster {
        let image = &self.image;
        let shows = parallel::tabulate(alpha.len(), |at| alpha[at] != 0);
        let mut whole = image.clone();
        whole.alpha = Some(Arc::new(
            with_type!(image.sample_type(), T => covered::<T>(image, alpha)),
        ));
        let mut samples = Samples::clone(&image.samples);
        // Measurements stay as they are.
        let is_photo = image.is_photo();
        if is_photo {
            unmix::take_out_ground(image, alpha, &mut samples);
        }
        let mut picture = whole.result(image.bands(), samples, Some(Arc::new(shows)));
        // NaN would spoil whatever the photo is laid on, however transparent it is.
        if is_photo && image.sample_type().is_float() {
            each_type!(Arc::make_mut(&mut picture.samples), values => blacken_nan(values));
        }
        picture
    }
}

fn blacken_nan<T: Stored>(values: &mut [T]) {
    values
        .iter_mut()
        .filter(|own| own.to_f64().is_nan())
        .for_each(|own| *own = T::zeroed());
}

/// The image's alpha, or else full opacity, times `coverage`.
fn covered<T: Stored>(image: &Raster, coverage: &[u8]) -> Samples {
    let own = image.alpha.as_deref().and_then(T::unwrap);
    let alpha = |pixel: usize| {
        let full = own.map_or(T::TYPE.white(), |own| own[pixel].to_f64());
        T::nearest(full * (f64::from(coverage[pixel]) / 255.0))
    };
    let mut all = vec![T::zeroed(); coverage.len()];
    parallel::for_chunks(&mut all, 1, |pixel, out| out[0] = alpha(pixel));
    T::wrap(all)
}

impl fmt::Debug for Cutout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cutout")
            .field("image", &self.image)
            .field("marks", &self.marks)
            .finish_non_exhaustive()
    }
}
