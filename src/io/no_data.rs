//! How files state which samples mean "no data", and signs that the value is not the right one.

use std::ops::RangeInclusive;

use crate::raster::{Marker, Raster, Stored, each_type};

/// GDAL's metadata item that holds one value for each band.
pub(super) const COLOR_ITEM: &str = "NODATA_VALUES";
/// A band may well be 0 or 255 by itself, so a no-data value in this range raises no doubt.
const ORDINARY_VALUES: RangeInclusive<f64> = 0.0..=65535.0;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct NoData {
    pub value: Option<f64>,
    /// One value for each band. A pixel has no data if it holds them all.
    pub color: Option<Vec<f64>>,
}

impl NoData {
    pub fn or(self, other: Self) -> Self {
        Self {
            value: self.value.or(other.value),
            color: self.color.or(other.color),
        }
    }

    pub fn mask_color(&self, image: Raster) -> Raster {
        match &self.color {
            // The list may go on with a value for alpha.
            Some(color) if color.len() >= image.bands() => {
                let bands = image.bands();
                image.without_color(&color[..bands])
            }
            _ => image,
        }
    }

    pub fn apply(&self, mut image: Raster) -> Raster {
        image.nodata = self.value.or(image.nodata);
        self.mask_color(image)
    }
}

pub(super) fn parse_value(text: &str) -> Option<f64> {
    let text = text.trim().replace(',', ".");
    let value: f64 = text.parse().ok()?;
    // The largest double overflows when it is written with fewer digits.
    let has_overflowed = value.is_infinite() && text.ends_with(|last: char| last.is_ascii_digit());
    Some(if has_overflowed {
        f64::MAX.copysign(value)
    } else {
        value
    })
}

pub(super) fn parse_color(text: &str) -> Option<Vec<f64>> {
    text.split_whitespace().map(parse_value).collect()
}

/// How many pixels hold the no-data value in some of the bands, and how many in all of them.
fn marked_pixels<T: Stored>(values: &[T], image: &Raster, bands: &[usize]) -> [usize; 2] {
    let marker = Marker::<T>::new(image.nodata);
    let is_marked = |sample: T| match marker {
        Some(marker) => marker.matches(sample),
        None => {
            image.nodata.is_some_and(|value| !value.is_finite()) && !sample.to_f64().is_finite()
        }
    };
    let mut partly = 0;
    let mut wholly = 0;
    for pixel in values.chunks_exact(image.bands()) {
        let marked = bands.iter().filter(|&&band| is_marked(pixel[band])).count();
        partly += usize::from((1..bands.len()).contains(&marked));
        wholly += usize::from(marked == bands.len());
    }
    [partly, wholly]
}

/// A warning about the image's no-data value, when the `chosen` bands count, from 1. `is_given`
/// says that it comes from the caller, and not from the file.
pub(super) fn doubt(image: &Raster, chosen: &[usize], is_given: bool) -> Option<String> {
    let value = image.nodata?;
    let is_unusual = value.is_finite() && !ORDINARY_VALUES.contains(&value);
    if !is_given && (!is_unusual || image.bands() == 1) {
        return None;
    }
    let mut bands = image.every_band();
    if !chosen.is_empty() && image.marks_bands_alone() {
        bands.retain(|band| chosen.contains(&(band + 1)));
    }
    let [partly, wholly] =
        each_type!(&*image.samples, values => marked_pixels(values, image, &bands));
    if is_unusual && partly > 0 {
        return Some(format!(
            "{partly} pixels hold the no-data value in only some bands, and there it shapes the \
             regions; choose the complete ones with `bands`"
        ));
    }
    let place = if bands.len() > 1 {
        " in every band that counts"
    } else {
        ""
    };
    let text = format!("{value:?}");
    (is_given && wholly == 0).then(|| {
        format!(
            "`nodata` {} matches no pixel{place}, so none is left out for it",
            text.trim_end_matches(".0")
        )
    })
}
