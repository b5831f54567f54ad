//! Making and writing the outputs of one input.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use modeseek::io::Output;
use modeseek::{Column, Cutout, Labels, MergeTree, Raster, Regions};
use rayon::prelude::*;

use crate::args::Args;
use crate::events::Event;
use crate::job::Work;
use crate::jobs::{Delivery, Job, Product, Target};
use crate::loading::Page;
use crate::template::with_page;
use crate::values::Point;

const STANDARD_OUTPUT: &str = "standard output";

/// The regions of one cut.
pub struct Level {
    pub labels: Labels,
    /// Those of the next coarser one.
    pub parents: Option<Labels>,
}

/// For each of a job's targets, its output if that gathers pages.
pub fn stacks(job: &Job) -> Result<Vec<Option<Output>>> {
    let open = |target: &Target| Output::new(&target.path, target.product.content())?.in_pages();
    let of_target = |target: &Target| {
        (target.delivery == Delivery::Stack)
            .then(|| open(target))
            .transpose()
    };
    Ok(job
        .targets
        .iter()
        .map(of_target)
        .collect::<Result<_, _>>()?)
}

/// Before any work, unlike the library's own check.
pub fn check_points(args: &Args, image: &Raster) -> Result<()> {
    let width = image.width() as i64;
    let height = image.height() as i64;
    for Point([x, y]) in args.keep.iter().chain(&args.drop) {
        ensure!(
            (0..width).contains(x) && (0..height).contains(y),
            "the point {x},{y} is outside the picture, which is {width}×{height}; points count from 0,0 at the top left"
        );
    }
    Ok(())
}

impl Work<'_> {
    /// Whether a picture has other bands or alpha than the input, so that its losses show only once
    /// it is made.
    fn differs_from_input(&self, target: &Target) -> bool {
        target.product == Product::Cutout
            || (target.product == Product::Painted && self.args.palette.is_some())
    }

    /// Warns of what each output's format cannot keep. Fails if one cannot hold the image at all.
    pub fn warn_of_losses(&self, image: &Raster) -> Result<()> {
        let mut alike = self
            .job
            .targets
            .iter()
            .filter(|target| !self.differs_from_input(target));
        alike.try_for_each(|target| self.warn_of_losses_in(target, image))
    }

    fn warn_of_losses_in(&self, target: &Target, image: &Raster) -> Result<()> {
        let output = self.output(target, "{page}")?;
        let (subject, losses) = match target.delivery {
            Delivery::Pipe => (
                STANDARD_OUTPUT.into(),
                output.losses(image).context(STANDARD_OUTPUT)?,
            ),
            _ => (output.path().display().to_string(), output.losses(image)?),
        };
        for loss in losses {
            self.warn_of_loss(subject.clone(), loss);
        }
        Ok(())
    }

    fn index_of(&self, target: &Target) -> usize {
        self.job
            .targets
            .iter()
            .take_while(|other| !std::ptr::eq(*other, target))
            .count()
    }

    fn output(&self, target: &Target, page: &str) -> Result<Output> {
        if let Some(stack) = &self.stacks[self.index_of(target)] {
            return Ok(stack.clone());
        }
        let content = target.product.content();
        Ok(match target.delivery {
            Delivery::Pipe if self.pipes_pnm => Output::new("-.pnm", content)?.in_memory(),
            Delivery::Pipe => Output::new("-.png", content)?.in_memory(),
            Delivery::Table | Delivery::SharedTable => {
                Output::new(&target.path, content)?.in_memory()
            }
            _ => Output::new(with_page(&target.path, page), content)?,
        })
    }

    fn deliver(
        &self,
        target: &Target,
        page: &Page,
        write: impl FnOnce(Output) -> modeseek::Result<()>,
    ) -> Result<()> {
        let output = self.output(target, &page.number.to_string())?;
        // An input that is only partly done gets just what it lacks, if it cannot be passed over
        // whole.
        let is_resumed = self.args.pages().is_some()
            || self
                .job
                .targets
                .iter()
                .any(|own| own.delivery == Delivery::SharedTable);
        let is_file = matches!(target.delivery, Delivery::File | Delivery::FilePerPage);
        if self.args.skip_existing && is_resumed && is_file && output.path().is_file() {
            return Ok(());
        }
        match target.delivery {
            Delivery::Pipe => {
                let bytes = write(output.clone())
                    .and_then(|()| output.finish())
                    .context(STANDARD_OUTPUT)?;
                let mut out = std::io::stdout();
                out.write_all(&bytes)
                    .and_then(|()| out.flush())
                    .context(STANDARD_OUTPUT)?;
            }
            Delivery::Table | Delivery::SharedTable => {
                write(output.clone())?;
                (self.listener)(Event::Rows(
                    self.index,
                    self.index_of(target),
                    String::from_utf8(output.finish()?)?,
                ));
            }
            _ => write(output)?,
        }
        Ok(())
    }

    pub fn finish_stacks(&self) -> Result<()> {
        for stack in self.stacks.iter().flatten() {
            stack.finish()?;
        }
        Ok(())
    }

    pub fn write_cutout(&self, target: &Target, page: &Page, tree: &MergeTree) -> Result<()> {
        let cutout = with_clicks(Cutout::new(&page.image, tree)?, self.args, 1)?;
        self.write_image(target, page, &cutout.picture())
    }

    pub fn write_image(&self, target: &Target, page: &Page, image: &Raster) -> Result<()> {
        if self.differs_from_input(target) {
            self.warn_of_losses_in(target, image)?;
        }
        self.deliver(target, page, |output| output.write_image(image))
    }

    pub fn write_regions(
        &self,
        targets: &[&Target],
        page: &Page,
        level: &Level,
        inks: Option<&Regions>,
    ) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let mut regions = self
            .args
            .styled(Regions::new(&page.image, &level.labels)?, inks)?;
        let is_svg = |target: &Target| {
            target
                .path
                .extension()
                .is_some_and(|own| own.eq_ignore_ascii_case("svg"))
        };
        let is_drawn = targets
            .iter()
            .any(|target| target.product == Product::Painted || is_svg(target));
        if let Some(tolerance) = self.args.curves(&page.image).filter(|_| is_drawn) {
            regions = regions.with_curves(tolerance)?;
        }
        let has_columns = |target: &&Target| {
            matches!(target.product, Product::Stats | Product::Polygons) && !is_svg(target)
        };
        if targets.iter().any(has_columns) {
            regions = self.with_columns(regions, page, level)?;
        }
        let input = self.job.input.to_string_lossy();
        let write = |target: &&Target| match target.product {
            Product::Labels => self.deliver(target, page, |output| output.write_labels(&regions)),
            Product::Outlines => {
                self.deliver(target, page, |output| output.write_outlines(&regions))
            }
            Product::Sheet => self.deliver(target, page, |output| output.write_sheet(&regions)),
            Product::Stats if target.delivery == Delivery::SharedTable => {
                let inputs = Column::Text(vec![input.to_string(); level.labels.count()]);
                let regions = regions.clone().with_column("input", inputs)?;
                self.deliver(target, page, |output| output.write_stats(&regions))
            }
            Product::Stats => self.deliver(target, page, |output| output.write_stats(&regions)),
            Product::Polygons => self.deliver(target, page, |output| {
                output
                    .of_image(&*input)
                    .write_polygons(&regions, self.args.simplify)
            }),
            _ => self.write_image(target, page, &regions.painted()),
        };
        // Collected first, so that one failure does not decide by chance which other outputs are
        // written.
        let results: Vec<Result<()>> = targets.par_iter().map(write).collect();
        results.into_iter().collect()
    }

    fn with_columns(&self, mut regions: Regions, page: &Page, level: &Level) -> Result<Regions> {
        if self.args.cuts().len() > 1 {
            regions = regions.with_parents(level.parents.as_ref())?;
        }
        for (name, image) in &page.measured {
            regions = regions.with_measurements_of(name, image)?;
        }
        if self.args.pages().is_some() {
            regions = regions.with_column(
                "page",
                Column::Integers(vec![page.number as i64; level.labels.count()]),
            )?;
        }
        Ok(regions)
    }
}

/// The points must have been [checked](check_points). The cut-out's picture has every `step`-th
/// pixel.
pub fn with_clicks(mut cutout: Cutout, args: &Args, step: usize) -> Result<Cutout> {
    for &Point([x, y]) in &args.keep {
        cutout.keep(x as usize / step, y as usize / step)?;
    }
    for &Point([x, y]) in &args.drop {
        cutout.drop(x as usize / step, y as usize / step)?;
    }
    Ok(cutout)
}
