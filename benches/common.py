"""Helpers that the Python benchmarks share: running `segment`, test images, timing and tables."""

import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parent.parent
SEGMENT = ROOT / "target/release/segment"
# Flags that make our filter comparable with other tools, which measure distances in raw RGB values.
RAW = ("--space", "raw", "-r", 20)


def build() -> None:
    """Build the `segment` command in release mode."""
    subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)


def mosaic(height: int, width: int) -> np.ndarray:
    """Return an RGB test image of this size, tiled from the sample photos without rescaling them.

    Each row of tiles repeats one photo, and the rows cycle through three photos.
    """
    photos = [np.asarray(Image.open(ROOT / f"samples/{name}.png")) for name in ("astronaut", "chelsea", "coffee")]
    rows: list[np.ndarray] = []
    while sum(len(row) for row in rows) < height:
        photo = photos[len(rows) % len(photos)]
        rows.append(np.tile(photo, (1, -(-width // photo.shape[1]), 1))[:, :width])
    return np.ascontiguousarray(np.concatenate(rows)[:height])


def segment(*args: object, env: dict[str, str] | None = None) -> bytes:
    """Run the release build of `segment` quietly with these arguments, and return its output."""
    return subprocess.run([SEGMENT, "-q", *map(str, args)], check=True, stdout=subprocess.PIPE, env=env).stdout


def peak_bytes(*args: object) -> int:
    """Run `segment` under GNU time, and return its peak resident memory in bytes."""
    run = subprocess.run(["time", "-f", "%M", SEGMENT, "-q", *map(str, args)], check=True, capture_output=True)
    return 1024 * int(run.stderr.split()[-1])


def once(task: Callable[..., object], *args: object) -> float:
    """Return the wall-clock seconds that one call of `task(*args)` takes."""
    start = time.perf_counter()
    task(*args)
    return time.perf_counter() - start


def seconds(task: Callable[..., object], *args: object, budget: float = 2.0) -> float:
    """Return the shortest time of `task(*args)`, in seconds.

    The task is repeated until it has used `budget` seconds, but at most 15 times.
    """
    times: list[float] = []
    while sum(times) < budget and len(times) < 15:
        times.append(once(task, *args))
    return min(times)


def in_turns(*tasks: Callable[[], object], rounds: int = 5) -> list[float]:
    """Return the shortest time of each task over several rounds, in seconds.

    The tasks run in turn, so that other load on the machine slows all of them alike.
    """
    times = [[once(task) for task in tasks] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def table(header: list[str], rows: list[list[str]]) -> str:
    """Format a header and rows of cells as a Markdown table."""
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def publish(page: str, name: str, text: str) -> None:
    """Print `text`, and write it to docs/`page` between `<!-- name -->` and `<!-- /name -->`."""
    print(text, end="\n\n", flush=True)
    path = ROOT / "docs" / page
    before, start, rest = path.read_text().partition(f"<!-- {name} -->\n")
    _, end, after = rest.partition(f"<!-- /{name} -->")
    path.write_text(f"{before}{start}{text}\n{end}{after}")


def strip(path: Path, panels: Mapping[str, Image.Image], height: int = 600) -> None:
    """Save images side by side on white, each above its caption, which is its key in `panels`.

    All are scaled to `height`, or to the height of the shortest image if that is less.
    """
    gap = 6
    caption_height = 28
    height = min(height, *(image.height for image in panels.values()))
    sizes = [(round(image.width * height / image.height), height) for image in panels.values()]
    sheet = Image.new("RGB", (sum(width + gap for width, _ in sizes) - gap, height + caption_height), "white")
    left = 0
    for (caption, image), size in zip(panels.items(), sizes, strict=True):
        shown = image.convert("RGBA").resize(size, Image.Resampling.LANCZOS)
        sheet.paste(shown, (left, 0), shown)
        centre = (left + shown.width / 2, height + caption_height / 2)
        ImageDraw.Draw(sheet).text(centre, caption, "black", ImageFont.load_default(20), "mm")
        left += shown.width + gap
    sheet.save(path, quality=85)
