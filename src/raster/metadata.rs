//! What a file said about its pixels: their scale, colour profile, place on a map, and origin.

use std::collections::BTreeMap;
use std::sync::Arc;

use moxcms::{ColorProfile, Layout};

use super::{Geo, Ground, Raster, Samples};

/// Profiles are applied to 16-bit samples, whatever the image's type.
const WHITE_16: f64 = 65535.0;

/// Every result carries its input's.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Metadata {
    /// The bands are separate measurements, even if there are three.
    pub not_rgb: bool,
    /// The sample value of white, if the caller stated one.
    pub white: Option<f64>,
    /// The largest sample that the file could store, where that is less than the type's: 15 for
    /// four bits, or a PGM's own maximum. It is white, but unlike a stated white it makes no photo.
    pub full_scale: Option<f64>,
    /// Zero shows as white, as in a fax.
    pub is_inverted: bool,
    /// An ICC profile, for grey or for RGB.
    pub profile: Option<Arc<[u8]>>,
    pub geo: Option<Arc<Geo>>,
    /// The scale, offset, unit and name of each band, as GDAL's XML.
    pub band_items: Option<Arc<str>>,
    /// A name for each band, which may be empty, or none at all.
    pub band_names: Arc<[String]>,
    /// Each band's number in its file, from 1, if only some were read.
    pub band_numbers: Option<Arc<[usize]>>,
    /// What the units of `geo` are on the ground, if that is known.
    pub ground: Option<Ground>,
    pub microscopy: Option<Arc<Microscopy>>,
    /// Copyright, artist, date and camera, under the numbers of their EXIF tags.
    pub credits: Arc<BTreeMap<u16, String>>,
    pub resolution: Option<Resolution>,
}

/// The size of a pixel, on paper or under a microscope.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Resolution {
    /// Across and down.
    pub pixels_per_unit: [f64; 2],
    /// As ImageJ names units, such as `inch`, `cm` or `micron`. Empty if only the ratio is known.
    pub unit: String,
}

/// What ImageJ or OME says of the stack that a page is from.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Microscopy {
    pub is_ome: bool,
    /// Which of the file's images it belongs to, such as a position of the stage, and that one's name.
    pub image: usize,
    pub name: String,
    /// The page's slice and time, from 0.
    pub place: [usize; 2],
    /// Time changes from page to page, and the slice only after all times.
    pub is_time_first: bool,
    /// The steps between slices and between times and their units, under the format's own keys.
    pub steps: Vec<(&'static str, String)>,
}

impl Raster {
    /// The number by which options and tables name the band with this index.
    pub(crate) fn band_number(&self, index: usize) -> usize {
        self.metadata
            .band_numbers
            .as_ref()
            .map_or(index + 1, |numbers| numbers[index])
    }

    /// The inverse, or `None` if there is no such band.
    pub(crate) fn band_index(&self, number: usize) -> Option<usize> {
        (0..self.bands).find(|&index| self.band_number(index) == number)
    }

    /// The name that the file gives the band with this index.
    pub(crate) fn band_name(&self, index: usize) -> Option<&str> {
        let name = self.metadata.band_names.get(index)?.trim();
        (!name.is_empty()).then_some(name)
    }

    /// Converts grey or RGB samples from the colour profile to sRGB. Like a viewer, it passes over
    /// a profile that cannot be used.
    pub(crate) fn convert_to_srgb(&mut self) {
        let Some(bytes) = self.metadata.profile.take() else {
            return;
        };
        let Ok(profile) = ColorProfile::new_from_slice(&bytes) else {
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
        let sample_type = self.sample_type();
        // Grey that was copied into three bands is read from the first.
        let step = if is_grey { self.bands } else { 1 };
        let scale = WHITE_16 / self.white();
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

    /// Keeps an ICC profile if it is for these bands, or says that they are to be tone-mapped.
    #[cfg(feature = "io")]
    pub(crate) fn with_profile(mut self, profile: Option<Vec<u8>>) -> Self {
        // Where a profile's header names its colour space.
        const SPACE: std::ops::Range<usize> = 16..20;
        let space: &[u8] = if self.bands == 1 { b"GRAY" } else { b"RGB " };
        self.metadata.profile = profile
            .filter(|profile| profile.get(SPACE) == Some(space) || is_hdr(profile))
            .map(Arc::from);
        self
    }

    /// Turns four bands of ink into sRGB: through the printer's profile if there is one, else
    /// naively.
    #[cfg(feature = "io")]
    pub(crate) fn inks_to_srgb(&self, profile: Option<&[u8]>) -> Self {
        let managed = profile.and_then(|profile| self.inks_through_profile(profile));
        self.with_bands(3, managed.unwrap_or_else(|| self.inks_as_filters()))
    }

    #[cfg(feature = "io")]
    fn inks_through_profile(&self, profile: &[u8]) -> Option<Samples> {
        let profile = ColorProfile::new_from_slice(profile).ok()?;
        if profile.color_space != moxcms::DataColorSpace::Cmyk {
            return None;
        }
        let srgb = ColorProfile::new_srgb();
        let transform = profile
            .create_transform_16bit(Layout::Rgba, &srgb, Layout::Rgb, Default::default())
            .ok()?;
        let white = self.sample_type().white();
        let ink = |index: usize| (self.samples.get(index) * WHITE_16 / white + 0.5) as u16;
        let inks: Vec<u16> = (0..self.samples.len()).map(ink).collect();
        let mut rgb = vec![0; 3 * self.pixels()];
        transform.transform(&inks, &mut rgb).ok()?;
        let values = rgb.iter().map(|&value| f64::from(value) * white / WHITE_16);
        Some(Samples::from_values(self.sample_type(), values))
    }

    /// Red, green and blue are each what passes both the opposite ink and the black.
    #[cfg(feature = "io")]
    fn inks_as_filters(&self) -> Samples {
        const INKS: usize = 4;
        const BLACK: usize = 3;
        let white = self.sample_type().white();
        let passed = |pixel: usize, ink: usize| white - self.samples.get(pixel * INKS + ink);
        let light = |index: usize| {
            let pixel = index / 3;
            let band = index % 3;
            passed(pixel, band) * passed(pixel, BLACK) / white
        };
        Samples::from_values(self.sample_type(), (0..3 * self.pixels()).map(light))
    }
}

/// Whether a profile says that its picture is in PQ or HLG.
#[cfg(feature = "io")]
fn is_hdr(profile: &[u8]) -> bool {
    use moxcms::TransferCharacteristics::{Hlg, Smpte2084};
    let codes = ColorProfile::new_from_slice(profile).map(|profile| profile.cicp);
    matches!(codes, Ok(Some(codes)) if matches!(codes.transfer_characteristics, Smpte2084 | Hlg))
}
