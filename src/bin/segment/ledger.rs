//! Keeping track of a batch: on the console, in the report, and in a tally.

use anyhow::{Result, bail};

use crate::console::Console;
use crate::events::{Ending, Event, describe};
use crate::job::{Delivery, Job};
use crate::report::Report;
use crate::tables::Tables;

pub struct Ledger<'a> {
    console: &'a Console,
    report: Report,
    tables: Tables,
    pub done: usize,
    pub skipped: usize,
    pub failed: usize,
}

impl<'a> Ledger<'a> {
    pub fn new(console: &'a Console, report: Report) -> Self {
        Self {
            console,
            report,
            tables: Tables::default(),
            done: 0,
            skipped: 0,
            failed: 0,
        }
    }

    /// Takes an event of the batch of `jobs`. Fails if the batch cannot go on.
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

    /// Once all `jobs` have ended.
    pub fn write_shared_tables(&self, jobs: &[Job]) -> Result<()> {
        self.tables.write(jobs, Delivery::SharedTable)
    }

    pub fn finish(&mut self, job: &Job, mut ending: Ending) -> Result<()> {
        if matches!(ending, Ending::Done { .. })
            && let Err(error) = self.tables.write(std::slice::from_ref(job), Delivery::File)
        {
            ending = Ending::Failed(describe(&error));
        }
        match &ending {
            Ending::Done { summary, .. } => {
                self.console
                    .say(format_args!("{}: {summary}", job.input.display()));
                self.done += 1;
            }
            Ending::Skipped => self.skipped += 1,
            Ending::Failed(error) => {
                self.console.error(error);
                self.tables.forget(job);
                self.failed += 1;
            }
        }
        self.report.add(&job.input, ending)
    }
}
