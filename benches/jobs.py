"""Time whole jobs on a folder of photos, and rewrite docs/speed.md: python benches/jobs.py FOLDER [OTHER_BUILD]

With the `segment` of another build, it also prints the speed-ups over that. Needs numpy, pillow and opencv-python.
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

# Each job's flags besides the PNG.
JOBS = {
    "no options": "",
    "`--merge 0.5`, with `--stats` and SVG": "--merge 0.5 --stats out.csv --polygons out.svg",
    "`--preset poster`, with SVG": "--preset poster --polygons out.svg",
    "`--preset paint`": "--preset paint",
}
ROUNDS = 3


def run(command: Path, source: Path, flags: str) -> None:
    with tempfile.TemporaryDirectory() as work:
        subprocess.run([command, "-q", source, "-o", "{name}.png", *flags.split()], cwd=work, check=True)


def opencv(photo: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        cv2.imwrite(f"{work}/out.png", cv2.pyrMeanShiftFiltering(np.asarray(cv2.imread(str(photo))), 8, 20))


def main() -> None:
    folder, *others = (Path(word).resolve() for word in sys.argv[1:])
    photos = sorted(folder.iterdir())
    pixels = [width * height for width, height in (Image.open(photo).size for photo in photos)]
    build()

    def row(name: str, sources: list[Path], flags: str) -> list[str]:
        works = [[partial(run, command, source, flags) for command in (SEGMENT, *others)] for source in sources]
        ours, *theirs = map(sum, zip(*(in_turns(*each, rounds=ROUNDS) for each in works), strict=True))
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
