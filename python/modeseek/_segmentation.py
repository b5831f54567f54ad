"""The result of `segment`."""

import warnings
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Form

MergeBy = Literal["auto", "objects", "color"]


def check_cut(regions: int | None, merge: float | None) -> None:
    if regions is not None and merge is not None:
        raise ValueError("give regions or merge, not both")


class Segmentation:
    """An image's regions, as `segment` and `cut` return them. Each result is computed on first use."""

    def __init__(
        self,
        fine: _native.Segmentation,
        form: Form,
        regions: int | None,
        merge: float | None,
        merge_by: MergeBy,
        colors: int | None,
    ) -> None:
        self._fine = fine
        self._form = form
        self._merge_by = merge_by
        self._colors = colors
        self._regions = fine.cut(regions, merge, merge_by, colors)
        if regions is not None and self.count != regions:
            limit = "fine regions" if self.count < regions else "separate pieces"
            warnings.warn(f"regions is {regions}, and the image has {self.count} {limit}", stacklevel=3)

    def cut(
        self,
        *,
        regions: int | None = None,
        merge: float | None = None,
        merge_by: MergeBy | None = None,
        colors: int | None = None,
    ) -> "Segmentation":
        """Merge the fine regions, without filtering again. Cuts nest, and may be finer than this one.

        Parameters
        ----------
        regions
            Exactly this many regions, or with a warning the nearest count that exists.
        merge
            Merge across borders up to this strength, from 0 (none) to 1 (all).
        merge_by
            "objects" ranks neighbours by a model of what people tell apart, and "color" by least added
            variance. "auto" is color in raw, and else objects. By default it stays as it was.
        colors
            Paint with at most this many colours. By default it stays as it was.
        """
        check_cut(regions, merge)
        colors = self._colors if colors is None else colors
        return Segmentation(self._fine, self._form, regions, merge, merge_by or self._merge_by, colors)

    @property
    def count(self) -> int:
        """The number of regions."""
        return self._regions.count()

    @property
    def settings(self) -> dict[str, Any]:
        """The space, range and min_size that were used. Passing them back gives the same result."""
        return self._fine.settings()

    @cached_property
    def labels(self) -> NDArray[np.uint32]:
        """The region of each pixel, from 1 in order of first pixel. 0 means no data."""
        return self._regions.labels()

    @cached_property
    def smoothed(self) -> NDArray[Any]:
        """The filtered image, in the input's shape and type."""
        return self._form.restore(self._fine.smoothed())

    @cached_property
    def painted(self) -> NDArray[Any]:
        """Each region in the mean of its input pixels, in the input's shape and type."""
        return self._form.restore(self._regions.painted())

    @cached_property
    def outlines(self) -> NDArray[Any]:
        """The input with the borders between regions drawn on it."""
        return self._form.restore(self._regions.outlines())

    @cached_property
    def stats(self) -> dict[str, NDArray[Any]]:
        """The columns of the command's --stats, one row per region. `pandas.DataFrame` takes it."""
        return {name: np.asarray(column) for name, column in self._regions.stats().items()}

    @cached_property
    def adjacency(self) -> NDArray[np.int64]:
        """One row per pair of neighbours: the lower label, the higher, and the pixel edges they share."""
        return self._regions.adjacency()

    def polygons(self, simplify: float = 0) -> list[dict[str, Any]]:
        """One GeoJSON geometry per region, in pixels, with x first. `shapely.geometry.shape` takes each.

        Borders may stray `simplify` pixels, and neighbours still fit exactly.
        """
        return [{"type": "Polygon", "coordinates": rings} for rings in self._regions.polygons(simplify)]

    def __reduce__(self) -> str:
        raise TypeError("a Segmentation cannot be pickled; send its labels or other arrays instead")

    def __repr__(self) -> str:
        return f"<modeseek.Segmentation of {self.count} regions, {self.settings}>"

    def _repr_png_(self) -> bytes:
        return self._regions.preview()
