//! How samples show on a screen.

use super::Regions;
use crate::raster::{Overshoot, Raster, SampleType, Samples};

const DIM_SAMPLE: f64 = 16384.0;

fn share(value: f64, (low, high): (f64, f64)) -> f64 {
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    if share.is_nan() {
        0.5
    } else {
        share.clamp(0.0, 1.0)
    }
}

impl Regions {
    /// The extremes of the regions' means in each band, or `None` in a photo, which needs no stretch.
    fn stretch(&self) -> Option<Vec<(f64, f64)>> {
        let (bands, sample_type) = (self.image.bands(), self.image.sample_type());
        let extremes = |band: usize| {
            let values = self.means().iter().skip(bands + band).step_by(bands);
            values.fold((f64::MAX, f64::MIN), |(low, high), &value| {
                (low.min(value), high.max(value))
            })
        };
        let extremes: Vec<_> = (0..bands).map(extremes).collect();
        let overshoots = self.means()[bands..]
            .iter()
            .map(|&mean| Overshoot::of(mean));
        let in_unit = sample_type.is_float()
            && overshoots
                .fold(Overshoot::default(), Overshoot::and)
                .is_slight();
        // 12-bit data or reflectance in a 16-bit type would show as black.
        let is_dim = extremes.iter().all(|limits| limits.1 < DIM_SAMPLE);
        let is_photo = self.image.metadata.white.is_some()
            || (sample_type == SampleType::U8 && (bands == 1 || self.image.is_rgb()))
            || (self.image.is_rgb() && (in_unit || sample_type == SampleType::U16 && !is_dim));
        (!is_photo).then_some(extremes)
    }

    /// For each band, the values that show as black and as white.
    pub(super) fn display_limits(&self) -> Vec<(f64, f64)> {
        self.stretch()
            .unwrap_or_else(|| vec![(0.0, self.image.white()); self.image.bands()])
    }

    /// The same regions on a picture that a viewer shows well: a photo itself, or else the first three bands,
    /// stretched to 8-bit RGB.
    #[cfg(feature = "io")]
    pub(crate) fn for_display(&self) -> crate::Result<Self> {
        let (image, Some(limits)) = (&self.image, self.stretch()) else {
            return Ok(self.clone());
        };
        let level = |index: usize| {
            let band = (index % 3).min(image.bands() - 1);
            255.0
                * share(
                    image.samples.get(index / 3 * image.bands() + band),
                    limits[band],
                )
        };
        let samples = Samples::from_values(SampleType::U8, (0..3 * image.pixels()).map(level));
        Self::new(
            Raster::from_samples(image.width(), image.height(), 3, samples)?,
            &self.labels,
        )
    }

    /// `values` for each label and band, from 0 for black to 1 for white.
    pub(super) fn brightness(&self, values: &[f64]) -> Vec<f64> {
        values
            .iter()
            .zip(self.display_limits().iter().cycle())
            .map(|(&value, &limits)| share(value, limits))
            .collect()
    }

    /// The sRGB colour that shows each region's paint, from label 1 on. Bands that are no photo are
    /// stretched, and the first three are shown as red, green and blue.
    pub fn display_colors(&self) -> Vec<[u8; 3]> {
        let (bands, brightness) = (self.image.bands(), self.brightness(self.paints()));
        let values = brightness
            .chunks_exact(bands)
            .skip(1)
            .flat_map(|paint| [0, 1, 2].map(|band| 255.0 * paint[band.min(bands - 1)]));
        let Ok(mut row) = Raster::from_samples(
            self.labels.count(),
            1,
            3,
            Samples::from_values(SampleType::U8, values),
        ) else {
            return Vec::new();
        };
        row.metadata
            .profile
            .clone_from(&self.image.metadata.profile);
        row.convert_to_srgb();
        row.samples::<u8>()
            .unwrap_or_default()
            .as_chunks()
            .0
            .to_vec()
    }

    pub(crate) fn hex_colors(&self) -> Vec<String> {
        self.display_colors()
            .iter()
            .map(|[r, g, b]| format!("#{r:02x}{g:02x}{b:02x}"))
            .collect()
    }
}
