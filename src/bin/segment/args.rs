//! Parsing the command line into a [`Request`]. The flags for the library's options are in `flags`.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use clap::{ArgGroup, CommandFactory, FromArgMatches, Parser};
use modeseek::Options;
use modeseek::io::{Content, Guard, Reader, palette_file, typed_palette};

use crate::arguments::Arguments;
use crate::console::printable;
use crate::flags::TypedOptions;
use crate::request::{PageChoice, Reading, Request, is_cut};

/// The text of `-h`, which fits a screen of 80 by 24 characters. `--help` lists every flag.
const SHORT_HELP: &str = "\
Examples:
  segment photo.jpg -o painted.png                    regions in mean colours
  segment photo.jpg --preset poster -o poster.svg     a look, as shapes
  segment photo.jpg --keep 290,140 --cutout cup.png   the object at a pixel
  segment photos/ --preset paint -o painted/          a whole folder
  segment --view photo.jpg                            all that in the browser

Usage: segment [OPTIONS] <INPUT>... -o <PATH>

  -o PATH           the picture; each path's extension picks the format
  --cutout PATH     objects without their background
  --polygons PATH   shapes (.svg, .pdf, .gpkg, .geojson)
  --labels PATH     a number for each pixel's region
  --stats PATH      measurements (.csv, .json)

  --preset NAME     paint, poster, denoise, trace a drawing, or count objects
  --colors K        at most this many colours
  --regions N       merge down to this many regions
  --model sam       find whole objects, with a model that is downloaded once
  -s PX, -r R       radius in pixels and in colour; larger smooths more
  -m PX             smallest region; larger absorbs more detail

segment --help has all the options.";

const BEFORE_HELP: &str = "\
Examples:
  segment photo.jpg -o painted.png
  segment --view photo.jpg
  segment photo.jpg --preset poster -o poster.png --polygons poster.svg
  segment logo.png --preset trace -o logo.svg
  segment cells.tif --preset count --outlines check.png --stats cells.csv
  segment photo.jpg --cutout object.png --keep 800,600 --model sam
  segment products/ --cutout clear/ --canvas 1000x1000 --margin 8%
  segment photo.jpg --regions 10,50 -o 'painted-{cut}.png'
  segment photos/ @look.txt -o web/ --update
  segment photos/ -o painted/ --labels 'labels/{name}.tif'";

const AFTER_HELP: &str = "\
The extension picks the format. In a path, {name} stands for the input's name, {cut} for one value of \
--regions or --merge, and {page} for a page's number. A folder, as in -o out/, gets one file per input.

\
@FILE stands for the arguments in that text file, which may have comments after # and quotes as in a shell. \
Later flags replace its own.";

/// Smooth and segment images by mean shift.
#[derive(Debug, Parser)]
#[command(
    name = "segment",
    version,
    allow_negative_numbers = true,
    max_term_width = 110
)]
#[command(group = ArgGroup::new("outputs").multiple(true))]
#[command(override_usage = "segment [OPTIONS] <INPUT>... -o <PATH>")]
#[command(before_help = BEFORE_HELP, after_help = AFTER_HELP, arg_required_else_help = true)]
struct Args {
    /// Image files, patterns such as *.jpg, folders to search, or - for standard input
    #[arg(value_name = "INPUT")]
    #[cfg_attr(feature = "view", arg(required_unless_present_any = ["view", "completions", "man"]))]
    #[cfg_attr(not(feature = "view"), arg(required = true))]
    inputs: Vec<PathBuf>,

    /// Open a viewer in the browser to tune, cut out and save. Other flags set its starting values, and with no
    /// input it asks for a picture
    #[cfg(feature = "view")]
    #[arg(long, group = "outputs", conflicts_with_all = OUTPUT_FLAGS)]
    view: bool,
    /// With --view, only print the viewer's address, and open no browser
    #[cfg(feature = "view")]
    #[arg(long, requires = "view", conflicts_with_all = OUTPUT_FLAGS)]
    no_browser: bool,
    /// Number of threads, 1 to 1024. It does not change the result [default: all cores]
    #[arg(short = 'j', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Make only the outputs that are missing, whose input has changed, or that were made with other
    /// options or by another version. Edited files are kept
    #[arg(long, overrides_with = "skip_existing")]
    update: bool,
    /// Skip each input whose outputs all exist, whatever they were made from
    #[arg(long)]
    skip_existing: bool,
    /// List what would be written, skipped and refused. Only the inputs' headers are decoded
    #[arg(long)]
    #[cfg_attr(feature = "view", arg(conflicts_with = "view"))]
    dry_run: bool,
    /// Also replace files that modeseek did not write, were changed since, or are read-only. Inputs
    /// are never replaced
    #[arg(long)]
    overwrite: bool,
    /// Print errors only
    #[arg(short, long)]
    quiet: bool,
    /// Print a completion script for this shell, and exit
    #[arg(long, value_name = "SHELL", group = "outputs", exclusive = true)]
    completions: Option<clap_complete::Shell>,
    /// Print the manual page, and exit
    #[arg(long, group = "outputs", exclusive = true)]
    man: bool,

    /// The main picture: each region in its mean colour, or what --preset or --picture chooses (an
    /// image, .svg, .pdf, .npy, or - for PNG on standard output)
    #[arg(short, long, value_name = "PATH", group = "outputs")]
    #[arg(help_heading = "Outputs")]
    output: Option<PathBuf>,
    /// The input smoothed by the mean shift filter (an image, or .npy)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    smoothed: Option<PathBuf>,
    /// One label per pixel, from 1; 0 is no data, or the background of --preset count (16-bit .png, 32-bit .tif or .npy)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    labels: Option<PathBuf>,
    /// The input with region borders drawn on it (an image)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    outlines: Option<PathBuf>,
    /// One row of measurements per region (.csv or .json). Without {name}, a batch gets one table
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    stats: Option<PathBuf>,
    /// One shape per region (.svg, .pdf, .geojson, .gpkg, or .json for COCO)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    polygons: Option<PathBuf>,
    /// A paint-by-numbers sheet with its legend (.svg or .pdf). Needs --colors, --palette, or
    /// --preset poster or trace
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    sheet: Option<PathBuf>,
    /// The objects that --keep or --box choose, with the rest transparent. Without those flags, all
    /// objects on a plain background (an image)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    cutout: Option<PathBuf>,
    /// The cut-out's alpha alone, as a grey picture of the cut-out's size (an image)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    matte: Option<PathBuf>,
    /// One JSON line per input, with settings, region count, outputs, warnings and seconds (a path, or - for standard
    /// output)
    #[arg(long, value_name = "PATH", group = "outputs", help_heading = "Outputs")]
    report: Option<PathBuf>,

    #[command(flatten)]
    options: TypedOptions,

    /// The page, slice or frame to read, from 1. With all or a range, they are segmented one by one
    /// [default: all]
    #[arg(long, value_name = "N|A-B|all", help_heading = "Input")]
    page: Option<PageChoice>,
    /// Reduce the input first, so that its longer side has this many pixels. Other flags then refer to
    /// the reduced image
    #[arg(long, value_name = "N", help_heading = "Input")]
    resize: Option<std::num::NonZero<usize>>,
    /// Take the inputs as the bands of one image
    #[arg(long, help_heading = "Input")]
    stack: bool,
    /// Also measure each region in this image of the same size, such as a height model. The flag may
    /// repeat, and the path may hold {name}
    #[arg(long, value_name = "PATH", help_heading = "Input")]
    measure: Vec<PathBuf>,
    /// Leave out the pixels that are 0 in this image. The path may hold {name}
    #[arg(long, value_name = "PATH", help_heading = "Input")]
    mask: Option<PathBuf>,
    /// Leave out the pixels that hold this value in every band that counts [default: the file's
    /// own]
    #[arg(long, value_name = "V", help_heading = "Input")]
    #[arg(allow_hyphen_values = true)]
    nodata: Option<f64>,
    /// Refuse an image with more pixels than this, before decoding it. A photo needs about 15 bytes of memory per pixel
    /// [default: 250000000]
    #[arg(long, value_name = "N", help_heading = "Input")]
    max_pixels: Option<u64>,
}

#[cfg(feature = "view")]
const OUTPUT_FLAGS: [&str; 10] = [
    "output", "smoothed", "labels", "outlines", "stats", "polygons", "sheet", "cutout", "matte",
    "report",
];

/// Returns the arguments of this process, with those of each `@FILE` in its place.
pub fn gather() -> Result<Arguments> {
    let mut command = Args::command();
    command.build();
    Arguments::expand(std::env::args_os().skip(1), &command)
}

/// Parses again the [words](Request::words) of a request that another process has accepted.
pub fn parse_again(words: Vec<OsString>) -> Result<Request> {
    Args::try_parse_from(with_program(words.clone()))?.into_request(words)
}

/// Puts the program's name before `words`, where clap expects it.
fn with_program(words: Vec<OsString>) -> impl Iterator<Item = OsString> {
    std::iter::once("segment".into()).chain(words)
}

/// Parses the arguments. It ends the process if clap refuses them, or if they only ask for help,
/// the manual page or completions.
pub fn parse(arguments: &Arguments) -> Result<Request> {
    let mut command = Args::command();
    let parsed = command
        .try_get_matches_from_mut(with_program(arguments.words()))
        .and_then(|matches| {
            // clap's own message would list every output's flag.
            let text = "an output is required; add -o out.png, or --view to see it in the browser";
            match matches.contains_id("outputs") {
                true => Args::from_arg_matches(&matches),
                false => Err(command.error(ErrorKind::MissingRequiredArgument, text)),
            }
        });
    let args = parsed.unwrap_or_else(|error| exit_with(&error, arguments));
    if args.man || args.completions.is_some() {
        std::process::exit(args.print_manual().map_or(1, |()| 0));
    }
    args.into_request(arguments.words())
}

/// Prints clap's error or help, and ends the process with its status.
fn exit_with(error: &clap::Error, arguments: &Arguments) -> ! {
    let words = arguments.words();
    let is_short = match error.kind() {
        ErrorKind::DisplayHelp => !words.iter().any(|word| word == "--help"),
        kind => kind == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand,
    };
    if is_short {
        writeln!(std::io::stdout(), "{SHORT_HELP}").ok();
        std::process::exit(error.exit_code());
    }
    // clap quotes what it refuses, and a glob may have put any file's name there.
    let is_plain = |word: &OsString| printable(&word.to_string_lossy()) == word.to_string_lossy();
    let message = error.to_string();
    let origin = arguments.origin_of(&message);
    if !error.use_stderr() || (words.iter().all(is_plain) && origin.is_empty()) {
        error.exit();
    }
    for line in message
        .replacen("error: ", &format!("error: {origin}"), 1)
        .lines()
    {
        eprintln!("{}", printable(line));
    }
    std::process::exit(error.exit_code())
}

impl Args {
    /// Prints the completion script or the manual page that was asked for.
    fn print_manual(&self) -> std::io::Result<()> {
        let (mut command, mut text) = (Self::command(), Vec::new());
        match self.completions {
            Some(shell) => clap_complete::generate(shell, &mut command, "segment", &mut text),
            None => clap_mangen::Man::new(command).render(&mut text)?,
        }
        std::io::stdout().write_all(&text)
    }

    /// Builds the request, and makes every check that needs no image.
    fn into_request(self, words: Vec<OsString>) -> Result<Request> {
        let paths = [
            (Content::Image, self.output),
            (Content::Smoothed, self.smoothed),
            (Content::Labels, self.labels),
            (Content::Outlines, self.outlines),
            (Content::Stats, self.stats),
            (Content::Polygons, self.polygons),
            (Content::Sheet, self.sheet),
            (Content::Cutout, self.cutout),
            (Content::Matte, self.matte),
        ];
        let given = |(content, path): (Content, Option<PathBuf>)| Some((content, path?));
        let palette = self.options.palette.as_deref();
        let typed = self.options.values.iter();
        let masks = typed.filter_map(|(name, text)| mask_file(name, text));
        let request = Request {
            words,
            inputs: self.inputs,
            reading: Reading {
                page: self.page,
                resize: self.resize,
                stack: self.stack,
                measure: self.measure,
                mask: self.mask,
                nodata: self.nodata,
                max_pixels: self.max_pixels,
            },
            options: options(&self.options)?,
            option_files: masks
                .chain(palette.and_then(palette_file))
                .map(PathBuf::from)
                .collect(),
            typed: self.options.values,
            outputs: paths.into_iter().filter_map(given).collect(),
            report: self.report,
            existing: Guard {
                overwrite: self.overwrite,
                skip: self.skip_existing || self.update,
            },
            updates: self.update,
            is_dry_run: self.dry_run,
            threads: self.threads.map_or(0, usize::from),
            quiet: self.quiet,
            #[cfg(feature = "view")]
            view: self.view,
            #[cfg(feature = "view")]
            opens_browser: !self.no_browser,
            #[cfg(not(feature = "view"))]
            view: false,
        };
        check(&request).map(|()| request)
    }
}

/// Returns the path of the mask, if this option is `--detail` with a file's name.
fn mask_file<'a>(name: &str, text: &'a str) -> Option<&'a Path> {
    let is_plain = matches!(text, "auto" | "none") || !text.contains(char::is_alphabetic);
    (name == "detail" && !is_plain).then_some(Path::new(text))
}

/// Builds the library's options from the typed flags. Every cut is checked, and the first one is
/// kept.
fn options(typed: &TypedOptions) -> Result<Options> {
    let names = typed.values.iter().map(|&(name, _)| name);
    Options::check_names(&Vec::from_iter(
        names.chain(typed.palette.as_ref().map(|_| "palette")),
    ))?;
    let mut options = Options::new();
    let first_cut = typed.values.iter().find(|(name, _)| is_cut(name));
    for (name, text) in typed.values.iter().chain(first_cut) {
        options = match mask_file(name, text) {
            Some(path) => {
                options.detail_mask(&Reader::new().read(path).context("--detail")?.0, text)
            }
            None => options.set(name, text)?,
        };
    }
    if let Some(palette) = &typed.palette {
        options = options.palette(typed_palette(palette).context("--palette")?);
    }
    Ok(options)
}

/// Checks that the flags suit each other.
fn check(request: &Request) -> Result<()> {
    request.options.check()?;
    ensure!(
        !(request.reading.stack && request.reading.asks_for_several()),
        "--stack takes one page of each file; give --page one number"
    );
    ensure!(
        !request.has_typed("steady") || request.cuts().len() < 2,
        "--steady takes one cut; give --regions or --merge one value"
    );
    if request
        .outputs
        .iter()
        .any(|&(content, _)| content == Content::Sheet)
    {
        request.options.check_has_palette("sheet")?;
    }
    Ok(())
}
