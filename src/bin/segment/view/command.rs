//! The command that writes what the viewer would save, and the file of flags that gives other
//! images the same look.

use std::ffi::OsString;

use anyhow::{Context, Result};
use modeseek::{Options, Stage, shell_word};

use super::choices::{Wanted, not_a_flag};
use super::open::Open;
use crate::console::printable;
use crate::flags::as_flag;
use crate::job::Job;
use crate::request::Reading;
use crate::words;

/// Returns the command line that writes the `wanted` output of the open image into the current
/// folder. It is quoted for the platform's shell.
pub fn command(
    reading: &Reading,
    job: &Job,
    open: &Open,
    options: &Options,
    wanted: &Wanted,
) -> Result<String> {
    let mut words = vec!["segment".into(), not_a_flag(&job.input)];
    words.extend(
        job.further_bands
            .iter()
            .map(|path| not_a_flag(path.as_ref())),
    );
    words.extend((!job.further_bands.is_empty()).then(|| "--stack".into()));
    let masks = job.mask.iter().map(|path| ("--mask", path));
    for (flag, path) in masks.chain(job.measured.iter().map(|(_, path)| ("--measure", path))) {
        words.extend([flag.into(), not_a_flag(path.as_ref())]);
    }
    let page = open.loaded.names_page.then_some(open.loaded.page.number);
    let numbers = [
        ("--page", page.map(|page| page.to_string())),
        ("--resize", open.origin.resize.map(|side| side.to_string())),
        ("--nodata", reading.nodata.map(|value| format!("{value:?}"))),
        (
            "--max-pixels",
            reading.max_pixels.map(|limit| limit.to_string()),
        ),
    ];
    for (flag, value) in numbers {
        words.extend(
            value
                .into_iter()
                .flat_map(|value| [flag.into(), value.into()]),
        );
    }
    let output = [wanted.flag().into(), wanted.template().into()];
    let parts = [quoted(&words), Some(options.to_string()), quoted(&output)];
    let parts = parts.into_iter().filter(|part| part.as_deref() != Some(""));
    let line = parts.collect::<Option<Vec<_>>>().map(|all| all.join(" "));
    line.filter(|line| printable(line) == *line).context(
        "a file's name is not plain Unicode text, so the command cannot be shown; \
         the result can still be saved",
    )
}

/// The name under which the viewer saves a look.
pub const LOOK_FILE: &str = "look.txt";

/// Returns the text of an argument file, with one flag a line: those of `options` that affect
/// `stages`, and the open image's size. Its comment shows how to make the `wanted` output of a
/// folder with it.
pub fn look(open: &Open, options: &Options, wanted: &Wanted, stages: &[Stage]) -> String {
    let (mut named, unused) = (options.named(), options.unused(stages));
    named.retain(|(name, _)| !unused.contains(name));
    let resize = open.origin.resize.map(|side| ("resize", side.to_string()));
    let line = |(name, text): (&str, String)| match (name, &*text) {
        (_, "true") => as_flag(name, None) + "\n",
        ("curves" | "fast", _) => format!("--{name}={text}\n"),
        _ => as_flag(name, Some(&words::quoted(&text))) + "\n",
    };
    let (flag, template) = (wanted.flag(), wanted.template());
    let usage = format!(
        "segment photos '@{LOOK_FILE}' {flag} 'out/{}'",
        template.display()
    );
    let lines = named.into_iter().chain(resize).map(line);
    format!(
        "# A look for modeseek. Use it as in: {usage}\n{}",
        String::from_iter(lines)
    )
}

/// Joins `words` for a shell, or returns `None` if one of them is not valid Unicode.
fn quoted(words: &[OsString]) -> Option<String> {
    let words = words.iter().map(|word| word.to_str().map(shell_word));
    Some(words.collect::<Option<Vec<_>>>()?.join(" "))
}
