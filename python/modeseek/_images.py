"""Smoothing and segmenting an image in memory."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from . import _native
from ._advice import advise
from ._arrays import to_raster
from ._segmentation import MergeBy, Segmentation, check_cut

Range = float | Sequence[float] | Literal["auto"] | None
Space = Literal["auto", "lab", "luv", "raw"]
Kernel = Literal["flat", "epanechnikov", "gaussian"]
Search = Literal["window", "kdtree"]

_FILTER_OPTIONS = (
    "spatial range min_size space white bands kernel search tolerance max_steps fast device threads".split()
)


def _options(arguments: dict[str, Any]) -> _native.Options:
    return _native.Options({name: arguments.get(name) for name in _FILTER_OPTIONS})


def smooth(
    image: ArrayLike,
    *,
    spatial: float = 8,
    range: Range = "auto",
    space: Space = "auto",
    white: float | None = None,
    bands: Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = -1,
    kernel: Kernel = "flat",
    search: Search = "window",
    tolerance: float = 0.02,
    max_steps: int = 100,
    fast: bool = False,
    device: Literal["cpu", "gpu", "auto"] = "cpu",
    threads: int | None = None,
) -> NDArray[Any]:
    """Smooth an image and keep its edges. Returns an array of the input's shape and type.

    Parameters
    ----------
    image
        An array of rows and columns, with or without bands, a masked array, or a Pillow image. Three
        bands are taken as RGB. Only a Pillow image has alpha: the fourth band of an array is data.
    spatial
        Reach in pixels, from 1 to 256. Larger smooths more widely and takes longer.
    range
        Reach in colour: ΔE in lab and luv; in raw the samples' own units, one value or one per band.
        Larger joins colours that differ more. "auto" follows the contrast and the noise.
    space
        Where colours are compared. "auto" is lab for uint8 grey, for uint8 or uint16 RGB and for float
        RGB from about 0 to 1, and raw for all else or when `bands` is given.
    white
        The sample value of white, which makes one or three bands of any type a photo: 255 for floats
        from 0 to 255, or 4095 for 12 bits.
    bands
        The bands that count, numbered from 1 as in the command. The others are copied.
    mask
        Rows by columns. Pixels where it is 0 or False have no data, and affect nothing.
    nodata
        Pixels that hold this in every band have no data. Results hold it there, or else NaN or 0.
    channel_axis
        Which of three axes holds the bands.
    kernel
        How a sample's weight falls with its distance.
    search
        How samples in reach are found. The result is the same, and "window" is far faster.
    tolerance
        A climb stops after a step shorter than this many radii. Larger stops sooner.
    max_steps
        A climb stops after this many steps.
    fast
        Trade exact modes for speed.
    device
        Where the climbs run. "auto" takes a real GPU if there is one. The result is the same. "gpu" needs a
        package that was built with the cargo feature ``gpu``, and raises RuntimeError if no GPU works.
    threads
        How many to use; all cores by default. The result is the same.
    """
    options = _options(locals())
    raster, form = to_raster(image, channel_axis, mask, nodata)
    smoothed, findings = _native.smooth(raster, options)
    advise(form, findings, range=range, space=space, bands=bands)
    return form.restore(smoothed)


def segment(
    image: ArrayLike,
    *,
    spatial: float = 8,
    range: Range = "auto",
    min_size: int | Literal["auto"] | None = "auto",
    regions: int | None = None,
    merge: float | None = None,
    merge_by: MergeBy = "auto",
    colors: int | None = None,
    space: Space = "auto",
    white: float | None = None,
    bands: Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = -1,
    kernel: Kernel = "flat",
    search: Search = "window",
    tolerance: float = 0.02,
    max_steps: int = 100,
    fast: bool = False,
    device: Literal["cpu", "gpu", "auto"] = "cpu",
    threads: int | None = None,
) -> Segmentation:
    """Find an image's regions. It takes the parameters of `smooth`, and these.

    Parameters
    ----------
    min_size
        The smallest region, in pixels. Larger absorbs more detail. "auto" follows the image's size.
    regions, merge, merge_by, colors
        A cut and a palette to apply at once: see `Segmentation.cut`.
    """
    options = _options(locals())
    check_cut(regions, merge)
    raster, form = to_raster(image, channel_axis, mask, nodata)
    fine, findings = _native.segment(raster, options)
    advise(form, findings, range=range, space=space, bands=bands)
    return Segmentation(fine, form, regions, merge, merge_by, colors)
