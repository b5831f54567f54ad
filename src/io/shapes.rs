//! Writing polygons as GeoJSON and SVG.

use std::io::Write;

use serde::Serialize;
use serde_json::{Value, json};
use svg::node::element::{Group, Path, Use, path::Data};

use super::errors::failed;
use super::table::Row;
use crate::describe::{Polygon, Regions};
use crate::error::Result;
use crate::raster::Raster;

// The geojson crate would hold every point and property as a value of its own, which a million regions
// cannot afford.
#[derive(Serialize)]
#[serde(tag = "type")]
struct FeatureCollection<'a> {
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
#[serde(tag = "type", rename = "Polygon")]
struct Geometry {
    coordinates: Vec<Vec<[f64; 2]>>,
}

fn rings(polygon: &Polygon) -> impl Iterator<Item = &[[f64; 2]]> {
    [polygon.exterior()]
        .into_iter()
        .chain(polygon.holes().iter().map(Vec::as_slice))
}

/// What GeoJSON cannot say about where `image` lies.
pub(super) fn geojson_loss(image: &Raster) -> Option<String> {
    let geo = image.metadata.geo.as_ref()?;
    let loss = match (geo.transform(), geo.epsg()) {
        (None, _) => {
            "the image is not placed on a regular grid, so the polygons are in pixels; warp it first"
        }
        (_, None) => {
            "the coordinate system has no EPSG code, so it cannot be named; assign it with ogr2ogr -a_srs"
        }
        _ => return None,
    };
    Some(loss.into())
}

pub(super) fn write_geojson(out: impl Write, regions: &Regions, simplify: f64) -> Result<()> {
    let geo = regions.image().metadata.geo.as_ref();
    let (transform, (columns, polygons)) = (
        geo.and_then(|geo| geo.transform()),
        rayon::join(|| regions.stats(), || regions.polygons(simplify)),
    );
    let on_map = |ring: &[[f64; 2]]| match transform {
        None => ring.to_vec(),
        Some(map) if map.determinant() < 0.0 => {
            ring.iter().rev().map(|&point| map.apply(point)).collect()
        }
        Some(map) => ring.iter().map(|&point| map.apply(point)).collect(),
    };
    let feature = |(index, polygon): (usize, Polygon)| Feature {
        properties: Row {
            columns: &columns,
            index,
            neighbors: None,
        },
        geometry: Geometry {
            coordinates: rings(&polygon).map(on_map).collect(),
        },
    };
    let name = |code: u16| {
        if code == 4326 {
            "urn:ogc:def:crs:OGC:1.3:CRS84".into()
        } else {
            format!("urn:ogc:def:crs:EPSG::{code}")
        }
    };
    let crs = transform
        .and(geo)
        .and_then(|geo| geo.epsg())
        .map(|code| json!({ "type": "name", "properties": { "name": name(code) } }));
    serde_json::to_writer(
        out,
        &FeatureCollection {
            crs,
            features: polygons?.into_iter().enumerate().map(feature).collect(),
        },
    )
    .map_err(failed)
}

pub(super) fn write_svg(out: impl Write, regions: &Regions, simplify: f64) -> Result<()> {
    let mut group = Group::new()
        .set("id", "regions")
        .set("fill-rule", "evenodd");
    for ((polygon, color), label) in regions
        .polygons(simplify)?
        .into_iter()
        .zip(regions.hex_colors())
        .zip(1..)
    {
        let data = rings(&polygon).fold(Data::new(), |data, ring| {
            let steps = ring[..ring.len() - 1]
                .windows(2)
                .flat_map(|pair| [0, 1].map(|axis| (pair[1][axis] - pair[0][axis]) as f32));
            data.move_to((ring[0][0], ring[0][1]))
                .line_by(steps.collect::<Vec<_>>())
                .close()
        });
        group = group.add(
            Path::new()
                .set("id", format!("r{label}"))
                .set("fill", color)
                .set("d", data),
        );
    }
    // Two smoothed edges that meet still let the background through. A copy without smoothing lies
    // underneath, and fills those seams.
    let underlay = Use::new()
        .set("xlink:href", "#regions")
        .set("shape-rendering", "crispEdges");
    let (width, height) = (regions.image().width(), regions.image().height());
    let document = svg::Document::new()
        .set("xmlns:xlink", "http://www.w3.org/1999/xlink")
        .set("viewBox", (0, 0, width, height));
    svg::write(
        out,
        &document
            .set("width", width)
            .set("height", height)
            .add(underlay)
            .add(group),
    )
    .map_err(failed)
}
