import os
import pickle
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import rioxarray
from conftest import ROOT
from distributed import Client, LocalCluster

import modeseek
import modeseek.dask

# Chunks keep the merger's borders, so this is the call that a photo's results must equal.
unrelaxed = partial(modeseek.segment, relax=False)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as local, Client(local):
        yield


@pytest.mark.parametrize(
    ("chunks", "options"),
    [
        ((50, 37, 3), {}),
        ((20, 101, 1), {"max_steps": 3, "spatial": 4}),
        (((1, 70, 64), (60, 1, 40), 3), {"max_steps": 2, "fast": True}),
    ],
)
def test_chunks_change_nothing(face, chunks, options):
    valid = np.indices(face.shape[:2]).sum(0) % 50 > 2
    image, options = da.from_array(face, chunks), {"range": 6, "mask": valid, **options}
    whole = unrelaxed(face, min_size=60, **options)
    np.testing.assert_array_equal(modeseek.dask.smooth(image, **options).compute(), whole.smoothed, strict=True)
    labels = modeseek.dask.segment(image, min_size=60, **options).compute()
    np.testing.assert_array_equal(labels, whole.labels, strict=True)


def test_zarr_to_zarr_with_bands_first_and_automatic_values(tmp_path):
    scene = np.zeros((3, 60, 80), "f4") + 0.5
    scene[:, 35:, 50:], scene[:, :5] = 900, -1
    da.from_array(scene, (1, 32, 32)).to_zarr(tmp_path / "in.zarr")
    image = da.from_zarr(tmp_path / "in.zarr")
    with pytest.warns(UserWarning, match="taken as raw data"):
        modeseek.dask.segment(image, channel_axis=0, nodata=-1).to_zarr(tmp_path / "out.zarr")
    labels = da.from_zarr(tmp_path / "out.zarr").compute()
    np.testing.assert_array_equal(labels, (scene[0] > 0).astype(int) + (scene[0] > 1))
    np.testing.assert_array_equal(modeseek.dask.smooth(image[0], nodata=-1).compute(), scene[0], strict=True)


def test_white_reaches_every_chunk(face):
    options = {"range": 6, "max_steps": 3}
    labels = modeseek.dask.segment(da.from_array(face.astype("f4"), (70, 60, 3)), white=255, **options)
    np.testing.assert_array_equal(labels.compute(), unrelaxed(face, **options).labels)


def test_bad_arguments_fail_at_the_call(face):
    for bad in ({"regions": 3}, {"merge": 2, "merge_by": "color"}, {"colors": 3}, {"spatial": 0}, {"mask": np.ones(3)}):
        with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
            modeseek.dask.segment(da.from_array(face), **bad)


def test_a_masked_array_stays_masked():
    image = np.ma.masked_equal(np.array([[-9999, 9, 9], [9, 9, -9999]], "i2"), -9999)
    for result in (modeseek.smooth(image), modeseek.dask.smooth(da.from_array(image, 2)).compute()):
        assert result.tolist() == image.tolist() and result.fill_value == -9999


def test_the_graph_grows_with_the_chunks():
    def tasks(side):
        image = da.zeros((side * 1000, side * 1000), chunks=1000, dtype="u1")
        return len(modeseek.dask.segment(image, space="raw", range=5, min_size=9).dask)

    assert tasks(20) < 4.1 * tasks(10)


@pytest.mark.parametrize("chunks", [(50, 37, 3), ((1, 70, 64), (60, 1, 40), 1)])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_cuts_measurements_and_polygons_equal_those_in_memory(face, chunks, dtype):
    photo = face if dtype == "u1" else (face * 1.37 + 1e4).astype(dtype)
    image = da.from_array(photo, chunks)
    valid = np.indices(face.shape[:2]).sum(0) % 90 > 2
    options = {
        "space": "lab" if dtype == "u1" else "raw",
        "range": 9,
        "min_size": 8,
        "mask": valid,
        "merge_by": "color",
    }
    for cut in ({"merge": 0.02}, {"regions": 12}):
        whole = (unrelaxed if dtype == "u1" else modeseek.segment)(photo, **cut, **options)
        labels = modeseek.dask.segment(image, **cut, **options).persist()
        np.testing.assert_array_equal(labels.compute(), whole.labels, strict=True)
        table = modeseek.dask.measure(image, labels).compute()
        pd.testing.assert_frame_equal(table, pd.DataFrame(whole.stats), check_exact=True)
    for simplify in (0, 2):
        assert modeseek.dask.polygons(labels, simplify).compute() == whole.polygons(simplify)


def test_regions_deeper_than_the_surroundings_are_measured_alike():
    labels = np.ones((500, 700), "u4")
    labels[100:140, 90:600:50] = 7
    image = np.indices(labels.shape).sum(0) / 3
    table = modeseek.dask.measure(da.from_array(image, 180), labels).compute()
    pd.testing.assert_frame_equal(table, pd.DataFrame(modeseek.measure(image, labels).stats), check_exact=True)
    with pytest.raises(ValueError, match="connected"):
        modeseek.dask.polygons(labels).compute()


def test_a_data_array_keeps_its_place_in_memory_and_in_chunks(tmp_path, command):
    scene = rioxarray.open_rasterio(ROOT / "samples/nile.tif")
    options = {"space": "lab", "range": 6, "min_size": 30, "regions": 20, "merge_by": "color"}
    whole = pickle.loads(pickle.dumps(unrelaxed(scene, **options)))
    chunked = scene.chunk({"x": 150, "y": 100})
    labels = modeseek.dask.segment(chunked, **options).persist()
    assert labels.compute().identical(whole.labels)
    assert labels.rio.crs == scene.rio.crs and labels.rio.transform() == scene.rio.transform()

    frame = modeseek.dask.geodataframe(chunked, labels).compute()
    assert frame.crs == scene.rio.crs and frame.equals(whole.geodataframe())
    np.testing.assert_allclose(frame.total_bounds, scene.rio.bounds())
    command(f"{ROOT}/samples/nile.tif -r 6 -m 30 -n 20 --merge-by color --no-relax --stats table.csv")
    np.testing.assert_allclose(frame.area_m2, pd.read_csv(tmp_path / "table.csv").area_m2)


def test_a_worker_may_die_on_the_way(face, tmp_path):
    marker = tmp_path / "killed"

    def kill_once(block, block_id):
        if block_id == (2, 1) and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    image = da.from_array(face, (30, 40, 3))
    options = {"range": 6, "min_size": 9, "regions": 15, "merge_by": "color"}
    labels = modeseek.dask.segment(image, **options).map_blocks(kill_once, meta=np.zeros((0, 0), "u4"))
    table = modeseek.dask.measure(image, labels).compute()
    assert marker.exists() and table.equals(pd.DataFrame(unrelaxed(face, **options).stats))


def test_a_photo_has_fast_regions_in_chunks_too(face):
    photo, options = np.tile(face, (3, 4, 1)), {"range": 6, "min_size": 90}
    labels = modeseek.dask.segment(da.from_array(photo, (201, 203, 3)), **options).compute()
    np.testing.assert_array_equal(labels, unrelaxed(photo, fast=True, **options).labels)
