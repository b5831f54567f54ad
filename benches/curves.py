"""Compare our tracing of photos with vtracer's, and update docs/quality.md and its figure.

    python benches/curves.py FOLDER

FOLDER holds photos, one of them named `sunset`. Needs numpy, pillow, vtracer and rsvg-convert.
"""

import gzip
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import vtracer
from common import ROOT, build, once, publish, segment, strip, table
from photos import psnr, reduced
from PIL import Image

# vtracer's photo preset. Its coordinates get 1 decimal as ours do, instead of its default of 8.
VTRACER = {
    "filter_speckle": 10,
    "color_precision": 8,
    "layer_difference": 48,
    "corner_threshold": 180,
    "path_precision": 1,
}
# The magnification of the figure in the manual.
ZOOM = 4
# The figure's left, top, right and bottom edges, in pixels of the magnified photo.
CROP = (3280, 2000, 3840, 2400)


def ours(options: str, photo: Path, svg: Path) -> None:
    """Trace a photo to SVG with `segment` and the flags in `options`."""
    segment(photo, *options.split(), "--polygons", svg, "--overwrite")


def theirs(photo: Path, svg: Path) -> None:
    """Trace a photo to SVG with vtracer."""
    vtracer.convert_image_to_svg_py(str(photo), str(svg), **VTRACER)


# The tracers to compare, by their label in the table. Each takes a photo's path and an SVG's path.
TRACERS: dict[str, Callable[[Path, Path], None]] = {
    "`--curves`": partial(ours, "--curves"),
    "`--curves -m 150`": partial(ours, "--curves -m 150"),
    "`--preset poster`": partial(ours, "--preset poster"),
    "vtracer": theirs,
}


def render(svg: Path, zoom: int = 1) -> Path:
    """Rasterise an SVG to a PNG beside it, and return the PNG's path."""
    png = svg.with_suffix(".png")
    subprocess.run(["rsvg-convert", "--unlimited", "--zoom", str(zoom), svg, "-o", png], check=True)
    return png


def main() -> None:
    build()
    rows = []
    crops = {}
    with tempfile.TemporaryDirectory() as temporary:
        photos = [reduced(photo, Path(temporary)) for photo in sorted(Path(sys.argv[1]).iterdir())]
        svg = Path(temporary) / "traced.svg"
        for name, trace in TRACERS.items():
            figures = []
            for photo in photos:
                time = once(trace, photo, svg)
                text = svg.read_bytes()
                figures.append([psnr(photo, render(svg)), len(text) / 1e3, len(gzip.compress(text)) / 1e3, time])
                if photo.stem == "sunset":
                    enlarged = Image.open(render(svg, ZOOM))
                    crops[name.strip("`")] = enlarged.crop(CROP)
            decibels, size, packed, time = np.mean(figures, 0)
            rows.append([name, f"{decibels:.1f}", f"{size:.0f}", f"{packed:.0f}", f"{time:.2f}"])
    publish("quality.md", "curves", table(["", "PSNR, dB ↑", "kB ↓", "kB in gzip ↓", "seconds ↓"], rows))
    strip(ROOT / "docs/images/curves.jpg", {name: crops[name] for name in ("--curves", "vtracer")})


if __name__ == "__main__":
    main()
