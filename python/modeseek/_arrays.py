"""What callers pass as an image, to a raster and back."""

import numbers
import sys
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._forms import PLAIN, Coding, Form, band_axis
from ._pillow import from_pillow
from ._places import Place, unwrap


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
            "coding": asdict(self.form.coding),
            "is_masked_array": self.form.hidden is not None,
            "fill_value": self.form.fill_value,
            "place": self.place and asdict(self.place),
        }

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Source":
        samples = np.require(state["samples"], state["samples"].dtype.newbyteorder("="), "A")
        valid = None if state["valid"] is None else np.ascontiguousarray(state["valid"])
        axis = state["channel_axis"]
        shape = samples.shape[:2] if axis is None else np.moveaxis(samples, 2, axis).shape
        hidden = _hidden(valid, shape, axis) if state["is_masked_array"] and valid is not None else None
        form = Form(
            shape, np.dtype(state["dtype"]), axis, Coding(**state.get("coding", {})), hidden, state["fill_value"]
        )
        raster = _native.Raster(samples, state["has_alpha"], False, valid, state["nodata"])
        place = state["place"] and Place(**state["place"])
        return Source(place.apply(raster) if place else raster, form, state["has_alpha"], state["nodata"], place)


def _hidden(valid: NDArray[np.bool_], shape: tuple[int, ...], axis: int | None) -> NDArray[np.bool_]:
    """The mask of a masked array, which is true in every band where there is no data."""
    return np.broadcast_to(~valid if axis is None else np.expand_dims(~valid, axis), shape)


def check_mask(mask: Any, shape: tuple[int, ...]) -> None:
    if mask.shape != shape or mask.dtype.kind not in "buif":
        raise ValueError(f"mask must be booleans or numbers of shape {shape}, not {mask.dtype} {mask.shape}")


def _valid_pixels(mask: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Where the mask is neither 0, NaN nor itself masked."""
    values = np.asarray(np.ma.filled(mask, 0) if np.ma.isMA(mask) else mask)
    check_mask(values, shape)
    return np.asarray(np.nan_to_num(values) != 0)


def as_array(image: Any) -> NDArray[Any]:
    """A view of an array or a tensor."""
    # Like Pillow, PyTorch is optional, and whoever passes one of its tensors has imported it.
    torch = sys.modules.get("torch")
    if torch and isinstance(image, torch.Tensor):
        image = image.detach().float() if image.dtype == torch.bfloat16 else image.detach()
    array = np.asarray(image)
    if array.dtype.kind not in "buif" or array.dtype.itemsize > 8:
        found = array.dtype if array.ndim else type(image).__name__
        raise TypeError(f"image must be a Pillow image or an array of integers or floats, not {found}")
    return array


def to_source(
    image: Any,
    channel_axis: object,
    mask: Any,
    nodata: float | None,
    coding: Coding = PLAIN,
    *,
    may_be_rgba: bool = False,
) -> Source:
    """With `may_be_rgba`, the last of four bands of bytes is alpha unless it looks measured."""
    image, channel_axis, nodata, place = unwrap(image, channel_axis, nodata)
    pillow = sys.modules.get("PIL.Image")
    has_alpha: bool | None = False
    if pillow and isinstance(image, pillow.Image):
        image, has_alpha = from_pillow(image)
        channel_axis, may_be_rgba = -1, False
    array = as_array(image)
    if nodata is not None and not isinstance(nodata, numbers.Real):
        raise TypeError(f"nodata must be a number, not {nodata!r}")
    axis = band_axis(array.shape, channel_axis)
    form = Form(array.shape, array.dtype, axis, coding)
    bands = form.bands_last(array).shape[2]
    coding.check(array.dtype, bands)
    if may_be_rgba and (array.dtype, bands, place, nodata) == (np.uint8, 4, None, None):
        has_alpha = None

    valid = None if mask is None else _valid_pixels(mask, form.size)
    if np.ma.isMaskedArray(image):
        any_band = np.asarray(form.bands_last(np.ma.getmaskarray(image)).any(axis=2))
        valid = ~any_band if valid is None else valid & ~any_band
        form = replace(form, hidden=_hidden(valid, array.shape, axis), fill_value=image.fill_value)
    if valid is not None:
        valid = np.ascontiguousarray(valid)
    raster = _native.Raster(form.samples(array), has_alpha, coding.is_bgr, valid, nodata)
    return Source(place.apply(raster) if place else raster, form, raster.bands() < bands, nodata, place)
