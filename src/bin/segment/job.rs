//! The work on one input.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result};
use modeseek::{Modes, Options, Settings, Space};

use crate::args::Args;
use crate::console::Console;
use crate::plan::{Job, Product};

/// What became of an input that succeeded.
pub struct Outcome {
    pub size: [usize; 2],
    pub spatial: f64,
    pub settings: Settings,
    pub steps: u64,
    /// `None` when no output needed regions.
    pub regions: Option<usize>,
    pub seconds: Stages,
}

/// The seconds spent in each stage.
#[derive(Default)]
pub struct Stages(pub Vec<(&'static str, f64)>);

impl Stages {
    fn time<T>(&mut self, stage: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let seconds = start.elapsed().as_secs_f64();
        match self.0.iter_mut().find(|entry| entry.0 == stage) {
            Some(entry) => entry.1 += seconds,
            None => self.0.push((stage, seconds)),
        }
        result
    }
}

pub fn run(job: &Job, args: &Args, options: &Options, console: &Console) -> Result<Outcome> {
    let (name, mut seconds) = (job.input.display(), Stages::default());
    let image = seconds.time("read", || modeseek::io::read(&job.input))?;
    for target in &job.targets {
        target.output.losses(&image)?.iter().for_each(|loss| console.warn_once(target.output.path(), loss));
    }

    let modes =
        seconds.time("filter", || modeseek::filter(&image, options)).with_context(|| name.to_string())?;
    if let Some(warning) = range_warning(&modes).filter(|_| args.range.0.is_some()) {
        console.warn(&job.input, warning);
    }
    let (smoothed, of_regions): (Vec<_>, Vec<_>) =
        job.targets.iter().partition(|target| target.product == Product::Smoothed);
    for target in &smoothed {
        seconds.time("write", || target.output.write_image(&modes.smoothed()))?;
    }
    let needs_regions = smoothed.is_empty() || !of_regions.is_empty();
    let labels = needs_regions.then(|| seconds.time("regions", || modes.regions())).transpose()?;
    let (settings, steps) = (modes.settings().clone(), modes.steps());
    drop(modes);

    if let Some(labels) = &labels {
        for target in of_regions {
            seconds.time("write", || match target.product {
                Product::Labels => target.output.write_labels(&image, labels),
                Product::Outlines => target.output.write_image(&modeseek::outline(&image, labels)?),
                _ => target.output.write_image(&modeseek::paint(&image, labels)?),
            })?;
        }
    }
    let regions = labels.map(|labels| labels.count());
    Ok(Outcome {
        size: [image.width(), image.height()],
        spatial: args.spatial,
        settings,
        steps,
        regions,
        seconds,
    })
}

fn range_warning(modes: &Modes) -> Option<String> {
    let unit = match modes.settings().space() {
        Space::Raw => "the file's own sample values",
        _ => "ΔE, where black to white is 100 and 5 to 8 suits most photos",
    };
    modes
        .range_covers_all_colors()
        .then(|| format!("the range is wider than all the picture's colours; its unit is {unit}"))
}

/// The shortest text that reads back as the same number.
fn number(value: f64) -> String {
    if (1e-6..1e9).contains(&value) { value.to_string() } else { format!("{value:e}") }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.regions {
            None => write!(f, "smoothed")?,
            Some(1) => write!(f, "1 region")?,
            Some(count) => write!(f, "{count} regions")?,
        }
        let settings = &self.settings;
        let range: Vec<_> = settings.range().iter().copied().map(number).collect();
        write!(
            f,
            " (--space {} -s {} -r {} -m {})",
            settings.space(),
            self.spatial,
            range.join(","),
            settings.min_size()
        )?;
        write!(f, " in {:.2} s", self.seconds.0.iter().map(|stage| stage.1).sum::<f64>())
    }
}
