//! Superpixels: an exact number of connected regions of similar size.
//!
//! All three steps lower the variance of colour and position within the regions. [`fragments`]
//! groups pixels into small pieces, tile by tile. The cheapest pair of neighbours then joins until
//! the count is right, by [`ward`]'s rule. Last, [`refine`] moves single pixels across the borders.
//!
//! The side of an average superpixel counts as twice the compactness, in ranges, and in a photo
//! chroma counts double. A join that would give over 4.5 times the mean area waits until there is
//! no other.

mod fragments;
mod points;
mod refine;
mod ward;

use super::Labels;
use crate::error::Result;
use crate::filter::Modes;
use crate::options::{DEFAULT_COMPACTNESS, check};
use crate::progress::Progress;
use points::PixelPoints;

/// The options of superpixels, and the call that finds them.
///
/// ```
/// use modeseek::{Options, Superpixels};
///
/// let modes = modeseek::filter(image::open("samples/chelsea.png")?, &Options::new().fast(true))?;
/// let labels = Superpixels::new(200)?.compactness(2.0)?.labels(&modes)?;
/// assert_eq!(labels.count(), 200);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Superpixels {
    count: usize,
    compactness: f64,
    progress: Progress,
}

impl Superpixels {
    /// Creates the options for `count` superpixels.
    ///
    /// # Errors
    ///
    /// If `count` is 0.
    pub fn new(count: usize) -> Result<Self> {
        Ok(Self {
            count: check::count("superpixels", count)?,
            compactness: DEFAULT_COMPACTNESS,
            progress: Progress::new(),
        })
    }

    /// Sets the weight of position against colour, from 0.001 to 1000. The default is 1. A larger
    /// value makes superpixels rounder and more even, and a smaller one follows edges more closely.
    ///
    /// # Errors
    ///
    /// If `compactness` is out of that range.
    pub fn compactness(self, compactness: f64) -> Result<Self> {
        Ok(Self {
            compactness: check::compactness(compactness)?,
            ..self
        })
    }

    /// Sets a handle through which another thread can cancel the call.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Returns the superpixels of a filtered picture. There are exactly as many as asked for,
    /// unless it has fewer pixels with data, or more separate pieces of them. The minimum size
    /// plays no part.
    ///
    /// # Errors
    ///
    /// If the call is cancelled.
    pub fn labels(&self, modes: &Modes) -> Result<Labels> {
        let valid_pixels = modes.valid_pixels();
        let count = self.count.min(valid_pixels).max(1);
        let mean_area = (valid_pixels as f64 / count as f64).max(1.0);
        let points = PixelPoints::new(&modes.field(), mean_area, self.compactness);

        let mut least_area = fragments::least_area(mean_area);
        let mut pieces = fragments::find(&points, least_area, &self.progress)?;
        while pieces.count() < count && least_area > 1 {
            least_area /= 2;
            pieces = fragments::find(&points, least_area, &self.progress)?;
        }
        let merged = ward::merge(&points, &pieces, count, mean_area, &self.progress)?;
        refine::refine(&points, merged, mean_area, &self.progress)
    }
}
