//! Models a plain background as a smooth surface of colour with known noise.
//!
//! The surface is fitted to the image's frame, its outermost pixels. Soft shadows may darken it. An
//! image whose frame it does not explain, or explains only with texture, has no plain background.
//!
//! Colour distances are in 8-bit levels. The constants were chosen on the pictures of
//! `benches/backgrounds.py`, unless they say otherwise.

use std::ops::Range;

use nalgebra::{SVector, Vector2, Vector3};

use super::Screen;
use crate::raster::{Grid, Map, Surface, filled_gaps, median};

/// Weight of chroma relative to luma in a colour distance. It is low because JPEG and cameras blur
/// chroma.
const CHROMA_WEIGHT: f32 = 0.4;
/// Greatest colour distance, in 8-bit levels, of the unshaded background from the smooth surface
/// that is fitted to it. Set by hand.
pub(super) const MAX_DRIFT: f32 = 8.0;
/// Least fraction of the image's outermost pixels that must be background. With less, the sky over
/// any landscape would count. Chosen on the photos of BSDS500.
const MIN_FRAME_SHARE: f32 = 0.57;
/// Least fraction of the outermost pixels of the background's colour that must be free of texture.
/// Chosen on the photos of BSDS500.
const MIN_SMOOTH_SHARE: f32 = 0.9;
/// Least luma of paper, from 0 to 255. Paper counts as free of texture right up to the print on it,
/// which the black between dark leaves must not. Set by hand.
const MIN_PAPER_LUMA: f32 = 200.0;
/// Greatest number of places around the image's border where the colour leaves or regains the
/// background's without an edge. A shadow has two, and clouds or blurred leaves have more. Chosen
/// on the photos of BSDS500.
const MAX_CROSSINGS: usize = 8;
/// The square root of the image's pixel count, divided by the standard deviation, in pixels, of the
/// finer Gaussian of the edge filter (a difference of Gaussians). A larger value tolerates harder
/// shadows, and misses softer edges.
const SIDE_PER_SCALE: f32 = 900.0;
/// Least and greatest threshold on the edge filter's response, in 8-bit levels. In between, it is
/// three times the median along the image's border. A lower value finds fainter outlines, and more
/// JPEG blocks.
const EDGE_LIMITS: [f32; 2] = [0.45, 3.5];
/// Colour distance by which noise may move a pixel, as a multiple of the edge filter's threshold.
const NOISE_PER_EDGE: f32 = 5.0;
/// Standard deviation in pixels of the area over which an edge rings in a JPEG file.
const RINGING_SPREAD: f32 = 4.0;
/// Factors by which a shadow or a spot of light may multiply the background's colour. Set by hand.
const SHADES: Range<f32> = 0.4..1.25;
/// Least chroma of a green or blue screen, whose colour no object is expected to have. It is in
/// 8-bit levels of YCbCr, times [`CHROMA_WEIGHT`]. Set by hand.
const MIN_SCREEN_CHROMA: f32 = 16.0;

/// A colour in JPEG's YCbCr, in 8-bit levels, with less weight on the two axes of chroma.
pub(super) type Color = Vector3<f32>;
/// The column and row of a pixel.
pub(super) type Pixel = [usize; 2];

/// Converts a pixel to JPEG's YCbCr, with less weight on chroma.
pub(super) fn color(pixel: [u8; 4]) -> Color {
    let [red, green, blue, _] = pixel.map(f32::from);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    let chroma = [(blue - luma) / 1.772, (red - luma) / 1.402];
    Color::new(luma, CHROMA_WEIGHT * chroma[0], CHROMA_WEIGHT * chroma[1])
}

/// The plain background of an image, and how each pixel differs from it.
pub(super) struct Background {
    /// The background's colour without shadows.
    surface: Surface,
    /// Each pixel's colour minus that of the unshaded background.
    pub differences: Grid<Color>,
    /// Response of an edge filter, a difference of Gaussians, in 8-bit levels. It is high on edges
    /// and texture, and low on even slopes.
    pub roughness: Map,
    /// The edge filter's mean response around each pixel, in 8-bit levels. JPEG's ringing moves a
    /// pixel by about as much.
    pub ringing: Map,
    /// Whether each pixel is away from edges, and has the background's colour in some shade.
    pub is_calm: Grid<bool>,
    /// Colour distance, in 8-bit levels, by which noise may move a pixel.
    pub noise: f32,
    /// The chroma of a green or blue screen, or `None` if the background's colour is not so vivid.
    pub key: Option<Vector2<f32>>,
}

impl Background {
    /// Fits the model to the outermost pixels of `screen`. Returns `None` if they show no plain
    /// background.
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
        let is_paper = |at| {
            colors[at].x > MIN_PAPER_LUMA && (colors[at] - surface.at(at)).norm() < MAX_DRIFT / 2.0
        };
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
            ringing: roughness.blur(RINGING_SPREAD),
            surface,
            roughness,
        })
    }

    /// Returns the background's colour at each pixel, with the shadows that fall around the objects
    /// continued under them.
    pub fn colors(&self, is_object: &Grid<bool>) -> Grid<Color> {
        /// Width in pixels of the faint outer part of an edge, which passes for background but has
        /// some of the object's colour.
        const FRINGE: usize = 2;
        let mut is_pure =
            is_object.each(|at| !is_object[at] && is_object.is_uniform_near(at, FRINGE));
        for at in frame(is_object) {
            is_pure[at] = !is_object[at];
        }
        let shadows = filled_gaps(&self.differences, &is_pure);
        shadows.each(|at| self.surface.at(at) + shadows[at])
    }
}

/// Returns whether `color` is the `lit` colour under more or less light.
fn is_shade(color: Color, lit: Color) -> bool {
    // The offset gives even black a hue.
    let [color, lit] = [color, lit].map(|color| color + MAX_DRIFT * Color::x());
    let shade = color.dot(&lit) / lit.norm_squared();
    SHADES.contains(&shade) && (color - shade * lit).norm() < MAX_DRIFT / 2.0
}

/// Blurs each channel of `grid` by a Gaussian whose standard deviation is `sigma` of its elements.
pub(super) fn blurred<const N: usize>(
    grid: &Grid<SVector<f32, N>>,
    sigma: f32,
) -> Grid<SVector<f32, N>> {
    let planes: [Map; N] = std::array::from_fn(|axis| grid.each(|at| grid[at][axis]).blur(sigma));
    grid.each(|at| SVector::from_fn(|axis, _| planes[axis][at]))
}

/// Returns the outermost pixels of the image, in order around it.
pub(super) fn frame<T>(screen: &Grid<T>) -> Vec<Pixel> {
    let [right, bottom] = screen.size().map(|side| side - 1);
    let half = (0..=right + bottom).map(|along| [along.min(right), along.saturating_sub(right)]);
    let other_half = half.clone().map(|[x, y]| [right - x, bottom - y]);
    half.chain(other_half).collect()
}

/// Returns the positions in `grid` for which `counts` holds, row by row.
pub(super) fn pixels_where<T>(grid: &Grid<T>, counts: impl Fn(Pixel) -> bool) -> Vec<Pixel> {
    Vec::from_iter(grid.whole().each_pixel().filter(|&pixel| counts(pixel)))
}

/// Returns the fraction of `pixels` for which `counts` holds, or 0 if there are none.
pub(super) fn share(pixels: &[Pixel], counts: impl Fn(Pixel) -> bool) -> f32 {
    pixels.iter().filter(|&&pixel| counts(pixel)).count() as f32 / pixels.len().max(1) as f32
}
