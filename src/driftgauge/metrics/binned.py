"""Statistics of two sides' counts on shared bins."""

import numpy as np
from scipy.special import chdtrc, rel_entr

from driftgauge.core.arrays import Array

EMPTY_BIN_ROWS = 0.5


def psi_terms(reference: Array, current: Array, epsilon: float | None = None) -> Array:
    """Each bin's part of the PSI, (q - p) ln(q / p). A bin empty on both sides adds nothing."""
    if epsilon is None:
        p, q = (np.maximum(side, EMPTY_BIN_ROWS) / side.sum() for side in (reference, current))
    else:
        p, q = (side / side.sum() + epsilon for side in (reference, current))
    return np.where(reference + current > 0, (q - p) * np.log(q / p), 0.0)


def jensen_shannon(reference: Array, current: Array) -> float:
    """The divergence, in nats: between 0 and ln 2."""
    p, q = reference / reference.sum(), current / current.sum()
    middle = (p + q) / 2
    divergence = float((rel_entr(p, middle) + rel_entr(q, middle)).sum()) / 2
    return min(max(divergence, 0.0), float(np.log(2)))


def chi_square(reference: Array, current: Array) -> tuple[float, float]:
    """Pearson's statistic for the 2 x k table of side and bin, and its p-value."""
    used = reference + current > 0
    reference, current = reference[used], current[used]
    n, m = float(reference.sum()), float(current.sum())
    statistic = float(((current / m - reference / n) ** 2 / (reference + current)).sum()) * n * m
    return statistic, float(chdtrc(len(reference) - 1, statistic)) if len(reference) > 1 else 1.0
