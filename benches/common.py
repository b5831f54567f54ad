"""What the Python benchmarks share: the command, test pictures and timing."""

import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parent.parent
SEGMENT = ROOT / "target/release/segment"
# The options that match the peers' own.
RAW = ("--space", "raw", "-r", 20)


def build() -> None:
    subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)


def mosaic(height: int, width: int) -> np.ndarray:
    """The sample photos at their own scale, in rows, each row starting with a different one."""
    photos = [np.asarray(Image.open(ROOT / f"samples/{name}.png")) for name in ("astronaut", "chelsea", "coffee")]
    rows: list[np.ndarray] = []
    while sum(len(row) for row in rows) < height:
        photo = photos[len(rows) % len(photos)]
        rows.append(np.tile(photo, (1, -(-width // photo.shape[1]), 1))[:, :width])
    return np.ascontiguousarray(np.concatenate(rows)[:height])


def segment(*args: object, env: dict[str, str] | None = None) -> bytes:
    return subprocess.run([SEGMENT, "-q", *map(str, args)], check=True, stdout=subprocess.PIPE, env=env).stdout


def peak_bytes(*args: object) -> int:
    run = subprocess.run(["time", "-f", "%M", SEGMENT, "-q", *map(str, args)], check=True, capture_output=True)
    return 1024 * int(run.stderr.split()[-1])


def once(work: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def seconds(work: Callable[..., object], *args: object, budget: float = 2.0) -> float:
    """The best time of as many runs as fit in the budget, and at least one."""
    times: list[float] = []
    while sum(times) < budget and len(times) < 15:
        times.append(once(work, *args))
    return min(times)


def in_turns(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """The best time of each work. They take turns, so that all meet the same load and have as many tries."""
    times = [[once(work) for work in works] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def publish(page: str, name: str, text: str) -> None:
    """Print `text`, and put it between the markers of that name in a docs page."""
    print(text, end="\n\n", flush=True)
    path = ROOT / "docs" / page
    before, start, rest = path.read_text().partition(f"<!-- {name} -->\n")
    _, end, after = rest.partition(f"<!-- /{name} -->")
    path.write_text(f"{before}{start}{text}\n{end}{after}")


def strip(path: Path, panels: Mapping[str, Image.Image], height: int = 600) -> None:
    """Save pictures side by side, none above that height, each over its caption. Transparency shows as white."""
    gap = 6
    caption_height = 28
    height = min(height, *(picture.height for picture in panels.values()))
    sizes = [(round(picture.width * height / picture.height), height) for picture in panels.values()]
    sheet = Image.new("RGB", (sum(width + gap for width, _ in sizes) - gap, height + caption_height), "white")
    left = 0
    for (caption, picture), size in zip(panels.items(), sizes, strict=True):
        shown = picture.convert("RGBA").resize(size, Image.Resampling.LANCZOS)
        sheet.paste(shown, (left, 0), shown)
        centre = (left + shown.width / 2, height + caption_height / 2)
        ImageDraw.Draw(sheet).text(centre, caption, "black", ImageFont.load_default(20), "mm")
        left += shown.width + gap
    sheet.save(path, quality=85)
