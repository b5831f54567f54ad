"""Compare our tracing of drawings with vtracer's, and update the table in docs/tracing.md.

    python benches/tracing.py FOLDER

FOLDER holds SVG files. Each is rasterised and traced, and the trace is compared with the original.
Needs numpy, pillow, vtracer and rsvg-convert.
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

# The longer side of the bitmaps that are traced, in pixels.
SIDE = 256
# The magnification at which a trace is compared with the original drawing.
ZOOM = 4
# A floor for the mean squared error. It caps the PSNR at 40 dB, so that one flawless trace does not
# dominate the mean.
MIN_ERROR = 6.5
# The tracers to compare, by their label in the table. Each takes a bitmap's path and an SVG's path.
TRACERS: dict[str, Callable[[Path, Path], object]] = {
    "`--preset trace`": lambda bitmap, svg: segment(bitmap, "--preset", "trace", "-o", svg, "--overwrite"),
    # vtracer's coordinates get 2 decimals as ours do, instead of its default of 8.
    "vtracer": lambda bitmap, svg: vtracer.convert_image_to_svg_py(str(bitmap), str(svg), path_precision=2),
}


def render(svg: Path, width: int, height: int, *flags: str) -> Image.Image:
    """Rasterise an SVG on white at this size. `flags` go to rsvg-convert."""
    line = ["rsvg-convert", "-b", "white", "-w", str(width), "-h", str(height), *flags, str(svg)]
    return Image.open(io.BytesIO(subprocess.run(line, check=True, capture_output=True).stdout)).convert("RGB")


def figures(truth: Image.Image, trace: Callable[[Path, Path], object], bitmap: Path) -> list[float]:
    """Save a reduced copy of `truth` at the path `bitmap`, trace it, and score the trace.

    Returns the PSNR in dB, the number of fill colours, the size in kB and the time in ms.
    """
    truth.reduce(ZOOM).save(bitmap, quality=75)
    svg = bitmap.with_suffix(".svg")
    time = once(trace, bitmap, svg)
    error = np.mean((np.asarray(render(svg, *truth.size), float) - np.asarray(truth)) ** 2)
    text = svg.read_text()
    fills = set(re.findall(r'fill="(#\w+)', text))
    return [10 * np.log10(255**2 / max(error, MIN_ERROR)), len(fills), len(text) / 1e3, 1e3 * time]


def main() -> None:
    build()
    large = [render(svg, SIDE * ZOOM, SIDE * ZOOM, "-a") for svg in sorted(Path(sys.argv[1]).glob("*.svg"))]
    truths = [image.crop((0, 0, image.width // ZOOM * ZOOM, image.height // ZOOM * ZOOM)) for image in large]
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        for kind, file in (("PNG", "in.png"), ("JPEG at quality 75", "in.jpg")):
            for name, trace in TRACERS.items():
                *means, time = np.mean([figures(truth, trace, Path(temporary) / file) for truth in truths], 0)
                rows.append([kind, name, *(f"{mean:.1f}" for mean in means), f"{time:.0f}"])
    publish("tracing.md", "scores", table(["input", "", "PSNR, dB ↑", "fills ↓", "kB ↓", "ms ↓"], rows))


if __name__ == "__main__":
    main()
