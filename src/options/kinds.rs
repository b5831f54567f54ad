//! The options whose value is one of a few named choices.

use crate::names::names;
use crate::shift::profile::{Epanechnikov, Flat, Profile, TruncatedGaussian};

/// A ready-made look, which comes out alike at any resolution. It chooses the options that are left
/// open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// A painting in broad strokes with sharp edges. The main picture is the smoothed one.
    Paint,
    /// A poster of flat shapes in a few colours, with smooth borders. The main picture is the
    /// painted one.
    Poster,
    /// Removes the noise that it measures in the image, and keeps the edges. The main picture is
    /// the smoothed one.
    Denoise,
    /// Traces a logo, clip art, a scan or a screenshot in its own flat colours, and places the
    /// borders by its anti-aliasing. The painted picture is in 8-bit sRGB.
    Trace,
}

names!(Preset, "preset", Paint => "paint", Poster => "poster", Denoise => "denoise", Trace => "trace");

/// Which picture is the main result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Picture {
    /// The picture in which each region has one colour.
    Painted,
    /// The picture in which each pixel has the colour of its mode.
    Smoothed,
}

names!(Picture, "picture", Painted => "painted", Smoothed => "smoothed");

/// How neighbouring regions are ranked for merging.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MergeBy {
    /// Merges first the neighbours that a person is least likely to tell apart, as a fitted model
    /// judges it. This suits photos.
    Objects,
    /// Merges first the neighbours that add the least variance (Ward's rule). This keeps the
    /// painted picture closest to the input.
    Color,
}

names!(MergeBy, "merge_by", Objects => "objects", Color => "color");

/// How a sample's weight falls with its squared distance `r` from the climbing point, measured in
/// radii. The weight is 0 beyond `r = 1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Kernel {
    /// Every sample in reach has the weight 1. This kernel is the fastest.
    #[default]
    Flat,
    /// A sample has the weight `1 − r`.
    Epanechnikov,
    /// A sample has the weight `exp(−2r)`.
    Gaussian,
}

names!(Kernel, "kernel", Flat => "flat", Epanechnikov => "epanechnikov", Gaussian => "gaussian");

impl Kernel {
    /// Returns the kernel's profile: a sample's weight as a function of its squared distance.
    pub(crate) fn profile(self) -> &'static dyn Profile {
        match self {
            Self::Flat => &Flat,
            Self::Epanechnikov => &Epanechnikov,
            Self::Gaussian => &TruncatedGaussian,
        }
    }
}

/// The method that finds the samples within the kernel's reach. Both methods give the same bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Search {
    /// Scans the pixel grid around the point with vector instructions.
    #[default]
    Window,
    /// Queries a k-d tree, which is far slower on images.
    KdTree,
}

names!(Search, "search", Window => "window", KdTree => "kdtree");

/// The hardware that runs the filter. Every device gives the same bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Device {
    /// The filter runs on the processor.
    #[default]
    Cpu,
    /// The filter runs on the best GPU, or on a software adapter if there is no other. This needs
    /// the Cargo feature `gpu`.
    Gpu,
    /// The filter runs on a real GPU if a working one is found, and otherwise on the processor.
    Auto,
}

names!(Device, "device", Cpu => "cpu", Gpu => "gpu", Auto => "auto");
