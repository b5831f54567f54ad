"""Keyword arguments as the library's options."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import Source
from ._pillow import from_pillow, is_pillow

Keywords = dict[str, Any]
# Each colour's red, green, blue and name.
Entries = list[tuple[int, int, int, str]]

# Of each pair, one replaces the other, and both at once are refused.
_RIVALS = (("regions", "merge"), ("colors", "palette"), ("superpixels", "min_size"), ("fast", "exact"))
# For these, "auto" is a choice of its own. For all others it is none.
_HAVE_AUTO = ("spatial", "device", "detail")
_SWITCHES = ("fast", "exact", "curves", "keep_rest", "trim", "stacked", "drop_ground", "steady")


def _plain(name: str, value: Any) -> Any:
    """Numbers, text and lists, whatever it was given as."""
    if name == "palette":
        return _entries(value)
    if name == "detail" and not isinstance(value, bool | str):
        return _places(value)
    if name == "model":
        return os.fspath(value) if isinstance(value, str) else os.path.abspath(value)
    if name == "background" and not isinstance(value, str):
        return "#" + bytes(_color(value)).hex()
    plain = np.asarray(value, object if isinstance(value, str) else None).tolist()
    return bool(plain) if name in _SWITCHES and isinstance(plain, int) else plain


def checked(given: Mapping[str, Any]) -> Keywords:
    """Those that are not left open, as plain values."""

    def is_open(name: str, value: Any) -> bool:
        return value is None or (isinstance(value, str) and value == "auto" and name not in _HAVE_AUTO)

    keywords = {name: _plain(name, value) for name, value in given.items() if not is_open(name, value)}
    for one, other in _RIVALS:
        if one in keywords and other in keywords:
            raise ValueError(f"give {one} or {other}, not both")
    return keywords


def changed(keywords: Keywords, changes: Keywords) -> Keywords:
    """With `changes` in place of themselves and of their rivals."""
    replaced = {name for pair in _RIVALS if changes.keys() & set(pair) for name in pair}
    return {name: value for name, value in keywords.items() if name not in replaced} | changes


def options(keywords: Keywords, further: Iterable[tuple[str, Any]] = ()) -> _native.Options:
    """The names of the `further` options may repeat."""
    pairs = [(name, value) for name, value in keywords.items() if value is not None]
    if isinstance(places := keywords.get("detail"), list):
        pairs.remove(("detail", places))
        pairs += [("detail", place if isinstance(place, list) else Source.of(place).raster) for place in places]
    return _native.Options([*pairs, *further])


def _places(detail: Any) -> list[Any]:
    """Each box or point as a list, and each mask as an array."""
    if isinstance(detail, list | tuple) and all(np.ndim(place) for place in detail):
        return [place for item in detail for place in _places(item)]
    place = np.array(from_pillow(detail)[0] if is_pillow(detail) else detail)
    return [place.tolist() if place.ndim < 2 else place]


def warn(messages: Iterable[str | None], stacklevel: int) -> None:
    """`stacklevel` counts from the caller, as for `warnings.warn`."""
    for message in filter(None, messages):
        warnings.warn(message, stacklevel=stacklevel + 1)


def _entries(palette: Any) -> Entries:
    if isinstance(palette, str | os.PathLike):
        return _native.typed_palette(os.fspath(palette), True)
    if isinstance(palette, Mapping):
        return [(*_color(color), str(name)) for name, color in palette.items()]
    # An array of three or four columns is no grey picture.
    if isinstance(palette, list | tuple) or (isinstance(palette, np.ndarray) and palette.shape[1:] in ((), (3,), (4,))):
        return [(*_color(color), "") for color in palette]
    try:
        picture = Source.of(palette).raster
    except TypeError as error:
        raise TypeError(f"palette must be colours, a path or a picture, not {type(palette).__name__}") from error
    return _native.palette_of_image(picture)


def _color(color: Any) -> tuple[int, int, int]:
    """Floats run from 0 to 1, as Matplotlib has them. Alpha plays no part."""
    try:
        if isinstance(color, str):
            [(red, green, blue, _)] = _native.typed_palette(color, False)
            return red, green, blue
        levels = np.asarray(color)
        if levels.dtype.kind == "f":
            levels = np.round(255 * levels).astype(int)
        red, green, blue = bytes(levels[: 3 if len(levels) == 4 else None].tolist())
    except (TypeError, ValueError) as error:
        advice = "give hex such as '#ff8000', three integers from 0 to 255, or three floats from 0 to 1"
        raise ValueError(f"{color!r} is not a colour; {advice}") from error
    return red, green, blue
