//! The work on one input.

use std::cmp::Ordering;
use std::path::Path;

use anyhow::{Context, Result};
use modeseek::{Labels, MergeTree, Modes, Options, Raster};

use crate::args::Args;
use crate::events::{Event, Listener, Warning};
use crate::inputs::is_pipe;
use crate::outcome::{Outcome, Stages};
use crate::plan::{Job, Product, Target};
use crate::values::Cut;
use crate::{advice, loading, writing};

pub struct Work<'a> {
    pub job: &'a Job,
    pub args: &'a Args,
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
    pub fn warn_of_loss(&self, output: &Path, text: String) {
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
        writing::check_points(self.args, &image)
            .and_then(|()| self.warn_of_losses(&image))
            .with_context(|| name.to_string())?;
        Ok(image)
    }

    fn targets(&self, wanted: impl Fn(&Target) -> bool) -> Vec<&Target> {
        self.job
            .targets
            .iter()
            .filter(|target| wanted(target))
            .collect()
    }

    /// Does only the work that the outputs need, and writes them.
    pub fn finish(
        &self,
        image: &Raster,
        options: &Options,
        mut seconds: Stages,
    ) -> Result<Outcome> {
        let cuts = self.args.cuts();
        let modes = seconds.time("filter", || -> Result<Modes> {
            Ok(modeseek::filter(
                image,
                &self.args.options_for(image, options.clone())?,
            )?)
        })?;
        for warning in advice::on_filtering(image, &modes, self.args) {
            self.warn(&self.job.input, warning);
        }
        let smoothed = self.targets(|target| target.product == Product::Smoothed);
        for target in &smoothed {
            seconds.time("write", || self.write_image(target, &modes.smoothed()))?;
        }
        let needs_regions = smoothed.is_empty() || smoothed.len() < self.job.targets.len();
        let fine = needs_regions
            .then(|| seconds.time("regions", || self.fine_regions(&modes)))
            .transpose()?;
        let settings = modes.settings().clone();
        let steps = modes.steps();
        let device_use = modes.device_use().clone();
        let cutouts = self.targets(|target| target.product == Product::Cutout);
        let mut merge_by = None;
        let mut tree = None;
        if let Some(fine) = &fine
            && !(cuts.is_empty() && cutouts.is_empty())
        {
            let rule = self.args.merge_by.0.unwrap_or(settings.merge_by());
            merge_by = Some(rule);
            tree = Some(seconds.time("merge", || MergeTree::new(&modes, fine, rule))?);
        }
        // Frees their memory before the outputs take theirs.
        drop(modes);

        let of_cut =
            |cut| self.targets(|target| target.product.is_of_regions() && target.cut == cut);
        let mut counts = Vec::new();
        if let Some(tree) = &tree {
            for target in cutouts {
                seconds.time("write", || self.write_cutout(target, image, tree))?;
            }
            for (index, cut) in cuts.iter().enumerate() {
                let labels = seconds.time("merge", || self.cut(tree, cut.value))?;
                counts.push((cut.text.clone(), labels.count()));
                seconds.time("write", || {
                    self.write_regions(&of_cut(index), image, &labels)
                })?;
            }
        }
        if let Some(fine) = fine.as_ref().filter(|_| cuts.is_empty()) {
            seconds.time("write", || self.write_regions(&of_cut(0), image, fine))?;
        }
        Ok(Outcome {
            size: [image.width(), image.height()],
            curves: self.args.curves(image),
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
}
