//! What is known of the samples when a step is compiled.

use super::points::FIRST_SLOT;
use crate::filter::engine::planes::Layout;

/// The most planes that have code of their own, with their sums in registers.
pub(super) const MOST_FIXED_PLANES: usize = 7;
pub(super) const MOST_FIXED_FIELDS: usize = FIRST_SLOT + 2 * MOST_FIXED_PLANES;
pub(super) const MOST_ROWS_AT_ONCE: usize = 4;

pub(super) trait Variant: 'static {
    const LAYOUT: Layout;
    const PLANES: Option<usize>;
    /// The rows that are scanned together. Sums that are not in registers are loaded once for them
    /// all.
    const ROWS_AT_ONCE: usize = match Self::PLANES {
        Some(..=3) => 2,
        Some(_) => 1,
        None => MOST_ROWS_AT_ONCE,
    };
}

pub(super) struct Paired<const PLANES: usize>;
pub(super) struct AnyPaired;
pub(super) struct AnySingle;

impl<const PLANES: usize> Variant for Paired<PLANES> {
    const LAYOUT: Layout = Layout::Paired;
    const PLANES: Option<usize> = Some(PLANES);
}

impl Variant for AnyPaired {
    const LAYOUT: Layout = Layout::Paired;
    const PLANES: Option<usize> = None;
}

impl Variant for AnySingle {
    const LAYOUT: Layout = Layout::Single;
    const PLANES: Option<usize> = None;
}
