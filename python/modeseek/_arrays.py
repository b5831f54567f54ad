"""The one way in for images: arrays, masked arrays, tensors, Pillow images and DataArrays."""

import numbers
import sys
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._forms import PHOTO_BANDS, ChannelAxis, Coding, Form, Order, band_axis
from ._georeferencing import Georeferencing, unwrap
from ._pillow import from_pillow, is_pillow

# How far the floats of an RGBA photo may lie outside black and white, as a fraction of white. Cubic resampling
# overshoots a little. A larger value takes more four-band data for photos. It was set by hand.
_MAX_OVERSHOOT = 0.2
# How far a value may lie from an 8-bit level and still count as that level, in levels. It is above the rounding error
# of float32, and below one step of uint16.
_LEVEL_TOLERANCE = 0.002


@dataclass(frozen=True)
class Source:
    """A copy of a caller's image in the library's own memory, and the form in which it was given."""

    raster: _native.Raster
    form: Form

    @staticmethod
    def of(image: Any, **description: Any) -> "Source":
        """Copy any kind of image. The keywords are those of `read_samples`."""
        samples, form = read_samples(image, **description)
        return Source(form.raster(samples, form.coding.is_bgr), form)

    def to_state(self) -> dict[str, Any]:
        """Return the image as plain arrays and values, for a pickle."""
        form = self.form
        return {
            "samples": self.raster.samples(),
            "valid": form.valid,
            "has_alpha": form.has_alpha,
            "nodata": form.nodata,
            "dtype": form.dtype.str,
            "channel_axis": form.channel_axis,
            "coding": asdict(form.coding),
            "fill_value": form.fill_value,
            "place": form.georeferencing and asdict(form.georeferencing),
        }

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Source":
        """Rebuild an image from what `to_state` returned, in this release or an earlier one."""
        form = Form(
            dtype=np.dtype(state["dtype"]),
            channel_axis=state["channel_axis"],
            coding=Coding(**state.get("coding", {})),
            has_alpha=state["has_alpha"],
            valid=None if state["valid"] is None else np.ascontiguousarray(state["valid"]),
            nodata=state["nodata"],
            fill_value=state["fill_value"],
            georeferencing=state["place"] and Georeferencing(**state["place"]),
        )
        samples = np.require(state["samples"], state["samples"].dtype.name, ["C", "A"])
        return Source(form.raster(samples, is_bgr=False), form)


def check_mask(mask: Any, shape: tuple[int, ...]) -> None:
    """Raise ValueError unless `mask` is an array of booleans or numbers with this shape."""
    if mask.shape != shape or mask.dtype.kind not in "buif":
        raise ValueError(f"mask must be booleans or numbers of shape {shape}, not {mask.dtype} {mask.shape}")


def _valid_pixels(mask: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return True for each pixel where `mask` is neither 0, NaN nor itself masked."""
    values = np.asarray(np.ma.filled(mask, 0) if np.ma.isMA(mask) else mask)
    check_mask(values, shape)
    return np.ascontiguousarray(np.nan_to_num(values) != 0)


def as_array(image: Any, name: str = "image") -> NDArray[Any]:
    """Return an array or a tensor as a NumPy array of integers or floats, which shares its memory if it can."""
    # PyTorch is optional, and whoever passes one of its tensors has imported it.
    torch = sys.modules.get("torch")
    if torch and isinstance(image, torch.Tensor):
        image = image.detach().float() if image.dtype == torch.bfloat16 else image.detach()
    array = np.asarray(image)
    if array.dtype.kind not in "buif" or array.dtype.itemsize > 8:
        found = array.dtype if array.ndim else type(image).__name__
        raise TypeError(f"{name} must be a Pillow image or an array of integers or floats, not {found}")
    return array


def read_samples(
    image: Any,
    *,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    order: Order = "rgb",
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    white: float | None = None,
    may_be_rgba: bool = True,
    was_rgba: bool = False,
) -> tuple[NDArray[Any], Form]:
    """Return the samples of any kind of image as rows, columns and bands, and the form in which it was given.

    The samples may share the caller's memory. `modeseek.smooth` describes the parameters up to `white`.

    Parameters
    ----------
    may_be_rgba
        If False, the last of four bands is never taken for alpha. A Pillow image has alpha if its mode says so.
    was_rgba
        Whether the previous frame of a video had alpha. That decides for a frame in which nothing is opaque.
    """
    image, channel_axis, nodata, georeferencing = unwrap(image, channel_axis, nodata)
    has_alpha = False
    if is_pillow(image):
        image, has_alpha = from_pillow(image)
        channel_axis, may_be_rgba = -1, False
    array = as_array(image)
    if nodata is not None and not isinstance(nodata, numbers.Real):
        raise TypeError(f"nodata must be a number, not {nodata!r}")
    axis = band_axis(array.shape, channel_axis)
    form = Form(array.dtype, axis, Coding.of(order, mean, std), has_alpha, None, nodata, None, georeferencing)
    rows, columns, bands = form.bands_last(array).shape
    form.coding.check(array.dtype, bands)

    if mask is not None:
        form = replace(form, valid=_valid_pixels(mask, (rows, columns)))
    if np.ma.isMaskedArray(image):
        unmasked = np.ascontiguousarray(~form.bands_last(np.ma.getmaskarray(image)).any(axis=2))
        valid = unmasked if form.valid is None else form.valid & unmasked
        form = replace(form, valid=valid, fill_value=image.fill_value)

    samples = form.samples(array)
    may_be_rgba &= bands == PHOTO_BANDS and samples.size > 0 and georeferencing is None and nodata is None
    opaque = _opaque_value(samples, float(white or 1)) if may_be_rgba else None
    if opaque is None:
        return samples, form
    coding = replace(form.coding, opaque=opaque if samples.dtype.kind == "f" else 1)
    rgba = coding.decoded(samples)
    # A band that is nowhere half opaque may be padding, a dark measurement, or alpha in a fade.
    if (samples[..., 3] > opaque / 2).any():
        has_alpha = _has_levels_of_alpha(samples[..., 3], opaque)
        has_alpha = has_alpha and not _native.Raster((rgba, True, False), None, None).alpha_looks_measured()
    else:
        has_alpha = was_rgba
    return (rgba, replace(form, has_alpha=True, coding=coding)) if has_alpha else (samples, form)


def _has_levels_of_alpha(band: NDArray[Any], opaque: float) -> bool:
    """Return whether most of a band's values above 0 are `opaque`, or another of the 256 levels of 8-bit alpha.

    A measurement in 16 bits or floats hardly ever hits those levels, however little noise it has.
    """
    if band.dtype == np.uint8:
        return True
    levels = band[band > 0] * (255 / opaque)
    return bool(np.mean(abs(levels - levels.round()) < _LEVEL_TOLERANCE) > 0.5)


def _opaque_value(samples: NDArray[Any], white: float) -> float | None:
    """Return the alpha of an opaque pixel if four bands have the type and the range of a photo, and else None.

    `white` is the value of white for floats. Their alpha may run up to that, or up to 1.
    """
    if samples.dtype in (np.uint8, np.uint16):
        return np.iinfo(samples.dtype).max
    if samples.dtype.kind != "f":
        return None
    lowest, highest = np.fmin.reduce(samples, axis=None), np.fmax.reduce(samples, axis=None)
    if not -_MAX_OVERSHOOT <= lowest / white <= highest / white <= 1 + _MAX_OVERSHOOT:
        return None
    return white if (samples[..., 3] > 1 + _MAX_OVERSHOOT).any() else 1
