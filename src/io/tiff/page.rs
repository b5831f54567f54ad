//! Where the samples of one page lie in its file.

use crate::raster::{Microscopy, Resolution};

#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// Its directory's place in the file's chain.
    pub directory: usize,
    /// How many planes after the directory's own this one is stored.
    pub after: usize,
}

#[derive(Default)]
pub(super) struct PagePlanes {
    /// One for each channel.
    pub planes: Vec<Plane>,
    /// What OME's description says of the pixels' size.
    pub resolution: Option<Resolution>,
    /// The description names further channels, which are in other files or missing.
    pub lacks_channels: bool,
    pub channel_names: Vec<String>,
    pub microscopy: Option<Microscopy>,
    /// Each plane is no channel but one row of pixels, with a column for each band.
    pub has_rows_as_planes: bool,
    /// A file that holds other planes of the same set.
    pub other_file: Option<String>,
}
