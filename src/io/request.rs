//! What a decoder is asked for: which page and bands, and within which limits.

use super::no_data::NoData;
use crate::error::{Result, ensure};
use crate::raster::{MAX_BANDS, check_shape};

/// Factor from the caller's limit on an image's pixels to the limit on its samples (pixels ×
/// bands). An RGBA image can thus reach the limit on pixels, and an image of more bands takes no
/// more memory than that.
const SAMPLES_PER_PIXEL: u64 = 4;

/// The default limit on an image's pixels. It admits the largest phone photos, which have 200
/// million.
const DEFAULT_MAX_PIXELS: u64 = 250_000_000;

/// The choices of a [`Reader`](super::Reader) that apply to every page it reads.
#[derive(Debug, Clone)]
pub(super) struct ReadOptions {
    /// Largest number of pixels that an image may have.
    pub max_pixels: u64,
    /// Numbers of the bands that the caller will use, from 1. Empty means all bands.
    pub bands: Vec<usize>,
    /// A no-data value that replaces the one in the file.
    pub nodata: Option<f64>,
    /// Whether to accept a file that holds only part of a multi-file OME-TIFF set.
    pub takes_parts: bool,
    /// Whether to cancel the decoder once it has read a header that passes all checks.
    pub stops_at_header: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            max_pixels: DEFAULT_MAX_PIXELS,
            bands: Vec::new(),
            nodata: None,
            takes_parts: false,
            stops_at_header: false,
        }
    }
}

/// The state of decoding one page. It tells the decoder which page to read and within which limits,
/// and collects the decoder's warnings.
#[derive(Default)]
pub(super) struct ReadRequest {
    pub options: ReadOptions,
    /// Index of the wanted page within the file that is being decoded, from 0.
    pub page: usize,
    /// The no-data values from the image's `.aux.xml` sidecar, which are kept here until they are
    /// applied to the decoded image.
    pub no_data: NoData,
    pub warnings: Vec<String>,
    /// Number of pages that the decoder found in the file. It may be less than the true number,
    /// since some decoders look only one page past the wanted one.
    pages_found: usize,
}

impl ReadRequest {
    /// Creates a request for the first page.
    pub fn new(options: &ReadOptions) -> Self {
        Self {
            options: options.clone(),
            ..Self::default()
        }
    }

    /// Returns whether the caller asked for the band with this number, from 1. An alpha band that
    /// is asked for is read as an ordinary band.
    pub fn names_band(&self, number: usize) -> bool {
        self.options.bands.contains(&number)
    }

    /// Removes and returns the sidecar's no-data values. They refer to the samples as stored, so a
    /// decoder that converts the samples takes and applies them first.
    pub fn take_no_data(&mut self) -> NoData {
        std::mem::take(&mut self.no_data)
    }

    /// Records a warning for the user about this page.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Fails if an image of this size is over the caller's limit, or is not a valid shape. Decoders
    /// call it with the header's numbers, before they allocate memory.
    pub fn admit(&self, width: usize, height: usize, bands: usize) -> Result<()> {
        let pixels = (width as u64).saturating_mul(height as u64);
        let samples = pixels.saturating_mul(bands as u64);
        let needed = pixels.max(samples.div_ceil(SAMPLES_PER_PIXEL));
        let limit = self.options.max_pixels;
        ensure!(
            needed <= limit,
            InvalidInput,
            "{width}×{height} pixels of {bands} bands are over the limit of {limit} pixels and {} samples; \
             if you have the memory, pass `max_pixels={needed}`",
            limit.saturating_mul(SAMPLES_PER_PIXEL)
        );
        check_shape(width, height, bands)?;
        ensure!(
            !self.options.stops_at_header,
            Cancelled,
            "only the header was asked for"
        );
        Ok(())
    }

    /// Decides which bands to read from a file that has `bands` of them. Returns `None` if an image
    /// can hold them all, and otherwise the indices of those that the caller named, in ascending
    /// order. Fails if there are too many and the caller named none.
    pub fn picked_bands(&self, bands: usize) -> Result<Option<Vec<usize>>> {
        if bands <= MAX_BANDS {
            return Ok(None);
        }
        ensure!(
            !self.options.bands.is_empty(),
            InvalidInput,
            "the image has {bands} bands, and must have 1 to {MAX_BANDS}; pick some with `bands`. \
             The order of axes is rows, columns, bands"
        );
        let mut picked = self.options.bands.clone();
        picked.sort_unstable();
        picked.dedup();
        ensure!(
            picked.iter().all(|number| (1..=bands).contains(number)),
            InvalidInput,
            "`bands` must be from 1 to {bands}"
        );
        Ok(Some(picked.into_iter().map(|number| number - 1).collect()))
    }

    /// Returns whether the decoder found pages after the one that it read.
    pub fn has_further_pages(&self) -> bool {
        self.pages_found > self.page + 1
    }

    /// Records that the file has this many `pages`, and returns the index of the wanted one. Fails
    /// if the file has too few.
    pub fn pick_page(&mut self, pages: usize) -> Result<usize> {
        ensure!(
            pages > self.page,
            InvalidInput,
            "the file holds no image; it may have been cut short"
        );
        self.pages_found = pages;
        Ok(self.page)
    }
}
