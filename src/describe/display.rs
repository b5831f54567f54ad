//! How samples show on a screen.

use super::{Inks, Regions};
use crate::options::palette::hex;
use crate::raster::{Overshoot, Raster, SampleType, Samples};

/// A 16-bit picture whose regions all stay under this share of its range is stretched.
const DIM_SHARE: f64 = 0.25;

/// For each band, the values that show as black and as white.
pub(super) type Limits = Vec<(f64, f64)>;

/// Where `value` lies between two limits, from 0 to 1.
pub(super) fn share(value: f64, (low, high): (f64, f64)) -> f64 {
    // In halves, since the whole difference of two samples may overflow.
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    if share.is_nan() {
        0.5
    } else {
        share.clamp(0.0, 1.0)
    }
}

/// The last of fewer than three is repeated.
pub(super) fn first_three(bands: &[usize]) -> [usize; 3] {
    [0, 1, 2].map(|index| bands[index.min(bands.len() - 1)])
}

impl Regions {
    /// The extremes of the regions' means in each band, or `None` in a photo, which needs no
    /// stretch.
    pub(super) fn extreme_means(&self) -> Option<Limits> {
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

    /// Whether the samples show well as they are, given the extremes of the means in each band.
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

    /// For each band, the means that show as black and as white. Unlike the
    /// [samples' limits](Self::sample_limits), they need no pixels, which an image in chunks lacks.
    fn mean_limits(&self) -> Limits {
        let of_photo = || vec![(0.0, self.image.white()); self.image.bands()];
        self.extreme_means().unwrap_or_else(of_photo)
    }

    /// `values` for each label and band, from 0 for black to 1 for white.
    pub(super) fn brightness(&self, values: &[f64]) -> Vec<f64> {
        self.brightness_within(&self.mean_limits(), values)
    }

    fn brightness_within(&self, limits: &Limits, values: &[f64]) -> Vec<f64> {
        values
            .iter()
            .zip(limits.iter().cycle())
            .map(|(&value, &limits)| self.lit(share(value, limits)))
            .collect()
    }

    /// The brightness of a sample at this share of its range.
    pub(super) fn lit(&self, share: f64) -> f64 {
        if self.image.metadata.is_inverted {
            1.0 - share
        } else {
            share
        }
    }

    /// Whether the image is grey or RGB, and needs no stretch.
    pub(super) fn shows_as_it_is(&self) -> bool {
        matches!(self.image.bands(), 1 | 3) && self.extreme_means().is_none()
    }

    /// The sRGB colour that shows each region's paint, from label 1 on. Bands that are no photo are
    /// stretched as in [`for_display`](Self::for_display).
    pub fn display_colors(&self) -> Vec<[u8; 3]> {
        self.for_each_region(self.paint_colors())
    }

    fn for_each_region(&self, of_paints: Vec<[u8; 3]>) -> Vec<[u8; 3]> {
        match &self.inks {
            Some(inks) => Vec::from_iter(inks.entries().iter().map(|entry| of_paints[entry - 1])),
            None => of_paints,
        }
    }

    /// The same for each [paint](Self::paint_labels), from 1 on.
    pub(crate) fn paint_colors(&self) -> Vec<[u8; 3]> {
        self.paint_colors_within(Self::sample_limits)
    }

    fn paint_colors_within(&self, limits: fn(&Self) -> Limits) -> Vec<[u8; 3]> {
        match self.inks.as_ref().and_then(Inks::palette) {
            Some(palette) => palette.colors().to_vec(),
            None => self.shown_within(&limits(self), self.paints()),
        }
    }

    /// The sRGB colour of each region's means, from label 1 on.
    pub(super) fn mean_colors(&self) -> Vec<[u8; 3]> {
        self.shown_within(&self.mean_limits(), self.means())
    }

    /// The sRGB colour of all but the first of `paints`, which have a value for each band.
    fn shown_within(&self, limits: &Limits, paints: &[f64]) -> Vec<[u8; 3]> {
        let bands = self.image.bands();
        let brightness = self.brightness_within(limits, paints);
        let shown = if self.shows_as_it_is() {
            first_three(&self.image.every_band())
        } else {
            self.shown_bands
        };
        let values = brightness
            .chunks_exact(bands)
            .skip(1)
            .flat_map(|paint| shown.map(|band| 255.0 * paint[band]));
        let samples = Samples::from_values(SampleType::U8, values);
        // As a picture of one row, the colours can go through the colour profile.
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

    /// The table's column `color`.
    pub(crate) fn hex_colors(&self) -> Vec<String> {
        let colors = self.for_each_region(self.paint_colors_within(Self::mean_limits));
        colors.into_iter().map(hex).collect()
    }

    /// 8-bit sRGB `samples` of the image's size, with its credits and its size on paper.
    pub(super) fn srgb_picture(&self, samples: Samples) -> Raster {
        let image = &self.image;
        let mut picture = Raster::unchecked(image.width(), image.height(), 3, samples);
        picture.metadata.credits = image.metadata.credits.clone();
        picture.metadata.resolution = image.metadata.resolution.clone();
        picture
    }
}
