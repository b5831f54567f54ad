//! Giving back its tip to a corner that interpolation has rounded off.
//!
//! Such a corner keeps its area, and bulges by as much as it loses at the tip. One that was drawn
//! round only loses, and stays as it is.

use std::ops::Range;

use kurbo::{Line, Point};

use super::Fineness;
use super::sides::{Sample, Side, sides};

/// In pixels: the least length of the sides that meet, how far along each the rounding may reach, and
/// how much of their own ends it spoils.
const LEAST_SIDE: f64 = 2.0;
const REACH: f64 = 3.0;
const SPOILT: f64 = 0.5;
/// The change in area: in square pixels, and as a share of the triangle at the tip. An arc loses a third.
const MOST_CHANGE: [f64; 2] = [0.3, 0.16];
/// The cosines of the least turn, and of one that no arc makes within the reach.
const LEAST_TURN: f64 = 0.85;
const SHARP_TURN: f64 = 0.3;

/// Moves the samples at such corners onto the two sides.
pub(super) fn sharpen(
    samples: &mut [Sample],
    Fineness {
        zoom, tolerance, ..
    }: Fineness,
) {
    let length = |side: &Side| {
        (samples[side.samples.end - 1].point - samples[side.samples.start].point).length()
    };
    let mut long = sides(samples);
    long.retain(|side| length(side) >= LEAST_SIDE * zoom);
    let spoilt = (SPOILT * zoom) as usize;
    for pair in long.windows(2) {
        let between = pair[0].samples.end - spoilt..pair[1].samples.start + spoilt;
        // The tolerance is lowered where the last fit ran into another border.
        if samples[between.clone()]
            .iter()
            .any(|sample| sample.tolerance < tolerance)
        {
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

/// The start, the tip and the end of the corner that the samples `between` two sides stand for.
fn corner(
    samples: &[Sample],
    [before, after]: [&Side; 2],
    between: &Range<usize>,
    zoom: f64,
) -> Option<[Point; 3]> {
    let own = &samples[between.clone()];
    let [a, b] = [before, after].map(|side| Line::new(side.centre, side.centre + side.direction));
    let tip = a.crossing_point(b)?;
    let (from, to) = (
        before.project(own.first()?.point),
        after.project(own.last()?.point),
    );
    let legs = [
        before.direction.dot(tip - from),
        after.direction.dot(to - tip),
    ];
    let way = || {
        [from]
            .into_iter()
            .chain(own.iter().map(|sample| sample.point))
            .chain([to])
    };
    let doubled_change: f64 = way()
        .zip(way().skip(1))
        .map(|(a, b)| (a - tip).cross(b - tip))
        .sum();
    let alignment = before.direction.dot(after.direction);
    let is_arc = alignment > SHARP_TURN
        && doubled_change.abs() > MOST_CHANGE[1] * (from - tip).cross(to - tip).abs();
    let is_corner = alignment < LEAST_TURN
        && !is_arc
        && legs.iter().all(|&leg| 0.0 < leg && leg < REACH * zoom)
        && way().all(|point| (point - tip).length() < REACH * zoom)
        && doubled_change.abs() < 2.0 * MOST_CHANGE[0] * zoom * zoom;
    is_corner.then_some([from, tip, to])
}
