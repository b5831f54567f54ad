//! The properties of the samples that the vector code is specialised for at compile time.

use super::points::FIRST_SLOT;
use crate::filter::engine::planes::Packing;

/// Largest number of planes that has specialised code, which keeps its sums in registers.
pub(super) const MOST_FIXED_PLANES: usize = 7;
pub(super) const MOST_FIXED_FIELDS: usize = FIRST_SLOT + 2 * MOST_FIXED_PLANES;
pub(super) const MOST_ROWS_AT_ONCE: usize = 4;

/// A layout of the samples, and perhaps their number of planes, as compile-time constants.
pub(super) trait Variant: 'static {
    const LAYOUT: Packing;
    /// Number of planes, or `None` if it is known only at run time.
    const PLANES: Option<usize>;
    /// Number of rows that are scanned together. Sums that are not in registers are loaded once for
    /// them all.
    const ROWS_AT_ONCE: usize = match Self::PLANES {
        Some(..=3) => 2,
        Some(_) => 1,
        None => MOST_ROWS_AT_ONCE,
    };
}

/// The paired layout with a fixed number of planes.
pub(super) struct Paired<const PLANES: usize>;
/// The paired layout with any number of planes.
pub(super) struct AnyPaired;
/// The layout with one slot in each value, with any number of planes.
pub(super) struct AnySingle;

impl<const PLANES: usize> Variant for Paired<PLANES> {
    const LAYOUT: Packing = Packing::Paired;
    const PLANES: Option<usize> = Some(PLANES);
}

impl Variant for AnyPaired {
    const LAYOUT: Packing = Packing::Paired;
    const PLANES: Option<usize> = None;
}

impl Variant for AnySingle {
    const LAYOUT: Packing = Packing::Single;
    const PLANES: Option<usize> = None;
}
