"""A Pillow image as an array, the way the command reads its file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Pillow scales these PNG samples to 8 bits, and leaves the transparent value as it was stored.
_KEY_SCALES = {"L;2": 85, "L;4": 17}


def from_pillow(image: Any) -> tuple[NDArray[Any], bool]:
    """Upright and without a palette. Also says whether the last band is alpha."""
    from PIL import ImageOps

    # Loading the pixels forgets how they were stored.
    stored_mode = str(image.tile[0][3]) if getattr(image, "tile", None) else ""
    image = ImageOps.exif_transpose(image)
    key = image.info.get("transparency")
    if image.mode == "P":
        has_alpha = key is not None or image.palette.mode == "RGBA"
        return np.asarray(image.convert("RGBA" if has_alpha else "RGB")), has_alpha
    if image.mode[-1] in "Aa":
        return np.asarray(image.convert("LA" if image.mode[0] == "L" else "RGBA")), True
    if not image.mode.startswith(("I", "F")):
        image = image.convert("L" if image.mode in ("1", "L") else "RGB")
    samples = np.asarray(image)
    if key is None:
        return samples, False
    return _with_keyed_alpha(samples, np.asarray(key), stored_mode), True


def _with_keyed_alpha(samples: NDArray[Any], key: NDArray[Any], stored_mode: str) -> NDArray[Any]:
    """Add an alpha band that is clear where a pixel has the colour `key`."""
    if samples.dtype == np.uint8 and (stored_mode == "RGB;16B" or key.max() > 255):
        key = key >> 8
    scale = _KEY_SCALES.get(stored_mode, 1)
    if key.max() * scale <= 255:
        key = key * scale
    bands = np.atleast_3d(samples)
    opaque = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max
    alpha = np.where((bands == key).all(axis=2), 0, opaque)
    return np.dstack([bands, alpha.astype(samples.dtype)])
