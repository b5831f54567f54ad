"""How regions are painted: their inks and their borders."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _native
from ._arrays import to_source

# Each colour's red, green, blue and name.
Entries = list[tuple[int, int, int, str]]


@dataclass(frozen=True)
class Look:
    colors: int | None = None
    palette: Entries | None = None
    # How far curves may stray, if there are any.
    curves: float | None = None

    def with_inks(self, colors: int | None, palette: Any) -> "Look":
        """Either replaces both. With neither, the inks stay."""
        if colors is not None and palette is not None:
            raise ValueError("give colors or palette, not both")
        if palette is not None:
            return replace(self, colors=None, palette=_entries(palette))
        return self if colors is None else replace(self, colors=colors, palette=None)

    def with_curves(self, curves: bool | None, simplify: float | None) -> "Look":
        """With None, each stays as it is."""
        has_curves = self.curves is not None if curves is None else curves
        if not has_curves:
            if simplify is not None:
                raise ValueError("simplify is for curves; pass curves=True, or give it to polygons() or svg()")
            return replace(self, curves=None)
        return replace(self, curves=next(value for value in (simplify, self.curves, 1.0) if value is not None))


def _entries(palette: Any) -> Entries:
    if isinstance(palette, str | os.PathLike):
        is_text = isinstance(palette, str) and not os.path.exists(palette) and ("#" in palette or "." not in palette)
        return _native.parse_palette(str(palette)) if is_text else _native.read_palette(os.fspath(palette))
    if isinstance(palette, Mapping):
        return [(*_color(color), str(name)) for name, color in palette.items()]
    if isinstance(palette, list | tuple) or (isinstance(palette, np.ndarray) and palette.shape[1:] in ((), (3,))):
        return [(*_color(color), "") for color in palette]
    try:
        picture = to_source(palette, -1, None, None)
    except TypeError as error:
        raise TypeError(f"palette must be colours, a path or a picture, not {type(palette).__name__}") from error
    return _native.palette_of_picture(picture.raster)


def _color(color: Any) -> tuple[int, int, int]:
    try:
        if isinstance(color, str):
            [(red, green, blue, _)] = _native.parse_palette(color)
        else:
            red, green, blue = bytes(np.asarray(color).tolist())
    except (TypeError, ValueError) as error:
        advice = "give hex such as '#ff8000', or three integers from 0 to 255"
        raise ValueError(f"{color!r} in the palette is not a colour; {advice}") from error
    return red, green, blue
