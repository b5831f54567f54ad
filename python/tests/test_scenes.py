"""The command on satellite scenes, checked with GDAL."""

import sqlite3
import subprocess

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely
import tifffile
from rasterio.features import rasterize
from rasterio.transform import Affine
from scipy import ndimage

UTM = Affine(10, 0, 500_000, 0, -10, 4_200_000)
BANDS = ndimage.gaussian_filter(np.random.default_rng(0).normal(2000, 4000, (4, 70, 90)), (0, 3, 3)).astype("u2")


def save(path, bands, crs="EPSG:32633", transform=UTM, names=(), **options):
    count, height, width = bands.shape
    shape = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    if path.suffix == ".jp2":
        options |= {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}
    with rasterio.open(path, "w", crs=crs, transform=transform, **shape, **options) as file:
        file.write(bands)
        for number, name in enumerate(names, 1):
            file.set_band_description(number, name)


def refusal(tmp_path, line):
    run = subprocess.run(["segment", *line.split()], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode != 0
    return run.stderr


def test_a_tile_goes_from_its_band_files_to_geopackages(command, tmp_path):
    for name, band in zip(["B02", "B03", "B04", "B08"], BANDS, strict=True):
        save(tmp_path / f"{name}.jp2", band[None])
    heights = np.random.default_rng(1).normal(300, 20, (1, 70, 90)).astype("f4")
    heights[0, :9] = -9999
    save(tmp_path / "dem.tif", heights, nodata=-9999)
    outputs = "--polygons fields-{cut}.gpkg --labels {cut}.tif"
    command(f"B02.jp2 B03.jp2 B04.jp2 B08.jp2 --stack -m 5 --regions 40,6 --measure dem.tif {outputs}")

    fields = geopandas.read_file(tmp_path / "fields-40.gpkg")
    labels, coarser = (tifffile.imread(tmp_path / f"{count}.tif") for count in (40, 6))
    burnt = rasterize(zip(fields.geometry, fields.label, strict=True), labels.shape, transform=UTM)
    np.testing.assert_array_equal(burnt, labels)
    assert fields.crs == "EPSG:32633" and fields.is_valid.all() and len(fields) == 40
    np.testing.assert_array_equal(fields.parent.to_numpy()[labels - 1], coarser)
    np.testing.assert_array_equal(fields.median_B08, [np.median(BANDS[3][labels == own]) for own in fields.label])
    np.testing.assert_array_equal(fields.mean_B03, fields.mean_2)
    np.testing.assert_allclose(fields.area_m2, fields.geometry.area)
    np.testing.assert_allclose(fields.compactness, 4 * np.pi * fields.geometry.area / fields.length**2)
    known = [heights[0][(labels == own) & (heights[0] > 0)] for own in fields.label]
    np.testing.assert_allclose(fields.dem_mean_1, [own.mean(dtype=float) if own.size else np.nan for own in known])

    window = (500_200, 4_199_500, 500_400, 4_199_700)
    found = geopandas.read_file(tmp_path / "fields-40.gpkg", bbox=window).label
    assert set(found) == set(fields.label[fields.intersects(shapely.box(*window))])
    assert sqlite3.connect(tmp_path / "fields-40.gpkg").execute(
        "SELECT rtreecheck('rtree_regions_geom')"
    ).fetchone() == ("ok",)


@pytest.mark.parametrize("crs", ["EPSG:32633", "+proj=laea +lat_0=47 +lon_0=11 +ellps=GRS80 +units=ft", None])
def test_gdal_validates_a_geopackage_with_any_system(command, tmp_path, crs):
    save(tmp_path / "in.tif", BANDS, crs, names=['red "edge"', "Grün & <b>", "", "4"])
    command("in.tif --polygons out.gpkg -o out.tif")
    # GDAL's validator comes with the system's Python.
    subprocess.run(["/usr/bin/python3", "-m", "osgeo_utils.samples.validate_gpkg", tmp_path / "out.gpkg"], check=True)
    fields = geopandas.read_file(tmp_path / "out.gpkg")
    assert {'mean_red "edge"', "median_Grün & <b>", "mean_4"} <= set(fields) and "mean_4_2" not in fields
    assert rasterio.open(tmp_path / "out.tif").descriptions[1] == "Grün & <b>"
    if crs:
        to_degrees = [pyproj.Transformer.from_crs(own, 4326).transform(5e5, 42e5) for own in (crs, fields.crs)]
        np.testing.assert_allclose(*to_degrees)
        np.testing.assert_allclose(
            fields.area_m2, fields.geometry.area * fields.crs.axis_info[0].unit_conversion_factor ** 2
        )


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(0.01, 0, 20, 0, -0.01, 65)),
        ("EPSG:4326", Affine(0.01, 0.003, 20, 0.003, -0.01, -40)),
        ("EPSG:3857", Affine(500, 0, 2e6, 0, -500, 9e6)),
    ],
)
def test_square_metres_are_those_on_the_ellipsoid(command, tmp_path, crs, transform):
    save(tmp_path / "in.tif", BANDS, crs, transform)
    command("in.tif -n 9 --polygons out.gpkg")
    fields = geopandas.read_file(tmp_path / "out.gpkg")
    on_globe = fields.segmentize(transform.a).to_crs(4326)
    areas = [pyproj.Geod(ellps="WGS84").geometry_area_perimeter(shape)[0] for shape in on_globe]
    np.testing.assert_allclose(fields.area_m2, areas, rtol=1e-5)


def test_files_that_differ_are_refused_with_the_difference(tmp_path):
    save(tmp_path / "a.tif", BANDS[:1])
    save(tmp_path / "sizes.tif", BANDS[:1, :35])
    save(tmp_path / "systems.tif", BANDS[:1], "EPSG:32634")
    save(tmp_path / "corners.tif", BANDS[:1], transform=Affine(10, 0, 500_010, 0, -10, 4_200_000))
    for name in ("sizes", "systems", "corners"):
        for line in (f"a.tif {name}.tif --stack", f"a.tif --measure {name}.tif"):
            message = refusal(tmp_path, f"{line} --stats out.csv")
            assert f"{name}.tif" in message and f"{name} differ" in message


def test_bands_of_unlike_type_and_no_data_are_stacked_as_floats(command, tmp_path):
    first = BANDS[:1].copy()
    first[0, :5] = 0
    save(tmp_path / "a.tif", first, nodata=0)
    save(tmp_path / "b.tif", BANDS[1:2].astype("f4") / 7)
    command("a.tif b.tif --stack --max-steps 0 --smoothed out.tif")
    result = rasterio.open(tmp_path / "out.tif")
    assert result.descriptions == ("a", "b") and np.isnan(result.read()[:, :5]).all()
    np.testing.assert_array_equal(result.read()[:, 5:], [first[0, 5:], BANDS[1, 5:].astype("f4") / 7])


@pytest.mark.parametrize("layout", ["pixel", "band", "C", "F"])
def test_bands_are_picked_from_over_256_and_keep_their_numbers(command, tmp_path, layout):
    cube = np.zeros((300, 70, 90), "u2")
    cube[[6, 7, 8, 299]] = BANDS
    name = "cube.tif" if len(layout) > 1 else "cube.npy"
    if name == "cube.tif":
        save(tmp_path / name, cube, interleave=layout, tiled=True, blockxsize=32, blockysize=32)
    else:
        np.save(tmp_path / name, np.asarray(np.moveaxis(cube, 0, 2), order=layout))
    np.save(tmp_path / "four.npy", np.moveaxis(BANDS, 0, 2))
    command(f"{name} --bands 7-9,300 --stats picked.csv")
    command("four.npy --stats four.csv")
    picked, four = (pd.read_csv(tmp_path / f"{own}.csv") for own in ("picked", "four"))
    np.testing.assert_array_equal(picked[["area", "mean_7", "max_300"]], four[["area", "mean_1", "max_4"]])
    assert "--bands" in refusal(tmp_path, f"{name} --stats out.csv")
