"""Score cut-outs of objects on plain backgrounds, and update the table in docs/cutouts.md.

    python benches/backgrounds.py OLD [NEW]

OLD is the `segment` command of release 0.3.0. NEW is the command to compare with it, and by default a
release build of this checkout. Needs numpy, scipy and pillow 10.1 or later.

Each picture is a drawn subject with a known alpha, laid on a background under one of four conditions.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from common import ROOT, SEGMENT, build, publish, table
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter, shift

# Seed of the published pictures. The model's constants were chosen on those of seeds 1 and 2.
SEED = 3
# Shapes are drawn this many times larger and then reduced, which gives their edges exact coverage.
OVERSAMPLING = 3
# For each condition: the picture's side in pixels, the standard deviations of the lens's blur in
# pixels and of the noise in levels, the light lost in the corners and in shadows, and JPEG's quality.
CONDITIONS = {
    "clean": (600, 0.0, 0.0, 0.0, 0.0, None),
    "studio": (900, 0.6, 1.0, 0.05, 0.2, 92),
    "phone": (1500, 1.1, 3.0, 0.18, 0.35, 85),
    "web": (500, 0.4, 1.5, 0.08, 0.15, 75),
}
WHITES = [(255, 255, 255), (246, 246, 244), (226, 222, 214), (238, 240, 244)]
WALLS = [(255, 255, 255), (205, 210, 216), (150, 185, 225), (228, 224, 214)]
SCREENS = [(0, 200, 60), (40, 170, 70), (50, 160, 80), (20, 70, 200)]
CLOTHS = [(255, 255, 255), (18, 18, 22), (232, 228, 222), (60, 30, 70)]


class Subject:
    """Layers of paint on a transparent square, whose coordinates run from 0 to 100."""

    def __init__(self, side: int, rng: np.random.Generator) -> None:
        self.side, self.rng = side, rng
        self.y, self.x = np.indices((side, side), dtype="f4") * (100 / side)
        self.alpha = np.zeros((side, side), "f4")
        self.premultiplied = np.zeros((side, side, 3), "f4")

    def coverage(self, draw: Callable[[ImageDraw.ImageDraw, float], object]) -> np.ndarray:
        """Return the alpha of what `draw` paints. It gets a canvas, and the pixels in one unit."""
        mask = Image.new("L", (self.side * OVERSAMPLING,) * 2)
        draw(ImageDraw.Draw(mask), mask.width / 100)
        return np.asarray(mask.reduce(OVERSAMPLING), "f4") / 255

    def oval(self, *box: float) -> np.ndarray:
        return self.coverage(lambda canvas, unit: canvas.ellipse([unit * edge for edge in box], 255))

    def box(self, *box: float) -> np.ndarray:
        return self.coverage(lambda canvas, unit: canvas.rounded_rectangle([unit * edge for edge in box], unit, 255))

    def lines(self, paths: list[np.ndarray], width: float) -> np.ndarray:
        def draw(canvas: ImageDraw.ImageDraw, unit: float) -> None:
            for path in paths:
                canvas.line((unit * path).ravel().tolist(), 255, max(1, round(unit * width)), "curve")

        return self.coverage(draw)

    def text(self, words: str, left: float, top: float, height: float, boldness: float = 0) -> np.ndarray:
        def draw(canvas: ImageDraw.ImageDraw, unit: float) -> None:
            font = ImageFont.load_default(unit * height)
            canvas.text((unit * left, unit * top), words, 255, font, stroke_width=round(unit * boldness))

        return self.coverage(draw)

    def color(self, least: float = 20, most: float = 190) -> np.ndarray:
        return self.rng.uniform(least, most, 3)

    def shaded(self, color: object, depth: float, period: float) -> np.ndarray:
        """Return `color` under light that falls by up to `depth`, in waves of this `period`."""
        wave = np.sin((self.x + 0.3 * self.y) * 2 * np.pi / period + self.rng.uniform(0, 6))
        return np.asarray(color) * (1 - depth * (1 + wave[..., None]) / 2)

    def photo(self, name: str) -> np.ndarray:
        photo = (
            Image.open(ROOT / f"samples/{name}.png").convert("RGB").rotate(90 * int(self.rng.integers(4)), expand=True)
        )
        return np.asarray(photo.resize((self.side, self.side), Image.Resampling.BICUBIC))

    def paint(self, alpha: np.ndarray, color: object) -> None:
        self.premultiplied += alpha[..., None] * (np.asarray(color, "f4") - self.premultiplied)
        self.alpha += alpha * (1 - self.alpha)


def mug(subject: Subject, color: object = None) -> None:
    color = subject.color() if color is None else color
    subject.paint(subject.oval(52, 34, 84, 68) - subject.oval(58, 40, 78, 62), subject.shaded(color, 0.15, 30))
    subject.paint(subject.box(20, 24, 62, 78), subject.shaded(color, 0.2, 60))


def pale_mug(subject: Subject) -> None:
    mug(subject, (subject.rng.uniform(225, 250),) * 3)
    subject.paint(subject.text("tea", 30, 42, 14), subject.color())


def products(subject: Subject) -> None:
    subject.paint(subject.oval(8, 10, 46, 50), subject.photo("coffee"))
    subject.paint(subject.box(56, 14, 90, 62), subject.color())
    subject.paint(subject.box(60, 26, 86, 50), (250, 250, 250))
    subject.paint(subject.text("Oats\n500 g", 64, 29, 7), (30, 30, 30))
    subject.paint(subject.box(14, 64, 48, 88), subject.shaded((170, 170, 172), 0.4, 40))


def plush(subject: Subject) -> None:
    body = np.maximum(subject.oval(24, 40, 76, 88), subject.oval(32, 12, 68, 48))
    subject.paint(gaussian_filter(body, subject.side * subject.rng.uniform(0.002, 0.005)), subject.photo("chelsea"))


def portrait(subject: Subject) -> None:
    rng, hair = subject.rng, np.array((90, 60, 35)) * subject.rng.uniform(0.4, 1.6)
    subject.paint(subject.oval(-15, 72, 115, 140), subject.shaded(subject.color(20, 110), 0.2, 17))
    subject.paint(subject.box(41, 55, 59, 77), (200, 150, 125))
    strands = []
    for angle in rng.uniform(0.85 * np.pi, 2.15 * np.pi, 350):
        along = np.linspace(0, 1, 8)
        turn, radius = angle + rng.normal(0, 0.2) * along**2, 18 + along * (4 + rng.exponential(2.5))
        strands.append(np.c_[50 + radius * np.cos(turn), 36 + radius * np.sin(turn)])
    subject.paint(np.maximum(subject.lines(strands, 0.12), subject.oval(29, 15, 71, 57)), subject.shaded(hair, 0.3, 3))
    subject.paint(subject.oval(33, 24, 67, 66), (222, 172, 145))
    for left in (39, 53):
        subject.paint(subject.oval(left, 40, left + 8, 43.5), (226, 224, 218))
        subject.paint(subject.oval(left + 2.5, 40.2, left + 5.5, 43.3), (50, 40, 30))


def signature(subject: Subject) -> None:
    t, turns = np.linspace(0, 1, 900), subject.rng.uniform(40, 70)
    path = np.c_[14 + 72 * t + 5 * np.cos(t * turns), 50 + 14 * np.sin(t * turns) * (0.4 + 0.6 * np.cos(t * 9) ** 2)]
    subject.paint(subject.lines([path], subject.rng.uniform(0.3, 0.6)), (25, 35, subject.rng.uniform(40, 150)))


def lettering(subject: Subject) -> None:
    subject.paint(subject.text("Bread & Ale", 8, 14, 15, boldness=0.45), subject.color(0, 160))
    subject.paint(subject.text("Open daily, 8 a.m. to 6 p.m.", 8, 44, 6), (20, 20, 20))
    subject.paint(subject.text("Baked goods, made in the village since 1896", 8, 64, 3.6), (20, 20, 20))


def jewellery(subject: Subject) -> None:
    metal = subject.shaded((215, 175, 90) if subject.rng.random() < 0.5 else (185, 185, 190), 0.35, 7)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 25))
    links = [50 + 42j + 30 * np.exp(2j * np.pi * link / 80) + 1.4 * circle for link in range(80)]
    subject.paint(subject.lines([np.c_[link.real, link.imag] for link in links], 0.5), metal)
    subject.paint(subject.oval(44, 72, 56, 90), subject.shaded(subject.color(60, 200), 0.4, 12))
    subject.paint(subject.oval(42, 34, 58, 50) - subject.oval(44, 36, 56, 48), metal)


# For each kind of picture: what draws its subject, its background under each condition, and whether it casts a shadow.
KINDS = {
    "a mug": (mug, WHITES, True),
    "a white mug": (pale_mug, WHITES, True),
    "three products": (products, WHITES, True),
    "a soft toy": (plush, WHITES, True),
    "a passport photo": (portrait, WALLS, False),
    "a green or blue screen": (portrait, SCREENS, False),
    "a signature": (signature, WHITES, False),
    "lettering": (lettering, WHITES, False),
    "jewellery": (jewellery, CLOTHS, True),
}


def write_pictures(folder: Path, seed: int) -> Iterator[tuple[str, Path, np.ndarray]]:
    """Write each picture to `folder`, and yield its kind, its path and its true alpha."""
    rng = np.random.default_rng(seed)
    for kind, (draw, backgrounds, casts_shadow) in KINDS.items():
        for (condition, values), background in zip(CONDITIONS.items(), backgrounds, strict=True):
            side, blur, noise, vignetting, shadow, quality = values
            subject = Subject(side, rng)
            draw(subject)
            x, y = rng.uniform(35, 65, 2)
            light = 1 - vignetting * (np.hypot(subject.x - x, subject.y - y) / 70) ** 2.5
            cast = shift(subject.alpha, side * rng.uniform(0.005, 0.025, 2), order=0)
            light *= 1 - casts_shadow * shadow * gaussian_filter(cast, side * rng.uniform(0.012, 0.025))
            picture = subject.premultiplied + ((1 - subject.alpha) * light)[..., None] * background
            picture = gaussian_filter(picture, (blur, blur, 0)) + rng.normal(0, noise, picture.shape)
            path = folder / f"{kind.replace(' ', '-')}-{condition}.{'jpg' if quality else 'png'}"
            Image.fromarray(picture.clip(0, 255).round().astype("u1")).save(path, quality=quality)
            yield kind, path, gaussian_filter(subject.alpha, blur)


def error(command: str | Path, path: Path, truth: np.ndarray) -> float:
    """Return the sum of the alpha's absolute error over the sum of the true alpha. A refusal counts as 1."""
    cutout = path.with_name("cutout.png")
    cutout.unlink(missing_ok=True)
    run = subprocess.run([command, "-q", path, "--cutout", cutout], capture_output=True, text=True)
    if "plain" in run.stderr:
        return 1.0
    return float(abs(np.asarray(Image.open(cutout))[..., -1] / 255 - truth).sum() / truth.sum())


def main() -> None:
    old, new = [*map(Path, sys.argv[1:]), SEGMENT][:2]
    if new == SEGMENT:
        build()
    errors: dict[str, list[list[float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for kind, path, truth in write_pictures(Path(folder), SEED):
            errors.setdefault(kind, []).append([error(command, path, truth) for command in (new, old)])
    everything = [pair for pairs in errors.values() for pair in pairs]
    errors[f"all {len(everything)} pictures"] = everything
    rows = [
        [kind, *(f"{value:.3f}" for value in (*np.mean(pairs, 0), *np.max(pairs, 0)))] for kind, pairs in errors.items()
    ]
    header = ["alpha's error ↓", "mean", "mean in 0.3.0", "worst", "worst in 0.3.0"]
    publish("cutouts.md", "backgrounds", table(header, rows))


if __name__ == "__main__":
    main()
