"""Time complete runs of the command, and update the first tables in docs/speed.md.

    python benches/jobs.py FOLDER DRAWING OLD

FOLDER holds JPEG photos, DRAWING is a picture to trace, and OLD is the `segment` command of release
0.3.0. Needs numpy, pillow, opencv-python, vtracer and GNU time.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import vtracer
from common import SEGMENT, build, in_turns, peak_bytes, publish, segment, table
from PIL import Image, ImageOps

# The flags of the main job and of a poster.
MAIN = "-o {name}.png"
POSTER = "--preset poster -o out.png --polygons out.svg"
# The sizes, in megapixels, to which one photo is resized to show how the time grows.
SIZES = (0.1, 0.5, 1, 1.8, 2, 4, 6, 8, 15, 30, 100)
# Number of frames in a clip, and the fraction by which its camera zooms in from one to the next.
FRAMES = 12
ZOOM_PER_FRAME = 0.004
# Number of times that each job is timed. The fastest is reported.
ROUNDS = 7


def saved(photo: Path, folder: Path, megapixels: float | None = None) -> Path:
    """Save a copy of a photo in `folder` as baseline JPEG, as cameras write it, and return its path."""
    image, path = Image.open(photo), folder / photo.name
    folder.mkdir(exist_ok=True)
    if megapixels is None:
        image.save(path, quality="keep")
    else:
        scale = (1e6 * megapixels / (image.width * image.height)) ** 0.5
        image.resize((round(scale * image.width), round(scale * image.height))).save(path, quality=92)
    return path


def run(command: Path, flags: str, source: Path) -> None:
    """Run a build of `segment` on a photo or a folder, and discard the outputs."""
    with tempfile.TemporaryDirectory() as work:
        subprocess.run([command, "-q", source, *flags.split()], cwd=work, check=True)


def zooming(photo: Path, folder: Path) -> Path:
    """Save a 1080p clip that zooms slowly into a photo, as a stream of PPM frames, and return its path."""
    frame, path = ImageOps.fit(Image.open(photo), (1920, 1080)), folder / f"{photo.stem}.ppm"
    with path.open("wb") as clip:
        for index in range(FRAMES):
            border = ZOOM_PER_FRAME * index / 2 * np.array(frame.size)
            box = (border[0], border[1], frame.width - border[0], frame.height - border[1])
            frame.resize(frame.size, Image.Resampling.BICUBIC, box).save(clip, "PPM")
    return path


def piped(command: Path, flags: str, clip: Path) -> None:
    """Pipe a clip through a build of `segment`, and discard the frames."""
    with clip.open("rb") as frames:
        subprocess.run([command, "-q", "-", *flags.split()], stdin=frames, stdout=subprocess.DEVNULL, check=True)


def opencv(photo: Path) -> None:
    """Read a photo, filter it with OpenCV's mean shift, and write a PNG that is then discarded."""
    with tempfile.TemporaryDirectory() as work:
        cv2.imwrite(f"{work}/out.png", cv2.pyrMeanShiftFiltering(np.asarray(cv2.imread(str(photo))), 8, 20))


def traced_by_vtracer(drawing: Path) -> None:
    """Trace a picture with vtracer's default settings, and discard the SVG."""
    with tempfile.TemporaryDirectory() as work:
        vtracer.convert_image_to_svg_py(str(drawing), f"{work}/out.svg")


def mean_times(sources: list[Path], *jobs: Callable[[Path], None], rounds: int = ROUNDS) -> list[float]:
    """Return each job's mean seconds over the sources. The jobs take turns on each source."""
    times = [in_turns(*(partial(job, source) for job in jobs), rounds=rounds) for source in sources]
    return list(np.mean(times, 0))


def jobs_table(photos: list[Path], small: list[Path], clips: list[Path], drawing: Path, old: Path) -> str:
    """Return the table of each job's time, beside that of the `old` command and of the peers."""
    jobs = {
        "to PNG, no options": (photos, MAIN),
        "the same at 1.5 megapixels": (small, MAIN),
        "all six in one command": ([photos[0].parent], MAIN),
        "`--preset poster`, to PNG and SVG": (photos, POSTER),
        "`--preset paint`, to JPEG": (photos, "--preset paint -o out.jpg"),
        "`--preset trace`": ([drawing], "--preset trace -o out.svg"),
    }
    rows = []
    for name, (sources, flags) in jobs.items():
        ours, theirs = mean_times(sources, partial(run, SEGMENT, flags), partial(run, old, flags))
        rows.append([name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×"])
    steady = [partial(piped, command, "--preset poster -o -") for command in (SEGMENT, old)]
    ours, theirs = (seconds / FRAMES for seconds in mean_times(clips, *steady, rounds=1))
    rows.append(["a frame of a steady poster at 1080p", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}×"])
    for name, sources, peer, rounds in (
        ("vtracer, on the same drawing", [drawing], traced_by_vtracer, ROUNDS),
        ("OpenCV: read, `pyrMeanShiftFiltering(8, 20)`, write", photos, opencv, 1),
    ):
        rows.append([name, f"{mean_times(sources, peer, rounds=rounds)[0]:.2f}", "", ""])
    return table(["job", "seconds", "release 0.3.0", "speed-up"], rows)


def serial_share(photos: list[Path], flags: str) -> float:
    """Return the share of a job that Amdahl's law calls serial, from its times with one thread and with two."""
    one, two = mean_times(photos, *(partial(run, SEGMENT, f"{flags} -j {threads}") for threads in (1, 2)))
    return 2 * two / one - 1


def main_job(photos: list[Path], work: Path) -> str:
    """Return a paragraph on the main job's floor and memory, and on how well it and a poster use the cores."""
    stages = []
    for photo in photos:
        segment(photo, "-o", work / "out.png", "--report", work / "report.jsonl", "--overwrite")
        stages.append(json.loads((work / "report.jsonl").read_text())["seconds"])
    floor = np.mean([seconds["read"] + seconds["write"] for seconds in stages])
    whole = np.mean([sum(seconds.values()) for seconds in stages])
    pixels = sum(width * height for width, height in (Image.open(photo).size for photo in photos))
    peak = sum(peak_bytes(photo, "-o", work / "out.png") for photo in photos) / pixels
    return (
        f"With no options, decoding, filling the regions and encoding take {floor:.2f} s, and the whole job "
        f"{whole / floor:.1f} times that. Peak memory is {peak:.1f} bytes a pixel.\n"
        f"From the times with `-j 1` and `-j 2`, {serial_share(photos, MAIN):.0%} of that job is serial, "
        f"and {serial_share(photos, POSTER):.0%} of a poster."
    )


def sizes_table(photo: Path, work: Path) -> str:
    """Return the table of the main job's time for one photo at each size."""
    times = [mean_times([saved(photo, work, size)], partial(run, SEGMENT, MAIN))[0] for size in SIZES]
    return table(["megapixels", *map(str, SIZES)], [["seconds", *(f"{time:.2f}" for time in times)]])


def main() -> None:
    folder, drawing, old = (Path(word).resolve() for word in sys.argv[1:])
    build()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        photos = [saved(photo, work / "photos") for photo in sorted(folder.iterdir())]
        small = [saved(photo, work / "small", 1.5) for photo in photos]
        jobs = jobs_table(photos, small, [zooming(photo, work) for photo in photos], drawing, old)
        publish("speed.md", "jobs", f"{jobs}\n\n{main_job(photos, work)}")
        publish("speed.md", "sizes", sizes_table(photos[-1], work))


if __name__ == "__main__":
    main()
