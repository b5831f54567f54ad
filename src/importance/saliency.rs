//! Where a photo's subject lies, judged with no model.
//!
//! This follows J. Zhang and others, "Minimum Barrier Salient Object Detection at 80 FPS", 2015.

use crate::raster::{Map, Rect};

/// Sigma of the Gaussian blur that smooths the raw saliency score, in pixels of the small copy on
/// which it is computed. Set by hand.
const SCORE_BLUR: f32 = 2.0;
/// Midpoint of the sigmoid that maps the raw saliency score to between 0 and 1, as a fraction of
/// the score's 99th percentile. Chosen by eye.
const HALF_SALIENT: f32 = 0.55;
/// Steepness of the sigmoid that maps the raw saliency score, divided by its 99th percentile, to
/// between 0 and 1. Chosen by eye.
const STEEPNESS: f32 = 10.0;
/// Amount added to the variance of the colours along each side of the picture, in squared ΔE, so
/// that a flat side does not make every other colour look salient. Set by hand.
const MIN_VARIANCE: f32 = 4.0;

/// Returns how salient each pixel is, from 0 to 1: how cut off it is from the picture's edge, how
/// unlike the colours there, and how near the centre.
pub(super) fn saliency(lab: &[Map; 3]) -> Map {
    let [width, height] = lab[0].size().map(|len| len as f32);
    let [first, second, third] = lab.each_ref().map(barrier_distance);
    let barrier = normalised(&first.each(|cell| first[cell] + second[cell] + third[cell]));
    let contrast = normalised(&contrast_to_edges(lab));
    let score = barrier.each(|cell @ [x, y]| {
        let off_centre = libm::hypotf(2.0 * x as f32 - width, 2.0 * y as f32 - height);
        (barrier[cell] + contrast[cell]) * (1.0 - off_centre / libm::hypotf(width, height))
    });
    let score = score.blur(SCORE_BLUR);
    let mut sorted = score.values.clone();
    let rank = sorted.len() * 99 / 100;
    let top = sorted
        .select_nth_unstable_by(rank, f32::total_cmp)
        .1
        .max(f32::EPSILON);
    score.map(|score| 1.0 / (1.0 + libm::expf(STEEPNESS * (HALF_SALIENT - score / top))))
}

/// Divides `map` by its greatest value.
fn normalised(map: &Map) -> Map {
    let greatest = map.values.iter().copied().fold(f32::EPSILON, f32::max);
    map.map(|value| value / greatest)
}

/// Returns each pixel's minimum barrier distance: the least difference between the highest and the
/// lowest value along any path from the picture's edge. Four raster scans approximate it.
fn barrier_distance(plane: &Map) -> Map {
    let [width, height] = plane.size();
    let inner = Rect {
        columns: 1..width.max(2) - 1,
        rows: 1..height.max(2) - 1,
    };
    let mut cells = Vec::from_iter(inner.each_pixel());
    let mut distance = Map::filled(plane.size(), 0.0);
    cells
        .iter()
        .for_each(|&cell| distance[cell] = f32::INFINITY);
    // The lowest and the highest value along each cell's best path so far.
    let mut spans = plane.map(|value| [value, value]);
    for back in [-1, 1, -1, 1] {
        for &cell @ [x, y] in &cells {
            for before in [
                [x.wrapping_add_signed(back), y],
                [x, y.wrapping_add_signed(back)],
            ] {
                let [low, high] = spans[before];
                let span = [low.min(plane[cell]), high.max(plane[cell])];
                if span[1] - span[0] < distance[cell] {
                    (distance[cell], spans[cell]) = (span[1] - span[0], span);
                }
            }
        }
        cells.reverse();
    }
    distance
}

/// Returns how unlike each pixel's colour is to the colours along the picture's four edges. The
/// edge that it is least like is left out, since a subject may cover one of them.
fn contrast_to_edges(lab: &[Map; 3]) -> Map {
    let Rect { columns, rows } = lab[0].whole();
    let depth = columns.end.min(rows.end).div_ceil(10);
    let strips = [
        (columns.clone(), 0..depth),
        (columns.clone(), rows.end - depth..rows.end),
        (0..depth, rows.clone()),
        (columns.end - depth..columns.end, rows),
    ];
    let distances = strips.map(|(columns, rows)| {
        let strip = Rect { columns, rows };
        let mut squared = Map::filled(lab[0].size(), 0.0);
        for plane in lab {
            let values = strip.cut(&plane.values, plane.size());
            let mean = values.iter().sum::<f32>() / values.len() as f32;
            let variance = values
                .iter()
                .map(|value| (value - mean) * (value - mean))
                .sum::<f32>()
                / values.len() as f32;
            squared = squared.zip(plane, |sum, value| {
                sum + (value - mean) * (value - mean) / (variance + MIN_VARIANCE)
            });
        }
        normalised(&squared.map(f32::sqrt))
    });
    lab[0].each(|cell| {
        let to_edges = distances.each_ref().map(|distance| distance[cell]);
        to_edges.iter().sum::<f32>() - to_edges.into_iter().fold(0.0, f32::max)
    })
}
