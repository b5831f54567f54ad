//! The results that one frame passes on to the next.

use super::tracks::Tracks;
use crate::describe::Regions;
use crate::importance::Importance;
use crate::lazy::Lazy;
use crate::raster::Raster;
use crate::regions::Labels;

/// The results of a frame that the next frame can reuse. A stage that nobody asked for stays empty.
#[derive(Clone, Default)]
pub(crate) struct CarriedState {
    /// How much each pixel matters.
    pub importance: Lazy<Importance>,
    /// The smoothed image.
    pub smoothed: Lazy<Raster>,
    /// The frame's regions, and their identities over time.
    pub regions: Lazy<(Regions, Tracks)>,
    /// The palette entry of each region, starting with label 1.
    pub inks: Lazy<Vec<usize>>,
    /// The painted image with curved borders.
    pub drawn: Lazy<Drawn>,
}

/// A painted image with curved borders, and the data from which it was drawn.
pub(crate) struct Drawn {
    /// The image as it was drawn.
    pub picture: Raster,
    /// The palette entry of each pixel, before the borders were turned into curves.
    pub entries: Labels,
    /// The samples of the palette's colours if the palette was fitted, and otherwise empty.
    pub paints: Vec<f64>,
}
