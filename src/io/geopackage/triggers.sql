-- The standard has these keep the index in step when a GIS program edits the layer. That program
-- supplies the ST_ functions, so they come after our own rows.
CREATE TRIGGER rtree_regions_geom_insert AFTER INSERT ON regions
WHEN NEW.geom NOT NULL AND NOT ST_IsEmpty(NEW.geom) BEGIN
    INSERT OR REPLACE INTO rtree_regions_geom VALUES
        (NEW.fid, ST_MinX(NEW.geom), ST_MaxX(NEW.geom), ST_MinY(NEW.geom), ST_MaxY(NEW.geom));
END;
CREATE TRIGGER rtree_regions_geom_update1 AFTER UPDATE OF geom ON regions
WHEN OLD.fid = NEW.fid AND NEW.geom NOT NULL AND NOT ST_IsEmpty(NEW.geom) BEGIN
    INSERT OR REPLACE INTO rtree_regions_geom VALUES
        (NEW.fid, ST_MinX(NEW.geom), ST_MaxX(NEW.geom), ST_MinY(NEW.geom), ST_MaxY(NEW.geom));
END;
CREATE TRIGGER rtree_regions_geom_update2 AFTER UPDATE OF geom ON regions
WHEN OLD.fid = NEW.fid AND (NEW.geom IS NULL OR ST_IsEmpty(NEW.geom)) BEGIN
    DELETE FROM rtree_regions_geom WHERE id = OLD.fid;
END;
CREATE TRIGGER rtree_regions_geom_update3 AFTER UPDATE ON regions
WHEN OLD.fid != NEW.fid AND NEW.geom NOT NULL AND NOT ST_IsEmpty(NEW.geom) BEGIN
    DELETE FROM rtree_regions_geom WHERE id = OLD.fid;
    INSERT OR REPLACE INTO rtree_regions_geom VALUES
        (NEW.fid, ST_MinX(NEW.geom), ST_MaxX(NEW.geom), ST_MinY(NEW.geom), ST_MaxY(NEW.geom));
END;
CREATE TRIGGER rtree_regions_geom_update4 AFTER UPDATE ON regions
WHEN OLD.fid != NEW.fid AND (NEW.geom IS NULL OR ST_IsEmpty(NEW.geom)) BEGIN
    DELETE FROM rtree_regions_geom WHERE id IN (OLD.fid, NEW.fid);
END;
CREATE TRIGGER rtree_regions_geom_delete AFTER DELETE ON regions
WHEN OLD.geom NOT NULL BEGIN
    DELETE FROM rtree_regions_geom WHERE id = OLD.fid;
END;
