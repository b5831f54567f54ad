"""Segments many images at once."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._forms import PHOTO_BANDS, ChannelAxis
from ._images import ImageLike, read
from ._keywords import options, warn
from ._pillow import is_pillow
from ._segmentation import Segmentation, settled


def segment_batch(
    images: Iterable[ImageLike], *, channel_axis: ChannelAxis = "auto", dtype: DTypeLike = np.uint32, **keywords: Any
) -> list[Segmentation]:
    """Segment several images in parallel, on all cores.

    Each image gets its own automatic range. All are compared in the same colour space: if any of them is taken as raw
    data, all are.

    Parameters
    ----------
    images
        A list of images of any sizes, or an array or tensor whose first axis counts them: (N, H, W), (N, H, W, C) or
        (N, C, H, W). An array with the shape of one colour image, such as (3, H, W), is refused. If it does hold grey
        images, pass channel_axis=None.
    channel_axis
        The axis of the bands: an axis of the whole array, or of each image in a list.
    dtype
        The type of the labels.
    **keywords
        The parameters of `segment`.

    Returns
    -------
    list of Segmentation
        One result for each image, in order.
    """
    shape = tuple(getattr(images, "shape", ()))
    has_bands = len(shape) == 3 and (shape[2] <= PHOTO_BANDS or shape[0] in (3, PHOTO_BANDS))
    if is_pillow(images) or len(shape) == 2 or (has_bands and channel_axis is not None):
        advice = ". For a batch of grey images, pass channel_axis=None" if has_bands else ""
        raise ValueError(f"images looks like one image; pass it to segment, or put it in a list{advice}")
    if hasattr(images, "ndim") and isinstance(channel_axis, int) and channel_axis >= 0:
        if channel_axis == 0:
            raise ValueError("the first axis of a batch counts its images; for (N, C, H, W) pass channel_axis=1")
        channel_axis -= 1
    inputs = []
    for index, image in enumerate(images):
        try:
            inputs.append(read(image, channel_axis=channel_axis, **keywords))
        except (TypeError, ValueError) as error:
            raise type(error)(f"image {index} of the batch: {error}") from None
    pipelines = [_native.Pipeline(source.raster, options(given)) for source, given in inputs]
    is_raw = [pipeline.settings()["space"] == "raw" for pipeline in pipelines]
    for index, (source, given) in enumerate(inputs):
        if any(is_raw) and not is_raw[index]:
            given["space"] = "raw"
            pipelines[index] = _native.Pipeline(source.raster, options(given))
    # These threads only wait. The work is shared out in one native pool.
    waiters = ThreadPoolExecutor()
    try:
        list(waiters.map(_native.Pipeline.count, pipelines))
    finally:
        waiters.shutdown(wait=False, cancel_futures=True)
    warn(dict.fromkeys(message for pipeline in pipelines for message in pipeline.warnings(False)), stacklevel=2)
    return [
        settled(source, given, pipeline, dtype) for (source, given), pipeline in zip(inputs, pipelines, strict=True)
    ]
