//! Parses the no-data values that files state, guesses one that a file fails to state, and warns of
//! one that matches nothing.

use crate::parallel;
use crate::raster::{NoDataValue, Raster, SampleType, Stored, each_type};

/// Name of GDAL's metadata item that holds a no-data colour, with one value for each band.
pub(super) const COLOR_ITEM: &str = "NODATA_VALUES";
/// Values with which GIS programs commonly fill gaps, often without declaring them.
const CUSTOMARY_FILLS: [f64; 7] = [
    -999.0,
    -9999.0,
    -32767.0,
    -32768.0,
    -99999.0,
    -999_999.0,
    i32::MIN as f64,
];
/// Magnitude above which a float sample may be taken for an undeclared no-data value, since
/// programs fill gaps with the extremes of `f32` and `f64`. It was set by hand, far above real
/// measurements.
const HUGE: f64 = 1e30;
/// Smallest gap between a suspected no-data value, such as -9999, and all other samples, as a
/// fraction of those samples' range. With a smaller gap the value counts as real data. It is a
/// heuristic; a larger value recognises fewer undeclared no-data values.
const LEAST_GAP: f64 = 0.1;

/// The ways in which a file or its sidecar declares that pixels have no data.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct NoData {
    /// The no-data value, which applies to all bands.
    pub value: Option<f64>,
    /// The no-data colour, with one value for each band. A pixel has no data if it holds them all.
    pub color: Option<Vec<f64>>,
}

impl NoData {
    /// Merges two declarations of a no-data value and a no-data colour. Where both state one,
    /// `self` wins.
    pub fn or(self, other: Self) -> Self {
        Self {
            value: self.value.or(other.value),
            color: self.color.or(other.color),
        }
    }

    /// Masks the pixels of `image` that have the no-data colour.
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

    /// Gives `image` the no-data value, if there is one, and masks its pixels of the no-data
    /// colour.
    pub fn apply(&self, mut image: Raster) -> Raster {
        image.nodata = self.value.or(image.nodata);
        self.mask_color(image)
    }
}

/// Parses a no-data value as GDAL writes it. A decimal comma is accepted.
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

/// Parses a no-data colour: one value for each band, separated by white space.
pub(super) fn parse_color(text: &str) -> Option<Vec<f64>> {
    text.split_whitespace().map(parse_value).collect()
}

/// Returns the minimum and maximum of the finite `values` other than `left_out`. If there are none,
/// the minimum is greater than the maximum.
fn extremes<T: Stored>(values: &[T], left_out: f64) -> [f64; 2] {
    const NONE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];
    let widest = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
    let of_part = |part: &[T]| {
        let values = part.iter().map(|value| value.to_f64());
        let counted = values.filter(|&value| value.is_finite() && value != left_out);
        counted.map(|value| [value; 2]).fold(NONE, widest)
    };
    let parts = Vec::from_iter(values.chunks(1 << 16));
    let of_parts = parallel::map(parts.len(), &|index| of_part(parts[index]));
    of_parts.into_iter().fold(NONE, widest)
}

/// Guesses a no-data value that the file does not declare. Returns the image's minimum or maximum
/// if that is a customary marker of gaps, such as -9999, and lies far from all other samples.
pub(super) fn customary_fill(image: &Raster) -> Option<f64> {
    use SampleType::*;
    if !matches!(image.sample_type(), I16 | I32 | I64 | F32 | F64) {
        return None;
    }
    let extremes = |left_out| each_type!(&*image.samples, values => extremes(values, left_out));
    let is_fill = |&value: &f64| {
        let is_huge = value.is_finite() && value.abs() > HUGE;
        if !is_huge && !CUSTOMARY_FILLS.contains(&value) {
            return false;
        }
        let [low, high] = extremes(value);
        let gap = (low - value).max(value - high);
        low > high || (gap > LEAST_GAP * (high - low) && low.abs().max(high.abs()) < HUGE)
    };
    extremes(f64::NAN).into_iter().find(is_fill)
}

/// Returns a warning if the image's no-data value leaves out no pixel. `chosen` holds the numbers
/// of the bands in use, from 1, and is empty if all are.
pub(super) fn unmatched_value_warning(image: &Raster, chosen: &[usize]) -> Option<String> {
    fn is_held<T: Stored>(values: &[T], image: &Raster, bands: &[usize]) -> bool {
        NoDataValue::<T>::new(image.nodata).is_some_and(|marker| {
            let mut pixels = values.chunks_exact(image.bands());
            pixels.any(|pixel| marker.flags_pixel(pixel, bands))
        })
    }
    let value = image.nodata.filter(|value| value.is_finite())?;
    let mut bands = image.every_band();
    if !chosen.is_empty() && image.marks_bands_alone() {
        bands.retain(|band| chosen.contains(&(band + 1)));
    }
    let scope = match bands.len() {
        1 => "",
        _ => " in every band that counts",
    };
    let value = image.shown_sample(value);
    let is_held = each_type!(&*image.samples, values => is_held(values, image, &bands));
    (!is_held)
        .then(|| format!("`nodata` {value} matches no pixel{scope}, so none is left out for it"))
}
