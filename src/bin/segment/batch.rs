//! Running many inputs side by side, so that one's reading and writing overlap another's filtering.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use modeseek::Options;
use rayon::ThreadPool;

use crate::args::Args;
use crate::console::Console;
use crate::job::{Outcome, Stages, Work};
use crate::plan::Job;
use crate::report::Report;

/// Images are filtered together only while they have this many samples in all. A larger one goes
/// alone.
const SAMPLES_IN_FLIGHT: usize = 100_000_000;

/// A grey image takes about as much memory to filter as one with this many bands.
const LEAST_BANDS_COUNTED: usize = 3;

pub struct Batch<'a> {
    pub args: &'a Args,
    pub options: &'a Options,
    pub console: &'a Console,
    pub report: &'a Report,
    pub pool: &'a ThreadPool,
}

#[derive(Default)]
pub struct Tally {
    pub failed: AtomicUsize,
    pub skipped: AtomicUsize,
}

#[derive(Default)]
struct Gate {
    samples_inside: Mutex<usize>,
    someone_left: Condvar,
}

impl Gate {
    /// Runs `work` once its samples fit under [`SAMPLES_IN_FLIGHT`], or nothing else is running.
    fn pass<T>(&self, samples: usize, work: impl FnOnce() -> T) -> T {
        let lock = || {
            self.samples_inside
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let is_full = |inside: &mut usize| *inside > 0 && *inside + samples > SAMPLES_IN_FLIGHT;
        let admitted = self.someone_left.wait_while(lock(), is_full);
        let mut inside = admitted.unwrap_or_else(PoisonError::into_inner);
        *inside += samples;
        drop(inside);

        let result = work();
        *lock() -= samples;
        self.someone_left.notify_all();
        result
    }
}

impl Batch<'_> {
    /// Fails only if the report cannot be written.
    pub fn run(&self, jobs: &[Job]) -> Result<Tally> {
        let next = AtomicUsize::new(0);
        let tally = Tally::default();
        let gate = Gate::default();
        // These threads only hand work to the pool and wait, so the pool's size bounds the cores in
        // use.
        let drive = || -> Result<()> {
            while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)) {
                let outcome = self.process_unless_done(job, &gate);
                self.record(job, &outcome, &tally)?;
            }
            Ok(())
        };
        let drivers = self.pool.current_num_threads().min(jobs.len());
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..drivers).map(|_| scope.spawn(drive)).collect();
            let mut result = drive();
            for other in others {
                let joined = other
                    .join()
                    .unwrap_or_else(|_| Err(anyhow!("a worker stopped")));
                result = result.and(joined);
            }
            result
        })?;
        Ok(tally)
    }

    /// `None` if the input is skipped.
    fn process_unless_done(&self, job: &Job, gate: &Gate) -> Result<Option<Outcome>> {
        self.console.track(|progress| {
            if self.args.skip_existing && job.is_done() {
                return Ok(None);
            }
            let options = self.options.clone().progress(progress);
            self.process(job, &options, gate).map(Some)
        })
    }

    /// Tells the console, the tally and the report what became of an input.
    fn record(&self, job: &Job, outcome: &Result<Option<Outcome>>, tally: &Tally) -> Result<()> {
        let name = job.input.display();
        match outcome {
            Ok(Some(outcome)) => self.console.say(format_args!("{name}: {outcome}")),
            Ok(None) => {
                tally.skipped.fetch_add(1, Relaxed);
            }
            Err(error) => {
                self.console.error(error);
                tally.failed.fetch_add(1, Relaxed);
            }
        }
        self.report.add(&job.input, self.args, outcome)
    }

    fn process(&self, job: &Job, options: &Options, gate: &Gate) -> Result<Outcome> {
        let work = Work::new(job, self.args, self.console);
        let mut seconds = Stages::default();
        let image = self.guarded(job, || work.read(&mut seconds))?;
        let samples = image.width() * image.height() * image.bands().max(LEAST_BANDS_COUNTED);
        let finish = || {
            let outcome = work.finish(&image, options, seconds);
            outcome.with_context(|| job.input.display().to_string())
        };
        gate.pass(samples, || self.guarded(job, finish))
    }

    /// Runs in the pool. A panic, as a decoder may have on a damaged file, fails this input alone.
    fn guarded<T: Send>(&self, job: &Job, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        catch_unwind(AssertUnwindSafe(|| self.pool.install(work))).unwrap_or_else(|panic| {
            let cause = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Err(anyhow!(
                "{}: could not be processed ({}); the file may be damaged",
                job.input.display(),
                cause.unwrap_or("a panic")
            ))
        })
    }
}
