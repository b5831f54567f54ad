//! Writing polygons as GeoJSON.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};

use super::checksum::BLANK_CHECKSUM;
use super::crs::Crs;
use super::errors::io_failure;
use super::table::Row;
use crate::describe::{Polygon, Regions};
use crate::error::Result;
use crate::raster::{Raster, Transform};

/// The EPSG code of WGS 84.
const WGS_84: u16 = 4326;
const UNKNOWN_SYSTEM: &str = r#"LOCAL_CS["unknown",UNIT["metre",1]]"#;

// The geojson crate would hold every point and property as a value of its own, which a million
// regions cannot afford.
#[derive(Serialize)]
#[serde(tag = "type")]
struct FeatureCollection<'a> {
    generator: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    crs: Option<Value>,
    features: Vec<Feature<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type")]
struct Feature<'a> {
    properties: Row<'a>,
    geometry: Geometry,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "coordinates")]
enum Geometry {
    Polygon(Vec<Vec<[f64; 2]>>),
    MultiPolygon(Vec<Vec<Vec<[f64; 2]>>>),
}

pub(super) fn pieces(polygon: &Polygon) -> impl Iterator<Item = &Polygon> {
    std::iter::once(polygon).chain(polygon.further_pieces())
}

pub(super) fn rings(polygon: &Polygon) -> impl Iterator<Item = &[[f64; 2]]> {
    [polygon.exterior()]
        .into_iter()
        .chain(polygon.holes().iter().map(Vec::as_slice))
}

/// What polygons cannot say about where `image` lies.
pub(super) fn place_loss(image: &Raster) -> Option<String> {
    let geo = image.metadata.geo.as_ref()?;
    let loss = match (geo.transform(), Crs::of(geo)) {
        (None, _) => {
            "the image is not placed on a regular grid, so the polygons are in pixels; \
             warp it first"
        }
        (_, None) => "the coordinate system is not known; assign it with ogr2ogr -a_srs",
        _ => return None,
    };
    Some(loss.into())
}

pub(super) fn on_map(ring: &[[f64; 2]], transform: Option<Transform>) -> Vec<[f64; 2]> {
    match transform {
        None => ring.to_vec(),
        // A map that mirrors would turn the ring the wrong way round.
        Some(map) if map.determinant() < 0.0 => {
            ring.iter().rev().map(|&point| map.apply(point)).collect()
        }
        Some(map) => ring.iter().map(|&point| map.apply(point)).collect(),
    }
}

pub(super) fn write_geojson(out: impl Write, regions: &Regions, simplify: f64) -> Result<()> {
    let geo = regions.image().metadata.geo.as_ref();
    let transform = geo.and_then(|geo| geo.transform());
    let (columns, polygons) = rayon::join(|| regions.stats(), || regions.polygons(simplify));
    let coordinates = |piece: &Polygon| rings(piece).map(|ring| on_map(ring, transform)).collect();
    let feature = |(index, polygon): (usize, Polygon)| Feature {
        properties: Row::new(&columns, index),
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

/// `None` for polygons in pixels.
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
