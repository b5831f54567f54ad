//! The `--report` file: one JSON line per input.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;
use modeseek::io::Fingerprint;
use serde_json::{Value, json};

use crate::events::{JobEnding, Notice};
use crate::inputs::{is_pipe, resolve, shown};
use crate::job::{Job, holds_data};
use crate::request::Request;

/// The report of a run, which grows by one line as each input ends.
pub struct Report {
    out: Box<dyn Write + Send>,
    /// The checksum of the report file so far. It is recorded in the user's state folder for each
    /// line, so that the next run recognises the report as its own, and may replace it, even if
    /// this run is killed.
    fingerprint: Option<Fingerprint>,
    /// The names of the inputs whose lines were copied from an earlier run's report, as
    /// `--update` and `--skip-existing` do.
    kept: HashSet<String>,
    /// The number of the first page that is read of each input.
    first_page: usize,
}

impl Report {
    /// Starts the report that `request` asks for, if any. With `--update` or `--skip-existing` it
    /// starts from the earlier report's lines for the inputs that are done.
    pub fn open(request: &Request, jobs: &[Job]) -> Result<Self> {
        let (mut kept, mut fingerprint) = (HashSet::new(), None);
        let out: Box<dyn Write + Send> = match &request.report {
            None => Box::new(io::sink()),
            Some(path) if is_pipe(path) => Box::new(io::stdout()),
            Some(path) => {
                let mut lines = String::new();
                if request.existing.skip && holds_data(path) {
                    (kept, lines) = lines_to_keep(path, jobs).into_iter().unzip();
                }
                request.existing.for_file(true).may_write(path)?;
                (fingerprint.insert(Fingerprint::new(path, lines.as_bytes())?)).register();
                let file = start_with(&resolve(path), &lines);
                Box::new(file.with_context(|| format!("{}: cannot be written", path.display()))?)
            }
        };
        Ok(Self {
            out,
            fingerprint,
            kept,
            first_page: *request.reading.pages().start(),
        })
    }

    /// Appends the line for a job that has ended with these `warnings`, unless it was skipped and
    /// has a line already.
    pub fn add(&mut self, job: &Job, ending: &JobEnding, warnings: &[Notice]) -> Result<()> {
        let input = job.input.to_string_lossy();
        let mut line = match ending {
            JobEnding::Skipped if self.kept.contains(&*input) => return Ok(()),
            JobEnding::Skipped => json!({ "input": input, "skipped": true }),
            JobEnding::Failed(error) => json!({ "input": input, "error": error }),
            JobEnding::Done {
                report_line, pages, ..
            } => {
                let mut line = report_line.clone();
                line["outputs"] = self.outputs(job, *pages);
                line
            }
        };
        let text = |Notice { subject, text, .. }: &Notice| match *subject == shown(&job.input) {
            true => text.clone(),
            false => format!("{subject}: {text}"),
        };
        line["warnings"] = warnings.iter().map(text).collect();
        line["version"] = env!("CARGO_PKG_VERSION").into();
        let line = format!("{line}\n");
        if let Some(fingerprint) = &mut self.fingerprint {
            fingerprint.append(line.as_bytes())?;
            fingerprint.register();
        }
        // One write, so that the report grows by whole lines.
        let written = self.out.write_all(line.as_bytes());
        written.context("the report cannot be written")
    }

    /// Returns the path and the size in bytes of each file of a job that had this number of `pages`.
    fn outputs(&self, job: &Job, pages: usize) -> Value {
        let files = job
            .targets
            .iter()
            .flat_map(|target| target.files(self.first_page, pages));
        let entry = |path: PathBuf| {
            let bytes = path.metadata().ok()?.len();
            Some(json!({ "path": path.to_string_lossy(), "bytes": bytes }))
        };
        files.filter_map(entry).collect()
    }
}

/// Returns the lines of the earlier report at `path` for the inputs that succeeded and will not run
/// again, as pairs of the input's name and its line.
fn lines_to_keep(path: &Path, jobs: &[Job]) -> Vec<(String, String)> {
    let undone = jobs.iter().filter(|job| !job.is_skipped());
    let undone: HashSet<_> = undone.map(|job| job.input.to_string_lossy()).collect();
    let of_success = |line: &str| {
        let fields: Value = serde_json::from_str(line).ok()?;
        let input = fields.get("settings").and(fields["input"].as_str())?;
        (!undone.contains(input)).then(|| (input.into(), format!("{line}\n")))
    };
    let bytes = std::fs::read(path).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.lines().filter_map(of_success).collect()
}

/// Makes the file at `path` hold just `lines`, and opens it for appending. An earlier report is
/// replaced atomically, so that a kill cannot lose those lines.
fn start_with(path: &Path, lines: &str) -> io::Result<File> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    if holds_data(path) {
        let mut whole = AtomicWriteFile::open(path)?;
        whole.write_all(lines.as_bytes())?;
        whole.commit()?;
    }
    File::options().create(true).append(true).open(path)
}
