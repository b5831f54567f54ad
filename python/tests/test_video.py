"""The manual's ffmpeg recipe and the OpenCV example, on small clips of the kinds that are easy to get wrong."""

import json
import re
import runpy
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import ROOT

BT709 = np.array([[0.2126, 0.7152, 0.0722], [-0.1146, -0.3854, 0.5], [0.5, -0.4542, -0.0458]])
BT601 = np.array([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])
BT2020 = np.array([[0.2627, 0.678, 0.0593], [-0.1396, -0.3604, 0.5], [0.5, -0.4598, -0.0402]])
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
# Video samples have a narrow range: Y from 16 to 235, and Cb and Cr from 16 to 240.
SPAN, ZERO = np.array([219, 224, 224]), np.array([16, 128, 128])
# A screen recording: a few frames far apart, and then a burst at uneven intervals. In milliseconds.
TIMES = np.cumsum([0, 307, 411, 289, 19, 23, 37, 18, 29, 21, 43, 19, 26, 31, 22])


def shell(script: str, folder: Path, given: bytes = b"") -> bytes:
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, input=given, stdout=subprocess.PIPE, check=True).stdout


def write_clip(folder: Path, colors: Any, flags: str, size: str = "64x36", matrix: np.ndarray = BT601) -> None:
    """Writes the file `clip`, with one flat frame for each RGB color from 0 to 1."""
    samples = np.round(np.array(colors) @ matrix.T * SPAN + ZERO).astype("u1")
    width, height = map(int, size.split("x"))
    frames = np.repeat(samples, width * height).tobytes()
    shell(f"ffmpeg -v error -f rawvideo -pix_fmt yuv444p -s {size} {flags} clip", folder, frames)


def write_recording(folder: Path, container: str) -> None:
    """Writes a clip whose frames lie at `TIMES`, and grow brighter in steps of 1/16."""
    greys = np.repeat(np.arange(1, 16)[:, None] / 16, 3, axis=1)
    codec = "-c:v libvpx -b:v 1M -live 1" if container == "webm" else "-qp 0"
    times = "+".join(f"eq(N,{frame})*{time}" for frame, time in enumerate(TIMES))
    retime = f"-vf \"settb=1/1000,setpts='{times}'\" -fps_mode passthrough -enc_time_base 1/1000"
    write_clip(folder, greys, f"-i - {retime} -pix_fmt yuv420p {codec} -f {container}")
    if container == "webm":
        # Browsers write no DefaultDuration. Turn that element into a Void of the same length.
        clip = folder / "clip"
        clip.write_bytes(re.sub(rb"\x23\xe3\x83\x84", b"\xec\x86\0\0", clip.read_bytes(), count=1))


def run_recipe(folder: Path) -> None:
    manual = (ROOT / "docs/video.md").read_text()
    shell("clip=clip\n" + manual.split("clip=in.mp4\n")[1].split("```")[0], folder)


def probe(folder: Path, name: str = "out.mp4") -> dict[str, Any]:
    return json.loads(shell(f"ffprobe -v error -show_streams -of json {name}", folder))["streams"][0]


def shown_colors(folder: Path) -> np.ndarray:
    """Returns the RGB color of each frame of `out.mp4`, from 0 to 1, as a player of BT.709 shows it."""
    raw = shell("ffmpeg -v error -i out.mp4 -vf crop=2:2 -f rawvideo -", folder)
    samples = np.frombuffer(raw, "u1").reshape(-1, 6)[:, 3:]
    return (samples - ZERO) / SPAN @ np.linalg.inv(BT709).T


def assert_keeps_times(folder: Path) -> None:
    steps = np.round(16 * shown_colors(folder)[:, 1])
    numbers, first_frames = np.unique(steps, return_index=True)
    assert probe(folder)["avg_frame_rate"] == "60/1"
    assert list(numbers[:14]) == list(range(1, 15))
    assert first_frames[:14] / 60 == pytest.approx(TIMES[:14] / 1000, abs=0.02)


@pytest.mark.parametrize("rate", ["30000/1001", "10/1", "120/1"])
def test_the_recipe_keeps_a_constant_frame_rate(tmp_path: Path, rate: str) -> None:
    write_clip(tmp_path, [[0.5] * 3] * 6, f"-r {rate} -i - -f mp4")
    run_recipe(tmp_path)
    assert [probe(tmp_path)[key] for key in ("avg_frame_rate", "nb_frames")] == [rate, "6"]


@pytest.mark.parametrize("container", ["mp4", "webm"])
def test_the_recipe_keeps_the_frames_of_a_screen_recording(tmp_path: Path, container: str) -> None:
    write_recording(tmp_path, container)
    assert container != "webm" or probe(tmp_path, "clip")["avg_frame_rate"] == "0/0"
    run_recipe(tmp_path)
    assert_keeps_times(tmp_path)


@pytest.mark.parametrize(
    ("size", "matrix", "tags"),
    [
        ("1280x16", BT709, "null"),
        ("16x720", BT709, "null"),
        ("64x36", BT601, "null"),
        ("64x36", BT709, "setparams=colorspace=bt709"),
        ("1280x16", BT601, "setparams=colorspace=smpte170m"),
    ],
)
def test_the_recipe_keeps_the_colors_that_a_player_shows(
    tmp_path: Path, size: str, matrix: np.ndarray, tags: str
) -> None:
    green = [0.1, 0.8, 0.2]
    write_clip(tmp_path, [green] * 2, f"-i - -vf {tags} -f mp4", size, matrix)
    run_recipe(tmp_path)
    assert shown_colors(tmp_path)[0] == pytest.approx(green, abs=0.025)
    assert {probe(tmp_path)[f"color_{key}"] for key in ("space", "transfer", "primaries")} == {"bt709"}


def hlg(light: np.ndarray) -> np.ndarray:
    """Encodes display light in nits for a display of 1,000, after BT.2100, with the system gamma on each band."""
    scene = (light / 1000) ** (1 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
    return np.where(scene < 1 / 12, np.sqrt(3 * scene), logarithmic)


def pq(light: np.ndarray) -> np.ndarray:
    """Encodes display light in nits, after BT.2100."""
    power = (light / 10000) ** 0.15930176
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.parametrize(("transfer", "encode"), [("arib-std-b67", hlg), ("smpte2084", pq)])
def test_the_recipe_keeps_hdr_bright_and_saturated(tmp_path: Path, transfer: str, encode: Any) -> None:
    red = [0.7, 0.3, 0.25]
    # HDR's reference white is 203 nits. The last frame is a highlight, four times as bright.
    light = 203 * np.array([np.power(red, 2.4), [1] * 3, [4] * 3]) @ BT709_TO_BT2020.T
    tags = f"setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc={transfer}:range=tv"
    write_clip(tmp_path, encode(light), f"-i - -vf format=yuv420p10le,{tags} -qp 0 -f mp4", matrix=BT2020)
    run_recipe(tmp_path)
    shown_red, white, highlight = shown_colors(tmp_path)
    assert shown_red == pytest.approx(red, abs=0.05)
    assert white.min() > 0.85
    assert highlight.min() > white.max() + 0.05


@pytest.mark.parametrize("container", ["mp4", "webm"])
def test_the_opencv_example_keeps_the_frames_of_a_screen_recording(tmp_path: Path, container: str) -> None:
    write_recording(tmp_path, container)
    paint = runpy.run_path(str(ROOT / "examples/paint_video.py"))["paint"]
    paint(str(tmp_path / "clip"), str(tmp_path / "out.mp4"))
    assert_keeps_times(tmp_path)
