"""Paint a clip that OpenCV reads and writes: python examples/paint_video.py IN.mp4 OUT.mp4

OpenCV drops the sound, and does not tone-map HDR. The ffmpeg recipe in docs/video.md handles both.
"""

import sys

import cv2
import numpy as np

import modeseek

# The output's frame rate if the input's varies, as in a screen recording.
SMOOTH_RATE = 60


def timing(source: str) -> tuple[float, np.ndarray]:
    """Returns a constant frame rate for the clip, and how often each frame is shown at that rate."""
    reader, seconds = cv2.VideoCapture(source), []
    while reader.grab():
        seconds.append(reader.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    if not seconds:
        sys.exit(f"{source}: OpenCV finds no frames in it")

    def repeats(rate: float) -> np.ndarray:
        return np.append(np.diff(np.round((np.array(seconds) - seconds[0]) * rate)), 1).astype(int)

    stated = reader.get(cv2.CAP_PROP_FPS)
    rate = stated if np.all(repeats(stated) == 1) else SMOOTH_RATE
    return rate, repeats(rate)


def paint(source: str, target: str) -> None:
    rate, repeats = timing(source)
    reader = cv2.VideoCapture(source)
    _, frame = reader.read()
    writer = cv2.VideoWriter(target, cv2.VideoWriter.fourcc(*"mp4v"), rate, frame.shape[1::-1])
    if not writer.isOpened():
        sys.exit(f"{target}: OpenCV cannot write it; check the folder and the extension")
    poster = modeseek.FrameFilter(preset="poster", order="bgr")
    painted = frame.copy()
    for count in repeats:
        poster.paint(frame, out=painted)
        for _ in range(count):
            writer.write(painted)
        _, frame = reader.read(frame)
    writer.release()


if __name__ == "__main__":
    paint(*sys.argv[1:])
