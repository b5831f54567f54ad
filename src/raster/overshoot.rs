//! Whether float samples are those of a photo, from 0 to 1. Resizing and sharpening push a few
//! outside.

use rayon::prelude::*;

use super::Frame;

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
    pub fn of_image(image: &Frame, bands: &[usize], valid: Option<&[bool]>) -> Self {
        let width = image.shape.width;
        let of_row = |y: usize| {
            let mut overshoot = Self::default();
            for x in (0..width).filter(|x| valid.is_none_or(|valid| valid[y * width + x])) {
                for &band in bands {
                    overshoot = overshoot.and(Self::of(image.sample([x, y], band)));
                }
            }
            overshoot
        };
        (0..image.shape.height)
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
