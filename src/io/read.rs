//! [`Reader`], the public entry point for reading an image of any format.

use std::io::{self, Read};
use std::num::NonZero;
use std::path::Path;

use super::pages::Pages;
use super::request::ReadOptions;
use crate::error::Result;
use crate::raster::Raster;

/// Reads image files: PNG, JPEG, WebP, GIF, BMP, PNM, TIFF and `.npy`, and with their Cargo
/// features HEIC, AVIF, JPEG 2000 and JPEG XL.
///
/// The format is recognised from the content, not the extension. The image is turned upright unless
/// it is georeferenced, and tone-mapped to sRGB if it is HDR.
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
    /// Creates a reader that reads a file's first page, and accepts up to 250 million pixels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Selects the page, slice or frame to read, counting from 1. If none is selected, the first is
    /// read, with a warning if the file has more.
    pub fn page(mut self, page: NonZero<usize>) -> Self {
        self.page = Some(page);
        self
    }

    /// Sets the size limit. An image with more than `max_pixels` pixels, or more than four times as
    /// many samples, is refused from its header, before memory is allocated for it.
    pub fn max_pixels(mut self, max_pixels: u64) -> Self {
        self.options.max_pixels = max_pixels;
        self
    }

    /// Names the bands that will be used, counting from 1, as
    /// [`Options::bands`](crate::Options::bands) does.
    ///
    /// Usually all bands are read regardless. From a TIFF or `.npy` file with over 256 bands only
    /// the named ones are read, and they keep their numbers. If the file's alpha is named, it
    /// becomes an ordinary last band.
    pub fn bands(mut self, bands: &[usize]) -> Self {
        self.options.bands = bands.to_vec();
        self
    }

    /// Overrides the file's no-data value, as [`Raster::with_nodata`] does. Reading gives a warning
    /// if the value matches no pixel.
    pub fn nodata(mut self, value: f64) -> Self {
        self.options.nodata = Some(value);
        self
    }

    /// Accepts a file that holds only part of a multi-file OME-TIFF set, which is otherwise
    /// refused. Use it when you read the other files of the set too.
    pub fn taking_parts(mut self) -> Self {
        self.options.takes_parts = true;
        self
    }

    /// Reads the image in a file, and returns it with any warnings. Sidecars beside the file, such
    /// as a world file, are applied.
    ///
    /// # Errors
    ///
    /// If the file or a sidecar cannot be read, or for any of the reasons of [`Reader::decode`].
    /// The error names the file.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<(Raster, Vec<String>)> {
        self.one_page_of(self.open(path)?)
    }

    /// Decodes the image in the `bytes` of a file, and returns it with any warnings.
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

    /// Reads the page that `page` selected from an open input. If none was selected, it reads the
    /// first, and warns if there are more.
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
