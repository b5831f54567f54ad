//! Finds the flat colours, or inks, of a drawing.
//!
//! The inks of areas are the modes of the colour histogram of flat pixels, found by a mean shift
//! that uses medians. Thin strokes have no flat pixels. Their inks are added one by one, where no
//! mixture of the known inks explains the colour of a stroke's crest, the line along its middle.

use rustc_hash::FxHashMap;

use super::ink::{Ink, nearest_opaque, opaque};
use super::mixture::{Mixture, Mixtures, distance_to_segment};
use super::scan::{LumaChroma, Pixel, ScannedDrawing};
use crate::parallel;

/// Greatest number of inks found in areas. Together with the inks of strokes and the transparent
/// one, they must fit an index of one byte.
const MAX_AREA_INKS: usize = 240;
/// Greatest number of inks added for thin strokes. Each costs a further pass over a sample of the
/// pixels. Set by hand.
const MAX_STROKE_INKS: usize = 8;
/// Number of the commonest colours among which a drawing's flat colours are sought, as modes of its
/// histogram. A larger value lets rarer colours count, and takes longer. Set by hand.
const MAX_HISTOGRAM_COLORS: usize = 30_000;
/// Number of median shift steps from a starting colour to its mode in the colour histogram. More
/// would follow a gradient further. Set by hand.
const CLIMB_STEPS: usize = 3;
/// Least product of an ink's pixel count and its distance in 8-bit levels from the other inks, for
/// it to be kept, in a noise-free image of [`REFERENCE_SIDE`] pixels a side. A larger value drops
/// more rare colours. Tuned on the drawings in `docs/tracing.md`.
const MIN_VISIBILITY: f32 = 300.0;
/// Side in pixels of the drawings in `docs/tracing.md`. The threshold below which a rare ink is
/// dropped, [`MIN_VISIBILITY`], holds for that size and grows in proportion to the side.
const REFERENCE_SIDE: f32 = 256.0;
/// Divisor of a tiny image's pixel count, which gives the factor on the threshold below which a
/// rare ink is dropped. It applies where that gives less than scaling by the image's side. A larger
/// value finds more inks in icons. Set by hand.
const ICON_PIXELS: f32 = 4096.0;
/// Distance in 8-bit levels from the best mixture of known inks, above which a stroke's colour
/// calls for a new ink. A larger value adds fewer inks. Tuned on the drawings in `docs/tracing.md`.
const UNEXPLAINED: f32 = 8.0;
/// Growth, for each 8-bit level of noise, of the colour error in 8-bit levels above which a thin
/// stroke calls for a new ink. A larger value adds fewer inks to a JPEG file. Tuned on the drawings
/// in `docs/tracing.md`.
const UNEXPLAINED_PER_NOISE: f32 = 0.75;
/// Least distance of a stroke's ink from the other inks, as a multiple of the colour error above
/// which a stroke calls for a new ink. Set by hand.
const MIN_SEPARATION: f32 = 2.0;
/// Least distance of a stroke's ink from the other inks on a scanned page, as a multiple of the
/// colour error above which a stroke calls for a new ink. It does not apply to the darkest ink. A
/// camera blurs the hue of a stroke into the paper, as a pale fringe. Chosen on JPEG pages in red
/// and blue ink.
const MIN_SEPARATION_ON_PAPER: f32 = 4.0;
/// Least sum of the colour errors that a new ink for thin strokes must remove, as a fraction of the
/// pixel count times contrast that the ink of an area needs. A larger value adds fewer inks. Tuned
/// on the drawings in `docs/tracing.md`.
const STROKE_VISIBILITY_SHARE: f32 = 0.5;
/// Greatest ringing beside the edges of a resized image, in percent of the edge's contrast. A
/// larger value discards more thin colours as ringing. Set by hand.
const MAX_OVERSHOOT: u8 = 14;
/// Fraction of an ink's pixels that must lie deep inside an area, or else it may be discarded as a
/// mixture that occurs only along edges. A larger value discards more. Set by hand.
const MIN_DEEP_SHARE: f32 = 0.03;
/// Approximate number of pixels along the middle of thin strokes whose colours are tried as a new
/// ink. A larger value searches more finely, and takes longer. Set by hand.
const MAX_CANDIDATES: usize = 256;

/// Reduces `inks` to `count`, by repeatedly dropping the ink whose loss would show least: one that
/// is rare and close to another.
pub(super) fn most_important(mut inks: Vec<Ink>, count: usize) -> Vec<Ink> {
    while inks.len() > count {
        let loss = |&index: &usize| {
            (inks[index].support.sqrt() * inks[index].distinctness(&inks).powi(2)).to_bits()
        };
        let lost = inks.remove((0..inks.len()).rev().min_by_key(loss).unwrap_or(0));
        let replacement = nearest_opaque(&inks, lost.rgba);
        inks[replacement].support += lost.support;
    }
    inks
}

/// Returns the inks of a drawing, at least one, roughly the commonest first.
///
/// A gradient is cut into bands that reach `range` 8-bit levels from their inks. The range is
/// halved up to twice while there are fewer inks than `wanted`.
pub(super) fn find(scan: &ScannedDrawing, range: f32, wanted: Option<usize>) -> Vec<Ink> {
    let side = (scan.pixels.values.len() as f32).sqrt();
    let min_visibility = MIN_VISIBILITY
        * (side / REFERENCE_SIDE).min(side * side / ICON_PIXELS)
        * (1.0 + scan.noise);
    let colors = flat_colors(scan);
    let mut inks = Vec::new();
    for share in [1.0, 0.5, 0.25] {
        inks = modes(
            &colors,
            scan,
            share * range + scan.noise,
            share * min_visibility,
        );
        if inks.len() >= wanted.unwrap_or(0) {
            break;
        }
    }
    if scan.pixels.values.contains(&[0; 4]) && !inks.iter().any(Ink::is_clear) {
        inks.push(Ink::new([0; 4]));
    }
    if inks.is_empty() {
        inks.push(Ink::new(scan.pixels[[0, 0]]));
    }
    for _ in 0..MAX_STROKE_INKS {
        match ink_of_strokes(scan, &inks, min_visibility) {
            Some(ink) => inks.push(ink),
            None => break,
        }
    }
    drop_half_tones(&mut inks, scan.color_tolerance() + 1.0);
    inks
}

/// Returns the colour histogram of the pixels in areas of one colour, with the commonest colour
/// first.
fn flat_colors(scan: &ScannedDrawing) -> Vec<Ink> {
    let tiles = scan.pixels.whole().squares(256);
    let add = |counts: &mut FxHashMap<[u8; 4], [u32; 2]>,
               (rgba, [flat, deep]): ([u8; 4], [u32; 2])| {
        let total = counts.entry(rgba).or_default();
        *total = [total[0] + flat, total[1] + deep];
    };
    let count_in = |tile: usize| {
        let mut counts = FxHashMap::default();
        let shows_ink = |&pixel: &Pixel| {
            scan.is_flat(pixel) && scan.betweenness(pixel) < scan.color_tolerance()
        };
        for pixel in tiles[tile].each_pixel().filter(shows_ink) {
            let deep = scan.is_deep(pixel).into();
            add(&mut counts, (scan.pixels[pixel], [1, deep]));
        }
        counts
    };
    let mut counts = FxHashMap::default();
    parallel::map(tiles.len(), &count_in)
        .into_iter()
        .flatten()
        .for_each(|entry| add(&mut counts, entry));
    Ink::commonest_first(counts)
        .take(MAX_HISTOGRAM_COLORS)
        .collect()
}

/// Removes each ink that occurs only in thin strips and that an edge between two other inks
/// explains, as a mixture or as ringing, to within `color_tolerance` 8-bit levels.
fn drop_half_tones(inks: &mut Vec<Ink>, color_tolerance: f32) {
    for index in (0..inks.len()).rev() {
        let ink = &inks[index];
        let others = || inks.iter().filter(|other| other.rgba != ink.rgba);
        let gives_it = |a: &Ink, b: &Ink| {
            let overshot = |hundredths: u8| {
                let level = |band: usize| {
                    let [from, to] = [a, b].map(|ink| f32::from(ink.rgba[band]));
                    (to + (to - from) * f32::from(hundredths) / 100.0).round() as u8
                };
                Ink::new(std::array::from_fn(level))
            };
            distance_to_segment(ink.color, [a.color, b.color]) < color_tolerance
                || (1..=MAX_OVERSHOOT).any(|by| ink.distance(&overshot(by)) < color_tolerance)
        };
        if !ink.is_clear()
            && ink.deep_support < MIN_DEEP_SHARE * ink.support
            && others().any(|a| others().any(|b| gives_it(a, b)))
        {
            inks.remove(index);
        }
    }
}

/// Finds the modes of the histogram `colors`, which has the commonest colour first.
///
/// The commonest unclaimed colour climbs to a mode, with a window of the colour tolerance of
/// `scan`. The mode claims the colours up to `range` 8-bit levels away, or up to a gap. It becomes
/// an ink if its pixel count times its distance from earlier inks reaches `min_visibility`.
///
/// What an ink leaves unclaimed on its flank is a further band of a gradient. On paper it is grain
/// or uneven inking, so there an ink must also be a peak of the whole histogram.
fn modes(colors: &[Ink], scan: &ScannedDrawing, range: f32, min_visibility: f32) -> Vec<Ink> {
    let color_tolerance = scan.color_tolerance();
    let density = |centre: LumaChroma| -> f32 {
        let is_near = |ink: &&Ink| (ink.color - centre).norm() < color_tolerance;
        colors.iter().filter(is_near).map(|ink| ink.support).sum()
    };
    let is_on_flank = |mode: &Ink, inks: &[Ink]| {
        let nearest = inks.iter().min_by_key(|ink| ink.distance(mode).to_bits());
        nearest.is_some_and(|ink| density(ink.color.lerp(&mode.color, 0.5)) > density(mode.color))
    };
    let mut left = Vec::from_iter(colors);
    let mut inks: Vec<Ink> = Vec::new();
    for _ in 0..4 * MAX_AREA_INKS {
        let Some(&first) = left.first().filter(|_| inks.len() < MAX_AREA_INKS) else {
            break;
        };
        let mut mode = first.clone();
        for _ in 0..CLIMB_STEPS {
            let near = left
                .iter()
                .copied()
                .filter(|color| color.distance(&mode) < color_tolerance);
            mode = median(near.collect()).unwrap_or(mode);
        }
        // The mode's reach ends at the first gap, which separates two flat colours however close
        // they are.
        let distances = left.iter().map(|color| color.distance(&mode));
        let mut distances = Vec::from_iter(distances.filter(|&distance| distance <= range));
        distances.sort_unstable_by(f32::total_cmp);
        let mut reach = 0.0;
        for distance in distances {
            if distance - reach < color_tolerance {
                reach = distance;
            }
        }
        let is_claimed = |color: &&Ink| color.rgba == first.rgba || color.distance(&mode) <= reach;
        let claimed = left.extract_if(.., |color| is_claimed(color));
        let [support, deep_support] = claimed.fold([0.0; 2], |[flat, deep], color| {
            [flat + color.support, deep + color.deep_support]
        });
        if support * mode.distinctness(&inks) >= min_visibility
            && !(scan.is_on_paper && is_on_flank(&mode, &inks))
        {
            inks.push(Ink {
                support,
                deep_support,
                ..mode
            });
        }
    }
    inks
}

/// Returns the median of each channel, weighted by pixel counts, or `None` if there are no colours.
/// Unlike a mean, this is exactly the colour that a majority of the pixels have.
fn median(mut colors: Vec<&Ink>) -> Option<Ink> {
    let half = colors.iter().map(|color| color.support).sum::<f32>() / 2.0;
    let mut rgba = [0; 4];
    for (channel, level) in rgba.iter_mut().enumerate() {
        colors.sort_by_key(|color| color.rgba[channel]);
        let mut passed = 0.0;
        let passes_half = |color: &&&Ink| {
            passed += color.support;
            passed >= half
        };
        *level = colors.iter().find(passes_half)?.rgba[channel];
    }
    Some(Ink::new(rgba))
}

/// Proposes one more ink for the thin strokes whose colours no mixture of `inks` explains. Returns
/// the colour from the middle of a stroke that lowers the residuals most, or `None` if that gains
/// too little compared with `min_visibility`.
fn ink_of_strokes(scan: &ScannedDrawing, inks: &[Ink], min_visibility: f32) -> Option<Ink> {
    let mixtures = Mixtures::new(scan, inks);
    let allowed = UNEXPLAINED + UNEXPLAINED_PER_NOISE * scan.noise;
    let crests = scan.survey(&|pixel| {
        let is_crest = !scan.is_flat(pixel) && scan.betweenness(pixel) < scan.color_tolerance();
        let mixture = is_crest.then(|| mixtures.at(pixel))?;
        (mixture.residual > allowed).then_some((pixel, mixture))
    });
    let gain = |ink: &Ink| {
        let of_crest = |(pixel, mixture): &(Pixel, Mixture)| {
            let residual = |&(other, _): &(u8, f32)| {
                let ends = [ink.color, inks[usize::from(other)].color];
                distance_to_segment(scan.color(*pixel), ends)
            };
            let residuals = mixture.shares().iter().map(residual);
            mixture.residual - residuals.fold(mixture.residual, f32::min)
        };
        let step = (crests.len() / (8 * MAX_CANDIDATES)) | 1;
        crests.iter().step_by(step).map(of_crest).sum::<f32>() * step as f32
    };
    let candidates = crests.iter().step_by((crests.len() / MAX_CANDIDATES) | 1);
    let candidates = candidates.map(|(pixel, _)| opaque(scan.pixels[*pixel]));
    let is_separate = |ink: &Ink| {
        let is_darkest = inks.iter().all(|other| ink.color.x < other.color.x);
        let separation = match scan.is_on_paper && !is_darkest {
            true => MIN_SEPARATION_ON_PAPER,
            false => MIN_SEPARATION,
        };
        inks.iter()
            .all(|other| ink.distance(other) > separation * allowed)
    };
    let (gain, ink) = candidates
        .filter(is_separate)
        .map(|ink| (gain(&ink), ink))
        .max_by_key(|(gain, _)| gain.to_bits())?;
    let pixels_per_surveyed = scan.pixels.values.len() as f32 / scan.surveyed().count() as f32;
    let support = crests.len() as f32 * pixels_per_surveyed;
    (gain * pixels_per_surveyed >= STROKE_VISIBILITY_SHARE * min_visibility)
        .then_some(Ink { support, ..ink })
}
