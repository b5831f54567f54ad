"""Converts the library's merge tree to SciPy's linkage matrix."""

import numpy as np
from numpy.typing import NDArray

# The height at which parts of an image that do not touch are joined. It is above every strength.
_APART = 2.0
# How far heights are moved to make them differ. Of equal heights, SciPy would make all merges or none. It is too small
# to matter in a threshold, and large enough to part millions of merges.
_TIE_BREAK = 1e-9


def linkage_matrix(merges: list[tuple[list[int], float]], count: int) -> NDArray[np.float64]:
    """Return the linkage matrix of `count` regions. Each merge names the lowest label on either side, lower first."""
    absorbed = {higher for (_, higher), _ in merges}
    apart = [([1, label], _APART) for label in range(2, count + 1) if label not in absorbed]
    # SciPy's number and the size of the cluster that each label leads.
    clusters = {label: (label - 1, 1) for label in range(1, count + 1)}
    rows = []
    for index, ((lower, higher), strength) in enumerate(merges + apart):
        (first, first_size), (second, second_size) = sorted([clusters[lower], clusters.pop(higher)])
        size = first_size + second_size
        height = strength + _TIE_BREAK * ((index + 1) / count - strength)
        clusters[lower] = (count + index, size)
        rows.append((first, second, height, size))
    return np.array(rows, float).reshape(-1, 4)
