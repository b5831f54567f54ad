//! How samples show on a screen.

use super::Regions;
use crate::raster::{Overshoot, Raster, SampleType, Samples};

/// A 16-bit picture whose regions all stay under this, a quarter of its range, is stretched.
const DIM_SAMPLE: f64 = 16384.0;

/// Where `value` lies between two limits, from 0 to 1.
fn share(value: f64, (low, high): (f64, f64)) -> f64 {
    // In halves, since the whole difference of two samples may overflow.
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    if share.is_nan() {
        0.5
    } else {
        share.clamp(0.0, 1.0)
    }
}

impl Regions {
    /// The extremes of the regions' means in each band, or `None` in a photo, which needs no
    /// stretch.
    fn stretch(&self) -> Option<Vec<(f64, f64)>> {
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
                let is_dim = extremes.iter().all(|&(_, high)| high < DIM_SAMPLE);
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

    /// For each band, the values that show as black and as white.
    pub(super) fn display_limits(&self) -> Vec<(f64, f64)> {
        self.stretch()
            .unwrap_or_else(|| vec![(0.0, self.image.white()); self.image.bands()])
    }

    /// The same regions on a picture that a viewer shows well: a photo itself, or else the first
    /// three bands, stretched to 8-bit RGB.
    #[cfg(feature = "io")]
    pub(crate) fn for_display(&self) -> crate::Result<Self> {
        let image = &self.image;
        let Some(limits) = self.stretch() else {
            return Ok(self.clone());
        };
        let level = |index: usize| {
            let band = (index % 3).min(image.bands() - 1);
            let sample = image.samples.get(index / 3 * image.bands() + band);
            255.0 * share(sample, limits[band])
        };
        let samples = Samples::from_values(SampleType::U8, (0..3 * image.pixels()).map(level));
        let stretched = Raster::from_samples(image.width(), image.height(), 3, samples)?;
        Self::new(stretched, &self.labels)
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
        let bands = self.image.bands();
        let brightness = self.brightness(self.paints());
        let values = brightness
            .chunks_exact(bands)
            .skip(1)
            .flat_map(|paint| [0, 1, 2].map(|band| 255.0 * paint[band.min(bands - 1)]));
        let samples = Samples::from_values(SampleType::U8, values);
        // As a picture of one row, the colours can go through the colour profile.
        let Ok(mut row) = Raster::from_samples(self.labels.count(), 1, 3, samples) else {
            return Vec::new();
        };
        row.metadata
            .profile
            .clone_from(&self.image.metadata.profile);
        row.convert_to_srgb();
        let samples = row.samples::<u8>().unwrap_or_default();
        samples.as_chunks().0.to_vec()
    }

    pub(crate) fn hex_colors(&self) -> Vec<String> {
        self.display_colors()
            .iter()
            .map(|[r, g, b]| format!("#{r:02x}{g:02x}{b:02x}"))
            .collect()
    }
}
