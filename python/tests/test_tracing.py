"""The preset `trace`, and the SVG of any inks."""

import io
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from conftest import ROOT
from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageFont
from vectors import by_id, paths, rendered, rings

import modeseek

INKSCAPE = "{http://www.inkscape.org/namespaces/inkscape}"
FINE = 16
TRIANGLE = [(41.2, 6.3), (70.1, 11.4), (50.3, 28.8)]


def drawn(*shapes, ground="white"):
    """An anti-aliased picture of 120 by 80 pixels. Each shape is its geometry and its colour."""
    large = Image.new("RGBA", (120 * FINE, 80 * FINE), ground)
    for shape, color in shapes:
        ImageDraw.Draw(large).polygon([(x * FINE - 0.5, y * FINE - 0.5) for x, y in shape.exterior.coords], color)
    small = large.reduce(FINE)
    return small.convert("RGB") if small.getextrema()[3][0] == 255 else small


def traced(picture, **keywords):
    return modeseek.segment(picture, preset="trace", **keywords)


def fills(text):
    return {path.get("fill") for path in paths(text)}


def shapes_of(text, fill):
    own = [rings(path) for path in paths(text) if path.get("fill") == fill]
    return [shapely.Polygon(outer, holes) for outer, *holes in own]


DISC = shapely.Point(30, 50).buffer(20.3)
BADGE = drawn((DISC, "#0b3d91"), (shapely.Polygon(TRIANGLE), "#fc3d21"), (shapely.box(40.3, 45, 100, 70.6), "#f7f7f7"))


def test_the_inks_are_the_drawings_own_and_the_corners_sharp():
    text = traced(BADGE).svg()
    assert fills(text) == {"#ffffff", "#0b3d91", "#fc3d21", "#f7f7f7"}
    [triangle] = shapes_of(text, "#fc3d21")
    assert len(triangle.exterior.coords) == 4 and triangle.hausdorff_distance(shapely.Polygon(TRIANGLE)) < 0.3


def test_the_logo_gets_the_ink_of_its_small_print_and_its_size(command, tmp_path):
    command(f"{ROOT}/samples/logo.png --preset trace -o logo.svg")
    text = (tmp_path / "logo.svg").read_text()
    [black] = fills(text) - {"#ffffff", "#0b3d91", "#fc3d21"}
    assert len(fills(text)) == 4 and max(ImageColor.getrgb(black)) < 60
    assert ElementTree.fromstring(text).get("width") == "33.867mm"


@pytest.mark.parametrize("ground", ["white", (0, 0, 0, 0)])
@pytest.mark.parametrize("width", [0.3, 0.6, 1.2])
@pytest.mark.parametrize("end", [(110, 72), (70, 70), (50, 74)])
def test_a_hairline_is_whole_and_keeps_its_ink(end, width, ground):
    line = shapely.LineString([(10, 10), end])
    picture = drawn((shapely.box(100, 4, 112, 16), "black"), (line.buffer(width / 2), "black"), ground=ground)
    stroke, _ = sorted(shapes_of(traced(picture).svg(), "#000000"), key=lambda shape: shape.bounds)
    assert stroke.hausdorff_distance(line) < 1.5 and abs(stroke.area / line.length - width) < 0.2


def test_a_jpeg_of_unevenly_lit_paper_gets_no_further_inks():
    clean = drawn((DISC, "#0b3d91"), (shapely.Polygon(TRIANGLE), "#fc3d21"), ground="#f0e8d8").resize((360, 240))
    scan = np.asarray(clean) * np.linspace(0.85, 1, 360)[:, None] + np.random.default_rng(1).normal(0, 3, (240, 360, 1))
    file = io.BytesIO()
    Image.fromarray(scan.clip(0, 255).astype("u1")).save(file, "jpeg", quality=75)
    text = traced(Image.open(file)).svg()
    assert len(fills(text)) == len(paths(text)) == 3


def test_colors_and_a_palette_override_the_inks_and_keep_the_borders():
    result = traced(BADGE)
    assert fills(result.cut(colors=3).svg()) == {"#ffffff", "#0b3d91", "#fc3d21"}
    [triangle] = shapes_of(traced(BADGE, palette=["#eee", "#c00", "#006"]).svg(), "#cc0000")
    assert triangle.hausdorff_distance(shapely.Polygon(TRIANGLE)) < 0.3
    assert pickle.loads(pickle.dumps(result)).svg() == result.svg() == modeseek.segment(BADGE, **result.settings).svg()
    with pytest.raises(ValueError, match="own shapes"):
        result.cut(regions=2)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_picture_is_traced(seed):
    random = np.random.default_rng(seed)
    levels = random.choice([0, 90, 255], (*random.integers(1, 2 + seed**2, 2), 4)) * (seed != 1)
    result = traced(Image.fromarray(levels.astype("u1")))
    np.testing.assert_array_equal(result.labels != 0, levels[..., 3] != 0)
    assert rendered(result.svg(stacked=True)).shape == result.painted.shape


@pytest.mark.parametrize("curves", [False, True])
def test_each_ink_is_a_layer_whose_shapes_do_not_touch(face, curves):
    inks = {"night": "#101020", '"<skin>" & co': "#e0b090", "hair": "#806040"}
    text = modeseek.segment(face, palette=inks, curves=curves).svg()
    layers = [layer for name, layer in by_id(text).items() if name != "seams"]
    assert {layer.get(INKSCAPE + "label") for layer in layers} == {f"{name} {ink}" for name, ink in inks.items()}
    assert {layer.get(INKSCAPE + "groupmode") for layer in layers} == {"layer"}
    for shapes in (shapes_of(text, ink) for ink in inks.values()):
        assert len(shapely.get_parts(shapely.union_all(shapes))) == len(shapes)


@pytest.mark.parametrize("curves", [False, True])
def test_stacked_shapes_show_the_same_with_no_seam_and_no_copy(face, curves):
    result = modeseek.segment(face, colors=7, curves=curves)
    stacked, side_by_side = (rendered(result.svg(stacked=own), 4).astype(int) for own in (True, False))
    assert "<use" not in result.svg(stacked=True) and np.percentile(stacked[..., 3], 0.1) == 255
    assert (abs(stacked - side_by_side).max(2) > 60).mean() < 0.002


@pytest.mark.parametrize("stacked", [False, True])
def test_the_ground_is_dropped_also_where_it_shows_through(stacked):
    ring = drawn((DISC, "#0b3d91"), (DISC.buffer(-10), "white"), (shapely.box(40, 45, 70, 55), "#fc3d21"))
    alpha = rendered(traced(ring).svg(stacked=stacked, drop_ground=True))[..., 3]
    assert alpha[[2, 50, 50, 50], [2, 30, 14, 60]].tolist() == [0, 0, 255, 255]


def lettering(text_color, scale=3):
    large = Image.new("RGB", (500 * scale, 200 * scale), "white")
    ImageDraw.Draw(large).text((20 * scale, 50 * scale), "Harbour", text_color, ImageFont.load_default(70 * scale))
    return large


def test_a_resized_logo_has_no_ink_of_its_overshoot_and_keeps_its_letters_in_fewer_inks():
    large = lettering("#14285a")
    ImageDraw.Draw(large).ellipse((1050, 100, 1450, 500), "#e8591a")
    logo = large.resize((500, 200), Image.Resampling.LANCZOS)
    own, fewer = traced(logo), traced(logo, colors=2)
    assert len(fills(own.svg())) == 3 and len(fills(fewer.svg())) == 2
    assert np.mean((own.painted.min(2) < 128) != (fewer.painted.min(2) < 128)) < 0.003


def test_a_blurred_scan_in_uneven_light_has_two_inks():
    page = np.asarray(lettering("#181818", 1).convert("L").filter(ImageFilter.GaussianBlur(1)))
    lit = page * np.linspace(0.6, 0.95, 500) + np.random.default_rng(0).normal(0, 2, page.shape)
    assert len(fills(traced(lit.clip(0, 255).astype("u1")).svg())) == 2
