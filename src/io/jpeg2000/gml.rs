//! Parses GMLJP2, the XML in which Sentinel-2 and others georeference their JPEG 2000 images.

use roxmltree::{Document, Node};

use crate::io::crs::Crs;
use crate::io::notes::named;
use crate::raster::Geo;

/// Returns the georeferencing of the first `RectifiedGrid` in a GML document, if it has a usable
/// one.
pub(super) fn geo(text: &str) -> Option<Geo> {
    let document = Document::parse(text.trim_end_matches('\0').trim()).ok()?;
    let grid = named(document.root(), "RectifiedGrid").next()?;
    let origin = named(grid, "origin").next()?;
    let mut centre = named(origin, "pos")
        .chain(named(origin, "coordinates"))
        .find_map(pair)?;
    let mut steps = named(grid, "offsetVector").filter_map(pair);
    let mut per_column = steps.next()?;
    let mut per_row = steps.next()?;

    let mut holders = grid.descendants().chain(document.descendants());
    let name = holders
        .find_map(|node| node.attribute("srsName"))
        .unwrap_or_default();
    let system = system(name);
    // The long forms of a name promise the order of axes that EPSG gives.
    // Where that order is not known the grid shows it, since its rows run eastwards.
    let rows_follow_second_axis = per_column[1].abs() > per_column[0].abs();
    let has_north_first =
        |system: &Crs| system.has_north_first().unwrap_or(rows_follow_second_axis);
    if !name.starts_with("EPSG:") && system.as_ref().is_some_and(has_north_first) {
        for pair in [&mut centre, &mut per_column, &mut per_row] {
            pair.reverse();
        }
    }
    let row = |axis: usize| {
        let corner = centre[axis] - (per_column[axis] + per_row[axis]) / 2.0;
        [per_column[axis], per_row[axis], corner]
    };
    let mut geo = Geo::default();
    geo.place([row(0), row(1)]);
    if let Some(system) = system {
        system.assign(&mut geo);
    }
    geo.transform().map(|_| geo)
}

/// Parses the first two numbers in an element's text.
fn pair(node: Node) -> Option<[f64; 2]> {
    let is_separator = |character: char| character == ',' || character.is_whitespace();
    let words = node
        .text()?
        .split(is_separator)
        .filter(|word| !word.is_empty());
    let mut numbers = words.map(|word| word.parse().ok().filter(|number: &f64| number.is_finite()));
    Some([numbers.next()??, numbers.next()??])
}

/// Parses an EPSG code from a name such as `urn:ogc:def:crs:EPSG::32633` or
/// `http://www.opengis.net/def/crs/EPSG/0/32633`.
fn system(name: &str) -> Option<Crs> {
    let code = name.rsplit([':', '/', '#']).next()?;
    Crs::parse(&format!("EPSG:{code}")).filter(|_| name.to_uppercase().contains("EPSG"))
}
