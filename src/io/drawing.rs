//! The painted picture as SVG.

use std::collections::HashMap;

use kurbo::{BezPath, PathEl, Point};
use svg::Document;
use svg::node::Node;
use svg::node::element::{Group, Path, Use, path::Data};

use super::mark::{BLANK_MARK, sealed};
use super::shapes::{pieces, rings};
use crate::describe::curves::{Curves, STEPS_PER_PIXEL};
use crate::describe::{Polygon, Regions};
use crate::error::Result;

/// How far borders stray, in pixels, unless the caller says.
pub(super) const SIMPLIFY: f64 = 1.0;

/// The painted picture as the text of an SVG file, with one path for each region. A region is cut
/// into several where its opacity changes.
///
/// Its borders are the regions' [curves](Regions::with_curves) if they have any. Else they are
/// polygons that may stray `simplify` pixels, 1 by default.
///
/// # Errors
///
/// If [`Regions::polygons`] refuses `simplify`.
pub fn encode_svg(regions: &Regions, simplify: Option<f64>) -> Result<String> {
    let count = regions.labels().count() as u32;
    let (outlines, kinds) = match regions.pieces_by_opacity()? {
        None => {
            let kinds = (1..=count).map(|label| (label, u8::MAX));
            (outlines(regions, simplify)?, kinds.collect())
        }
        Some(pieces) => {
            let mut cut = Regions::new(regions.image(), &pieces.labels)?;
            if let Some(curves) = regions.curves() {
                cut = cut.with_curves(curves.tolerance())?;
            }
            (outlines(&cut, simplify)?, pieces.kinds)
        }
    };

    let colors = regions.hex_colors();
    let group = |id: &str| Group::new().set("id", id).set("fill-rule", "evenodd");
    let mut opaque = group("regions");
    let mut translucent = group("translucent");
    let mut paths_so_far = HashMap::new();
    for (data, &(label, alpha)) in outlines.into_iter().zip(&kinds) {
        let number = regions.labels().number(label);
        let id = match *paths_so_far
            .entry(label)
            .and_modify(|paths| *paths += 1)
            .or_insert(1)
        {
            1 => format!("r{number}"),
            piece => format!("r{number}-{piece}"),
        };
        let path = Path::new()
            .set("id", id)
            .set("fill", &*colors[label as usize - 1])
            .set("d", data);
        if alpha == u8::MAX {
            opaque.append(path);
        } else {
            translucent
                .append(path.set("fill-opacity", format!("{:.3}", f64::from(alpha) / 255.0)));
        }
    }
    // Two smoothed edges that meet still let the background through. A copy without smoothing lies
    // underneath, and fills those seams.
    let underlay = Use::new()
        .set("xlink:href", "#regions")
        .set("shape-rendering", "crispEdges");
    let image = regions.image();
    let mut document = page([image.width() as f64, image.height() as f64])
        .set("xmlns:xlink", "http://www.w3.org/1999/xlink")
        .add(underlay)
        .add(opaque);
    if kinds.iter().any(|&(_, alpha)| alpha != u8::MAX) {
        document.append(translucent);
    }
    Ok(marked_text(&document))
}

/// The text of an SVG file, which ends in our mark.
pub(super) fn marked_text(document: &Document) -> String {
    let text = format!("{document}\n<!-- {BLANK_MARK} -->\n");
    String::from_utf8_lossy(&sealed(text.into())).into()
}

pub(super) fn page([width, height]: [f64; 2]) -> Document {
    Document::new()
        .set("viewBox", (0, 0, width, height))
        .set("width", width)
        .set("height", height)
}

/// From label 1 on.
fn outlines(regions: &Regions, simplify: Option<f64>) -> Result<Vec<Data>> {
    if let Some(curves) = regions.curves() {
        let labels = 1..=regions.labels().count();
        return Ok(labels.map(|label| curve_data(curves, label)).collect());
    }
    let polygons = regions.polygons(simplify.unwrap_or(SIMPLIFY))?;
    Ok(polygons.iter().map(polygon_data).collect())
}

/// Each ring as its first point and the steps from there.
fn polygon_data(polygon: &Polygon) -> Data {
    let mut data = Data::new();
    for ring in pieces(polygon).flat_map(rings) {
        // The last point repeats the first, and closing the path draws that edge.
        let corners = &ring[..ring.len() - 1];
        let mut steps = Vec::new();
        for (from, to) in corners.iter().zip(corners.iter().skip(1)) {
            steps.push((to[0] - from[0]) as f32);
            steps.push((to[1] - from[1]) as f32);
        }
        let [x, y] = ring[0];
        data = data.move_to((x, y)).line_by(steps).close();
    }
    data
}

pub(super) fn curve_data(curves: &Curves, label: usize) -> Data {
    let mut data = Data::new();
    let mut pen = Point::ZERO;
    for element in curves.rings(label).iter().flat_map(BezPath::iter) {
        let steps = |points: &[Point]| -> Vec<f32> {
            let coordinates = points
                .iter()
                .flat_map(|point| [point.x - pen.x, point.y - pen.y]);
            // Adding zero turns -0 into 0.
            let rounded =
                |step: f64| ((step * STEPS_PER_PIXEL).round() / STEPS_PER_PIXEL + 0.0) as f32;
            coordinates.map(rounded).collect()
        };
        data = match element {
            PathEl::MoveTo(point) => data.move_to((point.x, point.y)),
            PathEl::LineTo(end) => data.line_by(steps(&[end])),
            PathEl::QuadTo(control, end) => data.quadratic_curve_by(steps(&[control, end])),
            PathEl::CurveTo(first, second, end) => {
                data.cubic_curve_by(steps(&[first, second, end]))
            }
            PathEl::ClosePath => data.close(),
        };
        pen = element.end_point().unwrap_or(pen);
    }
    data
}
