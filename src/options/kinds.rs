//! The options whose value is one of a few named choices.

use crate::names::names;
use crate::shift::profile::{Epanechnikov, Flat, Profile, TruncatedGaussian};

/// A ready-made look, which comes out alike at any resolution. It chooses the options that are left
/// open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// A painting in broad strokes with sharp edges. Its main output is the image as the mean shift
    /// filter smooths it.
    Paint,
    /// A poster of flat shapes in a few colours, with smooth borders. Its main output has each
    /// region filled with one colour.
    Poster,
    /// Removes the noise that it measures in the image, and keeps the edges. Its main output is the
    /// filtered image.
    Denoise,
    /// Traces a logo, clip art, a scan or a screenshot in its own flat colours, and places the
    /// borders by its anti-aliasing. The resulting picture is in 8-bit sRGB.
    Trace,
    /// Finds the separate objects on a plain or unevenly lit background, such as cells or coins, and
    /// splits those that touch. The background gets the label 0, so the regions' count is theirs.
    Count,
}

names!(Preset, "preset", Paint => "paint", Poster => "poster", Denoise => "denoise", Trace => "trace", Count => "count");

/// Which picture is the main result: the regions filled with flat colours, or the image as the mean
/// shift filter smooths it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Picture {
    /// The picture in which each region has one colour.
    Painted,
    /// The output of the mean shift filter, in which each pixel has the colour of its mode (the
    /// density peak that it converges to).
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
    /// Merges first the neighbours that add the least colour variance (Ward's rule). The regions'
    /// mean colours then stay closest to the input.
    Color,
}

names!(MergeBy, "merge_by", Objects => "objects", Color => "color");

/// The mean shift kernel: how a sample's weight falls with its squared distance `r` from the
/// window's centre, in position and colour, each divided by its radius. The weight is 0 beyond
/// `r = 1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Kernel {
    /// Every sample within the kernel's radius has the weight 1. This kernel is the fastest.
    #[default]
    Flat,
    /// A sample has the weight `1 − r`, where `r` is its squared distance from the kernel's centre,
    /// from 0 there to 1 at the rim.
    Epanechnikov,
    /// A sample has the weight `exp(−2r)`, where `r` is its squared distance from the kernel's
    /// centre, from 0 there to 1 at the rim. Beyond the rim the weight is 0.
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

/// The method by which mean shift finds the pixels that lie within its kernel. Both methods give
/// identical output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Search {
    /// Finds the pixels within the kernel by scanning the image around its centre, with vector
    /// instructions.
    #[default]
    Window,
    /// Finds the pixels within the kernel by querying a k-d tree, which is far slower on images
    /// than scanning a window.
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
