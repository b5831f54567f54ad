//! Running many inputs side by side, so that one's reading and writing overlap another's filtering.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use modeseek::{Model, Progress, useful_threads};
use rayon::ThreadPool;

use crate::events::{Ending, Event, Listener, describe};
use crate::job::Job;
use crate::ledger::Ledger;
use crate::outcome::{Outcome, Seconds};
use crate::report;
use crate::request::Request;
use crate::work::Work;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Images are filtered together only while they have this many samples in all. A larger one goes
/// alone.
const SAMPLES_IN_FLIGHT: usize = 100_000_000;

/// A grey image takes about as much memory to filter as one with this many bands.
const LEAST_BANDS_COUNTED: usize = 3;

/// A model takes about as much memory for any picture as the filter does for this many samples.
const SAMPLES_OF_MODEL: usize = 20_000_000;

struct Batch<'a> {
    request: &'a Request,
    listener: Listener<'a>,
    pool: ThreadPool,
    gate: Gate,
    in_flight: Mutex<BTreeMap<usize, Progress>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct Gate {
    samples_inside: Mutex<usize>,
    someone_left: Condvar,
}

impl Gate {
    /// Runs `work` once its samples fit under [`SAMPLES_IN_FLIGHT`], or nothing else is running.
    fn pass<T>(&self, samples: usize, work: impl FnOnce() -> T) -> T {
        let is_full = |inside: &mut usize| *inside > 0 && *inside + samples > SAMPLES_IN_FLIGHT;
        let admitted = self
            .someone_left
            .wait_while(lock(&self.samples_inside), is_full);
        let mut inside = admitted.unwrap_or_else(PoisonError::into_inner);
        *inside += samples;
        drop(inside);

        let result = work();
        *lock(&self.samples_inside) -= samples;
        self.someone_left.notify_all();
        result
    }
}

/// Does the jobs in this process, and records their events.
pub fn run_here(jobs: &[&Job], request: &Request, ledger: &mut Ledger) -> Result<()> {
    let ledger = Mutex::new(ledger);
    let first_error = Mutex::new(None);
    let record = |event| {
        if let Err(error) = lock(&ledger).record(event, jobs) {
            lock(&first_error).get_or_insert(error);
        }
    };
    run(jobs, request, &record, &|| lock(&first_error).is_some())?;
    lock(&first_error).take().map_or(Ok(()), Err)
}

/// Starts jobs until none are left, or it `should_stop`. Fails if none can be done.
pub fn run(
    jobs: &[&Job],
    request: &Request,
    listener: Listener,
    should_stop: &(dyn Fn() -> bool + Sync),
) -> Result<()> {
    // Opened once, before any input, so that a missing GPU is one error.
    request.options.wanted_device().adapter()?;
    let batch = Batch {
        request,
        listener,
        pool: thread_pool(request)?,
        gate: Gate::default(),
        in_flight: Mutex::default(),
    };
    let next = AtomicUsize::new(0);
    // These threads only hand work to the pool and wait, so the pool's size bounds the cores in
    // use.
    let drive = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for index in indices.take_while(|&index| index < jobs.len() && !should_stop()) {
            batch.attend(index, jobs[index]);
        }
    };
    let drivers = batch.pool.current_num_threads().min(jobs.len());
    std::thread::scope(|scope| {
        let (is_driving, all_done) = mpsc::channel::<()>();
        for _ in 0..drivers {
            let is_driving = is_driving.clone();
            let driver = move || {
                drive();
                drop(is_driving);
            };
            std::thread::Builder::new()
                .spawn_scoped(scope, driver)
                .context(NO_THREADS)?;
        }
        drop(is_driving);
        while all_done.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let fractions = lock(&batch.in_flight)
                .values()
                .map(Progress::fraction)
                .sum();
            listener(Event::Progress(fractions));
        }
        Ok(())
    })
}

const NO_THREADS: &str = "the system would not start enough threads; lower -j";

/// Also loads any model, so that a fault in it shows once, and before any work.
pub fn thread_pool(request: &Request) -> Result<ThreadPool> {
    request.options.given_model().map(Model::load).transpose()?;
    rayon::ThreadPoolBuilder::new()
        .num_threads(useful_threads(request.threads))
        .build()
        .context(NO_THREADS)
}

impl Batch<'_> {
    fn attend(&self, index: usize, job: &Job) {
        (self.listener)(Event::Started(index));
        if self.request.existing.skip && job.is_done(&self.request.reading.pages()) {
            return (self.listener)(Event::Finished(index, Ending::Skipped));
        }
        let progress = Progress::new();
        lock(&self.in_flight).insert(index, progress.clone());
        let ending = match self.process(job, index, progress) {
            Ok(outcome) => Ending::Done {
                summary: outcome.summary(self.request),
                report_line: report::success_line(&job.input, self.request, &outcome),
            },
            Err(error) => Ending::Failed(describe(&error)),
        };
        lock(&self.in_flight).remove(&index);
        (self.listener)(Event::Finished(index, ending));
    }

    fn process(&self, job: &Job, index: usize, progress: Progress) -> Result<Outcome> {
        let options = self.request.options.clone().progress(progress);
        let work = Work::new((index, job), self.request, options, self.listener);
        let mut seconds = Seconds::default();
        let page = self.guarded(job, || work.read_ahead(&mut seconds))?;
        // Pages whose size is not known yet go alone.
        let samples = page.as_ref().map_or(SAMPLES_IN_FLIGHT, |page| {
            let image = &page.image;
            image.width() * image.height() * image.bands().max(LEAST_BANDS_COUNTED)
        });
        let finish = || self.guarded(job, || work.finish(page, seconds));
        let of_model = self
            .request
            .options
            .given_model()
            .map_or(0, |_| SAMPLES_OF_MODEL);
        self.gate.pass(samples + of_model, finish)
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
