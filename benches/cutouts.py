"""Score cut-outs on BSDS500, and rewrite docs/quality.md: python benches/cutouts.py FOLDER

FOLDER holds val/images and val/truth. Needs modeseek and scipy.
"""

import sys
from pathlib import Path

import numpy as np
from common import publish, table
from PIL import Image
from scipy.ndimage import distance_transform_edt

import modeseek

CLICKS = 5


def deepest(mask: np.ndarray) -> tuple[float, tuple[int, int]]:
    depth = distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return depth[y, x], (int(x), int(y))


def overlaps(result: modeseek.Segmentation, segment: np.ndarray) -> list[float]:
    """After each click, which goes to the point deepest inside the error."""
    keep: list[tuple[int, int]] = []
    drop: list[tuple[int, int]] = []
    chosen = np.zeros_like(segment)
    found = []
    for _ in range(CLICKS):
        depth, (x, y) = max(deepest(segment & ~chosen), deepest(chosen & ~segment))
        if depth > 0:
            (keep if segment[y, x] else drop).append((x, y))
            chosen = result.cutout(keep, drop)[..., 3] > 127
        found.append((chosen & segment).sum() / (chosen | segment).sum())
    return found


def main() -> None:
    folder = Path(sys.argv[1])
    rows = []
    for path in sorted((folder / "val/images").iterdir()):
        result = modeseek.segment(Image.open(path))
        truth = np.asarray(Image.open(min((folder / "val/truth").glob(f"{path.stem}_*.png"))))
        segments = (truth == label for label in np.unique(truth))
        rows += [overlaps(result, segment) for segment in segments if 0.02 <= segment.mean() <= 0.5]
    means = [f"{mean:.3f}" for mean in np.mean(rows, 0)]
    header = ["clicks", *map(str, range(1, CLICKS + 1))]
    publish("quality.md", "cutouts", table(header, [[f"overlap ↑, over {len(rows)} segments", *means]]))


if __name__ == "__main__":
    main()
