"""Smoothing and segmenting an image in memory."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._arrays import Source, to_source
from ._forms import ChannelAxis, Coding, Order
from ._keywords import Keywords, checked, options, warn
from ._regions import Regions, labels_as, pipeline_of_labels
from ._segmentation import Mark, MergeBy, Segmentation, cutout_options, settled


class _HasArrayInterface(Protocol):
    """As a Pillow image."""

    @property
    def __array_interface__(self) -> Any: ...


ImageLike = ArrayLike | _HasArrayInterface
Range = float | Sequence[float] | Literal["auto"] | None
Space = Literal["auto", "lab", "luv", "raw"]
Kernel = Literal["flat", "epanechnikov", "gaussian"]
Spatial = float | Literal["auto"] | None
Preset = Literal["paint", "poster", "denoise", "trace"]
Search = Literal["window", "kdtree"]
Model = str | os.PathLike[str] | None
Detail = bool | ArrayLike | Sequence[ArrayLike] | None
Colors = int | Literal["all"] | None


def read(
    image: ImageLike,
    *,
    channel_axis: ChannelAxis = "auto",
    mask: ArrayLike | None = None,
    nodata: float | None = None,
    order: Order = "rgb",
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    **given: Any,
) -> tuple[Source, Keywords]:
    """The image as the arguments of a public function describe it, and the options among the rest."""
    coding, keywords = Coding.of(order, mean, std), checked(given)
    if coding.white:
        keywords.setdefault("white", coding.white)
    names_bands = "bands" in keywords or keywords.get("space") == "raw" or np.size(keywords.get("range", 0)) > 1
    return to_source(image, channel_axis, mask, nodata, coding, may_be_rgba=not names_bands), keywords


def start(image: ImageLike, **given: Any) -> tuple[Source, Keywords, _native.Pipeline]:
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
    """Smooth an image and keep its edges. Returns an array of the input's shape and type.

    Parameters
    ----------
    image
        An array of rows and columns, with or without bands, a masked array, a PyTorch tensor or a Pillow image.
        Three bands are taken as RGB. A fourth of bytes is alpha, unless it looks measured, as infrared does, or
        `bands` or space="raw" is given.
    preset
        A set of options that looks alike at any resolution, and that other keywords override. "paint" and
        "denoise" are meant for `smooth`, and "poster" for `segment`. So is "trace", for logos, clip art and scans.
    spatial
        Reach in pixels, from 1 to 256; 8 by default. Larger smooths more widely and takes longer. "auto" is in
        proportion to the image.
    range
        Reach in colour: ΔE in lab and luv; in raw the samples' own units, one value or one per band.
        Larger joins colours that differ more. "auto" follows the contrast and the noise.
    detail
        Keep small things that stand out, such as eyes and lettering, as "paint" and "poster" do by default. Fainter
        ones are kept in a box of left, top, right and bottom; where a mask is set; or on the thing at a point of x
        and y, which needs a `model`. It may be a list of such places.
    model
        "sam" lets SAM 2.1 find whole things, for `detail`, cuts and cut-outs. It downloads 156 MB once, and takes
        seconds a picture. A folder with the model's files needs no network.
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
        Which of three axes holds the bands. "auto" is the last if it is the shortest or at most 4 long, else the
        first if that is at most 4 long, and else an error.
    order
        "bgr" for OpenCV's images. Pictures come back in the same order. `bands` and tables count red first.
    mean, std
        Those that a photo of floats was normalised by, as in torchvision: one value, or one per band. Both are 0.5
        for -1 to 1. Pictures come back normalised alike, and tables have the photo's own values.
    kernel
        How a sample's weight falls with its distance; "flat" by default.
    search
        How samples in reach are found. The modes are the same, and "window", the default, is far faster.
    tolerance
        A climb stops after a step shorter than this many radii; 0.02 by default. Larger stops sooner.
    max_steps
        A climb stops after this many steps; 100 by default.
    fast, exact
        Trade exact modes for speed, as superpixels, "paint" and "poster" do; or never do. "regions" leaves
        the smoothed picture exact, and is the default for a photo of over two megapixels.
    device
        Where the climbs run. "auto" takes a real GPU if there is one. The result is the same. "gpu" needs a
        package that was built with the cargo feature ``gpu``, and raises RuntimeError if no GPU works.
    threads
        How many to use; all cores by default. The result is the same.
    """
    source, _, pipeline = start(**locals())
    smoothed = pipeline.smoothed()
    warn(pipeline.warnings(False), stacklevel=2)
    return source.form.restore(smoothed)


def segment(
    image: ImageLike,
    *,
    preset: Preset | None = None,
    spatial: Spatial = None,
    range: Range = "auto",
    min_size: int | Literal["auto"] | None = "auto",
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
    """Find an image's regions. It takes the parameters of `smooth`, and these.

    Parameters
    ----------
    min_size
        The smallest region, in pixels. Larger absorbs more detail. "auto" follows the image's size.
    superpixels, compactness
        Superpixels in place of the usual fine regions: see `modeseek.superpixels`.
    regions, merge, merge_by, colors, palette, curves, simplify, paper
        A cut and a look to apply at once: see `Segmentation.cut`.
    dtype
        The type of `labels`, such as "int64" for PyTorch or "int32" for OpenCV.
    """
    source, keywords, pipeline = start(**{name: value for name, value in locals().items() if name != "dtype"})
    pipeline.count()
    warn(pipeline.warnings(False), stacklevel=2)
    return settled(source, keywords, pipeline, dtype)


def cutout(
    image: ImageLike,
    keep: ArrayLike = (),
    drop: ArrayLike = (),
    *,
    box: ArrayLike = (),
    marks: Iterable[Mark] = (),
    model: Model = None,
    keep_rest: bool = False,
    trim: bool = False,
    background: Any = None,
    **keywords: Any,
) -> NDArray[Any]:
    """The image with alpha as its last band, and all but the chosen things transparent.

    With nothing chosen, it keeps all the things on a plain ground, and raises ValueError if there is none. It
    takes the parameters of `segment`, and these.

    Parameters
    ----------
    keep, drop
        Points on things, as x and y from the top left. With nothing to keep, all that is not dropped is kept.
    box
        The left, top, right and bottom edge of a box around a thing, or several such.
    marks
        Further marks in the order in which they were made, which counts with a model: ("keep", (x, y)), and
        likewise "drop" and "box". "keep_stroke" and "drop_stroke" take a brush's radius, and then each x and y.
    keep_rest
        Start from all that is not dropped and is no plain ground, so that `keep` and `box` add to it.
    trim
        Crop it to what is kept.
    background
        A colour to lay it on. It then has no alpha.
    """
    source, given = read(image, model=model, **keywords)
    native = cutout_options(given, keep, drop, box, marks, keep_rest=keep_rest, trim=trim, background=background)
    picture = _native.Pipeline(source.raster, native).cutout()
    return source.form.place_bands(picture).astype(source.form.dtype, copy=False)


def resize(image: ImageLike, side: int, *, nodata: float | None = None, channel_axis: ChannelAxis = "auto") -> Any:
    """The image with its longer side reduced to `side` pixels, by averaging those with data. It is never enlarged.

    It is an array, but a Pillow image with alpha stays one, so that its alpha is never in doubt.
    """
    source, _ = read(image, channel_axis=channel_axis, nodata=nodata)
    array = replace(source, raster=source.raster.resized(side)).to_array()
    pillow = sys.modules.get("PIL.Image")
    return pillow.fromarray(array) if pillow and isinstance(image, pillow.Image) and source.has_alpha else array


def superpixels(
    image: ImageLike,
    n: int,
    *,
    compactness: float | None = None,
    start_label: int = 1,
    dtype: DTypeLike = np.intp,
    **keywords: Any,
) -> NDArray[Any]:
    """Exactly `n` connected regions of like size, as an array like that of scikit-image's `slic`.

    There are fewer only if fewer pixels have data, and more only if those form more separate pieces. It takes
    the parameters of `smooth`, with `fast` on by default, and these.

    Parameters
    ----------
    compactness
        How much position counts against colour, from 0.001 to 1000; 1 by default. Larger makes them rounder
        and more even, and smaller follows edges more closely.
    start_label
        The first label, 0 or 1. Pixels with no data get the one before it.
    dtype
        The type of the labels.
    """
    if start_label not in (0, 1):
        raise ValueError(f"start_label must be 0 or 1, not {start_label!r}")
    if "min_size" in keywords:
        raise TypeError("superpixels have no min_size; n sets their size")
    *_, pipeline = start(image, superpixels=n, compactness=compactness, **keywords)
    labels = pipeline.labels(True)
    warn(pipeline.warnings(False), stacklevel=2)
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
    """Measurements, polygons and pictures for labels from anywhere. `smooth` describes the other parameters.

    Parameters
    ----------
    labels
        Integers, rows by columns. They keep their numbers, which may have gaps, and a region may have
        several pieces. Results list the regions in ascending order.
    background
        The label of the pixels that belong to no region; 0 by default. Pass -1 if the regions count from 0.
        Where 0 looks like one region among others, leaving this out is an error.
    colors, palette, curves, simplify
        How the regions are painted: see `Segmentation.cut`.
    """
    look = {"colors": colors, "palette": palette, "curves": curves, "simplify": simplify}
    form: dict[str, Any] = {"channel_axis": channel_axis, "order": order, "mean": mean, "std": std, "nodata": nodata}
    source, keywords = read(image, white=white, threads=threads, **form, **look)
    given = np.asarray(np.ma.filled(labels, background or 0))
    if given.dtype.kind not in "biu":
        raise TypeError(f"labels must be integers, not {given.dtype}")
    size = source.form.size
    if given.shape != size:
        raise ValueError(f"labels must have the shape {size}, not {given.shape}")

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
    """Whether 0 is like the other labels, as superpixels have it. A background is larger, or lies all around."""
    rows, columns = np.nonzero(labels == 0)
    if not 0 < len(rows) < labels.size:
        return False
    spans_all = (np.ptp(rows) + 1, np.ptp(columns) + 1) == labels.shape
    is_first = labels.flat[np.argmax(labels >= 0)] == 0
    areas = np.unique(labels[labels > 0], return_counts=True)[1]
    return bool(is_first and not spans_all and len(areas) and np.median(areas) / 8 <= len(rows) <= 2 * areas.max())
