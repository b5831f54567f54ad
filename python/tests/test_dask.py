import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import modeseek
import modeseek.dask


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
    whole = modeseek.segment(face, min_size=60, **options)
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
    np.testing.assert_array_equal(labels.compute(), modeseek.segment(face, **options).labels)


def test_bad_arguments_fail_at_the_call(face):
    for bad in ({"regions": 3}, {"spatial": 0}, {"mask": np.ones(3)}):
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
