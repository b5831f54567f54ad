"""What earlier releases pickled opens whole. `pickles/make.py` wrote the files, under each release."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import binary_dilation
from skimage.segmentation import find_boundaries

import modeseek

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
same = np.testing.assert_array_equal

OF_0_2_0 = "plain, cut, poster, palette, superpixels, scene, measured".split(", ")
OF_0_3_0 = OF_0_2_0 + (
    "climbs, cut by color, paint, denoise, merged superpixels, detail, paper, trace, trace on paper, steady, "
    "steady poster, bgr, normalised, white, grey, masked, alpha, map, measured in colors"
).split(", ")
OF_0_4_0 = [*OF_0_3_0, "unrelaxed", "count"]
WITH_CURVES = {"poster", "palette", "trace", "steady poster", "measured in colors"}
RESULTS = {"0.2.0": OF_0_2_0, "0.3.0": OF_0_3_0, "0.4.0": OF_0_4_0}
EVERY_RESULT = [(version, name) for version, names in RESULTS.items() for name in names]
EVERY_MODEL = [(version, "model") for version in ("0.1.0", *RESULTS)]
EVERY_MODEL += [(version, "climbing model") for version in ("0.3.0", "0.4.0")]


@cache
def stored(version):
    return pickle.loads((Path(__file__).parent / f"pickles/{version}.pickle").read_bytes())


def copied(result):
    return pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize(("version", "name"), EVERY_MODEL)
def test_a_fitted_model_predicts_and_fits_again(version, name):
    model, values = stored(version)[name]
    same(model.cluster_centers_, values["centres"])
    assert model.predict([[1.0], [19.0]]).tolist() == values["labels"][[0, 2]].tolist()
    assert model.fit([[0.0], [2.0]]).cluster_centers_.tolist() == [[1.0]]


@pytest.mark.parametrize(("version", "name"), EVERY_RESULT)
def test_a_result_has_the_values_that_it_had(version, name):
    opened, values = stored(version)[name]
    # A pickle holds the pixels' own borders, and curves are fitted to those when it is drawn.
    is_far = ~binary_dilation(find_boundaries(values["labels"]), np.ones((3, 3)))
    exact = is_far if name in WITH_CURVES else ...
    # Release 0.3.0 did not store the palette that a steady frame had from the frames before it.
    lost = {"palette", "color"} if (version, name) == ("0.3.0", "steady poster") else set()
    for result in (opened, copied(opened)):
        same(np.asarray(result.labels), values["labels"], strict=True)
        if not lost:
            same(result.painted[exact], values["painted"][exact])
        # NumPy unpickles the expected array in the machine's own byte order.
        assert result.painted.dtype == (">f4" if name == "white" else values["painted"].dtype)
        for column in values["stats"].keys() - lost:
            same(result.stats[column], values["stats"][column], column)
        if "first polygon" in values:
            assert result.polygons()[0] == values["first polygon"]


@pytest.mark.parametrize(("version", "name"), [pair for pair in EVERY_RESULT if "measured" not in pair[1]])
def test_a_result_can_be_painted_anew_and_its_settings_are_taken(version, name):
    result, _ = stored(version)[name]
    assert 1 <= result.cut(colors=2).stats["palette"].max() <= 2
    # A blank image is one region, and has no objects to count.
    assert modeseek.segment(np.zeros((4, 4, 3), "u1"), **result.settings).count == (0 if name == "count" else 1)


@pytest.mark.parametrize("version", RESULTS)
def test_a_result_can_be_cut_finer(version):
    result, values = stored(version)["cut"]
    finer = result.cut(regions=9).labels
    assert len(set(zip(finer.ravel(), values["labels"].ravel(), strict=True))) == 9


@pytest.mark.parametrize("look", [{"colors": 6}, {"palette": ["#000", "#a63", "#eb9", "#23c"]}, {"preset": "poster"}])
def test_a_steady_frame_keeps_its_colours(face, look):
    frames = modeseek.FrameFilter(steady=True, **look)
    for time in range(4):
        frame = face.copy()
        frame[90:120, 5 + 12 * time :][:, :25] = (30, 50, 200 - 15 * time)
        result = frames.segment(frame)
        painted = result.painted
    for copy in (copied(result), copied(copied(result))):
        # A steady frame keeps earlier curves, so a few anti-aliased pixels may differ from a new drawing.
        assert (copy.painted != painted).mean() <= (0.001 if "preset" in look else 0)
        for column in ("palette", "color", "track"):
            same(copy.stats[column], result.stats[column])
        assert copy.svg() == result.svg() and copy.svg(stacked=True) == result.svg(stacked=True)


def test_a_pickle_holds_the_palette_and_the_areas_on_paper(face):
    result = modeseek.segment(face, colors=5, paper="a5")
    state = result.__getstate__()
    same(state["labels"], result.labels)
    assert state["version"] == 2 and state["stored_palette"]["entries"] == result.stats["palette"].tolist()
    assert copied(result).sheet() == result.sheet()


def test_masks_and_georeferencing_come_back():
    masked, values = stored("0.3.0")["masked"]
    same(masked.painted.mask, values["painted"].mask)
    assert masked.painted.fill_value == 7 and masked.painted.mask[:, :6].all()
    assert stored("0.3.0")["map"][0].geodataframe().crs.to_epsg() == 4326
