//! Messages and the progress bar, on standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::events::Notice;
use crate::job::Job;

/// Time before the progress bar appears, so that short runs show none. It was set by hand.
const BAR_DELAY: Duration = Duration::from_secs(1);
/// Number of steps that the progress bar takes for one input.
const TICKS_PER_INPUT: u64 = 1000;

/// Returns `text` with escapes in place of control characters and bidirectional overrides, which a
/// terminal would obey. File names may hold either.
pub fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        let turns_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || turns_text {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Standard error, shared by messages and the progress bar.
pub struct Console {
    quiet: bool,
    /// Whether standard error is a terminal that can show the progress bar, and not a log.
    is_terminal: bool,
    is_batch: bool,
    bar: ProgressBar,
    /// The warnings that were shown already.
    warned: Mutex<HashSet<String>>,
}

impl Console {
    /// Creates a console whose bar covers those of `jobs` that are not skipped. If `quiet`, it
    /// prints only errors.
    pub fn new(quiet: bool, jobs: &[Job]) -> Self {
        let style = ProgressStyle::with_template("{msg}{wide_bar} {percent:>3}%  {eta} left");
        let bar = ProgressBar::hidden()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let inputs = jobs.iter().filter(|job| !job.is_skipped()).count();
        bar.set_length(inputs as u64 * TICKS_PER_INPUT);
        Self {
            quiet,
            is_terminal: !ProgressDrawTarget::stderr().is_hidden(),
            is_batch: jobs.len() > 1,
            bar,
            warned: Mutex::default(),
        }
    }

    /// Updates the progress bar. `finished` is the number of inputs that have ended, and
    /// `in_flight` is the sum of the fractions done of those that are running.
    pub fn advance(&self, finished: usize, in_flight: f64) {
        if let Some(all @ 2..) = self.bar.length().map(|ticks| ticks / TICKS_PER_INPUT) {
            self.bar.set_message(format!("{finished} of {all}  "));
        }
        let is_due = self.bar.is_hidden() && self.bar.elapsed() > BAR_DELAY;
        if is_due && !self.quiet && self.is_terminal {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        let ticks = ((finished as f64 + in_flight) * TICKS_PER_INPUT as f64) as u64;
        self.bar.set_position(self.bar.position().max(ticks));
    }

    /// Prints a line above the progress bar.
    fn print(&self, line: impl Display) {
        let line = printable(&line.to_string()) + "\n";
        // A closed pipe is no reason to stop the work.
        let _ = (self.bar).suspend(|| std::io::stderr().write_all(line.as_bytes()));
    }

    /// Prints a line, unless the console is quiet.
    pub fn say(&self, line: impl Display) {
        if !self.quiet {
            self.print(line);
        }
    }

    /// Prints the line that says what became of one input, unless the console is quiet. In a batch
    /// on a terminal the progress bar stands for these lines, so that warnings stay in sight.
    pub fn log(&self, line: impl Display) {
        if !(self.is_batch && self.is_terminal) {
            self.say(line);
        }
    }

    /// Prints a warning, unless it was shown before, as it would be for an input that is tried
    /// twice.
    pub fn warn(&self, warning: &Notice) {
        let line = format!("warning: {}: {}", warning.subject, warning.text);
        let key = if warning.is_general {
            &warning.text
        } else {
            &line
        };
        let mut warned = self.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.insert(key.clone()) {
            self.say(line);
        }
    }

    /// Prints an error, even if the console is quiet.
    pub fn error(&self, error: impl Display) {
        self.print(format_args!("error: {error}"));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
