//! Cross-fading two images by a weight for each pixel.

use super::{SampleType, Stored, low_bits};
use crate::simd;

/// Moves each pixel of `samples` towards that of `targets` by its entry in `shares`: not at all at
/// 0, and all the way at 1. A pixel has `bands` samples. Where the mixture would not be finite, the
/// target is taken.
pub(crate) fn blend<T: Stored>(samples: &mut [T], targets: &[T], shares: &[f32], bands: usize) {
    if (T::TYPE, bands) == (SampleType::U8, 3) {
        let pixels = bytemuck::cast_slice_mut(samples).as_chunks_mut().0;
        return blend_photo(pixels, bytemuck::cast_slice(targets).as_chunks().0, shares);
    }
    let pixels = samples
        .chunks_exact_mut(bands)
        .zip(targets.chunks_exact(bands));
    for ((pixel, targets), &share) in pixels.zip(shares).filter(|(_, share)| **share > 0.0) {
        for (sample, &target) in pixel.iter_mut().zip(targets) {
            let mixed = sample.to_f64() + f64::from(share) * (target.to_f64() - sample.to_f64());
            *sample = match share < 1.0 && mixed.is_finite() {
                true => T::nearest(mixed),
                false => target,
            };
        }
    }
}

/// Moves each pixel of 8-bit colour towards that of `targets` by its entry in `shares`, from 0 to 1.
/// Fixed point is several times as fast as the general case, and within one level of it.
fn blend_photo(pixels: &mut [[u8; 3]], targets: &[[u8; 3]], shares: &[f32]) {
    simd::widened(
        simd::level(),
        #[inline(always)]
        || {
            for ((pixel, target), share) in pixels.iter_mut().zip(targets).zip(shares) {
                let share = low_bits(256.0 * share) as u16;
                for (sample, &target) in pixel.iter_mut().zip(target) {
                    let mixed = (256 - share) * u16::from(*sample) + share * u16::from(target);
                    *sample = ((mixed + 128) >> 8) as u8;
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    #[test]
    fn a_photo_is_blended_like_any_other_image() {
        let rng = &mut StdRng::seed_from_u64(1);
        let [mut photo, targets] =
            [0; 2].map(|_| Vec::from_iter((0..900).map(|_| rng.random::<u8>())));
        let shares =
            Vec::from_iter((0..300).map(|_| rng.random_range(-0.5..1.5f32).clamp(0.0, 1.0)));
        let [mut floats, float_targets] =
            [&photo, &targets].map(|bytes| Vec::from_iter(bytes.iter().copied().map(f64::from)));
        super::blend(&mut photo, &targets, &shares, 3);
        super::blend(&mut floats, &float_targets, &shares, 3);
        for (index, (&byte, float)) in photo.iter().zip(floats).enumerate() {
            let allowed = if shares[index / 3].fract() == 0.0 {
                0.0
            } else {
                1.0
            };
            assert!((f64::from(byte) - float).abs() <= allowed);
        }
    }
}
