//! Builds the well-known text of a projected coordinate system from GeoTIFF keys. Numbers from 3074
//! to 3096 are those of keys.

use super::wkt::Node;
use super::{Keys, definition, geographic, part};

const PROJECTION: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_METRES: u16 = 3077;
const FIRST_PARALLEL: u16 = 3078;
/// Relative difference below which two units of length count as the same. It must stay below 2e-6,
/// by which the US survey foot differs from the international one.
const SAME_UNIT: f64 = 1e-9;

/// A projection parameter: its name in well-known text, and the GeoTIFF keys that may hold it, in
/// order of preference. Writers differ in which key they use.
#[derive(Clone, Copy)]
struct Parameter(&'static str, &'static [u16]);

const LATITUDES: &[u16] = &[3081, 3085, 3089];
const LONGITUDES: &[u16] = &[3095, 3080, 3084, 3088];
const ORIGIN: Parameter = Parameter("latitude_of_origin", LATITUDES);
const MERIDIAN: Parameter = Parameter("central_meridian", LONGITUDES);
const CENTRE_Y: Parameter = Parameter("latitude_of_center", LATITUDES);
const CENTRE_X: Parameter = Parameter("longitude_of_center", LONGITUDES);
const PARALLEL_1: Parameter = Parameter("standard_parallel_1", &[FIRST_PARALLEL]);
const PARALLEL_2: Parameter = Parameter("standard_parallel_2", &[3079]);
const SCALE: Parameter = Parameter("scale_factor", &[3092, 3093]);
const AZIMUTH: Parameter = Parameter("azimuth", &[3094]);
const SKEW: Parameter = Parameter("rectified_grid_angle", &[3096, 3094]);
const EASTING: Parameter = Parameter("false_easting", &[3082, 3086, 3090]);
const NORTHING: Parameter = Parameter("false_northing", &[3083, 3087, 3091]);

/// Returns the WKT name of the projection method that GeoTIFF gives this `number`, and its
/// parameters other than the false easting and northing.
fn method(number: u16, keys: Keys) -> Option<(&'static str, &'static [Parameter])> {
    const SCALED: &[Parameter] = &[ORIGIN, MERIDIAN, SCALE];
    const PLAIN: &[Parameter] = &[ORIGIN, MERIDIAN];
    const CENTRED: &[Parameter] = &[CENTRE_Y, CENTRE_X];
    const CONIC: &[Parameter] = &[CENTRE_Y, CENTRE_X, PARALLEL_1, PARALLEL_2];
    const OBLIQUE: &[Parameter] = &[CENTRE_Y, CENTRE_X, AZIMUTH, SKEW, SCALE];
    let has_parallel = keys.number(FIRST_PARALLEL).is_some();
    Some(match number {
        1 => ("Transverse_Mercator", SCALED),
        3 => ("Hotine_Oblique_Mercator", OBLIQUE),
        4 => (
            "Laborde_Oblique_Mercator",
            &[CENTRE_Y, CENTRE_X, AZIMUTH, SCALE],
        ),
        7 if has_parallel => ("Mercator_2SP", &[PARALLEL_1, MERIDIAN]),
        7 => ("Mercator_1SP", SCALED),
        8 => (
            "Lambert_Conformal_Conic_2SP",
            &[ORIGIN, MERIDIAN, PARALLEL_1, PARALLEL_2],
        ),
        9 => ("Lambert_Conformal_Conic_1SP", SCALED),
        10 => ("Lambert_Azimuthal_Equal_Area", CENTRED),
        11 => ("Albers_Conic_Equal_Area", CONIC),
        12 => ("Azimuthal_Equidistant", CENTRED),
        13 => ("Equidistant_Conic", CONIC),
        14 => ("Stereographic", SCALED),
        15 => ("Polar_Stereographic", SCALED),
        16 => ("Oblique_Stereographic", SCALED),
        17 => ("Equirectangular", &[ORIGIN, MERIDIAN, PARALLEL_1]),
        18 => ("Cassini_Soldner", PLAIN),
        19 => ("Gnomonic", PLAIN),
        20 => ("Miller_Cylindrical", CENTRED),
        21 => ("Orthographic", PLAIN),
        22 => ("Polyconic", PLAIN),
        23 => ("Robinson", &[CENTRE_X]),
        24 => ("Sinusoidal", &[CENTRE_X]),
        25 => ("VanDerGrinten", &[MERIDIAN]),
        26 => ("New_Zealand_Map_Grid", PLAIN),
        27 => ("Transverse_Mercator_South_Orientated", SCALED),
        28 => ("Cylindrical_Equal_Area", &[PARALLEL_1, MERIDIAN]),
        9815 => ("Hotine_Oblique_Mercator_Azimuth_Center", OBLIQUE),
        _ => return None,
    })
}

/// Returns whether the GeoTIFF `keys` name a map projection or a projection method.
pub(super) fn has_projection(keys: Keys) -> bool {
    keys.code(METHOD).or(keys.code(PROJECTION)).is_some()
}

/// Builds the `PROJCS` node of well-known text for a projected coordinate system that has no EPSG
/// code, from the datum, projection and unit in the GeoTIFF `keys`.
pub(super) fn system(keys: Keys) -> Option<Node> {
    let unit = match keys.0.key(LINEAR_UNIT) {
        Some(_) => unit(keys)?,
        None => Node::new("UNIT", "metre", [Node::leaf(1)]),
    };
    let projection = spelled_projection(keys).or_else(|| utm_zone(keys, &unit))?;
    let items = [geographic::system(keys)?]
        .into_iter()
        .chain(projection)
        .chain([unit]);
    Some(Node::new("PROJCS", "unknown", items))
}

/// Returns the projected coordinate system with this EPSG `code`, converted to the unit of length
/// that the GeoTIFF `keys` state. Returns `None` if they state no unit, or the one that the system
/// has already.
pub(super) fn in_other_unit(code: u16, keys: Keys) -> Option<Node> {
    let unit = unit(keys)?;
    let mut system = definition(code)?;
    if !convert(&mut system, &unit)? {
        return None;
    }
    // These items would still identify the unconverted system.
    system
        .items
        .retain(|item| !matches!(&*item.name, "AUTHORITY" | "EXTENSION"));
    // So would the title, which PROJ looks up.
    system.items[0] = Node::leaf("\"unknown\"");
    Some(system)
}

/// Converts a projected coordinate system, as a `PROJCS` node of well-known text, to another `unit`
/// of length in place. Returns whether that changed it, or `None` if a node is malformed.
fn convert(system: &mut Node, unit: &Node) -> Option<bool> {
    let ratio = system.child("UNIT")?.value()? / unit.value()?;
    if (ratio - 1.0).abs() < SAME_UNIT {
        return Some(false);
    }
    for item in &mut system.items {
        if item.name == "UNIT" {
            item.clone_from(unit);
        } else if item.name == "PARAMETER" && item.title().starts_with("false_") {
            item.items[1] = Node::leaf(item.value()? * ratio);
        }
    }
    Some(true)
}

/// Builds the `UNIT` node of well-known text for the unit of length in the GeoTIFF `keys`, from its
/// EPSG code or its length in metres.
fn unit(keys: Keys) -> Option<Node> {
    if let Some(code) = keys.code(LINEAR_UNIT) {
        return part("UNIT", code);
    }
    let metres = keys
        .number(LINEAR_UNIT_METRES)
        .filter(|&metres| metres > 0.0)?;
    Some(Node::new("UNIT", "unknown", [Node::leaf(metres)]))
}

/// Builds the `PROJECTION` and `PARAMETER` nodes of well-known text, if the GeoTIFF `keys` spell
/// out a projection method and its parameters.
fn spelled_projection(keys: Keys) -> Option<Vec<Node>> {
    let (name, parameters) = method(keys.code(METHOD)?, keys)?;
    let mut nodes = vec![Node::new("PROJECTION", name, [])];
    for &Parameter(name, ids) in parameters.iter().chain(&[EASTING, NORTHING]) {
        let unstated = if name == SCALE.0 { 1.0 } else { 0.0 };
        let value = ids.iter().find_map(|&id| keys.number(id));
        nodes.push(Node::new(
            "PARAMETER",
            name,
            [Node::leaf(value.unwrap_or(unstated))],
        ));
    }
    Some(nodes)
}

/// Builds the `PROJECTION` and `PARAMETER` nodes of well-known text, with lengths in this `unit`,
/// if the GeoTIFF `keys` name a UTM zone. They are the same on any datum, so they are copied from
/// the zone on WGS 84.
fn utm_zone(keys: Keys, unit: &Node) -> Option<Vec<Node>> {
    const FIRST_NORTH: u16 = 16001;
    const LAST_SOUTH: u16 = 16160;
    const FIRST_ON_WGS_84: u16 = 32601;
    let code = keys.code(PROJECTION)?;
    if !(FIRST_NORTH..=LAST_SOUTH).contains(&code) {
        return None;
    }
    let mut system = definition(code - FIRST_NORTH + FIRST_ON_WGS_84)?;
    convert(&mut system, unit)?;
    system
        .items
        .retain(|item| matches!(&*item.name, "PROJECTION" | "PARAMETER"));
    Some(system.items)
}
