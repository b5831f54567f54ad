//! Keeping track of a batch: each event goes to the console, the report, the tables and the tally.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use crate::console::Console;
use crate::events::{Event, JobEnding, Notice, describe};
use crate::inputs::shown;
use crate::job::{Delivery, Job, Verdict};
use crate::recipe::Recipe;
use crate::report::Report;
use crate::request::Request;
use crate::tables::TableSpool;
use crate::template::with_page;

/// Largest number of failed inputs that the summary names. It was set by hand, to keep the summary
/// to a few lines of a terminal.
const MAX_NAMED_FAILURES: usize = 10;

/// The record of a run, with the inputs that were done, were skipped and failed.
pub struct Ledger<'a> {
    console: &'a Console,
    request: &'a Request,
    report: Report,
    tables: TableSpool,
    /// The warnings about each job that has not ended yet, keyed by the job's number.
    warnings: BTreeMap<usize, Vec<Notice>>,
    done: usize,
    skipped: usize,
    /// The name of each input that failed, keyed by its job's number.
    failures: BTreeMap<usize, String>,
    /// The number of skipped outputs that were made with other options or by another version.
    other_looks: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(console: &'a Console, request: &'a Request, report: Report) -> Self {
        Self {
            console,
            request,
            report,
            tables: TableSpool::new(request.existing),
            warnings: BTreeMap::new(),
            done: 0,
            skipped: 0,
            failures: BTreeMap::new(),
            other_looks: 0,
        }
    }

    /// Passes one event of a batch, such as a warning or a finished job, on to the console, the
    /// report and the tables. The event's job indices refer to `jobs`. Fails if the batch cannot go
    /// on.
    pub fn record(&mut self, event: Event, jobs: &[&Job]) -> Result<()> {
        match event {
            Event::Started(index) => {
                self.tables.forget(jobs[index]);
                self.warnings.remove(&jobs[index].number);
            }
            Event::Rows(index, target, rows) => self.tables.add(jobs[index], target, &rows)?,
            Event::Progress(in_flight) => {
                (self.console).advance(self.done + self.failures.len(), in_flight);
            }
            Event::Warning(index, warning) => self.warn(jobs[index], warning),
            Event::Finished(index, ending) => self.finish(jobs[index], ending)?,
            Event::Fatal(error) => bail!(error),
        }
        Ok(())
    }

    /// Shows a warning, and keeps it for the line of `job` in the report.
    fn warn(&mut self, job: &Job, warning: Notice) {
        self.console.warn(&warning);
        self.warnings.entry(job.number).or_default().push(warning);
    }

    /// Writes the tables that hold the rows of all inputs. Call it once all `jobs` have ended.
    pub fn write_shared_tables(&self, jobs: &[Job]) -> Result<()> {
        self.tables.write(jobs, Delivery::SharedTable)
    }

    /// Records how `job` ended, after writing any table that gathers the rows of its pages.
    pub fn finish(&mut self, job: &Job, mut ending: JobEnding) -> Result<()> {
        if matches!(ending, JobEnding::Done { .. })
            && let Err(error) = self.tables.write(std::slice::from_ref(job), Delivery::File)
        {
            ending = JobEnding::Failed(describe(&error));
        }
        self.note_kept_outputs(job);
        let input = job.input.display();
        match &ending {
            JobEnding::Done { summary, .. } => {
                self.console.log(format_args!("{input}: {summary}"));
                self.done += 1;
            }
            JobEnding::Skipped => {
                self.console.log(format_args!("{input}: skipped"));
                self.skipped += 1;
            }
            JobEnding::Failed(error) => {
                self.console.error(error);
                self.tables.forget(job);
                self.failures.insert(job.number, shown(&job.input));
            }
        }
        let warnings = self.warnings.remove(&job.number).unwrap_or_default();
        self.report.add(job, &ending, &warnings)?;
        // This comes last, so that a job which is killed before it has a line is done again.
        if let JobEnding::Done {
            sources: Some(sources),
            pages,
            ..
        } = ending
        {
            self.record_recipes(job, sources, pages);
        }
        Ok(())
    }

    /// Counts the outputs of `job` that have another look, and warns of those that `--update` may
    /// not replace.
    fn note_kept_outputs(&mut self, job: &Job) {
        for target in &job.targets {
            self.other_looks += usize::from(target.verdict == Verdict::OtherLook);
            if target.verdict == Verdict::Protected && self.request.updates {
                let warning = Notice {
                    subject: shown(&with_page(&target.path, "{page}")),
                    text: format!(
                        "{}, and is kept; remove it to have it remade",
                        target.verdict.reason()
                    ),
                    is_general: false,
                };
                self.warn(job, warning);
            }
        }
    }

    /// Records what each file that `job` has written was made from. `sources` is the hash of its
    /// input, which had this number of `pages`.
    fn record_recipes(&self, job: &Job, sources: u64, pages: usize) {
        let Request {
            existing,
            reading,
            updates,
            ..
        } = self.request;
        for target in job
            .targets
            .iter()
            .filter(|target| target.verdict == Verdict::Write)
        {
            let recipe = Recipe {
                look: target.look,
                sources,
                pages,
            };
            for path in target.files(*reading.pages().start(), pages) {
                let was_kept = existing.skip && existing.may_write(&path).is_ok_and(|may| !may);
                if !was_kept
                    && let Err(error) = recipe.record(&path)
                    && *updates
                {
                    self.console.warn(&Notice {
                        subject: shown(&path),
                        text: format!(
                            "--update will make it again, as no record of it can be kept ({error}); \
                             set XDG_STATE_HOME to a folder that can be written"
                        ),
                        is_general: true,
                    });
                }
            }
        }
    }

    pub fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    /// Returns the last line of a batch: the counts, the inputs that failed, and how many of the
    /// skipped outputs have another look.
    pub fn summary(&self) -> String {
        let (done, skipped, failed) = (self.done, self.skipped, self.failures.len());
        let named = self.failures.values().take(MAX_NAMED_FAILURES).cloned();
        let names = Vec::from_iter(named).join(", ");
        let names = match failed {
            0 => names,
            1..=MAX_NAMED_FAILURES => format!(": {names}"),
            _ => format!(": {names} and {} more", failed - MAX_NAMED_FAILURES),
        };
        let looks = match self.other_looks {
            0 => String::new(),
            1 => "; 1 skipped output has another look, and --update would remake it".into(),
            count => format!(
                "; {count} skipped outputs have another look, and --update would remake them"
            ),
        };
        format!("{done} done, {skipped} skipped, {failed} failed{names}{looks}")
    }
}
