//! The work on one input: its pages go through the library's pipeline, and on to its outputs.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use modeseek::{Options, Pipeline, Series, Stage, Warning};

use crate::delivery::{FurtherColumns, Outputs, pipe_format};
use crate::events::{Event, Listener, Notice};
use crate::inputs::{is_pipe, is_stream, shown};
use crate::job::{Job, Verdict};
use crate::loading::{Loader, Page};
use crate::outcome::{Outcome, Seconds};
use crate::request::{Request, TypedCut, results_of};

/// The work on one input of a batch.
pub struct Work<'a> {
    job: &'a Job,
    /// The job's index in the batch, by which events refer to it.
    index: usize,
    request: &'a Request,
    /// The library's options from the command line, with the handle through which this job reports
    /// its progress.
    options: Options,
    listener: Listener<'a>,
    /// The file name and text of each warning given so far, so that it is not repeated for each
    /// page of the input.
    warned: Mutex<HashSet<(String, String)>>,
}

impl<'a> Work<'a> {
    pub fn new(
        (index, job): (usize, &'a Job),
        request: &'a Request,
        options: Options,
        listener: Listener<'a>,
    ) -> Self {
        Self {
            job,
            index,
            request,
            options,
            listener,
            warned: Mutex::default(),
        }
    }

    fn warn(&self, subject: &Path, warning: Warning) {
        let notice = Notice::new(shown(subject), &warning);
        let key = (notice.subject.clone(), notice.text.clone());
        if (self.warned.lock()).is_ok_and(|mut warned| warned.insert(key)) {
            (self.listener)(Event::Warning(self.index, notice));
        }
    }

    /// Reports the warnings that the pipeline has gathered in its work so far. `page` is the page's
    /// number, if the input has several.
    fn warn_of_stages(&self, pipeline: &Pipeline, page: Option<usize>) {
        for warning in pipeline.warnings() {
            let warning = match (warning, page) {
                (Warning::NoData, Some(page)) => {
                    Warning::Reading(format!("page {page} has no pixel with data"))
                }
                (warning, _) => warning,
            };
            self.warn(&self.job.input, warning);
        }
    }

    /// Reads the input now if it has one page, so that a batch can read it while it filters
    /// another. Returns `None` if it has several pages, or is a stream that could not be read a
    /// second time.
    pub fn read_ahead(&self, seconds: &mut Seconds) -> Result<Option<Page>> {
        if self.request.reading.asks_for_several() || self.job.sources().any(is_stream) {
            return Ok(None);
        }
        let warn = |path: &Path, warning| self.warn(path, warning);
        let mut loader = Loader::open(self.job, None, self.request, &warn)?;
        let (page, has_pages) = seconds.time("read", || self.first_page(&mut loader))?;
        Ok((!has_pages).then_some(page))
    }

    /// Reads the first page that is wanted, and returns it with whether further pages are to be
    /// processed. Without `--page`, they are only if every output can hold several pages.
    fn first_page(&self, loader: &mut Loader) -> Result<(Page, bool)> {
        let reading = &self.request.reading;
        let still = self.job.still_target();
        if reading.page.is_none() {
            self.job.check_holds_pages(loader.count())?;
        }
        if reading.page.is_some() || still.is_none() {
            loader.expect_pages()?;
        }
        let page = loader.load(*reading.pages().start())?;
        if reading.page.is_some() {
            return Ok((page, reading.asks_for_several()));
        }
        let has_more = loader.has_more()?;
        if !has_more {
            loader.check_single()?;
        } else if still.is_some() {
            let text = "it has several frames, and the first is used; pick others with `page`";
            self.warn(&self.job.input, Warning::Reading(text.into()));
        }
        Ok((page, has_more && still.is_none()))
    }

    /// Segments the input and writes its outputs. `page` is its only page if
    /// [`read_ahead`](Self::read_ahead) has read that already, and with `None` the input is read
    /// here. `seconds` is the time spent so far.
    pub fn finish(&self, page: Option<Page>, mut seconds: Seconds) -> Result<Outcome> {
        if let Some(page) = page {
            return self.one_page(&page, seconds);
        }
        let frames = pipe_format(self.job);
        let warn = |path: &Path, warning| self.warn(path, warning);
        let mut loader = Loader::open(self.job, None, self.request, &warn)?;
        match seconds.time("read", || self.first_page(&mut loader))? {
            (page, false) => self.one_page(&page, seconds),
            (page, true) => self.each_page(page, loader, frames, seconds),
        }
    }

    /// Segments an input that has a single page.
    fn one_page(&self, page: &Page, mut seconds: Seconds) -> Result<Outcome> {
        if self.request.has_typed("steady") {
            let text = "--steady needs several pages, and this is one picture; \
                        pipe frames in, as in: cat frames/*.png | segment - --steady";
            self.warn(&self.job.input, Warning::Reading(text.into()));
        }
        let take_rows = |target, rows| (self.listener)(Event::Rows(self.index, target, rows));
        let work = || {
            let outputs = Outputs::new(self.job, self.request.existing, None, &take_rows)?;
            let pipeline = seconds.time("filter", || Pipeline::new(&page.image, &self.options))?;
            let outcome = self.segment(page, pipeline, &outputs, false, seconds)?;
            outputs.finish().map(|()| outcome)
        };
        work().with_context(|| shown(&self.job.input))
    }

    /// Segments and writes one page after another, starting with `page`. `frames` names the format
    /// of frames on standard output.
    fn each_page(
        &self,
        mut page: Page,
        mut loader: Loader,
        frames: &'static str,
        mut seconds: Seconds,
    ) -> Result<Outcome> {
        let name = shown(&self.job.input);
        let take_rows = |target, rows| (self.listener)(Event::Rows(self.index, target, rows));
        let outputs = Outputs::new(self.job, self.request.existing, Some(frames), &take_rows)?;
        let wanted = *self.request.reading.pages().end();
        let last = loader.count().map_or(wanted, |count| count.min(wanted));
        let options = match self.request.cuts_from_coarse_to_fine()[..] {
            // Steady cuts would not nest. The palette that all cuts share comes from the finest.
            [_, .., (_, finest)] => &finest.applied_to(&self.options)?.steady(false),
            _ => &self.options,
        };
        let mut series = match loader.count() {
            Some(_) => {
                let read = |index| anyhow::Ok(loader.load(page.number + index)?.image);
                let sample = || Series::sampled(options, last + 1 - page.number, read);
                seconds.time("filter", sample).context(name.clone())?
            }
            None => Series::new(options),
        };
        let mut total: Option<Outcome> = None;
        loop {
            let number = page.number;
            let work = || {
                let pipeline = seconds.time("filter", || series.take(&page.image))?;
                self.segment(&page, pipeline, &outputs, true, seconds)
            };
            let mut load_next = || {
                let has_next = number < last && (last < usize::MAX || loader.has_more()?);
                has_next.then(|| loader.load(number + 1)).transpose()
            };
            // Reading the next frame early lets the program that pipes them in work meanwhile.
            let (outcome, read_early) =
                match is_pipe(&self.job.input) && rayon::current_num_threads() > 1 {
                    true => side_by_side(work, || Some(load_next())),
                    false => (work(), None),
                };
            let outcome = outcome
                .with_context(|| format!("{name}: page {number}"))?
                .added_to(total);
            drop(page);
            seconds = Seconds::default();
            match seconds.time("read", || read_early.unwrap_or_else(load_next))? {
                Some(next) => (page, total) = (next, Some(outcome)),
                None => {
                    return outputs
                        .finish()
                        .map(|()| outcome.of_series(series.choices()));
                }
            }
        }
    }

    /// Computes the stages that the outputs need for one page, and writes the outputs.
    fn segment(
        &self,
        page: &Page,
        mut pipeline: Pipeline,
        outputs: &Outputs,
        has_pages: bool,
        mut seconds: Seconds,
    ) -> Result<Outcome> {
        outputs.check(&pipeline, |path, loss| self.warn(path, loss))?;
        let results = results_of(self.job);
        let stages = pipeline.settings().stages_for(&results);
        let (early, late) = stages.split_at(stages.partition_point(|stage| stage.may_need_modes()));
        seconds.compute(&pipeline, early)?;
        let mut outcome = Outcome::new(&pipeline, results)?;
        self.warn_of_stages(&pipeline, has_pages.then_some(page.number));
        // The modes' memory is freed before the outputs take theirs.
        pipeline.forget_modes();

        let columns = FurtherColumns {
            page,
            has_pages,
            parents: None,
            finest: None,
        };
        let shows_regions = stages.contains(&Stage::Labels);
        let mut write = |pipeline: &Pipeline, cut: Option<usize>, columns: FurtherColumns| {
            seconds.compute(pipeline, late)?;
            let targets = outputs.select(|target, _| {
                target.verdict == Verdict::Write && cut.is_none_or(|cut| target.cut == cut)
            });
            seconds.time("write", || outputs.write(&targets, pipeline, columns))
        };
        if shows_regions && !self.request.cuts().is_empty() {
            self.each_cut(&pipeline, columns, &mut outcome, write)?;
        } else {
            write(&pipeline, None, columns)?;
            if shows_regions {
                // With paper, the count is that of the joined areas.
                outcome.fine_regions = Some(pipeline.labels()?.count());
            }
        }
        outcome.seconds = seconds;
        Ok(outcome)
    }

    /// Calls `write` for each value of `--regions` or `--merge`, with a pipeline merged to that
    /// level and the value's index, and records the level's number of regions in `outcome`. The
    /// coarsest level comes first, so that its regions are at hand as the parents of the next
    /// level's.
    fn each_cut(
        &self,
        pipeline: &Pipeline,
        columns: FurtherColumns,
        outcome: &mut Outcome,
        mut write: impl FnMut(&Pipeline, Option<usize>, FurtherColumns) -> Result<()>,
    ) -> Result<()> {
        let cuts = self.request.cuts_from_coarse_to_fine();
        let at_cut = |cut: TypedCut| pipeline.with(&cut.applied_to(pipeline.options())?);
        // On paper, each cut's small areas are joined in their own way, and so do not nest.
        let finest = match cuts[..] {
            [_, .., (_, cut)] if !self.request.has_typed("paper") => {
                Some(at_cut(cut)?.labels()?.clone())
            }
            _ => None,
        };
        outcome.cuts = vec![0; cuts.len()];
        let mut coarser = None;
        for &(index, cut) in &cuts {
            let level = at_cut(cut)?;
            let columns = FurtherColumns {
                parents: (cuts.len() > 1).then_some(coarser.as_ref()),
                finest: finest.as_ref(),
                ..columns
            };
            write(&level, Some(index), columns)?;
            self.warn_of_stages(&level, columns.has_pages.then_some(columns.page.number));
            outcome.cuts[index] = level.labels()?.count();
            if index == 0 {
                outcome.settings = level.settings().clone();
            }
            coarser = Some(level.labels()?.clone());
        }
        Ok(())
    }
}

/// Runs `anywhere` in rayon's pool while `here` runs on this thread. Unlike with `rayon::join`,
/// `here` need not be `Send`.
fn side_by_side<A: Send, B>(
    anywhere: impl FnOnce() -> Result<A> + Send,
    here: impl FnOnce() -> B,
) -> (Result<A>, B) {
    let mut first = None;
    let second = rayon::in_place_scope(|scope| {
        scope.spawn(|_| first = Some(anywhere()));
        here()
    });
    (first.context("the work was not done").flatten(), second)
}
