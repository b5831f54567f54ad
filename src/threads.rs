//! How many threads are worth starting.

/// Threads beyond the cores only take turns. No more are started than the cores, or this many.
const MOST_THREADS_ON_FEW_CORES: usize = 16;

/// The size of a pool for the threads that a user asked for. For rayon, 0 is one for each core.
pub fn useful_threads(asked: usize) -> usize {
    // Counting the cores reads several files.
    if asked <= MOST_THREADS_ON_FEW_CORES {
        return asked;
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    asked.min(cores.max(MOST_THREADS_ON_FEW_CORES))
}
