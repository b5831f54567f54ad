//! What the viewer's controls say, as options.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use modeseek::io::{Content, Output};
use modeseek::{Model, Options, Warning};
use serde::Deserialize;

use super::command::not_a_flag;
use crate::flags::as_flag;
use crate::job::Job;
use crate::request::{is_cut, is_of_cutout};
use crate::template::Template;

/// The options that the viewer may set, each with its control's name. None names a file.
const CONTROLS: [(&str, &str); 22] = [
    ("preset", "Look"),
    ("spatial", "Spatial radius"),
    ("range", "Colour radius"),
    ("min_size", "Minimum size"),
    ("superpixels", "Superpixels"),
    ("fast", "Fast filter"),
    ("merge", "Merge strength"),
    ("regions", "Regions"),
    ("model", "Whole things"),
    ("colors", "Colours"),
    ("palette", "Palette"),
    ("curves", "Smooth borders"),
    ("simplify", "Simplify"),
    ("detail", "Keep detail"),
    ("paper", "Paper"),
    ("stacked", "Stacked shapes"),
    ("drop_ground", "No ground shape"),
    ("quality", "JPEG quality"),
    ("resize", "Longer side"),
    ("keep_rest", "Keep the rest"),
    ("trim", "Trim"),
    ("background", "Background"),
];
/// What else a message may name that the viewer has.
const TOOLS: [(&str, &str); 4] = [
    ("keep", "keep"),
    ("drop", "drop"),
    ("box", "box"),
    ("sheet", "Paint by numbers"),
];
/// A cut-out does not depend on these.
const LOOK: [&str; 7] = [
    "merge", "regions", "colors", "palette", "curves", "simplify", "paper",
];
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
    match (
        CONTROLS.iter().chain(&TOOLS).find(|(own, _)| *own == name),
        value,
    ) {
        (Some((_, control)), None) => (*control).into(),
        (Some((_, control)), Some(value)) => format!("{control}: {value}"),
        (None, _) => format!("{} (when you start the viewer)", as_flag(name, value)),
    }
}

pub fn worded(warnings: Vec<Warning>) -> Vec<String> {
    warnings.iter().map(|own| own.worded(as_control)).collect()
}

fn has_control(name: &str) -> bool {
    CONTROLS.iter().any(|(own, _)| *own == name)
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

impl Choices {
    /// It is an option of reading, and not the library's.
    pub fn resize(&self) -> Result<Option<NonZero<usize>>> {
        let side = self
            .options
            .get("resize")
            .map(|text| text.parse())
            .transpose();
        side.with_context(|| as_control("resize", None) + " must be a whole number from 1")
    }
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
    /// The one that its control turns on.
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
            .filter(|own| !of_files.contains(own))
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

    /// Those of the `choices` that bear on an output of this `content`, or all.
    pub fn options(&self, choices: &Choices, content: Option<Content>) -> Result<Options> {
        let chosen = &choices.options;
        ensure!(
            chosen.keys().all(|name| has_control(name))
                && choices.marks.iter().all(|(name, text)| is_mark(name, text)),
            "the viewer cannot set that option"
        );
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
        let has_use = |name| name != "compactness" || chosen.contains_key("superpixels");
        let fixed = self.fixed.iter().filter(|(name, _)| has_use(*name));
        let set = CONTROLS.iter().filter_map(|&(name, _)| match name {
            "resize" => None,
            "model" => chosen.get(name).map(|_| (name, &self.model)),
            _ => Some((name, chosen.get(name)?)),
        });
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

    pub fn flag(&self) -> String {
        as_flag(&self.flag, None)
    }

    pub fn template(&self) -> PathBuf {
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
