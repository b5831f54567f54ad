//! Follows a clip from frame to frame, and reports which parts of each frame must be computed again.

use std::ops::Range;

use super::compare::{Tolerance, differences, is_scene_cut};
use super::levels::{Levels, UnitScale};
use super::motion::{Motion, Shift, moved_range, source_range};
use super::state::CarriedState;
use super::zone::{SQUARE, Zone, dilated};
use crate::options::Settings;
use crate::parallel;
use crate::raster::{Colors, FrameShape, Grid, Raster, Rect, Samples, Space, Stored, each_type};

/// Least distance by which a changed part of a frame is dilated, in squares of 8×8 pixels. The
/// filter's spatial radius is used if it is larger. Two squares is the width over which
/// [`Zone::blend`] fades fresh results out, so the changed square itself is replaced entirely.
pub(super) const MIN_REACH: usize = 2;
/// Camera travel, as a fraction of the frame, after which the whole frame is segmented again.
/// Otherwise the regions at the leading edge would grow without end. A larger value saves time and
/// lets them grow longer. Set by hand.
const MAX_TRAVEL: f64 = 1.0 / 12.0;
/// Number of frames after which the backdrop (a stored earlier frame of a still camera) is replaced
/// by a recent frame. A larger value restores regions that were hidden for longer, and adapts later
/// to lasting changes. Set by hand.
const BACKDROP_FRAMES: usize = 100;

/// How a frame differs from the previous frame of the same scene.
pub(crate) struct Change {
    /// How far the image's content has moved since the previous frame, in pixels to the right and
    /// down.
    pub(super) shift: Shift,
    /// The factor by which the brightness has changed.
    pub gain: f64,
    /// The part of the frame that must be computed again.
    pub(super) zone: Zone,
    /// The part of the frame that a passing object has uncovered, so that it matches a stored
    /// earlier frame again, and that earlier frame's results.
    pub(super) uncovered: Option<(Zone, CarriedState)>,
    /// The scaling of samples under which the scene's colours are compared. One unit of it is about
    /// the least colour difference between two regions.
    pub(super) scale: UnitScale,
}

/// A change detector for the frames of one scene.
#[derive(Clone)]
pub(crate) struct Watcher {
    /// Each pixel as it was when its results were last computed. Comparing with this, rather than
    /// with the previous frame, lets a slow change add up until it is noticed.
    reference: Levels,
    /// A spare buffer, which is reused for the next frame's samples once they are converted to
    /// floats.
    spare: Vec<f32>,
    scale: UnitScale,
    /// The size, sample layout and colour space of the scene's frames. A frame that differs in any
    /// of them starts a new scene.
    kind: (FrameShape, Space),
    /// Distance over which a changed pixel affects the results, in squares of 8×8 pixels.
    reach: usize,
    /// The camera movement found for the previous frame, in pixels. It is the first guess for the
    /// next.
    shift: Shift,
    /// Camera travel since the whole frame was last segmented, as a fraction of the frame.
    travel: f64,
    /// An earlier frame whose results can be restored, or `None` while the camera or light changes.
    pub backdrop: Option<Backdrop>,
}

/// An earlier frame and its results, kept while the camera stands still. Where a passing object
/// uncovers it, the old results come back, so the object leaves no trail of new regions.
#[derive(Clone)]
pub(crate) struct Backdrop {
    levels: Levels,
    carried_state: CarriedState,
    /// Whether each square of 8×8 pixels has changed since this earlier frame was stored, so that
    /// it no longer shows this frame's results.
    is_covered: Grid<bool>,
    /// Number of frames since this earlier frame was stored.
    age: usize,
}

impl Backdrop {
    /// Returns the part of the frame `now` that had changed and matches this stored earlier frame
    /// again. It also clears the matching squares of 8×8 pixels in `changed`. A square matches only
    /// if all squares within `reach` squares of it do.
    fn uncover(
        &mut self,
        now: &Levels,
        changed: &mut Grid<bool>,
        tolerance: &Tolerance,
        reach: usize,
    ) -> Zone {
        let covered = self.is_covered.zip(changed, |a, b| a | b);
        let has_covered = |row| covered.row(row).contains(&true);
        let differences = differences(now, &self.levels, Motion::NONE, has_covered);
        let is_hidden = dilated(&tolerance.exceeded_by(&differences), reach);
        *changed = changed.zip(&is_hidden, |a, b| a & b);
        self.is_covered = covered.zip(&is_hidden, |a, b| a & b);
        self.age += 1;
        Zone {
            squares: is_hidden.map(|is_hidden| !is_hidden),
            ..Zone::new(covered.zip(&is_hidden, |a, b| a & !b), now.size())
        }
    }
}

impl Watcher {
    /// Starts to watch a scene, given its first frame and the settings chosen for that frame.
    pub fn new(colors: &Colors, settings: &Settings) -> Self {
        let scale = UnitScale::new(colors, |channel| settings.range_of(channel));
        let radius = settings.spatial() as usize;
        Self {
            reference: Levels::read(colors, &scale, Vec::new()),
            spare: Vec::new(),
            scale,
            kind: (colors.frame.shape, colors.space),
            reach: radius.div_ceil(SQUARE).max(MIN_REACH),
            shift: [0, 0],
            travel: 0.0,
            backdrop: None,
        }
    }

    /// Takes the next frame and returns how it has changed, or `None` if it shows another scene.
    /// `carried_state` holds the previous frame's results. While the camera stands still they may
    /// be stored, to be restored behind a passing object.
    pub fn see(&mut self, colors: &Colors, carried_state: &CarriedState) -> Option<Change> {
        if (colors.frame.shape, colors.space) != self.kind {
            return None;
        }
        let mut now = Levels::read(colors, &self.scale, std::mem::take(&mut self.spare));
        let size = now.size();
        let motion = Motion::estimate(&now, &self.reference, self.shift, self.scale.is_photo);
        let differences = differences(&now, &self.reference, motion, |_| true);
        if is_scene_cut(&differences) {
            return None;
        }
        let tolerance = Tolerance::estimate(&differences);
        let mut changed = dilated(&tolerance.exceeded_by(&differences), self.reach);
        restore_unchanged(&mut now, &self.reference, motion, &changed);

        let backdrop = self.backdrop.take().filter(|old| old.age < BACKDROP_FRAMES);
        self.backdrop = (motion == Motion::NONE).then(|| {
            backdrop.unwrap_or_else(|| Backdrop {
                levels: self.reference.clone(),
                carried_state: carried_state.clone(),
                is_covered: changed.map(|_| false),
                age: 0,
            })
        });
        let uncovered = self.backdrop.as_mut().map(|backdrop| {
            let zone = backdrop.uncover(&now, &mut changed, &tolerance, self.reach);
            (zone, backdrop.carried_state.clone())
        });
        self.spare = std::mem::replace(&mut self.reference, now).rows.values;

        self.shift = motion.shift;
        let travel_along = |axis: usize| motion.shift[axis].abs() as f64 / size[axis] as f64;
        self.travel += travel_along(0) + travel_along(1);
        let mut change = Change {
            shift: motion.shift,
            gain: motion.gain.into(),
            zone: Zone::new(changed, size),
            uncovered,
            scale: self.scale.clone(),
        };
        let pixels: usize = change.zone.areas.iter().map(Rect::pixels).sum();
        if self.travel > MAX_TRAVEL || 2 * pixels > size[0] * size[1] {
            self.travel = 0.0;
            change.look_at_all(size);
        }
        Some(change)
    }
}

/// Overwrites the unchanged squares (8×8 pixels) of `now` with the pixels of `before`, shifted and
/// scaled in brightness by `motion`. The next frame is compared with the result, so that a slow
/// change adds up until it is noticed.
fn restore_unchanged(now: &mut Levels, before: &Levels, motion: Motion, is_changed: &Grid<bool>) {
    let (width, channels) = (now.rows.width, now.channels);
    let [right, down] = motion.shift;
    parallel::for_chunks(&mut now.rows.values, width, |index, row| {
        let (y, mut x) = (index / channels, 0);
        for run in is_changed.row(y / SQUARE).chunk_by(|a, b| a == b) {
            let end = width.min(x + run.len() * SQUARE);
            if !run[0] {
                let old_row = before.row(y.wrapping_add_signed(-down), index % channels);
                let old_levels = &old_row[x.wrapping_add_signed(-right)..];
                for (level, old) in row[x..end].iter_mut().zip(old_levels) {
                    *level = motion.gain * old;
                }
            }
            x = end;
        }
    });
}

impl Change {
    /// Makes fresh results be computed on the whole frame, whose width and height are `size`,
    /// rather than on crops around the changes. They still replace the old results only where it
    /// has changed.
    pub fn look_at_all(&mut self, size: [usize; 2]) {
        self.zone.areas = vec![Rect::of_size(size)];
    }

    /// Returns the samples of `image`, a result of the previous frame, moved along with the camera.
    /// Pixels that have come into view are 0.
    pub(super) fn moved_samples(&self, image: &Raster) -> Samples {
        let size = [image.width(), image.height()];
        each_type!(&*image.samples, values => Stored::wrap(self.moved(values, size)))
    }

    /// Returns the previous frame's per-pixel `values`, moved along with the camera. A pixel may have
    /// several interleaved values. Pixels that have come into view are 0.
    pub(super) fn moved<T: bytemuck::Pod>(
        &self,
        values: &[T],
        [width, height]: [usize; 2],
    ) -> Vec<T> {
        let bands = values.len() / (width * height);
        let in_row = |y: usize, columns: Range<usize>| {
            (y * width + columns.start) * bands..(y * width + columns.end) * bands
        };
        let [right, down] = self.shift;
        let mut moved = vec![T::zeroed(); values.len()];
        for (to, from) in moved_range(height, down).zip(source_range(height, down)) {
            moved[in_row(to, moved_range(width, right))]
                .copy_from_slice(&values[in_row(from, source_range(width, right))]);
        }
        moved
    }
}
