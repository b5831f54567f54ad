"""Score segmentations on BSDS500, and update the figures in docs/merging.md and docs/quality.md.

    python benches/bsds500.py FOLDER

FOLDER holds score.py, val/images and val/truth. Needs numpy, pillow and scikit-image.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import build, once, publish, seconds, segment, table
from PIL import Image
from skimage.segmentation import felzenszwalb

# The settings at which scikit-image's `felzenszwalb` is scored: scale, sigma and minimum size.
FELZENSZWALB = [(300, 0.8, 1000), (500, 0.8, 2000)]


def score(folder: Path, labels: Path) -> list[str]:
    """Score a folder of label images with the data set's score.py, and return four table cells.

    They are the segmentation covering, the probabilistic Rand index, the variation of information
    and the number of regions.
    """
    command = [sys.executable, folder / "score.py", folder / "val", labels]
    line = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
    covering, rand, variation, regions = map(float, line.split()[-7::2])
    return [f"{covering:.3f}", f"{rand:.3f}", f"{variation:.2f}", f"{regions:.0f}"]


def agreement(folder: Path, photo: str, labels: np.ndarray) -> float:
    """Return the achievable segmentation accuracy of one photo's labels, from 0 to 1.

    This is the fraction of pixels that are right once each region takes its most common
    ground-truth label, averaged over the photo's annotations. `photo` is the file's stem.
    """
    regions = labels.ravel().astype(np.int64)
    agreeing = []
    for truth in (folder / "val/truth").glob(f"{photo}_*.png"):
        segments = np.asarray(Image.open(truth)).ravel()
        joint = np.zeros((regions.max() + 1, int(segments.max()) + 1))
        np.add.at(joint, (regions, segments), 1)
        agreeing.append(joint.max(1).sum())
    return float(np.mean(agreeing)) / regions.size


def accuracy(folder: Path, labels: Path) -> str:
    """Return a sentence with the mean accuracy and region count of a folder of label images."""
    shares = [agreement(folder, path.stem, np.load(path)) for path in labels.iterdir()]
    counts = [np.load(path).max() for path in labels.iterdir()]
    return f"With no options the accuracy is {np.mean(shares):.4f}, with {np.mean(counts):.0f} regions a photo."


def felzenszwalb_rows(folder: Path, work: Path) -> list[list[str]]:
    """Segment the photos with scikit-image's `felzenszwalb`, and return a row for each setting."""
    rows = []
    for scale, sigma, min_size in FELZENSZWALB:
        labels = work / f"felzenszwalb{scale}"
        labels.mkdir()
        for photo in (folder / "val/images").iterdir():
            np.save(labels / photo.stem, felzenszwalb(np.asarray(Image.open(photo)), scale, sigma, min_size) + 1)
        rows.append([f"scikit-image's `felzenszwalb({scale}, {sigma}, {min_size})`", *score(folder, labels)])
    return rows


def main() -> None:
    folder = Path(sys.argv[1])
    photos, rows = sorted((folder / "val/images").iterdir()), []
    taken: dict[str, float] = {}
    build()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)

        def run(name: str, options: str, source: Path = folder / "val/images") -> None:
            """Segment the photos in `source`, and save their labels in the subfolder `name`, by
            cut.
            """
            segment(source, *options.split(), "--labels", work / name / "{cut}/{name}.npy")

        segment(folder / "val/images", "--labels", work / "fine/{name}.npy")
        publish("quality.md", "accuracy", accuracy(folder, work / "fine"))
        for options in (
            "--merge 0.5 --model sam",
            "--merge 0.5",
            "--merge 0.5 --exact --no-relax",
            "--regions 10 --merge-by color",
        ):
            taken[options] = once(run, options, options) / len(photos)
            rows.append([f"`{options}`", *score(folder, work / options / options.split()[1])])
        run("counts", "--regions 10,30,100")
        rows += [[f"`--regions {n}`", *score(folder, work / "counts" / str(n))] for n in (10, 30, 100)]

        (work / "large").mkdir()
        for photo in photos:
            image = Image.open(photo)
            large = image.resize((4 * image.width, 4 * image.height), Image.Resampling.BICUBIC)
            large.save(work / "large" / f"{photo.stem}.ppm")
        run("enlarged", "--merge 0.5", work / "large")
        for labels in (work / "enlarged/0.5").iterdir():
            np.save(labels, np.load(labels)[2::4, 2::4])
        rows.append(["`--merge 0.5`, photos enlarged 4×", *score(folder, work / "enlarged/0.5")])

        rows += felzenszwalb_rows(folder, work)

        ours = theirs = 0.0
        for photo in photos[:30]:
            ours += seconds(segment, photo, "--merge", 0.5, "--labels", work / "one.png", budget=0.1) / 30
            theirs += seconds(felzenszwalb, np.asarray(Image.open(photo)), 300, budget=0.1) / 30
    timing = f"The whole command takes {1e3 * ours:.0f} ms a photo, and `felzenszwalb` {1e3 * theirs:.0f} ms."
    timing += f" With `--model sam`, a photo in a batch takes {taken['--merge 0.5 --model sam']:.1f} s."
    publish("merging.md", "scores", f"{table(['', 'covering ↑', 'PRI ↑', 'VI ↓', 'regions'], rows)}\n\n{timing}")


if __name__ == "__main__":
    main()
