//! The flags that stand for the library's options. Each has the option's name as its id, and the
//! library reads its text.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use modeseek::Options;

/// A flag's name, the placeholder for its value, and its help. A switch has an empty placeholder.
type Flag = (&'static str, &'static str, &'static str);

const LOOK: [Flag; 14] = [
    (
        "preset",
        "NAME",
        "paint, poster or denoise for a photo; trace for a logo, clip art or a scan; count for cells, \
         coins or other objects on a plain background. Other flags override it",
    ),
    (
        "picture",
        "KIND",
        "Whether -o is the painted or the smoothed picture [default: painted; with --preset paint or \
         denoise it is smoothed, unless another flag shapes or paints the regions]",
    ),
    (
        "colors",
        "K|all",
        "Paint with at most this many colours, 1 to 1024. The regions stay as they are",
    ),
    (
        "palette",
        "FILE|#hex,…",
        "Paint with these colours: a list, a text file of one a line, a GIMP .gpl file, or a picture",
    ),
    (
        "curves",
        "PX",
        "Smooth the borders: Bézier curves in SVG, and anti-aliased in -o. They may stray from the \
         pixels' borders by PX, or else as far as --simplify says",
    ),
    (
        "no_curves",
        "",
        "Let borders follow the pixels, even if the preset has curves",
    ),
    (
        "steady",
        "",
        "Over frames or pages, keep the regions and colours wherever the image has not changed, and follow \
         each region in the table's column 'track' [default: on for --preset paint and poster]",
    ),
    (
        "no_steady",
        "",
        "Segment each frame or page without regard to the one before",
    ),
    (
        "simplify",
        "PX",
        "How many pixels a polygon or a curve may stray from the border. Larger gives fewer points \
         [default: 1 in SVG and for curves, else 0]",
    ),
    (
        "detail",
        "auto|none|BOX|X,Y|MASK",
        "Keep more detail where it matters: auto finds the subject, faces and lettering. Name a further \
         area by a box (LEFT,TOP,RIGHT,BOTTOM), by a mask image that is light there, or with --model by a \
         point on an object. May repeat [default: auto with paint, poster and --paper, unless --min-size \
         is given]",
    ),
    (
        "stacked",
        "",
        "In SVG and PDF, lay the shapes of each colour over those of the last, and not side by side",
    ),
    (
        "drop_ground",
        "",
        "In SVG and PDF, leave out the shapes in the background's colour",
    ),
    (
        "paper",
        "a4|a3|letter|WxHmm",
        "The paper size of --sheet and SVG. In every output, small areas are then joined until each has room for its number and a \
         brush, so larger paper gives more detail",
    ),
    (
        "quality",
        "Q",
        "The quality of JPEG and WebP, 1 to 100. Lower gives a smaller file [default: 95 in JPEG, and \
         lossless in WebP]",
    ),
];

const CUTOUT: [Flag; 11] = [
    (
        "keep",
        "X,Y",
        "Keep the object at this pixel in --cutout. 0,0 is the top left corner. Clicks, boxes and \
         strokes may repeat, and count in their order",
    ),
    (
        "drop",
        "X,Y",
        "Drop the object at this pixel. Without --keep or --box, everything else is kept",
    ),
    (
        "box",
        "LEFT,TOP,RIGHT,BOTTOM",
        "Keep the object inside this box",
    ),
    (
        "drop_box",
        "LEFT,TOP,RIGHT,BOTTOM",
        "Drop the object inside this box. Without --keep or --box, everything else is kept",
    ),
    (
        "keep_stroke",
        "R,X,Y[,X,Y…]",
        "Keep the pixels under a round brush of radius R, drawn through these points",
    ),
    (
        "drop_stroke",
        "R,X,Y[,X,Y…]",
        "Drop the pixels under a round brush of radius R, drawn through these points",
    ),
    (
        "keep_rest",
        "",
        "Keep everything that is neither dropped nor plain background, so that --keep and --box only add to it",
    ),
    ("trim", "", "Crop the cut-out to what it keeps"),
    (
        "canvas",
        "WxH",
        "Trim the cut-out, and centre it on a canvas of this size in pixels. It is reduced to fit, and \
         never enlarged",
    ),
    (
        "margin",
        "PX|N%",
        "The empty space on each side of the cut-out, with --canvas or --trim. A percentage is of the \
         canvas's shorter side, or else of the cut-out's longer side [default: 0]",
    ),
    (
        "background",
        "COLOR",
        "Lay --cutout, -o and --smoothed on this colour: white, black or #hex [default: none, and \
         white in JPEG and PNM]",
    ),
];

const REGIONS: [Flag; 10] = [
    (
        "spatial",
        "PX",
        "The filter's radius in pixels, 1 to 256, or auto for one in proportion to the image. Larger smooths more \
         widely and takes longer [default: 8]",
    ),
    (
        "range",
        "R[,R…]",
        "The filter's radius in colour: ΔE in lab and luv; in raw the file's own units, one value or one per band. \
         Larger joins colours that differ more [default: auto]",
    ),
    (
        "min_size",
        "PX",
        "The area of the smallest region, in pixels. Larger absorbs more detail, or with --preset count \
         drops more objects [default: auto]",
    ),
    (
        "no_relax",
        "",
        "Leave the borders of a photo's regions as the merger finds them at full size, and do not relax \
         them into smooth curves",
    ),
    (
        "superpixels",
        "N",
        "Make exactly this many connected regions of similar size. Implies --fast",
    ),
    (
        "compactness",
        "C",
        "How much position counts against colour in superpixels. Larger makes them rounder, and smaller follows edges \
         more closely [default: 1]",
    ),
    (
        "regions",
        "N[,N…]",
        "Merge down to exactly this many regions. Several values share one run, and nest",
    ),
    (
        "merge",
        "T[,T…]",
        "Merge across borders up to this strength, from 0 (none) to 1 (all). 0.5 finds a photo's objects",
    ),
    (
        "merge_by",
        "RULE",
        "How neighbours are ranked for merging: objects or color [default: auto, which is color in raw \
         and else objects]",
    ),
    (
        "model",
        "sam|FOLDER",
        "Let SAM 2.1 find whole objects, for --merge, --regions and --cutout. It takes seconds an image. \
         sam downloads 156 MB once; a folder with the model's files needs no network",
    ),
];

const METHOD: [Flag; 7] = [
    (
        "kernel",
        "KERNEL",
        "How a sample's weight falls with its distance: flat, epanechnikov or gaussian [default: flat]",
    ),
    (
        "search",
        "SEARCH",
        "How the samples within the radius are found: window or kdtree. Both give the same result, and window is far \
         faster. Naming either gives a photo's regions from the exact filter, unless --fast is given [default: window]",
    ),
    (
        "tolerance",
        "T",
        "Stop a pixel's climb to its mode after a step shorter than this, in radii. Larger stops sooner [default: 0.02]",
    ),
    (
        "max_steps",
        "N",
        "Stop a pixel's climb after this many steps. Larger lets slow climbs finish; 0 smooths nothing \
         [default: 100]",
    ),
    (
        "fast",
        "regions",
        "Trade exact modes for speed. A wide --spatial then costs little more than a narrow one. \
         --fast=regions leaves --smoothed exact, and is the default for photos",
    ),
    (
        "exact",
        "",
        "Let every pixel climb to its own mode, whatever the preset or the image's size",
    ),
    (
        "device",
        "DEVICE",
        "Where the filter runs: cpu, gpu, or auto for a real GPU if there is one. The result is the same \
         [default: cpu]",
    ),
];

const INPUT: [Flag; 3] = [
    (
        "space",
        "SPACE",
        "The colour space in which colours are compared: lab, luv or raw [default: auto, which is lab for photos and raw for \
         all else]",
    ),
    (
        "white",
        "V",
        "The sample value of white, which makes one or three bands of any type a photo: 255 for floats \
         from 0 to 255, or 4095 for 12 bits [default: the type's own, and 1 for floats]",
    ),
    (
        "bands",
        "B[,B…]",
        "The bands that the filter and the regions go by, numbered from 1, such as 1-3,7. The others are not smoothed, but are painted and \
         measured. Naming the alpha channel makes it a band [default: all]",
    ),
];

const HEADINGS: [(&str, &[Flag]); 5] = [
    ("Look", &LOOK),
    ("Regions", &REGIONS),
    ("Cut-out", &CUTOUT),
    ("Method", &METHOD),
    ("Input", &INPUT),
];

/// Returns an option as the command's messages name it, such as `--min-size 20`.
pub fn as_flag(name: &str, value: Option<&str>) -> String {
    let flag = format!("--{}", name.replace('_', "-"));
    value.into_iter().fold(flag, |flag, text| flag + " " + text)
}

/// Builds clap's description of one flag.
fn argument(&(name, value_name, help): &Flag) -> Arg {
    let arg = Arg::new(name).long(name.replace('_', "-")).help(help);
    let arg = match value_name {
        "" => arg
            .action(ArgAction::Set)
            .num_args(0)
            .default_missing_value("true"),
        _ => arg.value_name(value_name),
    };
    let listed = |arg: Arg| arg.action(ArgAction::Append).value_delimiter(',');
    match name {
        "spatial" => arg.short('s'),
        "range" => arg.short('r'),
        "min_size" => arg.short('m'),
        "regions" => listed(arg).short('n'),
        "merge" | "bands" => listed(arg),
        "detail" => arg.action(ArgAction::Append),
        "palette" => arg.value_parser(value_parser!(OsString)),
        "curves" | "fast" => {
            (arg.num_args(0..=1).require_equals(true)).default_missing_value("true")
        }
        "no_curves" => arg.overrides_with("curves"),
        "no_steady" => arg.overrides_with("steady"),
        "exact" => arg.overrides_with("fast"),
        _ if Options::is_mark(name) => arg.action(ArgAction::Append).allow_hyphen_values(true),
        _ => arg,
    }
}

/// The library's options as they were typed on the command line.
#[derive(Debug, Default)]
pub struct TypedOptions {
    /// The name of each option that was given, with the text of its value. Each value of
    /// `--regions` or `--merge` has an entry of its own. So has each click, box and brush stroke
    /// for a cut-out, and those keep the order in which they were typed.
    pub values: Vec<(&'static str, String)>,
    /// The value of `--palette`: a file's name, or a list of colours.
    pub palette: Option<PathBuf>,
}

impl clap::Args for TypedOptions {
    fn augment_args(command: Command) -> Command {
        command.args(HEADINGS.iter().flat_map(|&(heading, flags)| {
            flags
                .iter()
                .map(move |flag| argument(flag).help_heading(heading))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for TypedOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut typed = Self::default();
        typed.update_from_arg_matches(matches).map(|()| typed)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        let mut marks = Vec::new();
        for &(name, ..) in HEADINGS.iter().flat_map(|(_, flags)| *flags) {
            let Some(given) = matches.get_raw(name) else {
                continue;
            };
            let texts = given
                .clone()
                .map(|text| text.to_string_lossy().trim().to_owned());
            match name {
                "palette" => self.palette = given.into_iter().next().map(PathBuf::from),
                "bands" => self.values.push((name, Vec::from_iter(texts).join(","))),
                _ if Options::is_mark(name) => {
                    let places = matches.indices_of(name).into_iter().flatten();
                    marks.extend(places.zip(texts.map(|text| (name, text))));
                }
                _ => self.values.extend(texts.map(|text| (name, text))),
            }
        }
        marks.sort();
        self.values.extend(marks.into_iter().map(|(_, mark)| mark));
        Ok(())
    }
}
