"""Converts a Pillow image to the array that the command would read from the image's file."""

import io
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

# Pillow scales PNG samples of 2 and 4 bits to 8 bits by these factors, but leaves the transparent value as stored.
_KEY_SCALES = {"L;2": 85, "L;4": 17}
# The transfer characteristics of ITU-T H.273 that mean high dynamic range: PQ and HLG.
_HDR_TRANSFERS = (16, 18)
# PNG and AVIF name their colours before the pixels. This many bytes leave room for a large profile in front.
_HEADER_BYTES = 1 << 16
# Where each format keeps H.273's code points: the primaries, the transfer characteristics, and whether the range is
# full. Pillow's AVIF decoder has already expanded a narrow range.
_CODE_POINTS = {"PNG": rb"\0\0\0\x04cICP(.)(.).(.)", "AVIF": rb"colr(?:nclx\0(.)\0(.)()|prof|rICC)"}


def is_pillow(image: Any) -> bool:
    """Return whether `image` is a Pillow image. Pillow is optional, and whoever has such an image has imported it."""
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(image, pillow.Image)


def from_pillow(image: Any) -> tuple[NDArray[Any], bool]:
    """Return the samples of a Pillow image, and whether their last band is alpha.

    The image is turned upright, a palette is looked up, a transparent colour becomes alpha, and HDR is tone-mapped.
    """
    from PIL import ImageOps

    # Loading the pixels forgets how they were stored, so these two come first.
    stored_mode = str(image.tile[0][3]) if getattr(image, "tile", None) else ""
    code_points = _hdr_code_points(image)
    profile = image.info.get("icc_profile") or b""
    samples, has_alpha = _expanded(ImageOps.exif_transpose(image), stored_mode)
    if (code_points or b"cicp" in profile) and samples.dtype.kind == "u":
        samples = _native.decode(_as_png(samples, profile, code_points)).samples().reshape(samples.shape)
    return samples, has_alpha


def _hdr_code_points(image: Any) -> bytes | None:
    """Return the contents of a PNG's cICP chunk for an image whose file says that it is HDR, and else None.

    Pillow drops these code points, so they are read from the header of the file.
    """
    if image.format in _CODE_POINTS and "hdr_code_points" not in image.info:
        found = re.search(_CODE_POINTS[image.format], _header(image), re.DOTALL)
        if found and found[2] and ord(found[2]) in _HDR_TRANSFERS:
            # Once the pixels are loaded the file may be gone, and the next call must give the same result.
            image.info["hdr_code_points"] = found[1] + found[2] + b"\0" + (found[3] or b"\1")
    return image.info.get("hdr_code_points")


def _header(image: Any) -> bytes:
    """Return the first bytes of the file that a Pillow image came from, or none if that is no longer there."""
    if image.tile and image.fp is not None:
        # Pillow seeks to the pixels before it loads them.
        image.fp.seek(0)
        return image.fp.read(_HEADER_BYTES)
    if not Path(image.filename).is_file():
        return b""
    with open(image.filename, "rb") as file:
        return file.read(_HEADER_BYTES)


def _as_png(samples: NDArray[Any], profile: bytes, code_points: bytes | None) -> bytes:
    """Return an uncompressed PNG with an ICC profile and code points, from which the library's reader tone-maps."""
    from PIL import Image, PngImagePlugin

    chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
    if code_points:
        chunks.add(b"cICP", code_points)
    Image.fromarray(samples).save(file, "PNG", compress_level=0, icc_profile=profile, pnginfo=chunks)
    return file.getvalue()


def _expanded(image: Any, stored_mode: str) -> tuple[NDArray[Any], bool]:
    """Return the samples of an image in any of Pillow's modes as grey or RGB, and whether alpha follows those."""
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
    """Add an alpha band that is 0 where a pixel has the colour `key`, which is given at the file's own bit depth."""
    if samples.dtype == np.uint8 and (stored_mode == "RGB;16B" or key.max() > 255):
        key = key >> 8
    scale = _KEY_SCALES.get(stored_mode, 1)
    if key.max() * scale <= 255:
        key = key * scale
    bands = np.atleast_3d(samples)
    opaque = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max
    alpha = np.where((bands == key).all(axis=2), 0, opaque)
    return np.dstack([bands, alpha.astype(samples.dtype)])
