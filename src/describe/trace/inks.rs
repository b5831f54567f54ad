//! A drawing's own flat colours.
//!
//! Areas give theirs as the modes of the pixels that are flat. An ink that only thin strokes have
//! shows where no mixture of those explains a stroke's crest.

use rustc_hash::FxHashMap;

use super::mixture::{Mixtures, distance_to_segment};
use super::scan::{Color, Pixel, Scan, color_of};
use crate::parallel;

/// Of areas, and of strokes.
const MOST_INKS: [usize; 2] = [240, 8];
/// The modes are sought among the commonest colours.
const MOST_COLORS: usize = 30_000;
const CLIMB_STEPS: usize = 3;
/// An ink's pixels times its distance from the others must reach this, in a clean picture of this
/// side. It grows with the side and the noise.
const LEAST_WORTH: f32 = 300.0;
const USUAL_SIDE: f32 = 256.0;
/// In levels: a crest that is further from every mixture calls for another ink.
const UNEXPLAINED: f32 = 8.0;
const UNEXPLAINED_PER_NOISE: f32 = 0.75;
/// That ink needs only this share of the worth.
const WORTH_OF_STROKES: f32 = 0.5;
/// Beside an edge, a resized picture overshoots by up to so many hundredths of its step.
const MOST_OVERSHOOT: u8 = 14;
/// An ink with a lesser share of deep pixels is one of strokes.
const LEAST_DEEP: f32 = 0.03;
/// So many crests are tried as that ink.
const MOST_TRIED: usize = 256;

#[derive(Clone)]
pub(super) struct Ink {
    pub rgba: [u8; 4],
    pub color: Color,
    /// The pixels that speak for it.
    support: f32,
    /// Those of them that lie deep in an area.
    depth: f32,
}

impl Ink {
    pub fn new(rgba: [u8; 4]) -> Self {
        let color = color_of(rgba);
        Self {
            rgba,
            color,
            support: 0.0,
            depth: 0.0,
        }
    }

    pub fn rgb(&self) -> [u8; 3] {
        [self.rgba[0], self.rgba[1], self.rgba[2]]
    }

    pub fn is_clear(&self) -> bool {
        self.rgba[3] == 0
    }

    pub fn distance(&self, other: &Self) -> f32 {
        (self.color - other.color).norm()
    }

    /// From the nearest other one.
    fn distinctness(&self, inks: &[Self]) -> f32 {
        let others = inks.iter().filter(|other| other.rgba != self.rgba);
        others
            .map(|other| self.distance(other))
            .fold(255.0, f32::min)
    }
}

fn opaque([red, green, blue, _]: [u8; 4]) -> Ink {
    Ink::new([red, green, blue, u8::MAX])
}

/// The index of the ink that is most like a pixel, whatever their alpha.
pub(super) fn nearest_opaque(inks: &[Ink], pixel: [u8; 4]) -> usize {
    let distance = |&index: &usize| opaque(inks[index].rgba).distance(&opaque(pixel)).to_bits();
    (0..inks.len()).min_by_key(distance).unwrap_or(0)
}

/// The `count` inks whose loss would show most.
pub(super) fn most_telling(mut inks: Vec<Ink>, count: usize) -> Vec<Ink> {
    while inks.len() > count {
        let loss = |&index: &usize| {
            (inks[index].support.sqrt() * inks[index].distinctness(&inks).powi(2)).to_bits()
        };
        let lost = inks.remove((0..inks.len()).rev().min_by_key(loss).unwrap_or(0));
        let heir = nearest_opaque(&inks, lost.rgba);
        inks[heir].support += lost.support;
    }
    inks
}

/// There is at least one. A gradient is cut into bands that reach `range` levels from their inks, or
/// less far if more inks are `wanted`.
pub(super) fn find(scan: &Scan, range: f32, wanted: Option<usize>) -> Vec<Ink> {
    let side = (scan.pixels.values.len() as f32).sqrt();
    let least_worth =
        LEAST_WORTH * (side / USUAL_SIDE).min(side * side / 4096.0) * (1.0 + scan.noise);
    let colors = flat_colors(scan);
    let mut inks = Vec::new();
    for share in [1.0, 0.5, 0.25] {
        inks = modes(
            &colors,
            scan.likeness(),
            share * range + scan.noise,
            share * least_worth,
        );
        if inks.len() >= wanted.unwrap_or(0) {
            break;
        }
    }
    let clear = scan
        .pixels
        .values
        .contains(&[0; 4])
        .then(|| Ink::new([0; 4]));
    inks.extend(clear.filter(|_| !inks.iter().any(Ink::is_clear)));
    if inks.is_empty() {
        inks.push(Ink::new(scan.pixels[[0, 0]]));
    }
    for _ in 0..MOST_INKS[1] {
        match ink_of_strokes(scan, &inks, least_worth) {
            Some(ink) => inks.push(ink),
            None => break,
        }
    }
    drop_half_tones(&mut inks, scan.likeness() + 1.0);
    inks
}

/// Each colour of the flat pixels with their number, the commonest first.
fn flat_colors(scan: &Scan) -> Vec<Ink> {
    let tiles = scan.pixels.whole().squares(512);
    let add = |counts: &mut FxHashMap<[u8; 4], [u32; 2]>,
               (rgba, [flat, deep]): ([u8; 4], [u32; 2])| {
        let own = counts.entry(rgba).or_default();
        *own = [own[0] + flat, own[1] + deep];
    };
    let count_in = |tile: usize| {
        let mut counts = FxHashMap::default();
        let shows_ink =
            |&pixel: &Pixel| scan.is_flat(pixel) && scan.betweenness(pixel) < scan.likeness();
        for pixel in tiles[tile].each_pixel().filter(shows_ink) {
            add(
                &mut counts,
                (scan.pixels[pixel], [1, scan.is_deep(pixel).into()]),
            );
        }
        counts
    };
    let mut counts = FxHashMap::default();
    parallel::map(tiles.len(), &count_in)
        .into_iter()
        .flatten()
        .for_each(|own| add(&mut counts, own));
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable_by_key(|&(rgba, [flat, _])| (std::cmp::Reverse(flat), rgba));
    let ink = |(rgba, [flat, deep]): ([u8; 4], [u32; 2])| Ink {
        support: flat as f32,
        depth: deep as f32,
        ..Ink::new(rgba)
    };
    counts.into_iter().take(MOST_COLORS).map(ink).collect()
}

/// Takes out those that only thin strokes have, and that the edge between two others gives.
fn drop_half_tones(inks: &mut Vec<Ink>, likeness: f32) {
    for index in (0..inks.len()).rev() {
        let own = &inks[index];
        let others = || inks.iter().filter(|other| other.rgba != own.rgba);
        let gives_it = |a: &Ink, b: &Ink| {
            let overshot = |hundredths: u8| {
                let level = |band: usize| {
                    let [from, to] = [a, b].map(|ink| f32::from(ink.rgba[band]));
                    (to + (to - from) * f32::from(hundredths) / 100.0).round() as u8
                };
                Ink::new(std::array::from_fn(level))
            };
            distance_to_segment(own.color, [a.color, b.color]) < likeness
                || (1..=MOST_OVERSHOOT).any(|by| own.distance(&overshot(by)) < likeness)
        };
        if !own.is_clear()
            && own.depth < LEAST_DEEP * own.support
            && others().any(|a| others().any(|b| gives_it(a, b)))
        {
            inks.remove(index);
        }
    }
}

/// From the commonest colour that is left, each climbs to a mode, which claims the colours around it.
fn modes(colors: &[Ink], likeness: f32, range: f32, least_worth: f32) -> Vec<Ink> {
    let mut left = Vec::from_iter(colors);
    let mut inks: Vec<Ink> = Vec::new();
    for _ in 0..4 * MOST_INKS[0] {
        let Some(&first) = left.first().filter(|_| inks.len() < MOST_INKS[0]) else {
            break;
        };
        let mut mode = first.clone();
        for _ in 0..CLIMB_STEPS {
            let near = left
                .iter()
                .copied()
                .filter(|own| own.distance(&mode) < likeness);
            mode = median(near.collect()).unwrap_or(mode);
        }
        // A gap parts two flat colours, however close they are.
        let mut distances = Vec::from_iter(
            left.iter()
                .map(|own| own.distance(&mode))
                .filter(|&own| own <= range),
        );
        distances.sort_unstable_by(f32::total_cmp);
        let step = |reach: f32, next: f32| if next - reach < likeness { next } else { reach };
        let reach = distances.into_iter().fold(0.0, step);
        let is_claimed = |own: &&Ink| own.rgba == first.rgba || own.distance(&mode) <= reach;
        let claimed = left.extract_if(.., |own| is_claimed(own));
        let [support, depth] = claimed.fold([0.0; 2], |[flat, deep], own| {
            [flat + own.support, deep + own.depth]
        });
        if support * mode.distinctness(&inks) >= least_worth {
            inks.push(Ink {
                support,
                depth,
                ..mode
            });
        }
    }
    inks
}

/// Of each channel. Unlike a mean, it is the very colour that most pixels have.
fn median(mut colors: Vec<&Ink>) -> Option<Ink> {
    let half = colors.iter().map(|own| own.support).sum::<f32>() / 2.0;
    let mut rgba = [0; 4];
    for (channel, level) in rgba.iter_mut().enumerate() {
        colors.sort_by_key(|own| own.rgba[channel]);
        let mut passed = 0.0;
        let passes_half = |own: &&&Ink| {
            passed += own.support;
            passed >= half
        };
        *level = colors.iter().find(passes_half)?.rgba[channel];
    }
    Some(Ink::new(rgba))
}

/// The colour of a crest that would explain the most of those that are unexplained, if that is worth it.
fn ink_of_strokes(scan: &Scan, inks: &[Ink], least_worth: f32) -> Option<Ink> {
    let mixtures = Mixtures::new(scan, inks);
    let is_crest =
        |&pixel: &Pixel| !scan.is_flat(pixel) && scan.betweenness(pixel) < scan.likeness();
    let allowed = UNEXPLAINED + UNEXPLAINED_PER_NOISE * scan.noise;
    let crests = scan
        .surveyed()
        .filter(is_crest)
        .map(|pixel| (pixel, mixtures.of_lone(pixel)));
    let crests = Vec::from_iter(crests.filter(|(_, mixture)| mixture.miss > allowed));
    let gain = |ink: &Ink| {
        let of_crest = |(pixel, mixture): &(Pixel, super::mixture::Mixture)| {
            let miss = |&(other, _): &(u8, f32)| {
                distance_to_segment(
                    scan.color(*pixel),
                    [ink.color, inks[usize::from(other)].color],
                )
            };
            mixture.miss
                - mixture
                    .shares()
                    .iter()
                    .map(miss)
                    .fold(mixture.miss, f32::min)
        };
        crests
            .iter()
            .step_by((crests.len() / (8 * MOST_TRIED)) | 1)
            .map(of_crest)
            .sum::<f32>()
            * ((crests.len() / (8 * MOST_TRIED)) | 1) as f32
    };
    let tried = crests.iter().step_by((crests.len() / MOST_TRIED) | 1);
    let tried = tried.map(|(pixel, _)| opaque(scan.pixels[*pixel]));
    let tried = tried.filter(|ink| inks.iter().all(|other| ink.distance(other) > 2.0 * allowed));
    let (ink, gain) = tried
        .map(|ink| (gain(&ink), ink))
        .map(|(gain, ink)| (ink, gain))
        .max_by_key(|(_, gain)| gain.to_bits())?;
    let pixels_per_surveyed = scan.pixels.values.len() as f32 / scan.surveyed().count() as f32;
    let support = crests.len() as f32 * pixels_per_surveyed;
    (gain * pixels_per_surveyed >= WORTH_OF_STROKES * least_worth).then_some(Ink { support, ..ink })
}
