//! The library, as a user calls it.

mod changes;
mod chunks;
mod clusters;
mod common;
mod counting;
mod denoising;
mod describe;
mod filter;
mod frames;
mod framing;
mod matting;
mod merging;
mod model;
mod outliers;
mod own_labels;
mod paper;
mod pinned;
mod pipeline;
mod polygons;
mod promises;
mod regions;
mod relaxing;
mod soft;
mod steady;
mod stress;
mod superpixels;
#[cfg(feature = "io")]
mod tracing;
