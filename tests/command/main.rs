//! The `segment` command, as a user runs it.

mod basics;
mod batches;
mod common;
mod formats;
mod gpu;
mod results;
mod science;
mod stress;
