"""Time mean shift clustering against scikit-learn's, and update the tables in docs/points.md.

    python benches/points.py

It also prints the tables of benches/points.rs. Needs modeseek and scikit-learn.
"""

import subprocess

from common import ROOT, publish, seconds, table
from sklearn.cluster import MeanShift
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import modeseek


def approximate_rows() -> list[list[str]]:
    """Return a row of the approximate mode's time and accuracy for each size of point set.

    Accuracy is the adjusted Rand index against an exact clustering of the first 20,000 points.
    """
    rows = []
    for count in (100_000, 1_000_000, 4_000_000):
        points, _ = make_blobs(count, n_features=3, centers=10, center_box=(-20, 20), random_state=0)
        model = modeseek.MeanShift(bandwidth=2, approximate=True)
        time = seconds(model.fit, points)
        exact = modeseek.MeanShift(bandwidth=2).fit_predict(points[:20_000])
        rows.append([f"{count:,}", f"{time:.2f}", f"{adjusted_rand_score(model.labels_[:20_000], exact):.3f}"])
    return rows


def main() -> None:
    publish("points.md", "approximate", table(["points", "seconds", "adjusted Rand index"], approximate_rows()))
    points, _ = make_blobs(10_000, n_features=3, centers=10, center_box=(-20, 20), random_state=0)
    rows = []
    for seeds, grid in (("every point", False), ("grid", True)):
        model = modeseek.MeanShift(bandwidth=2, bin_seeding=grid)
        peers = [MeanShift(bandwidth=2, bin_seeding=grid, n_jobs=jobs) for jobs in (1, -1)]
        ours, theirs = seconds(model.fit, points), min(seconds(peer.fit, points) for peer in peers)
        agreement = adjusted_rand_score(model.labels_, peers[0].labels_)
        rows.append([seeds, f"{theirs:.2f}", f"{ours:.3f}", f"{theirs / ours:.0f}×", f"{agreement:.3f}"])
    header = ["seeds", "scikit-learn, s", "ours from Python, s", "speed-up", "adjusted Rand index"]
    publish("points.md", "sklearn", table(header, rows))
    bench = subprocess.run("cargo bench -q --bench points".split(), cwd=ROOT, check=True, stdout=subprocess.PIPE)
    print(bench.stdout.decode().strip())


if __name__ == "__main__":
    main()
