"""A scikit-learn estimator for mean shift on points."""

import numbers
import warnings
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native

_TABLE: dict[str, Any] = {"dtype": np.float64, "order": "C"}
# The default of `sklearn.cluster.estimate_bandwidth`.
_BANDWIDTH_QUANTILE = 0.3


def estimate_bandwidth(
    X: ArrayLike,
    *,
    quantile: float = _BANDWIDTH_QUANTILE,
    n_samples: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> float:
    """Estimate a bandwidth for `MeanShift`, as a replacement for `sklearn.cluster.estimate_bandwidth`.

    It is the mean distance within which a point finds a given fraction of all points. Up to 1,000 points it equals
    scikit-learn's. Beyond that it is taken from a fixed sample, so it stays quick and may differ by a percent or two.
    Where repeated points would make it 0, it is half the least distance between different points.

    Parameters
    ----------
    X
        The points, one in each row.
    quantile
        That fraction, from 0 to 1. It should be below the share of the points that the smallest cluster has.
    n_samples, random_state
        Use only this many points, drawn as scikit-learn draws them.
    n_jobs
        The number of threads. None and -1 mean all cores.
    """
    points = check_array(X, **_TABLE)
    if n_samples is not None:
        check_scalar(n_samples, "n_samples", numbers.Integral, min_val=1)
        points = points[check_random_state(random_state).permutation(len(points))[:n_samples]]
    return _native.estimate_bandwidth((points, None), quantile, _threads(n_jobs))


class MeanShift(ClusterMixin, BaseEstimator):
    """Mean shift clustering of points, as a replacement for `sklearn.cluster.MeanShift`.

    Parameters
    ----------
    bandwidth
        The radius of the kernel in the units of the samples, or σ for "gaussian". A larger value gives fewer clusters.
        By default it is that of `estimate_bandwidth`, halved for "gaussian". In many dimensions that often gives one
        cluster, and then a warning.
    seeds
        The points from which the climbs start, one in each row. By default a climb starts from every sample.
    bin_seeding
        Start only from the occupied cells of a grid whose cells are one bandwidth wide, which is faster. It is ignored
        if `seeds` is given.
    min_bin_freq
        With `bin_seeding`, the least weight of samples that a cell needs to start a climb. A larger value is faster,
        and may miss small clusters.
    cluster_all
        If False, a sample further than the bandwidth from every centre gets the label -1.
    n_jobs
        The number of threads. None and -1 mean all cores.
    max_iter
        The largest number of steps in a climb, not counting the first.
    profile
        The kernel's profile: "flat", "epanechnikov", "biweight", "gaussian" or "truncated_gaussian".
    label_by
        "nearest" gives a point the nearest centre, as scikit-learn does. "climb" gives it the one that it
        climbs to, which follows clusters of unequal size or shape. That takes twice as long, and the fitted
        estimator keeps the samples for `predict`.
    approximate
        Climb on weighted bins a quarter of a bandwidth wide. In a few dimensions, time then grows only
        linearly with the samples.

    Attributes
    ----------
    bandwidth_
        The bandwidth that was used, whether given or estimated.
    cluster_centers_
        The modes, one in each row, ordered by the weight of the samples within one bandwidth, largest first.
    labels_
        For each sample, the index of its cluster in `cluster_centers_`.
    n_iter_
        The number of steps of the longest climb, not counting the first.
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
        label_by: str = "nearest",
        approximate: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter
        self.profile = profile
        self.label_by = label_by
        self.approximate = approximate

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The pickles of release 0.1.0 lack these three attributes.
        super().__setstate__({"label_by": "nearest", "approximate": False, "_density": None} | state)

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> "MeanShift":
        """Find the clusters of X, with one weight per sample if given. y is ignored."""
        given = validate_data(self, X, dtype=[np.float64, np.float32], order="C")
        points = given.astype(np.float64, copy=False)
        weights = _weights(sample_weight, len(points))
        check_scalar(self.max_iter, "max_iter", numbers.Integral, min_val=0)
        check_scalar(self.min_bin_freq, "min_bin_freq", numbers.Integral, min_val=1)
        check_scalar(self.profile, "profile", str)
        check_scalar(self.approximate, "approximate", (bool, np.bool_))
        if self.label_by not in ("nearest", "climb"):
            raise ValueError(f"label_by must be 'nearest' or 'climb', not {self.label_by!r}")
        threads = _threads(self.n_jobs)
        counts = weights > 0
        samples = (points, weights) if counts.all() else (points[counts], weights[counts])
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
        method = (bandwidth, self.profile, self.max_iter + 1, bool(self.approximate))
        centres, steps = _native.Method(*method, threads).fit(samples, seeds)
        self.bandwidth_ = float(bandwidth)
        if self.bandwidth is None and self.seeds is None and len(centres) == 1 and np.ptp(samples[0], axis=0).any():
            warnings.warn(
                f"the estimated bandwidth, {bandwidth:.3g}, gives one cluster; if you expect more, pass a smaller one, "
                "such as bandwidth=modeseek.estimate_bandwidth(X, quantile=0.05)",
                stacklevel=2,
            )

        # Most support first, and ties by coordinates, as scikit-learn orders them.
        support = _native.weight_around(samples, centres, bandwidth, threads)
        self.cluster_centers_ = centres[np.lexsort([*centres.T[::-1], support])[::-1]].astype(given.dtype)
        self.n_iter_ = max(steps - 1, 0)
        self._density = (method, (samples[0].copy(), samples[1].copy())) if self.label_by == "climb" else None
        self.labels_ = self._label(points)
        if not self.cluster_all:
            nearest = centres[_native.nearest(points, centres, threads)]
            self.labels_[((points - nearest) ** 2).sum(axis=1) > bandwidth**2] = -1
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """Return the cluster of each sample of X: the nearest, or with label_by="climb" the one that it climbs to."""
        check_is_fitted(self)
        return self._label(validate_data(self, X, reset=False, **_TABLE))

    def _label(self, points: NDArray[np.float64]) -> NDArray[np.intp]:
        """Return the index of each point's centre, by the rule of `label_by`."""
        if self._density is not None:
            method, samples = self._density
            points = _native.Method(*method, _threads(self.n_jobs)).ends(samples, points)
        return _native.nearest(points, check_array(self.cluster_centers_, **_TABLE), _threads(self.n_jobs))


def _threads(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` asks for, with 0 for all cores."""
    return 0 if n_jobs in (None, -1) else int(effective_n_jobs(n_jobs))


def _weights(sample_weight: ArrayLike | None, count: int) -> NDArray[np.float64]:
    """Check `sample_weight`, and return one weight for each of `count` samples."""
    if sample_weight is None:
        return np.ones(count)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, and there are {count} samples")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise ValueError("sample_weight must be finite and not negative, with at least one non-zero weight")
    return np.full(count, weights)
