//! The work on one input.

use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use modeseek::io::Reader;
use modeseek::{Labels, MergeBy, MergeTree, Options, Raster, Regions, Settings};

use rayon::prelude::*;

use crate::advice;
use crate::args::{Args, Cut};
use crate::console::Console;
use crate::inputs::is_pipe;
use crate::plan::{Job, Product, Target};

/// What became of an input that succeeded.
pub struct Outcome {
    pub size: [usize; 2],
    pub spatial: f64,
    pub white: Option<f64>,
    pub settings: Settings,
    pub steps: u64,
    /// `None` when no output needed regions.
    pub fine_regions: Option<usize>,
    /// Each cut as typed, and its number of regions.
    pub cuts: Vec<(String, usize)>,
    pub merge_by: Option<MergeBy>,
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

pub struct Work<'a> {
    job: &'a Job,
    args: &'a Args,
    console: &'a Console,
}

impl<'a> Work<'a> {
    pub fn new(job: &'a Job, args: &'a Args, console: &'a Console) -> Self {
        Self { job, args, console }
    }

    fn load(&self, path: &Path, reader: &Reader) -> Result<Raster> {
        let (image, warnings) = if is_pipe(path) {
            let mut bytes = Vec::new();
            std::io::stdin()
                .read_to_end(&mut bytes)
                .context("standard input")?;
            reader.decode(bytes).context("standard input")?
        } else {
            reader.read(path)?
        };
        warnings
            .iter()
            .for_each(|warning| self.console.warn(path, warning));
        Ok(image)
    }

    /// Reads the input and its mask, and checks that the outputs can hold it.
    pub fn read(&self, seconds: &mut Stages) -> Result<Raster> {
        let (reader, name) = (
            Reader::new().max_pixels(self.args.max_pixels),
            self.job.input.display(),
        );
        let paged = self
            .args
            .page
            .into_iter()
            .fold(reader.clone(), Reader::page);
        let mut image = seconds.time("read", || self.load(&self.job.input, &paged))?;
        image = self
            .args
            .nodata
            .into_iter()
            .fold(image, Raster::with_nodata);
        image = self
            .args
            .white
            .into_iter()
            .try_fold(image, Raster::with_white)?;
        if let Some(path) = &self.job.mask {
            let mask = seconds
                .time("read", || self.load(path, &reader))
                .with_context(|| format!("{name}: its mask"))?;
            let [own, wanted] =
                [&mask, &image].map(|raster| format!("{}×{}", raster.width(), raster.height()));
            ensure!(
                own == wanted,
                "{name}: the image is {wanted} and its mask {} is {own}; they must match",
                path.display()
            );
            image = image.with_mask(mask.to_mask())?;
        }
        for output in self
            .job
            .targets
            .iter()
            .filter_map(|target| target.output.as_ref())
        {
            let losses = output.losses(&image).with_context(|| name.to_string())?;
            losses
                .iter()
                .for_each(|loss| self.console.warn_once(output.path(), loss));
        }
        Ok(image)
    }

    /// Does only the work that the outputs need, and writes them.
    pub fn finish(
        &self,
        image: &Raster,
        options: &Options,
        mut seconds: Stages,
    ) -> Result<Outcome> {
        let (input, cuts) = (&self.job.input, self.args.cuts());
        let modes = seconds.time("filter", || modeseek::filter(image, options))?;
        for warning in advice::on_filtering(image, &modes, self.args) {
            self.console.warn(input, warning);
        }
        let (smoothed, of_regions): (Vec<_>, Vec<_>) = self
            .job
            .targets
            .iter()
            .partition(|target| target.product == Product::Smoothed);
        for target in &smoothed {
            seconds.time("write", || self.write_image(target, &modes.smoothed()))?;
        }
        let needs_regions = smoothed.is_empty() || !of_regions.is_empty();
        let fine = needs_regions
            .then(|| seconds.time("regions", || modes.labels()))
            .transpose()?;
        let (settings, steps) = (modes.settings().clone(), modes.steps());
        let merge_by = (needs_regions && !cuts.is_empty())
            .then(|| self.args.merge_by.0.unwrap_or(settings.merge_by()));
        let tree = fine
            .as_ref()
            .zip(merge_by)
            .map(|(fine, by)| seconds.time("merge", || MergeTree::new(&modes, fine, by)))
            .transpose()?;
        drop(modes);

        let mut counts = Vec::new();
        for index in 0..cuts.len().max(1) {
            let labels = match (&tree, &fine) {
                (Some(tree), _) => seconds.time("merge", || self.cut(tree, cuts[index].value))?,
                (None, Some(fine)) => fine.clone(),
                (None, None) => break,
            };
            counts.extend(
                cuts.get(index)
                    .map(|cut| (cut.text.clone(), labels.count())),
            );
            let targets: Vec<&Target> = of_regions
                .iter()
                .copied()
                .filter(|target| target.cut == index)
                .collect();
            seconds.time("write", || self.write_regions(&targets, image, &labels))?;
        }
        let (size, fine_regions) = (
            [image.width(), image.height()],
            fine.map(|labels| labels.count()),
        );
        Ok(Outcome {
            size,
            spatial: self.args.spatial,
            white: self.args.white,
            settings,
            steps,
            fine_regions,
            cuts: counts,
            merge_by,
            seconds,
        })
    }

    fn cut(&self, tree: &MergeTree, cut: Cut) -> Result<Labels> {
        let wanted = match cut {
            Cut::Strength(strength) => return Ok(tree.cut_at_strength(strength)?),
            Cut::Count(wanted) => wanted,
        };
        let labels = tree.cut_at_count(wanted)?;
        let count = labels.count();
        if count < wanted {
            self.console.warn(&self.job.input, format_args!("{wanted} regions were asked for, and there are only {count} fine ones; lower --min-size or --range for more"));
        } else if count > wanted {
            self.console.warn(
                &self.job.input,
                format_args!(
                    "{wanted} regions were asked for, and the pixels with data form {count} separate pieces"
                ),
            );
        }
        Ok(labels)
    }

    fn write_regions(&self, targets: &[&Target], image: &Raster, labels: &Labels) -> Result<()> {
        let regions = self
            .args
            .colors
            .into_iter()
            .try_fold(Regions::new(image, labels)?, |regions, colors| {
                regions.with_colors(colors.into())
            })?;
        let write = |target: &&Target| match (target.product, &target.output) {
            (Product::Labels, Some(output)) => Ok(output.write_labels(&regions)?),
            (Product::Stats, Some(output)) => Ok(output.write_stats(&regions)?),
            (Product::Polygons, Some(output)) => {
                Ok(output.write_polygons(&regions, self.args.simplify)?)
            }
            (Product::Outlines, Some(output)) => Ok(output.write_outlines(&regions)?),
            (Product::Outlines, None) => self.write_image(target, &regions.outlines()),
            _ => self.write_image(target, &regions.painted()),
        };
        // Collected first, so that one failure does not decide by chance which other outputs are written.
        targets
            .par_iter()
            .map(write)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    fn write_image(&self, target: &Target, image: &Raster) -> Result<()> {
        if let Some(output) = &target.output {
            return Ok(output.write_image(image)?);
        }
        let (bytes, losses) = modeseek::io::encode_png(image).context("standard output")?;
        losses
            .iter()
            .for_each(|loss| self.console.warn_once(Path::new("standard output"), loss));
        let mut out = std::io::stdout();
        out.write_all(&bytes)
            .and_then(|()| out.flush())
            .context("standard output")
    }
}

/// The shortest text that reads back as the same number.
fn number(value: f64) -> String {
    if (1e-6..1e9).contains(&value) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<_> = self.cuts.iter().map(|cut| cut.1.to_string()).collect();
        match self.fine_regions {
            None => write!(f, "smoothed")?,
            Some(fine) if !counts.is_empty() => {
                write!(f, "{fine} fine regions merged to {}", counts.join(", "))?
            }
            Some(1) => write!(f, "1 region")?,
            Some(count) => write!(f, "{count} regions")?,
        }
        let settings = &self.settings;
        let range: Vec<_> = settings.range().iter().copied().map(number).collect();
        let white = self
            .white
            .map_or(String::new(), |white| format!(" --white {}", number(white)));
        write!(
            f,
            " (--space {}{white} -s {} -r {} -m {})",
            settings.space(),
            self.spatial,
            range.join(","),
            settings.min_size()
        )?;
        write!(
            f,
            " in {:.2} s",
            self.seconds.0.iter().map(|stage| stage.1).sum::<f64>()
        )
    }
}
