//! What a file says about its pixels, such as their scale, colour profile, georeferencing and
//! author, and the conversions to sRGB that a colour profile calls for.

use std::collections::BTreeMap;
use std::sync::Arc;

use moxcms::{ColorProfile, Layout};

use super::{Geo, Ground, Raster, Samples};

/// The value of white in 16-bit samples. Colour profiles are applied at that depth, whatever the
/// image's own.
const WHITE_16: f64 = 65535.0;

/// Everything that is known about an image besides its pixels. Results inherit it from their input.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Metadata {
    /// Whether the bands are separate measurements and not colours, even if there are three.
    pub not_rgb: bool,
    /// The sample value of white, if the caller stated one.
    pub white: Option<f64>,
    /// The largest sample that the file could store, if that is less than the sample type's: 15 for
    /// four bits, or a PGM's stated maximum. It is displayed as white but, unlike a white that the
    /// caller states, does not make the image count as a photo.
    pub full_scale: Option<f64>,
    /// Whether zero is displayed as white, as in a fax.
    pub is_inverted: bool,
    /// The bytes of an ICC colour profile, for grey or for RGB.
    pub profile: Option<Arc<[u8]>>,
    /// The georeferencing, if the image has any.
    pub geo: Option<Arc<Geo>>,
    /// The scale, offset, unit and name of each band, as the XML of GDAL's metadata tag.
    pub band_items: Option<Arc<str>>,
    /// The name of each band. A name may be empty, and the list is empty if no band has one.
    pub band_names: Arc<[String]>,
    /// The number that each band has in its file, from 1, if only some of the file's bands were
    /// read.
    pub band_numbers: Option<Arc<[usize]>>,
    /// The kind of the image's map coordinates, such as projected or longitude and latitude, if its
    /// coordinate system is known. It is used to convert areas to square metres.
    pub ground: Option<Ground>,
    /// The image's position in an ImageJ or OME stack, if it came from one.
    pub microscopy: Option<Arc<Microscopy>>,
    /// The copyright, artist, dates and camera, keyed by the numbers of their EXIF tags.
    pub credits: Arc<BTreeMap<u16, String>>,
    /// The resolution that the file states. Use [`Self::physical_resolution`] to measure with it.
    pub resolution: Option<Resolution>,
}

/// The number of pixels in a unit of length, on paper or under a microscope.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Resolution {
    /// Number of pixels in one `unit`, horizontally and vertically.
    pub pixels_per_unit: [f64; 2],
    /// The unit of length as ImageJ spells it, such as `inch`, `cm` or `micron`. It is empty if
    /// only the pixels' aspect ratio is known.
    pub unit: String,
    /// Whether the numbers are only a program's default, such as 72 dpi, and say nothing of the
    /// image's real size. A nominal resolution is copied to outputs unchanged, even after resizing,
    /// and nothing is measured by it.
    pub is_nominal: bool,
}

impl Metadata {
    /// Returns the resolution if it gives the pixels a real size: it must have a unit of length,
    /// and not be a program's default such as 72 dpi.
    pub fn physical_resolution(&self) -> Option<&Resolution> {
        let resolution = self.resolution.as_ref();
        resolution.filter(|resolution| !resolution.is_nominal && !resolution.unit.is_empty())
    }
}

/// What an ImageJ or OME description says about one page and the stack that it belongs to.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Microscopy {
    /// Whether the file describes its microscopy stack in OME's XML. Otherwise it uses ImageJ's
    /// format.
    pub is_ome: bool,
    /// Index of the page's stack among those in the file, such as one position of the microscope's
    /// stage.
    pub image: usize,
    /// The name of the microscopy stack that this TIFF page belongs to. It may be empty.
    pub name: String,
    /// The page's z slice and time point, from 0.
    pub position: [usize; 2],
    /// Whether the time point changes faster than the slice from page to page.
    pub is_time_first: bool,
    /// The spacing of slices and of time points, and their units, as keys and values of the source
    /// format.
    pub steps: Vec<(&'static str, String)>,
}

impl Raster {
    /// Returns the number, from 1, by which options and tables name the band with this index.
    pub(crate) fn band_number(&self, index: usize) -> usize {
        self.metadata
            .band_numbers
            .as_ref()
            .map_or(index + 1, |numbers| numbers[index])
    }

    /// Returns the index of the band that options and tables name by `number`, or `None` if the
    /// image does not hold that band.
    pub(crate) fn band_index(&self, number: usize) -> Option<usize> {
        (0..self.bands).find(|&index| self.band_number(index) == number)
    }

    /// Returns the name that the file gives the band with this index, unless that is blank.
    pub(crate) fn band_name(&self, index: usize) -> Option<&str> {
        let name = self.metadata.band_names.get(index)?.trim();
        (!name.is_empty()).then_some(name)
    }

    /// Converts grey or RGB samples from the image's colour profile to sRGB, and removes the
    /// profile. As image viewers do, it ignores a profile that cannot be used.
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

    /// Attaches an ICC profile if its colour space fits the image's bands, or if it marks the image
    /// as HDR. Any other profile is dropped.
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

    /// Converts four bands of CMYK to sRGB, through the ICC `profile` if that is usable and by a
    /// simple formula otherwise.
    #[cfg(feature = "io")]
    pub(crate) fn inks_to_srgb(&self, profile: Option<&[u8]>) -> Self {
        let managed = profile.and_then(|profile| self.inks_through_profile(profile));
        self.with_bands(3, managed.unwrap_or_else(|| self.inks_as_filters()))
    }

    /// Converts CMYK samples to sRGB through an ICC profile. Returns `None` if that is not a usable
    /// CMYK profile.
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

    /// Converts CMYK samples to RGB with no profile: red is (1 − C)(1 − K), and likewise green and
    /// blue.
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

/// Returns whether an ICC profile's `cicp` tag names one of the HDR transfer curves, PQ or HLG.
#[cfg(feature = "io")]
fn is_hdr(profile: &[u8]) -> bool {
    use moxcms::TransferCharacteristics::{Hlg, Smpte2084};
    let codes = ColorProfile::new_from_slice(profile).map(|profile| profile.cicp);
    matches!(codes, Ok(Some(codes)) if matches!(codes.transfer_characteristics, Smpte2084 | Hlg))
}
