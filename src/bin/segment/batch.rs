//! Running several jobs at once, so that the reading and writing of one overlap the filtering of
//! another. All share one thread pool, and a budget of samples bounds their memory.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use modeseek::{Model, Progress, useful_threads};
use rayon::ThreadPool;

use crate::events::{Event, JobEnding, Listener, describe};
use crate::job::Job;
use crate::ledger::Ledger;
use crate::outcome::{Outcome, Seconds};
use crate::recipe::hash_sources;
use crate::request::Request;
use crate::work::Work;

/// Time between updates of the progress bar, set by hand.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// Largest total number of samples in the images that are filtered at the same time. A larger image
/// is filtered alone. It was set by hand, and a larger value overlaps more work and takes more
/// memory.
const SAMPLES_IN_FLIGHT: usize = 100_000_000;

/// Smallest number of bands that an image counts as having when its memory use is estimated, since
/// a grey image takes about as much memory to filter as an RGB one.
const MIN_BANDS_COUNTED: usize = 3;

/// An estimate of the memory that the neural network of `--model` takes for any image, expressed as
/// the number of image samples that take as much to filter. It counts against a batch's memory
/// budget, so a larger value runs fewer images at once.
const MODEL_COST_IN_SAMPLES: usize = 20_000_000;

/// The state that the jobs of a batch share.
struct BatchRunner<'a> {
    request: &'a Request,
    listener: Listener<'a>,
    pool: ThreadPool,
    gate: MemoryGate,
    /// The progress of each running job, keyed by its index in the batch.
    in_flight: Mutex<BTreeMap<usize, Progress>>,
}

/// Locks a mutex, even if a thread panicked while holding it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A semaphore that counts the samples of the images being processed, to bound their memory.
#[derive(Default)]
struct MemoryGate {
    samples_inside: Mutex<usize>,
    someone_left: Condvar,
}

impl MemoryGate {
    /// Runs `work` on an image of this number of `samples` once there is memory for it: when the
    /// samples of all running jobs, with these, are at most [`SAMPLES_IN_FLIGHT`], or no other job
    /// is running.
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

/// Runs the jobs in this process, and not in a worker process. Their progress, warnings and results
/// go to `ledger`, which prints and tallies them.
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

/// Runs the jobs and sends their events to `listener`. No further job starts once `should_stop`
/// returns true. A job that fails is an event; this function fails only if no job can run at all.
pub fn run(
    jobs: &[&Job],
    request: &Request,
    listener: Listener,
    should_stop: &(dyn Fn() -> bool + Sync),
) -> Result<()> {
    // Opened once, before any input, so that a missing GPU is one error.
    request.options.wanted_device().adapter()?;
    let batch = BatchRunner {
        request,
        listener,
        pool: thread_pool(request)?,
        gate: MemoryGate::default(),
        in_flight: Mutex::default(),
    };
    let next = AtomicUsize::new(0);
    // These threads only hand work to the pool and wait, so the pool's size bounds the cores in
    // use.
    let drive = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for index in indices.take_while(|&index| index < jobs.len() && !should_stop()) {
            batch.run_job(index, jobs[index]);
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
                .context(THREADS_REFUSED)?;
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

const THREADS_REFUSED: &str = "the system would not start enough threads; lower -j";

/// Builds the pool of threads that `-j` asks for. It also loads the neural network of `--model`, if
/// any, so that a fault in it is reported once, and before any work.
pub fn thread_pool(request: &Request) -> Result<ThreadPool> {
    request.options.given_model().map(Model::load).transpose()?;
    plain_thread_pool(request)
}

/// Builds the pool of threads that `-j` asks for, for work that needs no neural network.
pub fn plain_thread_pool(request: &Request) -> Result<ThreadPool> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(useful_threads(request.threads))
        .build()
        .context(THREADS_REFUSED)
}

impl BatchRunner<'_> {
    /// Runs one job, and sends the events of its start and its end.
    fn run_job(&self, index: usize, job: &Job) {
        (self.listener)(Event::Started(index));
        // Taken before the input is read, so that a change during the work shows in the next run.
        let sources = hash_sources(job);
        let progress = Progress::new();
        lock(&self.in_flight).insert(index, progress.clone());
        let ending = match self.process(job, index, progress) {
            Ok(outcome) => JobEnding::Done {
                summary: outcome.summary(self.request),
                report_line: outcome.report_line(&job.input, self.request),
                pages: outcome.pages,
                sources,
            },
            Err(error) => JobEnding::Failed(describe(&error)),
        };
        lock(&self.in_flight).remove(&index);
        (self.listener)(Event::Finished(index, ending));
    }

    /// Reads the job's input, waits for enough memory, and then segments it and writes its outputs.
    fn process(&self, job: &Job, index: usize, progress: Progress) -> Result<Outcome> {
        let options = self.request.options.clone().progress(progress);
        let work = Work::new((index, job), self.request, options, self.listener);
        let mut seconds = Seconds::default();
        let page = self.catch_panic(job, || work.read_ahead(&mut seconds))?;
        // Pages whose size is not known yet go alone.
        let samples = page.as_ref().map_or(SAMPLES_IN_FLIGHT, |page| {
            let image = &page.image;
            image.width() * image.height() * image.bands().max(MIN_BANDS_COUNTED)
        });
        let finish = || self.catch_panic(job, || work.finish(page, seconds));
        let model = self.request.options.given_model();
        let model_cost = model.map_or(0, |_| MODEL_COST_IN_SAMPLES);
        self.gate.pass(samples + model_cost, finish)
    }

    /// Runs `work` in the pool. A panic, which a decoder may have on a damaged file, becomes an
    /// error of this job alone.
    fn catch_panic<T: Send>(
        &self,
        job: &Job,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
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
