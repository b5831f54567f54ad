//! Describes where the samples of one page lie in a TIFF file.

use crate::raster::{Microscopy, Resolution};

/// The location of one plane of samples in a TIFF file.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// Index of the directory that describes the plane.
    pub directory: usize,
    /// Number of planes that are stored between the directory's own data and this plane. It is 0
    /// except in ImageJ's large stacks, which have a single directory.
    pub after: usize,
}

/// The planes that make up one page, and what the file's description says about them.
#[derive(Default)]
pub(super) struct PagePlanes {
    /// The page's planes, usually one for each channel.
    pub planes: Vec<Plane>,
    /// The resolution in OME's description, which overrides the tags.
    pub resolution: Option<Resolution>,
    /// Whether the description names more channels than this file holds.
    pub lacks_channels: bool,
    pub channel_names: Vec<String>,
    pub microscopy: Option<Microscopy>,
    /// Whether each plane is one row of the image, with a column for each band, and not a channel.
    pub has_rows_as_planes: bool,
    /// The name of another file that holds planes of the same OME set, if there is one.
    pub other_file: Option<String>,
}
