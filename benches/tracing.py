"""Trace drawings beside vtracer, and rewrite docs/tracing.md: python benches/tracing.py FOLDER

FOLDER holds SVG files. Needs numpy, pillow, vtracer and rsvg-convert.
"""

import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import vtracer
from common import build, once, publish, segment, table
from PIL import Image

SIDE = 256
ZOOM = 4
# The mean squared error of 40 dB, so that no flawless drawing outweighs the others.
LEAST_ERROR = 6.5
TRACERS: dict[str, Callable[[Path, Path], object]] = {
    "`--preset trace`": lambda picture, svg: segment(picture, "--preset", "trace", "-o", svg, "--overwrite"),
    # It writes 8 decimals by default, and 2 is what we write.
    "vtracer": lambda picture, svg: vtracer.convert_image_to_svg_py(str(picture), str(svg), path_precision=2),
}


def drawn(svg: Path, width: int, height: int, *flags: str) -> Image.Image:
    line = ["rsvg-convert", "-b", "white", "-w", str(width), "-h", str(height), *flags, str(svg)]
    return Image.open(io.BytesIO(subprocess.run(line, check=True, capture_output=True).stdout)).convert("RGB")


def figures(truth: Image.Image, trace: Callable[[Path, Path], object], picture: Path) -> list[float]:
    truth.reduce(ZOOM).save(picture, quality=75)
    svg = picture.with_suffix(".svg")
    time = once(trace, picture, svg)
    error = np.mean((np.asarray(drawn(svg, *truth.size), float) - np.asarray(truth)) ** 2)
    text = svg.read_text()
    fills = set(re.findall(r'fill="(#\w+)', text))
    return [10 * np.log10(255**2 / max(error, LEAST_ERROR)), len(fills), len(text) / 1e3, 1e3 * time]


def main() -> None:
    build()
    large = [drawn(svg, SIDE * ZOOM, SIDE * ZOOM, "-a") for svg in sorted(Path(sys.argv[1]).glob("*.svg"))]
    truths = [own.crop((0, 0, own.width // ZOOM * ZOOM, own.height // ZOOM * ZOOM)) for own in large]
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        for kind, file in (("PNG", "in.png"), ("JPEG at quality 75", "in.jpg")):
            for name, trace in TRACERS.items():
                *means, time = np.mean([figures(truth, trace, Path(temporary) / file) for truth in truths], 0)
                rows.append([kind, name, *(f"{mean:.1f}" for mean in means), f"{time:.0f}"])
    publish("tracing.md", "scores", table(["input", "", "PSNR, dB ↑", "fills ↓", "kB ↓", "ms ↓"], rows))


if __name__ == "__main__":
    main()
