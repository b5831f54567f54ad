//! Reading an input and its mask, as the options say.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use modeseek::Raster;
use modeseek::io::{Reader, apply_mask};

use crate::args::Args;
use crate::inputs::is_pipe;
use crate::plan::Job;

/// How the library's messages name a setting, and the flag for it.
const FLAGS: [(&str, &str); 4] = [
    ("`bands`", "--bands"),
    ("`max_pixels`", "--max-pixels"),
    ("`nodata`", "--nodata"),
    ("`page`", "--page"),
];

/// `warn` takes a file, and a warning about it.
pub fn load(job: &Job, args: &Args, warn: impl Fn(&Path, String)) -> Result<Raster> {
    let plain_reader = Reader::new().max_pixels(args.max_pixels);
    let mut reader = plain_reader.clone().bands(&args.bands);
    if let Some(page) = args.page {
        reader = reader.page(page);
    }
    if let Some(nodata) = args.nodata {
        reader = reader.nodata(nodata);
    }
    let mut image = read(&job.input, &reader, &warn)?;
    if let Some(white) = args.white {
        image = image.with_white(white)?;
    }
    let Some(path) = job.mask() else {
        return Ok(image);
    };

    let name = job.input.display();
    let mask = read(path, &plain_reader, &warn).with_context(|| format!("{name}: its mask"))?;
    let (image, warnings) = apply_mask(image, &mask)
        .with_context(|| format!("{name} with the mask {}", path.display()))?;
    for warning in warnings {
        warn(&job.input, warning);
    }
    Ok(image)
}

fn read(path: &Path, reader: &Reader, warn: impl Fn(&Path, String)) -> Result<Raster> {
    let (name, result) = if is_pipe(path) {
        let mut bytes = Vec::new();
        std::io::stdin()
            .read_to_end(&mut bytes)
            .context("standard input")?;
        ("standard input".into(), reader.decode(bytes))
    } else {
        (path.to_string_lossy(), reader.read(path))
    };
    let (image, warnings) = result.map_err(|error| {
        // The file's name stays as it is, whatever it holds.
        let message = error.to_string();
        let cause = message
            .strip_prefix(&format!("{name}: "))
            .unwrap_or(&message);
        anyhow!("{name}: {}", with_flags(cause))
    })?;
    for warning in warnings {
        warn(path, with_flags(&warning));
    }
    Ok(image)
}

fn with_flags(message: &str) -> String {
    FLAGS
        .iter()
        .fold(message.to_owned(), |text, (setting, flag)| {
            text.replace(setting, flag)
        })
}
