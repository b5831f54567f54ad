//! Whether float samples are those of a photo, from 0 to 1. Resizing and sharpening push a few
//! outside.

use rayon::prelude::*;

use super::Raster;

/// No sample of a photo lies further outside. Lanczos resampling overshoots a white corner by 0.28.
const FURTHEST: f64 = 0.3;
/// What lies outside adds up to no more than this share of what lies inside. Enlarged white text on
/// black stays under it, and data centred on zero is far above.
const LARGEST_SHARE: f64 = 0.1;
/// Sums are whole numbers of this part of white, so that they do not depend on their order.
const UNITS_PER_WHITE: f64 = 65536.0;

/// How far samples lie outside 0 to 1. Those of the parts of an image add up.
#[derive(Debug, Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Overshoot {
    furthest: f64,
    outside: u64,
    inside: u64,
}

impl Overshoot {
    /// Of these bands, in the pixels with data.
    pub fn of_image(image: &Raster, bands: &[usize], valid: Option<&[bool]>) -> Self {
        let of_row = |y: usize| {
            let pixels = y * image.width()..(y + 1) * image.width();
            let mut overshoot = Self::default();
            for pixel in pixels.filter(|&pixel| valid.is_none_or(|valid| valid[pixel])) {
                for band in bands {
                    let value = image.samples.get(pixel * image.bands() + band);
                    overshoot = overshoot.and(Self::of(value));
                }
            }
            overshoot
        };
        (0..image.height())
            .into_par_iter()
            .map(of_row)
            .reduce(Self::default, Self::and)
    }

    /// Of one sample.
    pub fn of(value: f64) -> Self {
        let inside = value.clamp(0.0, 1.0);
        let furthest = (value - inside).abs();
        let units = |value: f64| u64::from((value * UNITS_PER_WHITE) as u32);
        Self {
            furthest,
            outside: units(furthest.min(1.0)),
            inside: units(inside),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            furthest: self.furthest.max(other.furthest),
            outside: self.outside.saturating_add(other.outside),
            inside: self.inside.saturating_add(other.inside),
        }
    }

    /// Whether the samples may be clipped to 0 to 1. It holds for every part of a photo.
    pub fn is_near(&self) -> bool {
        self.furthest <= FURTHEST
    }

    /// Whether a whole image of these samples is taken for a photo.
    pub fn is_slight(&self) -> bool {
        self.is_near() && self.outside as f64 <= LARGEST_SHARE * self.inside as f64
    }
}
