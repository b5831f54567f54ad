"""How a caller holds an image: its axes, the order of its bands, its normalisation and its missing pixels.

The library takes rows, columns and bands, with red first. A `Form` converts an image to that, and results back.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._georeferencing import Georeferencing, georeferenced

ChannelAxis = int | Literal["auto"] | None
Order = Literal["rgb", "bgr"]

# The bands of a photo with alpha. An axis that is no longer than this is taken for the axis of the bands.
PHOTO_BANDS = 4
# The library has no booleans or half floats, and these types hold their values exactly.
_WIDER_TYPES = {"b1": "int8", "f2": "float32"}


def band_axis(shape: tuple[int, ...], channel_axis: object) -> int | None:
    """Check an image's shape, and return the axis of its bands, or None if it has only rows and columns."""
    if len(shape) not in (2, 3):
        advice = "; for a batch, call segment_batch" if len(shape) == 4 else ""
        raise ValueError(f"image must have 2 axes, or 3 with bands, and its shape is {shape}{advice}")
    if len(shape) == 2:
        return None
    if channel_axis == "auto":
        return _likely_axis(*shape)
    if not isinstance(channel_axis, int | np.integer) or not -3 <= channel_axis < 3:
        raise ValueError(f"channel_axis must name an axis of the image, not {channel_axis!r}")
    return int(channel_axis) % 3


def _likely_axis(first: int, second: int, last: int) -> int:
    """Return the axis of the bands for an image with axes of these lengths, unless that is in doubt."""
    if last <= PHOTO_BANDS or last < min(first, second):
        return 2
    if first <= PHOTO_BANDS < second:
        return 0
    raise ValueError(
        f"the shape {(first, second, last)} does not show where the bands are; pass channel_axis=0 or channel_axis=-1, "
        "or for several grey images call segment_batch"
    )


@dataclass(frozen=True)
class Coding:
    """How an image's samples stand for colours. Pickles store these fields by name."""

    order: str = "rgb"
    # What a photo was normalised by: one value, or one for each band in the image's own order.
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    # The alpha of an opaque pixel in an image of floats. The library always takes 1.
    opaque: float = 1

    @staticmethod
    def of(order: str, mean: ArrayLike | None, std: ArrayLike | None) -> "Coding":
        """Check the arguments `order`, `mean` and `std` of a public function, and return what they describe."""
        if order not in ("rgb", "bgr"):
            raise ValueError(f"order must be 'rgb' or 'bgr', not {order!r}")
        if mean is None and std is None:
            return Coding(order)
        means = np.asarray(0 if mean is None else mean, float).ravel()
        deviations = np.asarray(1 if std is None else std, float).ravel()
        if not (np.isfinite([*means, *deviations]).all() and (deviations > 0).all()):
            raise ValueError(f"mean must be finite and std positive, not {mean!r} and {std!r}")
        return Coding(order, tuple(means.tolist()), tuple(deviations.tolist()))

    @property
    def is_bgr(self) -> bool:
        return self.order == "bgr"

    @property
    def white(self) -> float | None:
        """The value that white had before the photo was normalised, or None if it was not normalised."""
        if self.mean is None or self.std is None:
            return None
        return 255 if max(*self.mean, *self.std) > 1 else 1

    def check(self, dtype: np.dtype[Any], bands: int) -> None:
        """Raise ValueError unless the normalisation suits an image of this type with this many bands."""
        if self.mean is None or self.std is None:
            return
        if dtype.kind != "f" or bands not in (1, 3):
            raise ValueError(f"mean and std are for one or three bands of floats, and the image has {bands} of {dtype}")
        if not {len(self.mean), len(self.std)} <= {1, bands}:
            raise ValueError(f"mean and std need one value, or one for each of the {bands} bands")

    def decoded(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Return `samples`, whose bands are last, with the normalisation undone and with any alpha up to 1."""
        if self.opaque != 1:
            return np.asarray(samples / np.asarray([1, 1, 1, self.opaque], samples.dtype))
        if self.mean is None:
            return samples
        return np.asarray(samples * np.asarray(self.std, samples.dtype) + np.asarray(self.mean, samples.dtype))

    def encode(self, result: NDArray[Any]) -> None:
        """Undo `decoded` in place on a result whose bands are last. One in 8-bit palette colours stays as it is."""
        if self.opaque != 1 and result.dtype.kind == "f":
            result[..., 3:] *= self.opaque
        if self.mean is not None and result.dtype.kind == "f":
            colors = result[..., : 1 if result.shape[2] < 3 else 3]
            colors -= np.asarray(self.mean, result.dtype)
            colors /= np.asarray(self.std, result.dtype)


@dataclass(frozen=True)
class Form:
    """All that is known of a caller's image besides its samples, so that results can be given back in its form."""

    dtype: np.dtype[Any]
    channel_axis: int | None
    coding: Coding
    # Whether the last band is alpha.
    has_alpha: bool
    # True for each pixel with data, as rows by columns, or None if no mask was given.
    valid: NDArray[np.bool_] | None
    nodata: float | None
    # The fill value of a masked array, or None for any other image.
    fill_value: Any
    georeferencing: Georeferencing | None

    def bands_last(self, array: NDArray[Any]) -> NDArray[Any]:
        """Return a view of an array in this form as rows, columns and bands."""
        return array[..., None] if self.channel_axis is None else np.moveaxis(array, self.channel_axis, 2)

    def samples(self, array: NDArray[Any]) -> NDArray[Any]:
        """Return an array in this form as the native module takes it. It is copied only where that is needed."""
        dtype = _WIDER_TYPES.get(array.dtype.str[1:], array.dtype.name)
        return self.coding.decoded(np.require(self.bands_last(array), dtype, ["C", "A"]))

    def raster(self, samples: NDArray[Any], is_bgr: bool) -> _native.Raster:
        """Copy the result of `samples` into a raster that has this form's alpha, mask and georeferencing."""
        raster = _native.Raster((samples, self.has_alpha, is_bgr), self.valid, self.nodata)
        return georeferenced(raster, self.georeferencing)

    def restore_bands(self, result: NDArray[Any]) -> NDArray[Any]:
        """Give a result with any number of bands the image's order of bands, normalisation and axes.

        It changes `result` in place. For an image without an axis of bands, the bands stay last.
        """
        if self.coding.is_bgr:
            result[..., 0], result[..., 2] = result[..., 2], result[..., 0].copy()
        self.coding.encode(result)
        return np.moveaxis(result, 2, 2 if self.channel_axis is None else self.channel_axis)

    def restore(self, result: NDArray[Any]) -> NDArray[Any]:
        """Give a result with the image's own bands the whole form of the image, including its type and any mask."""
        result = self.restore_bands(result).astype(self.dtype, copy=False)
        result = result[..., 0] if self.channel_axis is None else result
        if self.fill_value is None or self.valid is None:
            return result
        masked = np.empty(result.shape, bool)
        self.bands_last(masked)[...] = ~self.valid[..., None]
        return np.ma.masked_array(result, masked, fill_value=self.fill_value)
