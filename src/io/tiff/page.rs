//! Describes where the samples of one page lie in a TIFF file.

use crate::raster::{Microscopy, Resolution};

/// The location in a TIFF file of one plane: a single stored 2D image, such as one channel of one
/// slice.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// Index of the TIFF directory whose tags describe this plane (a single stored 2D image).
    pub directory: usize,
    /// Index of this plane (a single 2D image) among those that are stored in a row behind one TIFF
    /// directory. It is 0 except in ImageJ's large stacks, which have a single directory for all
    /// planes.
    pub after: usize,
}

/// The planes (single stored 2D images) of a TIFF file that are read together as one page, such as
/// the channels of one slice, and what the file's OME, ImageJ or tifffile description says about
/// them.
#[derive(Default)]
pub(super) struct PagePlanes {
    /// The locations of the stored 2D images that are joined into this page, usually one for each
    /// channel.
    pub planes: Vec<Plane>,
    /// The resolution that the file's OME-XML description states, which overrides the TIFF
    /// resolution tags.
    pub resolution: Option<Resolution>,
    /// Whether the OME or ImageJ description names more channels for this page than the TIFF file
    /// holds.
    pub lacks_channels: bool,
    pub channel_names: Vec<String>,
    pub microscopy: Option<Microscopy>,
    /// Whether each stored 2D plane is one row of the image, of pixels × bands, and not one
    /// channel. tifffile stores an array of rows × columns × bands in that way.
    pub has_rows_as_planes: bool,
    /// The name of another file that holds part of the same multi-file OME-TIFF data set, if there
    /// is one.
    pub other_file: Option<String>,
}
