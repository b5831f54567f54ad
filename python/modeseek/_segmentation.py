"""The class `Segmentation`, which adds the modes, further cuts and cut-outs to `Regions`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arrays import Source
from ._keywords import Keywords, changed, checked, options, warn
from ._linkage import linkage_matrix
from ._regions import Regions, pipeline_of_labels

MergeBy = Literal["auto", "objects", "color"]
MarkName = Literal["keep", "drop", "box", "drop_box", "keep_stroke", "drop_stroke"]
Mark = tuple[str, ArrayLike]

# The names that `Segmentation.settings` holds whenever the library has a value for them.
_ALWAYS_REPORTED = ("preset", "space", "range", "min_size")
# The names that it holds only if the library chose their value for the caller.
_REPORTED_IF_CHOSEN = ("spatial", "kernel", "max_steps", "fast", "detail", "colors")


def _rows(name: str, values: ArrayLike, length: int) -> list[Mark]:
    """Return a prompt named `name` for each point or box in `values`, where each has `length` numbers."""
    given = np.asarray(values, float)
    if given.size and given.shape[-1:] != (length,):
        shape = "pairs of x and y" if length == 2 else "left, top, right and bottom"
        raise ValueError(f"{name} must be {shape}, not {values!r}")
    return [(name, row) for row in given.reshape(-1, length).tolist()]


def cutout_options(
    keywords: Keywords,
    keep: ArrayLike,
    drop: ArrayLike,
    box: ArrayLike,
    drop_box: ArrayLike,
    marks: Iterable[Mark],
    **look: Any,
) -> _native.Options:
    """Build the options for a cut-out. The boxes come first, so that the clicks and then `marks` correct them."""
    in_order = [(name, np.asarray(numbers, float).ravel().tolist()) for name, numbers in marks]
    if unknown := {name for name, _ in in_order} - set(get_args(MarkName)):
        raise ValueError(f"a mark must be one of {get_args(MarkName)}, not {unknown.pop()!r}")
    boxes = [*_rows("box", box, 4), *_rows("drop_box", drop_box, 4)]
    every = [*boxes, *_rows("keep", keep, 2), *_rows("drop", drop, 2), *in_order]
    return options(keywords | checked(look), every)


def settled(source: Source, given: Keywords, pipeline: _native.Pipeline, dtype: DTypeLike) -> "Segmentation":
    """Wrap a pipeline that was made with the `given` keywords.

    The result keeps the library's settings in place of any preset and automatic value. Its cuts and its pickles then
    use the very same values, also in a later release.
    """
    settings = pipeline.settings()

    def is_chosen(name: str) -> bool:
        if name in given:
            return bool(given[name] == "auto")
        return settings[name] is True if name in ("fast", "detail") else "preset" in given

    chosen = list(filter(is_chosen, _REPORTED_IF_CHOSEN))
    keywords = changed(given, settings | {"steady": None})
    # The settings say only whether detail is kept, and not where. They say that curves are off by having no value.
    keywords["detail"] = given.get("detail") or settings["detail"]
    keywords["curves"] = False if settings["curves"] is None else settings["curves"]
    return Segmentation(source, keywords, pipeline, chosen, np.dtype(dtype).str)


class Segmentation(Regions):
    """The regions of an image, as `segment` and `cut` return them. Each result is computed on first use.

    A pickle holds the image, the labels, the palette and the settings, and later releases open it. It does not hold the
    modes, so `smoothed` or another cut then filters the image again, once.
    """

    def __init__(
        self, source: Source, keywords: Keywords, pipeline: _native.Pipeline, chosen: list[str], dtype: str | None
    ) -> None:
        super().__init__(source, keywords, pipeline)
        # The pipeline that further cuts start from. After unpickling, `_pipeline` holds only the merged labels.
        self._fine = pipeline
        self._dtype = dtype
        # The names of `_REPORTED_IF_CHOSEN` that `settings` holds.
        self._chosen = chosen

    def cut(
        self,
        *,
        regions: int | None = None,
        merge: float | None = None,
        merge_by: MergeBy | None = None,
        colors: int | Literal["all"] | None = None,
        palette: Any = None,
        curves: bool | None = None,
        simplify: float | None = None,
        paper: str | None = None,
    ) -> "Segmentation":
        """Merge the fine regions to another level of their hierarchy, or paint them anew, without filtering again.

        Every cut starts from the fine regions, so it may be finer than this one, and all cuts nest. With neither
        `regions` nor `merge`, nothing is merged. The other parameters stay as they were unless they are given.

        Parameters
        ----------
        regions
            The number of regions. If no cut has that many, the nearest is taken, with a warning.
        merge
            The strength of the strongest border to remove, from 0 (none) to 1 (all). A larger value gives fewer
            regions.
        merge_by
            Which neighbours merge first: "objects" uses a model of what people tell apart, and "color" takes the pair
            that adds the least variance. "auto" is "color" in the space "raw", and else "objects".
        colors
            The largest number of colours in a palette that is fitted to the image. "all" paints each region in its
            own mean colour.
        palette
            The colours to paint with: hex strings; RGB or RGBA rows of integers, or of floats from 0 to 1; a dict from
            names to such colours; the path of a palette file; or an image.
        curves
            Smooth the borders in `painted` and `svg`.
        simplify
            How many pixels those curves, or else the polygons in `svg`, may stray. It is 1 at first, and a larger
            value is smoother.
        paper
            The size of `sheet` and `svg`: "a4", "a3", "letter", or a size such as "300x400mm". The regions become
            areas of one palette colour, each with room for its number and a brush.

        Returns
        -------
        Segmentation
            A new result, which shares the image and the modes with this one.
        """
        given = {name: value for name, value in locals().items() if name != "self"}
        # Curves that are already there keep their tolerance, unless `simplify` gives a new one.
        if self._keywords["curves"] is not False and (curves is None or curves):
            given["curves"] = None if simplify is None else True
        # "auto" must reach the library here, since it replaces an earlier choice.
        changes = {"regions": None, "merge": None} | checked(given) | ({"merge_by": merge_by} if merge_by else {})
        keywords = changed(self._keywords, changes)
        pipeline = self._fine.with_options(options(keywords))
        pipeline.count()
        warn(pipeline.warnings(True), stacklevel=2)
        return Segmentation(self._source, keywords, pipeline, self._chosen, self._dtype)

    def cutout(
        self,
        keep: ArrayLike = (),
        drop: ArrayLike = (),
        *,
        box: ArrayLike = (),
        drop_box: ArrayLike = (),
        marks: Iterable[Mark] = (),
        keep_rest: bool = False,
        trim: bool = False,
        canvas: tuple[int, int] | str | None = None,
        margin: int | str | None = None,
        background: Any = None,
    ) -> NDArray[Any]:
        """Cut objects out of the image. `modeseek.cutout` describes the parameters and the result.

        The first call builds the hierarchy of regions or runs the model, and further calls are quick.
        """
        look = {"keep_rest": keep_rest, "trim": trim, "canvas": canvas, "margin": margin, "background": background}
        native = cutout_options(self._keywords, keep, drop, box, drop_box, marks, **look)
        result = self._fine.with_options(native).cutout()
        return self._source.form.restore_bands(result).astype(self._source.form.dtype, copy=False)

    @property
    def settings(self) -> dict[str, Any]:
        """The `space`, `range` and `min_size` that were used, and the filter's values that a preset or "auto" chose.

        Passing them back to `segment` as keywords gives the same fine regions.
        """
        settings = self._fine.settings()
        return {name: settings[name] for name in (*_ALWAYS_REPORTED, *self._chosen) if settings[name] is not None}

    @cached_property
    def smoothed(self) -> NDArray[Any]:
        """The image after mean shift filtering, as `modeseek.smooth` returns it."""
        return self._source.form.restore(self._fine.smoothed())

    @cached_property
    def positions(self) -> NDArray[np.float32]:
        """The x and y of the mode that each pixel climbs to, in pixels, with NaN for no data.

        Its shape is (rows, columns, 2). The first use filters the image again.
        """
        return self._fine.positions()

    @cached_property
    def linkage(self) -> NDArray[np.float64]:
        """The hierarchy of the fine regions as SciPy's linkage matrix, for `fcluster` and `dendrogram`.

        Leaf i is the fine region with the label i + 1, and `cut()` gives those labels. A height is the strength that
        `merge` takes, changed by about 1e-9 so that no two are equal. Parts of the image that do not touch join
        last, at a height of 2.
        """
        return linkage_matrix(self._fine.merges(), int(self._fine.labels(True).max()))

    def __getstate__(self) -> dict[str, Any]:
        state, fine_labels = super().__getstate__(), self._fine.labels(True)
        is_unmerged = np.array_equal(fine_labels, state["labels"])
        return state | {"fine_labels": None if is_unmerged else fine_labels, "chosen": self._chosen}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        fine_labels = state["labels" if state["fine_labels"] is None else "fine_labels"]
        self._fine = pipeline_of_labels(self._source, self._keywords, fine_labels)
        self._chosen = state["chosen"]

    def __repr__(self) -> str:
        return f"<modeseek.Segmentation of {self.count} regions, {self.settings}>"


# Pickles then name the class by its public path, and survive a move to another file.
Segmentation.__module__ = "modeseek"
