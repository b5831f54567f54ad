"""Measure the flicker of painted video, and update the table in docs/video.md.

    python benches/steady.py FOLDER

FOLDER holds JPEG photos, from which the clips are made. Needs numpy, pillow and ffmpeg.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from common import SEGMENT, build, publish, table
from PIL import Image, ImageOps

# Number of frames in each clip.
FRAMES = 24
# The width and height of a frame.
SIZE = (960, 540)
# The speed of the simulated camera's pan, in pixels per frame.
PAN = 2
# The standard deviation of the simulated sensor noise, and the largest change between two frames
# that does not count as flicker. Both are in 8-bit levels.
NOISE, VISIBLE = 3, 8
# The flags of each style of painting, by its label in the table.
LOOKS = {"`poster`": "--preset poster", "`paint`": "--preset paint", "plain regions": ""}
# The start of an ffmpeg command that encodes a stream of PPM frames.
ENCODE = "ffmpeg -v error -f image2pipe -c:v ppm -i - -pix_fmt yuv420p"
# An ffmpeg command that decodes H.264 to a stream of PPM frames.
DECODE = "ffmpeg -v error -f h264 -i - -f image2pipe -c:v ppm -"


def piped(line: str, stdin: bytes) -> bytes:
    """Run a shell command with these bytes as its input, and return its output."""
    return subprocess.run(line, shell=True, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def coded(frames: list[np.ndarray]) -> bytes:
    """Add Gaussian sensor noise to the frames, and return them encoded as H.264."""
    random = np.random.default_rng(0)
    noisy = (np.clip(frame + random.normal(0, NOISE, frame.shape), 0, 255).astype("u1") for frame in frames)
    stream = b"".join(b"P6\n%d %d\n255\n" % frame.shape[1::-1] + frame.tobytes() for frame in noisy)
    return piped(f"{ENCODE} -crf 20 -f h264 -", stream)


def crossing(photo: Image.Image, size: tuple[int, int]) -> list[np.ndarray]:
    """Return the frames of a still camera's clip, in which an object crosses in front of the photo.

    The object is a small negative of the photo, and stays within the middle third of the rows.
    """
    side, top = size[0] // 8, size[1] * 10 // 27
    moving_object = 255 - np.asarray(photo.resize((side, side)))
    background = np.asarray(ImageOps.fit(photo, size, Image.Resampling.LANCZOS))
    frames = [background.copy() for _ in range(FRAMES)]
    for time, frame in enumerate(frames):
        frame[top : top + side, time * side // 4 :][:, :side] = moving_object
    return frames


def panning(photo: Image.Image, size: tuple[int, int]) -> list[np.ndarray]:
    """Return the frames of a clip in which the camera pans to the right across the photo."""
    wide = np.asarray(ImageOps.fit(photo, (size[0] + PAN * FRAMES, size[1]), Image.Resampling.LANCZOS))
    return [wide[:, PAN * time :][:, : size[0]] for time in range(FRAMES)]


def flicker(clips: list[bytes], flags: str) -> list[float]:
    """Paint a crossing clip and a panning clip with these flags, and return the flicker of each.

    Flicker is the percentage of pixels that change visibly from one frame to the next although the
    scene does not. The moving object's rows are left out, and the pan is compensated.
    """
    width, height = SIZE
    streams = [np.frombuffer(piped(f"{SEGMENT} - -q {flags} -o -", clip), "u1").reshape(FRAMES, -1) for clip in clips]
    still, pan = (raw[:, -width * height * 3 :].reshape(FRAMES, height, width, 3).astype("i2") for raw in streams)
    steps = [np.diff(np.delete(still, np.s_[170:350], axis=1), axis=0), pan[1:, :, :-PAN] - pan[:-1, :, PAN:]]
    return [100 * float(np.mean(abs(step).max(-1) > VISIBLE)) for step in steps]


def spans(figures: list[list[float]], digits: int) -> list[str]:
    """Format each column of figures as the range from its minimum to its maximum."""
    return [f"{min(column):.{digits}f}–{max(column):.{digits}f}" for column in zip(*figures, strict=True)]


def main() -> None:
    build()
    photos = [Image.open(path).convert("RGB") for path in sorted(Path(sys.argv[1]).glob("*.jpg"))]
    clips = [[piped(DECODE, coded(make(photo, SIZE))) for make in (crossing, panning)] for photo in photos]
    rows = []
    for name, flags in LOOKS.items():
        steady, unsteady = (
            spans([flicker(pair, f"{flags} {flag}") for pair in clips], 2) for flag in ("--steady", "--no-steady")
        )
        rows.append([name, steady[0], unsteady[0], steady[1], unsteady[1]])
    publish(
        "video.md", "flicker", table(["flicker, %", "still", "with `--no-steady`", "pan", "with `--no-steady`"], rows)
    )


if __name__ == "__main__":
    main()
