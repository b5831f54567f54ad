//! Closing the wide gaps between a block's colours, so that one hot pixel needs no wider layout.
//!
//! No point can cross a gap of two radii in a channel, nor see across it. How much wider the gap is
//! therefore changes no step.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::filter::lattice::{Bounds, MOST_UNITS_PER_RADIUS};
use crate::raster::round;

/// Width of the bins that a channel's values are sorted into to find empty intervals, in
/// fixed-point units: at least two kernel radii. Each run of empty bins shrinks to a single one.
const BIN_WIDTH: f64 = (2 * MOST_UNITS_PER_RADIUS) as f64;

/// The index of a histogram bin of one colour channel. It may be too large for any integer type, so
/// it is stored as the bits of an `f64`.
type Bin = u64;

#[inline(always)]
fn bin_of(color: f64) -> f64 {
    // Adding 0 turns −0 into 0.
    round(color / BIN_WIDTH) + 0.0
}

/// The set of coarse histogram bins that hold at least one of a channel's values.
#[derive(Clone, Default)]
pub(super) struct Occupied(FxHashSet<Bin>);

impl Occupied {
    /// Records the histogram bin of each of `colors` as occupied. NaN is skipped.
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

    /// Returns a remapping of the channel's values that moves its occupied histogram bins together,
    /// until at most one empty bin lies between neighbours.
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

/// A remapping of one channel's values that shrinks the wide empty intervals between them. It holds
/// the new centre of each occupied histogram bin.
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

    /// Remaps `colors` in place, so that the wide empty intervals between them shrink: each moves
    /// with its histogram bin to that bin's new centre. NaN is left as it is.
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
