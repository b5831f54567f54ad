"""Denoise beside OpenCV, and rewrite docs/quality.md: python benches/denoise.py

Needs modeseek and opencv-python-headless.
"""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np
from common import ROOT, publish, seconds, table
from PIL import Image

import modeseek

NOISES = (5, 12, 25)
Denoiser = Callable[[np.ndarray], np.ndarray]


def candidates(noise: float) -> dict[str, Sequence[Denoiser]]:
    """OpenCV is told the noise, and gets the best of several settings."""
    bilateral = partial(cv2.bilateralFilter, d=9)
    return {
        "`--preset denoise`": [partial(modeseek.smooth, preset="denoise")],
        "OpenCV's bilateral filter": [
            partial(bilateral, sigmaColor=times * noise, sigmaSpace=space)
            for times in (3, 4, 5, 7)
            for space in (1.5, 2, 3)
        ],
        "OpenCV's non-local means": [
            partial(cv2.fastNlMeansDenoisingColored, h=times * noise, hColor=chroma * noise)
            for times in (0.4, 0.55, 0.7)
            for chroma in (0.4, 0.8)
        ]
        + [
            partial(cv2.fastNlMeansDenoising, h=times * noise, templateWindowSize=size)
            for times in (0.7, 0.9, 1.1)
            for size in (3, 7)
        ],
    }


def mean_psnr(denoise: Denoiser, noisy: list[np.ndarray], photos: list[np.ndarray]) -> float:
    errors = [np.mean((denoise(own) - photo.astype(float)) ** 2) for own, photo in zip(noisy, photos, strict=True)]
    return float(np.mean(10 * np.log10(255**2 / np.array(errors))))


def main() -> None:
    photos = [np.asarray(Image.open(ROOT / f"samples/{name}.png")) for name in ("astronaut", "chelsea", "coffee")]
    random = np.random.default_rng(0)
    rows: dict[str, list[str]] = {}
    times = {}
    for noise in NOISES:
        noisy = [np.clip(photo + random.normal(0, noise, photo.shape), 0, 255).round().astype("u1") for photo in photos]
        for name, denoisers in candidates(noise).items():
            best = max(mean_psnr(denoise, noisy, photos) for denoise in denoisers)
            rows.setdefault(name, [name]).append(f"{best:.1f}")
            times[name] = seconds(denoisers[0], noisy[0], budget=0.5)
    header = ["PSNR, dB ↑", *(f"noise of {noise}" for noise in NOISES), "ms for 512×512"]
    publish("quality.md", "denoise", table(header, [[*row, f"{1e3 * times[name]:.0f}"] for name, row in rows.items()]))


if __name__ == "__main__":
    main()
