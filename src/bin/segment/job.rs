//! The work on one input.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use modeseek::io::Output;
use modeseek::{Labels, MergeTree, Modes, Options, Raster, Regions};

use crate::advice;
use crate::args::Args;
use crate::events::{Event, Listener, Warning};
use crate::inputs::{is_pipe, is_pnm};
use crate::jobs::{Job, Product, Target};
use crate::loading::{Loader, Page};
use crate::outcome::{Outcome, Stages};
use crate::values::Cut;
use crate::writing::{self, Level};

pub struct Work<'a> {
    pub job: &'a Job,
    /// The job's place in the batch, by which events name it.
    pub index: usize,
    pub args: &'a Args,
    pub listener: Listener<'a>,
    /// For each target, its output if that stays open from page to page.
    pub stacks: Vec<Option<Output>>,
    /// Frames that come as PNM go out as that, and not as PNG.
    pub pipes_pnm: bool,
    /// No page repeats a warning.
    warned: Mutex<HashSet<(String, String)>>,
}

impl<'a> Work<'a> {
    pub fn new(job: &'a Job, index: usize, args: &'a Args, listener: Listener<'a>) -> Result<Self> {
        Ok(Self {
            job,
            index,
            args,
            listener,
            stacks: writing::stacks(job)?,
            pipes_pnm: args.pages().is_some() && is_pnm(&job.input),
            warned: Mutex::default(),
        })
    }

    pub fn warn(&self, input: &Path, text: String) {
        let subject = if is_pipe(input) {
            "standard input".into()
        } else {
            input.display().to_string()
        };
        self.send_warning(Warning {
            subject,
            text,
            is_general: false,
        });
    }

    /// A loss is reported for the first output that has it.
    pub fn warn_of_loss(&self, subject: String, text: String) {
        self.send_warning(Warning {
            subject,
            text,
            is_general: true,
        });
    }

    fn send_warning(&self, warning: Warning) {
        let key = (warning.subject.clone(), warning.text.clone());
        if self
            .warned
            .lock()
            .is_ok_and(|mut warned| warned.insert(key))
        {
            (self.listener)(Event::Warning(warning));
        }
    }

    /// Reads the input's one page, and checks it.
    pub fn read(&self, seconds: &mut Stages) -> Result<Page> {
        let warn = |path: &Path, text| self.warn(path, text);
        let page = seconds.time("read", || {
            Loader::new(self.job, self.args, &warn).load(self.args.one_page())
        })?;
        self.check(&page.image)
            .with_context(|| self.job.input.display().to_string())?;
        Ok(page)
    }

    /// That the points lie in the image, and that the outputs can hold it.
    pub fn check(&self, image: &Raster) -> Result<()> {
        writing::check_points(self.args, image)?;
        self.warn_of_losses(image)
    }

    fn targets(&self, wanted: impl Fn(&Target) -> bool) -> Vec<&Target> {
        self.job
            .targets
            .iter()
            .filter(|target| wanted(target))
            .collect()
    }

    /// Does only the work that the outputs need, and writes them. `options` are those for this
    /// picture, and `inks` are another page's.
    pub fn finish(
        &self,
        page: &Page,
        options: &Options,
        inks: Option<&Regions>,
        mut seconds: Stages,
    ) -> Result<Outcome> {
        let image = &page.image;
        let cuts = self.args.cuts();
        let modes = seconds.time("filter", || modeseek::filter(image, options))?;
        for warning in advice::on_filtering(image, &modes, self.args) {
            self.warn(&self.job.input, warning);
        }
        let smoothed = self.targets(|target| target.product == Product::Smoothed);
        for target in &smoothed {
            seconds.time("write", || {
                self.write_image(target, page, &modes.smoothed())
            })?;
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
        let mut counts: Vec<_> = cuts.iter().map(|cut| (cut.text.clone(), 0)).collect();
        if let Some(tree) = &tree {
            for target in cutouts {
                seconds.time("write", || self.write_cutout(target, page, tree))?;
            }
            // From the coarsest on, so that each cut is at hand as the parents of the next.
            let mut order: Vec<usize> = (0..cuts.len()).collect();
            order.sort_by(|&a, &b| {
                cuts[a]
                    .value
                    .fineness()
                    .total_cmp(&cuts[b].value.fineness())
            });
            let mut coarser = None;
            for index in order {
                let labels = seconds.time("merge", || self.cut(tree, cuts[index].value))?;
                counts[index].1 = labels.count();
                let level = Level {
                    labels,
                    parents: coarser.take(),
                };
                seconds.time("write", || {
                    self.write_regions(&of_cut(index), page, &level, inks)
                })?;
                coarser = Some(level.labels);
            }
        }
        if let Some(fine) = fine.as_ref().filter(|_| cuts.is_empty()) {
            let level = Level {
                labels: fine.clone(),
                parents: None,
            };
            seconds.time("write", || {
                self.write_regions(&of_cut(0), page, &level, inks)
            })?;
        }
        Ok(Outcome {
            size: [image.width(), image.height()],
            curves: self.args.curves(image),
            settings,
            pages: 1,
            steps,
            device_use,
            fine_regions: fine.map(|labels| labels.count()),
            cuts: counts,
            merge_by,
            seconds,
        })
    }

    pub fn fine_regions(&self, modes: &Modes) -> Result<Labels> {
        let Some((superpixels, wanted)) = self.args.superpixels()?.zip(self.args.superpixels)
        else {
            return Ok(modes.labels()?);
        };
        let labels = superpixels.labels(modes)?;
        self.check_count(&labels, wanted.get(), "pixels with data");
        Ok(labels)
    }

    pub fn cut(&self, tree: &MergeTree, cut: Cut) -> Result<Labels> {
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

    /// Warns unless there are as many regions as `wanted`. There can be no more than of the
    /// `finest`.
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
