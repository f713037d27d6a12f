"""How large a statistic gets by chance."""

from math import asin, pi, sin, sqrt

import numpy as np
from scipy.special import chdtri, ndtri

from driftgauge.core.arrays import Array

# Cumulants are kept above zero, where the law tends to a normal one or to a point.
_TINY = 1e-30
_LEAST_SKEW = 0.01


def skewed_quantile(
    mean: Array | float, variance: Array | float, third: Array | float, risk: Array
) -> Array:
    """Upper quantiles of the shifted chi-square with these three cumulants (Pearson, 1959)."""
    deviation = np.sqrt(np.maximum(variance, _TINY))
    degrees = 8 / np.maximum(third / deviation**3, _LEAST_SKEW) ** 2
    return mean + deviation * (chdtri(degrees, risk) - degrees) / np.sqrt(2 * degrees)


def chi_square_quantile(reference: Array, current: Array, risk: Array) -> Array:
    """Upper quantiles of Pearson's statistic for independent rows, however thin the bins.

    Each bin's cumulants are those of a squared, standardised binomial count.
    """
    totals = np.maximum((reference + current)[reference + current > 0], 1)
    share = float(current.sum() / totals.sum())
    imbalance = 1 / (share * (1 - share))
    thin, very_thin = float((1 / totals).sum()), float((1.0 / totals / totals).sum())
    degrees = len(totals) - 1
    variance = 2 * degrees + (imbalance - 6) * thin
    third = 8 * degrees + (22 * imbalance - 112) * thin
    third += (imbalance**2 - 30 * imbalance + 120) * very_thin
    return skewed_quantile(degrees, variance, third, risk)


def share_quantile(share: float, reference: int, current: int, risk: Array) -> Array:
    """Upper quantiles of a share among the current rows, given its value in the reference."""
    angle = asin(sqrt((share * reference + 1) / (reference + 2)))
    step = sqrt(1 / reference + 1 / current) / 2
    return np.array([sin(min(angle - z * step, pi / 2)) ** 2 for z in ndtri(risk)])
