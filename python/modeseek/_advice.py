"""Warnings that an image was probably not taken as its user meant."""

import warnings
from typing import Any

from . import _native
from ._arrays import Form

# Even a tiny image may well have this many bands.
_USUAL_BANDS = 4

NO_PHOTO = (
    "the three bands are taken as raw data, which merges by color and not by objects; "
    "for a photo pass white= with the value of white, and else space='raw'"
)


def is_auto(value: object) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def doubt_axes(shape: tuple[int, ...], channel_axis: int | None) -> list[str]:
    """A message if the last axis is taken as bands, and looks more like columns."""
    if channel_axis != 2 or shape[2] <= max(_USUAL_BANDS, min(shape[:2])):
        return []
    return [f"image has {shape[2]} bands; if the bands come first, pass channel_axis=0"]


def advise(form: Form, findings: _native.Findings, keywords: dict[str, Any]) -> None:
    """Warns at the line that called the public function, which is two calls up."""
    messages = doubt_axes(form.shape, form.channel_axis)
    band_count = 1 if form.channel_axis is None else form.shape[form.channel_axis]
    if findings.range_is_wide and not is_auto(keywords.get("range")):
        unit = "ΔE in lab and luv, where 5 to 8 suits most photos, and the samples' own in raw"
        messages.append(f"range is wider than all the image's colours; its unit is {unit}")
    if (fill := findings.undeclared_fill) is not None:
        advice = f"if it marks missing data, pass nodata={fill}"
        messages.append(f"many pixels hold {fill}, far from all other values; {advice}")
    was_left_open = is_auto(keywords.get("space")) and is_auto(keywords.get("bands"))
    if findings.is_raw and band_count == 3 and was_left_open and keywords.get("preset") != "denoise":
        messages.append(NO_PHOTO)
    if findings.software_adapter is not None:
        messages.append(f"{findings.software_adapter} is a software adapter, and slower than device='cpu'")
    if findings.device_fault is not None:
        messages.append(f"the processor took over: {findings.device_fault}")
    for message in messages:
        warnings.warn(message, stacklevel=4)


def check_count(name: str, wanted: int, count: int, finest: str, stacklevel: int) -> None:
    """Warns unless there are as many regions as wanted. There can be no more than of the `finest`."""
    if count != wanted:
        limit = finest if count < wanted else "separate pieces"
        warnings.warn(f"{name} is {wanted}, and the image has {count} {limit}", stacklevel=stacklevel + 1)
