"""Writes the pickles of the installed release: python python/tests/pickles/make.py VERSION

Each file holds results of that release, and beside each its values as plain arrays. Never write one again.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import modeseek

HERE = Path(__file__).parent
POINTS = [[0.0], [4.0], [20.0], [21.0]]


def results():
    face = np.asarray(Image.open(HERE.parents[2] / "samples/astronaut.png"))[100:148, 190:254]
    scene = np.moveaxis(np.dstack([face, face[..., :1]]).astype("u2") * 9 + 1, -1, 0)
    scene[:, :5] = 0
    return {
        "plain": modeseek.segment(face),
        "cut": modeseek.segment(face, range=5, regions=6, colors=3),
        "poster": modeseek.segment(face, preset="poster"),
        "palette": modeseek.segment(face, palette=["#000000", "#e0b090"], curves=True),
        "superpixels": modeseek.segment(face, superpixels=12),
        "scene": modeseek.segment(scene, channel_axis=0, nodata=0, bands=[1, 2, 4], merge=0.1),
        "measured": modeseek.measure(face, np.arange(1, 5).repeat(16)[None].repeat(48, 0) * 10),
    }


def values(result):
    return {"labels": result.labels, "painted": result.painted, "stats": result.stats}


if __name__ == "__main__":
    model = modeseek.MeanShift(bandwidth=5).fit(POINTS)
    stored = {"model": (model, {"centres": model.cluster_centers_, "labels": model.labels_})}
    if sys.argv[1] != "0.1.0":
        stored |= {name: (result, values(result)) for name, result in results().items()}
    (HERE / f"{sys.argv[1]}.pickle").write_bytes(pickle.dumps(stored, protocol=4))
