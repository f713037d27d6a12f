"""What the statistics of counts on shared bins have in common."""

import numpy as np
from scipy.special import chdtrc

from driftgauge.core.arrays import Array

EMPTY_BIN_ROWS = 0.5


def shares(counts: Array) -> Array:
    """Each bin's share of the rows, where an empty one counts as half a row."""
    return np.maximum(counts, EMPTY_BIN_ROWS) / counts.sum()


def pearson(reference: Array, current: Array) -> tuple[float, float]:
    """Pearson's (1900) statistic for the 2 x k table of side and bin, and its p-value.

    With n and m rows and counts a and b, that is n m sum((b/m - a/n)^2 / (a + b)).
    """
    used = reference + current > 0
    reference, current = reference[used], current[used]
    n, m = float(reference.sum()), float(current.sum())
    statistic = float(((current / m - reference / n) ** 2 / (reference + current)).sum()) * n * m
    return statistic, float(chdtrc(len(reference) - 1, statistic)) if len(reference) > 1 else 1.0
