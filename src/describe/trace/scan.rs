//! A drawing's pixels, and what each one's surroundings say of it.

use image::RgbaImage;
use nalgebra::Vector4;

use super::lighting;
use crate::raster::{Grid, median};

pub(super) type Pixel = [usize; 2];
/// Luma and chroma times alpha, and alpha. Anti-aliasing mixes these linearly, and chroma counts
/// little, as JPEG blurs it.
pub(super) type Color = Vector4<f32>;

/// The weights of blue and of red, less luma. They are 0.6 of JPEG's own.
const CHROMA: [f32; 2] = [0.34, 0.43];
/// In levels: a step that is surely an edge, and one that is none even in a clean picture.
const EDGE: f32 = 40.0;
const FLAT: f32 = 2.5;
/// Noise and lighting are measured at about this many pixels.
const SURVEYED: usize = 1 << 17;
/// The edges of a blurred picture are less sharp than this.
const BLURRED: f32 = 0.72;

pub(super) fn color_of(rgba: [u8; 4]) -> Color {
    let [red, green, blue, alpha] = rgba.map(f32::from);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    let opacity = alpha / 255.0;
    Color::new(
        luma,
        CHROMA[0] * (blue - luma),
        CHROMA[1] * (red - luma),
        255.0,
    ) * opacity
}

fn middle(values: impl Iterator<Item = f32>) -> Option<f32> {
    let mut values = values.peekable();
    values.peek().is_some().then(|| median(values))
}

pub(super) struct Scan {
    pub pixels: Grid<[u8; 4]>,
    /// In levels: how far neighbours differ beside an edge, where JPEG rings. 0 in a clean picture.
    pub noise: f32,
    pub is_blurred: bool,
}

impl Scan {
    pub fn new(screen: RgbaImage) -> Self {
        let width = screen.width() as usize;
        let cleared = |&pixel: &[u8; 4]| if pixel[3] == 0 { [0; 4] } else { pixel };
        let pixels = Grid::new(width, screen.as_chunks().0.iter().map(cleared).collect());
        let mut scan = Self {
            pixels,
            noise: 0.0,
            is_blurred: false,
        };
        scan.noise = scan.noise_beside_edges();
        let surveyed = Vec::from_iter(scan.surveyed());
        if scan.noise > 0.0 && lighting::even_out(&mut scan.pixels, &surveyed) {
            scan.noise = scan.noise_beside_edges();
        }
        let on_edges = surveyed
            .into_iter()
            .filter(|&pixel| scan.betweenness(pixel) > EDGE / 4.0);
        scan.is_blurred =
            middle(on_edges.map(|pixel| scan.sharpness(pixel))).is_some_and(|own| own < BLURRED);
        scan
    }

    #[inline]
    pub fn color(&self, pixel: Pixel) -> Color {
        color_of(self.pixels[pixel])
    }

    /// The frame's pixels go on beyond it.
    #[inline]
    pub fn color_beside(&self, [x, y]: Pixel, [right, down]: [isize; 2]) -> Color {
        let [width, height] = self.pixels.size();
        let x = x.saturating_add_signed(right).min(width - 1);
        self.color([x, y.saturating_add_signed(down).min(height - 1)])
    }

    /// Evenly spread.
    pub fn surveyed(&self) -> impl Iterator<Item = Pixel> + Clone + use<> {
        let (count, whole) = (self.pixels.values.len(), self.pixels.whole());
        let indices = (0..count).step_by((count / SURVEYED) | 1);
        indices.map(move |index| whole.pixel(index))
    }

    /// The greatest difference from a pixel within `reach`.
    fn contrast(&self, pixel: Pixel, reach: usize) -> f32 {
        let own = self.color(pixel);
        let others = self.pixels.near(pixel, reach);
        let squares = others.map(|other| (self.color(other) - own).norm_squared());
        squares.fold(0.0, f32::max).sqrt()
    }

    fn noise_beside_edges(&self) -> f32 {
        let is_beside =
            |&pixel: &Pixel| self.contrast(pixel, 3) > EDGE && self.contrast(pixel, 2) < EDGE;
        let beside = self.surveyed().filter(is_beside);
        middle(beside.map(|pixel| self.contrast(pixel, 1))).unwrap_or(0.0)
    }

    /// Colours this near are alike.
    pub fn likeness(&self) -> f32 {
        FLAT + self.noise
    }

    /// Whether it is one of two by two that are alike, and so lies within an area of one ink.
    pub fn is_flat(&self, pixel: Pixel) -> bool {
        let (own, most) = (self.color(pixel), self.likeness().powi(2));
        let is_alike = |step| (self.color_beside(pixel, step) - own).norm_squared() < most;
        let size = self.pixels.size();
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

    /// Whether it lies so far within an area that no thinner stroke of another ink could look alike.
    pub fn is_deep(&self, pixel: Pixel) -> bool {
        self.contrast(pixel, 1 + usize::from(self.is_blurred)) < 2.0 * self.likeness()
    }

    /// How far it lies between two opposite neighbours. It is 0 in an area and on a stroke's crest.
    pub fn betweenness(&self, pixel: Pixel) -> f32 {
        let own = self.color(pixel);
        let across = |[x, y]: [isize; 2]| {
            let [a, b] = [[x, y], [-x, -y]].map(|step| self.color_beside(pixel, step) - own);
            if a.dot(&b) < 0.0 {
                a.norm().min(b.norm())
            } else {
                0.0
            }
        };
        across([1, 0]).max(across([0, 1]))
    }

    /// The share of an edge that lies within a pixel of this one. It is 1 for plain anti-aliasing,
    /// less for blur, and 0 where there is no edge.
    pub fn sharpness(&self, pixel: Pixel) -> f32 {
        let along = |[x, y]: [isize; 2]| {
            let [a, b, own, c, d] =
                [-2, -1, 0, 1, 2].map(|at| self.color_beside(pixel, [at * x, at * y]));
            let going_on =
                |inner: Color, outer: Color| (outer.dot(&inner) / inner.norm().max(1.0)).max(0.0);
            let near = (b - own).norm() + (c - own).norm();
            [near, going_on(b - own, a - b) + going_on(c - own, d - c)]
        };
        let [across, down] = [[1, 0], [0, 1]].map(along);
        let [near, far] = if across[0] > down[0] { across } else { down };
        if near < 2.0 * self.likeness() {
            0.0
        } else {
            near / (near + far)
        }
    }
}
