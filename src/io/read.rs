//! Reading an image of any format, within limits.

use std::io::{self, Read};
use std::num::NonZero;
use std::path::Path;

use super::pages::Pages;
use super::request::ReadOptions;
use crate::error::Result;
use crate::raster::Raster;

/// Reads PNG, JPEG, WebP, GIF, BMP, PNM, TIFF and `.npy`, and with their features HEIC, AVIF,
/// JPEG 2000 and JPEG XL. A file is known by its content. Its picture is turned upright, unless it
/// has a place on a map, and tone-mapped if it is HDR.
///
/// ```
/// let (image, warnings) = modeseek::io::Reader::new().read("samples/coffee.png")?;
/// assert_eq!((image.width(), image.bands(), warnings.len()), (600, 3, 0));
/// # Ok::<(), modeseek::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Reader {
    page: Option<NonZero<usize>>,
    options: ReadOptions,
}

impl Reader {
    /// Reads the first page, of at most 250 million pixels.
    pub fn new() -> Self {
        Self::default()
    }

    /// The page, slice or frame to read, from 1. Without it, a file with several gives a warning.
    pub fn page(mut self, page: NonZero<usize>) -> Self {
        self.page = Some(page);
        self
    }

    /// An image with more pixels, or more than four times as many samples, is refused from its
    /// header.
    pub fn max_pixels(mut self, max_pixels: u64) -> Self {
        self.options.max_pixels = max_pixels;
        self
    }

    /// The bands that will count, from 1, as for [`Options::bands`](crate::Options::bands). All are
    /// read either way, but of a TIFF or `.npy` file with over 256 only these, which keep their
    /// numbers. If one of these is the file's alpha, that is read as a last band.
    pub fn bands(mut self, bands: &[usize]) -> Self {
        self.options.bands = bands.to_vec();
        self
    }

    /// Replaces the file's no-data value, as [`Raster::with_nodata`] does, with a warning if it
    /// matches no pixel.
    pub fn nodata(mut self, value: f64) -> Self {
        self.options.nodata = Some(value);
        self
    }

    /// Also reads a file that is one part of an OME set of several, for a caller that reads the
    /// others too. Else that is refused.
    pub fn taking_parts(mut self) -> Self {
        self.options.takes_parts = true;
        self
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
        self.one_page_of(Pages::open_stream(&self.options, bytes, io::empty())?)
    }

    /// Opens a file, to read its pages, slices or frames one at a time.
    ///
    /// ```
    /// let mut pages = modeseek::io::Reader::new().open("samples/coffee.png")?;
    /// let (image, _warnings) = pages.read(1)?;
    /// assert_eq!((image.width(), pages.has_more()?), (600, false));
    /// # Ok::<(), modeseek::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or its format is not supported. This error and all later ones
    /// name the file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Pages<'static>> {
        Pages::open(&self.options, path.as_ref())
    }

    /// Opens a stream of image files that follow one another, such as the frames that ffmpeg writes
    /// to a pipe. The files may differ in format. Each can be read once the next has begun or the
    /// stream has ended.
    ///
    /// # Errors
    ///
    /// If the stream cannot be read, or the format of its first file is not supported.
    pub fn open_stream<'a>(&self, stream: impl Read + 'a) -> Result<Pages<'a>> {
        Pages::open_stream(&self.options, Vec::new(), stream)
    }

    fn one_page_of(&self, mut pages: Pages) -> Result<(Raster, Vec<String>)> {
        let (image, mut warnings) = pages.read_with_messages(self.page.map_or(1, usize::from))?;
        if self.page.is_none() && pages.has_more()? {
            warnings.push(
                "the file has several pages or frames, and the first is used; pick one with `page`"
                    .into(),
            );
        }
        Ok((image, warnings))
    }
}
