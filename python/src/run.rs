//! Runs the library's work without the GIL, in a way that survives Ctrl-C and `fork`, and turns
//! its errors into Python's exceptions.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use modeseek::{ErrorKind, Progress, useful_threads};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::{PyOSError, PyOverflowError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// How long a call waits for its result before it looks for Ctrl-C again. A longer wait makes
/// Ctrl-C slower. It was set by hand.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// The number of threads that asks rayon for one thread on each core.
pub const ALL_CORES: usize = 0;

/// A thread pool that is kept for later calls of the same process with the same number of threads.
struct KeptPool {
    process: u32,
    threads: usize,
    pool: Arc<ThreadPool>,
}

/// Returns a `ValueError` with the text of `error`.
pub fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Converts a Python value to `T`. If that fails, the exception names the argument `name`.
pub fn convert<'py, T: FromPyObjectOwned<'py>>(
    name: &str,
    value: &Bound<'py, PyAny>,
) -> PyResult<T> {
    value.extract::<T>().map_err(|error| {
        let py = value.py();
        let error: PyErr = error.into();
        let message = format!("{name} cannot be {value:?}: {}", error.value(py));
        if error.is_instance_of::<PyTypeError>(py) && !error.is_instance_of::<PyOverflowError>(py) {
            PyTypeError::new_err(message)
        } else {
            value_error(message)
        }
    })
}

/// Writes an option as Python's keyword argument, such as `space='raw'`, for use in a message.
pub fn as_keyword(name: &str, value: Option<&str>) -> String {
    match value {
        None => name.into(),
        Some(number) if number.parse::<f64>().is_ok() => format!("{name}={number}"),
        Some(word) => format!("{name}='{word}'"),
    }
}

/// Converts an error of the library: to `OSError` for a file or a download, to `RuntimeError` for
/// the GPU, and else to `ValueError`.
pub fn exception(error: modeseek::Error) -> PyErr {
    let message = error.worded(as_keyword);
    match error.kind() {
        ErrorKind::Device => PyRuntimeError::new_err(message),
        ErrorKind::Io => PyOSError::new_err(message),
        _ => value_error(message),
    }
}

/// Returns this process's pool of `threads` threads, and builds it on first use.
///
/// A forked child has none of its parent's threads, so pools are kept by process, and rayon's
/// global one is never used. Holding the GIL keeps a fork from finding the lock taken.
fn pool(_: Python, threads: usize) -> PyResult<Arc<ThreadPool>> {
    static POOLS: Mutex<Vec<KeptPool>> = Mutex::new(Vec::new());
    let threads = useful_threads(threads);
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

/// Runs `work` without the GIL on `threads` threads, or on all cores for 0. If a signal such as
/// Ctrl-C raises an exception, the call returns at once and cancels the work's `Progress`.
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
        match py.detach(move || waiting.recv_timeout(SIGNAL_CHECK_INTERVAL)) {
            Ok(result) => return result.map_err(exception),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| progress.cancel())?
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err(
                    "modeseek stopped on an internal error; please report it",
                ));
            }
        }
    }
}

/// Runs `work` without the GIL on `threads` threads, and waits for it whatever signals arrive. It is
/// for short work that borrows the caller's memory, and so must not outlive the call.
pub fn run_borrowing<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce() -> modeseek::Result<T> + Send,
) -> PyResult<T> {
    let pool = pool(py, threads)?;
    py.detach(|| pool.install(work)).map_err(exception)
}
