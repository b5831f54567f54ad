//! The events by which a running batch reports its progress and results. They are serialisable, so
//! that they can pass from a worker to the first process.

use modeseek::{Terms, Warning};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::flags::as_flag;

/// Something that happened in a batch. A job is identified by its index in the list that the batch
/// was given.
#[derive(Serialize, Deserialize)]
pub enum Event {
    /// The job with this index has started.
    Started(usize),
    /// The progress of the running jobs: the sum of the fraction, from 0 to 1, that each has done.
    Progress(f64),
    /// A warning about the job with this index.
    Warning(usize, Notice),
    /// Rows for a table that spans several pages or inputs: the job's index, the table's index
    /// among that job's outputs, and the rows as CSV or JSON text.
    Rows(usize, usize, String),
    /// The job with this index has ended.
    Finished(usize, JobEnding),
    /// The batch cannot run at all, for the reason in this message.
    Fatal(String),
}

/// A warning as text, with options named as the command's flags.
#[derive(Serialize, Deserialize)]
pub struct Notice {
    /// The name of the file or stream that the warning is about.
    pub subject: String,
    pub text: String,
    /// Whether the warning would be the same for many files, and is therefore shown only for the
    /// first.
    pub is_general: bool,
}

impl Notice {
    pub fn new(subject: String, warning: &Warning) -> Self {
        Self {
            subject,
            text: warning.worded(as_flag),
            is_general: matches!(warning, Warning::Loss(_) | Warning::SoftwareAdapter(_)),
        }
    }
}

/// How a job ended: done, skipped, or with an error message.
#[derive(Serialize, Deserialize)]
pub enum JobEnding {
    Done {
        summary: String,
        report_line: Value,
        /// The number of pages that were segmented.
        pages: usize,
        /// The hash of the files that the job has read, or `None` if it read a stream.
        sources: Option<u64>,
    },
    Skipped,
    Failed(String),
}

/// A callback that receives the events of a batch, from any thread.
pub type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// Formats an error and its causes on one line, with options named as the command's flags.
pub fn describe(error: &anyhow::Error) -> String {
    describe_in(error, as_flag)
}

/// Formats an error and its causes on one line. `terms` spells each option that the message
/// mentions, for example as a command-line flag or as a control of the viewer.
pub fn describe_in(error: &anyhow::Error, terms: Terms) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        // The library's messages already tell their own causes.
        if let Some(library_error) = cause.downcast_ref::<modeseek::Error>() {
            parts.push(library_error.worded(terms));
            break;
        }
        parts.push(cause.to_string());
    }
    parts.join(": ")
}
