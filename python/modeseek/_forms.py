"""How a caller holds an image: its axes, the order of its bands, and any normalisation."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

ChannelAxis = int | Literal["auto"] | None
Order = Literal["rgb", "bgr"]

# No more bands than a photo with alpha has.
_FEW_BANDS = 4


def band_axis(shape: tuple[int, ...], channel_axis: object) -> int | None:
    """Check an image's shape, and return the axis of its bands, or None if it has none."""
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
    if last <= _FEW_BANDS or last < min(first, second):
        return 2
    if first <= _FEW_BANDS < second:
        return 0
    raise ValueError(
        f"the shape {(first, second, last)} does not show where the bands are; pass channel_axis=0 or channel_axis=-1, "
        "or for several grey images call segment_batch"
    )


@dataclass(frozen=True)
class Coding:
    """How the samples stand for colours. The mean and the deviation are in the image's own order."""

    order: str = "rgb"
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None

    @staticmethod
    def of(order: str, mean: ArrayLike | None, std: ArrayLike | None) -> "Coding":
        if order not in ("rgb", "bgr"):
            raise ValueError(f"order must be 'rgb' or 'bgr', not {order!r}")
        if mean is None and std is None:
            return Coding(order)
        means, deviations = (
            np.asarray(own, float).ravel() for own in (0 if mean is None else mean, 1 if std is None else std)
        )
        if not (np.isfinite([*means, *deviations]).all() and (deviations > 0).all()):
            raise ValueError(f"mean must be finite and std positive, not {mean!r} and {std!r}")
        return Coding(order, tuple(means.tolist()), tuple(deviations.tolist()))

    @property
    def is_bgr(self) -> bool:
        return self.order == "bgr"

    @property
    def white(self) -> float | None:
        """Of the photo before it was normalised."""
        if self.mean is None or self.std is None:
            return None
        return 255 if max(*self.mean, *self.std) > 1 else 1

    def check(self, dtype: np.dtype[Any], bands: int) -> None:
        if self.is_bgr and bands not in (3, 4):
            raise ValueError(f"order='bgr' needs three bands and any alpha, and the image has {bands}")
        if self.mean is None or self.std is None:
            return
        if dtype.kind != "f" or bands not in (1, 3):
            raise ValueError(f"mean and std are for one or three bands of floats, and the image has {bands} of {dtype}")
        if not {len(self.mean), len(self.std)} <= {1, bands}:
            raise ValueError(f"mean and std need one value, or one for each of the {bands} bands")

    def unnormalised(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.mean is None:
            return samples
        return np.asarray(samples * np.asarray(self.std, samples.dtype) + np.asarray(self.mean, samples.dtype))

    def normalise(self, result: NDArray[Any]) -> None:
        """In place. Alpha stays as it is, and so does a palette's picture."""
        if self.mean is not None and result.dtype.kind == "f":
            colors = result[..., : 1 if result.shape[2] < 3 else 3]
            colors -= np.asarray(self.mean, result.dtype)
            colors /= np.asarray(self.std, result.dtype)


PLAIN = Coding()


@dataclass(frozen=True)
class Form:
    """How an image was laid out, so that results can be given back the same way."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    channel_axis: int | None
    coding: Coding = PLAIN
    hidden: NDArray[np.bool_] | None = None
    fill_value: Any = None

    def bands_last(self, array: NDArray[Any]) -> NDArray[Any]:
        return array[..., None] if self.channel_axis is None else np.moveaxis(array, self.channel_axis, 2)

    def samples(self, array: NDArray[Any]) -> NDArray[Any]:
        """Bands last, and of a type that a raster can hold. It is a view wherever that is possible."""
        dtype = array.dtype.newbyteorder("=")
        stand_ins = {"b1": "int8", "f2": "float32"}
        return self.coding.unnormalised(
            np.require(self.bands_last(array), stand_ins.get(dtype.str[1:], dtype.name), "A")
        )

    def restore(self, result: NDArray[Any]) -> NDArray[Any]:
        """For a fresh result with the image's own bands."""
        result = self.place_bands(result).astype(self.dtype, copy=False)
        result = result[..., 0] if self.channel_axis is None else result
        if self.hidden is None:
            return result
        return np.ma.masked_array(result, self.hidden.copy(), fill_value=self.fill_value)

    def place_bands(self, picture: NDArray[Any]) -> NDArray[Any]:
        """For a fresh result with any bands: they go where the image has its own, or else last."""
        if self.coding.is_bgr:
            _native.swap_red_and_blue(picture)
        self.coding.normalise(picture)
        return np.moveaxis(picture, 2, 2 if self.channel_axis is None else self.channel_axis)

    @property
    def size(self) -> tuple[int, ...]:
        """The rows and the columns."""
        return tuple(length for axis, length in enumerate(self.shape) if axis != self.channel_axis)
