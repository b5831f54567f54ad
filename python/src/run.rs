//! Running Rust work without the GIL, in a way that survives Ctrl-C and `fork`.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use modeseek::{ErrorKind, Progress};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

const SIGNAL_CHECKS: Duration = Duration::from_millis(50);
/// The number of threads that rayon takes as one for each core.
pub const ALL_CORES: usize = 0;

/// Threads beyond the cores only take turns. No more are started than the cores, or this many.
const MOST_THREADS_ON_FEW_CORES: usize = 16;

struct KeptPool {
    process: u32,
    threads: usize,
    pool: Arc<ThreadPool>,
}

pub fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn exception(error: modeseek::Error) -> PyErr {
    match error.kind() {
        ErrorKind::Device => PyRuntimeError::new_err(error.to_string()),
        _ => value_error(error),
    }
}

/// A forked child has none of its parent's threads, so pools are kept by process, and rayon's
/// global one is never used. Holding the GIL keeps a fork from finding the lock taken.
fn pool(_: Python, threads: usize) -> PyResult<Arc<ThreadPool>> {
    static POOLS: Mutex<Vec<KeptPool>> = Mutex::new(Vec::new());
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = match threads {
        ..=MOST_THREADS_ON_FEW_CORES => threads,
        _ => threads.min(cores().max(MOST_THREADS_ON_FEW_CORES)),
    };
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    let fits = |kept: &&KeptPool| kept.process == process && kept.threads == threads;
    if let Some(kept) = pools.iter().find(fits) {
        return Ok(kept.pool.clone());
    }
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .panic_handler(drop)
        .build();
    let pool = Arc::new(pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    pools.push(KeptPool {
        process,
        threads,
        pool: pool.clone(),
    });
    Ok(pool)
}

/// Runs `work` on `threads` threads, or on all cores for 0. A signal returns at once, and cancels
/// it.
pub fn run<T: Send + 'static>(
    py: Python,
    threads: usize,
    work: impl FnOnce(Progress) -> modeseek::Result<T> + Send + 'static,
) -> PyResult<T> {
    let progress = Progress::new();
    let (sender, mut receiver) = channel();
    let handle = progress.clone();
    pool(py, threads)?.spawn(move || drop(sender.send(work(handle))));
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(SIGNAL_CHECKS)) {
            Ok(result) => return result.map_err(exception),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| progress.cancel())?
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("modeseek failed internally"));
            }
        }
    }
}
