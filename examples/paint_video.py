"""Frames from OpenCV to painted frames: python examples/paint_video.py IN.mp4 OUT.mp4"""

import sys

import cv2

import modeseek


def paint(source: str, target: str) -> None:
    reader = cv2.VideoCapture(source)
    has_frame, frame = reader.read()
    if not has_frame:
        sys.exit(f"{source}: OpenCV finds no frames in it")
    writer = cv2.VideoWriter(target, cv2.VideoWriter.fourcc(*"mp4v"), reader.get(cv2.CAP_PROP_FPS), frame.shape[1::-1])
    poster = modeseek.FrameFilter(preset="poster", order="bgr")
    painted = frame.copy()
    while has_frame:
        writer.write(poster.paint(frame, out=painted))
        has_frame, frame = reader.read(frame)
    writer.release()


if __name__ == "__main__":
    paint(*sys.argv[1:])
