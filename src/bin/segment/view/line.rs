//! From the page's controls to a command line.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::parser::ValueSource;
use clap::{CommandFactory, Parser};
use serde::Deserialize;

use crate::args::Args;
use crate::jobs::Job;

/// The flags that the page may set: those that call for filtering again, and the others. None names
/// a file.
const FILTER_FLAGS: [&str; 5] = ["preset", "spatial", "range", "min-size", "fast"];
const LOOK_FLAGS: [&str; 4] = ["regions", "merge", "colors", "curves"];
const CLICK_FLAGS: [&str; 2] = ["keep", "drop"];
/// These are no part of a picture's line, or come from its job.
const OTHER_FLAGS: [&str; 5] = ["view", "quiet", "skip-existing", "mask", "measure"];
const OUTPUT_FLAGS: [&str; 8] = [
    "output", "smoothed", "outlines", "labels", "stats", "polygons", "sheet", "cutout",
];

/// Each flag without its dashes, and its values. A switch has one, which is empty.
pub type Flags = BTreeMap<String, Vec<String>>;

/// What the page has set.
#[derive(Deserialize)]
pub struct Choices {
    pub picture: usize,
    pub flags: Flags,
}

/// An output to save.
#[derive(Deserialize)]
pub struct Wanted {
    pub flag: String,
    pub extension: String,
}

/// What the command was started with.
pub struct Launch {
    /// For each picture, its name and the words that name its files.
    pub pictures: Vec<(String, Vec<OsString>)>,
    /// The starting values of the page's flags.
    pub start: Flags,
    /// All other flags, each with its words.
    fixed: Vec<(String, Vec<OsString>)>,
}

fn words(flag: &str, value: &OsStr) -> Vec<OsString> {
    let mut name = OsString::from(format!("--{flag}"));
    match value.as_encoded_bytes() {
        [] => vec![name],
        // As a word of its own it would be taken for a flag.
        [b'-', ..] => {
            name.push("=");
            name.push(value);
            vec![name]
        }
        _ => vec![name, value.into()],
    }
}

fn is_of_page(flag: &str) -> bool {
    [&FILTER_FLAGS[..], &LOOK_FLAGS, &CLICK_FLAGS]
        .concat()
        .contains(&flag)
}

impl Launch {
    pub fn new(jobs: &[Job]) -> Self {
        let command = Args::command();
        let matches = command.clone().get_matches();
        let mut launch = Self {
            pictures: jobs
                .iter()
                .map(|job| (job.input.display().to_string(), file_words(job)))
                .collect(),
            start: Flags::new(),
            fixed: Vec::new(),
        };
        for arg in command.get_arguments() {
            let id = arg.get_id().as_str();
            let was_given = matches.value_source(id) == Some(ValueSource::CommandLine);
            let Some(flag) = arg
                .get_long()
                .filter(|flag| was_given && !OTHER_FLAGS.contains(flag))
            else {
                continue;
            };
            let values = matches.get_raw(id).into_iter().flatten();
            let values = values.map(|value| {
                if arg.get_action().takes_values() {
                    value
                } else {
                    OsStr::new("")
                }
            });
            if is_of_page(flag) {
                launch.start.insert(
                    flag.into(),
                    values.map(|value| value.to_string_lossy().into()).collect(),
                );
            } else {
                launch.fixed.push((
                    flag.into(),
                    values.flat_map(|value| words(flag, value)).collect(),
                ));
            }
        }
        launch
    }

    /// With only these of the page's flags.
    fn line(&self, choices: &Choices, flags: &[&str]) -> Result<Vec<OsString>> {
        ensure!(
            choices.flags.keys().all(|flag| is_of_page(flag)),
            "the page cannot set that flag"
        );
        let (_, files) = self
            .pictures
            .get(choices.picture)
            .context("there is no such picture")?;
        let mut line = [&["segment".into()], &files[..]].concat();
        // What the page sets wins over a starting flag that it conflicts with.
        let is_overruled = |flag: &str| match flag {
            "palette" => choices.flags.contains_key("colors"),
            "superpixels" | "compactness" => choices.flags.contains_key("min-size"),
            _ => false,
        };
        for (_, words) in self.fixed.iter().filter(|(flag, _)| !is_overruled(flag)) {
            line.extend_from_slice(words);
        }
        for &flag in flags {
            for value in choices.flags.get(flag).into_iter().flatten() {
                // A switch's value would be taken for an input.
                let value = if matches!(flag, "fast" | "curves") {
                    ""
                } else {
                    value
                };
                line.extend(words(flag, value.as_ref()));
            }
        }
        Ok(line)
    }

    /// The arguments for showing a picture.
    pub fn to_show(&self, choices: &Choices) -> Result<Args> {
        let mut line = self.line(
            choices,
            &[&FILTER_FLAGS[..], &LOOK_FLAGS, &CLICK_FLAGS].concat(),
        )?;
        line.insert(1, "--view".into());
        parse(&line)
    }

    /// The line that writes an output into the current folder.
    pub fn to_save(&self, choices: &Choices, wanted: &Wanted) -> Result<Vec<OsString>> {
        let Wanted { flag, extension } = wanted;
        let is_plain = extension.bytes().all(|byte| byte.is_ascii_lowercase());
        // A GeoPackage would need a temporary file.
        ensure!(
            OUTPUT_FLAGS.contains(&&**flag) && is_plain && extension != "gpkg",
            "the page cannot save that"
        );
        let further: &[&str] = if flag == "cutout" {
            &CLICK_FLAGS
        } else {
            &LOOK_FLAGS
        };
        let mut line = self.line(choices, &[&FILTER_FLAGS, further].concat())?;
        let suffix = if flag == "output" { "painted" } else { flag };
        line.extend(words(
            flag,
            format!("{{name}}-{suffix}.{extension}").as_ref(),
        ));
        Ok(line)
    }
}

impl Choices {
    /// Equal for choices that share their modes and their fine regions.
    pub fn filter_key(&self) -> String {
        format!(
            "{} {:?}",
            self.picture,
            FILTER_FLAGS.map(|flag| self.flags.get(flag))
        )
    }

    /// Equal for those of them that share their cut and their look.
    pub fn look_key(&self) -> String {
        format!("{:?}", LOOK_FLAGS.map(|flag| self.flags.get(flag)))
    }
}

fn file_words(job: &Job) -> Vec<OsString> {
    let not_a_flag = |path: &Path| match path.as_os_str().as_encoded_bytes() {
        [b'-', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    };
    let mut all = vec![not_a_flag(&job.input)];
    all.extend(job.further_bands.iter().map(Path::new).map(not_a_flag));
    all.extend(job.mask.iter().flat_map(|path| words("mask", path)));
    all.extend(
        job.measured
            .iter()
            .flat_map(|(_, path)| words("measure", path)),
    );
    all
}

pub fn parse(line: &[OsString]) -> Result<Args> {
    let first_line = |error: clap::Error| {
        let text = error.to_string();
        anyhow!(
            "{}",
            text.lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ")
        )
    };
    let args = Args::try_parse_from(line).map_err(first_line)?;
    args.options()?;
    Ok(args)
}

/// As a POSIX shell reads it.
pub fn quoted(line: &[OsString]) -> Result<String> {
    let words: Vec<_> = line.iter().map(|word| word.to_str()).collect::<Option<_>>().context(
        "a file's name is not Unicode, so the command cannot be shown; the result can still be saved",
    )?;
    Ok(shlex::try_join(words)?)
}
