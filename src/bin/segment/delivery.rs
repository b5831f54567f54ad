//! Writing the outputs of one input: to files, stacks, tables or a pipe.

use std::path::Path;

use anyhow::{Context, Result};
use modeseek::io::{Content, Output};
use modeseek::{Column, Labels, Pipeline, Regions, Warning};
use rayon::prelude::*;

use crate::guards::is_output;
use crate::inputs::is_pnm;
use crate::job::{Delivery, Job, Target};
use crate::loading::Page;
use crate::pipe::Pipe;
use crate::request::Existing;
use crate::template::with_page;

const STANDARD_OUTPUT: &str = "standard output";

/// Takes the index of a target, and some rows for its table.
pub type TakeRows<'a> = &'a (dyn Fn(usize, String) + Sync);

/// What tables and polygons get besides the regions' own measurements.
#[derive(Clone, Copy)]
pub struct FurtherColumns<'a> {
    pub page: &'a Page,
    pub has_pages: bool,
    /// With several cuts, the labels of the next coarser one, if there is one.
    pub parents: Option<Option<&'a Labels>>,
    /// With several cuts, the labels of the finest. Its borders serve all, so that their polygons nest.
    pub finest: Option<&'a Labels>,
}

impl FurtherColumns<'_> {
    pub fn add_to(self, mut regions: Regions) -> modeseek::Result<Regions> {
        if let Some(parents) = self.parents {
            regions = regions.with_parents(parents)?;
        }
        if let Some(finest) = self.finest {
            regions = regions.with_borders_of(finest)?;
        }
        for (name, image) in &self.page.measured {
            regions = regions.with_measurements_of(name, image)?;
        }
        if self.has_pages {
            let pages = vec![self.page.number as i64; regions.labels().count()];
            regions = regions.with_column("page", Column::Integers(pages))?;
        }
        Ok(regions)
    }
}

/// How one target gets its pages.
enum Route {
    /// Another program's file is there, and the run resumes.
    Kept,
    Files,
    Stack(Output),
    Rows,
    /// With the name that picks the frames' format.
    Pipe(&'static str),
}

pub struct Outputs<'a> {
    job: &'a Job,
    existing: Existing,
    /// For each target.
    routes: Vec<Route>,
    take_rows: TakeRows<'a>,
    pipe: Pipe,
}

/// Frames that come as PNM go out as that, and not as PNG. Ask before the input is read.
pub fn pipe_format(job: &Job) -> &'static str {
    if is_pnm(&job.input) { "-.pnm" } else { "-.png" }
}

impl<'a> Outputs<'a> {
    /// `frames` is the [format of piped frames](pipe_format), if there are several pages.
    pub fn new(
        job: &'a Job,
        existing: Existing,
        frames: Option<&'static str>,
        take_rows: TakeRows<'a>,
    ) -> Result<Self> {
        let route = |target: &Target| {
            Ok(match target.delivery {
                Delivery::Pipe => Route::Pipe(frames.unwrap_or("-.png")),
                Delivery::SharedTable => Route::Rows,
                // A long batch leaves time for a file to appear.
                Delivery::File if !existing.may_write(&target.path, is_output)? => Route::Kept,
                Delivery::File if frames.is_some() => match target.content {
                    Content::Stats => Route::Rows,
                    _ => Route::Stack(target.as_stack()?),
                },
                Delivery::File | Delivery::FilePerPage => Route::Files,
            })
        };
        Ok(Self {
            job,
            existing,
            routes: job.targets.iter().map(route).collect::<Result<_>>()?,
            take_rows,
            pipe: Pipe::default(),
        })
    }

    fn output(&self, index: usize, page: &str) -> Result<Output> {
        let Target { path, content, .. } = &self.job.targets[index];
        let output = match &self.routes[index] {
            Route::Stack(stack) => stack.clone(),
            Route::Pipe(name) => Output::new(name, *content)?.in_memory(),
            Route::Rows => Output::new(path, *content)?.in_memory(),
            Route::Files | Route::Kept => Output::new(with_page(path, page), *content)?,
        };
        Ok(output.of_image(self.job.input.to_string_lossy()))
    }

    /// The indices of the targets for which `wanted` holds.
    pub fn select(&self, wanted: impl Fn(&Target, &Output) -> bool) -> Vec<usize> {
        let is_wanted = |&index: &usize| {
            let output = self.output(index, "{page}");
            output.is_ok_and(|output| wanted(&self.job.targets[index], &output))
        };
        (0..self.routes.len()).filter(is_wanted).collect()
    }

    /// Warns of what each format cannot keep. Fails if one cannot hold its result at all.
    pub fn check(&self, pipeline: &Pipeline, warn: impl Fn(&Path, Warning)) -> Result<()> {
        for (index, route) in self.routes.iter().enumerate() {
            let output = self.output(index, "{page}")?;
            let (subject, losses) = match route {
                Route::Kept => continue,
                Route::Pipe(_) => {
                    let losses = output.check(pipeline).context(STANDARD_OUTPUT)?;
                    (Path::new(STANDARD_OUTPUT), losses)
                }
                _ => (output.path(), output.check(pipeline)?),
            };
            losses.into_iter().for_each(|loss| warn(subject, loss));
        }
        Ok(())
    }

    /// Writes these targets side by side.
    pub fn write(
        &self,
        targets: &[usize],
        pipeline: &Pipeline,
        columns: FurtherColumns,
    ) -> Result<()> {
        // Collected first, so that one failure does not decide by chance which other outputs are
        // written.
        let write = |&index: &usize| self.write_one(index, pipeline, columns);
        Vec::from_par_iter(targets.par_iter().map(write))
            .into_iter()
            .collect()
    }

    fn write_one(&self, index: usize, pipeline: &Pipeline, columns: FurtherColumns) -> Result<()> {
        let delivery = self.job.targets[index].delivery;
        let output = self.output(index, &columns.page.number.to_string())?;
        let add_columns = |regions: Regions| {
            let regions = columns.add_to(regions)?;
            if delivery != Delivery::SharedTable {
                return Ok(regions);
            }
            let input = self.job.input.to_string_lossy().into_owned();
            let inputs = Column::Text(vec![input; regions.labels().count()]);
            regions.with_column("input", inputs)
        };
        let save = || {
            output.save_with(pipeline, add_columns)?;
            Ok::<_, modeseek::Error>(&output)
        };
        match self.routes[index] {
            Route::Kept => {}
            Route::Pipe(_) => {
                let bytes = save().and_then(Output::finish).context(STANDARD_OUTPUT)?;
                self.pipe.write(bytes).context(STANDARD_OUTPUT)?;
            }
            Route::Rows => (self.take_rows)(index, String::from_utf8(save()?.finish()?)?),
            Route::Files | Route::Stack(_) => {
                let is_new_path = delivery == Delivery::FilePerPage;
                if !is_new_path || self.existing.may_write(output.path(), is_output)? {
                    save()?;
                }
            }
        }
        Ok(())
    }

    /// After the last page.
    pub fn finish(self) -> Result<()> {
        for route in self.routes {
            if let Route::Stack(stack) = route {
                stack.finish()?;
            }
        }
        self.pipe.flush().context(STANDARD_OUTPUT)
    }
}
