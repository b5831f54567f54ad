//! Reading an image of any format, within limits.

use std::io::{BufRead, BufReader, Cursor, Seek, SeekFrom};
use std::num::NonZero;
use std::path::Path;

use super::errors::{failed, in_file, unsupported};
use super::notes::{Decoded, Notes};
use super::places::find_ground;
use super::request::Request;
use super::sidecars::Sidecars;
use super::sniff::{self, CAMERA_RAW, Kind};
use super::{codecs, frames, jpeg, no_data, npy, tiff};
use crate::error::{Error, Result, ensure};
use crate::raster::Raster;

/// Lets the largest photos through, which have 200 million.
const DEFAULT_MAX_PIXELS: u64 = 250_000_000;
/// Even a tiny image may well have this many bands.
const USUAL_BANDS: usize = 4;
const BUFFER_BYTES: usize = 1 << 16;

/// Reads PNG, JPEG, WebP, GIF, BMP, PNM, TIFF and `.npy`, and with their features HEIC, AVIF,
/// JPEG 2000 and JPEG XL. A file is known by its content. Its picture is turned upright, unless it
/// has a place on a map.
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
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            page: None,
            max_pixels: DEFAULT_MAX_PIXELS,
            bands: Vec::new(),
            nodata: None,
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

    /// Returns the image in a file, and any warnings about it. An error names the file. Its
    /// [side files](super::side_files) are applied.
    ///
    /// # Errors
    ///
    /// If the file or a side file cannot be read, or for any reason that [`Reader::decode`] has.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<(Raster, Vec<String>)> {
        let path = path.as_ref();
        self.read_path(path).map_err(|error| in_file(path, error))
    }

    /// The same for the bytes of a file.
    ///
    /// # Errors
    ///
    /// If the format is not supported, the data is damaged, the image is over the limit, or it
    /// has no such page.
    pub fn decode(&self, bytes: Vec<u8>) -> Result<(Raster, Vec<String>)> {
        self.read_with(None, |request| decode_bytes(bytes, request))
    }

    pub(super) fn request(&self) -> Request {
        Request::new(self.page, self.max_pixels, &self.bands)
    }

    fn read_path(&self, path: &Path) -> Result<(Raster, Vec<String>)> {
        if !path.is_file() {
            // A pipe cannot seek, so it is read whole.
            return self.decode(std::fs::read(path).map_err(unreadable)?);
        }
        self.read_with(Some(path), |request| decode_file(path, request))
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
        let mut first_page = Request::new(None, self.max_pixels, &[]);
        let mask = decode_file(path, &mut first_page).map_err(|error| in_file(path, error))?;
        Ok(mask.image.to_mask())
    }

    fn finish(&self, decoded: Decoded, mut request: Request) -> (Raster, Vec<String>) {
        let mut image = decoded.image;
        if image.bands() > USUAL_BANDS.max(image.width().min(image.height())) {
            request.warn(format!(
                "read as {} rows and {} columns of {} bands; if the bands come first, move them last",
                image.height(),
                image.width(),
                image.bands()
            ));
        }
        find_ground(&mut image);
        let is_picked = image.metadata.band_numbers.is_some();
        let counted = if is_picked { &[] } else { &self.bands[..] };
        if request.names_band(image.bands() + 1) {
            image = image.with_alpha_as_band();
        }
        image = request.take_no_data().apply(image);
        image.nodata = self.nodata.or(image.nodata);
        if let Some(doubt) = no_data::doubt(&image, counted, self.nodata.is_some()) {
            request.warn(doubt);
        }
        // Map coordinates refer to the pixels as stored.
        let orientation = decoded.orientation.filter(|_| image.metadata.geo.is_none());
        (
            image.upright(orientation.unwrap_or(1)),
            request.into_warnings(),
        )
    }
}

pub(super) fn unreadable(cause: std::io::Error) -> Error {
    failed(format_args!("cannot be read: {cause}")).caused_by(cause)
}

fn decode_file(path: &Path, request: &mut Request) -> Result<Decoded> {
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut source = BufReader::with_capacity(BUFFER_BYTES, file);
    let kind = kind(&mut source)?;
    if kind == Kind::Tiff {
        return tiff::read(tiff::Source::File(path), request);
    }
    decode_frame(source, kind, request)
}

fn decode_bytes(bytes: Vec<u8>, request: &mut Request) -> Result<Decoded> {
    let mut source = Cursor::new(&bytes[..]);
    let kind = kind(&mut source)?;
    decode_frame(source, kind, request)
}

pub(super) fn kind(source: &mut (impl BufRead + Seek)) -> Result<Kind> {
    ensure!(
        !source.fill_buf().map_err(unreadable)?.is_empty(),
        InvalidInput,
        "the file is empty; restore it or remove it"
    );
    sniff::kind_of(source).map_err(unreadable)?.ok_or_else(|| {
        Error::input(
            "this is not PNG, JPEG, HEIC, AVIF, WebP, JPEG XL, JPEG 2000, GIF, BMP, PNM, TIFF or .npy; \
             convert it to one of those",
        )
    })
}

/// Where several files follow one another, each counts as a page.
fn decode_frame(
    mut source: impl BufRead + Seek,
    kind: Kind,
    request: &mut Request,
) -> Result<Decoded> {
    // One frame past the wanted one shows whether there are more.
    let starts = frames::starts(&mut source, kind, request.page().saturating_add(2));
    let frame = if starts.len() > 1 {
        request.pick_frame(starts.len())?
    } else {
        0
    };
    source
        .seek(SeekFrom::Start(starts[frame]))
        .map_err(unreadable)?;
    if frame == 0 {
        return decode_stream(source, kind, request);
    }
    let length = starts
        .get(frame + 1)
        .map_or(u64::MAX, |end| end - starts[frame]);
    decode_held(&rest(source.take(length))?, kind, request)
}

fn rest(mut source: impl BufRead) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

/// The decoders are compiled once for each type of source, so all bytes in memory come this way.
pub(super) fn decode_held(bytes: &[u8], kind: Kind, request: &mut Request) -> Result<Decoded> {
    decode_stream(Cursor::new(bytes), kind, request)
}

fn decode_stream(
    source: impl BufRead + Seek,
    kind: Kind,
    request: &mut Request,
) -> Result<Decoded> {
    match kind {
        Kind::Png => codecs::read_png(source, request),
        Kind::Jpeg => jpeg::read(source, request),
        Kind::WebP => codecs::read_webp(&rest(source)?, request),
        Kind::Gif => codecs::read_gif(source, request),
        Kind::Bmp => codecs::read_bmp(source, request),
        Kind::Pnm => codecs::read_pnm(source, request),
        Kind::Tiff => tiff::read(tiff::Source::Bytes(rest(source)?), request),
        Kind::Npy => Ok(Notes::default().attach(npy::read(source, request)?)),
        #[cfg(any(feature = "avif", feature = "heic"))]
        Kind::Heif => super::heif::read(&rest(source)?, request),
        #[cfg(not(any(feature = "avif", feature = "heic")))]
        Kind::Heif => Err(unsupported("in this build, HEIC or AVIF")),
        #[cfg(feature = "jpeg2000")]
        Kind::Jpeg2000 => super::jpeg2000::read(&rest(source)?, request),
        #[cfg(not(feature = "jpeg2000"))]
        Kind::Jpeg2000 => Err(unsupported("in this build, JPEG 2000")),
        #[cfg(feature = "jpegxl")]
        Kind::JpegXl => super::jpegxl::read(source, request),
        #[cfg(not(feature = "jpegxl"))]
        Kind::JpegXl => Err(unsupported("in this build, JPEG XL")),
        Kind::CameraRaw => Err(unsupported(CAMERA_RAW)),
    }
}
