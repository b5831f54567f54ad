//! Straight-line models for strokes that are thinner than a pixel.
//!
//! The interpolated coverage of such a stroke is too flat on top to give it an even width. So its
//! direction and position come from the moments of its ink's coverage, and its width from the sum.

use nalgebra::{Matrix2, Vector2};

use super::scan::Pixel;
use crate::raster::{Map, Rect};

/// Radius in pixels of the square window in which a stroke thinner than a pixel is measured. A
/// larger value averages more noise, and misses tighter bends. Tuned on the drawings in
/// `docs/tracing.md`.
const REACH: usize = 2;
/// Greatest variance of an ink's position across a stroke, in square pixels, for the stroke to
/// count as thinner than a pixel. A larger value accepts wider or more blurred strokes. Tuned on
/// the drawings in `docs/tracing.md`.
const MAX_VARIANCE_ACROSS: f32 = 0.3;
/// Least variance of an ink's position along a stroke thinner than a pixel, in square pixels, for
/// it to be drawn as a line. A larger value rejects more short dashes. Tuned on the drawings in
/// `docs/tracing.md`.
const MIN_VARIANCE_ALONG: f32 = 0.8;
/// Widths in pixels at which a stroke is drawn as a straight hairline. A fainter stroke is noise,
/// and a wider one is drawn well enough as an area. Tuned on the drawings in `docs/tracing.md`.
const WIDTHS: std::ops::Range<f32> = 0.1..0.9;
/// Distance in pixels along the stroke from a pixel to the centroid of the ink around it, above
/// which the stroke ends there. A larger value draws ends longer. Tuned on the drawings in
/// `docs/tracing.md`.
const MAX_OFFSET_ALONG: f32 = 0.6;

/// A straight stroke thinner than a pixel, in coordinates relative to the centre of one pixel.
pub(super) struct Hairline {
    /// Unit vector across the stroke.
    normal: Vector2<f32>,
    /// Signed distance in pixels of the stroke's centre line, along `normal`.
    offset: f32,
    /// Width in pixels.
    pub width: f32,
}

impl Hairline {
    /// Fits a hairline to the window around `pixel` in `shares`, the coverage of one ink. Returns
    /// `None` if the window shows no hairline that runs past the pixel.
    pub fn near(shares: &Map, pixel: Pixel) -> Option<Self> {
        let scatter = covariance(shares, pixel);
        let half_gap = Vector2::new((scatter.m11 - scatter.m22) / 2.0, scatter.m12).norm();
        let [across, along] = [-half_gap, half_gap].map(|gap| scatter.trace() / 2.0 + gap);
        if !(across < MAX_VARIANCE_ACROSS && along > MIN_VARIANCE_ALONG) {
            return None;
        }
        let direction = match scatter.m11 > scatter.m22 {
            true => Vector2::new(scatter.m11 - across, scatter.m12).normalize(),
            false => Vector2::new(scatter.m12, scatter.m22 - across).normalize(),
        };
        // Weighting by a tent of area 1 along the stroke turns the sum of coverage into a width.
        let tent = |position: Vector2<f32>| {
            (REACH as f32 - direction.dot(&position).abs()).max(0.0) / (REACH * REACH) as f32
        };
        let (mut width, mut moment) = (0.0, Vector2::zeros());
        for other in shares
            .near(pixel, REACH)
            .filter(|&other| shares[other] != 0.0)
        {
            let position =
                Vector2::from_fn(|axis, _| (other[axis] as i32 - pixel[axis] as i32) as f32);
            let weight = tent(position) * shares[other];
            width += weight;
            moment += position * weight;
        }
        let centre = moment / width;
        let normal = Vector2::new(-direction.y, direction.x);
        let offset = normal.dot(&centre);
        let runs_past = direction.dot(&centre).abs() < MAX_OFFSET_ALONG;
        (WIDTHS.contains(&width) && runs_past).then_some(Self {
            normal,
            offset,
            width,
        })
    }

    /// Returns the distance in pixels from `position` to the stroke's centre line.
    pub fn distance(&self, position: [f32; 2]) -> f32 {
        (self.normal.dot(&Vector2::from(position)) - self.offset).abs()
    }
}

/// Returns the covariance of the positions in the window around `pixel`, weighted by `shares`.
fn covariance(shares: &Map, [x, y]: Pixel) -> Matrix2<f32> {
    let window = Rect::of_pixel([x, y]).widened(REACH, shares.size());
    let [
        mut mass,
        mut of_x,
        mut of_y,
        mut of_xx,
        mut of_xy,
        mut of_yy,
    ] = [0.0; 6];
    let left = -((x - window.columns.start) as i32) as f32;
    for row in window.rows {
        let ([mut sum, mut first, mut second], mut dx) = ([0.0; 3], left);
        for share in &shares.row(row)[window.columns.clone()] {
            [sum, first, second] = [sum + share, first + share * dx, second + share * dx * dx];
            dx += 1.0;
        }
        let dy = (row as i32 - y as i32) as f32;
        [mass, of_x, of_y] = [mass + sum, of_x + first, of_y + sum * dy];
        [of_xx, of_xy, of_yy] = [of_xx + second, of_xy + first * dy, of_yy + sum * dy * dy];
    }
    let centre = Vector2::new(of_x, of_y) / mass;
    Matrix2::new(of_xx, of_xy, of_xy, of_yy) / mass - centre * centre.transpose()
}
