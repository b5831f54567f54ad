//! Keeping track of a batch: each event goes to the console, the report, the tables and the tally.

use anyhow::{Result, bail};
use modeseek::io::Guard;

use crate::console::Console;
use crate::events::{Event, JobEnding, describe};
use crate::job::{Delivery, Job};
use crate::report::Report;
use crate::tables::TableSpool;

/// The record of a run, with the number of inputs that were done, were skipped and failed.
pub struct Ledger<'a> {
    console: &'a Console,
    report: Report,
    tables: TableSpool,
    pub done: usize,
    pub skipped: usize,
    pub failed: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(console: &'a Console, report: Report, existing: Guard) -> Self {
        Self {
            console,
            report,
            tables: TableSpool::new(existing),
            done: 0,
            skipped: 0,
            failed: 0,
        }
    }

    /// Passes one event of a batch, such as a warning or a finished job, on to the console, the
    /// report and the tables. The event's job indices refer to `jobs`. Fails if the batch cannot go
    /// on.
    pub fn record(&mut self, event: Event, jobs: &[&Job]) -> Result<()> {
        match event {
            Event::Started(index) => self.tables.forget(jobs[index]),
            Event::Rows(index, target, rows) => self.tables.add(jobs[index], target, &rows)?,
            Event::Progress(in_flight) => {
                let finished = self.done + self.skipped + self.failed;
                self.console.advance(finished, in_flight);
            }
            Event::Warning(warning) => self.console.warn(&warning),
            Event::Finished(index, ending) => self.finish(jobs[index], ending)?,
            Event::Fatal(error) => bail!(error),
        }
        Ok(())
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
        match &ending {
            JobEnding::Done { summary, .. } => {
                self.console
                    .say(format_args!("{}: {summary}", job.input.display()));
                self.done += 1;
            }
            JobEnding::Skipped => self.skipped += 1,
            JobEnding::Failed(error) => {
                self.console.error(error);
                self.tables.forget(job);
                self.failed += 1;
            }
        }
        self.report.add(&job.input, ending)
    }
}
