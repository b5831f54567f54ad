//! The order of a point's coordinates.

/// Names the axes of the joint space. A point, or a shift, is a slice with one number for each.
#[derive(Debug, Clone, Copy)]
pub(in crate::filter) struct Axes {
    channels: usize,
}

impl Axes {
    pub const X: usize = 0;
    pub const Y: usize = 1;
    /// The spatial axes come first, and the colours follow however many those are.
    pub const SPATIAL: [usize; 2] = [Self::X, Self::Y];

    pub fn new(channels: usize) -> Self {
        Self { channels }
    }

    pub const fn color(channel: usize) -> usize {
        Self::SPATIAL.len() + channel
    }

    /// The channel of a colour's axis.
    pub fn channel(axis: usize) -> Option<usize> {
        axis.checked_sub(Self::SPATIAL.len())
    }

    pub fn count(self) -> usize {
        Self::SPATIAL.len() + self.channels
    }
}
