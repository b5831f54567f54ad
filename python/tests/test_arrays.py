"""Arrays as pipelines hold them, batches and frames."""

import csv
import json
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from conftest import ROOT
from PIL import Image

import modeseek

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
same = np.testing.assert_array_equal


def test_bands_may_come_first_and_a_doubtful_shape_is_refused(face):
    same(modeseek.smooth(face.transpose(2, 0, 1)), modeseek.smooth(face).transpose(2, 0, 1))
    for shape in [(8, 24, 24), (30, 24, 24), (20, 20, 40)]:
        with pytest.raises(ValueError, match="channel_axis"):
            modeseek.segment(np.zeros(shape, "u1"))
    assert modeseek.segment(np.zeros((8, 24, 30), "u1"), channel_axis=0).labels.shape == (24, 30)


@pytest.mark.parametrize("scaling", [IMAGENET, {"mean": 0.5, "std": 0.5}, {"mean": 0, "std": 1 / 255}])
def test_a_normalised_photo_is_a_photo(face, scaling):
    given = (face / 255 - scaling["mean"]) / scaling["std"]
    with pytest.warns(UserWarning, match="mean and std"):
        modeseek.segment(given)
    result, expected = modeseek.segment(given, **scaling), modeseek.segment(face / 255)
    same(result.labels, expected.labels)
    for own in (result, pickle.loads(pickle.dumps(result))):
        np.testing.assert_allclose(own.painted * scaling["std"] + scaling["mean"], expected.painted, atol=1e-9)


def test_a_fourth_band_of_bytes_is_alpha_unless_it_looks_measured(face):
    alpha = np.full(face.shape[:2], 255, "u1")
    alpha[:30], alpha[30:33] = 0, 128
    rgba = np.dstack([face, alpha])
    same(modeseek.segment(rgba).labels, modeseek.segment(Image.fromarray(rgba)).labels)
    ramp = np.dstack([face, np.broadcast_to(np.linspace(0, 255, face.shape[1]), alpha.shape).astype("u1")])
    assert modeseek.segment(ramp).settings["space"] == "lab"
    infrared, padded = np.dstack([face, face[..., 1]]), np.dstack([face, 0 * alpha])
    for result in (modeseek.segment(infrared), modeseek.segment(padded), modeseek.segment(rgba, space="raw")):
        assert "mean_4" in result.stats and result.labels.min() == 1


def test_a_cutout_of_floats_can_be_laid_on_a_ground(face):
    cutout = modeseek.cutout(face.astype("f4") / 255, (50, 60))
    assert (cutout[..., 3] == 0).any() and not cutout[cutout[..., 3] == 0].any()


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_bgr_goes_in_and_comes_out(face, layout):
    result, expected = modeseek.segment(layout(face[..., ::-1]), order="bgr"), modeseek.segment(face)
    same(result.stats["color"], expected.stats["color"])
    same(pickle.loads(pickle.dumps(result)).painted, expected.painted[..., ::-1])
    assert result.smoothed.flags.c_contiguous
    same(result.cutout((50, 60)), expected.cutout((50, 60))[..., [2, 1, 0, 3]])


def test_a_batch_gives_what_each_image_does_and_has_one_method(face):
    batch = np.stack([face, face[::-1]])
    expected = [modeseek.segment(image, regions=9).labels for image in batch]
    for images, axis in [(batch, "auto"), (list(batch), 2), (batch.transpose(0, 3, 1, 2), 1)]:
        results = modeseek.segment_batch(images, regions=9, channel_axis=axis, dtype="int64")
        same([result.labels for result in results], expected)
        assert results[0].cut(regions=3).labels.dtype == np.int64
    with pytest.warns(UserWarning, match="mean and std"):
        results = modeseek.segment_batch([face / 255, face / 127.5 - 1])
    assert [result.settings["space"] for result in results] == ["raw", "raw"]
    with pytest.raises(ValueError, match="segment_batch"):
        modeseek.segment(batch)


def test_a_type_that_cannot_hold_the_labels_is_refused(face):
    assert modeseek.superpixels(face, 255, dtype="uint8").max() == 255
    with pytest.raises(ValueError, match="uint8"):
        modeseek.superpixels(face, 256, dtype="uint8")


def test_no_region_is_lost_for_counting_from_zero(face):
    labels = modeseek.superpixels(face, 30, start_label=0)
    with pytest.raises(ValueError, match="background=-1"):
        modeseek.measure(face, labels)
    regions = modeseek.measure(face, labels, background=-1)
    assert regions.count == 30 and modeseek.measure(face, np.where(labels % 4, 0, labels)).count == 7
    touching = {pair for own in (labels, labels.T) for pair in zip(own[1:].flat, own[:-1].flat, strict=True)}
    both_ways = {(a, b) for pair in touching for a, b in (pair, pair[::-1]) if a != b}
    assert sorted(map(tuple, regions.edge_index.T)) == sorted(both_ways)


def test_centres_have_the_type_of_the_points():
    points = np.float32([[0], [1], [10]])
    assert modeseek.MeanShift(bandwidth=3).fit(points).cluster_centers_.dtype == np.float32


def test_the_polygons_of_several_cuts_nest(face, command, tmp_path):
    Image.fromarray(face).save(tmp_path / "in.png")
    command("in.png --regions 3,12,40 --simplify 2 --polygons {cut}.geojson")
    cuts = [json.loads((tmp_path / f"{count}.geojson").read_text())["features"] for count in (3, 12, 40)]
    shapes = [[shapely.geometry.shape(own["geometry"]) for own in cut] for cut in cuts]
    for parents, children, rows in zip(shapes, shapes[1:], cuts[1:], strict=False):
        assert all(parent.is_valid for parent in parents)
        assert all(
            parents[row["properties"]["parent"] - 1].covers(own) for own, row in zip(children, rows, strict=True)
        )
    finest = modeseek.segment(face, regions=40)
    assert list(map(shapely.geometry.shape, finest.cut(regions=3).polygons(2, finest=finest))) == shapes[0]
    with pytest.raises(ValueError, match="finer"):
        finest.polygons(2, finest=finest.cut(regions=3))


def time_lapse():
    """Two cells, of which the lower overtakes the upper."""
    frames = np.random.default_rng(0).normal(500, 30, (5, 80, 120)).astype("u2")
    for time, frame in enumerate(frames):
        frame[30:42, 20:32] += 2000
        frame[40 - 5 * time :, 80:92][:16] += 3000
    return frames


def test_cells_are_followed_through_a_stack_and_through_frames(command, tmp_path):
    tifffile.imwrite(tmp_path / "in.tif", time_lapse(), photometric="minisblack")
    command("in.tif -r 300 --steady --stats out.csv")
    with (tmp_path / "out.csv").open() as table:
        assert {(row["track"], row["area"]) for row in csv.DictReader(table)} == {
            ("1", "9264"),
            ("2", "144"),
            ("3", "192"),
        }
    frames = modeseek.FrameFilter(range=300, steady=True)
    *_, last = map(frames.segment, time_lapse())
    assert last.stats["track"].tolist() == pickle.loads(pickle.dumps(last)).stats["track"].tolist() == [1, 3, 2]


@pytest.mark.parametrize("keywords", [{}, {"preset": "poster"}])
def test_frames_go_into_the_callers_buffers(face, keywords):
    expected = modeseek.segment(face, **keywords)
    for frame, form in [(face[..., ::-1].copy(), {"order": "bgr"}), (face.transpose(2, 0, 1).copy(), {})]:
        frames, out = modeseek.FrameFilter(**keywords, **form), np.empty_like(frame)
        as_given = modeseek.segment(frame, **keywords, **form)
        assert frames.smooth(frame, out=out) is out
        same(out, as_given.smoothed)
        same(frames.label(frame, out=np.empty(face.shape[:2], "i4")), expected.labels)
        same(frames.paint(frame, out=frame), as_given.painted)
        with pytest.raises(ValueError, match="out must"):
            frames.smooth(frame, out=out[1:])


def test_the_examples_run(face, tmp_path):
    writer = cv2.VideoWriter(tmp_path / "in.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 12, (100, 120))
    for top in range(4):
        writer.write(face[top : top + 120, :100, ::-1].copy())
    writer.release()
    Image.fromarray(face).save(tmp_path / "face.png")
    for name, *paths in [("paint_video", "in.mp4", "out.mp4"), ("region_graphs", ".", "graphs")]:
        subprocess.run([sys.executable, ROOT / f"examples/{name}.py", *paths], cwd=tmp_path, check=True)
    painted = cv2.VideoCapture(tmp_path / "out.mp4")
    assert (painted.get(cv2.CAP_PROP_FRAME_COUNT), painted.get(cv2.CAP_PROP_FPS)) == (4, 12)
    assert abs(painted.read()[1][..., ::-1] - face[:120, :100].astype(int)).mean() < 15
    graph = np.load(tmp_path / "graphs/face.png.npz")
    assert graph["x"].shape == (200, 3) and graph["edge_index"].max() == 199
