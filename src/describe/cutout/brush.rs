//! Paints brush strokes into an alpha matte, and makes sure that each click has an effect.

use kurbo::{Line, ParamCurveNearest};

use super::{Alpha, KEPT};
use crate::options::{Mark, Point, Prompt};

/// The image's side divided by the radius of the dot that an otherwise ineffective click leaves. A
/// larger value gives smaller dots. Set by hand.
const SIDE_PER_DOT: f64 = 300.0;

/// Paints a stroke into `alpha`. A click paints a small dot if its pixel is not yet as it asks.
/// Boxes paint nothing.
pub(super) fn paint(alpha: &mut Alpha, mark: &Mark) {
    match *mark {
        Mark::Stroke {
            radius,
            ref points,
            keeps,
        } => {
            for (&from, &to) in points[..1].iter().chain(points).zip(points) {
                sweep(alpha, [from, to], radius, keeps);
            }
        }
        Mark::Prompt(Prompt::Click { point, keeps }) => {
            if (alpha[point.map(|at| at as usize)] > KEPT / 2) != keeps {
                let radius = (alpha.values.len() as f64).sqrt() / SIDE_PER_DOT;
                sweep(alpha, [point; 2], radius.max(0.5), keeps);
            }
        }
        Mark::Prompt(Prompt::Box { .. }) | Mark::Rest => {}
    }
}

/// Paints an anti-aliased line with round ends and this `radius` in pixels, as opaque if it `keeps`
/// and as transparent otherwise.
fn sweep(alpha: &mut Alpha, [from, to]: [Point; 2], radius: f64, keeps: bool) {
    let [columns, rows] = [0, 1].map(|axis| {
        let first = from[axis].min(to[axis]) as f64 - radius;
        let end = from[axis].max(to[axis]) as f64 + radius + 2.0;
        first as usize..alpha.size()[axis].min(end as usize)
    });
    let [from, to] = [from, to].map(|[x, y]| (x as f64, y as f64));
    let path = Line::new(from, to);
    for y in rows {
        for x in columns.clone() {
            let distance = path
                .nearest((x as f64, y as f64).into(), 0.0)
                .distance_sq
                .sqrt();
            let covered = (f64::from(KEPT) * (radius + 0.5 - distance)) as u8;
            let value = &mut alpha[[x, y]];
            *value = if keeps {
                covered.max(*value)
            } else {
                (KEPT - covered).min(*value)
            };
        }
    }
}
