"""The result of `segment`."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arrays import Source
from ._keywords import Keywords, changed, checked, options, warn
from ._regions import Regions, pipeline_of_labels

MergeBy = Literal["auto", "objects", "color"]
MarkName = Literal["keep", "drop", "box", "keep_stroke", "drop_stroke"]
Mark = tuple[str, ArrayLike]

_CUTS = ("regions", "merge")
# What `settings` always holds, and what it holds if a preset chose it.
_ALWAYS_SETTLED = ("space", "range", "min_size")
_OF_PRESET = ("spatial", "kernel", "max_steps", "fast")


def _rows(name: str, values: ArrayLike, length: int) -> list[Mark]:
    given = np.asarray(values, float)
    if given.size and given.shape[-1:] != (length,):
        shape = "pairs of x and y" if length == 2 else "left, top, right and bottom"
        raise ValueError(f"{name} must be {shape}, not {values!r}")
    return [(name, row) for row in given.reshape(-1, length).tolist()]


def cutout_options(
    keywords: Keywords, keep: ArrayLike, drop: ArrayLike, box: ArrayLike, marks: Iterable[Mark], **look: Any
) -> _native.Options:
    """With the boxes first, which clicks then correct."""
    in_order = [(name, np.asarray(numbers, float).ravel().tolist()) for name, numbers in marks]
    if unknown := {name for name, _ in in_order} - set(get_args(MarkName)):
        raise ValueError(f"a mark must be one of {get_args(MarkName)}, not {unknown.pop()!r}")
    every = [*_rows("box", box, 4), *_rows("keep", keep, 2), *_rows("drop", drop, 2), *in_order]
    return options(keywords | checked(look), every)


def settled(source: Source, given: Keywords, pipeline: _native.Pipeline, dtype: DTypeLike) -> "Segmentation":
    """The result of a pipeline that was made with the `given` keywords."""
    settings = pipeline.settings()
    del settings["merge_by"]
    chosen = [name for name in _OF_PRESET if given.get(name) == "auto" or ("preset" in given and name not in given)]
    if settings["fast"] == "regions" and "fast" not in chosen:
        chosen.append("fast")
    keywords = {name: value for name, value in given.items() if name not in ("preset", "exact", "steady")}
    if settings.pop("detail") and "detail" not in given:
        settings["detail"] = True
        chosen.append("detail")
    # That preset is a method too, which no other keyword stands for.
    if given.get("preset") == "trace":
        settings |= {"preset": "trace", "curves": settings["curves"] or False}
    return Segmentation(source, keywords | settings, pipeline, chosen, np.dtype(dtype).str)


class Segmentation(Regions):
    """An image's regions, as `segment` and `cut` return them. Each result is computed on first use.

    It pickles as its image, labels and options. What needs the modes then filters the image again, once.
    """

    def __init__(
        self, source: Source, keywords: Keywords, pipeline: _native.Pipeline, chosen: list[str], dtype: str | None
    ) -> None:
        super().__init__(source, keywords, pipeline)
        # The pipeline of the fine regions. It differs only after unpickling, which gives a cut's labels as they are.
        self._fine = pipeline
        self._dtype = dtype
        # The further keywords that the caller left to a preset or to "auto".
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
            Paint with at most this many colours, or with "all". This and the following stay as they were by default.
        palette
            Paint with these colours: hex strings, or RGB or RGBA rows of integers or of floats from 0 to 1;
            a dict from names to such; the path of a palette file; or a picture.
        curves
            Smooth borders, in `painted` and `svg`.
        simplify
            How many pixels those curves, or else the polygons in `svg`, may stray; 1 at first. Larger is smoother.
        paper
            The size of `sheet` and `svg`: "a4", "a3", "letter" or such as "300x400mm". The regions become areas of
            one ink, each with room for its number and a brush.
        """
        given = {name: value for name, value in locals().items() if name != "self"}
        keywords = {name: value for name, value in self._keywords.items() if name not in _CUTS}
        if merge_by is not None:
            keywords.pop("merge_by", None)
        # Curves that are there stay as they are, or stray as far as they are now told to.
        if keywords.get("curves") is not None and keywords["curves"] is not False and (curves is None or curves):
            given["curves"] = None if simplify is None else True
        keywords = changed(keywords, checked(given))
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
        marks: Iterable[Mark] = (),
        keep_rest: bool = False,
        trim: bool = False,
        background: Any = None,
    ) -> NDArray[Any]:
        """As `modeseek.cutout`. The first call builds the merge tree or runs the model, and further ones are quick."""
        native = cutout_options(
            self._keywords, keep, drop, box, marks, keep_rest=keep_rest, trim=trim, background=background
        )
        picture = self._fine.with_options(native).cutout()
        return self._source.form.restore_bands(picture).astype(self._source.form.dtype, copy=False)

    @property
    def settings(self) -> dict[str, Any]:
        """The space, range and min_size that were used, and whatever else a preset or "auto" chose for the filter.

        Passing them back gives the same result.
        """
        settings = self._fine.settings()
        method = {"preset": "trace"} if "preset" in self._keywords else {}
        return method | {name: settings[name] for name in (*_ALWAYS_SETTLED, *self._chosen)}

    @cached_property
    def smoothed(self) -> NDArray[Any]:
        """The filtered image, in the input's shape and type."""
        return self._source.form.restore(self._fine.smoothed())

    @cached_property
    def positions(self) -> NDArray[np.float32]:
        """The x and y of each pixel's mode, as rows by columns by 2, with NaN for no data. It filters again."""
        return self._fine.positions()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # The fine labels stand for themselves.
        state["options"].pop("superpixels", None)
        fine_labels = self._fine.labels(True)
        return state | {
            "fine_labels": None if np.array_equal(fine_labels, state["labels"]) else fine_labels,
            "merge_by": self._keywords.get("merge_by", "auto"),
            "chosen": self._chosen,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._keywords |= checked({"merge_by": state["merge_by"]})
        fine_labels = state["labels" if state["fine_labels"] is None else "fine_labels"]
        self._fine = pipeline_of_labels(self._source, self._keywords, fine_labels)
        self._chosen = state["chosen"]

    def __repr__(self) -> str:
        return f"<modeseek.Segmentation of {self.count} regions, {self.settings}>"


# Pickles name the class by its public path, which stays.
Segmentation.__module__ = "modeseek"
