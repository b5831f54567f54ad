//! Closing the wide gaps between a block's colours, so that one hot pixel needs no wider layout.
//!
//! No point can cross a gap of two radii in a channel, nor see across it. How much wider the gap is
//! therefore changes no step.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::filter::lattice::{Bounds, MOST_UNITS_PER_RADIUS};
use crate::raster::round;

/// Width of the bins that colours are sorted into, in lattice units: at least two radii. Each run
/// of empty bins shrinks to a single one.
const BIN_WIDTH: f64 = (2 * MOST_UNITS_PER_RADIUS) as f64;

/// A bin's index, which may be too large for any integer type, as the bits of an `f64`.
type Bin = u64;

#[inline(always)]
fn bin_of(color: f64) -> f64 {
    // Adding 0 turns −0 into 0.
    round(color / BIN_WIDTH) + 0.0
}

/// The bins that one channel's colours fall in.
#[derive(Clone, Default)]
pub(super) struct Occupied(FxHashSet<Bin>);

impl Occupied {
    /// Marks the bins of all `colors` except NaN.
    pub fn add(&mut self, colors: &[f64]) {
        let mut latest = f64::NAN;
        for &color in colors.iter().filter(|color| !color.is_nan()) {
            let bin = bin_of(color);
            if bin != latest {
                self.0.insert(bin.to_bits());
                latest = bin;
            }
        }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Gives the occupied bins new centres, with at most one empty bin between neighbours.
    pub fn close_gaps(self) -> Closed {
        let mut bins: Vec<f64> = self.0.into_iter().map(f64::from_bits).collect();
        bins.sort_unstable_by(f64::total_cmp);
        let mut centres = FxHashMap::default();
        let mut centre = 0.0;
        for (index, &bin) in bins.iter().enumerate() {
            if index > 0 {
                centre += (bin - bins[index - 1]).min(2.0) * BIN_WIDTH;
            }
            centres.insert(bin.to_bits(), centre);
        }
        Closed {
            centres,
            last_centre: centre,
        }
    }
}

/// Where each bin of one channel lies once the gaps are closed.
pub(super) struct Closed {
    centres: FxHashMap<Bin, f64>,
    last_centre: f64,
}

impl Closed {
    pub fn bounds(&self) -> Bounds {
        Bounds {
            low: -BIN_WIDTH / 2.0,
            high: self.last_centre + BIN_WIDTH / 2.0,
        }
    }

    /// Moves each of `colors` to its bin's new place. NaN is left as it is.
    pub fn apply(&self, colors: &mut [f64]) {
        let mut latest = f64::NAN;
        let mut centre = 0.0;
        for color in colors.iter_mut().filter(|color| !color.is_nan()) {
            let bin = bin_of(*color);
            if bin != latest {
                centre = self.centres[&bin.to_bits()];
                latest = bin;
            }
            *color = *color - bin * BIN_WIDTH + centre;
        }
    }
}
