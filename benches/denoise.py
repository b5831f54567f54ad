"""Compare our denoising with OpenCV's, and update the table in docs/quality.md.

    python benches/denoise.py FOLDER

FOLDER holds pairs of NAME_real.png from a camera and NAME_mean.png as its truth. Needs modeseek and
opencv-python-headless.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import ROOT, publish, table
from PIL import Image

import modeseek

# Standard deviations of the Gaussian noise that is added, in 8-bit levels.
NOISES = (5, 12, 25)
# The standard deviation to which OpenCV's settings are scaled for the cameras' noise. It was set by hand.
CAMERA_NOISE = 12
# A function from a noisy RGB image to a denoised one.
Denoiser = Callable[[np.ndarray], np.ndarray]


def candidates(noise: float) -> dict[str, Sequence[Denoiser]]:
    """Return the variants of each method to try on noise of this standard deviation.

    Only a method's best variant is reported. OpenCV's filters get several settings that are scaled
    to the known noise, while ours gets just its preset.
    """
    bilateral = partial(cv2.bilateralFilter, d=9)
    return {
        "the noisy input": [np.copy],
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
    """Denoise each noisy image, and return the mean PSNR against the clean photos, in dB."""
    errors = [np.mean((denoise(image) - photo.astype(float)) ** 2) for image, photo in zip(noisy, photos, strict=True)]
    return float(np.mean(10 * np.log10(255**2 / np.array(errors))))


def main() -> None:
    photos = [np.asarray(Image.open(ROOT / f"samples/{name}.png")) for name in ("astronaut", "chelsea", "coffee")]
    random = np.random.default_rng(0)
    cases = []
    for noise in NOISES:
        noisy = [np.clip(photo + random.normal(0, noise, photo.shape), 0, 255).round().astype("u1") for photo in photos]
        cases.append((noise, noisy, photos))
    real, truths = (
        [np.asarray(Image.open(path).convert("RGB")) for path in sorted(Path(sys.argv[1]).glob(pattern))]
        for pattern in ("*_real.png", "*_mean.png")
    )
    rows: dict[str, list[str]] = {}
    for noise, noisy, clean in [*cases, (CAMERA_NOISE, real, truths)]:
        for name, denoisers in candidates(noise).items():
            best = max(mean_psnr(denoise, noisy, clean) for denoise in denoisers)
            rows.setdefault(name, [name]).append(f"{best:.1f}")
    header = ["PSNR, dB ↑", *(f"noise of {noise}" for noise in NOISES), "cameras"]
    publish("quality.md", "denoise", table(header, list(rows.values())))


if __name__ == "__main__":
    main()
