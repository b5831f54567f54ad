//! The native half of the Python package: conversion only.

mod arrays;
mod chunks;
mod labels;
mod looks;
mod modes;
mod options;
mod points;
mod regions;
mod run;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::arrays::Raster;
    #[pymodule_export]
    use super::chunks::{
        Chunk, complete_shapes, join, join_graphs, join_runs, join_tallies, settle,
    };
    #[pymodule_export]
    use super::labels::{Labels, Tree};
    #[pymodule_export]
    use super::looks::{
        Cutout, palette_of_picture, parse_palette, preset, read_palette, spatial_for,
    };
    #[pymodule_export]
    use super::modes::{Findings, Modes};
    #[pymodule_export]
    use super::options::Options;
    #[pymodule_export]
    use super::points::{Method, estimate_bandwidth, nearest, weight_around};
    #[pymodule_export]
    use super::regions::Regions;
}
