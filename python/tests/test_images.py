import io
import json
import multiprocessing
import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import shapely
from conftest import ROOT
from PIL import Image
from skimage.measure import regionprops_table
from skimage.segmentation import mark_boundaries

import modeseek


def test_results_equal_the_commands(face, command, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    outputs = "-o p.npy --smoothed s.npy --labels l.npy --stats t.json --polygons g.geojson"
    command(f"in.png -s 6 -n 12 --colors 4 --simplify 1.5 {outputs}")
    result = modeseek.segment(face, spatial=6, colors=4).cut(regions=12)
    for name, array in {"p": result.painted, "s": result.smoothed, "l": result.labels}.items():
        np.testing.assert_array_equal(array, np.load(tmp_path / f"{name}.npy"), strict=True)
    rows = json.loads((tmp_path / "t.json").read_text())
    pairs = [[row["label"], *other.values()] for row in rows for other in row.pop("neighbors")]
    assert pd.DataFrame(result.stats).to_dict("records") == rows
    assert result.adjacency.tolist() == [pair for pair in pairs if pair[0] < pair[1]]
    features = json.loads((tmp_path / "g.geojson").read_text())["features"]
    assert result.polygons(1.5) == [feature["geometry"] for feature in features]


@pytest.mark.parametrize("keywords", json.loads((ROOT / "tests/option_sets.json").read_text()))
def test_each_option_set_gives_the_commands_bytes(face, command, tmp_path, keywords):
    Image.fromarray(face).save(tmp_path / "in.png")
    flags = [
        f"--{name.replace('_', '-')} " + ("" if value is True else ",".join(map(str, np.ravel(value))))
        for name, value in keywords.items()
    ]
    outputs = "-o p.npy --smoothed s.npy --labels l.npy --stats t.json --polygons g.svg --cutout c.npy"
    command(f"in.png {' '.join(flags)} --picture painted --keep 50,40 {outputs}")
    fresh = modeseek.segment(face, **keywords)
    for result in (fresh, pickle.loads(pickle.dumps(fresh))):
        arrays = {"p": result.painted, "s": result.smoothed, "l": result.labels, "c": result.cutout((50, 40))}
        for name, array in arrays.items():
            np.testing.assert_array_equal(array, np.load(tmp_path / f"{name}.npy"), strict=True)
        assert result.svg() == (tmp_path / "g.svg").read_text()
        table = pd.DataFrame(json.loads((tmp_path / "t.json").read_text())).drop(columns="neighbors")
        assert pd.DataFrame(result.stats).to_dict() == table.to_dict()


def test_scikit_image_and_shapely_agree(face):
    result = modeseek.segment(face, min_size=3)
    names = ["area", "centroid", "eccentricity", "intensity_std"]
    theirs, ours = regionprops_table(result.labels, face[..., 0], properties=names), result.stats
    for mine, other in zip(["area", "centroid_y", "centroid_x", "eccentricity", "std_1"], theirs, strict=True):
        np.testing.assert_allclose(ours[mine], theirs[other], atol=1e-6)
    assert mark_boundaries(face, result.labels).shape == face.shape
    shapes = [shapely.geometry.shape(polygon) for polygon in result.polygons(2)]
    assert shapely.is_valid(shapes).all() and shapely.area(shapes).sum() == 135 * 101


def test_every_form_of_one_photo_gives_the_same_labels(face):
    expected = modeseek.segment(face).labels
    swapped = (face.astype("u2") * 257).astype(">u2")
    forms = [face[..., ::-1].copy()[..., ::-1], np.asfortranarray(face), swapped, face / 255, Image.fromarray(face)]
    for image in forms:
        np.testing.assert_array_equal(modeseek.segment(image).labels, expected)
    planar = modeseek.smooth(np.moveaxis(face, 2, 0), channel_axis=0)
    np.testing.assert_array_equal(np.moveaxis(planar, 0, 2), modeseek.smooth(face))


@pytest.mark.parametrize("dtype", "? u1 i1 u2 >i2 u4 i4 u8 i8 f2 f4 f8".split())
@pytest.mark.parametrize("shape", [(12, 12), (12, 12, 1), (12, 12, 5)])
def test_shape_and_type_are_kept(dtype, shape):
    image = np.zeros(shape, dtype)
    image[6:] = 1 if dtype == "?" else 100
    np.testing.assert_array_equal(modeseek.smooth(image), image, strict=True)
    assert modeseek.segment(image).count == 2


def test_masks_masked_arrays_and_alpha_agree(face):
    valid = np.indices(face.shape[:2]).sum(0) > 40
    expected = modeseek.segment(face, mask=valid).labels
    assert ((expected > 0) == valid).all()
    masked = np.ma.masked_array(face, np.dstack([~valid, valid & False, valid & False]))
    with_alpha = Image.fromarray(np.dstack([face, valid.astype("u1") * 255]))
    for image in (masked, with_alpha):
        np.testing.assert_array_equal(modeseek.segment(image).labels, expected)
    assert (modeseek.smooth(masked).mask == ~valid[..., None]).all()
    assert modeseek.smooth(with_alpha).shape == (135, 101, 4)


def test_settings_repeat_a_result_and_it_shows_as_a_picture(face):
    result = modeseek.segment(face)
    np.testing.assert_array_equal(modeseek.segment(face, **result.settings).labels, result.labels)
    np.testing.assert_array_equal(np.asarray(Image.open(io.BytesIO(result._repr_png_())))[..., :3], result.painted)
    with pytest.warns(UserWarning, match="fine regions"):
        assert result.cut(regions=10**6).count == result.count


@pytest.mark.parametrize(
    "bad",
    [
        *[{"spatial": 0}, {"spatial": "wide"}, {"range": -1}, {"range": [1, 2]}, {"min_size": -3}],
        *[{"space": "hsv"}, {"bands": [0]}, {"kernel": 3}, {"max_steps": 1.5}, {"threads": 0}],
        *[{"mask": np.ones((2, 2))}, {"nodata": "x"}, {"channel_axis": 5}, {"regions": 0}, {"merge": 2}],
        *[{"merge_by": "size"}, {"colors": 0}, {"regions": 2, "merge": 0.5}],
        *[{"image": "a.png"}, {"image": np.ones(4)}, {"image": np.ones((0, 4))}, {"image": np.ones((2, 2), "D")}],
    ],
)
def test_a_bad_argument_is_named(face, bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        modeseek.segment(**{"image": face, **bad})


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_works_after_its_parent_has(face):
    expected = modeseek.smooth(face)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(modeseek.smooth, [face]).get(60), expected)


def test_another_thread_can_interrupt_a_long_call(face):
    # A shell starts background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        modeseek.smooth(np.tile(face, (15, 15, 1)), spatial=256, kernel="gaussian")
    assert modeseek.smooth(face).shape == face.shape


def test_floats_up_to_255_warn_and_are_a_photo_with_white(face):
    floats = face.astype("f4")
    with pytest.warns(UserWarning, match="set white to"):
        modeseek.segment(floats)
    result = modeseek.segment(floats, white=255, merge=0.5)
    expected = modeseek.segment(face, merge=0.5)
    np.testing.assert_array_equal(result.labels, expected.labels)
    np.testing.assert_allclose(result.smoothed, expected.smoothed, atol=0.51)


def test_an_undeclared_fill_value_warns():
    image = np.repeat([-999, 0.2, 0.4], [6, 30, 30]) * np.ones((60, 1))
    with pytest.warns(UserWarning, match="nodata=-999"):
        assert modeseek.segment(image).count == 3


@pytest.mark.filterwarnings("ignore:.*software adapter")
def test_every_device_gives_the_same_bytes_or_says_what_is_missing(face):
    expected = modeseek.smooth(face)
    np.testing.assert_array_equal(modeseek.smooth(face, device="auto"), expected)
    try:
        np.testing.assert_array_equal(modeseek.smooth(face, device="gpu"), expected)
    except RuntimeError as error:
        assert "feature gpu" in str(error)
    with pytest.raises(ValueError, match="cpu, gpu, auto"):
        modeseek.smooth(face, device="cuda")


def _transparent_pictures():
    grey = np.kron([[0, 85], [170, 255]], np.ones((6, 6))).astype("u1")
    indexed = Image.fromarray(grey // 85).convert("P")
    indexed.putpalette([9, 9, 9, 0, 200, 0, 0, 255, 0, 200, 0, 128, 0, 0, 200, 255], "RGBA")
    yield indexed, {}
    yield Image.fromarray(grey), {"transparency": 0}
    yield Image.fromarray(np.dstack([grey] * 3)), {"transparency": (0, 0, 0)}
    yield Image.fromarray(grey.astype("u2") * 257), {"transparency": 0}


@pytest.mark.parametrize(("picture", "options"), list(_transparent_pictures()))
def test_a_transparent_colour_is_no_data_as_in_the_command(picture, options, command, tmp_path):
    picture.save(tmp_path / "in.png", **options)
    command("in.png -o out.npy --labels labels.npy")
    for image in [Image.open(tmp_path / "in.png")] + [picture] * (not options):
        result = modeseek.segment(image)
        assert (result.labels[:6, :6] == 0).all()
        np.testing.assert_array_equal(result.labels, np.load(tmp_path / "labels.npy"))
        np.testing.assert_array_equal(result.painted, np.load(tmp_path / "out.npy"))
