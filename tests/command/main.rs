//! The `segment` command, as a user runs it.

mod basics;
mod batches;
mod common;
mod credits;
mod formats;
mod front_ends;
mod gpu;
mod guards;
mod looks;
mod maps;
mod results;
mod saved_looks;
mod science;
mod stress;
mod unused;
mod updates;
#[cfg(windows)]
mod windows;
