"""Filtering one frame after another."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arrays import Source, as_array
from ._images import read
from ._keywords import Keywords, options, warn
from ._regions import labels_as
from ._segmentation import Segmentation, settled


@dataclass(frozen=True)
class _Stream:
    """Frames of one shape and type."""

    first: Source
    keywords: Keywords
    native: _native.FrameFilter


class FrameFilter:
    """Smooths, paints or segments the frames of a video.

    It takes the parameters of `segment`, but for `mask` and `nodata`. What is automatic is chosen from the first
    frame, and anew only when the picture changes much. Each method takes an array or a tensor, and may write to `out`.
    Several calls on one frame count as one step.

    Parameters
    ----------
    steady
        Keep the last frame's modes, regions and inks wherever the picture has not changed, and follow each region in
        the column "track" of `stats`. "paint" and "poster" have it by default.
    """

    def __init__(self, *, steady: bool | None = None, dtype: DTypeLike = np.uint32, **keywords: Any) -> None:
        if unsuited := keywords.keys() & {"mask", "nodata"}:
            raise TypeError(f"FrameFilter takes no {unsuited.pop()}; mark pixels with no data by alpha or NaN")
        self._given: Keywords = keywords | {"steady": steady}
        self._dtype = dtype
        self._stream: _Stream | None = None

    def _read(self, frame: ArrayLike) -> tuple[_Stream, NDArray[Any]]:
        if np.ma.isMaskedArray(frame):
            raise TypeError("a frame cannot be a masked array; mark pixels with no data by alpha or NaN")
        array, stream = as_array(frame), self._stream
        if stream is None or (array.shape, array.dtype) != (stream.first.form.shape, stream.first.form.dtype):
            first, keywords = read(array, **self._given)
            native = options(keywords)
            warn([_native.Pipeline(first.raster, native).doubt_space()], stacklevel=3)
            stream = _Stream(first, keywords, _native.FrameFilter(native, first.has_alpha, first.form.coding.is_bgr))
            self._stream = stream
        return stream, np.ascontiguousarray(stream.first.form.samples(array))

    def _picture(self, stream: _Stream, samples: NDArray[Any], out: Any, paints: bool) -> Any:
        form = stream.first.form
        out = np.empty(form.shape, form.dtype) if out is None else out
        target = form.bands_last(_writable(out, form.shape))
        if target.dtype != form.dtype:
            raise ValueError(f"out must hold {form.dtype}, as the frame does, not {target.dtype}")
        result = (
            target
            if _is_direct(target, samples.dtype) and not np.may_share_memory(target, samples)
            else np.empty_like(samples)
        )
        stream.native.picture(samples, result, paints)
        form.coding.normalise(result)
        if result is not target:
            target[...] = result
        return out

    def smooth(self, frame: ArrayLike, out: Any = None) -> Any:
        """The smoothed frame, in its own shape and type."""
        return self._picture(*self._read(frame), out, paints=False)

    def paint(self, frame: ArrayLike, out: Any = None) -> Any:
        """The frame with each region in its mean or its ink, in its own shape and type."""
        return self._picture(*self._read(frame), out, paints=True)

    def label(self, frame: ArrayLike, out: Any = None) -> Any:
        """The region of each pixel, from 1, and 0 for no data. `out` may have any type that holds them."""
        stream, samples = self._read(frame)
        out = np.empty(samples.shape[:2], self._dtype) if out is None else out
        target = _writable(out, samples.shape[:2])
        result = target if _is_direct(target, np.dtype(np.uint32)) else np.empty(target.shape, np.uint32)
        stream.native.label(samples, result)
        if result is not target:
            target[...] = labels_as(result, target.dtype)
        return out

    def segment(self, frame: ArrayLike) -> Segmentation:
        """All the frame's results, such as `stats` and `polygons`."""
        stream, samples = self._read(frame)
        pipeline = stream.native.take(samples)
        pipeline.count()
        source = Source(pipeline.image(), stream.first.form, stream.first.has_alpha, None, None)
        return settled(source, stream.keywords, pipeline, self._dtype)

    def reset(self) -> None:
        """Start anew with the next frame, as after a cut that it would not notice."""
        if self._stream is not None:
            self._stream.native.reset()


def _writable(out: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    array = as_array(out)
    if array.shape != shape or not array.flags.writeable or not np.may_share_memory(array, as_array(out)):
        raise ValueError(f"out must be a writable array of shape {shape}, not {type(out).__name__} {array.shape}")
    return array


def _is_direct(target: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Whether the native side can write to it."""
    return target.dtype == dtype and target.flags.c_contiguous and target.flags.aligned
