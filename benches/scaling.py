"""Print how time and memory grow with the size of the image.

    python benches/scaling.py

Needs numpy, pillow and GNU time.
"""

import os
import tempfile
from functools import partial

import numpy as np
from common import build, in_turns, mosaic, peak_bytes, segment, table
from PIL import Image


def growth_table() -> str:
    """Return a table of how time and memory grow for ten times the pixels, by kind of image."""

    def images(side: int) -> dict[str, np.ndarray]:
        """Return a test image of each kind, 1,024 pixels wide and `side` pixels high."""
        photo = mosaic(512, 512)
        return {
            "photo, tiled": np.tile(photo, (side // 512, 2, 1)),
            "noise": np.random.default_rng(0).integers(0, 256, (side, 1024, 3), np.uint8),
            "flat": np.full((side, 1024, 3), 99, np.uint8),
            "gradient": np.tile(np.arange(1024)[:, None] // 4, (side, 1, 3)).astype(np.uint8),
        }

    def growth(extension: str) -> list[str]:
        """Return the large file's time and peak memory, as multiples of the small file's."""
        jobs = [(f"{size}{extension}", "-o", "out.npy") for size in ("small", "large")]
        costs = in_turns(*(partial(segment, *job) for job in jobs)), [peak_bytes(*job) for job in jobs]
        return [f"{cost[1] / cost[0]:.1f}×" for cost in costs]

    rows = []
    for (name, small), large in zip(images(1024).items(), images(10_240).values(), strict=True):
        Image.fromarray(small).save("small.ppm")
        Image.fromarray(large).save("large.ppm")
        rows.append([name, *growth(".ppm")])
    rng = np.random.default_rng(0)
    spectra = np.tile(mosaic(256, 128), (10, 1, 1)) @ rng.uniform(0, 5, (3, 200))
    for size, height in (("small", 256), ("large", 2560)):
        np.save(f"{size}.npy", (spectra[:height] + rng.normal(0, 20, (height, 128, 200))).astype(np.int16))
    rows.append(["200 bands, from 33,000 pixels", *growth(".npy")])
    return table(["from 1 to 10 megapixels", "time", "memory"], rows)


def main() -> None:
    build()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(growth_table())


if __name__ == "__main__":
    main()
