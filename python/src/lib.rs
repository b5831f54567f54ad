//! The native half of the Python package. It converts between Python's values and the library's,
//! and holds no algorithm of its own. `modeseek/_native.pyi` states its interface.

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
        arrays::{Raster, decode},
        chunks::{Chunk, complete_shapes, cut_graphs, join, join_runs, join_tallies, settle},
        frames::FrameFilter,
        options::{Options, check_names},
        palettes::{palette_of_image, typed_palette},
        pipeline::Pipeline,
        points::{Method, estimate_bandwidth, nearest, weight_around},
    };
}
