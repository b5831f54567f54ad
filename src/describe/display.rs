//! How samples show on a screen.

use super::Regions;
use crate::raster::{Raster, SampleType, Samples};

impl Regions {
    /// For each band, the values that show as black and as white: the type's own in a photo, and else the
    /// extremes of the regions' means.
    pub(super) fn display_limits(&self) -> Vec<(f64, f64)> {
        let (bands, sample_type) = (self.image.bands(), self.image.sample_type());
        let extremes = |band: usize| {
            let values = self.means().iter().skip(bands + band).step_by(bands);
            values.fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)))
        };
        let extremes: Vec<_> = (0..bands).map(extremes).collect();
        let in_unit =
            sample_type.is_float() && extremes.iter().all(|&(low, high)| low >= -1e-6 && high <= 1.000_001);
        let is_photo = (sample_type == SampleType::U8 && (bands == 1 || self.image.is_rgb()))
            || (self.image.is_rgb() && (in_unit || sample_type == SampleType::U16));
        if is_photo { vec![(0.0, sample_type.white()); bands] } else { extremes }
    }

    /// `values` for each label and band, from 0 for black to 1 for white.
    pub(super) fn brightness(&self, values: &[f64]) -> Vec<f64> {
        let share = |(value, (low, high)): (&f64, &(f64, f64))| {
            let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
            if share.is_nan() { 0.5 } else { share.clamp(0.0, 1.0) }
        };
        values.iter().zip(self.display_limits().iter().cycle()).map(share).collect()
    }

    /// The sRGB colour that shows each region's paint, from label 1 on. Bands that are no photo are
    /// stretched, and the first three are shown as red, green and blue.
    pub fn display_colors(&self) -> Vec<[u8; 3]> {
        let (bands, brightness) = (self.image.bands(), self.brightness(self.paints()));
        let values = brightness
            .chunks_exact(bands)
            .skip(1)
            .flat_map(|paint| [0, 1, 2].map(|band| 255.0 * paint[band.min(bands - 1)]));
        let Ok(mut row) =
            Raster::from_samples(self.labels.count(), 1, 3, Samples::from_values(SampleType::U8, values))
        else {
            return Vec::new();
        };
        row.metadata.profile.clone_from(&self.image.metadata.profile);
        row.convert_to_srgb();
        row.samples::<u8>().unwrap_or_default().as_chunks().0.to_vec()
    }

    pub(crate) fn hex_colors(&self) -> Vec<String> {
        self.display_colors().iter().map(|[r, g, b]| format!("#{r:02x}{g:02x}{b:02x}")).collect()
    }
}
