"""Maps, colours and text in files, checked with GDAL, NumPy and Pillow."""

import io
import json
import subprocess

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import rioxarray
from conftest import ROOT
from PIL import Image, ImageCms, PngImagePlugin

import modeseek

UTM = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)}
LOSSLESS = {"driver": "JP2OpenJPEG", "reversible": "YES", "quality": 100}
COLORS = [(200, 40, 30), (30, 160, 60), (40, 60, 200), (20, 20, 20)]
SWATCHES = np.reshape(COLORS, (2, 2, 3)).repeat(32, 0).repeat(32, 1).astype("u1")


def fields(*values):
    return np.kron(np.reshape(values, (1, 2, 2)), np.ones((1, 24, 24), int))


def save_map(path, bands, driver="GTiff", **options):
    with rasterio.open(path, "w", driver, *bands.shape[:0:-1], len(bands), dtype=bands.dtype, **UTM | options) as out:
        out.write(bands)


@pytest.fixture
def table(command, tmp_path):
    def of(line):
        command(f"{line} --stats table.csv")
        return pd.read_csv(tmp_path / "table.csv")

    return of


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("extension", "png jpg tif webp bmp gif ppm".split())
def test_the_mark_troubles_no_reader(command, tmp_path, extension):
    Image.fromarray(SWATCHES).save(tmp_path / "in.png")
    command(f"in.png -o out.{extension} --smoothed out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SWATCHES)
    path = tmp_path / f"out.{extension}"
    Image.open(path).verify()
    np.testing.assert_allclose(np.asarray(Image.open(path).convert("RGB"))[8, 40], COLORS[1], atol=2)
    with rasterio.open(path) as raster:
        assert raster.read().shape[1:] == (64, 64)


def test_a_geopackage_keeps_the_users_layers(command, tmp_path):
    save_map(tmp_path / "in.tif", fields(10, 20, 30, 40).astype("u2"))
    path = tmp_path / "out.gpkg"
    command("in.tif --polygons out.gpkg")
    geopandas.read_file(path)[:1].to_file(path, layer="notes")
    command("in.tif -n 2 --polygons out.gpkg")
    assert {name: len(geopandas.read_file(path, layer=name)) for name, _ in pyogrio.list_layers(path)} == {
        "notes": 1,
        "regions": 2,
    }


@pytest.mark.parametrize("edit", ["ALTER TABLE regions ADD COLUMN crop TEXT", "DELETE FROM regions WHERE label = 2"])
def test_a_layer_that_was_edited_in_sql_is_no_longer_ours(command, tmp_path, edit):
    save_map(tmp_path / "in.tif", fields(10, 20, 30, 40).astype("u2"))
    command("in.tif --polygons out.gpkg")
    subprocess.run(["ogrinfo", "-q", "out.gpkg", "-sql", edit], cwd=tmp_path, check=True)
    again = subprocess.run(["segment", "in.tif", "--polygons", "out.gpkg"], cwd=tmp_path, capture_output=True)
    assert again.returncode == 2 and b"--overwrite" in again.stderr


def test_band_files_come_in_natural_order_and_our_outputs_are_none(table, tmp_path):
    (tmp_path / "bands").mkdir()
    for band in (1, 2, 10):
        save_map(tmp_path / f"bands/B{band}.tif", fields(*[100 * band] * 4).astype("u2"))
    for name in ("a", "b"):
        means = table(f"bands --stack --labels bands/{name}.tif").filter(regex=r"^mean_\d")
        assert means.to_numpy().tolist() == [[100, 200, 1000]]


def test_a_customary_fill_value_is_not_measured(table, tmp_path):
    save_map(tmp_path / "in.tif", fields(10, 20, 30, 40).astype("u2"))
    heights = fields(100, 150, 200, 250).astype("f4")
    heights[:, :6] = -9999
    save_map(tmp_path / "dem.tif", heights)
    assert table("in.tif --measure dem.tif").dem_mean_1.tolist() == [100, 150, 200, 250]


@pytest.mark.parametrize(
    ("name", "saved"), [("in.tif", {}), ("in.jp2", LOSSLESS | {"crs": "EPSG:9377", "geojp2": "NO"})]
)
@pytest.mark.parametrize("extension", ["png", "tif"])
def test_gdal_finds_the_place_of_the_labels(command, tmp_path, name, saved, extension):
    save_map(tmp_path / name, fields(10, 20, 30, 40).astype("u2"), **saved)
    command(f"{name} --labels labels.{extension}")
    with rasterio.open(tmp_path / name) as given, rasterio.open(tmp_path / f"labels.{extension}") as labels:
        assert (labels.transform, labels.crs) == (UTM["transform"], given.crs)


@pytest.mark.parametrize(("count", "layers"), [(3, 1), (4, 1), (3, 33)])
def test_jpeg_2000_bands_come_as_gdal_reads_them(table, tmp_path, count, layers):
    save_map(
        tmp_path / "in.tif", np.concatenate([fields(*[100 * band] * 4) for band in range(1, 5)]).astype("u2")[:count]
    )
    with rasterio.open(tmp_path / "in.tif", "r+") as bands:
        bands.colorinterp = [rasterio.enums.ColorInterp[name] for name in ("blue", "green", "red", "undefined")[:count]]
    quality = ",".join(map(str, range(101 - layers, 101)))
    rasterio.shutil.copy(tmp_path / "in.tif", tmp_path / "in.jp2", **LOSSLESS | {"quality": quality})
    means = table("in.jp2 --space raw").filter(regex=r"^mean_\d")
    assert means.to_numpy().tolist() == [[100, 200, 300, 400][:count]]


def test_a_dataarray_of_latitudes_and_longitudes_keeps_its_place(tmp_path):
    save_map(tmp_path / "in.tif", fields(0, 20, 30, 40).astype("u2"), nodata=0)
    result = modeseek.segment(rioxarray.open_rasterio(tmp_path / "in.tif").rename(x="lon", y="lat"))
    assert result.count == 3 and result.labels.dims == ("lat", "lon")
    shapes = result.geodataframe()
    assert shapes.crs == UTM["crs"] and shapes.total_bounds.tolist() == [5e5, 5e6 - 480, 5e5 + 480, 5e6]


def profile_of(path):
    return ImageCms.ImageCmsProfile(io.BytesIO(Image.open(path).info["icc_profile"])).profile


def test_a_wide_gamut_reaches_the_output_as_a_whole_profile(command, tmp_path):
    command(f"{ROOT}/tests/data/wide.jxl -o rec2020.png")
    np.testing.assert_allclose(np.asarray(Image.open(tmp_path / "rec2020.png"))[8, 40], COLORS[1], atol=2)
    assert profile_of(tmp_path / "rec2020.png").red_colorant[0][0] == pytest.approx(0.673, abs=0.002)

    Image.fromarray(SWATCHES).save(tmp_path / "in.png")
    coding = "-color_primaries smpte432 -color_trc iec61966-2-1 -pix_fmt yuv420p -still-picture 1"
    subprocess.run(f"ffmpeg -v error -i in.png {coding} in.avif".split(), cwd=tmp_path, check=True)
    (tmp_path / "in.avif").write_bytes((tmp_path / "in.avif").read_bytes().replace(b"colrnclx", b"freenclx"))
    command("in.avif -o p3.png")
    profile = profile_of(tmp_path / "p3.png")
    assert profile.red_colorant[0][0] == pytest.approx(0.515, abs=0.002)
    assert profile.profile_description and profile.copyright and profile.media_white_point


# Black, the grey card, diffuse white and a highlight, as ITU-R BT.2408 gives their signals.
@pytest.mark.parametrize(("transfer", "signals"), [(16, [0, 0.38, 0.58, 0.75]), (18, [0, 0.38, 0.75, 1])])
def test_an_hdr_photo_is_tone_mapped(table, tmp_path, transfer, signals):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([9, transfer, 0, 1]))
    Image.fromarray(np.dstack([fields(*signals)[0] * 255] * 3).astype("u1")).save(tmp_path / "in.png", pnginfo=chunks)
    black, grey, white, highlight = table("in.png -r 1").mean_2
    assert black == 0 and 95 < grey < 125 and 220 < white < highlight <= 255


def test_a_deep_ppm_keeps_its_sixteen_bits(command, tmp_path):
    samples = (SWATCHES.astype("u2") * 250).astype(">u2").tobytes()
    (tmp_path / "in.ppm").write_bytes(b"P6\n64 64\n65535\n" + samples)
    command("in.ppm -o out.ppm")
    assert (tmp_path / "out.ppm").read_bytes().endswith(b"65535\n" + samples)


def test_names_are_text_in_a_spreadsheet_and_whole_in_json(command, table, tmp_path):
    for name in ("=a.png", "@b.png"):
        Image.fromarray(SWATCHES[:32, :32]).save(tmp_path / name)
    (tmp_path / "inks.gpl").write_text("GIMP Palette\n200 40 30 =1+1\n")
    rows = table(". --palette inks.gpl")
    assert rows.palette_name.tolist() == ["'=1+1"] * 2
    assert table("=a.png @b.png").input.tolist() == ["'=a.png", "'@b.png"]
    command("=a.png --palette inks.gpl --stats table.json")
    assert json.loads((tmp_path / "table.json").read_text())[0]["palette_name"] == "=1+1"


def test_a_palette_may_be_rows_of_rgba():
    rows = np.column_stack([COLORS, [255] * 4])
    for palette in (rows.astype("u1"), rows / 255, rows.tolist()):
        np.testing.assert_array_equal(modeseek.segment(SWATCHES, palette=palette).painted, SWATCHES)
