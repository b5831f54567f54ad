"""Smooths, segments and measures Dask arrays that are larger than memory.

Each result equals the one in memory with the same range and minimum size, whatever the chunks. An image may also be a
rioxarray DataArray, whose georeferencing the labels, measurements and polygons then get. Every band is data here, so
give the alpha of an RGBA image as `mask`.

A chunk is filtered with a margin of 20 times the spatial bandwidth. If a climb leaves that margin, the chunk is
filtered again with a margin of (max_steps + 1) x spatial pixels, which no climb can leave. In the graph it therefore
depends on all chunks within that distance, which is 808 pixels by default. The fast mode needs at most 19 bandwidths,
and no second try. A cut ignores extreme fill values, and finds their limits from a sample of the pixels.

Each result is put together in one task, which must hold:

- for regions, 300 bytes for each cell, of which there may be 2^32. A cell is a connected patch of one colour, and in a
  huge array is no smaller than min_size. With four bands, add 36 bytes for each pixel on a chunk's edge;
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

from . import _georeferencing, _native
from ._forms import ChannelAxis
from ._georeferencing import Georeferencing, geometries, georeferenced, unwrap
from ._grid import Blocks, Grid, Layer, Task, source_of
from ._keywords import Keywords, changed, options, warn

__all__ = ["geodataframe", "measure", "polygons", "segment", "smooth"]

_Labels = NDArray[np.uint32]


def _filtered(task: Task, image: Blocks, masks: Blocks | None, work: Callable[..., Any]) -> Any:
    """Return the result of `work` on a chunk. It tries a small margin first, since hardly any climb leaves that."""
    for is_near in (True, False):
        source = task.load(task.chunk.surroundings(task.options, is_near), image, masks)
        if (result := work(source.raster, task.options, is_near)) is not None:
            return result


def _smooth(task: Task, image: Blocks, masks: Blocks | None) -> Any:
    """Return one smoothed chunk, as a masked array if the image is one."""
    smoothed = _filtered(task, image, masks, task.chunk.smooth)
    first = image.rows[0][0]
    if not any(np.ma.isMA(block) for row in image.rows for block in row):
        return smoothed.astype(first.dtype, copy=False)
    form = task.load(task.area, image, masks).form
    return replace(form, fill_value=getattr(first, "fill_value", form.fill_value)).restore(smoothed)


def _packed(labels: _Labels) -> bytes:
    """Compress the labels of a chunk. The labels of all chunks wait in memory at the same time."""
    return zlib.compress(labels.data, 1)


def _unpacked(packed: bytes, shape: tuple[int, ...]) -> _Labels:
    """Return the labels that `_packed` compressed."""
    return np.frombuffer(zlib.decompress(packed), np.uint32).reshape(shape)


def _parts(task: Task, image: Blocks, masks: Blocks | None) -> tuple[bytes, bytes]:
    """Return a chunk's connected parts, compressed, and the seams by which they join those of other chunks."""
    parts, seams = _filtered(task, image, masks, task.chunk.parts)
    return _packed(parts), seams


def _join(seams: list[bytes]) -> list[_Labels]:
    """Join the parts of all chunks. Returns a table for each chunk, with the label of each of its parts."""
    return _native.join(seams)


def _label(shape: tuple[int, ...], parts: bytes, table: _Labels) -> _Labels:
    """Return the labels of a chunk, by looking up its compressed parts in its table."""
    return table[_unpacked(parts, shape)]


def _graph(task: Task, image: Blocks, masks: Blocks | None, labels: Blocks, *, limits: Any) -> bytes:
    """Return a chunk's share of the region adjacency graph."""
    raster = task.load(task.area, image, masks).raster
    return task.chunk.graph(raster, labels.labels(task.chunk.labelled_surroundings()), limits, task.options)


def _cut_tables(graphs: list[bytes], tables: list[_Labels], *, keywords: Keywords) -> list[_Labels]:
    """Merge the regions, and return each chunk's table with the merged labels in place of the fine ones."""
    of_fine, warning = _native.cut_graphs(graphs, options(keywords))
    warn([warning], stacklevel=1)
    return [of_fine[table] for table in tables]


def _looked_up(grid: Grid, name: str, parts: str, tables: str) -> Layer:
    """Return the layer `name`, which labels each chunk from the keys `parts` and `tables`.

    A separate task picks each chunk's table, so that a worker is sent only the tables that it needs.
    """
    layer: Layer = {}
    for number, (index, shape) in enumerate(zip(grid.indices, product(*grid.image.chunks[:2]), strict=True)):
        table = (f"table-{name}", *index)
        layer[table] = (getitem, tables, number)
        layer[(name, *index)] = (partial(_label, shape), (parts, *index), table)
    return layer


def _split(grid: Grid, pairs: str, first: str, second: str) -> Layer:
    """Return a layer that splits each chunk's result under the key `pairs` into the keys `first` and `second`."""
    return {
        (name, *index): (getitem, (pairs, *index), half)
        for half, name in enumerate((first, second))
        for index in grid.indices
    }


def smooth(
    image: Any, *, mask: Any = None, nodata: float | None = None, channel_axis: ChannelAxis = "auto", **keywords: Any
) -> da.Array:
    """Smooth a chunked array lazily, as `modeseek.smooth` does and with its parameters.

    Unless `space` and `range` are both given, the call reads the array once to choose them.

    Returns
    -------
    dask.array.Array
        The smoothed image, in the shape and type of the input.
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
    """Segment a chunked array lazily, as `modeseek.segment` does and with its parameters for the filter and for a cut.

    Borders are not relaxed here, so for a photo the result equals that of `modeseek.segment` with relax=False.
    Regions can be merged only by colour, so a cut of a photo needs merge_by="color". With a cut, or unless
    `space`, `range` and `min_size` are all given, the call reads the array once to choose the automatic values.

    Returns
    -------
    dask.array.Array or DataArray
        The labels as uint32, from 1, with 0 for no data. Computing any of them filters every chunk, so store the
        result and read from there.
    """
    if others := sorted(keywords.keys() & {"superpixels", "preset", "colors", "palette", "curves", "detail", "paper"}):
        raise TypeError(f"{others[0]} needs the whole image in memory; use modeseek.segment")
    if keywords.get("relax"):
        raise ValueError("relaxing borders needs the whole image in memory; use modeseek.segment")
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
    return labels if grid.georeferencing is None else grid.georeferencing.on_labels(labels)


def _merged(grid: Grid, fine: da.Array, parts: str, tables: str, graph: Any) -> da.Array:
    """Return the labels of the cut, given the `fine` labels and the keys of the parts and tables that made them."""
    graphs, cut_tables, name = map(grid.name, ("graph", "cut", "merged"))
    # The pixels are read again once the fine labels are known. Else all would wait in memory.
    grid.image, grid.masks = bind((grid.image, grid.masks), Delayed(tables, fine.dask, layer=fine.name))

    def inputs(task: Task, _: object) -> tuple[Any, ...]:
        return *grid.pixels(task.area), grid.blocks(fine, task.chunk.labelled_surroundings())

    layer = grid.map(graphs, graph, inputs)
    layer[cut_tables] = (partial(_cut_tables, keywords=grid.options), list(layer), tables)
    layer |= _looked_up(grid, name, parts, cut_tables)
    return da.Array(grid.graph(name, layer, fine), name, fine.chunks, np.uint32)


def _label_array(labels: Any) -> tuple[da.Array, Georeferencing | None]:
    """Check an array or a DataArray of labels, and return it as a Dask array with any georeferencing."""
    labels, _, _, georeferencing = unwrap(labels, None, None)
    labels = da.asarray(labels)
    if labels.ndim != 2 or labels.dtype.kind not in "iu":
        raise TypeError(f"labels must be rows and columns of integers, not {labels.dtype} {labels.shape}")
    return labels, georeferencing


def _shapes(
    task: Task, labels: Blocks, *, stand_in: NDArray[Any], georeferencing: Georeferencing | None
) -> tuple[bytes, bytes]:
    """Run the first pass of measuring on a chunk. Returns its regions' geometry, and its labels compressed."""
    around = labels.labels(task.chunk.labelled_surroundings())
    return task.chunk.shapes(georeferenced(source_of(stand_in).raster, georeferencing), around, task.options), _packed(
        around
    )


def _complete(shapes: list[bytes]) -> list[bytes]:
    """Add up the geometry of the regions that cross chunks."""
    return _native.complete_shapes(shapes)


def _tally(task: Task, image: Blocks, masks: Blocks | None, labels: bytes, shapes: bytes) -> bytes:
    """Run the second pass of measuring on a chunk, which reads its pixels."""
    shape = tuple(stop - start for start, stop in task.chunk.labelled_surroundings())
    return task.chunk.tally(task.load(task.area, image, masks).raster, _unpacked(labels, shape), shapes, task.options)


def _frame(
    tallies: list[bytes], *, stand_in: NDArray[Any], georeferencing: Georeferencing | None, keywords: dict[str, Any]
) -> Any:
    """Add up the tallies of all chunks into a pandas DataFrame."""
    import pandas

    columns = _native.join_tallies(
        georeferenced(source_of(stand_in).raster, georeferencing), tallies, options(keywords)
    )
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
    """Measure the regions of a chunked array lazily, as `modeseek.measure` does. Label 0 is no region.

    Returns
    -------
    Delayed
        A pandas DataFrame with the columns of `Regions.stats`, and one row for each region.
    """
    grid = Grid(image, channel_axis, None, nodata, {"white": white, "threads": threads})
    labels, _ = _label_array(labels)
    if labels.shape != grid.shape:
        raise ValueError(f"labels must have the shape {grid.shape}, not {labels.shape}")
    labels = grid.aligned(labels)
    # Every task is sent the georeferencing, and none needs its long arrays of coordinates.
    known: dict[str, Any] = {
        "stand_in": grid.stand_in,
        "georeferencing": grid.georeferencing and replace(grid.georeferencing, coords={}),
    }
    steps = "first shapes kept complete picked tally measure".split()
    first, shapes, kept, complete, picked, tallies, name = (
        grid.name(step, labels, known["georeferencing"]) for step in steps
    )

    layer = grid.map(
        first, partial(_shapes, **known), lambda task, _: [grid.blocks(labels, task.chunk.labelled_surroundings())]
    )
    layer |= _split(grid, first, shapes, kept)
    layer[complete] = (_complete, [(shapes, *index) for index in grid.indices])
    layer |= {(picked, *index): (getitem, complete, number) for number, index in enumerate(grid.indices)}
    second = grid.map(tallies, _tally, lambda task, index: (*grid.pixels(task.area), (kept, *index), (picked, *index)))
    layer |= second | {name: (partial(_frame, keywords=grid.options, **known), list(second))}
    return Delayed(name, grid.graph(name, layer, labels))


def _runs(task: Task, labels: Blocks) -> bytes:
    """Return the labels of a chunk in run-length form."""
    return task.chunk.runs(labels.labels(task.area))


def _polygons(runs: list[bytes], *, simplify: float, georeferencing: Georeferencing | None) -> list[dict[str, Any]]:
    """Trace the GeoJSON geometry of each region from the runs of all chunks."""
    return geometries(_native.join_runs(runs, simplify), georeferencing)


def polygons(labels: Any, simplify: float = 0) -> Delayed:
    """Trace the polygons of the labels that `segment` gave, lazily. Borders may stray `simplify` pixels.

    Returns
    -------
    Delayed
        A list with one GeoJSON geometry for each region, in map coordinates if the labels are georeferenced.
    """
    return _delayed_polygons(*_label_array(labels), simplify)


def _delayed_polygons(labels: da.Array, georeferencing: Georeferencing | None, simplify: float) -> Delayed:
    """Return the delayed polygons of checked labels, under the given georeferencing."""
    # A bad `simplify` fails here, at the call, and not later in a worker.
    _native.join_runs([], simplify)
    grid = Grid(labels, None, None, None, {})
    labels = grid.aligned(labels)
    name = grid.name("polygons", simplify, georeferencing and georeferencing.transform)
    layer = grid.map(grid.name("runs"), _runs, lambda task, _: [grid.blocks(labels, task.area)])
    layer[name] = (partial(_polygons, simplify=simplify, georeferencing=georeferencing), list(layer))
    return Delayed(name, grid.graph(name, layer, labels))


def geodataframe(image: Any, labels: Any, simplify: float = 0, **keywords: Any) -> Delayed:
    """Return a delayed GeoDataFrame with the results of `measure` and `polygons`, in the image's coordinate system."""
    *_, georeferencing = unwrap(image, None, None)
    shapes = _delayed_polygons(_label_array(labels)[0], georeferencing, simplify)
    frame: Delayed = delayed(partial(_georeferencing.geodataframe, georeferencing=georeferencing))(
        measure(image, labels, **keywords), shapes
    )
    return frame
