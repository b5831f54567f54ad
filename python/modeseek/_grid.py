"""A chunked array, and tasks on its chunks."""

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
from ._arrays import Source, check_mask, to_source
from ._forms import ChannelAxis, band_axis
from ._keywords import changed, checked, options, warn
from ._places import unwrap

# The start and the end of some rows, and then of some columns.
Area = list[list[int]]
Index = tuple[int, ...]
# Tasks by their keys.
Layer = dict[Any, Any]


@dataclass(frozen=True)
class Blocks:
    """Some of an array's blocks, row by row, and the row and column where the first starts."""

    corner: tuple[int, ...]
    rows: list[list[NDArray[Any]]]

    def cut(self, area: Area) -> NDArray[Any]:
        """Trims each block first, so that no more than the area is copied."""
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
        labels = self.cut(area)
        if labels.dtype != np.uint32 and not 0 <= labels.min() <= labels.max() < 2**32:
            raise ValueError("labels must be from 0 to 2**32 - 1")
        return np.ascontiguousarray(labels, np.uint32)


@dataclass(frozen=True)
class Task:
    """What a worker needs for one chunk, besides the blocks around it."""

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
        return to_source(image.cut(area), -1, masks and masks.cut(area), self.nodata)


class Grid:
    """An array with its bands last and whole, and the tasks on its chunks.

    The graph is written out as one layer. A `dask.delayed` for each chunk would merge the graphs of all its
    inputs, in time that grows with the square of the chunks.
    """

    def __init__(self, image: Any, channel_axis: ChannelAxis, mask: Any, nodata: float | None, given: Any) -> None:
        # Bad options fail here, at the call, and not later in a worker.
        self.options = checked(given)
        options(self.options)
        image, channel_axis, self.nodata, self.place = unwrap(image, channel_axis, nodata)
        image = da.asanyarray(image)
        self.axis = band_axis(image.shape, channel_axis)
        image = image[..., None] if self.axis is None else da.moveaxis(image, self.axis, 2)
        # So do a bad sample type and an empty image, for which one pixel or none stands in.
        self.stand_in = np.zeros((min(image.size, 1), 1, image.shape[2]), image.dtype)
        to_source(self.stand_in, -1, None, self.nodata)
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
        return plane.rechunk(self.image.chunks[:2])

    def name(self, step: str, *further: Any) -> str:
        return f"modeseek-{step}-{tokenize(self.image, self.masks, self.nodata, self.options, *further)}"

    def graph(self, name: str, layer: Layer, *further: Any) -> HighLevelGraph:
        inputs = [array for array in (self.image, self.masks, *further) if array is not None]
        return HighLevelGraph.from_collections(name, layer, inputs)

    def task(self, index: Index) -> Task:
        area = [edges[at : at + 2] for edges, at in zip(self.edges, index, strict=True)]
        return Task(self.shape, area, self.options, self.nodata)

    def blocks(self, array: da.Array | None, area: Area) -> Any:
        """A task that gives the `Blocks` which cover an area."""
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
        return self.blocks(self.image, area), self.blocks(self.masks, area)

    def map(self, name: str, work: Callable[..., Any], inputs: Callable[[Task, Index], Any], *band: int) -> Layer:
        """The tasks that do `work` on each chunk, row by row. Their keys are `name`, the chunk's index and `band`."""
        layer = {}
        for index in self.indices:
            task = self.task(index)
            layer[(name, *index, *band)] = (partial(work, task), *inputs(task, index))
        return layer

    def filter(self, name: str, work: Callable[..., Any], *band: int) -> Layer:
        return self.map(name, work, lambda task, _: self.pixels(task.chunk.surroundings(task.options, False)), *band)

    def is_open(self, *names: str) -> bool:
        return any(name not in self.options for name in names)

    def settle(self) -> list[list[float]]:
        """Choose the automatic values once, in one pass over the array. Returns the limits for its graphs."""
        layer = self.map(self.name("survey"), _survey, lambda task, _: self.pixels(task.area))
        name = self.name("surveys")
        surveys = Delayed(name, self.graph(name, layer | {name: (list, list(layer))})).compute()
        pixel = to_source(self.stand_in, -1, None, None).raster
        settings, limits, warning = _native.settle(surveys, pixel, options(self.options))
        warn([warning], stacklevel=3)
        self.options = changed(self.options, settings)
        return limits


def _survey(task: Task, image: Blocks, masks: Blocks | None) -> bytes:
    return task.chunk.survey(task.load(task.area, image, masks).raster, task.options)
