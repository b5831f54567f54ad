"""The result of `segment`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._advice import check_count, is_auto
from ._arrays import Source
from ._look import Look
from ._regions import Regions, labels_of_array

MergeBy = Literal["auto", "objects", "color"]


def check_cut(regions: int | None, merge: float | None) -> None:
    if regions is not None and merge is not None:
        raise ValueError("give regions or merge, not both")


def _pixels(points: ArrayLike, size: tuple[int, ...]) -> list[list[int]]:
    given = np.asarray(points, float)
    if given.size and given.shape[-1:] != (2,):
        raise ValueError(f"points must be pairs of x and y, not {points!r}")
    height, width = size
    for x, y in given.reshape(-1, 2):
        if not (0 <= x < width and 0 <= y < height):
            raise ValueError(f"the point {x:g},{y:g} is outside the picture, which is {width}×{height}")
    return [[int(x), int(y)] for x, y in given.reshape(-1, 2)]


@dataclass
class Fine:
    """What all cuts of one image share."""

    source: Source
    # With the automatic ones settled.
    keywords: dict[str, Any]
    labels: _native.Labels
    # None after unpickling, until they are needed.
    known_modes: _native.Modes | None
    # The further keywords that the caller left to a preset or to "auto".
    chosen: list[str]
    trees: dict[str, _native.Tree] = field(default_factory=dict)

    def filter(self, *, keep_positions: bool = False) -> _native.Modes:
        return _native.Modes(self.source.raster, _native.Options(self.keywords), keep_positions)

    def modes(self) -> _native.Modes:
        self.known_modes = self.known_modes or self.filter()
        return self.known_modes

    def cut(self, regions: int | None, merge: float | None, merge_by: MergeBy, look: Look) -> "Segmentation":
        """Warns at the line that called this method's caller."""
        if not is_auto(merge_by) and merge_by not in ("objects", "color"):
            kind = ValueError if isinstance(merge_by, str) else TypeError
            raise kind(f"merge_by must be auto, objects or color, not {merge_by!r}")
        labels = self.labels
        if regions is not None:
            labels = self.tree(merge_by).cut_at_count(regions)
            check_count("regions", regions, labels.count(), "fine regions", stacklevel=3)
        elif merge is not None:
            labels = self.tree(merge_by).cut_at_strength(merge)
        return Segmentation(self, labels, merge_by, look)

    def tree(self, merge_by: MergeBy) -> _native.Tree:
        if is_auto(merge_by):
            merge_by = "color" if self.keywords["space"] == "raw" else "objects"
        if merge_by not in self.trees:
            self.trees[merge_by] = self.modes().tree(self.labels, merge_by)
        return self.trees[merge_by]


class Segmentation(Regions):
    """An image's regions, as `segment` and `cut` return them. Each result is computed on first use.

    It pickles as its image, labels and options. What needs the modes then filters the image again, once.
    """

    def __init__(self, fine: Fine, labels: _native.Labels, merge_by: MergeBy, look: Look) -> None:
        super().__init__(fine.source, fine.keywords, labels, look)
        self._fine = fine
        self._merge_by = merge_by

    def cut(
        self,
        *,
        regions: int | None = None,
        merge: float | None = None,
        merge_by: MergeBy | None = None,
        colors: int | None = None,
        palette: Any = None,
        curves: bool | None = None,
        simplify: float | None = None,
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
            Paint with at most this many colours. This and the following stay as they were by default.
        palette
            Paint with these colours: a list of hex strings or of RGB triples, a dict from names to such, the
            path of a palette file, or a picture.
        curves
            Smooth borders, in `painted` and `svg`.
        simplify
            How many pixels those curves may stray; 1 at first. Larger is smoother.
        """
        check_cut(regions, merge)
        look = self._look.with_inks(colors, palette).with_curves(curves, simplify)
        return self._fine.cut(regions, merge, merge_by or self._merge_by, look)

    def cutout(self, keep: ArrayLike = (), drop: ArrayLike = ()) -> NDArray[Any]:
        """The image with alpha as its last band, and all but the chosen things transparent.

        `keep` and `drop` are points on things, as x and y from the top left. Without any to keep, all that is not
        dropped is kept. The first call builds the merge tree, and further ones are quick.
        """
        kept, dropped = (_pixels(points, self._source.form.size) for points in (keep, drop))
        if not kept and not dropped:
            raise ValueError("a cutout needs a point to keep or to drop")
        picture = self._cutout.picture(kept, dropped)
        return self._source.form.place_bands(picture).astype(self._source.form.dtype, copy=False)

    @cached_property
    def _cutout(self) -> _native.Cutout:
        return _native.Cutout(self._source.raster, self._fine.tree(self._merge_by), _native.Options(self._keywords))

    @property
    def settings(self) -> dict[str, Any]:
        """The space, range and min_size that were used, and whatever else a preset or "auto" chose for the filter.

        Passing them back gives the same result.
        """
        keywords = self._keywords
        always = {"space": keywords["space"], "range": list(keywords["range"]), "min_size": keywords["min_size"]}
        return always | {name: keywords[name] for name in self._fine.chosen}

    @cached_property
    def smoothed(self) -> NDArray[Any]:
        """The filtered image, in the input's shape and type."""
        return self._source.form.restore(self._fine.modes().smoothed())

    @cached_property
    def positions(self) -> NDArray[np.float32]:
        """The x and y of each pixel's mode, as rows by columns by 2, with NaN for no data. It filters again."""
        return self._fine.filter(keep_positions=True).positions()

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        is_cut = self._labels is not self._fine.labels
        # The result is the same on any device, and the reader may have no GPU.
        state["options"].pop("device", None)
        fine_labels = self._fine.labels.array() if is_cut else None
        return state | {"fine_labels": fine_labels, "merge_by": self._merge_by, "chosen": self._fine.chosen}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        stored = state["fine_labels"]
        labels = self._labels if stored is None else labels_of_array(stored, self._keywords)
        self._fine = Fine(self._source, self._keywords, labels, None, state["chosen"])
        self._merge_by = state["merge_by"]

    def __repr__(self) -> str:
        return f"<modeseek.Segmentation of {self.count} regions, {self.settings}>"


# Pickles name the class by its public path, which stays.
Segmentation.__module__ = "modeseek"
