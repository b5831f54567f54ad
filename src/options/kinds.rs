//! The options that are one of a few words.

use crate::names::names;
use crate::shift::profile::{Epanechnikov, Flat, Profile, TruncatedGaussian};

/// A look for a picture, which is alike at any resolution. It chooses what other options leave open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Preset {
    /// Broad strokes with sharp edges. Its picture is the smoothed one.
    Paint,
    /// Flat shapes in a few colours, with smooth borders. Its picture is the painted one.
    Poster,
    /// Takes out the noise that it measures, and no more. Its picture is the smoothed one.
    Denoise,
    /// For a logo, clip art, a scan or a screenshot: its own flat colours, with borders where its
    /// anti-aliasing says. The painted picture is in 8-bit sRGB.
    Trace,
}

names!(Preset, "preset", Paint => "paint", Poster => "poster", Denoise => "denoise", Trace => "trace");

/// Which picture is the main result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Picture {
    /// Each region in one colour.
    Painted,
    /// Each pixel in the colour of its mode.
    Smoothed,
}

names!(Picture, "picture", Painted => "painted", Smoothed => "smoothed");

/// How neighbouring regions are ranked for merging.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MergeBy {
    /// By a fitted model of the chance that a person would tell them apart. For photos.
    Objects,
    /// By the least added variance. It keeps the painted picture closest to the input.
    Color,
}

names!(MergeBy, "merge_by", Objects => "objects", Color => "color");

/// How a sample's weight falls with its squared distance `r`, in radii. It is 0 beyond `r = 1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Kernel {
    /// `1`. The fastest.
    #[default]
    Flat,
    /// `1 − r`.
    Epanechnikov,
    /// `exp(−2r)`.
    Gaussian,
}

names!(Kernel, "kernel", Flat => "flat", Epanechnikov => "epanechnikov", Gaussian => "gaussian");

impl Kernel {
    pub(crate) fn profile(self) -> &'static dyn Profile {
        match self {
            Self::Flat => &Flat,
            Self::Epanechnikov => &Epanechnikov,
            Self::Gaussian => &TruncatedGaussian,
        }
    }
}

/// How the samples in reach are found. Both ways give the same bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Search {
    /// Scan the pixel grid with vector instructions.
    #[default]
    Window,
    /// Ask a k-d tree. Far slower on images.
    KdTree,
}

names!(Search, "search", Window => "window", KdTree => "kdtree");

/// Where the climbs run. The result is the same bytes on any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Device {
    /// The processor.
    #[default]
    Cpu,
    /// The best GPU, or a software adapter if there is no other. It needs the cargo feature `gpu`.
    Gpu,
    /// A real GPU if there is one and it works, and else the processor.
    Auto,
}

names!(Device, "device", Cpu => "cpu", Gpu => "gpu", Auto => "auto");
