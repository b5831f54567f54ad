//! Decides whether float samples are a photo on a scale from 0 to 1. Resizing and sharpening push a
//! few samples of a photo outside that range, so a small overshoot is allowed.

use super::Frame;
use crate::parallel;

/// The furthest that any sample of a float image may lie outside 0 to 1, for the image to be taken
/// for a photo. Lanczos resampling overshoots a white corner by 0.28. A larger value takes more
/// images of measured data for photos.
const FURTHEST: f64 = 0.3;
/// Limit on how much a float image may overshoot 0 to 1 and still be taken for a photo: the sum of
/// its samples' distances from that range, divided by the sum of the samples clamped to it.
/// Enlarged white text on black stays under it, and data that is centred on zero is far above.
const LARGEST_SHARE: f64 = 0.1;
/// The integer that stands for a sample value of 1 (white) in the fixed-point sums that measure how
/// far floats lie outside 0 to 1. With integers, the order of adding does not matter.
const UNITS_PER_WHITE: f64 = 65536.0;

/// A summary of how far an image's float samples lie outside 0 to 1, which decides whether it is
/// taken for a photo. Summaries of an image's parts can be combined.
#[derive(Debug, Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Overshoot {
    /// The largest distance of any sample from the range 0 to 1.
    furthest: f64,
    /// Sum of the samples' distances from the range 0 to 1, each capped at 1. It is in fixed point,
    /// with [`UNITS_PER_WHITE`] standing for 1.
    outside: u64,
    /// Sum of the samples after clamping them to the range 0 to 1. It is in fixed point, with
    /// [`UNITS_PER_WHITE`] standing for 1.
    inside: u64,
}

impl Overshoot {
    /// Measures how far the samples in the given `bands` of an image lie outside 0 to 1, over the
    /// pixels that are `valid`.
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
        let rows = parallel::map(image.shape.height, &of_row);
        rows.into_iter().fold(Self::default(), Self::and)
    }

    /// Measures how far a single sample lies outside 0 to 1.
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

    /// Combines two summaries of how far samples lie outside 0 to 1, into that of both sets of
    /// samples.
    pub fn and(self, other: Self) -> Self {
        Self {
            furthest: self.furthest.max(other.furthest),
            outside: self.outside.saturating_add(other.outside),
            inside: self.inside.saturating_add(other.inside),
        }
    }

    /// Returns whether every sample is close enough to the range 0 to 1 to be clamped to it. If
    /// that holds for an image, it holds for each of its parts.
    pub fn is_near(&self) -> bool {
        self.furthest <= FURTHEST
    }

    /// Returns whether a whole image's float samples leave the range 0 to 1 so little, both at
    /// worst and in total, that it is taken for a photo.
    pub fn is_slight(&self) -> bool {
        self.is_near() && self.outside as f64 <= LARGEST_SHARE * self.inside as f64
    }
}
