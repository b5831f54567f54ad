//! Restores the tips of corners that upsampling a drawing has rounded off.
//!
//! A corner rounded by upsampling keeps its area: it bulges at the sides by as much as it loses at
//! the tip. A corner that was drawn round only loses area, and is left as it is.

use std::ops::Range;

use kurbo::{Line, Point};

use super::FitPrecision;
use super::sides::{EdgeSample, Side, sides};

/// Least length in pixels of the two straight sides that form a corner, for its rounded tip to be
/// sharpened. A larger value leaves more small corners round. Tuned on the drawings in
/// `docs/tracing.md`.
const MIN_SIDE: f64 = 2.0;
/// Greatest distance in pixels from a corner's tip that its rounding may reach, for the tip to be
/// restored. A larger value sharpens wider roundings. Tuned on the drawings in `docs/tracing.md`.
const REACH: f64 = 3.0;
/// Length in pixels at the end of each straight side of a corner that is taken to be part of its
/// rounded tip. Tuned on the drawings in `docs/tracing.md`.
const ROUNDED_END: f64 = 0.5;
/// Greatest area in square pixels that sharpening a corner may add or remove. A larger value also
/// sharpens corners that were drawn round. Tuned on the drawings in `docs/tracing.md`.
const MAX_AREA_CHANGE: f64 = 0.3;
/// Greatest change in area from sharpening a blunt corner, as a fraction of the triangle at its
/// tip. It is about half of the third that a parabolic arc would lose.
const MAX_RELATIVE_CHANGE: f64 = 0.16;
/// Cosine of the slightest change of direction at which a border's rounded bend is made a sharp
/// corner. A larger value sharpens slighter bends. Tuned on the drawings in `docs/tracing.md`.
const MAX_CORNER_COSINE: f64 = 0.85;
/// Cosine of a change of direction so great that a rounded bend is made a sharp corner, even if
/// that changes its area by a large fraction. A larger value sharpens more tight arcs. Tuned on the
/// drawings in `docs/tracing.md`.
const SHARP_COSINE: f64 = 0.3;

/// Finds the rounded corners of a border, and moves their points onto the extensions of the two
/// straight sides.
pub(super) fn sharpen(samples: &mut [EdgeSample], precision: FitPrecision) {
    let (zoom, tolerance) = (precision.zoom, precision.tolerance);
    let length = |side: &Side| {
        (samples[side.samples.end - 1].point - samples[side.samples.start].point).length()
    };
    let mut long = sides(samples);
    long.retain(|side| length(side) >= MIN_SIDE * zoom);
    let rounded_end = (ROUNDED_END * zoom) as usize;
    for pair in long.windows(2) {
        let between = pair[0].samples.end - rounded_end..pair[1].samples.start + rounded_end;
        // A lowered tolerance means that an earlier fit clashed here, and a tip might clash again.
        let is_tightened = |sample: &EdgeSample| sample.tolerance < tolerance;
        if samples[between.clone()].iter().any(is_tightened) {
            continue;
        }
        if let Some([from, tip, to]) = corner(samples, [&pair[0], &pair[1]], &between, zoom) {
            let [into, out_of] = [tip - from, to - tip].map(|leg| leg.length());
            let step = (into + out_of) / (between.len() - 1) as f64;
            for (index, sample) in samples[between].iter_mut().enumerate() {
                let way = step * index as f64;
                sample.point = match way < into {
                    true => from.lerp(tip, way / into),
                    false => tip.lerp(to, (way - into) / out_of),
                };
            }
        }
    }
}

/// Returns the start, the tip and the end of the sharp corner that the border points `between` two
/// straight sides stand for, or `None` if they form a real curve. `zoom` is the number of grid
/// cells along a pixel.
fn corner(
    samples: &[EdgeSample],
    [before, after]: [&Side; 2],
    between: &Range<usize>,
    zoom: f64,
) -> Option<[Point; 3]> {
    let rounded = &samples[between.clone()];
    let [a, b] = [before, after].map(|side| Line::new(side.centre, side.centre + side.direction));
    let tip = a.crossing_point(b)?;
    let from = before.project(rounded.first()?.point);
    let to = after.project(rounded.last()?.point);
    let legs = [
        before.direction.dot(tip - from),
        after.direction.dot(to - tip),
    ];
    let points = rounded.iter().map(|sample| sample.point);
    let way = || [from].into_iter().chain(points.clone()).chain([to]);
    let doubled_change: f64 = way()
        .zip(way().skip(1))
        .map(|(a, b)| (a - tip).cross(b - tip))
        .sum();
    let alignment = before.direction.dot(after.direction);
    let is_arc = alignment > SHARP_COSINE
        && doubled_change.abs() > MAX_RELATIVE_CHANGE * (from - tip).cross(to - tip).abs();
    let is_corner = alignment < MAX_CORNER_COSINE
        && !is_arc
        && legs.iter().all(|&leg| 0.0 < leg && leg < REACH * zoom)
        && way().all(|point| (point - tip).length() < REACH * zoom)
        && doubled_change.abs() < 2.0 * MAX_AREA_CHANGE * zoom * zoom;
    is_corner.then_some([from, tip, to])
}
