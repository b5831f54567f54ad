"""Compare our superpixels with SLIC, SEEDS and LSC, and update the table in docs/quality.md.

    python benches/superpixels.py FOLDER

FOLDER holds val/images and val/truth of BSDS500. Needs modeseek, scikit-image and
opencv-contrib-python-headless.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from bsds500 import agreement
from common import in_turns, publish, table
from PIL import Image
from skimage.segmentation import slic

import modeseek

# The approximate number of superpixels that each method is set to give.
COUNT = 200


def seeds(photo: np.ndarray) -> np.ndarray:
    """Return the labels of OpenCV's SEEDS superpixels for an RGB photo."""
    height, width, bands = photo.shape
    # SEEDS has few block sizes to choose from, and gives about 200 superpixels when asked for 300.
    method = cv2.ximgproc.createSuperpixelSEEDS(width, height, bands, 300, 4)
    method.iterate(cv2.cvtColor(photo, cv2.COLOR_RGB2Lab), 4)
    return method.getLabels()


def lsc(photo: np.ndarray) -> np.ndarray:
    """Return the labels of OpenCV's linear spectral clustering (LSC) for an RGB photo."""
    side = round(np.sqrt(photo[..., 0].size / COUNT))
    method = cv2.ximgproc.createSuperpixelLSC(cv2.cvtColor(photo, cv2.COLOR_RGB2Lab), side)
    method.iterate(10)
    method.enforceLabelConnectivity()
    return method.getLabels()


# The methods to compare, by their label in the table. Each maps an RGB photo to its labels.
METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ours": partial(modeseek.superpixels, n=COUNT),
    "ours, one thread": partial(modeseek.superpixels, n=COUNT, threads=1),
    # SLIC gives about a third fewer superpixels than it is asked for.
    "scikit-image's `slic`": partial(slic, n_segments=3 * COUNT // 2),
    "OpenCV's SEEDS": seeds,
    "OpenCV's LSC": lsc,
}


def main() -> None:
    folder = Path(sys.argv[1])
    figures: dict[str, list[list[float]]] = {name: [] for name in METHODS}
    for path in sorted((folder / "val/images").iterdir()):
        photo = np.asarray(Image.open(path))
        times = in_turns(*(partial(method, photo) for method in METHODS.values()), rounds=2)
        for (name, method), time in zip(METHODS.items(), times, strict=True):
            labels = method(photo)
            areas = np.unique(labels, return_counts=True)[1]
            figures[name].append([agreement(folder, path.stem, labels), len(areas), areas.max() / areas.mean(), time])
    rows = []
    for name, values in figures.items():
        accuracy, count, largest, time = np.transpose(values)
        sizes = f"{np.median(largest):.1f}, {largest.max():.1f}"
        rows.append([name, f"{accuracy.mean():.3f}", f"{count.mean():.0f}", sizes, f"{1e3 * time.mean():.0f}"])
    header = ["", "accuracy ↑", "regions", "largest over the mean: median, worst ↓", "ms a photo ↓"]
    publish("quality.md", "superpixels", table(header, rows))


if __name__ == "__main__":
    main()
