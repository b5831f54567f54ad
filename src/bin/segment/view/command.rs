//! The commands that write what the viewer would save, and the file of flags that gives other
//! images the same look.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use modeseek::{Options, shell_word};

use super::formats::Format;
use super::open::Open;
use crate::console::printable;
use crate::flags::as_flag;
use crate::job::Job;
use crate::request::Request;
use crate::words;

/// Returns `path` in a form that a command cannot mistake for a flag: `-x.png` becomes `./-x.png`.
pub fn not_a_flag(path: &Path) -> OsString {
    match path.as_os_str().as_encoded_bytes() {
        [b'-', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    }
}

/// The start of a command line, which says what to read and how.
pub struct Inputs(Vec<OsString>);

impl Inputs {
    /// Returns the words that read the `open` image, whose files `job` names.
    pub fn of_image(request: &Request, job: &Job, open: &Open) -> Self {
        let bands = job.further_bands.iter().map(PathBuf::from);
        let images = Vec::from_iter([job.input.clone()].into_iter().chain(bands));
        let measured = Vec::from_iter(job.measured.iter().map(|(_, path)| path.into()));
        let mut inputs = Self::new(request, open, &images, job.mask(), &measured);
        inputs
            .0
            .extend((images.len() > 1).then(|| "--stack".into()));
        inputs
    }

    /// Returns the words that read all images that the viewer was started with, in the same way as
    /// the `open` one.
    pub fn of_batch(request: &Request, open: &Open) -> Self {
        let Request {
            inputs, reading, ..
        } = request;
        Self::new(
            request,
            open,
            inputs,
            reading.mask.as_deref(),
            &reading.measure,
        )
    }

    fn new(
        request: &Request,
        open: &Open,
        images: &[PathBuf],
        mask: Option<&Path>,
        measured: &[PathBuf],
    ) -> Self {
        let mut words = vec!["segment".into()];
        words.extend(images.iter().map(|path| not_a_flag(path)));
        let masks = mask.into_iter().map(|path| ("--mask", path));
        for (flag, path) in masks.chain(measured.iter().map(|path| ("--measure", &**path))) {
            words.extend([flag.into(), not_a_flag(path)]);
        }
        let reading = &request.reading;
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
        Self(words)
    }

    /// Returns the whole command line, with `options` and then the words `ending`. It is quoted for
    /// the platform's shell.
    pub fn command(&self, options: &Options, ending: &[OsString]) -> Result<String> {
        let parts = [quoted(&self.0), Some(options.to_string()), quoted(ending)];
        let parts = parts.into_iter().filter(|part| part.as_deref() != Some(""));
        let line = parts.collect::<Option<Vec<_>>>().map(|all| all.join(" "));
        line.filter(|line| printable(line) == *line).context(
            "a file's name is not plain Unicode text, so the command cannot be shown; \
             the result can still be saved",
        )
    }
}

/// The name under which the viewer saves a look.
pub const LOOK_FILE: &str = "look.txt";

/// Returns the text of an argument file, with one flag a line: `options`, and the open image's size.
/// Its comment shows how to save a folder in `format` with it.
pub fn look(open: &Open, options: &Options, format: Format) -> String {
    let resize = open.origin.resize.map(|side| ("resize", side.to_string()));
    let line = |(name, text): (&str, String)| match (name, &*text) {
        (_, "true") => as_flag(name, None) + "\n",
        ("curves" | "fast", _) => format!("--{name}={text}\n"),
        _ => as_flag(name, Some(&words::quoted(&text))) + "\n",
    };
    format!(
        "# A look for modeseek. Use it as in: segment photos '@{LOOK_FILE}' {} '{}'\n{}",
        format.flag(),
        format.batch_path().display(),
        String::from_iter(options.named().into_iter().chain(resize).map(line))
    )
}

/// Joins `words` for a shell, or returns `None` if one of them is not valid Unicode.
fn quoted(words: &[OsString]) -> Option<String> {
    let words = words.iter().map(|word| word.to_str().map(shell_word));
    Some(words.collect::<Option<Vec<_>>>()?.join(" "))
}
