//! A stroke that is thinner than a pixel. The crest of its field is too flat to give it an even width,
//! so it gets its course from the centre of its shares, and its width from their sum.

use nalgebra::{Matrix2, Vector2};

use super::scan::Pixel;
use crate::raster::Map;

/// It is judged within so many pixels.
const REACH: usize = 2;
/// In square pixels: the variance of its shares across it at most, and along it at least.
const VARIANCES: [f32; 2] = [0.3, 0.8];
/// In pixels. A fainter stroke is noise, and a wider one has a field that serves.
const WIDTHS: std::ops::Range<f32> = 0.1..0.9;
/// If its shares' centre lies further along it than this, it ends here.
const MOST_LEAN: f32 = 0.6;

/// Places count from the centre of a pixel.
pub(super) struct Hairline {
    normal: Vector2<f32>,
    offset: f32,
    pub width: f32,
}

impl Hairline {
    /// The one that an ink's `shares` show at or beside `pixel`, if any.
    pub fn near(shares: &Map, pixel: Pixel) -> Option<Self> {
        let place =
            |other: Pixel| Vector2::from_fn(|axis, _| other[axis] as f32 - pixel[axis] as f32);
        let points = || {
            shares
                .near(pixel, REACH)
                .map(|other| (place(other), shares[other]))
        };
        let mass: f32 = points().map(|(_, share)| share).sum();
        let centre = points()
            .map(|(place, share)| place * share)
            .sum::<Vector2<f32>>()
            / mass;
        let spread = |(place, share): (Vector2<f32>, f32)| {
            (place - centre) * (place - centre).transpose() * share
        };
        let scatter = points().map(spread).sum::<Matrix2<f32>>() / mass;
        let half_gap = Vector2::new((scatter.m11 - scatter.m22) / 2.0, scatter.m12).norm();
        let [across, along] = [-half_gap, half_gap].map(|gap| scatter.trace() / 2.0 + gap);
        if !(across < VARIANCES[0] && along > VARIANCES[1]) {
            return None;
        }
        let direction = match scatter.m11 > scatter.m22 {
            true => Vector2::new(scatter.m11 - across, scatter.m12).normalize(),
            false => Vector2::new(scatter.m12, scatter.m22 - across).normalize(),
        };
        // A tent along the stroke, whose area is 1.
        let tent = |place: Vector2<f32>| {
            (REACH as f32 - direction.dot(&place).abs()).max(0.0) / (REACH * REACH) as f32
        };
        let width: f32 = points().map(|(place, share)| tent(place) * share).sum();
        let centre = points()
            .map(|(place, share)| place * tent(place) * share)
            .sum::<Vector2<f32>>()
            / width;
        let normal = Vector2::new(-direction.y, direction.x);
        let offset = normal.dot(&centre);
        (WIDTHS.contains(&width) && direction.dot(&centre).abs() < MOST_LEAN).then_some(Self {
            normal,
            offset,
            width,
        })
    }

    pub fn distance(&self, place: [f32; 2]) -> f32 {
        (self.normal.dot(&Vector2::from(place)) - self.offset).abs()
    }
}
