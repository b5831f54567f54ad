"""Warnings that an image was probably not taken as its user meant."""

import warnings

from . import _native
from ._arrays import Form

NO_PHOTO = (
    "the three bands are taken as raw data, which merges by color and not by objects; "
    "for a photo pass white= with the value of white, and else space='raw'"
)


def is_auto(value: object) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def advise(form: Form, findings: _native.Findings, *, range: object, space: object, bands: object) -> None:
    """Warns at the line that called this function's caller."""
    messages = []
    band_count = 1 if form.channel_axis is None else form.shape[form.channel_axis]
    if form.channel_axis == 2 and form.shape[0] <= 4 < band_count:
        messages.append(f"image has {band_count} bands; if the bands come first, pass channel_axis=0")
    if findings.range_is_wide and not is_auto(range):
        unit = "ΔE in lab and luv, where 5 to 8 suits most photos, and the samples' own in raw"
        messages.append(f"range is wider than all the image's colours; its unit is {unit}")
    if (fill := findings.undeclared_fill) is not None:
        advice = f"if it marks missing data, pass nodata={fill}"
        messages.append(f"many pixels hold {fill}, far from all other values; {advice}")
    if findings.is_raw and band_count == 3 and is_auto(space) and is_auto(bands):
        messages.append(NO_PHOTO)
    if findings.software_adapter is not None:
        messages.append(f"{findings.software_adapter} is a software adapter, and slower than device='cpu'")
    if findings.device_fault is not None:
        messages.append(f"the processor took over: {findings.device_fault}")
    for message in messages:
        warnings.warn(message, stacklevel=3)
