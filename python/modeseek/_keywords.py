"""Converts keyword arguments to plain values that pickle, and those to the library's options.

The library alone knows what each option means, and which options go together.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from . import _native
from ._arrays import Source
from ._pillow import from_pillow, is_pillow

# Plain values by option name. They are applied in order, so of two options that make the same choice the later wins.
Keywords = dict[str, Any]
# A palette, as each colour's red, green, blue and name.
NamedColors = list[tuple[int, int, int, str]]

# The options for which "auto" is a value of its own. For all others it means the same as leaving the option out.
_HAVE_AUTO = ("spatial", "device", "detail")
# The options that are on or off, and so take 0 and 1 as well.
_SWITCHES = ("fast", "exact", "relax", "curves", "keep_rest", "trim", "stacked", "drop_ground", "steady")
# What to give in place of the keywords of scikit-image's `slic`, `felzenszwalb` and `quickshift`.
_FOR_SCIKIT_IMAGE = {
    "n_segments": "give n to modeseek.superpixels, or superpixels to modeseek.segment",
    "max_num_iter": "leave it out",
    "enforce_connectivity": "every region is connected, so leave it out",
    "convert2lab": "give space='lab' or space='raw'",
    "sigma": "the filter smooths by itself, and more with a larger spatial",
    "scale": "give merge or regions to modeseek.segment",
    "max_dist": "give merge or regions to modeseek.segment",
    "kernel_size": "give spatial",
    "ratio": "give range",
}

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def explains_foreign_keywords(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make `function` answer a keyword of scikit-image with a TypeError that says what to give instead.

    That adds one frame to the stack, which the `stacklevel` of the function's warnings must count.
    """

    @wraps(function)
    def explaining(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        for name, advice in _FOR_SCIKIT_IMAGE.items():
            if name in keywords:
                raise TypeError(f"{name} is a keyword of scikit-image; {advice}")
        return function(*arguments, **keywords)

    return explaining


def _plain(name: str, value: Any) -> Any:
    """Convert the value of an option to numbers, text and lists. Only a mask for `detail` stays an array."""
    if name == "palette":
        return _named_colors(value)
    if name == "detail" and not isinstance(value, bool | str):
        return _detail_areas(value)
    if name == "model":
        return os.fspath(value) if isinstance(value, str) else os.path.abspath(value)
    if name == "background" and not isinstance(value, str):
        return "#" + bytes(_color(value)).hex()
    plain = np.asarray(value, object if isinstance(value, str) else None).tolist()
    return bool(plain) if name in _SWITCHES and isinstance(plain, int) else plain


def checked(given: Mapping[str, Any]) -> Keywords:
    """Return the keywords of one call as plain values, without those that are None or automatic.

    Raises ValueError if the library does not allow them in one call.
    """

    def is_open(name: str, value: Any) -> bool:
        return value is None or (isinstance(value, str) and value == "auto" and name not in _HAVE_AUTO)

    keywords = {name: _plain(name, value) for name, value in given.items() if not is_open(name, value)}
    _native.check_names(list(keywords))
    return keywords


def changed(keywords: Keywords, changes: Keywords) -> Keywords:
    """Return `keywords` with `changes` at the end, where they override all that comes before. None unsets an option."""
    return {name: value for name, value in keywords.items() if name not in changes} | changes


def options(keywords: Keywords, further: Iterable[tuple[str, Any]] = ()) -> _native.Options:
    """Build the library's options from `keywords`, and then from `further` pairs, whose names may repeat."""
    pairs = []
    for name, value in keywords.items():
        if name == "detail" and isinstance(value, list):
            pairs += [(name, area if isinstance(area, list) else Source.of(area).raster) for area in value]
        elif value is not None:
            pairs.append((name, value))
    return _native.Options([*pairs, *further])


def _detail_areas(detail: Any) -> list[Any]:
    """Return the areas that `detail` names: each box or point as a list of numbers, and each mask as an array."""
    if isinstance(detail, list | tuple) and all(np.ndim(area) for area in detail):
        return [area for item in detail for area in _detail_areas(item)]
    area = np.array(from_pillow(detail)[0] if is_pillow(detail) else detail)
    return [area.tolist() if area.ndim < 2 else area]


def warn(messages: Iterable[str | None], stacklevel: int) -> None:
    """Issue a warning for each message that is not None. `stacklevel` counts from the caller, as in `warnings.warn`."""
    for message in filter(None, messages):
        warnings.warn(message, stacklevel=stacklevel + 1)


def _named_colors(palette: Any) -> NamedColors:
    """Convert any form of the argument `palette`: text, a path, a dict of names, a list of colours or an image."""
    if isinstance(palette, str | os.PathLike):
        return _native.typed_palette(os.fspath(palette), True)
    if isinstance(palette, Mapping):
        return [(*_color(color), str(name)) for name, color in palette.items()]
    # An array of three or four columns is a list of colours, and not a narrow grey image.
    if isinstance(palette, list | tuple) or (isinstance(palette, np.ndarray) and palette.shape[1:] in ((), (3,), (4,))):
        return [(*_color(color), "") for color in palette]
    try:
        image = Source.of(palette).raster
    except TypeError as error:
        raise TypeError(f"palette must be colours, a path or an image, not {type(palette).__name__}") from error
    return _native.palette_of_image(image)


def _color(color: Any) -> tuple[int, int, int]:
    """Convert hex text, integers up to 255, or floats up to 1 as in Matplotlib, to 8-bit RGB. Alpha is ignored."""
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
