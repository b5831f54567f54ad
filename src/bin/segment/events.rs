//! What the work on a batch tells the outside. Events can pass from one process to another.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Jobs are named by their place in the list that the batch was given.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Started(usize),
    /// The sum of the fractions done of all jobs in flight.
    Progress(f64),
    Warning(Warning),
    /// A job, one of its targets, and some rows for that table.
    Rows(usize, usize, String),
    Finished(usize, Ending),
    /// No job can be done.
    Fatal(String),
}

#[derive(Serialize, Deserialize)]
pub struct Warning {
    /// What it is about, such as a file.
    pub subject: String,
    pub text: String,
    /// It is shown only for the first subject that it applies to.
    pub is_general: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Ending {
    Done { summary: String, report_line: Value },
    Skipped,
    Failed(String),
}

pub type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// An error with its contexts, on one line. The library's messages already tell their own causes.
pub fn describe(error: &anyhow::Error) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        parts.push(cause.to_string());
        if cause.is::<modeseek::Error>() {
            break;
        }
    }
    parts.join(": ")
}
