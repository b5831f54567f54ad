//! The `--report` file: one JSON line per input.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;
use modeseek::Adapter;
use serde_json::{Map, Value, json};

use crate::events::Ending;
use crate::inputs::{is_pipe, resolve};
use crate::job::{Job, holds_data};
use crate::outcome::Outcome;
use crate::request::Request;

/// No line of a report is longer than this.
const LONGEST_LINE: u64 = 1 << 22;

pub struct Report {
    out: Box<dyn Write + Send>,
    /// The inputs whose lines an earlier run wrote.
    kept: HashSet<String>,
}

impl Report {
    pub fn open(request: &Request, jobs: &[Job]) -> Result<Self> {
        let mut kept = HashSet::new();
        let out: Box<dyn Write + Send> = match &request.report {
            None => Box::new(io::sink()),
            Some(path) if is_pipe(path) => Box::new(io::stdout()),
            Some(path) => {
                let mut lines = Vec::new();
                if request.existing.skip && holds_data(path) {
                    (kept, lines) = still_true(path, request, jobs).into_iter().unzip();
                }
                let file = start_with(&resolve(path), &lines.concat());
                Box::new(file.with_context(|| format!("{}: cannot be written", path.display()))?)
            }
        };
        Ok(Self { out, kept })
    }

    pub fn add(&mut self, input: &Path, ending: Ending) -> Result<()> {
        let input = input.to_string_lossy();
        let line = match ending {
            Ending::Skipped if self.kept.contains(&*input) => return Ok(()),
            Ending::Skipped => json!({ "input": input, "skipped": true }),
            Ending::Failed(error) => json!({ "input": input, "error": error }),
            Ending::Done { report_line, .. } => report_line,
        };
        // One write, so that the report grows by whole lines.
        let written = self.out.write_all(format!("{line}\n").as_bytes());
        written.context("the report cannot be written")
    }
}

/// The earlier lines of the inputs that were done and are not done again, each after its input.
fn still_true(path: &Path, request: &Request, jobs: &[Job]) -> Vec<(String, String)> {
    let pages = request.reading.pages();
    let undone = jobs.iter().filter(|job| !job.is_done(&pages));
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

/// Opens the report to append, once it holds just these lines. A kill cannot lose them.
fn start_with(path: &Path, lines: &str) -> io::Result<File> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    if holds_data(path) {
        let mut whole = AtomicWriteFile::open(path)?;
        whole.write_all(lines.as_bytes())?;
        whole.commit()?;
    }
    File::options().create(true).append(true).open(path)
}

/// Whether its first line is one of a report.
pub fn is_report(path: &Path) -> bool {
    let first_line = || {
        let file = File::open(path).ok()?.take(LONGEST_LINE);
        serde_json::from_str::<Value>(&BufReader::new(file).lines().next()?.ok()?).ok()
    };
    first_line().is_some_and(|line| {
        let has = |field: &str| line.get(field).is_some();
        has("input") && (has("settings") || has("error") || has("skipped"))
    })
}

pub fn success_line(input: &Path, request: &Request, outcome: &Outcome) -> Value {
    let [width, height] = outcome.size;
    let settings = &outcome.settings;
    let preset = request.typed.iter().find(|(name, _)| *name == "preset");
    let mut cuts = Vec::new();
    for ((_, cut), count) in request.cuts().into_iter().zip(&outcome.cuts) {
        cuts.push(json!({ "cut": cut, "regions": count }));
    }
    let mut seconds = Map::new();
    for &(stage, spent) in &outcome.seconds.0 {
        seconds.insert(stage.into(), spent.into());
    }
    let adapter = outcome.device_use.adapter();
    json!({
        "input": input.to_string_lossy(),
        "width": width,
        "height": height,
        "settings": {
            "space": settings.space().to_string(),
            "spatial": settings.spatial(),
            "range": settings.range(),
            "min_size": settings.min_size(),
            "kernel": settings.kernel().to_string(),
            "search": settings.search().to_string(),
            "tolerance": settings.tolerance(),
            "max_steps": settings.max_steps(),
            "fast": outcome.fine_regions.map_or(settings.is_fast(), |_| settings.has_fast_regions()),
            "device": settings.device().to_string(),
            "bands": Some(settings.bands()).filter(|bands| !bands.is_empty()),
            "white": settings.white(),
            "merge_by": outcome.was_merged.then(|| settings.merge_by().to_string()),
            "model": settings.model().map(ToString::to_string),
            "superpixels": settings.superpixels().map(|(count, _)| count),
            "compactness": settings.superpixels().map(|(_, compactness)| compactness),
            "preset": preset.map(|(_, text)| text),
            "colors": settings.colors(),
            "curves": settings.curves(),
            "detail": settings.keeps_detail(),
        },
        "regions": outcome.cuts.first().copied().or(outcome.fine_regions),
        "fine_regions": outcome.fine_regions,
        "cuts": cuts,
        "pages": outcome.pages,
        "choices": outcome.choices.unwrap_or(1),
        "steps": outcome.steps,
        "device": {
            "adapter": adapter.map(Adapter::name),
            "is_software": adapter.map(Adapter::is_software),
            "gpu_blocks": outcome.device_use.gpu_blocks(),
            "cpu_blocks": outcome.device_use.cpu_blocks(),
        },
        "seconds": seconds,
    })
}
