"""Builds the layers of a Dask graph that run one task for each chunk of an image, with a margin around it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, product
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from . import _native
from ._arrays import Source, check_mask
from ._forms import ChannelAxis, band_axis
from ._georeferencing import unwrap
from ._keywords import changed, checked, options, warn

# A rectangle of pixels, as [[first row, end row], [first column, end column]]. The ends are exclusive.
Area = list[list[int]]
# The row and the column of a chunk in the grid of chunks.
Index = tuple[int, ...]
# One layer of a Dask graph: tasks by their keys.
Layer = dict[Any, Any]


def source_of(block: NDArray[Any], **description: Any) -> Source:
    """Copy a block whose bands are last. A fourth band is data, since one block cannot tell whether it is alpha."""
    return Source.of(block, channel_axis=-1, may_be_rgba=False, **description)


@dataclass(frozen=True)
class Blocks:
    """A rectangle of an array's computed blocks, and the row and column of the pixel where the first block starts."""

    corner: tuple[int, ...]
    rows: list[list[NDArray[Any]]]

    def cut(self, area: Area) -> NDArray[Any]:
        """Return an area of the array as one array. Each block is trimmed first, so that only the area is copied."""
        any_masked = any(np.ma.isMA(block) for row in self.rows for block in row)
        join: Any = np.ma.concatenate if any_masked else np.concatenate
        tops = accumulate((row[0].shape[0] for row in self.rows[:-1]), initial=self.corner[0])
        lefts = list(accumulate((block.shape[1] for block in self.rows[0][:-1]), initial=self.corner[1]))

        def trim(block: NDArray[Any], *corner: int) -> NDArray[Any]:
            spans = zip(area, corner, strict=True)
            return block[tuple(slice(max(start - at, 0), max(stop - at, 0)) for (start, stop), at in spans)]

        strips = []
        for row, top in zip(self.rows, tops, strict=True):
            strips.append(join([trim(block, top, left) for block, left in zip(row, lefts, strict=True)], 1))
        return join(strips)

    def labels(self, area: Area) -> NDArray[np.uint32]:
        """Return an area of a label array, as the contiguous uint32 that the native module takes."""
        labels = self.cut(area)
        if labels.dtype != np.uint32 and not 0 <= labels.min() <= labels.max() < 2**32:
            raise ValueError("labels must be from 0 to 2**32 - 1")
        return np.ascontiguousarray(labels, np.uint32)


@dataclass(frozen=True)
class Task:
    """What a worker needs for one chunk besides the pixels: the image's shape, the chunk's area and the options."""

    shape: tuple[int, int]
    area: Area
    keywords: dict[str, Any]
    nodata: float | None

    @property
    def chunk(self) -> _native.Chunk:
        return _native.Chunk(self.shape, self.area)

    @property
    def options(self) -> _native.Options:
        return options(self.keywords)

    def load(self, area: Area, image: Blocks, masks: Blocks | None) -> Source:
        """Copy an area of the image, with its mask and no-data value, into a raster."""
        return source_of(image.cut(area), mask=masks and masks.cut(area), nodata=self.nodata)


class Grid:
    """A Dask array that is rechunked to hold all bands of a pixel together, and a builder of tasks on its chunks.

    The graph is written out as one layer. A `dask.delayed` for each chunk would merge the graphs of all its
    inputs, in time that grows with the square of the chunks.
    """

    def __init__(self, image: Any, channel_axis: ChannelAxis, mask: Any, nodata: float | None, given: Any) -> None:
        # Bad options fail here, at the call, and not later in a worker.
        self.options = checked(given)
        options(self.options)
        image, channel_axis, self.nodata, self.georeferencing = unwrap(image, channel_axis, nodata)
        image = da.asanyarray(image)
        self.axis = band_axis(image.shape, channel_axis)
        image = image[..., None] if self.axis is None else da.moveaxis(image, self.axis, 2)
        # A bad sample type and an empty image fail here too. One pixel, or none, stands in for the image.
        self.stand_in = np.zeros((min(image.size, 1), 1, image.shape[2]), image.dtype)
        source_of(self.stand_in, nodata=self.nodata)
        nonempty_chunks = [tuple(filter(None, sizes)) for sizes in image.chunks[:2]]
        self.image = image.rechunk([*nonempty_chunks, -1])
        self.shape = image.shape[:2]
        self.edges = [list(accumulate(sizes, initial=0)) for sizes in self.image.chunks[:2]]
        self.indices = list(product(*map(range, self.image.numblocks[:2])))
        self.masks = None
        if mask is not None:
            mask = da.asanyarray(mask)
            check_mask(mask, self.shape)
            self.masks = self.aligned(mask)

    def aligned(self, plane: da.Array) -> Any:
        """Return an array of rows and columns with the chunks of the image."""
        return plane.rechunk(self.image.chunks[:2])

    def name(self, step: str, *further: Any) -> str:
        """Return a key for a step, which is unique to the image, the options and any `further` values."""
        return f"modeseek-{step}-{tokenize(self.image, self.masks, self.nodata, self.options, *further)}"

    def graph(self, name: str, layer: Layer, *further: Any) -> HighLevelGraph:
        """Return the graph of a layer that depends on the image, its mask and any `further` arrays."""
        inputs = [array for array in (self.image, self.masks, *further) if array is not None]
        return HighLevelGraph.from_collections(name, layer, inputs)

    def task(self, index: Index) -> Task:
        """Return the description of the chunk at this index."""
        area = [edges[at : at + 2] for edges, at in zip(self.edges, index, strict=True)]
        return Task(self.shape, area, self.options, self.nodata)

    def blocks(self, array: da.Array | None, area: Area) -> Any:
        """Return a Dask task that gathers the `Blocks` of `array` which cover an area, or None for no array."""
        if array is None:
            return None
        rows, columns = (
            range(bisect_right(edges, start) - 1, bisect_left(edges, stop))
            for edges, (start, stop) in zip(self.edges, area, strict=True)
        )
        band = (0,) * (array.ndim - 2)
        keys = [[(array.name, row, column, *band) for column in columns] for row in rows]
        return partial(Blocks, (self.edges[0][rows[0]], self.edges[1][columns[0]])), keys

    def pixels(self, area: Area) -> tuple[Any, Any]:
        """Return the two tasks that gather the blocks of the image and of the mask for an area."""
        return self.blocks(self.image, area), self.blocks(self.masks, area)

    def map(self, name: str, work: Callable[..., Any], inputs: Callable[[Task, Index], Any], *band: int) -> Layer:
        """Return a layer that calls `work` for each chunk, with its `Task` and the arguments that `inputs` returns.

        The key of each task is `name`, the index of the chunk, and `band` if the result has an axis of bands.
        """
        layer = {}
        for index in self.indices:
            task = self.task(index)
            layer[(name, *index, *band)] = (partial(work, task), *inputs(task, index))
        return layer

    def filter(self, name: str, work: Callable[..., Any], *band: int) -> Layer:
        """Return a layer that calls `work` for each chunk, with all the pixels that its climbs could reach."""
        return self.map(name, work, lambda task, _: self.pixels(task.chunk.surroundings(task.options, False)), *band)

    def is_open(self, *names: str) -> bool:
        """Return whether any of these options is still automatic."""
        return any(name not in self.options for name in names)

    def settle(self) -> list[list[float]]:
        """Choose the automatic values in one pass over the array, and store them in `options`.

        Returns each band's lowest and highest sample that is no fill value, which merging needs.
        """
        layer = self.map(self.name("survey"), _survey, lambda task, _: self.pixels(task.area))
        name = self.name("surveys")
        surveys = Delayed(name, self.graph(name, layer | {name: (list, list(layer))})).compute()
        pixel = source_of(self.stand_in).raster
        settings, limits, warning = _native.settle(surveys, pixel, options(self.options))
        warn([warning], stacklevel=3)
        self.options = changed(self.options, settings)
        return limits


def _survey(task: Task, image: Blocks, masks: Blocks | None) -> bytes:
    """Sample the pixels of one chunk, for the automatic values."""
    return task.chunk.survey(task.load(task.area, image, masks).raster, task.options)
