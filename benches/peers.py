"""Time us beside the other mean shift filters, and rewrite docs/speed.md: python benches/peers.py

Needs numpy, pillow and matplotlib. A peer that is not installed is skipped.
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

RADII = (8, 16, 32)
ROUNDS = 3
Times = dict[str, dict[int, float]]


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def opencv(picture: np.ndarray, radius: int, level: int) -> None:
    import cv2

    cv2.pyrMeanShiftFiltering(picture, radius, 20, maxLevel=level)


def time_filters(picture: np.ndarray) -> Times:
    """Ours and OpenCV take turns at each radius, so that both meet the same load and have as many runs."""
    times: Times = {}
    for radius in RADII:
        ours = partial(segment, "in.ppm", *RAW, "-s", radius, "--smoothed")
        matched = ("--space", "raw", "-s", 1.4 * radius, "-r", 24)
        works: dict[str, Callable[[], object]] = {
            "ours, 5 steps, one thread": partial(ours, "five.ppm", "-j", 1, "--max-steps", 5),
            "ours": partial(ours, f"exact{radius}.ppm"),
            "ours, matched reach": partial(segment, "in.ppm", *matched, "--smoothed", "matched.ppm"),
            "ours, --fast": partial(ours, f"fast{radius}.ppm", "--fast"),
        }
        if importlib.util.find_spec("cv2"):
            works["OpenCV, maxLevel=0"] = partial(opencv, picture, radius, 0)
            works["OpenCV"] = partial(opencv, picture, radius, 1)
        for name, time in zip(works, in_turns(*works.values(), rounds=ROUNDS), strict=True):
            times.setdefault(name, {})[radius] = time
    if shutil.which("otbcli_MeanShiftSmoothing"):
        flags = "-in in.tif -fout otb.tif -spatialr 8 -ranger 20".split()
        times["Orfeo Toolbox"] = {8: once(run, "otbcli_MeanShiftSmoothing", *flags)}
    if shutil.which("convert"):
        flags = ["in.ppm", "-mean-shift", f"17x17+{20 / 2.55:.2f}%", "magick.ppm"]
        times["ImageMagick"] = {8: once(run, "convert", *flags)}
    return times


def filter_tables(picture: np.ndarray, times: Times) -> str:
    header = [f"`-s {radius}`" for radius in RADII]
    rows = [[name, *(f"{row[r]:.3f}" if r in row else "" for r in RADII)] for name, row in times.items()]
    errors = []
    for radius in RADII:
        exact, fast = (np.asarray(Image.open(f"{name}{radius}.ppm"), float) for name in ("exact", "fast"))
        far, near = (np.linalg.norm(other - exact, axis=2).mean() for other in (picture, fast))
        errors.append(f"{near / far:.2f}")
    return table(["seconds", *header], [*rows, ["(distance of `--fast` from exact, over the input's)", *errors]])


def labels_table() -> str:
    ours = once(segment, "in.ppm", *RAW, "-m", 50, "--labels", "labels.npy")
    rows = [["ours", f"{ours:.2f}", ""]]
    if shutil.which("otbcli_LargeScaleMeanShift"):
        flags = "-in in.tif -spatialr 8 -ranger 20 -minsize 50 -mode raster -mode.raster.out l.tif".split()
        theirs = once(run, "otbcli_LargeScaleMeanShift", *flags)
        rows.append(["Orfeo Toolbox, `LargeScaleMeanShift`", f"{theirs:.2f}", f"{theirs / ours:.0f}×"])
    return table(["labels at `-s 8 -r 20 -m 50`", "seconds", "our speed-up"], rows)


def plot(times: Times) -> None:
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
    picture = mosaic(1024, 1024)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in ("in.ppm", "in.tif"):
            Image.fromarray(picture).save(Path(name))
        times = time_filters(picture)
        publish("speed.md", "filters", filter_tables(picture, times))
        publish("speed.md", "labels", labels_table())
    plot(times)


if __name__ == "__main__":
    main()
