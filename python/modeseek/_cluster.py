"""A scikit-learn estimator for mean shift on points."""

import numbers
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import check_array, check_scalar, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native

_TABLE: dict[str, Any] = {"dtype": np.float64, "order": "C"}
_DISTANCES_AT_ONCE = 1 << 20
# The default of `sklearn.cluster.estimate_bandwidth`.
_BANDWIDTH_QUANTILE = 0.3


class MeanShift(ClusterMixin, BaseEstimator):
    """Mean shift clustering, in place of `sklearn.cluster.MeanShift`.

    Parameters
    ----------
    bandwidth
        The radius of the profile, or σ for "gaussian". Larger gives fewer clusters. By default it is
        estimated as scikit-learn does, from a sample of the points, and halved for "gaussian".
    seeds
        Points to climb from. By default every sample is one.
    bin_seeding
        Climb only from a grid, one bandwidth wide. Faster, and ignored if `seeds` is given.
    min_bin_freq
        The least weight in a cell of that grid.
    cluster_all
        If False, a sample further than the bandwidth from every centre gets the label -1.
    n_jobs
        The number of threads. None and -1 mean all cores.
    max_iter
        The most steps in a climb, after its first.
    profile
        "flat", "epanechnikov", "biweight", "gaussian" or "truncated_gaussian".

    Attributes
    ----------
    cluster_centers_
        The modes, with the most weight in reach first.
    labels_
        The nearest centre of each sample.
    n_iter_
        The steps of the longest climb, after its first.
    """

    def __init__(
        self,
        *,
        bandwidth: float | None = None,
        seeds: ArrayLike | None = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
        profile: str = "flat",
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter
        self.profile = profile

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> "MeanShift":
        """Find the clusters of X, with one weight per sample if given. y is ignored."""
        points = validate_data(self, X, **_TABLE)
        weights = _weights(sample_weight, len(points))
        check_scalar(self.max_iter, "max_iter", numbers.Integral, min_val=0)
        check_scalar(self.min_bin_freq, "min_bin_freq", numbers.Integral, min_val=1)
        check_scalar(self.profile, "profile", str)
        threads = 0 if self.n_jobs in (None, -1) else effective_n_jobs(self.n_jobs)
        samples = (points[weights > 0], weights[weights > 0])
        if self.bandwidth is None:
            bandwidth = _native.estimate_bandwidth(samples, _BANDWIDTH_QUANTILE, threads)
            if self.profile == "gaussian":
                bandwidth /= 2
        else:
            bandwidth = check_scalar(self.bandwidth, "bandwidth", numbers.Real)
        seeds = None
        if self.seeds is not None:
            seeds = check_array(self.seeds, input_name="seeds", **_TABLE)
        elif self.bin_seeding:
            # A frequency of 1 admits any cell with a sample, however light.
            seeds = float(self.min_bin_freq) if self.min_bin_freq > 1 else 0.0
        centres, steps = _native.mean_shift(samples, bandwidth, self.profile, seeds, self.max_iter + 1, threads)

        nearest, in_reach, support = _assign(points, weights, centres, bandwidth)
        # Most support first, and ties by coordinates, as scikit-learn orders them.
        order = np.lexsort([*centres.T[::-1], support])[::-1]
        self.cluster_centers_ = centres[order]
        self.labels_ = np.where(in_reach | self.cluster_all, np.argsort(order)[nearest], -1)
        self.n_iter_ = max(steps - 1, 0)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """The nearest centre of each sample of X."""
        check_is_fitted(self)
        points = validate_data(self, X, reset=False, **_TABLE)
        return np.asarray(pairwise_distances_argmin(points, self.cluster_centers_))


def _assign(
    points: NDArray[np.float64], weights: NDArray[np.float64], centres: NDArray[np.float64], bandwidth: float
) -> tuple[NDArray[np.intp], NDArray[np.bool_], NDArray[np.float64]]:
    """Each point's nearest centre and whether any is in reach, and the weight in each centre's reach."""
    nearest = np.empty(len(points), np.intp)
    in_reach = np.empty(len(points), bool)
    support = np.zeros(len(centres))
    for rows in gen_batches(len(points), 1 + _DISTANCES_AT_ONCE // len(centres)):
        squares = cdist(centres, points[rows], "sqeuclidean")
        reaches = squares <= bandwidth**2
        nearest[rows] = squares.argmin(axis=0)
        in_reach[rows] = reaches.any(axis=0)
        support += np.einsum("cp,p->c", reaches, weights[rows])
    return nearest, in_reach, support


def _weights(sample_weight: ArrayLike | None, count: int) -> NDArray[np.float64]:
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, and there are {count} samples")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise ValueError("sample_weight must be finite and not negative, with at least one non-zero weight")
    return np.broadcast_to(weights, count)
