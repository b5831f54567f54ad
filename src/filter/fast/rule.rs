//! The constants and the derived parameters of the fast mode. The scalar reference in
//! `filter/tests/fast.rs` spells out how they are used.

pub(in crate::filter) use crate::filter::lattice::FAST_RADIUS as RADIUS;
use crate::options::{Climbing, Kernel};

/// The square of the kernel's radius in the fast mode's fixed-point units. A sample at this squared
/// distance or beyond has no weight.
pub(in crate::filter) const OUT_OF_REACH: i16 = RADIUS * RADIUS;
/// Largest difference in one channel, in lattice units (fixed point, 64 to the kernel's radius),
/// for which the low 16 bits of two colours tell whether they are within the kernel's radius of
/// each other. Colours that differ by a multiple of 2¹⁶ look equal in 16 bits, so any that differ
/// by more than this are excluded explicitly. A climb moves about 1,000 units at most, so it is
/// enough to compare with the colour at its start.
pub(in crate::filter) const MAX_WRAPPED_DIFFERENCE: f64 = (1 << 15) as f64;
/// Side, in samples, of a patch: the square of the subsampled image that the fast mode scans at
/// once. The kernel's window is one patch, or two by two.
pub(in crate::filter) const PATCH: usize = 8;
/// Largest spatial radius, in pixels, for which the fast mode subsamples the kernel's window to
/// 8 × 8 samples rather than 16 × 16. Beyond it, 8 × 8 would skip so many pixels that the result
/// has blotches.
const WIDE_RADIUS: f64 = 8.0;
/// Factor by which the fast mode lengthens each mean shift step (over-relaxation). Below 2, a step
/// is still sure to raise the density. Set by hand: a larger value crosses a slope in fewer steps,
/// and overshoots a mode more.
pub(in crate::filter) const STRETCH: f32 = 1.375;
/// Factor by which the fast mode multiplies the tolerance, the step length under which mean shift
/// has converged. Set by hand: a larger value ends climbs sooner, and further from their modes.
const HASTE: f64 = 3.5;
/// Largest number of mean shift steps from one pixel in the fast mode. Hardly any would take more.
const MOST_STEPS: usize = 12;
/// Largest number of mean shift steps, in the fast mode, of a pixel that climbs itself because no
/// leader (a pixel on a coarse grid whose mode is found first) near it has a similar colour. It is
/// doubled at a spatial radius over 8. Such a pixel has few similar neighbours, so more steps
/// change little.
const LONE_STEPS: usize = 2;
/// Squared distance in colour, in lattice units (fixed point, 64 to the kernel's radius), under
/// which a pixel may take the mode of a nearby leader (a pixel on a coarse grid whose mode is found
/// first).
pub(in crate::filter) const CLOSE: i16 = OUT_OF_REACH;
/// Weight of the squared distance in position, relative to that in colour, when a pixel chooses
/// which of the nearby leaders (pixels on a coarse grid whose modes are found first) to take its
/// mode from. By colour alone, noise makes soft edges jagged, and the extra length of border gets
/// faint objects merged away. A larger value gives smoother borders, but draws them towards the
/// grid. Chosen on noisy discs and on camera photos.
const POSITION_WEIGHT: f64 = 4.0;
/// Spacing of the leaders (pixels on a grid whose modes are found first), in pixels, from which
/// borders that are drawn towards their grid show as steps. Chosen by eye, on paintings of skies.
const VISIBLE_STEP: usize = 6;
/// Squared distance in colour, in lattice units (fixed point, 64 to the kernel's radius), under
/// which the modes of two neighbouring points of the fast mode's coarse grid count as one smooth
/// gradient. A pixel between them blends their modes, so that a sky shows no grid. Set by hand: a
/// larger value blurs fainter edges.
pub(in crate::filter) const SAME_SLOPE: i16 = 30 * 30;
/// Number of fractional bits in the bilinear weights that blend the modes of a coarse grid. Along
/// each axis, the weights of two neighbouring grid points add up to 2 to this power.
pub(in crate::filter) const SHARE_BITS: u32 = 4;

/// The parameters of the fast mode for one set of options.
#[derive(Debug, Clone)]
pub(in crate::filter) struct FastRule {
    /// Number of samples along a side of the square window that one mean shift step scans.
    pub window: usize,
    /// Distance between neighbouring samples of the subsampled image, in pixels.
    pub sample_step: usize,
    /// Distance between neighbouring samples of the subsampled image, in lattice units (fixed
    /// point, 64 to the kernel's radius).
    pub pitch: i32,
    /// Distance between neighbouring leaders (pixels on a coarse grid whose modes are found first),
    /// in pixels, or `None` if every pixel climbs.
    pub leader_step: Option<usize>,
    /// Factor that turns a pixel's squared distance from a leader (a pixel on a coarse grid whose
    /// mode is found first), measured in sixteenths of the grid's spacing, into a penalty on their
    /// squared fixed-point distance in colour. The pixel takes its mode from the leader with the
    /// least sum.
    pub position_gain: i16,
    /// Whether the leaders (pixels on a grid whose modes are found first) lie so far apart that
    /// borders must not follow their grid.
    has_visible_grid: bool,
    pub kernel: Kernel,
    /// The convergence threshold: a climb ends after a step whose squared length, in fixed-point
    /// units, is below it.
    pub least_step: i32,
    pub max_steps: usize,
    /// Largest number of mean shift steps of a pixel that climbs itself, because no leader (a pixel
    /// on a coarse grid whose mode is found first) near it has a similar colour.
    pub lone_steps: usize,
}

impl FastRule {
    pub fn new(climbing: &Climbing) -> Self {
        let spatial = climbing.spatial;
        let radius = f64::from(RADIUS);
        let [window, lone_steps] = match spatial <= WIDE_RADIUS {
            true => [PATCH, LONE_STEPS],
            false => [2 * PATCH, 2 * LONE_STEPS],
        };
        let sample_step = (2.0 * spatial / window as f64).ceil();
        // At a wide radius climbs are few anyway, and closer leaders keep smaller objects.
        let leader_step = (0.5 * spatial).min(4.0 + spatial / 8.0) as usize;
        let units_per_share = radius * leader_step as f64 / spatial / f64::from(1 << SHARE_BITS);
        let has_visible_grid = leader_step >= VISIBLE_STEP;
        let position_weight = if has_visible_grid {
            0.0
        } else {
            POSITION_WEIGHT
        };
        let leader_step = Some(leader_step).filter(|&step| step > 1);
        let shortest = HASTE * climbing.tolerance * radius;
        let max_steps = climbing.max_steps.min(MOST_STEPS);
        Self {
            window,
            sample_step: sample_step as usize,
            pitch: (radius * sample_step / spatial).round() as i32,
            leader_step,
            position_gain: (position_weight * units_per_share * units_per_share).round() as i16,
            has_visible_grid,
            kernel: climbing.kernel,
            least_step: ((shortest * shortest).ceil() as i32).max(1),
            max_steps,
            lone_steps: leader_step.map_or(max_steps, |_| max_steps.min(lone_steps)),
        }
    }

    /// Returns one channel of a leader's anchor: the colour with which pixels compare theirs, when
    /// they choose the leader whose mode they take. `start` is the leader's own colour.
    ///
    /// On a fine grid the anchor is the mode, which keeps faint objects whole. On a coarse one it
    /// stays near the start, so that borders follow the picture's contours between the leaders.
    #[inline(always)]
    pub fn anchor(&self, start: i16, mode: i16) -> i16 {
        match self.has_visible_grid {
            true => start.wrapping_add(mode.wrapping_sub(start) / 4),
            false => mode,
        }
    }

    /// Returns the greatest distance, in pixels, from which a sample can affect a pixel's mode.
    pub fn margin(&self) -> usize {
        let radius = f64::from(RADIUS) * self.sample_step as f64 / f64::from(self.pitch);
        let climb = (f64::from(STRETCH) * self.max_steps as f64 + 1.0) * radius;
        climb.ceil() as usize + self.sample_step + self.leader_step.unwrap_or(0)
    }

    /// Converts `phase`, the number of pixels by which a pixel lies after a sample of the
    /// subsampled image, to lattice units (fixed point, 64 to the kernel's radius).
    #[inline(always)]
    pub fn offset(&self, phase: u32) -> i32 {
        (phase * self.pitch as u32 / self.sample_step as u32) as i32
    }
}

/// Returns a penalty on the squared distance between two full-precision values of a channel:
/// [`OUT_OF_REACH`], which excludes the sample, if they are too far apart to be compared in 16
/// bits, and 0 otherwise.
#[inline(always)]
pub(in crate::filter) fn wrap_penalty(a: f64, b: f64) -> i16 {
    OUT_OF_REACH * i16::from((a - b).abs() > MAX_WRAPPED_DIFFERENCE)
}

/// Returns the linear interpolation weight, in sixteenths, of the second of two grid points that
/// are `step` pixels apart, for a pixel that lies `phase` pixels after the first.
pub(in crate::filter) fn share(phase: usize, step: usize) -> i16 {
    (((phase << SHARE_BITS) + step / 2) / step) as i16
}
