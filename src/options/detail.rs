//! Options that keep more detail where it matters, and the areas that the user names for that.

use std::sync::Arc;

use super::{Mark, Options, Prompt};
use crate::error::{Error, Result, ensure};
use crate::raster::{Raster, Samples};

/// An area of the image that the user names as the most important, so that it is smoothed less and
/// keeps smaller regions.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum DetailArea {
    /// A box, or a click on an object.
    Prompt(Prompt),
    /// An 8-bit mask that is 1 inside the area and 0 outside, and the name under which it is shown.
    Mask(Arc<Raster>, String),
}

impl DetailArea {
    /// Returns the area as text, in the form that the `detail` option takes: the coordinates of a
    /// box or a click, or a mask's name.
    pub fn text(&self) -> String {
        match self {
            Self::Prompt(prompt) => Mark::Prompt(*prompt).named().1,
            Self::Mask(_, name) => name.clone(),
        }
    }
}

/// Options that preserve small details.
impl Options {
    /// Sets whether the parts of a picture that matter most keep more detail: the subject, skin and
    /// fur, and small marks such as lettering. They get more of the palette, finer shapes, regions
    /// under the [minimum size](Self::min_size) and less smoothing, and they are merged later.
    ///
    /// It is on by default for a photo with the paint or poster preset or on [paper](Self::paper),
    /// unless a minimum size is given.
    pub fn detail(mut self, keeps: bool) -> Self {
        self.keeps_detail = Some(keeps);
        self.detailed.retain(|_| keeps);
        self
    }

    /// Marks a box as the most important area, which keeps the most [detail](Self::detail): it is
    /// smoothed less, and gets smaller regions. `edges` are its left, top, right and bottom in
    /// pixels.
    ///
    /// # Errors
    ///
    /// If the box is empty.
    pub fn detail_box(self, edges: [usize; 4]) -> Result<Self> {
        self.detail_at(&edges.map(|edge| edge as f64))
    }

    /// Marks the object at this column and row as the most important area, which keeps the most
    /// [detail](Self::detail): it is smoothed less, and gets smaller regions. Finding the object
    /// needs a neural network, set with [`model`](Self::model).
    pub fn detail_thing(self, x: usize, y: usize) -> Self {
        let point = [x as i64, y as i64];
        self.with_place(DetailArea::Prompt(Prompt::Click { point, keeps: true }))
    }

    /// Marks the area where `mask` is light, or opaque if it has transparent pixels, as the most
    /// important. That area keeps the most [detail](Self::detail): it is smoothed less, and gets
    /// smaller regions.
    ///
    /// The mask may have any size, but needs the image's aspect ratio. `name` stands for it when
    /// the options are printed.
    pub fn detail_mask(self, mask: &Raster, name: &str) -> Self {
        let (pixels, bands) = (mask.pixels(), mask.bands());
        let has_gaps = mask
            .validity(&mask.every_band())
            .filter(|valid| valid.contains(&false));
        let level = |pixel: usize| match &has_gaps {
            Some(valid) => f64::from(valid[pixel]),
            None => (0..bands)
                .map(|band| mask.samples.get(pixel * bands + band))
                .fold(0.0, f64::max),
        };
        let half = (0..pixels).map(level).fold(0.0, f64::max) / 2.0;
        let is_set = Samples::U8(
            (0..pixels)
                .map(|pixel| u8::from(level(pixel) > half))
                .collect(),
        );
        let plain = Raster::unchecked(mask.width(), mask.height(), 1, is_set);
        self.with_place(DetailArea::Mask(Arc::new(plain), name.into()))
    }

    fn with_place(mut self, place: DetailArea) -> Self {
        self.detailed.push(place);
        self.detail(true)
    }

    /// Adds an area that is to keep extra detail. Two `numbers` are the column and row of a click
    /// on an object, and four are the left, top, right and bottom of a box. Fails on any others.
    pub(super) fn detail_at(self, numbers: &[f64]) -> Result<Self> {
        let mark = Mark::of_numbers(if numbers.len() == 2 { "keep" } else { "box" }, numbers);
        let refusal = || {
            Error::option(format!(
                "an area for `detail` must be {}, or {}",
                Mark::shape("box"),
                Mark::shape("keep")
            ))
        };
        let prompt = mark.as_ref().and_then(Mark::prompt).ok_or_else(refusal)?;
        Ok(self.with_place(DetailArea::Prompt(prompt)))
    }

    /// Sets an option from text, as [`set`](Self::set) does. If the text is the name of a palette or
    /// a mask that the options `source` hold, that is taken from there, so no file is read.
    ///
    /// # Errors
    ///
    /// Fails where `set` does.
    #[doc(hidden)]
    pub fn set_with_files_of(self, source: &Self, name: &str, text: &str) -> Result<Self> {
        let palette = source
            .given_palette()
            .filter(|palette| palette.as_option() == text);
        let is_mask =
            |place: &&DetailArea| matches!(place, DetailArea::Mask(_, file) if file == text);
        match (name, palette, source.detailed.iter().find(is_mask)) {
            ("palette", Some(palette), _) => Ok(self.palette(palette.clone())),
            ("detail", _, Some(mask)) => Ok(self.with_place(mask.clone())),
            _ => self.set(name, text),
        }
    }

    /// Fails if a box or a point that is to keep extra detail lies outside an image of this width
    /// and height, or if a mask for that purpose has another aspect ratio.
    pub(crate) fn check_places(&self, size: [usize; 2]) -> Result<()> {
        let [width, height] = size;
        for place in &self.detailed {
            let suits = match place {
                DetailArea::Prompt(prompt) => Mark::Prompt(*prompt).check(size, None).is_ok(),
                DetailArea::Mask(mask, _) => {
                    (mask.width() * height).abs_diff(mask.height() * width)
                        <= (mask.width() + mask.height()) + (width + height)
                }
            };
            ensure!(
                suits,
                InvalidOption,
                "`detail` {} does not fit the image, which is {width}×{height}; a box or a point must \
                 lie in it, and a mask needs its proportions",
                place.text()
            );
        }
        Ok(())
    }
}
