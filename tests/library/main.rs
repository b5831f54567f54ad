//! The library, as a user calls it.

mod common;
mod filter;
mod promises;
mod regions;
