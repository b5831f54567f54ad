//! The work on one input.

use std::cmp::Ordering;
use std::fmt;
use std::io::Write;
use std::num::NonZero;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use modeseek::{DeviceUse, Labels, MergeBy, MergeTree, Modes, Options, Raster, Regions, Settings};
use rayon::prelude::*;

use crate::args::{Args, Cut};
use crate::events::{Event, Listener, Warning};
use crate::inputs::is_pipe;
use crate::plan::{Job, Product, Target};
use crate::{advice, loading};

/// What became of an input that succeeded.
pub struct Outcome {
    pub size: [usize; 2],
    pub spatial: f64,
    pub white: Option<f64>,
    pub superpixels: Option<NonZero<usize>>,
    pub settings: Settings,
    pub steps: u64,
    pub device_use: DeviceUse,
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
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += seconds,
            None => self.0.push((stage, seconds)),
        }
        result
    }
}

pub struct Work<'a> {
    job: &'a Job,
    args: &'a Args,
    listener: Listener<'a>,
}

impl<'a> Work<'a> {
    pub fn new(job: &'a Job, args: &'a Args, listener: Listener<'a>) -> Self {
        Self {
            job,
            args,
            listener,
        }
    }

    fn warn(&self, input: &Path, text: String) {
        let subject = if is_pipe(input) {
            "standard input".into()
        } else {
            input.display().to_string()
        };
        (self.listener)(Event::Warning(Warning {
            subject,
            text,
            is_general: false,
        }));
    }

    /// A loss is reported for the first output that has it.
    fn warn_of_loss(&self, output: &Path, text: String) {
        let subject = output.display().to_string();
        (self.listener)(Event::Warning(Warning {
            subject,
            text,
            is_general: true,
        }));
    }

    /// Reads the input and its mask, and checks that the outputs can hold it.
    pub fn read(&self, seconds: &mut Stages) -> Result<Raster> {
        let name = self.job.input.display();
        let warn = |path: &Path, text| self.warn(path, text);
        let image = seconds.time("read", || loading::load(self.job, self.args, warn))?;
        self.warn_of_losses(&image)
            .with_context(|| name.to_string())?;
        Ok(image)
    }

    /// Warns of what each output's format cannot keep. Fails if one cannot hold the image at all.
    fn warn_of_losses(&self, image: &Raster) -> Result<()> {
        for target in &self.job.targets {
            let Some(output) = target.output()? else {
                continue;
            };
            for loss in output.losses(image)? {
                self.warn_of_loss(output.path(), loss);
            }
        }
        Ok(())
    }

    /// Does only the work that the outputs need, and writes them.
    pub fn finish(
        &self,
        image: &Raster,
        options: &Options,
        mut seconds: Stages,
    ) -> Result<Outcome> {
        let cuts = self.args.cuts();
        let modes = seconds.time("filter", || modeseek::filter(image, options))?;
        for warning in advice::on_filtering(image, &modes, self.args) {
            self.warn(&self.job.input, warning);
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
            .then(|| seconds.time("regions", || self.fine_regions(&modes)))
            .transpose()?;
        let settings = modes.settings().clone();
        let steps = modes.steps();
        let device_use = modes.device_use().clone();
        let mut merge_by = None;
        let mut tree = None;
        if let Some(fine) = &fine
            && !cuts.is_empty()
        {
            let rule = self.args.merge_by.0.unwrap_or(settings.merge_by());
            merge_by = Some(rule);
            tree = Some(seconds.time("merge", || MergeTree::new(&modes, fine, rule))?);
        }
        // Frees their memory before the outputs take theirs.
        drop(modes);

        let mut counts = Vec::new();
        if let Some(tree) = &tree {
            for (index, cut) in cuts.iter().enumerate() {
                let labels = seconds.time("merge", || self.cut(tree, cut.value))?;
                counts.push((cut.text.clone(), labels.count()));
                let mut targets = of_regions.clone();
                targets.retain(|target| target.cut == index);
                seconds.time("write", || self.write_regions(&targets, image, &labels))?;
            }
        } else if let Some(fine) = &fine {
            seconds.time("write", || self.write_regions(&of_regions, image, fine))?;
        }
        Ok(Outcome {
            size: [image.width(), image.height()],
            spatial: self.args.spatial,
            white: self.args.white,
            superpixels: self.args.superpixels,
            settings,
            steps,
            device_use,
            fine_regions: fine.map(|labels| labels.count()),
            cuts: counts,
            merge_by,
            seconds,
        })
    }

    fn fine_regions(&self, modes: &Modes) -> Result<Labels> {
        let Some((superpixels, wanted)) = self.args.superpixels()?.zip(self.args.superpixels)
        else {
            return Ok(modes.labels()?);
        };
        let labels = superpixels.labels(modes)?;
        self.check_count(&labels, wanted.get(), "pixels with data");
        Ok(labels)
    }

    fn cut(&self, tree: &MergeTree, cut: Cut) -> Result<Labels> {
        let wanted = match cut {
            Cut::Strength(strength) => return Ok(tree.cut_at_strength(strength)?),
            Cut::Count(wanted) => wanted,
        };
        let labels = tree.cut_at_count(wanted)?;
        let finest = match self.args.superpixels {
            Some(_) => "superpixels",
            None => "fine ones; lower --min-size or --range for more",
        };
        self.check_count(&labels, wanted, finest);
        Ok(labels)
    }

    /// Warns unless there are as many regions as `wanted`. There can be no more than of the `finest`.
    fn check_count(&self, labels: &Labels, wanted: usize, finest: &str) {
        let count = labels.count();
        let obstacle = match count.cmp(&wanted) {
            Ordering::Equal => return,
            Ordering::Less => format!("there are only {count} {finest}"),
            Ordering::Greater => format!("the pixels with data form {count} separate pieces"),
        };
        self.warn(
            &self.job.input,
            format!("{wanted} regions were asked for, and {obstacle}"),
        );
    }

    fn write_regions(&self, targets: &[&Target], image: &Raster, labels: &Labels) -> Result<()> {
        let mut regions = Regions::new(image, labels)?;
        if !self.args.bands.is_empty() {
            regions = regions.with_display_bands(&self.args.bands)?;
        }
        if let Some(colors) = self.args.colors {
            regions = regions.with_colors(colors.into())?;
        }
        let write = |target: &&Target| match (target.product, target.output()?) {
            (Product::Labels, Some(output)) => Ok(output.write_labels(&regions)?),
            (Product::Stats, Some(output)) => Ok(output.write_stats(&regions)?),
            (Product::Polygons, Some(output)) => {
                let output = output.of_image(self.job.input.to_string_lossy());
                Ok(output.write_polygons(&regions, self.args.simplify)?)
            }
            (Product::Outlines, Some(output)) => Ok(output.write_outlines(&regions)?),
            (Product::Outlines, None) => {
                self.write_image(target, &regions.for_display().outlines())
            }
            _ => self.write_image(target, &regions.painted()),
        };
        // Collected first, so that one failure does not decide by chance which other outputs are
        // written.
        let results: Vec<Result<()>> = targets.par_iter().map(write).collect();
        results.into_iter().collect()
    }

    fn write_image(&self, target: &Target, image: &Raster) -> Result<()> {
        if let Some(output) = target.output()? {
            return Ok(output.write_image(image)?);
        }
        let (bytes, losses) = modeseek::io::encode_png(image).context("standard output")?;
        for loss in losses {
            self.warn_of_loss(Path::new("standard output"), loss);
        }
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
        let counts: Vec<_> = self
            .cuts
            .iter()
            .map(|(_, count)| count.to_string())
            .collect();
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
        let size = match self.superpixels {
            Some(count) => format!("--superpixels {count}"),
            None => format!("-m {}", settings.min_size()),
        };
        write!(
            f,
            " (--space {}{white} -s {} -r {} {size})",
            settings.space(),
            self.spatial,
            range.join(",")
        )?;
        let total: f64 = self.seconds.0.iter().map(|(_, seconds)| seconds).sum();
        write!(f, " in {total:.2} s")?;
        if let Some(adapter) = self.device_use.adapter() {
            write!(f, " on {}", adapter.name())?;
            let on_cpu = self.device_use.cpu_blocks();
            if on_cpu > 0 {
                let all = on_cpu + self.device_use.gpu_blocks();
                write!(f, ", with {on_cpu} of {all} blocks on the processor")?;
            }
        }
        Ok(())
    }
}
