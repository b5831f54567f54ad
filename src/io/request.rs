//! What a decoder is asked for: a page, within limits.

use super::no_data::NoData;
use crate::error::{Result, ensure};
use crate::raster::{MAX_BANDS, check_shape};

/// An image may hold this many samples for each pixel that the limit allows.
const SAMPLES_PER_PIXEL: u64 = 4;

/// One reading, as a decoder sees it.
pub(super) struct Request {
    /// From 0, within the decoder's own file.
    page: usize,
    /// A file may be one part of a set, whose others the caller reads too.
    pub takes_parts: bool,
    max_pixels: u64,
    /// The bands that count, from 1. Empty if all do.
    bands: Vec<usize>,
    /// What a side file says, until it is applied.
    no_data: NoData,
    warnings: Vec<String>,
    /// How many the decoder found. Some look only one past the wanted page.
    pages_found: usize,
}

impl Request {
    pub fn new(max_pixels: u64, bands: &[usize]) -> Self {
        Self {
            page: 0,
            takes_parts: false,
            max_pixels,
            bands: bands.to_vec(),
            no_data: NoData::default(),
            warnings: Vec::new(),
            pages_found: 0,
        }
    }

    #[cfg(feature = "jpegxl")]
    pub fn max_pixels(&self) -> u64 {
        self.max_pixels
    }

    /// Whether the caller asked for this band, from 1. Alpha that is asked for is a band.
    pub fn names_band(&self, number: usize) -> bool {
        self.bands.contains(&number)
    }

    pub fn set_no_data(&mut self, no_data: NoData) {
        self.no_data = no_data;
    }

    /// A side file's no-data value refers to the samples as stored. So a decoder that converts them
    /// takes it, and applies it first.
    pub fn take_no_data(&mut self) -> NoData {
        std::mem::take(&mut self.no_data)
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }

    /// Checks a header's claims against the limits.
    pub fn admit(&self, width: usize, height: usize, bands: usize) -> Result<()> {
        let pixels = (width as u64).saturating_mul(height as u64);
        let samples = pixels.saturating_mul(bands as u64);
        let needed = pixels.max(samples.div_ceil(SAMPLES_PER_PIXEL));
        let limit = self.max_pixels;
        ensure!(
            needed <= limit,
            InvalidInput,
            "{width}×{height} pixels of {bands} bands are over the limit of {limit} pixels and {} samples; \
             if you have the memory, pass `max_pixels={needed}`",
            limit.saturating_mul(SAMPLES_PER_PIXEL)
        );
        check_shape(width, height, bands)
    }

    /// Of more bands than an image can hold, the indices of those to read, in rising order. `None`
    /// if all are read.
    pub fn picked_bands(&self, bands: usize) -> Result<Option<Vec<usize>>> {
        if bands <= MAX_BANDS {
            return Ok(None);
        }
        ensure!(
            !self.bands.is_empty(),
            InvalidInput,
            "the image has {bands} bands, and must have 1 to {MAX_BANDS}; pick some with `bands`. \
             The order of axes is rows, columns, bands"
        );
        let mut picked = self.bands.clone();
        picked.sort_unstable();
        picked.dedup();
        ensure!(
            picked.iter().all(|number| (1..=bands).contains(number)),
            InvalidInput,
            "`bands` must be from 1 to {bands}"
        );
        Ok(Some(picked.into_iter().map(|number| number - 1).collect()))
    }

    /// Whether there are pages after the one that was read.
    pub fn has_further_pages(&self) -> bool {
        self.pages_found > self.page + 1
    }

    pub fn set_page(&mut self, index: usize) {
        self.page = index;
    }

    /// Notes how many pages there are, and returns the index of the one wanted.
    pub fn pick_page(&mut self, pages: usize) -> Result<usize> {
        ensure!(
            pages > self.page,
            InvalidInput,
            "the file holds no picture; it may have been cut short"
        );
        self.pages_found = pages;
        Ok(self.page)
    }
}
