"""An image with its labels, and the results that follow from the two."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._arrays import Source
from ._georeferencing import geodataframe, geometries
from ._keywords import Keywords, checked, options

# The version of the pickled state. Every later release must read it.
_STATE_VERSION = 1


def pipeline_of_labels(
    source: Source, keywords: Keywords, labels: NDArray[Any], numbers: NDArray[Any] | None = None
) -> _native.Pipeline:
    """`numbers` are the caller's own for each label, 0 included."""
    own = [] if numbers is None else numbers[1:].tolist()
    return _native.Pipeline.of_labels(source.raster, options(keywords), np.require(labels, np.uint32, ["C", "A"]), own)


def labels_as(labels: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    converted = labels.astype(dtype, copy=False)
    if converted is not labels and not np.array_equal(converted, labels):
        raise ValueError(f"dtype {converted.dtype} cannot hold the labels from {labels.min()} to {labels.max()}")
    return converted


class Regions:
    """An image's regions, as `measure` returns them. Each result is computed on first use."""

    def __init__(
        self, source: Source, keywords: Keywords, pipeline: _native.Pipeline, numbers: NDArray[Any] | None = None
    ) -> None:
        self._source = source
        self._keywords = keywords
        self._pipeline = pipeline
        # The caller's own number for each label, 0 included.
        self._numbers = numbers
        # That of the labels, if the caller chose one.
        self._dtype: str | None = None
        # Those of a frame that was unpickled, and so has no frame before it.
        self._tracks: list[int] | None = None

    def _numbered(self, labels: NDArray[Any]) -> NDArray[Any]:
        return labels if self._numbers is None else self._numbers[labels]

    @property
    def count(self) -> int:
        """The number of regions."""
        return self._pipeline.count()

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The region of each pixel. `segment` gives its `dtype`, from 1 in order of first pixel, and 0 for no data.

        For a DataArray on a map it is a DataArray too, with the same coordinates and system.
        """
        labels = self._numbered(self._pipeline.labels(False))
        labels = labels if self._dtype is None else labels_as(labels, self._dtype)
        return (
            labels if self._source.form.georeferencing is None else self._source.form.georeferencing.on_labels(labels)
        )

    @cached_property
    def painted(self) -> NDArray[Any]:
        """Each region in the mean of its input pixels, in the input's shape and type. With a palette or traced, RGB."""
        form = self._source.form
        picture = self._pipeline.painted()
        is_srgb = self._keywords.get("palette") is not None or "preset" in self._keywords
        return form.restore_bands(picture) if is_srgb else form.restore(picture)

    @cached_property
    def outlines(self) -> NDArray[Any]:
        """The input with the borders between regions drawn on it."""
        return self._source.form.restore(self._pipeline.outlines())

    @cached_property
    def stats(self) -> dict[str, NDArray[Any]]:
        """The columns of the command's --stats, one row per region. `pandas.DataFrame` takes it."""
        columns = self._pipeline.stats() | ({} if self._tracks is None else {"track": self._tracks})
        return {name: np.asarray(column) for name, column in columns.items()}

    @cached_property
    def adjacency(self) -> NDArray[np.int64]:
        """One row per pair of neighbours: the lower label, the higher, and the pixel edges they share."""
        rows = self._pipeline.adjacency()
        rows[:, :2] = self._numbered(rows[:, :2])
        return rows

    @cached_property
    def edge_index(self) -> NDArray[np.int64]:
        """The neighbours as PyTorch Geometric takes them: two rows of indices into `stats`, from 0.

        The pairs of `adjacency` come first, and then the same the other way round.
        """
        pairs = self._pipeline.adjacency()[:, :2].T - 1
        return np.ascontiguousarray(np.hstack([pairs, pairs[::-1]]))

    def polygons(self, simplify: float = 0, *, finest: "Regions | None" = None) -> list[dict[str, Any]]:
        """One GeoJSON geometry per region, in pixels or on the map, with x first. `shapely.geometry.shape` takes each.

        Borders may stray `simplify` pixels, and neighbours still fit exactly. A region of several pieces,
        which only the caller's own labels can have, is a MultiPolygon. Give several cuts the `finest` of them,
        and their polygons nest exactly.
        """
        return geometries(
            self._pipeline.polygons(simplify, None if finest is None else finest._pipeline),
            self._source.form.georeferencing,
        )

    def geodataframe(self, simplify: float = 0, *, finest: "Regions | None" = None) -> Any:
        """The `stats` and the `polygons` with their coordinate system. It needs GeoPandas."""
        return geodataframe(self.stats, self.polygons(simplify, finest=finest), self._source.form.georeferencing)

    def svg(self, simplify: float | None = None, *, stacked: bool = False, drop_ground: bool = False) -> str:
        """The painted picture as SVG: its curves, or else polygons that may stray `simplify` pixels, 1 by default.

        With inks, each is a layer. `stacked` lays those over each other, and `drop_ground` leaves out the background's.
        """
        if not (stacked or drop_ground):
            return self._pipeline.svg(simplify)
        layout = checked({"stacked": stacked, "drop_ground": drop_ground})
        return self._pipeline.with_options(options(self._keywords | layout)).svg(simplify)

    def sheet(self) -> str:
        """A paint-by-numbers sheet with its legend, as SVG. It needs `colors` or a `palette`."""
        return self._pipeline.sheet()

    def sheet_pdf(self) -> bytes:
        """The same as a PDF file. Its legend leaves out any word that is not in Western European letters."""
        return self._pipeline.sheet_pdf()

    def coco(self, *, image_id: int = 1, category_id: int = 1, first_id: int = 1) -> list[dict[str, Any]]:
        """One COCO annotation per region, with an exact run-length mask. `json.dump` takes them.

        Their ids count up from `first_id`, so that those of several images can go in one data set.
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
        settings = self._pipeline.settings()
        # Paper joins the regions anew, by the inks that these give.
        regions = self._pipeline
        if "paper" in self._keywords:
            regions = regions.with_options(options(self._keywords | {"paper": None}))
        # The result is the same on any device, and the reader may have no GPU.
        left_out = ("colors", "palette", "curves", "regions", "merge", "merge_by", "device")
        return {
            "version": _STATE_VERSION,
            "image": self._source.to_state(),
            "options": {name: value for name, value in self._keywords.items() if name not in left_out},
            "labels": regions.labels(False),
            "colors": settings["colors"],
            "palette": self._keywords.get("palette"),
            "curves": settings["curves"],
            "numbers": self._numbers,
            "dtype": self._dtype,
            "tracks": self._tracks or self._pipeline.tracks(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > _STATE_VERSION:
            raise ValueError("this was pickled by a later release of modeseek; upgrade to read it")
        source = Source.from_state(state["image"])
        curves = None if state["curves"] is None else float(state["curves"])
        keywords = checked(state["options"] | {"colors": state["colors"], "curves": curves})
        if "preset" in keywords and curves is None:
            keywords["curves"] = False
        keywords |= {} if state["palette"] is None else {"palette": state["palette"]}
        pipeline = pipeline_of_labels(source, keywords, state["labels"], state["numbers"])
        Regions.__init__(self, source, keywords, pipeline, state["numbers"])
        self._dtype, self._tracks = state.get("dtype"), state.get("tracks")

    def __repr__(self) -> str:
        return f"<modeseek.Regions of {self.count} regions>"

    def _repr_png_(self) -> bytes:
        return self._pipeline.preview()


# Pickles name the class by its public path, which stays.
Regions.__module__ = "modeseek"
