//! The fast mode's vector code, written once for every width.

mod climbs;
mod follow;

use fearless_simd::prelude::*;

pub(super) use climbs::{SparseClimber, Starter};
pub(super) use follow::{Surroundings, follow};

use super::rule::RADIUS;

type Shorts<S> = <S as Simd>::i16s;
/// Squared distances.
type Squares<S> = <S as Simd>::u16s;

/// The 16-bit lanes of the widest vector.
pub(super) const MOST_LANES: usize = 32;

/// A difference, given with a radius added. One of a radius or more, of either sign, is a radius.
#[inline(always)]
fn bounded<S: Simd>(raised: Shorts<S>) -> Shorts<S> {
    let capped = raised.bitcast::<Squares<S>>().min(2 * RADIUS as u16);
    capped.bitcast::<Shorts<S>>() - RADIUS
}

/// `sum` plus the square of a bounded difference along one of so many `channels`.
#[inline(always)]
fn add_square<S: Simd>(sum: Squares<S>, difference: Shorts<S>, channels: usize) -> Squares<S> {
    let square: Squares<S> = (difference * difference).bitcast();
    // A few cannot overflow, and more of the processor's ports can add plainly.
    match channels {
        ..=3 => sum + square,
        _ => sum.saturating_add(square),
    }
}

/// Loads a vector of `values`, from the index `first` on.
#[inline(always)]
fn load_shorts<S: Simd>(simd: S, values: &[i16], first: usize) -> Shorts<S> {
    Shorts::<S>::from_slice(simd, &values[first..first + Shorts::<S>::LEN])
}
