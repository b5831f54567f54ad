//! What a file said about its pixels: their colour profile and their place on a map.

use std::sync::Arc;

use moxcms::{ColorProfile, Layout};

use super::{Geo, Raster, Samples};

/// Every result carries its input's.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Metadata {
    /// The bands are separate measurements, even if there are three.
    pub not_rgb: bool,
    /// The sample value of white, if the caller stated one.
    pub white: Option<f64>,
    /// An ICC profile, for grey or for RGB.
    pub profile: Option<Arc<[u8]>>,
    pub geo: Option<Arc<Geo>>,
    /// The scale, offset, unit and name of each band, as GDAL's XML.
    pub band_items: Option<Arc<str>>,
}

impl Raster {
    /// Converts grey or RGB samples from the colour profile to sRGB. Like a viewer, it passes over a
    /// profile that cannot be used.
    pub(crate) fn convert_to_srgb(&mut self) {
        let Some(profile) = self
            .metadata
            .profile
            .take()
            .and_then(|bytes| ColorProfile::new_from_slice(&bytes).ok())
        else {
            return;
        };
        let is_grey = profile.color_space == moxcms::DataColorSpace::Gray;
        let layout = if is_grey { Layout::Gray } else { Layout::Rgb };
        let Ok(transform) = profile.create_transform_16bit(
            layout,
            &ColorProfile::new_srgb(),
            Layout::Rgb,
            Default::default(),
        ) else {
            return;
        };
        let (sample_type, step) = (self.sample_type(), if is_grey { self.bands } else { 1 });
        let scale = 65535.0 / self.white();
        let source: Vec<u16> = (0..self.samples.len())
            .step_by(step)
            .map(|index| (self.samples.get(index) * scale + 0.5) as u16)
            .collect();
        let mut rgb = vec![0; 3 * self.pixels()];
        if matches!(self.bands, 1 | 3) && transform.transform(&source, &mut rgb).is_ok() {
            let values = rgb
                .iter()
                .step_by(3 / self.bands)
                .map(|&value| f64::from(value) / scale);
            self.samples = Arc::new(Samples::from_values(sample_type, values));
        }
    }

    /// Keeps an ICC profile if it is for these bands.
    #[cfg(feature = "io")]
    pub(crate) fn with_profile(mut self, profile: Option<Vec<u8>>) -> Self {
        let space: &[u8] = if self.bands == 1 { b"GRAY" } else { b"RGB " };
        self.metadata.profile = profile
            .filter(|profile| profile.get(16..20) == Some(space))
            .map(Arc::from);
        self
    }

    /// Turns four bands of ink into sRGB: through the printer's profile if there is one, else naively.
    #[cfg(feature = "io")]
    pub(crate) fn inks_to_srgb(&self, profile: Option<&[u8]>) -> Self {
        let (sample_type, white) = (self.sample_type(), self.sample_type().white());
        let managed = || {
            let (profile, srgb) = (
                ColorProfile::new_from_slice(profile?).ok()?,
                ColorProfile::new_srgb(),
            );
            let transform = profile
                .create_transform_16bit(Layout::Rgba, &srgb, Layout::Rgb, Default::default())
                .ok()?;
            let inks: Vec<u16> = (0..self.samples.len())
                .map(|index| (self.samples.get(index) * 65535.0 / white + 0.5) as u16)
                .collect();
            let mut rgb = vec![0; 3 * self.pixels()];
            (profile.color_space == moxcms::DataColorSpace::Cmyk)
                .then(|| transform.transform(&inks, &mut rgb).ok())??;
            Some(Samples::from_values(
                sample_type,
                rgb.iter().map(|&value| f64::from(value) * white / 65535.0),
            ))
        };
        let clear = |index: usize| white - self.samples.get(index);
        let naive = (0..3 * self.pixels())
            .map(|index| clear(index / 3 * 4 + index % 3) * clear(index / 3 * 4 + 3) / white);
        self.with_bands(
            3,
            managed().unwrap_or_else(|| Samples::from_values(sample_type, naive)),
        )
    }
}
