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

/// Images are filtered together only while they have this many samples in all. A larger one goes alone.
const SAMPLES_IN_FLIGHT: usize = 100_000_000;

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
struct Gate(Mutex<usize>, Condvar);

impl Gate {
    fn pass<T>(&self, samples: usize, work: impl FnOnce() -> T) -> T {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = |inside: &mut usize| *inside > 0 && *inside + samples > SAMPLES_IN_FLIGHT;
        *self
            .1
            .wait_while(lock(), is_full)
            .unwrap_or_else(PoisonError::into_inner) += samples;
        let result = work();
        *lock() -= samples;
        self.1.notify_all();
        result
    }
}

impl Batch<'_> {
    /// Fails only if the report cannot be written.
    pub fn run(&self, jobs: &[Job]) -> Result<Tally> {
        let (next, tally, gate) = (AtomicUsize::new(0), Tally::default(), Gate::default());
        // These threads only hand work to the pool and wait, so the pool's size bounds the cores in use.
        let drive = || -> Result<()> {
            while let Some(job) = jobs.get(next.fetch_add(1, Relaxed)) {
                let outcome = self.console.track(|progress| {
                    let skip = self.args.skip_existing && job.is_done();
                    (!skip)
                        .then(|| self.process(job, &self.options.clone().progress(progress), &gate))
                        .transpose()
                });
                match &outcome {
                    Ok(Some(outcome)) => self
                        .console
                        .say(format_args!("{}: {outcome}", job.input.display())),
                    Ok(None) => _ = tally.skipped.fetch_add(1, Relaxed),
                    Err(error) => {
                        self.console.error(error);
                        tally.failed.fetch_add(1, Relaxed);
                    }
                }
                self.report.add(&job.input, self.args, &outcome)?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..self.pool.current_num_threads().min(jobs.len()))
                .map(|_| scope.spawn(drive))
                .collect();
            others.into_iter().fold(drive(), |result, other| {
                result.and(
                    other
                        .join()
                        .unwrap_or_else(|_| Err(anyhow!("a worker stopped"))),
                )
            })
        })?;
        Ok(tally)
    }

    fn process(&self, job: &Job, options: &Options, gate: &Gate) -> Result<Outcome> {
        let (work, mut seconds) = (Work::new(job, self.args, self.console), Stages::default());
        let image = self.guarded(job, || work.read(&mut seconds))?;
        gate.pass(
            image.width() * image.height() * image.bands().max(3),
            || {
                self.guarded(job, || {
                    work.finish(&image, options, seconds)
                        .with_context(|| job.input.display().to_string())
                })
            },
        )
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
