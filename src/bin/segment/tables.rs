//! Tables that gather the rows of several pages or inputs. The rows wait in a temporary file, so
//! that a long batch does not hold them in memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use modeseek::io::{Content, Guard, Output};

use crate::job::{Delivery, Job};

/// The location, in a temporary file, of the table rows that one page gave for the job's output at
/// index `target`.
struct SpooledRows {
    target: usize,
    start: u64,
    len: usize,
}

/// Table rows from several pages or inputs, which are kept in a temporary file until they are
/// joined into one CSV or JSON file for each table.
pub struct TableSpool {
    /// The temporary file, which is created when the first rows arrive.
    spool: Option<File>,
    /// The locations of each job's table rows in the temporary file, keyed by the job's number.
    parts: BTreeMap<usize, Vec<SpooledRows>>,
    existing: Guard,
}

impl TableSpool {
    pub fn new(existing: Guard) -> Self {
        Self {
            spool: None,
            parts: BTreeMap::new(),
            existing,
        }
    }

    /// Stores `rows`, as CSV or JSON text, in the temporary file. They belong to the table that is
    /// the job's output at index `target`.
    pub fn add(&mut self, job: &Job, target: usize, rows: &str) -> Result<()> {
        let append = |spool: &mut Option<File>| {
            let file = spool.take().map_or_else(tempfile::tempfile, Ok)?;
            let file = spool.insert(file);
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(rows.as_bytes()).map(|()| start)
        };
        let start = append(&mut self.spool)
            .context("the rows of a table cannot be kept in a temporary file")?;
        let len = rows.len();
        let parts = self.parts.entry(job.number).or_default();
        parts.push(SpooledRows { target, start, len });
        Ok(())
    }

    /// Discards the rows of a job that failed, or that is starting again.
    pub fn forget(&mut self, job: &Job) {
        self.parts.remove(&job.number);
    }

    /// Joins the stored rows of `jobs`, in the order of the jobs, and writes them as tables.
    /// `delivery` selects which: `File` for the tables of one input's pages, or `SharedTable` for
    /// those of all inputs.
    pub fn write(&self, jobs: &[Job], delivery: Delivery) -> Result<()> {
        let mut tables: BTreeMap<&Path, Vec<&SpooledRows>> = BTreeMap::new();
        for job in jobs {
            for part in self.parts.get(&job.number).into_iter().flatten() {
                let target = &job.targets[part.target];
                if target.delivery == delivery {
                    tables.entry(&target.path).or_default().push(part);
                }
            }
        }
        let Some(spool) = &self.spool else {
            return Ok(());
        };
        let read = |part: &&SpooledRows| {
            let mut file = spool;
            let mut bytes = vec![0; part.len];
            file.seek(SeekFrom::Start(part.start))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        };
        for (path, parts) in tables {
            let guard = self.existing.for_file(delivery == Delivery::SharedTable);
            let output = Output::new(path, Content::Stats)?.guarded(guard);
            output.write_joined_stats(parts.iter().map(read))?;
        }
        Ok(())
    }
}
