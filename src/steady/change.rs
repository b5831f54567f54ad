//! Where a frame differs from what each of its pixels was when it last changed.

use std::ops::Range;

use super::CarriedState;
use super::compare::{Verdict, origin, overlap};
use super::levels::{Levels, Motion, Scale, Shift};
use super::zone::{SQUARE, Zone, widened};
use crate::options::Settings;
use crate::raster::{Colors, FrameShape, Grid, Raster, Rect, Samples, Space, Stored, each_type};

/// A change reaches a radius, and at least this many squares.
pub(super) const LEAST_REACH: usize = 2;
/// Once the camera has moved by this share of the frame, all of it is looked at again. Else the
/// regions at its edge would grow on for ever.
const MOST_TRAVEL: f64 = 1.0 / 12.0;
/// A backdrop serves so many frames.
const BACKDROP_FRAMES: usize = 100;

/// What has happened since the last frame.
pub(crate) struct Change {
    pub(super) shift: Shift,
    /// The factor by which the light changed.
    pub gain: f64,
    /// What has changed.
    pub(super) zone: Zone,
    /// Where the backdrop shows again, and its results.
    pub(super) uncovered: Option<(Zone, CarriedState)>,
    pub(super) scale: Scale,
}

/// Remembers each pixel as it was when it last changed, so that a slow change adds up.
#[derive(Clone)]
pub(crate) struct Watcher {
    reference: Levels,
    spare: Vec<f32>,
    scale: Scale,
    kind: (FrameShape, Space),
    /// In squares.
    reach: usize,
    shift: Shift,
    /// In frames, since all was last looked at.
    travel: f64,
    pub backdrop: Option<Backdrop>,
}

/// An earlier frame of a camera that has not moved since.
#[derive(Clone)]
pub(crate) struct Backdrop {
    levels: Levels,
    carried_state: CarriedState,
    /// The squares whose results have been changed since.
    is_covered: Grid<bool>,
    age: usize,
}

impl Backdrop {
    /// Where it shows again `now`. Those squares are taken out of the ones that have `changed`.
    fn uncovered(&mut self, now: &Levels, changed: &mut Grid<bool>, reach: usize) -> Zone {
        let covered = self.is_covered.zip(changed, |a, b| a | b);
        let verdicts = now.compare(&self.levels, [0, 0], 1.0, |row| {
            covered.row(row).contains(&true)
        });
        let is_hidden = widened(&verdicts.map(|own| own != Verdict::Same), reach);
        *changed = changed.zip(&is_hidden, |a, b| a & b);
        self.is_covered = covered.zip(&is_hidden, |a, b| a & b);
        self.age += 1;
        Zone {
            squares: is_hidden.map(|own| !own),
            ..Zone::new(covered.zip(&is_hidden, |a, b| a & !b), now.size())
        }
    }
}

impl Watcher {
    /// From the first frame of a scene.
    pub fn new(colors: &Colors, settings: &Settings) -> Self {
        let scale = Scale::new(colors, |channel| settings.range_of(channel));
        Self {
            reference: Levels::read(colors, &scale, Vec::new()),
            spare: Vec::new(),
            scale,
            kind: (colors.frame.shape, colors.space),
            reach: (settings.spatial() as usize)
                .div_ceil(SQUARE)
                .max(LEAST_REACH),
            shift: [0, 0],
            travel: 0.0,
            backdrop: None,
        }
    }

    /// `None` if the frame shows another scene. `carried_state` is that of the last one.
    pub fn see(&mut self, colors: &Colors, carried_state: &CarriedState) -> Option<Change> {
        if (colors.frame.shape, colors.space) != self.kind {
            return None;
        }
        let mut now = Levels::read(colors, &self.scale, std::mem::take(&mut self.spare));
        let size = now.size();
        let Motion { shift, gain, .. } =
            now.motion_since(&self.reference, self.shift, self.scale.is_photo);
        let verdicts = now.compare(&self.reference, shift, gain, |_| true);
        let count = |verdict| {
            verdicts
                .values
                .iter()
                .filter(|&&own| own == verdict)
                .count()
        };
        if 2 * count(Verdict::Unlike) > verdicts.values.len() - count(Verdict::New) {
            return None;
        }
        let mut changed = widened(&verdicts.map(|own| own != Verdict::Same), self.reach);
        now.keep_unchanged(&self.reference, shift, gain, &changed);

        let backdrop = self.backdrop.take().filter(|own| own.age < BACKDROP_FRAMES);
        self.backdrop = (shift == [0, 0] && gain == 1.0).then(|| {
            backdrop.unwrap_or_else(|| Backdrop {
                levels: self.reference.clone(),
                carried_state: carried_state.clone(),
                is_covered: changed.map(|_| false),
                age: 0,
            })
        });
        let uncovered = (self.backdrop.as_mut()).map(|own| {
            (
                own.uncovered(&now, &mut changed, self.reach),
                own.carried_state.clone(),
            )
        });
        self.spare = std::mem::replace(&mut self.reference, now).rows.values;

        self.shift = shift;
        self.travel += (0..2)
            .map(|axis| shift[axis].abs() as f64 / size[axis] as f64)
            .sum::<f64>();
        let mut change = Change {
            shift,
            gain: gain.into(),
            zone: Zone::new(changed, size),
            uncovered,
            scale: self.scale.clone(),
        };
        let pixels: usize = change.zone.areas.iter().map(Rect::pixels).sum();
        if self.travel > MOST_TRAVEL || 2 * pixels > size[0] * size[1] {
            self.travel = 0.0;
            change.look_at_all(size);
        }
        Some(change)
    }
}

impl Change {
    /// Makes the whole frame its one area, without saying that all of it has changed.
    pub fn look_at_all(&mut self, [width, height]: [usize; 2]) {
        self.zone.areas = vec![Rect {
            columns: 0..width,
            rows: 0..height,
        }];
    }

    pub(super) fn moved_samples(&self, picture: &Raster) -> Samples {
        let size = [picture.width(), picture.height()];
        each_type!(&*picture.samples, values => Stored::wrap(self.moved(values, size)))
    }

    /// The values of the last frame's pixels, where those lie now. What has come into view is 0.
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
        for (to, from) in overlap(height, down).zip(origin(height, down)) {
            moved[in_row(to, overlap(width, right))]
                .copy_from_slice(&values[in_row(from, origin(width, right))]);
        }
        moved
    }
}
