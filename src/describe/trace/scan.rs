//! Local measurements on a drawing's pixels: noise, flatness and the sharpness of edges.

use nalgebra::Vector4;

use super::lighting;
use crate::parallel;
use crate::raster::{Grid, Rect, median};

/// The column and row of a pixel.
pub(super) type Pixel = [usize; 2];
/// A colour as luma, blue chroma, red chroma and alpha, in 8-bit levels and premultiplied by alpha.
/// Anti-aliasing mixes such colours linearly. Chroma is scaled down, because JPEG blurs it.
pub(super) type LumaChroma = Vector4<f32>;

/// Weights of blue minus luma, and of red minus luma. They are 0.6 of those in JPEG's YCbCr. Larger
/// values make hue count for more against lightness.
const CHROMA: [f32; 2] = [0.34, 0.43];
/// Colour difference in 8-bit levels that is certainly an edge and not noise. A larger value
/// measures noise and blur at fewer, stronger edges. Tuned on the drawings in `docs/tracing.md`.
const EDGE_CONTRAST: f32 = 40.0;
/// Colour difference in 8-bit levels below which two pixels of a noise-free drawing are alike. A
/// larger value merges more close colours. Tuned on the drawings in `docs/tracing.md`.
pub(super) const FLAT_CONTRAST: f32 = 2.5;
/// Approximate number of pixels at which noise and blur are measured. A larger value is
/// more precise and slower. Set by hand.
const SURVEYED_PIXELS: usize = 1 << 17;
/// Median [sharpness](ScannedDrawing::sharpness) of the edges, from 0 to 1 for plain anti-aliasing,
/// below which a drawing counts as blurred. A larger value counts more drawings as blurred. Set by
/// hand.
const BLURRED_SHARPNESS: f32 = 0.72;

/// Converts 8-bit RGBA with straight alpha to premultiplied luma and chroma.
pub(super) fn color_of(rgba: [u8; 4]) -> LumaChroma {
    let [red, green, blue, alpha] = rgba.map(f32::from);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    let opacity = alpha / 255.0;
    LumaChroma::new(
        luma,
        CHROMA[0] * (blue - luma),
        CHROMA[1] * (red - luma),
        255.0,
    ) * opacity
}

/// Converts an image in 8-bit RGBA to premultiplied luma and chroma.
fn colors_of(pixels: &Grid<[u8; 4]>) -> Grid<LumaChroma> {
    let color = |pixel: usize| color_of(pixels.values[pixel]);
    Grid::new(pixels.width, parallel::tabulate(pixels.values.len(), color))
}

/// Returns the median of `values`, or `None` if there are none.
fn median_of_any(values: impl Iterator<Item = f32>) -> Option<f32> {
    let mut values = values.peekable();
    values.peek().is_some().then(|| median(values))
}

/// A drawing's pixels, evenly lit, with estimates of its noise and blur.
pub(super) struct ScannedDrawing {
    /// The image in 8-bit RGBA. Fully transparent pixels are all zero.
    pub pixels: Grid<[u8; 4]>,
    /// The same image as luma, chroma and alpha. Each pixel is compared some hundred times.
    colors: Grid<LumaChroma>,
    /// Whether each pixel [lies in an area of one ink](Self::is_flat).
    flat: Vec<bool>,
    /// Width and height in pixels, kept because a grid finds its height by a division.
    size: [usize; 2],
    /// Median difference in 8-bit levels between neighbouring pixels close to an edge, where JPEG
    /// rings. It is 0 in a clean drawing.
    pub noise: f32,
    /// Whether the edges are wider than plain anti-aliasing makes them.
    pub is_blurred: bool,
    /// Whether the drawing is marks on stained or shaded paper, which has been evened out.
    pub is_on_paper: bool,
}

impl ScannedDrawing {
    /// Measures the noise and blur of `pixels`, and evens out their lighting if they show paper.
    pub fn new(pixels: Grid<[u8; 4]>) -> Self {
        let mut scan = Self {
            colors: colors_of(&pixels),
            flat: Vec::new(),
            size: pixels.size(),
            pixels,
            noise: 0.0,
            is_blurred: false,
            is_on_paper: false,
        };
        scan.noise = scan.noise_beside_edges();
        scan.is_on_paper = scan.noise > 0.0 && lighting::even_out(&mut scan.pixels);
        if scan.is_on_paper {
            scan.colors = colors_of(&scan.pixels);
            scan.noise = scan.noise_beside_edges();
        }
        let on_edges = scan.survey(&|pixel| {
            (scan.betweenness(pixel) > EDGE_CONTRAST / 4.0).then(|| scan.sharpness(pixel))
        });
        scan.is_blurred = median_of_any(on_edges.into_iter())
            .is_some_and(|sharpness| sharpness < BLURRED_SHARPNESS);
        let mut flat = vec![false; scan.pixels.values.len()];
        parallel::for_chunks(&mut flat, scan.size[0], |y, row| {
            for (x, is_flat) in row.iter_mut().enumerate() {
                *is_flat = scan.is_in_even_block([x, y]);
            }
        });
        Self { flat, ..scan }
    }

    #[inline]
    pub fn color(&self, pixel: Pixel) -> LumaChroma {
        self.colors[pixel]
    }

    /// Returns the colour at an offset from a pixel. Beyond the image, its edge pixels repeat.
    #[inline(always)]
    pub fn color_beside(&self, [x, y]: Pixel, [right, down]: [isize; 2]) -> LumaChroma {
        let [width, height] = self.size;
        let x = x.saturating_add_signed(right).min(width - 1);
        self.color([x, y.saturating_add_signed(down).min(height - 1)])
    }

    /// Returns an evenly spread sample of about [`SURVEYED_PIXELS`] pixels, or all pixels of a
    /// small image.
    pub fn surveyed(&self) -> impl Iterator<Item = Pixel> + Clone + use<> {
        let (count, whole) = (self.pixels.values.len(), self.pixels.whole());
        let indices = (0..count).step_by((count / SURVEYED_PIXELS) | 1);
        indices.map(move |index| whole.pixel(index))
    }

    /// Returns what `measure` gives for each of the [surveyed](Self::surveyed) pixels, where it
    /// gives anything. The pixels are measured in parallel.
    pub fn survey<T: Send>(&self, measure: &(dyn Fn(Pixel) -> Option<T> + Sync)) -> Vec<T> {
        let pixels = Vec::from_iter(self.surveyed());
        let batches = Vec::from_iter(pixels.chunks(SURVEYED_PIXELS / 64));
        let of_batch =
            |batch: usize| Vec::from_iter(batches[batch].iter().copied().filter_map(measure));
        parallel::map(batches.len(), &of_batch)
            .into_iter()
            .flatten()
            .collect()
    }

    /// Returns the greatest colour difference between `pixel` and any pixel up to `reach` columns
    /// and rows away.
    fn contrast(&self, pixel: Pixel, reach: usize) -> f32 {
        let centre = self.color(pixel);
        let near = Rect::of_pixel(pixel).widened(reach, self.size);
        let mut greatest = 0f32;
        for y in near.rows {
            for other in &self.colors.row(y)[near.columns.clone()] {
                let squared = (other - centre).norm_squared();
                greatest = if squared > greatest {
                    squared
                } else {
                    greatest
                };
            }
        }
        greatest.sqrt()
    }

    /// Estimates the noise as the median local contrast of the pixels that lie three pixels from an
    /// edge.
    fn noise_beside_edges(&self) -> f32 {
        let beside_edge = |pixel: Pixel| {
            let is_beside =
                self.contrast(pixel, 3) > EDGE_CONTRAST && self.contrast(pixel, 2) < EDGE_CONTRAST;
            is_beside.then(|| self.contrast(pixel, 1))
        };
        median_of_any(self.survey(&beside_edge).into_iter()).unwrap_or(0.0)
    }

    /// Returns the distance in 8-bit levels below which two colours of this drawing count as equal.
    pub fn color_tolerance(&self) -> f32 {
        FLAT_CONTRAST + self.noise
    }

    /// Returns whether `pixel` lies in an area of one ink, and not on an edge or a thin stroke.
    #[inline]
    pub fn is_flat(&self, [x, y]: Pixel) -> bool {
        self.flat[y * self.size[0] + x]
    }

    /// Returns whether `pixel` belongs to a 2×2 block of alike pixels.
    fn is_in_even_block(&self, pixel: Pixel) -> bool {
        let (centre, most) = (self.color(pixel), self.color_tolerance().powi(2));
        let is_alike = |step| (self.color_beside(pixel, step) - centre).norm_squared() < most;
        let size = self.size;
        let is_within = |axis: usize, step| {
            size[axis] == 1
                || pixel[axis]
                    .checked_add_signed(step)
                    .is_some_and(|at| at < size[axis])
        };
        let is_square = |[x, y]: [isize; 2]| {
            is_within(0, x) && is_within(1, y) && [[x, 0], [0, y], [x, y]].into_iter().all(is_alike)
        };
        [[1, 1], [-1, 1], [1, -1], [-1, -1]]
            .into_iter()
            .any(is_square)
    }

    /// Returns whether all the surroundings of `pixel` have its colour, so that it cannot be part
    /// of a thin stroke. In a blurred drawing the surroundings reach two pixels, otherwise one.
    pub fn is_deep(&self, pixel: Pixel) -> bool {
        self.contrast(pixel, 1 + usize::from(self.is_blurred)) < 2.0 * self.color_tolerance()
    }

    /// Returns how far the colour of `pixel` lies between those of two opposite neighbours, as its
    /// distance in 8-bit levels from the nearer one. The value is large on the slope of an edge,
    /// and 0 in a flat area and on the crest of a stroke.
    pub fn betweenness(&self, pixel: Pixel) -> f32 {
        let centre = self.color(pixel);
        let across = |[x, y]: [isize; 2]| {
            let a = self.color_beside(pixel, [x, y]) - centre;
            let b = self.color_beside(pixel, [-x, -y]) - centre;
            if a.dot(&b) < 0.0 {
                a.norm_squared().min(b.norm_squared())
            } else {
                0.0
            }
        };
        across([1, 0]).max(across([0, 1])).sqrt()
    }

    /// Returns the fraction of an edge's contrast that occurs within one pixel of `pixel`, out of
    /// that within two. It is 1 for plain anti-aliasing, less for blur, and 0 away from edges.
    pub fn sharpness(&self, pixel: Pixel) -> f32 {
        let along = |[x, y]: [isize; 2]| {
            let [a, b, centre, c, d] =
                [-2, -1, 0, 1, 2].map(|at| self.color_beside(pixel, [at * x, at * y]));
            let continued = |inner: LumaChroma, outer: LumaChroma| {
                (outer.dot(&inner) / inner.norm().max(1.0)).max(0.0)
            };
            let near = (b - centre).norm() + (c - centre).norm();
            [
                near,
                continued(b - centre, a - b) + continued(c - centre, d - c),
            ]
        };
        let [across, down] = [[1, 0], [0, 1]].map(along);
        let [near, far] = if across[0] > down[0] { across } else { down };
        if near < 2.0 * self.color_tolerance() {
            0.0
        } else {
            near / (near + far)
        }
    }
}
