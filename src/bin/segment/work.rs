//! The work on one input: its pages go through the library's pipeline, and on to its outputs.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use modeseek::io::Content;
use modeseek::{Options, Pipeline, Series, Warning};

use crate::delivery::{FurtherColumns, Outputs, pipe_format};
use crate::events::{Event, Listener, Notice};
use crate::inputs::{is_pipe, is_stream, shown};
use crate::job::{Delivery, Job, Target};
use crate::loading::{Loader, Page};
use crate::outcome::{Outcome, Seconds};
use crate::request::Request;

pub struct Work<'a> {
    job: &'a Job,
    /// The job's place in the batch, by which events name it.
    index: usize,
    request: &'a Request,
    /// The request's, with this job's progress.
    options: Options,
    listener: Listener<'a>,
    /// No page repeats a warning.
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
            (self.listener)(Event::Warning(notice));
        }
    }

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

    /// The input's one page, so that a batch can read it while it filters another. `None` if it has
    /// several, or could not be read again.
    pub fn read_ahead(&self, seconds: &mut Seconds) -> Result<Option<Page>> {
        if self.request.reading.asks_for_several() || self.job.sources().any(is_stream) {
            return Ok(None);
        }
        let warn = |path: &Path, warning| self.warn(path, warning);
        let mut loader = Loader::open(self.job, None, self.request, &warn)?;
        let (page, has_pages) = seconds.time("read", || self.first_page(&mut loader))?;
        Ok((!has_pages).then_some(page))
    }

    /// Also says whether the work goes on to further pages. Without `--page` it does, if every
    /// output can hold them.
    fn first_page(&self, loader: &mut Loader) -> Result<(Page, bool)> {
        let reading = &self.request.reading;
        // On standard output they would pass for one picture, unless they came as frames.
        let is_still = |target: &&Target| match target.delivery {
            Delivery::Pipe => !is_pipe(&self.job.input),
            _ => !target.holds_pages(),
        };
        let still = self.job.targets.iter().find(is_still);
        if let Some((still, count)) = still.zip(loader.count()) {
            ensure!(
                count == 1 || reading.page.is_some(),
                "{}: it has {count} pages, and {} holds one; pick one with --page, \
                 or take them all with {{page}} in the path or a .tif",
                shown(&self.job.input),
                still.path.display()
            );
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

    /// Does all that is left after [`read_ahead`](Self::read_ahead).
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

    /// Each page is segmented and written before the next.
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
        let options = match self.request.cuts().len() {
            // Steady cuts would not nest.
            2.. => &self.options.clone().steady(false),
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
            // The program that pipes the frames in can then work on meanwhile.
            let (outcome, early) =
                match is_pipe(&self.job.input) && rayon::current_num_threads() > 1 {
                    true => side_by_side(work, || Some(load_next())),
                    false => (work(), None),
                };
            let outcome = outcome
                .with_context(|| format!("{name}: page {number}"))?
                .after(total);
            drop(page);
            seconds = Seconds::default();
            match seconds.time("read", || early.unwrap_or_else(load_next))? {
                Some(next) => (page, total) = (next, Some(outcome)),
                None => {
                    return outputs
                        .finish()
                        .map(|()| outcome.of_series(series.choices()));
                }
            }
        }
    }

    /// Computes only the stages that the outputs need, and writes those.
    fn segment(
        &self,
        page: &Page,
        mut pipeline: Pipeline,
        outputs: &Outputs,
        has_pages: bool,
        mut seconds: Seconds,
    ) -> Result<Outcome> {
        outputs.check(&pipeline, |path, loss| self.warn(path, loss))?;
        let columns = FurtherColumns {
            page,
            has_pages,
            parents: None,
            finest: None,
        };
        let of_regions = outputs.select(|_, output| output.shows_regions(&pipeline));
        let cutouts = outputs.select(|target, _| target.content == Content::Cutout);
        let of_modes = outputs.select(|target, output| {
            target.content != Content::Cutout && !output.shows_regions(&pipeline)
        });
        let has_model = pipeline.settings().model().is_some();
        let has_prompts = !cutouts.is_empty() && pipeline.options().has_prompts();
        let needs_tree = !self.request.cuts().is_empty() || (has_prompts && !has_model);
        let needs_regions = !of_regions.is_empty()
            || of_modes.len() + cutouts.len() == 0
            || (needs_tree && !cutouts.is_empty());
        if has_model && (has_prompts || needs_tree) {
            seconds.time("model", || pipeline.encode())?;
        }
        // A picture that cannot be cut out fails before anything is written.
        if !cutouts.is_empty() && !has_prompts {
            seconds.time("cutout", || pipeline.cutout())?;
        }
        if !of_modes.is_empty() {
            match pipeline.is_mended() {
                true => seconds.time("filter", || pipeline.smoothed().map(drop))?,
                false => seconds.time("filter", || pipeline.modes().map(drop))?,
            }
            seconds.time("write", || outputs.write(&of_modes, &pipeline, columns))?;
        }
        let modes = || match needs_regions && !pipeline.options().traces() && !pipeline.is_mended()
        {
            true => pipeline.region_modes().map(Some),
            false => pipeline.has_modes().then(|| pipeline.modes()).transpose(),
        };
        let mut outcome = Outcome::new(&pipeline, seconds.time("filter", modes)?);
        if needs_regions {
            outcome.fine_regions = Some(seconds.time("regions", || pipeline.fine())?.count());
            if needs_tree {
                seconds.time("merge", || pipeline.tree())?;
                outcome.was_merged = true;
            }
        }
        self.warn_of_stages(&pipeline, has_pages.then_some(page.number));
        // Frees their memory before the outputs take theirs.
        pipeline.forget_modes();
        if !cutouts.is_empty() {
            seconds.time("cutout", || pipeline.cutout_alpha())?;
            seconds.time("write", || outputs.write(&cutouts, &pipeline, columns))?;
        }
        if needs_regions {
            outcome.cuts = self.write_cuts(&pipeline, outputs, columns, &mut seconds)?;
            if outcome.cuts.is_empty() {
                // Paper may have joined them.
                outcome.fine_regions = Some(pipeline.labels()?.count());
            }
        }
        Ok(Outcome { seconds, ..outcome })
    }

    /// Returns the number of regions at each cut.
    fn write_cuts(
        &self,
        pipeline: &Pipeline,
        outputs: &Outputs,
        columns: FurtherColumns,
        seconds: &mut Seconds,
    ) -> Result<Vec<usize>> {
        let mut write = |level: &Pipeline, cut: usize, columns: FurtherColumns| {
            let targets =
                outputs.select(|own, output| own.cut == cut && output.shows_regions(level));
            let curved = outputs.select(|own, output| own.cut == cut && output.shows_curves(level));
            seconds.time("write", || {
                // First what they share, which each would otherwise compute for itself.
                if !curved.is_empty() {
                    level.regions()?;
                } else if !targets.is_empty() {
                    level.inked()?;
                }
                outputs.write(&targets, level, columns)
            })
        };
        let cuts = self.request.cuts();
        if cuts.is_empty() {
            return write(pipeline, 0, columns).map(|()| Vec::new());
        }
        // From the coarsest on, so that each cut is at hand as the parents of the next.
        let mut order = Vec::from_iter(0..cuts.len());
        order.sort_by(|&a, &b| fineness(cuts[a]).total_cmp(&fineness(cuts[b])));
        let mut counts = vec![0; cuts.len()];
        let mut coarser = None;
        let level_at = |index: usize| {
            let (name, text) = cuts[index];
            pipeline.with(&pipeline.settings().options().clone().set(name, text)?)
        };
        // On paper each cut's areas are brushed anew, and do not nest.
        let nests = cuts.len() > 1 && !self.request.has_typed("paper");
        let finest = nests
            .then(|| level_at(order[cuts.len() - 1])?.labels().cloned())
            .transpose()?;
        let columns = FurtherColumns {
            finest: finest.as_ref(),
            ..columns
        };
        for index in order {
            let level = level_at(index)?;
            let labels = level.labels()?.clone();
            self.warn_of_stages(&level, columns.has_pages.then_some(columns.page.number));
            let parents = (cuts.len() > 1).then_some(coarser.as_ref());
            write(&level, index, FurtherColumns { parents, ..columns })?;
            counts[index] = labels.count();
            coarser = Some(labels);
        }
        Ok(counts)
    }
}

/// As `rayon::join`, where the second stays on this thread.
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

/// Orders cuts of one kind from coarse to fine.
fn fineness((name, text): (&str, &str)) -> f64 {
    let value: f64 = text.parse().unwrap_or_default();
    if name == "merge" { -value } else { value }
}
