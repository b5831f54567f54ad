//! Limits the number of threads that a user can ask for.

/// Number of threads that may be started however few cores there are. Threads beyond the number of
/// cores only take turns, so a larger value just costs memory. Set by hand.
const MAX_THREADS_ON_FEW_CORES: usize = 16;

/// Returns the size of the thread pool to start when a user has `asked` for that many threads. It
/// is limited to the number of cores or to 16, whichever is larger. A value of 0 is returned
/// unchanged, and tells rayon to start one thread for each core.
pub fn useful_threads(asked: usize) -> usize {
    // Counting the cores reads several files.
    if asked <= MAX_THREADS_ON_FEW_CORES {
        return asked;
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    asked.min(cores.max(MAX_THREADS_ON_FEW_CORES))
}
