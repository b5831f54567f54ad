"""Score how closely the painted result matches camera photos, and update docs/quality.md.

    python benches/photos.py FOLDER

FOLDER holds photos. Needs numpy and pillow.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import build, publish, segment, table
from PIL import Image

# A function that paints the photo at one path to another path, and returns the regions' number and border length.
Painter = Callable[[Path, Path], tuple[int, int]]


def psnr(original: Path, painted: Path) -> float:
    """Return the peak signal-to-noise ratio between two image files as 8-bit RGB, in dB."""
    first, second = (np.asarray(Image.open(path).convert("RGB"), np.float32) for path in (original, painted))
    return float(10 * np.log10(255**2 / np.mean((first - second) ** 2, dtype=float)))


def ours(options: str, photo: Path, painted: Path) -> tuple[int, int]:
    """Paint a photo with the flags in `options`, and return the number of regions and of pixel edges between them."""
    segment(photo, *options.split(), "-o", painted, "--labels", painted.with_suffix(".npy"))
    labels = np.load(painted.with_suffix(".npy"))
    return int(labels.max()), sum(int(np.count_nonzero(np.diff(labels, axis=axis))) for axis in (0, 1))


def reduced(photo: Path, folder: Path) -> Path:
    """Save a copy of a photo in `folder`, resized to one megapixel, and return the copy's path."""
    image = Image.open(photo)
    scale = (1e6 / (image.width * image.height)) ** 0.5
    path = folder / f"{photo.stem}.ppm"
    image.resize((round(scale * image.width), round(scale * image.height)), Image.Resampling.LANCZOS).save(path)
    return path


def row(name: str, paint: Painter, photos: list[Path], painted: Path) -> list[str]:
    """Paint all photos, and return a row of the mean PSNR, the worst PSNR, and the mean regions and border length."""
    regions, borders, decibels = np.transpose([(*paint(photo, painted), psnr(photo, painted)) for photo in photos])
    return [name, f"{decibels.mean():.1f}", f"{decibels.min():.1f}", f"{regions.mean():,.0f}", f"{borders.mean():,.0f}"]


def main() -> None:
    photos = sorted(Path(sys.argv[1]).iterdir())
    build()
    with tempfile.TemporaryDirectory() as temporary:
        painted = Path(temporary) / "painted.png"
        small = [reduced(photo, Path(temporary)) for photo in photos]
        rows = [row("no options", partial(ours, ""), photos, painted)]
        for options in ("--no-relax", "--exact", "--regions 200 --merge-by color"):
            rows.append(row(f"`{options}`", partial(ours, options), photos, painted))
        rows.append(row("no options, photos reduced to 1 megapixel", partial(ours, ""), small, painted))
    header = ["", "PSNR, dB ↑", "the worst photo's", "regions", "border, pixel edges ↓"]
    publish("quality.md", "photos", table(header, rows))


if __name__ == "__main__":
    main()
