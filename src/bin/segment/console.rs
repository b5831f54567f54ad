//! Messages and the progress bar, on standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use modeseek::Progress;

/// Work shorter than this shows no bar.
const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const TICKS_PER_INPUT: u64 = 1000;

pub struct Console {
    quiet: bool,
    bar: ProgressBar,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The inputs in flight, under numbers of their own.
    running: Vec<(usize, Progress)>,
    finished: usize,
    warned: HashSet<String>,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the bar up to date until all inputs are finished.
fn animate(bar: &ProgressBar, state: &Mutex<State>, inputs: usize, start: Instant) {
    loop {
        std::thread::sleep(REDRAW_INTERVAL);
        let state = lock(state);
        if state.finished == inputs || bar.is_finished() {
            break;
        }
        if bar.is_hidden() && start.elapsed() > PATIENCE {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        let fractions = state
            .running
            .iter()
            .map(|(_, progress)| progress.fraction());
        let inputs_done = state.finished as f64 + fractions.sum::<f64>();
        let ticks = (inputs_done * TICKS_PER_INPUT as f64) as u64;
        bar.set_position(bar.position().max(ticks));
    }
}

impl Console {
    pub fn new(quiet: bool, inputs: usize) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {eta} left");
        let bar = ProgressBar::hidden()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.set_length(inputs as u64 * TICKS_PER_INPUT);
        let state = Arc::new(Mutex::new(State::default()));
        if !quiet && std::io::stderr().is_terminal() {
            let bar = bar.clone();
            let state = state.clone();
            let start = Instant::now();
            std::thread::spawn(move || animate(&bar, &state, inputs, start));
        }
        Self { quiet, bar, state }
    }

    /// Runs the work on one input, with its progress on the bar.
    pub fn track<T>(&self, work: impl FnOnce(Progress) -> T) -> T {
        let progress = Progress::new();
        let number = {
            let mut state = lock(&self.state);
            let number = state.finished + state.running.len();
            state.running.push((number, progress.clone()));
            number
        };
        let result = work(progress);
        let mut state = lock(&self.state);
        state.running.retain(|&(other, _)| other != number);
        state.finished += 1;
        result
    }

    fn print(&self, line: impl Display) {
        // A closed pipe is no reason to stop the work.
        let _ = self
            .bar
            .suspend(|| std::io::stderr().write_all(format!("{line}\n").as_bytes()));
    }

    pub fn say(&self, line: impl Display) {
        if !self.quiet {
            self.print(line);
        }
    }

    pub fn warn(&self, path: &Path, warning: impl Display) {
        self.say(format_args!("warning: {}: {warning}", path.display()));
    }

    /// Warns for the first file that the warning applies to.
    pub fn warn_once(&self, path: &Path, warning: &str) {
        let is_new = lock(&self.state).warned.insert(warning.to_owned());
        if is_new {
            self.warn(path, warning);
        }
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.print(format_args!("error: {error:#}"));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
