//! Arithmetic on vectors of 32-bit lanes, which may each hold a pair of 16-bit halves.

use fearless_simd::{dispatch, prelude::*};

pub(super) use crate::simd::Ints;
use crate::simd::Level;

pub(super) type LaneMask<S> = <S as Simd>::mask32s;

/// Number of 32-bit lanes in the widest vector.
pub(super) const MOST_LANES: usize = 16;

/// Returns the number of 32-bit lanes in a vector of the SIMD instruction set `level`.
pub(super) fn count(level: Level) -> usize {
    fn of<S: Simd>(_: S) -> usize {
        Ints::<S>::LEN
    }
    dispatch!(level, simd => of(simd))
}

/// Loads a vector of `values`, from the index `first` on.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[i32], first: usize) -> Ints<S> {
    Ints::<S>::from_slice(simd, &values[first..][..Ints::<S>::LEN])
}

/// Returns a vector of the lane indices 0, 1, 2 and so on.
#[inline(always)]
pub(super) fn numbers<S: Simd>(simd: S) -> Ints<S> {
    Ints::<S>::from_fn(simd, |lane| lane as i32)
}

/// Multiplies the 16-bit halves of `a` and `b`, and adds the two products in each lane.
#[inline(always)]
pub(super) fn dot<S: Simd>(a: Ints<S>, b: Ints<S>) -> Ints<S> {
    a.bitcast::<S::i16s>()
        .pairwise_dot_product(b.bitcast::<S::i16s>())
}

/// Returns `sum` plus, in each 32-bit lane, the two products of the 16-bit halves of `a` and `b`.
#[inline(always)]
pub(super) fn add_dot<S: Simd>(sum: Ints<S>, a: Ints<S>, b: Ints<S>) -> Ints<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = sum
        .token()
        .level()
        .as_avx512()
        .filter(|_| Ints::<S>::LEN == 16)
    {
        use std::arch::x86_64::__m512i;
        // The compiler splits this instruction in two, to shorten a chain that is no limit here.
        // Keeping it whole gains 3% with the flat kernel, and 7% with the Gaussian.
        fearless_simd::kernel!(
            #[inline(always)]
            fn fused(token: Avx512, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
                let mut sum = sum;
                // SAFETY: this level includes VNNI, and the instruction touches only these
                // registers.
                unsafe {
                    std::arch::asm!(
                        "vpdpwssd {0}, {1}, {2}",
                        inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b,
                        options(pure, nomem, nostack, preserves_flags)
                    );
                }
                sum
            }
        );
        let native = |lanes: Ints<S>| {
            bytemuck::pod_read_unaligned::<__m512i>(bytemuck::cast_slice(lanes.as_slice()))
        };
        let lanes: [i32; 16] = bytemuck::cast(fused(token, native(sum), native(a), native(b)));
        return Ints::<S>::from_slice(sum.token(), &lanes);
    }
    sum + dot::<S>(a, b)
}

/// Subtracts each 16-bit half of `b` from that of `a`.
#[inline(always)]
pub(super) fn subtract_halves<S: Simd>(a: Ints<S>, b: Ints<S>) -> Ints<S> {
    (a.bitcast::<S::i16s>() - b.bitcast::<S::i16s>()).bitcast()
}

/// Splits `low + 65536 × high` into `[low, high]`, where both are signed and fit in 16 bits.
#[inline(always)]
pub(super) fn split_sum<S: Simd>(sum: Ints<S>) -> [Ints<S>; 2] {
    [(sum << 16) >> 16, (sum + 0x8000) >> 16]
}

/// Returns whether masked operations cost nothing extra, as with AVX-512. Elsewhere a mask is a
/// vector of −1 and 0, and a select costs more than an `and`.
#[inline(always)]
pub(super) fn has_free_masks<S: Simd>() -> bool {
    Ints::<S>::LEN == MOST_LANES
}

/// Returns `values` in the lanes of `mask`, and 0 in the others.
#[inline(always)]
pub(super) fn only<S: Simd>(mask: LaneMask<S>, values: Ints<S>) -> Ints<S> {
    if has_free_masks::<S>() {
        mask.select(values, Ints::<S>::splat(values.token(), 0))
    } else {
        mask.to_vector() & values
    }
}

/// Adds neighbouring lanes, which packs two vectors into one.
#[inline(always)]
pub(super) fn fold<S: Simd>(first: Ints<S>, second: Ints<S>) -> Ints<S> {
    first.unzip_low(second) + first.unzip_high(second)
}

/// Number of points in a quad: a set of points whose vectors of partial sums are reduced into one
/// shared vector before anything else is done with them.
pub(super) const QUAD: usize = 4;

/// Finishes a horizontal sum. Each of `quads` holds the partial sums of four points, and the result
/// has each point's total in one lane.
#[inline(always)]
pub(super) fn fold_quads<S: Simd>(quads: &[Ints<S>]) -> Ints<S> {
    match Ints::<S>::LEN / QUAD {
        1 => quads[0],
        2 => fold::<S>(quads[0], quads[1]),
        _ => fold::<S>(fold::<S>(quads[0], quads[1]), fold::<S>(quads[2], quads[3])),
    }
}

/// Fills `quads` with one vector for every four lanes of `values`, in which each of those four is
/// repeated over a quarter of the lanes. This reverses the layout change of [`fold_quads`].
#[inline(always)]
pub(super) fn spread_to_quads<S: Simd>(values: Ints<S>, quads: &mut [Ints<S>]) {
    let (first, second) = values.interleave(values);
    match Ints::<S>::LEN / QUAD {
        1 => quads[0] = values,
        2 => [quads[0], quads[1]] = [first, second],
        _ => {
            (quads[0], quads[1]) = first.interleave(first);
            (quads[2], quads[3]) = second.interleave(second);
        }
    }
}

/// Divides integers under 2²⁴ by `divisor`, rounding down. No quotient of those is so close to an
/// integer that a float rounds onto it.
#[inline(always)]
pub(super) fn divide_down<S: Simd>(values: Ints<S>, divisor: i32) -> Ints<S> {
    (values.to_float::<S::f32s>() / divisor as f32)
        .floor()
        .to_int()
}

/// A vector of positive divisors, with their reciprocals.
#[derive(Clone, Copy)]
pub(super) struct Divisor<S: Simd> {
    value: Ints<S>,
    reciprocal: S::f32s,
}

impl<S: Simd> Divisor<S> {
    #[inline(always)]
    pub fn new(value: Ints<S>) -> Self {
        let one = S::f32s::splat(value.token(), 1.0);
        Self {
            value,
            reciprocal: one / value.to_float::<S::f32s>(),
        }
    }

    /// Divides `sum` and rounds to the nearest integer, a tie to the even one. The quotient must be
    /// small enough for an `f32` estimate to be within 1 of it.
    #[inline(always)]
    pub fn divide(self, sum: Ints<S>) -> Ints<S> {
        let guess: Ints<S> = (sum.to_float::<S::f32s>() * self.reciprocal)
            .round_ties_even()
            .to_int();
        let twice_rest = (sum - guess * self.value) << 1;
        let odd = guess & 1;
        let is_low = (twice_rest + odd).simd_gt(self.value);
        let is_high = (odd - twice_rest).simd_gt(self.value);
        guess - is_low.to_vector() + is_high.to_vector()
    }
}
