"""The public functions for one image in memory."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arrays import Source
from ._forms import ChannelAxis, Coding, Order
from ._georeferencing import is_data_array, rewrap_resized
from ._keywords import Keywords, checked, explains_foreign_keywords, options, warn
from ._pillow import is_pillow
from ._regions import Regions, labels_as, pipeline_of_labels
from ._segmentation import Mark, MergeBy, Segmentation, cutout_options, settled


class _HasArrayInterface(Protocol):
    """An object that NumPy can convert through the array interface, such as a Pillow image."""

    @property
    def __array_interface__(self) -> Any: ...


ImageLike = ArrayLike | _HasArrayInterface
Range = float | Sequence[float] | Literal["auto"] | None
Space = Literal["auto", "lab", "luv", "raw"]
Kernel = Literal["flat", "epanechnikov", "gaussian"]
Spatial = float | Literal["auto"] | None
Preset = Literal["paint", "poster", "denoise", "trace", "count"]
Search = Literal["window", "kdtree"]
Model = str | os.PathLike[str] | None
Detail = bool | ArrayLike | Sequence[ArrayLike] | None
Colors = int | Literal["all"] | None

# The parameters that describe how an image is held. All others are options of the library.
_DESCRIPTION = ("channel_axis", "mask", "nodata", "order", "mean", "std")
# Label 0 is taken for a region only if its area is at least the median region's divided by the first of these, and
# at most the largest region's times the second. Larger values make `measure` ask for `background` more often. Both
# are heuristics.
_MAX_MEDIAN_OVER_ZERO = 8
_MAX_ZERO_OVER_LARGEST = 2


def split_keywords(**given: Any) -> tuple[dict[str, Any], Keywords]:
    """Split the keywords of a public function into the keywords of `read_samples`, and the library's options."""
    description = {name: given.pop(name) for name in _DESCRIPTION if name in given}
    keywords = checked(given)
    if white := Coding.of("rgb", description.get("mean"), description.get("std")).white:
        keywords.setdefault("white", white)
    # A bad option is reported before the image is read by it.
    options(keywords)
    names_bands = "bands" in keywords or keywords.get("space") == "raw" or np.size(keywords.get("range", 0)) > 1
    return description | {"white": keywords.get("white"), "may_be_rgba": not names_bands}, keywords


def read(image: ImageLike, **given: Any) -> tuple[Source, Keywords]:
    """Copy an image as the keywords of a public function describe it, and return it with the options among them."""
    description, keywords = split_keywords(**given)
    return Source.of(image, **description), keywords


def start(image: ImageLike, **given: Any) -> tuple[Source, Keywords, _native.Pipeline]:
    """Return what `read` returns, and a pipeline for that image and those options, which has computed nothing yet."""
    source, keywords = read(image, **given)
    return source, keywords, _native.Pipeline(source.raster, options(keywords))


def smooth(
    image: ImageLike,
    *,
    preset: Preset | None = None,
    spatial: Spatial = None,
    range: Range = "auto",
    detail: Detail = None,
    model: Model = None,
    space: Space = "auto",
    white: float | None = None,
    bands: Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: ChannelAxis = "auto",
    order: Order = "rgb",
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    kernel: Kernel | None = None,
    search: Search | None = None,
    tolerance: float | None = None,
    max_steps: int | None = None,
    fast: bool | Literal["regions"] | None = None,
    exact: bool | None = None,
    device: Literal["cpu", "gpu", "auto"] = "cpu",
    threads: int | None = None,
) -> NDArray[Any]:
    """Smooth an image by mean shift filtering, which keeps its edges.

    Each pixel climbs to a mode of the density in the joint space of position and colour, and takes that mode's colour.

    Parameters
    ----------
    image
        An array of rows and columns with or without bands, a masked array, a PyTorch tensor, a Pillow image or a
        rioxarray DataArray. Three bands are taken as RGB. In a photo of uint8, uint16 or floats, a fourth band is
        alpha, and pixels where it is 0 have no data. The fourth band is data if it looks like a measurement, as near
        infrared does, if the image has georeferencing or a no-data value, or if `bands` or space="raw" is given.
    preset
        A set of options that gives the same look at any resolution. Other keywords override it. "paint" and
        "denoise" are meant for `smooth`. "poster" is meant for `segment`, and so is "trace", which vectorises logos,
        clip art and scans. With "count", `segment` finds the separate objects on a plain background, such as cells,
        and gives the background the label 0.
    spatial
        The spatial bandwidth: the radius of the window in pixels, from 1 to 256, and 8 by default. A larger value
        smooths more widely and takes longer. "auto" makes it proportional to the size of the image.
    range
        The range bandwidth: how far colours may differ and still be averaged. Its unit is ΔE in the spaces "lab" and
        "luv". In "raw" it is in the samples' own units, as one value or one for each band. A larger value joins
        colours that differ more. "auto" derives it from the image's contrast and noise.
    detail
        True keeps more detail in the parts that matter most: the subject, faces and lettering. The presets "paint" and
        "poster" turn it on. To name such an area yourself, give a box as (left, top, right, bottom) in pixels, a mask,
        or a point as (x, y) on an object, which needs a `model`. It may also be a list of such areas.
    model
        "sam" uses SAM 2.1 to find whole objects, for `detail`, for merging and for cut-outs. It downloads 156 MB once,
        and takes seconds for each image. The path of a folder with the model's files needs no network.
    space
        The colour space in which pixels are compared. "auto" is "lab" for uint8 grey, for uint8 or uint16 RGB and for
        float RGB from about 0 to 1. It is "raw" for any other image, or if `bands` is given.
    white
        The sample value of white, such as 255 for floats from 0 to 255, or 4095 for 12 bits. With it, one or three
        bands of any type are taken as a photo.
    bands
        The bands that are compared and smoothed, numbered from 1 as in the command. The others are copied.
    mask
        An array of rows and columns. Pixels where it is 0 or False have no data, and affect no other pixel.
    nodata
        The no-data value. Pixels that hold it in every band have no data. Results hold it at pixels with no data, or
        else NaN or 0.
    channel_axis
        The axis of the bands, in an image with three axes. "auto" takes the last axis if that is the shortest or at
        most 4 long, else the first if that is at most 4 long, and else raises ValueError.
    order
        The order of the colour bands: "bgr" for OpenCV's images. Images come back in the same order, but `bands` and
        tables count red first.
    mean, std
        The values by which a photo of floats was normalised, as in torchvision: one value, or one for each band. Both
        are 0.5 for a photo from -1 to 1. Images come back normalised alike, and tables have the photo's own values.
    kernel
        How a sample's weight falls with its distance. The default, "flat", weighs all samples in the window alike.
    search
        How the samples in the window are found. Both ways give the same modes, and the default, "window", is far
        faster.
    tolerance
        A climb stops after a step shorter than this fraction of the bandwidth, 0.02 by default. A larger value stops
        sooner, and further from the mode.
    max_steps
        A climb stops after this many steps, 100 by default.
    fast
        True approximates the modes, which is several times faster. It is the default for superpixels and for the
        presets "paint" and "poster". "regions" approximates them only for the regions and leaves the smoothed image
        exact, which is the default for a photo.
    exact
        True never approximates the modes.
    device
        Where the climbs run, which does not change the result. "auto" takes a hardware GPU if there is one. "gpu"
        needs a package that was built with the cargo feature ``gpu``, and raises RuntimeError if no GPU works.
    threads
        The number of threads, which does not change the result. By default all cores are used.

    Returns
    -------
    ndarray
        The smoothed image, in the shape and type of the input.

    Raises
    ------
    OSError
        If the model cannot be downloaded or read, or a palette's file cannot be read.
    """
    source, _, pipeline = start(**locals())
    warn(pipeline.unused_options("smoothed"), stacklevel=2)
    smoothed = pipeline.smoothed()
    warn(pipeline.warnings(False), stacklevel=2)
    return source.form.restore(smoothed)


@explains_foreign_keywords
def segment(
    image: ImageLike,
    *,
    preset: Preset | None = None,
    spatial: Spatial = None,
    range: Range = "auto",
    min_size: int | Literal["auto"] | None = "auto",
    relax: bool | None = None,
    superpixels: int | None = None,
    compactness: float | None = None,
    regions: int | None = None,
    merge: float | None = None,
    merge_by: MergeBy = "auto",
    model: Model = None,
    colors: Colors = None,
    palette: Any = None,
    curves: bool | None = None,
    simplify: float | None = None,
    paper: str | None = None,
    dtype: DTypeLike = np.uint32,
    detail: Detail = None,
    space: Space = "auto",
    white: float | None = None,
    bands: Sequence[int] | None = None,
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    channel_axis: ChannelAxis = "auto",
    order: Order = "rgb",
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    kernel: Kernel | None = None,
    search: Search | None = None,
    tolerance: float | None = None,
    max_steps: int | None = None,
    fast: bool | Literal["regions"] | None = None,
    exact: bool | None = None,
    device: Literal["cpu", "gpu", "auto"] = "cpu",
    threads: int | None = None,
) -> Segmentation:
    """Segment an image into regions of similar colour, by mean shift.

    The result is an over-segmentation, the "fine regions", unless `regions` or `merge` asks for a cut: a level of the
    hierarchy in which those regions merge. `smooth` describes the parameters that are not listed here.

    Parameters
    ----------
    min_size
        The area of the smallest region, in pixels. Smaller ones join a neighbour, so a larger value removes more
        detail. "auto" follows the size of the image. The preset "count" drops smaller objects, by default under 15.
    relax
        A photo's borders are relaxed into smooth curves, and a large photo's regions are found on a reduced copy.
        False leaves the borders as the merger finds them at full size, as it always does for raw data.
    superpixels, compactness
        The number and the compactness of superpixels, which then replace the usual fine regions. See
        `modeseek.superpixels`.
    regions, merge, merge_by, colors, palette, curves, simplify, paper
        How the fine regions are merged and painted. See `Segmentation.cut`.
    dtype
        The type of `labels`, such as "int64" for PyTorch or "int32" for OpenCV.

    Returns
    -------
    Segmentation
        The labels, and on demand the painted image, measurements, polygons and further cuts.
    """
    source, keywords, pipeline = start(**{name: value for name, value in locals().items() if name != "dtype"})
    pipeline.count()
    warn(pipeline.warnings(False), stacklevel=3)
    return settled(source, keywords, pipeline, dtype)


def cutout(
    image: ImageLike,
    keep: ArrayLike = (),
    drop: ArrayLike = (),
    *,
    box: ArrayLike = (),
    drop_box: ArrayLike = (),
    marks: Iterable[Mark] = (),
    model: Model = None,
    keep_rest: bool = False,
    trim: bool = False,
    canvas: tuple[int, int] | str | None = None,
    margin: int | str | None = None,
    background: Any = None,
    **keywords: Any,
) -> NDArray[Any]:
    """Cut objects out of an image, by making all else transparent.

    With no prompts it keeps all the objects on a plain background, and raises ValueError if there is no such
    background. All positions are in pixels from the top left corner.

    Parameters
    ----------
    image
        Any image that `smooth` takes.
    keep, drop
        A point as (x, y), or a list of points, on objects to keep and on objects to remove. With nothing to keep,
        all that is not dropped is kept.
    box, drop_box
        A box around an object to keep or to remove, as (left, top, right, bottom), or a list of boxes.
    marks
        Further prompts in the order in which they were made, which matters with a `model`. Each is a pair such as
        ("keep", (x, y)), and likewise for "drop", "box" and "drop_box". "keep_stroke" and "drop_stroke" paint with a
        brush, and take its radius followed by the x and y of each point on the stroke.
    model
        "sam", or a folder with that model, finds the objects with SAM 2.1. By default they come from the regions.
    keep_rest
        Start from all that is neither dropped nor plain background, so that `keep` and `box` add to that.
    trim
        Crop the result to what is kept.
    canvas
        Trim the result, and centre it on a canvas of this (width, height) in pixels. It is reduced to fit, and never
        enlarged.
    margin
        The empty space on each side, with `canvas` or `trim`: a number of pixels, or a percentage such as "8%" of the
        canvas's shorter side, or else of the trimmed result's longer side.
    background
        A colour to lay the objects on, as hex or as red, green and blue. The result then has no alpha.
    **keywords
        The parameters of `segment`.

    Returns
    -------
    ndarray
        The image in the type of the input, with alpha as its last band.
    """
    source, given = read(image, model=model, **keywords)
    look = {"keep_rest": keep_rest, "trim": trim, "canvas": canvas, "margin": margin, "background": background}
    native = cutout_options(given, keep, drop, box, drop_box, marks, **look)
    pipeline = _native.Pipeline(source.raster, native)
    result = pipeline.cutout()
    warn(pipeline.warnings(False), stacklevel=2)
    return source.form.restore_bands(result).astype(source.form.dtype, copy=False)


def resize(image: ImageLike, side: int, *, nodata: float | None = None, channel_axis: ChannelAxis = "auto") -> Any:
    """Reduce an image by area averaging, in which pixels with no data do not count.

    Parameters
    ----------
    image
        Any image that `smooth` takes.
    side
        The length of the longer side of the result, in pixels. A smaller image keeps its size.
    nodata, channel_axis
        See `smooth`.

    Returns
    -------
    ndarray, DataArray or Pillow image
        An array with the axes and the type of the input. A DataArray stays one, and keeps its extent, coordinate system
        and no-data value. A Pillow image with alpha stays one too, so that its alpha is never taken for data.
    """
    source = Source.of(image, channel_axis=channel_axis, nodata=nodata)
    raster = source.raster.resized(side)
    array = replace(source.form, valid=raster.mask()).restore(raster.samples())
    if is_pillow(image) and source.form.has_alpha:
        from PIL import Image

        return Image.fromarray(array)
    return rewrap_resized(image, array, nodata) if is_data_array(image) else array


@explains_foreign_keywords
def superpixels(
    image: ImageLike,
    n: int,
    *,
    compactness: float | None = None,
    start_label: int = 1,
    dtype: DTypeLike = np.intp,
    **keywords: Any,
) -> NDArray[Any]:
    """Divide an image into exactly `n` connected regions of similar size, in place of scikit-image's `slic`.

    Parameters
    ----------
    image
        Any image that `smooth` takes.
    n
        The number of superpixels. There are fewer only if fewer pixels have data, and more only if the pixels with
        data form more separate pieces.
    compactness
        The weight of position against colour, from 0.001 to 1000, and 1 by default. A larger value makes superpixels
        rounder and more even, and a smaller one follows edges more closely. The scale is not that of `slic`, whose
        usual 10 gives nearly a grid here.
    start_label
        The first label, 0 or 1. Pixels with no data get the number before it.
    dtype
        The type of the labels.
    **keywords
        The parameters of `smooth`. `fast` is on by default.

    Returns
    -------
    ndarray
        The label of each pixel, as rows and columns.
    """
    if start_label not in (0, 1):
        raise ValueError(f"start_label must be 0 or 1, not {start_label!r}")
    *_, pipeline = start(image, superpixels=n, compactness=compactness, **keywords)
    warn(pipeline.unused_options("fine"), stacklevel=3)
    labels = pipeline.labels(True)
    warn(pipeline.warnings(False), stacklevel=3)
    return labels_as(np.add(labels, start_label - 1, dtype=np.intp), dtype)


def measure(
    image: ImageLike,
    labels: ArrayLike,
    *,
    background: int | None = None,
    colors: Colors = None,
    palette: Any = None,
    curves: bool | None = None,
    simplify: float | None = None,
    white: float | None = None,
    nodata: float | None = None,
    channel_axis: ChannelAxis = "auto",
    order: Order = "rgb",
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    threads: int | None = None,
) -> Regions:
    """Measure, outline and paint the regions of a label image from any source.

    `smooth` describes the parameters that are not listed here.

    Parameters
    ----------
    labels
        The label of each pixel, as integers in rows and columns. The labels keep their numbers, which may have gaps,
        and a region may have several pieces. Results list the regions in ascending order.
    background
        The label of the pixels that belong to no region, 0 by default. Pass -1 if the regions count from 0. If label 0
        looks like one region among the others, leaving this out raises ValueError.
    colors, palette, curves, simplify
        How the regions are painted. See `Segmentation.cut`.

    Returns
    -------
    Regions
        The measurements, polygons and images of the regions, each computed on first use.
    """
    source, keywords = read(**{name: value for name, value in locals().items() if name not in ("labels", "background")})
    given = np.asarray(np.ma.filled(labels, background or 0))
    if given.dtype.kind not in "biu":
        raise TypeError(f"labels must be integers, not {given.dtype}")
    if given.shape != source.raster.shape():
        raise ValueError(f"labels must have the shape {source.raster.shape()}, not {given.shape}")

    if background is None and not np.ma.is_masked(labels) and _counts_from_zero(given):
        raise ValueError(
            "label 0 looks like a region; pass background=-1 to measure it too, or background=0 if it is none"
        )
    background = background or 0
    distinct = np.unique(given)
    numbers = distinct[distinct != background].astype(np.int64)
    compact = np.where(given == background, 0, np.searchsorted(numbers, given) + 1)
    numbers = np.insert(numbers, 0, background)
    return Regions(source, keywords, pipeline_of_labels(source, keywords, compact, numbers), numbers)


def _counts_from_zero(labels: NDArray[Any]) -> bool:
    """Return whether label 0 looks like one region among the others, as in superpixels that count from 0.

    Such a region comes first and has a usual area. A background is larger, or reaches all four sides of the image.
    """
    rows, columns = np.nonzero(labels == 0)
    if not 0 < len(rows) < labels.size:
        return False
    spans_all = (np.ptp(rows) + 1, np.ptp(columns) + 1) == labels.shape
    is_first = labels.flat[np.argmax(labels >= 0)] == 0
    areas = np.unique(labels[labels > 0], return_counts=True)[1]
    if not is_first or spans_all or not len(areas):
        return False
    return bool(np.median(areas) / _MAX_MEDIAN_OVER_ZERO <= len(rows) <= _MAX_ZERO_OVER_LARGEST * areas.max())
