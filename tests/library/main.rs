//! The library, as a user calls it.

mod clusters;
mod common;
mod filter;
mod paper;
mod promises;
mod regions;
