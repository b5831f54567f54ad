//! The fast mode's vector code, written once for every width.

mod climbs;
mod follow;

use fearless_simd::prelude::*;

pub(super) use climbs::{SparseClimber, Starter};
pub(super) use follow::{Surroundings, follow};

use super::rule::RADIUS;

type Shorts<S> = <S as Simd>::i16s;
/// A vector of squared distances.
type Squares<S> = <S as Simd>::u16s;

/// Number of 16-bit lanes in the widest vector.
pub(super) const MOST_LANES: usize = 32;

/// Takes a colour difference to which the kernel's [`RADIUS`] has been added, and returns the plain
/// difference. One of a radius or more, of either sign, comes out as a radius in size, so it is
/// still outside the kernel and its square fits 16 bits.
#[inline(always)]
fn bounded<S: Simd>(raised: Shorts<S>) -> Shorts<S> {
    let capped = raised.bitcast::<Squares<S>>().min(2 * RADIUS as u16);
    capped.bitcast::<Shorts<S>>() - RADIUS
}

/// Adds the square of one channel's `difference`, at most the kernel's radius in size, to the
/// squared distance `sum`. It saturates if there are so many `channels` that the sum could
/// overflow.
#[inline(always)]
fn add_square<S: Simd>(sum: Squares<S>, difference: Shorts<S>, channels: usize) -> Squares<S> {
    let square: Squares<S> = (difference * difference).bitcast();
    // Three squares cannot overflow, and a plain add runs on more of the processor's ports than a
    // saturating one.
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
