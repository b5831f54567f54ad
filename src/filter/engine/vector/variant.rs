//! The properties of the samples that the vector code is specialised for at compile time.

use super::points::FIRST_SLOT;
use crate::filter::engine::planes::Packing;

/// Largest number of packed 32-bit values per sample for which specialised code is compiled, which
/// keeps its sums in registers.
pub(super) const MOST_FIXED_PLANES: usize = 7;
pub(super) const MOST_FIXED_FIELDS: usize = FIRST_SLOT + 2 * MOST_FIXED_PLANES;
pub(super) const MOST_ROWS_AT_ONCE: usize = 4;

/// The way in which samples are packed into 32-bit values, and perhaps the number of values that
/// each takes, as compile-time constants.
pub(super) trait Variant: 'static {
    const LAYOUT: Packing;
    /// Number of packed 32-bit values that each sample takes, or `None` if it is known only at run
    /// time.
    const PLANES: Option<usize>;
    /// Number of rows of the kernel's window that are scanned together. Sums that are not in
    /// registers are loaded once for them all.
    const ROWS_AT_ONCE: usize = match Self::PLANES {
        Some(..=3) => 2,
        Some(_) => 1,
        None => MOST_ROWS_AT_ONCE,
    };
}

/// A marker for samples that take `PLANES` 32-bit values each, with two 16-bit coordinates in each
/// value.
pub(super) struct Paired<const PLANES: usize>;
/// A marker for samples that take any number of 32-bit values, with two 16-bit coordinates in each.
pub(super) struct AnyPaired;
/// A marker for samples that take any number of 32-bit values, with one coordinate in each.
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
