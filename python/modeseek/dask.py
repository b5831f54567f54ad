"""Smoothing and segmenting Dask arrays that are larger than memory.

The result equals the one in memory with the same range and minimum size, whatever the chunks. Merge-tree
cuts, measurements and polygons are not available here.
"""

import warnings
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, product
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from . import _native
from ._advice import NO_PHOTO, doubt_axes, is_auto
from ._arrays import Form, band_axis, check_mask, to_source

__all__ = ["segment", "smooth"]

_Area = list[list[int]]
# Tasks by their keys.
_Layer = dict[Any, Any]


@dataclass(frozen=True)
class _Task:
    """What a worker needs for one chunk, besides the blocks around it."""

    shape: tuple[int, int]
    area: _Area
    options: dict[str, Any]
    nodata: float | None
    # The pixels wanted, within the blocks given.
    window: tuple[slice, ...]

    def load(self, blocks: Any, masks: Any) -> tuple[_native.Chunk, _native.Raster, Form]:
        image = self._assemble(blocks)
        mask = None if masks is None else self._assemble(masks)
        chunk = _native.Chunk(self.shape, self.area)
        source = to_source(image, -1, mask, self.nodata)
        return chunk, source.raster, source.form

    def _assemble(self, blocks: list[list[NDArray[Any]]]) -> NDArray[Any]:
        """Trims each block first, so that no more than the window is copied."""
        any_masked = any(np.ma.isMA(block) for row in blocks for block in row)
        join: Any = np.ma.concatenate if any_masked else np.concatenate
        tops = accumulate((row[0].shape[0] for row in blocks[:-1]), initial=0)
        lefts = list(accumulate((block.shape[1] for block in blocks[0][:-1]), initial=0))

        def trim(block: NDArray[Any], *corner: int) -> NDArray[Any]:
            spans = zip(self.window, corner, strict=True)
            return block[tuple(slice(max(span.start - at, 0), span.stop - at) for span, at in spans)]

        strips = []
        for row, top in zip(blocks, tops, strict=True):
            trimmed = [trim(block, top, left) for block, left in zip(row, lefts, strict=True)]
            strips.append(join(trimmed, 1))
        return join(strips)


class _Grid:
    """An array with its bands last and whole, and the tasks on its chunks.

    The graph is written out as one layer. A `dask.delayed` for each chunk would merge the graphs of all its
    inputs, in time that grows with the square of the chunks.
    """

    def __init__(self, image: Any, channel_axis: int | None, mask: Any, nodata: float | None, options: Any) -> None:
        # Bad options fail here, at the call, and not later in a worker.
        _native.Options(options)
        image = da.asanyarray(image)
        self.axis = band_axis(image.shape, channel_axis)
        for message in doubt_axes(image.shape, self.axis):
            warnings.warn(message, stacklevel=3)
        image = image[..., None] if self.axis is None else da.moveaxis(image, self.axis, 2)
        # So do a bad sample type and an empty image, for which one pixel or none stands in.
        stand_in = np.zeros((min(image.size, 1), 1, image.shape[2]), image.dtype)
        to_source(stand_in, -1, None, nodata)
        nonempty_chunks = [tuple(filter(None, sizes)) for sizes in image.chunks[:2]]
        self.image = image.rechunk([*nonempty_chunks, -1])
        self.shape = image.shape[:2]
        self.nodata = nodata
        self.options = options
        if isinstance(options.get("spatial"), str):
            self.options = options | {"spatial": _native.spatial_for(*self.shape)}
        self.edges = [list(accumulate(sizes, initial=0)) for sizes in self.image.chunks[:2]]
        self.indices = list(product(*map(range, self.image.numblocks[:2])))
        self.masks = None
        if mask is not None:
            mask = da.asanyarray(mask)
            check_mask(mask, self.shape)
            self.masks = mask.rechunk(self.image.chunks[:2])

    def name(self, step: str) -> str:
        return f"modeseek-{step}-{tokenize(self.image, self.masks, self.nodata, self.options)}"

    def graph(self, name: str, layer: _Layer) -> HighLevelGraph:
        inputs = [self.image] if self.masks is None else [self.image, self.masks]
        return HighLevelGraph.from_collections(name, layer, inputs)

    def settle(self, *names: str) -> None:
        """Choose the automatic values once, in one pass over the array, if any of `names` is not set."""
        if not any(is_auto(self.options.get(name)) for name in names):
            return
        layer = self.map(_survey, self.name("survey"), with_surroundings=False)
        name = self.name("surveys")
        surveys = Delayed(name, self.graph(name, layer | {name: (list, list(layer))})).compute()
        settings = _native.settle(surveys, _native.Options(self.options))
        was_left_open = is_auto(self.options.get("space")) and is_auto(self.options.get("bands"))
        if was_left_open and self.image.shape[2] == 3 and settings["space"] == "raw":
            warnings.warn(NO_PHOTO, stacklevel=3)
        self.options = self.options | settings

    def map(self, work: Callable[..., Any], name: str, *band: int, with_surroundings: bool = True) -> _Layer:
        """The tasks that do `work` on each chunk, row by row. Their keys are `name`, the chunk's index and `band`."""
        options = _native.Options(self.options)
        blocks = [[key for [key] in row] for row in self.image.__dask_keys__()]
        masks = None if self.masks is None else self.masks.__dask_keys__()
        layer = {}
        for index in self.indices:
            area = [edges[at : at + 2] for edges, at in zip(self.edges, index, strict=True)]
            wanted = _native.Chunk(self.shape, area).surroundings(options) if with_surroundings else area
            (rows, columns), window = self._cover(wanted)
            task = _Task(self.shape, area, self.options, self.nodata, window)
            near = [keys and [row[columns] for row in keys[rows]] for keys in (blocks, masks)]
            layer[(name, *index, *band)] = (partial(work, task), *near)
        return layer

    def _cover(self, area: _Area) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The blocks that cover an area, and where the area lies within them."""
        near = []
        window = []
        for edges, (start, stop) in zip(self.edges, area, strict=True):
            first = bisect_right(edges, start) - 1
            near.append(slice(first, bisect_left(edges, stop)))
            window.append(slice(start - edges[first], stop - edges[first]))
        return tuple(near), tuple(window)


def _survey(task: _Task, blocks: Any, masks: Any) -> Any:
    chunk, raster, _ = task.load(blocks, masks)
    return chunk.survey(raster, _native.Options(task.options))


def _smooth(task: _Task, blocks: Any, masks: Any) -> Any:
    chunk, raster, form = task.load(blocks, masks)
    options = _native.Options(task.options)
    first = blocks[0][0]
    around = zip(task.area, chunk.surroundings(options), strict=True)
    own = tuple(slice(start - corner, stop - corner) for (start, stop), (corner, _) in around)
    hidden = None if form.hidden is None else form.hidden[own]
    own_form = replace(form, dtype=first.dtype, hidden=hidden, fill_value=getattr(first, "fill_value", None))
    return own_form.restore(chunk.smooth(raster, options))


def _parts(task: _Task, blocks: Any, masks: Any) -> tuple[bytes, bytes]:
    """Every chunk's parts wait for the join, so they wait compressed."""
    chunk, raster, _ = task.load(blocks, masks)
    parts, seams = chunk.parts(raster, _native.Options(task.options))
    return zlib.compress(parts.data, 1), seams


def _join(seams: list[bytes]) -> list[NDArray[np.uint32]]:
    return _native.join(seams)


def _label(shape: tuple[int, ...], parts: bytes, table: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return table[np.frombuffer(zlib.decompress(parts), np.uint32)].reshape(shape)


def smooth(
    image: Any, *, mask: Any = None, nodata: float | None = None, channel_axis: int | None = -1, **options: Any
) -> da.Array:
    """A lazy `modeseek.smooth` of a chunked array, with the same keywords. Returns a chunked array.

    Unless `space` and `range` are both given, the array is read once, at the call, to settle them.
    """
    grid = _Grid(image, channel_axis, mask, nodata, options)
    grid.settle("space", "range")
    name = grid.name("smooth")
    result = da.Array(grid.graph(name, grid.map(_smooth, name, 0)), name, grid.image.chunks, grid.image.dtype)
    return result[..., 0] if grid.axis is None else da.moveaxis(result, 2, grid.axis)


def segment(
    image: Any, *, mask: Any = None, nodata: float | None = None, channel_axis: int | None = -1, **options: Any
) -> da.Array:
    """The lazy labels of `modeseek.segment` on a chunked array, with the same keywords except the cuts.

    Unless `space`, `range` and `min_size` are all given, the array is read once, at the call, to settle
    them. Computing any label filters every chunk, so store the result and read from there.
    """
    if cuts := sorted(options.keys() & {"superpixels", "regions", "merge", "merge_by", "colors"}):
        raise TypeError(f"{cuts[0]} needs the whole image in memory; use modeseek.segment")
    grid = _Grid(image, channel_axis, mask, nodata, options)
    grid.settle("space", "range", "min_size")
    filtered, parts, seams, tables, table, labels = map(grid.name, "filter parts seams join table labels".split())
    layer = grid.map(_parts, filtered)
    layer[tables] = (_join, [(seams, *index) for index in grid.indices])
    chunks = grid.image.chunks[:2]
    for number, (index, shape) in enumerate(zip(grid.indices, product(*chunks), strict=True)):
        # Tasks of their own, so that each worker is sent only what it needs.
        layer[(parts, *index)] = (getitem, (filtered, *index), 0)
        layer[(seams, *index)] = (getitem, (filtered, *index), 1)
        layer[(table, *index)] = (getitem, tables, number)
        layer[(labels, *index)] = (partial(_label, shape), (parts, *index), (table, *index))
    return da.Array(grid.graph(labels, layer), labels, chunks, np.uint32)
