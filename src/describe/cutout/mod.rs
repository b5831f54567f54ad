//! Selects objects in an image, and cuts them out with a matted edge.
//!
//! 1. A binary mask comes from the prompts, which are clicks and boxes, through the region
//!    [`graph`] or through SAM in [`prompter`]. Without prompts it comes from a plain background.
//! 2. [`edge`] moves the mask's edge onto the image's edges.
//! 3. [`mixture`] gives partial alpha to the pixels where that edge is soft.
//! 4. [`brush`] paints the user's strokes over the result.
//! 5. [`unmix`] removes the background's colour from the partly transparent pixels.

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
use crate::lazy::Lazy;
use crate::options::{Mark, Prompt};
use crate::parallel;
use crate::progress::Progress;
use crate::raster::{Grid, Raster, Samples, Stored, each_type, with_type};
pub(crate) use graph::Graph;
use ground::PlainBackground;
pub(crate) use prompter::Prompter;

/// An image as a screen shows it, in 8-bit sRGB with alpha.
type Screen = Grid<[u8; 4]>;
/// An alpha matte: the coverage of each pixel by the foreground, from 0 to [`KEPT`].
type Alpha = Grid<u8>;
/// Alpha of a pixel that is wholly kept.
const KEPT: u8 = u8::MAX;

/// The method that turns clicks and boxes into a mask.
#[derive(Clone)]
pub(crate) enum Chooser {
    /// Shortest paths in the graph of fine regions.
    Regions(Arc<Graph>),
    /// The Segment Anything model.
    Model(Arc<Prompter>),
}

/// A selection of objects in an image, which gives a mask or a matted image of them.
///
/// [`Pipeline::cutout`](crate::Pipeline::cutout) makes one from the clicks, boxes and brush strokes
/// in the options. If all the clicks drop something, everything else is kept.
#[derive(Clone)]
pub struct Cutout {
    image: Raster,
    /// The bands to show as red, green and blue, numbered from 1. Empty means the first three.
    bands: Vec<usize>,
    /// Whether each pixel has data, or `None` if all do.
    valid: Option<Arc<Vec<bool>>>,
    screen: Lazy<Screen>,
    /// The plain background, which is looked for on first use and may not exist.
    background: Lazy<Option<PlainBackground>>,
    /// The method that interprets prompts. It is `None` if there are no prompts.
    chooser: Option<Chooser>,
    /// The user's prompts and strokes, in the order given.
    marks: Vec<Mark>,
}

impl Cutout {
    /// Creates a cut-out with no prompts or strokes. Its clones share the screen image and the
    /// plain background, once those are computed.
    pub(crate) fn blank(image: Raster, bands: Vec<usize>, valid: Option<Arc<Vec<bool>>>) -> Self {
        Self {
            image,
            bands,
            valid,
            screen: Lazy::default(),
            background: Lazy::default(),
            chooser: None,
            marks: Vec::new(),
        }
    }

    /// Returns a copy with other prompts and strokes, which must have been checked against the
    /// image. `chooser` is needed if there are prompts.
    pub(crate) fn marked(&self, chooser: Option<Chooser>, marks: Vec<Mark>) -> Self {
        Self {
            chooser,
            marks,
            ..self.clone()
        }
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

    fn background(&self) -> Option<&PlainBackground> {
        self.background
            .get_or(|| PlainBackground::find(self.screen()))
            .as_ref()
    }

    /// Fails if nothing says what to keep: there is no prompt, no stroke and no plain background.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            !self.marks.is_empty() || self.background().is_some(),
            InvalidInput,
            "no plain background was found; click on what to `keep`, or draw a `box` around it"
        );
        Ok(())
    }

    /// Returns the binary mask that the prompts and any plain background give, before strokes and
    /// matting.
    fn chosen(&self) -> Alpha {
        let prompts = || self.marks.iter().filter_map(Mark::prompt);
        let chosen = self.chosen_by(prompts().collect());
        if !(self.marks.contains(&Mark::Rest) && prompts().any(|prompt| prompt.keeps())) {
            return chosen;
        }
        let rest = self.chosen_by(prompts().filter(|prompt| !prompt.keeps()).collect());
        chosen.zip(&rest, u8::max)
    }

    /// Returns the binary mask for `prompts`, without the plain background if that is to go.
    fn chosen_by(&self, mut prompts: Vec<Prompt>) -> Alpha {
        // A plain background goes if there are no prompts, or if all of them drop and one lies on
        // it.
        let only_drops = !prompts.iter().any(Prompt::keeps);
        let mut background = only_drops.then(|| self.background()).flatten();
        if let Some(plain) = background.filter(|_| !prompts.is_empty()) {
            let is_on_it = |prompt: &mut Prompt| match *prompt {
                Prompt::Click { point, .. } => plain.holds(point),
                Prompt::Box(_) => false,
            };
            let clicks_on_it = prompts.extract_if(.., is_on_it).count();
            background = background.filter(|_| clicks_on_it > 0);
        }

        let starts_empty = background.is_none()
            && matches!(self.marks[..], [Mark::Stroke { keeps: true, .. }, ..]);
        let mut chosen = match self.chooser.as_ref().filter(|_| !prompts.is_empty()) {
            Some(Chooser::Regions(graph)) => graph.choose(&prompts),
            Some(Chooser::Model(prompter)) => prompter.choose(&prompts, self.size()),
            None => Grid::filled(self.size(), if starts_empty { 0 } else { KEPT }),
        };
        if let Some(background) = background {
            chosen = chosen.zip(&background.foreground(self.size()), u8::min);
        }
        chosen
    }

    /// Paints the strokes into `alpha`, clears the pixels that have no data, and returns it row by
    /// row.
    fn finished(&self, mut alpha: Alpha) -> Vec<u8> {
        for mark in &self.marks {
            brush::paint(&mut alpha, mark);
        }
        let valid = self.valid.as_deref().into_iter().flatten();
        for (alpha, &is_valid) in alpha.values.iter_mut().zip(valid) {
            *alpha *= u8::from(is_valid);
        }
        alpha.values
    }

    /// Returns whether each pixel is kept, row by row. Every clicked pixel is as its click says.
    ///
    /// This is much quicker than [`picture`](Self::picture), because the edge is not refined.
    pub fn mask(&self) -> Vec<bool> {
        let alpha = self.finished(self.chosen());
        alpha.into_iter().map(|alpha| alpha > KEPT / 2).collect()
    }

    /// Computes the alpha matte, from 0 to 255 and row by row. Fails only if `progress` is
    /// cancelled.
    pub(crate) fn alpha(&self, progress: &Progress) -> Result<Vec<u8>> {
        let mut alpha = edge::placed(self.screen(), self.chosen(), progress)?;
        mixture::matte(self.screen(), &mut alpha, progress)?;
        Ok(self.finished(alpha))
    }

    /// Returns the image with everything but the kept objects transparent, and with a matted edge.
    pub fn picture(&self) -> Raster {
        let alpha = self.alpha(&Progress::new());
        self.picture_with(&alpha.expect("nothing can cancel it"))
    }

    /// Returns the image with the matte `alpha` applied. In a photo, partly transparent pixels also
    /// lose the background's colour.
    pub(crate) fn picture_with(&self, alpha: &[u8]) -> Raster {
        let image = &self.image;
        let shows = parallel::tabulate(alpha.len(), |at| alpha[at] != 0);
        let mut whole = image.clone();
        whole.alpha = Some(Arc::new(
            with_type!(image.sample_type(), T => covered::<T>(image, alpha)),
        ));
        let mut samples = Samples::clone(&image.samples);
        // Samples that are measurements must not be altered.
        let is_photo = image.is_photo();
        if is_photo {
            unmix::remove_background_color(image, alpha, &mut samples);
        }
        let mut picture = whole.result(image.bands(), samples, Some(Arc::new(shows)));
        // NaN would spoil whatever the photo is laid on, however transparent it is.
        if is_photo && image.sample_type().is_float() {
            each_type!(Arc::make_mut(&mut picture.samples), values => replace_nan_with_zero(values));
        }
        picture
    }
}

fn replace_nan_with_zero<T: Stored>(values: &mut [T]) {
    for value in values.iter_mut().filter(|value| value.to_f64().is_nan()) {
        *value = T::zeroed();
    }
}

/// Returns the image's alpha channel multiplied by `coverage`, which runs from 0 to 255. An image
/// without alpha counts as opaque.
fn covered<T: Stored>(image: &Raster, coverage: &[u8]) -> Samples {
    let original = image.alpha.as_deref().and_then(T::unwrap);
    let alpha = |pixel: usize| {
        let full = original.map_or(T::TYPE.white(), |original| original[pixel].to_f64());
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
