"""Time the Python package in memory and with Dask, and update docs/python.md.

    python benches/large_array.py

Needs modeseek, dask, distributed, zarr and pillow, and 2 GB of disk space.
"""

import json
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
from common import build, mosaic, once, publish, seconds, segment, table
from distributed import Client, LocalCluster
from PIL import Image

import modeseek
import modeseek.dask

# The side of one chunk in pixels, and the number of chunks along each side of the large image.
CHUNK, CHUNKS = 2000, 10


def overhead(folder: Path) -> str:
    """Return a sentence that compares one segmentation's time from Python and in the command."""
    image = mosaic(1000, 1000)
    Image.fromarray(image).save(folder / "in.ppm")
    rust = python = np.inf
    for _ in range(10):
        stages = json.loads(segment(folder / "in.ppm", "--report", "-"))["seconds"]
        rust = min(rust, stages["filter"] + stages["regions"])
        python = min(python, once(lambda: modeseek.segment(image).labels))
    return f"On one megapixel, `segment` takes {python:.3f} s from Python and {rust:.3f} s in Rust."


def peak_gigabytes() -> float:
    """Return the peak resident memory of the calling process in gigabytes, on Linux."""
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    build()
    tile = mosaic(CHUNK, CHUNK)
    in_memory = seconds(lambda: modeseek.segment(tile, range=6, min_size=50).labels) / CHUNK**2
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        small = overhead(folder)
        da.tile(da.from_array(tile, -1), (CHUNKS, CHUNKS, 1)).to_zarr(folder / "in.zarr")
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="2GB", dashboard_address=None)
        with cluster, Client(cluster) as client:
            start = time.perf_counter()
            labels = modeseek.dask.segment(da.from_zarr(folder / "in.zarr"), range=6, min_size=50, threads=1)
            labels.to_zarr(folder / "labels.zarr")
            total, peak = time.perf_counter() - start, max(client.run(peak_gigabytes).values())
    row = [f"{total:.0f} s", f"{total / (CHUNK * CHUNKS) ** 2 / in_memory:.2f}×", f"{peak:.1f} GB"]
    header = ["400 megapixels, Zarr to Zarr", "time per pixel, over in memory", "peak of a worker"]
    publish("python.md", "timing", f"{small}\n\n{table(header, [row])}")


if __name__ == "__main__":
    main()
