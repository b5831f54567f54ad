"""Smoothing, segmenting and measuring Dask arrays that are larger than memory.

Each result equals the one in memory with the same range and minimum size, whatever the chunks. An image may also be a
rioxarray DataArray, whose place the labels, measurements and polygons then get.

A chunk is filtered from a margin of 20 radii. If a climb goes beyond those, the chunk is filtered again with the
(max_steps + 1) x spatial pixels that none can leave. So it depends on all chunks within those, 808 pixels by default.
The fast mode needs at most 19 radii, and no second try. The limits beyond which a sample counts as a fill value in a
cut come from a sample of the pixels, as an automatic range does.

Each result is put together in one task, which must hold:

- for regions, 300 bytes a cell, which in a huge array is no smaller than min_size, for at most 2^32 cells; and with
  four bands, 36 bytes for each pixel on a chunk's edge;
- for a cut, about 300 bytes a fine region;
- for measurements, about 1 kB a region with four bands, and the distinct samples of each region that crosses chunks,
  at up to 16 bytes each for floats;
- for polygons, about 200 bytes a corner.

By that reckoning, which was not run, labels and cuts reach 10^12 pixels on one worker of 64 GB, with min_size=10_000
and chunks of 8,000 a side. At min_size=50 they end near 10^10 pixels, as polygons do. Beyond that, trace windows of
the stored labels.

On a real cluster:

- Install the same version of modeseek on the client and every worker. Their processors may differ.
- Keep the input and the output in storage that every worker reaches. Margins travel between workers, so larger
  chunks cut the traffic.
- Give each worker one Dask thread, and let modeseek use its cores. Or use several, and pass threads=1.
- Store the labels once and read them from there, since computing any label filters every chunk.
"""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from operator import getitem
from typing import Any, Literal

import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from dask.graph_manipulation import bind
from numpy.typing import NDArray

from . import _native, _places
from ._arrays import to_source
from ._forms import ChannelAxis
from ._grid import Blocks, Grid, Layer, Task
from ._keywords import Keywords, changed, options, warn
from ._places import Place

__all__ = ["geodataframe", "measure", "polygons", "segment", "smooth"]

_Labels = NDArray[np.uint32]


def _filtered(task: Task, image: Blocks, masks: Blocks | None, work: Callable[..., Any]) -> Any:
    """Hardly any climb leaves the near surroundings, so only those are copied at first."""
    for is_near in (True, False):
        source = task.load(task.chunk.surroundings(task.options, is_near), image, masks)
        if (result := work(source.raster, task.options, is_near)) is not None:
            return result


def _smooth(task: Task, image: Blocks, masks: Blocks | None) -> Any:
    smoothed = _filtered(task, image, masks, task.chunk.smooth)
    first = image.rows[0][0]
    if not any(np.ma.isMA(block) for row in image.rows for block in row):
        return smoothed.astype(first.dtype, copy=False)
    form = task.load(task.area, image, masks).form
    return replace(form, fill_value=getattr(first, "fill_value", None)).restore(smoothed)


def _packed(labels: _Labels) -> bytes:
    """Labels wait compressed, since those of all chunks wait at once."""
    return zlib.compress(labels.data, 1)


def _unpacked(packed: bytes, shape: tuple[int, ...]) -> _Labels:
    return np.frombuffer(zlib.decompress(packed), np.uint32).reshape(shape)


def _parts(task: Task, image: Blocks, masks: Blocks | None) -> tuple[bytes, bytes]:
    parts, seams = _filtered(task, image, masks, task.chunk.parts)
    return _packed(parts), seams


def _join(seams: list[bytes]) -> list[_Labels]:
    return _native.join(seams)


def _label(shape: tuple[int, ...], parts: bytes, table: _Labels) -> _Labels:
    return table[_unpacked(parts, shape)]


def _graph(task: Task, image: Blocks, masks: Blocks | None, labels: Blocks, *, limits: Any) -> bytes:
    raster = task.load(task.area, image, masks).raster
    return task.chunk.graph(raster, labels.labels(task.chunk.labelled_surroundings()), limits, task.options)


def _cut_tables(graphs: list[bytes], tables: list[_Labels], *, keywords: Keywords) -> list[_Labels]:
    of_fine, warning = _native.cut_graphs(graphs, options(keywords))
    warn([warning], stacklevel=1)
    return [of_fine[table] for table in tables]


def _looked_up(grid: Grid, name: str, parts: str, tables: str) -> Layer:
    """Tasks of their own pick each chunk's table, so that each worker is sent only what it needs."""
    layer: Layer = {}
    for number, (index, shape) in enumerate(zip(grid.indices, product(*grid.image.chunks[:2]), strict=True)):
        table = (f"table-{name}", *index)
        layer[table] = (getitem, tables, number)
        layer[(name, *index)] = (partial(_label, shape), (parts, *index), table)
    return layer


def _split(grid: Grid, pairs: str, first: str, second: str) -> Layer:
    return {
        (name, *index): (getitem, (pairs, *index), half)
        for half, name in enumerate((first, second))
        for index in grid.indices
    }


def smooth(
    image: Any, *, mask: Any = None, nodata: float | None = None, channel_axis: ChannelAxis = "auto", **keywords: Any
) -> da.Array:
    """A lazy `modeseek.smooth` of a chunked array, with the same keywords. Returns a chunked array.

    Unless `space` and `range` are both given, the array is read once, at the call, to settle them.
    """
    grid = Grid(image, channel_axis, mask, nodata, keywords)
    if grid.is_open("space", "range"):
        grid.settle()
    name = grid.name("smooth")
    result = da.Array(grid.graph(name, grid.filter(name, _smooth, 0)), name, grid.image.chunks, grid.image.dtype)
    return result[..., 0] if grid.axis is None else da.moveaxis(result, 2, grid.axis)


def segment(
    image: Any,
    *,
    regions: int | None = None,
    merge: float | None = None,
    merge_by: Literal["auto", "color"] = "auto",
    mask: Any = None,
    nodata: float | None = None,
    channel_axis: ChannelAxis = "auto",
    **keywords: Any,
) -> Any:
    """The lazy labels of `modeseek.segment` on a chunked array, with its keywords for the filter and for a cut.

    A cut is by colour, so a photo needs `merge_by="color"`. With a cut, or unless `space`, `range` and `min_size` are
    all given, the array is read once, at the call. Computing any label filters every chunk, so store the result and
    read from there.
    """
    if others := sorted(keywords.keys() & {"superpixels", "preset", "colors", "palette", "curves", "detail", "paper"}):
        raise TypeError(f"{others[0]} needs the whole image in memory; use modeseek.segment")
    cut = {"regions": regions, "merge": merge, "merge_by": merge_by}
    grid = Grid(image, channel_axis, mask, nodata, keywords | cut)
    is_cut = regions is not None or merge is not None
    limits = grid.settle() if is_cut or grid.is_open("space", "range", "min_size") else None
    if is_cut and grid.options["merge_by"] != "color":
        raise ValueError("merging regions by objects needs the whole image in memory; pass merge_by='color'")

    first = grid.task(grid.indices[0])
    grid.options = changed(grid.options, {"fast": first.chunk.has_fast_regions(first.options)})
    filtered, parts, seams, tables, name = map(grid.name, "filter parts seams join labels".split())
    layer = grid.filter(filtered, _parts) | _split(grid, filtered, parts, seams)
    layer[tables] = (_join, [(seams, *index) for index in grid.indices])
    layer |= _looked_up(grid, name, parts, tables)
    labels = da.Array(grid.graph(name, layer), name, grid.image.chunks[:2], np.uint32)
    if is_cut:
        labels = _merged(grid, labels, parts, tables, partial(_graph, limits=limits))
    return labels if grid.place is None else grid.place.on_labels(labels)


def _merged(grid: Grid, fine: da.Array, parts: str, tables: str, graph: Any) -> da.Array:
    graphs, cut_tables, name = map(grid.name, ("graph", "cut", "merged"))
    # The pixels are read again once the fine labels are known. Else all would wait in memory.
    grid.image, grid.masks = bind((grid.image, grid.masks), Delayed(tables, fine.dask, layer=fine.name))

    def inputs(task: Task, _: object) -> tuple[Any, ...]:
        return *grid.pixels(task.area), grid.blocks(fine, task.chunk.labelled_surroundings())

    layer = grid.map(graphs, graph, inputs)
    layer[cut_tables] = (partial(_cut_tables, keywords=grid.options), list(layer), tables)
    layer |= _looked_up(grid, name, parts, cut_tables)
    return da.Array(grid.graph(name, layer, fine), name, fine.chunks, np.uint32)


def _label_array(labels: Any) -> tuple[da.Array, Place | None]:
    labels, _, _, place = _places.unwrap(labels, None, None)
    labels = da.asarray(labels)
    if labels.ndim != 2 or labels.dtype.kind not in "iu":
        raise TypeError(f"labels must be rows and columns of integers, not {labels.dtype} {labels.shape}")
    return labels, place


def _placed(stand_in: NDArray[Any], place: Place | None) -> _native.Raster:
    raster = to_source(stand_in, -1, None, None).raster
    return raster if place is None else place.apply(raster)


def _shapes(task: Task, labels: Blocks, *, stand_in: NDArray[Any], place: Place | None) -> tuple[bytes, bytes]:
    around = labels.labels(task.chunk.labelled_surroundings())
    return task.chunk.shapes(_placed(stand_in, place), around, task.options), _packed(around)


def _complete(shapes: list[bytes]) -> list[bytes]:
    return _native.complete_shapes(shapes)


def _tally(task: Task, image: Blocks, masks: Blocks | None, labels: bytes, shapes: bytes) -> bytes:
    shape = tuple(stop - start for start, stop in task.chunk.labelled_surroundings())
    return task.chunk.tally(task.load(task.area, image, masks).raster, _unpacked(labels, shape), shapes, task.options)


def _frame(tallies: list[bytes], *, stand_in: NDArray[Any], place: Place | None, keywords: dict[str, Any]) -> Any:
    import pandas

    columns = _native.join_tallies(_placed(stand_in, place), tallies, options(keywords))
    return pandas.DataFrame({name: np.asarray(column) for name, column in columns.items()})


def measure(
    image: Any,
    labels: Any,
    *,
    white: float | None = None,
    nodata: float | None = None,
    channel_axis: ChannelAxis = "auto",
    threads: int | None = None,
) -> Delayed:
    """The `stats` of `modeseek.measure`, as a delayed pandas DataFrame. Label 0 is no region."""
    grid = Grid(image, channel_axis, None, nodata, {"white": white, "threads": threads})
    labels, _ = _label_array(labels)
    if labels.shape != grid.shape:
        raise ValueError(f"labels must have the shape {grid.shape}, not {labels.shape}")
    labels = grid.aligned(labels)
    # Every task gets the place, and none needs the coordinates.
    known: dict[str, Any] = {"stand_in": grid.stand_in, "place": grid.place and replace(grid.place, coords={})}
    steps = "first shapes kept complete own tally measure".split()
    first, shapes, kept, complete, own, tallies, name = (grid.name(step, labels, known["place"]) for step in steps)

    layer = grid.map(
        first, partial(_shapes, **known), lambda task, _: [grid.blocks(labels, task.chunk.labelled_surroundings())]
    )
    layer |= _split(grid, first, shapes, kept)
    layer[complete] = (_complete, [(shapes, *index) for index in grid.indices])
    layer |= {(own, *index): (getitem, complete, number) for number, index in enumerate(grid.indices)}
    second = grid.map(tallies, _tally, lambda task, index: (*grid.pixels(task.area), (kept, *index), (own, *index)))
    layer |= second | {name: (partial(_frame, keywords=grid.options, **known), list(second))}
    return Delayed(name, grid.graph(name, layer, labels))


def _runs(task: Task, labels: Blocks) -> bytes:
    return task.chunk.runs(labels.labels(task.area))


def _polygons(runs: list[bytes], *, simplify: float, place: Place | None) -> list[dict[str, Any]]:
    return _places.geometries(_native.join_runs(runs, simplify), place)


def polygons(labels: Any, simplify: float = 0) -> Delayed:
    """The `polygons` of the labels that `segment` gave, as a delayed list. They are on the map if the labels are."""
    return _delayed_polygons(*_label_array(labels), simplify)


def _delayed_polygons(labels: da.Array, place: Place | None, simplify: float) -> Delayed:
    # A bad tolerance fails here.
    _native.join_runs([], simplify)
    grid = Grid(labels, None, None, None, {})
    labels = grid.aligned(labels)
    name = grid.name("polygons", simplify, place and place.transform)
    layer = grid.map(grid.name("runs"), _runs, lambda task, _: [grid.blocks(labels, task.area)])
    layer[name] = (partial(_polygons, simplify=simplify, place=place), list(layer))
    return Delayed(name, grid.graph(name, layer, labels))


def geodataframe(image: Any, labels: Any, simplify: float = 0, **keywords: Any) -> Delayed:
    """What `measure` and `polygons` give, with the image's coordinate system, as a delayed GeoDataFrame."""
    *_, place = _places.unwrap(image, None, None)
    shapes = _delayed_polygons(_label_array(labels)[0], place, simplify)
    frame: Delayed = delayed(partial(_places.geodataframe, place=place))(measure(image, labels, **keywords), shapes)
    return frame
