"""Time our clustering beside scikit-learn's MeanShift: python benches/sklearn_peer.py"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import MeanShift
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    points, _ = make_blobs(10_000, n_features=3, centers=10, center_box=(-20, 20), random_state=0)
    print("| seeds | scikit-learn, s | ours, s | ratio | adjusted Rand index |\n|---|---|---|---|---|")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        np.savetxt(file.name, points, delimiter=",")
        for grid in (False, True):
            command = ["cargo", "run", "-q", "--release", "--example", "cluster_csv", file.name, "2"]
            run = subprocess.run(command + ["grid"] * grid, cwd=ROOT, capture_output=True, check=True)
            ours, theirs = float(run.stderr.split()[-1]), np.inf
            for jobs in (1, -1) * (3 if grid else 1):
                start = time.perf_counter()
                labels = MeanShift(bandwidth=2, bin_seeding=grid, n_jobs=jobs).fit(points).labels_
                theirs = min(theirs, time.perf_counter() - start)
            agreement = adjusted_rand_score(labels, np.array(run.stdout.split(), dtype=int))
            seeds = "grid" if grid else "every point"
            print(f"| {seeds} | {theirs:.2f} | {ours:.4f} | {theirs / ours:.0f}× | {agreement:.4f} |")


if __name__ == "__main__":
    main()
