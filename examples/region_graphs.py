"""A folder of pictures to region graphs: python examples/region_graphs.py FOLDER OUT_FOLDER

Each .npz file holds the `x`, `pos` and `edge_index` of PyTorch Geometric's `Data`.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import modeseek

BATCH = 32


def save_graphs(folder: Path, out_folder: Path) -> None:
    paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg", ".png"))
    out_folder.mkdir(exist_ok=True)
    for first in range(0, len(paths), BATCH):
        batch = paths[first : first + BATCH]
        results = modeseek.segment_batch([Image.open(path).convert("RGB") for path in batch], superpixels=200)
        for path, result in zip(batch, results, strict=True):
            x = np.column_stack([result.stats[f"mean_{band}"] for band in (1, 2, 3)]) / 255
            pos = np.column_stack([result.stats["centroid_x"], result.stats["centroid_y"]])
            np.savez(
                out_folder / f"{path.name}.npz", x=x.astype("f4"), pos=pos.astype("f4"), edge_index=result.edge_index
            )


if __name__ == "__main__":
    save_graphs(*map(Path, sys.argv[1:]))
