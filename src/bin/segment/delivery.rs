//! Writing the outputs of one input: to files, to multi-page TIFFs, to tables that gather several
//! pages or inputs, or to standard output.

use std::path::Path;

use anyhow::{Context, Result};
use modeseek::io::{Content, Guard, Output};
use modeseek::{Column, Labels, Pipeline, Regions, Warning};
use rayon::prelude::*;

use crate::inputs::is_pnm;
use crate::job::{Delivery, Job, Target};
use crate::loading::Page;
use crate::pipe::Pipe;
use crate::template::with_page;

/// The name of standard output in messages.
const STANDARD_OUTPUT: &str = "standard output";

/// A callback that collects the rows of a table that spans several pages or inputs. It receives the
/// table's index among the job's outputs, and the rows as CSV or JSON text.
pub type TakeRows<'a> = &'a (dyn Fn(usize, String) + Sync);

/// The columns that tables and polygons get in addition to the regions' own measurements.
#[derive(Clone, Copy)]
pub struct FurtherColumns<'a> {
    /// The page whose results are being written. It gives the page number, and the further images
    /// that `--measure` takes statistics of in each region.
    pub page: &'a Page,
    /// Whether the input has several pages, so that a `page` column is needed.
    pub has_pages: bool,
    /// The labels of the next coarser segmentation, for the `parent` column, when `--regions` or
    /// `--merge` has several values. It is `Some(None)` for the coarsest of those segmentations,
    /// and `None` if there are not several.
    pub parents: Option<Option<&'a Labels>>,
    /// The labels of the finest segmentation, when `--regions` or `--merge` has several values. The
    /// polygons of every level use its borders, so that they still nest after they are simplified.
    pub finest: Option<&'a Labels>,
}

impl FurtherColumns<'_> {
    /// Returns `regions` with the extra columns that apply to its table: each region's parent in a
    /// coarser segmentation, the statistics of the `--measure` images, and the page number.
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

/// How one output of a job receives the result of each page of the input: as separate files, a
/// multi-page TIFF, rows of a table, or frames on standard output.
enum Route {
    /// Each page is written as a file of its own.
    Files,
    /// Each page is added to this multi-page TIFF.
    Stack(Output),
    /// Each page's rows are passed on, to be joined into one table later.
    Rows,
    /// Each page goes to standard output, in the format that this file name's extension picks.
    Pipe(&'static str),
}

/// The outputs of one job, which receive its pages one after another.
pub struct Outputs<'a> {
    job: &'a Job,
    existing: Guard,
    /// How each of the job's outputs receives a page's result, such as in a file of its own or on
    /// standard output. They are in the order of the job's `targets`.
    routes: Vec<Route>,
    take_rows: TakeRows<'a>,
    pipe: Pipe,
}

/// Returns a file name whose extension picks the format of frames on standard output: PNM if the
/// input is PNM, and otherwise PNG. Call it before the input is read, since it peeks at standard
/// input.
pub fn pipe_format(job: &Job) -> &'static str {
    if is_pnm(&job.input) { "-.pnm" } else { "-.png" }
}

impl<'a> Outputs<'a> {
    /// Prepares the outputs of `job`. `frames` is `None` if the input has one page. Otherwise it is
    /// a file name whose extension picks the format of frames on standard output, as
    /// [`pipe_format`] returns it.
    pub fn new(
        job: &'a Job,
        existing: Guard,
        frames: Option<&'static str>,
        take_rows: TakeRows<'a>,
    ) -> Result<Self> {
        let route = |target: &Target| {
            Ok(match target.delivery {
                Delivery::Pipe => Route::Pipe(frames.unwrap_or("-.png")),
                Delivery::SharedTable => Route::Rows,
                Delivery::File if frames.is_some() => match target.content {
                    Content::Stats => Route::Rows,
                    _ => Route::Stack(target.as_stack()?.guarded(existing)),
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

    /// Returns the writer for the job's output at `index`, with `page` in place of `{page}` in its
    /// path.
    fn output(&self, index: usize, page: &str) -> Result<Output> {
        let Target { path, content, .. } = &self.job.targets[index];
        let output = match &self.routes[index] {
            Route::Stack(stack) => stack.clone(),
            Route::Pipe(name) => Output::new(name, *content)?.in_memory(),
            Route::Rows => Output::new(path, *content)?.in_memory(),
            Route::Files => Output::new(with_page(path, page), *content)?,
        };
        let output = output.guarded(self.existing);
        Ok(output.of_image(self.job.input.to_string_lossy()))
    }

    /// Returns the indices of those of the job's outputs for which `wanted` is true.
    pub fn select(&self, wanted: impl Fn(&Target, &Output) -> bool) -> Vec<usize> {
        let is_wanted = |&index: &usize| {
            let output = self.output(index, "{page}");
            output.is_ok_and(|output| wanted(&self.job.targets[index], &output))
        };
        (0..self.routes.len()).filter(is_wanted).collect()
    }

    /// Calls `warn` for whatever each output's format cannot keep of the pipeline's result. Fails
    /// if a format cannot hold its result at all.
    pub fn check(&self, pipeline: &Pipeline, warn: impl Fn(&Path, Warning)) -> Result<()> {
        for (index, route) in self.routes.iter().enumerate() {
            let output = self.output(index, "{page}")?;
            let (subject, losses) = match route {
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

    /// Writes the pipeline's results, in parallel, to the job's outputs whose indices are in
    /// `targets`.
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

    /// Writes the pipeline's result for one page to the job's output at `index`.
    fn write_one(&self, index: usize, pipeline: &Pipeline, columns: FurtherColumns) -> Result<()> {
        let delivery = self.job.targets[index].delivery;
        let output = self.output(index, &columns.page.number.to_string())?;
        let output = columns.page.at_original_size(output);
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
            Route::Pipe(_) => {
                let bytes = save().and_then(Output::finish).context(STANDARD_OUTPUT)?;
                self.pipe.write(bytes).context(STANDARD_OUTPUT)?;
            }
            Route::Rows => (self.take_rows)(index, String::from_utf8(save()?.finish()?)?),
            Route::Files | Route::Stack(_) => save().map(drop)?,
        }
        Ok(())
    }

    /// Completes the multi-page files and flushes standard output. Call it after the last page.
    pub fn finish(self) -> Result<()> {
        for route in self.routes {
            if let Route::Stack(stack) = route {
                stack.finish()?;
            }
        }
        self.pipe.flush().context(STANDARD_OUTPUT)
    }
}
