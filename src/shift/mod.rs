//! Mean shift on point sets.

pub mod profile;
