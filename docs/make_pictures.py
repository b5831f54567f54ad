"""Remake the figures in docs/images by running the manual's own examples.

    python docs/make_pictures.py

Needs pillow, pypdfium2, rsvg-convert and all that run_examples.py needs.
"""

import sys
from pathlib import Path

import pypdfium2
from PIL import Image
from run_examples import ROOT, results_of, shell

sys.path.append(str(ROOT / "benches"))
import common


def strip(name: str, folder: Path, panels: dict[str, str]) -> None:
    """Save docs/images/`name`.jpg. `panels` maps each caption to an image file in `folder`."""
    images = {caption: Image.open(folder / file) for caption, file in panels.items()}
    common.strip(ROOT / "docs/images" / f"{name}.jpg", images)


def series(name: str, folder: Path, command: str, choices: list[str]) -> None:
    """Save a figure that compares several sets of flags, with one panel for each of `choices`.

    `command` holds the input and the shared flags. It ends with an output flag, to which the
    panel's file name is appended.
    """
    panels = {choice or "no options": f"{name}{index}.png" for index, choice in enumerate(choices)}
    for choice, file in zip(choices, panels.values(), strict=True):
        shell(f"segment -q {choice} {command} {file}", folder)
    strip(name, folder, panels)


def main() -> None:
    with results_of(ROOT / "docs/guide.md") as folder:
        photo = {"input": "samples/astronaut.png"}
        for name, result in (("first", "first.png"), ("paint", "painting.png"), ("cutout", "astronaut.png")):
            strip(name, folder, photo | {result: result})
        strip("counts", folder, {f"outlines-{n}.png": f"outlines-{n}.png" for n in (5, 20, 100)})
        strip("poster", folder, {"poster.png": "poster.png", "print.png": "print.png"})
        posters = [f"posters/{name}.png" for name in ("astronaut", "chelsea", "sunset")]
        strip("folder", folder, dict(zip(posters, posters, strict=True)))
        looks = {"--preset paint": "painting.png", "--preset poster": "poster.png", "--palette": "print.png"}
        strip("looks", folder, looks | {"--cutout": "astronaut.png"})
    with results_of(ROOT / "docs/tracing.md") as folder:
        shell("rsvg-convert -w 2400 logo.svg -o large.png", folder)
        pixels = Image.open(folder / "samples/logo.png").resize((2400, 1500), Image.Resampling.NEAREST)
        panels = {"logo.png, enlarged": pixels, "logo.svg": Image.open(folder / "large.png")}
        parts = {name: image.crop((1050, 380, 1800, 1020)) for name, image in panels.items()}
        common.strip(ROOT / "docs/images/trace.jpg", parts)
    with results_of(ROOT / "docs/recipes.md") as folder:
        shell("segment -q samples/sunset.jpg -o out.png", folder)
        pypdfium2.PdfDocument(folder / "sheet.pdf")[0].render(3).to_pil().save(folder / "sheet.png")
        strip("before-after", folder, {"input": "samples/sunset.jpg", "no options": "out.png"})
        strip("sheet", folder, {"sheet.pdf": "sheet.png", "finished.png": "finished.png"})
        strip("coins", folder, {"input": "samples/coins.png", "coins.png": "coins.png"})
        strip("nuclei", folder, {"input": "samples/nuclei.png", "nuclei.png": "nuclei.png"})
        strip("scene", folder, {"input": "samples/nile.tif", "outlines.tif": "outlines.tif"})
        strip("superpixels", folder, {"check/chelsea.png": "check/chelsea.png"})
        strip("denoise", folder, {"input": "samples/noisy.png", "clean.png": "clean.png"})
        series("range", folder, "samples/chelsea.png --smoothed", ["-r 3", "-r 7", "-r 16"])
        series("spatial", folder, "samples/chelsea.png -r 8 --smoothed", ["-s 3", "-s 8", "-s 32"])
        series("min-size", folder, "samples/chelsea.png -o", ["-m 5", "-m 100", "-m 2000"])


if __name__ == "__main__":
    main()
