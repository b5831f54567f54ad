"""Cut-outs without a model: prompts, the matte, and plain backgrounds."""

import io

import numpy as np
import pytest
import rioxarray
from conftest import ROOT
from PIL import Image
from scipy import ndimage

import modeseek

Y, X = np.mgrid[:300, :300]
PINK, GREEN, BROWN, BLUE = (200, 120, 160), (20, 200, 40), (144, 80, 48), (48, 80, 144)


def disc(x, y, radius, softness=1):
    return np.clip((radius - np.hypot(X - x, Y - y)) / softness + 0.5, 0, 1)


def rectangle(left, top, right, bottom):
    return ((left <= X) & (X < right) & (top <= Y) & (Y < bottom)).astype(float)


def scene(ground, *layers):
    image = np.zeros((300, 300, 3)) + ground
    for alpha, color in layers:
        image += alpha[..., None] * (color - image)
    return image.round().astype("u1")


def as_jpeg(image):
    file = io.BytesIO()
    noise = np.random.default_rng(1).normal(0, 1, image.shape)
    Image.fromarray((image + noise).clip(0, 255).round().astype("u1")).save(file, "jpeg", quality=90)
    return np.asarray(Image.open(file))


def assert_keeps(cutout, truth, margin=2):
    """But for so many pixels along the edge."""
    inside, outside = (ndimage.binary_erosion(side, iterations=margin) for side in (truth > 0.5, truth <= 0.5))
    assert cutout[inside, 3].min() > 200 and cutout[outside, 3].max() < 50


TWO = scene(255, (disc(150, 150, 75), BROWN), (rectangle(250, 25, 280, 55), BLUE))


def test_clicks_and_boxes_are_heeded(command, tmp_path):
    large, small = disc(150, 150, 75), rectangle(250, 25, 280, 55)
    result = modeseek.segment(TWO)
    assert_keeps(result.cutout(keep=(120, 150)), large)
    assert_keeps(result.cutout(box=(240, 15, 290, 70)), small)
    assert_keeps(result.cutout(box=(240, 15, 290, 70), keep=(120, 150)), large + small)
    assert_keeps(result.cutout(drop=(5, 5)), large + small)
    assert_keeps(result.cutout(drop=(120, 150)), small)
    assert_keeps(result.cutout(drop_box=(60, 60, 240, 240)), small)
    assert_keeps(result.cutout(marks=[("box", (9, 9, 290, 290)), ("drop_box", (240, 15, 290, 70))]), large)
    assert result.cutout(keep=(120, 150), drop=(180, 150))[150, [120, 180], 3].tolist() == [255, 0]
    with pytest.raises(ValueError, match="300×300"):
        result.cutout(keep=[(300, 3)])

    Image.fromarray(TWO).save(tmp_path / "in.png")
    command("in.png --cutout out.png --box 60,60,240,240")
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), modeseek.cutout(TWO, box=(60, 60, 240, 240)))
    command("in.png --cutout out.png --drop-box 60,60,240,240")
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), modeseek.cutout(TWO, drop_box=(60, 60, 240, 240)))


def test_the_last_stroke_has_the_last_word():
    strokes = [("drop_stroke", (10, 150, 0, 150, 299)), ("keep_stroke", (5, 0, 150, 299, 150))]
    alpha = modeseek.cutout(TWO, (120, 150), marks=strokes)[..., 3]
    assert alpha[[150, 150, 120, 120, 120], [150, 10, 150, 130, 10]].tolist() == [255, 255, 0, 255, 0]
    assert modeseek.cutout(TWO, (120, 150), marks=strokes[::-1])[150, 150, 3] == 0


@pytest.mark.parametrize("keep", [(), (150, 150)])
@pytest.mark.parametrize("softness", [1, 4, 8])
def test_a_soft_edge_gets_its_alpha_and_loses_the_grounds_colour(softness, keep):
    alpha = disc(150, 150, 90, softness)
    cutout = modeseek.cutout(scene(GREEN, (alpha, PINK)), keep).astype(float)
    assert abs(cutout[..., 3] - 255 * alpha).max() <= 12
    assert (abs(cutout[..., :3] - PINK) * cutout[..., 3:] / 255).max() <= 12


def test_a_plain_ground_goes_with_its_shadows_and_the_holes_that_show_it():
    ring = disc(90, 110, 60) - disc(90, 110, 30)
    pale, label = rectangle(190, 170, 270, 260), rectangle(40, 200, 140, 270)
    shadow = 0.2 * ndimage.gaussian_filter(np.roll(ring + pale, (8, 6), (0, 1)), 7)
    print_ = rectangle(60, 225, 120, 230) + rectangle(60, 240, 120, 245)
    layers = (shadow, 0), (ring, BROWN), (pale, (232, 232, 236)), (label, BLUE), (rectangle(50, 210, 130, 260), 250)
    large = Image.fromarray(scene(250, *layers, (print_, 30))).resize((900, 900), Image.Resampling.BICUBIC)
    # Where the shadow has the pale thing's own colour, there is no edge to find.
    assert_keeps(modeseek.cutout(as_jpeg(np.asarray(large)))[1::3, 1::3], ring + pale + label, margin=4)


def test_a_grey_thing_stays_where_its_shadow_has_the_same_tone():
    shadow = 0.43 * ndimage.gaussian_filter(np.kron(rectangle(85, 205, 215, 235), np.ones((3, 3))), 20)
    image = np.round(250 * (1 - shadow)).astype("u1")
    image[200:660, 300:600] = 150
    alpha = modeseek.cutout(image)[..., 1]
    assert alpha[205:600, 310:590].min() == 255 and alpha[700:].max() == 0


@pytest.mark.parametrize("name", ["astronaut.png", "chelsea.png", "coffee.png"])
def test_any_other_picture_needs_a_click(name):
    with pytest.raises(ValueError, match="plain background"):
        modeseek.cutout(Image.open(ROOT / "samples" / name))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 3), (40, 1), (7, 7)])
def test_a_tiny_picture_is_cut_out_or_refused(shape):
    image = np.full((*shape, 3), 255, "u1")
    assert modeseek.cutout(image, (0, 0))[..., 3].min() == 255
    with pytest.raises(ValueError, match="plain background"):
        modeseek.cutout(image)


def test_trim_and_background(command, tmp_path):
    trimmed = modeseek.cutout(TWO, (260, 30), trim=True)
    assert trimmed.shape == (30, 30, 4)
    on_red = modeseek.cutout(TWO, background="#f00")
    assert on_red[[5, 150], [5, 150]].tolist() == [[255, 0, 0], list(BROWN)]

    Image.fromarray(scene(GREEN, (disc(150, 150, 90), PINK))).save(tmp_path / "in.png")
    command("in.png --cutout cut.png")
    for line in ("in.png --cutout", "cut.png -o", "cut.png --smoothed", "cut.png --outlines"):
        for name in ("out.jpg", "out.ppm"):
            command(f"{line} {name}")
            assert Image.open(tmp_path / name).getpixel((5, 5)) == (255, 255, 255)


def test_a_trimmed_scene_keeps_its_place(command, tmp_path):
    command(f"{ROOT}/samples/nile.tif --cutout part.tif --keep-stroke 9,100,60 --trim")
    whole, part = (rioxarray.open_rasterio(path) for path in (ROOT / "samples/nile.tif", tmp_path / "part.tif"))
    assert part.shape[1:] == (19, 19)
    np.testing.assert_allclose([part.x[9], part.y[9]], [whole.x[100], whole.y[60]])
