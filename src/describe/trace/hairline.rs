//! Straight-line models for strokes that are thinner than a pixel.
//!
//! The interpolated coverage of such a stroke is too flat on top to give it an even width. So its
//! direction and position come from the moments of its ink's coverage, and its width from the sum.

use nalgebra::{Matrix2, Vector2};

use super::scan::Pixel;
use crate::raster::Map;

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
        let position =
            |other: Pixel| Vector2::from_fn(|axis, _| other[axis] as f32 - pixel[axis] as f32);
        let points = || {
            shares
                .near(pixel, REACH)
                .map(|other| (position(other), shares[other]))
        };
        let mass: f32 = points().map(|(_, share)| share).sum();
        let centre = points()
            .map(|(position, share)| position * share)
            .sum::<Vector2<f32>>()
            / mass;
        let spread = |(position, share): (Vector2<f32>, f32)| {
            (position - centre) * (position - centre).transpose() * share
        };
        let scatter = points().map(spread).sum::<Matrix2<f32>>() / mass;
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
        let width: f32 = points()
            .map(|(position, share)| tent(position) * share)
            .sum();
        let centre = points()
            .map(|(position, share)| position * tent(position) * share)
            .sum::<Vector2<f32>>()
            / width;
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
