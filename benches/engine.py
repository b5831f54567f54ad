"""Time the exact filter against release 0.1.0 and on difficult inputs, and print the tables.

    python benches/engine.py [RELEASE]

RELEASE is the path of that release's `segment`. Without it, the release is built from this
repository's history. Needs numpy, pillow and GNU time.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import RAW, ROOT, SEGMENT, build, in_turns, mosaic, peak_bytes, segment, table
from PIL import Image

# The commit of release 0.1.0.
RELEASE_COMMIT = "d3d6996"
# The spatial radii to time, in pixels.
RADII = (3, 8, 16, 32)
# The input and flags of one run of `segment`.
Job = tuple[object, ...]


def build_release() -> Path:
    """Build release 0.1.0 in the current folder, and return the path of its `segment`."""
    source = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=ROOT, check=True, capture_output=True).stdout
    subprocess.run(["tar", "x"], input=source, check=True)
    subprocess.run(["cargo", "build", "-q", "--release"], check=True)
    return Path("target/release/segment").resolve()


def smooth(program: Path, job: Job, level: str = "") -> None:
    """Run a build of `segment` on one thread, writing just the smoothed image.

    `level` names the SIMD instruction set to use, such as "avx2". By default it is detected.
    """
    command = [program, "-q", "-j", 1, *job, "--smoothed", "out.npy"]
    subprocess.run(list(map(str, command)), check=True, env=os.environ | {"MODESEEK_SIMD": level})


def release_table(release: Path) -> str:
    """Return a table of the time per mean shift step, and of the speed-up over release 0.1.0."""
    jobs = [("in.ppm", *RAW, "-s", radius) for radius in RADII]
    steps = [json.loads(segment(*job, "--smoothed", "out.npy", "--report", "-"))["steps"] for job in jobs]
    rows = [["steps per pixel", *(f"{count / 1024**2:.1f}" for count in steps)]]
    for name, level in (("AVX-512", "avx512"), ("AVX2", "avx2")):
        times = [in_turns(*(partial(smooth, program, job, level) for program in (release, SEGMENT))) for job in jobs]
        per_step = (ours / count for (_, ours), count in zip(times, steps, strict=True))
        rows.append([f"{name}: ns per step", *(f"{time * 1e9:.0f}" for time in per_step)])
        rows.append([f"{name}: speed-up over 0.1.0", *(f"{theirs / ours:.2f}×" for theirs, ours in times)])
    return table(["one thread, converged", *(f"`-s {radius}`" for radius in RADII)], rows)


def with_bands(bands: int) -> Job:
    """Save a photo with its colours embedded in more bands, and return the job that filters it.

    The embedding is orthonormal, so the distances between pixels, and with them the mean shift
    steps, are the same for any number of bands.
    """
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(bands, 3)))[0]
    np.save(f"{bands}.npy", (mosaic(256, 384) @ basis.T * 16 + 8000).astype(np.uint16))
    return f"{bands}.npy", "--space", "raw", "-r", 320


def with_hot_pixel(side: int, radius: int) -> tuple[Job, Job]:
    """Save a 12-bit image with and without one pixel of 65535, and return a job for each."""
    grey = mosaic(side, side).sum(axis=2, dtype=np.uint16) * 5
    np.save(f"cold{side}.npy", grey)
    grey[side // 2, side // 2] = 65535
    np.save(f"hot{side}.npy", grey)
    options = "-r", 100, "-s", radius
    return (f"hot{side}.npy", *options), (f"cold{side}.npy", *options)


def slow_cases_table() -> str:
    """Return a table of how much longer difficult inputs and kernels take than plain ones."""
    flat = ("in.ppm", *RAW)
    pairs = {
        "`gaussian` over `flat`": ((*flat, "--kernel", "gaussian"), flat),
        "`epanechnikov` over `flat`": ((*flat, "--kernel", "epanechnikov"), flat),
        "one pixel of 65535 in a 12-bit image, over none": with_hot_pixel(1024, 8),
        "the same at `-s 80`": with_hot_pixel(384, 80),
        "8 bands over 7": (with_bands(8), with_bands(7)),
        **{f"{bands} bands over 8": (with_bands(bands), with_bands(8)) for bands in (13, 16, 64, 256)},
    }
    rows = []
    for name, jobs in pairs.items():
        harder, plain = in_turns(*(partial(smooth, SEGMENT, job) for job in jobs), rounds=3)
        rows.append([name, f"{harder / plain:.2f}×"])
    return table(["at `-s 8`", "time"], rows)


def scene_memory() -> str:
    """Return a sentence with the peak memory per pixel for a large image of four 16-bit bands."""
    photo = mosaic(3000, 4000).astype(np.uint16) * 16
    np.save("scene.npy", np.dstack([photo, photo[..., 0] // 2 + photo[..., 2] // 2]))
    peak = peak_bytes("scene.npy", "-o", "out.tif") / 12e6
    return f"A 12-megapixel scene of four 16-bit bands peaks at {peak:.0f} bytes per pixel."


def main() -> None:
    given = Path(sys.argv[1]).resolve() if sys.argv[1:] else None
    build()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        release = given or build_release()
        Image.fromarray(mosaic(1024, 1024)).save("in.ppm")
        print(release_table(release))
        print(slow_cases_table())
        print(scene_memory())


if __name__ == "__main__":
    main()
