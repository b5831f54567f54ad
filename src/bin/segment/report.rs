//! The `--report` file: one JSON line per input.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use modeseek::Adapter;
use serde_json::{Map, Value, json};

use crate::args::Args;
use crate::job::Outcome;

pub struct Report(Mutex<Box<dyn Write + Send>>);

impl Report {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let out: Box<dyn Write + Send> = match path {
            None => Box::new(std::io::sink()),
            Some(path) if path == Path::new("-") => Box::new(std::io::stdout()),
            Some(path) => {
                let file = std::fs::create_dir_all(path.parent().unwrap_or(path))
                    .and_then(|()| File::create(path));
                Box::new(file.with_context(|| format!("{}: cannot be written", path.display()))?)
            }
        };
        Ok(Self(Mutex::new(out)))
    }

    pub fn add(&self, input: &Path, args: &Args, outcome: &Result<Option<Outcome>>) -> Result<()> {
        let input = input.to_string_lossy();
        let line = match outcome {
            Err(error) => json!({ "input": input, "error": format!("{error:#}") }),
            Ok(None) => json!({ "input": input, "skipped": true }),
            Ok(Some(outcome)) => success_line(&input, args, outcome),
        };
        // One write, so that the report grows by whole lines.
        let mut out = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        out.write_all(format!("{line}\n").as_bytes())
            .context("the report cannot be written")
    }
}

fn success_line(input: &str, args: &Args, outcome: &Outcome) -> Value {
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
        "input": input,
        "width": width,
        "height": height,
        "settings": {
            "space": outcome.settings.space().to_string(),
            "spatial": args.spatial,
            "range": outcome.settings.range(),
            "min_size": outcome.settings.min_size(),
            "kernel": args.kernel.to_string(),
            "search": args.search.to_string(),
            "tolerance": args.tolerance,
            "max_steps": args.max_steps,
            "fast": args.fast,
            "device": args.device.to_string(),
            "bands": (!args.bands.is_empty()).then_some(&args.bands),
            "white": args.white,
            "merge_by": outcome.merge_by.map(|rule| rule.to_string()),
        },
        "regions": regions_of_first_cut.or(outcome.fine_regions),
        "fine_regions": outcome.fine_regions,
        "cuts": cuts,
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
