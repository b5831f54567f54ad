import pickle
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import rioxarray
import shapely
from conftest import ROOT
from PIL import Image
from scipy import ndimage
from vectors import paths, rendered, rings

import modeseek


def outline_of(is_inside):
    result = modeseek.measure(is_inside.astype("u1") * 200, is_inside + 1, curves=True)
    return result, paths(result.svg())[1]


Y, X = np.indices((120, 140)) + 0.5


@pytest.mark.parametrize("seed", range(20))
def test_a_disc_comes_back_round_and_anti_aliased(seed):
    centre = np.array([70, 60]) + (np.random.default_rng(seed).random(2) if seed > 1 else seed / 2)
    distance = np.hypot(X - centre[0], Y - centre[1])
    result, path = outline_of(distance < 40)
    [ring] = rings(path)
    assert abs(np.hypot(*(ring - centre).T) - 40).max() < 0.3
    assert abs(result.painted / 200 - np.clip(40.5 - distance, 0, 1))[abs(distance - 40) < 1].mean() < 0.1


@pytest.mark.parametrize("degrees", [0, 3, 10, 17, 26, 30, 38, 45, 61, 84])
def test_a_tilted_rectangle_is_four_lines(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    frame = np.array([[cos, sin], [-sin, cos]])
    _, path = outline_of((abs(np.dstack([X - 70.2, Y - 60.1]) @ frame.T) < [45, 22]).all(2))
    [ring] = rings(path)
    assert "c" not in path.get("d") and len(ring) == 4
    assert abs(abs((ring - [70.2, 60.1]) @ frame.T) - [45, 22]).max() < 0.6


@pytest.mark.parametrize("simplify", [0, 1, 3, 12])
@pytest.mark.parametrize("blur", [None, 0, 1, 3])
def test_curves_tile_the_picture(face, simplify, blur):
    labels = modeseek.segment(face, min_size=2).labels
    if blur is not None:
        noise = ndimage.gaussian_filter(np.random.default_rng(blur).random((3, 135, 101)), (0, blur, blur))
        labels = noise.argmax(0) + 1 if blur else noise[:, :30, :30].argmax(0) + 1
    text = modeseek.measure(np.zeros(labels.shape, "u1"), labels, curves=True, simplify=simplify).svg()
    covered = 0
    outlines = []
    for path in paths(text):
        own = [shapely.LinearRing(ring) for ring in rings(path)]
        assert shapely.is_simple(own).all()
        covered += shapely.build_area(shapely.MultiLineString(own)).area
        outlines += own
    # An overlap would count twice, and a crossing would make a further face.
    assert covered == pytest.approx(labels.size)
    pieces = sum(ndimage.label(labels == label)[1] for label in np.unique(labels))
    assert len(shapely.polygonize([shapely.union_all(outlines)]).geoms) == pieces


@pytest.mark.parametrize("curves", [False, True])
def test_a_faint_shadow_stays_faint_in_svg(curves):
    alpha = np.maximum(255 * np.clip(30.5 - np.hypot(X - 55, Y - 50), 0, 1), 40 * (np.hypot(X - 85, Y - 70) < 35))
    picture = Image.fromarray(np.dstack([np.zeros((120, 140, 3)), alpha]).astype("u1"))
    shown = rendered(modeseek.segment(picture, curves=curves).svg())[..., 3]
    assert [shown[50, 55], shown[80, 105], shown[5, 5]] == [255, 40, 0]


@pytest.mark.parametrize("preset", ["paint", "poster", "denoise"])
def test_presets_equal_the_commands_and_their_settings_repeat_them(face, command, tmp_path, preset):
    Image.fromarray(face).save(tmp_path / "in.png")
    command(f"in.png --preset {preset} -o out.npy")
    result = modeseek.segment(face, preset=preset)
    picture = result.painted if preset == "poster" else modeseek.smooth(face, preset=preset)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), picture)
    np.testing.assert_array_equal(modeseek.segment(face, **result.settings).smoothed, result.smoothed)
    assert modeseek.segment(face, preset=preset, range=9).settings["range"] == [9]


def test_denoising_gains_five_decibels(face):
    noisy = np.clip(face + np.random.default_rng(0).normal(0, 15, face.shape), 0, 255).astype("u1")
    before, after = (
        ((image - face.astype(float)) ** 2).mean() for image in (noisy, modeseek.smooth(noisy, preset="denoise"))
    )
    assert 10 * np.log10(before / after) > 5


def test_every_form_of_a_palette_paints_alike(face, command, tmp_path):
    colors = {"night": "#101020", "unused": "#00FF00", "<skin>, warm": "e0b090"}
    levels = np.array([[16, 16, 32], [0, 255, 0], [224, 176, 144]], "u1")
    (tmp_path / "inks.txt").write_text("".join(f"{color} {name}\r\n" for name, color in colors.items()))
    result = modeseek.segment(face, palette=colors)
    np.testing.assert_array_equal(result.painted, levels[result.stats["palette"] - 1][result.labels - 1])
    assert set(result.stats["palette_name"]) == {"night", "<skin>, warm"}
    for form in (",".join(colors.values()), list(colors.values()), levels, levels[None], tmp_path / "inks.txt"):
        np.testing.assert_array_equal(result.cut(palette=form).painted, result.painted)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).painted, result.painted)

    Image.fromarray(face).save(tmp_path / "in.png")
    command("in.png --palette inks.txt --stats table.csv --sheet sheet.svg")
    assert pd.read_csv(tmp_path / "table.csv")["palette_name"].tolist() == result.stats["palette_name"].tolist()
    assert (tmp_path / "sheet.svg").read_text() == result.sheet()
    assert "2 <skin>, warm #e0b090" in "".join(ElementTree.fromstring(result.sheet()).itertext())


@pytest.mark.parametrize("width", [2, 3])
def test_a_thin_bar_keeps_its_square_ends(width):
    _, path = outline_of((X > 20) & (X < 90) & (Y > 30) & (Y < 30 + width))
    assert {tuple(point) for point in rings(path)[0]} == {(20, 30), (90, 30), (90, 30 + width), (20, 30 + width)}


def dotted(depth=22):
    """Calm skin with two eyes, beside gravel that has many such dots, all `depth` levels darker."""
    picture = np.full((240, 320, 3), (200, 150, 130), float)
    picture[:, 160:] = 120
    places = np.mgrid[0:236:6, 165:316:6].reshape(2, -1).T
    for y, x in [(60, 50), (60, 90), *(places + np.random.default_rng(1).integers(0, 3, places.shape))]:
        picture[y : y + 3, x : x + 3] -= depth
    return picture.astype("u1")


def contrast(picture, y, x):
    return int(picture[y + 12, x, 1]) - int(picture[y, x, 1])


@pytest.mark.parametrize(("preset", "depth", "color_range"), [("paint", 50, 24), ("poster", 22, 7)])
def test_a_look_keeps_eyes_and_flattens_gravel(preset, depth, color_range):
    def look(**keywords):
        result = modeseek.segment(dotted(depth), preset=preset, range=color_range, **keywords)
        return result.smoothed if preset == "paint" else result.painted

    def gravel_left(picture):
        return picture[135:165, 215:265, 1].std() / dotted(depth)[135:165, 215:265, 1].std()

    usual = look()
    assert contrast(look(detail=False), 61, 51) < 5 and min(contrast(usual, 61, x) for x in (51, 91)) > 15
    assert gravel_left(usual) < 0.45
    mask = np.zeros((120, 160), bool)
    mask[65:85, 105:135] = True
    for place in ((210, 130, 270, 170), mask, [(0, 0, 9, 9), mask]):
        assert gravel_left(look(detail=place)) > 0.65


def test_the_command_takes_a_mask_for_detail_and_spares_it(command, tmp_path):
    Image.fromarray(dotted()).save(tmp_path / "in.png")
    mask = np.zeros((240, 320), "u1")
    mask[130:170, 50:90] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    command("in.png --preset poster --detail mask.png -o out.png")
    result = modeseek.segment(dotted(), preset="poster", detail=(50, 130, 90, 170))
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), result.painted)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).painted, result.painted)
    with pytest.raises(subprocess.CalledProcessError):
        command("in.png --detail mask.png -o mask.png --overwrite")
    for place, cause in [(mask[:100], "320×240"), ((400, 0, 500, 9), "320×240"), ((5, 5), "model")]:
        with pytest.raises(ValueError, match=cause):
            modeseek.segment(dotted(), detail=place)


def test_resizing_averages_and_keeps_the_place_on_a_map(face, command, tmp_path):
    np.testing.assert_allclose(modeseek.resize(face[:132, :96], 33), Image.fromarray(face[:132, :96]).reduce(4), atol=1)
    np.testing.assert_array_equal(modeseek.resize(face, 999), face)
    assert modeseek.resize(np.array([[9, 0, 0, 0], [5, 0, 0, 0]], "u2"), 2, nodata=0).tolist() == [[7, 0]]
    command(f"{ROOT}/samples/nile.tif --resize 70 -o small.tif")
    whole, small = (rioxarray.open_rasterio(path) for path in (ROOT / "samples/nile.tif", tmp_path / "small.tif"))
    assert max(small.shape) == 70
    np.testing.assert_allclose(small.rio.bounds(), whole.rio.bounds())


def test_quality_is_that_of_the_jpeg(face, command, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    Image.fromarray(face).save(tmp_path / "peer.jpg", quality=40)
    command("in.png -o out.jpg --quality 40")
    assert Image.open(tmp_path / "out.jpg").quantization[0] == Image.open(tmp_path / "peer.jpg").quantization[0]


def test_the_inner_point_is_the_deepest(face):
    result = modeseek.segment(face, regions=25)
    for label, x, y in zip(*(result.stats[name] for name in ("label", "inner_x", "inner_y")), strict=True):
        depth = ndimage.distance_transform_edt(np.pad(result.labels == label, 1))[1:-1, 1:-1]
        assert depth[y, x] >= max(depth.max() - 1, 1)


def test_a_corner_does_not_land_on_a_corner_of_another_border():
    random = np.random.default_rng(386)
    size = random.integers(1, 110, 2)
    count = random.integers(2, 5)
    blur = random.choice([0, 0.6, 1, 2, 5, 9])
    field = ndimage.gaussian_filter(random.random((count, *size)), (0, blur, blur * random.choice([1, 1, 4])))
    field += random.choice([0, 0, 0.3]) * field.std() * random.random(field.shape)
    text = modeseek.measure(np.zeros(size, "u1"), field.argmax(0) + 1, curves=True).svg()
    assert all(shapely.LinearRing(ring).is_simple for path in paths(text) for ring in rings(path))
