//! Writing polygons as GeoJSON, and the conversion to map coordinates that GeoPackage shares.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::checksum::BLANK_CHECKSUM;
use super::crs::Crs;
use super::errors::io_failure;
use super::table::TableRow;
use crate::describe::{Polygon, Regions};
use crate::error::Result;
use crate::raster::{Raster, Transform};

/// The EPSG code of WGS 84.
const WGS_84: u16 = 4326;
/// Well-known text for map coordinates in an unknown system, which keeps GDAL from taking them for
/// degrees.
const UNKNOWN_SYSTEM: &str = r#"LOCAL_CS["unknown",UNIT["metre",1]]"#;

/// The top level of a GeoJSON file. The geojson crate is not used, since it would hold every point
/// and property as a separate value, which takes too much memory for a million regions.
#[derive(Serialize)]
#[serde(tag = "type")]
struct FeatureCollection<'a> {
    generator: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    crs: Option<Value>,
    features: Vec<Feature<'a>>,
}

/// One region in GeoJSON, with its measurements as properties.
#[derive(Serialize)]
#[serde(tag = "type")]
struct Feature<'a> {
    properties: TableRow<'a>,
    geometry: Geometry,
}

/// The rings of a region, exterior first, or a list of those if the region has several pieces.
#[derive(Serialize)]
#[serde(tag = "type", content = "coordinates")]
enum Geometry {
    Polygon(Vec<Vec<[f64; 2]>>),
    MultiPolygon(Vec<Vec<Vec<[f64; 2]>>>),
}

/// Returns each connected piece of a region's polygon.
pub(super) fn pieces(polygon: &Polygon) -> impl Iterator<Item = &Polygon> {
    std::iter::once(polygon).chain(polygon.further_pieces())
}

/// Returns the exterior ring of one piece of a polygon, followed by its holes.
pub(super) fn rings(polygon: &Polygon) -> impl Iterator<Item = &[[f64; 2]]> {
    [polygon.exterior()]
        .into_iter()
        .chain(polygon.holes().iter().map(Vec::as_slice))
}

/// Returns a warning if `image` has georeferencing that its polygons cannot carry in full.
pub(super) fn georeferencing_loss(image: &Raster) -> Option<String> {
    let geo = image.metadata.geo.as_ref()?;
    let loss = match (geo.transform(), Crs::of(geo)) {
        (None, _) => {
            "the image has no geotransform, so the polygons are in pixels; \
             warp it to a regular grid first, as gdalwarp does"
        }
        (_, None) => "the coordinate system is not known; assign it with ogr2ogr -a_srs",
        _ => return None,
    };
    Some(loss.into())
}

/// Converts a ring from pixels to map coordinates, and keeps its winding order. With no `transform`
/// it stays in pixels.
pub(super) fn to_map_coordinates(ring: &[[f64; 2]], transform: Option<Transform>) -> Vec<[f64; 2]> {
    match transform {
        None => ring.to_vec(),
        // A transform that mirrors would turn the ring the wrong way round.
        Some(map) if map.determinant() < 0.0 => {
            ring.iter().rev().map(|&point| map.apply(point)).collect()
        }
        Some(map) => ring.iter().map(|&point| map.apply(point)).collect(),
    }
}

/// Writes one feature per region. Borders may deviate from the pixel edges by `simplify` pixels.
pub(super) fn write_geojson(out: impl Write, regions: &Regions, simplify: f64) -> Result<()> {
    let geo = regions.image().metadata.geo.as_ref();
    let transform = geo.and_then(|geo| geo.transform());
    let (columns, polygons) = rayon::join(|| regions.stats(), || regions.polygons(simplify));
    let coordinates = |piece: &Polygon| {
        rings(piece)
            .map(|ring| to_map_coordinates(ring, transform))
            .collect()
    };
    let feature = |(index, polygon): (usize, Polygon)| Feature {
        properties: TableRow::new(&columns, index),
        geometry: match polygon.further_pieces() {
            [] => Geometry::Polygon(coordinates(&polygon)),
            _ => Geometry::MultiPolygon(pieces(&polygon).map(coordinates).collect()),
        },
    };
    let collection = FeatureCollection {
        generator: BLANK_CHECKSUM,
        crs: crs_name(regions.image())
            .map(|name| json!({ "type": "name", "properties": { "name": name } })),
        features: polygons?.into_iter().enumerate().map(feature).collect(),
    };
    serde_json::to_writer(out, &collection).map_err(io_failure)
}

/// Returns the name of the image's coordinate system for GeoJSON's `crs` member. Returns `None` if
/// the polygons are in pixels, or if the system is unknown and could be degrees.
fn crs_name(image: &Raster) -> Option<String> {
    let geo = image.metadata.geo.as_ref()?;
    let transform = geo.transform()?;
    match Crs::of(geo) {
        // EPSG's own WGS 84 has latitude first, and CRS84 longitude, as the points have.
        Some(Crs::Epsg(WGS_84)) => Some("urn:ogc:def:crs:OGC:1.3:CRS84".into()),
        Some(Crs::Epsg(code)) => Some(format!("urn:ogc:def:crs:EPSG::{code}")),
        Some(Crs::Wkt(text)) => Some(text),
        // Without a name GeoJSON is in degrees, which only small numbers can be.
        None => {
            let corners = [[0.0, 0.0], [image.width() as f64, image.height() as f64]];
            let could_be_degrees = |[x, y]: [f64; 2]| x.abs() <= 360.0 && y.abs() <= 90.0;
            let mut on_map = corners.into_iter().map(|corner| transform.apply(corner));
            (!on_map.all(could_be_degrees)).then(|| UNKNOWN_SYSTEM.into())
        }
    }
}
