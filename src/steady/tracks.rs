//! Which region of one frame is which of the next.

use rustc_hash::FxHashMap;

use super::change::Change;
use super::compare::{origin, overlap};
use crate::describe::Regions;
use crate::raster::Rect;
use crate::regions::Labels;

/// A region goes on as one that it overlaps, if their colours are within this many units or they
/// share most of their pixels.
const ALIKE: f64 = 2.0;
/// One that overlaps none such may have jumped this many times its width, and changed in size by
/// this factor.
const FURTHEST_JUMP: f64 = 3.0;
const MOST_GROWTH: f64 = 1.5;

#[derive(Clone, Copy, Default)]
struct Place {
    pixels: f64,
    centre: [f64; 2],
}

impl Place {
    fn is_sized_like(&self, other: &Self) -> bool {
        self.pixels.max(other.pixels) <= MOST_GROWTH * self.pixels.min(other.pixels)
    }
}

/// The identities of a frame's regions. Each list is indexed by label.
pub(crate) struct Tracks {
    /// From 1, in order of first appearance.
    pub numbers: Vec<i64>,
    /// The last frame's label for the same region, or else for a like one that it overlaps. It may be 0.
    pub sources: Vec<usize>,
    /// How many numbers have been given out so far.
    pub count: i64,
    places: Vec<Place>,
}

fn places(labels: &Labels) -> Vec<Place> {
    let mut places = vec![Place::default(); labels.count() + 1];
    for y in 0..labels.height() {
        for (label, run) in labels.runs(y) {
            let (place, pixels) = (&mut places[label], run.len() as f64);
            place.pixels += pixels;
            place.centre[0] += pixels * (run.start + run.end - 1) as f64 / 2.0;
            place.centre[1] += pixels * y as f64;
        }
    }
    for place in &mut places {
        place.centre = place.centre.map(|sum| sum / place.pixels);
    }
    places
}

/// Each old and new label that share pixels, with their number. The largest come first.
fn overlaps(old: &Labels, new: &Labels, [right, down]: [isize; 2]) -> Vec<([usize; 2], usize)> {
    let mut counts = FxHashMap::default();
    for (y, earlier) in overlap(new.height(), down).zip(origin(new.height(), down)) {
        for (label, run) in new
            .runs_in(y, &overlap(new.width(), right))
            .filter(|(label, _)| *label != 0)
        {
            let columns =
                run.start.wrapping_add_signed(-right)..run.end.wrapping_add_signed(-right);
            for (before, run) in old
                .runs_in(earlier, &columns)
                .filter(|(label, _)| *label != 0)
            {
                *counts.entry([before, label]).or_insert(0) += run.len();
            }
        }
    }
    let mut overlaps = Vec::from_iter(counts);
    overlaps.sort_unstable_by_key(|&(pair, pixels)| (std::cmp::Reverse(pixels), pair));
    overlaps
}

impl Tracks {
    /// For regions that are all new, after `count` others.
    pub fn new(labels: &Labels, count: i64) -> Self {
        Self::numbered(
            vec![0; labels.count() + 1],
            vec![0; labels.count() + 1],
            count,
            places(labels),
        )
    }

    /// Gives out a number for each that is 0.
    fn numbered(
        mut numbers: Vec<i64>,
        sources: Vec<usize>,
        mut count: i64,
        places: Vec<Place>,
    ) -> Self {
        for number in numbers[1..].iter_mut().filter(|number| **number == 0) {
            count += 1;
            *number = count;
        }
        Self {
            numbers,
            sources,
            count,
            places,
        }
    }

    /// Each label of these, the `old` ones, that has a `new` one of like size in its place within `area`.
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
            2.0 * pixels as f64 > within[b - 1] && self.places[a].is_sized_like(&later.places[b])
        };
        overlaps(&old, &new, [0, 0])
            .into_iter()
            .filter(is_same)
            .map(|(pair, _)| pair)
            .collect()
    }

    /// Those of the `new` regions, where these are the `old` ones'.
    pub fn followed(&self, old: &Regions, new: &Regions, change: &Change) -> Self {
        let (places, bands) = (places(new.labels()), new.image().bands());
        let old_means = Vec::from_iter(old.means().iter().map(|mean| mean * change.gain));
        let are_alike = |[a, b]: [usize; 2]| {
            change
                .scale
                .distance(&old_means[a * bands..], &new.means()[b * bands..])
                <= ALIKE
        };
        let (mut numbers, mut sources) = (vec![0; places.len()], vec![0; places.len()]);
        let mut left = self.numbers.clone();
        let mut hand_on = |[a, b]: [usize; 2], left: &mut [i64], numbers: &mut [i64]| {
            if left[a] != 0 && numbers[b] == 0 {
                (numbers[b], sources[b]) = (std::mem::take(&mut left[a]), a);
            }
        };
        let overlaps = overlaps(old.labels(), new.labels(), change.shift);
        for &(pair @ [a, b], pixels) in &overlaps {
            if 2.0 * pixels as f64 > self.places[a].pixels.max(places[b].pixels) || are_alike(pair)
            {
                hand_on(pair, &mut left, &mut numbers);
            }
        }

        let moved = |a: usize, axis: usize| self.places[a].centre[axis] + change.shift[axis] as f64;
        let mut lost = Vec::from_iter((1..left.len()).filter(|&a| left[a] != 0));
        lost.sort_by(|&a, &b| moved(a, 0).total_cmp(&moved(b, 0)));
        let mut jumps = Vec::new();
        for b in (1..places.len()).filter(|&b| numbers[b] == 0) {
            let Place {
                pixels,
                centre: [x, y],
            } = places[b];
            let reach = FURTHEST_JUMP * pixels.sqrt();
            let near = lost[lost.partition_point(|&a| moved(a, 0) < x - reach)..].iter();
            for &a in near.take_while(|&&a| moved(a, 0) <= x + reach) {
                let jump = ((moved(a, 0) - x).powi(2) + (moved(a, 1) - y).powi(2)).sqrt();
                if jump <= reach && self.places[a].is_sized_like(&places[b]) && are_alike([a, b]) {
                    jumps.push((jump.to_bits(), [a, b]));
                }
            }
        }
        jumps.sort_unstable();
        jumps
            .into_iter()
            .for_each(|(_, pair)| hand_on(pair, &mut left, &mut numbers));

        for ([a, b], _) in overlaps {
            if sources[b] == 0 && are_alike([a, b]) {
                sources[b] = a;
            }
        }
        Self::numbered(numbers, sources, self.count, places)
    }
}
