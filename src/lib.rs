//! Mean shift image smoothing and segmentation.
//!
//! Each pixel is a point in a joint space of position and colour, and climbs to a mode of the
//! density there. [`smooth`] gives each pixel its mode's colour, and [`segment`] turns the modes
//! into regions. Both take an `image::DynamicImage`, or a [`Raster`] made from a plain slice.
//!
//! ```
//! use modeseek::{Options, Raster};
//!
//! // A grey picture, dark on the left and bright on the right.
//! let samples: Vec<u8> = (0..40 * 30).map(|i| if i % 40 < 20 { 60 } else { 190 } + (i % 7) as u8).collect();
//! let result = modeseek::segment(Raster::new(40, 30, 1, samples)?, &Options::new())?;
//!
//! assert_eq!(result.labels().count(), 2);
//! assert_eq!(result.painted().samples::<u8>().unwrap()[0], 63);
//! # Ok::<(), modeseek::Error>(())
//! ```
//!
//! Each stage can be called alone: [`filter`], [`Modes::smoothed`], [`Modes::labels`],
//! [`MergeTree`] and [`Regions`]. All run in the caller's rayon pool, and give the same bytes at
//! any thread count. [`FrameFilter`] works on the borrowed frames of a video, [`Superpixels`] gives
//! a fixed number of regions of like size, [`Preset`], [`Palette`] and [`Cutout`] make finished
//! pictures, and [`shift`] is mean shift on any points.
//!
//! # Features
//!
//! - `io`: file formats, in the module of that name.
//! - `avif`, `heic`, `jpeg2000`, `jpegxl`, `tiff-fax`, `tiff-lzma` (default): further formats to
//!   read, and `io`.
//! - `geopackage` (default): polygons as GeoPackage, and `io`.
//! - `gpu`: the climbs on a GPU, chosen by [`Options::device`].
//! - `ndarray`: a [`Frame`] or [`FrameMut`] from an array view.
//! - `serde`: serialisation of what [`chunks`] exchanges between processes.
//! - `cli` (default): the `segment` command, and `io`.
//! - `view` (default): the command's page in the browser, and `cli`.

#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

pub mod chunks;
mod describe;
mod error;
mod filter;
mod frames;
#[cfg(feature = "io")]
pub mod io;
mod kmeans;
mod names;
mod presets;
mod progress;
mod raster;
mod regions;
pub mod shift;
mod simd;

pub use describe::{Column, Cutout, Palette, Polygon, Regions};
pub use error::{Error, ErrorKind, Result};
pub use filter::{Adapter, Device, DeviceUse, Kernel, Modes, Options, Search, Settings, filter};
pub use frames::FrameFilter;
pub use presets::Preset;
pub use progress::Progress;
pub use raster::{Frame, FrameMut, Raster, Sample, SampleType, Space};
#[cfg(feature = "training")]
#[doc(hidden)]
pub use regions::objects::training;
pub use regions::{Border, Labels, Merge, MergeBy, MergeTree, Superpixels};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/points.md")]
struct Manual;

/// Smooths a picture and keeps its edges. The result has the input's type and bands.
///
/// ```
/// let noisy = modeseek::Raster::new(4, 1, 1, [10u8, 12, 200, 202])?;
/// let smoothed = modeseek::smooth(noisy, &modeseek::Options::new())?;
/// assert_eq!(smoothed.samples::<u8>().unwrap(), [11, 11, 201, 201]);
/// # Ok::<(), modeseek::Error>(())
/// ```
///
/// # Errors
///
/// As [`filter`].
pub fn smooth(image: impl Into<Raster>, options: &Options) -> Result<Raster> {
    Ok(filter(image, options)?.smoothed())
}

/// Finds a picture's regions.
///
/// ```
/// let photo = image::open("samples/coffee.png")?;
/// let fine = modeseek::segment(photo, &modeseek::Options::new().fast(true))?;
/// let objects = fine.tree(modeseek::MergeBy::Objects)?.cut_at_count(12)?;
/// assert_eq!(objects.count(), 12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`filter`].
pub fn segment(image: impl Into<Raster>, options: &Options) -> Result<Segmentation> {
    let modes = filter(image, options)?;
    let number = |&band: &usize| modes.image().band_number(band);
    let band_numbers: Vec<usize> = modes.colors().bands.iter().map(number).collect();
    let regions = Regions::new(modes.image(), &modes.labels()?)?;
    Ok(Segmentation {
        regions: regions.with_display_bands(&band_numbers)?,
        modes,
    })
}

/// The result of [`segment`].
#[derive(Debug, Clone)]
pub struct Segmentation {
    modes: Modes,
    regions: Regions,
}

impl Segmentation {
    /// The region of each pixel.
    pub fn labels(&self) -> &Labels {
        self.regions.labels()
    }

    /// Each region painted with the mean of its input pixels.
    pub fn painted(&self) -> Raster {
        self.regions.painted()
    }

    /// The merge tree over the regions, from which any count of them can be cut.
    ///
    /// # Errors
    ///
    /// If the options' [`Progress`] is cancelled.
    pub fn tree(&self, by: MergeBy) -> Result<MergeTree> {
        MergeTree::new(&self.modes, self.labels(), by)
    }

    /// The regions with their image, for outlines, measurements and polygons.
    pub fn regions(&self) -> &Regions {
        &self.regions
    }

    /// The filter's result, which gives the smoothed picture and the settings used.
    pub fn modes(&self) -> &Modes {
        &self.modes
    }
}
