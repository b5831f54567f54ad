//! The native half of the Python package: conversion only.

mod arrays;
mod chunks;
mod images;
mod options;
mod points;
mod run;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::arrays::Raster;
    #[pymodule_export]
    use super::chunks::{Chunk, join, settle};
    #[pymodule_export]
    use super::images::{Findings, Regions, Segmentation, segment, smooth};
    #[pymodule_export]
    use super::options::Options;
    #[pymodule_export]
    use super::points::{estimate_bandwidth, mean_shift};
}
