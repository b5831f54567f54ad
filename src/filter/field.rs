//! The modes as later stages read them: a row at a time, from an image that may be borrowed.

use super::lattice::Lattice;
use super::shifts::Shifts;
use crate::options::{Settings, auto};
use crate::raster::Colors;

pub(crate) struct ModeField<'a> {
    pub(super) lattice: Lattice<'a>,
    pub(super) settings: &'a Settings,
    pub(super) shifts: &'a Shifts,
}

impl ModeField<'_> {
    pub fn settings(&self) -> &Settings {
        self.settings
    }

    /// The image that was filtered.
    pub fn colors(&self) -> &Colors<'_> {
        self.lattice.colors()
    }

    /// The image's width and height.
    pub fn size(&self) -> [usize; 2] {
        self.lattice.size()
    }

    pub fn channels(&self) -> usize {
        self.lattice.channels()
    }

    /// The lattice units in one range.
    pub fn units_per_range(&self) -> f64 {
        self.lattice.radius()
    }

    /// For each channel, the limits beyond which a sample is too far out to count in a mean.
    pub fn tame_limits(&self) -> Vec<[f64; 2]> {
        auto::tame_limits(self.colors(), |channel| self.settings.range_of(channel))
    }

    /// Fills `out` with the modes' colours in lattice units, for the pixels of row `y` from column
    /// `x` on: all of one channel, then all of the next. A pixel with no data is NaN.
    #[inline(always)]
    pub fn read_colors(&self, x: usize, y: usize, out: &mut [f64]) {
        self.lattice.read(x, y, out);
        self.add_shifts(x, y, out);
    }

    #[inline(always)]
    pub(super) fn add_shifts(&self, x: usize, y: usize, colors: &mut [f64]) {
        let len = colors.len() / self.channels();
        for (channel, colors) in colors.chunks_exact_mut(len).enumerate() {
            self.shifts.add_to(x, y, channel, colors);
        }
    }
}
