//! Tracks regions from one frame to the next.
//!
//! Regions are matched greedily: first by overlap, largest first, and then those that are left by
//! the distance between their centroids, nearest first.

use rustc_hash::FxHashMap;

use super::levels::UnitScale;
use super::motion::{Shift, moved_range, source_range};
use crate::describe::Regions;
use crate::raster::Rect;
use crate::regions::Labels;

/// Largest colour distance at which regions of two frames count as alike, where 1 is about the
/// least difference between two regions of one frame. A larger value follows a region through
/// stronger colour changes, and confuses neighbours more often. Set by hand.
const MAX_COLOR_DISTANCE: f64 = 2.0;
/// Largest distance that a region may move between two frames and keep its track, as a multiple of
/// the square root of its area. A larger value follows faster objects, and confuses similar ones
/// more often. Set by hand.
const MAX_JUMP: f64 = 3.0;
/// Largest ratio of the larger area to the smaller at which regions of two frames may be the same
/// object. Set by hand.
const MAX_AREA_RATIO: f64 = 1.5;

/// The area and the centroid of a region, in pixels.
#[derive(Clone, Copy, Default)]
struct Footprint {
    pixels: f64,
    centroid: [f64; 2],
}

impl Footprint {
    /// Returns whether the two regions are similar enough in area to be the same object.
    fn is_sized_like(&self, other: &Self) -> bool {
        self.pixels.max(other.pixels) <= MAX_AREA_RATIO * self.pixels.min(other.pixels)
    }
}

/// The identities of a frame's regions over time. Each list is indexed by label, including label 0.
pub(crate) struct Tracks {
    /// Each region's track number. Tracks are numbered from 1, in order of first appearance.
    pub numbers: Vec<i64>,
    /// Each region's label in the previous frame. A region that starts a new track has the label of
    /// an overlapping region of similar colour, or 0 if there was none.
    pub sources: Vec<usize>,
    /// Number of tracks that the clip has had so far, which is also the highest track number.
    pub count: i64,
    footprints: Vec<Footprint>,
}

/// Returns the area and the centroid of each region, indexed by label.
fn footprints(labels: &Labels) -> Vec<Footprint> {
    let mut footprints = vec![Footprint::default(); labels.count() + 1];
    for y in 0..labels.height() {
        for (label, run) in labels.runs(y) {
            let (footprint, pixels) = (&mut footprints[label], run.len() as f64);
            footprint.pixels += pixels;
            footprint.centroid[0] += pixels * (run.start + run.end - 1) as f64 / 2.0;
            footprint.centroid[1] += pixels * y as f64;
        }
    }
    for footprint in &mut footprints {
        footprint.centroid = footprint.centroid.map(|sum| sum / footprint.pixels);
    }
    footprints
}

/// Returns each pair of an old and a new label that share pixels, with the number of those pixels,
/// largest first. The `old` labels are first moved `right` and `down` by that many pixels.
fn overlaps(old: &Labels, new: &Labels, [right, down]: Shift) -> Vec<([usize; 2], usize)> {
    let known_columns = moved_range(new.width(), right);
    let has_data = |(label, _): &(usize, _)| *label != 0;
    let mut counts = FxHashMap::default();
    for (y, earlier) in moved_range(new.height(), down).zip(source_range(new.height(), down)) {
        for (label, run) in new.runs_in(y, &known_columns).filter(has_data) {
            let columns =
                run.start.wrapping_add_signed(-right)..run.end.wrapping_add_signed(-right);
            for (before, run) in old.runs_in(earlier, &columns).filter(has_data) {
                *counts.entry([before, label]).or_insert(0) += run.len();
            }
        }
    }
    let mut overlaps = Vec::from_iter(counts);
    overlaps.sort_unstable_by_key(|&(pair, pixels)| (std::cmp::Reverse(pixels), pair));
    overlaps
}

impl Tracks {
    /// Gives every region of `labels` a new track number, by which later frames identify it. The
    /// numbers follow the `count` that are already used.
    pub fn new(labels: &Labels, count: i64) -> Self {
        let len = labels.count() + 1;
        Self::numbered(vec![0; len], vec![0; len], count, footprints(labels))
    }

    /// Completes the regions' track numbers (their identities across frames). Each region whose
    /// entry in `numbers` is 0 gets the next unused number after `count`.
    fn numbered(
        mut numbers: Vec<i64>,
        sources: Vec<usize>,
        mut count: i64,
        footprints: Vec<Footprint>,
    ) -> Self {
        for number in numbers[1..].iter_mut().filter(|number| **number == 0) {
            count += 1;
            *number = count;
        }
        Self {
            numbers,
            sources,
            count,
            footprints,
        }
    }

    /// Returns the pairs of an `old` and a `new` label that are the same region within `area`: the
    /// old one covers most of the new one there, and their whole areas are similar. `self` holds
    /// the tracks of the `old` labels, and `later` those of the `new` ones.
    pub fn same_regions(
        &self,
        old: &Labels,
        later: &Self,
        new: &Labels,
        area: &Rect,
    ) -> Vec<[usize; 2]> {
        let (old, new) = (old.crop(area), new.crop(area));
        let within = new.areas();
        let is_same = |&([a, b], pixels): &([usize; 2], usize)| {
            2.0 * pixels as f64 > within[b - 1]
                && self.footprints[a].is_sized_like(&later.footprints[b])
        };
        overlaps(&old, &new, [0, 0])
            .into_iter()
            .filter(is_same)
            .map(|(pair, _)| pair)
            .collect()
    }

    /// Returns the tracks of the `new` regions, where `self` holds the tracks of the previous
    /// frame's `old` regions. Between the two frames the content moved by `shift`, and its
    /// brightness was multiplied by `gain`.
    pub(super) fn continued(
        &self,
        old: &Regions,
        new: &Regions,
        (shift, gain): (Shift, f64),
        scale: &UnitScale,
    ) -> Self {
        let (footprints, bands) = (footprints(new.labels()), new.image().bands());
        let old_means = Vec::from_iter(old.means().iter().map(|mean| mean * gain));
        let are_alike = |[a, b]: [usize; 2]| {
            scale.distance(&old_means[a * bands..], &new.means()[b * bands..]) <= MAX_COLOR_DISTANCE
        };
        let (mut numbers, mut sources) = (vec![0; footprints.len()], vec![0; footprints.len()]);
        let mut unclaimed = self.numbers.clone();
        let mut hand_on = |[a, b]: [usize; 2], unclaimed: &mut [i64], numbers: &mut [i64]| {
            if unclaimed[a] != 0 && numbers[b] == 0 {
                (numbers[b], sources[b]) = (std::mem::take(&mut unclaimed[a]), a);
            }
        };
        let overlaps = overlaps(old.labels(), new.labels(), shift);
        for &(pair @ [a, b], pixels) in &overlaps {
            if 2.0 * pixels as f64 > self.footprints[a].pixels.max(footprints[b].pixels)
                || are_alike(pair)
            {
                hand_on(pair, &mut unclaimed, &mut numbers);
            }
        }

        // A region that overlaps no match may have jumped. Sorting by x limits the search.
        let moved = |a: usize, axis: usize| self.footprints[a].centroid[axis] + shift[axis] as f64;
        let mut lost = Vec::from_iter((1..unclaimed.len()).filter(|&a| unclaimed[a] != 0));
        lost.sort_by(|&a, &b| moved(a, 0).total_cmp(&moved(b, 0)));
        let mut jumps = Vec::new();
        for b in (1..footprints.len()).filter(|&b| numbers[b] == 0) {
            let Footprint {
                pixels,
                centroid: [x, y],
            } = footprints[b];
            let reach = MAX_JUMP * pixels.sqrt();
            let near = lost[lost.partition_point(|&a| moved(a, 0) < x - reach)..].iter();
            for &a in near.take_while(|&&a| moved(a, 0) <= x + reach) {
                let jump = ((moved(a, 0) - x).powi(2) + (moved(a, 1) - y).powi(2)).sqrt();
                if jump <= reach
                    && self.footprints[a].is_sized_like(&footprints[b])
                    && are_alike([a, b])
                {
                    jumps.push((jump.to_bits(), [a, b]));
                }
            }
        }
        jumps.sort_unstable();
        for (_, pair) in jumps {
            hand_on(pair, &mut unclaimed, &mut numbers);
        }

        for ([a, b], _) in overlaps {
            if sources[b] == 0 && are_alike([a, b]) {
                sources[b] = a;
            }
        }
        Self::numbered(numbers, sources, self.count, footprints)
    }
}
