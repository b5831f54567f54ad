//! Which small things a look keeps, and the places that get finer treatment still.

use std::sync::Arc;

use super::{Mark, Options, Prompt};
use crate::error::{Error, Result, ensure};
use crate::raster::{Raster, Samples};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Place {
    /// A box, or a point on a thing.
    Prompt(Prompt),
    /// One byte for each pixel, which is 1 in the place and else 0; and what to call it.
    Mask(Arc<Raster>, String),
}

impl Place {
    pub fn text(&self) -> String {
        match self {
            Self::Prompt(prompt) => Mark::Prompt(*prompt).named().1,
            Self::Mask(_, name) => name.clone(),
        }
    }
}

/// Detail.
impl Options {
    /// Keeps small things that stand out from a calm surrounding, such as eyes, mouths and lettering,
    /// though they are under the [minimum size](Self::min_size). Paintings and posters of photos do
    /// by default, unless that size is given.
    pub fn detail(mut self, keeps: bool) -> Self {
        self.keeps_detail = Some(keeps);
        self.detailed.retain(|_| keeps);
        self
    }

    /// Adds a box that keeps fainter detail too: its left, top, right and bottom edge.
    ///
    /// # Errors
    ///
    /// If it is empty.
    pub fn detail_box(self, edges: [usize; 4]) -> Result<Self> {
        self.detail_at(&edges.map(|edge| edge as f64))
    }

    /// The same for the thing at this column and row, which needs a [model](Self::model).
    pub fn detail_thing(self, x: usize, y: usize) -> Self {
        let point = [x as i64, y as i64];
        self.with_place(Place::Prompt(Prompt::Click { point, keeps: true }))
    }

    /// The same where a picture of any size but the same shape is light, or is opaque if some of it is
    /// clear. Shown options call it by `name`.
    pub fn detail_mask(self, mask: &Raster, name: &str) -> Self {
        let (pixels, bands) = (mask.pixels(), mask.bands());
        let has_gaps = mask
            .validity(&mask.every_band())
            .filter(|own| own.contains(&false));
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
        self.with_place(Place::Mask(Arc::new(plain), name.into()))
    }

    fn with_place(mut self, place: Place) -> Self {
        self.detailed.push(place);
        self.detail(true)
    }

    pub(super) fn detail_at(self, numbers: &[f64]) -> Result<Self> {
        let mark = Mark::of_numbers(if numbers.len() == 2 { "keep" } else { "box" }, numbers);
        let refusal = || {
            Error::option(format!(
                "a place for `detail` must be {}, or {}",
                Mark::shape("box"),
                Mark::shape("keep")
            ))
        };
        let prompt = mark.as_ref().and_then(Mark::prompt).ok_or_else(refusal)?;
        Ok(self.with_place(Place::Prompt(prompt)))
    }

    /// Whether a place for detail is a point on a thing.
    #[doc(hidden)]
    pub fn has_detailed_things(&self) -> bool {
        self.detailed
            .iter()
            .any(|place| matches!(place, Place::Prompt(Prompt::Click { .. })))
    }

    /// With nothing but its palette and its masks, which no text can set.
    #[doc(hidden)]
    pub fn of_files(&self) -> Self {
        let masks = self
            .detailed
            .iter()
            .filter(|place| matches!(place, Place::Mask(..)));
        let with_palette = self
            .given_palette()
            .into_iter()
            .cloned()
            .fold(Self::new(), Self::palette);
        masks.cloned().fold(with_palette, Self::with_place)
    }

    /// That the places for detail suit a picture of this size.
    pub(crate) fn check_places(&self, size: [usize; 2]) -> Result<()> {
        let [width, height] = size;
        for place in &self.detailed {
            let suits = match place {
                Place::Prompt(prompt) => Mark::Prompt(*prompt).check(size, None).is_ok(),
                Place::Mask(mask, _) => {
                    (mask.width() * height).abs_diff(mask.height() * width)
                        <= (mask.width() + mask.height()) + (width + height)
                }
            };
            ensure!(
                suits,
                InvalidOption,
                "`detail` {} does not fit the picture, which is {width}×{height}; a box or a point must \
                 lie in it, and a mask needs its proportions",
                place.text()
            );
        }
        Ok(())
    }
}
