//! Maps samples of any type and range to colours on a screen.
//!
//! An ordinary photo is shown as it is. Other images, such as satellite bands or 12-bit data, get a
//! linear contrast stretch in each band.

use super::{Inks, Regions};
use crate::options::palette::hex;
use crate::raster::{Overshoot, Raster, SampleType, Samples};

/// Fraction of the 16-bit range that some region's mean must reach for an RGB image to be shown
/// without a contrast stretch. A larger value stretches more dark photos. Set by hand.
const DIM_SHARE: f64 = 0.25;

/// The sample values that are shown as black and as white, for each band.
pub(super) type DisplayLimits = Vec<(f64, f64)>;

/// Returns the position of `value` between `low` and `high`, clamped to the range from 0 to 1. It
/// is 0.5 if that is undefined.
pub(super) fn share(value: f64, (low, high): (f64, f64)) -> f64 {
    // Halve first, because the difference of two finite values may overflow.
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    if share.is_nan() {
        0.5
    } else {
        share.clamp(0.0, 1.0)
    }
}

/// Returns the first three of `bands`, repeating the last if there are fewer. There must be at
/// least one.
pub(super) fn first_three(bands: &[usize]) -> [usize; 3] {
    [0, 1, 2].map(|index| bands[index.min(bands.len() - 1)])
}

impl Regions {
    /// Returns the least and the greatest region mean of each band, or `None` for a photo, which
    /// needs no stretch.
    pub(super) fn extreme_means(&self) -> Option<DisplayLimits> {
        let bands = self.image.bands();
        let extremes = |band: usize| {
            let values = self.means().iter().skip(bands + band).step_by(bands);
            values.fold((f64::MAX, f64::MIN), |(low, high), &value| {
                (low.min(value), high.max(value))
            })
        };
        let extremes: Vec<_> = (0..bands).map(extremes).collect();
        (!self.is_photo(&extremes)).then_some(extremes)
    }

    /// Returns whether the samples look right without a stretch. `extremes` are the least and the
    /// greatest region mean of each band.
    fn is_photo(&self, extremes: &[(f64, f64)]) -> bool {
        let image = &self.image;
        if image.metadata.white.is_some() {
            return true;
        }
        match image.sample_type() {
            SampleType::U8 => image.bands() == 1 || image.is_rgb(),
            SampleType::U16 => {
                // 12-bit data or reflectance in a 16-bit type would show as black.
                let dim = DIM_SHARE * (image.white() + 1.0);
                let is_dim = extremes.iter().all(|&(_, high)| high < dim);
                image.is_rgb() && !is_dim
            }
            other if other.is_float() && image.is_rgb() => self.means()[image.bands()..]
                .iter()
                .map(|&mean| Overshoot::of(mean))
                .fold(Overshoot::default(), Overshoot::and)
                .is_slight(),
            _ => false,
        }
    }

    /// Returns the sample values to show as black and as white in each band, taken from the
    /// regions' means. Unlike [`sample_limits`](Self::sample_limits), this needs no pixels, so it
    /// also works for an image processed in chunks.
    fn mean_limits(&self) -> DisplayLimits {
        let of_photo = || vec![(0.0, self.image.white()); self.image.bands()];
        self.extreme_means().unwrap_or_else(of_photo)
    }

    /// Scales `values`, which are colours with interleaved bands, to 0 for black and 1 for white.
    pub(super) fn brightness(&self, values: &[f64]) -> Vec<f64> {
        self.brightness_within(&self.mean_limits(), values)
    }

    /// Scales `values`, which are colours with interleaved bands, to the range from 0 to 1 between
    /// each band's `limits`.
    fn brightness_within(&self, limits: &DisplayLimits, values: &[f64]) -> Vec<f64> {
        values
            .iter()
            .zip(limits.iter().cycle())
            .map(|(&value, &limits)| self.oriented(share(value, limits)))
            .collect()
    }

    /// Converts a fraction of the sample range to brightness, by inverting it if the image stores
    /// white as its lowest value.
    pub(super) fn oriented(&self, share: f64) -> f64 {
        if self.image.metadata.is_inverted {
            1.0 - share
        } else {
            share
        }
    }

    /// Returns whether the image is grey or RGB and can be displayed without a contrast stretch.
    pub(super) fn shows_as_it_is(&self) -> bool {
        matches!(self.image.bands(), 1 | 3) && self.extreme_means().is_none()
    }

    /// Returns the sRGB colour that each region is painted with, starting with label 1. An image
    /// that is not a photo gets a linear contrast stretch in each band, as in
    /// [`for_display`](Self::for_display).
    pub fn display_colors(&self) -> Vec<[u8; 3]> {
        self.for_each_region(self.paint_colors())
    }

    /// Returns the colour of each region, given `of_paints`, which has one for each [palette
    /// entry](Self::paint_labels). With no palette, `of_paints` already has one for each region.
    fn for_each_region(&self, of_paints: Vec<[u8; 3]>) -> Vec<[u8; 3]> {
        match &self.inks {
            Some(inks) => Vec::from_iter(inks.entries().iter().map(|entry| of_paints[entry - 1])),
            None => of_paints,
        }
    }

    /// Returns the sRGB colour of each palette entry, or of each region if there is no palette,
    /// starting with number 1.
    pub(crate) fn paint_colors(&self) -> Vec<[u8; 3]> {
        self.paint_colors_within(Self::sample_limits)
    }

    /// Returns the sRGB colour of each palette entry, or of each region if there is no palette,
    /// from number 1 on. `limits` computes the sample values that are shown as black and as white.
    fn paint_colors_within(&self, limits: fn(&Self) -> DisplayLimits) -> Vec<[u8; 3]> {
        match self.inks.as_ref().and_then(Inks::palette) {
            Some(palette) => palette.colors().to_vec(),
            None => self.shown_within(&limits(self), self.paints()),
        }
    }

    /// Returns each region's mean as an sRGB colour, starting with label 1.
    pub(super) fn mean_colors(&self) -> Vec<[u8; 3]> {
        self.shown_within(&self.mean_limits(), self.means())
    }

    /// Converts `paints`, which are colours in the image's bands, to sRGB. `limits` are the sample
    /// values shown as black and as white. The first colour belongs to label 0 (no data) and is
    /// skipped.
    fn shown_within(&self, limits: &DisplayLimits, paints: &[f64]) -> Vec<[u8; 3]> {
        let bands = self.image.bands();
        let brightness = self.brightness_within(limits, paints);
        let shown = if self.shows_as_it_is() {
            first_three(&self.image.every_band())
        } else {
            first_three(&self.bands)
        };
        let values = brightness
            .chunks_exact(bands)
            .skip(1)
            .flat_map(|paint| shown.map(|band| 255.0 * paint[band]));
        let samples = Samples::from_values(SampleType::U8, values);
        // As an image of one row, the colours can be converted through the colour profile.
        let Ok(mut row) = Raster::from_samples(samples.len() / 3, 1, 3, samples) else {
            return Vec::new();
        };
        row.metadata
            .profile
            .clone_from(&self.image.metadata.profile);
        row.convert_to_srgb();
        let samples = row.samples::<u8>().unwrap_or_default();
        samples.as_chunks().0.to_vec()
    }

    /// Returns each region's colour in hexadecimal, for the table's `color` column.
    pub(crate) fn hex_colors(&self) -> Vec<String> {
        let colors = self.for_each_region(self.paint_colors_within(Self::mean_limits));
        colors.into_iter().map(hex).collect()
    }

    /// Wraps 8-bit sRGB `samples` in a raster with the image's size, resolution, and EXIF tags such
    /// as artist and copyright.
    pub(super) fn srgb_picture(&self, samples: Samples) -> Raster {
        let image = &self.image;
        let mut picture = Raster::unchecked(image.width(), image.height(), 3, samples);
        picture.metadata.credits = image.metadata.credits.clone();
        picture.metadata.resolution = image.metadata.resolution.clone();
        picture
    }
}
