//! Arithmetic on vectors whose lanes each hold a pair of 16-bit coordinates.

use fearless_simd::prelude::*;

/// A lane's sum of this many differences, each under 512, fits in 16 bits.
pub(super) const TERMS_PER_SUM: usize = 64;
/// A point's record, for the most pairs: a weight, x, and both halves of each pair.
pub(super) const MOST_SLOTS: usize = 10;

/// Where the two halves of a pair sit in a record.
#[inline(always)]
pub(super) fn slots<const PAIRS: usize>(pair: usize) -> (usize, usize) {
    (
        2 * pair + 3,
        if pair == PAIRS - 1 { 2 } else { 2 * pair + 4 },
    )
}

/// `sum` plus the products of the halves of `a` and `b`.
#[inline(always)]
pub(super) fn dot<S: Simd>(sum: S::i32s, a: S::i16s, b: S::i16s) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = sum
        .token()
        .level()
        .as_avx512()
        .filter(|_| S::i32s::LEN == 16)
    {
        use std::arch::x86_64::__m512i;
        // The compiler splits this instruction in two to shorten a chain, which costs throughput.
        fearless_simd::kernel!(
            #[inline(always)]
            fn fused(token: Avx512, sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
                let mut sum = sum;
                // SAFETY: this level includes VNNI, and the instruction touches only these registers.
                unsafe {
                    std::arch::asm!("vpdpwssd {0}, {1}, {2}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b, options(pure, nomem, nostack, preserves_flags));
                }
                sum
            }
        );
        let native = |lanes: S::i32s| {
            bytemuck::pod_read_unaligned::<__m512i>(bytemuck::cast_slice(lanes.as_slice()))
        };
        let lanes: [i32; 16] = bytemuck::cast(fused(
            token,
            native(sum),
            native(a.bitcast()),
            native(b.bitcast()),
        ));
        return S::i32s::from_slice(sum.token(), &lanes);
    }
    sum + a.pairwise_dot_product(b)
}

/// Which lanes of a vector are in reach.
#[derive(Clone, Copy)]
pub(super) struct Inside<S: Simd>(pub S::mask32s);

impl<S: Simd> Inside<S> {
    /// AVX-512 adds under a mask for free. Elsewhere a mask is a vector of -1 and 0, and selecting costs extra.
    const IS_FREE: bool = S::i32s::LEN == 16;

    /// `sum` plus `values` in those lanes.
    #[inline(always)]
    pub fn add(self, sum: S::i32s, values: S::i32s) -> S::i32s {
        let zero = S::i32s::splat(sum.token(), 0);
        sum + if Self::IS_FREE {
            self.0.select(values, zero)
        } else {
            self.0.to_vector() & values
        }
    }

    /// `count` plus `one` in those lanes.
    #[inline(always)]
    pub fn count(self, count: S::i32s, one: S::i32s) -> S::i32s {
        if Self::IS_FREE {
            self.add(count, one)
        } else {
            count - self.0.to_vector()
        }
    }
}

/// Adds to `totals` the differences from `point` of `count` samples whose pairs add up to `sums`.
#[inline(always)]
pub(super) fn add_differences<S: Simd, const PAIRS: usize>(
    totals: &mut [S::i32s; MOST_SLOTS],
    count: S::i32s,
    sums: &[S::i32s; PAIRS],
    point: &[S::i32s; PAIRS],
) {
    totals[0] += count;
    for pair in 0..PAIRS {
        // The sums wrapped, but what is left after taking off the point is small and exact.
        let (differences, (low, high)) = (sums[pair] - count * point[pair], slots::<PAIRS>(pair));
        totals[low] += (differences << 16) >> 16;
        totals[high] += (differences + 0x8000) >> 16;
    }
}

/// Adds neighbouring lanes of the first `len` vectors, packing two vectors into one, `rounds` times.
/// Once each vector is down to one lane, their sums stand in order from the first lane on.
#[inline(always)]
pub(super) fn fold<S: Simd>(vectors: &mut [S::i32s], mut len: usize, rounds: u32) {
    for _ in 0..rounds {
        for index in 0..len.div_ceil(2) {
            let (a, b) = (vectors[2 * index], vectors[(2 * index + 1).min(len - 1)]);
            vectors[index] = a.unzip_low(b) + a.unzip_high(b);
        }
        len = len.div_ceil(2);
    }
}
