"""Fast mean shift image smoothing, segmentation and clustering.

`smooth`, `segment`, `cutout`, `superpixels` and `measure` work on images in memory, `segment_batch` on many,
`FrameFilter` on video, and `modeseek.dask` on chunked arrays. `MeanShift` and `estimate_bandwidth` cluster points,
and need scikit-learn.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ._batches import segment_batch
from ._frames import FrameFilter
from ._images import cutout, measure, resize, segment, smooth, superpixels
from ._regions import Regions
from ._segmentation import Segmentation

if TYPE_CHECKING:
    from ._cluster import MeanShift as MeanShift
    from ._cluster import estimate_bandwidth as estimate_bandwidth

__all__ = [
    "FrameFilter",
    "Regions",
    "Segmentation",
    "cutout",
    "measure",
    "resize",
    "segment",
    "segment_batch",
    "smooth",
    "superpixels",
]
__version__ = version("modeseek")


def __getattr__(name: str) -> Any:
    """Import `MeanShift`, `estimate_bandwidth` or `dask` on first use, since each needs an optional package."""
    if name not in ("MeanShift", "estimate_bandwidth", "dask"):
        raise AttributeError(f"module 'modeseek' has no attribute {name!r}")
    try:
        if name == "dask":
            return import_module("modeseek.dask")
        return getattr(import_module("modeseek._cluster"), name)
    except ModuleNotFoundError as error:
        extra = "dask" if name == "dask" else "sklearn"
        raise ImportError(f"modeseek.{name} needs an extra: pip install 'modeseek[{extra}]'") from error
