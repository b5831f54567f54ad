"""Smoothing and segmenting an image in memory."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._advice import advise, check_count, is_auto
from ._arrays import Source, to_source
from ._look import Look
from ._regions import Regions, labels_of_array, plain
from ._segmentation import Fine, MergeBy, Segmentation, check_cut


class _HasArrayInterface(Protocol):
    """As a Pillow image."""

    @property
    def __array_interface__(self) -> Any: ...


ImageLike = ArrayLike | _HasArrayInterface
Range = float | Sequence[float] | Literal["auto"] | None
Space = Literal["auto", "lab", "luv", "raw"]
Kernel = Literal["flat", "epanechnikov", "gaussian"]
Spatial = float | Literal["auto"] | None
Preset = Literal["paint", "poster", "denoise"]
Search = Literal["window", "kdtree"]

_FILTER_OPTIONS = (
    "preset spatial range min_size space white bands kernel search tolerance max_steps fast device threads".split()
)


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments.get(name) for name in _FILTER_OPTIONS}


def _for_superpixels(keywords: dict[str, Any]) -> dict[str, Any]:
    """Exact modes give no better superpixels."""
    return keywords if keywords.get("search") == "kdtree" else keywords | {"fast": True}


class _Filtered(NamedTuple):
    source: Source
    modes: _native.Modes
    # With what the preset chose, and without the preset itself.
    keywords: dict[str, Any]
    look: Look


def _filter(
    image: ImageLike, channel_axis: int | None, mask: ArrayLike | None, nodata: float | None, given: dict[str, Any]
) -> _Filtered:
    keywords = {name: value for name, value in given.items() if name != "preset"}
    options = _native.Options(keywords)
    source = to_source(image, channel_axis, mask, nodata)
    if isinstance(given.get("spatial"), str):
        keywords["spatial"] = _native.spatial_for(*source.form.size)
    look = Look()
    if given.get("preset") is not None:
        chosen, colors, curves = _native.preset(str(given["preset"]), source.raster, options)
        keywords |= {name: value for name, value in chosen.items() if is_auto(keywords.get(name))}
        look = Look(colors=colors, curves=curves)
    modes = _native.Modes(source.raster, _native.Options(keywords), False)
    advise(source.form, modes.findings(), given)
    return _Filtered(source, modes, keywords, look)


def smooth(
    image: ImageLike,
    *,
    preset: Preset | None = None,
    spatial: Spatial = None,
    range: Range = "auto",
    space: Space = "auto",
    white: float | None = None,
    bands: Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = -1,
    kernel: Kernel | None = None,
    search: Search = "window",
    tolerance: float = 0.02,
    max_steps: int | None = None,
    fast: bool | None = None,
    device: Literal["cpu", "gpu", "auto"] = "cpu",
    threads: int | None = None,
) -> NDArray[Any]:
    """Smooth an image and keep its edges. Returns an array of the input's shape and type.

    Parameters
    ----------
    image
        An array of rows and columns, with or without bands, a masked array, or a Pillow image. Three
        bands are taken as RGB. Only a Pillow image has alpha: the fourth band of an array is data.
    preset
        A set of options that looks alike at any resolution, and that other keywords override. "paint" and
        "denoise" are meant for `smooth`, and "poster" for `segment`.
    spatial
        Reach in pixels, from 1 to 256; 8 by default. Larger smooths more widely and takes longer. "auto" is in
        proportion to the image.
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
        How a sample's weight falls with its distance; "flat" by default.
    search
        How samples in reach are found. The result is the same, and "window" is far faster.
    tolerance
        A climb stops after a step shorter than this many radii. Larger stops sooner.
    max_steps
        A climb stops after this many steps; 100 by default.
    fast
        Trade exact modes for speed; off by default.
    device
        Where the climbs run. "auto" takes a real GPU if there is one. The result is the same. "gpu" needs a
        package that was built with the cargo feature ``gpu``, and raises RuntimeError if no GPU works.
    threads
        How many to use; all cores by default. The result is the same.
    """
    source, modes, _, _ = _filter(image, channel_axis, mask, nodata, _keywords(locals()))
    return source.form.restore(modes.smoothed())


def segment(
    image: ImageLike,
    *,
    preset: Preset | None = None,
    spatial: Spatial = None,
    range: Range = "auto",
    min_size: int | Literal["auto"] | None = "auto",
    superpixels: int | None = None,
    compactness: float = 1,
    regions: int | None = None,
    merge: float | None = None,
    merge_by: MergeBy = "auto",
    colors: int | None = None,
    palette: Any = None,
    curves: bool | None = None,
    simplify: float | None = None,
    space: Space = "auto",
    white: float | None = None,
    bands: Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = -1,
    kernel: Kernel | None = None,
    search: Search = "window",
    tolerance: float = 0.02,
    max_steps: int | None = None,
    fast: bool | None = None,
    device: Literal["cpu", "gpu", "auto"] = "cpu",
    threads: int | None = None,
) -> Segmentation:
    """Find an image's regions. It takes the parameters of `smooth`, and these.

    Parameters
    ----------
    min_size
        The smallest region, in pixels. Larger absorbs more detail. "auto" follows the image's size.
    superpixels, compactness
        Superpixels in place of the usual fine regions: see `modeseek.superpixels`.
    regions, merge, merge_by, colors, palette, curves, simplify
        A cut and a look to apply at once: see `Segmentation.cut`.
    """
    keywords = _keywords(locals())
    check_cut(regions, merge)
    if superpixels is not None:
        if not is_auto(min_size):
            raise ValueError("give superpixels or min_size, not both")
        keywords = _for_superpixels(keywords)
    source, modes, used, look = _filter(image, channel_axis, mask, nodata, keywords)
    look = look.with_inks(colors, palette).with_curves(curves, simplify)
    if superpixels is None:
        labels = modes.labels()
    else:
        labels = modes.superpixels(superpixels, compactness)
        check_count("superpixels", superpixels, labels.count(), "pixels with data", stacklevel=2)
    settled = {name: plain(value) for name, value in used.items()} | modes.settings()
    chosen = [name for name in ("spatial", "kernel", "max_steps", "fast") if used[name] is not keywords[name]]
    return Fine(source, settled, labels, modes, chosen).cut(regions, merge, merge_by, look)


def superpixels(
    image: ImageLike,
    n: int,
    *,
    compactness: float = 1,
    start_label: int = 1,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: int | None = -1,
    **options: Any,
) -> NDArray[np.intp]:
    """Exactly `n` connected regions of like size, as an array like that of scikit-image's `slic`.

    There are fewer only if fewer pixels have data, and more only if those form more separate pieces. It takes
    the parameters of `smooth`, with `fast` always on, and these.

    Parameters
    ----------
    compactness
        How much position counts against colour, from 0.001 to 1000. Larger makes them rounder and more even,
        and smaller follows edges more closely.
    start_label
        The first label, 0 or 1. Pixels with no data get the one before it.
    """
    if start_label not in (0, 1):
        raise ValueError(f"start_label must be 0 or 1, not {start_label!r}")
    if "min_size" in options:
        raise TypeError("superpixels have no min_size; n sets their size")
    modes = _filter(image, channel_axis, mask, nodata, _for_superpixels(options)).modes
    labels = modes.superpixels(n, compactness)
    check_count("n", n, labels.count(), "pixels with data", stacklevel=2)
    return np.add(labels.array(), start_label - 1, dtype=np.intp)


def measure(
    image: ImageLike,
    labels: ArrayLike,
    *,
    background: int = 0,
    colors: int | None = None,
    palette: Any = None,
    curves: bool | None = None,
    simplify: float | None = None,
    white: float | None = None,
    nodata: float | None = None,
    channel_axis: int | None = -1,
    threads: int | None = None,
) -> Regions:
    """Measurements, polygons and pictures for labels from anywhere. `smooth` describes the other parameters.

    Parameters
    ----------
    labels
        Integers, rows by columns. They keep their numbers, which may have gaps, and a region may have
        several pieces. Results list the regions in ascending order.
    background
        The label of the pixels that belong to no region. Pass -1 if the regions count from 0.
    colors, palette, curves, simplify
        How the regions are painted: see `Segmentation.cut`.
    """
    keywords = {"white": white, "threads": threads}
    source = to_source(image, channel_axis, None, nodata)
    given = np.asarray(np.ma.filled(labels, background))
    if given.dtype.kind not in "biu":
        raise TypeError(f"labels must be integers, not {given.dtype}")
    size = source.form.size
    if given.shape != size:
        raise ValueError(f"labels must have the shape {size}, not {given.shape}")

    distinct = np.unique(given)
    numbers = distinct[distinct != background].astype(np.int64)
    compact = np.where(given == background, 0, np.searchsorted(numbers, given) + 1)
    look = Look().with_inks(colors, palette).with_curves(curves, simplify)
    return Regions(source, keywords, labels_of_array(compact, keywords), look, np.insert(numbers, 0, background))
