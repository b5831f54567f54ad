//! Recognises pixel art: a picture such as a sprite or a QR code, whose pixels are meant as squares.
//!
//! It has a few exact colours and no anti-aliasing. So has a one-bit scan, whose pixels only
//! approximate curves. The two are told apart by how coarse the pixels are for what they show.

use rustc_hash::FxHashMap;

use super::ink::Ink;
use super::mixture::distance_to_segment;
use super::scan::FLAT_CONTRAST;
use crate::raster::Grid;
use crate::regions::RunRows;

/// Greatest number of colours in pixel art: what an indexed image can hold.
const MAX_COLORS: usize = 256;
/// Distance in 8-bit levels by which rounding to 8 bits can move a mixture of two colours.
const ROUNDING: f32 = 1.0;
/// Distance of a pixel from the line between two colours, as a fraction of their contrast, within
/// which it is a mixture of them. It allows for the coarse palette of a GIF. Set by hand.
const MAX_STRAY: f32 = 0.1;
/// Fraction of the borders between flat areas that have a mixed pixel, from which a picture is
/// anti-aliased. Parts of a game's scene have up to 0.04, and clip art in 16 colours at least 0.33.
const MIN_MIXED_SHARE: f32 = 0.2;
/// Number of pixels up to which any picture with a few exact colours is traced as squares. It is
/// the screen of a 16-bit home computer. A larger value gives squares for more one-bit scans.
const MAX_SMALL_PIXELS: usize = 320 * 256;
/// Length of border per pixel, in pixels, from which a large picture with a few exact colours is
/// pixel art or dithered. It was set by hand, between that of a one-bit scan of line art and that
/// of a scene of a game.
const MIN_BORDER_DENSITY: f32 = 0.3;

/// Returns the colours of `pixels`, the commonest first, and the index of each pixel's colour.
/// Returns `None` if the picture is not pixel art.
pub(super) fn inks_and_squares(pixels: &Grid<[u8; 4]>) -> Option<(Vec<Ink>, RunRows)> {
    let inks = colors(pixels)?;
    if !are_exact(&inks) || !is_coarse(pixels) {
        return None;
    }
    let index_of = FxHashMap::from_iter(inks.iter().map(|ink| ink.rgba).zip(0..));
    let indices = pixels.map(|rgba| index_of[&rgba]);
    if is_anti_aliased(&indices, &inks) {
        return None;
    }
    let runs = |row: &[u32]| {
        let mut runs = Vec::new();
        for (end, &index) in (1..).zip(row) {
            RunRows::extend(&mut runs, end, index);
        }
        runs
    };
    let squares = RunRows(indices.values.chunks(pixels.width).map(runs).collect());
    Some((inks, squares))
}

/// Returns each colour as an ink, the commonest first, or `None` if there are too many. An ink's
/// `deep_support` counts the 2×2 blocks of its colour.
fn colors(pixels: &Grid<[u8; 4]>) -> Option<Vec<Ink>> {
    let mut counts = FxHashMap::<[u8; 4], [u32; 2]>::default();
    for [x, y] in pixels.whole().each_pixel() {
        let rgba = pixels[[x, y]];
        let is_same = |other: [usize; 2]| pixels[other] == rgba;
        let ends_block = x.min(y) > 0
            && [[x - 1, y], [x, y - 1], [x - 1, y - 1]]
                .into_iter()
                .all(is_same);
        let [count, blocks] = counts.entry(rgba).or_default();
        *count += 1;
        *blocks += u32::from(ends_block);
        if counts.len() > MAX_COLORS {
            return None;
        }
    }
    Some(Ink::commonest_first(counts).collect())
}

/// Returns whether most of `inks` were chosen, and are not the by-products of anti-aliasing, noise
/// or a gradient. A by-product is all but equal to another colour, or is a mixture of two others
/// that never fills a block of 2×2 pixels.
fn are_exact(inks: &[Ink]) -> bool {
    let is_by_product = |ink: &&Ink| {
        let others = || inks.iter().filter(|other| other.rgba != ink.rgba);
        let mixes =
            |a: &Ink, b: &Ink| distance_to_segment(ink.color, [a.color, b.color]) < ROUNDING;
        ink.distinctness(inks) < FLAT_CONTRAST
            || (ink.deep_support == 0.0 && others().any(|a| others().any(|b| mixes(a, b))))
    };
    2 * inks.iter().filter(is_by_product).count() < inks.len()
}

/// Returns whether flat areas often meet with one pixel of a rarer, mixed colour between them. That
/// shows anti-aliasing even where a small palette has rounded the mixtures. `pixels` index `inks`.
fn is_anti_aliased(pixels: &Grid<u32>, inks: &[Ink]) -> bool {
    let is_mixture = |[from, between, to]: [&Ink; 3]| {
        2.0 * between.support < from.support.max(to.support)
            && distance_to_segment(between.color, [from.color, to.color])
                < MAX_STRAY * from.distance(to)
    };
    let ([width, height], mut borders, mut mixed) = (pixels.size(), 0, 0);
    for [right, down] in [[1, 0], [0, 1]] {
        let fits = |&[x, y]: &[usize; 2]| x + 4 * right < width && y + 4 * down < height;
        for [x, y] in pixels.whole().each_pixel().filter(fits) {
            let line = [0, 1, 2, 3, 4].map(|at| pixels[[x + at * right, y + at * down]]);
            let [a, b, middle, c, d] = line.map(|index| index as usize);
            if a == b && b != c && c == d && middle != c {
                borders += 1;
                mixed += usize::from(middle != b && is_mixture([b, middle, c].map(|at| &inks[at])));
            }
        }
    }
    mixed as f32 > MIN_MIXED_SHARE * borders as f32
}

/// Returns whether the pixels are too coarse to stand for curves: the picture is small, or is
/// crowded with borders, or was enlarged so that no borders lie in adjacent columns or rows.
fn is_coarse(pixels: &Grid<[u8; 4]>) -> bool {
    let [mut left_of_column, mut above_row] = pixels.size().map(|len| vec![0; len]);
    for [x, y] in pixels.whole().each_pixel() {
        left_of_column[x] += usize::from(x > 0 && pixels[[x - 1, y]] != pixels[[x, y]]);
        above_row[y] += usize::from(y > 0 && pixels[[x, y - 1]] != pixels[[x, y]]);
    }
    let borders = [left_of_column, above_row].concat();
    let (length, area) = (borders.iter().sum::<usize>(), pixels.values.len());
    area <= MAX_SMALL_PIXELS
        || length as f32 >= MIN_BORDER_DENSITY * area as f32
        || borders.windows(2).all(|pair| pair.contains(&0))
}
