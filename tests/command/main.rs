//! The `segment` command, as a user runs it.

mod basics;
mod common;
