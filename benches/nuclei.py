"""Score the count preset on nuclei, and update the table in docs/quality.md.

    python benches/nuclei.py FOLDER

FOLDER holds score.py, images and truth. Needs numpy, pillow, scipy and scikit-image.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import build, publish, segment, table
from PIL import Image
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import gaussian, threshold_otsu
from skimage.segmentation import watershed


def counted(work: Path, path: Path) -> np.ndarray:
    """Label nuclei with the count preset."""
    segment(path, "--preset", "count", "--labels", work / "objects.npy")
    return np.load(work / "objects.npy")


def otsu_and_watershed(path: Path) -> np.ndarray:
    """Label nuclei with Otsu's threshold and then a watershed on the distance transform."""
    image = gaussian(np.asarray(Image.open(path)), 1)
    bright = ndimage.binary_fill_holes(image > threshold_otsu(image))
    depth = gaussian(ndimage.distance_transform_edt(bright), 1)
    peaks = peak_local_max(depth, min_distance=7, labels=ndimage.label(bright)[0], exclude_border=False)
    markers = np.zeros(image.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return watershed(-depth, markers, mask=bright)


def score(folder: Path, work: Path, find: Callable[[Path], np.ndarray]) -> str:
    """Label every image with `find`, and return the F1 score that the data set's score.py gives."""
    for path in (folder / "images").iterdir():
        np.save(work / f"{path.stem}.npy", find(path))
    command = [sys.executable, str(folder / "score.py"), str(folder), str(work)]
    return f"{float(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1]):.2f}"


def main() -> None:
    folder = Path(sys.argv[1])
    build()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        rows = [
            ["`--preset count`", score(folder, work, partial(counted, work))],
            ["Otsu's threshold and a watershed, in scikit-image", score(folder, work, otsu_and_watershed)],
        ]
    publish("quality.md", "nuclei", table(["", "F1 ↑"], rows))


if __name__ == "__main__":
    main()
