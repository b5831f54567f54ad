"""The class `Regions`: an image with its labels, the results that follow from the two, and their pickles."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arrays import Source, as_array
from ._forms import ChannelAxis
from ._georeferencing import geodataframe, geometries
from ._keywords import Keywords, checked, options
from ._pooling import channels_last, majorities, means

# The version of the pickled state. Every later release must read it, and `_upgraded` converts the earlier ones.
_STATE_VERSION = 2
# The options that a pickle leaves out. Its labels are already merged, and its reader may have no GPU.
_NOT_PICKLED = ("regions", "merge", "device")


def pipeline_of_labels(
    source: Source, keywords: Keywords, labels: NDArray[Any], numbers: NDArray[Any] | None = None
) -> _native.Pipeline:
    """Return a pipeline whose regions are `labels`, which count from 1 without gaps.

    `numbers` holds the number that results show for each label, starting with label 0.
    """
    shown = [] if numbers is None else numbers[1:].tolist()
    compact = np.require(labels, np.uint32, ["C", "A"])
    return _native.Pipeline.of_labels(source.raster, options(keywords), compact, shown)


def _upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """Convert a pickled state of any earlier version to the present one."""
    if state["version"] > _STATE_VERSION:
        raise ValueError("this was pickled by a later release of modeseek; upgrade to read it")
    if state["version"] == _STATE_VERSION:
        return state
    # Version 1 kept these options apart, and stored no palette, which is therefore fitted again.
    moved = {name: state.get(name) for name in ("colors", "palette", "merge_by")}
    # Its regions were not relaxed, and so a cut or a sheet of them is not either.
    moved["relax"] = False
    moved["curves"] = False if state["curves"] is None else float(state["curves"])
    return {"dtype": None, "tracks": None} | state | {"options": state["options"] | moved, "stored_palette": None}


def labels_as(labels: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Convert labels to `dtype`, and raise ValueError if that type cannot hold them all."""
    converted = labels.astype(dtype, copy=False)
    if converted is not labels and not np.array_equal(converted, labels):
        raise ValueError(f"dtype {converted.dtype} cannot hold the labels from {labels.min()} to {labels.max()}")
    return converted


class Regions:
    """The regions of an image, as `measure` returns them. Each result is computed on first use.

    A pickle holds the image, the labels and the palette, and later releases open it.
    """

    def __init__(
        self, source: Source, keywords: Keywords, pipeline: _native.Pipeline, numbers: NDArray[Any] | None = None
    ) -> None:
        self._source = source
        self._keywords = keywords
        self._pipeline = pipeline
        # The number that results show for each label, starting with label 0, if the caller gave the labels.
        self._numbers = numbers
        # The type of `labels`, if the caller chose one.
        self._dtype: str | None = None
        # Each region's track, for a steady frame that was unpickled. Its pipeline knows no earlier frame.
        self._tracks: list[int] | None = None

    def _numbered(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Replace the pipeline's labels by the numbers that the caller gave them."""
        return labels if self._numbers is None else self._numbers[labels]

    @property
    def count(self) -> int:
        """The number of regions."""
        return self._pipeline.count()

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The label of each pixel's region, as rows and columns.

        Those of `segment` count from 1 in the order of each region's first pixel, and have its `dtype`. 0 is no data,
        or the background of the preset "count". For a georeferenced DataArray they are a DataArray too, with the same
        coordinates.
        """
        labels = self._numbered(self._pipeline.labels(False))
        labels = labels if self._dtype is None else labels_as(labels, self._dtype)
        return (
            labels if self._source.form.georeferencing is None else self._source.form.georeferencing.on_labels(labels)
        )

    @cached_property
    def painted(self) -> NDArray[Any]:
        """The image with each region in its mean or its palette colour, in the shape and type of the input.

        With a given `palette`, or with the preset "trace", it is 8-bit RGB.
        """
        form, image = self._source.form, self._pipeline.painted()
        return form.restore_bands(image) if self._pipeline.paints_in_srgb() else form.restore(image)

    @cached_property
    def outlines(self) -> NDArray[Any]:
        """The input with the borders between regions drawn on it."""
        return self._source.form.restore(self._pipeline.outlines())

    @cached_property
    def stats(self) -> dict[str, NDArray[Any]]:
        """The measurements of the regions, as a dict of columns with one row for each region.

        The columns are those of the command's --stats. `pandas.DataFrame` takes the dict.
        """
        columns = self._pipeline.stats() | ({} if self._tracks is None else {"track": self._tracks})
        return {name: np.asarray(column) for name, column in columns.items()}

    @cached_property
    def adjacency(self) -> NDArray[np.int64]:
        """A row for each pair of neighbours: the lower label, the higher, and the length of their border in pixels."""
        rows = self._pipeline.adjacency()
        rows[:, :2] = self._numbered(rows[:, :2])
        return rows

    @cached_property
    def edge_index(self) -> NDArray[np.int64]:
        """The neighbours as PyTorch Geometric takes them: two rows of indices into `stats`, from 0.

        The pairs of `adjacency` come first, and then the same pairs reversed.
        """
        pairs = self._pipeline.adjacency()[:, :2].T - 1
        return np.ascontiguousarray(np.hstack([pairs, pairs[::-1]]))

    def pool(self, features: ArrayLike, *, channel_axis: ChannelAxis = "auto", majority: bool = False) -> NDArray[Any]:
        """Return each region's mean of a feature map, such as a neural network's.

        Parameters
        ----------
        features
            An array or a tensor of rows and columns, with or without channels. It covers the whole image, at any
            resolution. Each cell counts by the area that it shares with the region, and a NaN makes that mean NaN.
        channel_axis
            The axis of the channels. "auto" takes the first or the last, whichever leaves a grid that is square or has
            the image's proportions. It raises ValueError if both do, or neither.
        majority
            Take a map of integer classes, and return the class that covers most of each region. A tie goes to the
            lowest.

        Returns
        -------
        ndarray
            One row for each region, in the order of `stats`. It has a column for each channel, if there are channels.
        """
        labels = self._pipeline.labels(False)
        grid = channels_last(as_array(features, "features"), channel_axis, labels.shape)
        return (majorities if majority else means)(labels, self.count, grid)

    def polygons(self, simplify: float = 0, *, finest: "Regions | None" = None) -> list[dict[str, Any]]:
        """Return the outline of each region as a GeoJSON geometry, which `shapely.geometry.shape` takes.

        Points are (x, y) in pixels, or in map coordinates for a georeferenced image. A region of several pieces, which
        only the labels given to `measure` can have, is a MultiPolygon.

        Parameters
        ----------
        simplify
            How many pixels a border may stray from the pixels' edges. A larger value gives fewer points, and
            neighbours still fit exactly.
        finest
            The finest of several cuts of one image. If each cut is given it, their simplified polygons nest exactly.
        """
        pieces = self._pipeline.polygons(simplify, None if finest is None else finest._pipeline)
        return geometries(pieces, self._source.form.georeferencing)

    def geodataframe(self, simplify: float = 0, *, finest: "Regions | None" = None) -> Any:
        """Return `stats` and `polygons` as a GeoDataFrame, with the image's coordinate system. It needs GeoPandas."""
        return geodataframe(self.stats, self.polygons(simplify, finest=finest), self._source.form.georeferencing)

    def svg(self, simplify: float | None = None, *, stacked: bool = False, drop_ground: bool = False) -> str:
        """Return the painted image as SVG. With a palette, each colour is a layer.

        Parameters
        ----------
        simplify
            How many pixels the polygons may stray, 1 by default. Regions with `curves` are drawn as those instead.
        stacked
            Lay the colours over each other, rather than side by side. It needs a palette.
        drop_ground
            Leave out the colour of the background. It needs a palette.
        """
        if not (stacked or drop_ground):
            return self._pipeline.svg(simplify)
        layout = checked({"stacked": stacked, "drop_ground": drop_ground})
        return self._pipeline.with_options(options(self._keywords | layout)).svg(simplify)

    def sheet(self) -> str:
        """Return a paint-by-numbers sheet with its legend, as SVG. It needs `colors` or a `palette`."""
        return self._pipeline.sheet()

    def sheet_pdf(self) -> bytes:
        """Return the `sheet` as the bytes of a PDF file. Its legend omits words not in Western European letters."""
        return self._pipeline.sheet_pdf()

    def coco(self, *, image_id: int = 1, category_id: int = 1, first_id: int = 1) -> list[dict[str, Any]]:
        """Return a COCO annotation with an exact run-length mask for each region. `json.dump` takes the list.

        Parameters
        ----------
        image_id, category_id
            The ids of the image and of the category, which every annotation gets.
        first_id
            The id of the first annotation. The others count up from it, so that several images can share a data set.
        """
        size = self.labels.shape
        columns = (self.stats[name].tolist() for name in ("area", "min_x", "min_y", "max_x", "max_y"))
        rows = zip(self._pipeline.coco_masks(), *columns, strict=True)
        return [
            {
                "id": number,
                "image_id": image_id,
                "category_id": category_id,
                "segmentation": {"size": list(size), "counts": counts},
                "area": area,
                "bbox": [left, top, right - left + 1, bottom - top + 1],
                "iscrowd": 0,
            }
            for number, (counts, area, left, top, right, bottom) in enumerate(rows, first_id)
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _STATE_VERSION,
            "image": self._source.to_state(),
            "options": {name: value for name, value in self._keywords.items() if name not in _NOT_PICKLED},
            "labels": self._pipeline.labels(False),
            "stored_palette": self._pipeline.stored_palette(),
            "numbers": self._numbers,
            "dtype": self._dtype,
            "tracks": self._tracks or self._pipeline.tracks(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = _upgraded(state)
        source = Source.from_state(state["image"])
        pipeline = pipeline_of_labels(source, state["options"], state["labels"], state["numbers"])
        if state["stored_palette"] is not None:
            pipeline = pipeline.with_stored_palette(state["stored_palette"])
        Regions.__init__(self, source, state["options"], pipeline, state["numbers"])
        self._dtype, self._tracks = state["dtype"], state["tracks"]

    def __repr__(self) -> str:
        return f"<modeseek.Regions of {self.count} regions>"

    def _repr_png_(self) -> bytes:
        return self._pipeline.preview()


# Pickles then name the class by its public path, and survive a move to another file.
Regions.__module__ = "modeseek"
