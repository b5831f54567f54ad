//! What the viewer's controls say, as options and as a command to show.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use modeseek::Options;
use modeseek::io::{Content, Output};
use serde::Deserialize;

use crate::console::printable;
use crate::flags::as_flag;
use crate::job::Job;
use crate::request::{Request, is_cut, is_of_cutout};
use crate::template::Template;

/// The options that the viewer may set, each with its control's name. None names a file.
const CONTROLS: [(&str, &str); 14] = [
    ("preset", "Preset"),
    ("spatial", "Spatial radius"),
    ("range", "Colour radius"),
    ("min_size", "Minimum size"),
    ("fast", "Fast filter"),
    ("merge", "--merge"),
    ("regions", "Regions"),
    ("colors", "Colours"),
    ("curves", "Smooth borders"),
    ("detail", "Keep detail"),
    ("paper", "Paper"),
    ("stacked", "Stacked"),
    ("drop_ground", "No background"),
    ("quality", "JPEG quality"),
];
/// A cut-out does not depend on these.
const LOOK: [&str; 5] = ["merge", "regions", "colors", "curves", "paper"];
const OUTPUTS: [(&str, Content); 8] = [
    ("output", Content::Image),
    ("smoothed", Content::Smoothed),
    ("outlines", Content::Outlines),
    ("labels", Content::Labels),
    ("stats", Content::Stats),
    ("polygons", Content::Polygons),
    ("sheet", Content::Sheet),
    ("cutout", Content::Cutout),
];

/// How the viewer's messages name an option: by its control, or else by the flag to start it with.
pub fn as_control(name: &str, value: Option<&str>) -> String {
    match control_of(name) {
        Some(control) => value.map_or(control.into(), |value| format!("{control} {value}")),
        None => as_flag(name, value),
    }
}

fn control_of(name: &str) -> Option<&'static str> {
    let (_, control) = CONTROLS.iter().find(|(own, _)| *own == name)?;
    Some(control)
}

fn is_mark(name: &str, text: &str) -> bool {
    Options::is_mark(name) || (name == "detail" && text.contains(','))
}

/// Each option's name, and its value as text.
pub type Values = BTreeMap<String, String>;
/// The same for each of a cut-out's marks and each place for detail, in their order.
pub type Marks = Vec<(String, String)>;

/// What the viewer has set.
#[derive(Default, Deserialize)]
pub struct Choices {
    pub picture: usize,
    pub options: Values,
    #[serde(default)]
    pub marks: Marks,
}

/// An output to save.
#[derive(Deserialize)]
pub struct Wanted {
    flag: String,
    extension: String,
}

/// The options that the command was started with.
pub struct Start {
    /// Those that have a control.
    pub values: Values,
    pub marks: Marks,
    fixed: Vec<(&'static str, String)>,
    of_files: Options,
}

impl Start {
    pub fn new(options: &Options) -> Self {
        let mut start = Self {
            values: Values::new(),
            marks: Marks::new(),
            fixed: Vec::new(),
            of_files: options.of_files(),
        };
        let of_files = start.of_files.named();
        for (name, text) in options
            .named()
            .into_iter()
            .filter(|own| !of_files.contains(own))
        {
            let (name, text) = match name {
                "exact" => ("fast", "false".into()),
                "no_curves" => ("curves", "false".into()),
                "detail" if !text.contains(',') => (name, (text == "auto").to_string()),
                _ => (name, text),
            };
            if is_mark(name, &text) {
                start.marks.push((name.into(), text));
            } else if control_of(name).is_some() {
                start.values.insert(name.into(), text);
            } else {
                start.fixed.push((name, text));
            }
        }
        start
    }

    /// Those of the `choices` that bear on an output of this `content`, or all.
    pub fn options(&self, choices: &Choices, content: Option<Content>) -> Result<Options> {
        let chosen = &choices.options;
        ensure!(
            chosen.keys().all(|name| control_of(name).is_some())
                && choices.marks.iter().all(|(name, text)| is_mark(name, text)),
            "the viewer cannot set that option"
        );
        // What a control sets wins over a flag that it conflicts with.
        let is_overruled = |name: &str| {
            matches!(name, "superpixels" | "compactness") && chosen.contains_key("min_size")
        };
        let has_cut = chosen.keys().any(|name| is_cut(name));
        let is_point =
            |(name, text): &(String, String)| name == "detail" && text.split(',').count() == 2;
        let needs_model = has_cut || choices.marks.iter().any(is_point);
        let bears_on_it = |&(name, _): &(&str, _)| match content {
            None => true,
            Some(own) if matches!(name, "stacked" | "drop_ground") => own == Content::Polygons,
            Some(Content::Cutout) => !LOOK.contains(&name),
            Some(_) => !is_of_cutout(name) && (name != "model" || needs_model),
        };
        let fixed = self.fixed.iter().filter(|(name, _)| !is_overruled(name));
        let set = CONTROLS
            .iter()
            .filter_map(|&(name, _)| Some((name, chosen.get(name)?)));
        let marks = choices.marks.iter().map(|(name, text)| (&**name, text));
        let mut options = self.of_files.clone();
        for (name, text) in fixed
            .map(|(name, text)| (*name, text))
            .chain(set)
            .chain(marks)
            .filter(bears_on_it)
        {
            options = options.set(name, text)?;
        }
        Ok(options)
    }
}

impl Wanted {
    pub fn content(&self) -> Result<Content> {
        let is_plain = self.extension.bytes().all(|byte| byte.is_ascii_lowercase());
        let found = OUTPUTS.iter().find(|(flag, _)| *flag == self.flag);
        // A GeoPackage would need a temporary file.
        let found = found.filter(|_| is_plain && self.extension != "gpkg");
        Ok(found.context("the viewer cannot save that")?.1)
    }

    fn template(&self) -> PathBuf {
        let suffix = self.flag.replace("output", "painted");
        format!("{{name}}-{suffix}.{}", self.extension).into()
    }

    /// It keeps its bytes in memory.
    pub fn output(&self, job: &Job) -> Result<Output> {
        let name = job.input.file_stem().unwrap_or_default().as_ref();
        let path = Template::new(&self.template()).fill(name, "", "");
        let output = Output::new(path, self.content()?)?;
        Ok(output
            .of_image(not_a_flag(&job.input).to_string_lossy())
            .in_memory())
    }
}

fn not_a_flag(path: &Path) -> OsString {
    match path.as_os_str().as_encoded_bytes() {
        [b'-', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    }
}

/// The command that writes that output into the current folder, as a POSIX shell reads it. `page`
/// is the page to name, if any.
pub fn command(
    (request, job): (&Request, &Job),
    page: Option<usize>,
    options: &Options,
    wanted: &Wanted,
) -> Result<String> {
    let reading = &request.reading;
    let mut words = vec!["segment".into(), not_a_flag(&job.input)];
    words.extend(job.further_bands.iter().map(|own| not_a_flag(own.as_ref())));
    words.extend(reading.stack.then(|| "--stack".into()));
    let masks = job.mask.iter().map(|path| ("--mask", path));
    for (flag, path) in masks.chain(job.measured.iter().map(|(_, path)| ("--measure", path))) {
        words.extend([flag.into(), not_a_flag(path.as_ref())]);
    }
    let numbers = [
        ("--page", page.map(|page| page.to_string())),
        ("--resize", reading.resize.map(|side| side.to_string())),
        ("--nodata", reading.nodata.map(|value| format!("{value:?}"))),
        (
            "--max-pixels",
            reading.max_pixels.map(|own| own.to_string()),
        ),
    ];
    for (flag, value) in numbers {
        words.extend(
            value
                .into_iter()
                .flat_map(|value| [flag.into(), value.into()]),
        );
    }
    let output = [
        format!("--{}", wanted.flag).into(),
        wanted.template().into(),
    ];
    let parts = [quoted(&words), Some(options.to_string()), quoted(&output)];
    let parts = parts.into_iter().filter(|part| part.as_deref() != Some(""));
    let line = parts.collect::<Option<Vec<_>>>().map(|all| all.join(" "));
    line.filter(|line| printable(line) == *line).context(
        "a file's name is not plain Unicode text, so the command cannot be shown; \
         the result can still be saved",
    )
}

fn quoted(words: &[OsString]) -> Option<String> {
    let words: Option<Vec<&str>> = words.iter().map(|word| word.to_str()).collect();
    shlex::try_join(words?).ok()
}
