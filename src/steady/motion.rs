//! Estimates the global motion between two frames: a shift by whole pixels, and a brightness gain.
//!
//! The shift is found by a logarithmic search, as in block matching. Its cost is the truncated
//! absolute difference in brightness at a sparse grid of pixels, the probes.

use std::ops::Range;

use super::levels::Levels;
use crate::raster::median;

/// Number of pixels, across and down the frame, that are sampled to estimate camera movement. More
/// are slower and less affected by noise. Set by hand.
const PROBES: [usize; 2] = [48, 32];
/// Cap on the brightness difference that one sampled pixel adds to the cost of a candidate camera
/// movement. One unit is about the least colour difference between two regions. A larger value
/// gives a passing object more influence on the estimate. Set by hand.
const MAX_PROBE_COST: f32 = 3.0;
/// Threshold for accepting a camera movement: the mismatch between the two frames must fall under
/// this fraction of the mismatch with no movement. A larger value takes noise for movement more
/// often. Set by hand.
const MAX_COST_RATIO: f32 = 0.9;
/// The step lengths of the search for the camera's movement between two frames, in pixels, from
/// coarse to fine.
const SEARCH_STEPS: [isize; 6] = [32, 16, 8, 4, 2, 1];
/// Least brightness of a pixel that is used to estimate the brightness ratio between two frames. It
/// is summed over the channels, in each of which white is 12. The ratio between darker pixels is
/// mostly noise. Set by hand.
const MIN_BRIGHTNESS: f32 = 2.0;
/// Least relative change in brightness between two frames that is compensated as a fade. A smaller
/// change is left to add up over several frames. Set by hand.
const MIN_GAIN_CHANGE: f32 = 0.006;
/// Largest factor by which brightness may rise or fall in one frame of a fade. After a larger jump
/// the regions are better found again. Set by hand.
const MAX_GAIN: f32 = 2.5;

/// The number of pixels by which an image's content has moved to the right and down.
pub(super) type Shift = [isize; 2];

/// Returns the positions, on an axis of `len` pixels, whose content was already in view before it
/// moved by `shift`.
pub(super) fn moved_range(len: usize, shift: isize) -> Range<usize> {
    let moved = |at: usize| at.saturating_add_signed(shift).min(len);
    moved(0)..moved(len)
}

/// Returns the positions, on an axis of `len` pixels, whose content is still in view after it has
/// moved by `shift`.
pub(super) fn source_range(len: usize, shift: isize) -> Range<usize> {
    moved_range(len, -shift)
}

/// How the camera and the light have changed between two frames.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Motion {
    /// How far the image's content has moved between the two frames, in pixels to the right and
    /// down.
    pub shift: Shift,
    /// The factor by which the brightness has changed.
    pub gain: f32,
}

impl Motion {
    /// The motion of a still camera in constant light.
    pub const NONE: Self = Self {
        shift: [0, 0],
        gain: 1.0,
    };

    /// Estimates the translation and the brightness ratio from the frame `before` to `now`. The
    /// search starts at no shift or at `guess`, whichever fits better. The ratio is 1 unless
    /// `allows_gain` is true.
    pub fn estimate(now: &Levels, before: &Levels, guess: Shift, allows_gain: bool) -> Self {
        // Each shift gets a gain fitted to it. A gain fitted to a wrong shift would favour that shift.
        let evaluate = |shift: Shift| {
            let probes = probes(now, before, shift);
            let gain = if allows_gain { gain_of(&probes) } else { 1.0 };
            let cost_of = |[new, old]: &[f32; 2]| (new - gain * old).abs().min(MAX_PROBE_COST);
            let cost = match 2 * probes.len() > PROBES[0] * PROBES[1] {
                true => probes.iter().map(cost_of).sum::<f32>() / probes.len() as f32,
                false => f32::INFINITY,
            };
            (Self { shift, gain }, cost)
        };
        let cheaper = |a: (Self, f32), b: (Self, f32)| if b.1 < a.1 { b } else { a };
        let (still, still_cost) = evaluate([0, 0]);
        let (mut best, mut cost) = cheaper((still, still_cost), evaluate(guess));
        for step in SEARCH_STEPS {
            loop {
                let [x, y] = best.shift;
                let around = [[x - step, y], [x + step, y], [x, y - step], [x, y + step]];
                (best, cost) = around.into_iter().map(evaluate).fold((best, cost), cheaper);
                if best.shift == [x, y] {
                    break;
                }
            }
        }
        if cost < MAX_COST_RATIO * still_cost {
            best
        } else {
            still
        }
    }
}

/// Returns the brightness at a sparse grid of pixels in `now`, each paired with the brightness of
/// the same content in `before`, assuming that it moved by `shift`. Pixels whose content was out of
/// view are left out.
fn probes(now: &Levels, before: &Levels, shift: Shift) -> Vec<[f32; 2]> {
    let size = now.size();
    let brightness = |levels: &Levels, [x, y]: [usize; 2]| {
        let channels = 0..levels.channels;
        channels.map(|channel| levels.row(y, channel)[x]).sum()
    };
    let probe = |index: usize| {
        let (column, row) = (index % PROBES[0], index / PROBES[0]);
        // Rows and columns are staggered, so that no straight edge slips between the probes.
        let position = [column * PROBES[1] + row, row * PROBES[0] + column];
        let pixel = [0, 1].map(|axis| position[axis] * size[axis] / (PROBES[0] * PROBES[1]));
        let earlier = [0, 1].map(|axis| pixel[axis].wrapping_add_signed(-shift[axis]));
        (earlier[0] < size[0] && earlier[1] < size[1])
            .then(|| [brightness(now, pixel), brightness(before, earlier)])
    };
    (0..PROBES[0] * PROBES[1]).filter_map(probe).collect()
}

/// Returns the median ratio of new to old brightness over `probes`, which hold both values for
/// sampled pixels of two frames. Returns 1 if too few of them are lit, or if the ratio is too close
/// to 1 or too far from it to be a fade.
fn gain_of(probes: &[[f32; 2]]) -> f32 {
    let lit = probes.iter().filter(|&&[_, old]| old > MIN_BRIGHTNESS);
    let ratios = Vec::from_iter(lit.map(|[new, old]| new / old));
    let gain = (ratios.len() > PROBES[0]).then(|| median(ratios.into_iter()));
    let is_fade = |gain: &f32| {
        (gain - 1.0).abs() > MIN_GAIN_CHANGE && (MAX_GAIN.recip()..MAX_GAIN).contains(gain)
    };
    gain.filter(is_fade).unwrap_or(1.0)
}
