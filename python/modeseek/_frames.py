"""Filters the frames of a video one after another."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._arrays import Source, as_array, read_samples
from ._forms import Form
from ._images import ImageLike, split_keywords
from ._keywords import options, warn
from ._regions import labels_as
from ._segmentation import Segmentation, settled

_NO_DATA_ADVICE = "give pixels with no data an alpha of 0, or NaN"


class FrameFilter:
    """Smooths, paints or segments the frames of a video.

    Automatic values are chosen from the first frame, and anew only when the image changes much, so that results do
    not flicker. Several calls on the same frame count as one step. Threads may share a filter: their calls take turns.
    A pickle or a copy has the same parameters, and starts with no earlier frame.

    A frame is any image that `smooth` takes, but it cannot have a mask or a no-data value, and its results are never
    georeferenced. A contiguous array with its bands last is read without a copy.

    Parameters
    ----------
    steady
        Keep the last frame's modes, regions and palette wherever the image has not changed, and give each region a
        number that it keeps over time, in the column "track" of `stats`. The presets "paint" and "poster" turn it on.
    dtype
        The type of the labels.
    **keywords
        The parameters of `segment`, except `mask` and `nodata`.
    """

    def __init__(self, *, steady: bool | None = None, dtype: DTypeLike = np.uint32, **keywords: Any) -> None:
        if unsuited := keywords.keys() & {"mask", "nodata"}:
            raise TypeError(f"FrameFilter takes no {unsuited.pop()}; {_NO_DATA_ADVICE}")
        self._given = keywords | {"steady": steady}
        self._description, self._keywords = split_keywords(**self._given)
        self._dtype = dtype
        self._native = _native.FrameFilter(options(self._keywords))
        # The shape and type of the last frame's samples, and whether it had alpha.
        self._kind: tuple[Any, Any, bool] = (None, None, False)

    def _read(self, frame: ImageLike) -> tuple["_native.Pixels", Form]:
        """Return a frame as the native filter takes it, and its form. A frame of a new kind resets the filter."""
        samples, form = read_samples(frame, **self._description, was_rgba=self._kind[2])
        if form.valid is not None or form.nodata is not None:
            raise TypeError(f"a frame cannot be a masked array or have a no-data value; {_NO_DATA_ADVICE}")
        kind = (samples.shape, samples.dtype, form.has_alpha)
        if kind != self._kind:
            self._kind = kind
            self.reset()
            pipeline = _native.Pipeline(form.raster(samples, form.coding.is_bgr), options(self._keywords))
            warn([pipeline.space_warning()], stacklevel=3)
        return (samples, form.has_alpha, form.coding.is_bgr), form

    def _image(self, pixels: "_native.Pixels", form: Form, out: Any, paints: bool) -> Any:
        """Write the painted or the smoothed frame to `out`, or to a new array if that is None, and return that."""
        samples = pixels[0]
        shape = samples.shape[:2] if form.channel_axis is None else np.moveaxis(samples, 2, form.channel_axis).shape
        out = np.empty(shape, form.dtype) if out is None else out
        target = form.bands_last(_writable(out, shape))
        if target.dtype != form.dtype:
            raise ValueError(f"out must hold {form.dtype}, as the frame does, not {target.dtype}")
        is_direct = _is_direct(target, samples.dtype) and not np.may_share_memory(target, samples)
        result = target if is_direct else np.empty_like(samples)
        self._native.write_image(pixels, result, paints)
        form.coding.encode(result)
        if result is not target:
            target[...] = result
        return out

    def smooth(self, frame: ImageLike, out: Any = None) -> Any:
        """Return the smoothed frame, in the frame's shape and type.

        If `out` is given, the result is written to that array or tensor, which may be the frame itself.
        """
        return self._image(*self._read(frame), out, paints=False)

    def paint(self, frame: ImageLike, out: Any = None) -> Any:
        """Return the frame with each region in its mean or its palette colour, in the frame's shape and type.

        If `out` is given, the result is written to that array or tensor, which may be the frame itself.
        """
        return self._image(*self._read(frame), out, paints=True)

    def label(self, frame: ImageLike, out: Any = None) -> Any:
        """Return the label of each pixel's region, counted from 1, with 0 for no data.

        If `out` is given, the labels are written to that array or tensor, which may have any type that holds them.
        """
        pixels, _ = self._read(frame)
        shape = pixels[0].shape[:2]
        out = np.empty(shape, self._dtype) if out is None else out
        target = _writable(out, shape)
        result = target if _is_direct(target, np.dtype(np.uint32)) else np.empty(shape, np.uint32)
        self._native.write_labels(pixels, result)
        if result is not target:
            target[...] = labels_as(result, target.dtype)
        return out

    def segment(self, frame: ImageLike) -> Segmentation:
        """Return the frame's `Segmentation`, which has all its results, such as `stats` and `polygons`."""
        pixels, form = self._read(frame)
        pipeline = self._native.take(pixels)
        source = Source(pipeline.image(), replace(form, georeferencing=None))
        return settled(source, self._keywords, pipeline, self._dtype)

    def reset(self) -> None:
        """Choose the automatic values, the regions and the palette anew at the next frame, as for a new scene."""
        self._native.reset()

    def __getstate__(self) -> dict[str, Any]:
        return {"_given": self._given, "_dtype": self._dtype}

    def __setstate__(self, state: dict[str, Any]) -> None:
        FrameFilter.__init__(self, **state["_given"], dtype=state["_dtype"])


def _writable(out: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """Return a NumPy view of the caller's `out`, after checking that it has this shape and can be written to."""
    array = as_array(out)
    if array.shape != shape or not array.flags.writeable or not np.may_share_memory(array, as_array(out)):
        raise ValueError(f"out must be a writable array of shape {shape}, not {type(out).__name__} {array.shape}")
    return array


def _is_direct(target: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Return whether the native module can write values of type `dtype` straight into `target`."""
    return target.dtype == dtype and target.flags.c_contiguous and target.flags.aligned
