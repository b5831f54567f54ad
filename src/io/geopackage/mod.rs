//! Writing polygons as the layer `regions` of a GeoPackage, with their measurements and an R-tree
//! index. A GeoPackage is an SQLite database, whose fixed tables are in the `.sql` files beside
//! this one.

use std::io::Write;
use std::path::Path;

use rusqlite::{Connection, OpenFlags, Statement, params, types::ValueRef};

use super::checksum::text_of;
use super::crs::Crs;
use super::errors::io_failure;
use super::shapes::{pieces, rings, to_map_coordinates};
use crate::describe::{Column, Polygon, Regions};
use crate::error::{Result, ensure};
use crate::raster::Transform;

/// Largest number of measurement columns in a GeoPackage layer: SQLite's limit of 2000 columns,
/// less one for the id and one for the geometry.
const MAX_COLUMNS: usize = 1998;
/// GeoPackage's id for coordinates that have no known system.
const UNDEFINED_PLANE: i32 = -1;
/// The first id that a coordinate system with no EPSG code gets in a GeoPackage's list of
/// coordinate systems.
const CUSTOM: i32 = 100_000;
/// The EPSG code of WGS 84, which every GeoPackage must list.
const WGS_84: u16 = 4326;
/// The code of a polygon in well-known binary (WKB).
const POLYGON: u32 = 3;
/// The code of a multi-polygon in well-known binary (WKB).
const MULTI_POLYGON: u32 = 6;

/// The time of last change that is written for a GeoPackage layer. It is fixed, so that the same
/// input gives the same bytes.
const LAST_CHANGE: &str = "1970-01-01T00:00:00.000Z";
/// The GeoPackage tables in which other programs keep facts about a layer, such as its number of
/// features. Their rows for a layer are deleted when it is replaced.
const METADATA_TABLES: [&str; 3] = [
    "gpkg_ogr_contents",
    "gpkg_metadata_reference",
    "gpkg_data_columns",
];

/// A bounding box, as `[min_x, max_x, min_y, max_y]`.
type Envelope = [f64; 4];
/// An empty bounding box, with minima of infinity and maxima of minus infinity, so that the first
/// point added sets all four.
const EMPTY: Envelope = [
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::INFINITY,
    f64::NEG_INFINITY,
];

/// Returns the bounding box grown to include the point.
fn widened([left, right, bottom, top]: Envelope, [x, y]: [f64; 2]) -> Envelope {
    [left.min(x), right.max(x), bottom.min(y), top.max(y)]
}

/// Opens the database at `path` to read, and returns the answer to `question`. Any error, as for a
/// file that is no GeoPackage, counts as `false`.
fn ask(path: &Path, question: impl Fn(&Connection) -> rusqlite::Result<bool>) -> bool {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|database| question(&database))
        .unwrap_or(false)
}

/// Returns the checksum of the column names and values of the layer `regions`, as the text that is
/// stored as the layer's description.
fn layer_checksum(database: &Connection) -> rusqlite::Result<String> {
    let mut all = database.prepare("SELECT * FROM regions ORDER BY fid")?;
    let mut checksum = flate2::Crc::new();
    checksum.update(String::from_iter(all.column_names()).as_bytes());
    let columns = all.column_count();
    let mut rows = all.query([])?;
    while let Some(row) = rows.next()? {
        for column in 0..columns {
            match row.get_ref(column)? {
                ValueRef::Null => checksum.update(&[0]),
                ValueRef::Integer(value) => checksum.update(&value.to_le_bytes()),
                ValueRef::Real(value) => checksum.update(&value.to_le_bytes()),
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => checksum.update(bytes),
            }
        }
    }
    Ok(text_of(checksum.sum()))
}

/// Whether the file is a GeoPackage whose layer `regions` still matches its stored checksum.
pub(super) fn has_own_layer(path: &Path) -> bool {
    let question = "SELECT description = ? FROM gpkg_contents WHERE table_name = 'regions'";
    ask(path, |database| {
        database.query_row(question, [layer_checksum(database)?], |row| row.get(0))
    })
}

/// Whether the file is a GeoPackage that must be updated in place, because it holds more than the
/// layer `regions`, or because a GIS program has it open.
pub(super) fn has_other_layers(path: &Path) -> bool {
    let question = "SELECT (SELECT count(*) FROM gpkg_contents) >= 0 AND (\
        (SELECT journal_mode FROM pragma_journal_mode) = 'wal' OR EXISTS (\
            SELECT * FROM sqlite_master WHERE tbl_name != 'regions' \
            AND tbl_name NOT GLOB 'gpkg_*' AND tbl_name NOT GLOB 'sqlite_*' \
            AND tbl_name NOT GLOB 'rtree_regions_geom*'))";
    ask(path, |database| {
        database.query_row(question, [], |row| row.get(0))
    })
}

/// Writes a new GeoPackage whose only layer is `regions`. Borders may deviate from the pixel edges
/// by `simplify` pixels.
pub(super) fn write(mut out: impl Write, regions: &Regions, simplify: f64) -> Result<()> {
    // SQLite writes only to a path of its own.
    let mut file = tempfile::NamedTempFile::new().map_err(io_failure)?;
    let database = Connection::open(file.path()).map_err(io_failure)?;
    database
        .execute_batch(include_str!("schema.sql"))
        .and_then(|()| add_system(&database, &Crs::Epsg(WGS_84)))
        .map_err(io_failure)?;
    put_layer(database, regions, simplify, || Ok(true))?;
    std::io::copy(&mut file, &mut out)
        .map(drop)
        .map_err(io_failure)
}

/// Replaces the layer `regions` of the existing GeoPackage at `path`, if `may_replace` agrees.
/// The other layers stay.
pub(super) fn update(
    path: &Path,
    regions: &Regions,
    simplify: f64,
    may_replace: impl FnOnce() -> Result<bool>,
) -> Result<()> {
    let database = Connection::open(path).map_err(io_failure)?;
    put_layer(database, regions, simplify, may_replace)
}

/// Creates or replaces the layer `regions` in one transaction. `may_replace` is asked after the
/// polygons are computed, just before the database is changed.
fn put_layer(
    mut database: Connection,
    regions: &Regions,
    simplify: f64,
    may_replace: impl FnOnce() -> Result<bool>,
) -> Result<()> {
    let (columns, polygons) = rayon::join(|| regions.stats(), || regions.polygons(simplify));
    let polygons = polygons?;
    ensure!(
        columns.len() <= MAX_COLUMNS,
        Io,
        "a GeoPackage holds {MAX_COLUMNS} columns, and there are {}; use .geojson, or fewer bands",
        columns.len()
    );
    let geo = regions.image().metadata.geo.as_deref();
    let transform = geo.and_then(|geo| geo.transform());
    let system = geo.filter(|_| transform.is_some()).and_then(Crs::of);
    if !may_replace()? {
        return Ok(());
    }

    let fill = || -> rusqlite::Result<()> {
        let database = database.transaction()?;
        for table in METADATA_TABLES {
            if database.table_exists(None, table)? {
                let forget = format!("DELETE FROM {table} WHERE table_name LIKE 'regions'");
                database.execute(&forget, [])?;
            }
        }
        database.execute_batch(include_str!("layer.sql"))?;
        let layer = FeatureLayer {
            system: system.map_or(Ok(UNDEFINED_PLANE), |system| add_system(&database, &system))?,
            transform,
            is_multiple: polygons
                .iter()
                .any(|polygon| !polygon.further_pieces().is_empty()),
        };
        layer.add(&database, &columns, polygons)?;
        database.execute_batch(include_str!("triggers.sql"))?;
        database.commit()
    };
    fill().map_err(io_failure)
}

/// Adds a coordinate system to the GeoPackage's list, unless it is there already, and returns its
/// id.
fn add_system(database: &Connection, system: &Crs) -> rusqlite::Result<i32> {
    let definition = system.wkt().unwrap_or("undefined");
    let (code, organization) = match system {
        Crs::Epsg(code) => (i32::from(*code), "EPSG"),
        Crs::Wkt(_) => (CUSTOM, "NONE"),
    };
    let choose_id = "SELECT coalesce(\
        (SELECT srs_id FROM gpkg_spatial_ref_sys WHERE organization LIKE ?2 \
            AND iif(?2 = 'EPSG', organization_coordsys_id = ?1, definition = ?3)), \
        (SELECT max(srs_id) + 1 FROM gpkg_spatial_ref_sys \
            WHERE ?1 IN (SELECT srs_id FROM gpkg_spatial_ref_sys)), \
        ?1)";
    let values = params![code, organization, definition];
    let id = database.query_row(choose_id, values, |row| row.get(0))?;
    // An extension adds a column for newer well-known text, which must not be empty.
    let is_extended = database.column_exists(None, "gpkg_spatial_ref_sys", "definition_12_063")?;
    let (column, value) = match is_extended {
        true => (", definition_12_063", ", 'undefined'"),
        false => ("", ""),
    };
    let insert = format!(
        "INSERT OR IGNORE INTO gpkg_spatial_ref_sys \
         (srs_name, srs_id, organization, organization_coordsys_id, definition{column}) \
         VALUES (?, ?, ?, ?, ?{value})"
    );
    let title = definition.split('"').nth(1).unwrap_or("unknown");
    database.execute(&insert, params![title, id, organization, code, definition])?;
    Ok(id)
}

/// The properties that all features of the layer `regions` share.
struct FeatureLayer {
    /// The id of the coordinate system in the GeoPackage's list.
    system: i32,
    /// The affine transform from pixel coordinates to map coordinates, or `None` to write the
    /// polygons in pixel coordinates.
    transform: Option<Transform>,
    /// Whether all geometries are multi-polygons, because some region has several pieces.
    is_multiple: bool,
}

impl FeatureLayer {
    /// Creates the layer's table and index entries, with one feature per polygon, and lists the
    /// layer in the GeoPackage's contents.
    fn add(
        &self,
        database: &Connection,
        columns: &[(String, Column)],
        polygons: Vec<Polygon>,
    ) -> rusqlite::Result<()> {
        let geometry_type = if self.is_multiple {
            "MULTIPOLYGON"
        } else {
            "POLYGON"
        };
        let declare = |(name, column): &(String, Column)| {
            let kind = match column {
                Column::Integers(_) => "INTEGER",
                Column::Floats(_) => "REAL",
                Column::Text(_) => "TEXT",
            };
            format!(r#", "{}" {kind}"#, name.replace('"', r#""""#))
        };
        let declared: String = columns.iter().map(declare).collect();
        database.execute_batch(&format!(
            "CREATE TABLE regions (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, geom {geometry_type}{declared})"
        ))?;

        let mut insert = database.prepare(&format!(
            "INSERT INTO regions VALUES (?, ?{})",
            ", ?".repeat(columns.len())
        ))?;
        let mut index =
            database.prepare("INSERT INTO rtree_regions_geom VALUES (?, ?, ?, ?, ?)")?;
        let mut extent = EMPTY;
        for (row, polygon) in polygons.into_iter().enumerate() {
            let id = row as i64 + 1;
            let (geometry, [left, right, bottom, top]) = self.geometry(&polygon);
            insert.raw_bind_parameter(1, id)?;
            insert.raw_bind_parameter(2, geometry)?;
            bind_row(&mut insert, columns, row)?;
            insert.raw_execute()?;
            index.execute(params![id, left, right, bottom, top])?;
            extent = widened(widened(extent, [left, bottom]), [right, top]);
        }

        let [left, right, bottom, top] = extent.map(|edge| edge.is_finite().then_some(edge));
        database.execute(
            "INSERT INTO gpkg_contents VALUES ('regions', 'features', 'regions', ?, ?, ?, ?, ?, ?, ?)",
            params![layer_checksum(database)?, LAST_CHANGE, left, bottom, right, top, self.system],
        )?;
        let describe = "INSERT INTO gpkg_geometry_columns VALUES ('regions', 'geom', ?, ?, 0, 0)";
        database
            .execute(describe, params![geometry_type, self.system])
            .map(drop)
    }

    /// Encodes a polygon as a GeoPackage geometry, which is a header followed by well-known binary.
    /// Also returns its bounding box.
    fn geometry(&self, polygon: &Polygon) -> (Vec<u8>, Envelope) {
        /// The first bytes of a GeoPackage geometry: the magic `GP`, version 1, and flags that
        /// announce little-endian numbers and a bounding box in x and y.
        const START: [u8; 4] = [b'G', b'P', 0, 0b11];
        let start_list = |bytes: &mut Vec<u8>, kind: u32, count: usize| {
            const LITTLE_ENDIAN: u8 = 1;
            bytes.push(LITTLE_ENDIAN);
            bytes.extend([kind, count as u32].map(u32::to_le_bytes).as_flattened());
        };
        let mut envelope = EMPTY;
        let mut body = Vec::new();
        if self.is_multiple {
            start_list(&mut body, MULTI_POLYGON, pieces(polygon).count());
        }
        for piece in pieces(polygon) {
            start_list(&mut body, POLYGON, rings(piece).count());
            for ring in rings(piece) {
                body.extend((ring.len() as u32).to_le_bytes());
                for point in to_map_coordinates(ring, self.transform) {
                    envelope = widened(envelope, point);
                    body.extend(point.map(f64::to_le_bytes).as_flattened());
                }
            }
        }
        let (system, bounds) = (self.system.to_le_bytes(), envelope.map(f64::to_le_bytes));
        let parts: [&[u8]; 4] = [&START, &system, bounds.as_flattened(), &body];
        (parts.concat(), envelope)
    }
}

/// Binds the measurements of the region at index `row` to the parameters of the SQL statement
/// `insert`, after the first two, which are its id and geometry. SQLite stores NaN as a missing
/// value.
fn bind_row(
    insert: &mut Statement,
    columns: &[(String, Column)],
    row: usize,
) -> rusqlite::Result<()> {
    for (parameter, (_, column)) in (3..).zip(columns) {
        match column {
            Column::Integers(values) => insert.raw_bind_parameter(parameter, values[row])?,
            Column::Floats(values) => insert.raw_bind_parameter(parameter, values[row])?,
            Column::Text(values) => insert.raw_bind_parameter(parameter, &values[row])?,
        }
    }
    Ok(())
}
