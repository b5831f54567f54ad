//! Models a plain background, and finds where it shows.
//!
//! The background is a smooth surface of colour with known noise, which soft shadows may darken.
//! The pixels that could be background are divided into basins, so that a gap in a faint outline
//! does not join an object to its surroundings. A basin is background if it reaches the image's
//! frame in the surface's colour, or if it has that colour and only a thin wall encloses it.

use std::collections::BTreeMap;
use std::ops::Range;

use image::GrayImage;
use imageproc::distance_transform::{Norm, distance_transform};
use nalgebra::{Vector2, Vector3};

use super::Screen;
use crate::raster::{Grid, Map, Surface, median};
use crate::regions::{Forest, flood};

/// Weight of chroma relative to luma in a colour distance. It is low because JPEG and cameras blur
/// chroma. Chosen on the pictures of `benches/backgrounds.py`, as are the constants below unless
/// they say otherwise. Distances are in 8-bit levels of luma.
const CHROMA_WEIGHT: f32 = 0.4;
/// Greatest distance of the unshaded background from the fitted surface. Set by hand.
const MAX_DRIFT: f32 = 8.0;
/// Least fraction of the frame that is background. With less, the sky over any landscape would
/// count. Chosen on the photos of BSDS500.
const MIN_FRAME_SHARE: f32 = 0.57;
/// Least fraction of the frame's pixels of the surface's colour that have no texture. Chosen on the
/// photos of BSDS500.
const MIN_SMOOTH_SHARE: f32 = 0.9;
/// Least luma of paper, which counts as smooth right up to the print wherever it has the surface's
/// very colour. The black between dark leaves does not. Set by hand.
const PAPER: f32 = 200.0;
/// Greatest number of places where the frame leaves or regains the surface's colour without an
/// edge. A shadow has two, and clouds or blurred leaves have more. Chosen on the photos of BSDS500.
const MAX_CROSSINGS: usize = 8;
/// The image's side divided by the scale in pixels at which roughness is measured. A larger value
/// tolerates harder shadows, and misses softer edges.
const SIDE_PER_SCALE: f32 = 900.0;
/// Least and greatest value of the roughness from which a pixel lies on an edge. In between, it is
/// three times the frame's median. A lower value finds fainter outlines, and more JPEG blocks.
const EDGE_LIMITS: [f32; 2] = [0.45, 3.5];
/// Distance by which noise moves a pixel, relative to the roughness from which it lies on an edge.
const NOISE_PER_EDGE: f32 = 5.0;
/// Standard deviation in pixels of the area over which an edge rings, and over which a shadow is
/// continued under an object.
const SPREAD: f32 = 4.0;
/// Greatest width in pixels of the rim of background that an edge makes rough. A shadow must not be
/// followed further, because somewhere it has the very colour of a pale object.
const MAX_RIM: usize = 16;
/// Distance by which a pixel of that rim may differ from the shadow beside it, relative to the mean
/// roughness around it. A larger value leaves fewer JPEG blocks, and takes more of an object.
const RIM_RINGING: f32 = 4.0;
/// Greatest value of that distance, beside the strongest edges.
const MAX_RINGING: f32 = 12.0;
/// Fraction of each pixel's change that the shadow follows on its way across the rim.
const CREEP: f32 = 0.15;
/// Roughness, relative to the noise, below which an outline is too faint to be placed pixel by
/// pixel, and is smoothed.
const FAINT: f32 = 0.6;
/// Factors by which a shadow or a spot of light may multiply the background. Set by hand.
const SHADES: Range<f32> = 0.4..1.25;
/// Ratio of a basin's width to that of its opening, from which it is a basin of its own.
const MIN_WIDENING: u8 = 2;
/// Least fraction of a hole that has the surface's colour. The rest may lie in shadow.
const MIN_LIT_SHARE: f32 = 0.3;
/// Greatest thickness of a hole's wall, relative to the hole's width. Bold letters need this much,
/// and the white of an eye has a thicker wall.
const MAX_WALL: f32 = 1.75;
/// Greatest relative thickness of that wall on a green or blue screen, which shows through hair.
const MAX_SCREEN_WALL: f32 = 8.0;
/// Greatest relative thickness of the wall of a hole with marks in it, such as a necklace with a
/// ring inside. Within a thicker wall, that is a label with print. Set by hand.
const MAX_PRINTED_WALL: f32 = 0.125;
/// Thickness, relative to the image's side, up to which such a wall is a line in a drawing, however
/// narrow the hole is. Set by hand.
const MAX_STROKE: f32 = 0.02;
/// Least fraction of such a wall that has a strong edge. Set by hand.
const MIN_DRAWN_SHARE: f32 = 0.25;
/// Least distance of print from the surface. A JPEG block in a shadow has less. Set by hand.
const MIN_INK_CONTRAST: f32 = 64.0;
/// Least chroma of a green or blue screen, whose colour no object is expected to have. Set by hand.
const MIN_SCREEN_CHROMA: f32 = 16.0;
/// Greatest sum of roughness over a speck of dust, for each pixel of the image. A full stop in
/// small print has more.
const MAX_DUST: f32 = 2e-4;

/// Luma, and two weighted axes of chroma.
pub(super) type Color = Vector3<f32>;
/// A column and a row.
pub(super) type Pixel = [usize; 2];

/// Converts a pixel to JPEG's YCbCr, with less weight on chroma.
pub(super) fn color(pixel: [u8; 4]) -> Color {
    let [red, green, blue, _] = pixel.map(f32::from);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    let chroma = [(blue - luma) / 1.772, (red - luma) / 1.402];
    Color::new(luma, CHROMA_WEIGHT * chroma[0], CHROMA_WEIGHT * chroma[1])
}

/// The plain background of an image.
pub(super) struct Background {
    /// The background's colour without shadows.
    surface: Surface,
    /// Each pixel's colour less the surface's.
    differences: Grid<Color>,
    /// How much the colours bend at each pixel. Edges and texture are rough, and slopes are not.
    roughness: Map,
    /// Whether each pixel is away from edges, and has the surface's colour in some shade.
    is_calm: Grid<bool>,
    /// Distance by which noise may move a pixel from the background's colour.
    pub noise: f32,
    /// The chroma of a green or blue screen, or `None` if the background's colour is not so vivid.
    pub key: Option<Vector2<f32>>,
}

impl Background {
    /// Fits the model to the frame of `screen`. Returns `None` if the frame is not plain.
    pub fn fit(screen: &Screen) -> Option<Self> {
        let (colors, frame) = (screen.map(color), frame(screen));
        let scale = ((colors.values.len() as f32).sqrt() / SIDE_PER_SCALE).max(0.6);
        let [fine, coarse] = [scale, 2.2 * scale].map(|sigma| blurred(&colors, sigma));
        let roughness = fine.each(|pixel| (fine[pixel] - coarse[pixel]).norm());
        let roughness = roughness.blur(1.2 * scale);

        let surface = Surface::through(colors.size(), &frame, 1.0, |pixel| colors[pixel])?;
        let fits = |pixel| (coarse[pixel] - surface.at(pixel)).norm() < MAX_DRIFT;
        let fitting = Vec::from_iter(frame.iter().copied().filter(|&at| fits(at)));
        // The 0 keeps the list from being empty.
        let usual = median(fitting.iter().map(|&at| roughness[at]).chain([0.0]));
        let edge = (3.0 * usual).clamp(EDGE_LIMITS[0], EDGE_LIMITS[1]);
        let is_paper =
            |at| colors[at].x > PAPER && (colors[at] - surface.at(at)).norm() < MAX_DRIFT / 2.0;
        let is_plain = |at| fits(at) && (roughness[at] < edge || is_paper(at));
        let crosses = |pair: &&[Pixel]| fits(pair[0]) != fits(pair[1]) && roughness[pair[0]] < edge;
        if share(&frame, is_plain) < MIN_FRAME_SHARE
            || share(&fitting, is_plain) < MIN_SMOOTH_SHARE
            || frame.windows(2).filter(crosses).count() > MAX_CROSSINGS
        {
            return None;
        }

        let plain = pixels_where(screen, is_plain);
        let surface = Surface::through(colors.size(), &plain, 1.0, |pixel| colors[pixel])?;
        let chroma = surface.at(colors.size().map(|side| side / 2)).yz();
        Some(Self {
            differences: colors.each(|at| colors[at] - surface.at(at)),
            is_calm: fine.each(|at| roughness[at] < edge && is_shade(fine[at], surface.at(at))),
            noise: NOISE_PER_EDGE * edge,
            key: (chroma.norm() > MIN_SCREEN_CHROMA).then_some(chroma),
            surface,
            roughness,
        })
    }

    /// Returns whether each pixel belongs to an object, wholly or in part.
    pub fn objects(&self) -> Grid<bool> {
        // JPEG's ringing moves a pixel by about the mean roughness around it.
        let ringing = self.roughness.blur(SPREAD);
        let is_within = |at, more: f32| self.differences[at].norm() < self.noise + more;
        let widths = clearances(&ringing.each(|at| self.is_calm[at] || is_within(at, ringing[at])));
        let (mut is_object, mut is_enclosed) = (widths.map(|_| true), widths.map(|_| false));
        for basin in basins(&widths) {
            // The stronger its wall, the deeper a shadow may lie in a hole.
            let rim = basin.iter().rev().take(4 * basin.len().isqrt());
            let shadow = median(rim.map(|&at| ringing[at]));
            let is_lit = share(&basin, |at| is_within(at, shadow)) > MIN_LIT_SHARE;
            let is_on_frame = |&at: &Pixel| widths.near(at, 1).count() < 9;
            let on_frame = Vec::from_iter(basin.iter().copied().filter(is_on_frame));
            match share(&on_frame, |at| is_within(at, MAX_DRIFT)) > 0.5 {
                true => set(&mut is_object, &basin, false),
                false => set(&mut is_enclosed, &basin, is_lit),
            }
        }
        let areas = pieces(&is_enclosed);
        let mut areas = Vec::from_iter(areas.iter().zip(self.max_walls(&areas, &widths, &ringing)));
        // What lies in a hole may have holes in turn.
        loop {
            let (depths, count) = (clearances(&is_object), areas.len());
            let depth = |area: &[Pixel]| area.iter().map(|&at| depths[at]).fold(u8::MAX, u8::min);
            let holes = areas.extract_if(.., |(area, wall)| f32::from(depth(area)) <= *wall);
            holes.for_each(|(hole, _)| set(&mut is_object, hole, false));
            if areas.len() == count {
                return self.trimmed(is_object, &ringing);
            }
        }
    }

    /// Returns the greatest thickness of a wall behind which each of the enclosed `areas` is a hole.
    fn max_walls(&self, areas: &[Vec<Pixel>], widths: &Grid<u8>, ringing: &Map) -> Vec<f32> {
        let is_ink = |at| self.differences[at].norm() > MIN_INK_CONTRAST;
        // An area has print on it if it holds the pixel just above some mark.
        let mut is_above_print = widths.map(|_| false);
        for mark in pieces(&widths.map(|width| width == 0)) {
            let [x, y] = mark[0];
            is_above_print[[x, y.saturating_sub(1)]] = mark.into_iter().any(is_ink);
        }
        let stroke = MAX_STROKE * (widths.values.len() as f32).sqrt();
        Vec::from_iter(areas.iter().map(|area| {
            let radius = area.iter().map(|&at| widths[at]).fold(0, u8::max);
            let width = 2.0 * f32::from(radius) + 1.0;
            let above = |&[x, y]: &Pixel| (x, [x, y.saturating_sub(SPREAD as usize)]);
            let highest_by_column = BTreeMap::from_iter(area.iter().rev().map(above));
            let top = Vec::from_iter(highest_by_column.into_values());
            match area.iter().any(|&at| is_above_print[at]) {
                _ if self.key.is_some() => MAX_SCREEN_WALL * width,
                false => MAX_WALL * width,
                // The faint outline of a white package with print on it is no wall.
                true if share(&top, |at| ringing[at] > self.noise) < MIN_DRAWN_SHARE => 0.0,
                true => stroke.max(MAX_PRINTED_WALL * width),
            }
        }))
    }

    /// Takes out of the objects what is too faint to be part of them: the rim of background that an
    /// edge makes rough, the ragged bits of a faint outline, and dust.
    fn trimmed(&self, mut is_object: Grid<bool>, ringing: &Map) -> Grid<bool> {
        let mut is_done = self.is_calm.clone();
        let seeds = pixels_where(ringing, |at| is_done[at] && !is_object[at]).into_iter();
        let seeds = seeds.map(|at| (at, (self.differences[at], 0)));
        let neighbours = |at| ringing.near(at, 1);
        flood(seeds, neighbours, |at, (shadow, steps)| {
            let change = self.differences[at] - shadow;
            let tolerance = self.noise + (RIM_RINGING * ringing[at]).min(MAX_RINGING);
            (!is_done[at] && steps < MAX_RIM && change.norm() < tolerance).then(|| {
                (is_done[at], is_object[at]) = (true, false);
                (shadow + CREEP * change, steps + 1)
            })
        });
        let majority = is_object.map(f32::from).blur(SPREAD);
        for at in pixels_where(ringing, |at| self.roughness[at] < FAINT * self.noise) {
            is_object[at] = majority[at] > 0.5;
        }
        for piece in pieces(&is_object) {
            let mass: f32 = piece.iter().map(|&at| self.roughness[at]).sum();
            let is_dust = mass < MAX_DUST * ringing.values.len() as f32;
            set(&mut is_object, &piece, !is_dust);
        }
        is_object
    }

    /// Returns the background's colour at each pixel, with the shadows that fall around the objects
    /// continued a little way under them.
    pub fn colors(&self, is_object: &Grid<bool>) -> Grid<Color> {
        let weights = is_object.map(|is_object| f32::from(!is_object));
        let shadows = weights.each(|at| weights[at] * self.differences[at]);
        let (shadows, weights) = (blurred(&shadows, SPREAD), weights.blur(SPREAD));
        weights.each(|at| self.surface.at(at) + shadows[at] / (weights[at] + f32::EPSILON))
    }
}

/// Returns whether `color` is the `lit` colour under more or less light.
fn is_shade(color: Color, lit: Color) -> bool {
    // The offset gives even black a hue.
    let [color, lit] = [color, lit].map(|color| color + MAX_DRIFT * Color::x());
    let shade = color.dot(&lit) / lit.norm_squared();
    SHADES.contains(&shade) && (color - shade * lit).norm() < MAX_DRIFT / 2.0
}

/// Returns the colours blurred by a Gaussian whose standard deviation is `sigma` pixels.
fn blurred(colors: &Grid<Color>, sigma: f32) -> Grid<Color> {
    let planes = [0, 1, 2].map(|axis| colors.map(|color| color[axis]).blur(sigma));
    colors.each(|pixel| Color::from_fn(|axis, _| planes[axis][pixel]))
}

/// Returns the outermost pixels of the image, in order around it.
pub(super) fn frame(screen: &Screen) -> Vec<Pixel> {
    let [right, bottom] = screen.size().map(|side| side - 1);
    let half = (0..=right + bottom).map(|along| [along.min(right), along.saturating_sub(right)]);
    let other_half = half.clone().map(|[x, y]| [right - x, bottom - y]);
    half.chain(other_half).collect()
}

/// Returns the pixels of `grid` that count, row by row.
pub(super) fn pixels_where<T>(grid: &Grid<T>, counts: impl Fn(Pixel) -> bool) -> Vec<Pixel> {
    Vec::from_iter(grid.whole().each_pixel().filter(|&pixel| counts(pixel)))
}

/// Returns the fraction of `pixels` that count, or 0 if there are none.
pub(super) fn share(pixels: &[Pixel], counts: impl Fn(Pixel) -> bool) -> f32 {
    pixels.iter().filter(|&&pixel| counts(pixel)).count() as f32 / pixels.len().max(1) as f32
}

/// Gives each of `pixels` this `value`.
fn set(grid: &mut Grid<bool>, pixels: &[Pixel], value: bool) {
    pixels.iter().for_each(|&pixel| grid[pixel] = value);
}

/// Returns each pixel's city-block distance to the nearest one that is not set, up to 255.
fn clearances(is_set: &Grid<bool>) -> Grid<u8> {
    let [width, height] = is_set.size().map(|side| side as u32);
    let is_wall = |x, y| [u8::from(!is_set[[x as usize, y as usize]])].into();
    let walls = GrayImage::from_fn(width, height, is_wall);
    let distances = distance_transform(&walls, Norm::L1);
    Grid::new(is_set.width, distances.into_raw())
}

/// Returns the connected components of the pixels that are set, each row by row.
fn pieces(is_set: &Grid<bool>) -> Vec<Vec<Pixel>> {
    basins(&is_set.map(u8::from))
}

/// Divides the pixels that have any clearance by a watershed, which cuts them where they narrow.
/// Returns the pixels of each basin, from its middle to its rim.
fn basins(clearances: &Grid<u8>) -> Vec<Vec<Pixel>> {
    let mut pixels = pixels_where(clearances, |pixel| clearances[pixel] > 0);
    pixels.sort_by_key(|&pixel| u8::MAX - clearances[pixel]);
    // The pixels join in this order, so the root of each basin is its widest place.
    let (mut forest, mut ranks) = (Forest::new(pixels.len()), clearances.map(|_| u32::MAX));
    for (rank, &pixel) in (0..).zip(&pixels) {
        ranks[pixel] = rank;
        let around = || ranks.near(pixel, 1).map(|other| ranks[other]);
        forest.join(rank, around().fold(rank, u32::min));
        for other in around().filter(|&other| other < rank) {
            let [a, b] = forest.roots([rank, other]);
            if clearances[pixels[a.max(b) as usize]] / MIN_WIDENING < clearances[pixel] {
                forest.join(a, b);
            }
        }
    }
    let (numbers, count) = forest.into_numbers();
    let mut basins = vec![Vec::new(); count];
    for (pixel, number) in pixels.into_iter().zip(numbers) {
        basins[number as usize].push(pixel);
    }
    basins
}
