//! Finds the silhouette of the objects on a plain background.
//!
//! 1. The background starts as the calm areas that reach the image's frame. They are cut where they
//!    narrow, so that a gap in a faint outline does not join an object to them.
//! 2. Region competition moves the outline onto the objects' edges. Each side is a Gaussian with the
//!    local mean and variance of its colours, so the background follows a shadow.
//! 3. An enclosed area of the background's colour is a hole if its wall is thin beside its width.
//!    The competition then runs in the holes too.
//!
//! Colour distances are in 8-bit levels. The constants were chosen on the pictures of
//! `benches/backgrounds.py`, unless they say otherwise.

use nalgebra::Vector5;

use super::background::{Background, Color, MAX_DRIFT, Pixel, blurred, pixels_where, share};
use super::watershed::{basins, clearances, components};
use crate::raster::Grid;
use crate::regions::flood;

/// Side in pixels of the squares in which colours are summed for their local mean and variance.
const SQUARE_SIDE: usize = 4;
/// Standard deviation, in squares of [`SQUARE_SIDE`] pixels, of the window over which the local
/// mean and variance of colours are taken. A larger value follows a shadow less closely.
const WINDOW: f32 = 0.8;
/// Weight of the unshaded background's colour in every local mean of colours, as a fraction of the
/// averaging window. Far from any known background, the expected colour is therefore that of the
/// smooth surface fitted to the background.
const MIN_WEIGHT: f32 = 0.003;
/// Number of times that the local colours are estimated and the outline is moved. More rounds take
/// more of a hard shadow, and more of an object that resembles the background.
const ROUNDS: usize = 2;
/// Exponent on the fraction of a pixel's surroundings that is background or object, which serves as
/// the prior of that side. A larger value gives a smoother outline.
const SMOOTHNESS: f32 = 2.3;
/// Number of standard deviations from the local background's colour beyond which a pixel is never
/// background.
const MAX_DEVIATIONS: f32 = 2.5;
/// Colour distance by which JPEG's ringing may move a pixel, as a multiple of the mean roughness
/// (the response of an edge filter) around it. A larger value takes more of a textured object.
const RINGING: f32 = 4.0;
/// Greatest colour distance in 8-bit levels that is put down to JPEG's ringing.
const MAX_RINGING: f32 = 12.0;
/// Number of times that the objects are searched for holes through which the background shows. The
/// second one knows the shadows that lie in the first one's holes.
const HOLE_SEARCHES: usize = 2;
/// Least mean roughness (the response of an edge filter) around a pixel, as a fraction of the
/// noise, for its colour alone to make it part of a hole. It spares the faint edge of a pale
/// object.
const MIN_WALL_ROUGHNESS: f32 = 0.5;
/// Least fraction of a hole in an object that has the background's colour. The rest may lie in
/// shadow.
const MIN_LIT_SHARE: f32 = 0.3;
/// Depth in pixels, from an object's outline, to which an enclosed area is compared with the
/// background just outside.
const RIM_DEPTH: u8 = 8;
/// Greatest fraction of a hole's outermost pixels that differ from the background just outside. An
/// area with more has a step for its outline, and no wall: it is a pale object.
const MAX_STEP_SHARE: f32 = 0.3;
/// Greatest thickness of the wall around a hole, as a multiple of the hole's width. Bold letters
/// need this much, and the white of an eye has a thicker wall.
const MAX_WALL: f32 = 2.0;
/// Greatest thickness of the wall around a hole on a green or blue screen, as a multiple of the
/// hole's width. It lets the screen show through hair.
const MAX_SCREEN_WALL: f32 = 8.0;
/// Greatest thickness of the wall around a hole with marks in it, as a multiple of the hole's
/// width. A necklace around a ring has a thinner wall, and a printed label a thicker one. Set by
/// hand.
const MAX_PRINTED_WALL: f32 = 0.125;
/// Thickness of a line in a drawing, as a fraction of the image's side. An area with marks in it is
/// a hole behind so thin a wall, however narrow it is. Set by hand.
const MAX_STROKE: f32 = 0.02;
/// Least colour distance of print from the background, in 8-bit levels. A JPEG block in a shadow
/// has less. Set by hand.
const MIN_INK_CONTRAST: f32 = 64.0;
/// Greatest sum of roughness (the response of an edge filter) over a speck of dust, divided by the
/// image's number of pixels. A full stop in small print has more.
const MAX_DUST: f32 = 2e-4;

/// Returns whether each pixel belongs to an object on this background, wholly or in part.
pub(super) fn objects(model: &Background) -> Grid<bool> {
    let mut is_object = model.is_calm.map(|_| true);
    let [width, height] = is_object.size();
    let is_on_frame = |&[x, y]: &Pixel| x == 0 || y == 0 || x + 1 == width || y + 1 == height;
    let is_lit = |at| model.differences[at].norm() < MAX_DRIFT + model.noise;
    for basin in basins(&clearances(&model.is_calm)) {
        let on_frame = Vec::from_iter(basin.iter().copied().filter(is_on_frame));
        set(&mut is_object, &basin, share(&on_frame, is_lit) <= 0.5);
    }
    for _ in 0..HOLE_SEARCHES {
        move_outline(model, &mut is_object);
        open_holes(model, &mut is_object);
    }
    move_outline(model, &mut is_object);
    for object in components(&is_object) {
        let mass: f32 = object.iter().map(|&at| model.roughness[at]).sum();
        let is_dust = mass < MAX_DUST * (width * height) as f32;
        set(&mut is_object, &object, !is_dust);
    }
    is_object
}

/// Grows the background into the objects, through each pixel whose colour the nearby background
/// explains better than the nearby part of the object does.
fn move_outline(model: &Background, is_object: &mut Grid<bool>) {
    for _ in 0..ROUNDS {
        let [outside, inside] = [false, true].map(|side| LocalColors::new(model, is_object, side));
        let is_background = |at| {
            let tolerance = model.noise + (RINGING * model.ringing[at]).min(MAX_RINGING);
            let noise = (tolerance / MAX_DEVIATIONS).powi(2);
            let [[deviations, as_background], [_, as_object]] = [&outside, &inside].map(|side| {
                let (weight, mean, variance) = side.at(at);
                let squares = (model.differences[at] - mean).norm_squared() / (variance + noise);
                let spread = libm::logf(variance + noise) - SMOOTHNESS * libm::logf(weight);
                [squares.sqrt(), squares / 2.0 + spread]
            });
            deviations < MAX_DEVIATIONS && as_background < as_object
        };
        let mut is_untried = is_object.clone();
        let is_outline = |at| is_object[at] && is_object.near(at, 1).any(|other| !is_object[other]);
        let mut seeds = pixels_where(is_object, is_outline);
        seeds.retain(|&at| is_background(at));
        let seeds = seeds.into_iter().map(|at| (at, ()));
        flood(
            seeds,
            |at| model.ringing.near(at, 1),
            |at, ()| {
                let enters = std::mem::take(&mut is_untried[at]) && is_background(at);
                enters.then(|| is_object[at] = false)
            },
        );
    }
}

/// Clears each enclosed area that shows the background, if the wall around it is thin enough.
fn open_holes(model: &Background, is_object: &mut Grid<bool>) {
    let (areas, widths) = enclosed_areas(model, is_object);
    // An area has print on it if it holds the pixel just above some mark.
    let is_ink = |at| model.differences[at].norm() > MIN_INK_CONTRAST;
    let mut is_above_print = widths.map(|_| false);
    for mark in components(&widths.each(|at| is_object[at] && widths[at] == 0)) {
        let [x, y] = mark[0];
        is_above_print[[x, y.saturating_sub(1)]] = mark.into_iter().any(is_ink);
    }
    let stroke = MAX_STROKE * (widths.values.len() as f32).sqrt();
    let max_wall = |area: &Vec<Pixel>| {
        let radius = area.iter().map(|&at| widths[at]).fold(0, u8::max);
        // A radius of r pixels, the middle one included, is that of a width of 2r - 1 or 2r.
        let width = 2.0 * f32::from(radius) - 0.5;
        match area.iter().any(|&at| is_above_print[at]) {
            _ if model.key.is_some() => MAX_SCREEN_WALL * width,
            false => MAX_WALL * width,
            true => stroke.max(MAX_PRINTED_WALL * width),
        }
    };
    let mut areas = Vec::from_iter(areas.iter().map(|area| (area, max_wall(area))));
    // A wall may also be measured from another hole, as in a net.
    let mut count = usize::MAX;
    while areas.len() < std::mem::replace(&mut count, areas.len()) {
        let depths = clearances(is_object);
        let is_within = |area: &[Pixel], wall| area.iter().any(|&at| f32::from(depths[at]) <= wall);
        let holes = areas.extract_if(.., |(area, wall)| is_within(area, *wall));
        holes.for_each(|(hole, _)| set(is_object, hole, false));
    }
}

/// Returns the areas within the objects that look like background, and each pixel's distance in
/// pixels from the edge of such a candidate area, which is 0 outside them.
fn enclosed_areas(model: &Background, is_object: &Grid<bool>) -> (Vec<Vec<Pixel>>, Grid<u8>) {
    let (outside, ringing) = (LocalColors::new(model, is_object, false), &model.ringing);
    let is_within = |at, more: f32| {
        let (_, background, _) = outside.at(at);
        (model.differences[at] - background).norm() < model.noise + more
    };
    let is_gap = |at| ringing[at] > MIN_WALL_ROUGHNESS * model.noise && is_within(at, ringing[at]);
    let widths = clearances(&ringing.each(|at| is_object[at] && (model.is_calm[at] || is_gap(at))));
    let (depths, mut is_enclosed) = (clearances(is_object), widths.map(|_| false));
    for basin in basins(&widths) {
        let rim = Vec::from_iter(basin.iter().copied().filter(|&at| depths[at] <= RIM_DEPTH));
        let is_step = share(&rim, |at| !is_within(at, RINGING * ringing[at])) > MAX_STEP_SHARE;
        let lit = share(&basin, |at| is_within(at, MAX_DRIFT / 2.0 + ringing[at]));
        set(&mut is_enclosed, &basin, lit > MIN_LIT_SHARE && !is_step);
    }
    (components(&is_enclosed), widths)
}

/// Gives each of `pixels` this `value`.
fn set(grid: &mut Grid<bool>, pixels: &[Pixel], value: bool) {
    pixels.iter().for_each(|&pixel| grid[pixel] = value);
}

/// The local statistics of the colours on one side of an outline. Each element stands for a square
/// of pixels, and holds blurred sums of their three channels, their squared length, and 1.
struct LocalColors(Grid<Vector5<f32>>);

impl LocalColors {
    /// Gathers the statistics of the pixels at which `is_object` equals `side`. Their colours count
    /// from that of the unshaded background.
    fn new(model: &Background, is_object: &Grid<bool>, side: bool) -> Self {
        let size = is_object.size().map(|len| len.div_ceil(SQUARE_SIDE));
        let mut sums = Grid::filled(size, Vector5::zeros());
        let pixels = is_object.whole().each_pixel();
        pixels.filter(|&at| is_object[at] == side).for_each(|at| {
            let color = model.differences[at];
            sums[at.map(|at| at / SQUARE_SIDE)] += color.push(color.norm_squared()).push(1.0);
        });
        Self(blurred(&sums, WINDOW))
    }

    /// Returns the fraction of the surroundings of `pixel` that lies on this side of the outline,
    /// and the mean and the variance of the colours there.
    fn at(&self, pixel: Pixel) -> (f32, Color, f32) {
        let sums = self.0.interpolate(pixel, SQUARE_SIDE) / SQUARE_SIDE.pow(2) as f32;
        let weight = sums[4] + MIN_WEIGHT;
        let mean = sums.xyz() / weight;
        (weight, mean, sums[3] / weight - mean.norm_squared())
    }
}
