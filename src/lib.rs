//! Mean shift image smoothing and segmentation.
//!
//! Each pixel is a point in a joint space of position and colour, and climbs to a mode of the
//! density there. Giving each pixel the colour of its mode smooths the image and keeps its edges.
//! Joining neighbours with similar modes divides it into regions.
//!
//! This turns a photo into a poster, as pixels and as shapes, and measures its regions:
//!
//! ```
//! # #[cfg(feature = "io")] {
//! use modeseek::io::{Content, Output, Reader};
//! use modeseek::{Options, Pipeline, Preset};
//!
//! let (photo, _warnings) = Reader::new().read("samples/chelsea.png")?;
//! # let folder = tempfile::tempdir()?;
//! # std::env::set_current_dir(&folder)?;
//! let poster = Pipeline::new(photo, &Options::new().preset(Preset::Poster).colors(12)?)?;
//! Output::new("poster.png", Content::Image)?.save(&poster)?;
//! Output::new("poster.svg", Content::Polygons)?.save(&poster)?;
//! Output::new("regions.csv", Content::Stats)?.save(&poster)?;
//! # assert_eq!(image::open("poster.png")?.width(), 451);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An image can also be an `image::DynamicImage`, or a [`Raster`] made from plain samples:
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
//! # Where to start
//!
//! [`Options`] holds every choice. Pass it to the entry point that fits the job:
//!
//! | for | use |
//! |---|---|
//! | one smoothed image | [`smooth`] |
//! | the regions of one image | [`segment`] |
//! | several results of one image, or one image under changing options | [`Pipeline`] |
//! | the pages of a stack, with one set of automatic values | [`Series`] |
//! | video frames in buffers that you own | [`FrameFilter`] |
//! | an image too large for memory | [`chunks`] |
//! | mean shift on any points | [`shift`] |
//!
//! Single stages can be called too: [`filter()`], [`Modes::labels`], [`Superpixels`], [`MergeTree`]
//! and [`Regions`]. Everything runs in the caller's rayon pool, and gives the same bytes at any
//! thread count.
//!
//! # Features
//!
//! - `io`: reading and writing files, in the module of that name.
//! - `avif`, `heic`, `jpeg2000`, `jpegxl`, `tiff-fax`, `tiff-lzma` (default): further formats to
//!   read, and `io`.
//! - `geopackage` (default): polygons as GeoPackage, and `io`.
//! - `webp-lossy` (default): writing WebP at a [quality](Options::quality), and `io`.
//! - `sam`: a [`Model`] from a folder. `sam-download` (default) also downloads one.
//! - `gpu`: running the filter on a GPU, chosen by [`Options::device`].
//! - `ndarray`: a [`Frame`] or [`FrameMut`] from an array view.
//! - `serde`: serialisation of what [`chunks`] exchanges between processes.
//! - `cli` (default): the `segment` command, and `io`.
//! - `view` (default): the command's viewer in the browser, and `cli`.

#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

pub mod chunks;
mod count;
mod denoise;
mod describe;
mod error;
mod filter;
mod frames;
mod importance;
#[cfg(feature = "io")]
pub mod io;
mod kmeans;
mod lazy;
mod memory;
mod names;
mod options;
mod parallel;
mod pipeline;
mod progress;
mod raster;
mod regions;
mod relax;
mod sam;
mod series;
mod shell;
pub mod shift;
mod simd;
mod steady;
mod threads;
mod warning;
mod wording;

#[doc(hidden)]
pub use describe::StoredPalette;
pub use describe::{Column, Cutout, Polygon, Regions};
pub use error::{Error, ErrorKind, Result};
pub use filter::{Adapter, DeviceUse, Modes, filter};
pub use frames::FrameFilter;
#[doc(hidden)]
pub use options::Stage;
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
#[doc = include_str!("../docs/rust.md")]
struct Manual;

/// Smooths an image and keeps its edges. The result has the input's sample type and bands.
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
/// Fails if the image is empty, if the options do not suit it or each other, if a GPU that was asked
/// for fails, or if the call is cancelled.
pub fn smooth(image: impl Into<Raster>, options: &Options) -> Result<Raster> {
    Pipeline::new(image, options)?.smoothed()
}

/// Divides an image into regions. If the options ask for it, the regions are also merged into
/// fewer, given palette colours, and outlined with curves.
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
/// Fails if the image is empty, if the options do not suit it or each other, if a GPU that was asked
/// for fails, or if the call is cancelled.
pub fn segment(image: impl Into<Raster>, options: &Options) -> Result<Segmentation> {
    let pipeline = Pipeline::new(image, options)?;
    Ok(Segmentation {
        modes: pipeline.region_modes()?,
        regions: pipeline.regions()?,
        pipeline,
    })
}

/// The result of [`segment`]: a [`Pipeline`] whose regions are already computed, so that asking for
/// them cannot fail.
#[derive(Debug, Clone)]
pub struct Segmentation {
    pipeline: Pipeline,
    modes: Modes,
    regions: Regions,
}

impl Segmentation {
    /// Returns the region of each pixel.
    pub fn labels(&self) -> &Labels {
        self.regions.labels()
    }

    /// Returns the image with each region in its mean colour, or in its palette colour.
    pub fn painted(&self) -> Raster {
        self.regions.painted()
    }

    /// Returns the merge tree: the order in which the regions of the over-segmentation join under
    /// the rule `by`. Any number of regions can be cut from it.
    ///
    /// # Errors
    ///
    /// Fails if the options' [`Progress`] is cancelled.
    pub fn tree(&self, by: MergeBy) -> Result<MergeTree> {
        let options = self.pipeline.options().clone().merge_by(by);
        self.pipeline.with(&options)?.tree().cloned()
    }

    /// Returns the pipeline, which gives the other results and takes other options.
    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// Returns the regions together with their image, for outlines, measurements and polygons.
    pub fn regions(&self) -> &Regions {
        &self.regions
    }

    /// Returns the mean shift result that the regions came from: each pixel's mode, and the
    /// settings. For a photo it comes from the [fast mode](Options::fast), while
    /// [`Pipeline::smoothed`] is exact.
    pub fn modes(&self) -> &Modes {
        &self.modes
    }
}
