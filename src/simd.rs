//! Selects the processor's vector instruction set at run time.

use std::sync::LazyLock;

pub(crate) use fearless_simd::Level;

/// A vector of 32-bit integers, as wide as the instruction set `S` allows.
pub(crate) type Ints<S> = <S as fearless_simd::Simd>::i32s;

/// Returns the names and levels of the instruction sets that this processor supports, widest first.
pub(crate) fn levels() -> Vec<(&'static str, Level)> {
    #[allow(
        unused_variables,
        reason = "other processors have the scalar level alone"
    )]
    let best = Level::new();
    let all = [
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx512", best.as_avx512().map(Level::Avx512)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("avx2", best.as_avx2().map(Level::Avx2)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse4", best.as_sse4_2().map(Level::Sse4_2)),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        ("sse2", best.as_sse2().map(Level::Sse2)),
        #[cfg(target_arch = "aarch64")]
        ("neon", best.as_neon().map(Level::Neon)),
        ("scalar", Some(Level::fallback())),
    ];
    all.into_iter()
        .filter_map(|(name, level)| Some((name, level?)))
        .collect()
}

/// Returns the instruction set to use. It is the one that the environment variable `MODESEEK_SIMD`
/// names if the processor supports that, and otherwise the widest.
pub(crate) fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let (levels, wanted) = (levels(), std::env::var("MODESEEK_SIMD").unwrap_or_default());
        levels
            .iter()
            .find(|(name, _)| *name == wanted)
            .unwrap_or(&levels[0])
            .1
    });
    *LEVEL
}

/// Runs `work`, letting the compiler auto-vectorise it with the instructions of `level`.
///
/// Only code that is inlined into `work` benefits. So write inner loops with `for`: the compiler
/// may not inline `for_each`, which then stays scalar.
#[inline(always)]
#[allow(unused_variables, reason = "other processors have one level")]
pub(crate) fn widened<R>(level: Level, work: impl FnOnce() -> R) -> R {
    // The work is compiled once for each arm. Narrower levels would gain little from a copy.
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    match level {
        Level::Avx512(simd) => return fearless_simd::Simd::vectorize(simd, work),
        Level::Avx2(simd) => return fearless_simd::Simd::vectorize(simd, work),
        _ => {}
    }
    work()
}

/// Calls `work` with `factor`, compiled once more for each of the small factors by which photos
/// are usually reduced. Loops with such a stride are vectorised only if it is a constant.
#[inline(always)]
pub(crate) fn with_constant<R>(factor: usize, work: impl FnOnce(usize) -> R) -> R {
    match factor {
        2 => work(2),
        3 => work(3),
        4 => work(4),
        _ => work(factor),
    }
}
