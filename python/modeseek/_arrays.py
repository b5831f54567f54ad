"""What callers pass as an image, to a raster and back."""

import numbers
import sys
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._pillow import from_pillow
from ._places import Place, unwrap


@dataclass(frozen=True)
class Form:
    """How an image was laid out, so that results can be given back the same way."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    channel_axis: int | None
    hidden: NDArray[np.bool_] | None = None
    fill_value: Any = None

    def restore(self, result: NDArray[Any]) -> NDArray[Any]:
        result = result[..., 0] if self.channel_axis is None else np.moveaxis(result, 2, self.channel_axis)
        result = result.astype(self.dtype, copy=False)
        if self.hidden is None:
            return result
        return np.ma.masked_array(result, self.hidden.copy(), fill_value=self.fill_value)

    def place_bands(self, picture: NDArray[Any]) -> NDArray[Any]:
        """For a picture with other bands than the image: they go where the image has its own, or else last."""
        return np.moveaxis(picture, 2, 2 if self.channel_axis is None else self.channel_axis)

    @property
    def size(self) -> tuple[int, ...]:
        """The rows and the columns."""
        return tuple(length for axis, length in enumerate(self.shape) if axis != self.channel_axis)


@dataclass(frozen=True)
class Source:
    """A caller's image, as the native side holds it."""

    raster: _native.Raster
    form: Form
    has_alpha: bool
    nodata: float | None
    place: Place | None

    def to_array(self) -> NDArray[Any]:
        """Laid out as it was given, whatever its size is now."""
        samples, valid = self.raster.arrays()
        array = replace(self.form, hidden=None).restore(samples)
        if valid is None:
            return array
        hidden = _hidden(valid, array.shape, self.form.channel_axis)
        return np.ma.masked_array(array, hidden.copy(), fill_value=self.form.fill_value)

    def to_state(self) -> dict[str, Any]:
        """Plain arrays and values, for a pickle."""
        samples, valid = self.raster.arrays()
        return {
            "samples": samples,
            "valid": valid,
            "has_alpha": self.has_alpha,
            "nodata": self.nodata,
            "dtype": self.form.dtype.str,
            "channel_axis": self.form.channel_axis,
            "is_masked_array": self.form.hidden is not None,
            "fill_value": self.form.fill_value,
            "place": self.place and asdict(self.place),
        }

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Source":
        samples = _native_samples(state["samples"])
        valid = None if state["valid"] is None else np.ascontiguousarray(state["valid"])
        axis = state["channel_axis"]
        shape = samples.shape[:2] if axis is None else np.moveaxis(samples, 2, axis).shape
        hidden = _hidden(valid, shape, axis) if state["is_masked_array"] and valid is not None else None
        form = Form(shape, np.dtype(state["dtype"]), axis, hidden, state["fill_value"])
        raster = _native.Raster(samples, state["has_alpha"], valid, state["nodata"])
        place = state["place"] and Place(**state["place"])
        return Source(place.apply(raster) if place else raster, form, state["has_alpha"], state["nodata"], place)


def _hidden(valid: NDArray[np.bool_], shape: tuple[int, ...], axis: int | None) -> NDArray[np.bool_]:
    """The mask of a masked array, which is true in every band where there is no data."""
    return np.broadcast_to(~valid if axis is None else np.expand_dims(~valid, axis), shape)


def band_axis(shape: tuple[int, ...], channel_axis: object) -> int | None:
    """Check an image's shape, and return the axis of its bands, or None if it has none."""
    if len(shape) not in (2, 3):
        raise ValueError(f"image must have 2 axes, or 3 with bands, and its shape is {shape}")
    if len(shape) == 2:
        return None
    if not isinstance(channel_axis, int | np.integer) or not -3 <= channel_axis < 3:
        raise ValueError(f"channel_axis must name an axis of the image, not {channel_axis!r}")
    return int(channel_axis) % 3


def doubt_axes(shape: tuple[int, ...], channel_axis: int | None) -> str | None:
    """A message if the last axis is taken as bands, and looks more like columns."""
    # Even a tiny image may well have four bands.
    if channel_axis != 2 or shape[2] <= max(4, min(shape[:2])):
        return None
    return f"image has {shape[2]} bands; if the bands come first, pass channel_axis=0"


def check_mask(mask: Any, shape: tuple[int, ...]) -> None:
    if mask.shape != shape or mask.dtype.kind not in "buif":
        raise ValueError(f"mask must be booleans or numbers of shape {shape}, not {mask.dtype} {mask.shape}")


def _bands_last(values: NDArray[Any], axis: int | None) -> NDArray[Any]:
    return values[..., None] if axis is None else np.moveaxis(values, axis, 2)


def _valid_pixels(mask: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Where the mask is neither 0, NaN nor itself masked."""
    values = np.asarray(np.ma.filled(mask, 0) if np.ma.isMA(mask) else mask)
    check_mask(values, shape)
    return np.asarray(np.nan_to_num(values) != 0)


def _native_samples(samples: NDArray[Any]) -> NDArray[Any]:
    """Aligned, in C order and this machine's byte order, and of a type that a raster can hold."""
    dtype = samples.dtype.newbyteorder("=")
    stand_ins = {"b1": "int8", "f2": "float32"}
    return np.require(samples, stand_ins.get(dtype.str[1:], dtype.name), ["C", "A"])


def to_source(image: Any, channel_axis: object, mask: Any, nodata: float | None) -> Source:
    image, channel_axis, nodata, place = unwrap(image, channel_axis, nodata)
    # Pillow is optional, and whoever passes one of its images has imported it.
    pillow = sys.modules.get("PIL.Image")
    has_alpha = False
    if pillow and isinstance(image, pillow.Image):
        image, has_alpha = from_pillow(image)
        channel_axis = -1
    array = np.asarray(image)
    if array.dtype.kind not in "buif" or array.dtype.itemsize > 8:
        found = array.dtype if array.ndim else type(image).__name__
        raise TypeError(f"image must be a Pillow image or an array of integers or floats, not {found}")
    if nodata is not None and not isinstance(nodata, numbers.Real):
        raise TypeError(f"nodata must be a number, not {nodata!r}")
    axis = band_axis(array.shape, channel_axis)

    samples = _bands_last(array, axis)
    valid = None if mask is None else _valid_pixels(mask, samples.shape[:2])
    hidden = None
    if np.ma.isMaskedArray(image):
        masked_samples = _bands_last(np.ma.getmaskarray(image), axis)
        any_band = np.asarray(masked_samples.any(axis=2))
        valid = ~any_band if valid is None else valid & ~any_band
        hidden = _hidden(valid, array.shape, axis)
    if valid is not None:
        valid = np.ascontiguousarray(valid)
    raster = _native.Raster(_native_samples(samples), has_alpha, valid, nodata)
    form = Form(array.shape, array.dtype, axis, hidden, getattr(image, "fill_value", None))
    return Source(place.apply(raster) if place else raster, form, has_alpha, nodata, place)
