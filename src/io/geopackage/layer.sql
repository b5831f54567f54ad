-- Room for the layer `regions` and its spatial index. An earlier one goes.
CREATE TABLE IF NOT EXISTS gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
    column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
    z TINYINT NOT NULL,
    m TINYINT NOT NULL,
    PRIMARY KEY (table_name, column_name)
);
CREATE TABLE IF NOT EXISTS gpkg_extensions (
    table_name TEXT,
    column_name TEXT,
    extension_name TEXT NOT NULL,
    definition TEXT NOT NULL,
    scope TEXT NOT NULL,
    UNIQUE (table_name, column_name, extension_name)
);
DROP TABLE IF EXISTS regions;
DROP TABLE IF EXISTS rtree_regions_geom;
DELETE FROM gpkg_extensions WHERE table_name LIKE 'regions';
DELETE FROM gpkg_geometry_columns WHERE table_name LIKE 'regions';
DELETE FROM gpkg_contents WHERE table_name LIKE 'regions';
INSERT INTO gpkg_extensions VALUES
    ('regions', 'geom', 'gpkg_rtree_index', 'http://www.geopackage.org/spec120/#extension_rtree', 'write-only');
CREATE VIRTUAL TABLE rtree_regions_geom USING rtree(id, minx, maxx, miny, maxy);
