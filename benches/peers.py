"""Time our filter against other mean shift filters, and update docs/speed.md and its plot.

    python benches/peers.py

Needs numpy, pillow and matplotlib. OpenCV, Orfeo Toolbox and ImageMagick are each skipped if they
are not installed.
"""

import importlib.util
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import RAW, ROOT, build, in_turns, mosaic, once, publish, segment, table
from PIL import Image

# The spatial radii to time, in pixels.
RADII = (8, 16, 32)
# Number of times that our filter and OpenCV's are timed. The fastest is reported.
ROUNDS = 3
# Seconds, by the filter's label and then by spatial radius.
Times = dict[str, dict[int, float]]


def run(*command: object) -> None:
    """Run a command silently, and raise an error if it fails."""
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def opencv(image: np.ndarray, radius: int, level: int) -> None:
    """Run OpenCV's mean shift filter. `level` is its `maxLevel`, where 0 means no pyramid."""
    import cv2

    cv2.pyrMeanShiftFiltering(image, radius, 20, maxLevel=level)


def time_filters(image: np.ndarray) -> Times:
    """Time every installed filter on an image that is also saved as in.ppm and in.tif.

    Ours and OpenCV's run in turn at each radius, so that other load slows both alike. The other
    tools run once, at a radius of 8.
    """
    times: Times = {}
    for radius in RADII:
        ours = partial(segment, "in.ppm", *RAW, "-s", radius, "--smoothed")
        matched = ("--space", "raw", "-s", 1.4 * radius, "-r", 24)
        tasks: dict[str, Callable[[], object]] = {
            "ours, 5 steps, one thread": partial(ours, "five.ppm", "-j", 1, "--max-steps", 5),
            "ours": partial(ours, f"exact{radius}.ppm"),
            "ours, matched reach": partial(segment, "in.ppm", *matched, "--smoothed", "matched.ppm"),
            "ours, --fast": partial(ours, f"fast{radius}.ppm", "--fast"),
        }
        if importlib.util.find_spec("cv2"):
            tasks["OpenCV, maxLevel=0"] = partial(opencv, image, radius, 0)
            tasks["OpenCV"] = partial(opencv, image, radius, 1)
        for name, time in zip(tasks, in_turns(*tasks.values(), rounds=ROUNDS), strict=True):
            times.setdefault(name, {})[radius] = time
    if shutil.which("otbcli_MeanShiftSmoothing"):
        flags = "-in in.tif -fout otb.tif -spatialr 8 -ranger 20".split()
        times["Orfeo Toolbox"] = {8: once(run, "otbcli_MeanShiftSmoothing", *flags)}
    if shutil.which("convert"):
        flags = ["in.ppm", "-mean-shift", f"17x17+{20 / 2.55:.2f}%", "magick.ppm"]
        times["ImageMagick"] = {8: once(run, "convert", *flags)}
    return times


def filter_tables(image: np.ndarray, times: Times) -> str:
    """Return the table of the filters' times, with a last row for the error of `--fast`.

    That error is the mean colour distance from the fast result to the exact one, divided by the
    mean distance from the input to the exact result.
    """
    header = [f"`-s {radius}`" for radius in RADII]
    rows = [[name, *(f"{row[r]:.3f}" if r in row else "" for r in RADII)] for name, row in times.items()]
    errors = []
    for radius in RADII:
        exact, fast = (np.asarray(Image.open(f"{name}{radius}.ppm"), float) for name in ("exact", "fast"))
        far, near = (np.linalg.norm(other - exact, axis=2).mean() for other in (image, fast))
        errors.append(f"{near / far:.2f}")
    return table(["seconds", *header], [*rows, ["(distance of `--fast` from exact, over the input's)", *errors]])


def labels_table() -> str:
    """Return a table of the time from image to labels, for us and for Orfeo Toolbox."""
    ours = once(segment, "in.ppm", *RAW, "-m", 50, "--labels", "labels.npy")
    rows = [["ours", f"{ours:.2f}", ""]]
    if shutil.which("otbcli_LargeScaleMeanShift"):
        flags = "-in in.tif -spatialr 8 -ranger 20 -minsize 50 -mode raster -mode.raster.out l.tif".split()
        theirs = once(run, "otbcli_LargeScaleMeanShift", *flags)
        rows.append(["Orfeo Toolbox, `LargeScaleMeanShift`", f"{theirs:.2f}", f"{theirs / ours:.0f}×"])
    return table(["labels at `-s 8 -r 20 -m 50`", "seconds", "our speed-up"], rows)


def plot(times: Times) -> None:
    """Plot the main filters' times against the spatial radius, as docs/images/speed.png."""
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, row in times.items():
        if "5 steps" not in name and "maxLevel" not in name and "matched" not in name:
            axes.loglog(*zip(*row.items(), strict=True), "o-" if "ours" in name else "s--", label=name)
    axes.minorticks_off()
    axes.set(xlabel="spatial radius, pixels", ylabel="seconds for 1024×1024 pixels")
    axes.set_xticks(RADII, list(map(str, RADII)))
    figure.legend(loc="outside right upper")
    figure.savefig(ROOT / "docs/images/speed.png", dpi=100)


def main() -> None:
    build()
    image = mosaic(1024, 1024)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in ("in.ppm", "in.tif"):
            Image.fromarray(image).save(Path(name))
        times = time_filters(image)
        publish("speed.md", "filters", filter_tables(image, times))
        publish("speed.md", "labels", labels_table())
    plot(times)


if __name__ == "__main__":
    main()
