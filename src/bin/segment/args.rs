//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;

use clap::{ArgGroup, Parser};
use modeseek::{Kernel, Options, Search, Space};

/// Smooth and segment images by mean shift.
#[derive(Debug, Parser)]
#[command(name = "segment", version, allow_negative_numbers = true, max_term_width = 110)]
#[command(group = ArgGroup::new("outputs").required(true).multiple(true))]
#[command(after_help = "Example:\n  segment photo.jpg -o painted.png --labels labels.png")]
pub struct Args {
    /// The image to read
    #[arg(value_name = "INPUT")]
    pub input: PathBuf,

    /// Each region painted with the mean of its pixels (an image, or .npy)
    #[arg(short, long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub output: Option<PathBuf>,
    /// The filtered picture (an image, or .npy)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub smoothed: Option<PathBuf>,
    /// One label per pixel, from 1; 0 is no data (16-bit .png, 32-bit .npy)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub labels: Option<PathBuf>,
    /// The input with region borders drawn on it (an image)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub outlines: Option<PathBuf>,
    /// One JSON line per input, with settings, region count and seconds (a path, or - for standard output)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub report: Option<PathBuf>,

    /// Reach in pixels, 1 to 256. Larger smooths more widely and takes longer
    #[arg(short, long, value_name = "PX", default_value_t = 8.0, help_heading = "Regions")]
    pub spatial: f64,
    /// Reach in colour: ΔE in lab and luv; in raw the file's own units, one value or one per band.
    /// Larger joins colours that differ more
    #[arg(short, long, value_name = "R[,R…]", default_value = "auto", help_heading = "Regions")]
    pub range: Auto<List<f64>>,
    /// Smallest region, in pixels. Larger absorbs more detail
    #[arg(short, long, value_name = "PX", default_value = "auto", help_heading = "Regions")]
    pub min_size: Auto<usize>,

    /// Where colours are compared: lab, luv or raw. auto is lab for photos and raw for all else
    #[arg(long, default_value = "auto", help_heading = "Input")]
    pub space: Auto<Space>,

    /// How weight falls with distance: flat, epanechnikov or gaussian
    #[arg(long, default_value_t, help_heading = "Method")]
    pub kernel: Kernel,
    /// How samples in reach are found: window or kdtree. The result is the same; window is far faster
    #[arg(long, default_value_t, help_heading = "Method")]
    pub search: Search,
    /// A climb stops after a step shorter than this, in radii. Larger stops sooner
    #[arg(long, value_name = "T", default_value_t = 0.02, help_heading = "Method")]
    pub tolerance: f64,
    /// A climb stops after this many steps. Larger lets slow climbs finish; 0 smooths nothing
    #[arg(long, value_name = "N", default_value_t = 100, help_heading = "Method")]
    pub max_steps: usize,

    /// Trade exact modes for speed. A wide --spatial then costs no more than a narrow one
    #[arg(long, help_heading = "Method")]
    pub fast: bool,

    /// Threads to use. The result is the same [default: all cores]
    #[arg(short = 'j', long, value_name = "N")]
    pub threads: Option<NonZero<u16>>,
    /// Print errors only
    #[arg(short, long)]
    pub quiet: bool,
}

impl Args {
    pub fn options(&self) -> anyhow::Result<Options> {
        anyhow::ensure!(!self.fast || self.search == Search::Window, "--fast needs --search window");
        let mut options = Options::new().spatial(self.spatial)?.tolerance(self.tolerance)?;
        options = options.kernel(self.kernel).search(self.search).max_steps(self.max_steps).fast(self.fast);
        if let Auto(Some(List(range))) = &self.range {
            options = options.range_per_band(range)?;
        }
        if let Auto(Some(min_size)) = self.min_size {
            options = options.min_size(min_size)?;
        }
        if let Auto(Some(space)) = self.space {
            options = options.space(space);
        }
        Ok(options)
    }
}

/// A value, or `auto`.
#[derive(Debug, Clone)]
pub struct Auto<T>(pub Option<T>);

impl<T: FromStr> FromStr for Auto<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        (text != "auto").then(|| text.parse()).transpose().map(Self)
    }
}

/// Values with commas between them.
#[derive(Debug, Clone)]
pub struct List<T>(pub Vec<T>);

impl<T: FromStr> FromStr for List<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        text.split(',').map(|value| value.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}
