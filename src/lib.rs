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
//! [`Options`] holds every choice, and a [`Pipeline`] gives every result of them: a poster, a
//! cut-out, tables and shapes. [`Series`] shares one set of values among the pages of a stack,
//! [`FrameFilter`] works on the borrowed frames of a video, and [`shift`] is mean shift on any
//! points.
//!
//! Each stage can also be called alone: [`filter()`], [`Modes::labels`], [`Superpixels`],
//! [`MergeTree`], [`Regions`] and [`Cutout`]. All run in the caller's rayon pool, and give the same
//! bytes at any thread count.
//!
//! # Features
//!
//! - `io`: file formats, in the module of that name.
//! - `avif`, `heic`, `jpeg2000`, `jpegxl`, `tiff-fax`, `tiff-lzma` (default): further formats to
//!   read, and `io`.
//! - `geopackage` (default): polygons as GeoPackage, and `io`.
//! - `sam`: a [`Model`] from a folder. `sam-download` (default) also fetches one.
//! - `gpu`: the climbs on a GPU, chosen by [`Options::device`].
//! - `ndarray`: a [`Frame`] or [`FrameMut`] from an array view.
//! - `serde`: serialisation of what [`chunks`] exchanges between processes.
//! - `cli` (default): the `segment` command, and `io`.
//! - `view` (default): the command's viewer in the browser, and `cli`.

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
mod options;
mod parallel;
mod pipeline;
mod progress;
mod raster;
mod regions;
mod sam;
mod series;
mod shell;
pub mod shift;
mod simd;
mod stage;
mod steady;
mod threads;
mod warning;
mod wording;

pub use describe::{Column, Cutout, Polygon, Regions};
pub use error::{Error, ErrorKind, Result};
pub use filter::{Adapter, DeviceUse, Modes, filter};
pub use frames::FrameFilter;
pub use options::{
    Device, Kernel, MergeBy, Options, Palette, Paper, Picture, Preset, Search, Settings,
};
pub use pipeline::Pipeline;
pub use progress::Progress;
pub use raster::{Frame, FrameMut, Raster, Sample, SampleType, Space};
#[cfg(feature = "training")]
#[doc(hidden)]
pub use regions::objects::training;
pub use regions::{Border, Labels, Merge, MergeTree, Superpixels};
pub use sam::Model;
pub use series::Series;
#[doc(hidden)]
pub use shell::shell_word;
#[doc(hidden)]
pub use threads::useful_threads;
pub use warning::{CountLimit, Warning};
pub use wording::Terms;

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
/// As [`filter()`].
pub fn smooth(image: impl Into<Raster>, options: &Options) -> Result<Raster> {
    Pipeline::new(image, options)?.smoothed()
}

/// Finds a picture's regions, with the cut, the inks and the curves that the options have.
///
/// ```
/// let photo = image::open("samples/coffee.png")?;
/// let objects = modeseek::segment(photo, &modeseek::Options::new().fast(true).regions(12)?)?;
/// assert_eq!(objects.labels().count(), 12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`filter()`].
pub fn segment(image: impl Into<Raster>, options: &Options) -> Result<Segmentation> {
    let pipeline = Pipeline::new(image, options)?;
    Ok(Segmentation {
        modes: pipeline.region_modes()?,
        regions: pipeline.regions()?,
        pipeline,
    })
}

/// A [`Pipeline`] that has run as far as its regions, so that those can no longer fail.
#[derive(Debug, Clone)]
pub struct Segmentation {
    pipeline: Pipeline,
    modes: Modes,
    regions: Regions,
}

impl Segmentation {
    /// The region of each pixel.
    pub fn labels(&self) -> &Labels {
        self.regions.labels()
    }

    /// Each region in its mean colour, or in its ink.
    pub fn painted(&self) -> Raster {
        self.regions.painted()
    }

    /// The merge tree over the fine regions, from which any count of them can be cut.
    ///
    /// # Errors
    ///
    /// If the options' [`Progress`] is cancelled.
    pub fn tree(&self, by: MergeBy) -> Result<MergeTree> {
        let options = self.pipeline.settings().options().clone().merge_by(by);
        self.pipeline.with(&options)?.tree().cloned()
    }

    /// For its other results, and for other options.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// The regions with their image, for outlines, measurements and polygons.
    pub fn regions(&self) -> &Regions {
        &self.regions
    }

    /// The modes that the regions came from, with their settings. For a large photo they are
    /// [fast](Options::fast) ones, and [`Pipeline::smoothed`] is exact.
    pub fn modes(&self) -> &Modes {
        &self.modes
    }
}
