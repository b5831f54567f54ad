"""Writes the pickles of the installed release: python python/tests/pickles/make.py VERSION

Each file holds results of that release, and beside each its values as plain arrays. Together they use every key that
the release can write. Never write a release's file again.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import rioxarray
from PIL import Image, ImageDraw

import modeseek

HERE = Path(__file__).parent
SAMPLES = HERE.parents[2] / "samples"
POINTS = [[0.0], [4.0], [20.0], [21.0]]


def last_frame(frames: list[Any], **keywords: Any) -> modeseek.Segmentation:
    return list(map(modeseek.FrameFilter(**keywords).segment, frames))[-1]


def results() -> dict[str, modeseek.Regions]:
    face = np.asarray(Image.open(SAMPLES / "astronaut.png"))[108:140, 198:238]
    coins = np.asarray(Image.open(SAMPLES / "coins.png").reduce(3))[:56, :64]
    rows, columns = np.indices(face.shape[:2])
    stripes = 1 + columns // 10
    scene = np.moveaxis(np.dstack([face, face[..., :1]]).astype("u2") * 9 + 1, -1, 0)
    scene[:, :5] = 0
    on_map = rioxarray.open_rasterio(SAMPLES / "nile.tif")[:, 100:124, 100:132].load()
    normalised = (face / 127.5 - 1).astype("f4").transpose(2, 0, 1)
    clip = [face.copy() for _ in range(3)]
    for time, frame in enumerate(clip):
        frame[20:28, 4 + 3 * time :][:, :8] = (20, 60, 200)
    drawing = Image.new("RGB", (160, 128), "white")
    ImageDraw.Draw(drawing).ellipse((16, 16, 100, 100), "navy")
    ImageDraw.Draw(drawing).rectangle((112, 40, 143, 111), "red")
    drawing = drawing.reduce(4)
    climbs = {"kernel": "gaussian", "search": "kdtree", "tolerance": 0.05, "max_steps": 9, "threads": 1}

    return {
        "plain": modeseek.segment(face),
        "climbs": modeseek.segment(face, spatial="auto", space="luv", min_size=9, exact=True, device="auto", **climbs),
        "cut": modeseek.segment(face, range=5, regions=6, colors=3),
        "cut by color": modeseek.segment(face, fast=True).cut(merge=0.1, merge_by="color", simplify=2),
        "unrelaxed": modeseek.segment(face, relax=False),
        "count": modeseek.segment(coins, preset="count"),
        "paint": modeseek.segment(face, preset="paint", colors="all"),
        "poster": modeseek.segment(face, preset="poster"),
        "denoise": modeseek.segment(face, preset="denoise"),
        "palette": modeseek.segment(face, palette={"night": "#000000", "skin": "#e0b090"}, curves=True),
        "superpixels": modeseek.segment(face, superpixels=12),
        "merged superpixels": modeseek.segment(face, superpixels=12, compactness=3, regions=4, dtype="int16"),
        "detail": modeseek.segment(face, preset="poster", curves=False, detail=[(2, 2, 20, 16), rows > 20]),
        "paper": modeseek.segment(face, colors=5, paper="100x150mm"),
        "trace": modeseek.segment(drawing, preset="trace"),
        "trace on paper": modeseek.segment(drawing, preset="trace", colors=3, curves=False, paper="a5"),
        "steady": last_frame(clip, steady=True),
        "steady poster": last_frame(clip, preset="poster", colors=6),
        "bgr": modeseek.segment(face[..., ::-1], order="bgr"),
        "normalised": modeseek.segment(normalised, mean=0.5, std=0.5),
        "white": modeseek.segment(face.astype(">f4"), white=255),
        "grey": modeseek.segment(face[..., 1], mask=rows > 4),
        "masked": modeseek.segment(np.ma.masked_array(face, np.dstack([columns < 6] * 3), fill_value=7)),
        "alpha": modeseek.segment(np.dstack([face, np.where(columns < 6, 0, 255).astype("u1")])),
        "scene": modeseek.segment(scene, channel_axis=0, nodata=0, bands=[1, 2, 4], merge=0.1),
        "map": modeseek.segment(on_map, space="raw"),
        "measured": modeseek.measure(face, stripes * 10),
        "measured in colors": modeseek.measure(face, stripes - 1, background=-1, colors=2, curves=True, simplify=2),
    }


def values(result: modeseek.Regions) -> dict[str, Any]:
    labels, painted = np.asarray(result.labels), result.painted
    return {"labels": labels, "painted": painted, "stats": result.stats, "first polygon": result.polygons()[0]}


if __name__ == "__main__":
    stored: dict[str, Any] = {name: (result, values(result)) for name, result in results().items()}
    for name, keywords in {"model": {}, "climbing model": {"label_by": "climb", "approximate": True}}.items():
        model = modeseek.MeanShift(bandwidth=5, **keywords).fit(POINTS)
        stored[name] = (model, {"centres": model.cluster_centers_, "labels": model.labels_})
    (HERE / f"{sys.argv[1]}.pickle").write_bytes(pickle.dumps(stored, protocol=4))
