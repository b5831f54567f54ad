//! Builds the well-known text of a geographic coordinate system from GeoTIFF keys. The constants
//! are the keys' numbers.

use super::wkt::Node;
use super::{GEOGRAPHIC_CRS, Keys, definition, part};

const DATUM: u16 = 2050;
const PRIME_MERIDIAN: u16 = 2051;
const ANGULAR_UNIT: u16 = 2054;
const ELLIPSOID: u16 = 2056;
const SEMI_MAJOR_AXIS: u16 = 2057;
const SEMI_MINOR_AXIS: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const MERIDIAN_LONGITUDE: u16 = 2061;
const TO_WGS_84: u16 = 2062;

/// Returns the geographic coordinate system that GeoTIFF `keys` define, as a `GEOGCS` node of
/// well-known text. It is looked up by its EPSG code, or else built from its datum, prime meridian
/// and unit.
pub(super) fn system(keys: Keys) -> Option<Node> {
    if let Some(code) = keys.code(GEOGRAPHIC_CRS) {
        return definition(code);
    }
    let coded = |name: &str, id: u16| part(name, keys.code(id)?);
    let datum = coded("DATUM", DATUM).or_else(|| datum(keys))?;
    let meridian = coded("PRIMEM", PRIME_MERIDIAN).unwrap_or_else(|| meridian(keys));
    let degree = || Node::new("UNIT", "degree", [Node::leaf(1f64.to_radians())]);
    let unit = coded("UNIT", ANGULAR_UNIT).unwrap_or_else(degree);
    Some(Node::new("GEOGCS", "unknown", [datum, meridian, unit]))
}

/// Builds the `PRIMEM` node of well-known text from the longitude of the prime meridian in the
/// GeoTIFF `keys`. The default is Greenwich.
fn meridian(keys: Keys) -> Node {
    let longitude = keys.number(MERIDIAN_LONGITUDE).unwrap_or(0.0);
    let title = if longitude == 0.0 {
        "Greenwich"
    } else {
        "unknown"
    };
    Node::new("PRIMEM", title, [Node::leaf(longitude)])
}

/// Builds the `DATUM` node of well-known text from the ellipsoid in the GeoTIFF `keys`, and any
/// shift to WGS 84 that they state.
fn datum(keys: Keys) -> Option<Node> {
    let coded = keys.code(ELLIPSOID).and_then(|code| part("SPHEROID", code));
    let ellipsoid = coded.or_else(|| ellipsoid(keys))?;
    let shift = keys.numbers(TO_WGS_84).map(|numbers| Node {
        name: "TOWGS84".into(),
        items: numbers.iter().map(Node::leaf).collect(),
    });
    Some(Node::new(
        "DATUM",
        "unknown",
        [ellipsoid].into_iter().chain(shift),
    ))
}

/// Builds the `SPHEROID` node of well-known text from the semi-major axis in the GeoTIFF `keys`,
/// and their inverse flattening or semi-minor axis.
fn ellipsoid(keys: Keys) -> Option<Node> {
    let major = keys.number(SEMI_MAJOR_AXIS)?;
    let minor = keys.number(SEMI_MINOR_AXIS).unwrap_or(major);
    // A sphere is written with an inverse flattening of 0.
    let of_axes = if minor == major {
        0.0
    } else {
        major / (major - minor)
    };
    let inverse_flattening = keys.number(INVERSE_FLATTENING).unwrap_or(of_axes);
    Some(Node::new(
        "SPHEROID",
        "unknown",
        [major, inverse_flattening].map(Node::leaf),
    ))
}
