//! The order of a point's coordinates.

/// The order of the axes in the joint space of position and colour: x, y, then each channel. A
/// point, or a displacement, is a slice with one number for each.
#[derive(Debug, Clone, Copy)]
pub(in crate::filter) struct Axes {
    channels: usize,
}

impl Axes {
    /// Index of the horizontal axis.
    pub const X: usize = 0;
    pub const Y: usize = 1;
    /// Indices of the spatial axes. They come first, and the colour axes follow.
    pub const SPATIAL: [usize; 2] = [Self::X, Self::Y];

    pub fn new(channels: usize) -> Self {
        Self { channels }
    }

    /// Returns the index of the axis for a colour channel.
    pub const fn color(channel: usize) -> usize {
        Self::SPATIAL.len() + channel
    }

    /// Returns the colour channel of `axis`, or `None` for a spatial axis.
    pub fn channel(axis: usize) -> Option<usize> {
        axis.checked_sub(Self::SPATIAL.len())
    }

    pub fn count(self) -> usize {
        Self::SPATIAL.len() + self.channels
    }
}
