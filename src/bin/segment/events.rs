//! What the work on a batch tells the outside. Events can pass from one process to another.

use modeseek::{Terms, Warning};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::flags::as_flag;

/// Jobs are named by their place in the list that the batch was given.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Started(usize),
    /// The sum of the fractions done of all jobs in flight.
    Progress(f64),
    Warning(Notice),
    /// A job, one of its targets, and some rows for that table.
    Rows(usize, usize, String),
    Finished(usize, Ending),
    /// No job can be done.
    Fatal(String),
}

/// A warning in words.
#[derive(Serialize, Deserialize)]
pub struct Notice {
    /// What it is about, such as a file.
    pub subject: String,
    pub text: String,
    /// It is shown only for the first subject that it applies to.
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

#[derive(Serialize, Deserialize)]
pub enum Ending {
    Done { summary: String, report_line: Value },
    Skipped,
    Failed(String),
}

pub type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// An error with its contexts, on one line, and with flags for the options that it names.
pub fn describe(error: &anyhow::Error) -> String {
    describe_in(error, as_flag)
}

pub fn describe_in(error: &anyhow::Error, terms: Terms) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        // The library's messages already tell their own causes.
        if let Some(own) = cause.downcast_ref::<modeseek::Error>() {
            parts.push(own.worded(terms));
            break;
        }
        parts.push(cause.to_string());
    }
    parts.join(": ")
}
