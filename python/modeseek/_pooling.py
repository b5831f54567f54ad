"""Pools a map of features or classes over regions. The map covers the image, at any resolution."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._forms import ChannelAxis, band_axis

_Integers = NDArray[np.int64]


def channels_last(features: NDArray[Any], channel_axis: ChannelAxis, image_shape: tuple[int, ...]) -> NDArray[Any]:
    """Return a view of a feature map with rows, columns and any channels, in that order."""
    if features.ndim not in (2, 3) or not features.size:
        raise ValueError(
            f"features must have rows, columns and perhaps channels, and their shape is {features.shape}; "
            "take one image from a batch, and reshape a transformer's tokens to their grid"
        )
    if features.ndim == 3 and channel_axis == "auto":
        channel_axis = _likely_axis(features.shape, image_shape)
    axis = band_axis(features.shape, channel_axis)
    return features if axis is None else np.moveaxis(features, axis, 2)


def _likely_axis(shape: tuple[int, ...], image_shape: tuple[int, ...]) -> int:
    """Return the axis of the channels: the first or the last, whichever alone leaves a grid that suits the image."""
    height, width = image_shape

    def suits(rows: int, columns: int) -> bool:
        # Networks take an image as a square, or in its proportions with each side rounded to whole cells.
        return rows == columns or abs(rows * width - columns * height) <= (width + height) / 2

    is_first, is_last = suits(*shape[1:]), suits(*shape[:2])
    if is_first == is_last:
        raise ValueError(
            f"the shape {shape} does not show where the channels are; pass channel_axis=0 or channel_axis=-1"
        )
    return 0 if is_first else 2


def _pieces(pixels: int, cells: int) -> tuple[_Integers, _Integers, _Integers]:
    """Cut an axis at every edge of a pixel or a cell, and return each piece's pixel, cell and length.

    The whole axis is `pixels * cells` long, so that all lengths are integers.
    """
    edges = np.union1d(np.arange(pixels + 1, dtype=np.int64) * cells, np.arange(cells + 1, dtype=np.int64) * pixels)
    return edges[:-1] // cells, edges[:-1] // pixels, np.diff(edges)


def _totals(keys: NDArray[Any], weights: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the distinct `keys` in ascending order, and the sum of the `weights` of each."""
    distinct, index = np.unique(keys.ravel(), return_inverse=True)
    return distinct, np.bincount(index, weights.ravel())


def _overlaps(labels: NDArray[Any], grid: NDArray[Any]) -> Iterator[tuple[_Integers, NDArray[Any], NDArray[Any]]]:
    """For each row of `grid`, yield a label, a cell's value and their shared area for each pair that overlaps.

    The labels come in ascending order.
    """
    y, cell_y, heights = _pieces(labels.shape[0], grid.shape[0])
    x, cell_x, widths = _pieces(labels.shape[1], grid.shape[1])
    for row, cells in enumerate(grid):
        within = cell_y == row
        keys = labels[np.ix_(y[within], x)].astype(np.int64) * len(cells) + cell_x
        pairs, areas = _totals(keys, np.outer(heights[within], widths))
        yield pairs // len(cells), cells[pairs % len(cells)], areas


def means(labels: NDArray[Any], count: int, features: NDArray[Any]) -> NDArray[Any]:
    """Return the mean of `features` in each of the labels from 1 to `count`. Any channels must come last."""
    grid = np.atleast_3d(features)
    sums, total_areas = np.zeros((count + 1, grid.shape[2])), np.zeros((count + 1, 1))
    for overlapping, values, areas in _overlaps(labels, grid):
        present, starts = np.unique(overlapping, return_index=True)
        sums[present] += np.add.reduceat(values * areas[:, None], starts)
        total_areas[present, 0] += np.add.reduceat(areas, starts)
    dtype = np.promote_types(features.dtype, np.float32) if features.dtype.kind == "f" else np.dtype(float)
    return (sums[1:] / total_areas[1:]).astype(dtype).reshape(count, *features.shape[2:])


def majorities(labels: NDArray[Any], count: int, classes: NDArray[Any]) -> NDArray[Any]:
    """Return the class that covers most of each of the labels from 1 to `count`. A tie goes to the lowest."""
    if classes.ndim != 2 or classes.dtype.kind == "f":
        raise ValueError(
            f"majority=True needs one integer class for each cell, not {classes.dtype} of the shape {classes.shape}; "
            "take the argmax of scores first"
        )
    names = np.unique(classes)
    of_rows = [
        _totals(overlapping * len(names) + np.searchsorted(names, values), areas)
        for overlapping, values, areas in _overlaps(labels, classes)
    ]
    pairs, areas = _totals(*map(np.concatenate, zip(*of_rows, strict=True)))
    # The sort is stable, so each label's pairs start with its largest area and, among those, its lowest class.
    ranked = pairs[np.lexsort([-areas, pairs // len(names)])]
    winners = ranked[np.searchsorted(ranked // len(names), np.arange(1, count + 1))]
    return names[winners % len(names)]
