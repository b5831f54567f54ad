"""Score interactive cut-outs on BSDS500, and update the table in docs/cutouts.md.

    python benches/cutouts.py FOLDER

FOLDER holds val/images and val/truth. Needs modeseek and scipy.
"""

import sys
from pathlib import Path

import numpy as np
from common import publish, table
from PIL import Image
from scipy.ndimage import distance_transform_edt

import modeseek

# Number of simulated clicks for each ground-truth segment.
CLICKS = 5


def deepest(mask: np.ndarray) -> tuple[float, tuple[int, int]]:
    """Return the largest distance from a mask's pixel to its border, and that pixel's (x, y)."""
    depth = distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return depth[y, x], (int(x), int(y))


def overlaps(result: modeseek.Segmentation, segment: np.ndarray) -> list[float]:
    """Return a cut-out's intersection over union with a ground-truth segment, after each click.

    Each simulated click goes to the point deepest inside the remaining error. One more value
    follows, for a prompt of just the segment's bounding box.
    """
    clicks: list[tuple[str, tuple[int, int]]] = []
    chosen = [np.zeros_like(segment)]
    for _ in range(CLICKS):
        depth, (x, y) = max(deepest(segment & ~chosen[-1]), deepest(chosen[-1] & ~segment))
        if depth > 0:
            clicks.append(("keep" if segment[y, x] else "drop", (x, y)))
        chosen.append(result.cutout(marks=clicks)[..., 3] > 127)
    rows, columns = np.nonzero(segment)
    chosen.append(result.cutout(box=(columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))[..., 3] > 127)
    return [(mask & segment).sum() / (mask | segment).sum() for mask in chosen[1:]]


def main() -> None:
    folder = Path(sys.argv[1])
    rows = []
    for name, model in (("the embedded model", None), ("`--model sam`", "sam")):
        found = []
        for path in sorted((folder / "val/images").iterdir()):
            result = modeseek.segment(Image.open(path), model=model)
            truth = np.asarray(Image.open(min((folder / "val/truth").glob(f"{path.stem}_*.png"))))
            segments = (truth == label for label in np.unique(truth))
            found += [overlaps(result, segment) for segment in segments if 0.02 <= segment.mean() <= 0.5]
        rows.append([name, *(f"{mean:.3f}" for mean in np.mean(found, 0))])
    header = [f"overlap ↑, over {len(found)} segments", "1 click", *map(str, range(2, CLICKS + 1)), "a box"]
    publish("cutouts.md", "overlaps", table(header, rows))


if __name__ == "__main__":
    main()
