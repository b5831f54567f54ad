//! Reading an image of any format, within limits.

use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::num::NonZero;
use std::path::Path;

use super::errors::{failed, in_file, unsupported};
use super::request::Request;
use super::sniff::{self, Kind};
use super::{codecs, jpeg, npy, sidecars, tiff};
use crate::error::{Error, Result, ensure};
use crate::raster::Raster;

/// Lets the largest photos through, which have 200 million.
const DEFAULT_MAX_PIXELS: u64 = 250_000_000;
const BUFFER_BYTES: usize = 1 << 16;

/// Reads PNG, JPEG, WebP, GIF, BMP, PNM, TIFF and `.npy`, known by content, and turns them upright.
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
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            page: None,
            max_pixels: DEFAULT_MAX_PIXELS,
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

    /// Returns the image in a file, and any warnings about it. An error names the file.
    /// A world file or a `.msk` mask beside it is applied.
    ///
    /// # Errors
    ///
    /// If the file or a side file cannot be read, or for any reason that [`Reader::decode`] has.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<(Raster, Vec<String>)> {
        let path = path.as_ref();
        self.read_path(path).map_err(|error| in_file(path, &error))
    }

    fn read_path(&self, path: &Path) -> Result<(Raster, Vec<String>)> {
        let unreadable = |cause| failed(format_args!("cannot be read: {cause}"));
        if !path.is_file() {
            // A pipe cannot seek, so it is read whole.
            let bytes = std::fs::read(path).map_err(unreadable)?;
            return self.decode(bytes);
        }
        let file = std::fs::File::open(path).map_err(unreadable)?;
        let source = BufReader::with_capacity(BUFFER_BYTES, file);
        let (image, warnings) = self.load(source, |_| tiff::Source::File(path))?;
        let image = sidecars::apply(image, path, |mask| self.read_mask(mask))?;
        Ok((image, warnings))
    }

    /// A mask comes from its file's first page, whichever page of the image is wanted.
    fn read_mask(&self, path: &Path) -> Result<Vec<bool>> {
        let first_page = Self {
            page: None,
            ..*self
        };
        let (mask, _warnings) = first_page.read(path)?;
        Ok(mask.to_mask())
    }

    /// The same for the bytes of a file.
    ///
    /// # Errors
    ///
    /// If the format is not supported, the data is damaged, the image is over the limit, or it
    /// has no such page.
    pub fn decode(&self, bytes: Vec<u8>) -> Result<(Raster, Vec<String>)> {
        self.load(Cursor::new(bytes), |cursor| {
            tiff::Source::Bytes(cursor.into_inner())
        })
    }

    /// The TIFF decoder takes a path or bytes, not a stream, so `for_tiff` gives it one of those.
    fn load<'a, R: BufRead + Seek>(
        &self,
        mut source: R,
        for_tiff: impl FnOnce(R) -> tiff::Source<'a>,
    ) -> Result<(Raster, Vec<String>)> {
        let mut head = Vec::new();
        let mut start = source.by_ref().take(sniff::HEAD as u64);
        start.read_to_end(&mut head).map_err(failed)?;
        source.rewind().map_err(failed)?;
        ensure!(
            !head.is_empty(),
            InvalidInput,
            "the file is empty; restore it or remove it"
        );
        let mut request = Request::new(self.page, self.max_pixels);
        let image = match sniff::kind(&head) {
            Some(Kind::Jpeg) => jpeg::read(source, &mut request),
            Some(Kind::Tiff) => tiff::read(for_tiff(source), &mut request),
            Some(Kind::Npy) => npy::read(source, &mut request),
            Some(Kind::Other(format)) => codecs::read(source, format, &mut request),
            Some(Kind::Unsupported(name)) => Err(unsupported(name)),
            None => Err(Error::input(
                "this is not PNG, JPEG, WebP, GIF, BMP, PNM, TIFF or .npy; \
                 convert it to one of those",
            )),
        };
        Ok((image?, request.into_warnings()))
    }
}
