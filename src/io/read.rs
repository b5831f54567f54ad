//! Reading an image of any format, within limits.

use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::num::NonZero;
use std::path::Path;

use super::sniff::{self, Kind};
use super::{codecs, failed, in_file, jpeg, npy, sidecars, tiff};
use crate::error::{Error, Result, ensure};
use crate::raster::{Raster, check_shape};

/// An image may hold this many samples for each pixel that the limit allows.
const SAMPLES_PER_PIXEL: u64 = 4;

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
            max_pixels: 250_000_000,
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

    /// An image with more pixels, or more than four times as many samples, is refused from its header.
    pub fn max_pixels(self, max_pixels: u64) -> Self {
        Self { max_pixels, ..self }
    }

    /// Returns the image in a file, and any warnings about it. An error names the file.
    /// A world file or a `.msk` mask beside it is applied.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<(Raster, Vec<String>)> {
        let path = path.as_ref();
        let read = || {
            let unreadable = |cause| failed(format_args!("cannot be read: {cause}"));
            if !path.is_file() {
                return self.decode(std::fs::read(path).map_err(unreadable)?);
            }
            let file =
                BufReader::with_capacity(1 << 16, std::fs::File::open(path).map_err(unreadable)?);
            let (image, warnings) = self.load(file, |_| tiff::Source::File(path))?;
            Ok((
                sidecars::apply(
                    image,
                    path,
                    &Self {
                        page: None,
                        ..*self
                    },
                )?,
                warnings,
            ))
        };
        read().map_err(|error| in_file(path, &error))
    }

    /// The same for the bytes of a file.
    pub fn decode(&self, bytes: Vec<u8>) -> Result<(Raster, Vec<String>)> {
        self.load(Cursor::new(bytes), |cursor| {
            tiff::Source::Bytes(cursor.into_inner())
        })
    }

    fn load<'a, R: BufRead + Seek>(
        &self,
        mut source: R,
        for_tiff: impl FnOnce(R) -> tiff::Source<'a>,
    ) -> Result<(Raster, Vec<String>)> {
        let (mut head, mut request) = (
            Vec::new(),
            Request {
                reader: self.clone(),
                warnings: Vec::new(),
            },
        );
        source
            .by_ref()
            .take(sniff::HEAD as u64)
            .read_to_end(&mut head)
            .and_then(|_| source.rewind())
            .map_err(failed)?;
        ensure!(
            !head.is_empty(),
            InvalidInput,
            "the file is empty; restore it or remove it"
        );
        let image = match sniff::kind(&head) {
            Some(Kind::Jpeg) => jpeg::read(source, &mut request),
            Some(Kind::Tiff) => tiff::read(for_tiff(source), &mut request),
            Some(Kind::Npy) => npy::read(source, &mut request),
            Some(Kind::Other(format)) => codecs::read(source, format, &mut request),
            Some(Kind::Unsupported(name)) => Err(unsupported(name)),
            None => Err(Error::input(
                "this is not PNG, JPEG, WebP, GIF, BMP, PNM, TIFF or .npy; convert it to one of those",
            )),
        };
        Ok((image?, request.warnings))
    }
}

pub(super) fn unsupported(format: &str) -> Error {
    Error::input(format!(
        "{format} is not supported; convert it to PNG, JPEG or TIFF first"
    ))
}

/// One reading, as a decoder sees it.
pub(super) struct Request {
    reader: Reader,
    pub warnings: Vec<String>,
}

impl Request {
    /// Checks a header's claims against the limits.
    pub fn admit(&self, width: usize, height: usize, bands: usize) -> Result<()> {
        let pixels = (width as u64).saturating_mul(height as u64);
        let (needed, limit) = (
            pixels.max(
                pixels
                    .saturating_mul(bands as u64)
                    .div_ceil(SAMPLES_PER_PIXEL),
            ),
            self.reader.max_pixels,
        );
        ensure!(
            needed <= limit,
            InvalidInput,
            "{width}×{height} pixels of {bands} bands are over the limit of {limit} pixels and {} samples; \
             if you have the memory, pass --max-pixels {needed}",
            limit.saturating_mul(SAMPLES_PER_PIXEL)
        );
        check_shape(width, height, bands)
    }

    /// The page wanted, from 0.
    pub fn page(&self) -> usize {
        self.reader.page.map_or(0, |page| page.get() - 1)
    }

    /// Checks the page wanted against the number there are, and returns it.
    pub fn pick_page(&mut self, pages: usize) -> Result<usize> {
        ensure!(
            pages > 0,
            InvalidInput,
            "the file holds no picture; it may have been cut short"
        );
        ensure!(
            self.page() < pages,
            InvalidInput,
            "there is no page {}; the file has {pages}",
            self.page() + 1
        );
        if pages > 1 && self.reader.page.is_none() {
            self.warnings.push(
                "the file has several pages or frames, and the first is used; pick one with --page"
                    .into(),
            );
        }
        Ok(self.page())
    }
}
