//! The options as settled for one picture.

use super::{Kernel, Options, auto};
use crate::error::{Result, ensure};
use crate::raster::{Colors, Space};

/// The values that [`Options`] or a [`Preset`](crate::Preset) left to the picture, once chosen.
/// Passing them back gives the same result.
#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub(crate) space: Space,
    pub(crate) range: Vec<f64>,
    pub(crate) min_size: usize,
    pub(crate) spatial: f64,
    pub(crate) kernel: Kernel,
    pub(crate) max_steps: usize,
    pub(crate) fast: bool,
}

impl Settings {
    pub(crate) fn new(colors: &Colors, options: &Options) -> Result<Self> {
        let range = options
            .range
            .clone()
            .unwrap_or_else(|| auto::Survey::new(colors, 1.0).range());
        let (given, space, channels) = (range.len(), colors.space, colors.channels());
        ensure!(
            given == 1 || space == Space::Raw,
            InvalidOption,
            "range has {given} values, and space {space} takes one; use space raw for one per band"
        );
        ensure!(
            given == 1 || given == channels,
            InvalidOption,
            "range has {given} values for {channels} bands; give one, or one per band"
        );
        let min_size = options
            .min_size
            .unwrap_or_else(|| auto::min_size(colors.valid_count()));
        Ok(Self::of(options, space, range, min_size))
    }

    /// With the rest as `options` have it.
    pub(crate) fn of(options: &Options, space: Space, range: Vec<f64>, min_size: usize) -> Self {
        Self {
            space,
            range,
            min_size,
            spatial: options.spatial,
            kernel: options.kernel,
            max_steps: options.max_steps,
            fast: options.fast,
        }
    }

    /// The colour space.
    pub fn space(&self) -> Space {
        self.space
    }

    /// The reach in colour: one value, or one per band that counts.
    pub fn range(&self) -> &[f64] {
        &self.range
    }

    /// The smallest region, in pixels.
    pub fn min_size(&self) -> usize {
        self.min_size
    }

    /// The reach in pixels.
    pub fn spatial(&self) -> f64 {
        self.spatial
    }

    /// The kernel.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// The most steps in a climb.
    pub fn max_steps(&self) -> usize {
        self.max_steps
    }

    /// Whether the modes are approximate.
    pub fn is_fast(&self) -> bool {
        self.fast
    }

    pub(crate) fn range_of(&self, channel: usize) -> f64 {
        self.range[channel % self.range.len()]
    }
}
