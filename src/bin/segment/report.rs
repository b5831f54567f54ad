//! The `--report` file: one JSON line per input.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use modeseek::Adapter;
use serde_json::{Map, Value, json};

use crate::args::Args;
use crate::events::Ending;
use crate::inputs::is_pipe;
use crate::outcome::Outcome;

/// No line of a report is longer than this.
const LONGEST_LINE: u64 = 1 << 22;

pub struct Report(Box<dyn Write + Send>);

impl Report {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        Ok(Self(match path {
            None => Box::new(std::io::sink()),
            Some(path) if is_pipe(path) => Box::new(std::io::stdout()),
            Some(path) => {
                let file = std::fs::create_dir_all(path.parent().unwrap_or(path))
                    .and_then(|()| File::create(path));
                Box::new(file.with_context(|| format!("{}: cannot be written", path.display()))?)
            }
        }))
    }

    pub fn add(&mut self, input: &Path, ending: Ending) -> Result<()> {
        let input = input.to_string_lossy();
        let line = match ending {
            Ending::Failed(error) => json!({ "input": input, "error": error }),
            Ending::Skipped => json!({ "input": input, "skipped": true }),
            Ending::Done { report_line, .. } => report_line,
        };
        // One write, so that the report grows by whole lines.
        let written = self.0.write_all(format!("{line}\n").as_bytes());
        written.context("the report cannot be written")
    }
}

/// Whether nothing is lost if a report is written here: it is a report, empty, missing or a device.
pub fn may_replace(path: &Path) -> bool {
    let holds_data = path
        .metadata()
        .is_ok_and(|found| found.is_file() && found.len() > 0);
    is_pipe(path) || !holds_data || first_line(path).is_some_and(|line| is_report_line(&line))
}

fn first_line(path: &Path) -> Option<Value> {
    let file = File::open(path).ok()?.take(LONGEST_LINE);
    serde_json::from_str(&BufReader::new(file).lines().next()?.ok()?).ok()
}

fn is_report_line(line: &Value) -> bool {
    let has = |field: &str| line.get(field).is_some();
    has("input") && (has("settings") || has("error") || has("skipped"))
}

pub fn success_line(input: &Path, args: &Args, outcome: &Outcome) -> Value {
    let [width, height] = outcome.size;
    let regions_of_first_cut = outcome.cuts.first().map(|&(_, count)| count);
    let mut cuts = Vec::new();
    for (cut, count) in &outcome.cuts {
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
            "space": outcome.settings.space().to_string(),
            "spatial": outcome.settings.spatial(),
            "range": outcome.settings.range(),
            "min_size": outcome.settings.min_size(),
            "kernel": outcome.settings.kernel().to_string(),
            "search": args.search.to_string(),
            "tolerance": args.tolerance,
            "max_steps": outcome.settings.max_steps(),
            "fast": outcome.settings.is_fast(),
            "device": args.device.to_string(),
            "bands": (!args.bands.is_empty()).then(|| args.bands()),
            "white": args.white,
            "merge_by": outcome.merge_by.map(|rule| rule.to_string()),
            "superpixels": args.superpixels,
            "compactness": args.superpixels.map(|_| args.compactness()),
            "preset": args.preset.map(|preset| preset.to_string()),
            "colors": args.colors(),
            "curves": outcome.curves,
        },
        "regions": regions_of_first_cut.or(outcome.fine_regions),
        "fine_regions": outcome.fine_regions,
        "cuts": cuts,
        "pages": outcome.pages,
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
