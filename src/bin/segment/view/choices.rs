//! Turning the values of the viewer's controls into the library's options.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use modeseek::io::{Content, Output};
use modeseek::{Model, Options, Warning};
use serde::Deserialize;

use crate::flags::as_flag;
use crate::job::Job;
use crate::template::Template;

/// The options that the browser viewer may set, each with the label of its control. None of them
/// names a file, so the web page cannot make the server read one.
const CONTROLS: [(&str, &str); 24] = [
    ("preset", "Look"),
    ("spatial", "Spatial radius"),
    ("range", "Colour radius"),
    ("min_size", "Minimum size"),
    ("superpixels", "Superpixels"),
    ("fast", "Fast filter"),
    ("merge", "Merge strength"),
    ("regions", "Regions"),
    ("model", "Whole objects"),
    ("colors", "Colours"),
    ("palette", "Palette"),
    ("curves", "Smooth borders"),
    ("simplify", "Simplify"),
    ("detail", "Keep detail"),
    ("paper", "Paper"),
    ("stacked", "Stacked shapes"),
    ("drop_ground", "No background shape"),
    ("quality", "Quality"),
    ("resize", "Longer side"),
    ("keep_rest", "Keep the rest"),
    ("trim", "Trim"),
    ("canvas", "Canvas"),
    ("margin", "Margin"),
    ("background", "Background"),
];
/// The labels of the viewer's tools and outputs, for messages that name them as options.
const TOOLS: [(&str, &str); 4] = [
    ("keep", "keep"),
    ("drop", "drop"),
    ("box", "box"),
    ("sheet", "Paint by numbers"),
];
/// The outputs that the viewer can save, each under the name of its flag.
const OUTPUTS: [(&str, Content); 9] = [
    ("output", Content::Image),
    ("smoothed", Content::Smoothed),
    ("outlines", Content::Outlines),
    ("labels", Content::Labels),
    ("stats", Content::Stats),
    ("polygons", Content::Polygons),
    ("sheet", Content::Sheet),
    ("cutout", Content::Cutout),
    ("matte", Content::Matte),
];

/// Returns how the viewer's messages name an option: by the label of its control, such as "Minimum
/// size", or else by the flag that sets it when the viewer is started.
pub fn as_control(name: &str, value: Option<&str>) -> String {
    let mut controls = CONTROLS.iter().chain(&TOOLS);
    match (controls.find(|(option, _)| *option == name), value) {
        (Some((_, control)), None) => (*control).into(),
        (Some((_, control)), Some(value)) => format!("{control}: {value}"),
        (None, _) => format!("{} (when you start the viewer)", as_flag(name, value)),
    }
}

/// Returns `path` in a form that a command cannot mistake for a flag: `-x.png` becomes `./-x.png`.
pub fn not_a_flag(path: &Path) -> OsString {
    match path.as_os_str().as_encoded_bytes() {
        [b'-', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    }
}

/// Returns the text of each warning, with any option that it mentions named by the label of its
/// control in the browser viewer.
pub fn worded(warnings: Vec<Warning>) -> Vec<String> {
    warnings
        .iter()
        .map(|warning| warning.worded(as_control))
        .collect()
}

fn has_control(name: &str) -> bool {
    CONTROLS.iter().any(|(option, _)| *option == name)
}

/// Returns whether an option is something that the user drew on the image in the viewer (a click, a
/// box or a brush stroke), as opposed to the value of a slider or another control.
fn is_mark(name: &str, text: &str) -> bool {
    Options::is_mark(name) || (name == "detail" && text.contains(','))
}

/// The value of each of the viewer's controls, such as a slider or a checkbox, as text under the
/// name of the option that it sets.
pub type Values = BTreeMap<String, String>;
/// The clicks, boxes and brush strokes that the user drew on the image, in their order, to choose
/// what a cut-out keeps or where more detail is kept. Each is an option's name and its value as
/// text.
pub type Marks = Vec<(String, String)>;

/// The state of the viewer's controls, which the page sends with every request.
#[derive(Default, Deserialize)]
pub struct Choices {
    /// The index of the image that is open, in the viewer's list of input images and dropped files.
    pub picture: usize,
    pub options: Values,
    #[serde(default)]
    pub marks: Marks,
}

impl Choices {
    /// Returns the length in pixels to which the image's longer side is shrunk, if that control is
    /// set. The command resizes while reading, so this is not among the library's options.
    pub fn resize(&self) -> Result<Option<NonZero<usize>>> {
        let side = self
            .options
            .get("resize")
            .map(|text| text.parse())
            .transpose();
        side.with_context(|| as_control("resize", None) + " must be a whole number from 1")
    }
}

/// One way to show the result on the screen.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Painted,
    /// The image with each region filled with its colour, and with the borders drawn as smooth,
    /// anti-aliased curves. It takes longer than `Painted`.
    Curved,
    Smoothed,
    Outlined,
    Cutout,
    /// The cut-out (the chosen objects without their background) with a soft edge from alpha
    /// matting. It takes longer than the hard-edged `Cutout`.
    Matted,
}

impl Layer {
    pub fn cuts_out(self) -> bool {
        matches!(self, Self::Cutout | Self::Matted)
    }
}

/// An output that the viewer's web page asks to save: the name of its command-line flag, such as
/// `labels`, and a file extension.
#[derive(Deserialize)]
pub struct Wanted {
    flag: String,
    extension: String,
}

/// The options that the viewer was started with, divided into the first values of its controls, the
/// clicks and strokes on the image, and those that the web page cannot change.
pub struct Start {
    /// The first value of each of the viewer's controls whose option was given on the command line.
    pub values: Values,
    pub marks: Marks,
    /// The names and values of the command line's options for which the viewer has no control, and
    /// which therefore never change.
    fixed: Vec<(&'static str, String)>,
    /// Options that hold only what was read from files when the viewer started: a palette, and the
    /// masks of `--detail`.
    of_files: Options,
    /// The value of `--model` that the viewer's "Whole objects" checkbox turns on: the one from the
    /// command line, or else SAM.
    model: String,
}

impl Start {
    pub fn new(options: &Options, resize: Option<NonZero<usize>>) -> Self {
        let mut start = Self {
            values: Values::from_iter(resize.map(|side| ("resize".into(), side.to_string()))),
            model: options.given_model().unwrap_or(&Model::Sam).to_string(),
            marks: Marks::new(),
            fixed: Vec::new(),
            of_files: options.of_files(),
        };
        let of_files = start.of_files.named();
        for (name, text) in options
            .named()
            .into_iter()
            .filter(|option| !of_files.contains(option))
        {
            let (name, text) = match name {
                "exact" => ("fast", "false".into()),
                "model" => (name, "true".into()),
                "no_curves" => ("curves", "false".into()),
                "detail" if !text.contains(',') => (name, (text == "auto").to_string()),
                _ => (name, text),
            };
            if is_mark(name, &text) {
                start.marks.push((name.into(), text));
            } else if has_control(name) {
                start.values.insert(name.into(), text);
            } else {
                start.fixed.push((name, text));
            }
        }
        start
    }

    /// Returns the library's options for the current state of the viewer's controls, `choices`,
    /// together with the command line's options that have no control. Options whose names are in
    /// `left_out` are not set.
    pub fn options(&self, choices: &Choices, left_out: &[&str]) -> Result<Options> {
        let chosen = &choices.options;
        ensure!(
            chosen.keys().all(|name| has_control(name))
                && choices.marks.iter().all(|(name, text)| is_mark(name, text)),
            "the viewer cannot set that option"
        );
        let has_use = |name| name != "compactness" || chosen.contains_key("superpixels");
        let fixed = self.fixed.iter().filter(|(name, _)| has_use(*name));
        let fixed = fixed.map(|(name, text)| (*name, text));
        let controlled = CONTROLS.iter().filter_map(|&(name, _)| match name {
            "resize" => None,
            "model" => chosen.get(name).map(|_| (name, &self.model)),
            _ => Some((name, chosen.get(name)?)),
        });
        let marks = choices.marks.iter().map(|(name, text)| (&**name, text));
        let mut options = self.of_files.clone();
        for (name, text) in fixed.chain(controlled).chain(marks) {
            if !left_out.contains(&name) {
                options = options.set(name, text)?;
            }
        }
        Ok(options)
    }
}

impl Wanted {
    /// Returns the kind of output, or an error if the viewer cannot save it.
    pub fn content(&self) -> Result<Content> {
        let is_plain = self.extension.bytes().all(|byte| byte.is_ascii_lowercase());
        let found = OUTPUTS.iter().find(|(flag, _)| *flag == self.flag);
        // A GeoPackage would need a temporary file.
        let found = found.filter(|_| is_plain && self.extension != "gpkg");
        Ok(found.context("the viewer cannot save that")?.1)
    }

    pub fn flag(&self) -> String {
        as_flag(&self.flag, None)
    }

    /// Returns the output's path for the command line, with `{name}` for the input's name.
    pub fn template(&self) -> PathBuf {
        let suffix = self.flag.replace("output", "painted");
        format!("{{name}}-{suffix}.{}", self.extension).into()
    }

    /// Returns the output for the input of `job`. It keeps its bytes in memory and writes no file.
    pub fn output(&self, job: &Job) -> Result<Output> {
        let name = job.input.file_stem().unwrap_or_default().as_ref();
        let path = Template::new(&self.template()).fill(name, "", "");
        let output = Output::new(path, self.content()?)?;
        Ok(output
            .of_image(not_a_flag(&job.input).to_string_lossy())
            .in_memory())
    }
}
