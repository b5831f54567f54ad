//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{Arg, ArgGroup, Parser};
use modeseek::{Device, Kernel, MergeBy, Palette, Preset, Search, Space};

use crate::values::{Auto, List, Pages, Point, Span, Typed};

/// What `-h` shows. All else is left to `--help`.
const SHORT_HELP: [(&str, &str); 11] = [
    ("view", "Tune, cut out and save in the browser"),
    ("output", "The regions, each in its mean colour"),
    ("labels", "One label per pixel"),
    ("stats", "Measurements (.csv, .json)"),
    ("polygons", "Shapes (.svg, .gpkg, .geojson)"),
    ("preset", "paint, poster or denoise"),
    ("colors", "At most this many colours"),
    ("spatial", "Reach in pixels [default: 8]"),
    ("range", "Reach in colour"),
    ("min_size", "Smallest region, in pixels"),
    ("regions", "Merge down to this many regions"),
];

fn with_short_help(arg: Arg) -> Arg {
    match SHORT_HELP.iter().find(|(id, _)| arg.get_id() == id) {
        Some(&(_, short)) => {
            let long = arg.get_help().cloned().unwrap_or_default();
            arg.long_help(long).help(short)
        }
        None => arg.hide_short_help(true),
    }
}

const AFTER_HELP: &str = "\
The extension picks the format. In a path, {name} stands for the input's name, {cut} for one value of \
--regions or --merge, and {page} for a page's number. A folder, as in -o out/, gets one file per input.

Examples:
  segment photo.jpg -o painted.png
  segment --view photo.jpg
  segment photo.jpg --preset poster -o poster.png --polygons poster.svg
  segment photo.jpg --cutout thing.png --keep 800,600
  segment photo.jpg --regions 10,50 -o 'painted-{cut}.png'
  segment photos/ -o painted/ --labels 'labels/{name}.tif'";

/// Smooth and segment images by mean shift.
#[derive(Debug, Parser)]
#[command(
    name = "segment",
    version,
    allow_negative_numbers = true,
    max_term_width = 110
)]
#[command(group = ArgGroup::new("outputs").required(true).multiple(true))]
#[command(override_usage = "segment [OPTIONS] <INPUT>... -o <PATH>")]
#[command(after_long_help = AFTER_HELP, mut_args = with_short_help)]
pub struct Args {
    /// Image files, folders to search, or - for standard input
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,

    /// Each region painted with the mean of its pixels (an image, .npy, or - for PNG on standard
    /// output)
    #[arg(
        short,
        long,
        value_name = "PATH",
        group = "outputs",
        help_heading = "Outputs"
    )]
    pub output: Option<PathBuf>,
    /// The filtered picture (an image, or .npy)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub smoothed: Option<PathBuf>,
    /// One label per pixel, from 1; 0 is no data (16-bit .png, 32-bit .tif or .npy)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub labels: Option<PathBuf>,
    /// The input with region borders drawn on it (an image)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub outlines: Option<PathBuf>,
    /// One row of measurements per region (.csv or .json). Without {name}, a batch gets one table
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub stats: Option<PathBuf>,
    /// One shape per region (.svg, .geojson, .gpkg, or .json for COCO)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub polygons: Option<PathBuf>,
    /// A paint-by-numbers sheet with its legend (.svg). Needs --colors, --palette or --preset
    /// poster
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub sheet: Option<PathBuf>,
    /// The input with all but the things chosen by --keep and --drop transparent (an image)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub cutout: Option<PathBuf>,
    /// One JSON line per input, with settings, region count and seconds (a path, or - for standard
    /// output)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    pub report: Option<PathBuf>,

    /// paint, poster or denoise: a set of options that looks alike at any resolution. Other flags
    /// override it. With paint and denoise, -o is the smoothed picture
    #[arg(long, value_name = "NAME", help_heading = "Look")]
    pub preset: Option<Preset>,
    /// Paint with at most this many colours, 1 to 1024. The regions stay as they are
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Look")]
    pub colors: Option<u16>,
    /// Paint with these colours: a list, a text file of one a line, a GIMP .gpl file, or a picture
    #[arg(
        long,
        value_name = "FILE|#hex,…",
        conflicts_with = "colors",
        help_heading = "Look"
    )]
    pub palette: Option<PathBuf>,
    #[arg(skip)]
    pub loaded_palette: OnceLock<modeseek::Result<Palette>>,
    /// Smooth borders: Béziers in SVG, and anti-aliased in -o
    #[arg(long, help_heading = "Look")]
    pub curves: bool,
    /// How many pixels a polygon or a curve may stray from the border. Larger gives fewer points
    /// [default: 1 in SVG and for curves, else 0]
    #[arg(long, value_name = "PX", help_heading = "Look")]
    pub simplify: Option<f64>,
    /// A pixel on a thing that --cutout keeps, from 0,0 at the top left. May repeat
    #[arg(
        long,
        value_name = "X,Y",
        allow_hyphen_values = true,
        help_heading = "Look"
    )]
    pub keep: Vec<Point>,
    /// A pixel on a thing that --cutout drops. May repeat. Without --keep, all else is kept
    #[arg(
        long,
        value_name = "X,Y",
        allow_hyphen_values = true,
        help_heading = "Look"
    )]
    pub drop: Vec<Point>,

    /// Reach in pixels, 1 to 256, or auto for one in proportion to the picture. Larger smooths more
    /// widely and takes longer [default: 8]
    #[arg(short, long, value_name = "PX", help_heading = "Regions")]
    pub spatial: Option<Auto<f64>>,
    /// Reach in colour: ΔE in lab and luv; in raw the file's own units, one value or one per band.
    /// Larger joins colours that differ more
    #[arg(
        short,
        long,
        value_name = "R[,R…]",
        default_value = "auto",
        help_heading = "Regions"
    )]
    pub range: Auto<List<f64>>,
    /// Smallest region, in pixels. Larger absorbs more detail
    #[arg(
        short,
        long,
        value_name = "PX",
        default_value = "auto",
        help_heading = "Regions"
    )]
    pub min_size: Auto<usize>,

    /// Exactly this many connected regions of like size, in place of the usual ones. Implies --fast
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "min_size",
        help_heading = "Regions"
    )]
    pub superpixels: Option<NonZero<usize>>,
    /// How much position counts in superpixels. Larger makes them rounder, and smaller follows
    /// edges more closely [default: 1]
    #[arg(
        long,
        value_name = "C",
        requires = "superpixels",
        help_heading = "Regions"
    )]
    pub compactness: Option<f64>,

    /// Merge down to exactly this many regions. Several values share one run, and nest
    #[arg(
        short = 'n',
        long,
        value_name = "N[,N…]",
        value_delimiter = ',',
        help_heading = "Regions"
    )]
    pub regions: Vec<Typed<NonZero<usize>>>,
    /// Merge across borders up to this strength, from 0 (none) to 1 (all). 0.5 finds a photo's
    /// objects
    #[arg(
        long,
        value_name = "T[,T…]",
        value_delimiter = ',',
        conflicts_with = "regions",
        help_heading = "Regions"
    )]
    pub merge: Vec<Typed<f64>>,
    /// How neighbours are ranked for merging: objects or color. auto is color in raw, and else
    /// objects
    #[arg(
        long,
        value_name = "RULE",
        default_value = "auto",
        help_heading = "Regions"
    )]
    pub merge_by: Auto<MergeBy>,

    /// Where colours are compared: lab, luv or raw. auto is lab for photos and raw for all else
    #[arg(long, default_value = "auto", help_heading = "Input")]
    pub space: Auto<Space>,
    /// The sample value of white, which makes one or three bands of any type a photo: 255 for
    /// floats from 0 to 255, or 4095 for 12 bits [default: the type's own, and 1 for floats]
    #[arg(long, value_name = "V", help_heading = "Input")]
    pub white: Option<f64>,
    /// The bands that count, from 1, such as 1-3,7. The others are not smoothed, but are painted
    /// and measured. Naming the alpha channel makes it a band [default: all]
    #[arg(
        long,
        value_name = "B[,B…]",
        value_delimiter = ',',
        help_heading = "Input"
    )]
    pub bands: Vec<Span>,
    /// The page, slice or frame to read, from 1. With all or a range, each is segmented alone
    /// [default: 1]
    #[arg(long, value_name = "N|A-B|all", help_heading = "Input")]
    pub page: Option<Pages>,
    /// The inputs are the bands of one image
    #[arg(long, help_heading = "Input")]
    pub stack: bool,
    /// Also measure this image of the same size, such as a height model. May repeat, and hold
    /// {name}
    #[arg(long, value_name = "PATH", help_heading = "Input")]
    pub measure: Vec<PathBuf>,
    /// Leave out the pixels that are 0 in this image. The path may hold {name}
    #[arg(long, value_name = "PATH", help_heading = "Input")]
    pub mask: Option<PathBuf>,
    /// Leave out the pixels that hold this value in every band that counts [default: the file's
    /// own]
    #[arg(
        long,
        value_name = "V",
        allow_hyphen_values = true,
        help_heading = "Input"
    )]
    pub nodata: Option<f64>,
    /// Refuse larger images, from their header. A photo needs about 30 bytes of memory per pixel
    #[arg(
        long,
        value_name = "N",
        default_value_t = 250_000_000,
        help_heading = "Input"
    )]
    pub max_pixels: u64,

    /// How weight falls with distance: flat, epanechnikov or gaussian [default: flat]
    #[arg(long, help_heading = "Method")]
    pub kernel: Option<Kernel>,
    /// How samples in reach are found: window or kdtree. The result is the same; window is far
    /// faster
    #[arg(long, default_value_t, help_heading = "Method")]
    pub search: Search,
    /// A climb stops after a step shorter than this, in radii. Larger stops sooner
    #[arg(
        long,
        value_name = "T",
        default_value_t = 0.02,
        help_heading = "Method"
    )]
    pub tolerance: f64,
    /// A climb stops after this many steps. Larger lets slow climbs finish; 0 smooths nothing
    /// [default: 100]
    #[arg(long, value_name = "N", help_heading = "Method")]
    pub max_steps: Option<usize>,

    /// Trade exact modes for speed. A wide --spatial then costs little more than a narrow one
    #[arg(long, help_heading = "Method")]
    pub fast: bool,
    /// Where the climbs run: cpu, gpu, or auto for a real GPU if there is one. The result is the
    /// same
    #[arg(long, default_value_t, help_heading = "Method")]
    pub device: Device,

    /// Open a page in the browser to tune, cut out and save. Other flags set its starting values
    #[cfg(feature = "view")]
    #[arg(
        long,
        group = "outputs",
        conflicts_with_all = ["output", "smoothed", "labels", "outlines", "stats", "polygons", "sheet", "cutout", "report"]
    )]
    pub view: bool,
    /// Threads to use, 1 to 1024. The result is the same [default: all cores]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Pass over an input whose outputs all exist
    #[arg(long)]
    pub skip_existing: bool,
    /// Print errors only
    #[arg(short, long)]
    pub quiet: bool,
    /// Print a completion script for this shell, and exit
    #[arg(long, value_name = "SHELL", group = "outputs", exclusive = true)]
    pub completions: Option<clap_complete::Shell>,
    /// Print the manual page, and exit
    #[arg(long, group = "outputs", exclusive = true)]
    pub man: bool,
}
