//! Tables that gather the rows of several pages or inputs. The rows wait in a temporary file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use modeseek::io::{Content, Output};

use crate::job::{Delivery, Job};

/// Some rows for one of a job's targets, and where they lie in the temporary file.
struct Part {
    target: usize,
    start: u64,
    len: usize,
}

#[derive(Default)]
pub struct Tables {
    spool: Option<File>,
    /// By the job's number.
    parts: BTreeMap<usize, Vec<Part>>,
}

impl Tables {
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
        self.parts
            .entry(job.number)
            .or_default()
            .push(Part { target, start, len });
        Ok(())
    }

    /// For a job that failed, or that starts again.
    pub fn forget(&mut self, job: &Job) {
        self.parts.remove(&job.number);
    }

    /// Writes the tables of `jobs` that have this delivery, each with its rows in the order of the
    /// jobs.
    pub fn write(&self, jobs: &[Job], delivery: Delivery) -> Result<()> {
        let mut tables: BTreeMap<&Path, Vec<&Part>> = BTreeMap::new();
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
        let read = |part: &&Part| {
            let mut file = spool;
            let mut bytes = vec![0; part.len];
            file.seek(SeekFrom::Start(part.start))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        };
        for (path, parts) in tables {
            Output::new(path, Content::Stats)?.write_joined_stats(parts.iter().map(read))?;
        }
        Ok(())
    }
}
