//! Reading an image of any format, within limits.

use std::num::NonZero;
use std::path::Path;

use super::errors::{unreadable, unsupported};
use super::notes::{Decoded, Notes};
use super::places::find_ground;
use super::request::Request;
use super::series::Source;
use super::sidecars::Sidecars;
use super::sniff::{CAMERA_RAW, Kind};
use super::tone_map::to_standard_range;
use super::{Pages, codecs, jpeg, no_data, npy, tiff};
use crate::error::Result;
use crate::raster::Raster;

/// Lets the largest photos through, which have 200 million.
const DEFAULT_MAX_PIXELS: u64 = 250_000_000;

/// Reads PNG, JPEG, WebP, GIF, BMP, PNM, TIFF and `.npy`, and with their features HEIC, AVIF,
/// JPEG 2000 and JPEG XL. A file is known by its content. Its picture is turned upright, unless it
/// has a place on a map, and tone-mapped if it is HDR.
///
/// ```
/// let (image, warnings) = modeseek::io::Reader::new().read("samples/coffee.png")?;
/// assert_eq!((image.width(), image.bands(), warnings.len()), (600, 3, 0));
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Reader {
    page: Option<NonZero<usize>>,
    max_pixels: u64,
    bands: Vec<usize>,
    nodata: Option<f64>,
    takes_parts: bool,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            page: None,
            max_pixels: DEFAULT_MAX_PIXELS,
            bands: Vec::new(),
            nodata: None,
            takes_parts: false,
        }
    }
}

impl Reader {
    /// Reads the first page, of at most 250 million pixels.
    pub fn new() -> Self {
        Self::default()
    }

    /// The page, slice or frame to read, from 1. Without it, a file with several gives a warning.
    pub fn page(self, page: NonZero<usize>) -> Self {
        Self {
            page: Some(page),
            ..self
        }
    }

    /// An image with more pixels, or more than four times as many samples, is refused from its
    /// header.
    pub fn max_pixels(self, max_pixels: u64) -> Self {
        Self { max_pixels, ..self }
    }

    /// The bands that will count, from 1, as for [`Options::bands`](crate::Options::bands). All are
    /// read either way, but of a TIFF or `.npy` file with over 256 only these, which keep their
    /// numbers. If one of these is the file's alpha, that is read as a last band.
    pub fn bands(self, bands: &[usize]) -> Self {
        Self {
            bands: bands.to_vec(),
            ..self
        }
    }

    /// Replaces the file's no-data value, as [`Raster::with_nodata`] does, with a warning if it
    /// matches no pixel.
    pub fn nodata(self, value: f64) -> Self {
        Self {
            nodata: Some(value),
            ..self
        }
    }

    /// Also reads a file that is one part of an OME set of several, for a caller that reads the
    /// others too. Else that is refused.
    pub fn taking_parts(self) -> Self {
        Self {
            takes_parts: true,
            ..self
        }
    }

    /// Returns the image in a file, and any warnings about it. An error names the file. Its
    /// side files, such as a world file, are applied.
    ///
    /// # Errors
    ///
    /// If the file or a side file cannot be read, or for any reason that [`Reader::decode`] has.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<(Raster, Vec<String>)> {
        self.one_page_of(self.open(path)?)
    }

    /// The same for the bytes of a file.
    ///
    /// # Errors
    ///
    /// If the format is not supported, the data is damaged, the image is over the limit, or it
    /// has no such page.
    pub fn decode(&self, bytes: Vec<u8>) -> Result<(Raster, Vec<String>)> {
        self.one_page_of(self.open_bytes(bytes)?)
    }

    fn one_page_of(&self, mut pages: Pages) -> Result<(Raster, Vec<String>)> {
        let (image, mut warnings) = pages.read_with_notes(self.page.map_or(1, usize::from))?;
        if self.page.is_none() && pages.has_more()? {
            warnings.push(
                "the file has several pages or frames, and the first is used; pick one with `page`"
                    .into(),
            );
        }
        Ok((image, warnings))
    }

    pub(super) fn request(&self) -> Request {
        let mut request = Request::new(self.max_pixels, &self.bands);
        request.takes_parts = self.takes_parts;
        request
    }

    /// Applies the side files of `path`, if there is one.
    pub(super) fn read_with(
        &self,
        path: Option<&Path>,
        decode: impl FnOnce(&mut Request) -> Result<Decoded>,
    ) -> Result<(Raster, Vec<String>)> {
        let mut request = self.request();
        let Some(path) = path else {
            let decoded = decode(&mut request)?;
            return Ok(self.finish(decoded, request));
        };
        let sidecars = Sidecars::read(path, &mut request)?;
        let mut decoded = decode(&mut request)?;
        sidecars.place(&mut decoded.image, &mut request)?;
        if let Some(mask) = sidecars.mask() {
            decoded.image = decoded.image.with_mask(self.read_mask(&mask)?)?;
        }
        Ok(self.finish(decoded, request))
    }

    /// A side file's mask is its first page, as stored, whichever page of the image is wanted.
    fn read_mask(&self, path: &Path) -> Result<Vec<bool>> {
        let mut pages = Self::new().max_pixels(self.max_pixels).open(path)?;
        let mask = pages.read_as_stored()?;
        Ok(mask.image.to_mask())
    }

    fn finish(&self, decoded: Decoded, mut request: Request) -> (Raster, Vec<String>) {
        let mut image = to_standard_range(decoded.image);
        find_ground(&mut image);
        let is_picked = image.metadata.band_numbers.is_some();
        let counted = if is_picked { &[] } else { &self.bands[..] };
        if request.names_band(image.bands() + 1) {
            image = image.with_alpha_as_band();
        }
        image = request.take_no_data().apply(image);
        image.nodata = self.nodata.or(image.nodata);
        if let Some(doubt) = self.nodata.and_then(|_| no_data::doubt(&image, counted)) {
            request.warn(doubt);
        }
        if image.nodata.is_none()
            && let Some(fill) = no_data::customary_fill(&image)
        {
            request.warn(format!(
                "{} is taken to mark missing data, though the file does not say so",
                image.shown_sample(fill)
            ));
            image.nodata = Some(fill);
        }
        // Map coordinates refer to the pixels as stored.
        let orientation = decoded.orientation.filter(|_| image.metadata.geo.is_none());
        (
            image.upright(orientation.unwrap_or(1)),
            request.into_warnings(),
        )
    }
}

/// Decodes the file that is all of `source`.
pub(super) fn decode(
    source: &mut dyn Source,
    kind: Kind,
    request: &mut Request,
) -> Result<Decoded> {
    let rest = |source: &mut dyn Source| source.take_range(0, None).map_err(unreadable);
    match kind {
        Kind::Png => codecs::read_png(source, request),
        Kind::Jpeg => jpeg::read(source, request),
        Kind::WebP => codecs::read_webp(&rest(source)?, request),
        Kind::Gif => codecs::read_gif(source, request),
        Kind::Bmp => codecs::read_bmp(source, request),
        Kind::Pnm => codecs::read_pnm(source, request),
        Kind::Tiff => tiff::Pages::open(tiff::Source::Bytes(rest(source)?))?.read(request),
        Kind::Npy => Ok(Notes::default().attach(npy::read(source, request)?)),
        #[cfg(any(feature = "avif", feature = "heic"))]
        Kind::Heif => super::heif::read(&rest(source)?, request),
        #[cfg(not(any(feature = "avif", feature = "heic")))]
        Kind::Heif => Err(unsupported("in this build, HEIC or AVIF")),
        #[cfg(feature = "jpeg2000")]
        Kind::Jpeg2000 => super::jpeg2000::read(rest(source)?, request),
        #[cfg(not(feature = "jpeg2000"))]
        Kind::Jpeg2000 => Err(unsupported("in this build, JPEG 2000")),
        #[cfg(feature = "jpegxl")]
        Kind::JpegXl => super::jpegxl::read(source, request),
        #[cfg(not(feature = "jpegxl"))]
        Kind::JpegXl => Err(unsupported("in this build, JPEG XL")),
        Kind::CameraRaw => Err(unsupported(CAMERA_RAW)),
    }
}
