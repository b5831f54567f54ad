//! Selects objects in an image, and cuts them out with a matted edge.
//!
//! 1. A binary mask comes from the prompts, which are clicks and boxes, through the region
//!    [`graph`] or through SAM in [`prompter`]. [`boxes`] takes out what a box drops.
//! 2. [`edge`] moves the mask's edge onto the image's edges.
//! 3. [`mixture`] gives partial alpha to the pixels where that edge is soft.
//! 4. If the image has a plain [`background`], [`silhouette`] finds the objects on it, [`key`]
//!    mattes them, and the prompts choose among them.
//! 5. [`brush`] paints the user's strokes over the result.
//! 6. [`unmix`] removes the background's colour from the partly transparent pixels.

mod background;
mod boxes;
mod brush;
mod edge;
mod graph;
mod key;
mod mixture;
mod prompter;
mod silhouette;
mod unmix;
mod watershed;

use std::fmt;
use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::lazy::Lazy;
use crate::options::{Mark, Prompt};
use crate::parallel;
use crate::progress::Progress;
use crate::raster::{Grid, Raster, Samples, Stored, each_type, with_type};
use crate::regions::flood;
pub(crate) use graph::ClickGraph;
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
    /// Shortest paths from each click, in the adjacency graph of an over-segmentation.
    Regions(Arc<ClickGraph>),
    /// The Segment Anything model.
    Model(Arc<Prompter>),
}

/// A selection of objects in an image, which gives a mask or a matted image of them.
///
/// [`Pipeline::cutout`](crate::Pipeline::cutout) makes one from the clicks, boxes and brush strokes
/// in the options. If all the clicks and boxes drop something, everything else is kept.
#[derive(Clone)]
pub struct Cutout {
    image: Raster,
    /// The bands to show as red, green and blue, numbered from 1. Empty means the first three.
    bands: Vec<usize>,
    /// Whether each pixel has data, or `None` if all do.
    valid: Option<Arc<Vec<bool>>>,
    screen: Lazy<Screen>,
    /// The matte of all objects on a plain background, which is looked for on first use and may not
    /// exist.
    keyed: Lazy<Option<Alpha>>,
    /// The method that turns clicks and boxes into a mask, or `None` if there are none.
    chooser: Option<Chooser>,
    /// The user's clicks, boxes and brush strokes, in the order given.
    marks: Vec<Mark>,
}

impl Cutout {
    /// Creates a cut-out with no clicks, boxes or brush strokes. Its clones share the 8-bit sRGB
    /// copy of the image and the matte of a plain background, once those are computed.
    pub(crate) fn blank(image: Raster, bands: Vec<usize>, valid: Option<Arc<Vec<bool>>>) -> Self {
        Self {
            image,
            bands,
            valid,
            screen: Lazy::default(),
            keyed: Lazy::default(),
            chooser: None,
            marks: Vec::new(),
        }
    }

    /// Returns a copy with other clicks, boxes and brush strokes, which must have been checked
    /// against the image. `chooser` is needed if there are clicks or boxes.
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

    fn keyed(&self) -> Option<&Alpha> {
        self.keyed.get_or(|| key::matte(self.screen())).as_ref()
    }

    /// Fails if nothing says what to keep: there is no click, box or brush stroke, and no plain
    /// background.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(
            !self.marks.is_empty() || self.keyed().is_some(),
            InvalidInput,
            "no plain background was found, or no object on it; click on what to `keep`, or draw a `box` around it"
        );
        Ok(())
    }

    /// Returns the alpha of all that is kept, row by row. `refine` gives a matte for a binary mask
    /// that clicks or boxes have chosen, and is the only source of errors.
    fn selected(&self, refine: &dyn Fn(Alpha) -> Result<Alpha>) -> Result<Vec<u8>> {
        let mut prompts = Vec::from_iter(self.marks.iter().filter_map(Mark::prompt));
        let mut drops = Vec::from_iter(prompts.iter().copied().filter(|prompt| !prompt.keeps()));
        let keeps_rest = self.marks.contains(&Mark::Rest) || drops.len() == prompts.len();
        let objects = match keeps_rest {
            true => self.keyed().cloned(),
            false => self.keyed_in_boxes(&mut prompts),
        };
        let kept = (prompts.iter().any(Prompt::keeps)).then(|| self.chosen_by(&prompts));

        let starts_empty = matches!(self.marks[..], [Mark::Stroke { keeps: true, .. }, ..]);
        let alpha = match (objects, kept) {
            (Some(mut objects), kept) => {
                drops.retain(|prompt| !self.drop_object(&mut objects, prompt));
                let mut mask = self.chosen_by(&drops);
                if let Some(kept) = kept {
                    mask = mask.zip(&kept, u8::max);
                    objects = objects.zip(&refine(kept)?, u8::max);
                }
                objects.zip(&refine(mask)?, u8::min)
            }
            (None, Some(kept)) if keeps_rest => refine(kept.zip(&self.chosen_by(&drops), u8::max))?,
            (None, Some(kept)) => refine(kept)?,
            (None, None) if starts_empty && drops.is_empty() => Grid::filled(self.size(), 0),
            (None, None) => refine(self.chosen_by(&drops))?,
        };
        Ok(self.finished(alpha))
    }

    /// Clears the object that `prompt` means, in the matte `objects` of a plain background: all
    /// pixels that are connected to a click, or that lie in a box. Returns `false`, and changes
    /// nothing, if the prompt means only a part of an object.
    fn drop_object(&self, objects: &mut Alpha, prompt: &Prompt) -> bool {
        /// Fraction of all the alpha on a plain background above which an object counts as the only
        /// one. A click on that object is meant to remove a part of it. Set by hand.
        const MAX_SHARE: f64 = 0.99;
        let (Prompt::Click { point, .. }, Some(all)) = (prompt, self.keyed()) else {
            let boxed = self.keyed_within(&[*prompt]);
            return boxed
                .map(|boxed| *objects = objects.zip(&boxed, u8::saturating_sub))
                .is_some();
        };
        let mut rest = objects.clone();
        let clear = |pixel, ()| (std::mem::take(&mut rest[pixel]) > 0).then_some(());
        let pixel = point.map(|at| at as usize);
        let seed = (objects[pixel] > 0).then_some((pixel, ()));
        flood(seed, |pixel| all.near(pixel, 1), clear);
        let sum = |alpha: &Alpha| alpha.values.iter().map(|&a| f64::from(a)).sum::<f64>();
        let is_one_of_several = sum(objects) - sum(&rest) <= MAX_SHARE * sum(all);
        if is_one_of_several {
            *objects = rest;
        }
        is_one_of_several
    }

    /// Returns the binary mask that the clicks and boxes `prompts` select. With none, it keeps
    /// everything.
    fn chosen_by(&self, prompts: &[Prompt]) -> Alpha {
        let is_drop_box = |prompt: &Prompt| matches!(prompt, Prompt::Box { keeps: false, .. });
        let others = Vec::from_iter(
            prompts
                .iter()
                .copied()
                .filter(|prompt| !is_drop_box(prompt)),
        );
        let mut mask = self.ask_chooser(&others, 0);
        for (index, &area) in prompts.iter().enumerate() {
            if is_drop_box(&area) {
                self.drop_boxed(&mut mask, area, &prompts[index + 1..]);
            }
        }
        mask
    }

    /// Returns the binary mask that the region graph or SAM selects for `prompts`, of which no box
    /// may drop. SAM's objects are widened by `rim` elements of its mask.
    fn ask_chooser(&self, prompts: &[Prompt], rim: usize) -> Alpha {
        match self.chooser.as_ref().filter(|_| !prompts.is_empty()) {
            Some(Chooser::Regions(graph)) => graph.choose(prompts),
            Some(Chooser::Model(prompter)) => prompter.choose(prompts, self.size(), rim),
            None => Grid::filled(self.size(), KEPT),
        }
    }

    /// Paints the user's brush strokes into `alpha`, clears the pixels that have no data, and
    /// returns it row by row.
    fn finished(&self, mut alpha: Alpha) -> Vec<u8> {
        for (index, mark) in self.marks.iter().enumerate() {
            let mut later = self.marks[index + 1..].iter().filter_map(Mark::prompt);
            let is_overruled = |click| later.any(|area| area.drops_area_of(&click));
            if !mark.prompt().is_some_and(is_overruled) {
                brush::paint(&mut alpha, mark);
            }
        }
        let valid = self.valid.as_deref().into_iter().flatten();
        for (alpha, &is_valid) in alpha.values.iter_mut().zip(valid) {
            *alpha *= u8::from(is_valid);
        }
        alpha.values
    }

    /// Returns whether each pixel is kept, row by row. Every clicked pixel is as its click says,
    /// unless a later box drops it.
    ///
    /// This is quicker than [`picture`](Self::picture), because the edge of what the clicks and
    /// boxes choose is not refined.
    pub fn mask(&self) -> Vec<bool> {
        let alpha = self.selected(&Ok).expect("nothing can cancel it");
        alpha.into_iter().map(|alpha| alpha > KEPT / 2).collect()
    }

    /// Computes the alpha matte, from 0 to 255 and row by row. Fails only if `progress` is
    /// cancelled.
    pub(crate) fn alpha(&self, progress: &Progress) -> Result<Vec<u8>> {
        self.selected(&|mask| {
            let mut alpha = edge::placed(self.screen(), mask, progress)?;
            mixture::matte(self.screen(), &mut alpha, progress)?;
            Ok(alpha)
        })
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
