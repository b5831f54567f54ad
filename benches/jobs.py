"""Time complete runs from JPEG to PNG, and update the table in docs/speed.md.

    python benches/jobs.py FOLDER [OTHER_BUILD]

FOLDER holds photos. OTHER_BUILD is the path of another `segment`, over which the speed-ups are then
printed. Needs numpy, pillow, opencv-python and GNU time.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import SEGMENT, build, in_turns, peak_bytes, publish, table
from PIL import Image

# The flags of each job, by its label in the table. Every job also writes a PNG.
JOBS = {
    "no options": "",
    "`--merge 0.5`, with `--stats` and SVG": "--merge 0.5 --stats out.csv --polygons out.svg",
    "`--preset poster`, with SVG": "--preset poster --polygons out.svg",
    "`--preset paint`": "--preset paint",
}
# Number of times that each job is timed. The fastest is reported.
ROUNDS = 3


def run(command: Path, source: Path, flags: str) -> None:
    """Run a build of `segment` on a photo or a folder, and discard the outputs."""
    with tempfile.TemporaryDirectory() as work:
        subprocess.run([command, "-q", source, "-o", "{name}.png", *flags.split()], cwd=work, check=True)


def opencv(photo: Path) -> None:
    """Read a photo, filter it with OpenCV's mean shift, and write a PNG that is then discarded."""
    with tempfile.TemporaryDirectory() as work:
        cv2.imwrite(f"{work}/out.png", cv2.pyrMeanShiftFiltering(np.asarray(cv2.imread(str(photo))), 8, 20))


def main() -> None:
    folder, *others = (Path(word).resolve() for word in sys.argv[1:])
    photos = sorted(folder.iterdir())
    pixels = [width * height for width, height in (Image.open(photo).size for photo in photos)]
    build()

    def row(name: str, sources: list[Path], flags: str) -> list[str]:
        """Time a job on all sources, and return its table row, in seconds per 12 megapixels."""
        tasks = [[partial(run, command, source, flags) for command in (SEGMENT, *others)] for source in sources]
        ours, *theirs = map(sum, zip(*(in_turns(*each, rounds=ROUNDS) for each in tasks), strict=True))
        print(name, *(f"{other / ours:.2f}×" for other in theirs), flush=True)
        return [name, f"{12e6 * ours / sum(pixels):.2f}"]

    rows = [row(name, photos, flags) for name, flags in JOBS.items()]
    rows.insert(1, row("the same, all in one command", [folder], ""))
    peer = sum(in_turns(*(partial(opencv, photo) for photo in photos), rounds=1))
    rows.append(["OpenCV: read, `pyrMeanShiftFiltering(8, 20)`, write", f"{12e6 * peer / sum(pixels):.1f}"])
    with tempfile.TemporaryDirectory() as work:
        peak = sum(peak_bytes(photo, "-o", f"{work}/out.png") for photo in photos) / sum(pixels)
    memory = f"With no options, peak memory is {peak:.1f} bytes a pixel."
    publish("speed.md", "jobs", f"{table(['JPEG to PNG', 'seconds for 12 megapixels'], rows)}\n\n{memory}")


if __name__ == "__main__":
    main()
