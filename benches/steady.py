"""Measure how much painted clips flicker, and rewrite docs/video.md: python benches/steady.py FOLDER

FOLDER holds photos. Needs numpy, pillow and ffmpeg.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import SEGMENT, build, in_turns, publish, table
from PIL import Image, ImageOps

FRAMES = 24
SIZE, FULL_HD = (960, 540), (1920, 1080)
# In pixels a frame.
PAN = 2
# In levels of 255.
NOISE, VISIBLE = 3, 8
LOOKS = {"`poster`": "--preset poster", "`paint`": "--preset paint", "plain regions": ""}
ENCODE = "ffmpeg -v error -f image2pipe -c:v ppm -i - -pix_fmt yuv420p"
DECODE = "ffmpeg -v error -f h264 -i - -f image2pipe -c:v ppm -"


def piped(line: str, given: bytes) -> bytes:
    return subprocess.run(line, shell=True, input=given, stdout=subprocess.PIPE, check=True).stdout


def coded(frames: list[np.ndarray]) -> bytes:
    """As H.264, after a sensor's noise."""
    random = np.random.default_rng(0)
    noisy = (np.clip(frame + random.normal(0, NOISE, frame.shape), 0, 255).astype("u1") for frame in frames)
    stream = b"".join(b"P6\n%d %d\n255\n" % frame.shape[1::-1] + frame.tobytes() for frame in noisy)
    return piped(f"{ENCODE} -crf 20 -f h264 -", stream)


def crossing(photo: Image.Image, size: tuple[int, int]) -> list[np.ndarray]:
    """The photo stands still, and a small negative of it crosses the middle third of the rows."""
    side, top = size[0] // 8, size[1] * 10 // 27
    thing = 255 - np.asarray(photo.resize((side, side)))
    ground = np.asarray(ImageOps.fit(photo, size, Image.Resampling.LANCZOS))
    frames = [ground.copy() for _ in range(FRAMES)]
    for time, frame in enumerate(frames):
        frame[top : top + side, time * side // 4 :][:, :side] = thing
    return frames


def panning(photo: Image.Image, size: tuple[int, int]) -> list[np.ndarray]:
    wide = np.asarray(ImageOps.fit(photo, (size[0] + PAN * FRAMES, size[1]), Image.Resampling.LANCZOS))
    return [wide[:, PAN * time :][:, : size[0]] for time in range(FRAMES)]


def flicker(clips: list[bytes], flags: str) -> list[float]:
    """In percent of the pixels that stand still, in a crossing and in a pan."""
    width, height = SIZE
    streams = [np.frombuffer(piped(f"{SEGMENT} - -q {flags} -o -", clip), "u1").reshape(FRAMES, -1) for clip in clips]
    still, pan = (own[:, -width * height * 3 :].reshape(FRAMES, height, width, 3).astype("i2") for own in streams)
    steps = [np.diff(np.delete(still, np.s_[170:350], axis=1), axis=0), pan[1:, :, :-PAN] - pan[:-1, :, PAN:]]
    return [100 * float(np.mean(abs(step).max(-1) > VISIBLE)) for step in steps]


def rates(clip: bytes) -> list[float]:
    """Frames a second between two ffmpegs, steady and not."""
    with tempfile.TemporaryDirectory() as folder:
        encode = f"{ENCODE} -preset veryfast -y {folder}/out.mp4"
        lines = [f"{DECODE} | {SEGMENT} - -q --preset poster {flag} -o - | {encode}" for flag in ("", "--no-steady")]
        return [FRAMES / time for time in in_turns(*(partial(piped, line, clip) for line in lines), rounds=1)]


def spans(figures: list[list[float]], digits: int) -> list[str]:
    return [f"{min(column):.{digits}f}–{max(column):.{digits}f}" for column in zip(*figures, strict=True)]


def main() -> None:
    build()
    photos = [Image.open(path).convert("RGB") for path in sorted(Path(sys.argv[1]).glob("*.jpg"))]
    clips = [[piped(DECODE, coded(make(photo, SIZE))) for make in (crossing, panning)] for photo in photos]
    rows = []
    for name, flags in LOOKS.items():
        steady, lone = (
            spans([flicker(own, f"{flags} {flag}") for own in clips], 2) for flag in ("--steady", "--no-steady")
        )
        rows.append([name, steady[0], lone[0], steady[1], lone[1]])
    publish(
        "video.md", "flicker", table(["flicker, %", "still", "with `--no-steady`", "pan", "with `--no-steady`"], rows)
    )
    makers = {"still": crossing, "pan": panning}
    rows = [
        [name, *spans([rates(coded(make(photo, FULL_HD))) for photo in photos], 1)] for name, make in makers.items()
    ]
    publish("video.md", "rates", table(["frames a second", "`poster`", "with `--no-steady`"], rows))


if __name__ == "__main__":
    main()
