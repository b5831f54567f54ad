"""Every kind of image takes the same way in, whichever function it is given to."""

import io
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rioxarray
from conftest import ROOT
from PIL import Image, ImageCms, PngImagePlugin

import modeseek

same = np.testing.assert_array_equal


@pytest.fixture
def rgba(face):
    """A photo of 64 rows whose first 40 columns are transparent, with a soft edge."""
    alpha = np.full((64, 96), 255, "u1")
    alpha[:, :40], alpha[:, 40:43] = 0, (60, 128, 200)
    return np.dstack([face[:64, :96], alpha])


@pytest.mark.parametrize(
    ("dtype", "scale", "keywords"),
    [("u2", 257, {}), ("f4", 1 / 255, {}), ("f8", 1 / 255, {}), ("f4", 1, {"white": 255})],
)
def test_rgba_of_any_type_is_a_photo_with_alpha(rgba, dtype, scale, keywords):
    image, expected = (rgba.astype(float) * scale).astype(dtype), modeseek.segment(rgba).labels
    result = modeseek.segment(image, **keywords)
    assert (result.labels == 0).sum() == 64 * 40
    same(result.labels, expected)
    frames = modeseek.FrameFilter(**keywords)
    same(frames.label(image), expected)
    for smoothed in (result.smoothed, pickle.loads(pickle.dumps(result)).smoothed, frames.smooth(image)):
        np.testing.assert_allclose(smoothed[..., 3], image[..., 3], rtol=1e-6)


@pytest.mark.parametrize("background", [0, 500])
def test_four_channels_of_a_microscope_stay_data(background):
    cells = np.zeros((60, 60, 4))
    cells[20:30, 20:30] = 40_000
    image = np.random.default_rng(0).poisson(cells + background).astype("u2")
    for samples in (image, image / image.max(), image.astype("f4")):
        result = modeseek.segment(samples)
        assert "mean_4" in result.stats and result.labels.min() == 1


def test_no_frame_decides_about_alpha_for_those_after_it(rgba):
    frames = modeseek.FrameFilter()
    frames.label(rgba * 0)
    assert (frames.label(rgba) == 0).sum() == 64 * 40
    assert not frames.label(rgba * 0).any(), "a frame that fades out keeps its alpha"
    frames.label(np.full_like(rgba, 255))
    assert "mean_4" in frames.segment(rgba[..., [0, 1, 2, 1]]).stats


@pytest.mark.parametrize("mode", ["P", "CMYK", "LA", "1"])
def test_a_pillow_frame_is_read_like_a_lone_image(face, mode):
    image = Image.fromarray(face).convert(mode)
    painted = modeseek.FrameFilter().paint(image)
    same(painted, modeseek.segment(image).painted, strict=True)
    assert mode != "P" or abs(painted - face.astype(int)).mean() < 20


def test_a_frame_with_a_no_data_value_is_refused():
    scene = rioxarray.open_rasterio(ROOT / "samples/nile.tif")[:, :20, :20].rio.write_nodata(0)
    with pytest.raises(TypeError, match="no-data value"):
        modeseek.FrameFilter().smooth(scene)


def test_threads_share_a_frame_filter(face):
    frames, expected = modeseek.FrameFilter(range=6), modeseek.smooth(face, range=6)
    with ThreadPoolExecutor(4) as threads:
        for smoothed in threads.map(frames.smooth, [face] * 12):
            same(smoothed, expected)
    same(pickle.loads(pickle.dumps(frames)).smooth(face), expected)


def test_one_image_is_no_batch_wherever_its_bands_are(face):
    planes = face.transpose(2, 0, 1)
    for image in (face, planes, Image.fromarray(face)):
        with pytest.raises(ValueError, match="one image"):
            modeseek.segment_batch(image)
    assert [grey.labels.shape for grey in modeseek.segment_batch(planes, channel_axis=None)] == [face.shape[:2]] * 3


@pytest.mark.parametrize("names", [{}, {"x": "lon", "y": "lat"}])
@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0)])
def test_a_resized_data_array_keeps_its_extent_and_its_no_data_value(names, axes):
    scene = rioxarray.open_rasterio(ROOT / "samples/nile.tif")[:, :90, :120].clip(min=1).rio.write_nodata(0)
    scene[:, :30] = 0
    given = scene.rename(names).transpose(*(names.get(scene.dims[axis], scene.dims[axis]) for axis in axes))
    small = modeseek.resize(given, 40)
    assert small.dims == given.dims and sorted(small.shape) == [3, 30, 40] and small.dtype == scene.dtype
    assert small.rio.crs == scene.rio.crs and small.rio.nodata == 0
    np.testing.assert_allclose(small.rio.bounds(recalc=True), scene.rio.bounds())
    np.testing.assert_allclose(small.rio.transform().a, 3 * scene.rio.transform().a)
    regions = modeseek.segment(small, space="raw")
    assert (regions.labels == 0).sum() == 10 * 40
    np.testing.assert_allclose(regions.geodataframe().total_bounds, scene[:, 30:].rio.bounds())


def pq_greys():
    """Greys of 0, 26, 100, 203 and 1,000 nits in 8-bit PQ, by SMPTE ST 2084."""
    light = (np.repeat([0, 26, 100, 203, 1000], 16) / 1e4) ** (2610 / 16384)
    signal = ((3424 / 4096 + 2413 / 128 * light) / (1 + 2392 / 128 * light)) ** (2523 / 32)
    return Image.fromarray(np.tile((255 * signal).round().astype("u1")[:, None], (16, 1, 3)))


def pq_png():
    chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
    chunks.add(b"cICP", bytes([9, 16, 0, 1]))
    pq_greys().save(file, "PNG", pnginfo=chunks)
    return file.getvalue()


def pq_avif():
    file = io.BytesIO()
    pq_greys().save(file, "AVIF", quality=100)
    start = file.getvalue().index(b"colrnclx") + 8
    return file.getvalue()[:start] + struct.pack(">HH", 9, 16) + file.getvalue()[start + 4 :]


def pq_tiff():
    """The code points are a tag of the ICC profile, in place of one that nothing needs."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    entry, file = profile.index(b"chrm"), io.BytesIO()
    tag = b"cicp" + struct.pack(">II", len(profile), 12)
    profile = profile[:entry] + tag + profile[entry + 12 :] + b"cicp" + bytes([0, 0, 0, 0, 1, 16, 0, 1])
    pq_greys().save(file, "TIFF", icc_profile=struct.pack(">I", len(profile)) + profile[4:])
    return file.getvalue()


@pytest.mark.parametrize("make", [pq_png, pq_avif, pq_tiff])
def test_an_hdr_pillow_image_is_tone_mapped(make, tmp_path):
    (tmp_path / "hdr").write_bytes(make())
    in_memory, loaded = Image.open(io.BytesIO(make())), Image.open(tmp_path / "hdr")
    loaded.load()
    for image in (in_memory, in_memory, loaded):
        for shown in (modeseek.smooth(image), modeseek.FrameFilter().smooth(image), modeseek.resize(image, 80)):
            np.testing.assert_allclose(shown[8, 8::16, 1], [0, 100, 186, 232, 252], atol=2)
