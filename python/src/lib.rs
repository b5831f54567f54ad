//! The native half of the Python package: conversion only.

mod arrays;
mod chunks;
mod frames;
mod options;
mod palettes;
mod pipeline;
mod points;
mod run;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        arrays::{Raster, swap_red_and_blue},
        chunks::{Chunk, complete_shapes, cut_graphs, join, join_runs, join_tallies, settle},
        frames::FrameFilter,
        options::Options,
        palettes::{palette_of_picture, typed_palette},
        pipeline::Pipeline,
        points::{Method, estimate_bandwidth, nearest, weight_around},
    };
}
