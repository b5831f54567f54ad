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
    /// The sum of the fractions done of all running jobs.
    Progress(f64),
    Warning(Notice),
    /// Encoded rows for a table, after the index of their job and the index of the job's target.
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

/// How a job ended: with its summary and its line for the report, skipped, or with an error
/// message.
#[derive(Serialize, Deserialize)]
pub enum JobEnding {
    Done { summary: String, report_line: Value },
    Skipped,
    Failed(String),
}

/// A callback that receives the events of a batch, from any thread.
pub type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// Formats an error and its causes on one line, with options named as the command's flags.
pub fn describe(error: &anyhow::Error) -> String {
    describe_in(error, as_flag)
}

/// Formats an error and its causes on one line, with options named by `terms`.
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
